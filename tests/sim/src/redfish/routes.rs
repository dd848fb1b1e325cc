//! Which path shows and does what, for a caller who has logged in.

use serde_json::Value;

use super::{
    Caller, Request, accounts, bios, board, boot, dell, fields, health, inventory, log, media, missing,
    network, not_allowed, owner, paths, quirks,
    reply::{Outcome, require},
    sessions, software, system, tasks, update,
};
use crate::{
    config::GpuPlace,
    firmware::Way,
    model::{Server, users::Role},
    vendors::MediaStyle,
};

pub(super) fn route(server: &mut Server, caller: Caller, request: &Request) -> Outcome {
    if let Some(way) = update::upload_way(server, request.method, request.path) {
        return caller.needs(Role::Administrator).and_then(|()| update::upload(server, way, request));
    }
    let shape = server.profile.shape();
    let asked = request.path.trim_end_matches('/');
    let missing = || missing(asked);
    let path = &*paths::inward(server, asked).ok_or_else(missing)?;
    let parts: Vec<&str> = path.split('/').collect();
    let ["", "redfish", "v1", ref parts @ ..] = *parts else { return Err(missing()) };
    if request.method == "POST"
        && let Some(outcome) = action(server, caller, request, parts).transpose()
    {
        return outcome;
    }

    let document = document(server, request, path, parts)?.ok_or_else(missing)?;
    let slot = |id: &str| id.parse().map_err(|_| missing());
    match (request.method, parts) {
        ("GET" | "HEAD", _) => {
            let reply = quirks::present(&server.profile, request, document);
            // Clients learn from this that a drive without actions takes a PATCH.
            let is_patched = shape.media.1 == MediaStyle::Patch && parts.ends_with(&["VirtualMedia", "CD"]);
            Ok(if is_patched { reply.with("allow", "GET, HEAD, PATCH".into()) } else { reply })
        }
        ("PATCH", _) => {
            let precondition = quirks::precondition(
                &server.profile,
                &quirks::etag(&server.profile, &document),
                request.if_match,
            );
            let as_role = |role| caller.needs(role).and(precondition).and_then(|()| fields(request));
            match parts {
                ["Systems" | "Chassis", "1"] => {
                    system::patch(server, as_role(Role::Operator)?, parts[0] == "Systems")
                }
                ["Systems", "1", id] if *id == shape.settings => {
                    boot::patch_settings(server, as_role(Role::Operator)?)
                }
                ["Systems", "1", "Bios", _] => bios::patch(server, as_role(Role::Operator)?),
                ["UpdateService"] => update::patch(server, as_role(Role::Administrator)?),
                ["Managers", "1", "NetworkProtocol"] => network::patch(server, as_role(Role::Administrator)?),
                ["Managers", "1", "Oem", "Dell", "DellAttributes", _] => {
                    dell::patch_attributes(server, as_role(Role::Administrator)?)
                }
                [_, "1", "VirtualMedia", "CD"] => media::patch(server, as_role(Role::Operator)?),
                ["AccountService", "Accounts", id] => {
                    accounts::patch(server, caller, slot(id)?, as_role(Role::ReadOnly)?)
                }
                _ => Err(not_allowed()),
            }
        }
        ("POST", ["AccountService", "Accounts"]) => accounts::create(server, caller, fields(request)?),
        ("DELETE", ["AccountService", "Accounts", id]) => accounts::delete(server, caller, slot(id)?),
        ("DELETE", ["SessionService", "Sessions", id]) => {
            sessions::log_out(server, caller, id.parse().map_err(|_| missing())?)
        }
        ("DELETE", ["Managers", "1", "Oem", "Dell", "Jobs", id] | ["TaskService", "Tasks", id])
            if shape.jobs =>
        {
            caller.needs(Role::Administrator).and_then(|()| dell::delete_jobs(server, id))
        }
        _ => Err(not_allowed()),
    }
}

/// `None` if the path is no action's target.
fn action(
    server: &mut Server,
    caller: Caller,
    request: &Request,
    parts: &[&str],
) -> Outcome<Option<super::Reply>> {
    let shape = server.profile.shape();
    let as_role = |role| caller.needs(role).and_then(|()| fields(request));
    match parts {
        ["Systems", "1", "Actions", "ComputerSystem.Reset"] => {
            system::reset(server, as_role(Role::Operator)?)
        }
        [name, "1", "VirtualMedia", "CD", "Actions", action] if *name == owner(server, shape.media.0) => {
            media::act(server, action, as_role(Role::Operator)?)
        }
        ["Managers", "1", "Actions", "Oem", dell::IMPORT] if shape.jobs => {
            dell::import(server, as_role(Role::Administrator)?)
        }
        ["Managers", "1", "Oem", "Dell", "Jobs"] | ["Managers", "1", "Jobs"] if shape.jobs => {
            dell::create_job(server, as_role(Role::Administrator)?)
        }
        ["Managers", "1", "Oem", "Dell", "DellJobService", "Actions", dell::DELETE_QUEUE] if shape.jobs => {
            dell::delete_jobs(server, &require::<String>(&mut as_role(Role::Administrator)?, "JobID")?)
        }
        ["Managers", "1", "Actions", "Manager.Reset"] => {
            system::reset_manager(server, as_role(Role::Administrator)?)
        }
        ["UpdateService", "Actions", update::SIMPLE_UPDATE] if update::offers(server, Way::SimpleUpdate) => {
            update::simple_update(server, as_role(Role::Administrator)?)
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// The error is an answer other than 200 or 404.
fn document(server: &Server, request: &Request, path: &str, parts: &[&str]) -> Outcome<Option<Value>> {
    let shape = server.profile.shape();
    Ok(match parts {
        [_, board::BOARD | board::MANAGER, ..] => board::document(server, path, parts)?,
        [name, "1", "VirtualMedia", rest @ ..] if *name == owner(server, shape.media.0) => {
            media::document(server, path, rest)
        }
        [name, "1", "LogServices", rest @ ..] if *name == owner(server, shape.log.0) => {
            log::document(server, path, rest)
        }
        ["Systems", "1"] => Some(system::document(server, path)),
        ["Systems", "1", "ResetActionInfo"] if shape.action_info => Some(system::reset_info(server, path)),
        ["Systems", "1", id] if *id == shape.settings => boot::settings(server, path),
        ["Systems", "1", "Bios", rest @ ..] => bios::document(server, path, rest),
        ["AccountService", ..] => accounts::document(server, path, parts),
        ["SessionService", ..] => sessions::document(server, path, parts),
        ["TaskService", rest @ ..] | ["Systems", "1", "TaskService", rest @ ..] => {
            tasks::get(server, path, rest).transpose()?
        }
        ["Managers", "1", "NetworkProtocol"] => Some(network::document(server, path)),
        ["Managers", "1", "Oem", "Dell", rest @ ..] if shape.jobs => {
            dell::document(server, path, rest, request.query)
        }
        ["Chassis", "1", "PCIeDevices", rest @ ..] if server.profile.gpu_place == GpuPlace::PcieDevices => {
            board::pcie(server, path, rest)
        }
        ["Chassis", "1", rest @ ..] if !rest.is_empty() => health::sensors(server, path, rest),
        ["UpdateService"] => Some(update::document(server, path)),
        ["UpdateService", update::ACTION_INFO] if shape.action_info => {
            Some(update::action_info(server, path))
        }
        ["UpdateService", "FirmwareInventory", rest @ ..] => software::document(server, path, rest),
        _ => inventory::document(server, path, parts),
    })
}
