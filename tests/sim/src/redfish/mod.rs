//! The Redfish service, as a function from a request and a [`Server`] to a reply.

mod accounts;
mod health;
mod inventory;
mod media;
mod network;
mod paths;
mod reply;
mod system;
#[cfg(test)]
mod tests;

use std::time::Instant;

use base64::{Engine, prelude::BASE64_STANDARD};
pub use reply::Reply;
use reply::{Fields, Outcome};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    model::{Server, users::Role},
    vendors::MediaStyle,
};

const ROOT: &str = "/redfish/v1";

#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub authorization: Option<&'a str>,
    pub token: Option<&'a str>,
    pub if_match: Option<&'a str>,
    pub content_type: Option<&'a str>,
    pub body: &'a [u8],
}

/// Who is asking.
#[derive(Clone, Copy)]
struct Caller {
    slot: u8,
    role: Role,
    must_change_password: bool,
}

impl Caller {
    fn needs(self, role: Role) -> Outcome<()> {
        if self.role >= role { Ok(()) } else { Err(Reply::error(403, "InsufficientPrivilege", &[])) }
    }

    fn password_change_required(self, server: &Server) -> Reply {
        match server.profile.shape().change_required {
            Some(id) => Reply::error(403, id, &[]),
            None => Reply::error(403, "PasswordChangeRequired", &[&accounts::path(self.slot)]),
        }
    }
}

pub fn handle(server: &mut Server, request: &Request, now: Instant) -> Reply {
    server.users.expire_sessions(now);
    let mut reply = route(server, request, now).unwrap_or_else(|refusal| refusal);
    if let Some(body) = &mut reply.body {
        paths::outward(server.profile.shape(), body);
    }
    reply
}

