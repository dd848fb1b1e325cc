//! Decides when a server's firmware is scanned, and folds the result into its record.

use rackwright_protocol::{
    ServerId, UnixTime,
    bmc::Fingerprint,
    firmware::{BIOS, BMC, Inventory, Orders, Scan},
    hardware::Hardware,
    report::{Problem, ServerReport},
    version,
};

use crate::record::ServerRecord;

pub fn is_requested(server: &ServerRecord, orders: &Orders) -> bool {
    let answered = server.facts.firmware.scan.as_ref().and_then(|scan| scan.request);
    orders.scan_request.is_some_and(|request| Some(request) != answered)
}

/// Seconds until the next scan.
pub fn wait(id: ServerId, server: &ServerRecord, orders: &Orders, retry_seconds: u64, now: UnixTime) -> u64 {
    let Some(last) = server.facts.firmware.scan.as_ref().filter(|_| !is_requested(server, orders)) else {
        return 0;
    };
    let period = orders.scan_period_seconds.max(1);
    let Fingerprint([a, b, c, d, ..]) = Fingerprint::of(id.to_string().as_bytes());
    let jitter = u64::from(u32::from_be_bytes([a, b, c, d])) % (period / 10 + 1);
    let pause = match last.failure {
        Some(_) => retry_seconds.min(period),
        None if server.rescan => 0,
        None => period - jitter,
    };
    // The clock may have been set back.
    pause.saturating_sub(now.abs_diff(last.time))
}

pub fn conclude(
    server: &mut ServerRecord,
    request: Option<u64>,
    result: Result<Inventory, Problem>,
    now: UnixTime,
) {
    let failure = result.map(|inventory| take_in(&mut server.facts, inventory)).err();
    (server.facts.firmware.scan, server.rescan) = (Some(Scan { time: now, request, failure }), false);
}

/// A version that has changed also goes to `hardware`, which the BMC may spell in another way.
pub fn take_in(facts: &mut ServerReport, inventory: Inventory) {
    if let Some((hardware, before)) = facts.hardware.as_mut().zip(facts.firmware.inventory.as_ref()) {
        for (name, shown) in [(BIOS, &mut hardware.bios_version), (BMC, &mut hardware.bmc_version)] {
            let changed = running(&inventory, name).filter(|new| running(before, name) != Some(new));
            if let Some(new) =
                changed.filter(|new| shown.as_ref().is_none_or(|shown| !version::same(shown, new)))
            {
                *shown = Some(new.into());
            }
        }
    }
    facts.firmware.inventory = Some(inventory);
}

/// Whether a fresh reading shows a change of firmware that the last scan has missed.
pub fn is_outdated(facts: &ServerReport, read: &Hardware) -> bool {
    let Some((known, inventory)) = facts.hardware.as_ref().zip(facts.firmware.inventory.as_ref()) else {
        return false;
    };
    [(BIOS, &known.bios_version, &read.bios_version), (BMC, &known.bmc_version, &read.bmc_version)]
        .into_iter()
        .any(|(name, known, read)| {
            read != known && read.as_ref().is_some_and(|read| !inventory.runs(name, read))
        })
}

fn running<'a>(inventory: &'a Inventory, name: &str) -> Option<&'a str> {
    inventory.components.iter().find(|component| component.name == name)?.version.as_deref()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rackwright_protocol::{BmcId, firmware::Component};

    use super::*;

    const DAY: u64 = 86_400;

    fn bios(version: &str) -> Inventory {
        let component =
            Component { name: BIOS.into(), version: Some(version.into()), ..Component::default() };
        Inventory { components: vec![component], ..Inventory::default() }
    }

    fn waits(bmc: u64, server: &ServerRecord, scan_request: Option<u64>, now: UnixTime) -> u64 {
        let orders = Orders { scan_period_seconds: DAY, scan_request, flash: None };
        wait(ServerId { bmc: BmcId(bmc), slot: 0 }, server, &orders, 300, now)
    }

    #[test]
    fn servers_spread_over_the_last_tenth_of_the_period() {
        let mut server = ServerRecord::default();
        assert_eq!(waits(1, &server, None, 1000), 0);
        conclude(&mut server, None, Ok(bios("1")), 1000);
        let all: BTreeSet<u64> = (0..100).map(|bmc| waits(bmc, &server, None, 1000)).collect();
        assert!(all.len() > 90 && all.iter().all(|wait| (DAY * 9 / 10..=DAY).contains(wait)));
        assert_eq!(waits(1, &server, None, 1010) + 10, waits(1, &server, None, 1000));
    }

    #[test]
    fn each_new_request_is_answered_once_and_a_failure_keeps_the_inventory() {
        let mut server = ServerRecord::default();
        conclude(&mut server, Some(5), Ok(bios("1")), 1000);
        assert_eq!(
            [Some(5), None, Some(4)].map(|request| waits(1, &server, request, 1000) == 0),
            [false, false, true]
        );
        conclude(&mut server, Some(4), Err(Problem::new("BmcBusy", "")), 2000);
        assert_eq!((waits(1, &server, Some(4), 2100), waits(1, &server, Some(6), 2100)), (200, 0));
        assert_eq!(server.facts.firmware.inventory, Some(bios("1")));
    }

    #[test]
    fn scan_and_hardware_follow_each_others_changes_and_not_their_spelling() {
        let shows = |version: &str| Hardware { bios_version: Some(version.into()), ..Hardware::default() };
        let mut server = ServerRecord::default();
        server.facts.hardware = Some(shows("P1-one"));
        (0..2).for_each(|_| conclude(&mut server, None, Ok(bios("1")), 1000));
        assert_eq!(server.facts.hardware, Some(shows("P1-one")));
        assert_eq!(
            ["P1-one", "1", "P1-two"].map(|read| is_outdated(&server.facts, &shows(read))),
            [false, false, true]
        );

        server.rescan = true;
        assert_eq!(waits(1, &server, None, 1000), 0);
        conclude(&mut server, None, Ok(bios("2")), 1000);
        assert_eq!((server.facts.hardware, server.rescan), (Some(shows("2")), false));
    }
}
