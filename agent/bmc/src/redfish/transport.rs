//! HTTP/1.1 to one socket address, a request at a time. It resolves no names and knows no proxies.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, Method, Request, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use rackwright_protocol::{
    bmc::{Endpoint, Fingerprint, Protocol},
    text::chain,
};
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    task::JoinHandle,
    time::{Instant, timeout, timeout_at},
};

use super::{link, reply::Reply, tls};
use crate::{Error, Trust};

const MAX_BODY: usize = 2 << 20;
/// Caps the headers, and what an idle connection keeps allocated.
const MAX_BUFFER: usize = 16 << 10;
const MAX_REDIRECTS: usize = 3;

#[derive(Clone, Copy)]
pub struct Patience {
    connect: Duration,
    /// For the TLS handshake, and again for each reply.
    reply: Duration,
}

impl Patience {
    /// A sweep meets mostly empty addresses.
    pub const PROBE: Self = Self { connect: Duration::from_secs(2), reply: Duration::from_secs(10) };
    /// An iDRAC can take over ten seconds to create a session.
    pub const SESSION: Self = Self { connect: Duration::from_secs(5), reply: Duration::from_secs(30) };
}

pub struct Call<'a> {
    pub method: Method,
    pub path: &'a str,
    pub headers: HeaderMap,
    pub body: Option<&'a Value>,
    /// Whether sending it twice is harmless.
    pub repeatable: bool,
}

impl<'a> Call<'a> {
    pub fn new(method: Method, path: &'a str, body: Option<&'a Value>) -> Self {
        Self { repeatable: method == Method::GET, method, path, headers: HeaderMap::new(), body }
    }
}

pub enum Failure {
    /// The BMC has not seen the request.
    NotSent(Error),
    /// The BMC may have acted on it.
    Unanswered(String),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::NotSent(error) => error,
            Failure::Unanswered(cause) => Error::Unreachable(cause),
        }
    }
}

pub struct Transport {
    pub endpoint: Endpoint,
    pub certificate: Option<Fingerprint>,
    roots: Option<Arc<Vec<Vec<u8>>>>,
    patience: Patience,
    idle: Option<Connection>,
}

impl Transport {
    pub fn new(endpoint: Endpoint, trust: Trust, patience: Patience) -> Self {
        let (certificate, roots) = match trust {
            Trust::Pinned(pin) if endpoint.protocol == Protocol::Redfish => (Some(pin), None),
            Trust::Authority(roots) => (None, Some(roots)),
            _ => (None, None),
        };
        Self { endpoint, certificate, roots, patience, idle: None }
    }

    /// Sends a call, and follows redirects that stay on the endpoint.
    pub async fn send(&mut self, call: &Call<'_>) -> Result<Reply, Failure> {
        let mut reply = self.send_to(call.path, call).await?;
        for _ in 0..MAX_REDIRECTS {
            let moved = match reply.status.as_u16() {
                301 | 307 | 308 => true,
                // These can also mean "done, see there" or "wrong password, sign in there".
                302 | 303 => call.repeatable,
                _ => false,
            };
            match reply.header("location").and_then(|to| link::resolve(self.endpoint, to)) {
                Some(path) if moved => reply = self.send_to(&path, call).await?,
                _ => break,
            }
        }
        Ok(reply)
    }

    async fn send_to(&mut self, path: &str, call: &Call<'_>) -> Result<Reply, Failure> {
        // BMCs drop idle connections unannounced. What cannot be repeated therefore gets a new one.
        if let Some(connection) = self.idle.take().filter(|_| call.repeatable) {
            let deadline = Instant::now() + self.patience.reply;
            match self.exchange(connection, path, call).await {
                Err(Failure::Unanswered(_)) if Instant::now() < deadline => {}
                outcome => return outcome,
            }
        }
        let connection = self.connect().await.map_err(Failure::NotSent)?;
        self.exchange(connection, path, call).await
    }

