use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    COMPONENT_PATTERN, Condition, DURATION_PATTERN, Time,
    machine::{Package, Window},
};

#[derive(CustomResource, JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "rackwright.dev",
    version = "v1alpha1",
    kind = "FirmwareRollout",
    shortname = "fwrollout",
    namespaced,
    status = "FirmwareRolloutStatus",
    category = "rackwright",
    doc = "Brings many Machines to their desired firmware: canaries first, then waves, within a failure budget.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.conditions[?(@.type==\"Progressing\")].reason"}"#,
    printcolumn = r#"{"name":"Selected","type":"integer","jsonPath":".status.selected"}"#,
    printcolumn = r#"{"name":"Updated","type":"integer","jsonPath":".status.updated"}"#,
    printcolumn = r#"{"name":"Active","type":"integer","jsonPath":".status.active"}"#,
    printcolumn = r#"{"name":"Pending","type":"integer","jsonPath":".status.pending"}"#,
    printcolumn = r#"{"name":"Failed","type":"integer","jsonPath":".status.failed"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct FirmwareRolloutSpec {
    /// By the Machines' labels. An empty one selects all in the namespace.
    pub selector: LabelSelector,
    /// What to install. By default all that has drifted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub packages: Vec<RolloutPackage>,
    /// Servers of each model on which a version must work before any other gets it. One that fails halts
    /// the rollout.
    #[serde(default = "number::<1>")]
    #[schemars(range(max = 1000))]
    pub canaries: u16,
    /// Servers in a wave. The next starts when all of them have ended.
    #[serde(default = "number::<20>")]
    #[schemars(range(min = 1, max = 10000))]
    pub wave_size: u16,
    /// The time between two waves, such as 30m. By default none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), regex(pattern = DURATION_PATTERN))]
    pub wave_interval: Option<String>,
    /// Servers under way at once.
    #[serde(default = "number::<10>")]
    #[schemars(range(min = 1, max = 1000))]
    pub max_concurrent: u16,
    /// Servers under way at once in one rack.
    #[serde(default = "number::<2>")]
    #[schemars(range(min = 1, max = 1000))]
    pub max_per_rack: u16,
    /// The most servers that it may cost; it halts when that many have failed or are silent. Any server
    /// under way may yet fail, and so counts against this too.
    #[serde(default = "number::<3>")]
    #[schemars(range(min = 1, max = 1000))]
    pub max_failures: u16,
    /// Installs start only in these, and in them claimed hosts may be rebooted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub windows: Vec<Window>,
    /// Consent to reboot claimed hosts outside their maintenance windows.
    #[serde(default)]
    pub allow_reboot: bool,
    /// Only list in `status.plan` what would be done.
    #[serde(default)]
    pub dry_run: bool,
    /// Send no further package, and reboot no claimed host. A flash is never interrupted.
    #[serde(default)]
    pub paused: bool,
    /// Like paused, but for good.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self || !oldSelf", "message": "an abort is final; create another FirmwareRollout"}]))]
    pub aborted: bool,
}

fn number<const N: u16>() -> u16 {
    N
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RolloutPackage {
    #[schemars(regex(pattern = COMPONENT_PATTERN))]
    pub name: String,
    /// By default each Machine's desired version. A Machine that desires another is left alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 128))]
    pub version: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    DryRun,
    #[default]
    Progressing,
    Paused,
    /// By failures, until the annotation `rackwright.dev/retry` or a greater `maxFailures`.
    Halted,
    Aborted,
    /// Nothing is left to do. `failed` may be above 0.
    Complete,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FirmwareRolloutStatus {
    pub phase: Phase,
    /// The canaries are wave 0.
    pub wave: u32,
    pub selected: u32,
    /// By this rollout.
    pub updated: u32,
    pub active: u32,
    /// Not started yet, be they ready or not.
    pub pending: u32,
    /// With those that are silent.
    pub failed: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_time: Option<Time>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Remark>,
    /// Up to 20 of the Machines that wait or are left alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<Remark>,
    /// In a dry run: up to 1,000 of the pending Machines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<Planned>,
    /// Progressing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    pub machine: String,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Planned {
    pub machine: String,
    pub rack: String,
    /// In order, with the intermediate versions.
    pub flashes: Vec<Package>,
    pub reboot: bool,
    pub claimed: bool,
    /// Why it could not start now, in one word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<String>,
}
