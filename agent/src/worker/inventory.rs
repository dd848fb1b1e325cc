//! Folds what a BMC says of its hosts into its record.

use std::collections::BTreeMap;

use rackwright_bmc::System;
use rackwright_protocol::{
    bmc::Power,
    hardware::Identity,
    now,
    report::{Problem, ServerReport},
};

use super::{Worker, fault::Fault, scan};
use crate::record::{BmcRecord, ServerRecord};

impl Worker {
    pub(super) async fn take_inventory(&mut self) -> Result<(), Fault> {
        let systems = self.bmc()?.systems().await?;
        if systems.is_empty() {
            self.update(|record| record.reachable = true).await?;
            let message = "the BMC lists no host that it can power; if it is no server's BMC, give it a disregard filter";
            return Err(Fault::Blocked(Problem::new("NoHost", message)));
        }
        self.hand_over_if_known(&systems).await?;
        let mut hardware = BTreeMap::new();
        for system in &systems {
            hardware.insert(&system.path, self.bmc()?.hardware(&system.path).await?);
        }
        let stored = self.update(|record| {
            assign_slots(record, &systems);
            for server in &mut record.servers {
                if let Some(read) = hardware.remove(&server.facts.path) {
                    server.rescan |= scan::schedule::is_outdated(&server.facts, &read);
                    server.facts.hardware = Some(read);
                }
            }
            (record.inventoried, record.problem, record.reachable) = (Some(now()), None, true);
            // So that a setting which somebody changed is put right once a day.
            record.ntp_servers.clear();
        });
        Ok(stored.await?)
    }
}

/// Gives each system its slot: the one that it had, else the next. No slot is given up, since one
/// host of several may only be missing from this answer.
pub fn assign_slots(record: &mut BmcRecord, systems: &[System]) {
    // Firmware updates and a change of protocol rename the path of a BMC's only host.
    if let ([server], [system]) = (&mut record.servers[..], systems) {
        server.facts.path.clone_from(&system.path);
    }
    for system in systems {
        if let Some(server) = record.servers.iter_mut().find(|server| server.facts.path == system.path) {
            observe(server, system);
        } else if let Some(slot) = (0..=u8::MAX).find(|slot| record.server(*slot).is_none()) {
            let facts = ServerReport { slot, ..first_sight(system) };
            record.servers.push(ServerRecord { facts, ..ServerRecord::default() });
        }
    }
}

/// Takes in a fresh reading. Returns whether it is of another machine than before.
pub fn observe(server: &mut ServerRecord, system: &System) -> bool {
    let (facts, seen) = (&mut server.facts, system.identity.clone());
    let replaced = facts.identity.contradicts(&seen);
    if replaced {
        let ServerReport { identity, power, found_off, .. } = first_sight(system);
        (facts.identity, facts.power, facts.found_off, facts.hardware) = (identity, power, found_off, None);
        (server.cycle, server.media, facts.inspected) = (None, None, None);
        (facts.firmware.inventory, facts.firmware.scan) = (None, None);
        // The disks may have stayed with the chassis. The NIC cannot be relied on to have.
        facts.installed.iter_mut().for_each(|installed| installed.mac = None);
    } else {
        // BMCs drop fields for a while, such as when they start.
        let known = std::mem::take(&mut facts.identity);
        facts.identity = Identity {
            uuid: known.uuid.or(seen.uuid),
            manufacturer: seen.manufacturer.or(known.manufacturer),
            model: seen.model.or(known.model),
            serial: seen.serial.or(known.serial),
            sku: seen.sku.or(known.sku),
        };
        facts.power = system.power.or(facts.power);
        facts.led = system.led.or(facts.led);
    }
    replaced
}

fn first_sight(system: &System) -> ServerReport {
    ServerReport {
        path: system.path.clone(),
        identity: system.identity.clone(),
        power: system.power,
        found_off: system.power == Some(Power::Off),
        ..ServerReport::default()
    }
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::{
        BmcId,
        bmc::{Endpoint, Protocol},
    };

    use super::*;

    fn system(path: &str, serial: Option<&str>, power: Power) -> System {
        let identity = Identity { serial: serial.map(Into::into), ..Identity::default() };
        System { path: path.into(), identity, power: Some(power), led: None }
    }

    #[test]
    fn slots_and_first_impressions_last() {
        let endpoint = Endpoint { protocol: Protocol::Redfish, address: "192.0.2.7:443".parse().unwrap() };
        let mut record = BmcRecord::new(BmcId(1), endpoint);
        assign_slots(&mut record, &[system("/b", Some("B"), Power::On), system("/c", Some("C"), Power::Off)]);
        assign_slots(&mut record, &[system("/a", Some("A"), Power::Off), system("/b", None, Power::Off)]);
        let facts = record.servers.iter().map(|server| &server.facts);
        let seen: Vec<_> =
            facts.map(|facts| (facts.slot, facts.identity.serial.as_deref(), facts.found_off)).collect();
        assert_eq!(seen, [(0, Some("B"), false), (1, Some("C"), true), (2, Some("A"), true)]);

        assert!(observe(&mut record.servers[1], &system("/c", Some("other"), Power::On)));
        assert!(!record.servers[1].facts.found_off);
    }
}
