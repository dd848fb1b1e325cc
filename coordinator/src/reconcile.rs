//! Takes work from the queue, asks the domain modules what to do, and does it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::Result;
use futures::{StreamExt, stream};
use kube::{CustomResourceExt, ResourceExt};
use rackwright_api::{BareMetalHost, Cluster, Metal3Host, Metal3HostDeployment, Rack};
use rackwright_protocol::{now, report::Problem};
use tokio::{
    task::JoinSet,
    time::{Instant, interval_at},
};
use tracing::{Instrument, Span};

use crate::{
    cluster,
    context::Context,
    demand, firmware, hardware, hosts, ipam, jobs, library, plan,
    queue::Work,
    racks,
    scene::Scene,
    seeder, servers,
    world::{Key, Tag, World, key_of},
    write::Write,
};

const WORKERS: usize = 16;
const WRITES_AT_ONCE: usize = 8;
/// Rounds of changes before a rack's Plan and statuses get their turn. A new server takes three.
const ROUNDS: usize = 4;
/// A Cluster or a Metal3Host takes one step a round.
const CLAIM_ROUNDS: usize = 8;
/// Between two turns of one piece of work, so that a burst of changes takes few.
const REST: Duration = Duration::from_millis(100);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(30);
/// After a start, agents have this long to notice and dial before their racks count as silent.
const RECONNECT_GRACE: Duration = Duration::from_secs(30);

/// For what falls due by the clock alone, such as a rotation. The first look ends the grace.
const LOOK_AGAIN: Duration = Duration::from_secs(600);
/// For firmware installs, rollouts and deployments, while any is under way.
const TICK: Duration = Duration::from_secs(3);

/// How a piece of work's writes went.
#[derive(Default)]
pub struct Tally {
    done: usize,
    overtaken: usize,
    error: Option<String>,
}

pub async fn run(context: &Arc<Context>) -> Result<()> {
    let (mut running, mut resting, mut timers) = (JoinSet::new(), JoinSet::new(), JoinSet::new());
    let mut pauses: HashMap<Work, Duration> = HashMap::new();
    let mut rounds = interval_at(Instant::now() + RECONNECT_GRACE, LOOK_AGAIN);
    let mut ticks = interval_at(Instant::now() + TICK, TICK);
    loop {
        tokio::select! {
            work = context.queue.next(), if running.len() < WORKERS => {
                let context = context.clone();
                running.spawn(async move { (carry_out(&context, &work).instrument(span(&work)).await, work) });
            }
            Some(ended) = running.join_next() => {
                let (tally, work) = ended?;
                resting.spawn(after(REST, work.clone()));
                if tally.error.is_none() && tally.overtaken == 0 {
                    pauses.remove(&work);
                    continue;
                }
                let pause = *pauses.entry(work.clone()).and_modify(|pause| *pause = LAST_RETRY.min(*pause * 2)).or_insert(FIRST_RETRY);
                if let Some(error) = tally.error {
                    span(&work).in_scope(|| tracing::warn!(?work, "{error}"));
                }
                timers.spawn(after(pause, work));
            }
            Some(rested) = resting.join_next() => context.queue.done(&rested?),
            Some(due) = timers.join_next() => context.queue.add(due?),
            _ = ticks.tick() => restless(&context.world()).for_each(|work| context.queue.add(work)),
            _ = rounds.tick() => context.change(World::reconsider),
        }
    }
}

fn span(work: &Work) -> Span {
    match work {
        Work::Rack(rack) => tracing::error_span!("rack", rack),
        _ => Span::none(),
    }
}

fn restless(world: &World) -> impl Iterator<Item = Work> {
    let deployments = world.deployments.all().filter(|deployment| demand::is_restless(deployment));
    world.fleet.restless().chain(deployments.map(|deployment| Work::Demand(key_of(deployment).0)))
}

async fn after(pause: Duration, work: Work) -> Work {
    tokio::time::sleep(pause).await;
    work
}

