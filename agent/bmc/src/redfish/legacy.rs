//! TLS that rustls does not speak, carried by a child `openssl s_client`. No binary links OpenSSL, and
//! no secret is in the child's arguments: requests go through its standard input.

use std::{io, net::SocketAddr, process::Stdio};

use rackwright_protocol::{bmc::Fingerprint, text::clean};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, Command},
};

use super::connection::Stream;
use crate::Error;

const MAX_OUTPUT: u64 = 256 << 10;
/// Weak keys and hashes are allowed, but never a suite without a certificate or without encryption.
const CIPHERS: &str = "DEFAULT:!aNULL:!eNULL:!PSK:!SRP:@SECLEVEL=0";

/// The certificates that the peer shows, its own first. No data is sent.
pub async fn chain(address: SocketAddr) -> Result<Vec<CertificateDer<'static>>, Error> {
    let mut child = spawn(client(address).args(["-showcerts", "-noservername"]).stdin(Stdio::null()))?;
    let (mut shown, mut complaints) = (Vec::new(), Vec::new());
    if let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) {
        let (mut stdout, mut stderr) = (stdout.take(MAX_OUTPUT), stderr.take(MAX_OUTPUT));
        let _ = tokio::join!(stdout.read_to_end(&mut shown), stderr.read_to_end(&mut complaints));
    }
    let chain: Vec<_> = CertificateDer::pem_slice_iter(&shown).map_while(Result::ok).collect();
    if chain.is_empty() { Err(explain(&String::from_utf8_lossy(&complaints))) } else { Ok(chain) }
}

/// A connection to the peer that holds this very certificate. It lasts as long as the child.
pub async fn connect(address: SocketAddr, pin: Fingerprint) -> Result<(Box<dyn Stream>, Child), Error> {
    // A DANE-EE record names one certificate by its hash, and involves no DNS. As a trust anchor the
    // certificate would also vouch for any that it has signed.
    let mut child = spawn(
        client(address)
            .args(["-brief", "-verify_return_error", "-dane_ee_no_namechecks"])
            .args(["-dane_tlsa_domain", &address.ip().to_string()])
            .args(["-dane_tlsa_rrdata", &format!("3 0 1 {pin}")])
            .stdin(Stdio::piped()),
    )?;
    let (Some(stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.as_mut())
    else {
        return Err(explain(""));
    };
    let (mut lines, mut complaints) = (BufReader::new(stderr.take(MAX_OUTPUT)).lines(), String::new());
    while let Ok(Some(line)) = lines.next_line().await {
        if line == "Verification: OK" {
            return Ok((Box::new(tokio::io::join(stdout, stdin)), child));
        }
        complaints = complaints + &line + "\n";
    }
    Err(explain(&complaints))
}

fn client(address: SocketAddr) -> Command {
    let mut command = Command::new("openssl");
    command
        .args(["s_client", "-connect", &address.to_string(), "-min_protocol", "TLSv1", "-cipher", CIPHERS])
        .args(["-legacy_server_connect", "-no_renegotiation", "-no-CAfile", "-no-CApath"])
        // Otherwise data that starts with certain letters is a command, and the child outlives a crash.
        .args(["-nocommands", "-no_ign_eof"])
        // The machine's own policy forbids just what the operator has opted in to.
        .env("OPENSSL_CONF", "/dev/null")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    command
}

fn spawn(command: &mut Command) -> Result<Child, Error> {
    command.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => Error::UnsupportedTls(format!(
            "legacy TLS needs the program openssl, which cannot be run ({error}); install OpenSSL 1.1.1 or \
             later on this machine, in the PATH"
        )),
        _ => Error::Unreachable(format!("openssl could not be started ({error})")),
    })
}

/// OpenSSL's errors read `thread:error:code:library:function:reason:…`.
fn explain(complaints: &str) -> Error {
    let of_tls = |line: &&str| line.contains(":SSL routines:") && !line.contains("unexpected eof");
    let reason = complaints.lines().filter(of_tls).find_map(|line| line.split(':').nth(5));
    match reason.or(complaints.lines().find(|line| line.starts_with("s_client:"))) {
        Some(reason) => Error::UnsupportedTls(format!(
            "legacy TLS failed too ({}); update the BMC's firmware or use IPMI",
            clean(reason, 100)
        )),
        None => Error::Unreachable("the legacy TLS handshake broke off".into()),
    }
}
