use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Condition, MAC_PATTERN};

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "metal3.io",
    version = "v1alpha1",
    kind = "BareMetalHost",
    shortname = "bmh",
    shortname = "bmhost",
    namespaced,
    status = "BareMetalHostStatus",
    category = "rackwright",
    doc = "The claim on a server, and the operating system on its disk.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.provisioning.state"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Booted","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Booted\")].reason"}"#,
    printcolumn = r#"{"name":"Consumer","type":"string","jsonPath":".spec.consumerRef.name"}"#,
    printcolumn = r#"{"name":"Powered","type":"boolean","jsonPath":".status.poweredOn"}"#,
    printcolumn = r#"{"name":"Address","type":"string","jsonPath":".status.address"}"#,
    printcolumn = r#"{"name":"BMC","type":"string","priority":1,"jsonPath":".spec.bmc.address"}"#,
    printcolumn = r#"{"name":"Error","type":"string","priority":1,"jsonPath":".status.errorMessage"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct BareMetalHostSpec {
    pub bmc: BmcDetails,
    /// The NIC that boots. Needed only where the BMC shows neither the host's MACs nor its UUID.
    #[serde(default, rename = "bootMACAddress", skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = MAC_PATTERN))]
    pub boot_mac_address: Option<String>,
    /// The default is UEFI.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot_mode: Option<BootMode>,
    /// The power state to keep, unless the OOB's `spec.power` is set. While it is false no install starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub online: Option<bool>,
    /// Setting this installs it, changing its URL installs again, and removing it cleans the host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
    /// A Secret whose key `userData` or `value` goes on the config drive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_data: Option<SecretReference>,
    /// A Secret whose key `metaData` or `value` holds a YAML or JSON map for `meta_data.json`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meta_data: Option<SecretReference>,
    /// A Secret whose key `networkData` or `value` holds `network_data.json`, as YAML or JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub network_data: Option<SecretReference>,
    /// Which disk to install. Exactly one must match; a host with one disk needs no hints.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub root_device_hints: Option<RootDeviceHints>,
    /// Who has claimed the host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consumer_ref: Option<ConsumerReference>,
    /// What deprovisioning erases: `metadata` (the default) the partition tables and signatures, `full` every
    /// byte, `disabled` nothing. With `disabled` an install also keeps what lies beyond its image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub automated_cleaning_mode: Option<CleaningMode>,
    /// Cleaning takes the other fixed disks too, and not only the installed one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clean_data_disks: Option<bool>,
    /// Something else installed this host: manage its power, and never touch its disks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub externally_provisioned: Option<bool>,
    /// For people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BmcDetails {
    /// Such as `ipmi://192.0.2.7` or `redfish://192.0.2.7/redfish/v1/Systems/1`.
    #[schemars(length(min = 1, max = 512))]
    pub address: String,
    /// A Secret in this namespace with the keys `username` and `password`.
    #[schemars(length(min = 1, max = 253))]
    pub credentials_name: String,
    /// Accept any certificate. Otherwise the first one seen is pinned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disable_certificate_verification: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum BootMode {
    #[serde(rename = "UEFI")]
    Uefi,
    #[serde(rename = "UEFISecureBoot")]
    UefiSecureBoot,
    #[serde(rename = "legacy")]
    Legacy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CleaningMode {
    Metadata,
    Disabled,
    Full,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// Where the agent fetches a raw or qcow2 disk image, plain or compressed with gzip, xz or zstd.
    #[schemars(length(max = 2048), regex(pattern = r"^https?://[^\s/]+\S*$"))]
    pub url: String,
    /// The file's MD5, SHA-256 or SHA-512 in hex, or the URL of a checksum file that lists it.
    #[schemars(
        length(max = 2048),
        regex(
            pattern = r"^\s*(((md5|sha256|sha512):)?([0-9A-Fa-f]{32}|[0-9A-Fa-f]{64}|[0-9A-Fa-f]{128})|https?://\S+)\s*$"
        )
    )]
    pub checksum: String,
    /// By default the checksum's length tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["md5", "sha256", "sha512", "auto"]))]
    pub checksum_type: Option<String>,
    /// Only raw and qcow2 can be installed. The file's content tells which it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["raw", "qcow2", "vdi", "vmdk", "live-iso"]))]
    pub format: Option<String>,
    /// Whether the image has cloud-init, and so will call home once it has booted. By default the installer looks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cloud_init: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretReference {
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Must be the host's own, if given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConsumerReference {
    pub api_version: Option<String>,
    pub kind: Option<String>,
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub uid: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RootDeviceHints {
    /// Such as `/dev/sda`. Names can change between boots; prefer `wwn` or `serialNumber`.
    #[schemars(length(max = 256))]
    pub device_name: Option<String>,
    /// A SCSI address such as `0:0:0:0`.
    #[schemars(length(max = 256))]
    pub hctl: Option<String>,
    /// A part of the model's name.
    #[schemars(length(max = 256))]
    pub model: Option<String>,
    /// A part of the vendor's name.
    #[schemars(length(max = 256))]
    pub vendor: Option<String>,
    #[schemars(length(max = 256))]
    pub serial_number: Option<String>,
    #[schemars(range(min = 0))]
    pub min_size_gigabytes: Option<i64>,
    #[schemars(length(max = 256))]
    pub wwn: Option<String>,
    #[schemars(length(max = 256))]
    pub wwn_with_extension: Option<String>,
    #[schemars(length(max = 256))]
    pub wwn_vendor_extension: Option<String>,
    pub rotational: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BareMetalHostStatus {
    pub provisioning: Provisioning,
    pub powered_on: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hardware: Option<HardwareDetails>,
    /// OK or error.
    pub operational_status: String,
    pub error_message: String,
    /// The OOB of this host's server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oob: Option<String>,
    /// The host's address from the Rack's boot pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// Ready: true when the host is as its spec says, and otherwise what it waits for. Booted, on a provisioned
    /// host: whether its system has called home.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Provisioning {
    /// registering, inspecting, available, provisioning, provisioned or deprovisioning.
    pub state: String,
    /// What the disk holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<InstalledImage>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InstalledImage {
    pub url: String,
    pub checksum: String,
}

/// What the BMC lists, or an inspection found. Empty text and zeros stand for the unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HardwareDetails {
    pub system_vendor: SystemVendor,
    pub firmware: Firmware,
    pub ram_mebibytes: i64,
    pub cpu: Cpu,
    pub nics: Vec<Nic>,
    pub storage: Vec<Storage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gpus: Vec<Gpu>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gpu {
    pub vendor: String,
    pub model: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SystemVendor {
    pub manufacturer: String,
    pub product_name: String,
    pub serial_number: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Firmware {
    pub bios: Bios,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Bios {
    pub version: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cpu {
    pub arch: String,
    pub model: String,
    /// Logical processors.
    pub count: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Nic {
    pub name: String,
    pub mac: String,
    pub speed_gbps: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Storage {
    pub name: String,
    pub vendor: String,
    pub model: String,
    pub serial_number: String,
    pub wwn: String,
    pub size_bytes: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotational: Option<bool>,
}
