//! Which endpoints are BMCs to log in to, and with what.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::{
    Mac, Secret,
    bmc::{Credentials, Protocol},
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filters {
    /// Given to a factory account whose BMC forces a change at the first login.
    pub temporary_password: Option<Secret>,
    pub entries: Vec<Filter>,
    /// For every discovered BMC; none leaves its setting alone.
    pub ntp_servers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    /// Lower-case hex digits.
    pub mac_prefix: Option<String>,
    /// The first and the last address.
    pub range: Option<(IpAddr, IpAddr)>,
    /// A part of the vendor's name in a Redfish service root, in lower case.
    pub vendor: Option<String>,
    pub protocol: Protocol,
    pub port: u16,
    pub credentials: Vec<Credentials>,
    pub tags: Vec<(String, String)>,
    pub disregard: bool,
}

impl Filters {
    /// The entry with the longest matching MAC prefix, else the one with the narrowest matching range,
    /// else one for the vendor. Among equals one that names the vendor wins, then `disregard`, then the first.
    pub fn select(&self, address: IpAddr, mac: Option<Mac>, vendor: Option<&str>) -> Option<&Filter> {
        let (digits, vendor) = (mac.map(Mac::to_hex), vendor.map(str::to_lowercase));
        let rank = |filter: &Filter| {
            let width = match filter.range {
                Some((first, last)) if (first..=last).contains(&address) => bits(last) - bits(first),
                Some(_) => return None,
                None => u128::MAX,
            };
            let prefix = match (&filter.mac_prefix, &digits, &filter.vendor) {
                (Some(prefix), Some(digits), _) => Some(digits.starts_with(prefix).then_some(prefix.len())?),
                (_, _, Some(wanted)) => vendor.as_ref()?.contains(wanted).then_some(None)?,
                _ => filter.range.map(|_| None)?,
            };
            Some((std::cmp::Reverse(prefix), width, filter.vendor.is_none(), !filter.disregard))
        };
        let ranked = self.entries.iter().filter_map(|filter| Some((rank(filter)?, filter)));
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, filter)| filter)
    }
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filter(port: u16, mac_prefix: Option<&str>, range: Option<(u8, u8)>) -> Filter {
        Filter {
            mac_prefix: mac_prefix.map(Into::into),
            range: range.map(|(first, last)| ([192, 0, 2, first].into(), [192, 0, 2, last].into())),
            vendor: None,
            protocol: Protocol::Redfish,
            port,
            credentials: vec![],
            tags: vec![],
            disregard: false,
        }
    }

    #[test]
    fn the_vendor_chooses_where_nothing_narrower_does() {
        let of = |vendor: &str, filter| Filter { vendor: Some(vendor.into()), ..filter };
        let entries = vec![
            filter(1, None, Some((0, 99))),
            of("dell", filter(2, None, Some((0, 99)))),
            of("dell", filter(3, Some("0894"), None)),
            filter(4, None, Some((7, 7))),
        ];
        let filters = Filters { entries, ..Filters::default() };
        for (host, vendor, expected) in [
            (1, Some("Dell Inc."), Some(2)),
            (1, Some("HPE"), Some(1)),
            (1, None, Some(1)),
            (7, Some("Dell"), Some(4)),
            (200, Some("DELL"), Some(3)),
            (200, None, None),
        ] {
            let selected = filters.select([192, 0, 2, host].into(), None, vendor);
            assert_eq!(selected.map(|filter| filter.port), expected, "{host} {vendor:?}");
        }
    }

    #[test]
    fn the_most_specific_entry_wins() {
        let entries = vec![
            filter(1, Some("0894"), None),
            filter(2, Some("0894ef"), None),
            filter(3, None, Some((0, 99))),
            filter(4, None, Some((10, 19))),
            filter(5, Some("aa"), Some((200, 209))),
            filter(6, None, Some((50, 50))),
            Filter { disregard: true, ..filter(7, None, Some((50, 50))) },
        ];
        let filters = Filters { entries, ..Filters::default() };
        for (host, mac, expected) in [
            (10, Some("0894ef000001"), Some(2)),
            (10, Some("089400000001"), Some(1)),
            (10, Some("020000000001"), Some(4)),
            (10, None, Some(4)),
            (20, None, Some(3)),
            (50, None, Some(7)),
            (150, None, None),
            (150, Some("aa0000000001"), None),
            (200, None, Some(5)),
            (200, Some("020000000001"), None),
        ] {
            let selected =
                filters.select([192, 0, 2, host].into(), mac.map(|mac| mac.parse().unwrap()), None);
            assert_eq!(selected.map(|filter| filter.port), expected, "{host} {mac:?}");
        }
    }
}
