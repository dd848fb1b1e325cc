//! Asks each installed cluster, at its VIP, for its Nodes, and keeps its kubeconfig.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::ResourceExt;
use rackwright_api::{Cluster, keys};
use rackwright_protocol::{now, report::Problem};
use tokio::{task::JoinSet, time::Instant};

pub use super::rke2::UNREACHABLE;
use super::{
    Record,
    cluster::Site,
    credentials, kept_by,
    rke2::{self, Access},
};
use crate::{
    cluster,
    context::Context,
    meta::Meta,
    queue::Work,
    world::{Key, World, key_of},
    write::{Verb, Write},
};

pub const KUBECONFIG: &str = "kubeconfig";
const AT_ONCE: usize = 16;
const TICK: Duration = Duration::from_secs(1);
/// While a node is awaited, and afterwards.
const EAGER: Duration = Duration::from_secs(3);
const AT_REST: Duration = Duration::from_secs(60);

/// What a cluster last said: the names of its Ready Nodes.
#[derive(Clone, PartialEq)]
pub struct Probe {
    /// The nodes that were installed when it was asked.
    installed: BTreeSet<String>,
    ready: Result<BTreeSet<String>, Problem>,
}

pub fn secret_name(cluster: &Cluster) -> String {
    format!("{}-kubeconfig", cluster.name_any())
}

/// `None` until it has been asked since its nodes last changed.
pub fn ready_nodes<'a>(
    world: &'a World,
    cluster: &Cluster,
) -> Option<Result<&'a BTreeSet<String>, &'a Problem>> {
    let probe = world.probes.get(&key_of(cluster))?;
    (probe.installed == Record::of(cluster).installed).then_some(probe.ready.as_ref())
}

/// A Cluster that has lost all of its nodes starts afresh, with other CAs.
pub fn stale_kubeconfig(site: &Site) -> Option<Write> {
    let secret = credentials::own(site.world, site.cluster, &secret_name(site.cluster)).ok()??;
    let is_stale = site.record.installed.is_empty() && !secret.is_deleted();
    is_stale.then(|| Write::new(Verb::Delete, secret.clone()))
}

pub async fn run(context: &Arc<Context>) -> Result<()> {
    let (mut asking, mut asked) = (JoinSet::new(), BTreeMap::<Key, Option<Instant>>::new());
    let mut ticks = tokio::time::interval(TICK);
    loop {
        tokio::select! {
            _ = ticks.tick() => {}
            Some(ended) = asking.join_next() => {
                let (key, probe): (Key, Probe) = ended?;
                asked.insert(key.clone(), Some(Instant::now()));
                context.change(|world| {
                    if world.probes.insert(key.clone(), probe.clone()) != Some(probe) {
                        world.wake(Work::Cluster(key));
                    }
                });
                continue;
            }
        }
        // The answers are kept while a kind is listed again.
        let Some(pauses) = pauses(&context.world()) else { continue };
        asked.retain(|key, last| last.is_none() || pauses.contains_key(key));
        if context.world().probes.keys().any(|key| !pauses.contains_key(key)) {
            context.change(|world| world.probes.retain(|key, _| pauses.contains_key(key)));
        }
        let is_due = |(key, pause): &(Key, Duration)| {
            asked.get(key).is_none_or(|last| last.is_some_and(|last| last.elapsed() >= *pause))
        };
        let mut due: Vec<Key> = pauses.into_iter().filter(is_due).map(|(key, _)| key).collect();
        due.sort_by_key(|key| asked.get(key).copied());
        for key in due.into_iter().take(AT_ONCE.saturating_sub(asking.len())) {
            let Some(cluster) = context.world().clusters.get(&key.0, &key.1).cloned() else { continue };
            asked.insert(key.clone(), None);
            let context = context.clone();
            asking.spawn(async move {
                (
                    key,
                    Probe { installed: Record::of(&cluster).installed, ready: ask(&context, &cluster).await },
                )
            });
        }
    }
}

/// The clusters to ask, each with the time between two questions.
fn pauses(world: &World) -> Option<BTreeMap<Key, Duration>> {
    let pause = |cluster: &Cluster| {
        let record = Record::of(cluster);
        let answers = matches!(ready_nodes(world, cluster), Some(Ok(_)));
        let pause = if answers && record.joined == record.installed { AT_REST } else { EAGER };
        let is_there = !record.installed.is_empty() && !cluster.is_deleted();
        is_there.then(|| (key_of(cluster), pause))
    };
    world.is_synced().then(|| world.clusters.all().filter_map(pause).collect())
}

async fn ask(context: &Context, cluster: &Cluster) -> Result<BTreeSet<String>, Problem> {
    let name = secret_name(cluster);
    let (old, token, vip) = {
        let world = context.world();
        let vip = Record::of(cluster).own_address(&world, &cluster.namespace().unwrap_or_default());
        (credentials::own(&world, cluster, &name)?.cloned(), credentials::token(&world, cluster), vip)
    };
    let missing =
        || Problem::new("ClusterIncomplete", "the Cluster has no VIP or no token; restore its Secret");
    let vip = vip.ok_or_else(missing)?;
    let port = cluster.labels().get(keys::CLUSTER_PORT).map(|port| port.parse::<u16>()).transpose();
    let port = port.map_err(|_| {
        Problem::new("InvalidSpec", format!("the label {} is no port; correct it", keys::CLUSTER_PORT))
    })?;
    let site = rke2::Site { vip, port, secret: &name };

    let held = old.as_ref().and_then(|old| Access::read(&old.data.as_ref()?.get(KUBECONFIG)?.0));
    let access = match held.clone().filter(|held| !held.is_due(now())) {
        Some(held) => held,
        None => site.bootstrap(&token.ok_or_else(missing)?, held.as_ref(), now()).await?,
    };
    // Stored only once it has worked, since from then on its CA is the one that is trusted.
    let ready = site.ready_nodes(&access).await?;
    let data =
        Some([(KUBECONFIG.into(), ByteString(site.kubeconfig(&cluster.name_any(), &access).into()))].into());
    let write = match old {
        Some(old) => (old.data != data).then(|| Write::new(Verb::Replace, Secret { data, ..old })),
        None => Some(Write::new(
            Verb::Create,
            Secret { metadata: kept_by(cluster, name), data, ..Secret::default() },
        )),
    };
    if let Some(write) = write {
        cluster::apply(context, write).await.map_err(|error| Problem::new("WriteFailed", error))?;
    }
    Ok(ready)
}
