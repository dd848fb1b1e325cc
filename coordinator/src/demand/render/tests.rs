use serde_json::{Value, json};

use super::*;
use crate::{
    demand::Deletions,
    world::{Availability, World},
};

fn object<K: serde::de::DeserializeOwned>(name: &str, rest: Value) -> K {
    let mut object =
        json!({"metadata": {"name": name, "namespace": "lab", "uid": name, "resourceVersion": "1"}});
    for (key, value) in rest.as_object().unwrap() {
        match key.as_str() {
            "labels" | "annotations" => object["metadata"][key] = value.clone(),
            _ => object[key] = value.clone(),
        }
    }
    serde_json::from_value(object).unwrap()
}

/// For the host `h`, which has two NICs, as the third of its template.
fn files(template: &str, own: Value) -> Result<BTreeMap<&'static str, String>, Problem> {
    let mut world = World::default();
    let pools = [
        object(
            "v4",
            json!({"spec": {"cidr": "192.0.2.0/25", "gateway": "192.0.2.1", "dnsServers": ["192.0.2.2", "192.0.2.3"]}}),
        ),
        object("v6", json!({"spec": {"cidr": "2001:db8::/64", "gateway": "fe80::1"}})),
    ];
    world.reset::<rackwright_api::AddressPool>(Availability::Ready, pools.into());
    let mut spec = json!({"image": {"url": "http://a/b", "checksum": "c"}});
    spec.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
    let machine = object("web", json!({"spec": spec, "labels": {"role": "db"}}));
    let nics =
        json!([{"name": "NIC.1", "mac": "52:54:00:00:00:01"}, {"name": "NIC.2", "mac": "52:54:00:00:00:02"}]);
    let host = object(
        "h",
        json!({
            "annotations": {"mac": "5254.0000.00AA"}, "spec": {"bmc": {"address": "a", "credentialsName": "b"}},
            "status": {"hardware": {"nics": nics}},
        }),
    );
    let template = object("t", json!({"spec": serde_saphyr::from_str::<Value>(template).unwrap()}));
    let pass = Pass {
        world: &world,
        namespace: "lab",
        system_namespace: "",
        deletions: &Deletions::default(),
        now: 0,
    };
    let addresses = [("v4", "192.0.2.9".parse().unwrap()), ("v6", "2001:db8::9".parse().unwrap())].into();
    render(&pass, Some(&template), Target { machine: &machine, host: &host, index: 2 }, &addresses)
}

fn rendered(part: &str, template: &str, own: Value) -> Value {
    serde_saphyr::from_str(&files(template, own).unwrap()[part]).unwrap()
}

#[test]
fn every_source_of_metadata_gives_its_value() {
    let template = "metaData:
      strings: [{key: twice, value: 'no'}]
      objectNames: [{key: own, object: Machine}, {key: host, object: baremetalhost}, {key: twice, object: metal3host}]
      indexes: [{key: plain}, {key: name, offset: 5, step: 2, prefix: web-, suffix: .lab}]
      namespaces: [{key: where}]
      ipAddressesFromIPPool: [{key: ip, name: v6}]
      prefixesFromIPPool: [{key: prefix, name: v4}]
      gatewaysFromIPPool: [{key: gateway, name: v4}]
      dnsServersFromIPPool: [{key: dns, name: v4}]
      fromHostInterfaces: [{key: first, interface: nic.1}, {key: second, interface: eth1}]
      fromLabels: [{key: role, object: metal3machine, label: role}, {key: none, object: baremetalhost, label: role}]
      fromAnnotations: [{key: note, object: baremetalhost, annotation: mac}]";
    let expected = json!({
        "twice": "no", "own": "web", "host": "h", "plain": "2", "name": "web-9.lab", "where": "lab", "ip": "2001:db8::9",
        "prefix": "25", "gateway": "192.0.2.1", "dns": "192.0.2.2,192.0.2.3", "first": "52:54:00:00:00:01",
        "second": "52:54:00:00:00:02", "role": "db", "none": "", "note": "5254.0000.00AA", "providerid": "lab/h/web",
    });
    assert_eq!(rendered("metaData", template, json!({})), expected);
}

