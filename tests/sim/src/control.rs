//! The control API: ground truth, faults and images, over plain HTTP.

use std::{net::Ipv4Addr, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, ensure};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, State},
    http::StatusCode,
    routing::get,
};
use rackwright_protocol::text::clean;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tower_http::services::ServeDir;

use crate::{
    bmc,
    config::Overrides,
    firmware,
    images::IMAGES,
    model::{
        faults::{Effect, Fault},
        health::{Event, Health},
        ipmi::IpmiFault,
    },
    node::Node,
    truth::{Power, Truth},
};

const MAX_BODY_BYTES: usize = 64 << 10;

pub type Nodes = Arc<[Arc<Node>]>;
type Refusal = (StatusCode, String);

/// The keys of a change that are not [`Overrides`].
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Actions {
    power: Option<Power>,
    reboot: bool,
    unreachable: Option<bool>,
    new_certificate: bool,
    replace_board: bool,
    faults: Option<Vec<Fault>>,
    ipmi_faults: Option<Vec<IpmiFault>>,
    health: Option<Health>,
    log: Option<Event>,
    bmc_address: Option<Ipv4Addr>,
    drop_sessions: bool,
    restart_bmc: bool,
    #[serde(flatten)]
    overrides: Map<String, Value>,
}

/// `repository` is served as it is on disk, and need not exist yet.
pub fn router(nodes: Nodes, repository: PathBuf) -> Router {
    Router::new()
        .route("/servers", get(list))
        .route("/servers/{rack}/{index}", get(show).post(change))
        .route("/images/{name}", get(image))
        .route("/firmware", get(flashing))
        .nest_service("/repository", ServeDir::new(repository))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(nodes)
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

fn find(nodes: &Nodes, (rack, index): &(String, u32)) -> Result<Arc<Node>, Refusal> {
    let node = nodes.iter().find(|node| node.index == *index && node.rack.name == *rack).cloned();
    node.ok_or((StatusCode::NOT_FOUND, "no such server; GET /servers lists them\n".into()))
}

async fn list(State(nodes): State<Nodes>) -> Result<Json<Vec<Truth>>, Refusal> {
    blocking(move || Json(nodes.iter().map(Node::truth).collect())).await
}

async fn show(State(nodes): State<Nodes>, Path(place): Path<(String, u32)>) -> Result<Json<Truth>, Refusal> {
    let node = find(&nodes, &place)?;
    blocking(move || Json(node.truth())).await
}

pub fn peak_flashing(nodes: &Nodes) -> usize {
    firmware::peak(nodes.iter().flat_map(|node| node.update(|server| server.flash.spans().to_vec())))
}

async fn flashing(State(nodes): State<Nodes>) -> Json<Value> {
    let now = nodes.iter().filter(|node| node.update(|server| server.flash.is_busy())).count();
    Json(json!({"flashing": now, "peak": peak_flashing(&nodes)}))
}

fn parse(node: &Node, body: &[u8]) -> Result<(Actions, Overrides)> {
    let mut actions: Actions = serde_json::from_slice(body)?;
    let overrides: Overrides = serde_json::from_value(std::mem::take(&mut actions.overrides).into())?;
    overrides.validate()?;
    ensure!(
        overrides.hosts_per_bmc.is_none(),
        "hostsPerBmc is fixed at the start; set it in the configuration"
    );
    if let Some(address) = actions.bmc_address {
        ensure!(
            node.rack.bmc_relay.is_none(),
            "this BMC leases its address; change the lease, not bmcAddress"
        );
        node.site.reach.check(address).context("bmcAddress")?;
    }
    for fault in actions.faults.iter().flatten() {
        if let Effect::Redirect(server) = fault.effect {
            node.site.reach.check(*server.ip()).context("redirect")?;
        }
        if let Effect::Status(status) = fault.effect {
            ensure!((200..600).contains(&status), "a fault's status is {status}; use 200 to 599");
        }
    }
    actions.ipmi_faults.iter().flatten().try_for_each(IpmiFault::validate)?;
    Ok((actions, overrides))
}

/// Answers once the change has taken effect.
async fn change(
    State(nodes): State<Nodes>,
    Path(place): Path<(String, u32)>,
    body: Bytes,
) -> Result<Json<Truth>, Refusal> {
    let node = find(&nodes, &place)?;
    let refusal = |status, error: anyhow::Error| (status, clean(&format!("{error:#}"), 2000) + "\n");
    let (actions, overrides) =
        parse(&node, &body).map_err(|error| refusal(StatusCode::BAD_REQUEST, error))?;
    let owner = node.bmc();
    if let Some(address) = actions.bmc_address {
        bmc::move_to(&owner, address).await.map_err(|error| refusal(StatusCode::CONFLICT, error))?;
    }
    if actions.drop_sessions {
        bmc::drop_sessions(&owner).await;
    }
    owner.update(|server| {
        if actions.restart_bmc {
            server.restart_bmc();
        }
        server.unreachable = actions.unreachable.unwrap_or(server.unreachable);
        if let Some(faults) = actions.faults {
            server.faults = faults;
            server.fault_sets += 1;
        }
        if let Some(faults) = actions.ipmi_faults {
            server.ipmi_faults = faults;
            server.ipmi_fault_sets += 1;
        }
    });
    node.update(|server| {
        server.apply(&overrides);
        server.health = actions.health.unwrap_or(server.health);
        if let Some(event) = actions.log {
            server.log.append(event, server.clock(jiff::Timestamp::now()));
        }
        if actions.replace_board {
            server.replace_board();
        }
        if actions.reboot {
            server.reboot();
        }
        if let Some(power) = actions.power {
            server.set_power(power);
        }
    });
    owner.changed.notify_waiters();
    bmc::sync_port(&owner, actions.new_certificate)
        .await
        .map_err(|error| refusal(StatusCode::CONFLICT, error))?;
    blocking(move || Json(node.truth())).await
}

async fn image(Path(name): Path<String>) -> Result<Bytes, Refusal> {
    let (name, digest) = name.strip_suffix(".sha256").map_or((name.as_str(), false), |name| (name, true));
    let image = IMAGES.iter().find(|image| image.name == name);
    let image =
        image.ok_or((StatusCode::NOT_FOUND, "the images are {demo,other,plain,broken}.raw.gz\n".into()))?;
    let file = blocking(|| image.file()).await?;
    Ok(if digest { file.sha256.clone().into() } else { file.bytes.clone() })
}
