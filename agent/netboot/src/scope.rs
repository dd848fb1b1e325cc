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
    /// For BMCs. Only the part of it that lies in `oob` is leased.
    pub dynamic: Option<DynamicRange>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DynamicRange {
    pub subnet: Subnet,
    pub first: Ipv4Addr,
    pub last: Ipv4Addr,
    pub excluded: Vec<Ipv4Addr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subnet {
    pub network: Ipv4Net,
    pub gateway: Option<Ipv4Addr>,
    pub dns: Vec<Ipv4Addr>,
}

impl Scope {
    pub(crate) fn is_boot(&self, address: Ipv4Addr) -> bool {
        self.boot.iter().any(|network| network.contains(&address))
    }

    pub(crate) fn is_oob(&self, address: Ipv4Addr) -> bool {
        self.oob.iter().any(|network| network.contains(&address))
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
