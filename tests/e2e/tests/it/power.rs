use std::{fs, process::Command};

use rackwright_e2e::{Lab, SimRack, condition, netns};
use rackwright_sim::Power;
use serde_json::json;

#[test]
fn power_has_one_decider() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({}));
    let name = rack.server(0);
    let wait_power = |power: Power| {
        rack.wait(0, "power", |truth| truth.power == power);
        lab.wait("oob", &name, "its status", |oob| oob["status"]["power"] == json!(power));
    };
    lab.patch("bmh", &name, json!({"online": true}));
    wait_power(Power::On);
    lab.patch("oob", &name, json!({"power": "Off"}));
    wait_power(Power::Off);
    lab.wait("bmh", &name, "an overruled wish", |host| {
        condition(host, "PowerOverruled")["reason"] == "OOBPowerSet"
    });
    lab.patch("oob", &name, json!({"power": "None"}));
    wait_power(Power::On);
    lab.wait("oob", &name, "None to be removed", |oob| oob["spec"].get("power").is_none());

    rack.set(0, json!({"power": "Off", "ignoreShutdown": true}));
    rack.wait(0, "the wish to be enforced", |truth| truth.power_ons == 3);
    lab.patch("oob", &name, json!({"power": "Off"}));
    lab.wait("oob", &name, "a deadline", |oob| oob["status"]["shutdownDeadline"].is_string());
    assert_eq!(rack.truth(0).power, Power::On);
    lab.patch("oob", &name, json!({"power": "OffImmediate"}));
    wait_power(Power::Off);
    lab.wait("oob", &name, "Off", |oob| {
        oob["spec"]["power"] == "Off" && oob["status"]["shutdownDeadline"].is_null()
    });

    lab.patch("rack", "rack-1", json!({"limits": {"shutdownGraceSeconds": 1}}));
    rack.set(0, json!({"power": "On"}));
    wait_power(Power::Off);
}

#[test]
fn maintenance_suspends_every_action() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({}));
    let name = rack.server(0);
    lab.annotate("oob", &name, "rackwright.dev/maintenance=true");
    lab.patch("oob", &name, json!({"power": "On"}));
    lab.patch("bmh", &name, json!({"image": rack.image("demo")}));
    lab.wait_reason("oob", &name, "Maintenance");
    lab.wait_reason("bmh", &name, "Maintenance");
    lab.wait_converged("rack-1");
    assert_eq!(rack.wait(0, "a logout", |truth| truth.sessions == 0).power_ons, 0);

    lab.annotate("oob", &name, "rackwright.dev/maintenance-");
    lab.wait_reason("bmh", &name, "Provisioned");
}

#[test]
fn the_agents_own_machine_and_a_marked_one_need_an_override_that_names_them() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 2, json!({"defaults": {"poweredOn": true}}));
    // In this test's mount namespace, the machine gets server 0's NIC. The coordinator has already looked.
    assert!(
        Command::new("mount").args(["-t", "tmpfs", "none", "/sys/class/net"]).status().unwrap().success()
    );
    fs::create_dir_all("/sys/class/net/eth0/device").unwrap();
    fs::write("/sys/class/net/eth0/address", format!("{}\n", rack.truth(0).macs[1])).unwrap();
    rack.declare(&lab, "Manual");
    let _agent = rack.agent(&lab, "agent");

    for (index, why) in [(0, "runs an agent"), (1, "is marked protected")] {
        let name = rack.server(index);
        lab.wait_reason("bmh", &name, "NotApproved");
        if index == 1 {
            lab.annotate("oob", &name, "rackwright.dev/protected=true");
        }
        lab.annotate("oob", &name, "rackwright.dev/override-protection=true");
        lab.patch("oob", &name, json!({"approved": true, "power": "OffImmediate"}));
        lab.patch("bmh", &name, json!({"image": rack.image("demo")}));
        assert!(lab.wait_reason("bmh", &name, "Protected").contains(why));
        lab.wait("oob", &name, "an overruled wish", |oob| {
            condition(oob, "PowerOverruled")["reason"] == "Protected"
        });
        lab.wait_converged("rack-1");
        assert_eq!(rack.truth(index).power_offs, 0);

        lab.annotate("oob", &name, &format!("rackwright.dev/override-protection={name}"));
        lab.wait_reason("bmh", &name, "Provisioned");
    }
}
