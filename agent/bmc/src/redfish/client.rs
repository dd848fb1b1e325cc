//! Authenticated reads and writes.

use std::{
    collections::{HashMap, HashSet},
    time::Instant,
};

use http::{HeaderName, HeaderValue, Method, StatusCode, header};
use rackwright_protocol::bmc::{Endpoint, Fingerprint};
use serde_json::{Value, json};

use super::{
    json::Json,
    link,
    reply::Reply,
    transport::{Call, Failure, Transport},
};
use crate::{Error, LOGOUT_DEADLINE, error::tolerate};

/// The header that authenticates a request.
pub type Proof = (HeaderName, HeaderValue);

/// What is kept of the service root.
#[derive(Default)]
pub struct Root {
    pub systems: Option<String>,
    pub managers: Option<String>,
    pub chassis: Option<String>,
    pub account_service: Option<String>,
    pub update_service: Option<String>,
    pub sessions: Option<String>,
    /// `Hp` or `Hpe`, if the root has that OEM section.
    pub hpe_section: Option<&'static str>,
    pub task_service: Option<String>,
    pub job_service: Option<String>,
    /// The query that asks for a collection's members whole.
    pub expand: Option<&'static str>,
    /// Its vendor and its OEM sections, in lower case.
    pub makers: Vec<String>,
}

impl Root {
    pub fn is_by(&self, maker: &str) -> bool {
        self.makers.iter().any(|it| it.split(' ').next() == Some(maker))
    }
}

/// What a session has found out, to spare later calls the requests.
#[derive(Default)]
pub struct Learned {
    /// The systems whose chassis has no locator LED for them.
    pub without_led: HashSet<String>,
    /// Each system's collection of log entries.
    pub logs: HashMap<String, String>,
    /// How many NTP servers the BMC took, when given more.
    pub ntp_room: Option<usize>,
    /// The collection of accounts.
    pub accounts: Option<String>,
    /// The systems as last listed, boards included.
    pub systems: Option<Vec<String>>,
    /// The hosts among them, if all could be read.
    pub hosts: Option<Vec<String>>,
    /// The only host's path and body as just read. Any request drops it.
    pub just_read: Option<(String, Value, Instant)>,
    /// The links of systems and managers that lead to their logs.
    pub outlines: HashMap<String, Value>,
    /// The collection of Dell jobs, once it has been looked for.
    pub dell_jobs: Option<Option<String>>,
}

impl Learned {
    pub fn outline(&mut self, path: &str, body: &Value) {
        let link = |link: &Value| link.href().filter(|it| it.len() <= link::MAX_LINK).map(String::from);
        let managers = body["Links"]["ManagedBy"].items().iter().filter_map(link).take(crate::MAX_SYSTEMS);
        if self.outlines.len() < 2 * crate::MAX_SYSTEMS {
            let links = json!({"ManagedBy": managers.collect::<Vec<_>>()});
            self.outlines
                .insert(path.to_owned(), json!({"LogServices": link(&body["LogServices"]), "Links": links}));
        }
    }
}

pub struct Client {
    pub(super) transport: Transport,
    pub(super) root: Root,
    pub(super) learned: Learned,
    pub username: String,
    /// The path of the session's own account, once a change of its password has needed it.
    pub(super) account: Option<String>,
    pub(super) proof: Option<Proof>,
    /// The resource to delete at the end.
    pub(super) session: Option<String>,
    /// Set by a 401 or a change of password. With Basic, each further request would be another failed login.
    lost: bool,
}

impl Client {
    pub(super) fn new(transport: Transport, username: &str) -> Self {
        let username = username.to_owned();
        Self {
            transport,
            root: Root::default(),
            learned: Learned::default(),
            username,
            account: None,
            proof: None,
            session: None,
            lost: false,
        }
    }

    pub fn certificate(&self) -> Option<Fingerprint> {
        self.transport.dialler.certificate
    }

    pub(super) fn endpoint(&self) -> Endpoint {
        self.transport.dialler.endpoint
    }

    /// Where a link leads, unless it leaves this BMC.
    pub(super) fn follow(&self, link: &Value) -> Option<String> {
        link::resolve(self.endpoint(), link.href()?)
    }

    pub(super) async fn send_with_proof(&mut self, mut call: Call<'_>) -> Result<Reply, Failure> {
        call.headers.extend(self.proof.clone());
        self.transport.send(&call).await
    }

    pub(super) async fn send(&mut self, call: Call<'_>) -> Result<Reply, Error> {
        let path = self.admit(call.path)?;
        let sets_own_password = call.method == Method::PATCH
            && self.account.as_deref() == Some(call.path)
            && call.body.is_some_and(|body| body.get("Password").is_some());
        let call = Call { path: &path, ..call };
        let reply = if sets_own_password {
            self.send_password(call).await?
        } else {
            self.send_with_proof(call).await?
        };
        self.heed(reply)
    }

    /// The path to ask for, if the session may still ask.
    pub(super) fn admit(&mut self, path: &str) -> Result<String, Error> {
        self.learned.just_read = None;
        if self.lost {
            return Err(Error::SessionLost);
        }
        let elsewhere = || Error::Refused("the path is empty, too long or on another host".into());
        link::resolve(self.endpoint(), path).ok_or_else(elsewhere)
    }

    /// Notes a reply that ends the session.
    pub(super) fn heed(&mut self, reply: Reply) -> Result<Reply, Error> {
        if reply.status == StatusCode::UNAUTHORIZED && !reply.demands_new_password() {
            self.lost = true;
            return Err(Error::SessionLost);
        }
        Ok(reply)
    }

