//! What a Metal3Host holds. It is an annotation, so that it outlives the status.

use std::{collections::BTreeMap, net::IpAddr};

use kube::ResourceExt;
use rackwright_api::{BareMetalHost, Metal3Host, keys};
use rackwright_protocol::ServerId;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    as_text, ipam,
    meta::{Meta, to_annotation},
    world::World,
    write::{Verb, Write},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    /// The claimed BareMetalHost.
    pub host: String,
    #[serde(with = "as_text")]
    pub server: ServerId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Slot>,
    /// By pool.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub leases: BTreeMap<String, Lease>,
    /// Stored before the host is given an image. From then on it may be using the addresses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<Given>,
    /// The host is clean, and all is being handed back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub done: bool,
}

/// A place among a template's hosts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    pub template: String,
    pub index: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    /// `None` until the pool has answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub released: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Given {
    /// Of the parts of the spec that only an install brings to the host.
    pub digest: String,
    /// The keys of the Secrets that were rendered.
    pub parts: Vec<String>,
}

impl Slot {
    /// The name of its Data.
    pub fn name(&self) -> String {
        format!("{}-{}", self.template, self.index)
    }
}

impl Record {
    /// A copy of another's manifest carries that one's record along, which does not count.
    pub fn of(machine: &Metal3Host) -> Option<Self> {
        let record: Self = machine.record(keys::CLAIM)?;
        (record.name == machine.name_any()).then_some(record)
    }

    /// For a host that has just been found to be claimed. One that is running keeps a copy of its record.
    pub fn new(name: String, host: &BareMetalHost, server: ServerId) -> Self {
        let copy = host.record::<Self>(keys::CLAIM);
        let host = host.name_any();
        let copy = copy.filter(|copy| (&copy.name, &copy.host, copy.server) == (&name, &host, server));
        copy.unwrap_or(Self {
            name,
            host,
            server,
            data: None,
            leases: BTreeMap::new(),
            given: None,
            done: false,
        })
    }

    /// Whether its server is another Metal3Host's now, along with what pools hold for that server.
    pub fn is_superseded(&self, world: &World, namespace: &str) -> bool {
        world
            .hosts
            .get(namespace, &self.host)
            .and_then(super::consumer)
            .is_some_and(|name| *name != self.name)
    }

    /// What pools know it by. It is the server, so that a quarantined address returns to no other machine.
    pub fn user(&self) -> String {
        format!("data/{}", self.server)
    }

    /// What a pool holds for it.
    pub fn answer(&self, world: &World, namespace: &str, pool: &str) -> Option<IpAddr> {
        ipam::address_of(
            world.pools.get(namespace, pool).filter(|_| !self.is_superseded(world, namespace))?,
            &self.user(),
        )
    }

    /// Asks for what is `wanted`, takes the pools' answers, and gives back the rest unless it is `kept`.
    pub fn lease(&mut self, world: &World, namespace: &str, wanted: &[&str], kept: bool) {
        let mut leases = std::mem::take(&mut self.leases);
        for pool in wanted {
            leases.entry((*pool).to_owned()).or_default();
        }
        leases.retain(|pool, lease| {
            let answer = self.answer(world, namespace, pool);
            // The pool has to see a release before the record forgets it.
            let is_over = lease.released && answer.is_none();
            if wanted.contains(&pool.as_str()) {
                if is_over {
                    *lease = Lease::default();
                }
                lease.address = lease.address.or(answer);
                return true;
            }
            lease.released |= !kept || lease.address.is_none();
            !is_over
        });
        self.leases = leases;
    }

    pub fn addresses(&self) -> BTreeMap<&str, IpAddr> {
        let held = self.leases.iter().filter(|(_, lease)| !lease.released);
        held.filter_map(|(pool, lease)| Some((pool.as_str(), lease.address?))).collect()
    }

    pub fn store(&self, machine: &Metal3Host) -> Write {
        let patch = json!({"metadata": {"annotations": {keys::CLAIM: to_annotation(self)}}});
        Write::new(Verb::Patch(patch), machine.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The annotation as clusters hold it. It must keep opening, with nothing lost.
    #[test]
    fn a_stored_record_opens_whole() {
        let stored = r#"{"name":"web","host":"h","server":"00000000000000ff-1","data":{"template":"t","index":3},"leases":{"a":{"address":"2001:db8::9","released":true},"b":{}},"given":{"digest":"ab","parts":["userData"]},"done":true}"#;
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Record>(stored).unwrap()).unwrap(), stored);
    }
}
