//! The connection to the coordinator's HTTPS API.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use rackwright_api::http::ServerList;
use rackwright_protocol::text;
use reqwest::{Certificate, Identity, RequestBuilder, Response, StatusCode, Url};

#[derive(clap::Args)]
#[group(id = "api")]
pub struct Arguments {
    /// The coordinator's API, such as https://coordinator.example:8443
    #[arg(long, value_name = "URL", env = "LCMCTL_SERVER")]
    server: Url,
    /// A bearer token that the Kubernetes cluster accepts
    #[arg(long, env = "LCMCTL_TOKEN", hide_env_values = true, required_unless_present = "certificate")]
    token: Option<String>,
    /// A client certificate that the Kubernetes cluster accepts (PEM), instead of a token
    #[arg(long, value_name = "FILE", env = "LCMCTL_CERTIFICATE", requires = "key")]
    certificate: Option<PathBuf>,
    /// That certificate's private key (PEM)
    #[arg(long, value_name = "FILE", env = "LCMCTL_KEY", requires = "certificate")]
    key: Option<PathBuf>,
    /// The certificate of the coordinator's CA (PEM)
    #[arg(long, value_name = "FILE", env = "LCMCTL_CA")]
    ca: PathBuf,
}

pub struct Api {
    client: reqwest::Client,
    server: Url,
    token: Option<String>,
}

/// The coordinator's answer to a request that it did not carry out.
#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    detail: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {}", self.status, self.detail)
    }
}

impl std::error::Error for Refusal {}

impl Api {
    pub fn new(arguments: Arguments) -> Result<Self> {
        let Arguments { server, token, certificate, key, ca } = arguments;
        ensure!(
            server.scheme() == "https",
            "--server must start with https://, or the token would travel in clear"
        );
        let unreadable = || format!("cannot read a certificate from {}", ca.display());
        let roots = Certificate::from_pem_bundle(read(&ca).with_context(unreadable)?.as_bytes())
            .ok()
            .filter(|roots| !roots.is_empty())
            .with_context(unreadable)?;
        let mut builder = reqwest::Client::builder().tls_certs_only(roots);
        if let Some((certificate, key)) = certificate.zip(key) {
            let identity = || {
                let pem = format!("{}\n{}", read(&certificate)?, read(&key)?);
                anyhow::Ok(Identity::from_pem(pem.as_bytes())?)
            };
            builder = builder.identity(identity().with_context(|| {
                format!(
                    "cannot read a certificate from {} and its key from {}",
                    certificate.display(),
                    key.display()
                )
            })?);
        }
        Ok(Self {
            client: builder.build().context("cannot set up TLS; check --certificate and --key")?,
            server,
            token,
        })
    }

    /// A request for these segments under `/api/v1`.
    pub fn get(&self, segments: &[&str], query: Option<(&str, &str)>) -> Result<RequestBuilder> {
        let mut url = self.server.join("/api/v1")?;
        url.path_segments_mut().ok().context("--server is no URL of a server")?.extend(segments);
        url.query_pairs_mut().extend_pairs(query);
        let request = self.client.get(url);
        Ok(match &self.token {
            Some(token) => request.bearer_auth(token.trim()),
            None => request,
        })
    }

    pub async fn servers(&self, namespace: Option<&str>) -> Result<ServerList> {
        let request = self.get(&["servers"], namespace.map(|namespace| ("namespace", namespace)))?;
        Ok(send(request.timeout(Duration::from_secs(30)), StatusCode::OK).await?.json().await?)
    }
}

/// Any other status than `expected` is a [`Refusal`].
pub async fn send(request: RequestBuilder, expected: StatusCode) -> Result<Response> {
    let response = request.send().await.context("cannot reach the coordinator")?;
    let status = response.status();
    if status == expected {
        return Ok(response);
    }
    let problem: serde_json::Value = response.json().await.unwrap_or_default();
    Err(Refusal { status, detail: text::clean(problem["detail"].as_str().unwrap_or_default(), 800) }.into())
}

fn read(path: &Path) -> Result<String> {
    Ok(text::decode(&std::fs::read(path)?)?)
}
