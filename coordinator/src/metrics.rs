//! `/metrics`, in Prometheus' text format. It is drawn from the world at each scrape.

use std::collections::BTreeMap;

use kube::ResourceExt;
use rackwright_protocol::{UnixTime, bmc::Power, hardware::MAX_TEXT, text};

use crate::{
    servers::Record,
    world::{Tag, World},
};

/// A reading that is older is left out, so that a graph shows a gap instead of a flat line.
const FRESH_SECONDS: u64 = 300;

/// Name, type and help.
type Family = (&'static str, &'static str, &'static str);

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

#[derive(Default)]
struct Page(BTreeMap<Family, BTreeMap<String, f64>>);

impl Page {
    fn add(&mut self, family: Family, labels: &[(&str, &str)], value: impl Into<f64>) {
        let quoted = |value| text::clean(value, 2 * MAX_TEXT).replace('\\', r"\\").replace('"', "\\\"");
        let labels: Vec<String> =
            labels.iter().map(|(name, value)| format!("{name}=\"{}\"", quoted(value))).collect();
        self.0.entry(family).or_default().insert(labels.join(","), value.into());
    }

    fn finish(self) -> String {
        let family = |((name, kind, help), samples): (Family, BTreeMap<String, f64>)| {
            let lines: String =
                samples.iter().map(|(labels, value)| format!("{name}{{{labels}}} {value}\n")).collect();
            format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{lines}")
        };
        self.0.into_iter().map(family).collect()
    }
}

pub fn render(world: &World, now: UnixTime) -> String {
    let mut page = Page::default();
    for rack in world.racks.all().map(ResourceExt::name_any) {
        let agent = world.agents.get(&rack).filter(|agent| agent.connected);
        page.add(CONNECTED, &[("rack", &rack)], agent.is_some());
        page.add(FIRMWARE_SENT, &[("rack", &rack)], crate::link::sent_bytes(&rack) as f64);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sensors_name_cannot_forge_a_sample() {
        let mut page = Page::default();
        page.add(WATTS, &[("sensor", "a\"} 1\nb\\")], 2);
        assert_eq!(
            page.finish().lines().skip(2).collect::<Vec<_>>(),
            [r#"rackwright_server_power_watts{sensor="a\"} 1 b\\"} 2"#]
        );
    }
}
