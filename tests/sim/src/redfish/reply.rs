//! Redfish answers, and the pieces that resources are made of.

use std::io::Write;

use axum::body::Body;
use flate2::{Compression, write::GzEncoder};
use hyper::Response;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

pub type Fields = Map<String, Value>;
/// The error is a refusal, after which nothing has changed.
pub type Outcome<T = Reply> = Result<T, Reply>;

/// What a request needs that takes I/O. The reply stands if it goes well.
#[derive(Debug)]
pub enum Errand {
    /// Read from this URL, then put it in the virtual CD drive.
    Mount(String),
    /// Read this update's image from the request's body, and answer as that goes.
    Receive { number: u64, boundary: Option<String> },
    /// Download this update's image, after answering.
    Fetch { number: u64, url: String },
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Option<Value>,
    pub gzip: bool,
    pub errand: Option<Box<Errand>>,
}

impl Reply {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, body: Some(body), ..Self::done() }
    }

    pub fn done() -> Self {
        Self { status: 204, headers: Vec::new(), body: None, gzip: false, errand: None }
    }

    pub fn after(self, errand: Errand) -> Self {
        Self { errand: Some(errand.into()), ..self }
    }

    pub fn created(body: Value) -> Self {
        let location = body["@odata.id"].as_str().unwrap_or_default().to_owned();
        Self::new(201, body).with("location", location)
    }

    /// `id` is a message of the Base registry, unless it names its own.
    pub fn error(status: u16, id: &str, args: &[&str]) -> Self {
        let info = message(id, args);
        let error =
            json!({"code": info["MessageId"], "message": info["Message"], "@Message.ExtendedInfo": [info]});
        Self::new(status, json!({"error": error}))
    }

    /// The message of a refusal.
    pub fn summary(&self) -> &str {
        self.body.as_ref().and_then(|body| body["error"]["message"].as_str()).unwrap_or_default()
    }

    pub fn with(mut self, name: &'static str, value: String) -> Self {
        self.headers.push((name, value));
        self
    }

    pub fn into_response(self) -> anyhow::Result<Response<Body>> {
        let mut response = Response::builder().status(self.status).header("odata-version", "4.0");
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        Ok(match self.body {
            Some(body) if self.gzip => {
                let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
                packed.write_all(body.to_string().as_bytes())?;
                let response = response.header("content-type", "application/json");
                response.header("content-encoding", "gzip").body(packed.finish()?.into())?
            }
            Some(body) => {
                response.header("content-type", "application/json").body(body.to_string().into())?
            }
            None => response.body(Body::empty())?,
        })
    }
}

pub fn message(id: &str, args: &[&str]) -> Value {
    json!({
        "MessageId": if id.contains('.') { id.to_owned() } else { format!("Base.1.16.{id}") },
        "Message": format!("{id} {}", args.join(", ")).trim_end(),
        "MessageArgs": args,
        "Severity": "Critical",
    })
}

pub fn link(path: &str) -> Value {
    json!({"@odata.id": path})
}

pub fn healthy() -> Value {
    json!({"State": "Enabled", "Health": "OK"})
}

/// Adds what every resource has. `schema` is such as `Chassis.v1_14_0`.
pub fn resource(path: &str, schema: &str, name: &str, mut body: Value) -> Value {
    let kind = schema.split('.').next().unwrap_or(schema);
    body["@odata.id"] = path.into();
    body["@odata.type"] = format!("#{schema}.{kind}").into();
    body["Id"] = path.rsplit('/').next().into();
    body["Name"] = name.into();
    body
}

pub fn collection(path: &str, kind: &str, ids: impl IntoIterator<Item = impl std::fmt::Display>) -> Value {
    let members: Vec<Value> = ids.into_iter().map(|id| link(&format!("{path}/{id}"))).collect();
    json!({
        "@odata.id": path,
        "@odata.type": format!("#{kind}Collection.{kind}Collection"),
        "Name": format!("{kind} Collection"),
        "Members@odata.count": members.len(),
        "Members": members,
    })
}

/// Removes a property from a request's body. The value is not echoed, as it may be a password.
pub fn take<T: DeserializeOwned>(fields: &mut Fields, name: &str) -> Outcome<Option<T>> {
    let value = fields.remove(name).map(serde_json::from_value).transpose();
    value.map_err(|_| Reply::error(400, "PropertyValueError", &[name]))
}

pub fn require<T: DeserializeOwned>(fields: &mut Fields, name: &str) -> Outcome<T> {
    take(fields, name)?.ok_or_else(|| Reply::error(400, "PropertyMissing", &[name]))
}

/// Refuses whatever was not taken.
pub fn nothing_else(fields: &Fields) -> Outcome<()> {
    fields.keys().next().map_or(Ok(()), |name| Err(Reply::error(400, "PropertyUnknown", &[name])))
}
