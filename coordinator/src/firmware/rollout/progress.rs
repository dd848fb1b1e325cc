//! What a rollout must not forget, kept in an annotation so that it outlives a status and its Machines.

use std::collections::BTreeMap;

use kube::ResourceExt;
use rackwright_api::{FirmwareRollout, keys};
use rackwright_protocol::{UnixTime, report::Problem};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    firmware::record::{Install, removal},
    meta::Meta,
    write::{Verb, Write},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The rollout's own, so that a copy of its manifest starts afresh.
    pub uid: String,
    /// Since the last retry, by Machine.
    pub failures: BTreeMap<String, Failure>,
    /// The ids of the failed installs that a retry has let go, by Machine.
    pub forgiven: BTreeMap<String, String>,
    /// After this it starts nothing, whatever drifts.
    pub completed: Option<UnixTime>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub install: String,
    pub reason: String,
    pub canary: bool,
}

impl Progress {
    pub fn of(rollout: &FirmwareRollout) -> Self {
        let uid = rollout.uid().unwrap_or_default();
        let stored = rollout.record(keys::PROGRESS);
        stored.filter(|stored: &Self| stored.uid == uid).unwrap_or(Self { uid, ..Self::default() })
    }

    pub fn retried(&self) -> Self {
        let failures = self.failures.iter().map(|(name, failure)| (name.clone(), failure.install.clone()));
        let forgiven = self.forgiven.clone().into_iter().chain(failures).collect();
        Self { uid: self.uid.clone(), forgiven, ..Self::default() }
    }

    pub fn forgives(&self, install: &Install) -> bool {
        self.forgiven.get(&install.machine) == Some(&install.id.to_string())
    }

    pub fn halt(&self, rollout: &FirmwareRollout) -> Option<Problem> {
        let retry = format!("see status.failures, then `lcmctl rollout retry {}`", rollout.name_any());
        if let Some((name, _)) = self.failures.iter().find(|(_, failure)| failure.canary) {
            return Some(Problem::new("CanaryFailed", format!("the canary {name} has failed; {retry}")));
        }
        let count = self.failures.len();
        (count >= rollout.spec.max_failures.into()).then(|| {
            let message =
                format!("the failures have reached spec.maxFailures ({count}); {retry}, or raise that");
            Problem::new("TooManyFailures", message)
        })
    }

    pub fn store(&self, rollout: &FirmwareRollout) -> Write {
        let mut patch = removal(&[keys::RETRY]);
        patch["metadata"]["annotations"][keys::PROGRESS] = json!(self).to_string().into();
        Write::new(Verb::Patch(patch), rollout.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As rollouts hold it. It must keep opening, with nothing lost.
    #[test]
    fn stored_progress_opens_whole_but_not_on_a_copy() {
        let stored = json!({"uid": "a", "forgiven": {"n": "01"}, "failures": {"m": {"install": "02", "reason": "R", "canary": true}}, "completed": 9});
        let [own, copy] = ["a", "b"].map(|uid| {
            let metadata = json!({"uid": uid, "annotations": {keys::PROGRESS: stored.to_string()}});
            Progress::of(
                &serde_json::from_value(json!({"metadata": metadata, "spec": {"selector": {}}})).unwrap(),
            )
        });
        assert_eq!(json!(own), stored);
        assert_eq!(copy, Progress { uid: "b".into(), ..Progress::default() });
    }
}
