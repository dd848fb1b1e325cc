//! busybox's udhcpc, without an address, against a server with several interfaces and no default route.

use std::{env, fs, os::unix::fs::PermissionsExt, path::Path, process, sync::Arc};

use rackwright_netboot::{Config, Server};
use tokio::{
    process::Command,
    sync::{mpsc, watch},
};

use crate::{
    packet::ip,
    rack::{Commit, HOST, ManualStore, OneHost, bmc, scope},
};

const INSIDE: &str = "RACKWRIGHT_TEST_NAMESPACE";

#[test]
fn udhcpc_is_answered_on_the_configured_interfaces_only() {
    if env::var_os(INSIDE).is_some() {
        return inside();
    }
    let name = "direct::udhcpc_is_answered_on_the_configured_interfaces_only";
    let output = process::Command::new("unshare")
        .arg("-Urnm")
        .arg(env::current_exe().unwrap())
        .args(["--exact", name])
        .env(INSIDE, "1")
        .env("PATH", format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap()))
        .output()
        .expect("unshare is missing; run tests/run");
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && log.contains("1 passed"), "{log}");
}

#[tokio::main(flavor = "current_thread")]
async fn inside() {
    for (name, mac, addresses) in [
        ("boot", HOST, &["198.51.100.1/24"][..]),
        ("uplink", HOST, &["203.0.113.1/25"]),
        ("bare", HOST, &[]),
        ("oob", bmc(1), &["203.0.113.129/25", "192.0.2.1/24"]),
    ] {
        run_ip(&format!("link add {name} up type veth peer name {name}-client address {mac}"));
        run_ip(&format!("link set {name}-client up"));
        for address in addresses {
            run_ip(&format!("address add {address} dev {name}"));
        }
    }
    let dir = tempfile::tempdir().unwrap();
    let script = dir.path().join("script");
    let report = "[ $1 != bound ] || echo $ip/$mask $router $dns $serverid $hostname $siaddr $boot_file";
    fs::write(&script, format!("#!/bin/sh\n{report}\n")).unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();

    let host = "198.51.100.10/24 198.51.100.254 198.51.100.53 198.51.100.1 node-1 198.51.100.1 \
                x86_64/undionly.kpxe";
    let leased = "192.0.2.100/24 192.0.2.254 192.0.2.53 192.0.2.1";
    for (listen, port, on_oob) in [("0.0.0.0", 80, leased), ("198.51.100.1", 81, "")] {
        let config = Config {
            listen: ip(listen),
            dhcp_port: 67,
            proxy_port: 4011,
            tftp_port: 0,
            http_port: port,
            assets: dir.path().into(),
        };
        let (store, mut commits) = mpsc::unbounded_channel::<Commit>();
        tokio::spawn(async move {
            while let Some((_, done)) = commits.recv().await {
                done.send(Ok(())).unwrap();
            }
        });
        let (_sender, scope) = watch::channel(scope("198.51.100", "192.0.2"));
        let (gate, store) = (Arc::new(OneHost::new("198.51.100")), Arc::new(ManualStore(store)));
        let server = Server::bind(config).await.unwrap().run(scope, gate, store, vec![]);
        let clients = async {
            for (interface, class, expected) in [
                ("boot", "PXEClient", host),
                ("oob", "bmc", on_oob),
                ("uplink", "os", ""),
                ("bare", "os", ""),
            ] {
                let attempts = if expected.is_empty() { "1" } else { "30" };
                assert_eq!(
                    udhcpc(&script, interface, class, attempts).await,
                    expected,
                    "{listen}, {interface}"
                );
            }
        };
        tokio::select! {
            Err(error) = server => panic!("{error}"),
            () = clients => {}
        }
        // The aborted services close their sockets when they are next scheduled.
        while std::net::UdpSocket::bind("0.0.0.0:67").is_err() {
            tokio::task::yield_now().await;
        }
    }
}

fn run_ip(arguments: &str) {
    let status = process::Command::new("ip").args(arguments.split(' ')).status();
    assert!(status.expect("ip is missing; run tests/run").success(), "ip {arguments}");
}

/// What the client was given; empty if nothing.
async fn udhcpc(script: &Path, interface: &str, class: &str, attempts: &str) -> String {
    let output = Command::new("busybox")
        .args([
            "udhcpc",
            "-fqn",
            "-T1",
            "-t",
            attempts,
            "-V",
            class,
            "-i",
            &format!("{interface}-client"),
            "-s",
        ])
        .arg(script)
        .output()
        .await
        .expect("busybox is missing; run tests/run");
    let (given, log) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert!(log.contains("discover"), "{log}");
    assert_eq!(log.contains("select"), !given.is_empty(), "an offer without a lease: {log}");
    given.trim().to_owned()
}
