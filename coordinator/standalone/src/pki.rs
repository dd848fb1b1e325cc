//! Certificates and keys.
//!
//! etcd trusts every certificate of its CA with all its data, BMC passwords included, so that CA signs
//! nothing else. A `.pem` file holds a certificate and its key.

use rcgen::{
    BasicConstraints, CertificateParams, DnType,
    ExtendedKeyUsagePurpose::{self, ClientAuth, ServerAuth},
    IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use time::{Duration, OffsetDateTime};
use tracing::info;

use crate::{Error, folder::Folder};

pub const CA: &str = "pki/ca.crt";
pub const API_SERVER: &str = "pki/kube-apiserver.pem";
pub const ETCD_CA: &str = "pki/etcd-ca.crt";
pub const ETCD_SERVER: &str = "pki/etcd.pem";
pub const ETCD_CLIENT: &str = "pki/etcd-client.pem";
pub const SERVICE_ACCOUNT_KEY: &str = "pki/service-accounts.key";
pub const SERVICE_ACCOUNT_PUBLIC_KEY: &str = "pki/service-accounts.pub";

const LIFETIME: Duration = Duration::days(10 * 365);
/// Renewal happens only at a start, so this is the uptime that is always safe.
const RENEW_BEFORE: Duration = Duration::days(3 * 365);
const CLOCK_SLACK: Duration = Duration::days(1);

struct Authority {
    name: &'static str,
    certificate: &'static str,
    key: &'static str,
    leaves: &'static [(&'static str, &'static str, &'static [ExtendedKeyUsagePurpose])],
}

const AUTHORITIES: [Authority; 2] = [
    Authority {
        name: "Rackwright standalone",
        certificate: CA,
        key: "pki/ca.key",
        leaves: &[(API_SERVER, "kube-apiserver", &[ServerAuth])],
    },
    Authority {
        name: "Rackwright standalone etcd",
        certificate: ETCD_CA,
        key: "pki/etcd-ca.key",
        // etcd is also a client of itself.
        leaves: &[
            (ETCD_SERVER, "etcd", &[ServerAuth, ClientAuth]),
            (ETCD_CLIENT, "kube-apiserver", &[ClientAuth]),
        ],
    },
];

#[expect(deprecated, reason = "ring has no post-quantum key exchange, and this traffic stays on loopback")]
pub fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Makes what is absent and renews what is near its expiry.
pub fn prepare(folder: &Folder, now: OffsetDateTime) -> Result<(), Error> {
    for authority in &AUTHORITIES {
        if !authority.is_current(folder, now)? {
            info!(authority = authority.name, "issuing certificates");
            authority.issue(folder, now)?;
        }
    }
    folder.write(SERVICE_ACCOUNT_PUBLIC_KEY, &kept_key(folder, SERVICE_ACCOUNT_KEY)?.public_key_pem())
}

/// With rcgen's default, P-384, the handshakes between the API server and etcd take seconds at each start.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

fn kept_key(folder: &Folder, name: &str) -> Result<KeyPair, Error> {
    folder.keep(name, || Ok(new_key()?.serialize_pem()), |pem| KeyPair::from_pem(pem).ok())
}

impl Authority {
    fn is_current(&self, folder: &Folder, now: OffsetDateTime) -> Result<bool, Error> {
        for file in self.leaves.iter().map(|(file, ..)| file).chain([&self.certificate]) {
            let validity = folder.read(file)?.and_then(|pem| validity(&pem));
            if !validity.is_some_and(|(from, until)| from <= now && now + RENEW_BEFORE < until) {
                return Ok(false);
            }
        }
        Ok(folder.read(self.key)?.is_some())
    }

    /// The CA keeps its key and name, so that copies of its earlier certificate still verify the new ones.
    fn issue(&self, folder: &Folder, now: OffsetDateTime) -> Result<(), Error> {
        // Emptied first and written last: an interrupted issue is then done again.
        folder.write(self.certificate, "")?;
        let named = |mut params: CertificateParams, name| {
            params.distinguished_name.push(DnType::CommonName, name);
            (params.not_before, params.not_after) = (now - CLOCK_SLACK, now + LIFETIME);
            params
        };
        let key = kept_key(folder, self.key)?;
        let mut ca = named(CertificateParams::default(), self.name);
        ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];

        for &(file, name, purposes) in self.leaves {
            let mut leaf = named(CertificateParams::new(["127.0.0.1".into(), "localhost".into()])?, name);
            leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
            leaf.extended_key_usages = purposes.to_vec();
            leaf.use_authority_key_identifier_extension = true;
            let leaf_key = new_key()?;
            let certificate = leaf.signed_by(&leaf_key, &Issuer::from_params(&ca, &key))?;
            folder.write(file, &(certificate.pem() + &leaf_key.serialize_pem()))?;
        }
        folder.write(self.certificate, &ca.self_signed(&key)?.pem())
    }
}

fn validity(pem: &str) -> Option<(OffsetDateTime, OffsetDateTime)> {
    let (_, pem) = x509_parser::pem::parse_x509_pem(pem.as_bytes()).ok()?;
    let certificate = pem.parse_x509().ok()?;
    let validity = certificate.validity();
    Some((validity.not_before.to_datetime(), validity.not_after.to_datetime()))
}

#[cfg(test)]
mod tests {
    use rustls::{
        RootCertStore,
        client::verify_server_cert_signed_by_trust_anchor,
        pki_types::{CertificateDer, UnixTime, pem::PemObject},
    };

    use super::*;

    fn verifies(ca: &str, leaf: &str) -> bool {
        let der = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(der(ca)).unwrap();
        let algorithms = provider().signature_verification_algorithms.all;
        let leaf = der(leaf);
        verify_server_cert_signed_by_trust_anchor(
            &(&leaf).try_into().unwrap(),
            &roots,
            &[],
            UnixTime::now(),
            algorithms,
        )
        .is_ok()
    }

    #[tokio::test]
    async fn certificates_are_kept_until_near_expiry_and_old_kubeconfigs_accept_the_new_ones() {
        let dir = tempfile::tempdir().unwrap();
        let folder = Folder::claim(dir.path()).await.unwrap();
        let start = |years_ago: i64| {
            prepare(&folder, OffsetDateTime::now_utc() - Duration::days(365 * years_ago)).unwrap();
            [CA, API_SERVER, ETCD_CA, SERVICE_ACCOUNT_KEY].map(|file| folder.read(file).unwrap().unwrap())
        };
        let old = start(8);
        assert!(start(2) == old);
        let new = start(0);
        assert_eq!([0, 1, 2, 3].map(|file| new[file] == old[file]), [false, false, false, true]);
        assert!(verifies(&old[0], &new[1]));
        assert!(!verifies(&new[2], &new[1]), "etcd's CA is another");
        assert!(start(1)[1] != new[1], "the clock was set back, so the certificate was not yet valid");

        folder.write("pki/ca.key", "damaged").unwrap();
        let later = OffsetDateTime::now_utc() + LIFETIME;
        assert!(matches!(prepare(&folder, later), Err(Error::Damaged { .. })));
    }
}
