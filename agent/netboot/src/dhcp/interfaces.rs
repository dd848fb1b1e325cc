//! This machine's addresses, by interface.
//!
//! `IP_PKTINFO` suggests a local address too, but for an interface that has none it suggests another
//! interface's, which would carry our answers to a network outside the scope.

use std::{
    collections::HashMap,
    net::Ipv4Addr,
    time::{Duration, Instant},
};

use nix::{ifaddrs::getifaddrs, libc::ARPHRD_ETHER, net::if_::if_nametoindex, sys::socket::LinkAddr};
use tracing::warn;

/// Shorter than any client's first retransmission.
const MAX_AGE: Duration = Duration::from_secs(1);

pub(super) struct Interfaces {
    listen: Ipv4Addr,
    addresses: HashMap<i32, Vec<Ipv4Addr>>,
    links: HashMap<i32, (String, LinkAddr)>,
    read_at: Option<Instant>,
}

impl Interfaces {
    pub fn new(listen: Ipv4Addr) -> Self {
        Self { listen, addresses: HashMap::new(), links: HashMap::new(), read_at: None }
    }

    /// The addresses of that interface on which we listen.
    pub fn addresses(&mut self, index: i32) -> &[Ipv4Addr] {
        if self.read_at.is_none_or(|at| at.elapsed() > MAX_AGE) {
            self.read_at = Some(Instant::now());
            if let Err(error) = self.read() {
                warn!(%error, "cannot list the network interfaces, so only relayed DHCP is answered");
            }
        }
        self.addresses.get(&index).map_or(&[], Vec::as_slice)
    }

    pub fn name(&self, index: i32) -> String {
        self.links.get(&index).map_or_else(|| format!("interface {index}"), |(name, _)| name.clone())
    }

    pub fn ethernet(&self, index: i32) -> Option<&LinkAddr> {
        self.links.get(&index).map(|(_, link)| link).filter(|link| link.hatype() == ARPHRD_ETHER)
    }

    fn read(&mut self) -> nix::Result<()> {
        self.addresses.clear();
        self.links.clear();
        for entry in getifaddrs()? {
            if let Some(link) = entry.address.as_ref().and_then(|address| address.as_link_addr())
                && let Ok(index) = link.ifindex().try_into()
            {
                self.links.insert(index, (entry.interface_name.clone(), *link));
            }
            if let Some(address) = entry.address.and_then(|address| Some(address.as_sockaddr_in()?.ip()))
                && (self.listen.is_unspecified() || self.listen == address)
                && let Ok(index) = if_nametoindex(entry.interface_name.as_str())
            {
                self.addresses.entry(index.cast_signed()).or_default().push(address);
            }
        }
        Ok(())
    }
}
