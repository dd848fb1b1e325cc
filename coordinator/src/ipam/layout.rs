//! Which addresses a pool can give out.

use std::{collections::BTreeSet, net::Ipv4Addr};

use ipnet::Ipv4Net;
use rackwright_api::pool::{AddressPoolSpec, Ipv4Address};
use rackwright_protocol::plan::Subnet;

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub subnet: Subnet,
    pub first: Ipv4Addr,
    pub last: Ipv4Addr,
    pub reserved: BTreeSet<Ipv4Addr>,
}

impl Layout {
    pub fn of(spec: &AddressPoolSpec) -> Result<Self, String> {
        let address = |field: &str, written: &Ipv4Address| {
            written
                .0
                .parse::<Ipv4Addr>()
                .map_err(|_| format!("spec.{field}: write {} like 192.0.2.1", written.0))
        };
        let cidr: Ipv4Net = spec.cidr.0.parse().map_err(|_| "spec.cidr: write it like 192.0.2.0/24")?;
        let network = match &spec.netmask {
            Some(netmask) => Ipv4Net::with_netmask(cidr.addr(), address("netmask", netmask)?).ok(),
            None => Some(cidr),
        };
        let network = network.map(|network| network.trunc()).filter(|network| network.contains(&cidr));
        let network =
            network.ok_or("spec.netmask must be like 255.255.255.0, and no narrower than spec.cidr")?;
        let gateway = address("gateway", &spec.gateway)?;
        if !network.contains(&gateway) {
            return Err(format!("spec.gateway is not in {network}; correct it, or widen spec.netmask"));
        }
        // `hosts` leaves out the network and broadcast addresses, which a /31 and a /32 do not have.
        let (mut hosts, none) = (network.hosts(), "spec.cidr holds no address that a host could have");
        let (lowest, highest) = (hosts.next().ok_or(none)?, network.hosts().next_back().ok_or(none)?);
        let (first, last) = (lowest.max(cidr.network()), highest.min(cidr.broadcast()));
        if first > last {
            return Err(none.into());
        }
        let dns =
            spec.dns_servers.iter().map(|server| address("dnsServers", server)).collect::<Result<_, _>>()?;
        let reserved = spec.reserved_addresses.iter().map(|reserved| address("reservedAddresses", reserved));
        Ok(Self {
            subnet: Subnet { network, gateway: Some(gateway), dns },
            first,
            last,
            reserved: reserved.collect::<Result<_, _>>()?,
        })
    }

    /// In rising order.
    pub fn assignable(&self) -> impl Iterator<Item = Ipv4Addr> {
        (self.first..=self.last)
            .filter(|address| Some(*address) != self.subnet.gateway && !self.reserved.contains(address))
    }

    /// Without the gateway, and with the reserved addresses, as upstream counts.
    pub fn capacity(&self) -> i64 {
        let holds_gateway =
            self.subnet.gateway.is_some_and(|gateway| (self.first..=self.last).contains(&gateway));
        i64::from(self.last.to_bits() - self.first.to_bits()) + 1 - i64::from(holds_gateway)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }
}

#[cfg(test)]
mod tests {
    use rackwright_api::rack::Ipv4Cidr;

    use super::*;

    fn last_bytes(cidr: &str, netmask: Option<&str>) -> Result<Vec<u8>, String> {
        let layout = Layout::of(&AddressPoolSpec {
            cidr: Ipv4Cidr(cidr.into()),
            gateway: Ipv4Address("192.0.2.1".into()),
            netmask: netmask.map(|netmask| Ipv4Address(netmask.into())),
            reserved_addresses: vec![Ipv4Address("192.0.2.3".into())],
            dns_servers: vec![],
        })?;
        Ok(layout.assignable().map(|address| address.octets()[3]).collect())
    }

    #[test]
    fn network_broadcast_gateway_and_reserved_addresses_are_never_given_out() {
        let wide = Some("255.255.255.0");
        assert_eq!(last_bytes("192.0.2.0/29", None), Ok(vec![2, 4, 5, 6]));
        assert_eq!(last_bytes("192.0.2.8/30", wide), Ok(vec![8, 9, 10, 11]));
        assert_eq!(last_bytes("192.0.2.254/31", wide), Ok(vec![254]));
        assert_eq!(last_bytes("192.0.2.11/32", wide), Ok(vec![11]));
        assert_eq!(last_bytes("192.0.2.0/31", None), Ok(vec![0]));
    }

    #[test]
    fn a_pool_that_cannot_work_names_the_field() {
        for (cidr, netmask, field) in [
            ("192.0.2.8/30", None, "spec.gateway"),
            ("192.0.2.0/24", Some("255.0.255.0"), "spec.netmask"),
            ("192.0.2.0/24", Some("255.255.255.128"), "spec.netmask"),
            ("192.0.2.255/32", Some("255.255.255.0"), "spec.cidr"),
        ] {
            assert!(last_bytes(cidr, netmask).unwrap_err().starts_with(field), "{cidr}");
        }
    }
}
