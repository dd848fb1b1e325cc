use rackwright_e2e::{Lab, SimRack, netns, wait_until};
use rackwright_sim::{Phase, Power};
use serde_json::json;

fn assert_still_running(rack: &SimRack, index: u32) {
    let truth = rack.truth(index);
    assert_eq!((truth.phase, truth.installer_boots, truth.power_offs), (Phase::Os, 1, 0), "server {index}");
}

#[test]
fn deleting_a_host_cleans_it_and_beyond_the_limit_waits_for_confirmation() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&["--wipes-per-hour", "1"]);
    let (rack, _agent) = SimRack::available(&lab, 3, json!({}));
    let hosts = [0, 1, 2].map(|index| rack.server(index));
    (0..3).for_each(|index| drop(rack.install(&lab, index, &hosts[index as usize])));

    lab.kubectl(&["delete", "bmh", &hosts[0], "--timeout=120s"]);
    assert_eq!((rack.truth(0).power, rack.truth(0).installer_boots), (Power::Off, 2));
    lab.wait_reason("bmh", &hosts[0], "Available");

    lab.patch("bmh", &hosts[2], json!({"automatedCleaningMode": "disabled"}));
    lab.kubectl(&["delete", "bmh", &hosts[2], "--timeout=120s"]);
    let kept = rack.truth(2);
    assert_eq!(
        (kept.power, kept.installer_boots, kept.image.as_deref()),
        (Power::Off, 1, Some("demo.raw.gz"))
    );

    lab.kubectl(&["delete", "bmh", &hosts[1], "--wait=false"]);
    lab.annotate("bmh", &hosts[1], "rackwright.dev/confirm-wipe=true");
    lab.wait_reason("bmh", &hosts[1], "WipeLimit");
    lab.wait_converged("rack-1");
    assert_still_running(&rack, 1);
    lab.annotate("bmh", &hosts[1], &format!("rackwright.dev/confirm-wipe={}", hosts[1]));
    lab.wait_reason("bmh", &hosts[1], "Available");
    assert_eq!(rack.truth(1).installer_boots, 2);
    assert!(lab.get("addresspool", "rack-1-hosts")["status"]["addressAllocation"].is_null());
}

#[test]
fn a_host_with_a_dead_bmc_can_be_abandoned_and_its_address_is_quarantined() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 3, json!({"overrides": {"2": {"stallInstall": true}}}));
    let host = rack.server(0);
    let address = rack.install(&lab, 0, &host).address.unwrap().to_string();
    rack.set(0, json!({"unreachable": true}));
    lab.kubectl(&["delete", "bmh", &host, "--wait=false"]);
    assert!(lab.wait_reason("bmh", &host, "BmcUnreachable").contains("rackwright.dev/abandon=true"));
    lab.annotate("bmh", &host, "rackwright.dev/abandon=true");
    lab.wait("addresspool", "rack-1-hosts", "a quarantine", |pool| {
        pool["status"]["addressAllocation"][&address]["kind"] == "quarantined"
    });
    assert_ne!(rack.install(&lab, 1, &rack.server(1)).address.unwrap().to_string(), address);

    lab.annotate("addresspool", "rack-1-hosts", &format!("rackwright.dev/release={address}"));
    lab.wait("addresspool", "rack-1-hosts", "its release", |pool| {
        pool["status"]["addressAllocation"][&address].is_null()
    });
    rack.set(0, json!({"unreachable": false}));
    lab.wait_reason("bmh", &host, "UnexplainedInstall");
    assert_still_running(&rack, 0);

    // This one's BMC dies while its disk is being written.
    let writing = rack.server(2);
    lab.patch("bmh", &writing, json!({"image": rack.image("demo")}));
    let address = rack.wait_phase(2, Phase::Stalled).address.unwrap().to_string();
    rack.set(2, json!({"unreachable": true}));
    lab.kubectl(&["delete", "bmh", &writing, "--wait=false"]);
    assert!(lab.wait_reason("bmh", &writing, "BmcUnreachable").contains("rackwright.dev/abandon=true"));
    lab.annotate("bmh", &writing, "rackwright.dev/abandon=true");
    lab.wait("addresspool", "rack-1-hosts", "a quarantine", |pool| {
        pool["status"]["addressAllocation"][&address]["kind"] == "quarantined"
    });
    assert!(lab.get("bmh", &writing).is_null());
    wait_until("an Event for each", || {
        let about = "jsonpath={.items[*].involvedObject.name}";
        let abandoned = lab.kubectl(&["get", "events", "--field-selector=reason=Abandoned", "-o", about]);
        abandoned.contains(&host) && abandoned.contains(&writing)
    });
    rack.set(2, json!({"stallInstall": false, "unreachable": false}));
    lab.wait_reason("bmh", &writing, "UnexplainedInstall");
    rack.wait_phase(2, Phase::Os);
    assert_still_running(&rack, 2);
}

