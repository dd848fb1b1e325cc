//! Rackwright's Kubernetes resources, from which its CRDs are generated, and the types of its APIs.
//!
//! The comments on fields become the CRDs' descriptions, which `kubectl explain` shows.

pub mod asset;
pub mod catalog;
pub mod compliance;
pub mod data;
pub mod demand;
pub mod hardware;
pub mod host;
pub mod http;
pub mod job;
pub mod keys;
pub mod machine;
pub mod network;
pub mod oob;
pub mod pool;
pub mod rack;
pub mod rollout;
pub mod rpc;
pub mod seeder;
pub mod selector;
pub mod unit;

pub use asset::OperatedAsset;
pub use catalog::{FirmwareCatalog, FirmwarePackage};
pub use data::{Data, DataTemplate};
pub use demand::{Metal3Host, Metal3HostDeployment};
pub use hardware::Hardware;
pub use host::BareMetalHost;
pub use job::{BaseboardManagement, BmcJob, BmcTask};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResourceExt, ResourceExt};
pub use machine::{Machine, MachineType};
pub use oob::Oob;
pub use pool::{AddressClaim, AddressPool};
pub use rack::Rack;
pub use rollout::FirmwareRollout;
pub use seeder::{Cluster, Inventory};

/// The usual spellings of a MAC address, or nothing.
const MAC_PATTERN: &str = r"^ *([0-9A-Fa-f]{1,2}([:. -][0-9A-Fa-f]{1,2}){5}|[0-9A-Fa-f]{4}([:. -][0-9A-Fa-f]{4}){2}|[0-9A-Fa-f]{6}[:. -]?[0-9A-Fa-f]{6})? *$";

/// The name of a firmware component.
const COMPONENT_PATTERN: &str = "^[a-z0-9][-a-z0-9]{0,62}$";
/// As Go writes one, or in days.
const DURATION_PATTERN: &str = r"^([0-9]+(\.[0-9]+)?(d|h|m|s|ms))+$";

/// Every CRD, marked as Rackwright's.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let mut crds = vec![
        Rack::crd(),
        oob::crd(),
        BareMetalHost::crd(),
        AddressPool::crd(),
        BaseboardManagement::crd(),
        BmcJob::crd(),
        BmcTask::crd(),
        Machine::crd(),
        MachineType::crd(),
        FirmwareCatalog::crd(),
        FirmwarePackage::crd(),
        FirmwareRollout::crd(),
        AddressClaim::crd(),
        Hardware::crd(),
        Inventory::crd(),
        Cluster::crd(),
        Metal3Host::crd(),
        Metal3HostDeployment::crd(),
        DataTemplate::crd(),
        Data::crd(),
        OperatedAsset::crd(),
    ];
    for crd in &mut crds {
        crd.labels_mut().insert(keys::CRD_OWNER.into(), keys::PRODUCT.into());
    }
    crds
}

/// Of a CRD's spec as Rackwright writes it. The API server fills in defaults, so the stored spec differs.
pub fn schema_hash(crd: &CustomResourceDefinition) -> String {
    let spec = serde_json::to_vec(&crd.spec).expect("its keys are strings");
    rackwright_protocol::bmc::Fingerprint::of(&spec).to_string()
}

/// The condition of this type, if there is one.
pub fn condition<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == kind)
}
