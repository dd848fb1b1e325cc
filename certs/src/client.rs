//! Callers of the HTTPS API who show a client certificate of the Kubernetes cluster.

use std::sync::Arc;

use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, pem::PemObject},
    server::{NoServerSessionStorage, WebPkiClientVerifier},
};

use crate::{Error, ServerIdentity, provider};

/// Its name in ALPN.
pub const HTTP2: &[u8] = b"h2";

impl ServerIdentity {
    /// For HTTPS. With `client_authorities` (PEM), a caller may show a certificate from one of them.
    pub fn tls(&self, client_authorities: Option<&str>) -> Result<ServerConfig, Error> {
        let unusable = |error: &dyn std::error::Error| Error::Authority(error.to_string());
        let verifier = match client_authorities {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(pem) => {
                let mut roots = RootCertStore::empty();
                for certificate in CertificateDer::pem_slice_iter(pem.as_bytes()) {
                    roots.add(certificate.map_err(|error| unusable(&error))?)?;
                }
                let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), provider());
                builder.allow_unauthenticated().build().map_err(|error| unusable(&error))?
            }
        };
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_single_cert(self.chain.clone(), self.key.clone_key())?;
        // A resumed session would skip the check of the certificate's expiry.
        (config.send_tls13_tickets, config.session_storage) = (0, Arc::new(NoServerSessionStorage {}));
        config.alpn_protocols = vec![HTTP2.into(), b"http/1.1".into()];
        Ok(config)
    }
}

/// Whom a client certificate names, as Kubernetes reads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClientCertificate {
    pub user: String,
    pub groups: Vec<String>,
}

impl ClientCertificate {
    /// When the first certificate in `pem` ends.
    pub fn expiry(pem: &[u8]) -> Option<rackwright_protocol::UnixTime> {
        let der = CertificateDer::from_pem_slice(pem).ok()?;
        x509_parser::parse_x509_certificate(&der).ok()?.1.validity().not_after.timestamp().try_into().ok()
    }

    /// Verifies nothing, so it is only for what TLS has verified. `None` if it names nobody.
    pub fn parse(der: &[u8]) -> Option<Self> {
        let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
        let subject = certificate.subject();
        let user = subject.iter_common_name().last()?.as_str().ok().filter(|user| !user.is_empty())?;
        let groups = subject.iter_organization().map(|group| group.as_str().ok().map(String::from));
        Some(Self { user: user.into(), groups: groups.collect::<Option<_>>()? })
    }
}
