use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Condition, rack::Ipv4Cidr};

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "metal.harvesterhci.io",
    version = "v1alpha1",
    kind = "AddressPool",
    namespaced,
    status = "AddressPoolStatus",
    category = "rackwright",
    doc = "IPv4 addresses for hosts, or for one rack's BMCs.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"AddressPoolStatus","type":"string","jsonPath":".status.status"}"#,
    printcolumn = r#"{"name":"StartAddress","type":"string","jsonPath":".status.startAddress"}"#,
    printcolumn = r#"{"name":"LastAddress","type":"string","jsonPath":".status.lastAddress"}"#,
    printcolumn = r#"{"name":"NetMask","type":"string","jsonPath":".status.netmask"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct AddressPoolSpec {
    /// The addresses to give out, but for the network's own, its broadcast address and the gateway.
    pub cidr: Ipv4Cidr,
    pub gateway: Ipv4Address,
    /// Of the network that `cidr` is a part of. By default `cidr` is the whole network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub netmask: Option<Ipv4Address>,
    /// Addresses that are never given out, such as the agent's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 4096))]
    pub reserved_addresses: Vec<Ipv4Address>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub dns_servers: Vec<Ipv4Address>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("format" = "ipv4"))]
pub struct Ipv4Address(pub String);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AddressPoolStatus {
    /// poolReady or poolExhausted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_address: Option<String>,
    /// The pool's capacity, whether allocated or not.
    pub available_addresses: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub netmask: Option<String>,
    /// The owner of each address in use.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub address_allocation: BTreeMap<String, Allocation>,
    /// Ready.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Allocation {
    /// `baremetalhost`, `reserved`, or `quarantined` once a host is gone that may still use the address.
    pub kind: String,
    pub name: String,
    pub namespace: String,
    /// The id of the server that uses the address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
}
