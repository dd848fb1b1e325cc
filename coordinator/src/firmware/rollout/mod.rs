//! FirmwareRollouts. A rollout only starts installs; how each is going is on its Machine.

mod census;
mod progress;
mod status;

use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use rackwright_api::{FirmwareRollout, Machine, keys, rollout::FirmwareRolloutSpec};
use rackwright_protocol::{UnixTime, report::Problem, text};

use self::{census::Census, progress::Progress};
use super::{campaign::Limits, desired, record::Origin, survey, window::Opening};
use crate::{meta::Meta, world::World, write::Write};

/// A MachineType that was edited just before the rollout was made may not be in the cache yet.
const SETTLE_SECONDS: i64 = 2;

/// Whether an install may send its next package.
#[derive(Debug)]
pub enum Leave {
    Given { until: Option<UnixTime>, reboot_until: Option<UnixTime> },
    Held(Problem),
    Withdrawn(Problem),
}

impl Leave {
    pub fn until(&self) -> Option<UnixTime> {
        if let Self::Given { until, .. } = self { *until } else { None }
    }

    pub fn reboot_until(&self) -> Option<UnixTime> {
        if let Self::Given { reboot_until, .. } = self { *reboot_until } else { None }
    }
}

pub struct Decision {
    pub writes: Vec<Write>,
    pub is_over: bool,
    /// The Machines that no policy and no younger rollout may start meanwhile.
    pub keeps: Option<Selector>,
}

/// For an install that the rollout of this name and UID started.
pub fn leave(world: &World, machine: &Machine, name: &str, uid: &str, now: UnixTime) -> Leave {
    let rollout = world.rollouts.get(machine.metadata.namespace.as_deref().unwrap_or_default(), name);
    let stands = |rollout: &&FirmwareRollout| {
        rollout.metadata.uid.as_deref() == Some(uid)
            && !rollout.is_deleted()
            && selector(rollout).is_ok_and(|selector| selector.matches(machine.labels()))
    };
    match rollout.filter(stands) {
        Some(rollout) => own_leave(rollout, &Progress::of(rollout), now),
        None => Leave::Withdrawn(Problem::new(
            "Withdrawn",
            format!("rollout {name} is gone or no longer selects it"),
        )),
    }
}

fn own_leave(rollout: &FirmwareRollout, progress: &Progress, now: UnixTime) -> Leave {
    let (spec, name) = (&rollout.spec, rollout.name_any());
    if spec.aborted {
        return Leave::Withdrawn(Problem::new("Aborted", format!("rollout {name} was aborted")));
    }
    if spec.dry_run {
        return Leave::Withdrawn(Problem::new(
            "DryRun",
            format!("rollout {name} is a dry run; see status.plan"),
        ));
    }
    if let Some(why) = progress.halt(rollout) {
        return Leave::Held(why);
    }
    if spec.paused {
        let remedy = format!("go on with `lcmctl rollout resume {name}`");
        return Leave::Held(Problem::new("Paused", format!("rollout {name} is paused; {remedy}")));
    }
    match Opening::of(&spec.windows, now) {
        Err(why) => Leave::Held(why),
        Ok(Opening::OpensAt(start)) => Leave::Held(Problem::new(
            "AwaitingWindow",
            format!("the next window of rollout {name} opens at {}", text::time(start)),
        )),
        Ok(opening) => {
            Leave::Given { until: opening.until(), reboot_until: opening.until().or(consent(spec)) }
        }
    }
}

fn consent(spec: &FirmwareRolloutSpec) -> Option<UnixTime> {
    spec.allow_reboot.then_some(UnixTime::MAX)
}

fn selector(rollout: &FirmwareRollout) -> Result<Selector, Problem> {
    desired::selector(&rollout.spec.selector, || "spec.selector".into())
}

/// `elders` are the namespace's older rollouts that keep their Machines, by name.
pub fn decide(
    world: &World,
    rollout: &FirmwareRollout,
    elders: &[(String, Selector)],
    now: UnixTime,
) -> Decision {
    let stored = Progress::of(rollout);
    let retries = rollout.annotations().contains_key(keys::RETRY);
    if !retries && status::is_final(rollout, &stored) {
        return Decision { writes: Vec::new(), is_over: true, keeps: None };
    }
    let selector = selector(rollout);
    let keeps = selector.clone().ok().filter(|_| !rollout.spec.dry_run && !rollout.spec.aborted);
    let decision = |writes| Decision { writes, is_over: false, keeps };
    if retries {
        return decision(vec![stored.retried().store(rollout)]);
    }
    let census = Census::take(world, rollout, selector.as_ref().ok(), elders, &stored, now);
    let mut progress = Progress { failures: census.failures.clone(), ..stored.clone() };
    let off =
        [&world.machines.availability, &world.types.availability].into_iter().find_map(|kind| kind.problem());
    let leave = selector.err().or(off).map_or_else(|| own_leave(rollout, &progress, now), Leave::Held);
    let step = census.campaign.plan(limits(&rollout.spec), now);

    let age = now.cast_signed() - rollout.creation_timestamp().map_or(0, |at| at.0.as_second());
    let is_done = census.is_done() && census.selected > 0 && (age > SETTLE_SECONDS || census.has_begun());
    let is_bound = rollout.spec.paused || rollout.spec.dry_run || rollout.spec.aborted;
    if is_done && !is_bound && progress.halt(rollout).is_none() {
        progress.completed = progress.completed.or(Some(now));
    }
    // What it has learnt is stored before it acts on anything.
    if progress != stored {
        return decision(vec![progress.store(rollout)]);
    }
    let mut writes = Vec::new();
    if matches!(leave, Leave::Given { .. }) && progress.completed.is_none() {
        let origin = Origin::Rollout { name: rollout.name_any(), uid: progress.uid.clone() };
        let namespace = rollout.namespace().unwrap_or_default();
        writes = survey::starts(world, &namespace, &census.campaign, &step, &origin, now);
    }
    if writes.is_empty() {
        writes.extend(status::write(rollout, &progress, &census, &leave, &step, now));
    }
    decision(writes)
}

fn limits(spec: &FirmwareRolloutSpec) -> Limits {
    let interval = spec.wave_interval.as_ref().and_then(|interval| text::duration(interval).ok());
    Limits {
        canaries: spec.canaries.into(),
        wave_size: spec.wave_size.into(),
        wave_interval: interval.map_or(0, |interval| interval.as_secs()),
        concurrent: spec.max_concurrent.into(),
        per_rack: spec.max_per_rack.into(),
        failures: spec.max_failures.into(),
    }
}
