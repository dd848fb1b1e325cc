//! A refusal often comes before the request's body has been read. Closing on unread bytes resets the
//! connection or stream, and curl then reports that in place of the reason.

use std::time::Duration;

use axum::{
    body::{Body, BodyDataStream, HttpBody},
    extract::Request,
    http::header,
    middleware::Next,
    response::Response,
};
use futures::{StreamExt, stream};
use tokio::{sync::oneshot, time::timeout};

use super::PATIENCE;

/// How long a refusal waits for the body's end. On seeing its status curl ends the body short of its
/// length, which in HTTP/2 is an error whose reset can overtake the reason.
const HOLD: Duration = Duration::from_secs(1);

/// The sender is dropped when nothing more will be read.
struct Unread(Option<(BodyDataStream, oneshot::Sender<()>)>);

pub async fn over(request: Request, next: Next) -> Response {
    let media = request.headers().get(header::CONTENT_TYPE);
    // gRPC's clients take the status from before a reset, and the reset stops their upload.
    let is_grpc = media.is_some_and(|media| media.as_bytes().starts_with(b"application/grpc"));
    if is_grpc || request.body().is_end_stream() {
        return next.run(request).await;
    }
    let (reading, read) = oneshot::channel();
    let response = next.run(request.map(|body| linger(body, reading))).await;
    if !response.status().is_success() {
        let _ = timeout(HOLD, read).await;
    }
    response
}

/// The same bytes. What is left when it is dropped is read to nowhere, for a while.
fn linger(body: Body, reading: oneshot::Sender<()>) -> Body {
    let chunks = stream::unfold(Unread(Some((body.into_data_stream(), reading))), async |mut unread| {
        let chunk = unread.0.as_mut()?.0.next().await;
        if !matches!(chunk, Some(Ok(_))) {
            unread.0 = None;
        }
        Some((chunk?, unread))
    });
    Body::from_stream(chunks.fuse())
}

impl Drop for Unread {
    fn drop(&mut self) {
        if let Some((mut rest, reading)) = self.0.take() {
            tokio::spawn(async move {
                let _ = timeout(PATIENCE, async { while let Some(Ok(_)) = rest.next().await {} }).await;
                drop(reading);
            });
        }
    }
}
