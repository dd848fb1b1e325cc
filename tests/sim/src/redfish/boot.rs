//! The boot override.

use serde_json::{Value, json};

use super::{
    bios,
    reply::{Fields, Outcome, Reply, nothing_else, require, resource, take},
    system, tasks,
};
use crate::{
    config::{BootWrites, Firmware, MediaBoot},
    model::{
        BootOverride, BootTarget, Later, Persistence, Server,
        tasks::{TaskState, Work},
    },
};

const TARGET: &str = "BootSourceOverrideTarget";
const MODE: &str = "BootSourceOverrideMode";

fn modes(server: &Server) -> &'static [&'static str] {
    match server.profile.firmware {
        Firmware::Uefi => &["UEFI", "Legacy"],
        Firmware::Bios => &["Legacy"],
    }
}

fn targets(server: &Server) -> Vec<BootTarget> {
    use BootTarget::{BiosSetup, Cd, Hdd, None, Pxe, UsbCd};
    let usb = (server.profile.media_boot == MediaBoot::UsbCd).then_some(UsbCd);
    [None, Pxe, Hdd, Cd, BiosSetup].into_iter().chain(usb).collect()
}

fn only_at_settings(server: &Server) -> bool {
    server.profile.boot_writes == BootWrites::Settings
}

fn show(server: &Server, BootOverride { target, persistence, legacy }: BootOverride) -> Value {
    json!({
        TARGET: if target == BootTarget::Safe { BootTarget::Hdd } else { target },
        "BootSourceOverrideTarget@Redfish.AllowableValues": targets(server),
        "BootSourceOverrideEnabled": persistence,
        MODE: if legacy { "Legacy" } else { modes(server)[0] },
        "BootSourceOverrideMode@Redfish.AllowableValues": modes(server),
    })
}

pub fn extend_system(server: &Server, path: &str, system: &mut Value) {
    system["Boot"] =
        show(server, if only_at_settings(server) { server.boot_shown } else { server.boot_override });
    if only_at_settings(server) || server.profile.shape().jobs {
        system["@Redfish.Settings"] = bios::settings(server, path);
    }
}

/// The system's settings object. An iDRAC has one too, but it does not take an override's target.
pub fn settings(server: &Server, path: &str) -> Option<Value> {
    let boot = match only_at_settings(server) {
        true => show(server, server.boot_override),
        false if server.profile.shape().jobs => json!({"BootOrder": [], MODE: null}),
        false => return None,
    };
    Some(resource(path, "ComputerSystem.v1_13_0", "System", json!({"Boot": boot})))
}

pub fn patch_settings(server: &mut Server, mut fields: Fields) -> Outcome {
    bios::take_apply_time(server, &mut fields)?;
    let boot: Fields = require(&mut fields, "Boot")?;
    nothing_else(&fields)?;
    if !only_at_settings(server) && !boot.keys().eq([MODE]) {
        return Err(Reply::error(400, "PropertyNotWritable", &[TARGET]));
    }
    server.boot_override = parse(server, boot)?;
    server.counters.boot_changes += 1;
    Ok(Reply::done())
}

/// For a PATCH of the system itself.
pub fn write(server: &mut Server, fields: Fields) -> Outcome {
    let wanted = parse(server, fields)?;
    let reply = match server.profile.boot_writes {
        BootWrites::Settings => return Err(Reply::error(400, "PropertyNotWritable", &["Boot"])),
        BootWrites::Direct => {
            server.boot_override = wanted;
            Reply::done()
        }
        BootWrites::LateMs(delay) => {
            let task = server.tasks.open(Work::BootOverride, "Boot override", TaskState::Running).number;
            server.after(delay, Later::Boot { wanted, task });
            tasks::accepted(server, task)
        }
        BootWrites::Ignored => Reply { status: 202, ..Reply::done() },
    };
    server.counters.boot_changes += 1;
    Ok(reply)
}

fn parse(server: &Server, mut fields: Fields) -> Outcome<BootOverride> {
    let (old, shape) = (server.boot_override, server.profile.shape());
    system::not_in_post(server)?;
    let unsaid = if shape.reverts_to_once { Persistence::Once } else { old.persistence };
    let new = BootOverride {
        target: match take(&mut fields, TARGET)? {
            Some(target) if !targets(server).contains(&target) => {
                return Err(Reply::error(400, "PropertyValueError", &[TARGET]));
            }
            target => target.unwrap_or(old.target),
        },
        persistence: take(&mut fields, "BootSourceOverrideEnabled")?.unwrap_or(unsaid),
        legacy: match take::<String>(&mut fields, MODE)? {
            Some(mode) if modes(server).contains(&mode.as_str()) => mode == "Legacy",
            Some(mode) => return Err(Reply::error(400, "PropertyValueNotInList", &[&mode, MODE])),
            None if server.profile.boot_needs_mode => {
                return Err(Reply::error(400, "PropertyMissing", &[MODE]));
            }
            None => old.legacy,
        },
    };
    nothing_else(&fields)?;
    Ok(new)
}
