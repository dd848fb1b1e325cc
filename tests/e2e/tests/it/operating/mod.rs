//! Running an installation: timelines, logs, metrics, the doctor, and backups.

mod backup;
mod doctor;
mod monitoring;
mod timeline;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use rackwright_e2e::{Lab, Process, SimRack, binary};
use serde_json::{Value, json};

const API: &str = "https://127.0.0.1:8443";

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn admin_token(lab: &Lab) -> String {
    fs::read_to_string(lab.path("cluster/admin-token")).unwrap().trim().into()
}

/// With an administrator's kubeconfig and `LCMCTL_*`.
fn lcmctl(lab: &Lab) -> Command {
    if !lab.path("ca.crt").exists() {
        let ca = lab.kubectl(&[
            "get",
            "-n",
            "rackwright-system",
            "configmap",
            "rackwright-ca",
            "-o",
            r"jsonpath={.data.ca\.crt}",
        ]);
        fs::write(lab.path("ca.crt"), ca).unwrap();
    }
    let mut command = Command::new(binary("lcmctl"));
    command.envs([("LCMCTL_SERVER", API), ("LCMCTL_TOKEN", &admin_token(lab)), ("NO_PROXY", "*")]);
    command.envs([("LCMCTL_CA", lab.path("ca.crt")), ("KUBECONFIG", lab.path("cluster/kubeconfig"))]);
    command
}

#[track_caller]
fn printed(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

/// The agent of `rack-1`, with a JSON log, metrics, and its boot files in the lab's folder `assets`.
fn watched_agent(lab: &Lab, rack: &SimRack, assets: &str) -> Process {
    let boot = json!({"assets": lab.path(assets), "listen": "127.1.2.2", "dhcpPort": 6767, "tftpPort": 6969});
    let config = json!({
        "coordinator": "127.0.0.1", "token": lab.token(&rack.name), "stateDir": "agent-state", "boot": boot,
        "metrics": "127.1.2.2:9443",
    });
    fs::write(lab.path("agent.yaml"), config.to_string()).unwrap();
    let mut command = Command::new("env");
    command
        .arg("RACKWRIGHT_LOG_FORMAT=json")
        .arg(binary("rackwright-agent"))
        .arg("--config")
        .arg(lab.path("agent.yaml"));
    Process::spawn(lab.path("agent.log"), &command)
}

/// The OOB of the BMC that has rejected its password.
fn locked_out(lab: &Lab) -> String {
    rackwright_e2e::wait_for("a rejected password", || {
        let oob =
            lab.list("oob").into_iter().find(|oob| rackwright_e2e::reason(oob) == "CredentialsRejected")?;
        oob["metadata"]["name"].as_str().map(String::from)
    })
}
