//! Fetches a file from a repository into the store.

use std::time::Duration;

use kube::ResourceExt;
use rackwright_api::FirmwareCatalog;
use rackwright_protocol::{Secret, report::Problem, text};
use reqwest::{Response, StatusCode, header, redirect::Policy};
use url::{Origin, Url};

use super::offers::parse;
use crate::{
    store::{self, Store, Writer},
    world::World,
};

/// Only a Secret that was made for this is sent to a URL, never a BMC's.
const SECRET_TYPE: &str = "rackwright.dev/firmware-repository";
const UNUSABLE: &str = "CredentialsUnusable";
const MAX_REDIRECTS: usize = 10;
const SILENCE: Duration = Duration::from_secs(60);

/// A repository's credentials, and who may hear them.
#[derive(Default)]
pub struct Access {
    origins: Vec<Origin>,
    login: Option<Login>,
}

enum Login {
    Token(Secret<String>),
    Password(String, Secret<String>),
}

pub enum Fault {
    /// With the cause.
    Unreachable(String),
    Denied(StatusCode),
    NotFound(StatusCode),
    CutShort,
    /// With what it has said or sent.
    WrongSize(u64),
    Store(store::Error),
}

/// The size that the file must have, or else may have at most.
#[derive(Clone, Copy)]
pub enum Size {
    Exactly(u64),
    AtMost(u64),
}

impl Access {
    pub fn of(world: &World, catalog: &FirmwareCatalog) -> Result<Self, Problem> {
        let Some(name) = &catalog.spec.credentials_name else { return Ok(Self::default()) };
        let unusable = |what: &str| Problem::new(UNUSABLE, format!("the Secret {name} {what}"));
        let namespace = catalog.namespace().unwrap_or_default();
        let secret =
            world.secrets.get(&namespace, name).ok_or_else(|| unusable("does not exist; create it"))?;
        if secret.type_.as_deref() != Some(SECRET_TYPE) {
            return Err(unusable(&format!("is not of the type {SECRET_TYPE}; create one that is")));
        }
        let value = |key| {
            let text = text::decode(world.secret_value(&namespace, name, key)?).ok()?;
            Some(text.trim_end_matches('\n').to_owned()).filter(|text| !text.is_empty())
        };
        let login = match (value("token"), value("username"), value("password")) {
            (Some(token), ..) => Login::Token(Secret::new(token.trim().to_owned())),
            (None, Some(username), Some(password)) => Login::Password(username, Secret::new(password)),
            _ => return Err(unusable("needs the key token, or username and password")),
        };
        let urls = [&catalog.spec.url, &catalog.spec.base_url].into_iter().filter_map(parse);
        Ok(Self { origins: urls.map(|url| url.origin()).collect(), login: Some(login) })
    }

