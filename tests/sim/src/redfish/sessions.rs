//! The session service.

use std::{net::IpAddr, time::Instant};

use serde_json::{Value, json};

use super::{
    Caller, ROOT,
    accounts::{self, account},
    reply::{Fields, Outcome, Reply, collection, link, message, require, resource},
    unauthorized,
};
use crate::model::{
    Server,
    users::{Role, Session},
};

pub fn document(server: &Server, path: &str, parts: &[&str]) -> Option<Value> {
    let below = |name: &str| link(&format!("{path}/{name}"));
    let (profile, sessions) = (&server.profile, &server.users.sessions);
    Some(match parts {
        _ if !profile.session_service => return None,
        ["SessionService"] => {
            let timeout = profile.session_seconds;
            let body =
                json!({"ServiceEnabled": true, "SessionTimeout": timeout, "Sessions": below("Sessions")});
            resource(path, "SessionService.v1_1_8", "Session Service", body)
        }
        ["SessionService", "Sessions"] => {
            collection(path, "Session", sessions.iter().map(|session| session.id))
        }
        ["SessionService", "Sessions", id] => {
            session_document(server, sessions.iter().find(|session| session.id.to_string() == *id)?)
        }
        _ => return None,
    })
}

fn session_document(server: &Server, session: &Session) -> Value {
    let body = json!({"UserName": account(server, session.slot).username});
    resource(
        &format!("{ROOT}/SessionService/Sessions/{}", session.id),
        "Session.v1_3_0",
        "User Session",
        body,
    )
}

pub fn log_in(server: &mut Server, source: IpAddr, mut fields: Fields, now: Instant) -> Outcome {
    let username: String = require(&mut fields, "UserName")?;
    let password: String = require(&mut fields, "Password")?;
    let slot = server.log_in(source, &username, &password).ok_or_else(unauthorized)?;
    let session = server.users.open_session(slot, server.profile.max_sessions, now);
    let session = session.ok_or_else(|| Reply::error(503, "SessionLimitExceeded", &[]))?;
    let mut body = session_document(server, &session);
    if account(server, slot).must_change_password {
        body["@Message.ExtendedInfo"] = json!([match server.profile.shape().change_required {
            Some(id) => message(id, &[]),
            None => message("PasswordChangeRequired", &[&accounts::path(slot)]),
        }]);
    }
    Ok(Reply::created(body).with("x-auth-token", session.token))
}

pub fn log_out(server: &mut Server, caller: Caller, id: u64) -> Outcome {
    if server.users.sessions.iter().any(|session| session.id == id && session.slot != caller.slot) {
        caller.needs(Role::Administrator)?;
    }
    server.users.sessions.retain(|session| session.id != id);
    Ok(Reply::done())
}
