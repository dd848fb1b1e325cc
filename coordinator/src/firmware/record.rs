//! A Machine's last install, kept in an annotation so that it outlives a status.

use std::collections::BTreeMap;

use kube::ResourceExt;
use rackwright_api::{Machine, keys, machine::Package};
use rackwright_protocol::{OperationId, ServerId, UnixTime, bmc::Fingerprint, report::Problem, version};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    as_text,
    meta::Meta,
    write::{Notice, Verb, Write},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Install {
    /// The Machine's name, so that a copy of its manifest authorises nothing.
    pub machine: String,
    #[serde(with = "as_text")]
    pub id: OperationId,
    /// When it was last asked for.
    pub asked: UnixTime,
    pub origin: Origin,
    #[serde(default)]
    pub wave: u32,
    #[serde(default)]
    pub canary: bool,
    pub targets: Vec<Package>,
    /// What it has flashed, with the intermediate versions. None of it is flashed again.
    #[serde(default)]
    pub done: Vec<Package>,
    /// Until then the host may be rebooted even if it is claimed.
    #[serde(default)]
    pub consent_until: Option<UnixTime>,
    #[serde(default)]
    pub cancelled: bool,
    /// What installs before it failed to bring about. A policy must not forget that over a retry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lapses: Vec<Lapse>,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lapse {
    pub package: Package,
    pub canary: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    Request,
    Automatic,
    Rollout { name: String, uid: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Waiting,
    /// Nothing but its turn is missing.
    Queued,
    Flashing(Flash),
    Ended {
        at: UnixTime,
        how: End,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Flash {
    #[serde(with = "as_text")]
    pub id: OperationId,
    pub store: u64,
    #[serde(with = "as_text")]
    pub server: ServerId,
    /// When it was authorised, or left `staged`.
    pub since: UnixTime,
    pub expires: UnixTime,
    pub package: Package,
    #[serde(with = "as_text")]
    pub sha256: Fingerprint,
    pub size: u64,
    pub filename: String,
    pub power_off: bool,
    /// It waits for a reboot, and takes nobody's turn.
    pub staged: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum End {
    Succeeded,
    NothingToDo,
    /// By a person, so no rollout or policy starts it again.
    Cancelled,
    /// Between two flashes or before the first. It may be started again.
    Dropped(Problem),
    Failed(Problem),
}

impl Install {
    pub fn of(machine: &Machine) -> Option<Self> {
        let install: Self = machine.record(keys::PROGRESS)?;
        (Some(&install.machine) == machine.metadata.name.as_ref()).then_some(install)
    }

    pub fn new(machine: &Machine, origin: Origin, targets: Vec<Package>, now: UnixTime) -> Self {
        Self {
            machine: machine.name_any(),
            id: OperationId(rand::random()),
            asked: now,
            origin,
            wave: 0,
            canary: false,
            targets,
            done: Vec::new(),
            consent_until: None,
            cancelled: false,
            lapses: Self::of(machine).map(|last| last.all_lapses()).unwrap_or_default(),
            state: State::Waiting,
        }
    }

    pub fn end(&self) -> Option<(UnixTime, &End)> {
        if let State::Ended { at, how } = &self.state { Some((*at, how)) } else { None }
    }

    /// A catalogue may spell a version otherwise than a spec.
    pub fn has_done(&self, package: &Package) -> bool {
        self.done
            .iter()
            .any(|done| done.name == package.name && version::same(&done.version, &package.version))
    }

    /// With its own, if it has failed: the last one for each component.
    pub fn all_lapses(&self) -> Vec<Lapse> {
        let failed = self.targets.iter().filter(|_| matches!(self.end(), Some((_, End::Failed(_)))));
        let own = failed.map(|package| {
            let was_canary = self.lapses.iter().any(|lapse| lapse.canary && lapse.package == *package);
            Lapse { package: package.clone(), canary: self.canary || was_canary }
        });
        let by_name: BTreeMap<_, _> =
            self.lapses.iter().cloned().chain(own).map(|lapse| (lapse.package.name.clone(), lapse)).collect();
        by_name.into_values().filter(|lapse| !self.has_done(&lapse.package)).collect()
    }

    pub fn is_flashing(&self) -> bool {
        matches!(&self.state, State::Flashing(flash) if !flash.staged)
    }

    /// Stores it, and removes the annotations that have been heeded.
    pub fn store(&self, machine: &Machine, heeded: &[&str], notice: Option<Notice>) -> Write {
        let mut patch = removal(heeded);
        patch["metadata"]["annotations"][keys::PROGRESS] = json!(self).to_string().into();
        Write::new(Verb::Patch(patch), machine.clone()).telling(notice)
    }
}

/// The patch that removes these annotations.
pub fn removal(annotations: &[&str]) -> Value {
    let gone: serde_json::Map<_, _> =
        annotations.iter().map(|key| ((*key).to_owned(), Value::Null)).collect();
    json!({"metadata": {"annotations": gone}})
}

pub fn in_words(packages: &[Package]) -> String {
    packages
        .iter()
        .map(|package| format!("{} {}", package.name, package.version))
        .collect::<Vec<_>>()
        .join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_remembered_over_retries_until_the_version_is_installed() {
        let bios = |version: &str| Package { name: "bios".into(), version: version.into() };
        let mut machine = Machine::new("a", Default::default());
        let mut run = |canary, how, done| {
            let new = Install::new(&machine, Origin::Request, vec![bios("2.60")], 0);
            let install = Install { canary, done, state: State::Ended { at: 1, how }, ..new };
            machine.annotations_mut().insert(keys::PROGRESS.into(), json!(install).to_string());
            install.all_lapses()
        };
        let (failed, lapse) =
            (End::Failed(Problem::new("A", "")), [Lapse { package: bios("2.60"), canary: true }]);
        assert_eq!(run(true, failed.clone(), vec![]), lapse);
        assert_eq!(run(false, End::Cancelled, vec![]), lapse);
        assert_eq!(run(false, failed, vec![]), lapse);
        assert_eq!(run(false, End::Succeeded, vec![bios("2.60_08-11-2022")]), []);
    }

    /// As Machines hold it. It must keep opening, with nothing lost.
    #[test]
    fn a_stored_install_opens_whole_but_only_on_its_own_machine() {
        let bios = json!({"name": "bios", "version": "2"});
        let flash = json!({"id": "0000000000000002", "store": 3, "server": "0000000000000004-0", "since": 5,
            "expires": 6, "package": bios, "sha256": Fingerprint([7; 32]).to_string(), "size": 8,
            "filename": "a.bin", "powerOff": false, "staged": true});
        let failed = json!({"ended": {"at": 9, "how": {"failed": {"reason": "A", "message": "b"}}}});
        for state in [json!("queued"), json!({"flashing": flash}), failed] {
            let stored = json!({"machine": "a", "id": "0000000000000001", "asked": 1, "wave": 2, "canary": true,
                "origin": {"rollout": {"name": "r", "uid": "u"}}, "targets": [bios], "done": [],
                "consentUntil": 2, "cancelled": false, "lapses": [{"package": bios, "canary": true}], "state": state});
            let [own, copy] = ["a", "b"].map(|name| {
                let mut machine = Machine::new(name, Default::default());
                machine.annotations_mut().insert(keys::PROGRESS.into(), stored.to_string());
                Install::of(&machine)
            });
            assert_eq!((json!(own), copy), (stored, None));
        }
    }
}
