//! What a server waits for, above one timeline from its agent and from Kubernetes.

use axum::{
    Extension, Json,
    extract::{Path, State},
};
use k8s_openapi::api::core::v1::Event;
use kube::{Api, ResourceExt, api::ListParams};
use rackwright_api::http::{Explanation, Host, Moment, Server};
use rackwright_protocol::{ServerId, text};

use super::{Fleet, actions::Name, lists};
use crate::{
    context::Context,
    http::{
        Refusal,
        access::{User, may},
        edit::ask,
    },
    link::timeline,
    overview::Parts,
    servers::Record,
    world::World,
};

const MAX_MOMENTS: usize = 300;

/// An explanation without its timeline, and where to ask for that.
struct Outline {
    explanation: Explanation,
    agent: Option<(String, ServerId)>,
    uids: Vec<String>,
}

fn outline(world: &World, parts: Parts) -> Outline {
    let server = parts.server(world);
    let uids = [
        parts.oob.map(ResourceExt::uid),
        parts.host.map(ResourceExt::uid),
        parts.machine.map(ResourceExt::uid),
    ];
    Outline {
        agent: parts
            .rack
            .map(ResourceExt::name_any)
            .zip(parts.oob.and_then(Record::of).map(|record| record.id)),
        uids: uids.into_iter().flatten().flatten().collect(),
        explanation: Explanation { waits: parts.waits(&server), server, ..Explanation::default() },
    }
}

/// Say why a server is as it is
#[utoipa::path(get, path = "/api/v1/servers/{namespace}/{name}/explanation", tag = "items", params(Name),
    responses((status = 200, description = "Its waits and its timeline", body = Explanation)))]
pub async fn explain_server(
    State(Fleet { context, .. }): State<Fleet>,
    Extension(user): Extension<User>,
    Path(Name { namespace, name }): Path<Name>,
) -> Result<Json<Explanation>, Refusal> {
    let sight = lists::permit::<Server>(&context, &user, Some(&namespace), Some(&name)).await?;
    let outline = {
        let world = context.world();
        outline(&world, Parts::of_oob(&world, lists::find::<Server>(&world, &namespace, &name)?, sight))
    };
    complete(&context, &user, outline).await
}

/// Say why a BareMetalHost is as it is, whether or not its server has been found
#[utoipa::path(get, path = "/api/v1/hosts/{namespace}/{name}/explanation", tag = "items", params(Name),
    responses((status = 200, description = "Its waits and its timeline", body = Explanation)))]
pub async fn explain_host(
    State(Fleet { context, .. }): State<Fleet>,
    Extension(user): Extension<User>,
    Path(Name { namespace, name }): Path<Name>,
) -> Result<Json<Explanation>, Refusal> {
    lists::permit::<Host>(&context, &user, Some(&namespace), Some(&name)).await?;
    let host = lists::find::<Host>(&context.world(), &namespace, &name)?.clone();
    let sight = match host.status.as_ref().and_then(|status| status.oob.as_deref()) {
        Some(oob) => lists::permit::<Server>(&context, &user, Some(&namespace), Some(oob)).await?,
        None => Default::default(),
    };
    let outline = {
        let world = context.world();
        outline(&world, Parts::of_host(&world, &host, sight))
    };
    complete(&context, &user, outline).await
}

async fn complete(context: &Context, user: &User, outline: Outline) -> Result<Json<Explanation>, Refusal> {
    let Outline { mut explanation, agent, uids } = outline;
    let namespace = explanation.server.namespace.clone();
    let (events, entries) = tokio::join!(events(context, user, &namespace, uids), entries(context, agent));
    for part in [events, entries] {
        match part {
            Ok(moments) => explanation.timeline.extend(moments),
            Err(gap) => explanation.gaps.push(gap),
        }
    }
    // Times in UTC sort as text.
    explanation.timeline.sort_by(|a, b| a.time.cmp(&b.time));
    explanation.timeline.drain(..explanation.timeline.len().saturating_sub(MAX_MOMENTS));
    Ok(Json(explanation))
}

async fn entries(context: &Context, agent: Option<(String, ServerId)>) -> Result<Vec<Moment>, String> {
    let Some((rack, server)) = agent else { return Ok(Vec::new()) };
    let entries = timeline::ask(context, &rack, server).await.map_err(|error| {
        format!("what the agent of {rack} did and saw is missing, as it cannot be asked: {error:#}")
    })?;
    let moments = entries.into_iter().map(|entry| Moment {
        time: text::time(entry.time),
        source: entry.source.name().into(),
        text: entry.text,
        count: entry.count,
        warning: false,
    });
    Ok(moments.collect())
}

async fn events(
    context: &Context,
    user: &User,
    namespace: &str,
    uids: Vec<String>,
) -> Result<Vec<Moment>, String> {
    let missing = |Refusal(_, why)| format!("Kubernetes Events are missing: {why}");
    user.permit(context, may::<Event>("list", Some(namespace), None)).await.map_err(missing)?;
    let api = Api::<Event>::namespaced(context.client.clone(), namespace);
    let mut events = Vec::new();
    for uid in uids {
        let about = ListParams::default().fields(&format!("involvedObject.uid={uid}"));
        events.extend(ask(api.list(&about)).await.map_err(|status| missing(status.into()))?);
    }
    // Within a second, in the order in which they were stored.
    events.sort_by_key(|event| event.resource_version().and_then(|version| version.parse::<u64>().ok()));
    let moment = |event: Event| {
        let at = event.last_timestamp.or(event.metadata.creation_timestamp)?;
        let said = format!("{}: {}", event.reason.unwrap_or_default(), event.message.unwrap_or_default());
        Some(Moment {
            time: text::time(at.0.as_second().try_into().ok()?),
            source: "event".into(),
            text: text::clean(&said, 1100),
            count: event.count.and_then(|count| count.try_into().ok()).unwrap_or(1),
            warning: event.type_.as_deref() == Some("Warning"),
        })
    };
    Ok(events.into_iter().filter_map(moment).collect())
}
