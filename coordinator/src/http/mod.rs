//! The HTTPS API. Kubernetes says who a caller is and what they may see.

mod access;
mod connection;
mod console;
mod rpc;
mod servers;
mod tls;

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use k8s_openapi::api::authorization::v1::{NonResourceAttributes, SubjectAccessReviewSpec};
use rackwright_protocol::now;
use tokio::{net::TcpListener, sync::Semaphore};

use self::{
    access::{Caller, authorise},
    tls::Tls,
};
use crate::{context::Context, world::Availability};

const MAX_CONNECTIONS: usize = 256;
/// For the handshake, and for each request's headers.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Listener(TcpListener, Tls);

/// An error as RFC 9457 has it.
struct Refusal(StatusCode, String);

impl Refusal {
    fn starting() -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, "the coordinator is starting; try again".into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, detail) = self;
        let body = serde_json::json!({"status": status.as_u16(), "title": status.canonical_reason(), "detail": detail});
        (status, [(header::CONTENT_TYPE, "application/problem+json")], body.to_string()).into_response()
    }
}

pub async fn bind(context: &Context) -> Result<Listener> {
    let tls = Tls::new(context.authority.issue_server(&context.options.api_name, now())?)?;
    let address = context.options.api_listen;
    let listener = TcpListener::bind(address).await;
    let listener = listener
        .with_context(|| format!("cannot listen on TCP {address}; choose another with --api-listen"))?;
    Ok(Listener(listener, tls))
}

pub async fn serve(context: &Arc<Context>, Listener(listener, tls): Listener) -> Result<()> {
    tokio::select! {
        result = accept(context, &listener, &tls) => result,
        never = tls.follow(&context.client) => match never {},
    }
}

async fn accept(context: &Arc<Context>, listener: &TcpListener, tls: &Tls) -> Result<()> {
    let router = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .route("/api/v1/servers", get(servers::get))
        .route("/api/v1/servers/{namespace}/{name}/console", get(console::open))
        .fallback(async || Refusal(StatusCode::NOT_FOUND, "there is no such route".into()))
        .with_state(context.clone())
        .merge(rpc::router(context)?);
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let place = places.clone().acquire_owned().await?;
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely, which passes.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let connection = connection::serve(tls.acceptor(), stream, router.clone());
        tokio::spawn(async move {
            connection.await;
            drop(place);
        });
    }
}

/// Ready also while some controllers are off, which it then lists.
async fn ready(State(context): State<Arc<Context>>) -> (StatusCode, String) {
    let world = context.world();
    let off = world.availabilities().into_iter().filter_map(|availability| match availability {
        Availability::Off(why) => Some(format!("{why}\n")),
        _ => None,
    });
    let (status, word) = if world.is_synced() {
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
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        crate::metrics::render(&context.world(), now()),
    ))
}
