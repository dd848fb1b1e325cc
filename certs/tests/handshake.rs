use std::{process::Command, time::Duration};

use rackwright_certs::{
    AgentCertificate, AgentKey, Authority, COORDINATOR_NAME, ServerIdentity, SigningRequest, quic,
};
use rackwright_protocol::{bmc::Fingerprint, message::Issued, now};

const YEAR: Duration = Duration::from_secs(365 * 86_400);

fn authority() -> Authority {
    let (certificate, key) = Authority::generate(now()).unwrap();
    Authority::from_pem(certificate.as_bytes(), key.expose().as_bytes(), now()).unwrap()
}

fn issue(authority: &Authority, at: u64, lifetime: Duration) -> (AgentKey, Issued) {
    let key = AgentKey::generate().unwrap();
    let request = SigningRequest::parse(&key.signing_request().unwrap()).unwrap();
    let issued = authority.issue_agent("row-a", &request, at, lifetime).unwrap();
    assert_eq!(AgentCertificate::parse(&issued.certificate).unwrap().key, request.key());
    (key, issued)
}

/// The rack that the coordinator sees at the other end, or why there is no connection.
async fn meet(
    authority: &Authority,
    identity: ServerIdentity,
    agent: quinn::ClientConfig,
) -> Result<Option<String>, String> {
    let config = quic::coordinator(authority, identity).unwrap();
    let server = quinn::Endpoint::server(config, "127.0.0.1:0".parse().unwrap()).unwrap();
    let client = quinn::Endpoint::client("127.0.0.1:0".parse().unwrap()).unwrap();
    let dial = client.connect_with(agent, server.local_addr().unwrap(), COORDINATOR_NAME).unwrap();
    let (dialled, accepted) = tokio::join!(dial, async { server.accept().await.unwrap().await });
    let _open = dialled.map_err(|error| error.to_string())?;
    let accepted = accepted.map_err(|error| error.to_string())?;
    Ok(quic::peer(&accepted).map(|peer| peer.unwrap().rack))
}

async fn connect(authority: &Authority, agent: quinn::ClientConfig) -> Result<Option<String>, String> {
    meet(authority, authority.issue_server(&[], now()).unwrap(), agent).await
}

#[tokio::test]
async fn a_certificate_names_its_rack_and_a_token_names_nobody() {
    let ours = authority();
    let (key, issued) = issue(&ours, now(), YEAR);
    assert_eq!(connect(&ours, quic::enrolled(&key, &issued).unwrap()).await, Ok(Some("row-a".into())));
    assert_eq!(connect(&ours, quic::enrolling(Fingerprint::of(ours.certificate())).unwrap()).await, Ok(None));
}

#[tokio::test]
async fn the_coordinator_refuses_foreign_and_expired_certificates() {
    let ours = authority();
    let (key, foreign) = issue(&authority(), now(), YEAR);
    let foreign = Issued { authority: ours.certificate().to_vec(), ..foreign };
    let error = connect(&ours, quic::enrolled(&key, &foreign).unwrap()).await.unwrap_err();
    assert!(error.contains("invalid peer certificate"), "{error}");

    let (key, expired) = issue(&ours, now() - 100, Duration::from_secs(50));
    let error = connect(&ours, quic::enrolled(&key, &expired).unwrap()).await.unwrap_err();
    assert!(error.contains("expired"), "{error}");
}

#[tokio::test]
async fn what_was_issued_by_a_fast_clock_works_once_that_is_put_right() {
    let (ours, ahead) = (authority(), now() + 2 * 86_400);
    let identity = || ours.issue_server(&[], ahead).unwrap();
    let (key, issued) = issue(&ours, ahead, YEAR);
    assert_eq!(
        meet(&ours, identity(), quic::enrolled(&key, &issued).unwrap()).await,
        Ok(Some("row-a".into()))
    );

    let (key, foreign) = issue(&authority(), ahead, YEAR);
    let foreign = Issued { authority: issued.authority, ..foreign };
    let error = meet(&ours, identity(), quic::enrolled(&key, &foreign).unwrap()).await.unwrap_err();
    assert!(error.contains("invalid peer certificate"), "{error}");
}

#[tokio::test]
async fn an_agent_refuses_a_coordinator_that_its_ca_did_not_certify() {
    let (ours, theirs) = (authority(), authority());
    let pinned = || quic::enrolling(Fingerprint::of(ours.certificate())).unwrap();
    assert!(connect(&theirs, pinned()).await.unwrap_err().contains("another CA"));

    // The CA's certificate is public, so sending it along must not be enough.
    let mut impostor = theirs.issue_server(&[], now()).unwrap();
    impostor.chain.push(ours.certificate().clone());
    assert!(meet(&theirs, impostor, pinned()).await.unwrap_err().contains("invalid peer certificate"));
}

#[test]
fn renewal_is_due_long_before_expiry() {
    let certificate = AgentCertificate::parse(&issue(&authority(), now(), YEAR).1.certificate).unwrap();
    assert!(certificate.renew_at() > now() + YEAR.as_secs() / 4);
    assert!(certificate.renew_at() < certificate.not_after - YEAR.as_secs() / 2);
}

fn openssl(generate: &str, constraint: &str) -> (Vec<u8>, Vec<u8>) {
    let dir = tempfile::tempdir().unwrap();
    let script = format!(
        "openssl {generate} >key && openssl req -x509 -key key -subj /O=Example/CN=Metal -days 30 -out crt \
         -config /dev/null -addext basicConstraints=critical,{constraint}"
    );
    let output = Command::new("sh").args(["-c", &script]).current_dir(&dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    ["crt", "key"].map(|name| std::fs::read(dir.path().join(name)).unwrap()).into()
}

#[tokio::test]
async fn a_supplied_ca_works_in_each_of_openssls_key_formats() {
    for generate in
        ["genrsa -traditional 2048", "ecparam -name secp384r1 -genkey", "genpkey -algorithm ed25519"]
    {
        let (certificate, key) = openssl(generate, "CA:TRUE");
        let windows =
            |pem: Vec<u8>| format!("\u{feff}{}", String::from_utf8(pem).unwrap().replace('\n', "\r\n"));
        let supplied =
            Authority::from_pem(windows(certificate).as_bytes(), windows(key).as_bytes(), now()).unwrap();
        let (key, issued) = issue(&supplied, now(), YEAR);
        assert_eq!(
            connect(&supplied, quic::enrolled(&key, &issued).unwrap()).await,
            Ok(Some("row-a".into()))
        );
    }
}

#[test]
fn an_unusable_ca_is_refused_with_the_reason() {
    let generate = "ecparam -name prime256v1 -genkey";
    let ((certificate, key), (leaf, leaf_key)) =
        (openssl(generate, "CA:TRUE"), openssl(generate, "CA:FALSE"));
    for (certificate, key, at, reason) in [
        (&leaf, &leaf_key, now(), "CA:TRUE"),
        (&certificate, &leaf_key, now(), "does not belong"),
        (&certificate, &key, now() + YEAR.as_secs(), "expired"),
        (&key, &key, now(), "not in PEM"),
    ] {
        let error = Authority::from_pem(certificate, key, at).err().unwrap().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
