use rackwright_e2e::{Lab, Process, SimRack, netns};
use rackwright_sim::Phase;
use serde_json::json;

/// A rack whose server 0 is halfway through writing its disk.
fn in_mid_install(lab: &Lab) -> (SimRack, Process, String) {
    let (rack, agent) =
        SimRack::available(lab, 1, json!({"defaults": {"stallInstall": true, "pxeFirst": true}}));
    let host = rack.server(0);
    lab.patch("bmh", &host, json!({"image": rack.image("demo")}));
    rack.wait_phase(0, Phase::Stalled);
    lab.wait_reason("bmh", &host, "Writing");
    (rack, agent, host)
}

fn finish_install(rack: &SimRack) {
    rack.set(0, json!({"stallInstall": false}));
    let truth =
        rack.wait(0, "its OS, with an address", |truth| truth.phase == Phase::Os && truth.address.is_some());
    assert_eq!((truth.image.as_deref(), truth.installer_boots), (Some("demo.raw.gz"), 1));
}

#[test]
fn an_install_finishes_without_the_coordinator_and_the_status_catches_up() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let (rack, _agent, host) = in_mid_install(&lab);
    lab.coordinator.kill();
    finish_install(&rack);

    lab.coordinator.start();
    lab.wait_reason("bmh", &host, "Provisioned");
    lab.wait_converged("rack-1");
    assert_eq!((rack.truth(0).installer_boots, rack.truth(0).power_ons), (1, 1));
}

#[test]
fn an_agent_that_is_cut_off_and_killed_finishes_the_install_and_serves_the_next_boot() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let (rack, mut agent, host) = in_mid_install(&lab);
    lab.coordinator.kill();
    agent.kill();
    agent.start();
    finish_install(&rack);
    agent.kill();
    agent.start();
    rack.set(0, json!({"reboot": true}));
    assert_eq!(
        rack.wait(0, "a second boot", |truth| truth.os_boots == 2 && truth.address.is_some()).installer_boots,
        1
    );

    lab.coordinator.start();
    lab.wait_reason("bmh", &host, "Provisioned");
}

#[test]
fn a_write_that_was_cut_short_is_not_repeated_by_itself() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent, host) = in_mid_install(&lab);
    rack.set(0, json!({"power": "Off"}));
    rack.set(0, json!({"stallInstall": false}));
    assert!(lab.wait_reason("bmh", &host, "OutcomeUnknown").contains("rackwright.dev/retry"));
    rack.set(0, json!({"power": "On"}));
    assert_eq!(rack.wait_phase(0, Phase::NoBootDevice).installer_boots, 1);

    lab.annotate("bmh", &host, "rackwright.dev/retry=true");
    lab.wait_reason("bmh", &host, "Provisioned");
}

#[test]
fn an_agent_with_an_empty_store_gets_its_passwords_back_and_repeats_nothing() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, mut agent, host) = in_mid_install(&lab);
    agent.kill();
    // Only the BMC's own account is left to get in with.
    rack.set(0, json!({"password": "changed-by-hand"}));
    let _successor = rack.agent(&lab, "successor");
    lab.wait_reason("bmh", &host, "OutcomeUnknown");
    lab.wait_reason("oob", &host, "Ready");
    lab.wait_converged("rack-1");
    let truth = rack.truth(0);
    assert_eq!(
        (truth.installer_boots, truth.power_offs, truth.failed_logins, truth.accounts.len()),
        (1, 0, 0, 2)
    );
    assert_eq!((lab.list("oob").len(), lab.list("bmh").len()), (1, 1));
}

#[test]
fn any_one_memory_of_an_install_prevents_a_second() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, mut agent) = SimRack::available(&lab, 1, json!({}));
    let host = rack.server(0);
    let address = rack.install(&lab, 0, &host).address.unwrap().to_string();
    let lose_record = || lab.annotate("bmh", &host, "rackwright.dev/operation-");
    let recovers = || {
        lab.wait("bmh", &host, "recovery", |host| {
            host["metadata"]["annotations"]["rackwright.dev/operation"].is_string()
                && rackwright_e2e::reason(host) == "Provisioned"
        });
        lab.wait_converged("rack-1");
        assert_eq!((rack.truth(0).installer_boots, rack.truth(0).power_offs), (1, 0));
        assert_eq!(lab.get("bmh", &host)["status"]["address"], address);
    };

    // Only the agent remembers.
    lab.coordinator.signal(nix::sys::signal::Signal::SIGSTOP);
    lab.lose_status("bmh", &host);
    lose_record();
    lab.coordinator.signal(nix::sys::signal::Signal::SIGCONT);
    recovers();

    // Only the record.
    agent.stop();
    let _successor = rack.agent(&lab, "successor");
    lab.wait("rack", "rack-1", "its new agent", |rack| rack["status"]["acceptedGeneration"].is_number());
    lab.lose_status("bmh", &host);
    lab.lose_status("addresspool", "rack-1-hosts");
    recovers();

    // Only the status.
    lab.wait("addresspool", "rack-1-hosts", "its allocation", |pool| {
        pool["status"]["addressAllocation"][&address].is_object()
    });
    lose_record();
    recovers();

    // The new agent has learnt of it, and is again enough by itself.
    lab.coordinator.signal(nix::sys::signal::Signal::SIGSTOP);
    lab.lose_status("bmh", &host);
    lab.lose_status("addresspool", "rack-1-hosts");
    lose_record();
    lab.coordinator.signal(nix::sys::signal::Signal::SIGCONT);
    recovers();
}
