//! A Redfish server that does as a test says, and keeps what it was asked.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use rackwright_bmc::{Bmc, Error, Trust};
use rackwright_protocol::bmc::{Endpoint, Protocol};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::TcpListener,
};
use tokio_rustls::TlsAcceptor;

use crate::support::admin;

pub const ROOT: &str = "/redfish/v1";
/// No path is the usual one, so that a client which builds paths fails.
pub const SESSIONS: &str = "/r/sessions";
pub const SESSION: &str = "/r/sessions/7";
pub const HOSTS: &str = "/r/hosts";
pub const HOST: &str = "/r/hosts/a";
pub const RESET: &str = "/r/reset";
pub const USERS: &str = "/r/users";
const LARGE: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
    /// Empty if it was large.
    pub raw: Vec<u8>,
}

impl Request {
    pub fn is(&self, method: &str, path: &str) -> bool {
        self.method == method && self.path == path
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The content of one field of a form.
    pub fn part(&self, name: &str) -> Vec<u8> {
        let boundary = self.headers["content-type"].strip_prefix("multipart/form-data; boundary=").unwrap();
        // One character for each byte.
        let form: String = self.raw.iter().copied().map(char::from).collect();
        let parts = form.strip_suffix(&format!("\r\n--{boundary}--\r\n")).unwrap();
        let between = format!("\r\n--{boundary}\r\n");
        let mut parts = parts.split(&between).map(|part| part.split_once("\r\n\r\n").unwrap());
        let (_, content) = parts.find(|(head, _)| head.contains(&format!("; name=\"{name}\""))).unwrap();
        content.chars().map(|c| c as u8).collect()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.part(name)).unwrap()
    }
}

#[derive(Clone)]
pub enum Answer {
    Reply(u16, Vec<(&'static str, String)>, Vec<u8>),
    HangUp,
}

impl Answer {
    pub fn json(status: u16, body: &Value) -> Self {
        Self::Reply(status, Vec::new(), body.to_string().into())
    }

    pub fn status(status: u16) -> Self {
        Self::Reply(status, Vec::new(), Vec::new())
    }

    pub fn message(status: u16, id: &str, argument: &str) -> Self {
        let info =
            json!({"MessageId": format!("Base.1.8.{id}"), "Message": argument, "MessageArgs": [argument]});
        Self::json(
            status,
            &json!({"error": {"code": "Base.1.8.GeneralError", "@Message.ExtendedInfo": info}}),
        )
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        if let Self::Reply(_, headers, _) = &mut self {
            headers.push((name, value.to_owned()));
        }
        self
    }
}

pub type Tree = HashMap<String, Value>;
type Rule = Box<dyn FnMut(&Request, &mut Tree) -> Option<Answer> + Send>;

#[derive(Default)]
pub struct State {
    /// By path in lower case, without a trailing slash.
    pub tree: Tree,
    pub log: Vec<Request>,
    pub tls: Option<TlsAcceptor>,
    /// Given without reading the body, before hanging up.
    pub to_large_bodies: Option<Answer>,
    /// The newest rule that answers wins.
    rules: Vec<Rule>,
}

pub struct Server {
    pub endpoint: Endpoint,
    state: Arc<Mutex<State>>,
}

pub fn link(path: &str) -> Value {
    json!({"@odata.id": path})
}

pub fn collection(paths: &[&str]) -> Value {
    json!({"Members": paths.iter().map(|path| link(path)).collect::<Vec<_>>()})
}

pub fn host() -> Value {
    json!({
        "UUID": "4c4c4544-004c-4c10-8056-c3c04f305233", "SerialNumber": "S1", "Manufacturer": "Acme",
        "Model": "R1", "PowerState": "Off", "Actions": {"#ComputerSystem.Reset": {"target": RESET}},
        "Boot": {
            "BootSourceOverrideTarget": "None", "BootSourceOverrideEnabled": "Disabled",
            "BootSourceOverrideMode": "UEFI",
        },
    })
}

fn merge(into: &mut Value, changes: &Value) {
    match (into, changes) {
        (Value::Object(into), Value::Object(changes)) => {
            changes.iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (into, changes) => *into = changes.clone(),
    }
}

impl Server {
    /// A well-behaved BMC with one host and one account.
    pub async fn start() -> Self {
        let root = json!({
            "RedfishVersion": "1.6.0", "Vendor": "Acme", "Systems": link(HOSTS),
            "AccountService": link("/r/accounts"), "Links": {"Sessions": link(SESSIONS)},
        });
        let tree = [
            (ROOT, root),
            (HOSTS, collection(&[HOST])),
            (HOST, host()),
            ("/r/accounts", json!({"Accounts": link(USERS), "MinPasswordLength": 8})),
            (USERS, collection(&["/r/users/2"])),
            ("/r/users/2", json!({"UserName": "admin", "RoleId": "Administrator", "Enabled": true})),
        ];
        Self::serving(tree.into_iter().map(|(path, body)| (path.to_owned(), body)).collect()).await
    }

    pub async fn serving(tree: Tree) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = Endpoint { protocol: Protocol::RedfishHttp, address: listener.local_addr().unwrap() };
        let state = Arc::new(Mutex::new(State { tree, ..State::default() }));
        let shared = state.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (state, tls) = (shared.clone(), shared.lock().unwrap().tls.clone());
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => serve(tls.accept(stream).await.ok()?, state).await,
                        None => serve(stream, state).await,
                    }
                });
            }
        });
        Self { endpoint, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Merges `changes` into a resource, or creates it.
    pub fn set(&self, path: &str, changes: Value) {
        merge(self.state().tree.entry(path.to_lowercase()).or_default(), &changes);
    }

    pub fn get(&self, path: &str) -> Value {
        self.state().tree[path].clone()
    }

    pub fn rule(&self, rule: impl FnMut(&Request, &mut Tree) -> Option<Answer> + Send + 'static) {
        self.state().rules.push(Box::new(rule));
    }

    pub fn answer(&self, method: &'static str, path: &str, answer: Answer) {
        let path = path.to_owned();
        self.rule(move |request, _| request.is(method, &path).then(|| answer.clone()));
    }

    pub fn requests(&self, method: &str, path: &str) -> Vec<Request> {
        self.state().log.iter().filter(|request| request.is(method, path)).cloned().collect()
    }

    /// The bodies that were sent to `path` by PATCH.
    pub fn patches(&self, path: &str) -> Vec<Value> {
        self.requests("PATCH", path).into_iter().map(|request| request.body).collect()
    }

    /// The path of each request with this method.
    pub fn paths(&self, method: &str) -> Vec<String> {
        self.state().log.iter().filter(|it| it.method == method).map(|it| it.path.clone()).collect()
    }

    /// How many requests carried a password.
    pub fn logins(&self) -> usize {
        let has_password = |it: &&Request| it.is("POST", SESSIONS) || it.header("authorization").is_some();
        self.state().log.iter().filter(has_password).count()
    }

    pub async fn try_login(&self) -> Result<Bmc, Error> {
        Bmc::login(self.endpoint, Trust::Any, &admin()).await
    }

    pub async fn login(&self) -> Bmc {
        self.try_login().await.unwrap()
    }
}

