//! What happens after the image is written, or when writing it fails.

use std::process::Command;

use rackwright_e2e::{Lab, SimRack, binary, condition, netns, wait_for};
use rackwright_sim::{Phase, Power};
use serde_json::{Value, json};

const RECORD: &str = "rackwright.dev/operation";

#[track_caller]
fn wait_booted(lab: &Lab, host: &str, status: &str, reason: &str) -> String {
    let host = lab.wait("bmh", host, reason, |host| condition(host, "Booted")["reason"] == reason);
    assert_eq!(condition(&host, "Booted")["status"], status);
    assert_eq!(condition(&host, "Ready")["reason"], "Provisioned");
    condition(&host, "Booted")["message"].as_str().unwrap().into()
}

fn record(lab: &Lab, host: &str) -> Value {
    serde_json::from_str(lab.get("bmh", host)["metadata"]["annotations"][RECORD].as_str().unwrap()).unwrap()
}

/// The URL in the vendor data on a server's disk.
fn call_url(rack: &SimRack, index: u32) -> String {
    let mut grep = Command::new("grep");
    grep.env("LC_ALL", "C")
        .args(["-aoE", "-m1", "http://[0-9.:]+/call/[0-9a-f]+"])
        .arg(rack.truth(index).disk);
    String::from_utf8(grep.output().unwrap().stdout).unwrap().trim().into()
}

fn post(lab: &Lab, url: &str) -> bool {
    lab.run(
        Command::new("curl").args(["-fs", "--noproxy", "*", "--json", r#"{"run": 1, "percent": 1}"#, url]),
        "",
    )
    .is_ok()
}

#[test]
fn a_system_calls_home_for_its_own_install_whatever_is_down() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let (rack, mut agent) = SimRack::available(&lab, 4, json!({"overrides": {"0": {"stallInstall": true}}}));
    let [good, plain, broken, excused] = [0, 1, 2, 3].map(|index| rack.server(index));
    let demo = rack.image("demo");
    let listed = json!({"url": demo["url"], "checksum": format!("{}.sha256", demo["url"].as_str().unwrap())});
    for (host, image) in [(&good, listed), (&plain, rack.image("plain")), (&broken, rack.image("broken"))] {
        lab.patch("bmh", host, json!({"image": image}));
    }
    lab.patch(
        "bmh",
        &excused,
        json!({"image": {"url": demo["url"], "checksum": demo["checksum"], "cloudInit": false}}),
    );
    assert!(wait_booted(&lab, &plain, "Unknown", "NoCloudInit").contains("found no cloud-init"));
    assert!(wait_booted(&lab, &excused, "Unknown", "NoCloudInit").contains("cloudInit is false"));
    assert!(wait_booted(&lab, &broken, "False", "AwaitingCall").contains("deadline"));
    assert_eq!(call_url(&rack, 3), "");
    lab.patch("bmh", &plain, json!({"image": {"cloudInit": true}}));
    wait_booted(&lab, &plain, "False", "AwaitingCall");

    rack.wait_phase(0, Phase::Stalled);
    lab.coordinator.kill();
    rack.set(0, json!({"stallInstall": false}));
    rack.wait(0, "its call", |truth| truth.called_home);
    agent.kill();
    agent.start();
    lab.coordinator.start();
    wait_booted(&lab, &good, "True", "CalledHome");
    assert_eq!(lab.get("bmh", &good)["status"]["provisioning"]["image"], demo);

    // Half an hour passes, and the agent loses its store.
    let mut aged = record(&lab, &broken);
    aged["call"]["deadline"] = 1.into();
    lab.annotate("bmh", &broken, &format!("{RECORD}={aged}"));
    assert!(wait_booted(&lab, &broken, "False", "NoCall").contains("lcmctl console"));
    agent.stop();
    let _successor = rack.agent(&lab, "successor");
    let late = call_url(&rack, 2);
    wait_for("the late call to be taken", || post(&lab, &late).then_some(()));
    wait_booted(&lab, &broken, "True", "CalledHome");
    assert_eq!(condition(&lab.get("bmh", &good), "Booted")["reason"], "CalledHome");
    assert!(!post(&lab, &format!("{}/progress", late.replace("/call/", "/install/"))));

    let earlier = call_url(&rack, 0);
    lab.patch("bmh", &good, json!({"image": rack.image("broken")}));
    wait_booted(&lab, &good, "False", "AwaitingCall");
    assert!(!post(&lab, &earlier));
}

fn log(lab: &Lab, host: &str, token: &str) -> Result<String, String> {
    let mut command = Command::new(binary("lcmctl"));
    command.args(["host", "log", host, "--server=https://127.0.0.1:8443", "--token", token, "--ca"]);
    lab.run(command.arg(lab.ca_file()).env("NO_PROXY", "*"), "")
}

#[test]
fn a_failed_install_is_tried_three_times_and_its_log_is_kept() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&["--wipes-per-hour", "1"]);
    let (rack, mut agent) = SimRack::available(&lab, 3, json!({"overrides": {"0": {"corruptImage": true}}}));
    let [hopeless, unlucky, idle] = [0, 1, 2].map(|index| rack.server(index));
    lab.patch("bmh", &hopeless, json!({"image": rack.image("demo")}));

    // The one wipe that the limit allows covers both attempts.
    rack.install(&lab, 1, &unlucky);
    rack.set(1, json!({"corruptImage": true}));
    lab.patch("bmh", &unlucky, json!({"image": rack.image("other")}));
    assert!(lab.wait_reason("bmh", &unlucky, "Retrying").starts_with("attempt 2 of 3"));
    rack.set(1, json!({"corruptImage": false}));
    wait_booted(&lab, &unlucky, "True", "CalledHome");
    assert_eq!((rack.truth(1).image.as_deref(), rack.truth(1).installer_boots), (Some("other.raw.gz"), 3));

    let message = lab.wait_reason("bmh", &hopeless, "InstallerFailed");
    for part in ["attempt 3 of 3", &format!("lcmctl host log {hopeless}"), "rackwright.dev/retry"] {
        assert!(message.contains(part), "{message}");
    }
    lab.wait_converged("rack-1");
    assert_eq!(rack.wait(0, "no power", |truth| truth.power == Power::Off).installer_boots, 3);
    assert_eq!(record(&lab, &hopeless)["operation"]["retries"], 2);

    let admin = lab.admin_token();
    let failure = log(&lab, &hopeless, &admin).unwrap();
    assert!(failure.contains("failed: the image arrived with checksum"), "{failure}");
    assert!(!log(&lab, &unlucky, &admin).unwrap().contains("failed"));
    assert!(log(&lab, &idle, &admin).unwrap_err().contains("no installer has logged"));
    assert!(log(&lab, "absent", &admin).unwrap_err().contains("no such BareMetalHost"));
    lab.kubectl(&["create", "serviceaccount", "nobody"]);
    let nobody = lab.kubectl(&["create", "token", "nobody"]);
    assert!(log(&lab, &hopeless, &nobody).unwrap_err().contains("get baremetalhosts/log"));

    wait_for("a copy of the log", || {
        lab.list("configmap")
            .into_iter()
            .find(|map| map["data"]["log"].as_str().map(str::trim_end) == Some(&failure))
    });
    agent.kill();
    lab.coordinator.kill();
    lab.coordinator.start();
    lab.wait_ready();
    assert_eq!(log(&lab, &hopeless, &admin).unwrap(), failure);
}
