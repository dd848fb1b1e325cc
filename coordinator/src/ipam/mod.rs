//! Address pools. An object asks in its own record; the pool's status, written conditionally, is the answer.

mod allocate;
mod claims;
mod lease;
mod pool;
mod span;

use std::net::IpAddr;

use allocate::QUARANTINED;
use ipnet::IpNet;
use kube::ResourceExt;
pub use lease::{Ask, Lease, has_room, source};
use rackwright_api::{AddressPool, keys, pool::Allocation};
use rackwright_protocol::{UnixTime, report::Problem};
pub use span::{Layout, Span, host_range, ipv4};

use crate::{
    world::{Key, World},
    write::Write,
};

const OVERLAP: &str = "Overlap";

/// The claims on a pool hear of their addresses only once its status holds them.
pub fn reconcile(world: &World, key: &Key, now: UnixTime) -> Vec<Write> {
    match world.pools.get(&key.0, &key.1).and_then(|pool| pool::write(world, pool, now)) {
        Some(write) => vec![write],
        None => claims::answers(world, key, now),
    }
}

/// The other pools of its namespace that share addresses with it.
pub fn overlapping<'a>(world: &'a World, pool: &'a AddressPool) -> impl Iterator<Item = &'a AddressPool> {
    let span = Span::of(&pool.spec).ok();
    let overlaps = move |other: &AddressPool| {
        let (span, cidr) = (span.as_ref()?, other.spec.cidr.0.parse::<IpNet>().ok()?);
        // Most are far apart, which is quick to see.
        let is_near = cidr.network() <= span.last && span.first <= cidr.broadcast();
        Some(is_near && Span::of(&other.spec).ok()?.overlaps(span))
    };
    world
        .pools
        .beside(pool)
        .filter(move |other| other.metadata.name != pool.metadata.name && overlaps(other) == Some(true))
}

pub fn containing<'a>(
    world: &'a World,
    namespace: &str,
    address: IpAddr,
) -> impl Iterator<Item = &'a AddressPool> + use<'a> {
    world
        .pools
        .within(namespace)
        .filter(move |pool| Span::of(&pool.spec).is_ok_and(|span| span.contains(address)))
}

/// The span of a pool that may give out addresses. Of two that overlap, the older may.
fn usable_span(world: &World, pool: &AddressPool) -> Result<Span, Problem> {
    let span = Span::of(&pool.spec).map_err(|why| Problem::new("InvalidSpec", why))?;
    let seniority = |pool: &AddressPool| (pool.creation_timestamp(), pool.name_any());
    match overlapping(world, pool).find(|other| seniority(other) < seniority(pool)) {
        Some(other) => Err(Problem::new(
            OVERLAP,
            format!("it overlaps the AddressPool {}; change spec.cidr", other.name_any()),
        )),
        None => Ok(span),
    }
}

pub fn usable_layout(world: &World, pool: &AddressPool) -> Result<Layout, Problem> {
    let ipv6 =
        || Problem::new("InvalidSpec", "it holds IPv6 addresses, and network boot needs IPv4; name another");
    usable_span(world, pool)?.layout().ok_or_else(ipv6)
}

/// The Rack whose agent leases this pool's addresses by itself. Nobody else knows of those leases, so the pool
/// stays that Rack's until an operator says that they have ended.
pub fn delegate(world: &World, pool: &AddressPool) -> Option<String> {
    let name = pool.metadata.name.as_ref()?;
    let racks =
        || world.racks.all().filter(|rack| Some(&rack.spec.namespace) == pool.metadata.namespace.as_ref());
    pool.annotations().get(keys::LEASED_BY).cloned().or_else(|| {
        let installs = racks().any(|rack| rack.spec.boot.pool.as_ref() == Some(name));
        let asking = racks().filter(|rack| !installs && rack.spec.leased_pools().any(|pool| pool == name));
        asking.min_by_key(|rack| rack.creation_timestamp()).map(ResourceExt::name_any)
    })
}

/// Why a pool that is delegated to this Rack has no other use.
pub fn delegated(pool: &str, rack: &str) -> String {
    format!(
        "the agent of Rack {rack} leases from AddressPool {pool}; name another pool, or take it out of that Rack, \
         wait 12 hours for the leases to end and remove its annotation {}",
        keys::LEASED_BY
    )
}

/// The address that this pool holds for `user`, the `server` of an allocation.
pub fn address_of(pool: &AddressPool, user: &str) -> Option<IpAddr> {
    let allocations = &pool.status.as_ref()?.address_allocation;
    allocations.iter().find(|(_, owner)| owner.server.as_deref() == Some(user))?.0.parse().ok()
}

pub fn owner_of(pool: &AddressPool, address: IpAddr) -> Option<&Allocation> {
    pool.status.as_ref()?.address_allocation.get(&address.to_string())
}

/// Says who has an address, and how to get it.
pub fn taken(pool: &AddressPool, address: IpAddr, owner: &Allocation) -> Problem {
    let (name, release) = (pool.name_any(), keys::RELEASE);
    let message = match owner.kind.as_str() {
        QUARANTINED => format!(
            "{address} is quarantined; once {} no longer uses it, annotate AddressPool {name} with {release}={address}",
            owner.name
        ),
        kind => format!("AddressPool {name} has given {address} to {kind} {}; choose another", owner.name),
    };
    Problem::new("AddressTaken", message)
}
