use std::{process::Command, sync::Arc};

use rackwright_bmc::{Bmc, Error, PowerAction, Trust, probe};
use rackwright_protocol::bmc::{Endpoint, Fingerprint, Protocol};
use rustls::{
    SupportedProtocolVersion,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};

use crate::{
    server::*,
    support::{Program, admin, free_tcp_address, openssl, until},
};

fn new_certificate() -> (CertificateDer<'static>, PrivateKeyDer<'static>) {
    let made = rcgen::generate_simple_self_signed(["bmc.example".to_owned()]).unwrap();
    (made.cert.der().clone(), made.signing_key.serialize_der().try_into().unwrap())
}

fn show(
    server: &mut Server,
    (certificate, key): (CertificateDer<'static>, PrivateKeyDer<'static>),
    version: &'static SupportedProtocolVersion,
) -> Fingerprint {
    #[allow(deprecated, reason = "ring is the one provider here")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let fingerprint = Fingerprint::of(&certificate);
    let identity = CertifiedKey::new(vec![certificate], provider.key_provider.load_private_key(key).unwrap());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[version])
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    server.endpoint.protocol = Protocol::Redfish;
    server.state().tls = Some(Arc::new(config).into());
    fingerprint
}

#[tokio::test]
async fn another_certificate_than_the_pinned_or_first_one_is_sent_nothing() {
    let mut server = Server::start().await;
    let first = show(&mut server, new_certificate(), &TLS13);
    assert_eq!(probe(server.endpoint).await.unwrap().certificate, Some(first));
    let mut bmc = server.login().await;
    assert_eq!(bmc.certificate(), Some(first));

    let seen = show(&mut server, new_certificate(), &TLS13);
    assert_eq!(bmc.set_power(HOST, PowerAction::On).await, Err(Error::CertificateChanged { seen }));
    let before = server.state().log.len();
    bmc.logout().await;
    let pinned = Bmc::login(server.endpoint, Trust::Pinned(first), &admin()).await;
    assert_eq!(pinned.unwrap_err(), Error::CertificateChanged { seen });
    assert_eq!(server.state().log.len(), before);
    assert!(server.requests("POST", RESET).is_empty());
    Bmc::login(server.endpoint, Trust::Pinned(seen), &admin()).await.unwrap();
}

#[tokio::test]
async fn the_pinned_certificate_without_its_key_is_refused() {
    for version in [&TLS12, &TLS13] {
        let mut server = Server::start().await;
        let pin = show(&mut server, (new_certificate().0, new_certificate().1), version);
        let outcome = Bmc::login(server.endpoint, Trust::Pinned(pin), &admin()).await;
        assert!(matches!(outcome, Err(Error::UnsupportedTls(_))), "{outcome:?}");
        assert!(server.state().log.is_empty());
    }
}

/// Cuts the version out of a certificate, which makes it X.509 v1. Its own signature is never checked.
fn as_version_1(der: &[u8]) -> Vec<u8> {
    let [0x30, 0x82, a, b, 0x30, 0x82, c, d, 0xa0, 3, 2, 1, 2, rest @ ..] = der else { return der.to_vec() };
    let shorter = |high: &u8, low: &u8| (u16::from_be_bytes([*high, *low]) - 5).to_be_bytes();
    [&[0x30, 0x82][..], &shorter(a, b), &[0x30, 0x82], &shorter(c, d), rest].concat()
}

#[tokio::test]
async fn an_x509_v1_certificate_is_pinned_but_rsa_key_exchange_is_named_as_unsupported() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    openssl(folder, "req -new -newkey rsa:2048 -nodes -subj /CN=bmc -keyout key.pem -out request.pem").await;
    openssl(folder, "x509 -req -in request.pem -signkey key.pem -outform DER -out made.der").await;
    let certificate = as_version_1(&std::fs::read(folder.join("made.der")).unwrap());
    std::fs::write(folder.join("old.der"), &certificate).unwrap();
    assert!(openssl(folder, "x509 -inform DER -in old.der -noout -text").await.contains("Version: 1 "));

    for version in [&TLS12, &TLS13] {
        let mut server = Server::start().await;
        let key = PrivateKeyDer::from_pem_file(folder.join("key.pem")).unwrap();
        let pin = show(&mut server, (certificate.clone().into(), key), version);
        Bmc::login(server.endpoint, Trust::Pinned(pin), &admin()).await.unwrap();
    }

    let address = free_tcp_address();
    let arguments =
        format!("s_server -accept {address} -www -key key.pem -cert made.der -tls1_2 -cipher AES128-SHA");
    let _legacy = Program::start(Command::new("openssl").current_dir(folder).args(arguments.split(' ')));
    until("openssl listens", async || tokio::net::TcpStream::connect(address).await.is_ok()).await;
    let outcome = probe(Endpoint { protocol: Protocol::Redfish, address }).await;
    assert!(matches!(outcome, Err(Error::UnsupportedTls(_))), "{outcome:?}");
}

#[tokio::test]
async fn only_a_valid_certificate_of_the_authority_for_this_address_is_sent_credentials() {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, date_time_ymd};
    let [ours, other] = [(); 2].map(|()| {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "Authority");
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    });
    let issue = |issuer: &CertifiedIssuer<KeyPair>, names: &str, until: i32| {
        let names: Vec<String> = names.split_whitespace().map(String::from).collect();
        let (mut params, key) = (CertificateParams::new(names).unwrap(), KeyPair::generate().unwrap());
        params.not_after = date_time_ymd(until, 1, 1);
        (params.signed_by(&key, issuer).unwrap().der().clone(), key.serialize_der().try_into().unwrap())
    };
    let trust = Trust::Authority(Arc::new(vec![b"junk".to_vec(), ours.der().to_vec()]));
    for (case, certificate, is_trusted) in [
        ("its address", issue(&ours, "bmc.example 127.0.0.1", 4000), true),
        ("only a name", issue(&ours, "bmc.example", 4000), true),
        ("no names", issue(&ours, "", 4000), true),
        ("another address", issue(&ours, "bmc.example 127.0.0.2", 4000), false),
        ("expired", issue(&ours, "127.0.0.1", 2001), false),
        ("another issuer of the same name", issue(&other, "127.0.0.1", 4000), false),
        ("self-signed", new_certificate(), false),
    ] {
        let mut server = Server::start().await;
        show(&mut server, certificate, &TLS13);
        match Bmc::login(server.endpoint, trust.clone(), &admin()).await {
            Ok(mut bmc) if is_trusted => {
                show(&mut server, issue(&ours, "127.0.0.1", 4000), &TLS13);
                assert_eq!(bmc.set_power(HOST, PowerAction::On).await, Err(Error::SessionLost));
                assert!(server.requests("POST", RESET).is_empty());
            }
            Err(Error::CertificateUntrusted(_)) if !is_trusted => assert!(server.state().log.is_empty()),
            outcome => panic!("{case}: {outcome:?}"),
        }
    }
}