    /// The session counts as lost from before the request, so that a cancelled call leaves it so too.
    async fn send_password(&mut self, call: Call<'_>) -> Result<Reply, Error> {
        self.lost = true;
        let outcome = self.send_with_proof(call).await;
        self.lost = match &outcome {
            Ok(reply) => self.uses_basic() && !reply.status.is_client_error(),
            Err(Failure::NotSent(_)) => false,
            Err(Failure::Unanswered(_)) => return Err(Error::SessionLost),
        };
        Ok(outcome?)
    }

    pub(super) fn uses_basic(&self) -> bool {
        self.proof.as_ref().is_some_and(|(name, _)| name == header::AUTHORIZATION)
    }

    /// The session to delete, unless that would take a password which may be wrong by now.
    fn take_session(&mut self) -> Option<String> {
        self.session.take().filter(|_| !(self.lost && self.uses_basic()))
    }

    pub(super) async fn get(&mut self, path: &str) -> Result<Value, Error> {
        Ok(self.send(Call::new(Method::GET, path, None)).await?.resource()?.body)
    }

    pub(super) async fn post(&mut self, path: &str, body: &Value) -> Result<Reply, Error> {
        self.send(Call::new(Method::POST, path, Some(body))).await
    }

    /// Null if there is no path, or the BMC answers with an error.
    pub(super) async fn get_leniently(&mut self, path: Option<String>) -> Result<Value, Error> {
        let Some(path) = path else { return Ok(Value::Null) };
        Ok(tolerate(self.get(&path).await, Error::is_answer)?.unwrap_or_default())
    }

    /// Patches a resource if `expected` holds for its body, which is null where it cannot be read.
    pub(super) async fn patch(
        &mut self,
        path: &str,
        changes: &Value,
        expected: impl Fn(&Value) -> bool,
    ) -> Result<Reply, Error> {
        self.try_patch(path, changes, expected).await?.accepted()
    }

    /// Like `patch`, but a refusal is a reply too.
    ///
    /// BMCs disagree on ETags, so a 412 is followed by a fresh tag, that tag made strong, and none.
    /// Each step reads anew, lest it overwrite a real change.
    pub(super) async fn try_patch(
        &mut self,
        path: &str,
        changes: &Value,
        expected: impl Fn(&Value) -> bool,
    ) -> Result<Reply, Error> {
        let mut step = Precondition::Tag;
        loop {
            let current = self.send(Call::new(Method::GET, path, None)).await?.resource();
            let unreadable =
                |error: &Error| error.is_lasting_answer() || *error == Error::PasswordChangeRequired;
            let current = tolerate(current, unreadable)?;
            if !expected(current.as_ref().map_or(&Value::Null, |reply| &reply.body)) {
                return Err(Error::Busy(format!("{path} no longer holds what was about to be changed")));
            }
            let tag = step.header(current.as_ref().and_then(Reply::etag));
            let mut call = Call::new(Method::PATCH, path, Some(changes));
            call.headers.extend(tag.clone().map(|tag| (header::IF_MATCH, tag)));
            let reply = self.send(call).await?;
            match step.after(reply.status, tag.as_ref()) {
                Some(next) => step = next,
                None => return Ok(reply),
            }
        }
    }

    pub fn abandon(&mut self) {
        self.session = None;
    }

    /// Also tried after a 401, which some BMCs give for a lack of privilege, leaving the session alive.
    ///
    /// Returns whether the session is known to be gone.
    pub async fn logout(&mut self) -> bool {
        let had_one = self.session.is_some();
        let Some(session) = self.take_session() else { return !had_one };
        let delete = self.send_with_proof(Call::new(Method::DELETE, &session, None));
        let outcome = tokio::time::timeout(LOGOUT_DEADLINE, delete).await;
        let is_gone =
            matches!(outcome, Ok(Ok(reply)) if matches!(reply.status.as_u16(), 200..300 | 401 | 404));
        if !is_gone {
            tracing::debug!(endpoint = %self.endpoint(), "the BMC did not confirm the logout");
        }
        is_gone
    }
}

impl Drop for Client {
    /// A cancelled task would otherwise hold one of a few slots for half an hour.
    fn drop(&mut self) {
        let (Some(session), Ok(runtime)) = (self.take_session(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let mut transport = Transport::from(self.transport.dialler.clone());
        let proof = self.proof.take();
        runtime.spawn(async move {
            let mut call = Call::new(Method::DELETE, &session, None);
            call.headers.extend(proof);
            let _ = tokio::time::timeout(LOGOUT_DEADLINE, transport.send(&call)).await;
        });
    }
}

/// What goes into `If-Match`. The steps only ever advance.
#[derive(Clone, Copy, PartialEq)]
enum Precondition {
    Tag,
    FreshTag,
    StrongTag,
    Omitted,
    Wildcard,
}

impl Precondition {
    fn header(self, tag: Option<&str>) -> Option<HeaderValue> {
        let value = match self {
            Self::Tag | Self::FreshTag => tag?,
            Self::StrongTag => tag?.trim_start_matches("W/"),
            Self::Omitted => return None,
            Self::Wildcard => "*",
        };
        HeaderValue::from_str(value).ok()
    }

    fn after(self, status: StatusCode, sent: Option<&HeaderValue>) -> Option<Self> {
        match (self, status.as_u16(), sent) {
            (Self::Wildcard, ..) => None,
            (_, 412 | 428, None) => Some(Self::Wildcard),
            (Self::Tag, 412, _) => Some(Self::FreshTag),
            (Self::FreshTag, 412, Some(tag)) if tag.as_bytes().starts_with(b"W/") => Some(Self::StrongTag),
            (_, 412, _) => Some(Self::Omitted),
            _ => None,
        }
    }
}
