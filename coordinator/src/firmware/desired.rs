//! What a Machine should run, from its own spec and its MachineType's, and how far it is from that.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use rackwright_api::{
    Machine, MachineType,
    machine::{Drift, InstallPolicy, InstalledPackage, Package, Window},
};
use rackwright_protocol::{report::Problem, version};

pub const UNKNOWN_COMPONENT: &str = "UnknownComponent";

#[derive(Debug, Default)]
pub struct Desired<'a> {
    pub group: Option<String>,
    /// By name.
    pub packages: Vec<Package>,
    pub policy: InstallPolicy,
    pub windows: &'a [Window],
}

impl<'a> Desired<'a> {
    /// A group whose selector is wrong might have been the first to match, so no later one is tried.
    pub fn of(machine: &'a Machine, kind: &'a MachineType) -> Result<Self, Problem> {
        let mut group = None;
        for (index, candidate) in kind.spec.machine_groups.iter().enumerate() {
            let place =
                || format!("MachineType {}: spec.machineGroups[{index}].machineSelector", kind.name_any());
            if selector(&candidate.machine_selector, place)?.matches(machine.labels()) {
                group = Some((index, candidate));
                break;
            }
        }
        let (own, shared) = (&machine.spec, group.map(|(_, group)| group));
        let packages = shared.iter().flat_map(|group| &group.packages).chain(&own.packages);
        let packages: BTreeMap<_, _> = packages.map(|package| (&package.name, package)).collect();
        let policy = own.install_policy.or(shared.and_then(|group| group.install_policy));
        let windows = [
            Some(&own.maintenance_windows),
            shared.map(|group| &group.maintenance_windows),
            Some(&kind.spec.maintenance_windows),
        ];
        Ok(Self {
            group: group.map(|(index, group)| group.name.clone().unwrap_or_else(|| index.to_string())),
            packages: packages.into_values().cloned().collect(),
            policy: policy.or(kind.spec.install_policy).unwrap_or_default(),
            windows: windows
                .into_iter()
                .flatten()
                .find(|windows| !windows.is_empty())
                .map_or(&[], Vec::as_slice),
        })
    }

    pub fn version(&self, name: &str) -> Option<&str> {
        self.packages.iter().find(|package| package.name == name).map(|package| package.version.as_str())
    }

    /// Whether it wants another version of that component.
    pub fn contradicts(&self, package: &Package) -> bool {
        self.version(&package.name).is_some_and(|desired| !version::same(desired, &package.version))
    }
}

pub fn selector(written: &LabelSelector, place: impl Fn() -> String) -> Result<Selector, Problem> {
    Selector::try_from(written.clone()).map_err(|error| {
        let remedy = "operators are In and NotIn with values, and Exists and DoesNotExist";
        Problem::new("InvalidSelector", format!("{}: {error}; {remedy}", place()))
    })
}

/// `installed` is the oldest of the versions that are wrong, and `None` where no flash could be proven.
pub fn drift(installed: &[InstalledPackage], wanted: &Package) -> Option<Drift> {
    let running = || installed.iter().filter(|one| one.name == wanted.name).map(|one| one.version.as_str());
    let known = running().next().is_some() && running().all(|version| !version.is_empty());
    let wrong =
        running().filter(|runs| !version::same(runs, &wanted.version)).min_by(|a, b| version::order(a, b));
    (wrong.is_some() || !known).then(|| Drift {
        name: wanted.name.clone(),
        installed: wrong.filter(|_| known).map(Into::into),
        desired: wanted.version.clone(),
    })
}

/// Whether a server that has been scanned shows no version of that component.
pub fn is_unknown(installed: &[InstalledPackage], wanted: &Package) -> bool {
    !installed.is_empty() && drift(installed, wanted).is_some_and(|drift| drift.installed.is_none())
}

/// Whether a flash would bring `wanted` about.
pub fn is_behind(installed: &[InstalledPackage], wanted: &Package) -> bool {
    drift(installed, wanted).is_some_and(|drift| drift.installed.is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn package(name: &str, version: &str) -> Package {
        Package { name: name.into(), version: version.into() }
    }

    fn kind(groups: serde_json::Value) -> MachineType {
        let spec = json!({"manufacturer": "m", "type": "t", "scanPeriod": "1h", "machineGroups": groups});
        MachineType::new("t", from_value(spec).unwrap())
    }

    #[test]
    fn the_first_group_alone_applies_and_the_machine_overrides_it() {
        let kind = kind(json!([
            {"machineSelector": {"matchLabels": {"a": "2"}}, "packages": [package("bios", "0")]},
            {"name": "mine", "machineSelector": {"matchExpressions": [{"key": "a", "operator": "Exists"}]},
             "packages": [package("bios", "1"), package("bmc", "1")], "installPolicy": "Automatic"},
            {"machineSelector": {}, "packages": [package("cpld", "9")]},
        ]));
        let mut machine = Machine::new("m", Default::default());
        assert_eq!(Desired::of(&machine, &kind).unwrap().packages, [package("cpld", "9")]);

        machine.labels_mut().insert("a".into(), "1".into());
        machine.spec.packages = vec![package("bmc", "2")];
        let desired = Desired::of(&machine, &kind).unwrap();
        assert_eq!(desired.packages, [package("bios", "1"), package("bmc", "2")]);
        assert_eq!((desired.group.as_deref(), desired.policy), (Some("mine"), InstallPolicy::Automatic));
    }

    #[test]
    fn a_wrong_selector_does_not_hand_a_machine_to_the_next_group() {
        let kind = kind(json!([
            {"machineSelector": {"matchExpressions": [{"key": "a", "operator": "in"}]}, "packages": []},
            {"machineSelector": {}, "packages": [package("bios", "9")]},
        ]));
        let problem = Desired::of(&Machine::new("m", Default::default()), &kind).unwrap_err();
        assert!(problem.message.contains("machineGroups[0]"), "{problem:?}");
    }

    #[test]
    fn drift_counts_downgrades_and_every_device_but_not_decoration() {
        let installed =
            [("bmc", "2.72 Sep 04 2022"), ("nic", "3"), ("nic", "2"), ("psu", "")].map(|(name, version)| {
                InstalledPackage { name: name.into(), version: version.into(), ..Default::default() }
            });
        let from = |name, version| drift(&installed, &package(name, version)).map(|drift| drift.installed);
        assert_eq!(from("bmc", "2.72"), None);
        assert_eq!(from("bmc", "2.60"), Some(Some("2.72 Sep 04 2022".into())));
        assert_eq!([from("nic", "3"), from("nic", "4")], [Some(Some("2".into())), Some(Some("2".into()))]);
        assert_eq!([from("psu", "1"), from("raid", "1")], [Some(None), Some(None)]);
    }
}
