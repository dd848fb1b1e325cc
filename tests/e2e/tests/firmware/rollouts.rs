use std::time::Duration;

use rackwright_e2e::{Lab, SimRack, condition, netns, object, overrides, wait_until, wait_up_to};
use rackwright_sim::{
    Truth,
    firmware::{Behaviour, Component::*, Image, Span, peak_flashing},
};
use serde_json::{Value, json};

use crate::support::*;

const KIND: &str = "firmwarerollout";

fn start(lab: &Lab, name: &str, mut spec: Value) {
    spec["selector"] = Some(spec["selector"].take()).filter(Value::is_object).unwrap_or(json!({}));
    lab.apply(object("FirmwareRollout", name, spec));
}

/// Its status, once that has this reason, reflects its spec, and no server is under way.
#[track_caller]
fn wait_rest(lab: &Lab, name: &str, reason: &str) -> Value {
    let rests = |rollout: &Value| {
        let said = condition(rollout, "Progressing");
        let is_current = said["observedGeneration"] == rollout["metadata"]["generation"];
        is_current && said["reason"] == reason && rollout["status"]["active"] == 0
    };
    lab.wait(KIND, name, reason, rests)["status"].take()
}

/// How many images of this version the servers have been sent.
fn sent(servers: &[Truth], version: &str) -> usize {
    let images = servers.iter().flat_map(|server| &server.firmware.images);
    images.filter(|received| received.image.as_ref().is_some_and(|image| image.version == version)).count()
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn two_hundred_mixed_servers_converge_within_the_limits_and_a_bad_image_halts() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&["--concurrent-flashes=26"]);
    let overrides = overrides((0..50).map(|index| json!({"profile": PROFILES[index % 5]})));
    let racks = [1, 2, 3, 4].map(|number| SimRack::new(&lab, number, 50, json!({"overrides": overrides})));
    let _agents = racks.each_ref().map(|rack| {
        rack.declare(&lab, "Automatic");
        lab.patch("rack", &rack.name, json!({"limits": {"concurrentFlashes": 12}}));
        agent(&lab, rack, &rack.name)
    });
    let all = || racks.iter().flat_map(SimRack::truths).collect::<Vec<_>>();
    publish(&lab, &[images(Bios, "2.5.0", Behaviour::Good), images(Bmc, "6.6.6", Behaviour::Fails)].concat());
    catalog(&lab, "all", "index.yaml");
    wait_scanned(&lab, 200);
    let types = lab.list("machinetypes");
    assert_eq!(types.len(), 5);
    for kind in &types {
        let groups = json!([{"machineSelector": {}, "packages": packages(&[("bios", "2.5.0")])}]);
        lab.patch(
            "machinetype",
            kind["metadata"]["name"].as_str().unwrap(),
            json!({"machineGroups": groups}),
        );
    }

    let limits =
        json!({"dryRun": true, "waveSize": 70, "maxConcurrent": 28, "maxPerRack": 8, "maxFailures": 40});
    start(&lab, "good", limits);
    let lists_all = |rollout: &Value| {
        let plan = rollout["status"]["plan"].as_array();
        plan.is_some_and(|plan| plan.iter().filter(|one| one["held"].is_null()).count() == 200)
    };
    let plan = &lab.wait(KIND, "good", "its plan", lists_all)["status"]["plan"][0];
    assert_eq!((&plan["flashes"], &plan["reboot"]), (&packages(&[("bios", "2.5.0")]), &json!(true)));
    assert!(all().iter().all(|server| server.firmware.images.is_empty() && server.boots == 0));

    lab.patch(KIND, "good", json!({"dryRun": false}));
    let status = wait_up_to(Duration::from_secs(900), "the rollout", || {
        let status = lab.get(KIND, "good")["status"].take();
        assert_eq!(status["failed"], 0, "{status}");
        Some(status).filter(|status| status["phase"] == "Complete")
    });
    assert_eq!((&status["updated"], &status["wave"]), (&json!(200), &json!(3)));
    let mut servers = all();
    for server in &servers {
        let firmware = &server.firmware;
        assert_eq!((firmware.running[&Bios].as_str(), firmware.flashes_of(Bios, "2.5.0")), ("2.5.0", 1));
        assert_eq!(
            (firmware.images.len(), firmware.interruptions.len(), server.boots),
            (1, 0, 1),
            "{server:?}"
        );
        assert_eq!(server.power, rackwright_sim::Power::Off);
    }
    // A server is at risk from its first byte to its last write, also while its image is only staged.
    for busy in servers.iter_mut().map(|server| &mut server.firmware.busy) {
        *busy = vec![Span { start: busy[0].start, end: busy.last().unwrap().end }];
    }
    let peak_in = |rack: &SimRack| peak_flashing(servers.iter().filter(|server| server.rack == rack.name));
    let (peak, peaks) = (peak_flashing(&servers), racks.each_ref().map(peak_in));
    eprintln!("at most {peak} were flashed at once, and in each rack {peaks:?}");
    assert!((2..=26).contains(&peak) && peaks.iter().all(|peak| *peak <= 8));
    // One of each model had ended before any other began, and so had each wave before the next.
    servers.sort_by_key(|server| server.firmware.busy[0].start);
    assert!((0..5).all(|profile| servers[..5].iter().any(|server| server.index % 5 == profile)));
    for boundary in [5, 75, 145] {
        let ended = servers[..boundary].iter().map(|server| server.firmware.busy[0].end.unwrap());
        assert!(ended.max().unwrap() <= servers[boundary].firmware.busy[0].start, "at {boundary}");
    }
    assert!(lab.list("machines").iter().all(|machine| machine["spec"]["packages"].is_null()));

    let bad = packages(&[("bmc", "6.6.6")]);
    start(&lab, "canary", json!({"packages": bad, "maxFailures": 30}));
    let status = wait_rest(&lab, "canary", "CanaryFailed");
    let canaries = sent(&all(), "6.6.6");
    assert!(
        (1..=5).contains(&canaries) && status["failed"] == canaries && status["phase"] == "Halted",
        "{status}"
    );

    // It waits for the older rollout, and then has no canaries to save it.
    start(&lab, "later", json!({"packages": bad, "canaries": 0, "maxFailures": 3}));
    assert_eq!(wait_rest(&lab, "later", "Waiting")["held"][0]["reason"], "OtherRollout");
    lcmctl(&lab, "rollout abort canary --wait").unwrap();
    let status = wait_rest(&lab, "later", "TooManyFailures");
    assert_eq!((&status["failed"], &status["failures"][0]["reason"]), (&json!(3), &json!("UpdateFailed")));
    assert_eq!(sent(&all(), "6.6.6"), canaries + 3);
    assert!(lcmctl(&lab, "rollout retry later --wait").is_err());
    wait_rest(&lab, "later", "TooManyFailures");
    assert_eq!(sent(&all(), "6.6.6"), canaries + 6);
    assert!(
        lab.try_kubectl(&["patch", KIND, "canary", "--type=merge", "-p", r#"{"spec":{"aborted":false}}"#])
            .is_err()
    );
}

#[test]
fn a_rollout_heeds_windows_pauses_claims_and_silence_and_a_policy_stops_at_a_failure() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let racks =
        [1, 2].map(|number| SimRack::new(&lab, number, 3, json!({"defaults": {"profile": "lenovo"}})));
    let mut agents = racks.each_ref().map(|rack| {
        rack.declare(&lab, "Automatic");
        agent(&lab, rack, &rack.name)
    });
    let all = || racks.iter().flat_map(SimRack::truths).collect::<Vec<_>>();
    let bad = Image { behaviour: Behaviour::Fails, ..image("lenovo", Bmc, "6.6.6") };
    publish(&lab, &[image("lenovo", Bios, "2.5.0"), image("lenovo", Bmc, "2.0.0"), bad]);
    catalog(&lab, "all", "index.yaml");
    wait_scanned(&lab, 6);
    let (claimed, excluded) = (racks[0].server(0), racks[0].server(1));
    claim(&lab, &claimed);
    racks[0].wait(0, "its boot", |server| server.boots == 1);
    lab.kubectl(&["label", "machine", &excluded, "lifecycle.ironcore.dev/exclude="]);

    let second = json!({"matchLabels": {"rackwright.dev/rack": "rack-2"}});
    let spec = json!({"selector": second, "packages": packages(&[("bios", "2.5.0")]), "canaries": 0,
        "maxFailures": 1, "windows": window(false)});
    start(&lab, "bios", spec);
    assert_eq!(wait_rest(&lab, "bios", "AwaitingWindow")["pending"], 3);
    assert_eq!(sent(&all(), "2.5.0"), 0);

    // The rack falls silent in mid-flash, which uses up the budget although the other rack is there.
    (0..3).for_each(|index| racks[1].set(index, json!({"holdAt": ["running"]})));
    lab.patch(KIND, "bios", json!({"windows": window(true)}));
    wait_until("a flash", || all().iter().any(|server| server.firmware.held.is_some()));
    agents[1].stop();
    lab.patch(KIND, "bios", json!({"windows": null, "selector": {"matchLabels": null}}));
    let status = lab.wait(KIND, "bios", "silence", |rollout| {
        condition(rollout, "Progressing")["reason"] == "SilentHosts" && rollout["status"]["selected"] == 6
    });
    assert_eq!((&status["status"]["failed"], sent(&all(), "2.5.0")), (&json!(1), 1));

    lcmctl(&lab, "rollout pause bios --wait").unwrap();
    (0..3).for_each(|index| racks[1].set(index, json!({"holdAt": []})));
    agents[1].start();
    assert_eq!((&wait_rest(&lab, "bios", "Paused")["updated"], sent(&all(), "2.5.0")), (&json!(1), 1));

    lab.patch(KIND, "bios", json!({"maxFailures": 3}));
    lcmctl(&lab, "rollout resume bios").unwrap();
    let status = wait_rest(&lab, "bios", "Waiting");
    let held = status["held"].as_array().unwrap().iter().map(|held| [&held["machine"], &held["reason"]]);
    assert_eq!(
        json!(held.collect::<Vec<_>>()),
        json!([[claimed, "AwaitingConsent"], [excluded, "Excluded"]])
    );
    assert_eq!((&status["updated"], racks[0].truth(0).boots), (&json!(4), 1));
    lab.patch(KIND, "bios", json!({"windows": window(true)}));
    assert_eq!(wait_rest(&lab, "bios", "Complete")["updated"], 5);
    let server = racks[0].truth(0);
    assert_eq!((server.boots, server.power), (2, rackwright_sim::Power::On));

    // With nothing left to do, it still does not end while it counts silent servers as failed.
    agents[1].stop();
    lab.wait_reason("rack", "rack-2", "RackSilent");
    lab.annotate(KIND, "bios", "rackwright.dev/retry=true");
    assert_eq!(wait_rest(&lab, "bios", "SilentHosts")["failed"], 3);
    agents[1].start();
    assert_eq!(wait_rest(&lab, "bios", "Complete")["failed"], 0);

    let kind = lab.get("machine", &claimed)["spec"]["machineTypeRef"]["name"].take();
    let desire = |version| {
        let groups = json!([{"machineSelector": {}, "packages": packages(&[("bmc", version)])}]);
        lab.patch(
            "machinetype",
            kind.as_str().unwrap(),
            json!({"installPolicy": "Automatic", "machineGroups": groups}),
        );
    };
    desire("6.6.6");
    wait_until("the canary to fail", || {
        lab.list("machines").iter().any(|one| installing(one)["reason"] == "UpdateFailed")
    });
    // By the time that a scan is answered, the policy has had its chance to go on.
    lcmctl(&lab, "scan -l rackwright.dev/rack=rack-2 --wait").unwrap();
    desire("2.0.0");
    wait_until("the good version", || {
        lab.list("machines").iter().filter(|one| condition(one, "UpToDate")["reason"] == "UpToDate").count()
            == 5
    });
    assert_eq!((sent(&all(), "6.6.6"), sent(&all(), "2.0.0"), sent(&all(), "2.5.0")), (1, 5, 5));
    assert_eq!((racks[0].truth(0).boots, racks[0].truth(1).firmware.images.len()), (2, 0));
}

