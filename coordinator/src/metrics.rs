//! `/metrics`, in Prometheus' text format. It is drawn from the world at each scrape.

use kube::{Resource, ResourceExt};
use rackwright_api::Condition;
use rackwright_protocol::{
    UnixTime,
    bmc::Power,
    metrics::{Family, Page},
};

use crate::{
    conditions::READY,
    servers::Record,
    world::{Tag, World},
};

/// A reading that is older is left out, so that a graph shows a gap instead of a flat line.
const FRESH_SECONDS: u64 = 300;

const SYNCED: Family =
    ("rackwright_coordinator_ready", "gauge", "Whether the coordinator leads and has read the cluster.");
const OBJECTS: Family =
    ("rackwright_objects", "gauge", "Objects, by the status and the reason of their Ready condition.");
const EXPIRY: Family = (
    "rackwright_rack_certificate_expiry_timestamp_seconds",
    "gauge",
    "When the certificate of the rack's agent expires.",
);
const CONNECTED: Family = ("rackwright_rack_connected", "gauge", "Whether the rack's agent is connected.");
const FIRMWARE_SENT: Family = (
    "rackwright_firmware_sent_bytes_total",
    "counter",
    "Bytes of firmware packages sent to the rack's agent.",
);
const REACHABLE: Family =
    ("rackwright_server_bmc_up", "gauge", "Whether the agent can work with the server's BMC.");
const POWERED: Family = ("rackwright_server_powered_on", "gauge", "Whether the server is on.");
const HEALTH: Family =
    ("rackwright_server_health", "gauge", "The BMC's verdict: 0 is OK, 1 a warning, 2 critical.");
const TEMPERATURE: Family = ("rackwright_server_temperature_celsius", "gauge", "A sensor's reading.");
const WATTS: Family = ("rackwright_server_power_watts", "gauge", "The server's power draw.");
const LOGGED: Family =
    ("rackwright_server_log_entries_total", "counter", "New entries in the hardware's event log.");

fn count<K: Resource<DynamicType = ()>>(page: &mut Page, _: &K, conditions: &[Condition]) {
    let ready = rackwright_api::condition(conditions, READY);
    let (status, reason) = ready.map_or(("Unknown", ""), |ready| (&ready.status, &ready.reason));
    page.count(OBJECTS, &[("kind", &K::kind(&())), ("ready", status), ("reason", reason)]);
}

pub fn render(world: &World, now: UnixTime) -> String {
    let mut page = Page::default();
    page.add(SYNCED, &[], world.is_readable());
    macro_rules! count {
        ($($cache:ident),*) => {$(
            for object in world.$cache.all() {
                count(&mut page, object, object.status.as_ref().map_or(&[], |status| &status.conditions));
            }
        )*};
    }
    count!(racks, oobs, hosts, pools, inventories, clusters, demands, catalogs);
    for object in world.racks.all() {
        let rack = object.name_any();
        let agent = world.agents.get(&rack).filter(|agent| agent.connected);
        page.add(CONNECTED, &[("rack", &rack)], agent.is_some());
        page.add(FIRMWARE_SENT, &[("rack", &rack)], crate::link::sent_bytes(&rack) as f64);
        // From the status, since it matters most for a rack that has been silent since before this process began.
        if let Some(known) = object.status.as_ref().and_then(|status| status.agent.as_ref()) {
            page.add(EXPIRY, &[("rack", &rack)], known.certificate_expires.0.as_second() as f64);
        }
        let Some(agent) = agent else { continue };
        for (oob, record) in
            world.oobs.tagged(&Tag::Rack(rack.clone())).filter_map(|oob| Some((oob, Record::of(oob)?)))
        {
            let (namespace, name) = (oob.namespace().unwrap_or_default(), oob.name_any());
            let server = [("rack", rack.as_str()), ("namespace", &namespace), ("server", &name)];
            let bmc = agent.bmcs.get(&record.id.bmc).filter(|bmc| bmc.problem.is_none());
            page.add(REACHABLE, &server, bmc.is_some());
            let facts = bmc.and_then(|bmc| bmc.server(record.id.slot));
            let Some(facts) = facts.filter(|facts| !record.contradicts(&facts.identity)) else { continue };
            facts.power.into_iter().for_each(|power| page.add(POWERED, &server, power == Power::On));
            facts.health.iter().for_each(|(severity, _)| page.add(HEALTH, &server, *severity as u8));

            let readings = agent.readings.get(&record.id);
            let Some(readings) =
                readings.filter(|readings| now.saturating_sub(readings.taken) < FRESH_SECONDS)
            else {
                continue;
            };
            readings.power_watts.into_iter().for_each(|watts| page.add(WATTS, &server, watts));
            for (sensor, thousandths) in &readings.temperatures {
                page.add(
                    TEMPERATURE,
                    &[&server[..], &[("sensor", sensor)]].concat(),
                    f64::from(*thousandths) / 1000.0,
                );
            }
            for (severity, count) in ["ok", "warning", "critical"].into_iter().zip(readings.logged) {
                page.add(LOGGED, &[&server[..], &[("severity", severity)]].concat(), count as f64);
            }
        }
    }
    page.finish()
}
