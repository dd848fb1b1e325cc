//! Kubernetes objects, as JSON.

use serde_json::{Value, json};

/// A manifest of one of Rackwright's kinds.
#[track_caller]
pub fn object(kind: &str, name: &str, spec: Value) -> Value {
    let group = match kind {
        "Rack"
        | "AddressClaim"
        | "DataTemplate"
        | "Metal3Host"
        | "Metal3HostDeployment"
        | "FirmwareCatalog"
        | "FirmwarePackage"
        | "FirmwareRollout" => "rackwright.dev",
        "AddressPool" | "Cluster" | "Inventory" => "metal.harvesterhci.io",
        "BareMetalHost" => "metal3.io",
        "OOB" => "ironcore.dev",
        "Machine" | "MachineType" => "lifecycle.ironcore.dev",
        "BaseboardManagement" | "BMCJob" | "BMCTask" => "bmc.tinkerbell.org",
        "Hardware" => "tinkerbell.org",
        _ => panic!("add the API group of {kind} to `object`"),
    };
    json!({"apiVersion": format!("{group}/v1alpha1"), "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// Several manifests, for one kubectl.
pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": items.into_iter().collect::<Vec<_>>()})
}

/// An object's condition of this type, or null.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let conditions = object["status"]["conditions"].as_array();
    conditions.and_then(|all| all.iter().find(|condition| condition["type"] == kind)).unwrap_or(&Value::Null)
}

/// The reason of an object's Ready condition, once that reflects the object's spec.
pub fn reason(object: &Value) -> &str {
    let ready = condition(object, "Ready");
    let is_current = ready["observedGeneration"] == object["metadata"]["generation"];
    ready["reason"].as_str().filter(|_| is_current).unwrap_or_default()
}
