//! The ComputerSystem, with its power and locator LED, and the manager's reset.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    board, boot, health,
    inventory::{CHASSIS, CPU_MODEL, MANAGER},
    reply::{Fields, Outcome, Reply, link, nothing_else, require, resource, take},
    software,
};
use crate::{
    config::{GpuPlace, ResetType},
    firmware::ids,
    model::{PowerChange, Server},
    truth::{Led, Phase, Power},
    vendors::LedStyle,
};

#[derive(Deserialize)]
enum IndicatorLed {
    Lit,
    Blinking,
    Off,
}

/// Adds what the system and the chassis both show.
pub fn describe(server: &Server, body: &mut Value) {
    let (shape, identity) = (server.profile.shape(), &server.identity);
    body["Manufacturer"] = shape.manufacturer.into();
    body["Model"] = json!(server.profile.model);
    if shape.machine_type_in_sku {
        body["SKU"] = format!("{}CTO1WW", ids::machine_type(&server.profile.model)).into();
    }
    body["SerialNumber"] = json!(identity.serial);
    if shape.serial_in_sku {
        body["SKU"] = json!(identity.serial);
        body["SerialNumber"] = format!("BOARD{}", identity.macs[0].to_hex().to_uppercase()).into();
    }
    body["PowerState"] = match (server.power(), server.power_under_way()) {
        (Power::Off, Some(PowerChange::On)) => json!("PoweringOn"),
        (Power::On, Some(PowerChange::Off)) => json!("PoweringOff"),
        (power, _) => json!(power),
    };
    body["Status"] = health::roll_up(server);
    if shape.led != LedStyle::LocationIndicator {
        body["IndicatorLED"] = json!(match (server.led, shape.led == LedStyle::LitAtRest) {
            (Led::Off, false) => "Off",
            (Led::Off, true) | (Led::On, false) => "Lit",
            (Led::On, true) | (Led::Blinking, _) => "Blinking",
        });
    }
    if shape.led != LedStyle::IndicatorLed {
        body["LocationIndicatorActive"] = json!(server.led != Led::Off);
    }
}

pub fn document(server: &Server, path: &str) -> Value {
    let below = |name: &str| link(&format!("{path}/{name}"));
    let shape = server.profile.shape();
    let mut reset = json!({"target": format!("{path}/Actions/ComputerSystem.Reset")});
    if shape.action_info {
        reset["@Redfish.ActionInfo"] = format!("{path}/ResetActionInfo").into();
    } else {
        reset["ResetType@Redfish.AllowableValues"] = json!(server.profile.reset_types);
    }
    let mut body = json!({
        "SystemType": "Physical",
        "BiosVersion": software::bios_version(server),
        "Bios": below("Bios"),
        "ProcessorSummary": {"Count": 1, "CoreCount": 32, "LogicalProcessorCount": 64, "Model": CPU_MODEL},
        "MemorySummary": {"TotalSystemMemoryGiB": 128},
        "Processors": below("Processors"),
        "Memory": below("Memory"),
        "Storage": below("Storage"),
        "SecureBoot": below("SecureBoot"),
        "EthernetInterfaces": below("EthernetInterfaces"),
        "Links": {"Chassis": [link(CHASSIS)], "ManagedBy": [link(MANAGER)]},
        "Actions": {"#ComputerSystem.Reset": reset},
    });
    describe(server, &mut body);
    boot::extend_system(server, path, &mut body);
    if shape.jobs {
        body["Oem"]["Dell"]["DellSystem"]["SystemID"] = ids::model_number(&server.profile.model).into();
    }
    if server.profile.gpu_place == GpuPlace::PcieDevices {
        body["PCIeDevices"] = board::device_links(server);
    }
    if super::owner(server, shape.log.0) == "Systems" {
        body["LogServices"] = below("LogServices");
    }
    if super::owner(server, shape.media.0) == "Systems" {
        body["VirtualMedia"] = below("VirtualMedia");
    }
    if !server.profile.hide_uuid {
        body["UUID"] = json!(server.identity.uuid);
    }
    resource(path, "ComputerSystem.v1_13_0", "System", body)
}

pub fn reset_info(server: &Server, path: &str) -> Value {
    let types = &server.profile.reset_types;
    let parameter =
        json!({"Name": "ResetType", "Required": true, "DataType": "String", "AllowableValues": types});
    resource(path, "ActionInfo.v1_1_2", "Reset Action Info", json!({"Parameters": [parameter]}))
}

pub fn reset(server: &mut Server, mut fields: Fields) -> Outcome {
    use ResetType::{ForceOff, ForceOn, ForceRestart, GracefulRestart, GracefulShutdown, On, PowerCycle};
    let reset: ResetType = require(&mut fields, "ResetType")?;
    nothing_else(&fields)?;
    if !server.profile.reset_types.contains(&reset) {
        let args = [&format!("{reset:?}"), "ResetType", "ComputerSystem.Reset"];
        return Err(Reply::error(400, "ActionParameterValueNotInList", &args));
    }
    // As strict as the strictest BMCs: only powering on suits a host that is off, and suits no other.
    if matches!(reset, On | ForceOn) == (server.power() == Power::On) {
        return Err(Reply::error(409, "ResourceInUse", &[]));
    }
    let change = match reset {
        On | ForceOn if server.has_just_gone_off() => return Err(Reply::error(409, "ResourceInUse", &[])),
        On | ForceOn => PowerChange::On,
        ForceOff | GracefulShutdown => PowerChange::Off,
        ForceRestart | GracefulRestart | PowerCycle => PowerChange::Restart,
    };
    server.request_power(change, matches!(reset, GracefulShutdown | GracefulRestart));
    Ok(Reply::done())
}

pub fn reset_manager(server: &mut Server, mut fields: Fields) -> Outcome {
    if !matches!(
        take(&mut fields, "ResetType")?,
        None | Some(ResetType::GracefulRestart | ResetType::ForceRestart)
    ) {
        return Err(Reply::error(400, "PropertyValueError", &["ResetType"]));
    }
    nothing_else(&fields)?;
    server.restart_bmc();
    Ok(Reply::done())
}

/// The chassis shares the LED, but has no `Boot`.
pub fn patch(server: &mut Server, mut fields: Fields, has_boot: bool) -> Outcome {
    let boot = if has_boot { take(&mut fields, "Boot")? } else { None };
    let led = led(server.profile.shape().led, &mut fields)?;
    nothing_else(&fields)?;
    let reply = boot.map_or(Ok(Reply::done()), |boot| boot::write(server, boot))?;
    if let Some(led) = led {
        server.set_led(led);
    }
    Ok(reply)
}

pub fn not_in_post(server: &Server) -> Outcome<()> {
    match (server.profile.shape().refusal_in_post, server.phase) {
        (Some(id), Phase::Firmware) => Err(Reply::error(400, id, &[])),
        _ => Ok(()),
    }
}

/// Leaves a property that this style lacks in `fields`.
fn led(style: LedStyle, fields: &mut Fields) -> Outcome<Option<Led>> {
    let mut led = None;
    if style != LedStyle::LocationIndicator {
        led = take(fields, "IndicatorLED")?.map(|wanted| match wanted {
            IndicatorLed::Lit if style != LedStyle::LitAtRest => Led::On,
            IndicatorLed::Lit | IndicatorLed::Off => Led::Off,
            IndicatorLed::Blinking => Led::Blinking,
        });
    }
    if style != LedStyle::IndicatorLed {
        led = take(fields, "LocationIndicatorActive")?.map(|on| if on { Led::On } else { Led::Off }).or(led);
    }
    Ok(led)
}
