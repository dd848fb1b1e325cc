//! Running an installation: timelines, logs, metrics, the doctor, and backups.

mod backup;
mod doctor;
mod monitoring;
mod timeline;

use std::{
    fs,
    process::{Command, Output},
};

use rackwright_e2e::{Lab, Process, SimRack, binary};
use serde_json::{Value, json};

#[track_caller]
fn printed(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

/// The agent of `rack-1`, with a JSON log, metrics, and its boot files in the lab's folder `assets`.
fn watched_agent(lab: &Lab, rack: &SimRack, assets: &str) -> Process {
    let mut config = rack.agent_config(lab, "agent");
    config["boot"]["assets"] = json!(lab.path(assets));
    config["metrics"] = "127.1.2.2:9443".into();
    fs::write(lab.path("agent.yaml"), config.to_string()).unwrap();
    let mut command = Command::new("env");
    command
        .arg("RACKWRIGHT_LOG_FORMAT=json")
        .arg(binary("rackwright-agent"))
        .arg("--config")
        .arg(lab.path("agent.yaml"));
    Process::spawn(lab.path("agent.log"), &command)
}
