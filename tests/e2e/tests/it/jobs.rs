use rackwright_e2e::{Lab, SimRack, condition, netns, object, wait_until};
use rackwright_sim::{BootTarget, Power};
use serde_json::{Value, json};

fn connection(port: u16) -> Value {
    json!({"host": "127.1.1.10", "port": port, "insecureTLS": true, "authSecretRef": {"name": "bmc", "namespace": "default"}})
}

fn declare_board(lab: &Lab, port: u16) {
    lab.apply_factory_secret("bmc");
    lab.apply(object("BaseboardManagement", "node", json!({"connection": connection(port)})));
}

fn job(name: &str, tasks: Value) -> Value {
    object(
        "BMCJob",
        name,
        json!({"baseboardManagementRef": {"name": "node", "namespace": "default"}, "tasks": tasks}),
    )
}

pub fn power(action: &str) -> Value {
    json!({"powerAction": action})
}

#[track_caller]
pub fn wait_end(lab: &Lab, kind: &str, name: &str, end: &str) -> Value {
    let ended = lab.wait(kind, name, "its end", |object| object["status"]["completionTime"].is_string());
    assert_eq!(condition(&ended, end)["status"], "True", "{}", ended["status"]);
    condition(&ended, end).clone()
}

#[test]
fn a_job_runs_its_tasks_in_order_over_ipmi_and_its_power_holds() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(
        &lab,
        1,
        1,
        json!({"ipmiPort": 623, "defaults": {"profile": "ipmiOnly", "poweredOn": true}}),
    );
    let boot = json!({"oneTimeBootDeviceAction": {"device": ["pxe"], "efiBoot": true}});
    lab.apply(job("reboot", json!([power("off"), boot, power("on")])));
    lab.wait("bmcjob", "reboot", "a reason", |job| {
        condition(job, "Running")["reason"] == "NoBaseboardManagement"
    });
    declare_board(&lab, 623);
    rack.declare(&lab, "Manual");
    let mut agent = rack.agent(&lab, "agent");
    wait_end(&lab, "bmcjob", "reboot", "Completed");
    assert_eq!(
        lab.kubectl(&["get", "bmctasks", "-o", "jsonpath={.items[*].metadata.name}"]),
        "reboot-task-0 reboot-task-1 reboot-task-2"
    );
    let truth = rack.truth(0);
    assert_eq!((truth.power_offs, truth.power_ons, truth.boot_changes > 0), (1, 1, true));
    lab.wait("baseboardmanagement", "node", "its state", |board| {
        board["status"]["powerState"] == "on" && condition(board, "Contactable")["status"] == "True"
    });

    let oob = rack.server(0);
    lab.lcmctl(&["power", &oob, "on"]).unwrap();
    lab.apply(job(
        "stop",
        json!([power("cycle"), power("status"), power("soft"), power("reset"), power("on")]),
    ));
    assert_eq!(wait_end(&lab, "bmcjob", "stop", "Failed")["reason"], "PoweredOff");
    lab.wait("oob", &oob, "the hold", |oob| condition(oob, "PowerOverruled")["reason"] == "TaskHoldsPower");
    // Not even an agent with a new store undoes it.
    agent.stop();
    let successor = rack.agent(&lab, "successor");
    successor.wait_for_log("linked to the coordinator");
    lab.apply(job("look", json!([power("status")])));
    wait_end(&lab, "bmcjob", "look", "Completed");
    lab.wait_converged("rack-1");
    let truth = rack.truth(0);
    assert_eq!((truth.power, truth.power_offs, truth.power_ons), (Power::Off, 3, 2));
    assert!(lab.get("bmctask", "stop-task-4").is_null());

    assert!(lab.try_apply(job("stop", json!([power("on")]))).unwrap_err().contains("cannot be changed"));
    assert!(
        lab.try_apply(job("both", json!([{"powerAction": "on", "virtualMediaAction": {}}])))
            .unwrap_err()
            .contains("spec.tasks[0]")
    );
}

#[test]
fn no_restart_and_no_lost_status_runs_a_finished_task_again() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let (rack, mut agent) = SimRack::available(&lab, 1, json!({}));
    // Port 623 reaches the BMC that discovery found, although it speaks only Redfish.
    declare_board(&lab, 623);
    let media = json!({"virtualMediaAction": {"mediaURL": "http://images.example/rescue.iso", "kind": "CD"}});
    rack.set(0, json!({"faults": [{"method": "POST", "path": "InsertMedia", "times": 1, "effect": {"hang": "after"}}]}));
    lab.apply(job("first", json!([power("on"), power("reset"), media, power("cycle")])));
    lab.apply(job("second", json!([power("off")])));
    rack.wait(0, "the third task", |truth| truth.hanging == 1);
    lab.wait("bmcjob", "second", "its turn", |job| condition(job, "Running")["reason"] == "Queued");
    // Older than the job's last task, and still not before it.
    let pxe = json!({"oneTimeBootDeviceAction": {"device": ["pxe"], "efiBoot": true}});
    lab.apply(object("BMCTask", "between", json!({"task": pxe, "connection": connection(623)})));
    lab.wait("bmctask", "between", "its turn", |task| {
        condition(task, "Running")["message"] == "BMCJob first comes first"
    });
    agent.kill();
    lab.coordinator.kill();
    agent.start();
    lab.coordinator.start();
    wait_end(&lab, "bmcjob", "first", "Completed");
    wait_end(&lab, "bmcjob", "second", "Completed");
    wait_end(&lab, "bmctask", "between", "Completed");
    assert_eq!((rack.truth(0).booted_with, rack.truth(0).boot_override), (BootTarget::None, BootTarget::Pxe));
    let counts = || {
        let truth = rack.truth(0);
        (truth.power, truth.restarts, truth.power_ons, truth.power_offs, truth.media)
    };
    // The simulator counts a restart as off and on too.
    let expected = (Power::Off, 1, 3, 3, Some("http://images.example/rescue.iso".to_owned()));
    assert_eq!(counts(), expected);

    for (kind, name) in [("bmcjob", "first"), ("bmctask", "first-task-0")] {
        lab.lose_status(kind, name);
        wait_end(&lab, kind, name, "Completed");
    }
    lab.kubectl(&["delete", "bmctask", "first-task-3"]);
    lab.apply(object("BMCTask", "alone", json!({"task": power("status"), "connection": connection(8444)})));
    wait_end(&lab, "bmctask", "alone", "Completed");
    assert_eq!(counts(), expected);

    lab.annotate("oob", &rack.server(0), "rackwright.dev/protected=true");
    lab.apply(job("third", json!([power("on"), power("off")])));
    wait_until("the guard", || {
        condition(&lab.get("bmctask", "third-task-1"), "Running")["reason"] == "Protected"
    });
    assert_eq!(rack.truth(0).power, Power::On);
}
