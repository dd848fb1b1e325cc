use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{COMPONENT_PATTERN, Condition, DURATION_PATTERN, Time};

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "lifecycle.ironcore.dev",
    version = "v1alpha1",
    kind = "Machine",
    namespaced,
    status = "MachineStatus",
    category = "rackwright",
    doc = "A server's installed and desired firmware. Rackwright creates one for each ready OOB.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Type","type":"string","jsonPath":".spec.machineTypeRef.name"}"#,
    printcolumn = r#"{"name":"BIOS","type":"string","jsonPath":".status.installedPackages[?(@.name==\"bios\")].version"}"#,
    printcolumn = r#"{"name":"BMC","type":"string","jsonPath":".status.installedPackages[?(@.name==\"bmc\")].version"}"#,
    printcolumn = r#"{"name":"Firmware","type":"string","jsonPath":".status.conditions[?(@.type==\"UpToDate\")].reason"}"#,
    printcolumn = r#"{"name":"Install","type":"string","jsonPath":".status.conditions[?(@.type==\"Installing\")].reason"}"#,
    printcolumn = r#"{"name":"Scanned","type":"date","jsonPath":".status.lastScanTime"}"#,
    printcolumn = r#"{"name":"Group","type":"string","priority":1,"jsonPath":".status.machineGroup"}"#,
    printcolumn = r#"{"name":"Rack","type":"string","priority":1,"jsonPath":".metadata.labels.rackwright\\.dev/rack"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct MachineSpec {
    pub machine_type_ref: Reference,
    /// The OOB, whose name must be the Machine's own.
    pub oob_machine_ref: Reference,
    /// How often the installed firmware is read, such as 24h. Less than a minute counts as a minute.
    #[schemars(length(max = 32), regex(pattern = DURATION_PATTERN))]
    pub scan_period: String,
    /// Desired versions, which override those of the machine group by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub packages: Vec<Package>,
    /// Overrides that of the machine group and the MachineType.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub install_policy: Option<InstallPolicy>,
    /// Override those of the machine group and the MachineType.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub maintenance_windows: Vec<Window>,
}

/// An object in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reference {
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Package {
    /// A component's name as `status.installedPackages` shows it, such as bios or bmc.
    #[schemars(regex(pattern = COMPONENT_PATTERN))]
    pub name: String,
    /// In quotes, where it looks like a number.
    #[schemars(length(min = 1, max = 128))]
    pub version: String,
}

/// Whether drift is installed by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum InstallPolicy {
    #[default]
    OnRequest,
    Automatic,
}

/// A time that comes again each day or week.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    /// The days on which it starts. By default all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 7))]
    pub days: Vec<Day>,
    /// Such as "22:00".
    #[schemars(regex(pattern = "^([01]?[0-9]|2[0-3]):[0-5][0-9]$"))]
    pub start: String,
    /// Such as 4h, and at most a week.
    #[schemars(length(max = 32), regex(pattern = DURATION_PATTERN))]
    pub duration: String,
    /// Such as Europe/Berlin. By default UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub time_zone: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ScanResult {
    Success,
    Failure,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_scan_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_scan_result: Option<ScanResult>,
    /// The value of the annotation `rackwright.dev/scan` that has been answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_scan_request: Option<String>,
    /// Why the last scan failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// A name occurs once for each version that its devices run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub installed_packages: Vec<InstalledPackage>,
    /// Dell's number for the model.
    #[serde(rename = "systemID", skip_serializing_if = "Option::is_none")]
    pub system_id: Option<i64>,
    /// The first of the MachineType's groups that selects it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine_group: Option<String>,
    /// Those of its group and its own, combined.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub desired_packages: Vec<Package>,
    /// The desired packages that do not run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<Drift>,
    /// Whether somebody uses the host, so that a reboot needs a maintenance window or consent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub claimed: bool,
    /// The id of the install that the condition Installing tells of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub install: Option<String>,
    /// Ready (for an install), UpToDate, and Installing, whose reason tells how the last install ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InstalledPackage {
    pub name: String,
    /// Empty where the BMC shows none.
    pub version: String,
    /// What the BMC calls it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// What catalogues know it by.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Drift {
    pub name: String,
    /// Absent where the server has no such component.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub installed: Option<String>,
    pub desired: String,
}

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "lifecycle.ironcore.dev",
    version = "v1alpha1",
    kind = "MachineType",
    namespaced,
    status = "MachineTypeStatus",
    category = "rackwright",
    doc = "A model of server: the firmware that exists for it, and what its groups should run.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Manufacturer","type":"string","jsonPath":".spec.manufacturer"}"#,
    printcolumn = r#"{"name":"Type","type":"string","jsonPath":".spec.type"}"#,
    printcolumn = r#"{"name":"Policy","type":"string","jsonPath":".spec.installPolicy"}"#,
    printcolumn = r#"{"name":"Scan","type":"string","jsonPath":".status.lastScanResult"}"#,
    printcolumn = r#"{"name":"Scanned","type":"date","jsonPath":".status.lastScanTime"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct MachineTypeSpec {
    #[schemars(length(min = 1, max = 128))]
    pub manufacturer: String,
    /// Lenovo's machine type, and the model elsewhere.
    #[serde(rename = "type")]
    #[schemars(length(min = 1, max = 128))]
    pub kind: String,
    /// How often the catalogues are read again, such as 24h. Less than a minute counts as a minute.
    #[schemars(length(max = 32), regex(pattern = DURATION_PATTERN))]
    pub scan_period: String,
    /// Only the first that selects a Machine applies to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub machine_groups: Vec<MachineGroup>,
    /// The default is OnRequest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub install_policy: Option<InstallPolicy>,
    /// When a claimed host may be rebooted for its firmware.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub maintenance_windows: Vec<Window>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachineGroup {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    pub name: Option<String>,
    /// By the Machines' labels. An empty one selects all.
    pub machine_selector: LabelSelector,
    #[schemars(length(max = 128), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub packages: Vec<Package>,
    /// Overrides the MachineType's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub install_policy: Option<InstallPolicy>,
    /// Override the MachineType's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub maintenance_windows: Vec<Window>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineTypeStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_scan_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_scan_result: Option<ScanResult>,
    /// The value of the annotation `rackwright.dev/scan` that has been answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_scan_request: Option<String>,
    /// Why the last scan failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// From the namespace's FirmwareCatalogs and FirmwarePackages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub available_packages: Vec<AvailablePackage>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AvailablePackage {
    pub name: String,
    /// Newest first.
    #[serde(default)]
    pub versions: Vec<String>,
}
