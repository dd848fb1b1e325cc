//! TLS to a peer that is judged after the handshake, by its certificate's hash or issuer.

use std::{
    io,
    net::IpAddr,
    sync::{Arc, LazyLock},
};

use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme,
    client::{
        Resumption,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{
        WebPkiSupportedAlgorithms,
        ring::{self, kx_group},
        verify_tls13_signature_with_raw_key,
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::Error;

/// One configuration serves all BMCs, because the pin is compared after the handshake.
pub static CONFIG: LazyLock<Arc<ClientConfig>> = LazyLock::new(|| {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, and so do BMCs")]
    let mut provider = ring::default_provider();
    // Cheapest first: every write takes a handshake, and P-384 costs both ends many times what X25519 does.
    provider.kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    let verifier = HoldsItsKey(provider.signature_verification_algorithms);
    let mut config = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions of TLS")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    // A resumed session would report the certificate of an earlier connection.
    config.resumption = Resumption::disabled();
    Arc::new(config)
});

/// Shakes hands with whoever holds the key of the certificate that it shows.
pub async fn connect(tcp: TcpStream, ip: IpAddr) -> Result<TlsStream<TcpStream>, Error> {
    TlsConnector::from(CONFIG.clone()).connect(ip.into(), tcp).await.map_err(explain)
}

fn explain(error: io::Error) -> Error {
    const OPT_IN: &str =
        "allow legacy TLS for it with the Rack's spec.oob.legacyTLS (lcmctl bmc: --legacy-tls)";
    match error.get_ref().and_then(|cause| cause.downcast_ref::<rustls::Error>()) {
        Some(rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType)) => {
            Error::Unsupported("this port does not speak TLS".into())
        }
        Some(rustls::Error::AlertReceived(AlertDescription::InternalError)) | None => Error::Unreachable(
            format!("the TLS handshake broke off ({error}); if the BMC is very old, {OPT_IN}"),
        ),
        Some(cause) => Error::UnsupportedTls(format!(
            "{cause}; it needs TLS 1.2 or later with ECDHE, AES-GCM or ChaCha20, and an RSA key of at least \
             2048 bits or an EC key, so update its firmware, use IPMI, or {OPT_IN}"
        )),
    }
}

/// Accepts any certificate whose key signed the handshake. The key is cut out by hand because webpki
/// refuses to parse X.509 v1 and unknown critical extensions, both common on BMCs.
#[derive(Debug)]
struct HoldsItsKey(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for HoldsItsKey {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = PublicKey::of(certificate).ok_or(CertificateError::BadEncoding)?;
        let verified = (self.0.mapping.iter())
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| algorithms.iter())
            .filter(|algorithm| algorithm.public_key_alg_id().as_ref() == key.algorithm)
            .any(|algorithm| algorithm.verify_signature(key.bits, message, signed.signature()).is_ok());
        if verified {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = PublicKey::of(certificate).ok_or(CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.info.into(), signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

pub struct PublicKey<'a> {
    /// The whole SubjectPublicKeyInfo.
    info: &'a [u8],
    algorithm: &'a [u8],
    bits: &'a [u8],
    /// What follows the key in the signed part of the certificate.
    pub later_fields: &'a [u8],
}

impl<'a> PublicKey<'a> {
    /// RFC 5280, 4.1.
    pub fn of(certificate: &'a [u8]) -> Option<Self> {
        const VERSION_TAG: u8 = 0xa0;
        let mut fields = element(element(certificate)?.0)?.0;
        // Serial, signature algorithm, issuer, validity and subject come first; v1 has no version.
        for _ in 0..5 + usize::from(fields.first() == Some(&VERSION_TAG)) {
            fields = element(fields)?.1;
        }
        let (content, rest) = element(fields)?;
        let (algorithm, key) = element(content)?;
        let bits = element(key)?.0.strip_prefix(&[0])?;
        Some(Self { info: &fields[..fields.len() - rest.len()], algorithm, bits, later_fields: rest })
    }
}

/// The content of the first DER element, and what follows it.
pub fn element(der: &[u8]) -> Option<(&[u8], &[u8])> {
    match der {
        [_, length @ ..=0x7f, rest @ ..] | [_, 0x81, length, rest @ ..] => {
            rest.split_at_checked(usize::from(*length))
        }
        [_, 0x82, high, low, rest @ ..] => rest.split_at_checked(u16::from_be_bytes([*high, *low]).into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rcgen::PublicKeyData;

    use super::*;

    #[test]
    fn the_first_key_share_is_the_cheapest_and_no_curve_is_left_out() {
        use rustls::NamedGroup::{X25519, secp256r1, secp384r1};
        let offered: Vec<_> = CONFIG.crypto_provider().kx_groups.iter().map(|group| group.name()).collect();
        assert_eq!(offered, [X25519, secp256r1, secp384r1]);
    }

    #[test]
    fn the_key_is_found_and_no_damaged_certificate_panics() {
        let made = rcgen::generate_simple_self_signed(["bmc.example".to_owned()]).unwrap();
        let der = made.cert.der().to_vec();
        assert_eq!(PublicKey::of(&der).unwrap().info, made.signing_key.subject_public_key_info());
        for at in 0..der.len() {
            assert!(PublicKey::of(&der[..at]).is_none());
            for byte in [0, 0x7f, 0x81, 0x82, 0xff] {
                let mut damaged = der.clone();
                damaged[at] = byte;
                assert!(PublicKey::of(&damaged).is_none_or(|key| key.bits.len() < key.info.len()));
            }
        }
    }
}
