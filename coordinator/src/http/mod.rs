//! The HTTPS API. Kubernetes says who a caller is and what they may see.

mod access;
mod admission;
mod calls;
mod connection;
mod console;
mod edit;
mod fleet;
mod guard;
mod linger;
mod rpc;
mod tls;
mod web;

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, header},
    middleware::{from_fn, map_response},
    response::{IntoResponse, Response},
    routing::get,
};
use k8s_openapi::api::authorization::v1::{NonResourceAttributes, SubjectAccessReviewSpec};
use rackwright_api::http::Problem;
use rackwright_certs::Authority;
use rackwright_protocol::now;
use tokio::net::TcpListener;

pub use self::web::Sessions;
use self::{
    access::{Caller, authorise, identify},
    edit::Editor,
    tls::Tls,
};
use crate::{context::Context, options::Options, world::Availability};

/// Of a request that is no RPC and no upload.
const MAX_BODY: usize = 64 << 10;
/// For the handshake, for each request's headers, and for such a body.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Listener(TcpListener, Tls);

/// An error as RFC 9457 has it.
struct Refusal(StatusCode, String);

impl Refusal {
    fn no_route() -> Self {
        Self(StatusCode::NOT_FOUND, "there is no such route; see /openapi.json".into())
    }

    fn unread() -> Self {
        let detail = "the coordinator has not read the cluster; try again, and if this lasts see its log";
        Self(StatusCode::SERVICE_UNAVAILABLE, detail.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, detail) = self;
        let title = status.canonical_reason().unwrap_or_default().into();
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let problem = Json(Problem { status: status.as_u16(), title, detail });
        (status, challenge, [(header::CONTENT_TYPE, "application/problem+json")], problem).into_response()
    }
}

pub async fn bind(authority: &Authority, options: &Options) -> Result<Listener> {
    let tls = Tls::new(authority.issue_server(&options.api_name, now())?)?;
    let address = options.api_listen;
    let listener = TcpListener::bind(address).await;
    let listener = listener
        .with_context(|| format!("cannot listen on TCP {address}; choose another with --api-listen"))?;
    Ok(Listener(listener, tls))
}

/// Alive, and not ready. Its connections end with it, so none goes on being refused by a leader.
pub async fn stand_by(listener: &Listener) -> Result<()> {
    let refusal = async || {
        Refusal(StatusCode::SERVICE_UNAVAILABLE, "this coordinator stands by; ask the leader".into())
    };
    accept(listener, Router::new().route("/healthz", get(async || "ok\n")).fallback(refusal)).await
}

pub async fn serve(context: &Arc<Context>, listener: Listener) -> Result<()> {
    let editor = Editor::new(context);
    let router = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .route("/api/v1/servers/{namespace}/{name}/console", get(console::open))
        .merge(web::router())
        .method_not_allowed_fallback(no_method)
        .fallback(no_route)
        .with_state(context.clone())
        .merge(fleet::router(context, editor.clone()))
        .layer(map_response(guard::as_problem))
        .merge(rpc::router(context, editor)?)
        .layer(from_fn(guard::same_origin));
    tokio::select! {
        result = accept(&listener, router) => result,
        never = listener.1.follow(&context.client) => match never {},
    }
}

async fn accept(Listener(listener, tls): &Listener, router: Router) -> Result<()> {
    let router = router.layer(from_fn(linger::over));
    admission::accept(listener, |stream| connection::serve(tls.acceptor(), stream, router.clone())).await
}

/// A stranger does not learn which routes exist.
async fn no_route(State(context): State<Arc<Context>>, caller: Caller) -> Refusal {
    identify(&context, &caller).await.err().unwrap_or_else(Refusal::no_route)
}

async fn no_method(State(context): State<Arc<Context>>, caller: Caller) -> Result<StatusCode, Refusal> {
    identify(&context, &caller).await.map(|_| StatusCode::METHOD_NOT_ALLOWED)
}

/// Ready also while some controllers are off, which it then lists.
async fn ready(State(context): State<Arc<Context>>) -> (StatusCode, String) {
    let world = context.world();
    let off = world.availabilities().into_iter().filter_map(|availability| match availability {
        Availability::Off(why) => Some(format!("{why}\n")),
        _ => None,
    });
    let (status, word) = if world.is_readable() {
        (StatusCode::OK, "ok")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "not ready")
    };
    (status, format!("{word}\n{}", off.collect::<String>()))
}

async fn metrics(State(context): State<Arc<Context>>, caller: Caller) -> Result<impl IntoResponse, Refusal> {
    if !context.options.open_metrics {
        let path = NonResourceAttributes { verb: Some("get".into()), path: Some("/metrics".into()) };
        let need = SubjectAccessReviewSpec { non_resource_attributes: Some(path), ..Default::default() };
        authorise(&context, &caller, [("get /metrics".into(), need)]).await?;
    }
    Ok((
        [(header::CONTENT_TYPE, rackwright_protocol::metrics::CONTENT_TYPE)],
        crate::metrics::render(&context.world(), now()),
    ))
}
