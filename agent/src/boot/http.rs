//! What the routes share: whose token a request bears, and how it is refused.

use super::{
    gate::same,
    installer::{Refusal, WITHDRAWN},
};
use crate::{agent::Agent, record::ServerRecord};
use axum::{extract::State, http::StatusCode};
use rackwright_protocol::ServerId;
use std::sync::Arc;

pub type Shared = State<Arc<Agent>>;
pub type Reply<T> = Result<T, (StatusCode, String)>;

/// Whether it is a finished operation's, whose installer may not have heard the answer to its result.
pub fn is_spent(agent: &Agent, token: &str) -> bool {
    let spent =
        |server: &ServerRecord| server.spent_token.as_ref().is_some_and(|spent| same(spent.expose(), token));
    agent.fleet.records().iter().flat_map(|record| &record.servers).any(spent)
}

pub fn find(agent: &Agent, token: &str) -> Reply<(ServerId, ServerRecord)> {
    let found = agent.fleet.records().iter().find_map(|record| {
        let server = record.servers.iter().find(|server| holds(server, token))?;
        Some((record.server_id(server), server.clone()))
    });
    found.ok_or_else(|| refuse(WITHDRAWN))
}

/// Applies a decision to the record, if the token is still that of its operation.
pub async fn change(
    agent: &Arc<Agent>,
    id: ServerId,
    token: String,
    decide: impl FnOnce(&mut ServerRecord) -> Result<(), Refusal> + Send + 'static,
) -> Reply<StatusCode> {
    let agent = agent.clone();
    let guarded =
        move |server: &mut ServerRecord| if holds(server, &token) { decide(server) } else { Err(WITHDRAWN) };
    // A task of its own, because a handler is dropped when its client hangs up.
    match tokio::spawn(async move { agent.fleet.update_server(id, guarded).await }).await {
        Ok(Ok(decision)) => decision.map(|()| StatusCode::NO_CONTENT).map_err(refuse),
        _ => Err(unwritable()),
    }
}

fn holds(server: &ServerRecord, token: &str) -> bool {
    server.running.as_ref().is_some_and(|running| same(running.token.expose(), token))
}

pub fn refuse(why: Refusal) -> (StatusCode, String) {
    (StatusCode::FORBIDDEN, why.into())
}

pub fn unwritable() -> (StatusCode, String) {
    (StatusCode::SERVICE_UNAVAILABLE, "the agent cannot write its store".into())
}
