//! HTTP's state on a stream, which lasts for one request. Between requests only the stream is kept:
//! hyper's buffers and queues take 40 KiB, and an agent may have a thousand BMCs.

use std::{
    convert::Infallible,
    future::poll_fn,
    pin::{Pin, pin},
};

use bytes::Bytes;
use hyper::{body::Body, client::conn::http1};
use hyper_util::rt::TokioIo;
use rackwright_protocol::text::chain;
use tokio::{io::AsyncReadExt, process::Child, sync::oneshot, task::JoinHandle};

use super::connection::{Carried, Stream};
use crate::Error;

/// Caps the headers.
const MAX_BUFFER: usize = 16 << 10;

/// Moves the bytes of what its sender sends and receives.
pub struct Driver<B: Body + 'static> {
    /// `None` once it has closed.
    connection: Option<http1::Connection<TokioIo<Box<dyn Stream>>, B>>,
    carrier: Option<Child>,
}

pub async fn open<B>((stream, carrier): Carried) -> Result<(http1::SendRequest<B>, Driver<B>), Error>
where
    B: Body<Data = Bytes, Error = Infallible> + 'static,
{
    let (sender, connection) = http1::Builder::new()
        // Some embedded servers match header names by case.
        .title_case_headers(true)
        .allow_spaces_after_header_name_in_responses(true)
        .ignore_invalid_headers_in_responses(true)
        .max_buf_size(MAX_BUFFER)
        .handshake(TokioIo::new(stream))
        .await
        .map_err(|error| Error::Unreachable(chain(&error)))?;
    Ok((sender, Driver { connection: Some(connection), carrier }))
}

impl<B: Body<Data = Bytes, Error = Infallible> + 'static> Driver<B> {
    /// The sender and its replies get on only inside `work`.
    pub async fn drive<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            // Dropping it tells whoever still waits.
            self.connection.take_if(|connection| Pin::new(connection).poll(context).is_ready());
            work.as_mut().poll(context)
        })
        .await
    }

    /// Keeps the stream, if it can carry another request.
    pub fn park(self, sender: &http1::SendRequest<B>) -> Option<Parked> {
        let parts = self.connection.filter(|_| sender.is_ready())?.into_parts();
        parts.read_buf.is_empty().then(|| Parked::new((parts.io.into_inner(), self.carrier)))
    }
}

/// A stream between requests. It is closed as soon as the BMC hangs up or speaks unasked.
pub struct Parked {
    recall: oneshot::Sender<()>,
    watcher: JoinHandle<Option<Carried>>,
}

impl Parked {
    fn new((mut stream, carrier): Carried) -> Self {
        let (recall, recalled) = oneshot::channel();
        let watcher = tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = stream.read_u8() => None,
                _ = recalled => Some((stream, carrier)),
            }
        });
        Self { recall, watcher }
    }

    pub async fn resume(self) -> Option<Carried> {
        self.recall.send(()).ok()?;
        self.watcher.await.ok()?
    }
}

#[cfg(test)]
mod tests {
    use http::Request;
    use http_body_util::{BodyExt, Full};
    use tokio::io::{AsyncWriteExt, DuplexStream, duplex};

    use super::*;

    const PLAIN: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}";

    fn pair() -> (Carried, DuplexStream) {
        let (ours, bmc) = duplex(4096);
        ((Box::new(ours), None), bmc)
    }

    async fn ask(stream: Carried, bmc: &mut DuplexStream, reply: &str) -> Option<Parked> {
        let (mut sender, mut driver) = open::<Full<Bytes>>(stream).await.unwrap();
        let asking = driver.drive(async {
            sender.ready().await.unwrap();
            let response = sender.send_request(Request::default()).await.unwrap();
            response.into_body().collect().await.unwrap();
        });
        let answering = async {
            let mut request = Vec::new();
            while !request.ends_with(b"\r\n\r\n") {
                request.push(bmc.read_u8().await.unwrap());
            }
            bmc.write_all(reply.as_bytes()).await.unwrap();
        };
        tokio::join!(asking, answering);
        driver.park(&sender)
    }

    #[tokio::test]
    async fn one_stream_carries_replies_of_every_framing() {
        let (mut stream, mut bmc) = pair();
        let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n";
        for reply in [PLAIN, chunked, "HTTP/1.1 204 No Content\r\n\r\n", PLAIN] {
            stream = ask(stream, &mut bmc, reply).await.expect(reply).resume().await.expect(reply);
        }
    }

    #[tokio::test]
    async fn a_stream_is_not_kept_after_a_last_reply_or_one_too_many() {
        let closing = PLAIN.replace("OK", "OK\r\nConnection: close");
        for reply in [closing, PLAIN.replace("1.1", "1.0"), PLAIN.repeat(2)] {
            let (stream, mut bmc) = pair();
            assert!(ask(stream, &mut bmc, &reply).await.is_none(), "{reply}");
        }
    }

    #[tokio::test]
    async fn a_parked_stream_closes_when_the_bmc_speaks_or_hangs_up_or_it_is_dropped() {
        for case in ["speaks", "hangs up", "dropped"] {
            let (stream, mut bmc) = pair();
            let mut parked = Some(ask(stream, &mut bmc, PLAIN).await.unwrap());
            match case {
                "speaks" => bmc.write_all(b"HTTP/1.1 408 Request Timeout\r\n\r\n").await.unwrap(),
                "hangs up" => bmc.shutdown().await.unwrap(),
                _ => parked = None,
            }
            assert_eq!(bmc.read(&mut [0]).await.unwrap(), 0, "{case}");
            if let Some(parked) = parked {
                assert!(parked.resume().await.is_none(), "{case}");
            }
        }
    }
}
