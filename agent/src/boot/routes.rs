//! The HTTP side of [`rackwright_protocol::install`].

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    extract::{DefaultBodyLimit, Path, Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use rackwright_netboot::Peer;
use rackwright_protocol::{
    ServerId,
    image::Image,
    install::{Begin, Introduction, Job, Log, MAX_LOG, Outcome, Progress},
    message::InstallerLog,
    now,
    plan::{BootFrom, Work},
    report::Problem,
    timeline::Source,
};
use tower::ServiceExt;
use tower_http::services::ServeFile;

use super::{
    call,
    gate::{self},
    http::{Reply, Shared, change, find, is_spent, refuse},
    installer::{self, Refusal, WITHDRAWN},
    network_data,
};
use crate::{
    agent::Agent,
    record::{Kind, Running, ServerRecord, Stage},
    worker::SILENCE_SECONDS,
};

/// For a list of hardware, or a log of which JSON has escaped every byte.
const MAX_BODY: usize = 8 * MAX_LOG;
const IMAGE_GONE: Refusal = "the image is gone from the agent's cache; retry the operation";

pub fn router(agent: Arc<Agent>) -> Router {
    Router::new()
        .route("/install/{token}/job", post(job))
        .route("/install/{token}/image", get(image))
        .route("/install/{token}/begin", post(begin))
        .route("/install/{token}/progress", post(progress))
        .route("/install/{token}/log", post(log))
        .route("/install/{token}/result", post(result))
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(agent)
}

/// The only route that gives out user data: to the host's own address, and only until the first write.
async fn job(
    State(agent): Shared,
    Extension(peer): Extension<Peer>,
    Path(token): Path<String>,
    Json(who): Json<Introduction>,
) -> Reply<Json<Job>> {
    let (id, server) = find_own(&agent, &token)?;
    let (plan, records) = (agent.plan(), agent.fleet.records());
    let just_started = agent.started.elapsed().as_secs() < SILENCE_SECONDS;
    let Some(order) = gate::identify(&plan, &records, who.mac, who.uuid)
        .filter(|order| order.id == id && gate::is_host(&plan, &records, order, peer.client, just_started))
    else {
        tracing::warn!(server = %id, mac = %who.mac, remote = %peer.remote, "refused an installer that runs on another machine");
        let text = format!("refused an installer on {}, which is not this server's boot NIC", who.mac);
        agent.fleet.timeline.attempt(id, Source::Installer, &text);
        agent.reaches.note(id, &server, super::Reach::Refused(who.mac));
        return Err(refuse("this is not the machine that the operation is for; check spec.bootMACAddress"));
    };
    let (operation, running) =
        gate::authority(order, &server).zip(server.running.as_ref()).ok_or_else(|| refuse(WITHDRAWN))?;
    let job = match &operation.work {
        Work::Install { hints, config_drive, keep_data, call_home, .. } => {
            let payload = image_of(running)
                .and_then(|image| agent.cache.payload(&image))
                .ok_or_else(|| refuse(IMAGE_GONE))?;
            let mut config_drive = config_drive.clone();
            config_drive.vendor_data = call_home.then(|| call::vendor_data(peer.local, &running.token));
            if running.boot_from == BootFrom::VirtualMedia && config_drive.network_data.is_none() {
                config_drive.network_data = order.assignment().map(|own| network_data::fixed(who.mac, own));
            }
            Job::Install {
                checksum: payload.checksum,
                size: payload.size,
                disk_bytes: payload.disk_bytes,
                hints: hints.clone(),
                disk: server.disk.clone(),
                config_drive,
                keep_data: *keep_data,
            }
        }
        Work::Clean { hints, erase } => Job::Clean { hints: hints.clone(), disk: server.disk, erase: *erase },
        Work::Inspect => Job::Inspect,
        Work::Release | Work::Abort | Work::Handover(_) | Work::GiveUp => return Err(refuse(WITHDRAWN)),
    };
    let order = order.clone();
    change(&agent, id, token, move |server| installer::introduce(server, &order, &who)).await?;
    Ok(Json(job))
}

async fn image(State(agent): Shared, Path(token): Path<String>, request: Request) -> Reply<Response> {
    let (id, server) = find(&agent, &token)?;
    let running = server.running.filter(|running| running.installer().is_some());
    let image = running.as_ref().and_then(image_of).ok_or_else(|| refuse(WITHDRAWN))?;
    let payload = agent.cache.payload(&image).ok_or_else(|| refuse(IMAGE_GONE))?;
    agent.fleet.timeline.attempt(id, Source::Http, "served the image");
    Ok(ServeFile::new(payload.path).with_buf_chunk_size(256 << 10).oneshot(request).await.into_response())
}

fn image_of(running: &Running) -> Option<Image> {
    if let Kind::Install(source) = &running.kind { source.resolved() } else { None }
}

async fn begin(
    State(agent): Shared,
    Path(token): Path<String>,
    Json(begin): Json<Begin>,
) -> Reply<StatusCode> {
    let (id, before) = find_own(&agent, &token)?;
    let what = Problem::new("DiskWrite", format!("the installer begins to write {}", begin.disk.name));
    let planner = agent.clone();
    let reply = change(&agent, id, token, move |server| {
        installer::begin(server, planner.plan().server(id), &begin, now())
    })
    .await?;
    if before.running.is_some_and(|running| matches!(running.stage, Stage::Booting { .. })) {
        agent.tell_of_installer(id, false, what);
    }
    Ok(reply)
}

async fn progress(
    State(agent): Shared,
    Path(token): Path<String>,
    Json(progress): Json<Progress>,
) -> Reply<StatusCode> {
    let (id, _) = find_own(&agent, &token)?;
    change(&agent, id, token, move |server| installer::progress(server, &progress, now())).await
}

async fn log(State(agent): Shared, Path(token): Path<String>, Json(log): Json<Log>) -> Reply<StatusCode> {
    let (id, server) = find_own(&agent, &token)?;
    if server.running.as_ref().and_then(Running::installer).is_none_or(|installer| installer.run != log.run) {
        return Err(refuse(WITHDRAWN));
    }
    // The kernel logs its command line.
    agent.logs.put(id, InstallerLog::new(now(), &log.text.replace(&token, "TOKEN"))).await;
    Ok(StatusCode::NO_CONTENT)
}

async fn result(
    State(agent): Shared,
    Path(token): Path<String>,
    Json(outcome): Json<Outcome>,
) -> Reply<StatusCode> {
    if is_spent(&agent, &token) {
        return Ok(StatusCode::NO_CONTENT);
    }
    let (id, server) = find_own(&agent, &token)?;
    // A cached file that went bad would otherwise fail every retry.
    let blames_copy = outcome.error.as_deref().is_some_and(installer::is_damaged_copy);
    if let Some(image) = server.running.as_ref().and_then(image_of).filter(|_| blames_copy) {
        tokio::spawn(agent.cache.clone().recheck(image));
    }
    let has_failed = outcome.error.is_some();
    let reply = change(&agent, id, token, move |server| installer::conclude(server, &outcome, now())).await?;
    if has_failed {
        agent.offer_log(id);
    }
    agent.fleet.wake(id.bmc);
    Ok(reply)
}

/// A foreign installer's token opens only its own routes, which also check the caller's address.
fn find_own(agent: &Agent, token: &str) -> Reply<(ServerId, ServerRecord)> {
    let (id, server) = find(agent, token)?;
    if server.running.as_ref().is_some_and(Running::is_handover) {
        Err(refuse(WITHDRAWN))
    } else {
        Ok((id, server))
    }
}
