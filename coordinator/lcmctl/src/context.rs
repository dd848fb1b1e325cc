//! The way to the coordinator's API, from a kubeconfig's context.

use anyhow::{Context as _, Result, anyhow};
use base64::{Engine, engine::general_purpose::STANDARD};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Config, client::ConfigExt};
use rackwright_api::keys;
use reqwest::header::AUTHORIZATION;
use secrecy::ExposeSecret;
use tower::{Layer, ServiceExt, service_fn};

/// What the coordinator has published in that cluster.
pub struct Published {
    pub authority: String,
    pub server: Option<String>,
}

pub async fn published(config: &Config, system_namespace: &str) -> Result<Published> {
    let maps = kube::Api::<ConfigMap>::namespaced(config.clone().try_into()?, system_namespace);
    let unreadable = || format!("cannot read the ConfigMap {system_namespace}/{}", keys::AUTHORITY);
    let map = tokio::time::timeout(std::time::Duration::from_secs(30), maps.get(keys::AUTHORITY)).await;
    let mut data = map.with_context(unreadable)?.with_context(unreadable)?.data.unwrap_or_default();
    Ok(Published {
        authority: data.remove(keys::AUTHORITY_CERTIFICATE).with_context(unreadable)?,
        server: data.remove(keys::AUTHORITY_SERVER),
    })
}

/// The bearer token that kubectl would send, be it from the file or from a plugin.
pub async fn token(config: &Config) -> Result<Option<String>> {
    let Some(layer) = config.auth_layer()? else { return Ok(None) };
    let echo = service_fn(async |request: http::Request<String>| {
        Ok::<_, tower::BoxError>(http::Response::new(request.headers().get(AUTHORIZATION).cloned()))
    });
    let service = layer.layer(echo);
    let header = service.oneshot(http::Request::default()).await.map_err(|error| anyhow!(error))?;
    Ok(header.into_body().and_then(|header| Some(header.to_str().ok()?.strip_prefix("Bearer ")?.to_owned())))
}

/// The client certificate and its key, in PEM.
pub fn identity(config: &Config) -> Result<Option<String>> {
    let load = |data: Option<&str>, path: &Option<String>| match (data, path) {
        (Some(data), _) => Ok(Some(String::from_utf8(STANDARD.decode(data.trim())?)?)),
        (None, Some(path)) => {
            std::fs::read_to_string(path).map(Some).with_context(|| format!("cannot read {path}"))
        }
        (None, None) => Ok(None),
    };
    let user = &config.auth_info;
    let certificate = load(user.client_certificate_data.as_deref(), &user.client_certificate)?;
    let key = load(user.client_key_data.as_ref().map(|key| key.expose_secret()), &user.client_key)?;
    Ok(certificate.zip(key).map(|(certificate, key)| format!("{certificate}\n{key}")))
}
