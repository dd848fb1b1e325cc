use std::process::Command;

use rackwright_certs::Authority;
use rackwright_e2e::{
    Lab, Process, SimRack, netns, object, reason, shared_path, tls_front, wait_for, wait_until,
};
use serde_json::json;

fn only_oob(lab: &Lab) -> String {
    wait_for("an OOB", || lab.list("oob").first()?["metadata"]["name"].as_str().map(String::from))
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn bad_replies_cost_their_bmc_a_condition_and_its_neighbour_nothing() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 5, json!({}));
    for (index, effect) in (1..).zip(["htmlError", "malformed", "huge", "endless"]) {
        rack.set(index, json!({"faults": [{"path": "Systems", "times": 1000, "effect": effect}]}));
        lab.patch("oob", &rack.server(index), json!({"power": "On"}));
    }
    rack.install(&lab, 0, &rack.server(0));
    for index in 1..5 {
        lab.wait("oob", &rack.server(index), "a complaint", |oob| reason(oob).starts_with("Bmc"));
        assert_eq!(rack.truth(index).power_ons, 0);
        rack.set(index, json!({"faults": []}));
    }
    (1..5).for_each(|index| drop(rack.wait(index, "recovery", |truth| truth.power_ons == 1)));
}

#[test]
fn servers_that_share_a_uuid_and_a_serial_stay_apart() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 2, json!({"defaults": {"sharedIdentity": true}}));
    rack.declare(&lab, "Automatic");
    let _agent = rack.agent(&lab, "agent");
    let hosts = wait_for("two hosts", || {
        Some(lab.list("bmh")).filter(|hosts| hosts.iter().map(reason).eq(["Available"; 2]))
    });
    let second = hosts
        .iter()
        .find(|host| host["status"]["hardware"]["nics"][0]["mac"] == rack.truth(1).macs[0].to_string());
    rack.install(&lab, 1, second.unwrap()["metadata"]["name"].as_str().unwrap());
    assert_eq!((rack.truth(0).power_ons, rack.truth(0).disk_touched), (0, false));
}

#[test]
fn a_bmc_with_two_hosts_gives_two_servers() {
    if !netns::enter() {
        return;
    }
    let Some(shared) = shared_path("") else { return };
    let lab = Lab::start(&[]);
    let mut serve = Command::new("python3");
    serve
        .arg(shared.join("bin/serve-redfish"))
        .arg(shared.join("data/redfish/hpe-cray-ex425.json"))
        .arg("8000");
    let _bmc = Process::spawn(lab.path("bmc.log"), &serve);
    let spec = json!({"oob": {"cidrs": ["127.0.0.1/32"]}});
    lab.apply(object("Rack", "blades", spec));
    lab.apply_secret("bmc", json!({"username": "any", "password": "any"}));
    let declare = |path: &str| {
        let spec = json!({"bmc": {"address": format!("redfish+http://127.0.0.1:8000{path}"), "credentialsName": "bmc"}});
        lab.apply(object("BareMetalHost", "second", spec));
    };
    declare("");
    let _agent = lab.agent("agent", &lab.token("blades"), json!({}));
    assert!(lab.wait_reason("bmh", "second", "UnknownSystem").contains("/redfish/v1/Systems/Node1"));
    declare("/redfish/v1/Systems/Node1");
    lab.wait_reason("bmh", "second", "Available");
    assert_eq!(lab.get("bmh", "second")["status"]["hardware"]["nics"][0]["mac"], "00:40:a6:83:52:60");
    wait_until("the other to stay unapproved", || {
        lab.list("bmh").iter().map(reason).eq(["NotApproved", "Available"])
    });
    assert_eq!(lab.list("oob").len(), 2);
}

#[test]
fn a_bmc_with_outdated_tls_says_so_and_can_use_legacy_tls_or_ipmi() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let fronted = SimRack::new(&lab, 2, 2, json!({}));
    let rack = SimRack::new(&lab, 1, 1, json!({"ipmiPort": 623, "defaults": {"profile": "ipmiOnly"}}));
    let (rsa_and_cbc, tls_1_0) = (
        ",cipher=AES128-SHA256,max-version=TLS1.2",
        r#",cipher="AES128-SHA:@SECLEVEL=0",min-version=TLS1,max-version=TLS1"#,
    );
    let _fronts = [
        tls_front(&lab, "127.1.1.10", "127.1.1.99", rsa_and_cbc),
        tls_front(&lab, "127.1.1.20", "127.2.1.10", rsa_and_cbc),
        tls_front(&lab, "127.1.1.21", "127.2.1.11", tls_1_0),
    ];
    rack.declare(&lab, "Automatic");
    let _agent = rack.agent(&lab, "agent");
    let [name, legacy @ ..] = ["127.1.1.10", "127.1.1.20", "127.1.1.21"].map(|address| {
        let find = || lab.list("oob").into_iter().find(|oob| oob["status"]["ip"] == address);
        let name = wait_for("an OOB", find)["metadata"]["name"].as_str().unwrap().to_owned();
        let message = lab.wait_reason("oob", &name, "UnsupportedTls");
        assert!(message.contains("IPMI") && message.contains("legacyTLS"), "{message}");
        name
    });

    lab.patch("rack", "rack-1", json!({"oob": {"legacyTLS": ["127.1.1.20", "127.1.1.21", "127.1.1.0/24"]}}));
    assert!(lab.wait_reason("rack", "rack-1", "InvalidSpec").contains("one BMC's address"));
    for (index, name) in (0..).zip(&legacy) {
        lab.wait_reason("bmh", name, "Available");
        lab.lcmctl(&["rotate", name, "--wait"]).unwrap();
        lab.lcmctl(&["power", name, "on", "--wait"]).unwrap();
        let truth = fronted.truth(index);
        assert_eq!(
            (truth.accounts.len(), truth.password_changes, truth.power_ons, truth.failed_logins),
            (2, 1, 1, 0)
        );
    }
    assert_eq!(reason(&lab.get("oob", &name)), "UnsupportedTls");
    // Taking an address off the list ends it at once.
    lab.patch("rack", "rack-1", json!({"oob": {"legacyTLS": ["127.1.1.20"]}}));
    lab.wait_reason("oob", &legacy[1], "UnsupportedTls");

    rack.filter(&lab, "IPMI", 623);
    lab.wait_reason("bmh", &name, "Available");
    lab.lcmctl(&["rotate", &name, "--wait"]).unwrap();
    rack.install(&lab, 0, &name);
    assert_eq!((lab.list("oob").len(), rack.truth(0).failed_logins), (3, 0));
}

#[test]
fn with_a_ca_a_certificate_from_elsewhere_gets_no_password() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 1, json!({}));
    rack.declare(&lab, "Automatic");
    lab.patch("rack", "rack-1", json!({"oob": {"caSecret": "bmc-ca"}}));
    let _agent = rack.agent(&lab, "agent");
    lab.wait_reason("rack", "rack-1", "AuthoritiesInvalid");
    let name = only_oob(&lab);
    lab.apply_secret("bmc-ca", json!({"ca.crt": Authority::generate(rackwright_protocol::now()).unwrap().0}));
    lab.wait_converged("rack-1");
    lab.wait_reason("oob", &name, "CertificateUntrusted");
    assert_eq!((rack.truth(0).sessions, rack.truth(0).accounts.len()), (0, 1));

    lab.patch("rack", "rack-1", json!({"oob": {"caSecret": null}}));
    lab.wait_reason("oob", &name, "Ready");
}
