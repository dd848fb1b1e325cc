//! The networks on which DHCP is answered.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

/// The default answers nobody.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    /// Where hosts are answered.
    pub boot: Vec<Ipv4Net>,
    /// Where BMCs are answered.
    pub oob: Vec<Ipv4Net>,
    /// Where another server gives out the addresses. It overrides `boot` and `oob`.
    pub proxy: Vec<Ipv4Net>,
    /// Only the parts that lie in `oob` are leased.
    pub bmc_ranges: Vec<DynamicRange>,
    /// For unknown hosts. Only the parts that lie in `boot` are leased.
    pub host_ranges: Vec<DynamicRange>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DynamicRange {
    pub subnet: Subnet,
    pub first: Ipv4Addr,
    pub last: Ipv4Addr,
    /// Has to hold every reservation that lies in the range.
    pub excluded: Vec<Ipv4Addr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subnet {
    pub network: Ipv4Net,
    pub gateway: Option<Ipv4Addr>,
    pub dns: Vec<Ipv4Addr>,
}

pub(crate) fn covers(networks: &[Ipv4Net], address: Ipv4Addr) -> bool {
    networks.iter().any(|network| network.contains(&address))
}

impl Scope {
    pub(crate) fn is_boot(&self, address: Ipv4Addr) -> bool {
        covers(&self.boot, address)
    }

    pub(crate) fn is_proxy(&self, address: Ipv4Addr) -> bool {
        covers(&self.proxy, address)
    }

    /// Whether we give out the addresses there.
    pub(crate) fn is_ours(&self, address: Ipv4Addr) -> bool {
        (self.is_boot(address) || covers(&self.oob, address)) && !self.is_proxy(address)
    }
}

impl Subnet {
    /// Whether a client can have this address.
    pub(crate) fn is_assignable(&self, address: Ipv4Addr) -> bool {
        let network = self.network;
        // RFC 3021: a /31 has neither a network nor a broadcast address.
        let reserved =
            network.prefix_len() < 31 && (address == network.network() || address == network.broadcast());
        network.contains(&address) && !reserved && Some(address) != self.gateway
    }
}
