//! Starts a task for each catalogue and package that is due, outside the work queue.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::Result;
use rackwright_protocol::now;
use tokio::{
    sync::Semaphore,
    task::{AbortHandle, JoinSet},
};

use super::{
    catalogs, packages,
    shelf::{self, uid},
    upkeep,
};
use crate::{context::Context, world::World};

/// For what falls due by the clock, or by a change to a Secret.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// How many may do each thing at once. They are apart so that no slow download holds up the rest.
pub struct Turns {
    pub catalogs: Semaphore,
    pub packages: Semaphore,
    pub checks: Semaphore,
    pub parsing: Arc<Semaphore>,
}

/// The generation of each object, by its UID.
type Generations = HashMap<String, Option<i64>>;

pub async fn run(context: &Arc<Context>) -> Result<()> {
    tokio::select! {
        never = dispatch(context) => never,
        never = upkeep::audit(context) => never,
        never = upkeep::collect(context) => never,
    }
}

async fn dispatch(context: &Arc<Context>) -> Result<()> {
    let turns = Arc::new(Turns {
        catalogs: Semaphore::new(4),
        packages: Semaphore::new(4),
        checks: Semaphore::new(4),
        parsing: Arc::new(Semaphore::new(1)),
    });
    let bell = context.world().shelf.bell.clone();
    let (mut tasks, mut running) = (JoinSet::new(), HashMap::<String, (Option<i64>, AbortHandle)>::new());
    loop {
        tokio::select! {
            () = bell.notified() => {}
            Some(_) = tasks.join_next() => {}
            () = tokio::time::sleep(LOOK_AGAIN) => {}
        }
        // Before the world is read, since a task leaves its result there and then ends.
        running.retain(|_, (_, task)| !task.is_finished());
        let world = context.world();
        if !world.is_synced() {
            continue;
        }
        let present = generations(&world);
        let outdated = running.iter().filter(|(uid, (generation, _))| present.get(*uid) != Some(generation));
        outdated.for_each(|(_, (_, task))| task.abort());

        for catalog in world.catalogs.all() {
            if let Some(asked) =
                shelf::due(&world, catalog, now()).filter(|_| !running.contains_key(uid(catalog)))
            {
                let (context, turns, own) = (context.clone(), turns.clone(), catalog.clone());
                let task = tasks.spawn(async move { catalogs::visit(&context, &turns, &own, asked).await });
                running.insert(uid(catalog).into(), (catalog.metadata.generation, task));
            }
        }
        for package in world.packages.all() {
            if world.shelf.is_package_due(package, now()) && !running.contains_key(uid(package)) {
                let (context, turns, own) = (context.clone(), turns.clone(), package.clone());
                let task = tasks.spawn(async move { packages::visit(&context, &turns, &own).await });
                running.insert(uid(package).into(), (package.metadata.generation, task));
            }
        }

        let mut shelved = world.shelf.catalogs.keys().chain(world.shelf.packages.keys());
        let has_litter = shelved.any(|uid| !present.contains_key(uid));
        drop(world);
        if has_litter {
            context.change(|world| {
                world.shelf.catalogs.retain(|uid, _| present.contains_key(uid));
                world.shelf.packages.retain(|uid, _| present.contains_key(uid));
            });
        }
    }
}

fn generations(world: &World) -> Generations {
    let catalogs = world.catalogs.all().map(|catalog| (uid(catalog).into(), catalog.metadata.generation));
    catalogs
        .chain(world.packages.all().map(|package| (uid(package).into(), package.metadata.generation)))
        .collect()
}
