//! Inventories, and the Harvester clusters that are made of them.
//!
//! A Cluster spans racks, so it is a unit of work of its own. It claims each node's BareMetalHost and says in
//! a [`crate::hosts::Node`] how far that host may go. The install and the power-off are the host's operations, and the rack's
//! pass adds the BMCJobs that go with them.

mod admission;
mod cluster;
mod credentials;
mod harvester;
mod inventory;
mod members;
mod probe;
mod record;
mod rke2;
mod status;
mod view;

pub use cluster::reconcile;
pub use credentials::holders;
pub use harvester::{handover, hostname, with_nameservers};
pub use inventory::{awaits_poweroff, changes, connections, statuses, strays};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{Resource, ResourceExt};
pub use probe::{Probe, run};
use rackwright_api::{Cluster, keys};
pub use record::Record;

use crate::conditions::READY;

/// For an object that a Cluster keeps, and that goes when the Cluster does.
fn kept_by(cluster: &Cluster, name: String) -> ObjectMeta {
    ObjectMeta {
        name: Some(name),
        namespace: cluster.namespace(),
        annotations: Some([(keys::CLUSTER.into(), cluster.name_any())].into()),
        owner_references: Some(cluster.owner_ref(&()).into_iter().collect()),
        ..ObjectMeta::default()
    }
}

/// By name, since a restore changes every UID.
fn is_kept_by(object: &impl Resource, cluster: &Cluster) -> bool {
    object.annotations().get(keys::CLUSTER) == cluster.metadata.name.as_ref()
}

/// Whether it may be waiting for something that is not its own.
pub fn is_unsettled(cluster: &Cluster) -> bool {
    let ready =
        cluster.status.as_ref().and_then(|status| rackwright_api::condition(&status.conditions, READY));
    ready.is_none_or(|ready| {
        ready.status != "True" || ready.observed_generation != cluster.metadata.generation
    })
}

pub fn uses_pool(cluster: &Cluster, pool: &str) -> bool {
    let mut asked = cluster.spec.nodes.iter().map(|node| &node.address).chain([&cluster.spec.vip_config]);
    asked.any(|asked| asked.address_pool_reference.name == pool)
        || Record::of(cluster).vip.is_some_and(|vip| vip.pool == pool)
}
