//! A server's serial console, relayed between an upgraded connection and its rack's agent.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use axum::{
    extract::{Path, Request, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{Resource, ResourceExt};
use rackwright_api::{Oob, keys};
use rackwright_protocol::{
    ServerId,
    codec::{self, VERSIONS},
    console::{Answer, HEARTBEAT, Input, MAX_FRAME, Output, UPGRADE},
    message, now,
    report::Problem,
    text,
};
use tokio::time::timeout;

use super::{
    PATIENCE, Refusal,
    access::{Caller, authorise, may, on_subresource},
};
use crate::{cluster, context::Context, link::Channel, servers::Record, world::World, write::Notice};

/// Longer than the slowest IPMI login and activation.
const OPENING: Duration = Duration::from_secs(60);
/// A client that has vanished must not hold the console.
const SILENCE: Duration = HEARTBEAT.saturating_mul(4);

pub async fn open(
    State(context): State<Arc<Context>>,
    Path((namespace, name)): Path<(String, String)>,
    caller: Caller,
    mut request: Request,
) -> Result<Response, Refusal> {
    let need = on_subresource(may::<Oob>("create", Some(&namespace), Some(&name)), "console");
    let user = authorise(&context, &caller, [need]).await?;
    let wanted = request.headers().get(header::UPGRADE).is_some_and(|protocol| protocol == UPGRADE);
    let Some(upgrade) = request.extensions_mut().remove::<OnUpgrade>().filter(|_| wanted) else {
        let detail = format!("this route needs an upgrade to {UPGRADE}; use `lcmctl console`");
        return Err(Refusal(StatusCode::UPGRADE_REQUIRED, detail));
    };
    let (about, rack, server) = find(&context.world(), &namespace, &name)?;
    let unavailable = |why: String| Refusal(StatusCode::SERVICE_UNAVAILABLE, why);
    let connection = context.links.connection(&rack).ok_or_else(|| {
        unavailable(format!("the agent of {rack} is not connected; see the Rack's conditions"))
    })?;
    let (agent, answer) = timeout(OPENING, ask(&connection, server))
        .await
        .unwrap_or_else(|elapsed| Err(elapsed.into()))
        .map_err(|error| unavailable(format!("the agent of {rack} did not answer ({error:#}); try again")))?;
    if let Err(why) = answer {
        let why = text::clean(&why, 500);
        tracing::info!(namespace, name, user, "refused a console: {why}");
        return Err(Refusal(StatusCode::CONFLICT, format!("no console for {name}: {why}")));
    }
    tracing::info!(namespace, name, user, "opened a console");
    tokio::spawn(async move {
        note(&context, &about, "ConsoleOpened", format!("{user} opened the serial console")).await;
        let why = relay(upgrade, agent).await.unwrap_or_else(|error| Some(format!("{error:#}")));
        let why = why.map(|why| format!(": {}", text::clean(&why, 500))).unwrap_or_default();
        tracing::info!(namespace, name, user, "closed a console{why}");
        note(&context, &about, "ConsoleClosed", format!("the serial console of {user} closed{why}")).await;
    });
    let headers = [(header::CONNECTION, "upgrade"), (header::UPGRADE, UPGRADE)];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
}

/// The OOB, its rack and its server.
pub fn find(
    world: &World,
    namespace: &str,
    name: &str,
) -> Result<(ObjectReference, String, ServerId), Refusal> {
    if !world.is_readable() {
        return Err(Refusal::unread());
    }
    let missing = || Refusal(StatusCode::NOT_FOUND, "there is no such OOB; see `lcmctl servers`".into());
    let oob = world.oobs.get(namespace, name).ok_or_else(missing)?;
    // A label alone must not reach into a rack of another namespace.
    let rack = oob.labels().get(keys::RACK).filter(|rack| world.rack_of(rack, oob).is_some());
    let (rack, record) = rack.zip(Record::of(oob)).ok_or_else(|| {
        Refusal(StatusCode::CONFLICT, format!("no agent has found {name} yet; see the OOB's conditions"))
    })?;
    Ok((oob.object_ref(&()), rack.clone(), record.id))
}

async fn ask(connection: &quinn::Connection, server: ServerId) -> Result<(Channel, Answer)> {
    let (write, read) = connection.open_bi().await?;
    // Plans go first.
    write.set_priority(-1)?;
    let mut agent = Channel::negotiate(read, write, VERSIONS, MAX_FRAME).await?;
    agent.sender.send(&message::Request::Console(server)).await?;
    let answer = agent.receiver.receive().await?;
    Ok((agent, answer))
}

/// Returns why the console ended, unless its user asked for that.
async fn relay(upgrade: OnUpgrade, mut agent: Channel) -> Result<Option<String>> {
    let greeting = async {
        let (read, write) = tokio::io::split(TokioIo::new(upgrade.await?));
        anyhow::Ok(codec::Channel::negotiate(read, write, VERSIONS, MAX_FRAME).await?)
    };
    let mut client = timeout(PATIENCE, greeting).await.context("the client fell silent")??;
    let inward = async {
        loop {
            let input = timeout(SILENCE, client.receiver.receive::<Input>()).await;
            let input = input.context("the client fell silent")?.context("the client has gone")?;
            if agent.sender.send(&input).await.is_err() {
                // The other direction learns why.
                return std::future::pending().await;
            }
        }
    };
    let outward = async {
        loop {
            let lost = |_| Output::Ended(Some("the link to the rack's agent broke".into()));
            let output = agent.receiver.receive().await.unwrap_or_else(lost);
            timeout(SILENCE, client.sender.send(&output)).await.context("the client reads nothing")??;
            if let Output::Ended(why) = output {
                return Ok(why);
            }
        }
    };
    tokio::select! {
        ended = inward => ended,
        ended = outward => ended,
    }
}

async fn note(context: &Context, about: &ObjectReference, reason: &str, message: String) {
    let notice = Notice::normal(Problem::new(reason, message));
    cluster::tell(context.client.clone(), about.clone(), notice, now()).await;
}
