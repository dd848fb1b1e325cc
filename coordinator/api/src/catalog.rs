use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{COMPONENT_PATTERN, Condition, Time};

const URL_PATTERN: &str = r"^https?://\S+$";
const SHA256_PATTERN: &str = "^[0-9a-f]{64}$";

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "rackwright.dev",
    version = "v1alpha1",
    kind = "FirmwareCatalog",
    shortname = "fwcatalog",
    namespaced,
    status = "FirmwareCatalogStatus",
    category = "rackwright",
    doc = "A list of firmware packages: Dell's Catalog.xml, HPE's fwrepo.json or Rackwright's own index.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Format","type":"string","jsonPath":".status.format"}"#,
    printcolumn = r#"{"name":"Packages","type":"integer","jsonPath":".status.packages"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Read","type":"date","jsonPath":".status.lastReadTime"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.url) != has(self.sha256)", "message": "give either url, or the sha256 of an upload"}
]))]
pub struct FirmwareCatalogSpec {
    /// Where the coordinator fetches it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), regex(pattern = URL_PATTERN))]
    pub url: Option<String>,
    /// An uploaded catalogue, as `lcmctl catalog upload` sets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = SHA256_PATTERN))]
    pub sha256: Option<String>,
    /// Where its packages lie, if not where the catalogue says.
    #[serde(default, rename = "baseURL", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), regex(pattern = URL_PATTERN))]
    pub base_url: Option<String>,
    /// A Secret of the type `rackwright.dev/firmware-repository` with the key `token`, or `username` and
    /// `password`. They go only to the hosts of `url` and `baseURL`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub credentials_name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FirmwareCatalogStatus {
    /// Of the last good catalogue, as are `format`, `packages` and `lastReadTime`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    pub packages: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_read_time: Option<Time>,
    /// Ready.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "rackwright.dev",
    version = "v1alpha1",
    kind = "FirmwarePackage",
    shortname = "fwpackage",
    namespaced,
    status = "FirmwarePackageStatus",
    category = "rackwright",
    doc = "A firmware file in the coordinator's store: uploaded, or fetched from a catalogue for an install.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Manufacturer","type":"string","jsonPath":".spec.manufacturer"}"#,
    printcolumn = r#"{"name":"Type","type":"string","jsonPath":".spec.type"}"#,
    printcolumn = r#"{"name":"Package","type":"string","jsonPath":".spec.package"}"#,
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".spec.version"}"#,
    printcolumn = r#"{"name":"Size","type":"integer","jsonPath":".status.size"}"#,
    printcolumn = r#"{"name":"Stored","type":"string","jsonPath":".status.conditions[?(@.type==\"Stored\")].reason"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "self == oldSelf", "message": "cannot be changed; delete it and create another"},
    {"rule": "has(self.url) || has(self.checksum)", "message": "give url, or the checksum of an upload"}
]))]
pub struct FirmwarePackageSpec {
    /// With `type`, the MachineType that it is for. No other gets it.
    #[schemars(length(min = 1, max = 128))]
    pub manufacturer: String,
    #[serde(rename = "type")]
    #[schemars(length(min = 1, max = 128))]
    pub kind: String,
    /// The component, such as bios or bmc.
    #[schemars(regex(pattern = COMPONENT_PATTERN))]
    pub package: String,
    /// What the component shows once it runs this.
    #[schemars(length(min = 1, max = 128))]
    pub version: String,
    /// The name that the BMC is told.
    #[schemars(regex(pattern = r"^[0-9A-Za-z][-0-9A-Za-z._+]{0,199}$"))]
    pub filename: String,
    /// MD5, SHA-256 or SHA-512 in hex. That of an upload is SHA-256.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^([0-9A-Fa-f]{32}|[0-9A-Fa-f]{64}|[0-9A-Fa-f]{128})$"))]
    pub checksum: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub size: Option<i64>,
    /// Where the coordinator fetches it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), regex(pattern = URL_PATTERN))]
    pub url: Option<String>,
    /// The FirmwareCatalog that lists it, whose credentials are used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub catalog: Option<String>,
    /// The oldest version that it can be installed over. From an older one, that is installed first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 128))]
    pub requires: Option<String>,
    /// The host must be off while it is flashed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub power_off: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FirmwarePackageStatus {
    /// Set once it is verified and stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<i64>,
    /// Stored.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
