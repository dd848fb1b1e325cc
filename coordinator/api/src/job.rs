use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Condition, Time, host::SecretReference};

#[derive(CustomResource, JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "bmc.tinkerbell.org",
    version = "v1alpha1",
    kind = "BaseboardManagement",
    namespaced,
    status = "BaseboardManagementStatus",
    category = "rackwright",
    doc = "A declared BMC, for BMCJobs to run on. Declaring it approves its server.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Host","type":"string","jsonPath":".spec.connection.host"}"#,
    printcolumn = r#"{"name":"Contactable","type":"string","jsonPath":".status.conditions[?(@.type==\"Contactable\")].reason"}"#,
    printcolumn = r#"{"name":"Power","type":"string","jsonPath":".status.powerState"}"#
)]
pub struct BaseboardManagementSpec {
    pub connection: Connection,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Connection {
    /// An address or a DNS name.
    #[schemars(length(min = 1, max = 253), regex(pattern = "^[-0-9A-Za-z.:]+$"))]
    pub host: String,
    /// 623, the default, means IPMI, and any other means Redfish. A BMC that the agent has discovered
    /// is reached as it was found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub port: Option<u16>,
    /// Which host, where the BMC has several: a Redfish path such as /redfish/v1/Systems/Node1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256), regex(pattern = r"^/\S+$"))]
    pub system: Option<String>,
    /// Accept any certificate.
    #[serde(default, rename = "insecureTLS")]
    pub insecure_tls: bool,
    /// A Secret in this namespace with the keys `username` and `password`.
    pub auth_secret_ref: SecretReference,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BaseboardManagementStatus {
    /// on or off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power_state: Option<String>,
    /// Contactable.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(CustomResource, JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "bmc.tinkerbell.org",
    version = "v1alpha1",
    kind = "BMCJob",
    root = "BmcJob",
    namespaced,
    status = "RunStatus",
    category = "rackwright",
    doc = "Actions on one BMC, done once and in order.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"BMC","type":"string","jsonPath":".spec.baseboardManagementRef.name"}"#,
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.conditions[?(@.type==\"Running\")].reason"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "cannot be changed; create another BMCJob"}]))]
pub struct BmcJobSpec {
    pub baseboard_management_ref: BoardReference,
    /// Each becomes the BMCTask `<job>-task-<n>` when the one before has completed.
    #[schemars(length(min = 1, max = 32))]
    pub tasks: Vec<Action>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BoardReference {
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Must be the job's own, if given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

#[derive(CustomResource, JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "bmc.tinkerbell.org",
    version = "v1alpha1",
    kind = "BMCTask",
    root = "BmcTask",
    namespaced,
    status = "RunStatus",
    category = "rackwright",
    doc = "One action on one BMC, done once.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Host","type":"string","jsonPath":".spec.connection.host"}"#,
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.conditions[?(@.type==\"Running\")].reason"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "cannot be changed; create another BMCTask"}]))]
pub struct BmcTaskSpec {
    pub task: Action,
    pub connection: Connection,
}

/// Exactly one of these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
pub struct Action {
    /// `off` cuts the power, and `soft` only asks the OS.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub power_action: Option<PowerAction>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub one_time_boot_device_action: Option<OneTimeBoot>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub virtual_media_action: Option<VirtualMedia>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bios_settings_action: Option<BiosSettings>,
}

/// They stay pending until the host next boots.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BiosSettings {
    /// By their Redfish names. Write numbers and booleans in quotes; the BMC gets them in its own types.
    #[schemars(extend("minProperties" = 1, "maxProperties" = 256, "additionalProperties" = {"type": "string", "maxLength": 256}))]
    pub attributes: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PowerAction {
    On,
    Off,
    Soft,
    Cycle,
    Reset,
    Status,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OneTimeBoot {
    /// Only the first counts.
    #[schemars(length(min = 1, max = 5))]
    pub device: Vec<BootDevice>,
    #[serde(default)]
    pub efi_boot: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BootDevice {
    Pxe,
    Disk,
    Bios,
    Cdrom,
    Safe,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VirtualMedia {
    /// An image that the BMC can reach. Without one, the drive is emptied.
    #[serde(default, rename = "mediaURL", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), regex(pattern = r"^([a-z]+://\S+)?$"))]
    pub media_url: Option<String>,
    /// The image's MD5, SHA-256 or SHA-512. With it the agent fetches the image and serves it to the BMC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^([0-9A-Fa-f]{32}|[0-9A-Fa-f]{64}|[0-9A-Fa-f]{128})$"))]
    pub checksum: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["CD"]))]
    pub kind: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RunStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_time: Option<Time>,
    /// Running, which also says what is waited for, and at the end Completed or Failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
