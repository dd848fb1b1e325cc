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
mod vip;

use std::{collections::BTreeSet, net::IpAddr};

pub use cluster::reconcile;
pub use credentials::holders;
pub use harvester::{handover, hostname, with_nameservers};
pub use inventory::{awaits_poweroff, changes, connections, statuses, strays};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{Resource, ResourceExt};
pub use probe::{KUBECONFIG, Probe, run};
use rackwright_api::{AddressPool, Cluster, keys, seeder::AddressConfig};
pub use record::Record;
pub use status::RUNNING;

use crate::{conditions::READY, world::World};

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
    requests(cluster).any(|asked| asked.address_pool_reference.name == pool)
        || Record::of(cluster).vip.is_some_and(|vip| vip.pool == pool)
}

/// The addresses of this pool that admitted Clusters name. Their VIPs and nodes do not all ask at one moment.
pub fn static_addresses(world: &World, pool: &AddressPool) -> BTreeSet<IpAddr> {
    let admitted = world.clusters.beside(pool).filter(|cluster| Record::of(cluster).vip.is_some());
    let asked = admitted
        .flat_map(requests)
        .filter(|asked| Some(&asked.address_pool_reference.name) == pool.metadata.name.as_ref());
    asked.filter_map(|asked| asked.static_address.as_ref()?.trim().parse().ok()).collect()
}

pub fn requests(cluster: &Cluster) -> impl Iterator<Item = &AddressConfig> {
    cluster.spec.nodes.iter().map(|node| &node.address).chain([&cluster.spec.vip_config])
}
