//! busybox's udhcpc against an agent with its default ports, on two networks of its own and beside dnsmasq.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use nix::sys::signal::Signal;
use rackwright_e2e::{
    Lab, Process, list,
    netns::{self, Node},
    object,
    strace::{Strace, contains},
    wait_for,
};
use rackwright_protocol::Mac;
use serde_json::{Value, json};

const NETWORKS: [(&str, &str); 3] = [("lan-a", "198.51.100"), ("lan-b", "203.0.113"), ("shared", "192.0.2")];

const SCRIPT: &str = "#!/bin/sh
[ $1 != bound ] || echo $ip/$mask $serverid $boot_file
[ $1 != renew ] || echo renewed $ip
";

fn mac(number: u8) -> Mac {
    Mac([2, 0, 0, 0, 0, number])
}

/// The address, the server and the boot file that one attempt brings. The node's own address is not used.
fn ask(lab: &Lab, node: &Node, class: &str) -> Option<String> {
    let mut command: Command = node.command("busybox");
    command
        .args(["udhcpc", "-fqn", "-t1", "-T1", "-i", "eth0", "-V", class, "-s"])
        .arg(lab.path("udhcpc.sh"));
    lab.run(&mut command, "").ok()
}

fn ignored(rack: &Value) -> Vec<String> {
    let clients = rack["status"]["ignoredClients"].as_array().into_iter().flatten();
    let line = |client: &Value| ["mac", "via", "reason"].map(|key| client[key].as_str().unwrap()).join(" ");
    clients.map(line).collect()
}

#[test]
fn an_unknown_host_is_shown_then_leased_and_renews_after_a_crash_with_no_uplink() {
    if !netns::enter() {
        return;
    }
    for (bridge, prefix) in NETWORKS {
        netns::bridge(bridge, &[&format!("{prefix}.1/24")]);
    }
    let node = |bridge, number| Node::new(bridge, mac(number), &format!("10.0.0.{number}/32"));
    let (first, second, late, guest) =
        (node("lan-a", 1), node("lan-b", 2), node("lan-a", 3), node("shared", 4));
    let mut lab = Lab::start(&[]);
    fs::write(lab.path("udhcpc.sh"), SCRIPT).unwrap();
    fs::set_permissions(lab.path("udhcpc.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    let neighbour = Node::new("shared", mac(9), "192.0.2.2/24");
    let mut dnsmasq = neighbour.command("dnsmasq");
    dnsmasq.args(["-d", "-C/dev/null", "--port=0", "--leasefile-ro", "--no-ping", "-F192.0.2.50,192.0.2.50"]);
    let _dnsmasq = Process::spawn(lab.path("dnsmasq.log"), &dnsmasq);

    let pools = NETWORKS.map(|(name, prefix)| {
        let spec = json!({"cidr": format!("{prefix}.64/26"), "netmask": "255.255.255.0", "gateway": format!("{prefix}.1")});
        object("AddressPool", name, spec)
    });
    lab.apply(list(pools));
    let boot = json!({"cidrs": NETWORKS.map(|(_, prefix)| format!("{prefix}.0/24")), "proxyCidrs": ["192.0.2.0/24"]});
    lab.apply(object("Rack", "rack-1", json!({"boot": boot})));
    let mut agent = lab.agent("agent", &lab.token("rack-1"), json!({}));
    lab.wait_converged("rack-1");

    let from_dnsmasq = wait_for("dnsmasq's lease", || ask(&lab, &guest, "linux"));
    assert_eq!(from_dnsmasq, "192.0.2.50/24 192.0.2.2");
    let rack = wait_for("both hosts to be listed", || {
        assert_eq!([ask(&lab, &first, "linux"), ask(&lab, &second, "PXEClient")], [None, None]);
        Some(lab.get("rack", "rack-1")).filter(|rack| ignored(rack).len() >= 2)
    });
    assert_eq!(
        ignored(&rack),
        ["02:00:00:00:00:01 lan-a Unknown", "02:00:00:00:00:02 lan-b UnknownBootClient"]
    );
    assert!(rack["status"]["ignoredClients"][0]["message"].as_str().unwrap().contains("dynamicPools"));

    lab.patch("rack", "rack-1", json!({"boot": {"dynamicPools": ["lan-a", "lan-b", "shared"]}}));
    assert!(lab.wait_reason("rack", "rack-1", "PoolUnusable").contains("shared overlaps 192.0.2.0/24"));
    let strace = Strace::attach(&agent, &lab.path("strace"));
    let lease = |lab: &Lab, node, class| wait_for("a lease", || ask(lab, node, class));
    assert_eq!(lease(&lab, &first, "linux"), "198.51.100.64/24 198.51.100.1");
    assert_eq!(lease(&lab, &second, "PXEClient"), "203.0.113.64/24 203.0.113.1");
    lab.wait("rack", "rack-1", "no ignored client", |rack| ignored(rack).is_empty());
    // The first lease makes the file, and the second is appended.
    let trace = strace.detach();
    for (address, client) in [([198, 51, 100, 64], mac(1)), ([203, 0, 113, 64], mac(2))] {
        let (record, ack) = ([&address[..], &client.0].concat(), [53, 1, 5]);
        trace.assert_synced_before("an ACK", record, |sent| {
            contains(&sent.bytes, client.0) && contains(&sent.bytes, ack)
        });
    }

    // This client takes its address, and so renews it by unicast.
    fs::write(
        lab.path("udhcpc.sh"),
        format!("{SCRIPT}[ $1 != bound ] || ip address add $ip/$mask dev eth0\n"),
    )
    .unwrap();
    let mut command = first.command("busybox");
    command.args(["udhcpc", "-f", "-i", "eth0", "-s"]).arg(lab.path("udhcpc.sh"));
    let client = Process::spawn(lab.path("udhcpc.log"), &command);
    wait_for("its address", || {
        lab.run(first.command("ip").arg("address"), "").ok().filter(|all| all.contains("100.64/"))
    });
    lab.coordinator.kill();
    agent.kill();
    agent.start();
    assert_eq!(lease(&lab, &late, "linux"), "198.51.100.65/24 198.51.100.1");
    client.signal(Signal::SIGUSR1);
    client.wait_for_log("renewed 198.51.100.64");
}