#[test]
fn network_data_has_openstacks_form() {
    let template = "networkData:
      links:
        ethernets: [{id: e, type: phy, mtu: 9000, macAddress: {fromHostInterface: eth0}}]
        bonds:
        - {id: b, name: bond0, bondMode: 802.3ad, bondLinks: [e], macAddress: {string: 52-54-00-00-00-0B},
           bondXmitHashPolicy: layer3+4, parameters: [{name: miimon, value: 100}]}
        vlans: [{id: v, vlanID: 7, vlanLink: b, macAddress: {fromAnnotation: {object: baremetalhost, annotation: mac}}}]
      networks:
        ipv6SLAAC: [{id: auto, link: b}]
        ipv6:
        - {id: six, link: v, ipAddressFromIPPool: v6, routes: [{network: '::', gateway: {fromIPPool: v6}}]}
        ipv4DHCP:
        - id: four
          link: b
          routes: [{network: 10.0.0.0, prefix: 8, gateway: {string: 192.0.2.7}, services: {dns: [192.0.2.8]}}]
      services: {dns: [192.0.2.53], dnsFromIPPool: v4}";
    let dns = |host| json!({"type": "dns", "address": format!("192.0.2.{host}")});
    let expected = json!({
        "links": [
            {"id": "e", "type": "phy", "mtu": 9000, "ethernet_mac_address": "52:54:00:00:00:01"},
            {"id": "b", "type": "bond", "name": "bond0", "mtu": 1500, "ethernet_mac_address": "52:54:00:00:00:0b",
             "bond_mode": "802.3ad", "bond_links": ["e"], "bond_xmit_hash_policy": "layer3+4", "bond_miimon": 100},
            {"id": "v", "type": "vlan", "mtu": 1500, "vlan_mac_address": "52:54:00:00:00:aa", "vlan_id": 7, "vlan_link": "b"},
        ],
        "networks": [
            {"id": "six", "type": "ipv6", "link": "v", "ip_address": "2001:db8::9", "netmask": "ffff:ffff:ffff:ffff::",
             "routes": [{"network": "::", "netmask": "::", "gateway": "fe80::1", "services": []}]},
            {"id": "four", "type": "ipv4_dhcp", "link": "b",
             "routes": [{"network": "10.0.0.0", "netmask": "255.0.0.0", "gateway": "192.0.2.7", "services": [dns(8)]}]},
            {"id": "auto", "type": "ipv6_slaac", "link": "b", "routes": []},
        ],
        "services": [dns(53), dns(2), dns(3)],
    });
    assert_eq!(rendered("networkData", template, json!({})), expected);
}

