//! Which host has which address on a proxy network, where another server decides that.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr},
    sync::{Mutex, MutexGuard},
};

use rackwright_protocol::{Mac, UnixTime, Uuid, now};
use tokio::sync::watch;

use crate::{Admission, Client, Gate, Scope, Sighting};

/// Outlasts a boot and an install. The other server's leases are not visible, so none is followed.
const KEEP_SECONDS: u64 = 2 * 3600;
/// From our offer to the firmware's first HTTP request.
const CLAIM_SECONDS: u64 = 300;
const MAX_HOSTS: usize = 4096;

/// Lets `inner` answer for the addresses of hosts on proxy networks, too.
pub struct ProxyGate<G> {
    inner: G,
    attributions: Attributions,
}

impl<G: Gate> ProxyGate<G> {
    pub fn new(inner: G, scope: watch::Receiver<Scope>) -> Self {
        Self { inner, attributions: Attributions { scope, table: Mutex::default() } }
    }
}

impl<G: Gate> Gate for ProxyGate<G> {
    fn admit(&self, client: &Client) -> Option<Admission> {
        match *client {
            Client::Address(address) => self.inner.admit(&self.client_at(address)),
            Client::Dhcp { .. } => self.inner.admit(client),
        }
    }

    fn observe(&self, client: &Client, sighting: Sighting) {
        match *client {
            Client::Address(address) => self.inner.observe(&self.client_at(address), sighting),
            Client::Dhcp { .. } => self.inner.observe(client, sighting),
        }
    }

    fn is_bmc(&self, address: IpAddr) -> bool {
        self.inner.is_bmc(address)
    }

    /// The other server knows nothing of reservations, and a host that it gave one must not boot as its owner.
    fn client_at(&self, address: Ipv4Addr) -> Client {
        self.attributions.holder(now(), address).unwrap_or(Client::Address(address))
    }

    fn attributions(&self) -> Option<&Attributions> {
        Some(&self.attributions)
    }
}

/// Holds only hosts that the gate has admitted, and no admission: the gate is asked anew each time.
pub struct Attributions {
    scope: watch::Receiver<Scope>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    hosts: HashMap<Mac, Host>,
    holders: HashMap<Ipv4Addr, Mac>,
}

#[derive(Default)]
struct Host {
    /// What the gate knew it by. Only its firmware sends that.
    uuid: Option<Uuid>,
    address: Option<Ipv4Addr>,
    expires: UnixTime,
    claimable_until: UnixTime,
}

impl Attributions {
    pub fn holder(&self, now: UnixTime, address: Ipv4Addr) -> Option<Client> {
        let table = self.table();
        let mac = *table.holders.get(&address).filter(|_| self.covers(address))?;
        let host = table.hosts.get(&mac).filter(|host| host.expires > now)?;
        Some(Client::Dhcp { mac, uuid: host.uuid })
    }

    pub(crate) fn covers(&self, address: Ipv4Addr) -> bool {
        self.scope.borrow().is_proxy(address)
    }

    pub(crate) fn uuid(&self, now: UnixTime, mac: Mac) -> Option<Uuid> {
        self.table().hosts.get(&mac).filter(|host| host.expires > now)?.uuid
    }

    /// The host was told what to boot, and is about to get an address.
    pub(crate) fn offered(&self, now: UnixTime, mac: Mac, uuid: Option<Uuid>) {
        self.table().refresh(now, mac, uuid).claimable_until = now + CLAIM_SECONDS;
    }

    pub(crate) fn seen(&self, now: UnixTime, mac: Mac, uuid: Option<Uuid>, address: Ipv4Addr) {
        if self.covers(address) {
            self.table().assign(now, mac, uuid, address);
        }
    }

    /// A peer names a MAC in a URL. That counts only between our offer to it and the first news of its address.
    pub(crate) fn claim(&self, now: UnixTime, mac: Mac, address: Ipv4Addr) {
        let mut table = self.table();
        let host = table.hosts.get(&mac).filter(|host| host.claimable_until > now && self.covers(address));
        if let Some(uuid) = host.map(|host| host.uuid) {
            table.assign(now, mac, uuid, address);
        }
    }

    /// The address went to a stranger.
    pub(crate) fn forget(&self, address: Ipv4Addr) {
        self.table().vacate(address);
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().expect("panics abort")
    }
}

impl Table {
    fn refresh(&mut self, now: UnixTime, mac: Mac, uuid: Option<Uuid>) -> &mut Host {
        if self.hosts.len() >= MAX_HOSTS && !self.hosts.contains_key(&mac) {
            self.make_room();
        }
        if let Some(stale) = self.hosts.get(&mac).filter(|host| host.expires <= now)
            && let Some(address) = stale.address
        {
            self.vacate(address);
        }
        let host = self.hosts.entry(mac).or_default();
        (host.uuid, host.expires) = (uuid, now + KEEP_SECONDS);
        host
    }

    /// Drops a quarter at once, so that a flood does not pay for a search with each packet.
    fn make_room(&mut self) {
        let mut by_worth: Vec<_> =
            self.hosts.iter().map(|(mac, host)| (host.address.is_some(), host.expires, *mac)).collect();
        by_worth.sort_unstable();
        for (.., mac) in &by_worth[..MAX_HOSTS / 4] {
            if let Some(address) = self.hosts.remove(mac).and_then(|host| host.address) {
                self.holders.remove(&address);
            }
        }
    }

    fn assign(&mut self, now: UnixTime, mac: Mac, uuid: Option<Uuid>, address: Ipv4Addr) {
        self.vacate(address);
        let host = self.refresh(now, mac, uuid);
        host.claimable_until = 0;
        if let Some(former) = host.address.replace(address) {
            self.holders.remove(&former);
        }
        self.holders.insert(address, mac);
    }

    fn vacate(&mut self, address: Ipv4Addr) {
        if let Some(host) = self.holders.remove(&address).and_then(|mac| self.hosts.get_mut(&mac)) {
            host.address = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_offers_is_bounded_and_spares_a_host_that_has_its_address() {
        let scope = Scope { proxy: vec!["192.0.2.0/24".parse().unwrap()], ..Scope::default() };
        let attributions = Attributions { scope: watch::channel(scope).1, table: Mutex::default() };
        let (mac, address) = (Mac([2; 6]), Ipv4Addr::new(192, 0, 2, 7));
        attributions.seen(0, mac, None, address);
        for [high, low] in (0..20_000u16).map(u16::to_be_bytes) {
            attributions.offered(1, Mac([6, 0, 0, 0, high, low]), None);
        }
        assert!(attributions.table().hosts.len() <= MAX_HOSTS);
        assert_eq!(attributions.holder(1, address), Some(Client::Dhcp { mac, uuid: None }));
    }

    #[test]
    fn the_4097th_host_displaces_the_oldest() {
        let mac = |number: u16| {
            let [high, low] = number.to_be_bytes();
            Mac([6, 0, 0, 0, high, low])
        };
        let mut table = Table::default();
        for number in 0..4096u16 {
            table.refresh(number.into(), mac(number), None);
        }
        assert_eq!(table.hosts.len(), 4096);
        table.refresh(4096, mac(4096), None);
        assert_eq!([0, 4095, 4096].map(|number| table.hosts.contains_key(&mac(number))), [false, true, true]);
    }
}
