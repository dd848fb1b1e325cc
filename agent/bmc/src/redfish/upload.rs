//! One POST that streams a file, with its length stated. It is never repeated or redirected.

use std::{
    convert::Infallible,
    future::pending,
    io,
    pin::{Pin, pin},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use http::header;
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body, Frame};
use rackwright_protocol::text::chain;
use tokio::{
    fs::File,
    io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf},
    sync::mpsc,
    task::JoinSet,
    time::timeout,
};

use super::{
    connection::Stream,
    exchange,
    reply::Reply,
    transport::{Call, Failure, MAX_BODY, Transport},
};
use crate::Error;

/// At most four of these are in memory.
const CHUNK: u64 = 256 << 10;
/// For each chunk. A BMC stops reading while it erases or checks what it has.
pub const STALL: Duration = Duration::from_secs(180);
/// Many BMCs verify the image, or fetch it, before they answer.
pub const VERDICT: Duration = Duration::from_secs(600);

/// A file, and the bytes around it.
pub struct Payload {
    pub content_type: String,
    pub head: String,
    pub file: File,
    pub size: u64,
    pub tail: String,
}

impl Transport {
    /// `NotSent` also covers a request that broke off before the end of the file.
    pub async fn upload(
        &mut self,
        call: &Call<'_>,
        payload: Payload,
        stall: Duration,
    ) -> Result<Reply, Failure> {
        let (chunks, body) = mpsc::channel(1);
        let length = payload.size + (payload.head.len() + payload.tail.len()) as u64;
        let request = self
            .request(call.path, call)
            .header(header::CONTENT_TYPE, &payload.content_type)
            .header(header::CONTENT_LENGTH, length)
            .body(Chunks(body))
            .map_err(|_| Failure::NotSent(Error::Malformed("a link is not a valid path".into())))?;
        // Some BMCs serve one connection at a time.
        self.hang_up();
        let (stream, carrier) = self.dialler.dial().await.map_err(Failure::NotSent)?;
        let opened = exchange::open((Box::new(Listening(stream)), carrier)).await;
        let (mut sender, mut driver) = opened.map_err(Failure::NotSent)?;
        // The set ends its task when it is dropped.
        let mut driving = JoinSet::new();
        driving.spawn(async move { driver.drive(pending::<()>()).await });

        let (what, is_whole) = (format!("POST {}", call.path), AtomicBool::new(false));
        let broken = |cause: String| match is_whole.load(Relaxed) {
            true => Failure::Unanswered(format!("no answer to {what} ({cause})")),
            false => Failure::NotSent(Error::Unreachable(format!("{what} broke off ({cause})"))),
        };
        let mut feeding = pin!(feed(payload, chunks, stall, &is_whole));
        let mut response = pin!(sender.send_request(request));
        // Both are pinned outside, so the one that loses carries on.
        let response = tokio::select! {
            response = &mut response => {
                if response.as_ref().is_ok_and(|early| early.status().is_success()) {
                    is_whole.store(true, Relaxed);
                    feeding.await.map_err(broken)?;
                }
                response
            }
            fed = &mut feeding => {
                fed.map_err(broken)?;
                timeout(VERDICT, response).await.map_err(|_| broken(format!("waited {} s", VERDICT.as_secs())))?
            }
        };
        let (head, body) = response.map_err(|error| broken(chain(&error)))?.into_parts();
        // The status and headers are the verdict, and must not be lost with the body.
        let body = timeout(self.dialler.patience.reply, Limited::new(body, MAX_BODY).collect()).await;
        let body = body.ok().and_then(Result::ok).map(|body| body.to_bytes()).unwrap_or_default();
        Ok(Reply::new(what.clone(), head.status, head.headers, &body))
    }
}

/// Ends well also when the connection does, whose outcome then says more.
async fn feed(
    Payload { head, mut file, size, tail, .. }: Payload,
    chunks: mpsc::Sender<Bytes>,
    stall: Duration,
    is_whole: &AtomicBool,
) -> Result<(), String> {
    let hand_over = async |chunk: Bytes| match timeout(stall, chunks.send(chunk)).await {
        Ok(sent) => Ok(sent.is_ok()),
        Err(_) => Err(format!("it took no data for {} s", stall.as_secs())),
    };
    let (mut left, mut is_open) = (size, hand_over(head.into()).await?);
    while left > 0 && is_open {
        let mut chunk = vec![0; left.min(CHUNK) as usize];
        file.read_exact(&mut chunk).await.map_err(|error| format!("the package cannot be read: {error}"))?;
        left -= chunk.len() as u64;
        is_whole.fetch_or(left == 0, Relaxed);
        is_open = hand_over(chunk.into()).await?;
    }
    hand_over(tail.into()).await.map(drop)
}

struct Chunks(mpsc::Receiver<Bytes>);

impl Body for Chunks {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0.poll_recv(context).map(|chunk| chunk.map(|chunk| Ok(Frame::data(chunk))))
    }
}

/// Goes on reading after a write has failed. A BMC that refuses an upload answers and hangs up at once,
/// and the broken pipe would hide its answer. The reading side then ends the exchange.
struct Listening(Box<dyn Stream>);

fn unless_failed<T>(poll: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
    if matches!(poll, Poll::Ready(Err(_))) { Poll::Pending } else { poll }
}

impl AsyncRead for Listening {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, into)
    }
}

impl AsyncWrite for Listening {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        unless_failed(Pin::new(&mut self.0).poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        unless_failed(Pin::new(&mut self.0).poll_flush(context))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use http::Method;
    use rackwright_protocol::bmc::{Endpoint, Protocol};

    use super::*;
    use crate::{Trust, redfish::connection::Patience};

    #[tokio::test]
    async fn a_peer_that_stops_reading_or_a_file_that_is_cut_short_ends_the_upload_as_not_sent() {
        const SIZE: u64 = 1 << 30;
        for (length, stall, cause) in
            [(SIZE, Duration::from_millis(50), "took no data"), (9, STALL, "cannot be read")]
        {
            let deaf = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            let endpoint = Endpoint { protocol: Protocol::RedfishHttp, address: deaf.local_addr().unwrap() };
            let file = tempfile::tempfile().unwrap();
            file.set_len(length).unwrap();
            let (mut same, (head, tail)) = (file.try_clone().unwrap(), Default::default());
            let payload = Payload { content_type: "a/b".into(), head, file: file.into(), size: SIZE, tail };
            let mut transport = Transport::new(endpoint.into(), Trust::Any, Patience::SESSION);
            match transport.upload(&Call::new(Method::POST, "/", None), payload, stall).await {
                Err(Failure::NotSent(error)) => assert!(error.to_string().contains(cause), "{error}"),
                _ => panic!("it counts as sent"),
            }
            // No more than the sockets hold.
            assert!(std::io::Seek::stream_position(&mut same).unwrap() < SIZE / 16);
        }
    }
}
