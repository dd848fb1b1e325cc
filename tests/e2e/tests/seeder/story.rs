//! Seeder's own sample, unchanged, with ipmi_sim at its two BMC addresses.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use rackwright_e2e::{
    Lab, condition,
    netns::{self, Node},
    object, shared_path,
    vm::{Firmware, Vm, VmConfig},
    wait_for, wait_until,
};
use rackwright_protocol::{Mac, Uuid};
use serde_json::json;

use crate::{
    guest,
    installer::{self, Installer},
    site::{self, wait_gone, wait_owners},
};

const VIP: &str = "172.16.128.7";
const NODES: [(&str, &str, &str, &str); 2] = [
    ("node", "172.16.1.53", "0c:c4:7a:6b:84:20", "172.16.128.11"),
    ("node2", "172.16.1.52", "0c:c4:7a:6b:80:d0", "172.16.128.12"),
];

fn manifest(name: &str) -> Option<String> {
    shared_path(&format!("data/manifests/{name}")).map(|path| fs::read_to_string(path).unwrap())
}

/// What `kubectl get` prints, with single spaces.
fn table(lab: &Lab, kind: &str) -> Vec<String> {
    lab.kubectl(&["get", kind])
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

/// Takes the host's lease as iPXE, and checks it.
fn ipxe<'a>(lab: &'a Lab, host: &'a Node, name: &str, address: &str) -> Installer<'a> {
    let script = lab.path("udhcpc.sh");
    fs::write(&script, "#!/bin/sh\n[ $1 != bound ] || echo $ip/$mask $router $dns $hostname $boot_file\n")
        .unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let lease = wait_for("a lease", || {
        let mut udhcpc = host.command("busybox");
        udhcpc.args([
            "udhcpc",
            "-fqn",
            "-t1",
            "-T1",
            "-i",
            "eth0",
            "-V",
            "PXEClient",
            "-x",
            "0x4d:69505845",
            "-s",
        ]);
        lab.run(udhcpc.arg(&script), "").ok()
    });
    let (settings, url) = lease.rsplit_once(' ').unwrap();
    assert_eq!(settings, format!("{address}/21 172.16.128.1 172.16.128.1 {name}-default"));
    Installer { lab, curl: Box::new(|| host.command("curl")), script_url: url.into() }
}

#[test]
fn the_sample_becomes_a_running_cluster_and_is_taken_down_by_its_own_manifest() {
    let Some(story) = manifest("seeder-story-1.yaml") else { return };
    if !netns::enter() {
        return;
    }
    netns::bridge("oob", &["172.16.1.1/24"]);
    netns::bridge("lan", &["172.16.128.1/21"]);
    let lab = Lab::start(&[]).with_proxy();
    let machines = NODES.map(|(name, bmc, mac, _)| {
        let mac: Mac = mac.parse().unwrap();
        let config = VmConfig {
            firmware: Firmware::Bios,
            bridge: None,
            mac,
            uuid: Uuid::from_u128(0x1b4e_28ba_2fa1_41d2_883f_0016_d3cc_a400 + u128::from(mac.0[5])),
            bmc_bridge: "oob",
            bmc_address: &format!("{bmc}/24"),
            bmc_mac: Mac([2, 0, 0, 0, 0, mac.0[5]]),
            factory: ("ADMIN", "ADMIN"),
        };
        Vm::start(lab.path(name), config).hollow()
    });
    assert!(machines[0].ipmitool("ADMIN", "ADMIN", &["chassis", "power", "on"]).status.success());
    let hosts =
        NODES.map(|(_, _, mac, address)| Node::new("lan", mac.parse().unwrap(), &format!("{address}/21")));
    let mirror = Node::new("lan", Mac([2, 0, 0, 0, 1, 1]), "172.16.135.50/21");
    installer::publish(&lab.path("mirror"), "v1.0.2");
    let served = site::serve(&lab, mirror.command("busybox"), "8080", &lab.path("mirror"));
    rackwright_sim::assets::write(&lab.path("assets")).unwrap();
    let networks = json!({"oob": {"cidrs": ["172.16.1.0/24"]}, "boot": {"cidrs": ["172.16.128.0/21"]}});
    lab.apply(object("Rack", "rack-1", networks));
    let agent = lab.agent("agent", &lab.token("rack-1"), json!({"assets": lab.path("assets")}));

    lab.apply(&story);
    for (name, ..) in NODES {
        lab.wait("inventory", name, "its reboot", |inventory| {
            condition(inventory, "bmcJobCompleted")["status"] == "True"
        });
    }
    lab.wait_reason("cluster", "first", "Booting");
    let secret = |key: &str| lab.secret("first-credentials", key).unwrap();
    let [token, first, second] = ["token", "password.node", "password.node2"].map(secret);
    assert!(
        [&token, &first, &second]
            .iter()
            .all(|text| text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    );
    assert_eq!(
        ["cluster", "inventory", "addresspool", "hardware"].map(|kind| table(&lab, kind)).concat(),
        [
            "NAME CLUSTERSTATUS CLUSTERTOKEN CLUSTERADDRESS",
            &format!("first tinkHardwareCreated {token} 172.16.128.7"),
            "NAME INVENTORYSTATUS GENERATEDPASSWORD ALLOCATEDNODEADDRESS",
            &format!("node inventoryNodeReady {first} 172.16.128.11"),
            &format!("node2 inventoryNodeReady {second} 172.16.128.12"),
            "NAME ADDRESSPOOLSTATUS STARTADDRESS LASTADDRESS NETMASK",
            "node-pool poolExhausted 172.16.128.11 172.16.128.11 255.255.248.0",
            "node2-pool poolExhausted 172.16.128.12 172.16.128.12 255.255.248.0",
            "vip-pool poolExhausted 172.16.128.7 172.16.128.7 255.255.248.0",
            "NAME STATE",
            "node",
            "node2",
        ]
    );
    let names = lab.kubectl(&[
        "get",
        "baseboardmanagement,bmcjob,bmctask",
        "-o",
        "jsonpath={.items[*].metadata.name}",
    ]);
    let tasks =
        |name| (0..3).map(|index| format!("{name}-reboot-task-{index}")).collect::<Vec<_>>().join(" ");
    assert_eq!(names, format!("node node2 node-reboot node2-reboot {} {}", tasks("node"), tasks("node2")));
    assert_eq!(machines[0].commands(), ["power 1", "power 0", "boot pxe", "power 1"]);
    assert_eq!(machines[1].commands(), ["boot pxe", "power 1"]);
    assert_eq!(served.log().matches("amd64.iso").count(), 1, "the ISO crossed the uplink once for each node");

    let [creator, joiner] = [0, 1].map(|index| ipxe(&lab, &hosts[index], NODES[index].0, NODES[index].3));
    let begun = creator.begin();
    assert!(begun.arguments.contains(&"ip=dhcp".into()) && !begun.arguments.concat().contains(&token));
    assert!(joiner.request("GET", &begun.config_url).unwrap_err().contains("403"));
    assert!(joiner.call_back(&begun, "SUCCEEDED").unwrap_err().contains("403"));
    creator.call_back(&begun, "SUCCEEDED").unwrap();
    assert!(creator.boots_its_disk() && creator.request("GET", &begun.config_url).is_err());
    let (created, joined) = (begun.config, joiner.install());
    assert_eq!(
        [&created["install"]["mode"], &created["install"]["vip"], &created["os"]["password"]],
        ["create", VIP, &first]
    );
    assert_eq!(
        [&joined["install"]["mode"], &joined["server_url"], &joined["token"]],
        ["join", "https://172.16.128.7:443", &token]
    );
    assert_eq!(joined["install"]["networks"]["harvester-mgmt"]["ip"], "172.16.128.12");
    lab.wait("hardware", "node2", "no netboot", |hardware| {
        hardware["spec"]["interfaces"][0]["netboot"]["allowPXE"] == false
    });
    lab.wait_reason("cluster", "first", "AwaitingCluster");

    let _guest = guest::start(&lab, VIP, &token);
    let kubeconfig = wait_for("the kubeconfig", || lab.secret("first-kubeconfig", "kubeconfig"));
    guest::register(&lab, &kubeconfig, "node2-default", "False");
    guest::register(&lab, &kubeconfig, "a-stranger", "True");
    guest::register(&lab, &kubeconfig, "node-default", "True");
    let waiting = lab.wait("cluster", "first", "only node2", |cluster| {
        condition(cluster, "Ready")["message"].as_str().unwrap().ends_with("not Ready: node2-default")
    });
    assert_eq!(waiting["status"]["status"], "tinkHardwareCreated");
    guest::register(&lab, &kubeconfig, "node2-default", "True");
    lab.wait_reason("cluster", "first", "Running");
    assert_eq!(table(&lab, "cluster")[1], format!("first clusterRunning {token} {VIP}"));
    wait_owners(&lab, "vip-pool", &["172.16.128.7 cluster first"]);
    wait_owners(&lab, "node-pool", &["172.16.128.11 inventory node"]);

    let versions = || lab.resource_versions("cluster,inventory,hardware,addresspool,bmh");
    lab.wait_converged("rack-1");
    let before = versions();
    lab.apply(manifest("seeder-cluster.yaml").unwrap());
    lab.wait_converged("rack-1");
    assert_eq!(versions(), before);
    let logs = [lab.coordinator.log(), agent.log(), lab.kubectl(&["get", "events", "-o", "json"])].concat();
    assert!(![token, first, second].iter().any(|secret| logs.contains(secret)));

    lab.run(Command::new("kubectl").args(["delete", "--wait=false", "-f", "-"]), &story).unwrap();
    wait_gone(&lab, "cluster", "first");
    assert!(machines.iter().all(|machine| !machine.is_on() && machine.boots().last().unwrap() == "pxe"));
    wait_until("all of it to be gone", || {
        lab.kubectl(&[
            "get",
            "inventory,hardware,addresspool,baseboardmanagement,bmcjob,bmctask,secret",
            "-o",
            "name",
        ])
        .is_empty()
    });
}
