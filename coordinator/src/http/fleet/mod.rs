//! `/api/v1`. One definition makes both a route and its part of the OpenAPI document.

mod actions;
mod explain;
mod feeds;
mod host_log;
mod lists;
mod openapi;
mod stream;
mod wishes;

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    body::to_bytes,
    extract::{FromRef, Request, State},
    http::{StatusCode, header},
    middleware::{Next, from_fn_with_state},
    response::Response,
    routing::get,
};
use rackwright_api::http::Identity;
use tokio::time::timeout;
use utoipa_axum::{router::OpenApiRouter, routes};

use self::feeds::Feeds;
use super::{
    MAX_BODY, PATIENCE, Refusal,
    access::{Caller, User, identify},
    calls::Calls,
    edit::Editor,
};
use crate::context::Context;

#[derive(Clone)]
pub struct Fleet {
    context: Arc<Context>,
    editor: Editor,
    feeds: Arc<Feeds>,
    calls: Calls,
    streams: Calls,
}

impl FromRef<Fleet> for Arc<Context> {
    fn from_ref(fleet: &Fleet) -> Self {
        fleet.context.clone()
    }
}

fn routes() -> OpenApiRouter<Fleet> {
    OpenApiRouter::new()
        .routes(routes!(whoami))
        .merge(lists::routes())
        .routes(routes!(stream::events))
        .routes(routes!(explain::explain_server))
        .routes(routes!(explain::explain_host))
        .routes(routes!(host_log::host_log))
        .merge(actions::routes())
}

pub fn router(context: &Arc<Context>, editor: Editor) -> Router {
    let fleet = Fleet {
        context: context.clone(),
        editor,
        feeds: Arc::default(),
        calls: Calls::default(),
        streams: Calls::limited(stream::MAX_STREAMS, stream::MAX_STREAMS_EACH),
    };
    let (router, document) = routes().split_for_parts();
    let document = openapi::complete(document).to_string();
    router
        .route_layer(from_fn_with_state(fleet.clone(), admit))
        .route("/openapi.json", get(async || ([(header::CONTENT_TYPE, "application/json")], document)))
        .with_state(fleet)
}

/// The caller is known before anything else is said, and before a body is read.
async fn admit(
    State(fleet): State<Fleet>,
    caller: Caller,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let user = identify(&fleet.context, &caller).await?;
    let _place = fleet.calls.admit(user.identity())?;
    let (mut parts, body) = request.into_parts();
    let late =
        |_| Refusal(StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive within {PATIENCE:?}"));
    let body = timeout(PATIENCE, to_bytes(body, MAX_BODY)).await.map_err(late)?.map_err(|_| {
        Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("a body may have {} KiB", MAX_BODY >> 10))
    })?;
    parts.extensions.insert(user);
    parts.extensions.insert(caller);
    Ok(next.run(Request::from_parts(parts, body.into())).await)
}

/// Say who the caller is
#[utoipa::path(get, path = "/api/v1/whoami", responses((status = 200, description = "The caller", body = Identity)))]
async fn whoami(Extension(user): Extension<User>) -> Json<Identity> {
    Json(Identity { user: user.name(), version: env!("CARGO_PKG_VERSION").into() })
}
