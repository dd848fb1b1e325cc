//! Keeps the world's caches current.

use std::{pin::pin, time::Duration};

use anyhow::{Result, bail};
use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use k8s_openapi::{
    api::core::v1::Secret,
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd,
};
use kube::{
    Api, CustomResourceExt, ResourceExt,
    core::{DeserializeGuard, PartialObjectMeta},
    runtime::{
        WatchStreamExt,
        watcher::{self, Event, watcher},
    },
};
use rackwright_api::{
    AddressClaim, AddressPool, BareMetalHost, BaseboardManagement, BmcJob, BmcTask, Cluster, FirmwareCatalog,
    FirmwarePackage, FirmwareRollout, Hardware, Inventory, Machine, MachineType, Oob, Rack,
};
use rackwright_protocol::text;
use tokio::{sync::watch, time::timeout};

use super::{crds, describe};
use crate::{
    context::Context,
    world::{Availability, Kind, key_of},
};

/// Large and of no use here.
const OTHER_SECRETS: &str = "type!=helm.sh/release.v1,type!=kubernetes.io/service-account-token";
const RETRY: Duration = Duration::from_secs(2);
const RECHECK_OFF: Duration = Duration::from_secs(60);

pub async fn watch(context: &Context) -> Result<()> {
    // Unlike `select!`, this polls only the watch that has news.
    let mut watches = FuturesUnordered::from_iter([
        while_ours::<Rack>(context).boxed(),
        while_ours::<Oob>(context).boxed(),
        while_ours::<BareMetalHost>(context).boxed(),
        while_ours::<AddressPool>(context).boxed(),
        while_ours::<BaseboardManagement>(context).boxed(),
        while_ours::<BmcJob>(context).boxed(),
        while_ours::<BmcTask>(context).boxed(),
        while_ours::<Machine>(context).boxed(),
        while_ours::<MachineType>(context).boxed(),
        while_ours::<FirmwareCatalog>(context).boxed(),
        while_ours::<FirmwarePackage>(context).boxed(),
        while_ours::<FirmwareRollout>(context).boxed(),
        while_ours::<AddressClaim>(context).boxed(),
        while_ours::<Hardware>(context).boxed(),
        while_ours::<Inventory>(context).boxed(),
        while_ours::<Cluster>(context).boxed(),
        follow::<Secret>(context, watcher::Config::default().fields(OTHER_SECRETS)).boxed(),
    ]);
    watches.select_next_some().await
}

/// Follows a kind for as long as its CRD is Rackwright's.
async fn while_ours<K: Kind + CustomResourceExt>(context: &Context) -> Result<()> {
    let (sender, mut availability) = watch::channel(Availability::Pending);
    let follow_objects = async {
        loop {
            let state = availability.borrow_and_update().clone();
            if state == Availability::Ready {
                tokio::select! {
                    result = follow::<K>(context, watcher::Config::default()) => return result,
                    changed = availability.changed() => changed?,
                }
            } else {
                if let Availability::Off(why) = &state {
                    tracing::warn!("{why}");
                }
                context.change(|world| world.reset::<K>(state, Vec::new()));
                availability.changed().await?;
            }
        }
    };
    tokio::select! {
        result = follow_objects => result,
        result = follow_crd(context, K::crd_name(), &sender) => result,
    }
}

async fn follow_crd(context: &Context, name: &str, availability: &watch::Sender<Availability>) -> Result<()> {
    let Some(wanted) = rackwright_api::crds().into_iter().find(|crd| crd.name_any() == name) else {
        bail!("there is no CRD {name}");
    };
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    let mut changes =
        pin!(watcher(Api::<PartialObjectMeta<Crd>>::all(context.client.clone()), config).default_backoff());
    loop {
        let pause = match crds::ensure(&Api::all(context.client.clone()), &wanted).await {
            Ok(state) => {
                let pause = if matches!(state, Availability::Off(_)) { RECHECK_OFF } else { Duration::MAX };
                availability.send_if_modified(|known| std::mem::replace(known, state) != *known);
                pause
            }
            Err(error) => {
                tracing::warn!("cannot check the CRD {name}: {}", describe(&error));
                RETRY
            }
        };
        let _ = timeout(pause, changes.next()).await;
    }
}

async fn follow<K: Kind>(context: &Context, config: watcher::Config) -> Result<()> {
    // One object from before a hand-over that does not parse must not stop the rest.
    let readable = |guard: DeserializeGuard<K>| {
        guard.0.map_err(|invalid| {
            let (namespace, name) = (invalid.metadata.namespace.as_deref(), invalid.metadata.name.as_deref());
            tracing::warn!(
                namespace,
                name,
                "ignoring a {}: {}",
                K::kind(&()),
                text::clean(&invalid.error, 200)
            );
        })
    };
    let mut events =
        pin!(watcher(Api::<DeserializeGuard<K>>::all(context.client.clone()), config).default_backoff());
    let mut listed = Vec::new();
    while let Some(event) = events.next().await {
        match event {
            // No decision may be taken while the list is under way: it would undo the answers to writes.
            Ok(Event::Init) => {
                listed.clear();
                context.change(|world| K::cache(world).availability = Availability::Pending);
            }
            Ok(Event::InitApply(object)) => listed.extend(readable(object)),
            Ok(Event::InitDone) => {
                context.change(|world| world.reset(Availability::Ready, std::mem::take(&mut listed)))
            }
            Ok(Event::Apply(object)) => {
                if let Ok(object) = readable(object) {
                    context.change(|world| world.put(object, true));
                }
            }
            Ok(Event::Delete(object)) => {
                let (key, metadata) = (key_of(&object), kube::Resource::meta(&object).clone());
                context.change(|world| {
                    if let Some(mut gone) =
                        object.0.ok().or_else(|| K::cache(world).get(&key.0, &key.1).cloned())
                    {
                        *gone.meta_mut() = metadata;
                        world.forget(&gone);
                    }
                });
            }
            Err(error) => tracing::warn!("cannot watch {}: {}", K::plural(&()), text::chain(&error)),
        }
    }
    bail!("the watch of {} ended", K::plural(&()))
}
