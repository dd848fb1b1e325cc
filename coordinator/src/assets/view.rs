//! What one pass has read, and what it may do.

use std::collections::BTreeMap;

use kube::{api::ApiResource, core::GroupVersionKind};
use rackwright_api::{OperatedAsset, asset::Placement};
use rackwright_protocol::report::Problem;
use serde_json::Value;

use super::manifests::{self, SUFFIX, covers, name_of};

/// One namespace's OperatedAssets on one cluster. They share objects, so they are one unit of work.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub namespace: String,
    /// `None` is the cluster that the OperatedAssets are in.
    pub cluster: Option<String>,
}

impl Site {
    /// Where it is to be, and where it still has something.
    pub fn all_of(object: &OperatedAsset) -> impl Iterator<Item = Self> {
        let held = placements(object).iter().map(|held| held.cluster.clone());
        let namespace = object.metadata.namespace.clone().unwrap_or_default();
        held.chain([manifests::placement(object).cluster])
            .map(move |cluster| Self { namespace: namespace.clone(), cluster })
    }

    /// The name of the operators' Namespace, and of its OperatorGroup.
    pub fn operators(&self) -> String {
        format!("{}{SUFFIX}", self.namespace)
    }
}

pub fn placements(object: &OperatedAsset) -> &[Placement] {
    object.status.as_ref().map_or(&[], |status| &status.placements)
}

#[derive(Clone, Copy)]
pub enum Kind {
    Namespace,
    Definition,
    Group,
    Subscription,
    Operator,
    Plan,
}

impl Kind {
    pub fn resource(self) -> ApiResource {
        const OLM: &str = "operators.coreos.com";
        let (group, version, kind) = match self {
            Self::Namespace => ("", "v1", "Namespace"),
            Self::Definition => ("apiextensions.k8s.io", "v1", "CustomResourceDefinition"),
            Self::Group => (OLM, "v1", "OperatorGroup"),
            Self::Subscription => (OLM, "v1alpha1", "Subscription"),
            Self::Operator => (OLM, "v1alpha1", "ClusterServiceVersion"),
            Self::Plan => (OLM, "v1alpha1", "InstallPlan"),
        };
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
    }
}

/// The objects in the operators' Namespace.
#[derive(Default)]
pub struct Olm {
    /// The CRDs of OLM that the cluster lacks.
    pub missing: Vec<String>,
    pub groups: Vec<Value>,
    pub subscriptions: Vec<Value>,
    /// ClusterServiceVersions, but for the copies that OLM leaves in every namespace.
    pub operators: Vec<Value>,
    pub plans: Vec<Value>,
}

pub fn named<'a>(objects: &'a [Value], name: &str) -> Option<&'a Value> {
    objects.iter().find(|object| name_of(object) == name)
}

/// What is at a placement.
pub enum Asset {
    /// Its CRD is not there, or not yet known.
    NoKind,
    ClusterScoped,
    /// In the version of the spec if that is served, and else in another.
    Read(ApiResource, Option<Value>),
    Unreadable(Problem),
}

/// The cluster that a site is on.
#[derive(Default)]
pub struct Target {
    /// The OperatedAssets' namespace there.
    pub home: Option<Value>,
    pub namespace: Option<Value>,
    pub olm: Olm,
    /// By the names of the OperatedAsset, the CRD and the asset.
    pub assets: BTreeMap<(String, String, String), Asset>,
}

/// Why a site's cluster could not be read.
pub enum Absence {
    /// It is, or is being, deleted. What was on it needs no removing.
    Gone(Problem),
    Away(Problem),
}

pub struct View {
    pub site: Site,
    pub members: Vec<OperatedAsset>,
    /// The members are going with their CRD, or with the namespace from which their Cluster is managed.
    pub wholesale: bool,
    pub target: Result<Target, Absence>,
}

#[derive(Debug, PartialEq)]
pub struct Step {
    pub resource: ApiResource,
    pub namespace: Option<String>,
    pub name: String,
    pub action: Action,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// By server-side apply. The manifest says which object it must meet, or that it must meet none.
    Apply(Value),
    Merge(Value),
    Delete {
        uid: Option<String>,
        version: Option<String>,
    },
    /// Deletes a Namespace if nothing is in it. If that cannot be told, it fails while `patient`, and else leaves it.
    Sweep {
        uid: Option<String>,
        patient: bool,
    },
}

/// No object has this version, and the API server ignores it when it creates one.
const MUST_BE_NEW: &str = "1";

impl Step {
    pub fn on(resource: ApiResource, found: &Value, action: Action) -> Self {
        let namespace = found["metadata"]["namespace"].as_str().map(String::from);
        Self { resource, namespace, name: name_of(found).into(), action }
    }

    /// `None` if there is nothing to correct.
    pub fn apply(
        resource: ApiResource,
        namespace: Option<&str>,
        mut wanted: Value,
        found: Option<&Value>,
    ) -> Option<Self> {
        (wanted["apiVersion"], wanted["kind"]) =
            (resource.api_version.clone().into(), resource.kind.clone().into());
        let mut wanted = manifests::stamped(wanted);
        match found {
            Some(found) if covers(found, &wanted) => return None,
            Some(found) => wanted["metadata"]["uid"] = found["metadata"]["uid"].clone(),
            None => wanted["metadata"]["resourceVersion"] = MUST_BE_NEW.into(),
        }
        let (namespace, name) = (namespace.map(String::from), name_of(&wanted).into());
        Some(Self { resource, namespace, name, action: Action::Apply(wanted) })
    }

    /// Only if it has not changed since it was read.
    pub fn delete(resource: ApiResource, found: &Value) -> Self {
        let field = |key: &str| found["metadata"][key].as_str().map(String::from);
        Self::on(resource, found, Action::Delete { uid: field("uid"), version: field("resourceVersion") })
    }

    pub fn sweep(namespace: &Value, patient: bool) -> Self {
        let uid = namespace["metadata"]["uid"].as_str().map(String::from);
        Self::on(Kind::Namespace.resource(), namespace, Action::Sweep { uid, patient })
    }
}