impl State {
    fn handle(&mut self, request: &Request) -> Answer {
        self.log.push(request.clone());
        if let Some(answer) = self.rules.iter_mut().rev().find_map(|rule| rule(request, &mut self.tree)) {
            return answer;
        }
        let is_known = request.header("x-auth-token") == Some("t0ken")
            || request.header("authorization") == Some("Basic YWRtaW46bGFicGFzcw==");
        match (request.method.as_str(), request.path.as_str(), self.tree.get_mut(&request.path)) {
            ("GET", ROOT, Some(root)) => Answer::json(200, root),
            ("POST", SESSIONS, _) if request.body == json!({"UserName": "admin", "Password": "labpass"}) => {
                Answer::status(201).with("X-Auth-Token", "t0ken").with("Location", SESSION)
            }
            ("POST", SESSIONS, _) => Answer::status(401),
            ("POST", path, _) if path.ends_with("/sessions") => Answer::status(405),
            _ if !is_known => Answer::status(401),
            ("DELETE", SESSION, _) => Answer::status(204),
            ("POST", path, _) if path.ends_with("reset") => Answer::status(204),
            ("POST", USERS, Some(users)) => {
                users["Members"].as_array_mut().unwrap().push(link("/r/users/new"));
                self.tree.insert("/r/users/new".into(), request.body.clone());
                Answer::status(201)
            }
            ("GET", _, Some(body)) => Answer::json(200, body),
            ("PATCH", _, Some(body)) => {
                merge(body, &request.body);
                Answer::status(204)
            }
            ("GET", ..) => Answer::status(404),
            _ => Answer::status(405),
        }
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, state: Arc<Mutex<State>>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).await.ok().filter(|length| *length > 0)?;
        }
        let mut words = head.split(' ');
        let (method, path) = (words.next()?.to_owned(), words.next()?.trim_end_matches('/').to_lowercase());
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        let headers: HashMap<_, _> =
            headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let length: u64 = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        let early = state.lock().unwrap().to_large_bodies.clone().filter(|_| length > LARGE);
        let (mut raw, mut left) = (Vec::new(), if early.is_some() { 0 } else { length });
        while left > 0 {
            raw.resize(left.min(LARGE) as usize, 0);
            left -= stream.read_exact(&mut raw).await.ok()? as u64;
        }
        if length > LARGE {
            raw.clear();
        }
        let request =
            Request { method, path, headers, body: serde_json::from_slice(&raw).unwrap_or_default(), raw };

        let answer = early.clone().unwrap_or_else(|| state.lock().unwrap().handle(&request));
        let Answer::Reply(status, headers, body) = answer else {
            return None;
        };
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
        stream.write_all(&[head.as_bytes(), &body].concat()).await.ok()?;
        stream.flush().await.ok().filter(|()| early.is_none())?;
    }
}
