//! What is found out about a server before it is installed.

use rackwright_e2e::{Lab, SimRack, condition, netns, reason, wait_until};
use rackwright_sim::{Phase, Power};
use serde_json::{Value, json};

#[test]
fn a_running_server_is_not_restarted_for_an_install_that_cannot_work() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let overrides =
        json!({"0": {"secureBoot": true}, "1": {"raid": "unconfigured"}, "3": {"raid": "unconfigured"}});
    let (rack, _agent) = SimRack::available(&lab, 4, json!({"overrides": overrides}));
    let hosts = [0, 1, 2, 3].map(|index| rack.server(index));
    lab.patch("bmh", &hosts[2], json!({"rootDeviceHints": {"serialNumber": "no-such-disk"}}));
    for (index, host) in (0..).zip(&hosts) {
        rack.set(index, json!({"power": "On"}));
        lab.patch("bmh", host, json!({"image": rack.image("demo")}));
    }
    let obstacles = [
        ("SecureBootEnabled", "turn it off"),
        ("NoTargetVolume", "no volume; create one"),
        ("NoTargetVolume", "rootDeviceHints.serialNumber"),
        ("NoTargetVolume", "rackwright.dev/skip-preflight=true"),
    ];
    for (index, (reason, remedy)) in (0..).zip(obstacles) {
        assert!(lab.wait_reason("bmh", &hosts[index as usize], reason).contains(remedy), "{remedy}");
    }
    assert!(rack.truths().iter().all(|truth| (truth.power_offs, truth.boot_changes) == (0, 0)));

    rack.set(0, json!({"secureBoot": false}));
    rack.set(1, json!({"raid": "volume"}));
    lab.patch("bmh", &hosts[2], json!({"rootDeviceHints": null}));
    lab.annotate("bmh", &hosts[3], "rackwright.dev/skip-preflight=true");
    hosts[..3].iter().for_each(|host| drop(lab.wait_reason("bmh", host, "Provisioned")));
    assert!(!lab.wait_reason("bmh", &hosts[3], "InstallerFailed").contains("attempt"));
    assert!(rack.truths().iter().all(|truth| truth.installer_boots == 1));
}

#[track_caller]
fn wait_inspected(lab: &Lab, host: &str, why: &str) -> Value {
    lab.wait("bmh", host, why, |host| {
        condition(host, "Inspected")["reason"] == why
            && host["status"]["provisioning"]["state"] == "available"
    })
}

#[test]
fn an_idle_server_whose_bmc_lists_too_little_is_inspected_once_it_is_approved() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let overrides = json!({"1": {"poweredOn": true}, "6": {"secureBoot": true}});
    let rack = SimRack::new(
        &lab,
        1,
        7,
        json!({"defaults": {"hideMacs": true, "hideDisks": true}, "overrides": overrides}),
    );
    rack.declare(&lab, "Manual");
    let mut agent = rack.agent(&lab, "agent");
    let hosts = [0, 1, 2, 3, 4, 5, 6].map(|index| rack.server(index));
    let [idle, running, claimed, protected, wanted, disabled, failing] = &hosts;
    hosts.iter().for_each(|host| drop(lab.wait_reason("bmh", host, "NotApproved")));
    lab.patch("bmh", claimed, json!({"consumerRef": {"name": "somebody"}}));
    lab.annotate("oob", protected, "rackwright.dev/protected=true");
    lab.patch("bmh", wanted, json!({"image": rack.image("demo"), "online": false}));
    lab.annotate("bmh", disabled, "inspect.metal3.io=disabled");
    for host in [running, claimed, protected, wanted] {
        lab.annotate("bmh", host, "inspect.metal3.io=");
    }
    lab.wait_converged("rack-1");
    assert!(rack.truths().iter().all(|truth| truth.power_ons == 0));

    rack.set(0, json!({"powerDelayMs": 1500}));
    hosts.iter().rev().for_each(|host| lab.patch("oob", host, json!({"approved": true})));
    lab.wait("bmh", idle, "inspecting", |host| host["status"]["provisioning"]["state"] == "inspecting");
    let truth = rack.truth(0);
    let is_listed = |host: &Value| {
        let (hardware, labels) = (&host["status"]["hardware"], &host["metadata"]["labels"]);
        reason(host) == "Available"
            && hardware["nics"][1]["mac"] == truth.macs[1].to_string()
            && hardware["storage"][0]["name"] == "/dev/sda"
            && (&labels["hardware.rackwright.dev/nics"], &labels["hardware.rackwright.dev/disks"])
                == (&json!("2"), &json!("1"))
    };
    wait_inspected(&lab, idle, "Inspected");
    lab.wait("bmh", idle, "its hardware", is_listed);
    assert_eq!((rack.truth(0).phase, rack.truth(0).disk_touched), (Phase::Off, false));
    for (host, why) in
        [(running, "PoweredOn"), (claimed, "InUse"), (protected, "Protected"), (wanted, "InUse")]
    {
        wait_inspected(&lab, host, why);
    }
    let failed = wait_inspected(&lab, failing, "SecureBootEnabled");
    assert!(condition(&failed, "Inspected")["message"].as_str().unwrap().contains("inspect.metal3.io="));
    lab.wait_reason("bmh", failing, "Available");
    wait_until("the addresses to be free", || {
        lab.get("addresspool", "rack-1-hosts")["status"]["addressAllocation"].is_null()
    });
    assert!(
        rack.truths()[1..]
            .iter()
            .all(|truth| (truth.power_ons, truth.power_offs, truth.boot_changes) == (0, 0, 0))
    );

    agent.stop();
    let _successor = rack.agent(&lab, "successor");
    rack.set(6, json!({"secureBoot": false}));
    lab.annotate("bmh", failing, "inspect.metal3.io=");
    assert!(
        wait_inspected(&lab, failing, "Inspected")["metadata"]["annotations"]["inspect.metal3.io"].is_null()
    );
    lab.wait("bmh", idle, "its hardware", is_listed);
    lab.wait_converged("rack-1");
    assert_eq!(
        [0, 6].map(|index| (rack.truth(index).installer_boots, rack.truth(index).power)),
        [(1, Power::Off); 2]
    );
}
