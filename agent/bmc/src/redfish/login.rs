//! Probing and logging in. Once a BMC may have judged a password wrong, it is not sent again.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderName, HeaderValue, Method, StatusCode, header};
use rackwright_protocol::{Secret, bmc::Credentials};
use serde_json::{Value, json};

use super::{
    client::{Client, Proof, Root},
    connection::Patience,
    json::Json,
    link::{self, SERVICE_ROOT},
    reply::{DELL_PASSWORD_CHANGE, Reply},
    transport::{Call, Failure, Transport},
};
use crate::{CALL_DEADLINE, Error, Probe, Route, Trust, placeholder, within};

/// Where an iDRAC keeps `root`. Until the password changes, it lets nobody look.
const DELL_ROOT_ACCOUNT: &str = "/redfish/v1/AccountService/Accounts/2";

pub async fn probe(route: Route) -> Result<Probe, Error> {
    let mut transport = Transport::new(route, Trust::Any, Patience::PROBE);
    let root = service_root(&mut transport).await?.unwrap_or_default();
    let oem = || {
        root["Oem"]
            .as_object()?
            .keys()
            .filter(|key| !key.contains('@'))
            .find_map(|key| placeholder::meaningful(key))
    };
    let vendor = root["Vendor"].text().or_else(oem).or_else(|| root["Product"].text());
    Ok(Probe { vendor, uuid: root["UUID"].uuid(), certificate: transport.dialler.certificate })
}

pub async fn login(route: Route, trust: Trust, credentials: &Credentials) -> Result<Client, Error> {
    let mut client = Client::new(Transport::new(route, trust, Patience::SESSION), &credentials.username);
    let error = match client.authenticate(credentials).await {
        Ok(Access::Full) => return Ok(client),
        Ok(Access::OnlyToChangePassword { .. }) => Error::PasswordChangeRequired,
        Err(error) => error,
    };
    client.logout().await;
    Err(error)
}

pub async fn change_initial_password(
    route: Route,
    trust: Trust,
    credentials: &Credentials,
    new: &Secret,
) -> Result<(), Error> {
    let mut client = Client::new(Transport::new(route, trust, Patience::SESSION), &credentials.username);
    let outcome = match client.authenticate(credentials).await {
        Ok(access) => within(CALL_DEADLINE, client.change_own_password(access, new)).await,
        Err(error) => Err(error),
    };
    client.logout().await;
    outcome
}

/// `None` if a Redfish service hides even its root, against the specification.
async fn service_root(transport: &mut Transport) -> Result<Option<Value>, Error> {
    let reply = transport.send(&Call::new(Method::GET, SERVICE_ROOT, None)).await?;
    let is_root = reply.body["RedfishVersion"].is_string() || reply.body["Systems"]["@odata.id"].is_string();
    match reply.status.as_u16() {
        200 if is_root => Ok(Some(reply.body)),
        401 if reply.is_redfish_error() => Ok(None),
        500.. => Err(Error::Busy(reply.summary())),
        300..=399 => {
            Err(Error::Unsupported(format!("{}, a redirect away from this endpoint", reply.summary())))
        }
        _ => Err(Error::Unsupported(format!("{}, not a Redfish service root", reply.summary()))),
    }
}

enum Access {
    Full,
    OnlyToChangePassword { account: Option<String> },
}

impl Client {
    async fn authenticate(&mut self, credentials: &Credentials) -> Result<Access, Error> {
        let Some(root) = service_root(&mut self.transport).await? else {
            let access = self.use_basic(credentials, SERVICE_ROOT).await?;
            if matches!(access, Access::Full) {
                let root = self.get(SERVICE_ROOT).await?;
                self.remember(&root);
            }
            return Ok(access);
        };
        self.remember(&root);
        let guarded = [&self.root.systems, &self.root.managers, &self.root.account_service];
        let Some(guarded) = guarded.into_iter().find_map(Clone::clone) else {
            return Err(Error::Unsupported("its service root links to no systems or managers".into()));
        };
        if let Some(sessions) = self.root.sessions.clone()
            && let Some(access) = self.use_session(credentials, &sessions, &guarded).await?
        {
            return Ok(access);
        }
        self.use_basic(credentials, &guarded).await
    }

    fn remember(&mut self, root: &Value) {
        let expand = &root["ProtocolFeaturesSupported"]["ExpandQuery"];
        let sections = root["Oem"].as_object().into_iter().flat_map(|oem| oem.keys().map(String::as_str));
        let makers = root["Vendor"].as_str().into_iter().chain(sections).filter_map(placeholder::meaningful);
        self.root = Root {
            systems: self.follow(&root["Systems"]),
            managers: self.follow(&root["Managers"]),
            chassis: self.follow(&root["Chassis"]),
            account_service: self.follow(&root["AccountService"]),
            update_service: self.follow(&root["UpdateService"]),
            sessions: self.follow(&root["Links"]["Sessions"]),
            hpe_section: ["Hpe", "Hp"].into_iter().find(|name| root["Oem"][name].is_object()),
            task_service: self.follow(&root["Tasks"]).or_else(|| self.follow(&root["TaskService"])),
            job_service: self.follow(&root["JobService"]),
            expand: (expand["NoLinks"] == true)
                .then(|| if expand["Levels"] == true { "$expand=.($levels=1)" } else { "$expand=." }),
            makers: makers.take(8).map(|maker| maker.to_lowercase()).collect(),
        };
    }

