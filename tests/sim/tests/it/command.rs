use std::{
    io::{BufRead, BufReader},
    net::TcpStream,
    process::{Command, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rig::{BMC_PORT, Network};

fn run(dir: &TempDir, config: &Value) -> Command {
    std::fs::write(dir.path().join("racks.json"), config.to_string()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright-sim"));
    command.current_dir(dir).args(["run", "--config", "racks.json", "--dir", "disks"]);
    command
}

#[test]
fn it_listens_once_ready_and_ends_on_a_signal() {
    let (network, dir) = (Network::new(), TempDir::new().unwrap());
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        let mut child =
            run(&dir, &network.config(json!({"servers": 200}))).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let last = TcpStream::connect((network.host(209), BMC_PORT));
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        assert!(child.wait().unwrap().success());
        assert_eq!(line.unwrap().unwrap(), "ready");
        last.unwrap();
    }
}

#[test]
fn a_bad_configuration_is_refused_by_name() {
    let (network, dir) = (Network::new(), TempDir::new().unwrap());
    for (changes, message) in [
        (json!({"hostRelay": "0.0.0.0"}), "hostRelay: 0.0.0.0 is not a loopback address"),
        (json!({"dhcpServer": "0.0.0.0:26767"}), "dhcpServer: 0.0.0.0 is not a loopback address"),
        (json!({"firstBmc": "127.255.255.255", "servers": 2}), "128.0.0.0 is not a loopback address"),
        (json!({"bmcRelay": network.host(4)}), "exactly one of firstBmc and bmcRelay"),
        (json!({"name": "../a"}), "name must be"),
        (json!({"overrides": {"1": {}}}), "overrides names server 1"),
        (json!({"defaults": {"hideMac": true}}), "unknown field `hideMac`"),
    ] {
        let output = run(&dir, &network.config(changes)).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(message), "{error}");
    }
}
