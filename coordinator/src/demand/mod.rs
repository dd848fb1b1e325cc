//! Hosts on demand: Metal3Hosts, their deployments, and the data that they boot with.
//!
//! A namespace is one unit of work, so nothing here races for a host or an index. A Metal3Host claims a
//! BareMetalHost and sets its spec; the install and the cleaning are that host's own operations.

mod choose;
mod deployment;
mod machine;
mod record;
mod render;
mod selector;
mod templates;

use std::collections::BTreeMap;

use kube::{Resource, ResourceExt};
use rackwright_api::{BareMetalHost, Metal3Host, data::ObjectReference, host::CleaningMode};
use rackwright_protocol::{UnixTime, report::Problem};
pub use record::Record;

pub use self::deployment::{is_restless, keeper, owner};
use crate::{hosts, meta::Meta, queue::Work, racks, world::World, write::Write};

/// One look at a namespace.
pub struct Pass<'a> {
    pub world: &'a World,
    pub namespace: &'a str,
    pub system_namespace: &'a str,
    pub deletions: &'a Deletions,
    pub now: UnixTime,
}

/// By UID, whether a deletion that has been looked into is meant to have hosts cleaned. One that comes with
/// that of a namespace or a CRD is not.
pub type Deletions = BTreeMap<String, bool>;

/// The names and UIDs of the objects that are being deleted.
pub fn deleted<'a, K: Resource + 'a>(all: impl Iterator<Item = &'a K>) -> Vec<(String, String)> {
    all.filter(|object| object.is_deleted())
        .filter_map(|object| Some((object.name_any(), object.uid()?)))
        .collect()
}

/// The work for `object`'s namespace, if that has any of these kinds.
pub fn beside(world: &World, object: &impl Resource) -> Vec<Work> {
    within(world, object.meta().namespace.as_deref().unwrap_or_default())
}

pub fn within(world: &World, namespace: &str) -> Vec<Work> {
    let is_used = world.demands.within(namespace).next().is_some()
        || world.deployments.within(namespace).next().is_some()
        || world.templates.within(namespace).next().is_some()
        || world.data.within(namespace).next().is_some();
    is_used.then(|| Work::Demand(namespace.into())).into_iter().collect()
}

/// The name of the Metal3Host that has claimed this host.
pub fn consumer(host: &BareMetalHost) -> Option<&String> {
    let consumer = host.spec.consumer_ref.as_ref()?;
    let is_local = consumer.namespace.is_none() || consumer.namespace == host.metadata.namespace;
    consumer.name.as_ref().filter(|_| is_local && consumer.kind.as_deref() == Some(&Metal3Host::kind(&())))
}

/// Whether the Metal3Host that has this host forbids cleaning, whatever the host's own spec says just now.
pub fn keeps_data(world: &World, host: &BareMetalHost) -> bool {
    let machine = consumer(host).and_then(|name| world.demands.get(host.metadata.namespace.as_ref()?, name));
    machine.is_some_and(|machine| machine.spec.automated_cleaning_mode == Some(CleaningMode::Disabled))
}

/// In this order, with each one's writes done before the next decides.
pub const STAGES: [fn(&Pass) -> Vec<Write>; 3] = [machine::writes, templates::writes, deployment::writes];

impl Pass<'_> {
    /// `None` until its deletion has been looked into.
    fn is_meant(&self, object: &impl Resource) -> Option<bool> {
        self.deletions.get(object.meta().uid.as_ref()?).copied()
    }

    /// A kind that cannot be read would look as if all its objects were gone.
    fn missing_kind(&self) -> Option<Problem> {
        let World { hosts, oobs, pools, demands, templates, data, .. } = self.world;
        let (first, second) =
            ([&hosts.availability, &oobs.availability], [&pools.availability, &data.availability]);
        let all = first.into_iter().chain(second).chain([&demands.availability, &templates.availability]);
        all.into_iter()
            .find_map(|availability| availability.problem())
            .or_else(|| self.world.closed(self.namespace))
    }

    /// Why nothing new can be asked of the rack that this host is in.
    fn silence(&self, host: &BareMetalHost) -> Option<Problem> {
        let Some(name) = self.world.hosts.rack_of(host) else {
            return hosts::placement(host, self.world).err();
        };
        racks::standing(self.world.rack(name)?, true, self.world.agents.get(name)).1
    }
}

fn reference<K: Resource<DynamicType = ()>>(name: &str) -> ObjectReference {
    let (api_version, kind) = (Some(K::api_version(&()).into()), Some(K::kind(&()).into()));
    ObjectReference { api_version, kind, name: name.into(), ..ObjectReference::default() }
}

fn invalid(message: impl AsRef<str>) -> Problem {
    Problem::new("InvalidSpec", message)
}

/// Short, and the same in every release for as long as `value` is written the same.
fn digest(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_vec(value).expect("resources hold only types that JSON can write");
    hex::encode(&rackwright_protocol::bmc::Fingerprint::of(&json).0[..5])
}
