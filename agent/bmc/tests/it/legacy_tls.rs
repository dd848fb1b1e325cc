//! Old TLS, spoken by `openssl s_server` in front of the scripted server.

use std::{net::SocketAddr, path::Path, process::Stdio, sync::Arc};

use rackwright_bmc::{Apply, Bmc, Error, PowerAction, Route, Trust, probe};
use rackwright_protocol::bmc::{Endpoint, Fingerprint, Protocol};
use tokio::{
    net::TcpStream,
    process::{Child, Command},
};

use crate::{
    server::*,
    support::{admin, free_tcp_address, openssl, until},
    updatable::{MULTIPART, Package, updatable},
};

/// Makes `NAME.key` and `NAME.der`, signed by `issuer` or by itself.
async fn certify(folder: &Path, name: &str, bits: u32, issuer: Option<&str>) -> Vec<u8> {
    let request = format!("req -newkey rsa:{bits} -nodes -subj /CN={name} -keyout {name}.key");
    match issuer {
        None => openssl(folder, &format!("{request} -x509 -out {name}.pem")).await,
        Some(issuer) => {
            std::fs::write(folder.join("extensions"), "subjectAltName=IP:127.0.0.1").unwrap();
            openssl(folder, &format!("{request} -new -out request")).await;
            let signer = format!("-CA {issuer}.pem -CAkey {issuer}.key -set_serial 2 -extfile extensions");
            openssl(folder, &format!("x509 -req -in request {signer} -out {name}.pem")).await
        }
    };
    openssl(folder, &format!("x509 -in {name}.pem -outform DER -out {name}.der")).await;
    std::fs::read(folder.join(format!("{name}.der"))).unwrap()
}

async fn front(server: &Server, address: SocketAddr, folder: &Path, name: &str, dialect: &str) -> Child {
    let arguments =
        format!("s_server -quiet -accept {address} -key {name}.key -cert {name}.pem {dialect}:@SECLEVEL=0");
    let mut child = Command::new("openssl")
        .args(arguments.split(' '))
        .current_dir(folder)
        .env("OPENSSL_CONF", "/dev/null")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut plain = tokio::io::join(child.stdout.take().unwrap(), child.stdin.take().unwrap());
    let mut behind = TcpStream::connect(server.endpoint.address).await.unwrap();
    tokio::spawn(async move { tokio::io::copy_bidirectional(&mut plain, &mut behind).await });
    until("openssl listens", async || TcpStream::connect(address).await.is_ok()).await;
    child
}

fn route() -> Route {
    Route { legacy_tls: true, ..Endpoint { protocol: Protocol::Redfish, address: free_tcp_address() }.into() }
}

#[tokio::test]
async fn old_tls_is_spoken_only_where_allowed_and_carries_any_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let pin = Fingerprint::of(&certify(folder.path(), "small", 1024, None).await);
    for dialect in [
        "-tls1 -cipher AES128-SHA",
        "-tls1_1 -cipher ECDHE-RSA-AES256-SHA",
        "-tls1_2 -cipher AES128-GCM-SHA256",
        "-tls1_2 -cipher ECDHE-RSA-AES128-GCM-SHA256",
    ] {
        let (server, route) = (updatable().await, route());
        let _front = front(&server, route.endpoint.address, folder.path(), "small", dialect).await;
        let refusal = Bmc::login(route.endpoint, Trust::Any, &admin()).await.unwrap_err();
        assert!(
            matches!(&refusal, Error::UnsupportedTls(text) if text.contains("spec.oob.legacyTLS")),
            "{dialect}: {refusal}"
        );
        assert!(server.state().log.is_empty());

        assert_eq!(probe(route).await.unwrap().certificate, Some(pin), "{dialect}");
        let mut bmc = Bmc::login(route, Trust::Pinned(pin), &admin()).await.unwrap();
        // To openssl, such lines can mean "quit" and "renegotiate".
        let package = Package::of(&b"Q\nR\n".repeat(50_000));
        package.send(&mut bmc, "bios", Apply::Immediate).await.unwrap();
        assert!(server.requests("POST", MULTIPART)[0].part("UpdateFile") == package.bytes());
        bmc.logout().await;
        assert_eq!(server.requests("DELETE", SESSION).len(), 1);
    }
}

#[tokio::test]
async fn over_old_tls_nothing_goes_to_another_certificate_even_one_that_the_pinned_one_signed() {
    const OLD: &str = "-tls1 -cipher AES128-SHA";
    let (temporary, server, route) = (tempfile::tempdir().unwrap(), Server::start().await, route());
    let (folder, address) = (temporary.path(), route.endpoint.address);
    let authority = certify(folder, "first", 2048, None).await;
    let seen = Fingerprint::of(&certify(folder, "second", 1024, Some("first")).await);
    let (pin, by_authority) = (Fingerprint::of(&authority), Trust::Authority(Arc::new(vec![authority])));

    let mut first = front(&server, address, folder, "first", OLD).await;
    let mut bmc = Bmc::login(route, Trust::Any, &admin()).await.unwrap();
    assert_eq!(bmc.certificate(), Some(pin));
    first.kill().await.unwrap();
    let _second = front(&server, address, folder, "second", OLD).await;
    server.state().log.clear();

    assert_eq!(bmc.set_power(HOST, PowerAction::On).await, Err(Error::CertificateChanged { seen }));
    bmc.logout().await;
    let pinned = Bmc::login(route, Trust::Pinned(pin), &admin()).await;
    assert_eq!(pinned.unwrap_err(), Error::CertificateChanged { seen });
    let stranger = Trust::Authority(Arc::new(vec![certify(folder, "third", 2048, None).await]));
    assert!(matches!(Bmc::login(route, stranger, &admin()).await, Err(Error::CertificateUntrusted(_))));
    assert!(server.state().log.is_empty());

    assert_eq!(Bmc::login(route, by_authority, &admin()).await.unwrap().certificate(), Some(seen));
}
