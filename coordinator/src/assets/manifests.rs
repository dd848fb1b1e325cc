//! The four objects that an OperatedAsset stands for, and the marks by which they are known as Rackwright's.

use kube::{Resource, ResourceExt};
use rackwright_api::{OperatedAsset, asset::Placement, keys};
use rackwright_protocol::bmc::Fingerprint;
use serde_json::{Value, json};

pub const SUFFIX: &str = "-operators";
/// The upstream label and annotations, which name the OperatedAsset that a shared object follows.
const LABEL: &str = "operatedasset";
const NAME: &str = "aalm.altemista.cloud/name";
const NAMESPACE: &str = "aalm.altemista.cloud/namespace";
/// Annotation: the hash of what was applied. Nothing else would show that a field has left the spec.
const APPLIED: &str = "rackwright.dev/applied";

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

/// The items of an annotation that has commas between them.
pub fn listed<'a>(object: &'a Value, annotation: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    text(&object["metadata"]["annotations"][annotation]).split(',').filter(|item| !item.is_empty())
}

pub fn is_going(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

/// Rackwright made it for this namespace, and so may delete it.
pub fn is_created(object: &Value, namespace: &str) -> bool {
    object["metadata"]["annotations"][keys::CREATED_FOR] == namespace
}

/// Rackwright made it for this namespace, or was given leave to use it.
pub fn is_usable(object: &Value, namespace: &str) -> bool {
    is_created(object, namespace) || object["metadata"]["labels"][keys::OPERATORS_FOR] == namespace
}

pub fn follows(shared: &Value, object: &OperatedAsset) -> bool {
    shared["metadata"]["annotations"][NAME] == object.name_any()
}

pub fn is_owned_by(asset: &Value, object: &OperatedAsset) -> bool {
    items(&asset["metadata"]["ownerReferences"])
        .any(|owner| owner["uid"].as_str() == object.metadata.uid.as_deref())
}

/// Also by name, since no owner can be in another cluster and a restore changes every UID.
pub fn is_asset_of(asset: &Value, object: &OperatedAsset) -> bool {
    match asset["metadata"]["annotations"][keys::OPERATED_ASSET].as_str() {
        Some(name) => name == object.name_any(),
        None => is_owned_by(asset, object),
    }
}

/// The group and the version of the asset.
pub fn api_version(object: &OperatedAsset) -> (&str, &str) {
    let whole = object.spec.asset.get("apiVersion").map_or("", text);
    whole.split_once('/').unwrap_or(("", whole))
}

/// What the spec asks for.
pub fn placement(object: &OperatedAsset) -> Placement {
    let asset = &object.spec.asset;
    let name = asset.get("metadata").map(|metadata| text(&metadata["name"])).filter(|name| !name.is_empty());
    Placement {
        cluster: object.spec.cluster_ref.as_ref().map(|cluster| cluster.name.clone()),
        package: object.spec.operator.name.clone(),
        group: api_version(object).0.into(),
        kind: asset.get("kind").map_or("", text).into(),
        name: name.map_or_else(|| object.name_any(), String::from),
        ..Placement::default()
    }
}

/// The OperatedAsset's own namespace, on a cluster that lacks it.
pub fn home(namespace: &str) -> Value {
    json!({"metadata": {"name": namespace, "annotations": {keys::CREATED_FOR: namespace}}})
}

/// An object that the OperatedAssets of a namespace share. `found` is how it is now.
pub fn shared(name: &str, leader: &OperatedAsset, spec: Option<Value>, found: Option<&Value>) -> Value {
    let (namespace, leader) = (leader.namespace().unwrap_or_default(), leader.name_any());
    let label = leader.get(..63).unwrap_or(&leader).trim_end_matches(['-', '.']);
    let mut object = json!({"metadata": {
        "name": name,
        "labels": {LABEL: label, keys::OPERATORS_FOR: namespace},
        "annotations": {NAME: leader, NAMESPACE: namespace},
    }});
    if found.is_none_or(|found| is_created(found, &namespace)) {
        object["metadata"]["annotations"][keys::CREATED_FOR] = namespace.into();
    }
    if let Some(spec) = spec {
        object["spec"] = spec;
    }
    object
}

/// Of the manifest's metadata only labels and annotations are kept: owners and finalizers are not the author's to set.
pub fn asset(object: &OperatedAsset) -> Value {
    let mut asset = Value::Object(object.spec.asset.clone());
    let given = |key: &str| asset["metadata"][key].as_object().cloned().unwrap_or_default();
    let mut metadata = json!({"name": placement(object).name, "labels": given("labels"), "annotations": given("annotations")});
    metadata["annotations"][keys::OPERATED_ASSET] = object.name_any().into();
    if object.spec.cluster_ref.is_none() {
        metadata["ownerReferences"] = json!([object.controller_owner_ref(&())]);
    }
    asset["metadata"] = metadata;
    if let Some(fields) = asset.as_object_mut() {
        fields.remove("status");
    }
    asset
}

pub fn stamped(mut object: Value) -> Value {
    object.sort_all_objects();
    let hash = Fingerprint::of(object.to_string().as_bytes()).to_string();
    object["metadata"]["annotations"][APPLIED] = hash.into();
    object
}

/// Whether `found` has all of `wanted`. It may have more, since defaults and other writers add fields.
pub fn covers(found: &Value, wanted: &Value) -> bool {
    let has = |(key, value): (&String, &Value)| match key.as_str() {
        "ownerReferences" => items(value).all(|owner| items(&found[key]).any(|other| covers(other, owner))),
        _ => covers(&found[key], value),
    };
    match (found, wanted) {
        (_, Value::Null) => true,
        (Value::Object(_) | Value::Null, Value::Object(fields)) => fields.iter().all(has),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len()
                && found.iter().zip(wanted).all(|(found, wanted)| covers(found, wanted))
        }
        _ => found == wanted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn added_fields_are_no_drift_and_changed_ones_are() {
        let wanted = json!({"a": 1, "list": [{"b": 2}], "none": null, "empty": {}});
        assert!(covers(&json!({"a": 1, "list": [{"b": 2, "default": 3}], "more": 4}), &wanted));
        for found in
            [json!({"a": 2, "list": [{"b": 2}]}), json!({"a": 1, "list": [{"b": 2}, {}]}), json!({"a": 1})]
        {
            assert!(!covers(&found, &wanted), "{found}");
        }
    }

    #[test]
    fn an_asset_keeps_no_owners_finalizers_or_marks_of_its_authors() {
        let metadata = json!({
            "finalizers": ["x"], "ownerReferences": [{"uid": "other"}], "uid": "1",
            "annotations": {keys::OPERATED_ASSET: "other", "note": "kept"},
        });
        let spec = json!({
            "operator": {"name": "p", "source": "s", "sourceNamespace": "n"}, "clusterRef": {"name": "c"},
            "asset": {"apiVersion": "a.example/v1", "kind": "A", "metadata": metadata, "status": {}},
        });
        let made = asset(&OperatedAsset::new("db", serde_json::from_value(spec).unwrap()));
        let annotations = json!({keys::OPERATED_ASSET: "db", "note": "kept"});
        let metadata = json!({"name": "db", "labels": {}, "annotations": annotations});
        assert_eq!(made, json!({"apiVersion": "a.example/v1", "kind": "A", "metadata": metadata}));
    }
}
