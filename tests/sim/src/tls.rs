//! A BMC's certificate, and the handshakes of BMCs that are too old for a modern client.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp, tz::Offset};
use rustls::{
    ServerConfig,
    crypto::{CryptoProvider, ring},
    pki_types::PrivatePkcs8KeyDer,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::TlsAcceptor;

use crate::{config::Tls, node::Node};

pub fn self_signed(node: &Node) -> Result<TlsAcceptor> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, and so do BMCs")]
    static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
        // OpenSSL takes the key share that a client offers. rustls would send each back for one of P-384.
        let kx_groups = vec![ring::kx_group::X25519, ring::kx_group::SECP256R1];
        Arc::new(CryptoProvider { kx_groups, ..ring::default_provider() })
    });
    let name = node.read(|server| format!("bmc-{}.invalid", server.identity.bmc_mac.to_hex()));
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384)?;
    let mut params = rcgen::CertificateParams::new([name.clone()])?;
    params.distinguished_name.push(rcgen::DnType::CommonName, name);
    let real = Timestamp::now();
    if let Some(made) = Some(node.read(|server| server.clock(real))).filter(|made| *made != real) {
        let day = |days: i64| {
            let date = Offset::UTC.to_datetime(made + SignedDuration::from_hours(24 * days));
            rcgen::date_time_ymd(date.year().into(), date.month() as u8, date.day() as u8)
        };
        (params.not_before, params.not_after) = (day(0), day(365));
    }
    let chain = vec![params.self_signed(&key)?.der().clone()];
    let mut config = ServerConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
    // A session cache for each of thousands of BMCs would outweigh all else.
    config.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config).into())
}

/// Answers a ClientHello that offers nothing old. rustls has none of what would follow.
pub async fn refuse(mut stream: TcpStream, kind: Tls) -> Result<()> {
    const HANDSHAKE_FAILURE: [u8; 7] = [21, 3, 3, 0, 2, 2, 40];
    let mut header = [0; 5];
    stream.read_exact(&mut header).await?;
    stream.read_exact(&mut vec![0; u16::from_be_bytes([header[3], header[4]]).into()]).await?;
    // TLS 1.0, a random, no session, TLS_RSA_WITH_AES_128_CBC_SHA and no compression (RFC 2246, 7.4.1.3).
    let hello =
        [&[22, 3, 1, 0, 42, 2, 0, 0, 38, 3, 1][..], &rand::random::<[u8; 32]>(), &[0, 0, 0x2f, 0]].concat();
    stream.write_all(if kind == Tls::OldVersion { &hello } else { &HANDSHAKE_FAILURE }).await?;
    // Closing first could reset the connection before the client has read the answer.
    tokio::io::copy(&mut stream.take(1 << 16), &mut tokio::io::sink()).await?;
    Ok(())
}
