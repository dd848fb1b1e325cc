//! Which addresses a pool can give out.

use std::{
    collections::BTreeSet,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use ipnet::IpNet;
use rackwright_api::pool::{AddressPoolSpec, IpAddress};
use rackwright_protocol::plan::Subnet;

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub network: IpNet,
    pub gateway: IpAddr,
    pub dns: Vec<IpAddr>,
    pub first: IpAddr,
    pub last: IpAddr,
    pub reserved: BTreeSet<IpAddr>,
}

/// An IPv4 [`Span`], in the terms of DHCP.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub subnet: Subnet,
    pub first: Ipv4Addr,
    pub last: Ipv4Addr,
    pub reserved: BTreeSet<Ipv4Addr>,
}

pub fn ipv4(address: IpAddr) -> Option<Ipv4Addr> {
    if let IpAddr::V4(address) = address { Some(address) } else { None }
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

/// Of the same family as `like`, whose range `bits` lies in.
fn from_bits(like: IpAddr, bits: u128) -> IpAddr {
    match u32::try_from(bits) {
        Ok(bits) if like.is_ipv4() => Ipv4Addr::from_bits(bits).into(),
        _ => Ipv6Addr::from_bits(bits).into(),
    }
}

/// The lowest and highest address that a host can have. Point-to-point networks set none aside.
pub fn host_range(network: IpNet) -> (IpAddr, IpAddr) {
    let (lowest, highest) = (network.network(), network.broadcast());
    let spare = u128::from(network.max_prefix_len() - network.prefix_len() > 1);
    let broadcast = if lowest.is_ipv4() { spare } else { 0 };
    (from_bits(lowest, bits(lowest) + spare), from_bits(lowest, bits(highest) - broadcast))
}

impl Span {
    pub fn of(spec: &AddressPoolSpec) -> Result<Self, String> {
        let cidr: IpNet =
            spec.cidr.0.parse().map_err(|_| "spec.cidr: write it like 192.0.2.0/24 or 2001:db8::/64")?;
        let address = |field: &str, written: &IpAddress| {
            let address = written.0.parse::<IpAddr>();
            address.map_err(|_| format!("spec.{field}: write {} like 192.0.2.1 or 2001:db8::1", written.0))
        };
        let network = match spec.netmask.as_deref().map(str::trim).filter(|mask| !mask.is_empty()) {
            Some(mask) => widen(cidr.addr(), mask),
            None => Some(cidr),
        };
        let network = network.map(|network| network.trunc()).filter(|network| network.contains(&cidr));
        let network = network
            .ok_or("spec.netmask must be like 255.255.255.0 or /64, and no narrower than spec.cidr")?;
        let gateway = address("gateway", &spec.gateway)?;
        let is_link_local =
            matches!((gateway, cidr), (IpAddr::V6(gateway), IpNet::V6(_)) if gateway.is_unicast_link_local());
        if !network.contains(&gateway) && !is_link_local {
            return Err(format!("spec.gateway is not in {network}; correct it, or widen spec.netmask"));
        }
        let (lowest, highest) = host_range(network);
        let (first, last) = (lowest.max(cidr.network()), highest.min(cidr.broadcast()));
        if first > last {
            return Err("spec.cidr holds no address that a host could have".into());
        }
        let dns = spec.dns_servers.iter().map(|server| address("dnsServers", server));
        let reserved = spec.reserved_addresses.iter().map(|reserved| address("reservedAddresses", reserved));
        let (dns, reserved) = (dns.collect::<Result<_, _>>()?, reserved.collect::<Result<_, _>>()?);
        Ok(Self { network, gateway, dns, first, last, reserved })
    }

    pub fn layout(&self) -> Option<Layout> {
        let IpNet::V4(network) = self.network else { return None };
        let dns = self.dns.iter().copied().filter_map(ipv4).collect();
        Some(Layout {
            subnet: Subnet { network, gateway: ipv4(self.gateway), dns },
            first: ipv4(self.first)?,
            last: ipv4(self.last)?,
            reserved: self.reserved.iter().copied().filter_map(ipv4).collect(),
        })
    }

    pub fn contains(&self, address: IpAddr) -> bool {
        (self.first..=self.last).contains(&address)
    }

    pub fn is_assignable(&self, address: IpAddr) -> bool {
        self.contains(address) && address != self.gateway && !self.reserved.contains(&address)
    }

    /// In rising order.
    pub fn assignable(&self) -> impl Iterator<Item = IpAddr> {
        let all = (bits(self.first)..=bits(self.last)).map(|bits| from_bits(self.first, bits));
        all.filter(|address| self.is_assignable(*address))
    }

    /// Without the gateway, and with the reserved addresses, as upstream counts.
    pub fn capacity(&self) -> i64 {
        let count = (bits(self.last) - bits(self.first)).saturating_add(1);
        i64::try_from(count - u128::from(self.contains(self.gateway))).unwrap_or(i64::MAX)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }
}

fn widen(address: IpAddr, mask: &str) -> Option<IpNet> {
    match mask.parse::<IpAddr>() {
        Ok(mask) => IpNet::with_netmask(address, mask).ok().filter(|_| mask.is_ipv4() == address.is_ipv4()),
        Err(_) => IpNet::new(address, mask.trim_start_matches('/').parse().ok()?).ok(),
    }
}

#[cfg(test)]
mod tests {
    use rackwright_api::rack::Cidr;

    use super::*;

    fn span(cidr: &str, netmask: Option<&str>, gateway: &str) -> Result<Span, String> {
        Span::of(&AddressPoolSpec {
            cidr: Cidr(cidr.into()),
            gateway: IpAddress(gateway.into()),
            netmask: netmask.map(String::from),
            reserved_addresses: ["192.0.2.3", "2001:DB8::0:3"].map(|text| IpAddress(text.into())).into(),
            dns_servers: vec![],
        })
    }

    fn last_bytes(cidr: &str, netmask: Option<&str>) -> Result<Vec<u8>, String> {
        let gateway = if cidr.contains(':') { "2001:db8::1" } else { "192.0.2.1" };
        Ok(span(cidr, netmask, gateway)?.assignable().take(5).map(|address| bits(address) as u8).collect())
    }

    #[test]
    fn network_broadcast_gateway_and_reserved_addresses_are_never_given_out() {
        let wide = Some("255.255.255.0");
        assert_eq!(last_bytes("192.0.2.0/29", None), Ok(vec![2, 4, 5, 6]));
        assert_eq!(last_bytes("192.0.2.8/30", wide), Ok(vec![8, 9, 10, 11]));
        assert_eq!(last_bytes("192.0.2.254/31", wide), Ok(vec![254]));
        assert_eq!(last_bytes("192.0.2.11/32", Some("/24")), Ok(vec![11]));
        assert_eq!(last_bytes("192.0.2.0/31", None), Ok(vec![0]));
        assert_eq!(last_bytes("2001:db8::/125", None), Ok(vec![2, 4, 5, 6, 7]));
        assert_eq!(last_bytes("2001:db8::/127", None), Ok(vec![0]));
        for mask in ["64", "/64", "ffff:ffff:ffff:ffff::"] {
            assert_eq!(last_bytes("2001:db8::9/128", Some(mask)), Ok(vec![9]));
        }
    }

    #[test]
    fn capacity_leaves_out_only_a_gateway_inside_and_never_overflows() {
        let capacity = |cidr, gateway| span(cidr, None, gateway).unwrap().capacity();
        assert_eq!(capacity("192.0.0.0/16", "192.0.0.1"), 65_533);
        assert_eq!(capacity("2001:db8::/120", "fe80::1"), 255);
        assert_eq!(capacity("::/0", "fe80::1"), i64::MAX);
    }

    #[test]
    fn a_pool_that_cannot_work_names_the_field() {
        for (cidr, netmask, field) in [
            ("192.0.2.8/30", None, "spec.gateway"),
            ("192.0.2.0/24", Some("255.0.255.0"), "spec.netmask"),
            ("192.0.2.0/24", Some("255.255.255.128"), "spec.netmask"),
            ("2001:db8::/64", Some("255.255.255.0"), "spec.netmask"),
            ("192.0.2.255/32", Some("255.255.255.0"), "spec.cidr"),
        ] {
            assert!(last_bytes(cidr, netmask).unwrap_err().starts_with(field), "{cidr}");
        }
    }
}
