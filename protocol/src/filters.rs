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
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    /// Lower-case hex digits.
    pub mac_prefix: Option<String>,
    /// The first and the last address.
    pub range: Option<(IpAddr, IpAddr)>,
    pub protocol: Protocol,
    pub port: u16,
    pub credentials: Vec<Credentials>,
    pub tags: Vec<(String, String)>,
    pub disregard: bool,
}

impl Filters {
    /// The entry with the longest matching MAC prefix, else the one with the narrowest matching range.
    /// Among equals `disregard` wins, then the first.
    pub fn select(&self, address: IpAddr, mac: Option<Mac>) -> Option<&Filter> {
        let digits = mac.map(Mac::to_hex);
        let rank = |filter: &Filter| {
            let width = match filter.range {
                Some((first, last)) if (first..=last).contains(&address) => bits(last) - bits(first),
                Some(_) => return None,
                None => u128::MAX,
            };
            let prefix = match (&filter.mac_prefix, &digits) {
                (Some(prefix), Some(digits)) => Some(digits.starts_with(prefix).then_some(prefix.len())?),
                _ => filter.range.map(|_| None)?,
            };
            Some((std::cmp::Reverse(prefix), width, !filter.disregard))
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
            protocol: Protocol::Redfish,
            port,
            credentials: vec![],
            tags: vec![],
            disregard: false,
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
        let filters = Filters { temporary_password: None, entries };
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
            let selected = filters.select([192, 0, 2, host].into(), mac.map(|mac| mac.parse().unwrap()));
            assert_eq!(selected.map(|filter| filter.port), expected, "{host} {mac:?}");
        }
    }
}