    /// Keeps the connection only after a whole reply, so a cancelled call leaves none half read.
    async fn exchange(
        &mut self,
        mut connection: Connection,
        path: &str,
        call: &Call<'_>,
    ) -> Result<Reply, Failure> {
        let request = self.request(path, call).map_err(Failure::NotSent)?;
        let what = format!("{} {path}", call.method);
        let unanswered = |cause: String| Failure::Unanswered(format!("no answer to {what} ({cause})"));
        let late = format!("waited {} s", self.patience.reply.as_secs());
        let deadline = Instant::now() + self.patience.reply;

        let response = timeout_at(deadline, async {
            connection.sender.ready().await?;
            connection.sender.send_request(request).await
        });
        let response = response.await.map_err(|_| unanswered(late.clone()))?;
        let (head, body) = response.map_err(|error| unanswered(chain(&error)))?.into_parts();

        // Otherwise the status and headers are the verdict, and must not be lost with the body.
        let needs_body = call.method == Method::GET && head.status.is_success();
        let body = match timeout_at(deadline, Limited::new(body, MAX_BODY).collect()).await {
            Ok(Ok(body)) => {
                self.idle = Some(connection);
                body.to_bytes()
            }
            Ok(Err(error)) if needs_body && !error.is::<LengthLimitError>() => {
                return Err(unanswered(chain(&*error)));
            }
            Err(_) if needs_body => return Err(unanswered(late)),
            _ => Bytes::new(),
        };
        Ok(Reply::new(what, head.status, head.headers, &body))
    }

    fn request(&self, path: &str, call: &Call<'_>) -> Result<Request<Full<Bytes>>, Error> {
        let mut request = Request::builder()
            .method(call.method.clone())
            .uri(path)
            .header(header::HOST, link::authority(self.endpoint))
            .header(header::USER_AGENT, concat!("rackwright/", env!("CARGO_PKG_VERSION")))
            .header(header::ACCEPT, "application/json")
            // Compression makes some servers weaken or alter their ETags.
            .header(header::ACCEPT_ENCODING, "identity")
            .header("odata-version", "4.0");
        if call.body.is_some() {
            request = request.header(header::CONTENT_TYPE, "application/json");
        }
        for (name, value) in &call.headers {
            request = request.header(name, value);
        }
        let body = call.body.map(Value::to_string).unwrap_or_default();
        request.body(body.into()).map_err(|_| Error::Malformed("a link is not a valid path".into()))
    }

    async fn connect(&mut self) -> Result<Connection, Error> {
        let address = self.endpoint.address;
        let tcp = timeout(self.patience.connect, TcpStream::connect(address))
            .await
            .map_err(|_| Error::Unreachable(format!("connecting to {address} timed out")))?
            .and_then(|tcp| tcp.set_nodelay(true).map(|()| tcp))
            .map_err(|error| Error::Unreachable(format!("connecting to {address} failed ({error})")))?;
        if self.endpoint.protocol == Protocol::RedfishHttp {
            return Connection::over(tcp).await;
        }
        let roots = self.roots.as_deref().map(Vec::as_slice);
        let (stream, seen) =
            timeout(self.patience.reply, Box::pin(tls::connect(tcp, address.ip(), self.certificate, roots)))
                .await
                .map_err(|_| Error::Unreachable(format!("the TLS handshake with {address} timed out")))??;
        self.certificate = Some(seen);
        Connection::over(stream).await
    }
}

struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    driver: JoinHandle<hyper::Result<()>>,
}

impl Connection {
    async fn over(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Self, Error> {
        let (sender, connection) = http1::Builder::new()
            // Some embedded servers match header names by case.
            .title_case_headers(true)
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_buf_size(MAX_BUFFER)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(|error| Error::Unreachable(chain(&error)))?;
        Ok(Self { sender, driver: tokio::spawn(connection) })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.driver.abort();
    }
}
