//! An installed system's call home, which shows that it has booted.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::{Path, State},
    http::StatusCode,
    routing::post,
};
use rackwright_protocol::{
    Secret, UnixTime,
    bmc::Fingerprint,
    report::{CALL_SECONDS, Call},
};
use serde_json::json;

use super::http::{Reply, Shared, refuse, unwritable};
use crate::{agent::Agent, record::ServerRecord};

/// cloud-init calls on one boot only, with 3 seconds between tries. These outlast a restart of the agent's machine.
const TRIES: u32 = 200;

/// It stays on the host's disk, so it must tell nothing of the install's token.
fn token(install: &Secret) -> String {
    hex::encode(&Fingerprint::of(format!("call home {}", install.expose()).as_bytes()).0[..16])
}

/// `vendor_data.json` for the install with this token. `agent` is where its installer has reached the agent.
pub fn vendor_data(agent: SocketAddr, install: &Secret) -> Secret {
    let url = format!("http://{agent}/call/{}", token(install));
    let config = json!({"phone_home": {"url": url, "post": ["instance_id"], "tries": TRIES}});
    Secret::new(json!({"cloud-init": format!("#cloud-config\n{config}\n")}).to_string())
}

/// What is awaited once the install with this token has succeeded.
pub fn awaited(install: &Secret, cloud_init: bool, now: UnixTime) -> Call {
    let token = Fingerprint::of(token(install).as_bytes());
    Call { token, cloud_init, deadline: now + CALL_SECONDS, overdue: false, heard: false }
}

pub fn router(agent: Arc<Agent>) -> Router {
    Router::new().route("/call/{token}", post(call)).with_state(agent)
}

/// Any address may call, since the system's own network data decides which it has.
async fn call(State(agent): Shared, Path(token): Path<String>) -> Reply<StatusCode> {
    let token = Fingerprint::of(token.as_bytes());
    let id = agent.fleet.records().iter().find_map(|record| {
        let is_its = |server: &&ServerRecord| server.call().is_some_and(|call| call.token == token);
        record.servers.iter().find(is_its).map(|server| record.server_id(server))
    });
    let id = id.ok_or_else(|| refuse("no installed system has this token"))?;
    let hear = move |server: &mut ServerRecord| {
        if let Some(call) = server.call_mut().filter(|call| call.token == token) {
            call.heard = true;
        }
    };
    // A task of its own, because a handler is dropped when its client hangs up.
    match tokio::spawn(async move { agent.fleet.update_server(id, hear).await }).await {
        Ok(Ok(())) => Ok(StatusCode::OK),
        _ => Err(unwritable()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_vendor_data_has_the_token_that_is_awaited_and_not_the_installs() {
        let install = Secret::from("0123456789abcdef");
        let file = vendor_data("192.0.2.1:8080".parse().unwrap(), &install);
        assert!(!file.expose().contains(install.expose()));
        let file: Value = serde_json::from_str(file.expose()).unwrap();
        let config = file["cloud-init"].as_str().unwrap().strip_prefix("#cloud-config\n").unwrap();
        let config: Value = serde_saphyr::from_str(config).unwrap();
        let url = config["phone_home"]["url"].as_str().unwrap();
        let token = Fingerprint::of(url.strip_prefix("http://192.0.2.1:8080/call/").unwrap().as_bytes());
        assert_eq!(token, awaited(&install, true, 0).token);
        assert_ne!(token, awaited(&"another install".into(), true, 0).token);
    }
}
