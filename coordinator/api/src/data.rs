//! What a host is told at its first boot: templates, and what was rendered from them.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Condition, host::SecretReference, network::NetworkData};

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "rackwright.dev",
    version = "v1alpha1",
    kind = "DataTemplate",
    namespaced,
    status = "DataTemplateStatus",
    category = "rackwright",
    doc = "Metadata, network data and user data for Metal3Hosts. An edit reaches only later installs.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct DataTemplateSpec {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meta_data: Option<MetaData>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub network_data: Option<NetworkData>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_data: Option<UserData>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DataTemplateStatus {
    /// The index of each Metal3Host that uses it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub indexes: BTreeMap<String, i64>,
    /// Ready: nothing is wrong that can be told without a host.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

/// Each item gives one key of `meta_data.json`. Of two with one key, the one in the later list wins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MetaData {
    /// A NIC's MAC.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub from_host_interfaces: Vec<FromInterface>,
    /// The host's address from an AddressPool. It has one for each pool, however often that is named.
    #[serde(rename = "ipAddressesFromIPPool")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ip_addresses: Vec<FromPool>,
    /// The length of a pool's network prefix.
    #[serde(rename = "prefixesFromIPPool")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prefixes: Vec<FromPool>,
    #[serde(rename = "gatewaysFromIPPool")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gateways: Vec<FromPool>,
    /// A pool's DNS servers, with commas between them.
    #[serde(rename = "dnsServersFromIPPool")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dns_servers: Vec<FromPool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<FromIndex>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<FromNamespace>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub object_names: Vec<FromName>,
    /// Empty where the label is missing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub from_labels: Vec<FromLabel>,
    /// Empty where the annotation is missing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub from_annotations: Vec<FromAnnotation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub strings: Vec<FromString>,
}

/// Names the Metal3Host, as `machine` and `metal3machine` do too, or the BareMetalHost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("pattern" = "^(?i)(metal3host|machine|metal3machine|baremetalhost)$"))]
pub struct Subject(pub String);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FromInterface {
    pub key: String,
    /// A name in the BareMetalHost's `status.hardware.nics`. Failing that, `eth0` is the first there, and so on.
    pub interface: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FromPool {
    pub key: String,
    /// An AddressPool in this namespace.
    pub name: String,
}

/// Gives `prefix`, then `offset` + index × `step`, then `suffix`. The index is the lowest that was free, from 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FromIndex {
    pub key: String,
    #[serde(default)]
    pub offset: i32,
    /// 0 means 1.
    #[serde(default)]
    pub step: i32,
    #[serde(default)]
    pub prefix: String,
    #[serde(default)]
    pub suffix: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FromNamespace {
    pub key: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FromName {
    pub key: String,
    pub object: Subject,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FromLabel {
    pub key: String,
    pub object: Subject,
    pub label: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FromAnnotation {
    pub key: String,
    pub object: Subject,
    pub annotation: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FromString {
    pub key: String,
    pub value: String,
}

/// It becomes a cloud-config, and has cloud-init's field names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UserData {
    #[schemars(length(max = 64))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<User>,
    /// Written at the first boot.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub write_files: Vec<WriteFile>,
    /// Shell commands that run early in every boot, before files are written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bootcmd: Vec<String>,
}

/// Of the three ways to give a password, take one. Only its hash reaches the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct User {
    /// The default is root.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = r"^[A-Za-z_][-.A-Za-z0-9_]{0,31}$"))]
    pub name: Option<String>,
    /// A hash as `mkpasswd` prints it. Any other text is taken for the password itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub passwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub plain_text_passwd: Option<String>,
    /// A Secret in this namespace with the key `passwd`.
    #[serde(rename = "passwordSecretName", skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub password_secret_name: Option<String>,
    /// Forbids logging in by password. The default is true where none is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock_passwd: Option<bool>,
    /// Public keys.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ssh_authorized_keys: Vec<String>,
    /// A sudoers rule such as `ALL=(ALL) NOPASSWD:ALL`, or a list of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sudo: Option<Texts>,
    /// A list, or names with commas between them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Texts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell: Option<String>,
}

/// Text or a list of texts, which a CRD's schema cannot say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Texts(pub serde_json::Value);

impl JsonSchema for Texts {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Texts".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"x-kubernetes-preserve-unknown-fields": true})
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WriteFile {
    #[schemars(length(max = 4096), regex(pattern = "^/"))]
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// Of `content`. By default it is plain text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = [
        "text/plain", "b64", "base64", "gz", "gzip", "gz+b64", "gz+base64", "gzip+b64", "gzip+base64"
    ]))]
    pub encoding: Option<String>,
    /// The default is `root:root`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// In octal, and in quotes. The default is `"0644"`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^0?[0-7]{3,4}$"))]
    pub permissions: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub append: Option<bool>,
    /// Write it late, once users exist. By default that is so where `owner` names one of `users`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defer: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectReference {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Must be this object's own, if given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
}

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "rackwright.dev",
    version = "v1alpha1",
    kind = "Data",
    plural = "datas",
    namespaced,
    status = "DataStatus",
    category = "rackwright",
    doc = "A DataTemplate as rendered for one Metal3Host. Rackwright creates and deletes it.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Template","type":"string","jsonPath":".spec.template.name"}"#,
    printcolumn = r#"{"name":"Metal3Host","type":"string","jsonPath":".spec.claim.name"}"#,
    printcolumn = r#"{"name":"Ready","type":"boolean","jsonPath":".status.ready"}"#,
    printcolumn = r#"{"name":"Error","type":"string","jsonPath":".status.errorMessage"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct DataSpec {
    /// The DataTemplate that it was rendered from.
    pub template: ObjectReference,
    /// The Metal3Host that it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<ObjectReference>,
    /// Its number among the template's hosts.
    #[serde(default)]
    pub index: u32,
    /// The rendered Secret, with the key `metaData`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meta_data: Option<SecretReference>,
    /// The rendered Secret, with the key `networkData`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub network_data: Option<SecretReference>,
    /// The rendered Secret, with the key `userData`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_data: Option<SecretReference>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DataStatus {
    /// The Secrets are rendered.
    pub ready: bool,
    /// Why they cannot be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
}