    /// Redirects are followed here, so that each hop gets the credentials only by its own right.
    async fn get(&self, mut url: Url) -> Result<Response, Fault> {
        let client = reqwest::Client::builder()
            .user_agent(concat!("rackwright/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .connect_timeout(SILENCE)
            .read_timeout(SILENCE)
            .build()?;
        for _ in 0..=MAX_REDIRECTS {
            let request = || client.get(url.clone());
            let response = match self.login.as_ref().filter(|_| self.origins.contains(&url.origin())) {
                None => request().send().await?,
                Some(Login::Password(name, password)) => {
                    request().basic_auth(name, Some(password.expose())).send().await?
                }
                Some(Login::Token(token)) => match request().bearer_auth(token.expose()).send().await? {
                    // HPE's repository takes its token as a user's name.
                    refusal if refusal.status() == StatusCode::UNAUTHORIZED => {
                        request().basic_auth(token.expose(), Some("null")).send().await?
                    }
                    response => response,
                },
            };
            let location =
                response.headers().get(header::LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
            match (response.status(), location) {
                (StatusCode::OK, _) => return Ok(response),
                (status, Some(next)) if status.is_redirection() => {
                    if next.scheme() != "https" && next.scheme() != url.scheme() {
                        return Err(Fault::Unreachable("a redirect leads away from HTTPS".into()));
                    }
                    url = next;
                }
                (status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), _) => {
                    return Err(Fault::Denied(status));
                }
                (status @ (StatusCode::NOT_FOUND | StatusCode::GONE), _) => {
                    return Err(Fault::NotFound(status));
                }
                (status, _) => return Err(Fault::Unreachable(format!("HTTP {status}"))),
            }
        }
        Err(Fault::Unreachable(format!("over {MAX_REDIRECTS} redirects")))
    }

    /// The writer has all of the file, and is yet to be verified.
    pub async fn download(
        &self,
        store: &Store,
        url: &Url,
        size: Size,
        limit: Duration,
    ) -> Result<Writer, Fault> {
        let (Size::Exactly(most) | Size::AtMost(most)) = size;
        let download = async {
            let mut response = self.get(url.clone()).await?;
            match response.content_length() {
                Some(said) if said > most || said < most && matches!(size, Size::Exactly(_)) => {
                    return Err(Fault::WrongSize(said));
                }
                _ => {}
            }
            let (mut writer, mut sent) = (store.begin(response.content_length()).await?, 0);
            // The client fails a body that is shorter than its Content-Length.
            let broke =
                |error: reqwest::Error| if error.is_timeout() { error.into() } else { Fault::CutShort };
            while let Some(chunk) = response.chunk().await.map_err(broke)? {
                sent += chunk.len() as u64;
                if sent > most {
                    return Err(Fault::WrongSize(sent));
                }
                writer.write(&chunk).await?;
            }
            Ok(writer)
        };
        let late = |_| Fault::Unreachable(format!("it took over {} minutes", limit.as_secs() / 60));
        tokio::time::timeout(limit, download).await.map_err(late)?
    }
}

impl Fault {
    /// In words that stay the same for as long as the fault does.
    pub fn problem(&self, url: &Url) -> Problem {
        // A URL's user and query may be secrets.
        let url = text::clean(&format!("{}{}", url.origin().ascii_serialization(), url.path()), 300);
        let (reason, message) = match self {
            Self::Unreachable(cause) => (
                "Unreachable",
                format!("cannot fetch {url} ({cause}); check that the coordinator can reach it"),
            ),
            Self::Denied(status) => {
                let remedy = "check the FirmwareCatalog's credentials, which go only to its url and baseURL";
                ("Denied", format!("{url} answers HTTP {status}; {remedy}"))
            }
            Self::NotFound(status) => ("Unreachable", format!("{url} answers HTTP {status}; check the URL")),
            Self::CutShort => ("Unreachable", format!("the download of {url} was cut short")),
            Self::WrongSize(size) => ("Invalid", format!("{url} is too large, at {size} bytes")),
            Self::Store(error) => return store_problem(error),
        };
        Problem::new(reason, message)
    }
}

/// A catalogue's URLs are copied into FirmwarePackages, which many may read.
pub fn refuse_login(url: &Url, place: &str) -> Result<(), Problem> {
    if url.username().is_empty() && url.password().is_none() {
        return Ok(());
    }
    let remedy =
        format!("move them to a Secret of the type {SECRET_TYPE}, and name that in spec.credentialsName");
    Err(Problem::new(UNUSABLE, format!("{place} holds a user or password; {remedy}")))
}

pub fn store_problem(error: &store::Error) -> Problem {
    Problem::new(
        if matches!(error, store::Error::Full { .. }) { "StoreFull" } else { "StoreFailed" },
        error.to_string(),
    )
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(text::clean(&text::chain(&error.without_url()), 300))
    }
}

impl From<store::Error> for Fault {
    fn from(error: store::Error) -> Self {
        Self::Store(error)
    }
}
