//! Turns what `lcmctl import` stored into filters, each for one BMC.

use std::collections::BTreeSet;

use rackwright_api::unit::{self, MAX_UNITS, Unit};
use rackwright_protocol::{
    bmc::Credentials,
    filters::{Filter, Filters},
    hardware::MAX_TEXT,
    report::Problem,
    text,
};

use super::filters::MAX_SERVICES;
use crate::world::World;

/// The OOB's tag, to compare with the serial number that the BMC gives.
const TAG: &str = "deliveredSerial";
const MAX_FILTERS: usize = 4 * MAX_UNITS;

/// A unit that cannot be used costs the others nothing.
pub fn add(world: &World, namespace: &str, rack: &str, filters: &mut Filters) -> Result<(), Problem> {
    let name = unit::secret_name(rack);
    let invalid = |why: String| {
        let remedy = "run `lcmctl import --replace` with a whole list";
        Problem::new("UnitsInvalid", format!("the Secret {name} is not used in full, since {why}; {remedy}"))
    };
    let stored =
        world.secrets.get(namespace, &name).into_iter().flat_map(|secret| secret.data.iter().flatten());
    // serde's message could quote a password.
    let read = stored.map(|(key, json)| {
        serde_json::from_slice(&json.0).map_err(|_| format!("its key {key} holds no unit"))
    });
    let (units, unread): (Vec<_>, Vec<_>) = read.partition(Result::is_ok);
    let (added, fault) = expand(&units.into_iter().flatten().collect::<Vec<Unit>>(), &filters.entries);
    // In front, since the first wins among equals.
    filters.entries.splice(..0, added);
    unread.into_iter().find_map(Result::err).or(fault).map_or(Ok(()), |why| Err(invalid(why)))
}

/// Also returns why a unit was left out.
fn expand(units: &[Unit], general: &[Filter]) -> (Vec<Filter>, Option<String>) {
    let wanted = general.iter().filter(|filter| !filter.disregard);
    let prefixes: BTreeSet<&String> = wanted.filter_map(|filter| filter.mac_prefix.as_ref()).collect();
    let mut services: BTreeSet<_> = general.iter().map(|filter| (filter.protocol, filter.port)).collect();
    let (mut added, mut fault) = (Vec::new(), None);
    for unit in units {
        let service = (unit.protocol, unit.port);
        if services.len() >= MAX_SERVICES && !services.contains(&service) {
            fault = Some(format!("{} makes more than {MAX_SERVICES} pairs of protocol and port", unit.key()));
            continue;
        }
        services.insert(service);
        let before = added.len();
        let mut add = |mac_prefix: Option<String>, has_address: bool| {
            added.push(Filter {
                mac_prefix,
                range: unit.address.filter(|_| has_address).map(|address| (address, address)),
                vendor: None,
                protocol: unit.protocol,
                port: unit.port,
                credentials: vec![Credentials::new(&unit.username, unit.password.expose())],
                tags: vec![(TAG.into(), text::clean(&unit.serial, MAX_TEXT))],
                disregard: false,
            });
        };
        match (unit.mac.map(|mac| mac.to_hex()), unit.address) {
            (None, None) => fault = Some(format!("{} has no MAC and no address", unit.key())),
            (Some(mac), None) => add(Some(mac), false),
            // At any address, and at its own also where a router hides the MAC.
            (Some(mac), Some(_)) => {
                [false, true].into_iter().for_each(|has_address| add(Some(mac.clone()), has_address))
            }
            // A MAC prefix wins over an address, so the address is given with each.
            (None, Some(_)) => {
                prefixes
                    .iter()
                    .map(|prefix| Some((*prefix).clone()))
                    .chain([None])
                    .for_each(|prefix| add(prefix, true));
            }
        }
        if added.len() > MAX_FILTERS {
            added.truncate(before);
            fault = Some(format!("its units make over {MAX_FILTERS} filters; give their MACs"));
        }
    }
    (added, fault)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_units_password_goes_to_that_unit_and_no_other() {
        let file = "macPrefixes:
- {macPrefix: '02', protocol: Redfish, defaultCredentials: [{username: a, password: general}]}
- {macPrefix: '02:ff', disregard: true}";
        let mut filters = super::super::filters::parse(file.as_bytes()).unwrap().filters;
        let unit = |password: &str, mac: Option<&str>, address: Option<&str>| {
            let unit = json!({"serial": "S", "mac": mac, "address": address, "username": "a", "password": password, "protocol": filters.entries[0].protocol, "port": 443});
            serde_json::from_value(unit).unwrap()
        };
        let units = [
            unit("by-mac", Some("02:00:00:00:00:01"), None),
            unit("by-address", None, Some("192.0.2.2")),
            unit("by-both", Some("02:00:00:00:00:03"), Some("192.0.2.3")),
        ];
        let (added, fault) = expand(&[&[unit("", None, None)], &units[..]].concat(), &filters.entries);
        assert!(fault.unwrap().contains("no MAC and no address"));
        filters.entries.splice(..0, added);
        for (last, mac, expected) in [
            (9, Some("02:00:00:00:00:01"), Some("by-mac")),
            (9, None, None),
            (2, None, Some("by-address")),
            (2, Some("02:00:00:00:00:09"), Some("by-address")),
            (2, Some("04:00:00:00:00:09"), Some("by-address")),
            (2, Some("02:ff:00:00:00:09"), None),
            (3, None, Some("by-both")),
            (9, Some("02:00:00:00:00:03"), Some("by-both")),
            (3, Some("02:00:00:00:00:09"), Some("general")),
        ] {
            let chosen = filters.select([192, 0, 2, last].into(), mac.map(|mac| mac.parse().unwrap()), None);
            let password =
                chosen.and_then(|filter| Some(filter.credentials.first()?.password.expose().as_str()));
            assert_eq!(password, expected, "{last} {mac:?}");
        }
    }
}
