//! Answers a Redfish request as the fault rules say.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use axum::body::{Body, Bytes};
use futures::{StreamExt, stream};
use hyper::Response;

use crate::{
    model::{
        Server,
        faults::{self, Effect, Moment},
    },
    node::Node,
    redfish::{self, Reply, Request},
};

const PAGE: &str = "<html><head><title>502</title></head><body><h1>Bad Gateway</h1></body></html>";
const OPENING: &[u8] = b"{\"Description\":\"";
static FILLER: [u8; 16 << 10] = [b'x'; 16 << 10];
const HUGE_BYTES: usize = 64 << 20;
/// Too slow to reach a client's size limit, and too fast for its read timeout: only a deadline ends it.
const TRICKLE: Duration = Duration::from_millis(100);

/// An error means that the BMC hangs up. The future is dropped when the client does.
pub async fn answer(node: &Arc<Node>, request: &Request<'_>) -> Result<Response<Body>> {
    let (effect, rules) = if_reachable(node, |server| {
        server.counters.requests += 1;
        (faults::fire(&mut server.faults, request.method, request.path), server.fault_sets)
    })?;
    match effect {
        Some(Effect::Status(status)) => return Reply::error(status, "GeneralError", &[]).into_response(),
        Some(Effect::HtmlError) => {
            return Ok(Response::builder()
                .status(502)
                .header("content-type", "text/html")
                .body(PAGE.into())?);
        }
        Some(Effect::Hang(Moment::Before)) => hang(node, rules).await,
        _ => {}
    }
    let mut reply = if_reachable(node, |server| redfish::handle(server, request, Instant::now()))?;
    let opening = stream::iter([Bytes::from_static(OPENING)]);
    let body = match effect {
        Some(Effect::LoseReply) => bail!("losing the reply"),
        Some(Effect::Hang(Moment::After)) => {
            hang(node, rules).await;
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
    // A 204 could carry no body.
    if reply.body.replace(serde_json::Value::Null).is_none() {
        reply.status = 200;
    }
    Ok(reply.into_response()?.map(|_| body))
}

/// Connections end a moment after their port closes, and must not answer meanwhile.
fn if_reachable<T>(node: &Arc<Node>, act: impl FnOnce(&mut Server) -> T) -> Result<T> {
    node.update(|server| (!server.unreachable).then(|| act(server))).context("hanging up")
}

/// Returns once the set of fault rules is no longer number `rules`.
async fn hang(node: &Arc<Node>, rules: u64) {
    struct Held<'a>(&'a Arc<Node>);
    impl Drop for Held<'_> {
        fn drop(&mut self) {
            self.0.update(|server| server.hanging -= 1);
        }
    }
    node.update(|server| server.hanging += 1);
    let _held = Held(node);
    loop {
        // Made before the look, so that no change slips between the two.
        let changed = node.changed.notified();
        if node.read(|server| server.fault_sets != rules) {
            return;
        }
        changed.await;
    }
}
