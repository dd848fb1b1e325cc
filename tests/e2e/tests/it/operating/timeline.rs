use rackwright_e2e::{FACTORY, Lab, Process, SimRack, condition, netns, reason};
use serde_json::{Value, json};

use super::{printed, watched_agent};

/// The agent's part of it, as `SOURCE: TEXT`.
fn timeline(lab: &Lab, server: &str) -> Vec<String> {
    let explanation = printed(&lab.admin_lcmctl().args(["explain", server, "-o", "json"]).output().unwrap());
    let own = explanation["timeline"].as_array().unwrap().iter().filter(|entry| entry["source"] != "event");
    own.map(|entry| format!("{}: {}", entry["source"].as_str().unwrap(), entry["text"].as_str().unwrap()))
        .collect()
}

/// Each is a source and a part of a text.
#[track_caller]
fn assert_in_order(timeline: &[String], expected: &[(&str, &str)]) {
    let mut rest = timeline.iter();
    for (source, text) in expected {
        assert!(
            rest.any(|line| line.starts_with(source) && line.contains(text)),
            "{source}: {text}, in {timeline:#?}"
        );
    }
}

fn log(process: &Process) -> Vec<Value> {
    process
        .log()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{line}")))
        .collect()
}

fn record(object: &Value, annotation: &str) -> Value {
    serde_json::from_str(object["metadata"]["annotations"][annotation].as_str().unwrap()).unwrap()
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn an_install_and_a_wrong_password_are_in_the_timelines_and_in_both_json_logs_without_a_secret() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&["--log-format", "json"]);
    let rack = SimRack::new(&lab, 1, 2, json!({"defaults": {"stallInstall": true}}));
    rack.set(1, json!({"password": "not-the-factory-one"}));
    rack.declare(&lab, "Automatic");
    let (mut agent, host) = (watched_agent(&lab, &rack, "assets"), rack.server(0));
    lab.wait_reason("bmh", &host, "Available");
    lab.patch("bmh", &host, json!({"image": rack.image("demo")}));
    let writing = record(
        &lab.wait("bmh", &host, "its write", |host| reason(host) == "Writing"),
        "rackwright.dev/operation",
    );
    rack.set(0, json!({"stallInstall": false}));
    lab.wait("bmh", &host, "its call", |host| condition(host, "Booted")["status"] == "True");
    let secret = lab.credentials_name(&host);
    let first_password = lab.secret(&secret, "password").unwrap();
    lab.lcmctl(&["rotate", &host, "--wait"]).unwrap();
    agent.wait_for_log("has a new password");

    let installed = timeline(&lab, &host);
    assert_in_order(
        &installed,
        &[
            ("bmc", "logged in as admin"),
            ("bmc", "has its own account"),
            ("agent", "began the install"),
            ("bmc", "set the next boot to the network"),
            ("dhcp", "leased 127.1.2."),
            ("tftp", "sent x86_64/"),
            ("http", "served the boot script"),
            ("http", "served x86_64/initrd"),
            ("installer", "the installer has started"),
            ("installer", "begins to write"),
            ("installer", "the install succeeded"),
            ("http", "has called home"),
            ("bmc", "has a new password"),
        ],
    );
    let rejected = timeline(&lab, &lab.wait_rejected_login());
    assert_in_order(
        &rejected,
        &[("bmc", "the login as admin failed: the BMC rejected"), ("bmc", "correct defaultCredentials")],
    );
    assert!(!rejected.concat().contains("install"), "{rejected:#?}");

    // Stopped, so that no line is half written.
    let passwords = [FACTORY.1.into(), first_password, lab.secret(&secret, "password").unwrap()];
    agent.stop();
    lab.coordinator.stop();
    let all = [installed.concat(), rejected.concat(), agent.log(), lab.coordinator.log()].concat();
    assert!(passwords.iter().all(|password| !all.contains(password)));
    // Tokens are 32 hexadecimal digits.
    assert!(
        installed.concat().split(|c: char| !c.is_ascii_hexdigit()).all(|digits| digits.len() < 32),
        "{installed:#?}"
    );

    let (agents, coordinators) = (log(&agent), log(&lab.coordinator));
    assert!(agents.iter().all(|line| line["rack"] == "rack-1"), "{agents:#?}");
    let subject = [&json!("rack-1"), &writing["server"], &writing["operation"]["id"]];
    assert!(subject.iter().all(|field| field.is_string()), "{writing}");
    let about = |log: &[Value]| {
        let lines = log.iter().filter(|line| [&line["rack"], &line["server"], &line["operation"]] == subject);
        lines.map(|line| line["message"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_in_order(
        &about(&agents),
        &[
            ("began the install", ""),
            ("powered on", ""),
            ("the installer begins", ""),
            ("the install succeeded", ""),
        ],
    );
    assert!(!about(&coordinators).is_empty(), "{coordinators:#?}");
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_host_that_does_not_boot_says_how_far_it_got() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    // Nothing listens on the first two ports.
    let cases = [
        (json!({"dhcpServer": "127.1.2.2:6768"}), "it has sent no DHCP request", None),
        (json!({"tftpPort": 6970}), "it has got a lease, and has fetched no loader; check", Some("dhcp")),
        (
            json!({"defaults": {"secureBoot": true}}),
            "has not asked for its script; check its console, that Secure Boot",
            Some("tftp"),
        ),
    ];
    let started = (1..).zip(cases).map(|(number, (settings, said, last))| {
        let rack = SimRack::new(&lab, number, 1, settings);
        rack.declare(&lab, "Automatic");
        (rack.agent(&lab, &format!("agent-{number}")), rack, said, last)
    });
    for (mut agent, rack, said, last) in started.collect::<Vec<_>>() {
        let host = rack.server(0);
        lab.wait_reason("bmh", &host, "Available");
        lab.annotate("bmh", &host, "rackwright.dev/skip-preflight=true");
        lab.patch("bmh", &host, json!({"image": rack.image("demo")}));
        let says = |host: &Value| {
            reason(host) == "Booting" && condition(host, "Ready")["message"].as_str().unwrap().contains(said)
        };
        lab.wait("bmh", &host, said, says);
        rack.wait_phase(0, rackwright_sim::Phase::NoBootDevice);
        let lines = timeline(&lab, &host);
        let furthest = ["http", "tftp", "dhcp"]
            .into_iter()
            .find(|source| lines.iter().any(|line| line.starts_with(source)));
        assert_eq!(furthest, last, "{lines:#?}");

        // The timeline goes with the agent's memory, and how far the host got stays.
        agent.stop();
        lab.wait_reason("bmh", &host, "RackSilent");
        agent.start();
        lab.wait("bmh", &host, said, says);
        assert_in_order(&timeline(&lab, &host), &[("agent", "has no timeline from before")]);
    }
}
