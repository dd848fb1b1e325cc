//! What the simulator's vendors reply to each call, as socat has seen it pass.

use std::{fs, net::Ipv4Addr, process::Stdio, time::Duration};

use rackwright_fuzz::{calls, credentials};
use rackwright_protocol::bmc::{Endpoint, Protocol};
use rackwright_sim::{Config, Reach, Simulator};
use serde_json::json;
use tokio::{net::TcpStream, process::Command};

#[tokio::main]
pub async fn conversations() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (number, profile) in (0..).zip(["generic", "dell", "hpe", "lenovo", "supermicro", "openbmc"]) {
        let host = |last| Ipv4Addr::new(127, 90 + number, std::process::id() as u8, last);
        let rack = json!({
            "name": "a", "servers": 1, "bmcPort": 28543, "firstBmc": host(10), "hostRelay": host(1),
            "dhcpServer": format!("{}:28567", host(2)), "tftpPort": 28569,
            "defaults": {"profile": profile, "forcePasswordChange": false},
            "factory": {"username": "admin", "password": credentials().password.expose()},
        });
        let config =
            Config::parse(&json!({"control": format!("{}:0", host(3)), "racks": [rack]}).to_string());
        let folder = tempfile::tempdir().unwrap();
        let _simulator = Simulator::start(config.unwrap(), folder.path(), Reach::Loopback).await.unwrap();
        let (replies, address) = (folder.path().join("replies"), (host(10), 28580).into());
        let ends = [
            format!("TCP-LISTEN:28580,bind={},fork,reuseaddr,nodelay", host(10)),
            format!("OPENSSL:{}:28543,verify=0,nodelay", host(10)),
        ];
        let mut socat = Command::new("socat");
        let _socat = socat
            .arg("-R")
            .arg(&replies)
            .args(ends)
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let listening = async {
            while TcpStream::connect(address).await.is_err() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), listening).await.expect("socat listens");
        for call in 0..calls::CALLS {
            let before = fs::read(&replies).unwrap().len();
            assert!(
                calls::make(Endpoint { protocol: Protocol::RedfishHttp, address }, call).await,
                "{profile}"
            );
            seeds.push([&[call], &fs::read(&replies).unwrap()[before..]].concat());
        }
    }
    seeds
}