fn route(server: &mut Server, request: &Request, now: Instant) -> Outcome {
    let shape = server.profile.shape();
    let asked = request.path.trim_end_matches('/');
    let missing = || Reply::error(404, "ResourceMissingAtURI", &[asked]);
    let path = &*paths::inward(shape, asked).ok_or_else(missing)?;
    let parts: Vec<&str> = path.split('/').collect();
    let parts = match parts.as_slice() {
        ["", "redfish"] if request.method == "GET" => {
            return Ok(Reply::new(200, serde_json::json!({"v1": "/redfish/v1/"})));
        }
        ["", "redfish", "v1", parts @ ..] => parts,
        _ => return Err(missing()),
    };
    match (request.method, parts) {
        ("GET" | "HEAD", []) => return Ok(Reply::new(200, inventory::service_root(server))),
        ("POST", ["SessionService", "Sessions"]) => return accounts::log_in(server, fields(request)?, now),
        _ => {}
    }

    let caller = authenticate(server, request, now)?;
    let allowed_before_change =
        path == accounts::path(caller.slot) || matches!(parts, ["SessionService", "Sessions", _]);
    if caller.must_change_password && !allowed_before_change {
        return Err(caller.password_change_required(server));
    }
    caller.needs(Role::ReadOnly)?;
    if let ("POST", ["Systems", "1", "Actions", "ComputerSystem.Reset"]) = (request.method, parts) {
        caller.needs(Role::Operator)?;
        return system::reset(server, fields(request)?);
    }
    if let ("POST", [owner, "1", "VirtualMedia", "CD", "Actions", action]) = (request.method, parts)
        && *owner == shape.media.0
    {
        caller.needs(Role::Operator)?;
        return media::act(server, action, fields(request)?);
    }

    let mut document = match parts {
        [owner, "1", "VirtualMedia", rest @ ..] if *owner == shape.media.0 => {
            media::document(server, path, rest)
        }
        ["Systems", "1"] => Some(system::document(server, path)),
        ["AccountService" | "SessionService", ..] => accounts::document(server, path, parts),
        ["Systems", "1", "ResetActionInfo"] if shape.resets_in_action_info => {
            Some(system::reset_info(server, path))
        }
        ["Managers", "1", "NetworkProtocol"] => Some(network::document(server, path)),
        [owner, "1", "LogServices", rest @ ..] if *owner == shape.log.0 => health::log(server, path, rest),
        ["Chassis", "1", rest @ ..] if !rest.is_empty() => health::sensors(server, path, rest),
        _ => inventory::document(server, path, parts),
    }
    .ok_or_else(missing)?;
    let weak = if shape.weak_etags { "W/" } else { "" };
    let etag = format!("{weak}\"{}\"", hex::encode(&Sha256::digest(document.to_string())[..8]));
    let unchanged = || match request.if_match {
        None if server.profile.require_if_match => Err(Reply::error(428, "PreconditionRequired", &[])),
        Some(tag) if tag != etag && tag != "*" => Err(Reply::error(412, "PreconditionFailed", &[])),
        _ => Ok(()),
    };
    match (request.method, parts) {
        ("GET" | "HEAD", _) => {
            document["@odata.etag"] = etag.as_str().into();
            let reply = Reply::new(200, document).with("etag", etag);
            // Clients learn from this that a drive without actions takes a PATCH.
            let is_patched = shape.media.1 == MediaStyle::Patch && parts.ends_with(&["VirtualMedia", "CD"]);
            Ok(if is_patched { reply.with("allow", "GET, HEAD, PATCH".into()) } else { reply })
        }
        ("PATCH", ["Systems" | "Chassis", "1"]) => {
            caller.needs(Role::Operator).and_then(|()| unchanged())?;
            system::patch(server, fields(request)?, parts[0] == "Systems")
        }
        ("PATCH", ["Managers", "1", "NetworkProtocol"]) => {
            caller.needs(Role::Administrator).and_then(|()| unchanged())?;
            network::patch(server, fields(request)?)
        }
        ("PATCH", [_, "1", "VirtualMedia", "CD"]) => {
            caller.needs(Role::Operator).and_then(|()| unchanged())?;
            media::patch(server, fields(request)?)
        }
        ("PATCH", ["AccountService", "Accounts", id]) => {
            unchanged()?;
            accounts::patch(server, caller, id.parse().map_err(|_| missing())?, fields(request)?)
        }
        ("POST", ["AccountService", "Accounts"]) => accounts::create(server, caller, fields(request)?),
        ("DELETE", ["AccountService", "Accounts", id]) => {
            accounts::delete(server, caller, id.parse().map_err(|_| missing())?)
        }
        ("DELETE", ["SessionService", "Sessions", id]) => {
            accounts::log_out(server, caller, id.parse().map_err(|_| missing())?)
        }
        _ => Err(not_allowed()),
    }
}

fn not_allowed() -> Reply {
    Reply::error(405, "OperationNotAllowed", &[])
}

fn unauthorized() -> Reply {
    Reply::error(401, "NoValidSession", &[]).with("www-authenticate", "Basic realm=\"Redfish\"".into())
}

fn authenticate(server: &mut Server, request: &Request, now: Instant) -> Outcome<Caller> {
    let slot = match request.token {
        Some(token) => server.users.resume_session(token, now),
        None => request.authorization.and_then(|header| {
            let pair =
                String::from_utf8(BASE64_STANDARD.decode(header.strip_prefix("Basic ")?).ok()?).ok()?;
            let (username, password) = pair.split_once(':')?;
            server.users.log_in(username, password, server.profile.lockout_threshold)
        }),
    };
    let (&slot, account) =
        slot.and_then(|slot| server.users.accounts.get_key_value(&slot)).ok_or_else(unauthorized)?;
    Ok(Caller { slot, role: account.role, must_change_password: account.must_change_password })
}

fn fields(request: &Request) -> Outcome<Fields> {
    if !request.content_type.is_some_and(|kind| kind.starts_with("application/json")) {
        return Err(Reply::error(415, "HeaderInvalid", &["Content-Type"]));
    }
    match serde_json::from_slice(request.body) {
        Ok(Value::Object(fields)) => Ok(fields),
        _ => Err(Reply::error(400, "MalformedJSON", &[])),
    }
}
