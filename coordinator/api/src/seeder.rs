//! Harvester clusters, and the servers that they are made of.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Condition, job::BaseboardManagementSpec, pool::IpAddress};

#[derive(CustomResource, JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "metal.harvesterhci.io",
    version = "v1alpha1",
    kind = "Inventory",
    plural = "inventories",
    namespaced,
    status = "InventoryStatus",
    category = "rackwright",
    doc = "A server that a Cluster can use. Declaring it approves the server.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"InventoryStatus","type":"string","jsonPath":".status.status"}"#,
    printcolumn = r#"{"name":"GeneratedPassword","type":"string","jsonPath":".status.generatedPassword"}"#,
    printcolumn = r#"{"name":"AllocatedNodeAddress","type":"string","jsonPath":".status.pxeBootConfig.address"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Cluster","type":"string","priority":1,"jsonPath":".status.ownerCluster.name"}"#,
    printcolumn = r#"{"name":"Power","type":"string","priority":1,"jsonPath":".status.machinePowerState"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct InventorySpec {
    /// The disk that Harvester overwrites. Prefer a path under /dev/disk/by-id, since /dev/sda can change.
    #[schemars(length(max = 256), regex(pattern = r"^/dev/\S+$"))]
    pub primary_disk: String,
    /// The NIC that boots and carries the management network, in any usual spelling.
    #[schemars(length(max = 64))]
    pub management_interface_mac_address: String,
    pub baseboard_spec: BaseboardManagementSpec,
    /// Has no effect: the BMC's log always becomes Events of the server's OOB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub events: Option<Events>,
    /// Each change to this is carried out once. `shutdown` cuts the power, and `reboot` boots from the network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["", "poweron", "shutdown", "reboot"]))]
    pub power_action_requested: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arch: Option<Arch>,
    /// Ask the BMC for a UEFI network boot, not a legacy one. arm64 always does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub efi_boot: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Events {
    pub enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub polling_interval: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Arch {
    #[default]
    Amd64,
    Arm64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct InventoryStatus {
    /// inventoryNodeReady while the BMC can be reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// Of the node's user `rancher`. It is also in the Cluster's Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generated_password: Option<String>,
    /// The UID of its Hardware.
    #[serde(rename = "hardwareID", skip_serializing_if = "Option::is_none")]
    pub hardware_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pxe_boot_config: Option<PxeBootConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner_cluster: Option<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power_action: Option<PowerActionStatus>,
    /// on or off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine_power_state: Option<String>,
    /// The server's record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oob: Option<String>,
    /// The BareMetalHost through which a Cluster claims the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// Ready, and those of Seeder's that hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PxeBootConfig {
    pub address: String,
    pub gateway: String,
    pub netmask: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub name_servers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PowerActionStatus {
    /// complete or failed, once the job has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action_status: Option<String>,
    pub last_action_requested: String,
    pub last_job_name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reference {
    #[schemars(length(max = 253))]
    pub name: String,
    /// Must be the object's own, if given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    pub namespace: Option<String>,
}

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "metal.harvesterhci.io",
    version = "v1alpha1",
    kind = "Cluster",
    namespaced,
    status = "ClusterStatus",
    category = "rackwright",
    doc = "A Harvester cluster. Naming an Inventory in it overwrites that server's disk.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"ClusterStatus","type":"string","jsonPath":".status.status"}"#,
    printcolumn = r#"{"name":"ClusterToken","type":"string","jsonPath":".status.token"}"#,
    printcolumn = r#"{"name":"ClusterAddress","type":"string","jsonPath":".status.clusterAddress"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct ClusterSpec {
    /// Such as v1.4.1. It is what new nodes get; changing it installs no node again.
    #[schemars(regex(pattern = "^[0-9A-Za-z][-0-9A-Za-z._+]{0,63}$"))]
    pub version: String,
    /// Where the agent finds `VERSION/harvester-VERSION-…`. By default Harvester's releases.
    #[serde(default, rename = "imageURL", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), regex(pattern = r"^(https?://[^\s/?#]+[^\s?#]*)?$"))]
    pub image_url: Option<String>,
    /// The first creates the cluster, and the others join it. One that is taken out is powered off.
    #[schemars(length(min = 1, max = 256))]
    pub nodes: Vec<NodeConfig>,
    pub vip_config: AddressConfig,
    #[serde(default)]
    pub cluster_config: ClusterConfig,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeConfig {
    pub inventory_reference: Reference,
    #[serde(flatten)]
    pub address: AddressConfig,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AddressConfig {
    pub address_pool_reference: Reference,
    /// This address of the pool, instead of its lowest free one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 45))]
    pub static_address: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterConfig {
    /// A Harvester configuration that each node's own is laid over. The agent fetches it.
    #[serde(rename = "configURL", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), regex(pattern = r"^(https?://[^\s/]+\S*)?$"))]
    pub config_url: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 4096)))]
    pub ssh_keys: Vec<String>,
    /// By default the pool's `dnsServers`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub nameservers: Vec<IpAddress>,
    /// Laid over mode balance-tlb and miimon 100.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 32, "additionalProperties" = {"type": "string", "maxLength": 256}))]
    pub bond_options: BTreeMap<String, String>,
    /// Of the management network, from Harvester v1.1. 1, the default, means untagged.
    #[serde(rename = "vlanID", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 4094))]
    pub vlan_id: Option<i32>,
    /// Have the installer wipe the node's other disks too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub wipe_disks: bool,
    /// Install on hardware that falls short of Harvester's requirements.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skip_checks: bool,
    /// Has no effect: nodes are installed from the ISO.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stream_image_mode: bool,
    /// Not supported, since there are no Tinkerbell workflows. A Cluster that sets it installs nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub custom_provisioning_template: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterStatus {
    /// clusterConfigReady, clusterNodesPatched, tinkHardwareCreated or clusterRunning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// It is also in `credentialsSecret`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// The VIP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_address: Option<String>,
    /// The Secret with the keys `token` and `password.INVENTORY`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credentials_secret: Option<String>,
    /// The Secret with the key `kubeconfig`, once the cluster has answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubeconfig_secret: Option<String>,
    /// Ready.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
