//! An operator from OLM, and the object that makes it run an application.

use kube::CustomResource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Condition;

const NAME_PATTERN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";

#[derive(CustomResource, JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "aalm.altemista.com",
    version = "v1alpha1",
    kind = "OperatedAsset",
    namespaced,
    status = "OperatedAssetStatus",
    category = "rackwright",
    doc = "An operator that OLM installs in the namespace NAMESPACE-operators, and one object for it to operate.",
    derive = "PartialEq",
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.state"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Operator","type":"string","jsonPath":".spec.operator.name"}"#,
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.operatorVersion"}"#,
    printcolumn = r#"{"name":"Cluster","type":"string","jsonPath":".spec.clusterRef.name"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct OperatedAssetSpec {
    pub operator: Operator,
    /// A manifest of a namespaced kind that the operator owns. Its name defaults to the OperatedAsset's.
    /// Another name or kind makes a new object, and then deletes the old one.
    #[schemars(schema_with = "manifest")]
    pub asset: Map<String, Value>,
    /// A Cluster of this namespace, on which all of it happens. By default, this cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_ref: Option<ClusterRef>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClusterRef {
    #[schemars(length(max = 253), regex(pattern = NAME_PATTERN))]
    pub name: String,
    /// Must be the OperatedAsset's own, if given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    pub namespace: Option<String>,
}

fn manifest(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true})
}

fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// The spec of an OLM Subscription.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Operator {
    /// The package.
    #[schemars(
        length(max = 243),
        regex(pattern = NAME_PATTERN)
    )]
    pub name: String,
    /// A CatalogSource that the administrator has allowed.
    #[schemars(length(min = 1, max = 253))]
    pub source: String,
    #[schemars(length(min = 1, max = 63))]
    pub source_namespace: String,
    /// By default the package's own choice, or the channel of an earlier OperatedAsset of this package.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub channel: Option<String>,
    #[serde(default, rename = "startingCSV", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub starting_csv: Option<String>,
    /// With Manual, the install and each upgrade wait until their InstallPlan is approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub install_plan_approval: Option<Approval>,
    /// For the operator's pods. Fields that change what runs in them need the administrator's consent.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub config: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Approval {
    Automatic,
    Manual,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OperatedAssetStatus {
    /// PENDING: it waits for a person, a cluster or OLM's CRDs. RUNNING: it is being installed or removed.
    /// COMPLETED: the operator runs, and has the asset. FAILED: something must be put right; it then goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    /// The operator's ClusterServiceVersion, once that has succeeded.
    #[serde(rename = "installedCSV", skip_serializing_if = "Option::is_none")]
    pub installed_csv: Option<String>,
    /// The version in that ClusterServiceVersion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator_version: Option<String>,
    /// What may have been made, and is to be removed in the end. There are several while a changed spec is
    /// carried through.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub placements: Vec<Placement>,
    /// Ready, OperatorInstalled, and those of the Subscription's that hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum State {
    Pending,
    Running,
    Completed,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Placement {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    pub package: String,
    /// The asset's.
    pub group: String,
    pub kind: String,
    pub name: String,
    /// The CRD of that kind. Until it is known, the asset has not been made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    /// The ClusterServiceVersions that a Subscription of Rackwright's has brought.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operators: Vec<String>,
}

impl Placement {
    /// Whether both are about the same object, whichever operator serves it.
    pub fn has_asset_of(&self, other: &Self) -> bool {
        (&self.cluster, &self.group, &self.kind, &self.name)
            == (&other.cluster, &other.group, &other.kind, &other.name)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.has_asset_of(other) && self.package == other.package
    }
}
