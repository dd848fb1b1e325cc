//! Address pools. A host asks in its record; the pool's status, written conditionally, is the answer.

mod allocate;
mod layout;

use std::net::Ipv4Addr;

use kube::ResourceExt;
pub use layout::Layout;
use rackwright_api::{
    AddressPool, keys,
    pool::{AddressPoolStatus, Allocation},
};
use rackwright_protocol::{ServerId, UnixTime, report::Problem};
use serde_json::json;

use self::allocate::{Allocations, Claim, HOST};
use crate::{
    conditions::{Conditions, READY},
    hosts,
    world::{Key, Tag, World},
    write::{self, Notice, Verb, Write},
};

const RESERVED: &str = "reserved";
pub const EXHAUSTED: &str = "poolExhausted";

/// The layout of a pool that may give out addresses. Of two that overlap, the older may.
pub fn usable_layout(world: &World, pool: &AddressPool) -> Result<Layout, Problem> {
    let layout = Layout::of(&pool.spec).map_err(|why| Problem::new("InvalidSpec", why))?;
    let seniority = |pool: &AddressPool| (pool.creation_timestamp(), pool.name_any());
    let mut older = world.pools.all().filter(|other| {
        other.metadata.namespace == pool.metadata.namespace && seniority(other) < seniority(pool)
    });
    match older.find(|other| Layout::of(&other.spec).is_ok_and(|other| other.overlaps(&layout))) {
        Some(other) => Err(Problem::new(
            "Overlap",
            format!("it overlaps the AddressPool {}; change spec.cidr", other.name_any()),
        )),
        None => Ok(layout),
    }
}

/// The address that this pool holds for a server.
pub fn address_of(pool: &AddressPool, server: ServerId) -> Option<Ipv4Addr> {
    let server = Some(server.to_string());
    pool.status.as_ref()?.address_allocation.iter().find(|(_, owner)| owner.server == server)?.0.parse().ok()
}

pub fn reconcile(world: &World, key: &Key, now: UnixTime) -> Option<Write> {
    let pool = world.pools.get(&key.0, &key.1)?;
    let old = pool.status.clone().unwrap_or_default();
    let held = old.address_allocation.iter().filter(|(_, owner)| owner.kind != RESERVED);
    let mut allocations: Allocations =
        held.filter_map(|(address, owner)| Some((address.parse().ok()?, owner.clone()))).collect();
    let (layout, deleted) = (usable_layout(world, pool), pool.metadata.deletion_timestamp.is_some());
    let release = pool.annotations().get(keys::RELEASE);
    if world.hosts.is_ready() {
        // An edit can make an older pool reach into a newer one that is in use.
        let neighbours = world.pools.all().filter(|other| {
            other.metadata.namespace == pool.metadata.namespace && !std::ptr::eq(*other, pool)
        });
        let taken: Vec<_> = neighbours
            .filter_map(|other| other.status.as_ref())
            .map(|status| &status.address_allocation)
            .collect();
        let assignable = layout.iter().filter(|_| !deleted).flat_map(Layout::assignable);
        let assignable =
            assignable.filter(|address| !taken.iter().any(|taken| taken.contains_key(&address.to_string())));
        let lifted: Vec<Ipv4Addr> = release
            .iter()
            .flat_map(|list| list.split([',', ' ']))
            .filter_map(|address| address.parse().ok())
            .collect();
        allocations = allocate::allocate(allocations, &claims(world, key), &lifted, assignable);
    }
    let in_use = allocations.values().any(|owner| owner.kind == HOST);

    let (status, notice) = status(pool, &old, layout, allocations, now);
    if status != old {
        return Some(
            Write::new(Verb::ReplaceStatus, AddressPool { status: Some(status), ..pool.clone() })
                .telling(notice),
        );
    }
    let finalizers = write::finalizers(pool.finalizers(), in_use).filter(|_| !(deleted && in_use));
    let patch = json!({"metadata": {"annotations": {keys::RELEASE: null}, "finalizers": finalizers.as_deref().unwrap_or(pool.finalizers())}});
    (finalizers.is_some() || release.is_some()).then(|| Write::new(Verb::Patch(patch), pool.clone()))
}

fn claims(world: &World, key: &Key) -> Vec<Claim> {
    let claim = |host| {
        let record = hosts::Record::of(host)?;
        let owner = Allocation {
            kind: HOST.into(),
            name: record.host,
            namespace: key.0.clone(),
            server: Some(record.server.to_string()),
        };
        record.lease.map(|lease| Claim { owner, address: lease.address, released: lease.released })
    };
    world.hosts.tagged(&Tag::Pool(key.clone())).filter_map(claim).collect()
}

fn status(
    pool: &AddressPool,
    old: &AddressPoolStatus,
    layout: Result<Layout, Problem>,
    mut allocations: Allocations,
    now: UnixTime,
) -> (AddressPoolStatus, Option<Notice>) {
    let exhausted = layout
        .as_ref()
        .is_ok_and(|layout| layout.assignable().all(|address| allocations.contains_key(&address)));
    let problem = if pool.metadata.deletion_timestamp.is_some() {
        Some(Problem::new(
            "InUse",
            "the pool is deleted once no host uses it; deprovision those in status.addressAllocation",
        ))
    } else if exhausted {
        let remedy =
            format!("widen spec.cidr, or free quarantined addresses with the annotation {}", keys::RELEASE);
        Some(Problem::new("Exhausted", format!("no address is free; {remedy}")))
    } else {
        layout.as_ref().err().cloned()
    };
    let conditions = Conditions::new(pool, &old.conditions, now);
    let ready = problem.clone().unwrap_or_else(|| Problem::new(READY, "addresses are free"));
    let layout = layout.ok();
    for address in layout.iter().flat_map(|layout| &layout.reserved) {
        let owner = || Allocation {
            kind: RESERVED.into(),
            name: pool.name_any(),
            namespace: pool.namespace().unwrap_or_default(),
            server: None,
        };
        allocations.entry(*address).or_insert_with(owner);
    }
    let status = AddressPoolStatus {
        status: layout.as_ref().map(|_| if exhausted { EXHAUSTED } else { "poolReady" }.into()),
        start_address: layout.as_ref().map(|layout| layout.first.to_string()),
        last_address: layout.as_ref().map(|layout| layout.last.to_string()),
        available_addresses: layout.as_ref().map_or(0, Layout::capacity),
        netmask: layout.as_ref().map(|layout| layout.subnet.network.netmask().to_string()),
        address_allocation: allocations
            .into_iter()
            .map(|(address, owner)| (address.to_string(), owner))
            .collect(),
        conditions: vec![conditions.make(READY, problem.is_none(), &ready)],
    };
    (status, problem.filter(|problem| conditions.is_news(READY, problem)).map(Notice::warning))
}
