//! Hardware: DHCP reservations and iPXE scripts that people write. A Cluster's own only show what its hosts are
//! served.

mod spec;

use std::{cell::LazyCell, collections::BTreeMap, net::IpAddr};

use kube::ResourceExt;
use rackwright_api::{AddressPool, Hardware, hardware::HardwareStatus, keys};
use rackwright_protocol::{
    Mac, UnixTime,
    boot::{Interface, InterfaceBoot},
    report::Problem,
};
pub use spec::{mac, placement};

use crate::{
    conditions::{Conditions, READY},
    hosts,
    ipam::{self, Span},
    plan,
    scene::Scene,
    world::{Tag, World},
    write::{Notice, Write},
};

/// The name of the Cluster that keeps it.
pub fn keeper(object: &Hardware) -> Option<&String> {
    object.annotations().get(keys::CLUSTER)
}

/// Its claims on pools, each with the name under which a pool knows it.
pub fn addresses(object: &Hardware) -> impl Iterator<Item = (IpAddr, String)> {
    object.spec.interfaces.iter().filter(|_| keeper(object).is_none()).filter_map(|interface| {
        let address = interface.dhcp.ip.as_ref()?.address.0.parse().ok()?;
        Some((address, user(interface.dhcp.mac.parse().ok()?, address)))
    })
}

/// With the address in it, so that an edit quarantines the one that the machine may still have.
fn user(mac: Mac, address: IpAddr) -> String {
    format!("{mac} {address}")
}

/// What of one Hardware is served, and why not all.
struct Verdict<'a> {
    object: &'a Hardware,
    interfaces: Vec<Interface>,
    problem: Option<Problem>,
}

/// Who has which MAC and address in a rack.
#[derive(Default)]
struct Holders<'a> {
    macs: BTreeMap<Mac, String>,
    addresses: BTreeMap<IpAddr, String>,
    /// Why a known server's NIC must boot no script.
    guarded: BTreeMap<Mac, Problem>,
    pools: Vec<(&'a AddressPool, Span)>,
}

impl<'a> Holders<'a> {
    /// Hosts come before any Hardware.
    fn of(scene: &Scene<'a>) -> Self {
        let pools = scene.world.pools.within(scene.namespace);
        let pools = pools.filter_map(|pool| Some((pool, Span::of(&pool.spec).ok()?))).collect();
        let mut holders = Self { pools, ..Self::default() };
        for server in scene.servers.values() {
            let host = scene.host_of(server.record.id);
            let boot_mac = host.and_then(hosts::Host::boot_mac);
            let nics = server.facts.iter().flat_map(|facts| facts.macs()).chain(server.record.nic);
            let nics: Vec<Mac> = nics.chain(boot_mac).collect();
            let in_use = host.filter(|host| host.is_in_use()).map(|host| {
                Problem::new(
                    "HostInUse",
                    format!("the server is in use as BareMetalHost {}; free it", host.name),
                )
            });
            let paused = server.obstacle().filter(|_| server.in_maintenance());
            if let Some(why) = server.protection(scene, boot_mac).or(in_use).or(paused) {
                holders.guarded.extend(nics.iter().map(|nic| (*nic, why.clone())));
            }
            let Some((host, reserved)) = host.and_then(|host| Some((host, hosts::reservation(scene, host)?)))
            else {
                continue;
            };
            let name = format!("BareMetalHost {}", host.name);
            holders.macs.extend(
                reserved.mac.map_or(nics, |only| vec![only]).into_iter().map(|nic| (nic, name.clone())),
            );
            holders.addresses.extend(reserved.assignment.map(|own| (own.address.into(), name)));
        }
        holders
    }

