use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{CustomResourceDefinition, JSON};
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Condition, Time};

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "ironcore.dev",
    version = "v1alpha1",
    kind = "OOB",
    root = "Oob",
    plural = "oobs",
    namespaced,
    status = "OobStatus",
    category = "rackwright",
    doc = "A server as its BMC shows it. Rackwright creates one for each server that it discovers.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"UUID","type":"string","jsonPath":".status.uuid"}"#,
    printcolumn = r#"{"name":"Power","type":"string","jsonPath":".status.power"}"#,
    printcolumn = r#"{"name":"LED","type":"string","jsonPath":".status.locatorLED"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Approved","type":"boolean","jsonPath":".spec.approved"}"#,
    printcolumn = r#"{"name":"Rack","type":"string","jsonPath":".metadata.labels.rackwright\\.dev/rack"}"#,
    printcolumn = r#"{"name":"IP","type":"string","priority":1,"jsonPath":".status.ip"}"#,
    printcolumn = r#"{"name":"MAC","type":"string","priority":1,"jsonPath":".status.mac"}"#,
    printcolumn = r#"{"name":"Manufacturer","type":"string","priority":1,"jsonPath":".status.manufacturer"}"#,
    printcolumn = r#"{"name":"Serial","type":"string","priority":1,"jsonPath":".status.serialNumber"}"#,
    printcolumn = r#"{"name":"Type","type":"string","priority":1,"jsonPath":".status.type"}"#,
    printcolumn = r#"{"name":"Description","type":"string","priority":1,"jsonPath":".metadata.annotations.description"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct OobSpec {
    /// The power state to keep. Off asks the OS first and forces it at `status.shutdownDeadline`.
    /// OffImmediate forces it and then becomes Off. None removes the field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub power: Option<PowerSpec>,
    /// Restarts a running server once, and is then removed. Reset asks the OS; ResetImmediate does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reset: Option<ResetSpec>,
    /// The state to keep the locator LED in. None removes the field.
    #[serde(default, rename = "locatorLED", skip_serializing_if = "Option::is_none")]
    pub locator_led: Option<LedSpec>,
    /// Means nothing; changing it has the OOB looked at again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub filler: Option<i64>,
    /// Whether the server may be claimed, installed and cleaned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved: Option<bool>,
}

/// With a default for the status, so that a new OOB says what it waits for before anything is written to it.
pub(crate) fn crd() -> CustomResourceDefinition {
    let mut crd = Oob::crd();
    let schemas =
        crd.spec.versions.iter_mut().filter_map(|it| it.schema.as_mut()?.open_api_v3_schema.as_mut());
    for status in schemas.filter_map(|schema| schema.properties.as_mut()?.get_mut("status")) {
        status.default = Some(JSON(serde_json::json!({"conditions": [{
            "type": "Ready", "status": "Unknown", "reason": "SettingUp", "lastTransitionTime": "1970-01-01T00:00:00Z",
            "message": "the agent is logging in, reading the inventory and giving the BMC an account of its own",
        }]})));
    }
    crd
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PowerSpec {
    None,
    On,
    Off,
    OffImmediate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ResetSpec {
    None,
    Reset,
    ResetImmediate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum LedSpec {
    None,
    On,
    Off,
    Blinking,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OobStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
    /// The BMC's MAC as 12 hex digits, where the agent can see it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mac: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<i32>,
    /// Redfish or IPMI.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<String>,
    /// From the filter that matched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Tag>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub capabilities: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manufacturer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serial_number: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sku: Option<String>,
    /// The BMC's firmware version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fw_version: Option<String>,
    /// On or Off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shutdown_deadline: Option<Time>,
    /// On, Off or Blinking.
    #[serde(rename = "locatorLED", skip_serializing_if = "Option::is_none")]
    pub locator_led: Option<String>,
    /// When the BMC's own password was set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_changed: Option<Time>,
    /// The Secret with the BMC's user name and password.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credentials_name: Option<String>,
    /// Ready, OwnCredentials, Healthy, and PowerOverruled while a wish for power is not followed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tag {
    pub key: String,
    pub value: String,
}
