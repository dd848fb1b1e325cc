//! Who holds which dynamic address. No step of an exchange takes more than logarithmic time.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    mem,
    net::Ipv4Addr,
    ops::Range,
};

use ipnet::Ipv4Net;
use rackwright_protocol::{Mac, UnixTime};

use crate::{DynamicRange, Scope, Subnet, scope::covers};

/// Clients renew at half of this, so they outlast six hours without a server.
pub(super) const LEASE_SECONDS: u32 = 12 * 3600;
/// Covers a client's retransmissions, which back off to 64 s (RFC 2131, 4.1).
const OFFER_SECONDS: u64 = 70;
const QUARANTINE_SECONDS: u64 = 3600;
/// Bounds the memory and the store that a flood of invented MACs can fill.
const MAX_RANGE: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lease {
    pub address: Ipv4Addr,
    /// `None`: a client found the address in use, and it is quarantined.
    pub mac: Option<Mac>,
    pub expires: UnixTime,
    pub role: Role,
}

/// Whom a range is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Bmc,
    Host,
}

/// Offers are held here like short leases, but are not stored.
pub(super) struct Leases {
    by_address: HashMap<Ipv4Addr, Lease>,
    pools: Vec<Pool>,
}

/// A range, and the indexes of its leases. They are apart because a host has one MAC on all its VLANs.
pub(super) struct Pool {
    pub role: Role,
    pub subnet: Subnet,
    range: Range<u32>,
    /// The parts of the scope in which it is leased, and those in which it is not.
    within: Vec<Ipv4Net>,
    outside: Vec<Ipv4Net>,
    excluded: HashSet<Ipv4Addr>,
    /// The part of the range in which there may be addresses that nobody has had.
    untouched: Range<u32>,
    /// Each client's latest address. It outlives the lease, so that a client gets its address back.
    by_mac: HashMap<Mac, Ipv4Addr>,
    by_expiry: BTreeSet<(UnixTime, Ipv4Addr)>,
}

impl Pool {
    fn new(role: Role, range: &DynamicRange, within: &[Ipv4Net], outside: &[Ipv4Net]) -> Self {
        let network = range.subnet.network;
        let first = range.first.max(network.network()).to_bits();
        let end = range.last.min(network.broadcast()).to_bits().saturating_add(1);
        let addresses = first..end.min(first.saturating_add(MAX_RANGE));
        Self {
            role,
            subnet: range.subnet.clone(),
            range: addresses.clone(),
            within: within.to_vec(),
            outside: outside.to_vec(),
            excluded: range.excluded.iter().copied().collect(),
            untouched: addresses,
            by_mac: HashMap::new(),
            by_expiry: BTreeSet::new(),
        }
    }

    /// Whether it is for the network that has this address.
    pub fn serves(&self, witness: Ipv4Addr) -> bool {
        self.subnet.network.contains(&witness) && covers(&self.within, witness)
    }

    fn contains(&self, address: Ipv4Addr) -> bool {
        self.range.contains(&address.to_bits())
            && self.subnet.is_assignable(address)
            && covers(&self.within, address)
            && !covers(&self.outside, address)
            && !self.excluded.contains(&address)
    }

    fn unindex(&mut self, lease: &Lease) {
        self.by_expiry.remove(&(lease.expires, lease.address));
        if let Some(mac) = lease.mac.filter(|mac| self.by_mac.get(mac) == Some(&lease.address)) {
            self.by_mac.remove(&mac);
        }
    }
}

impl Leases {
    pub fn new(scope: &Scope, mut stored: Vec<Lease>) -> Self {
        let bmcs = scope.bmc_ranges.iter().map(|range| Pool::new(Role::Bmc, range, &scope.oob, &scope.proxy));
        let hosts =
            scope.host_ranges.iter().map(|range| Pool::new(Role::Host, range, &scope.boot, &scope.proxy));
        let mut leases = Self { by_address: HashMap::new(), pools: bmcs.chain(hosts).collect() };
        stored.sort_by_key(|lease| lease.expires);
        for lease in stored {
            leases.put(lease);
        }
        leases
    }

