use rackwright_e2e::{FACTORY, Lab, SimRack, condition, netns, object, shared_path, wait_until};
use serde_json::{Value, json};

fn declare(lab: &Lab, name: &str, address: &str, mut spec: Value) {
    spec["bmc"] =
        json!({"address": address, "credentialsName": "bmc", "disableCertificateVerification": true});
    lab.apply(object("BareMetalHost", name, spec));
}

#[test]
fn a_hand_written_host_waits_for_each_thing_in_turn_then_installs_with_its_own_credentials() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 2, json!({"defaults": {"poweredOn": true}}));
    declare(&lab, "web", &rack.bmc_address(0), json!({"online": false, "image": rack.image("demo")}));
    assert!(lab.wait_reason("bmh", "web", "NoRack").contains("127.1.1.10"));
    assert_eq!(lab.get("bmh", "web")["status"]["provisioning"]["state"], "registering");
    rack.declare(&lab, "Manual");
    lab.patch("rack", "rack-1", json!({"oob": {"scan": false}}));
    lab.wait_reason("bmh", "web", "NotEnrolled");
    let _agent = rack.agent(&lab, "agent");
    lab.wait_reason("bmh", "web", "SecretMissing");
    lab.apply_secret("bmc", json!({"username": FACTORY.0, "password": "wrong"}));
    assert!(lab.wait_reason("bmh", "web", "CredentialsRejected").contains("in its Secret"));
    lab.apply_secret("bmc", json!({"username": FACTORY.0, "password": format!("{}\n", FACTORY.1)}));
    lab.wait_reason("bmh", "web", "Offline");
    assert!(!rack.truth(0).disk_touched);

    lab.patch("bmh", "web", json!({"online": true}));
    let truth = rack.install(&lab, 0, "web");
    assert_eq!((truth.hostname.as_deref(), truth.accounts.len(), truth.failed_logins), (Some("web"), 1, 1));
    assert_eq!(condition(&lab.get("oob", &rack.server(0)), "OwnCredentials")["reason"], "Declared");
    assert_eq!((lab.list("bmh").len(), rack.truth(1).requests), (1, 0));

    // A slip in the address must install neither the neighbour nor this server again.
    lab.patch("bmh", "web", json!({"bmc": {"address": rack.bmc_address(1)}, "image": rack.image("other")}));
    lab.wait_reason("bmh", "web", "ServerChanged");
    lab.wait_converged("rack-1");
    assert_eq!((rack.truth(1).power_offs, rack.truth(1).disk_touched), (0, false));
    assert_eq!((rack.truth(0).power_offs, rack.truth(0).installer_boots), (truth.power_offs, 1));
}

#[test]
fn a_server_has_one_host_however_often_it_is_declared() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 3, json!({}));
    lab.apply_factory_secret("bmc");
    lab.patch("bmh", &rack.server(1), json!({"consumerRef": {"kind": "Job", "name": "mine"}}));
    declare(&lab, "first", &rack.bmc_address(0), json!({}));
    lab.wait_reason("bmh", "first", "Available");
    wait_until("the discovered host to make way", || lab.get("bmh", &rack.server(0)).is_null());

    for (name, index) in [("second", 0), ("latecomer", 1)] {
        declare(&lab, name, &rack.bmc_address(index), json!({"online": true, "image": rack.image("demo")}));
        lab.wait_reason("bmh", name, "Duplicate");
    }
    declare(
        &lab,
        "external",
        &rack.bmc_address(2),
        json!({"online": true, "externallyProvisioned": true, "image": rack.image("demo")}),
    );
    lab.wait_reason("bmh", "external", "ExternallyProvisioned");
    rack.wait(2, "power", |truth| truth.power_ons == 1);
    lab.kubectl(&["delete", "bmh", "external"]);
    lab.wait_converged("rack-1");
    assert_eq!(
        [0, 1, 2].map(|index| (rack.truth(index).power_ons, rack.truth(index).boot_changes)),
        [(0, 0), (0, 0), (1, 0)]
    );
    assert_eq!(lab.list("oob").len(), 3);
}

#[test]
fn where_two_racks_cover_a_bmc_the_label_chooses() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    for name in ["east", "west"] {
        let spec = json!({"oob": {"cidrs": ["192.0.2.0/24"]}});
        lab.apply(object("Rack", name, spec));
    }
    declare(&lab, "web", "ipmi://192.0.2.7", json!({}));
    lab.wait_reason("bmh", "web", "AmbiguousRack");
    lab.kubectl(&["label", "bmh", "web", "rackwright.dev/rack=west"]);
    assert!(lab.wait_reason("bmh", "web", "NotEnrolled").contains("Rack west"));
}

#[test]
fn metal3s_own_samples_apply() {
    if !netns::enter() {
        return;
    }
    let Some(samples) = shared_path("data/manifests") else { return };
    let lab = Lab::start(&[]);
    for (file, host, reason) in [
        ("metal3-baremetalhost.yaml", "example-baremetalhost", "NoRack"),
        ("metal3-baremetalhost-image.yaml", "worker-0", "ForeignNamespace"),
    ] {
        lab.apply(std::fs::read_to_string(samples.join(file)).unwrap());
        assert!(lab.wait_reason("bmh", host, reason).contains("no Rack"));
    }
    lab.patch(
        "bmh",
        "worker-0",
        json!({"userData": {"namespace": null}, "bmc": {"address": "redfish-uefihttp://192.0.2.7"}}),
    );
    assert!(lab.wait_reason("bmh", "worker-0", "InvalidBmcAddress").contains("scheme that is not supported"));
}

#[test]
fn a_copy_of_a_discovered_host_means_the_bmc_that_it_names() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 2, json!({}));
    let original = lab.get("bmh", &rack.server(0));
    let metadata = json!({"name": "copy", "labels": original["metadata"]["labels"], "annotations": original["metadata"]["annotations"]});
    let mut spec = lab.get("bmh", &rack.server(1))["spec"].clone();
    spec["image"] = rack.image("demo");
    lab.apply(json!({"apiVersion": original["apiVersion"], "kind": original["kind"], "metadata": metadata, "spec": spec}));
    lab.wait_reason("bmh", "copy", "Provisioned");
    assert_eq!([0, 1].map(|index| rack.truth(index).disk_touched), [false, true]);
}
