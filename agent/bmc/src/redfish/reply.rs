//! What a reply means.

use http::{HeaderMap, StatusCode};
use serde_json::Value;

use super::json::Json;
use crate::Error;

/// Dell's spelling of `PasswordChangeRequired`, which names no account.
pub const DELL_PASSWORD_CHANGE: &str = "SWC1908";

/// Messages that mean "later", whichever status they come with.
const BUSY: &[&str] = &[
    "CreateLimitReachedForSessions",
    "LC068",
    "RAC0218",
    "RAC0679",
    "RED014",
    "ResourceInUse",
    "ServiceShuttingDown",
    "ServiceTemporarilyUnavailable",
    "SessionLimitExceeded",
    "UnableToModifyDuringSystemPOST",
    "UpdateInProgress",
];

pub struct Reply {
    /// The request's method and path.
    what: String,
    pub status: StatusCode,
    headers: HeaderMap,
    /// Null unless it was JSON.
    pub body: Value,
    /// Whether it had no body at all, rather than one that is not JSON.
    pub is_empty: bool,
}

impl Reply {
    pub fn new(what: String, status: StatusCode, headers: HeaderMap, body: &[u8]) -> Self {
        // One Latin-1 byte in a drive's name must not cost the whole resource.
        let text = String::from_utf8_lossy(body);
        let body = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
        Self { what, status, headers, body, is_empty: text.is_empty() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn etag(&self) -> Option<&str> {
        let usable = |tag: &&str| !tag.trim_start_matches("W/").trim_matches(['"', ' ']).is_empty();
        self.header("etag").filter(usable).or_else(|| self.body["@odata.etag"].as_str().filter(usable))
    }

    /// Each message's id, without registry and version, and its arguments.
    fn messages(&self) -> impl Iterator<Item = (&str, &Value)> {
        let error = &self.body["error"];
        let listed = [&error["@Message.ExtendedInfo"], &self.body["@Message.ExtendedInfo"]];
        listed.into_iter().flat_map(Json::items).chain([error]).filter_map(|message| {
            let id = ["MessageId", "MessageID", "code"].iter().find_map(|key| message[key].as_str())?;
            Some((id.rsplit('.').next()?, &message["MessageArgs"]))
        })
    }

    pub fn says(&self, id: &str) -> bool {
        self.messages().any(|(said, _)| said == id)
    }

    /// Each vendor has its own message for this. Dell's are numbered.
    pub fn lacks_licence(&self) -> bool {
        let is_of_licence = |(id, _): (&str, _)| id.starts_with("LIC") || id.contains("Licen");
        self.status == StatusCode::PAYMENT_REQUIRED
            || self.status.is_client_error() && self.messages().any(is_of_licence)
    }

    /// As the Update registry does, in `ApplyFailed`, `VerificationFailed` and the like.
    pub fn says_failed(&self) -> bool {
        self.messages().any(|(id, _)| id.ends_with("Failed"))
    }

    pub fn is_redfish_error(&self) -> bool {
        self.header("odata-version").is_some() || !self.body["error"]["@Message.ExtendedInfo"].is_null()
    }

    pub fn demands_new_password(&self) -> bool {
        self.says("PasswordChangeRequired") || self.says(DELL_PASSWORD_CHANGE)
    }

    /// The account whose password must change.
    pub fn expired_account(&self) -> Option<&str> {
        let demands = self.messages().filter(|(id, _)| *id == "PasswordChangeRequired");
        demands.flat_map(|(_, arguments)| arguments.strings()).find(|argument| argument.contains('/'))
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.status.as_u16(), 409 | 429 | 503) || BUSY.iter().any(|id| self.says(id))
    }

    /// Request, status and message ids. Texts and arguments are left out: they quote refused passwords.
    pub fn summary(&self) -> String {
        let mut ids: Vec<&str> = self
            .messages()
            .map(|(id, _)| id)
            .filter(|id| is_message_id(id))
            .filter(|id| *id != "GeneralError")
            .take(3)
            .collect();
        ids.dedup();
        let ids = if ids.is_empty() { String::new() } else { format!(" ({})", ids.join(", ")) };
        format!("{} gave {}{ids}", self.what, self.status.as_u16())
    }

    /// The reply, if it reports success.
    pub fn accepted(self) -> Result<Self, Error> {
        match self.status.as_u16() {
            200..300 => Ok(self),
            _ => Err(self.error()),
        }
    }

    /// The reply, if it holds a resource.
    pub fn resource(self) -> Result<Self, Error> {
        let reply = self.accepted()?;
        if !reply.body.is_object() {
            return Err(Error::Malformed(format!(
                "{} without a JSON object of at most 2 MiB",
                reply.summary()
            )));
        }
        Ok(reply)
    }

    pub fn error(&self) -> Error {
        match self.status.as_u16() {
            _ if self.demands_new_password() => Error::PasswordChangeRequired,
            401 => Error::SessionLost,
            _ if self.says("ResourceAlreadyExists") => Error::Refused(self.summary()),
            _ if self.is_busy() => Error::Busy(self.summary()),
            408 | 502 | 504 => Error::Busy(self.summary()),
            404 | 405 | 410 | 501 => Error::Unsupported(self.summary()),
            300..=399 => {
                Error::Refused(format!("{}, a redirect that loops or leaves this endpoint", self.summary()))
            }
            _ => Error::Refused(self.summary()),
        }
    }
}

pub fn is_message_id(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
