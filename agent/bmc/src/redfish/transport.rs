//! HTTP/1.1 to one BMC, a request at a time.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, Request, header, request};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use rackwright_protocol::text::chain;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::{
    connection::{Carried, Dialler, Patience},
    exchange::{self, Parked},
    link,
    reply::Reply,
};
use crate::{Error, Route, Trust};

pub const MAX_BODY: usize = 2 << 20;
const MAX_REDIRECTS: usize = 3;

pub struct Call<'a> {
    pub method: Method,
    pub path: &'a str,
    pub headers: HeaderMap,
    pub body: Option<&'a Value>,
    /// Whether sending it twice is harmless.
    pub repeatable: bool,
    /// How long its reply may take, if longer than usual.
    pub patience: Option<Duration>,
}

impl<'a> Call<'a> {
    pub fn new(method: Method, path: &'a str, body: Option<&'a Value>) -> Self {
        Self {
            repeatable: method == Method::GET,
            method,
            path,
            headers: HeaderMap::new(),
            body,
            patience: None,
        }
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
    pub dialler: Dialler,
    idle: Option<Parked>,
}

impl From<Dialler> for Transport {
    fn from(dialler: Dialler) -> Self {
        Self { dialler, idle: None }
    }
}

impl Transport {
    pub fn new(route: Route, trust: Trust, patience: Patience) -> Self {
        Dialler::new(route, trust, patience).into()
    }

    pub fn hang_up(&mut self) {
        self.idle = None;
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
            match reply.header("location").and_then(|to| link::resolve(self.dialler.endpoint, to)) {
                Some(path) if moved => reply = self.send_to(&path, call).await?,
                _ => break,
            }
        }
        Ok(reply)
    }

    async fn send_to(&mut self, path: &str, call: &Call<'_>) -> Result<Reply, Failure> {
        // BMCs drop idle connections unannounced. What cannot be repeated therefore gets a new one.
        if let Some(parked) = self.idle.take().filter(|_| call.repeatable)
            && let Some(stream) = parked.resume().await
        {
            let deadline = Instant::now() + self.dialler.patience.reply;
            match Box::pin(self.exchange(stream, path, call)).await {
                Err(Failure::Unanswered(_)) if Instant::now() < deadline => {}
                outcome => return outcome,
            }
        }
        let stream = self.dialler.dial().await.map_err(Failure::NotSent)?;
        Box::pin(self.exchange(stream, path, call)).await
    }

    /// Keeps the connection only after a whole reply, so a cancelled call leaves none half read.
    async fn exchange(&mut self, stream: Carried, path: &str, call: &Call<'_>) -> Result<Reply, Failure> {
        let (mut sender, mut driver) =
            exchange::open::<Full<Bytes>>(stream).await.map_err(Failure::NotSent)?;
        let body = call.body.map(Value::to_string).unwrap_or_default();
        let request = self.request(path, call).body(body.into());
        let request =
            request.map_err(|_| Failure::NotSent(Error::Malformed("a link is not a valid path".into())))?;
        let what = format!("{} {path}", call.method);
        let unanswered = |cause: String| Failure::Unanswered(format!("no answer to {what} ({cause})"));
        let patience = call.patience.unwrap_or(self.dialler.patience.reply);
        let late = || unanswered(format!("waited {} s", patience.as_secs()));
        let deadline = Instant::now() + patience;

        let response = driver.drive(async {
            sender.ready().await?;
            sender.send_request(request).await
        });
        let response = timeout_at(deadline, response).await.map_err(|_| late())?;
        let (head, body) = response.map_err(|error| unanswered(chain(&error)))?.into_parts();

        // Otherwise the status and headers are the verdict, and must not be lost with the body.
        let needs_body = call.method == Method::GET && head.status.is_success();
        let body = match timeout_at(deadline, driver.drive(Limited::new(body, MAX_BODY).collect())).await {
            Ok(Ok(body)) => {
                self.idle = driver.park(&sender);
                body.to_bytes()
            }
            Ok(Err(error)) if needs_body && !error.is::<LengthLimitError>() => {
                return Err(unanswered(chain(&*error)));
            }
            Err(_) if needs_body => return Err(late()),
            _ => Bytes::new(),
        };
        Ok(Reply::new(what, head.status, head.headers, &body))
    }

    pub(super) fn request(&self, path: &str, call: &Call<'_>) -> request::Builder {
        let mut request = Request::builder()
            .method(call.method.clone())
            .uri(path)
            .header(header::HOST, link::authority(self.dialler.endpoint))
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
        request
    }
}
