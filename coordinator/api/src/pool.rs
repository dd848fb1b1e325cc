use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Condition, rack::Cidr};

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "metal.harvesterhci.io",
    version = "v1alpha1",
    kind = "AddressPool",
    namespaced,
    status = "AddressPoolStatus",
    category = "rackwright",
    doc = "IPv4 or IPv6 addresses to give out.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"AddressPoolStatus","type":"string","jsonPath":".status.status"}"#,
    printcolumn = r#"{"name":"StartAddress","type":"string","jsonPath":".status.startAddress"}"#,
    printcolumn = r#"{"name":"LastAddress","type":"string","jsonPath":".status.lastAddress"}"#,
    printcolumn = r#"{"name":"NetMask","type":"string","jsonPath":".status.netmask"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct AddressPoolSpec {
    /// The addresses to give out, but for the network's own, its broadcast address and the gateway.
    pub cidr: Cidr,
    pub gateway: IpAddress,
    /// Of the network that `cidr` is a part of, such as 255.255.248.0 or /64. By default `cidr` is the whole
    /// network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 45))]
    pub netmask: Option<String>,
    /// Addresses that are never given out, such as the agent's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 4096))]
    pub reserved_addresses: Vec<IpAddress>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub dns_servers: Vec<IpAddress>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("format" = "ipv4"))]
pub struct Ipv4Address(pub String);

/// An address such as 192.0.2.1 or 2001:db8::1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("maxLength" = 45, "anyOf" = [{"format": "ipv4"}, {"format": "ipv6"}]))]
pub struct IpAddress(pub String);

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
    // Else the API server would list every key a second time, in managedFields.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub address_allocation: BTreeMap<String, Allocation>,
    /// Ready, and Exhausted or Overlap while they hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Allocation {
    /// `baremetalhost`, `metal3host`, `inventory`, `cluster`, `hardware`, `addressclaim`, `reserved`, or `quarantined` once
    /// an owner is gone whose machine may still use the address.
    pub kind: String,
    pub name: String,
    pub namespace: String,
    /// What uses the address: a server's id, the same after `data/`, a MAC, or `cluster/NAME`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
}

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "rackwright.dev",
    version = "v1alpha1",
    kind = "AddressClaim",
    namespaced,
    status = "AddressClaimStatus",
    category = "rackwright",
    doc = "One address of an AddressPool, for something that Rackwright does not manage. Deleting it frees the address.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Pool","type":"string","jsonPath":".spec.pool"}"#,
    printcolumn = r#"{"name":"Address","type":"string","jsonPath":".status.address"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "cannot be changed; create another AddressClaim"}]))]
pub struct AddressClaimSpec {
    /// An AddressPool in this namespace.
    #[schemars(length(min = 1, max = 253))]
    pub pool: String,
    /// This address of the pool, instead of its lowest free one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub static_address: Option<IpAddress>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AddressClaimStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dns_servers: Vec<String>,
    /// Ready.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
