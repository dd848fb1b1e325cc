use std::{fs, thread};

use rackwright_e2e::{condition, wait_until};
use rackwright_protocol::bmc::Fingerprint;
use serde_json::{Value, json};

use crate::site::{INDEX, Site, content, has};

/// With runs of spaces as one. Off a terminal there is no progress bar, and so nothing on standard error.
#[track_caller]
fn run(site: &Site, arguments: &str) -> String {
    let output = site.lcmctl(arguments);
    assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");
    String::from_utf8(output.stdout)
        .unwrap()
        .split(' ')
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn json(site: &Site, arguments: &str) -> Value {
    serde_json::from_str(&run(site, &format!("{arguments} -o json"))).unwrap()
}

#[track_caller]
fn fails(site: &Site, arguments: &str, code: i32, expected: &[&str]) {
    let output = site.lcmctl(arguments);
    assert_eq!(output.status.code(), Some(code), "{arguments}: {output:?}");
    has(&String::from_utf8_lossy(&output.stderr), expected);
}

pub fn packages(site: &Site) {
    let (lab, bytes, which) =
        (&site.lab, content(3_000_000), "--machine-type acme --package bios --version 2.0");
    fs::write(lab.path("sent"), &bytes).unwrap();
    let zeros = "0".repeat(32);
    fails(site, &format!("package upload sent {which} --checksum {zeros}"), 1, &["checksum"]);
    fails(site, "package upload sent --manufacturer Acme --type B2 --package bios --version 1", 1, &["A1"]);
    fs::File::create(lab.path("huge")).unwrap().set_len(200 << 20).unwrap();
    fails(site, &format!("package upload huge {which} --checksum {zeros}"), 1, &["does not fit"]);
    assert_eq!(site.files(), [0, 0]);

    let stored = json(site, &format!("package upload sent {which} --filename b.bin --power-off"));
    assert_eq!(stored["sha256"], Fingerprint::of(&bytes).to_string());
    assert_eq!(lab.get("fwpackage", stored["name"].as_str().unwrap())["spec"]["powerOff"], true);
    fs::create_dir(lab.path("got")).unwrap();
    assert_eq!(run(site, &format!("package download got {which}")), "got/b.bin: verified\n");
    assert!(fs::read(lab.path("got/b.bin")).unwrap() == bytes);
    fails(site, &format!("package download got {which}"), 1, &["exists", "--force"]);

    fs::write(site.store.join("sha256").join(stored["sha256"].as_str().unwrap()), vec![7; bytes.len()])
        .unwrap();
    fails(site, &format!("package download got --force {which}"), 1, &["broke off"]);
    assert!(fs::read(lab.path("got/b.bin")).unwrap() == bytes);
    assert_eq!(fs::read_dir(lab.path("got")).unwrap().count(), 1);
    fails(site, &format!("package upload sent {which}"), 1, &["the filename b.bin", "delete"]);
    run(site, &format!("package upload sent {which} --filename b.bin"));
    run(site, &format!("package download got --force {which}"));
    wait_until("it to be listed", || {
        run(site, "package list").contains("Acme Inc. A1 bios 2.0 2.86 MiB Stored")
    });
}

pub fn catalogues(site: &Site) {
    fs::write(site.lab.path("index.yaml"), INDEX).unwrap();
    run(site, "catalog upload ours index.yaml --base-url http://127.0.0.1:8443/firmware");
    assert_eq!(site.lab.get("fwcatalog", "ours")["spec"]["baseURL"], "http://127.0.0.1:8443/firmware");
    fails(site, "catalog upload ours sent", 1, &["broken"]);
    has(&run(site, "scan --type acme --wait"), &["acme Succeeded"]);
    let available = json!([{"name": "bios", "versions": ["3.0", "2.0"]}]);
    wait_until("both versions", || json(site, "types")["items"][0]["available"] == available);
    has(&run(site, "types"), &["acme Acme Inc. A1", "bios=3.0"]);
}

pub fn versions(site: &Site) {
    for (machine, version) in [("m1", "1.0"), ("m2", "2.0"), ("m3", "3.0")] {
        let installed =
            json!([{"name": "bios", "version": version}, {"name": "bmc", "version": "7\u{1b}[2J"}]);
        site.set_status(machine, json!({"installedPackages": installed}));
    }
    run(site, "groups add acme rest --all bios=1.0 bmc=8");
    run(site, "groups add acme newest -l n~in~(3,4) --first bios=3.0");
    run(site, "groups add acme spare -l n=9");
    fails(site, "groups add acme rest --all", 1, &["already"]);
    fails(site, "groups add acme none", 2, &["--selector"]);
    run(site, "groups set acme rest bios=2.0");
    run(site, "groups unset acme rest bmc");
    run(site, "groups -n default remove acme spare");
    fails(site, "groups set acme spare bios=1", 1, &["no group spare"]);
    let listed = "TYPE GROUP SELECTOR PACKAGES\nacme newest n in (3,4) bios=3.0\nacme rest (all) bios=2.0\n";
    assert_eq!([run(site, "groups"), run(site, "groups list acme")], [listed; 2]);

    for version in ["1.5", "3.0"] {
        run(site, &format!("machines set m2 bios={version}"));
        assert_eq!(
            json(site, "machines m2")["items"][0]["own"],
            json!([{"name": "bios", "version": version}])
        );
    }
    run(site, "machines unset m2 bios");
    let behind = "MACHINE TYPE PACKAGE INSTALLED DESIRED NEWEST STATE\n\
        m1 acme bios 1.0 2.0 3.0 Drifted\nm2 acme bios 2.0 2.0 3.0 Outdated\n\n\
        Machines: 3 (1 current, 1 outdated, 1 drifted, 0 unknown)\n";
    wait_until("the statuses", || run(site, "compliance --behind") == behind);
    has(
        &run(site, "compliance -l n=3"),
        &["m3 acme bios 3.0 3.0 3.0 Current", "m3 acme bmc 7 [2J - - Unknown"],
    );
    has(&run(site, "machines -l n!=2"), &["m1 - acme rest 1.0 7 [2J Drift", "m3"]);
    let yaml = run(site, "machines m1 -o yaml");
    assert!(yaml.starts_with("items:") && yaml.contains("group: rest") && !yaml.contains('\u{1b}'), "{yaml}");
    fails(site, "machines m9", 1, &["no Machine m9"]);
    fails(site, "machines --token guess", 1, &["401"]);
    assert_eq!(json(site, "machines -n kube-system"), json!({"items": []}));
}

pub fn jobs(site: &Site) {
    let lab = &site.lab;
    for (result, message) in [("Success", ""), ("Failure", "no answer")] {
        let asked = || lab.get("machine", "m1")["metadata"]["annotations"]["rackwright.dev/scan"].clone();
        let before = asked();
        thread::scope(|scope| {
            scope.spawn(|| match result {
                "Success" => has(&run(site, "scan m1 --wait"), &["m1 Succeeded"]),
                _ => fails(site, "scan -l n=1 --wait", 1, &["m1: Failed: no answer"]),
            });
            wait_until("a request", || asked() != before);
            site.set_status(
                "m1",
                json!({"lastScanRequest": asked(), "lastScanResult": result, "message": message}),
            );
        });
    }
    fails(site, "scan m1 --wait --timeout 1s", 3, &["not done in time"]);
    fails(site, "scan --all", 1, &["1 of 3 failed", "m3: Refused: the queue is full"]);

    for wrong in ["install", "install -l ~", "install m1 -l n=1", "install m1 --cancel --allow-reboot"] {
        fails(site, wrong, 2, &[]);
    }
    fails(site, "install -l n=9", 1, &["selects no Machine"]);
    fails(site, "install m1 --allow-reboot --wait=1s", 3, &["1 of 1 go on"]);
    has(&lab.get("machine", "m1")["metadata"]["annotations"].to_string(), &["rackwright.dev/progress"]);
    assert_eq!(json(site, "install -l n=1")["items"][0]["result"], "AlreadyRequested");
    has(&run(site, "install m1 m2 --cancel --wait"), &["m1 Cancelled", "m2 NothingToDo"]);

    // It does not take the ending of the install before for its own.
    thread::scope(|scope| {
        scope.spawn(|| fails(site, "install m1 --wait", 1, &["m1: Abandoned"]));
        lab.wait("machine", "m1", "an install", |machine| {
            condition(machine, "Installing")["status"] == "True"
        });
        lab.annotate("machine", "m1", "rackwright.dev/abandon=true");
    });
}

pub fn rollouts(site: &Site) {
    let lab = &site.lab;
    let planned = run(site, "rollout start --all --dry-run");
    has(&planned, &["\nm1 ", "bios=2.0", "Machines: 3 selected, 1 to update. Flashes: 1. Reboots: 1"]);
    assert!(lab.list("firmwarerollouts").is_empty());
    fails(site, "rollout start", 2, &["--selector"]);
    fails(site, "rollout start --all --wave-size 0", 1, &["waveSize"]);

    let flags = "-l n=1 --package bios=2.0 --package bmc --canaries 2 --wave-size 5 --wave-interval 30m --max-concurrent 4 \
        --max-per-rack 1 --max-failures 6 --window Sat,Sun~22:00~4h~Europe/Berlin --window 1:30~1h --allow-reboot";
    assert_eq!(run(site, &format!("rollout start june {flags}")), "firmwarerollout/june: started\n");
    let windows = json!([{"days": ["Sat", "Sun"], "start": "22:00", "duration": "4h", "timeZone": "Europe/Berlin"},
        {"start": "1:30", "duration": "1h"}]);
    let spec = json!({"selector": {"matchLabels": {"n": "1"}}, "packages": [{"name": "bios", "version": "2.0"}, {"name": "bmc"}],
        "canaries": 2, "waveSize": 5, "waveInterval": "30m", "maxConcurrent": 4, "maxPerRack": 1, "maxFailures": 6,
        "windows": windows, "allowReboot": true, "dryRun": false, "paused": false, "aborted": false});
    assert_eq!(lab.get("fwrollout", "june")["spec"], spec);
    has(&run(site, "rollout pause june --wait"), &["june Paused"]);
    fails(site, "rollout resume june --wait --timeout 1s", 3, &["rollout status june"]);
    wait_until("it to go on", || json(site, "rollout status june")["status"]["phase"] == "Progressing");
    assert!(json(site, "rollout retry june")["metadata"]["annotations"]["rackwright.dev/retry"].is_string());
    has(&run(site, "rollout abort june --wait"), &["june Aborted"]);
    fails(site, "rollout status june --wait", 1, &["june is Aborted"]);
    fails(site, "rollout resume june", 1, &["aborted for good"]);
    fails(site, "rollout status july", 1, &["no FirmwareRollout july"]);

    has(&run(site, "rollout start -l n=3 --wait"), &["\nrollout-", "Complete"]);
    fails(site, "rollout start -l n=9 --wait", 1, &["cannot go on", "no Machine matches"]);
    has(&run(site, "rollout list"), &["june Aborted", "Complete"]);
}
