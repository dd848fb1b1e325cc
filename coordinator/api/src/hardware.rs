//! Tinkerbell's Hardware, with its field names.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Condition, pool::Ipv4Address};

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "tinkerbell.org",
    version = "v1alpha1",
    kind = "Hardware",
    plural = "hardware",
    shortname = "hw",
    namespaced,
    status = "HardwareStatus",
    category = "rackwright",
    doc = "DHCP reservations, each with what it boots from the network.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.state"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"MAC","type":"string","priority":1,"jsonPath":".spec.interfaces[0].dhcp.mac"}"#,
    printcolumn = r#"{"name":"Address","type":"string","priority":1,"jsonPath":".spec.interfaces[0].dhcp.ip.address"}"#
)]
#[serde(default, rename_all = "camelCase")]
pub struct HardwareSpec {
    #[schemars(length(max = 16))]
    pub interfaces: Vec<Interface>,
    /// For people and other tools.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub disks: Vec<Disk>,
    /// For people and other tools.
    #[serde(skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "anything")]
    pub metadata: Map<String, Value>,
    /// For other tools: Rackwright has no metadata service.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_data: Option<String>,
}

fn anything(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Disk {
    pub device: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Interface {
    pub dhcp: Dhcp,
    /// Without this the interface gets only its address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub netboot: Option<Netboot>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dhcp {
    /// In any usual spelling.
    #[schemars(length(max = 64))]
    pub mac: String,
    /// Left out where another server gives the address, on one of a Rack's `spec.boot.proxyCidrs`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ip: Option<Ip>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^[-0-9A-Za-z.]{0,253}$"))]
    pub hostname: Option<String>,
    /// In seconds; at least 60 are given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 4_294_967_295i64))]
    pub lease_time: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub name_servers: Vec<Ipv4Address>,
    /// Has no effect: the firmware says what it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arch: Option<String>,
    /// Has no effect: the firmware says what it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uefi: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ip {
    pub address: Ipv4Address,
    /// By default that of the Rack's boot network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub netmask: Option<Ipv4Address>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gateway: Option<Ipv4Address>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 4, max = 4))]
    pub family: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Netboot {
    /// While this is false, a network boot leads to the local disk.
    #[serde(rename = "allowPXE")]
    pub allow_pxe: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ipxe: Option<Ipxe>,
    /// Has no effect: there are no workflows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_workflow: Option<bool>,
    /// Has no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub osie: Option<Osie>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ipxe {
    /// A script to chain to. It comes before `contents`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), regex(pattern = r"^((https?|tftp)://[!-~]+)?$"))]
    pub url: Option<String>,
    /// The script itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 65536))]
    pub contents: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Osie {
    #[serde(rename = "baseURL", skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HardwareStatus {
    /// Left to other tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// Ready.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