#[test]
fn deleting_the_crd_the_rack_or_the_namespace_leaves_servers_untouched() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    lab.kubectl(&["create", "namespace", "metal"]);
    lab.kubectl(&["config", "set-context", "--current", "--namespace", "metal"]);
    let (rack, agent) = SimRack::available(&lab, 1, json!({}));
    let host = rack.server(0);
    rack.install(&lab, 0, &host);
    let adopt = || {
        lab.wait_reason("bmh", &host, "UnexplainedInstall");
        assert_still_running(&rack, 0);
        lab.patch("bmh", &host, json!({"image": rack.image("demo")}));
        lab.wait_reason("bmh", &host, "Provisioned");
    };

    lab.kubectl(&["delete", "crd", "baremetalhosts.metal3.io", "--timeout=120s"]);
    adopt();

    lab.kubectl(&["delete", "namespace", "metal", "--timeout=120s"]);
    lab.wait_reason("rack", "rack-1", "FiltersMissing");
    lab.kubectl(&["create", "namespace", "metal"]);
    rack.declare(&lab, "Automatic");
    adopt();
    let secret = lab.credentials_name(&host);
    assert_eq!(
        lab.secret(&secret, "password"),
        rack.truth(0).accounts.last().map(|own| own.password.clone())
    );

    lab.kubectl(&["delete", "rack", "rack-1"]);
    lab.kubectl(&["delete", "bmh", &host, "--timeout=120s"]);
    agent.wait_for_log("the Rack rack-1 does not exist");
    wait_until("the OOB to say so", || rackwright_e2e::reason(&lab.get("oob", &host)) == "NoRack");
    assert!(lab.secret(&secret, "password").is_some());
    assert_still_running(&rack, 0);
}

#[test]
fn deleting_an_oob_lifts_no_guard_and_wipes_no_other_machine() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 2, json!({}));
    let [guarded, replaced] = [0, 1].map(|index| rack.server(index));
    rack.install(&lab, 0, &guarded);
    rack.install(&lab, 1, &replaced);

    lab.annotate("oob", &guarded, "rackwright.dev/protected=true");
    lab.patch("bmh", &guarded, json!({"image": null, "online": false}));
    lab.wait_reason("bmh", &guarded, "Protected");
    lab.kubectl(&["delete", "oob", &guarded]);
    lab.wait_reason("bmh", &guarded, "NotApproved");
    lab.wait_converged("rack-1");
    assert_still_running(&rack, 0);

    rack.set(1, json!({"replaceBoard": true}));
    lab.kubectl(&["delete", "bmh", &replaced, "--wait=false"]);
    lab.wait_reason("bmh", &replaced, "IdentityChanged");
    lab.kubectl(&["delete", "oob", &replaced]);
    lab.wait_reason("bmh", &rack.server(1), "UnexplainedInstall");
    let truth = rack.truth(1);
    assert_eq!((truth.installer_boots, truth.image.as_deref()), (1, Some("demo.raw.gz")));
}

#[test]
fn putting_the_image_back_calls_a_release_off() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({"defaults": {"ignoreShutdown": true}}));
    let host = rack.server(0);
    rack.install(&lab, 0, &host);
    lab.patch("bmh", &host, json!({"image": null, "automatedCleaningMode": "disabled"}));
    lab.wait_reason("bmh", &host, "PoweringOff");
    lab.patch("bmh", &host, json!({"image": rack.image("demo")}));
    lab.wait_reason("bmh", &host, "Provisioned");
    lab.wait_converged("rack-1");
    assert_still_running(&rack, 0);
}