#[test]
fn a_fault_is_named_with_its_place() {
    let link = |mac: &str, rest: &str| {
        format!("networkData: {{links: {{ethernets: [{{id: e, type: phy, macAddress: {mac}}}]}}, {rest}}}")
    };
    let network = |network: &str| {
        link("{fromHostInterface: eth0}", &format!("networks: {{ipv4: [{{id: lan, {network}}}]}}"))
    };
    let route = |route: &str| network(&format!("link: e, ipAddressFromIPPool: v4, routes: [{route}]"));
    for (template, expected) in [
        (
            "metaData: {gatewaysFromIPPool: [{key: g, name: nope}]}".into(),
            "metaData: key g: there is no AddressPool nope",
        ),
        (
            link("{fromHostInterface: eth2}", ""),
            "link e: BareMetalHost h has no interface eth2; name one of NIC.1, NIC.2",
        ),
        (link("{}", ""), "exactly one of"),
        (link("{fromBootMAC: true}", ""), "spec.bootMACAddress of BareMetalHost h holds no MAC"),
        (network("link: x, ipAddressFromIPPool: v4"), "network lan: there is no link x"),
        (network("link: e, ipAddressFromIPPool: v6"), "AddressPool v6 is not of IPv4"),
        (route("{network: 10.0.0.0, gateway: {fromIPPool: v4}}"), "10.0.0.0/0 is no network"),
        (route("{network: 0.0.0.0, gateway: {fromIPPool: v6}}"), "the gateway fe80::1 is not of IPv4"),
        ("userData: {users: [{name: a}, {name: a}]}".into(), "two users a"),
        ("userData: {users: [{lock_passwd: false}]}".into(), "user root: with lock_passwd false"),
        ("userData: {users: [{passwordSecretName: s}]}".into(), "create the Secret s with the key passwd"),
        ("userData: {users: [{groups: {a: b}}]}".into(), "groups must be a text"),
        (
            "userData: {write_files: [{path: /a, encoding: b64, content: '%'}]}".into(),
            "file /a: its content is no base64",
        ),
        (format!("userData: {{bootcmd: [{}]}}", "a".repeat(MAX_BYTES)), "userData comes to over 256 KiB"),
    ] {
        let message = files(&template, json!({})).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_password_is_hashed_as_openssl_does_it_and_a_hash_is_kept() {
    let template = "userData: {users: [{name: ops, passwd: hush}, {shell: /bin/false}]}";
    let config = rendered("userData", template, json!({"user": {"plain_text_passwd": "$6$hush\r\n"}}));
    assert_eq!((&config["users"][1]["name"], config["users"][1].get("shell")), (&json!("root"), None));
    for (user, password) in config["users"].as_array().unwrap().iter().zip(["hush", "$6$hush"]) {
        let hash = user["hashed_passwd"].as_str().unwrap();
        let salt = hash.strip_prefix("$6$").unwrap().rsplit_once('$').unwrap().0;
        let openssl =
            std::process::Command::new("openssl").args(["passwd", "-6", "-salt", salt, password]).output();
        assert_eq!(
            (String::from_utf8(openssl.unwrap().stdout).unwrap().trim(), &user["lock_passwd"]),
            (hash, &json!(false))
        );
        assert_eq!(
            rendered("userData", "{}", json!({"user": {"passwd": hash}}))["users"][0]["hashed_passwd"],
            hash
        );
    }
}

#[test]
fn a_script_from_windows_is_the_same_script() {
    let script = |written: &str| {
        rendered("userData", "{}", json!({"bootScript": written}))["write_files"][0]["content"].clone()
    };
    for written in ["a\nb", "#!/bin/sh\na\nb\n", "\u{feff}#!/bin/sh\r\na\r\nb\r\n", "\n#!/bin/sh\na\nb\n\n"] {
        assert_eq!(script(written), "#!/bin/sh\na\nb\n");
    }
    assert_eq!(files("{}", json!({"bootScript": " \r\n"})), Ok(BTreeMap::new()));
}

#[test]
fn any_text_stays_text() {
    let text = "a: b\n- \"c\" \\ \u{7f}\u{85}\u{2028}\u{feff}\u{1f600} #d";
    let value = json!({"on": [[text], {}, {"a": [], text: {"b": 1}}], "0644": true});
    let written = yaml::write(&value);
    assert!(
        !written.contains(['\u{7f}', '\u{85}', '\u{2028}', '\u{feff}']) && written.contains("\"on\":"),
        "{written}"
    );
    assert_eq!(serde_saphyr::from_str::<Value>(&written).unwrap(), value);
}

#[test]
fn a_rendered_file_may_have_256_kib() {
    let size = |length: usize| {
        let template = format!("userData: {{bootcmd: [{}]}}", "a".repeat(length));
        files(&template, json!({})).map(|files| files["userData"].len())
    };
    let most = (256 << 10) - (size(1).unwrap() - 1);
    assert_eq!(size(most), Ok(256 << 10));
    assert!(size(most + 1).unwrap_err().message.contains("over 256 KiB"));
}
