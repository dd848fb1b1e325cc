use std::process::Command;

use crate::{Lab, Process};

/// Puts OpenSSL's TLS, by way of socat, in front of a simulated BMC. All fronts of a lab have one certificate.
///
/// `listen` and `bmc` are addresses with port 8444. `options` are socat's, each with a comma before it.
pub fn tls_front(lab: &Lab, listen: &str, bmc: &str, options: &str) -> Process {
    let pem = lab.path("front.pem");
    if !pem.exists() {
        let mut request = Command::new("openssl");
        request.args(["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=bmc"]);
        lab.run(request.arg("-keyout").arg(&pem).arg("-out").arg(&pem), "").unwrap();
    }
    let pem = pem.display();
    // It forks for each connection. In a PID namespace of its own, those end with it.
    let mut socat = Command::new("unshare");
    socat.args(["--pid", "--kill-child", "socat", "-d", "-d"]).args([
        format!("OPENSSL-LISTEN:8444,bind={listen},reuseaddr,fork,nodelay,verify=0,cert={pem}{options}"),
        format!("OPENSSL:{bmc}:8444,nodelay,verify=0,cafile={pem}"),
    ]);
    let front = Process::spawn(lab.path(&format!("front-{listen}.log")), &socat);
    front.wait_for_log("listening on");
    front
}