    fn take(&mut self, name: &str, interface: &Interface) -> Result<(), Problem> {
        let duplicate = |what: String, holder: &String| {
            Err(Problem::new("Duplicate", format!("{holder} already has {what}; change one of the two")))
        };
        if let Some(holder) = self.macs.get(&interface.mac) {
            return duplicate(interface.mac.to_string(), holder);
        }
        let address = interface.assignment.as_ref().map(|own| IpAddr::V4(own.address));
        if let Some(address) = address {
            if let Some(holder) = self.addresses.get(&address) {
                return duplicate(address.to_string(), holder);
            }
            for (pool, _) in self.pools.iter().filter(|(_, span)| span.is_assignable(address)) {
                let own = Some(user(interface.mac, address));
                if let Some(owner) = ipam::owner_of(pool, address).filter(|owner| owner.server != own) {
                    return Err(ipam::taken(pool, address, owner));
                }
            }
        }
        self.addresses.extend(address.map(|address| (address, format!("Hardware {name}"))));
        self.macs.insert(interface.mac, format!("Hardware {name}"));
        Ok(())
    }
}

/// The older of two that ask for the same wins.
fn judge<'a>(scene: &Scene<'a>) -> Vec<Verdict<'a>> {
    let mut objects: Vec<&Hardware> = scene.world.hardware.tagged(&Tag::Rack(scene.name.clone())).collect();
    if objects.is_empty() {
        return Vec::new();
    }
    objects.sort_by_key(|object| object.creation_timestamp());
    let mut holders = Holders::of(scene);
    let judge = |object: &'a Hardware| {
        let mut verdict = Verdict { object, interfaces: Vec::new(), problem: None };
        for written in &object.spec.interfaces {
            let served = spec::interface(scene.rack, written).and_then(|mut interface| {
                holders.take(&object.name_any(), &interface)?;
                let guard = holders.guarded.get(&interface.mac);
                let guard = guard.filter(|_| matches!(interface.boot, InterfaceBoot::Script(_)));
                if guard.is_some() {
                    interface.boot = InterfaceBoot::Disk;
                }
                verdict.interfaces.push(interface);
                guard.map_or(Ok(()), |why| {
                    Err(Problem::new(&why.reason, format!("its script is not served: {}", why.message)))
                })
            });
            verdict.problem = verdict.problem.or(served.err());
        }
        verdict
    };
    objects.into_iter().map(judge).collect()
}

/// For the Plan.
pub fn interfaces(scene: &Scene) -> Vec<Interface> {
    let mut all: Vec<Interface> = judge(scene).into_iter().flat_map(|verdict| verdict.interfaces).collect();
    all.sort_by_key(|interface| interface.mac);
    all
}

pub fn statuses(scene: &Scene) -> Vec<Write> {
    let held = scene.agent.and_then(|agent| agent.rack.accepted);
    let is_delivered = LazyCell::new(|| held.is_some_and(|held| held.hash == plan::compile(scene).hash()));
    // Any change to the rack makes a new Plan, which must not unsettle those that are already served.
    let is_served = |object: &Hardware| {
        let ready =
            object.status.as_ref().and_then(|status| rackwright_api::condition(&status.conditions, READY));
        ready.is_some_and(|ready| {
            ready.status == "True" && ready.observed_generation == object.metadata.generation
        })
    };
    let status = |Verdict { object, problem, .. }| match problem {
        Some(problem) => status(object, Err(problem), scene.now),
        None if is_served(object) => None,
        None if scene.halt.is_some() => status(object, Err(scene.halt.clone()?), scene.now),
        None => status(object, Ok(&scene.name), scene.now).filter(|_| *is_delivered),
    };
    judge(scene).into_iter().filter_map(status).collect()
}

pub fn strays(world: &World, now: UnixTime) -> Vec<Write> {
    let stray = |object| status(object, Err(placement(world, object).err()?), now);
    world.hardware.tagged(&Tag::Stray).filter_map(stray).collect()
}

fn status(object: &Hardware, rack: Result<&str, Problem>, now: UnixTime) -> Option<Write> {
    let old = object.status.clone().unwrap_or_default();
    let (conditions, is_ready) = (Conditions::new(object, &old.conditions, now), rack.is_ok());
    let why = rack
        .map_or_else(|why| why, |rack| Problem::new("Served", format!("the agent of Rack {rack} has it")));
    let status = HardwareStatus { conditions: vec![conditions.make(READY, is_ready, &why)], ..old.clone() };
    let notice = (!is_ready && conditions.is_news(READY, &why)).then(|| Notice::warning(why));
    Write::status(object, status).map(|write| write.telling(notice))
}
