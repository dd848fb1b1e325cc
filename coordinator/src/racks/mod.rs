//! Racks: their configuration, their agents' standing, and their status.

mod config;
mod covering;
mod filters;
mod pools;
mod stamp;
mod status;
mod units;

pub use config::Config;
pub use covering::covering;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use rackwright_api::{Rack, keys};
use rackwright_certs::Roster;
use rackwright_protocol::bmc::Fingerprint;
pub use stamp::standing;
pub use status::{Decision, decide};

use crate::world::World;

pub fn roster_of(secret: &Secret) -> Roster {
    Roster::from_data(secret.data.iter().flatten().map(|(key, value)| (key.as_str(), value.0.as_slice())))
}

/// The key of the agent that is enrolled for this Rack.
pub fn agent_key(world: &World, rack: &Rack, system_namespace: &str) -> Option<Fingerprint> {
    roster_of(world.secrets.get(system_namespace, &keys::roster_name(&rack.uid()?))?).agent_key()
}
