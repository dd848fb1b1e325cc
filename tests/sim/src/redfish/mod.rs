//! The Redfish service, as a function from a request and a [`Server`] to a reply.

mod accounts;
mod bios;
mod board;
mod boot;
mod dell;
mod health;
mod inventory;
mod log;
mod media;
mod network;
mod paths;
mod quirks;
mod reply;
mod routes;
mod sessions;
mod software;
mod system;
mod tasks;
#[cfg(test)]
mod tests;
mod update;

use std::{net::IpAddr, time::Instant};

use base64::{Engine, prelude::BASE64_STANDARD};
pub use paths::host_of;
pub use reply::{Errand, Reply};
use reply::{Fields, Outcome};
use serde_json::Value;
pub use update::{accepted as update_accepted, parameters as update_parameters, upload_way};

use crate::model::{Server, users::Role};

const ROOT: &str = "/redfish/v1";

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub source: IpAddr,
    pub accepts_gzip: bool,
    pub authorization: Option<&'a str>,
    pub token: Option<&'a str>,
    pub if_match: Option<&'a str>,
    pub content_type: Option<&'a str>,
    /// The request states no length.
    pub chunked: bool,
    /// Empty if it is an image: see [`upload_way`].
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

/// `other` is the host that the request concerns, if that is not the first: see [`host_of`].
pub fn handle(bmc: &mut Server, other: Option<&mut Server>, request: &Request, now: Instant) -> Reply {
    bmc.advance(now);
    bmc.users.expire_sessions(now);
    let admitted = admit(bmc, request, now);
    let server = other.unwrap_or(bmc);
    let mut reply =
        admitted.and_then(|caller| routes::route(server, caller, request)).unwrap_or_else(|reply| reply);
    paths::outward(server, &mut reply);
    if let Some(body) = &mut reply.body {
        quirks::distort(&server.profile, body);
    }
    reply
}

/// The error is the whole answer, to a request that needs no login or lacks one.
fn admit(server: &mut Server, request: &Request, now: Instant) -> Outcome<Caller> {
    const SESSIONS: &str = "/redfish/v1/SessionService/Sessions";
    let path = request.path.trim_end_matches('/');
    match (request.method, path) {
        ("GET", "/redfish") => return Err(Reply::new(200, serde_json::json!({"v1": "/redfish/v1/"}))),
        ("GET" | "HEAD", ROOT) => return Err(Reply::new(200, inventory::service_root(server))),
        ("POST", SESSIONS) if server.profile.session_service => {
            return Err(sessions::log_in(server, request.source, fields(request)?, now)?);
        }
        ("POST", SESSIONS) => return Err(missing(path)),
        (method, _) if !path.starts_with(ROOT) && upload_way(server, method, path).is_none() => {
            return Err(missing(path));
        }
        _ => {}
    }
    let caller = authenticate(server, request, now)?;
    let is_session = path.strip_prefix(SESSIONS).is_some_and(|id| !id.is_empty());
    if caller.must_change_password && path != accounts::path(caller.slot) && !is_session {
        return Err(caller.password_change_required(server));
    }
    caller.needs(Role::ReadOnly).map(|()| caller)
}

/// The collection whose member has a host's log or media. A manager of several hosts can have neither.
fn owner(server: &Server, usual: &'static str) -> &'static str {
    if server.seat.hosts > 1 { "Systems" } else { usual }
}

fn missing(path: &str) -> Reply {
    Reply::error(404, "ResourceMissingAtURI", &[path])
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
        None => request.authorization.filter(|_| server.profile.basic_auth).and_then(|header| {
            let pair =
                String::from_utf8(BASE64_STANDARD.decode(header.strip_prefix("Basic ")?).ok()?).ok()?;
            let (username, password) = pair.split_once(':')?;
            server.log_in(request.source, username, password)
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
