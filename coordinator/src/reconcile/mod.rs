//! Takes work from the queue, asks the domain modules what to do, and does it.

mod demands;
mod rack;

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::Result;
use futures::{StreamExt, stream};
use kube::CustomResourceExt;
use rackwright_api::{BareMetalHost, Cluster, Rack};
use rackwright_protocol::now;
use tokio::{
    task::JoinSet,
    time::{Instant, interval_at},
};
use tracing::{Instrument, Span};

use crate::{
    cluster,
    context::Context,
    demand, firmware, hardware, hosts, ipam, jobs, library,
    queue::Work,
    seeder, servers,
    world::{Key, World, key_of},
    write::Write,
};

const WORKERS: usize = 16;
const WRITES_AT_ONCE: usize = 8;
/// A Cluster or a Metal3Host takes one step a round.
const CLAIM_ROUNDS: usize = 8;
/// Between two turns of one piece of work, so that a burst of changes takes few. An order may wait all of it, and
/// is to reach its BMC within 100 ms.
const REST: Duration = Duration::from_millis(50);
/// A pass over the whole fleet is asked for by every change, and keeps all others waiting. So it rests this many
/// times its length.
const REST_FACTOR: u32 = 10;
const LONGEST_REST: Duration = Duration::from_secs(5);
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
    /// The time that deciding took, if that grows with the fleet.
    thought: Duration,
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
                resting.spawn(after((tally.thought * REST_FACTOR).clamp(REST, LONGEST_REST), work.clone()));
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
            _ = rounds.tick() => context.change(World::wake_all),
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
        Work::Rack(name) => rack::pass(context, name, &mut tally).await,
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
        Work::Demand(namespace) => demands::pass(context, namespace, &mut tally).await,
        Work::Jobs(board) => {
            tally.apply(context, decide(&|world| jobs::reconcile(world, board, now()))).await
        }
        Work::Firmware => {
            let limit = context.options.concurrent_flashes as usize;
            let decided = tally.think(context, |world| firmware::decide(world, limit, now()));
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

impl Tally {
    /// For a decision that looks at the whole fleet. `None` until the caches are filled.
    pub fn think<T>(&mut self, context: &Context, decide: impl FnOnce(&World) -> T) -> Option<T> {
        let (world, began) = (context.world(), Instant::now());
        let decided = world.is_synced().then(|| decide(&world));
        self.thought += began.elapsed();
        decided
    }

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
