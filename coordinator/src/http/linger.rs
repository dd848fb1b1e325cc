//! A refusal often comes before the request's body has been read. Closing on unread bytes resets the
//! connection or stream, and curl then reports that in place of the reason.

use axum::{
    body::{Body, BodyDataStream, HttpBody},
    extract::Request,
    http::header,
};
use futures::{StreamExt, stream};
use tokio::time::timeout;

use super::PATIENCE;

struct Unread(Option<BodyDataStream>);

/// gRPC's clients take the status from before a reset, and the reset stops their upload.
pub async fn over(request: Request) -> Request {
    let media = request.headers().get(header::CONTENT_TYPE);
    let is_grpc = media.is_some_and(|media| media.as_bytes().starts_with(b"application/grpc"));
    if is_grpc || request.body().is_end_stream() { request } else { request.map(linger) }
}

/// The same bytes. What is left when it is dropped is read to nowhere, for a while.
fn linger(body: Body) -> Body {
    let chunks = stream::unfold(Unread(Some(body.into_data_stream())), async |mut unread| {
        let chunk = unread.0.as_mut()?.next().await;
        if !matches!(chunk, Some(Ok(_))) {
            unread.0 = None;
        }
        Some((chunk?, unread))
    });
    Body::from_stream(chunks.fuse())
}

impl Drop for Unread {
    fn drop(&mut self) {
        if let Some(mut rest) = self.0.take() {
            tokio::spawn(async move {
                let _ = timeout(PATIENCE, async { while let Some(Ok(_)) = rest.next().await {} }).await;
            });
        }
    }
}
