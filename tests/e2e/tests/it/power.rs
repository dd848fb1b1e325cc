use std::{fs, process::Command};

use rackwright_e2e::{Lab, SimRack, condition, netns};
use rackwright_sim::Power;
use serde_json::json;

#[test]
#[ignore = "takes long; tests/run --full runs it"]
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

    // A request that the BMC turns down is made again, long before the power would be cut.
    let refusal = json!([{"method": "POST", "path": "Reset", "times": 1, "effect": {"status": 503}}]);
    rack.set(0, json!({"power": "On", "ignoreShutdown": false, "faults": refusal}));
    rack.wait(0, "a second request", |truth| truth.power == Power::Off);

    lab.patch("rack", "rack-1", json!({"limits": {"shutdownGraceSeconds": 1}}));
    rack.set(0, json!({"power": "On", "ignoreShutdown": true}));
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

#[test]
fn a_reset_happens_once_and_only_to_a_running_server() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, mut agent) = SimRack::available(
        &lab,
        2,
        json!({"overrides": {"1": {"resetTypes": ["On", "ForceOff", "GracefulShutdown"]}}}),
    );
    let [plain, limited] = [0, 1].map(|index| rack.server(index));
    let cleared =
        |name: &str| lab.wait("oob", name, "the request to go", |oob| oob["spec"].get("reset").is_none());
    lab.patch("oob", &plain, json!({"reset": "Reset"}));
    assert_eq!(
        cleared(&plain)["metadata"]["annotations"]["rackwright.dev/reset-dropped"],
        "the server is not on"
    );

    for (server, action) in [
        (&rack.truth(0).serial, "on"),
        (&limited, "on"),
        (&plain, "reset"),
        (&plain, "reset-immediate"),
        (&limited, "reset"),
    ] {
        lab.lcmctl(&["power", server, action, "--wait"]).unwrap();
    }
    rack.wait(0, "two restarts", |truth| truth.restarts == 2);
    let cycled = rack.wait(1, "off and on", |truth| truth.power_ons == 2);
    assert_eq!((cycled.power_offs, cycled.restarts), (1, 0));

    // The agent dies without hearing that the BMC has done it.
    rack.set(
        0,
        json!({"faults": [{"method": "POST", "path": "Reset", "times": 1, "effect": {"hang": "after"}}]}),
    );
    lab.patch("oob", &plain, json!({"reset": "ResetImmediate"}));
    rack.wait(0, "the third", |truth| truth.hanging == 1);
    agent.kill();
    agent.start();
    cleared(&plain);
    lab.lcmctl(&["power", &plain, "off-immediate", "--wait"]).unwrap();
    assert_eq!(rack.truth(0).restarts, 3);

    lab.annotate("oob", &limited, "rackwright.dev/protected=true");
    assert!(lab.lcmctl(&["power", &limited, "reset", "--wait"]).unwrap_err().contains("is marked protected"));
    assert!(lab.lcmctl(&["power", "nobody", "on"]).unwrap_err().contains("no OOB"));
}
