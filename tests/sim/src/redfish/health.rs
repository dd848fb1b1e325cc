//! Fans, temperatures and power supplies.

use serde_json::{Value, json};

use super::{
    inventory::CHASSIS,
    reply::{collection, healthy, link, resource},
};
use crate::{
    model::{Server, health::Health},
    truth::Power,
};

/// Of the system and of the chassis.
pub fn roll_up(server: &Server) -> Value {
    json!({"State": "Enabled", "Health": server.health, "HealthRollup": server.health})
}

/// The chassis' children that [`sensors`] serves.
pub fn links(server: &Server) -> &'static [&'static str] {
    if server.profile.shape().subsystems {
        &["ThermalSubsystem", "PowerSubsystem", "EnvironmentMetrics", "Sensors"]
    } else {
        &["Thermal", "Power"]
    }
}

/// A fan's speed in RPM, and its status. The second fan takes the server's health.
fn fan(server: &Server, id: &str) -> (u32, Value) {
    let health = if id == "2" { server.health } else { Health::Ok };
    let speed = match (server.power(), health) {
        (Power::Off, _) | (_, Health::Critical) => 0,
        (_, Health::Warning) => 1200,
        (_, Health::Ok) => 6000,
    };
    (speed, json!({"State": "Enabled", "Health": health}))
}

/// `parts` is the path below the chassis.
pub fn sensors(server: &Server, path: &str, parts: &[&str]) -> Option<Value> {
    if !links(server).contains(parts.first()?) {
        return None;
    }
    let below = |name: &str| link(&format!("{path}/{name}"));
    let (inlet, cpu, watts) = if server.power() == Power::On { (22, 54, 310) } else { (22, 24, 12) };
    let member = |list: &str, index: usize, name: &str, mut body: Value| {
        body["@odata.id"] = format!("{path}#/{list}/{index}").into();
        body["MemberId"] = index.to_string().into();
        body["Name"] = name.into();
        if body["Status"].is_null() {
            body["Status"] = healthy();
        }
        body
    };
    let excerpt = |id: &str, reading: u32| json!({"DataSourceUri": format!("{CHASSIS}/Sensors/{id}"), "Reading": reading});
    let (schema, name, body) = match parts {
        ["Thermal"] => {
            let fans = [(0, "1"), (1, "2")].map(|(index, id)| {
                let (speed, status) = fan(server, id);
                let body = json!({"Reading": speed, "ReadingUnits": "RPM", "Status": status});
                member("Fans", index, &format!("Fan {id}"), body)
            });
            let temperatures = [(0, "Inlet Temp", "Intake", inlet), (1, "CPU 1 Temp", "CPU", cpu)].map(
                |(index, name, place, celsius)| {
                    let body = json!({"ReadingCelsius": celsius, "PhysicalContext": place});
                    member("Temperatures", index, name, body)
                },
            );
            let body = json!({"Fans": fans, "Temperatures": temperatures, "Status": roll_up(server)});
            ("Thermal.v1_6_0", "Thermal".into(), body)
        }
        ["Power"] => {
            let supplies = [0, 1].map(|index| {
                let body = json!({"PowerCapacityWatts": 800, "LastPowerOutputWatts": watts / 2});
                member("PowerSupplies", index, &format!("PSU {}", index + 1), body)
            });
            let control = member("PowerControl", 0, "System Power", json!({"PowerConsumedWatts": watts}));
            ("Power.v1_6_0", "Power".into(), json!({"PowerControl": [control], "PowerSupplies": supplies}))
        }
        ["ThermalSubsystem"] => {
            let body = json!({"Fans": below("Fans"), "ThermalMetrics": below("ThermalMetrics"), "Status": roll_up(server)});
            ("ThermalSubsystem.v1_0_0", "Thermal Subsystem".into(), body)
        }
        ["ThermalSubsystem", "ThermalMetrics"] => {
            let body = json!({
                "TemperatureSummaryCelsius": {"Intake": excerpt("inlet", inlet)},
                "TemperatureReadingsCelsius": [excerpt("inlet", inlet), excerpt("cpu", cpu)],
            });
            ("ThermalMetrics.v1_0_1", "Thermal Metrics".into(), body)
        }
        ["ThermalSubsystem", "Fans"] => return Some(collection(path, "Fan", [1, 2])),
        ["ThermalSubsystem", "Fans", id @ ("1" | "2")] => {
            let (speed, status) = fan(server, id);
            let body = json!({"SpeedPercent": {"Reading": speed / 120, "SpeedRPM": speed}, "Status": status});
            ("Fan.v1_1_0", format!("Fan {id}"), body)
        }
        ["PowerSubsystem"] => {
            let body = json!({"PowerSupplies": below("PowerSupplies"), "Status": healthy()});
            ("PowerSubsystem.v1_1_0", "Power Subsystem".into(), body)
        }
        ["PowerSubsystem", "PowerSupplies"] => return Some(collection(path, "PowerSupply", [1, 2])),
        ["PowerSubsystem", "PowerSupplies", id @ ("1" | "2")] => (
            "PowerSupply.v1_5_0",
            format!("PSU {id}"),
            json!({"PowerCapacityWatts": 800, "Status": healthy()}),
        ),
        ["EnvironmentMetrics"] => {
            let body =
                json!({"PowerWatts": excerpt("power", watts), "TemperatureCelsius": excerpt("inlet", inlet)});
            ("EnvironmentMetrics.v1_3_0", "Environment Metrics".into(), body)
        }
        ["Sensors"] => return Some(collection(path, "Sensor", ["inlet", "cpu", "power"])),
        ["Sensors", id] => {
            let (name, kind, units, reading) = match *id {
                "inlet" => ("Inlet Temp", "Temperature", "Cel", inlet),
                "cpu" => ("CPU 1 Temp", "Temperature", "Cel", cpu),
                "power" => ("System Power", "Power", "W", watts),
                _ => return None,
            };
            let body =
                json!({"Reading": reading, "ReadingType": kind, "ReadingUnits": units, "Status": healthy()});
            ("Sensor.v1_2_0", name.into(), body)
        }
        _ => return None,
    };
    Some(resource(path, schema, &name, body))
}