async fn carry_out(context: &Context, work: &Work) -> Tally {
    let mut tally = Tally::default();
    let decide = |decide: &dyn Fn(&World) -> Vec<Write>| {
        let world = context.world();
        if world.is_synced() { decide(&world) } else { Vec::new() }
    };
    match work {
        Work::Rack(name) => rack(context, name, &mut tally).await,
        Work::Pool(key) => tally.apply(context, decide(&|world| ipam::reconcile(world, key, now()))).await,
        Work::Cluster(key) => {
            for _ in 0..CLAIM_ROUNDS {
                let (wholesale, before) = (is_wholesale(context, key, &mut tally).await, tally.done);
                tally.apply(context, decide(&|world| seeder::reconcile(world, key, wholesale, now()))).await;
                if tally.done == before || tally.error.is_some() {
                    break;
                }
            }
        }
        Work::Demand(namespace) => demands(context, namespace, &mut tally).await,
        Work::Jobs(board) => {
            tally.apply(context, decide(&|world| jobs::reconcile(world, board, now()))).await
        }
        Work::Firmware => {
            let limit = context.options.concurrent_flashes as usize;
            let decided = Some(context.world())
                .filter(|world| world.is_synced())
                .map(|world| firmware::decide(&world, limit, now()));
            if let Some((fleet, writes)) = decided {
                context.change(|world| fleet.adopt(world));
                tally.apply(context, writes).await;
            }
        }
        Work::Library => library::reconcile(context, &mut tally).await,
        Work::Strays => {
            let writes = decide(&|world| {
                [
                    servers::strays(world, now()),
                    hosts::strays(world, now()),
                    jobs::strays(world, now()),
                    firmware::strays(world, now()),
                    seeder::strays(world, now()),
                    hardware::strays(world, now()),
                ]
                .concat()
            });
            tally.apply(context, writes).await;
        }
    }
    tally
}

/// `None` unless the Cluster was seen deleted before the API server was asked.
async fn is_wholesale(context: &Context, (namespace, name): &Key, tally: &mut Tally) -> Option<bool> {
    context.world().clusters.get(namespace, name)?.metadata.deletion_timestamp.as_ref()?;
    let crds = [Cluster::crd_name(), BareMetalHost::crd_name(), Rack::crd_name()];
    cluster::doomed(context, namespace, &crds, None).await.map_err(|error| tally.error = Some(error)).ok()
}

/// Only what was seen deleted before the API server was asked may have its hosts wiped.
async fn deleted_demands(context: &Context, namespace: &str) -> Result<demand::Deletions, String> {
    let (machines, deployments) = {
        let world = context.world();
        (
            demand::deleted(world.demands.within(namespace)),
            demand::deleted(world.deployments.within(namespace)),
        )
    };
    if machines.is_empty() && deployments.is_empty() {
        return Ok(demand::Deletions::new());
    }
    let crds = [Metal3Host::crd_name(), BareMetalHost::crd_name(), Rack::crd_name()];
    let is_wholesale = cluster::doomed(context, namespace, &crds, None).await?;
    let mut deletions: demand::Deletions =
        machines.into_iter().map(|(_, uid)| (uid, !is_wholesale)).collect();
    for (name, uid) in deployments {
        let spares_hosts = is_wholesale
            || cluster::doomed(context, namespace, &[Metal3HostDeployment::crd_name()], None).await?
            || cluster::is_orphaning(context, namespace, &name).await?;
        deletions.insert(uid, !spares_hosts);
    }
    Ok(deletions)
}

async fn demands(context: &Context, namespace: &str, tally: &mut Tally) {
    let deletions = deleted_demands(context, namespace).await.map_err(|error| tally.error = Some(error));
    let deletions = deletions.unwrap_or_default();
    let system_namespace = &context.options.system_namespace;
    let decide = |stage: fn(&demand::Pass) -> Vec<Write>| {
        let world = context.world();
        // The rack whose agent dials first must not get all the hosts.
        let is_awaited = |rack: &Rack| {
            rack.spec.namespace == namespace
                && !world.agents.contains_key(&rack.name_any())
                && racks::agent_key(&world, rack, system_namespace).is_some()
        };
        let is_early = context.started.elapsed() < RECONNECT_GRACE && world.racks.all().any(is_awaited);
        let pass =
            demand::Pass { world: &world, namespace, system_namespace, deletions: &deletions, now: now() };
        if world.is_synced() && !is_early { stage(&pass) } else { Vec::new() }
    };
    for _ in 0..CLAIM_ROUNDS {
        let before = tally.done;
        for stage in demand::STAGES {
            tally.apply(context, decide(stage)).await;
        }
        if tally.done == before {
            break;
        }
    }
}

