//! The HTTP side of [`rackwright_protocol::install`].

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Path, Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use rackwright_protocol::{
    ServerId,
    install::{Begin, Introduction, Job, Outcome, Progress},
    now,
    plan::Work,
    report::Problem,
};
use tower::ServiceExt;
use tower_http::services::ServeFile;

use super::{
    gate::{self, same},
    installer::{self, Refusal, WITHDRAWN},
};
use crate::{
    agent::Agent,
    record::{Kind, Running, ServerRecord, Stage},
};

const MAX_BODY: usize = 16 << 10;

pub type Shared = State<Arc<Agent>>;
pub type Reply<T> = Result<T, (StatusCode, String)>;

pub fn router(agent: Arc<Agent>) -> Router {
    Router::new()
        .route("/install/{token}/job", post(job))
        .route("/install/{token}/image", get(image))
        .route("/install/{token}/begin", post(begin))
        .route("/install/{token}/progress", post(progress))
        .route("/install/{token}/result", post(result))
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(agent)
}

async fn job(
    State(agent): Shared,
    Path(token): Path<String>,
    Json(who): Json<Introduction>,
) -> Reply<Json<Job>> {
    let (id, server) = find_own(&agent, &token)?;
    let plan = agent.plan();
    let Some(order) =
        gate::identify(&plan, &agent.fleet.records(), who.mac, who.uuid).filter(|order| order.id == id)
    else {
        tracing::warn!(server = %id, mac = %who.mac, "refused an installer that runs on another machine");
        return Err(refuse("this is not the machine that the operation is for; check spec.bootMACAddress"));
    };
    let job = match &gate::authority(order, &server).ok_or_else(|| refuse(WITHDRAWN))?.work {
        Work::Install { image, hints, config_drive } => Job::Install {
            checksum: image.checksum.clone(),
            size: std::fs::metadata(agent.cache.path(&image.checksum))
                .map_err(|_| refuse("the image is gone from the agent's cache; retry the operation"))?
                .len(),
            hints: hints.clone(),
            config_drive: config_drive.clone(),
        },
        Work::Clean { hints } => Job::Clean { hints: hints.clone(), disk: server.disk },
        Work::Release | Work::Abort | Work::Handover(_) | Work::GiveUp => return Err(refuse(WITHDRAWN)),
    };
    let order = order.clone();
    change(&agent, id, token, move |server| installer::introduce(server, &order, &who)).await?;
    Ok(Json(job))
}

async fn image(State(agent): Shared, Path(token): Path<String>, request: Request) -> Reply<Response> {
    match find(&agent, &token)?.1.running.map(|running| (running.kind, running.stage)) {
        Some((Kind::Install(image), Stage::Booting { installer: Some(_), .. } | Stage::Writing { .. })) => {
            let file = ServeFile::new(agent.cache.path(&image.checksum)).with_buf_chunk_size(256 << 10);
            Ok(file.oneshot(request).await.into_response())
        }
        _ => Err(refuse(WITHDRAWN)),
    }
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
        agent.outbox.push(id, false, what);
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
    let blames_image = outcome.error.as_ref().is_some_and(|error| error.contains("checksum"));
    if let Some(Kind::Install(image)) = server.running.map(|running| running.kind).filter(|_| blames_image) {
        agent.cache.evict(&image.checksum);
    }
    let reply = change(&agent, id, token, move |server| installer::conclude(server, &outcome, now())).await?;
    agent.fleet.wake(id.bmc);
    Ok(reply)
}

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

/// A foreign installer's token opens only its own routes, which also check the caller's address.
fn find_own(agent: &Agent, token: &str) -> Reply<(ServerId, ServerRecord)> {
    let (id, server) = find(agent, token)?;
    if server.running.as_ref().is_some_and(Running::is_handover) {
        Err(refuse(WITHDRAWN))
    } else {
        Ok((id, server))
    }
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
        _ => Err((StatusCode::SERVICE_UNAVAILABLE, "the agent cannot write its store".into())),
    }
}

fn holds(server: &ServerRecord, token: &str) -> bool {
    server.running.as_ref().is_some_and(|running| same(running.token.expose(), token))
}

pub fn refuse(why: Refusal) -> (StatusCode, String) {
    (StatusCode::FORBIDDEN, why.into())
}
