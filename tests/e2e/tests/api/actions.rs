//! Each action, as far as the simulated hardware.

use std::process::Command;

use rackwright_e2e::{Lab, Process, SimRack, binary, netns, wait_until};
use rackwright_sim::Phase;
use serde_json::json;

use crate::client::*;

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn actions_reach_the_server_and_leave_the_callers_name() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 1, json!({}));
    rack.declare(&lab, "Manual");
    let _agent = rack.agent(&lab, "agent");
    let name = rack.server(0);
    let [server, host, firmware] = ["servers", "hosts", "firmware"].map(|it| format!("{it}/default/{name}"));
    let user = Client::bearing(&lab, &token(&lab, "ann", "get,patch", "oobs,baremetalhosts,machines"));
    let none = || json!({});
    lab.wait_reason("bmh", &name, "NotApproved");

    let mut command = Command::new("env");
    command.arg("NO_PROXY=*").arg(binary("lcmctl")).args(["get", "servers", "--watch", "--rack=rack-1"]);
    let watch = Process::spawn(
        lab.path("watch.log"),
        command.arg("--kubeconfig").arg(lab.path("cluster/kubeconfig")),
    );
    watch.wait_for_log("NotApproved");

    let approve = format!("{server}/approve");
    assert_eq!([user.act(&approve, none()), user.act(&approve, none())], [true, false]);
    wait_until("the server to be available", || user.get(&server)["standing"] == "available");
    for (action, why) in
        [("retry", "nothing has failed"), ("abort", "no install"), ("abandon", "delete it first")]
    {
        user.post(&format!("{host}/{action}"), none()).is_problem(409, why);
    }
    user.post(&format!("{server}/power"), json!({"action": "reset"})).is_problem(409, "not on");
    user.post(&format!("{host}/install"), json!({"url": "ftp://a/b", "checksum": "c"}))
        .is_problem(400, "spec.image");

    let (install, image) = (format!("{host}/install"), rack.image("demo"));
    user.act(&install, json!({"url": image["url"], "checksum": "0".repeat(64)}));
    lab.wait_reason("bmh", &name, "ChecksumMismatch");
    assert!(user.act(&format!("{host}/retry"), none()));
    user.post(&install, image.clone()).is_problem(409, "replace");
    user.act(&install, json!({"url": image["url"], "checksum": image["checksum"], "replace": true}));
    rack.wait_phase(0, Phase::Os);
    wait_until("the server to be provisioned", || user.get(&server)["standing"] == "provisioned");
    wait_until("the watch to show it", || {
        watch.log().lines().last().unwrap().matches("provisioned").count() == 2
    });

    // An aborted reinstall leaves the system that is there.
    let other = json!({"url": rack.image("other")["url"], "checksum": "0".repeat(64), "replace": true});
    user.act(&install, other);
    lab.wait_reason("bmh", &name, "ChecksumMismatch");
    user.act(&format!("{host}/abort"), none());
    lab.wait_reason("bmh", &name, "Provisioned");
    assert_eq!((rack.truth(0).phase, rack.truth(0).os_boots), (Phase::Os, 1));

    lab.wait("machine", &name, "a scan", |machine| machine["status"]["lastScanResult"] == "Success");
    assert!(user.act(&format!("{firmware}/scan"), none()));
    lab.wait("machine", &name, "the answer", |machine| machine["status"]["lastScanRequest"].is_string());
    user.post(&format!("{firmware}/abandon"), none()).is_problem(409, "no unfinished install");
    assert!(!user.act(&format!("{firmware}/abort"), none()));
    assert!(user.get(&server)["firmware"]["bios"].is_string());
    let narrow = Client::bearing(&lab, &token(&lab, "bob", "get", "oobs,baremetalhosts"));
    assert!(narrow.get(&server)["firmware"].is_null());
    let explanation = narrow.get(&format!("{server}/explanation"));
    assert!(explanation["gaps"][0].as_str().unwrap().contains("list events"), "{explanation}");
    for source in ["bmc", "dhcp", "tftp", "http", "installer"] {
        assert!(
            explanation["timeline"].as_array().unwrap().iter().any(|it| it["source"] == source),
            "{source}"
        );
    }

    user.act(&format!("{server}/power"), json!({"action": "off-immediate"}));
    rack.wait_phase(0, Phase::Off);
    rack.set(0, json!({"unreachable": true}));
    lab.kubectl(&["delete", "bmh", &name, "--wait=false"]);
    let uid = lab.get("bmh", &name)["metadata"]["uid"].clone();
    user.act(&format!("{host}/abandon"), none());
    lab.wait("bmh", &name, "its end", |host| host["metadata"]["uid"] != uid);

    let deeds = [
        "approved the server",
        "asked for an install of /images/demo.raw.gz",
        "asked for a scan",
        "abandoned it",
    ];
    for deed in deeds {
        let said = format!("system:serviceaccount:default:ann {deed}");
        wait_until(&said, || lab.kubectl(&["get", "events", "-o", "jsonpath={..message}"]).contains(&said));
        let is_record = |line: &str| ["audit", deed, ":ann"].iter().all(|part| line.contains(part));
        assert!(lab.coordinator.log().lines().any(is_record), "{deed}");
    }

    let admin = Client::admin(&lab);
    lab.apply(
        json!({"apiVersion": "rackwright.dev/v1alpha1", "kind": "FirmwareRollout", "metadata": {"name": "r"},
        "spec": {"selector": {}, "paused": true, "packages": [{"name": "bios", "version": "99"}]}}),
    );
    let state =
        |state: &str| wait_until(state, || admin.get(&format!("rollouts?state={state}"))["total"] == 1);
    state("Paused");
    assert!(!admin.act("rollouts/default/r/pause", none()));
    admin.post("rollouts/default/r/retry", none()).is_problem(409, "nothing has failed");
    assert!(admin.act("rollouts/default/r/abort", none()));
    state("Aborted");
    admin.post("rollouts/default/r/resume", none()).is_problem(409, "has ended");
}
