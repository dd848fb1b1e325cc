//! Who asks a pool for addresses, and the answers to AddressClaims.

use std::{collections::BTreeMap, net::IpAddr};

use kube::ResourceExt;
use rackwright_api::{
    AddressClaim, AddressPool, keys,
    pool::{AddressClaimStatus, Allocation},
};
use rackwright_protocol::{UnixTime, report::Problem};
use serde_json::json;

use super::{
    Ask, Lease, Span,
    allocate::{CLAIM, CLUSTER, Claim, DEMAND, HARDWARE, HOST, INVENTORY},
    has_room, owner_of, source, taken,
};
use crate::{
    conditions::{Conditions, READY},
    demand, hardware, hosts, seeder,
    world::{Key, Tag, World, key_of},
    write::{Verb, Write},
};

pub fn all(world: &World, pool: &AddressPool) -> Vec<Claim> {
    let (key, span) = (key_of(pool), Span::of(&pool.spec).ok());
    let owner = |kind: &str, name: String, user: String| Allocation {
        kind: kind.into(),
        name,
        namespace: key.0.clone(),
        server: Some(user),
    };
    let leased = |owner, lease: Lease| Claim {
        owner,
        address: lease.address.map(IpAddr::V4),
        wanted: lease.wanted.map(IpAddr::V4),
        released: lease.released,
    };
    let tag = Tag::Pool(key.clone());
    let hosts = world.hosts.tagged(&tag).filter_map(|host| {
        let record = hosts::Record::of(host)?;
        let (kind, name) =
            hosts::Node::of(host).map_or((HOST, record.host), |node| (INVENTORY, node.inventory));
        Some(leased(owner(kind, name, record.server.to_string()), record.lease?))
    });
    let clusters = world.clusters.tagged(&tag).filter_map(|cluster| {
        let record = seeder::Record::of(cluster);
        Some(leased(owner(CLUSTER, cluster.name_any(), record.user()), record.vip?))
    });
    let demands = world.demands.tagged(&tag).filter_map(|machine| {
        let record = demand::Record::of(machine).filter(|record| !record.is_superseded(world, &key.0))?;
        let (lease, owner) = (record.leases.get(&key.1)?, owner(DEMAND, machine.name_any(), record.user()));
        Some(Claim { owner, address: lease.address, wanted: None, released: lease.released })
    });
    let hardware = world.hardware.beside(pool).flat_map(|object| {
        let inside = hardware::addresses(object)
            .filter(|(address, _)| span.as_ref().is_some_and(|span| span.is_assignable(*address)));
        inside.map(|(address, user)| Claim {
            owner: owner(HARDWARE, object.name_any(), user),
            address: None,
            wanted: Some(address),
            released: false,
        })
    });
    let mut claims: Vec<_> = world.claims.tagged(&tag).collect();
    claims.sort_by_key(|claim| claim.creation_timestamp());
    let claims = claims.into_iter().map(|claim| Claim {
        owner: owner(CLAIM, claim.name_any(), user(claim)),
        address: recorded(claim),
        wanted: wanted(claim),
        released: false,
    });
    hosts.chain(clusters).chain(demands).chain(hardware).chain(claims).collect()
}

fn user(claim: &AddressClaim) -> String {
    format!("claim/{}", claim.name_any())
}

fn wanted(claim: &AddressClaim) -> Option<IpAddr> {
    claim.spec.static_address.as_ref()?.0.parse().ok()
}

/// A copy of another claim's manifest carries that claim's address along, which does not count.
fn recorded(claim: &AddressClaim) -> Option<IpAddr> {
    claim.annotations().get(keys::ADDRESS)?.strip_prefix(&record_prefix(claim))?.parse().ok()
}

fn record_prefix(claim: &AddressClaim) -> String {
    format!("{} {} ", claim.name_any(), claim.spec.pool)
}

pub fn answers(world: &World, key: &Key, now: UnixTime) -> Vec<Write> {
    let mut claims = world.claims.tagged(&Tag::Pool(key.clone())).peekable();
    if claims.peek().is_none() {
        return Vec::new();
    }
    let pool = world.pools.get(&key.0, &key.1);
    let allocations = pool.iter().flat_map(|pool| &pool.status).flat_map(|status| &status.address_allocation);
    let given: BTreeMap<&str, IpAddr> = allocations
        .filter_map(|(address, owner)| Some((owner.server.as_deref()?, address.parse().ok()?)))
        .collect();
    let (span, source) = (pool.and_then(|pool| Span::of(&pool.spec).ok()), source(world, &key.0, &key.1));
    let refusal = |wanted| {
        let room = source
            .clone()
            .and_then(|(pool, span)| has_room(pool, &span, &[Ask { user: String::new(), wanted }]));
        room.err().unwrap_or_else(|| {
            Problem::new("PoolExhausted", "the pool has no address for it; see its conditions")
        })
    };
    let exhaustion = std::cell::LazyCell::new(|| refusal(None));
    let answer = |claim: &AddressClaim| {
        let address = match (given.get(&*user(claim)), recorded(claim)) {
            (Some(given), None) => {
                let annotations = json!({keys::ADDRESS: format!("{}{given}", record_prefix(claim))});
                return Some(Write::new(
                    Verb::Patch(json!({"metadata": {"annotations": annotations}})),
                    claim.clone(),
                ));
            }
            (Some(given), Some(_)) => Ok(*given),
            (None, Some(lost)) => {
                let rival = pool.and_then(|pool| Some(taken(pool, lost, owner_of(pool, lost)?)));
                Err(rival.unwrap_or_else(|| exhaustion.clone()))
            }
            (None, None) => {
                Err(wanted(claim).map_or_else(|| exhaustion.clone(), |wanted| refusal(Some(wanted))))
            }
        };
        status(claim, address, span.as_ref(), now)
    };
    claims.filter_map(answer).collect()
}

fn status(
    claim: &AddressClaim,
    address: Result<IpAddr, Problem>,
    span: Option<&Span>,
    now: UnixTime,
) -> Option<Write> {
    let conditions = Conditions::new(claim, claim.status.as_ref().map_or(&[], |old| &old.conditions), now);
    let why =
        address.clone().err().unwrap_or_else(|| Problem::new("Allocated", "the address is this claim's"));
    let span = span.filter(|_| address.is_ok());
    let status = AddressClaimStatus {
        conditions: vec![conditions.make(READY, address.is_ok(), &why)],
        address: address.ok().map(|address| address.to_string()),
        prefix: span.map(|span| span.network.prefix_len().into()),
        gateway: span.map(|span| span.gateway.to_string()),
        dns_servers: span.iter().flat_map(|span| &span.dns).map(ToString::to_string).collect(),
    };
    Write::status(claim, status)
}
