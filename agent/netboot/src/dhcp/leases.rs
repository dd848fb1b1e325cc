//! Who holds which dynamic address.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    io,
    net::Ipv4Addr,
    ops::Range,
};

use futures::future::BoxFuture;
use rackwright_protocol::{Mac, UnixTime};
use serde::{Deserialize, Serialize};

use crate::Scope;

/// Clients renew at half of this, so they outlast six hours without a server.
pub(super) const LEASE_SECONDS: u32 = 12 * 3600;
/// Covers a client's retransmissions, which back off to 64 s (RFC 2131, 4.1).
const OFFER_SECONDS: u64 = 70;
const QUARANTINE_SECONDS: u64 = 3600;
/// Bounds the memory and the store that a flood of invented MACs can fill.
const MAX_RANGE: u32 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub address: Ipv4Addr,
    /// `None`: a client found the address in use, and it is quarantined.
    pub mac: Option<Mac>,
    pub expires: UnixTime,
}

pub trait LeaseStore: Send + Sync + 'static {
    /// Replaces the lease of that address; it is durable when the future resolves. A release is a lease
    /// that has expired. Commits run concurrently, but never two for one address.
    fn commit(&self, lease: Lease) -> BoxFuture<'static, io::Result<()>>;
}

/// Offers are held here like short leases, but are not stored.
#[derive(Default)]
pub(super) struct Leases {
    by_address: HashMap<Ipv4Addr, Lease>,
    /// Each client's latest address. It outlives the lease, so that a BMC gets its address back.
    by_mac: HashMap<Mac, Ipv4Addr>,
    by_expiry: BTreeSet<(UnixTime, Ipv4Addr)>,
    /// The addresses that may be leased.
    pool: HashSet<Ipv4Addr>,
    /// The part of the range in which there may be addresses that nobody has had.
    untouched: Range<u32>,
}

impl Leases {
    pub fn new(mut stored: Vec<Lease>) -> Self {
        let mut leases = Self::default();
        stored.sort_by_key(|lease| lease.expires);
        for lease in stored {
            leases.put(lease);
        }
        leases
    }

    /// Leases that fall outside the new range still hold their addresses until they expire.
    pub fn set_scope(&mut self, scope: &Scope) {
        (self.pool, self.untouched) = Default::default();
        let Some(range) = &scope.dynamic else { return };
        let first = range.first.to_bits();
        self.untouched = first..range.last.to_bits().saturating_add(1).min(first.saturating_add(MAX_RANGE));
        let usable = |address: &Ipv4Addr| range.subnet.is_assignable(*address) && scope.is_oob(*address);
        self.pool = self.untouched.clone().map(Ipv4Addr::from).filter(usable).collect();
        for address in &range.excluded {
            self.pool.remove(address);
        }
    }

    /// Takes out of the pool an address that turned out to be ours or a relay's.
    pub fn exclude(&mut self, address: Ipv4Addr) {
        self.pool.remove(&address);
    }

    pub fn in_pool(&self, address: Ipv4Addr) -> bool {
        self.pool.contains(&address)
    }

    pub fn is_holder(&self, mac: Mac, address: Ipv4Addr) -> bool {
        self.by_address.get(&address).is_some_and(|lease| lease.mac == Some(mac))
    }

    pub fn is_held_by_other(&self, now: UnixTime, mac: Mac, address: Ipv4Addr) -> bool {
        self.by_address.get(&address).is_some_and(|lease| lease.expires > now && lease.mac != Some(mac))
    }

    /// The client's last address, else one that nobody has had, else the one that has been free longest.
    pub fn offer(&mut self, now: UnixTime, mac: Mac) -> Option<Ipv4Addr> {
        let own = self.by_mac.get(&mac).copied().filter(|address| self.pool.contains(address));
        let fresh =
            |address: &Ipv4Addr| self.pool.contains(address) && !self.by_address.contains_key(address);
        let address =
            own.or_else(|| self.untouched.by_ref().map(Ipv4Addr::from).find(fresh)).or_else(|| {
                let expired = self.by_expiry.iter().take_while(|(expires, _)| *expires <= now);
                expired.map(|(_, address)| *address).find(|address| self.pool.contains(address))
            })?;
        let promised = self.by_address.get(&address).map_or(0, |lease| lease.expires);
        self.put(Lease { address, mac: Some(mac), expires: promised.max(now + OFFER_SECONDS) });
        Some(address)
    }

    /// A free address is granted without an offer, so that BMCs keep theirs when the store is lost.
    pub fn grant(&mut self, now: UnixTime, mac: Mac, address: Ipv4Addr) -> Option<Lease> {
        let has_another = self
            .by_mac
            .get(&mac)
            .is_some_and(|own| *own != address && self.in_pool(*own) && self.by_address[own].expires > now);
        let available = self.in_pool(address) && !self.is_held_by_other(now, mac, address);
        (available && (self.is_holder(mac, address) || !has_another))
            .then(|| self.put(Lease { address, mac: Some(mac), expires: now + u64::from(LEASE_SECONDS) }))
    }

    pub fn release(&mut self, now: UnixTime, mac: Mac, address: Ipv4Addr) -> Option<Lease> {
        self.is_holder(mac, address)
            .then(|| self.put(Lease { address, mac: Some(mac), expires: now.saturating_sub(1) }))
    }

    pub fn decline(&mut self, now: UnixTime, mac: Mac, address: Ipv4Addr) -> Option<Lease> {
        self.is_holder(mac, address)
            .then(|| self.put(Lease { address, mac: None, expires: now + QUARANTINE_SECONDS }))
    }

    fn put(&mut self, lease: Lease) -> Lease {
        let address = lease.address;
        if let Some(old) = self.by_address.insert(address, lease.clone()) {
            self.by_expiry.remove(&(old.expires, address));
            if let Some(mac) = old.mac.filter(|mac| self.by_mac.get(mac) == Some(&address)) {
                self.by_mac.remove(&mac);
            }
        }
        self.by_expiry.insert((lease.expires, address));
        if let Some(mac) = lease.mac {
            self.by_mac.insert(mac, address);
        }
        lease
    }
}
