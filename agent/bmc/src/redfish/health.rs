//! A host's state, temperatures and power draw.

use rackwright_protocol::health::{Health, Severity};
use serde_json::Value;

use super::{client::Client, json::Json, link, systems::is_shared};
use crate::{Error, health::Findings, placeholder};

impl Client {
    pub async fn health(&mut self, path: &str) -> Result<Health, Error> {
        let system = self.get(path).await?;
        let chassis = self.chassis_of(path, &system).await?;
        let chassis = self.get_leniently(chassis).await?;
        let thermal = self.get_leniently(self.follow(&chassis["Thermal"])).await?;
        let power = self.get_leniently(self.follow(&chassis["Power"])).await?;

        let mut findings = Findings::default();
        summaries(&mut findings, &system);
        let lists = [&thermal["Temperatures"], &thermal["Fans"], &power["PowerSupplies"], &power["Voltages"]];
        for part in lists.into_iter().flat_map(Json::items) {
            judge(&mut findings, &name(part), part);
        }
        temperatures(&mut findings, &thermal["Temperatures"], "ReadingCelsius");
        if !thermal.is_object() {
            let subsystem = self.get_leniently(self.follow(&chassis["ThermalSubsystem"])).await?;
            judge(&mut findings, "Cooling", &subsystem);
            let metrics = self.get_leniently(self.follow(&subsystem["ThermalMetrics"])).await?;
            temperatures(&mut findings, &metrics["TemperatureReadingsCelsius"], "Reading");
        }

        // Later entries are subsystems.
        let total = power["PowerControl"].items().first();
        let mut watts = total.and_then(|total| total["PowerConsumedWatts"].positive());
        if watts.is_none() || findings.0.temperatures.is_empty() {
            let metrics = self.get_leniently(self.follow(&chassis["EnvironmentMetrics"])).await?;
            watts = watts.or(metrics["PowerWatts"]["Reading"].positive());
            if findings.0.temperatures.is_empty() {
                temperatures(&mut findings, &metrics["TemperatureCelsius"], "Reading");
            }
        }

        // The whole is named only where no part explains its state.
        for (name, whole) in [("System", &system), ("Chassis", &chassis)] {
            if severity(whole) > findings.0.overall {
                judge(&mut findings, name, whole);
            }
        }
        Ok(Health { power_watts: watts.filter(|_| !is_shared(&chassis)), ..findings.0 })
    }

    /// The linked one, else the only one, else the one with the system's id, as on Cray blades.
    async fn chassis_of(&mut self, path: &str, system: &Value) -> Result<Option<String>, Error> {
        if let Some(linked) = self.linked_chassis(system) {
            return Ok(Some(linked));
        }
        let all = self.members_leniently(self.root.chassis.clone()).await?;
        let is_sole = all.len() == 1;
        Ok(all.into_iter().find(|it| is_sole || link::last_segment(it) == link::last_segment(path)))
    }
}

pub fn parse_severity(word: &Value) -> Option<Severity> {
    match word.as_str()?.to_ascii_lowercase().as_str() {
        "ok" => Some(Severity::Ok),
        "warning" => Some(Severity::Warning),
        "critical" => Some(Severity::Critical),
        _ => None,
    }
}

fn severity(part: &Value) -> Option<Severity> {
    // iLO 4 spells it the third way.
    let said = ["Health", "HealthRollup", "HealthRollUp"].map(|key| parse_severity(&part["Status"][key]));
    said.into_iter().max().flatten().filter(|_| !part.is_absent())
}

fn judge(findings: &mut Findings, name: &str, part: &Value) {
    if let Some(severity) = severity(part) {
        findings.part(name, severity);
    }
}

fn summaries(findings: &mut Findings, system: &Value) {
    judge(findings, "Processors", &system["ProcessorSummary"]);
    judge(findings, "Memory", &system["MemorySummary"]);
    for (name, part) in system["Oem"]["Hpe"]["AggregateHealthStatus"].as_object().into_iter().flatten() {
        if let Some(name) = placeholder::meaningful(name) {
            judge(findings, &name, part);
        }
    }
}

fn name(part: &Value) -> String {
    let named = ["Name", "FanName", "DeviceName"].iter().find_map(|key| part[key].text());
    let source = || placeholder::meaningful(link::last_segment(part["DataSourceUri"].as_str()?));
    named.or_else(source).or_else(|| part["MemberId"].text()).unwrap_or_else(|| "Unnamed".into())
}

fn temperatures(findings: &mut Findings, sensors: &Value, key: &str) {
    // A sensor that is absent or off often reads 0.
    for sensor in sensors.items().iter().filter(|it| !it.is_absent() && it["Status"]["State"] != "Disabled") {
        let reading = &sensor[key];
        if let Some(celsius) = reading.as_f64().or_else(|| reading.as_str()?.trim().parse().ok()) {
            findings.temperature(&name(sensor), celsius);
        }
    }
}
