//! Answers a Redfish request as the fault rules say.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use axum::body::{Body, BodyDataStream, Bytes};
use futures::{StreamExt, stream};
use hyper::Response;

use crate::{
    firmware::Step,
    media,
    model::{
        Server,
        faults::{self, Effect, Moment},
    },
    node::Node,
    redfish::{self, Errand, Reply, Request},
    transfer,
};

const PAGE: &str = "<html><head><title>502</title></head><body><h1>Bad Gateway</h1></body></html>";
const OPENING: &[u8] = b"{\"Description\":\"";
static FILLER: [u8; 16 << 10] = [b'x'; 16 << 10];
const HUGE_BYTES: usize = 64 << 20;
/// Too slow to reach a client's size limit, and too fast for its read timeout: only a deadline ends it.
const TRICKLE: Duration = Duration::from_millis(100);

/// An error means that the BMC hangs up. The future is dropped when the client does.
pub async fn answer(
    node: &Arc<Node>,
    request: &Request<'_>,
    body: &mut BodyDataStream,
) -> Result<Response<Body>> {
    node.update(Server::flap);
    let (effect, rules, latency, crowded) = if_reachable(node, request, |server| {
        server.counters.requests += 1;
        server.open_requests += 1;
        server.counters.peak_requests = server.counters.peak_requests.max(server.open_requests);
        let crowded = (1..server.open_requests).contains(&server.profile.max_requests);
        let effect = faults::fire(&mut server.faults, request.method, request.path);
        (effect, server.fault_sets, server.profile.latency_ms, crowded)
    })?;
    let _open = node.on_drop(|server| server.open_requests -= 1);
    if crowded {
        return Reply::error(503, "ServiceTemporarilyUnavailable", &["1"])
            .with("retry-after", "1".into())
            .into_response();
    }
    if latency > 0 {
        tokio::time::sleep(Duration::from_millis(latency.into())).await;
    }
    let replaced = |server: &Server| server.fault_sets != rules;
    match effect {
        Some(Effect::Status(status)) => return Reply::error(status, "GeneralError", &[]).into_response(),
        Some(Effect::Redirect(server)) => {
            let elsewhere = format!("https://{server}{}", request.path);
            return Ok(Response::builder().status(307).header("location", elsewhere).body(Body::empty())?);
        }
        Some(Effect::HtmlError) => {
            return Ok(Response::builder()
                .status(502)
                .header("content-type", "text/html")
                .body(PAGE.into())?);
        }
        Some(Effect::Hang(Moment::Before)) => hang(node, replaced).await,
        _ => {}
    }
    let is_staged = |server: &Server| server.held_at() == Some(Step::Staged);
    if request.path.trim_end_matches('/').ends_with(".Reset") && node.read(is_staged) {
        hang(node, |server| !is_staged(server)).await;
    }
    let mut reply = carry_out(node, request, body).await?;
    let opening = stream::iter([Bytes::from_static(OPENING)]);
    let body = match effect {
        Some(Effect::LoseReply) => bail!("losing the reply"),
        Some(Effect::Hang(Moment::After)) => {
            hang(node, replaced).await;
            None
        }
        Some(Effect::DelayMs(delay)) => {
            tokio::time::sleep(Duration::from_millis(delay.into())).await;
            None
        }
        Some(Effect::Malformed) => {
            let mut json = reply.body.as_ref().map_or("{}".into(), ToString::to_string).into_bytes();
            json.truncate(json.len() / 2);
            Some(json.into())
        }
        Some(Effect::Huge) => {
            let filler = stream::repeat(Bytes::from_static(&FILLER)).take(HUGE_BYTES / FILLER.len());
            let chunks = opening.chain(filler).chain(stream::iter([Bytes::from_static(b"\"}")]));
            Some(Body::from_stream(chunks.map(Ok::<_, Infallible>)))
        }
        Some(Effect::Endless) => {
            let drops = stream::repeat(()).then(|()| tokio::time::sleep(TRICKLE));
            let chunks = opening.chain(drops.map(|()| Bytes::from_static(b"x")));
            Some(Body::from_stream(chunks.map(Ok::<_, Infallible>)))
        }
        _ => None,
    };
    let Some(body) = body else { return reply.into_response() };
    reply.gzip = false;
    // A 204 could carry no body.
    if reply.body.replace(serde_json::Value::Null).is_none() {
        reply.status = 200;
    }
    Ok(reply.into_response()?.map(|_| body))
}

async fn carry_out(node: &Arc<Node>, request: &Request<'_>, body: &mut BodyDataStream) -> Result<Reply> {
    let position = node.read(|server| redfish::host_of(server, request.path));
    let other = position.checked_sub(1).and_then(|index| node.other_hosts.get()?.get(usize::from(index)));
    let now = Instant::now();
    let mut reply = if_reachable(node, request, |server| match other {
        Some(other) => other.update(|host| redfish::handle(server, Some(host), request, now)),
        None => redfish::handle(server, None, request, now),
    })?;
    Ok(match reply.errand.take().map(|errand| *errand) {
        Some(Errand::Mount(url)) => media::mount(other.unwrap_or(node), url).await.err().unwrap_or(reply),
        Some(Errand::Receive { number, boundary }) => transfer::receive(node, number, boundary, body).await?,
        Some(Errand::Fetch { number, url }) => {
            node.site.spawn(transfer::fetch(node.clone(), number, url));
            transfer::release(node, reply).await?
        }
        None => reply,
    })
}

/// Connections end a moment after their port closes, and must not answer meanwhile.
fn if_reachable<T>(node: &Arc<Node>, request: &Request, act: impl FnOnce(&mut Server) -> T) -> Result<T> {
    let answers = |server: &Server| server.is_reachable() && !server.is_blocked(request.source);
    node.update(|server| answers(server).then(|| act(server))).context("hanging up")
}

async fn hang(node: &Arc<Node>, released: impl Fn(&Server) -> bool) {
    node.update(|server| server.hanging += 1);
    let _held = node.on_drop(|server| server.hanging -= 1);
    node.until(released).await;
}
