//! Which Metal3Host a host's system was installed for, and with which addresses.
//!
//! The agent remembers both. So a restored cluster neither takes another's system for its own, nor gives out
//! an address that such a system is using.

use std::net::IpAddr;

use kube::ResourceExt;
use rackwright_api::BareMetalHost;
use rackwright_protocol::{
    hardware::MAX_DEVICES,
    report::{Problem, ServerReport, Tenant},
    text,
};

use super::{Disk, Record};
use crate::{
    demand,
    world::{Tag, World, key_of},
};

/// Of an install that would start now.
pub fn wanted(world: &World, host: &BareMetalHost) -> Option<Tenant> {
    let name = demand::consumer(host)?.clone();
    let record = world.demands.get(&key_of(host).0, &name).and_then(demand::Record::of);
    Some(Tenant { name, addresses: record.iter().flat_map(|it| it.addresses().into_values()).collect() })
}

/// Refuses an install with an address that another host's system has.
pub fn check_addresses(world: &World, host: &BareMetalHost) -> Result<(), Problem> {
    let Some(Tenant { name, addresses }) = wanted(world, host) else { return Ok(()) };
    for address in addresses {
        let mut users = world.hosts.tagged(&Tag::Address(key_of(host).0, address));
        if let Some(other) = users.find(|other| other.metadata.name != host.metadata.name) {
            let cause =
                format!("the system on BareMetalHost {} has {address}, as after a restore", other.name_any());
            return Err(Problem::new(
                "AddressTaken",
                format!("{cause}; delete Metal3Host {name}, or wipe that host"),
            ));
        }
    }
    Ok(())
}

/// Takes the agent's word, unless its store is new and it has yet to hear of the system.
pub(super) fn recall(facts: Option<&ServerReport>, record: &mut Record) {
    let is_informed = facts.is_some_and(|facts| facts.installed.is_some() || !facts.operations.is_empty());
    if is_informed || record.disk == Disk::Untouched {
        record.tenant = facts.and_then(ServerReport::tenant).map(|reported| Tenant {
            name: text::clean(&reported.name, 253),
            addresses: reported.addresses.iter().copied().take(MAX_DEVICES).collect(),
        });
    }
}

/// Whether its system is that of another Metal3Host than the one that has claimed it.
pub(super) fn is_foreign(host: &BareMetalHost, record: &Record) -> bool {
    demand::consumer(host).zip(record.tenant.as_ref()).is_some_and(|(name, tenant)| *name != tenant.name)
}

/// Those of a system that the host has no record of asking for.
pub fn strange_addresses(host: &BareMetalHost) -> Vec<IpAddr> {
    let record = Record::of(host).filter(|record| !matches!(record.disk, Disk::Installed { .. }));
    let is_strange = |record: &Record| record.is_unexplained() || !record.is_running();
    record.filter(is_strange).and_then(|record| record.tenant).map(|it| it.addresses).unwrap_or_default()
}
