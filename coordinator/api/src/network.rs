//! A DataTemplate's network data, with Metal3's field names. It becomes OpenStack's `network_data.json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{MAC_PATTERN, data::Subject, pool::IpAddress};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NetworkData {
    pub links: Links,
    pub networks: Networks,
    pub services: Services,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Links {
    #[schemars(length(max = 128))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ethernets: Vec<Ethernet>,
    #[schemars(length(max = 128))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bonds: Vec<Bond>,
    #[schemars(length(max = 1024))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vlans: Vec<Vlan>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    /// What networks and other links call it.
    #[schemars(length(min = 1, max = 64))]
    pub id: String,
    /// The interface's name in the OS. By default cloud-init chooses, as it may anyway for a bond or a VLAN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = r"^[-._A-Za-z0-9]{1,15}$"))]
    pub name: Option<String>,
    /// The default is 1500.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 68, max = 9216))]
    pub mtu: Option<u32>,
    pub mac_address: MacSource,
}

/// One of these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MacSource {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = MAC_PATTERN))]
    pub string: Option<String>,
    /// A name in the BareMetalHost's `status.hardware.nics`. Failing that, `eth0` is the first there, and so on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_host_interface: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_annotation: Option<MacAnnotation>,
    /// The BareMetalHost's `bootMACAddress`.
    #[serde(rename = "fromBootMAC", skip_serializing_if = "Option::is_none")]
    pub from_boot_mac: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MacAnnotation {
    pub object: Subject,
    pub annotation: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ethernet {
    #[serde(flatten)]
    pub link: Link,
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["phy", "bridge", "dvs", "hw_veb", "hyperv", "ovs", "tap", "vhostuser", "vif"]))]
    pub kind: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bond {
    #[serde(flatten)]
    pub link: Link,
    #[schemars(extend("enum" = [
        "balance-rr", "active-backup", "balance-xor", "broadcast", "balance-tlb", "balance-alb", "802.3ad"
    ]))]
    pub bond_mode: String,
    /// The ids of its ethernets.
    #[schemars(length(min = 1, max = 128))]
    pub bond_links: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["layer2", "layer2+3", "layer3+4"]))]
    pub bond_xmit_hash_policy: Option<String>,
    /// Further options of the kernel's driver, such as `miimon`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub parameters: Vec<BondParameter>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BondParameter {
    #[schemars(regex(pattern = "^[a-z][-_a-z0-9]{0,63}$"))]
    pub name: String,
    pub value: k8s_openapi::apimachinery::pkg::util::intstr::IntOrString,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Vlan {
    #[serde(flatten)]
    pub link: Link,
    #[serde(rename = "vlanID")]
    #[schemars(range(max = 4094))]
    pub vlan_id: u32,
    /// The id of the link that carries it.
    pub vlan_link: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Networks {
    #[schemars(length(max = 1024))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ipv4: Vec<StaticNetwork>,
    #[schemars(length(max = 1024))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ipv6: Vec<StaticNetwork>,
    #[serde(rename = "ipv4DHCP")]
    #[schemars(length(max = 1024))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ipv4_dhcp: Vec<Network>,
    #[serde(rename = "ipv6DHCP")]
    #[schemars(length(max = 1024))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ipv6_dhcp: Vec<Network>,
    #[serde(rename = "ipv6SLAAC")]
    #[schemars(length(max = 1024))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ipv6_slaac: Vec<Network>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Network {
    #[schemars(length(min = 1, max = 64))]
    pub id: String,
    /// A link's id.
    pub link: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub routes: Vec<Route>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StaticNetwork {
    #[serde(flatten)]
    pub network: Network,
    /// An AddressPool in this namespace.
    #[serde(rename = "ipAddressFromIPPool")]
    pub pool: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Route {
    pub network: IpAddress,
    #[serde(default)]
    #[schemars(range(max = 128))]
    pub prefix: u8,
    pub gateway: Gateway,
    #[serde(default)]
    pub services: Services,
}

/// One of these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gateway {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub string: Option<IpAddress>,
    #[serde(rename = "fromIPPool", skip_serializing_if = "Option::is_none")]
    pub from_pool: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Services {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub dns: Vec<IpAddress>,
    /// An AddressPool whose DNS servers follow those of `dns`.
    #[serde(rename = "dnsFromIPPool", skip_serializing_if = "Option::is_none")]
    pub dns_from_pool: Option<String>,
}
