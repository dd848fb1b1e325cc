//! The connection to the coordinator's HTTPS API.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use prost::Message;
use rackwright_api::http::ServerList;
use rackwright_protocol::text;
use reqwest::{Certificate, Identity, Method, RequestBuilder, Response, StatusCode, Url, header};

// The flags may stand before or after a subcommand, and clap cannot require such ones.
#[derive(clap::Args)]
#[group(id = "api")]
pub struct Arguments {
    /// The coordinator's API, such as https://coordinator.example:8443
    #[arg(long, global = true, value_name = "URL", env = "LCMCTL_SERVER")]
    server: Option<Url>,
    /// A bearer token that the Kubernetes cluster accepts
    #[arg(long, global = true, env = "LCMCTL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A client certificate that the Kubernetes cluster accepts (PEM), instead of a token
    #[arg(long, global = true, value_name = "FILE", env = "LCMCTL_CERTIFICATE")]
    certificate: Option<PathBuf>,
    /// That certificate's private key (PEM)
    #[arg(long, global = true, value_name = "FILE", env = "LCMCTL_KEY")]
    key: Option<PathBuf>,
    /// The certificate of the coordinator's CA (PEM)
    #[arg(long, global = true, value_name = "FILE", env = "LCMCTL_CA")]
    ca: Option<PathBuf>,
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
        let server = server.context("give the coordinator's API with --server or LCMCTL_SERVER")?;
        let ca = ca.context("give the coordinator's CA with --ca or LCMCTL_CA")?;
        ensure!(certificate.is_some() == key.is_some(), "--certificate and --key go together");
        ensure!(
            token.is_some() || key.is_some(),
            "log in with --token or LCMCTL_TOKEN, or with --certificate and --key"
        );
        ensure!(
            server.scheme() == "https",
            "--server must start with https://, or the token would travel in clear"
        );
        let unreadable = || format!("cannot read a certificate from {}", ca.display());
        let roots = Certificate::from_pem_bundle(read(&ca).with_context(unreadable)?.as_bytes())
            .ok()
            .filter(|roots| !roots.is_empty())
            .with_context(unreadable)?;
        // A console needs HTTP/1.1's upgrade.
        let mut builder = reqwest::Client::builder()
            .tls_certs_only(roots)
            .http1_only()
            .connect_timeout(Duration::from_secs(30));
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
    pub fn request(&self, method: Method, segments: &[&str]) -> Result<RequestBuilder> {
        Ok(self.logged_in(method, self.url(segments)?))
    }

    pub fn get(&self, segments: &[&str], query: Option<(&str, &str)>) -> Result<RequestBuilder> {
        let mut url = self.url(segments)?;
        url.query_pairs_mut().extend_pairs(query);
        Ok(self.logged_in(Method::GET, url))
    }

    /// Calls the RPC method at this path.
    pub async fn call<T: Message + Default>(&self, path: &str, message: impl Message) -> Result<T> {
        let request = self.logged_in(Method::POST, self.server.join(path)?).timeout(Duration::from_secs(60));
        let request = request.header(header::CONTENT_TYPE, "application/proto").body(message.encode_to_vec());
        let reply = send(request, StatusCode::OK).await?.bytes().await?;
        T::decode(reply).context("that is no coordinator's answer; check --server")
    }

    fn url(&self, segments: &[&str]) -> Result<Url> {
        let mut url = self.server.join("/api/v1")?;
        url.path_segments_mut().ok().context("--server is no URL of a server")?.extend(segments);
        Ok(url)
    }

    fn logged_in(&self, method: Method, url: Url) -> RequestBuilder {
        let request = self.client.request(method, url);
        match &self.token {
            Some(token) => request.bearer_auth(token.trim()),
            None => request,
        }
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
    let detail = problem["detail"].as_str().or(problem["message"].as_str()).unwrap_or_default();
    Err(Refusal { status, detail: text::clean(detail, 1200) }.into())
}

fn read(path: &Path) -> Result<String> {
    Ok(text::decode(&std::fs::read(path)?)?)
}
