//! A refusal often comes before the request's body has been read. Closing on unread bytes resets the
//! connection or stream, and curl then reports that in place of the reason.

use axum::body::{Body, BodyDataStream};
use futures::{StreamExt, stream};
use tokio::time::timeout;

use crate::http::PATIENCE;

struct Unread(Option<BodyDataStream>);

/// The same bytes. What is left when it is dropped is read to nowhere, for a while.
pub fn linger(body: Body) -> Body {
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
