//! Whether a server's firmware is what is desired, and the newest that exists.

use std::collections::BTreeSet;

use rackwright_protocol::version;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::machine::{AvailablePackage, Package};

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub enum Compliance {
    Current,
    /// There is no version to go by, or none to compare it with.
    #[default]
    Unknown,
    /// A newer version exists.
    Outdated,
    /// The desired version does not run.
    Drifted,
}

impl Compliance {
    pub fn name(self) -> &'static str {
        match self {
            Self::Current => "Current",
            Self::Unknown => "Unknown",
            Self::Outdated => "Outdated",
            Self::Drifted => "Drifted",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Component {
    pub name: String,
    /// Like devices may run several versions.
    pub installed: Vec<String>,
    pub desired: Option<String>,
    pub newest: Option<String>,
    pub state: Compliance,
}

/// Each component that is installed or desired. `installed` has names and versions.
pub fn components(
    installed: &[(&str, &str)],
    desired: &[Package],
    has_drifted: impl Fn(&str) -> bool,
    available: &[AvailablePackage],
) -> Vec<Component> {
    let component = |name: &str| {
        let versions = installed.iter().filter(|it| it.0 == name && !it.1.is_empty());
        let installed: Vec<String> = versions.map(|it| it.1.into()).collect();
        let desired = desired.iter().find(|it| it.name == name).map(|it| it.version.clone());
        let newest = available.iter().find(|it| it.name == name).and_then(|it| it.versions.first().cloned());
        let lags = |newest: &String| installed.iter().any(|runs| !version::reaches(runs, newest));
        let state = if has_drifted(name) {
            Compliance::Drifted
        } else if newest.as_ref().is_some_and(lags) {
            Compliance::Outdated
        } else if installed.is_empty() || (desired.is_none() && newest.is_none()) {
            Compliance::Unknown
        } else {
            Compliance::Current
        };
        Component { name: name.into(), installed, desired, newest, state }
    };
    let names: BTreeSet<&str> =
        installed.iter().map(|it| it.0).chain(desired.iter().map(|it| it.name.as_str())).collect();
    names.into_iter().map(component).collect()
}

/// The worst among the components for which a version is desired or on offer.
pub fn overall(components: &[Component]) -> Compliance {
    let judged = components.iter().filter(|it| it.desired.is_some() || it.newest.is_some());
    judged.map(|it| it.state).max().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::{Compliance::*, *};

    fn judge(installed: &[&str], desired: Option<&str>, drifts: bool, newest: Option<&str>) -> Compliance {
        let installed: Vec<_> = installed.iter().map(|it| ("bios", *it)).chain([("cpld", "1")]).collect();
        let desired = desired.map(|version| Package { name: "bios".into(), version: version.into() });
        let versions = newest.into_iter().map(Into::into).collect();
        let available = [AvailablePackage { name: "bios".into(), versions }];
        overall(&components(&installed, desired.as_slice(), |name| drifts && name == "bios", &available))
    }

    #[test]
    fn a_machine_is_current_only_where_that_is_known() {
        assert_eq!(judge(&["2.72 Sep 04 2022"], None, false, Some("2.72")), Current);
        assert_eq!(judge(&["2.10"], None, false, Some("2.9")), Current);
        assert_eq!(judge(&["2.9"], Some("2.9"), false, None), Current);
        assert_eq!(judge(&["2.9"], Some("2.9"), false, Some("2.10")), Outdated);
        assert_eq!(judge(&["2.10", "2.9"], None, false, Some("2.10")), Outdated);
        assert_eq!(judge(&["2.10"], Some("2.9"), true, Some("2.10")), Drifted);
        assert_eq!(judge(&["2.9"], None, false, None), Unknown);
        assert_eq!(judge(&[""], None, false, Some("2.10")), Unknown);
        assert_eq!(judge(&[], Some("2.9"), false, None), Unknown);
    }
}
