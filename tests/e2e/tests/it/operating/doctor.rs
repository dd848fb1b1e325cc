use std::{collections::BTreeSet, process::Command};

use rackwright_e2e::{Lab, SimRack, netns, object, wait_for};
use serde_json::{Value, json};

use super::{printed, watched_agent};

/// Waits until the doctor finds exactly these faults, each as `SEVERITY REASON`, and returns its exit code and them.
#[track_caller]
pub fn finds(command: &mut Command, expected: &[&str]) -> (i32, Vec<Value>) {
    command.args(["doctor", "-o", "json"]);
    let mut last = BTreeSet::new();
    wait_for(&format!("the doctor to find {expected:?}"), || {
        let output = command.output().unwrap();
        let mut faults = printed(&output)["findings"].as_array().unwrap().clone();
        faults.retain(|finding| finding["severity"] != "ok");
        assert!(faults.iter().all(|fault| fault["remedy"].is_string()), "{faults:#?}");
        let name = |fault: &Value| {
            format!("{} {}", fault["severity"].as_str().unwrap(), fault["reason"].as_str().unwrap())
        };
        if std::mem::replace(&mut last, faults.iter().map(name).collect()) != last {
            eprintln!("the doctor finds {last:?}");
        }
        (last == expected.iter().map(|name| name.to_string()).collect())
            .then(|| (output.status.code().unwrap(), faults))
    })
}

#[track_caller]
pub fn remedy<'a>(faults: &'a [Value], reason: &str) -> &'a str {
    faults.iter().find(|fault| fault["reason"] == reason).unwrap()["remedy"].as_str().unwrap()
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn the_doctor_finds_what_is_wrong_and_nothing_once_it_is_put_right() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    assert_eq!(finds(&mut lab.admin_lcmctl(), &["warning NoRack"]).0, 0);
    assert_eq!(lab.admin_lcmctl().args(["doctor", "--strict"]).output().unwrap().status.code(), Some(1));
    let rack = SimRack::new(&lab, 1, 1, json!({}));
    rack.declare(&lab, "Automatic");
    finds(&mut lab.admin_lcmctl(), &["warning NotEnrolled"]);

    let (mut agent, host) = (watched_agent(&lab, &rack, "late-assets"), rack.server(0));
    lab.wait_reason("bmh", &host, "Available");
    let (_, faults) = finds(&mut lab.admin_lcmctl(), &["warning BootAssetsMissing"]);
    assert!(remedy(&faults, "BootAssetsMissing").contains("lcmctl boot-assets build --output"));
    rackwright_sim::assets::write(&lab.path("late-assets")).unwrap();
    assert_eq!(finds(&mut lab.admin_lcmctl(), &[]).0, 0);
    lab.wait_converged("rack-1");
    let before = lab.resource_versions("racks,addresspools,baremetalhosts");
    let sound = lab.run(lab.admin_lcmctl().args(["doctor", "--strict"]), "").unwrap();
    assert!(
        sound.lines().all(|line| line.starts_with("ok ")) && sound.contains("Rack rack-1: agent"),
        "{sound}"
    );
    assert_eq!(lab.resource_versions("racks,addresspools,baremetalhosts"), before);

    // The caller's own set-up.
    finds(
        lab.admin_lcmctl().env_remove("LCMCTL_SERVER").env_remove("LCMCTL_CA").env_remove("LCMCTL_TOKEN"),
        &[],
    );
    finds(lab.admin_lcmctl().env_remove("LCMCTL_SERVER"), &["error Misconfigured"]);
    finds(lab.admin_lcmctl().env("LCMCTL_TOKEN", "wrong"), &["error Refused"]);
    lab.kubectl(&["create", "serviceaccount", "guest"]);
    std::fs::copy(lab.path("cluster/kubeconfig"), lab.path("guest")).unwrap();
    let (guest, token) =
        (format!("--kubeconfig={}", lab.path("guest").display()), lab.kubectl(&["create", "token", "guest"]));
    lab.kubectl(&[&guest, "config", "set-credentials", "guest", "--token", &token]);
    lab.kubectl(&[&guest, "config", "set-context", "--current", "--user=guest"]);
    let (_, unseen) = finds(lab.admin_lcmctl().env("KUBECONFIG", lab.path("guest")), &["warning NotChecked"]);
    assert!(
        unseen.len() == 7 && unseen.iter().all(|it| it["message"].as_str().unwrap().contains("forbidden")),
        "{unseen:#?}"
    );

    // Many faults at once.
    let pool = |name: &str, cidr, reserved: &[&str]| {
        let spec = json!({"cidr": cidr, "gateway": "127.9.0.1", "netmask": "255.255.255.0", "reservedAddresses": reserved});
        object("AddressPool", name, spec)
    };
    lab.apply(pool("a-full", "127.9.0.8/31", &["127.9.0.8", "127.9.0.9"]));
    lab.apply(pool("b-over-it", "127.9.0.0/24", &[]));
    let image = json!({"url": rack.image("demo")["url"], "checksum": "0".repeat(64)});
    lab.patch("bmh", &host, json!({"image": image}));
    lab.wait_reason("bmh", &host, "ChecksumMismatch");
    lab.kubectl(&["delete", "secret", "rack-1-filters"]);
    lab.apply(json!({
        "apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
        "metadata": {"name": "rackwright-coordinator", "namespace": "rackwright-system"},
        "spec": {"holderIdentity": "gone", "renewTime": "2020-01-01T00:00:00.000000Z"},
    }));
    let mut expected = vec![
        "warning Exhausted",
        "error Overlap",
        "error FiltersMissing",
        "warning NoLeader",
        "warning ChecksumMismatch",
    ];
    let (code, faults) = finds(&mut lab.admin_lcmctl(), &expected);
    assert!(code == 1 && remedy(&faults, "FiltersMissing").contains("create secret generic rack-1-filters"));
    assert!(remedy(&faults, "ChecksumMismatch").contains(&format!("lcmctl explain -n default {host}")));

    // A silent rack hides its servers.
    agent.stop();
    *expected.last_mut().unwrap() = "error RackSilent";
    finds(&mut lab.admin_lcmctl(), &expected);
    lab.kubectl(&["delete", "addresspool", "a-full", "b-over-it"]);
    lab.kubectl(&["delete", "-n", "rackwright-system", "lease", "rackwright-coordinator"]);
    lab.kubectl(&["delete", "rack", "rack-1"]);
    lab.kubectl(&[
        "label",
        "crd",
        "machines.lifecycle.ironcore.dev",
        "rackwright.dev/owner=other",
        "--overwrite",
    ]);
    let (_, faults) = finds(&mut lab.admin_lcmctl(), &["warning CrdForeign", "warning NoRack"]);
    let repair: Vec<_> =
        remedy(&faults, "CrdForeign").split('`').nth(1).unwrap().split(' ').skip(1).collect();
    lab.kubectl(&repair);
    finds(&mut lab.admin_lcmctl(), &["warning NoRack"]);

    lab.coordinator.stop();
    let (code, faults) = finds(&mut lab.admin_lcmctl(), &["error Unreachable"]);
    assert_eq!(
        (code, &faults[0]["subject"], &faults[1]["subject"]),
        (1, &json!("Kubernetes"), &json!("Coordinator"))
    );
}
