//! QUIC configurations. One port serves both enrolment and enrolled agents: a client certificate is
//! optional in the handshake, and a connection without one can only enrol.

use std::{sync::Arc, time::Duration};

use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use rackwright_protocol::{bmc::Fingerprint, console::MAX_CONSOLES, message::Issued};
use rustls::{
    DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::WebPkiSupportedAlgorithms,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime},
    server::WebPkiClientVerifier,
    version::TLS13,
};

use crate::{AgentCertificate, AgentKey, Authority, Error, ServerIdentity, early::EvenEarly, provider};

const ALPN: &[u8] = b"rackwright";
/// Short enough for any NAT, and three may be lost before the connection is given up.
const KEEP_ALIVE: Duration = Duration::from_secs(4);
const IDLE_TIMEOUT_MS: u32 = 15_000;
/// How many streams an agent may have open once it is admitted. Until then it has one.
pub const AGENT_STREAMS: u32 = 8;
/// How many packages are sent to one rack at once.
pub const DOWNLOADS: usize = 2;
/// What one stream may have under way, which both ends may hold in memory: 160 Mbit/s at 100 ms.
const STREAM_WINDOW: u32 = 2 << 20;

pub fn coordinator(authority: &Authority, identity: ServerIdentity) -> Result<quinn::ServerConfig, Error> {
    let verifier = WebPkiClientVerifier::builder_with_provider(roots(authority.certificate())?, provider())
        .allow_unauthenticated()
        .build()
        .map_err(general)?;
    let mut tls = rustls::ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])?
        .with_client_cert_verifier(Arc::new(EvenEarly(verifier)))
        .with_single_cert(identity.chain, identity.key)?;
    tls.alpn_protocols = vec![ALPN.to_vec()];
    // A resumed session would skip the check of the certificate's expiry.
    tls.send_tls13_tickets = 0;
    let mut config =
        quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls).map_err(general)?));
    config.transport_config(transport(1));
    Ok(config)
}

/// For an agent that has only a join token.
pub fn enrolling(authority: Fingerprint) -> Result<quinn::ClientConfig, Error> {
    client(builder(authority)?.with_no_client_auth())
}

pub fn enrolled(key: &AgentKey, issued: &Issued) -> Result<quinn::ClientConfig, Error> {
    let key = PrivateKeyDer::Pkcs8(key.to_der().expose().clone().into());
    let builder = builder(Fingerprint::of(&issued.authority))?;
    client(builder.with_client_auth_cert(vec![issued.certificate.clone().into()], key)?)
}

/// The verified certificate of the agent at the other end, if it presented one.
pub fn peer(connection: &quinn::Connection) -> Option<Result<AgentCertificate, Error>> {
    let chain = connection.peer_identity()?.downcast::<Vec<CertificateDer>>().ok()?;
    Some(AgentCertificate::parse(chain.first()?))
}

type Builder = rustls::ConfigBuilder<rustls::ClientConfig, rustls::client::WantsClientCert>;

fn builder(authority: Fingerprint) -> Result<Builder, Error> {
    let verifier = PinnedAuthority { authority, algorithms: provider().signature_verification_algorithms };
    Ok(rustls::ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier)))
}

fn client(mut tls: rustls::ClientConfig) -> Result<quinn::ClientConfig, Error> {
    tls.alpn_protocols = vec![ALPN.to_vec()];
    let mut config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).map_err(general)?));
    // With room to refuse a console beyond the limit in words.
    config.transport_config(transport(2 * MAX_CONSOLES as u32));
    Ok(config)
}

/// `streams` is how many the peer may open.
fn transport(streams: u32) -> Arc<quinn::TransportConfig> {
    let mut transport = quinn::TransportConfig::default();
    transport
        .keep_alive_interval(Some(KEEP_ALIVE))
        .max_idle_timeout(Some(quinn::VarInt::from_u32(IDLE_TIMEOUT_MS).into()))
        // These bound what a peer can make us buffer before it has proved anything.
        .max_concurrent_bidi_streams(streams.into())
        .max_concurrent_uni_streams(0u8.into())
        .datagram_receive_buffer_size(None)
        .stream_receive_window(STREAM_WINDOW.into())
        // Priorities order only what has been buffered, so downloads must not be able to fill the buffer.
        .send_window((DOWNLOADS as u64 + 2) * u64::from(STREAM_WINDOW));
    Arc::new(transport)
}

fn roots(authority: &CertificateDer<'_>) -> Result<Arc<RootCertStore>, rustls::Error> {
    let mut roots = RootCertStore::empty();
    roots.add(authority.clone())?;
    Ok(Arc::new(roots))
}

fn general(error: impl ToString) -> rustls::Error {
    rustls::Error::General(error.to_string())
}

/// Finds the pinned CA in the chain that the server sends, then verifies as usual against it alone.
#[derive(Debug)]
struct PinnedAuthority {
    authority: Fingerprint,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for PinnedAuthority {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        rest: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let authority = rest.iter().find(|certificate| Fingerprint::of(certificate) == self.authority);
        let authority = authority.ok_or_else(|| {
            general("the coordinator has another CA than the join token pins; check its address, or get a new token")
        })?;
        let verifier = WebPkiServerVerifier::builder_with_provider(roots(authority)?, provider());
        verifier.build().map_err(general)?.verify_server_cert(leaf, &[], name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
