//! The HTTPS API. Kubernetes says who a caller is and what they may see.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use axum::{
    Json, Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use k8s_openapi::api::{
    authentication::v1::{TokenReview, TokenReviewSpec},
    authorization::v1::{
        NonResourceAttributes, ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
    },
};
use kube::{Api, Resource, ResourceExt, api::PostParams};
use rackwright_api::{
    BareMetalHost, Oob,
    http::{Server, ServerList},
    keys,
};
use rackwright_protocol::now;
use tokio::{net::TcpListener, sync::Semaphore, time::timeout};
use tokio_rustls::TlsAcceptor;

use crate::{
    cluster,
    conditions::READY,
    context::Context,
    world::{Availability, World},
};

const MAX_CONNECTIONS: usize = 256;
/// For the handshake, and for each request's headers.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_HEADER_BYTES: usize = 64 << 10;

pub struct Listener(TcpListener, TlsAcceptor);

/// An error as RFC 9457 has it.
struct Refusal(StatusCode, String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, detail) = self;
        let body = serde_json::json!({"status": status.as_u16(), "title": status.canonical_reason(), "detail": detail});
        (status, [(header::CONTENT_TYPE, "application/problem+json")], body.to_string()).into_response()
    }
}

pub async fn bind(context: &Context) -> Result<Listener> {
    let tls = context.authority.issue_server(&context.options.api_name, now())?.into_tls()?;
    let address = context.options.api_listen;
    let listener = TcpListener::bind(address).await;
    let listener = listener
        .with_context(|| format!("cannot listen on TCP {address}; choose another with --api-listen"))?;
    Ok(Listener(listener, Arc::new(tls).into()))
}

pub async fn serve(context: &Arc<Context>, Listener(listener, tls): Listener) -> Result<()> {
    let router = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .route("/api/v1/servers", get(servers))
        .fallback(async || Refusal(StatusCode::NOT_FOUND, "there is no such route".into()))
        .with_state(context.clone());
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let place = places.clone().acquire_owned().await?;
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely, which passes.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (tls, service) = (tls.clone(), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            if let Ok(Ok(stream)) = timeout(PATIENCE, tls.accept(stream)).await {
                let mut http = hyper::server::conn::http1::Builder::new();
                http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEADER_BYTES);
                let _ = http.serve_connection(TokioIo::new(stream), service).await;
            }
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

async fn metrics(
    State(context): State<Arc<Context>>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Refusal> {
    if !context.options.open_metrics {
        let path = NonResourceAttributes { verb: Some("get".into()), path: Some("/metrics".into()) };
        let need = SubjectAccessReviewSpec { non_resource_attributes: Some(path), ..Default::default() };
        authorise(&context, &headers, [("get /metrics".into(), need)]).await?;
    }
    Ok((
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        crate::metrics::render(&context.world(), now()),
    ))
}

#[derive(serde::Deserialize)]
struct Scope {
    namespace: Option<String>,
}

async fn servers(
    State(context): State<Arc<Context>>,
    Query(scope): Query<Scope>,
    headers: HeaderMap,
) -> Result<Json<ServerList>, Refusal> {
    let namespace = scope.namespace.filter(|namespace| !namespace.is_empty());
    authorise(&context, &headers, [may_list::<Oob>(&namespace), may_list::<BareMetalHost>(&namespace)])
        .await?;
    let world = context.world();
    if !world.is_synced() {
        return Err(Refusal(
            StatusCode::SERVICE_UNAVAILABLE,
            "the coordinator is starting; try again".into(),
        ));
    }
    Ok(Json(list(&world, &namespace)))
}

/// A right in words, and as Kubernetes is asked for it.
type Need = (String, SubjectAccessReviewSpec);

fn may_list<K: Resource<DynamicType = ()>>(namespace: &Option<String>) -> Need {
    let (group, resource) = (Some(K::group(&()).into()), Some(K::plural(&()).into()));
    let list = ResourceAttributes {
        verb: Some("list".into()),
        group,
        resource,
        namespace: namespace.clone(),
        ..Default::default()
    };
    (
        format!("list {}", K::plural(&())),
        SubjectAccessReviewSpec { resource_attributes: Some(list), ..Default::default() },
    )
}

async fn authorise(
    context: &Context,
    headers: &HeaderMap,
    needs: impl IntoIterator<Item = Need>,
) -> Result<(), Refusal> {
    let unknown = || {
        Refusal(StatusCode::UNAUTHORIZED, "send a bearer token that the Kubernetes cluster accepts".into())
    };
    let failed = |error| {
        Refusal(StatusCode::BAD_GATEWAY, format!("cannot ask Kubernetes: {}", cluster::describe(&error)))
    };
    let token = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let (_, token) = token.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(unknown)?;
    let review = TokenReview {
        spec: TokenReviewSpec { token: Some(token.trim().into()), audiences: None },
        ..Default::default()
    };
    let review =
        Api::all(context.client.clone()).create(&PostParams::default(), &review).await.map_err(failed)?;
    let user = review
        .status
        .filter(|status| status.authenticated == Some(true))
        .and_then(|status| status.user)
        .ok_or_else(unknown)?;
    for (right, need) in needs {
        let (groups, extra, uid) = (user.groups.clone(), user.extra.clone(), user.uid.clone());
        let spec = SubjectAccessReviewSpec { user: user.username.clone(), groups, extra, uid, ..need };
        let review = SubjectAccessReview { spec, ..Default::default() };
        let review =
            Api::all(context.client.clone()).create(&PostParams::default(), &review).await.map_err(failed)?;
        if !review.status.is_some_and(|status| status.allowed) {
            return Err(Refusal(
                StatusCode::FORBIDDEN,
                format!("this needs the right to {right}; ask for a role that has it"),
            ));
        }
    }
    Ok(())
}

fn list(world: &World, namespace: &Option<String>) -> ServerList {
    let bound = world.hosts.all().filter_map(|host| {
        Some(((host.metadata.namespace.as_ref(), host.status.as_ref()?.oob.as_ref()?), host))
    });
    let hosts: std::collections::BTreeMap<_, _> = bound.collect();
    let oobs = world.oobs.all().filter(|oob| namespace.is_none() || oob.metadata.namespace == *namespace);
    let items = oobs.map(|oob| {
        let (name, status) = (oob.name_any(), oob.status.clone().unwrap_or_default());
        let host = hosts.get(&(oob.metadata.namespace.as_ref(), &name));
        let host_status = host.and_then(|host| host.status.as_ref());
        Server {
            namespace: oob.namespace().unwrap_or_default(),
            rack: oob.labels().get(keys::RACK).cloned(),
            ready: rackwright_api::condition(&status.conditions, READY).map(|ready| ready.reason.clone()),
            manufacturer: status.manufacturer,
            model: status.model,
            serial: status.serial_number,
            bmc_address: status.ip,
            power: status.power,
            approved: oob.spec.approved == Some(true),
            host: host.map(|host| host.name_any()),
            state: host_status.map(|status| status.provisioning.state.clone()),
            address: host_status.and_then(|status| status.address.clone()),
            name: name.clone(),
        }
    });
    ServerList { items: items.collect() }
}
