//! Hosts on demand: one at a time, or as a deployment.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Condition, Time,
    data::{ObjectReference, User},
    host::{CleaningMode, Image, RootDeviceHints},
};

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "rackwright.dev",
    version = "v1alpha1",
    kind = "Metal3Host",
    shortname = "m3h",
    namespaced,
    status = "Metal3HostStatus",
    category = "rackwright",
    doc = "Asks for one bare-metal host with an operating system. Deleting it cleans and frees the host.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Host","type":"string","jsonPath":".status.host"}"#,
    printcolumn = r#"{"name":"Rack","type":"string","jsonPath":".status.rack"}"#,
    printcolumn = r#"{"name":"Address","type":"string","jsonPath":".status.addresses[0].address"}"#,
    printcolumn = r#"{"name":"ProviderID","type":"string","priority":1,"jsonPath":".spec.providerID"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct Metal3HostSpec {
    /// Set by Rackwright to `metal3://` and the UID of the BareMetalHost.
    #[serde(default, rename = "providerID", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512))]
    pub provider_id: Option<String>,
    /// Who uses this host. A Metal3HostDeployment manages those that name it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consumer_ref: Option<ObjectReference>,
    /// Runs as root on every boot, once the network, users and files are there. Without `#!` it is for `/bin/sh`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 65536))]
    pub boot_script: Option<String>,
    /// It replaces a user of the same name in the DataTemplate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<User>,
    /// Changing its URL installs the same host again.
    pub image: Image,
    /// Which BareMetalHosts may be claimed. A claimed one is kept, whatever becomes of its labels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_selector: Option<HostSelector>,
    /// What happens to the disk. By default the BareMetalHost says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub automated_cleaning_mode: Option<CleaningMode>,
    /// Clean the other fixed disks too. By default the BareMetalHost says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clean_data_disks: Option<bool>,
    /// Which disk to install. By default the BareMetalHost says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub root_device_hints: Option<RootDeviceHints>,
    /// By default the one that the BareMetalHost's annotation `rackwright.dev/data-template` names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data_template: Option<ObjectReference>,
}

/// A host must meet every requirement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HostSelector {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub match_labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 192))]
    pub match_expressions: Vec<HostRequirement>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HostRequirement {
    #[schemars(length(min = 1, max = 317))]
    pub key: String,
    /// In, NotIn, Exists, DoesNotExist, Gt, Lt, `=`, `==`, `!=` or `!`, in any case.
    #[schemars(regex(pattern = r"^(?i)(in|notin|exists|doesnotexist|gt|lt|=|==|!=|!)$"))]
    pub operator: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1024))]
    pub values: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Metal3HostStatus {
    /// Pending, Provisioning, Booting, Running, Failed or Deleting.
    pub phase: String,
    /// The installed system has called home, if it has cloud-init, and the host is on.
    pub ready: bool,
    /// The claimed BareMetalHost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rack: Option<String>,
    /// Those of its DataTemplate's pools, then the one from the Rack's boot pool.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<HostAddress>,
    /// Its Data, if it has a DataTemplate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    /// Ready, and Outdated while the spec has changes that only another install would bring.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HostAddress {
    /// InternalIP.
    #[serde(rename = "type")]
    pub kind: String,
    pub address: String,
    /// Its AddressPool.
    pub pool: String,
}

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "rackwright.dev",
    version = "v1alpha1",
    kind = "Metal3HostDeployment",
    shortname = "m3hd",
    namespaced,
    status = "Metal3HostDeploymentStatus",
    scale(
        spec_replicas_path = ".spec.replicas",
        status_replicas_path = ".status.replicas",
        label_selector_path = ".status.selector"
    ),
    category = "rackwright",
    doc = "Keeps a number of Metal3Hosts of one template, spread over racks. Deleting it cleans and frees them.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Desired","type":"integer","jsonPath":".spec.replicas"}"#,
    printcolumn = r#"{"name":"Replicas","type":"integer","jsonPath":".status.replicas"}"#,
    printcolumn = r#"{"name":"Updated","type":"integer","jsonPath":".status.updatedReplicas"}"#,
    printcolumn = r#"{"name":"Available","type":"integer","jsonPath":".status.availableReplicas"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct Metal3HostDeploymentSpec {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 10000), extend("default" = 1))]
    pub replicas: Option<i32>,
    /// Limits the hosts that are claimed from now on, along with the template's own selector.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_selector: Option<HostSelector>,
    /// A change replaces the hosts, unless it is to labels, to cleaning or to `image.cloudInit`.
    pub template: Metal3HostTemplate,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strategy: Option<Strategy>,
    /// How long a host must have been ready to count as available. The default is 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub min_ready_seconds: Option<i32>,
    /// How many earlier templates are kept for `lcmctl rollout undo`, besides those that hosts still have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 100), extend("default" = 1))]
    pub revision_history_limit: Option<i32>,
    /// No host is replaced, and a changed template waits. Scaling goes on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused: Option<bool>,
    /// After this long without a step by any host, it shows as failed, and carries on. Not while it is paused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1), extend("default" = 600))]
    pub progress_deadline_seconds: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Metal3HostTemplate {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<TemplateMetadata>,
    pub spec: Metal3HostSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TemplateMetadata {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Strategy {
    #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["RollingUpdate"]))]
    pub kind: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rolling_update: Option<RollingUpdate>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RollingUpdate {
    /// How many fewer than `replicas` may be available: a number, or a percentage, rounded down. By default
    /// none while there is a spare host, and otherwise one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_unavailable: Option<IntOrString>,
    /// How many more than `replicas` may be held: a number, or a percentage, rounded up. The default is 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_surge: Option<IntOrString>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Metal3HostDeploymentStatus {
    pub observed_generation: i64,
    /// Its Metal3Hosts that are not being deleted.
    pub replicas: i32,
    /// Those of them that have the current template.
    pub updated_replicas: i32,
    pub ready_replicas: i32,
    /// Those that have been ready for `minReadySeconds`.
    pub available_replicas: i32,
    /// How many more must be available to make `spec.replicas`.
    pub unavailable_replicas: i32,
    /// ScalingUp, ScalingDown, Running, Failed, or Unknown while a host's rack is silent.
    pub phase: String,
    /// Why the phase is Failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_reason: Option<String>,
    /// Selects its Metal3Hosts.
    pub selector: String,
    /// The templates that are kept, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<RevisionStatus>,
    /// The last step of a change that is under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// Ready, Available and Progressing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RevisionStatus {
    pub revision: i64,
    /// It is the spec's template.
    pub current: bool,
    /// Its URL, without credentials or query.
    pub image: String,
    pub replicas: i32,
    /// The deployment's annotation `kubernetes.io/change-cause` at the time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_cause: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub time: Time,
    /// A hash of where each host stood.
    pub mark: String,
}