    /// Leases that fall outside the new ranges still hold their addresses until they expire.
    pub fn set_scope(&mut self, scope: &Scope) {
        *self = Self::new(scope, mem::take(&mut self.by_address).into_values().collect());
    }

    /// Other methods name a pool by its place here.
    pub fn pools(&self) -> &[Pool] {
        &self.pools
    }

    pub fn pool_of(&self, address: Ipv4Addr) -> Option<usize> {
        self.pools.iter().position(|pool| pool.contains(address))
    }

    /// Takes out of the pools an address that turned out to be ours or a relay's.
    pub fn exclude(&mut self, address: Ipv4Addr) {
        for pool in self.pools.iter_mut().filter(|pool| pool.contains(address)) {
            pool.excluded.insert(address);
            if let Some(lease) = self.by_address.get(&address) {
                pool.unindex(lease);
            }
        }
    }

    pub fn is_holder(&self, mac: Mac, address: Ipv4Addr) -> bool {
        self.by_address.get(&address).is_some_and(|lease| lease.mac == Some(mac))
    }

    pub fn is_held_by_other(&self, now: UnixTime, mac: Mac, address: Ipv4Addr) -> bool {
        self.by_address.get(&address).is_some_and(|lease| lease.expires > now && lease.mac != Some(mac))
    }

    /// The client's latest lease in that pool, which may have expired.
    pub fn latest(&self, pool: usize, mac: Mac) -> Option<&Lease> {
        self.by_address.get(self.pools[pool].by_mac.get(&mac)?)
    }

    /// An address that nobody has had.
    pub fn untouched(&mut self, pool: usize) -> Option<Ipv4Addr> {
        while let Some(address) = self.pools[pool].untouched.next().map(Ipv4Addr::from) {
            if self.pool_of(address) == Some(pool) && !self.by_address.contains_key(&address) {
                return Some(address);
            }
        }
        None
    }

    /// The address that has been free longest.
    pub fn expired(&self, now: UnixTime, pool: usize) -> Option<Ipv4Addr> {
        self.pools[pool].by_expiry.first().filter(|(expires, _)| *expires <= now).map(|(_, address)| *address)
    }

    pub fn offer(&mut self, now: UnixTime, pool: usize, mac: Mac, address: Ipv4Addr) {
        let expires = now + OFFER_SECONDS;
        if self.by_address.get(&address).is_none_or(|promised| promised.expires < expires) {
            self.put(Lease { address, mac: Some(mac), expires, role: self.pools[pool].role });
        }
    }

    pub fn grant(&mut self, now: UnixTime, pool: usize, mac: Mac, address: Ipv4Addr) -> Lease {
        let expires = now + u64::from(LEASE_SECONDS);
        self.put(Lease { address, mac: Some(mac), expires, role: self.pools[pool].role })
    }

    pub fn release(&mut self, now: UnixTime, mac: Mac, address: Ipv4Addr) -> Option<Lease> {
        let held = *self.by_address.get(&address).filter(|lease| lease.mac == Some(mac))?;
        Some(self.put(Lease { expires: now.saturating_sub(1), ..held }))
    }

    pub fn decline(&mut self, now: UnixTime, mac: Mac, address: Ipv4Addr) -> Option<Lease> {
        let held = *self.by_address.get(&address).filter(|lease| lease.mac == Some(mac))?;
        Some(self.put(Lease { mac: None, expires: now + QUARANTINE_SECONDS, ..held }))
    }

    fn put(&mut self, lease: Lease) -> Lease {
        let old = self.by_address.insert(lease.address, lease);
        if let Some(pool) = self.pools.iter_mut().find(|pool| pool.contains(lease.address)) {
            if let Some(old) = &old {
                pool.unindex(old);
            }
            pool.by_expiry.insert((lease.expires, lease.address));
            if let Some(mac) = lease.mac {
                pool.by_mac.insert(mac, lease.address);
            }
        }
        lease
    }
}
