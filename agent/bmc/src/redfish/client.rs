//! Authenticated reads and writes.

use std::collections::{HashMap, HashSet};

use http::{HeaderName, HeaderValue, Method, StatusCode, header};
use rackwright_protocol::bmc::Fingerprint;
use serde_json::Value;

use super::{
    json::Json,
    link,
    reply::Reply,
    transport::{Call, Failure, Patience, Transport},
};
use crate::{Error, LOGOUT_DEADLINE, Trust, error::tolerate};

const MAX_MEMBERS: usize = 1024;
pub const MAX_PAGES: usize = 128;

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
        self.transport.certificate
    }

    /// Where a link leads, unless it leaves this BMC.
    pub(super) fn follow(&self, link: &Value) -> Option<String> {
        link::resolve(self.transport.endpoint, link.href()?)
    }

    pub(super) async fn send_with_proof(&mut self, mut call: Call<'_>) -> Result<Reply, Failure> {
        call.headers.extend(self.proof.clone());
        self.transport.send(&call).await
    }

    pub(super) async fn send(&mut self, call: Call<'_>) -> Result<Reply, Error> {
        if self.lost {
            return Err(Error::SessionLost);
        }
        let Some(path) = link::resolve(self.transport.endpoint, call.path) else {
            return Err(Error::Refused("the path is empty, too long or on another host".into()));
        };
        let sets_own_password = call.method == Method::PATCH
            && self.account.as_deref() == Some(call.path)
            && call.body.is_some_and(|body| body.get("Password").is_some());
        let call = Call { path: &path, ..call };
        let reply = if sets_own_password {
            self.send_password(call).await?
        } else {
            self.send_with_proof(call).await?
        };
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

    /// The paths in a collection, from all of its pages. Its count is ignored, being often wrong.
    pub(super) async fn members(&mut self, collection: &str) -> Result<Vec<String>, Error> {
        let (mut members, mut seen, mut pages) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut next = Some(collection.to_owned());
        while let Some(path) = next.filter(|path| pages.insert(link::key(path))) {
            let page = self.get(&path).await?;
            let known = members.len();
            let listed = page["Members"].items().iter().filter_map(|member| self.follow(member));
            members.extend(listed.filter(|member| seen.insert(link::key(member))).take(MAX_MEMBERS + 1));
            if members.len() > MAX_MEMBERS || pages.len() > MAX_PAGES {
                return Err(Error::Malformed(format!(
                    "{collection} has over {MAX_MEMBERS} members or {MAX_PAGES} pages"
                )));
            }
            // A BMC that ignores `$skip` repeats its members under ever new links.
            let repeats = members.len() == known && !page["Members"].items().is_empty();
            next = self.next_page(&page).filter(|_| !repeats);
        }
        Ok(members)
    }

    pub(super) fn next_page(&self, page: &Value) -> Option<String> {
        ["Members@odata.nextLink", "@odata.nextLink"].iter().find_map(|key| self.follow(&page[key]))
    }

    /// Empty if there is no path, or the BMC answers with an error.
    pub(super) async fn members_leniently(
        &mut self,
        collection: Option<String>,
    ) -> Result<Vec<String>, Error> {
        let Some(collection) = collection else { return Ok(Vec::new()) };
        Ok(tolerate(self.members(&collection).await, Error::is_answer)?.unwrap_or_default())
    }

    /// What `pick` makes of each readable member. Only one body is held at a time.
    pub(super) async fn gather<T>(
        &mut self,
        members: Vec<String>,
        pick: impl Fn(&Value) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        let mut picked = Vec::new();
        for member in members {
            let body = self.get_leniently(Some(member)).await?;
            picked.extend(body.is_object().then(|| pick(&body)).flatten());
        }
        Ok(picked)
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
    pub async fn logout(&mut self) {
        let Some(session) = self.take_session() else { return };
        let delete = self.send_with_proof(Call::new(Method::DELETE, &session, None));
        let outcome = tokio::time::timeout(LOGOUT_DEADLINE, delete).await;
        if !matches!(outcome, Ok(Ok(reply)) if reply.status.is_success()) {
            tracing::debug!(endpoint = %self.transport.endpoint, "the BMC did not confirm the logout");
        }
    }
}

impl Drop for Client {
    /// A cancelled task would otherwise hold one of a few slots for half an hour.
    fn drop(&mut self) {
        let (Some(session), Ok(runtime)) = (self.take_session(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let trust = self.certificate().map_or(Trust::Any, Trust::Pinned);
        let mut transport = Transport::new(self.transport.endpoint, trust, Patience::SESSION);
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
