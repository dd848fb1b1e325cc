//! The ComputerSystem: power, boot override and the locator LED.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    inventory::{BIOS_VERSION, CHASSIS, CPU_MODEL, MANAGER, MANUFACTURER, MODEL},
    reply::{Fields, Outcome, Reply, healthy, link, nothing_else, require, resource, take},
};
use crate::{
    config::Firmware,
    model::{BootOverride, Server},
    truth::Power,
};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
enum Reset {
    On,
    ForceOff,
    GracefulShutdown,
    ForceRestart,
    GracefulRestart,
}

#[derive(PartialEq, Eq, Deserialize)]
enum Led {
    Lit,
    Blinking,
    Off,
}

fn modes(server: &Server) -> &'static [&'static str] {
    match server.profile.firmware {
        Firmware::Uefi => &["UEFI", "Legacy"],
        Firmware::Bios => &["Legacy"],
    }
}

pub fn led(server: &Server) -> &'static str {
    if server.led { "Lit" } else { "Off" }
}

pub fn document(server: &Server, path: &str) -> Value {
    let below = |name: &str| link(&format!("{path}/{name}"));
    let BootOverride { target, persistence, legacy } = server.boot_override;
    let mut body = json!({
        "SystemType": "Physical",
        "Manufacturer": MANUFACTURER,
        "Model": MODEL,
        "SerialNumber": server.identity.serial,
        "BiosVersion": BIOS_VERSION,
        "PowerState": server.power(),
        "IndicatorLED": led(server),
        "LocationIndicatorActive": server.led,
        "Status": healthy(),
        "Boot": {
            "BootSourceOverrideTarget": target,
            "BootSourceOverrideTarget@Redfish.AllowableValues": ["None", "Pxe", "Hdd"],
            "BootSourceOverrideEnabled": persistence,
            "BootSourceOverrideMode": if legacy { "Legacy" } else { modes(server)[0] },
            "BootSourceOverrideMode@Redfish.AllowableValues": modes(server),
        },
        "ProcessorSummary": {"Count": 1, "CoreCount": 32, "LogicalProcessorCount": 64, "Model": CPU_MODEL},
        "MemorySummary": {"TotalSystemMemoryGiB": 128},
        "Processors": below("Processors"),
        "Memory": below("Memory"),
        "Storage": below("Storage"),
        "EthernetInterfaces": below("EthernetInterfaces"),
        "Links": {"Chassis": [link(CHASSIS)], "ManagedBy": [link(MANAGER)]},
        "Actions": {"#ComputerSystem.Reset": {
            "target": format!("{path}/Actions/ComputerSystem.Reset"),
            "ResetType@Redfish.AllowableValues":
                ["On", "ForceOff", "GracefulShutdown", "ForceRestart", "GracefulRestart"],
        }},
    });
    if !server.profile.hide_uuid {
        body["UUID"] = json!(server.identity.uuid);
    }
    resource(path, "ComputerSystem.v1_13_0", "System", body)
}

pub fn reset(server: &mut Server, mut fields: Fields) -> Outcome {
    let reset: Reset = require(&mut fields, "ResetType")?;
    nothing_else(&fields)?;
    // As strict as the strictest BMCs: only `On` suits a host that is off, and suits no other.
    if (reset == Reset::On) == (server.power() == Power::On) {
        return Err(Reply::error(409, "ResourceInUse", &[]));
    }
    match reset {
        Reset::GracefulShutdown | Reset::GracefulRestart if server.profile.ignore_shutdown => {}
        Reset::On => server.set_power(Power::On),
        Reset::ForceOff | Reset::GracefulShutdown => server.set_power(Power::Off),
        Reset::ForceRestart | Reset::GracefulRestart => {
            server.set_power(Power::Off);
            server.set_power(Power::On);
        }
    }
    Ok(Reply::done())
}

/// The chassis shares the LED, but has no `Boot`.
pub fn patch(server: &mut Server, mut fields: Fields, has_boot: bool) -> Outcome {
    let boot = if has_boot { take(&mut fields, "Boot")? } else { None };
    let boot = boot.map(|boot| boot_override(server, boot)).transpose()?;
    let led = take::<Led>(&mut fields, "IndicatorLED")?.map(|led| led != Led::Off);
    let led = take(&mut fields, "LocationIndicatorActive")?.or(led);
    nothing_else(&fields)?;
    if let Some(boot) = boot {
        server.boot_override = boot;
        server.counters.boot_changes += 1;
    }
    server.led = led.unwrap_or(server.led);
    Ok(Reply::done())
}

fn boot_override(server: &Server, mut fields: Fields) -> Outcome<BootOverride> {
    const MODE: &str = "BootSourceOverrideMode";
    let old = server.boot_override;
    let new = BootOverride {
        target: take(&mut fields, "BootSourceOverrideTarget")?.unwrap_or(old.target),
        persistence: take(&mut fields, "BootSourceOverrideEnabled")?.unwrap_or(old.persistence),
        legacy: match take::<String>(&mut fields, MODE)? {
            Some(mode) if modes(server).contains(&mode.as_str()) => mode == "Legacy",
            Some(mode) => return Err(Reply::error(400, "PropertyValueNotInList", &[&mode, MODE])),
            None => old.legacy,
        },
    };
    nothing_else(&fields)?;
    Ok(new)
}
