//! The pass over all racks: rollouts, policies, and the scheduler's turns.

use std::collections::{BTreeMap, BTreeSet};

use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use rackwright_api::Machine;
use rackwright_protocol::{UnixTime, plan::Limits};

use super::{
    automatic, rack_of,
    record::{Install, Origin, State},
    rollout,
    scheduler::{self, Waiter},
};
use crate::{
    meta::Meta,
    queue::Work,
    world::{Key, Tag, World, key_of},
    write::Write,
};

/// What the last pass concluded. A restart loses nothing with it, since the queue is on the Machines.
#[derive(Debug, Default)]
pub struct Fleet {
    /// The Machines that may go from queued to flashing, each with its rack.
    turns: BTreeSet<(Key, String)>,
    /// What waits for the clock: windows, intervals and deadlines.
    restless: BTreeSet<Work>,
}

impl Fleet {
    pub fn has_turn(&self, machine: &Key) -> bool {
        self.turns.iter().any(|(key, _)| key == machine)
    }

    pub fn restless(&self) -> impl Iterator<Item = Work> {
        self.restless.iter().cloned()
    }

    /// Puts it in force, and wakes the racks that have got a turn.
    pub fn adopt(self, world: &mut World) {
        let racks: Vec<_> = self.turns.difference(&world.fleet.turns).map(|(_, rack)| rack.clone()).collect();
        racks.into_iter().for_each(|rack| world.wake(Work::Rack(rack)));
        world.fleet = self;
    }
}

pub fn decide(world: &World, flash_limit: usize, now: UnixTime) -> (Fleet, Vec<Write>) {
    let (mut fleet, mut writes) = (schedule(world, flash_limit), Vec::new());
    let mut restless = !fleet.restless.is_empty();
    let mut rollouts: Vec<_> = world.rollouts.all().filter(|rollout| !rollout.is_deleted()).collect();
    rollouts.sort_by_cached_key(|rollout| rollout.creation_timestamp());
    let mut kept = BTreeMap::<Option<String>, Vec<(String, Selector)>>::new();
    for rollout in rollouts {
        let elders = kept.entry(rollout.namespace()).or_default();
        let decision = rollout::decide(world, rollout, elders, now);
        restless |= !decision.is_over;
        elders.extend(decision.keeps.map(|selector| (rollout.name_any(), selector)));
        writes.extend(decision.writes);
    }
    for kind in world.types.all() {
        let rollouts = kept.get(&kind.metadata.namespace).map_or(&[][..], Vec::as_slice);
        let is_taken =
            |machine: &Machine| rollouts.iter().any(|(_, selector)| selector.matches(machine.labels()));
        let (starts, any_behind) = automatic::decide(world, kind, is_taken, now);
        restless |= any_behind;
        writes.extend(starts);
    }
    fleet.restless.extend(restless.then_some(Work::Firmware));
    (fleet, writes)
}

fn schedule(world: &World, limit: usize) -> Fleet {
    let (mut fleet, mut running, mut waiters) = (Fleet::default(), Vec::new(), Vec::new());
    for machine in world.machines.tagged(&Tag::Installing) {
        let Some(install) = Install::of(machine).filter(|install| install.end().is_none()) else { continue };
        let (rack, key) = (rack_of(machine), key_of(machine));
        let has_rack = world.rack_of(rack, machine).is_some();
        fleet.restless.insert(if has_rack { Work::Rack(rack.into()) } else { Work::Strays });
        let is_queued = install.state == State::Queued && has_rack;
        // A turn is not taken back, since the rack's pass may be using it at this moment.
        if is_queued && world.fleet.has_turn(&key) {
            fleet.turns.insert((key, rack.into()));
            running.push(rack);
        } else if install.is_flashing() {
            running.push(rack);
        } else if is_queued && world.agents.get(rack).is_some_and(|agent| agent.connected) {
            let requested = install.origin == Origin::Request;
            waiters.push(Waiter { key: (key, rack.to_owned()), rack, requested, since: install.asked });
        }
    }
    let rack_limit = |rack: &str| {
        let limit = world.rack(rack).and_then(|rack| rack.spec.limits.concurrent_flashes);
        limit.and_then(|limit| limit.try_into().ok()).unwrap_or(Limits::default().flashes.into())
    };
    fleet.turns.extend(scheduler::turns(waiters, &running, limit, rack_limit));
    fleet
}