#[test]
fn a_rollout_waits_for_a_server_that_an_agent_with_a_new_store_has_yet_to_read() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 1, json!({"defaults": {"profile": "lenovo"}}));
    rack.declare(&lab, "Automatic");
    let mut first = agent(&lab, &rack, "first");
    publish(&lab, &images(Bios, "2.5.0", Behaviour::Good));
    catalog(&lab, "all", "index.yaml");
    wait_scanned(&lab, 1);

    first.stop();
    rack.set(0, json!({"faults": [{"method": "GET", "times": 1000, "effect": {"hang": "before"}}]}));
    let _successor = agent(&lab, &rack, "successor");
    lab.wait("machine", &rack.server(0), "the successor's report", |machine| {
        let ready = condition(machine, "Ready");
        ready["message"].to_string().contains("is logging in")
            || ["BmcUnreachable", "WrongModel"].iter().any(|reason| ready["reason"] == *reason)
    });
    start(&lab, "all", json!({"packages": packages(&[("bios", "2.5.0")]), "allowReboot": true}));
    let held =
        lab.wait(KIND, "all", "a server that is held", |rollout| rollout["status"]["held"][0].is_object());
    assert_eq!(held["status"]["pending"], 1, "{}", held["status"]);

    rack.set(0, json!({"faults": []}));
    assert_eq!(wait_rest(&lab, "all", "Complete")["updated"], 1);
    assert_eq!(rack.truth(0).firmware.running[&Bios], "2.5.0");
}
