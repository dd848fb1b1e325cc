//! Talks to the Kubernetes that Harvester runs: RKE2's supervisor, and the API server.

use std::{collections::BTreeSet, net::Ipv4Addr, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use rackwright_certs::{Authority, ClientCertificate};
use rackwright_protocol::{Secret, UnixTime, report::Problem, text};
use reqwest::{Certificate, Client, ClientBuilder, Identity, RequestBuilder, StatusCode, redirect};
use serde_json::{Value, json};

pub const UNREACHABLE: &str = "ClusterUnreachable";
const SUPERVISOR_PORT: u16 = 9345;
const API_PORT: u16 = 6443;
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER: usize = 32 << 20;
const DAY: u64 = 86_400;
const LIFETIME: u64 = 365 * DAY;
const RENEW_BEFORE: u64 = 90 * DAY;

pub struct Site<'a> {
    pub vip: Ipv4Addr,
    /// For both services, in place of their own.
    pub port: Option<u16>,
    /// The name of the kubeconfig's Secret.
    pub secret: &'a str,
}

/// An administrator's way in, in PEM.
#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    authority: String,
    certificate: String,
    key: Secret,
}

fn decoded(value: &Value) -> Option<String> {
    String::from_utf8(STANDARD.decode(value.as_str()?).ok()?).ok()
}

fn malformed(what: &str) -> Problem {
    Problem::new(
        "NotHarvester",
        format!("what answers at the VIP {what}; check that nothing else has that address"),
    )
}

impl Access {
    pub fn read(kubeconfig: &[u8]) -> Option<Self> {
        let config: Value = serde_json::from_slice(kubeconfig).ok()?;
        let user = &config["users"][0]["user"];
        Some(Self {
            authority: decoded(&config["clusters"][0]["cluster"]["certificate-authority-data"])?,
            certificate: decoded(&user["client-certificate-data"])?,
            key: Secret::new(decoded(&user["client-key-data"])?),
        })
    }

    pub fn is_due(&self, now: UnixTime) -> bool {
        ClientCertificate::expiry(self.certificate.as_bytes()).is_none_or(|end| end < now + RENEW_BEFORE)
    }

    fn trusting(&self) -> Result<ClientBuilder, Problem> {
        let roots = Certificate::from_pem_bundle(self.authority.as_bytes())
            .map_err(|_| malformed("has no usable CA"))?;
        Ok(builder().tls_certs_only(roots))
    }
}

fn builder() -> ClientBuilder {
    Client::builder().no_proxy().timeout(TIMEOUT).redirect(redirect::Policy::none())
}

impl Site<'_> {
    fn api(&self) -> String {
        format!("https://{}:{}", self.vip, self.port.unwrap_or(API_PORT))
    }

    /// Trades the token for the cluster's client CA, and makes a certificate with it. The CA's key is not kept.
    /// The first time there is no CA to check the supervisor against.
    pub async fn bootstrap(
        &self,
        token: &str,
        known: Option<&Access>,
        now: UnixTime,
    ) -> Result<Access, Problem> {
        let client =
            known.map_or_else(|| Ok(builder().tls_danger_accept_invalid_certs(true)), Access::trusting)?;
        let client = client.build().map_err(|_| malformed("has no usable CA"))?;
        let url =
            format!("https://{}:{}/v1-rke2/server-bootstrap", self.vip, self.port.unwrap_or(SUPERVISOR_PORT));
        let files = self.json(client.get(url).basic_auth("server", Some(token)), "token").await?;
        let file = |name: &str| {
            decoded(&files[name]["Content"]).ok_or_else(|| malformed(&format!("gives no {name}")))
        };
        let issuer = Authority::from_pem(file("ClientCA")?.as_bytes(), file("ClientCAKey")?.as_bytes(), now);
        let issued = issuer.and_then(|issuer| {
            issuer.issue_client("admin", "system:masters", now, Duration::from_secs(LIFETIME))
        });
        let (certificate, key) =
            issued.map_err(|error| malformed(&format!("has a client CA that cannot sign ({error})")))?;
        Ok(Access { authority: file("ServerCA")?, certificate, key })
    }

    pub async fn ready_nodes(&self, access: &Access) -> Result<BTreeSet<String>, Problem> {
        let identity =
            Identity::from_pem(format!("{}{}", access.certificate, access.key.expose()).as_bytes());
        let identity = identity.map_err(|_| malformed("gave an unusable certificate"))?;
        let client =
            access.trusting()?.identity(identity).build().map_err(|_| malformed("has no usable CA"))?;
        let list = self.json(client.get(format!("{}/api/v1/nodes", self.api())), "certificate").await?;
        let is_ready = |node: &&Value| {
            let mut conditions = node["status"]["conditions"].as_array().into_iter().flatten();
            conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
        };
        let nodes = list["items"].as_array().ok_or_else(|| malformed("lists no Nodes"))?;
        Ok(nodes
            .iter()
            .filter(is_ready)
            .filter_map(|node| Some(node["metadata"]["name"].as_str()?.into()))
            .collect())
    }

    async fn json(&self, request: RequestBuilder, credential: &str) -> Result<Value, Problem> {
        let anew = format!("if the cluster's CAs were changed, delete the Secret {}", self.secret);
        let silent = |error: reqwest::Error| {
            let cause = text::chain(&error.without_url());
            if cause.contains("certificate") {
                return Problem::new(
                    "CertificateUntrusted",
                    format!("{} is not trusted ({cause}); {anew}", self.vip),
                );
            }
            // Without the cause, whose changes would each be a write.
            Problem::new(
                UNREACHABLE,
                format!("the coordinator gets no answer from the VIP {}; it needs a route there", self.vip),
            )
        };
        let mut response = request.send().await.map_err(silent)?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                let message = format!(
                    "{} refuses the {credential}; check that no other cluster has the VIP, and {anew}",
                    self.vip
                );
                return Err(Problem::new("CredentialsRejected", message));
            }
            status => {
                return Err(Problem::new(UNREACHABLE, format!("the VIP {} answers {status}", self.vip)));
            }
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(silent)? {
            if body.len() + chunk.len() > MAX_ANSWER {
                return Err(malformed("sends over 32 MiB"));
            }
            body.extend(chunk);
        }
        serde_json::from_slice(&body).map_err(|_| malformed("sends no JSON"))
    }

    /// In JSON, which kubectl reads as it does YAML.
    pub fn kubeconfig(&self, name: &str, access: &Access) -> String {
        let data = |pem: &str| STANDARD.encode(pem);
        let user = json!({"client-certificate-data": data(&access.certificate), "client-key-data": data(access.key.expose())});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": name,
            "clusters": [{"name": name, "cluster": {"server": self.api(), "certificate-authority-data": data(&access.authority)}}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        });
        format!("{config:#}\n")
    }
}