    /// `None` if sessions do not work here, and no failed login has been spent on finding out.
    async fn use_session(
        &mut self,
        credentials: &Credentials,
        sessions: &str,
        guarded: &str,
    ) -> Result<Option<Access>, Error> {
        let body = json!({"UserName": credentials.username, "Password": credentials.password.expose()});
        let reply = self.transport.send(&Call::new(Method::POST, sessions, Some(&body))).await;
        let reply = reply.map_err(no_verdict)?;
        let token = reply.header("x-auth-token").filter(|_| reply.status.is_success());
        self.proof = token.and_then(|token| proof(HeaderName::from_static("x-auth-token"), token));
        let has_token = self.proof.is_some();
        if has_token || reply.status == StatusCode::CREATED {
            self.session = self.session_path(&reply, sessions);
        }
        if !has_token {
            self.proof = basic(credentials);
        }
        let restricted = self.restriction(&reply);
        match reply.status.as_u16() {
            _ if matches!(restricted, Some(Access::OnlyToChangePassword { account: Some(_) })) => {
                return Ok(restricted);
            }
            _ if has_token => {}
            _ if restricted.is_some() => return Ok(restricted),
            201 | 404 | 405 | 501 => {
                self.logout().await;
                return Ok(None);
            }
            _ => return Err(refusal(&reply)),
        }

        // The password is proven. This shows whether the token works, and for more than changing it.
        let Ok(reply) = self.send_with_proof(Call::new(Method::GET, guarded, None)).await else {
            return Ok(Some(restricted.unwrap_or(Access::Full)));
        };
        let restricted = self.restriction(&reply).or(restricted);
        if reply.status == StatusCode::UNAUTHORIZED && restricted.is_none() {
            self.logout().await;
            return Ok(None);
        }
        Ok(Some(restricted.unwrap_or(Access::Full)))
    }

    async fn use_basic(&mut self, credentials: &Credentials, guarded: &str) -> Result<Access, Error> {
        self.proof = basic(credentials);
        let call = Call { repeatable: false, ..Call::new(Method::GET, guarded, None) };
        let reply = self.send_with_proof(call).await.map_err(no_verdict)?;
        match self.restriction(&reply) {
            Some(access) => Ok(access),
            // A login page also comes with 200, but is not JSON.
            None if reply.status.is_success() && reply.body.is_object() && reply.body["error"].is_null() => {
                Ok(Access::Full)
            }
            None => Err(refusal(&reply)),
        }
    }

    /// Logging out deletes this path, so it has to look like one session.
    fn session_path(&self, reply: &Reply, sessions: &str) -> Option<String> {
        let by_id = reply.body["Id"].as_str().map(|id| format!("{}/{id}", sessions.trim_end_matches('/')));
        [reply.header("location"), reply.body["@odata.id"].as_str(), by_id.as_deref()]
            .into_iter()
            .filter_map(|link| link::path_of(self.endpoint(), link?))
            .find(|path| link::key(path).contains("session") && link::key(path) != link::key(sessions))
    }

    fn restriction(&self, reply: &Reply) -> Option<Access> {
        let named = reply.expired_account().and_then(|link| link::path_of(self.endpoint(), link));
        let implied = reply.says(DELL_PASSWORD_CHANGE) && self.username == "root";
        let account = named.or_else(|| implied.then(|| DELL_ROOT_ACCOUNT.to_owned()));
        reply.demands_new_password().then_some(Access::OnlyToChangePassword { account })
    }

    async fn change_own_password(&mut self, access: Access, new: &Secret) -> Result<(), Error> {
        let account = match access {
            Access::OnlyToChangePassword { account: Some(account) } => account,
            _ => self.own_account().await?,
        };
        self.set_own_password(&account, new).await
    }
}

fn proof(name: HeaderName, value: &str) -> Option<Proof> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some((name, value))
}

fn basic(credentials: &Credentials) -> Option<Proof> {
    let pair = format!("{}:{}", credentials.username, credentials.password.expose());
    proof(header::AUTHORIZATION, &format!("Basic {}", BASE64_STANDARD.encode(pair)))
}

fn no_verdict(failure: Failure) -> Error {
    match failure {
        Failure::NotSent(error) => error,
        Failure::Unanswered(cause) => Error::LoginUnanswered(cause),
    }
}

/// Errs towards counting: a failure that goes uncounted can lock the account.
fn refusal(reply: &Reply) -> Error {
    match reply.status.as_u16() {
        _ if reply.is_busy() => Error::Busy(reply.summary()),
        // iLO and some Supermicro firmware answer a wrong password with 400.
        400 | 401 | 403 => Error::Rejected,
        _ => Error::LoginUnanswered(reply.summary()),
    }
}
