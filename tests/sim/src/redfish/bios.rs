//! BIOS attributes, and their settings object.

use serde_json::{Value, json};

use super::{
    dell,
    reply::{Fields, Outcome, Reply, link, nothing_else, require, resource, take},
    system, tasks,
};
use crate::model::{
    Server,
    bios::{Attributes, Bios},
    tasks::Work,
};

/// The annotation that leads from the resource at `path` to its settings object.
pub fn settings(server: &Server, path: &str) -> Value {
    let shape = server.profile.shape();
    let object = link(&format!("{path}/{}", shape.settings));
    let mut settings = json!({"@odata.type": "#Settings.v1_3_5.Settings", "SettingsObject": object});
    if shape.jobs {
        settings["SupportedApplyTimes"] = json!(["OnReset"]);
    }
    settings
}

/// Whether the request names an apply time, which only a BMC that lists some knows.
pub fn take_apply_time(server: &Server, fields: &mut Fields) -> Outcome<bool> {
    if !server.profile.shape().jobs {
        return Ok(false);
    }
    let Some(mut preference) = take::<Fields>(fields, "@Redfish.SettingsApplyTime")? else {
        return Ok(false);
    };
    match require::<String>(&mut preference, "ApplyTime")?.as_str() {
        "OnReset" => Ok(true),
        other => Err(Reply::error(400, "PropertyValueNotInList", &[other, "ApplyTime"])),
    }
}

/// `parts` is the path below `Bios`.
pub fn document(server: &Server, path: &str, parts: &[&str]) -> Option<Value> {
    let shape = server.profile.shape();
    let (name, body) = match parts {
        [] => (
            "Current",
            json!({"Attributes": server.bios.current(), "@Redfish.Settings": settings(server, path)}),
        ),
        [id] if *id == shape.settings => {
            let mut attributes = if shape.whole_settings { server.bios.current() } else { Attributes::new() };
            attributes.extend(server.bios.pending.clone());
            let mut body = json!({"Attributes": attributes});
            if shape.jobs {
                body["Oem"] = json!({"Dell": {"Jobs": link(dell::JOBS)}});
            }
            ("Pending", body)
        }
        _ => return None,
    };
    Some(resource(path, "Bios.v1_2_1", &format!("BIOS {name} Settings"), body))
}

pub fn patch(server: &mut Server, mut fields: Fields) -> Outcome {
    system::not_in_post(server)?;
    let scheduled = take_apply_time(server, &mut fields)?;
    let wanted: Attributes = take(&mut fields, "Attributes")?.unwrap_or_default();
    nothing_else(&fields)?;
    for (name, value) in &wanted {
        Bios::check(name, value).map_err(|id| Reply::error(400, id, &[name]))?;
    }
    if server.tasks.scheduled(Work::BiosSettings).is_some() {
        return Err(dell::already_committed());
    }
    let current = server.bios.current();
    server.bios.pending.extend(wanted);
    server.bios.pending.retain(|name, value| current[name] != *value);
    if scheduled {
        let job = dell::schedule_bios(server)?;
        return Ok(tasks::accepted(server, job));
    }
    Ok(Reply::done())
}
