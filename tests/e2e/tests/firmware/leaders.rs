//! Two coordinators, of which one leads.

use std::{fs, process::Command, time::Instant};

use nix::sys::signal::Signal;
use rackwright_e2e::{Cluster, Lab, Process, SimRack, netns, object, wait_until};
use rackwright_sim::firmware::{Component::Bios, Image};
use serde_json::{Value, json};

use crate::support::*;

const SERVERS: usize = 8;

fn status(port: u16, route: &str) -> String {
    let mut curl = Command::new("curl");
    curl.args([
        "-sk",
        "--noproxy",
        "*",
        "-o",
        "/dev/null",
        "-w",
        "%{http_code}",
        &format!("https://127.0.0.1:{port}/{route}"),
    ]);
    String::from_utf8(curl.output().unwrap().stdout).unwrap()
}

fn wait_leading(port: u16, after: &str) {
    let began = Instant::now();
    wait_until("the other to lead", || status(port, "readyz") == "200");
    eprintln!("the other was ready {:.1} s after {after}", began.elapsed().as_secs_f32());
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_rollout_loses_and_repeats_nothing_when_its_leader_is_killed_frozen_or_stopped() {
    if !netns::enter() {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let _cluster = Cluster::start(dir.path());
    let [first, second] = [(7443, 8443), (7444, 9443)].map(|(agents, api)| {
        let mut command = Cluster::coordinator(dir.path());
        command.arg("--leader-elect");
        command.args([format!("--agent-listen=127.0.0.1:{agents}"), format!("--api-listen=127.0.0.1:{api}")]);
        command
    });
    let mut lab = Lab::around(dir, &first);
    let mut second = Process::spawn(lab.path("second.log"), &second);
    second.wait_for_log("standing by");
    assert_eq!(
        ["healthz", "readyz", "api/v1/servers"].map(|route| status(9443, route)),
        ["200", "503", "503"]
    );

    let rack = SimRack::new(&lab, 1, SERVERS as u32, json!({"defaults": {"profile": "dell"}}));
    rack.declare(&lab, "Automatic");
    let mut agent = agent(&lab, &rack, "agent");
    wait_scanned(&lab, SERVERS);
    agent.stop();
    let mut config: Value = serde_json::from_slice(&fs::read(lab.path("agent.yaml")).unwrap()).unwrap();
    config["coordinator"] = json!(["127.0.0.1:7444", "127.0.0.1"]);
    fs::write(lab.path("agent.yaml"), config.to_string()).unwrap();
    agent.start();
    let images: [Image; 1] = [image("dell", Bios, "2.5.0")];
    publish(&lab, &images);
    catalog(&lab, "all", "index.yaml");
    let spec = json!({"selector": {}, "packages": packages(&[("bios", "2.5.0")]), "maxConcurrent": 1, "maxFailures": 1});
    lab.apply(object("FirmwareRollout", "a", spec));
    let sent = || rack.truths().iter().map(|server| server.firmware.images.len()).sum::<usize>();
    let wait_for_the_next = || {
        let before = sent();
        wait_until("another flash to begin", || sent() > before);
        assert!(sent() < SERVERS, "the rollout is over too soon");
    };

    wait_for_the_next();
    lab.coordinator.kill();
    wait_leading(9443, "a kill");
    lab.coordinator.start();

    wait_for_the_next();
    second.signal(Signal::SIGSTOP);
    wait_leading(8443, "a freeze");
    second.signal(Signal::SIGCONT);
    assert!(!second.exit().success() && second.log().contains("no longer leads"));
    second.start();

    wait_for_the_next();
    lab.coordinator.stop();
    wait_leading(9443, "a stop");
    assert_eq!(
        lab.kubectl(&["get", "lease", "-n", "rackwright-system", "-o", "jsonpath={..leaseTransitions}"]),
        "3"
    );

    let rollout =
        lab.wait("firmwarerollout", "a", "its end", |rollout| rollout["status"]["phase"] == "Complete");
    assert_eq!((&rollout["status"]["updated"], &rollout["status"]["failed"]), (&json!(SERVERS), &json!(0)));
    for server in rack.truths() {
        let firmware = &server.firmware;
        assert_eq!(
            (firmware.running[&Bios].as_str(), firmware.images.len(), server.boots),
            ("2.5.0", 1, 1),
            "{server:?}"
        );
    }
}