async fn rack(context: &Context, name: &str, tally: &mut Tally) {
    evict_if_replaced(context, name);
    // Only hosts seen deleted before the API server was asked may be wiped for it.
    let mut deletions = hosts::Deletions::default();
    if let Some((namespace, hosts)) = deleted_hosts(context, name) {
        match cluster::doomed(context, &namespace, &[BareMetalHost::crd_name(), Rack::crd_name()], Some(name))
            .await
        {
            Ok(wholesale) => deletions = hosts::Deletions { hosts, wholesale },
            Err(error) => tally.error = Some(error),
        }
    }
    for _ in 0..ROUNDS {
        let changes = look(context, name, &deletions, |scene| {
            // A task, an install and a flash that were let go in one round would not have seen each other.
            let tasks = jobs::changes(scene);
            let hosts = if tasks.is_empty() { hosts::changes(scene, &context.wipes) } else { Vec::new() };
            let flashes =
                if tasks.is_empty() && hosts.is_empty() { firmware::changes(scene) } else { Vec::new() };
            [servers::changes(scene), firmware::onboard(scene), seeder::changes(scene), tasks, hosts, flashes]
                .concat()
        });
        let before = tally.done;
        tally.apply(context, changes.unwrap_or_default()).await;
        if tally.done == before || tally.error.is_some() {
            break;
        }
    }

    // The stamp is in the Rack's status before the agent sees it, so no restart hands it out twice.
    let trouble = tally.error.as_ref().map(|error| Problem::new("WriteFailed", error));
    let decided =
        look(context, name, &deletions, |scene| racks::decide(scene, plan::compile(scene), trouble));
    let Some(racks::Decision { write, delivery }) = decided else { return };
    let (before, needed) = (tally.done, usize::from(write.is_some()));
    tally.apply(context, write.into_iter().collect()).await;
    if let Some((session, stamp, plan)) = delivery.filter(|_| tally.done == before + needed) {
        context.links.deliver(name, session, stamp, plan);
    }

    let statuses = look(context, name, &deletions, |scene| {
        [
            servers::statuses(scene),
            hosts::statuses(scene),
            jobs::statuses(scene),
            firmware::statuses(scene),
            seeder::statuses(scene),
            hardware::statuses(scene),
        ]
        .concat()
    });
    tally.apply(context, statuses.unwrap_or_default()).await;
}

fn look<T>(
    context: &Context,
    name: &str,
    deletions: &hosts::Deletions,
    decide: impl FnOnce(&Scene) -> T,
) -> Option<T> {
    let world = context.world();
    let rack = world.rack(name).filter(|_| world.is_synced())?;
    let scene = Scene::new(&world, rack, &context.options.system_namespace, deletions, now());
    let awaited = scene.agent.is_none() && scene.enrolled && context.started.elapsed() < RECONNECT_GRACE;
    // A host that is being deleted must not wait for that.
    (!awaited || !deletions.hosts.is_empty()).then(|| decide(&scene))
}

fn deleted_hosts(context: &Context, name: &str) -> Option<(String, Vec<String>)> {
    let world = context.world();
    let deleted =
        world.hosts.tagged(&Tag::Rack(name.into())).filter(|host| host.metadata.deletion_timestamp.is_some());
    let uids: Vec<String> = deleted.filter_map(ResourceExt::uid).collect();
    Some((world.rack(name).filter(|_| !uids.is_empty())?.spec.namespace.clone(), uids))
}

/// Cuts off an agent whose Rack is gone or has another agent now, and drops what it said.
fn evict_if_replaced(context: &Context, name: &str) {
    let session = {
        let world = context.world();
        let Some(agent) = world.agents.get(name).filter(|_| world.is_synced()) else { return };
        let enrolled = world
            .rack(name)
            .and_then(|rack| racks::agent_key(&world, rack, &context.options.system_namespace));
        if enrolled == Some(agent.certificate.key) {
            return;
        }
        agent.session
    };
    context.links.hang_up(name, session);
    context.change(|world| world.agents.retain(|_, agent| agent.session != session));
}

impl Tally {
    pub async fn apply(&mut self, context: &Context, writes: Vec<Write>) {
        let mut results =
            stream::iter(writes).map(|write| cluster::apply(context, write)).buffer_unordered(WRITES_AT_ONCE);
        while let Some(result) = results.next().await {
            match result {
                Ok(true) => self.done += 1,
                Ok(false) => self.overtaken += 1,
                // The least, so that a lasting failure reads the same each time.
                Err(error) => self.error = self.error.take().into_iter().chain([error]).min(),
            }
        }
    }
}
