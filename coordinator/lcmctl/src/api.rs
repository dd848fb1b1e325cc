//! The connection to the coordinator's HTTPS API.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use prost::Message;
use rackwright_api::{
    http::{List, Server},
    keys,
};
use rackwright_protocol::text;
use reqwest::{Certificate, Identity, Method, RequestBuilder, Response, StatusCode, Url, header};
use serde::de::DeserializeOwned;

use crate::{cluster::Cluster, context};

// The flags may stand before or after a subcommand, and clap cannot require such ones.
#[derive(Clone, clap::Args)]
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
    /// The certificate of the coordinator's CA (PEM). Without it, the kubeconfig gives the CA, the API and the login
    #[arg(long, global = true, value_name = "FILE", env = "LCMCTL_CA")]
    ca: Option<PathBuf>,
    #[command(flatten)]
    pub cluster: Cluster,
    /// As given to the coordinator
    #[arg(long, global = true, value_name = "NAME", default_value = keys::SYSTEM_NAMESPACE)]
    pub system_namespace: String,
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
    /// With a CA given, all comes from the flags. Otherwise the kubeconfig's context fills in what they leave out,
    /// so its credentials go only to a server that its own cluster vouches for.
    pub async fn connect(arguments: Arguments) -> Result<Self> {
        let Arguments { mut server, mut token, certificate, key, ca, cluster, system_namespace } = arguments;
        ensure!(certificate.is_some() == key.is_some(), "--certificate and --key go together");
        let read = |path: &Path| read(path).with_context(|| format!("cannot read {}", path.display()));
        let mut identity = match certificate.zip(key) {
            Some((certificate, key)) => Some(format!("{}\n{}", read(&certificate)?, read(&key)?)),
            None => None,
        };
        let authority = if let Some(ca) = &ca {
            ensure!(
                !cluster.is_chosen(),
                "--ca names one cluster and --context or --kubeconfig perhaps another; drop one, or unset LCMCTL_CA"
            );
            read(ca)?
        } else {
            let lost = "no CA is given with --ca or LCMCTL_CA, and the kubeconfig does not lead to one";
            let config = cluster.config().await.context(lost)?;
            let published = context::published(&config, &system_namespace).await.context(lost)?;
            server = server.or(published.server.and_then(|url| url.parse().ok()));
            if token.is_none() && identity.is_none() {
                (token, identity) = (context::token(&config).await?, context::identity(&config)?);
            }
            published.authority
        };
        let server = server.context("give the coordinator's API with --server or LCMCTL_SERVER")?;
        ensure!(
            token.is_some() || identity.is_some(),
            "log in with --token or LCMCTL_TOKEN, or with --certificate and --key"
        );
        ensure!(
            server.scheme() == "https",
            "--server must start with https://, or the token would travel in clear"
        );
        let roots = Certificate::from_pem_bundle(authority.as_bytes()).ok().filter(|roots| !roots.is_empty());
        let roots = roots.with_context(|| {
            format!("cannot read a certificate from {}", ca.unwrap_or(keys::AUTHORITY.into()).display())
        })?;
        // A console needs HTTP/1.1's upgrade.
        let mut builder = reqwest::Client::builder()
            .tls_certs_only(roots)
            .http1_only()
            .connect_timeout(Duration::from_secs(30));
        if let Some(pem) = identity {
            let identity = Identity::from_pem(pem.as_bytes());
            builder = builder.identity(identity.context("the client certificate or its key is not in PEM")?);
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

    pub fn get<'a>(
        &self,
        segments: &[&str],
        query: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<RequestBuilder> {
        let mut url = self.url(segments)?;
        url.query_pairs_mut().extend_pairs(query);
        Ok(self.logged_in(Method::GET, url))
    }

    pub fn readiness(&self) -> Result<RequestBuilder> {
        Ok(self.client.get(self.server.join("/readyz")?))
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

    pub async fn fetch<T: DeserializeOwned>(&self, segments: &[&str], query: &[(&str, &str)]) -> Result<T> {
        let request = self.get(segments, query.iter().copied())?.timeout(Duration::from_secs(60));
        Ok(send(request, StatusCode::OK).await?.json().await?)
    }

    pub async fn list<T: DeserializeOwned>(&self, route: &str, query: &[(&str, &str)]) -> Result<List<T>> {
        self.fetch(&[route], query).await
    }

    pub async fn servers(&self, namespace: Option<&str>) -> Result<List<Server>> {
        self.list("servers", &[("namespace", namespace.unwrap_or_default())]).await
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
