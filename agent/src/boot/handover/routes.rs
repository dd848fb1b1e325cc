//! The HTTP side of [`rackwright_protocol::boot`]. Every route takes both the operation's token and its host.

use std::{net::IpAddr, sync::Arc};

use axum::{
    Extension, Router,
    extract::{Path, Request, State},
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use rackwright_netboot::{Client, Peer};
use rackwright_protocol::{
    ServerId,
    boot::{AGENT_URL, CONFIG, FAILED, FILES, SUCCEEDED},
    now,
    plan::ServerPlan,
    report::Problem,
};
use tower::ServiceExt;
use tower_http::services::ServeFile;

use super::{script, standing};
use crate::{
    agent::Agent,
    boot::{
        Reach, gate,
        http::{Reply, Shared, change, find, is_spent, refuse},
        installer::WITHDRAWN,
        witness,
    },
    record::{Kind, ServerRecord, Stage},
};

pub fn router(agent: Arc<Agent>) -> Router {
    let route = |name: &str| format!("{}/{name}", script::path("{token}"));
    let webhook = |succeeded| {
        let handler = move |agent, peer, token| result(succeeded, agent, peer, token);
        post(handler).put(handler)
    };
    Router::new()
        .route(&route(script::NAME), get(boot_script))
        .route(&route(&format!("{FILES}/{{name}}")), get(file))
        .route(&route(CONFIG), get(configuration))
        .route(&route(SUCCEEDED), webhook(true))
        .route(&route(FAILED), webhook(false))
        .with_state(agent)
}

/// The server whose handover this token is for, if `peer` is its host.
fn caller(agent: &Agent, peer: &Peer, token: &str) -> Reply<(ServerId, ServerRecord, ServerPlan)> {
    let ((id, server), plan) = (find(agent, token)?, agent.plan());
    let is_handover = server.running.as_ref().is_some_and(|running| running.is_handover());
    let order = plan.server(id).filter(|_| is_handover).ok_or_else(|| refuse(WITHDRAWN))?;
    let is_its_host = match peer.client {
        Client::Dhcp { mac, .. } => order.reservation.as_ref().is_some_and(|own| own.mac == Some(mac)),
        Client::Address(_) => {
            order.assignment().is_some_and(|own| IpAddr::V4(own.address) == peer.remote.ip())
        }
    };
    if !is_its_host {
        tracing::warn!(server = %id, remote = %peer.remote, "refused a node's install to another address");
        return Err(refuse("this is not the machine that the operation is for"));
    }
    Ok((id, server, order.clone()))
}

fn url(peer: &Peer, token: &str) -> String {
    format!("http://{}{}", peer.local, script::path(token))
}

async fn boot_script(
    State(agent): Shared,
    Extension(peer): Extension<Peer>,
    Path(token): Path<String>,
) -> Reply<String> {
    let (_, server, order) = caller(&agent, &peer, &token)?;
    let handover =
        gate::authority(&order, &server).and(standing(&order, &server)).ok_or_else(|| refuse(WITHDRAWN))?;
    let is_proxied = matches!(peer.client, Client::Dhcp { .. });
    let fixed =
        order.reservation.as_ref().and_then(|own| own.mac).zip(order.assignment()).filter(|_| is_proxied);
    script::second(&url(&peer, &token), handover, fixed)
        .ok_or_else(|| refuse("an argument is not fit for an iPXE script"))
}

async fn file(
    State(agent): Shared,
    Extension(peer): Extension<Peer>,
    Path((token, name)): Path<(String, String)>,
    request: Request,
) -> Reply<Response> {
    let (_, server, order) = caller(&agent, &peer, &token)?;
    let is_booting = gate::authority(&order, &server).is_some();
    let running =
        server.running.filter(|running| is_booting || matches!(running.stage, Stage::Writing { .. }));
    let Some(Kind::Handover { files, .. }) = running.map(|running| running.kind) else {
        return Err(refuse(WITHDRAWN));
    };
    let key = files.get(&name).ok_or((StatusCode::NOT_FOUND, "the install has no such file".into()))?;
    let is_its = |server: &ServerRecord| {
        server.running.as_ref().is_some_and(|own| gate::same(own.token.expose(), &token))
    };
    witness::served(&agent, is_its, &format!("served {name}"), Reach::Kernel);
    let file = ServeFile::new(agent.cache.path(key)).with_buf_chunk_size(256 << 10);
    Ok(file.oneshot(request).await.into_response())
}

async fn configuration(
    State(agent): Shared,
    Extension(peer): Extension<Peer>,
    Path(token): Path<String>,
    method: Method,
) -> Reply<String> {
    let (id, server, order) = caller(&agent, &peer, &token)?;
    let (handover, running) =
        standing(&order, &server).zip(server.running.as_ref()).ok_or_else(|| refuse(WITHDRAWN))?;
    let yaml = super::configuration(&agent.cache, handover, running.id);
    let yaml = yaml
        .map_err(|why| (StatusCode::INTERNAL_SERVER_ERROR, why.message))?
        .replace(AGENT_URL, &url(&peer, &token));
    if method == Method::GET {
        let planner = agent.clone();
        change(&agent, id, token, move |server| super::begin(server, planner.plan().server(id), now()))
            .await?;
        if matches!(running.stage, Stage::Booting { .. }) {
            agent.tell_of_installer(
                id,
                false,
                Problem::new("DiskWrite", "the installer has its configuration"),
            );
        }
    }
    Ok(yaml)
}

async fn result(
    succeeded: bool,
    State(agent): Shared,
    Extension(peer): Extension<Peer>,
    Path(token): Path<String>,
) -> Reply<StatusCode> {
    if is_spent(&agent, &token) {
        return Ok(StatusCode::NO_CONTENT);
    }
    let (id, ..) = caller(&agent, &peer, &token)?;
    let reply = change(&agent, id, token, move |server| super::conclude(server, succeeded)).await?;
    agent.fleet.wake(id.bmc);
    Ok(reply)
}
