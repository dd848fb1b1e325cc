//! Conditions that compare equal for as long as nothing about them has changed.

use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use rackwright_api::{Condition, Time};
use rackwright_protocol::{UnixTime, report::Problem};

pub const READY: &str = "Ready";

pub fn time(at: UnixTime) -> Time {
    Time(
        i64::try_from(at)
            .ok()
            .and_then(|at| Timestamp::from_second(at).ok())
            .unwrap_or(Timestamp::UNIX_EPOCH),
    )
}

/// Builds the successors of one object's conditions.
pub struct Conditions<'a> {
    old: &'a [Condition],
    generation: Option<i64>,
    now: UnixTime,
}

impl<'a> Conditions<'a> {
    pub fn new(object: &impl Resource, old: &'a [Condition], now: UnixTime) -> Self {
        Self { old, generation: object.meta().generation, now }
    }

    pub fn make(&self, kind: &str, holds: bool, why: &Problem) -> Condition {
        let status = if holds { "True" } else { "False" };
        let same = rackwright_api::condition(self.old, kind).filter(|old| old.status == status);
        // Reports are foreign text.
        let Problem { reason, message } = Problem::new(&why.reason, &why.message);
        Condition {
            type_: kind.into(),
            status: status.into(),
            reason,
            message,
            observed_generation: self.generation,
            last_transition_time: same.map_or_else(|| time(self.now), |old| old.last_transition_time.clone()),
        }
    }

    /// Whether the condition had another reason before, and so is worth an Event.
    pub fn is_news(&self, kind: &str, why: &Problem) -> bool {
        rackwright_api::condition(self.old, kind).is_none_or(|old| old.reason != why.reason)
    }
}
