//! Asks the programs whether they are ready. TLS shows that the answer is from ours, and not from
//! another instance that won the port.

use std::{sync::Arc, time::Duration};

use reqwest::{Client, Method, RequestBuilder};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use crate::{Error, folder::Folder, pki, ports::Ports, program::Program};

const POLL: Duration = Duration::from_millis(100);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Health {
    etcd: Client,
    api_server: Client,
    token: String,
}

impl Health {
    pub fn new(folder: &Folder, token: &str) -> Result<Self, Error> {
        Ok(Self {
            etcd: client(folder, pki::ETCD_CA, Some(pki::ETCD_CLIENT)).map_err(Error::Client)?,
            api_server: client(folder, pki::CA, None).map_err(Error::Client)?,
            token: token.into(),
        })
    }

    /// To the API server, as its administrator.
    pub fn request(&self, method: Method, ports: Ports, path: &str) -> RequestBuilder {
        let url = format!("https://127.0.0.1:{}/{path}", ports.api_server);
        self.api_server.request(method, url).bearer_auth(&self.token)
    }

    /// Waits for as long as it takes.
    pub async fn ready(&self, program: Program, ports: Ports) {
        let url = |port, path| format!("https://127.0.0.1:{port}/{path}");
        match program {
            Program::Etcd => succeed(|| self.etcd.get(url(ports.etcd, "health"))).await,
            Program::ApiServer => {
                for path in ["readyz", "api/v1/namespaces/default"] {
                    succeed(|| self.request(Method::GET, ports, path)).await;
                }
            }
            // Nothing waits for it.
            Program::ControllerManager => {}
        }
    }
}

async fn succeed(request: impl Fn() -> RequestBuilder) {
    while !request().send().await.is_ok_and(|response| response.status().is_success()) {
        tokio::time::sleep(POLL).await;
    }
}

fn client(
    folder: &Folder,
    ca: &str,
    identity: Option<&str>,
) -> Result<Client, Box<dyn std::error::Error + Send + Sync>> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(folder.join(ca))?)?;
    let tls = ClientConfig::builder_with_provider(Arc::new(pki::provider()))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    let tls = match identity.map(|file| folder.join(file)) {
        Some(file) => tls.with_client_auth_cert(
            vec![CertificateDer::from_pem_file(&file)?],
            PrivateKeyDer::from_pem_file(&file)?,
        )?,
        None => tls.with_no_client_auth(),
    };
    Ok(Client::builder().tls_backend_preconfigured(tls).no_proxy().timeout(REQUEST_TIMEOUT).build()?)
}
