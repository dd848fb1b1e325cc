//! The API's TLS configuration, which follows the cluster's CA for client certificates.

use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::{Context as _, Result, anyhow};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use rackwright_certs::ServerIdentity;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

use super::PATIENCE;
use crate::cluster;

const NAMESPACE: &str = "kube-system";
const CONFIG_MAP: &str = "extension-apiserver-authentication";
const KEY: &str = "client-ca-file";
/// An API server that has just started publishes it within moments.
const RETRY: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_secs(60);

pub struct Tls {
    identity: ServerIdentity,
    tokens_only: TlsAcceptor,
    current: watch::Sender<TlsAcceptor>,
}

impl Tls {
    pub fn new(identity: ServerIdentity) -> Result<Self> {
        let tokens_only = TlsAcceptor::from(Arc::new(identity.tls(None)?));
        Ok(Self { identity, current: watch::Sender::new(tokens_only.clone()), tokens_only })
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.current.borrow().clone()
    }

    pub async fn follow(&self, client: &kube::Client) -> Infallible {
        let (mut failures, mut last_news) = (0u32, String::new());
        loop {
            let (acceptor, news) = match self.with_client_authority(client).await {
                Ok(acceptor) => {
                    failures = 0;
                    (acceptor, "the API takes bearer tokens and the cluster's client certificates".into())
                }
                Err(why) => {
                    failures = failures.saturating_add(1);
                    let source = format!("the ConfigMap {NAMESPACE}/{CONFIG_MAP}");
                    (
                        self.tokens_only.clone(),
                        format!("the API takes only bearer tokens until it can use {source}: {why:#}"),
                    )
                }
            };
            self.current.send_replace(acceptor);
            if news != last_news {
                tracing::info!("{news}");
                last_news = news;
            }
            sleep(if failures == 0 { REFRESH } else { (RETRY * failures).min(REFRESH) }).await;
        }
    }

    async fn with_client_authority(&self, client: &kube::Client) -> Result<TlsAcceptor> {
        let api = Api::<ConfigMap>::namespaced(client.clone(), NAMESPACE);
        let found = timeout(PATIENCE, api.get(CONFIG_MAP)).await.context("Kubernetes does not answer")?;
        let data = found.map_err(|error| anyhow!(cluster::describe(&error)))?.data.unwrap_or_default();
        let pem = data.get(KEY).with_context(|| format!("it has no key {KEY}"))?;
        Ok(Arc::new(self.identity.tls(Some(pem))?).into())
    }
}
