//! A pool's status and finalizer.

use std::net::IpAddr;

use kube::ResourceExt;
use rackwright_api::{
    AddressPool, keys,
    pool::{AddressPoolStatus, Allocation},
};
use rackwright_protocol::{UnixTime, report::Problem};
use serde_json::json;

use super::{
    OVERLAP, Span,
    allocate::{self, Allocations, CLAIM, CLUSTER, DEMAND, HARDWARE, HOST, INVENTORY, QUARANTINED},
    claims, delegate, overlapping, owner_of, usable_span,
};
use crate::{
    conditions::{Conditions, READY},
    meta::Meta,
    seeder,
    world::World,
    write::{self, Notice, Verb, Write},
};

const RESERVED: &str = "reserved";
pub const EXHAUSTED: &str = "poolExhausted";

pub fn write(world: &World, pool: &AddressPool, now: UnixTime) -> Option<Write> {
    let (span, deleted) = (usable_span(world, pool), pool.is_deleted());
    let allocations = allocations(world, pool, span.as_ref().ok().filter(|_| !deleted));
    // A Hardware has its address with or without a pool.
    let in_use = allocations.values().any(|owner| ![QUARANTINED, HARDWARE].contains(&owner.kind.as_str()));

    let (status, notice) = status(pool, span, allocations, now);
    if let Some(write) = Write::status(pool, status) {
        return Some(write.telling(notice));
    }
    let finalizers = write::finalizers(pool, in_use);
    let (delegate, annotations) = (delegate(world, pool), pool.annotations());
    let patch = json!({"metadata": {
        "annotations": {keys::RELEASE: null, keys::LEASED_BY: delegate},
        "finalizers": finalizers.as_deref().unwrap_or(pool.finalizers()),
    }});
    (finalizers.is_some()
        || annotations.contains_key(keys::RELEASE)
        || annotations.get(keys::LEASED_BY) != delegate.as_ref())
    .then(|| Write::new(Verb::Patch(patch), pool.clone()))
}

/// Without `open` it gives out nothing new.
fn allocations(world: &World, pool: &AddressPool, open: Option<&Span>) -> Allocations {
    let held = pool.status.iter().flat_map(|status| &status.address_allocation);
    let held = held.filter(|(_, owner)| owner.kind != RESERVED);
    let held = held.filter_map(|(address, owner)| Some((address.parse().ok()?, owner.clone()))).collect();
    let lifted = pool.annotations().get(keys::RELEASE).into_iter().flat_map(|list| list.split([',', ' ']));
    let lifted: Vec<IpAddr> = lifted.filter_map(|address| address.parse().ok()).collect();
    let seen = [
        (HOST, world.hosts.is_ready()),
        (INVENTORY, world.hosts.is_ready()),
        (CLUSTER, world.clusters.is_ready()),
        (HARDWARE, world.hardware.is_ready()),
        (DEMAND, world.demands.is_ready()),
        (CLAIM, world.claims.is_ready()),
    ];
    let seen: Vec<&str> = seen.into_iter().filter_map(|(kind, seen)| seen.then_some(kind)).collect();
    let claims = claims::all(world, pool);
    let mut allocations = allocate::settle(held, &claims, &lifted, &seen);
    if let Some(span) = open {
        // An edit can make an older pool reach into a newer one that is in use.
        let neighbours: Vec<_> = overlapping(world, pool).collect();
        let is_elsewhere = |address| neighbours.iter().any(|other| owner_of(other, address).is_some());
        // An agent keeps its leases clear of a Hardware's address, and can say who still has it.
        let is_leased = delegate(world, pool).is_some();
        let claims = claims.iter().filter(|claim| !is_leased || claim.owner.kind == HARDWARE);
        // After a restore, systems run with addresses that the pool has forgotten.
        let mut spoken_for = seeder::static_addresses(world, pool);
        spoken_for
            .extend(world.hosts.addresses(&pool.namespace().unwrap_or_default(), [span.first, span.last]));
        allocate::grant(&mut allocations, claims, span, &spoken_for, is_elsewhere);
    }
    allocations
}

fn exhaustion(span: &Span, allocations: &Allocations) -> Option<Problem> {
    let message = if allocate::is_full(allocations) {
        "its status can list no more owners; put the rest of its addresses in another pool".into()
    } else if span.assignable().all(|address| allocations.contains_key(&address)) {
        let release = keys::RELEASE;
        format!(
            "no address is free; widen spec.cidr, or free quarantined addresses with the annotation {release}"
        )
    } else {
        return None;
    };
    Some(Problem::new("Exhausted", message))
}

fn status(
    pool: &AddressPool,
    span: Result<Span, Problem>,
    mut allocations: Allocations,
    now: UnixTime,
) -> (AddressPoolStatus, Option<Notice>) {
    let exhausted = span.as_ref().ok().and_then(|span| exhaustion(span, &allocations));
    let in_use = pool.metadata.deletion_timestamp.as_ref().map(|_| {
        Problem::new(
            "InUse",
            "the pool is deleted once nothing uses it; remove those in status.addressAllocation",
        )
    });
    let problem = in_use.or(exhausted.clone()).or(span.as_ref().err().cloned());
    let conditions = Conditions::new(pool, pool.status.as_ref().map_or(&[], |old| &old.conditions), now);
    let ready = problem.clone().unwrap_or_else(|| Problem::new(READY, "addresses are free"));
    let holding = exhausted.iter().chain(span.as_ref().err().filter(|problem| problem.reason == OVERLAP));
    let holding: Vec<_> = holding.map(|problem| conditions.make(&problem.reason, true, problem)).collect();
    let span = span.ok();
    for address in span.iter().flat_map(|span| &span.reserved) {
        let owner = || Allocation {
            kind: RESERVED.into(),
            name: pool.name_any(),
            namespace: pool.namespace().unwrap_or_default(),
            server: None,
        };
        allocations.entry(*address).or_insert_with(owner);
    }
    let status = AddressPoolStatus {
        status: span.as_ref().map(|_| if exhausted.is_some() { EXHAUSTED } else { "poolReady" }.into()),
        start_address: span.as_ref().map(|span| span.first.to_string()),
        last_address: span.as_ref().map(|span| span.last.to_string()),
        available_addresses: span.as_ref().map_or(0, Span::capacity),
        netmask: span.as_ref().map(|span| span.network.netmask().to_string()),
        address_allocation: allocations
            .into_iter()
            .map(|(address, owner)| (address.to_string(), owner))
            .collect(),
        conditions: [vec![conditions.make(READY, problem.is_none(), &ready)], holding].concat(),
    };
    // A pool of one address is meant to be used up.
    let is_worth_telling = |problem: &Problem| {
        conditions.is_news(READY, problem) && (exhausted.is_none() || status.available_addresses > 1)
    };
    let notice = problem.filter(is_worth_telling).map(Notice::warning);
    (status, notice)
}
