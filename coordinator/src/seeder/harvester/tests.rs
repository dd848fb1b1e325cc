use std::collections::BTreeSet;

use rackwright_protocol::{Mac, OperationId, plan::Subnet};

use super::*;
use crate::{hosts::Stage, testing};

fn spec(version: &str, config: Value) -> ClusterSpec {
    let vip = json!({"addressPoolReference": {"name": "vip"}});
    serde_json::from_value(
        json!({"version": version, "nodes": [], "vipConfig": vip, "clusterConfig": config}),
    )
    .unwrap()
}

fn render(spec: &ClusterSpec, creates: bool, arch: &str) -> (Handover, Value) {
    let connection = json!({"host": "192.0.2.7", "authSecretRef": {"name": "a"}});
    let inventory = json!({
        "primaryDisk": "/dev/sda", "managementInterfaceMacAddress": "", "arch": arch,
        "baseboardSpec": {"connection": connection},
    });
    let node = Node {
        host: "host".into(),
        cluster: "first".into(),
        inventory: "node".into(),
        claim: OperationId(1),
        mac: Mac([2, 0, 0, 0, 0, 9]),
        efi: false,
        pool: "pool".into(),
        wanted: None,
        creates,
        stage: Stage::Started,
    };
    let subnet = Subnet {
        network: "198.51.100.0/24".parse().unwrap(),
        gateway: Some([198, 51, 100, 1].into()),
        dns: vec![],
    };
    let order = Order {
        spec,
        inventory: &serde_json::from_value(inventory).unwrap(),
        node: &node,
        hostname: "node-default".into(),
        own: with_nameservers(spec, Assignment { address: [198, 51, 100, 9].into(), subnet }),
        vip: [198, 51, 100, 7].into(),
        token: "t0ken".into(),
        password: "passw0rd".into(),
    };
    let handover = order.handover("uid");
    let config = serde_json::from_str(handover.config.expose()).unwrap();
    (handover, config)
}

/// Every value's path, with `[]` for a list's items.
fn paths(value: &Value, path: &str) -> BTreeSet<String> {
    match value {
        Value::Null => BTreeSet::new(),
        Value::Object(map) => {
            map.iter().flat_map(|(key, value)| paths(value, &format!("{path}/{key}"))).collect()
        }
        Value::Array(items) => items.iter().flat_map(|item| paths(item, &format!("{path}[]"))).collect(),
        _ => [path.to_owned()].into(),
    }
}

#[test]
fn configurations_have_the_structure_of_harvesters_own_samples() {
    for (sample, version, creates) in [
        ("harvester-config-create.yaml", "v1.4.1", true),
        ("harvester-config-join.yaml", "v1.1.0", false),
        ("harvester-v1.0-config-join.yaml", "v1.0.2", false),
    ] {
        let Some(sample) = testing::shared(&format!("data/manifests/{sample}")) else { return };
        let sample: Value = serde_saphyr::from_slice(&sample).unwrap();
        let (_, config) = render(&spec(version, json!({"sshKeys": ["ssh-ed25519 AAAA"]})), creates, "amd64");
        assert_eq!(config["install"]["mode"], sample["install"]["mode"]);
        assert_eq!(config["scheme_version"], sample["scheme_version"]);

        // The samples name their NICs and take the VIP by DHCP, and have options that a Cluster lacks.
        let optional = ["ntp_servers", "harvester-vlan", "vip_hw_addr"];
        let theirs =
            paths(&sample, "").into_iter().filter(|path| !optional.iter().any(|key| path.contains(key)));
        let theirs: BTreeSet<_> = theirs.map(|path| path.replace("[]/name", "[]/hwAddr")).collect();
        let ours: BTreeSet<_> =
            paths(&config, "").into_iter().filter(|path| !path.contains("webhooks")).collect();
        assert_eq!(ours, theirs, "{version}");
    }
}

#[test]
fn the_version_chooses_the_scheme_the_port_and_whether_files_are_shared() {
    for (version, scheme, port, edition) in [
        ("v1.0.0", json!(null), 8443, ""),
        ("v1.0.3", json!(null), 443, ""),
        ("v1.1.0-rc2", json!(1), 443, ""),
        ("v1.10.0", json!(1), 443, ""),
        ("v1.4-head", json!(1), 443, "uid"),
        ("master", json!(1), 443, "uid"),
    ] {
        let (handover, config) = render(&spec(version, json!({})), false, "amd64");
        assert_eq!(config["scheme_version"], scheme, "{version}");
        assert_eq!(config["server_url"], format!("https://198.51.100.7:{port}"));
        assert_eq!(handover.artifacts.edition, edition, "{version}");
    }
}

#[test]
fn every_option_reaches_the_installer() {
    let options = json!({
        "nameservers": ["198.51.100.53"], "bondOptions": {"mode": "802.3ad"}, "vlanID": 20, "wipeDisks": true,
        "skipChecks": true, "configURL": "http://a.example/base.yaml",
    });
    let (handover, config) = render(&spec("v1.4.1", options.clone()), true, "arm64");
    let network = json!({
        "interfaces": [{"hwAddr": "02:00:00:00:00:09"}], "default_route": true, "method": "static", "ip": "198.51.100.9",
        "subnet_mask": "255.255.255.0", "gateway": "198.51.100.1", "vlan_id": 20,
        "bond_options": {"mode": "802.3ad", "miimon": "100"},
    });
    assert_eq!(config["install"]["management_interface"], network);
    assert_eq!(config["os"]["dns_nameservers"], options["nameservers"]);
    assert_eq!([&config["install"]["wipe_all_disks"], &config["install"]["skipchecks"]], [true; 2]);
    assert_eq!(handover.base_config.as_deref(), Some("http://a.example/base.yaml"));
    assert_eq!(handover.artifacts.base, format!("{RELEASES}/v1.4.1/"));
    let names = ["vmlinuz-arm64", "initrd-arm64", "rootfs-arm64.squashfs", "arm64.iso"];
    assert!(handover.artifacts.names().cloned().eq(names.map(|name| format!("harvester-v1.4.1-{name}"))));
    assert!(check(&spec("v1.0.2", options)).unwrap_err().message.contains("vlanID"));
}
