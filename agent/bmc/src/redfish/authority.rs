//! Checking a BMC's certificate against the operator's authorities.

use std::net::IpAddr;

use rustls::{
    CertificateError, RootCertStore,
    client::{verify_server_cert_signed_by_trust_anchor, verify_server_name},
    pki_types::{CertificateDer, UnixTime},
    server::ParsedCertificate,
};

use super::tls::{CONFIG, PublicKey, element};
use crate::Error;

/// `chain` starts with the BMC's own certificate.
pub fn verify(chain: &[CertificateDer<'_>], roots: &[Vec<u8>], ip: IpAddr) -> Result<(), Error> {
    let untrusted = |cause: &str| Error::CertificateUntrusted(cause.to_owned());
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots.iter().map(|root| root.as_slice().into()));
    if store.is_empty() {
        return Err(untrusted("none of the authorities given is a valid certificate"));
    }
    let (leaf, intermediates) = chain.split_first().ok_or_else(|| untrusted("it showed none"))?;
    let parsed = ParsedCertificate::try_from(leaf).map_err(explain)?;
    let algorithms = CONFIG.crypto_provider().signature_verification_algorithms.all;
    verify_server_cert_signed_by_trust_anchor(&parsed, &store, intermediates, UnixTime::now(), algorithms)
        .map_err(explain)?;
    // BMCs are reached by address, so there is no DNS name to compare.
    if verify_server_name(&parsed, &ip.to_canonical().into()).is_err() && names_an_address(leaf) {
        return Err(untrusted(&format!("it names IP addresses, but not {ip}")));
    }
    Ok(())
}

fn explain(error: rustls::Error) -> Error {
    use CertificateError::{Expired, ExpiredContext, NotValidYet, NotValidYetContext, UnknownIssuer};
    Error::CertificateUntrusted(match error {
        rustls::Error::InvalidCertificate(UnknownIssuer) => "none of the authorities issued it".into(),
        rustls::Error::InvalidCertificate(Expired | ExpiredContext { .. }) => "it has expired".into(),
        rustls::Error::InvalidCertificate(NotValidYet | NotValidYetContext { .. }) => {
            "it is not valid yet".into()
        }
        other => rackwright_protocol::text::clean(&other.to_string(), 200),
    })
}

/// RFC 5280, 4.2.1.6. In doubt it does, which is the stricter answer.
fn names_an_address(certificate: &[u8]) -> bool {
    const EXTENSIONS: u8 = 0xa3;
    const SUBJECT_ALT_NAME: &[u8] = &[0x55, 0x1d, 0x11];
    const IP_ADDRESS: u8 = 0x87;
    let look = || {
        let fields = elements(PublicKey::of(certificate)?.later_fields)?;
        let Some((_, extensions)) = fields.into_iter().find(|(tag, _)| *tag == EXTENSIONS) else {
            return Some(false);
        };
        for (_, extension) in elements(element(extensions)?.0)? {
            let parts = elements(extension)?;
            if parts.first()?.1 == SUBJECT_ALT_NAME {
                return Some(
                    elements(element(parts.last()?.1)?.0)?.iter().any(|(tag, _)| *tag == IP_ADDRESS),
                );
            }
        }
        Some(false)
    };
    look().unwrap_or(true)
}

/// The tag and content of each DER element in a row of them.
fn elements(mut der: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    let mut found = Vec::new();
    while let Some(&tag) = der.first() {
        let (content, rest) = element(der)?;
        found.push((tag, content));
        der = rest;
    }
    Some(found)
}
