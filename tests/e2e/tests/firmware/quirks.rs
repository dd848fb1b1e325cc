//! The ways in which BMCs take, report and botch an update, with one server for each.

use std::{fs, process::Command};

use rackwright_e2e::{FACTORY, Lab, SimRack, condition, netns, overrides};
use rackwright_sim::{
    Power, Truth,
    firmware::{
        ApplyTime, ApplyTime::*, Behaviour, Behaviour::*, Component, Component::*, Image, Verdict, Way,
        Way::*,
    },
};
use serde_json::{Value, json};

use crate::{crowd::*, support::*};

#[derive(Debug)]
struct Case {
    traits: Value,
    component: Component,
    behaviour: Behaviour,
    /// Of the condition `Installing`, in the end or for as long as nobody helps.
    reason: &'static str,
    /// How the one image comes, if any does.
    sent: Option<(Way, Option<ApplyTime>)>,
}

/// The first cases, which the test sets up further.
const IPMI_ONLY: usize = 0;
const NEEDS_OFF: usize = 1;
const BAD_STORE: usize = 2;
const BAD_CACHE: usize = 3;
const STALE_JOB: usize = 4;
const BRICKED: usize = 5;
const OWN_JOB: usize = 6;

#[rustfmt::skip]
fn cases() -> Vec<Case> {
    let [multipart, pull, push] = [Multipart, SimpleUpdate, Push].map(|way| Some((way, Some(OnReset))));
    let (at_once, unstated) = (Some((Multipart, Some(Immediate))), Some((SimpleUpdate, None)));
    let cases = [
        (json!({"profile": "ipmiOnly"}), Bmc, Good, "NotUpdatable", None),
        (json!({"poweredOn": true, "flashNeedsPowerOff": true}), Bios, Good, "Succeeded", multipart),
        (json!({"poweredOn": true}), Bios, Good, "Succeeded", multipart),
        (json!({}), Bios, Good, "Succeeded", multipart),
        (json!({"profile": "dell", "staleJob": true}), Bios, Good, "BmcBusy", None),
        (json!({"poweredOn": true}), Bmc, Bricks, "BmcAway", at_once),
        (json!({"profile": "dell"}), Bios, Fails, "UpdateFailed", multipart),
        // The best way that works.
        (json!({"updateWays": ["simpleUpdate", "push"]}), Bios, Good, "Succeeded", pull),
        (json!({"updateWays": ["simpleUpdate", "push"], "transferProtocols": ["TFTP"]}), Bios, Good, "Succeeded", push),
        (json!({"unlicensed": ["multipart"]}), Bios, Good, "Succeeded", pull),
        (json!({"unlicensed": ["multipart", "simpleUpdate"]}), Bios, Good, "Succeeded", push),
        (json!({"unlicensed": ["multipart", "simpleUpdate", "push"]}), Bios, Good, "NotUpdatable", None),
        (json!({"updateWays": []}), Bios, Good, "NotUpdatable", None),
        // No chunks, and no more than it takes.
        (json!({"profile": "dell"}), Bios, Good, "Succeeded", multipart),
        (json!({"profile": "openbmc", "refuseChunked": true}), Bios, Good, "Succeeded", push),
        (json!({"maxImageBytes": 65_536}), Bios, Good, "PackageRefused", None),
        // The apply time, and the one boot that it leads to.
        (json!({"applyTimes": ["Immediate"], "poweredOn": true}), Bios, Good, "Succeeded", at_once),
        (json!({"profile": "hpe"}), Bios, Good, "Succeeded", unstated),
        (json!({"profile": "supermicro"}), Bmc, Good, "Succeeded", at_once),
        // Only a task that was found and read can tell of a failure.
        (json!({"taskLink": "location"}), Bios, Fails, "UpdateFailed", multipart),
        (json!({"taskLink": "body"}), Bios, Fails, "UpdateFailed", multipart),
        (json!({"taskLink": "none"}), Bios, Good, "Succeeded", multipart),
        (json!({"taskLink": "none"}), Bios, Fails, "OutcomeUnknown", multipart),
        (json!({"finishedTasks": "monitorGone"}), Bios, Fails, "UpdateFailed", multipart),
        (json!({"finishedTasks": "gone"}), Bios, Good, "Succeeded", multipart),
        (json!({"finishedTasks": "gone"}), Bios, Fails, "OutcomeUnknown", multipart),
        (json!({"criticalCompletion": true}), Bios, Fails, "UpdateFailed", multipart),
        // A task that waits has not failed. Nor is it over because its link was lost and `bootSeconds` have passed.
        (json!({"queueMs": 15_000}), Bios, Good, "Succeeded", multipart),
        (json!({"loseUpdateReply": true, "queueMs": 30_000}), Bios, Good, "Succeeded", multipart),
        (json!({"loseUpdateReply": true, "profile": "dell"}), Bios, Good, "Succeeded", multipart),
        (json!({"loseUpdateReply": true, "profile": "hpe"}), Bmc, Good, "Succeeded", unstated),
        // Only the running version proves success.
        (json!({}), Bios, KeepsOld, "VersionUnchanged", multipart),
        (json!({"profile": "dell"}), Bmc, KeepsOld, "VersionUnchanged", at_once),
        // It comes back, and goes again.
        (json!({"profile": "hpe", "poweredOn": true, "bmcRestartMs": 2000}), Bmc, Good, "Succeeded", unstated),
        (json!({"flapRequests": 8, "poweredOn": true, "bmcRestartMs": 2000}), Bmc, Good, "Succeeded", at_once),
    ];
    cases.map(|(traits, component, behaviour, reason, sent)| Case { traits, component, behaviour, reason, sent }).into()
}

/// Each server has an image of its own.
fn version(index: usize) -> String {
    format!("3.{index}.0")
}

fn image_of(index: usize, case: &Case) -> Image {
    let profile = case.traits["profile"].as_str().unwrap_or("generic");
    Image { behaviour: case.behaviour, ..image(profile, case.component, &version(index)) }
}

/// Asks for all these installs with one kubectl.
fn ask(lab: &Lab, machines: &[String], images: &[Image], request: &str) {
    let manifest = |(name, image): (_, &Image)| {
        json!({"apiVersion": "lifecycle.ironcore.dev/v1alpha1", "kind": "Machine",
            "metadata": {"name": name, "annotations": {"rackwright.dev/install": request}},
            "spec": {"packages": [{"name": image.component, "version": image.version}]}})
    };
    let items: Value = machines.iter().zip(images).map(manifest).collect();
    let mut kubectl = Command::new("kubectl");
    // Only the merged object is whole, and the API server validates that.
    kubectl.args(["apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-"]);
    lab.run(&mut kubectl, &json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()).unwrap();
}

fn damaged(image: &Image) -> Vec<u8> {
    let mut bytes = image.bytes().unwrap();
    bytes[9000] ^= 1;
    bytes
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn each_quirk_gets_one_image_at_most_and_a_truthful_end() {
    if !netns::enter() {
        return;
    }
    let (lab, cases) = (Lab::start(&["--concurrent-flashes=64"]), cases());
    let settings =
        json!({"ipmiPort": 623, "overrides": overrides(cases.iter().map(|case| case.traits.clone()))});
    let rack = SimRack::new(&lab, 1, cases.len() as u32, settings);
    rack.declare(&lab, "Automatic");
    lab.patch("rack", &rack.name, json!({"limits": {"concurrentFlashes": 64}}));
    let filter = |index| {
        let (protocol, port) = if index == IPMI_ONLY { ("IPMI", 623) } else { ("Redfish", 8444) };
        json!({"addressRange": format!("127.1.1.{}", 10 + index), "protocol": protocol, "port": port,
            "defaultCredentials": [{"username": FACTORY.0, "password": FACTORY.1}]})
    };
    let filters = json!({"macPrefixes": (0..cases.len()).map(filter).collect::<Value>()});
    lab.apply_secret("rack-1-filters", json!({"macPrefixes.yaml": filters.to_string()}));
    let mut agent = agent(&lab, &rack, "agent");

    let images: Vec<Image> = cases.iter().enumerate().map(|(index, case)| image_of(index, case)).collect();
    publish(&lab, &images[IPMI_ONLY + 1..]);
    let (index, entry) =
        (lab.path("rack-1-disks/repository/index.yaml"), json!(version(NEEDS_OFF)).to_string());
    let listed = fs::read_to_string(&index).unwrap();
    fs::write(index, listed.replace(&entry, &format!(r#"{entry},"powerOff":true"#))).unwrap();
    catalog(&lab, "all", "index.yaml");
    wait_scanned(&lab, cases.len());
    // Its inspection boots it.
    lab.wait_reason("bmh", &rack.server(IPMI_ONLY as u32), "Available");
    let before = rack.truths();
    let names: Vec<String> = before.iter().map(|truth| truth.uuid.to_string()).collect();
    let running = before.iter().filter(|truth| truth.power == Power::On).map(|truth| truth.uuid.to_string());
    patch_all(&lab, "oob", &running.collect::<Vec<_>>(), json!({"spec": {"approved": true}}));

    // Without consent the package gets as far as the coordinator's store.
    ask(&lab, &names[BAD_STORE..=BAD_STORE], &images[BAD_STORE..=BAD_STORE], "now");
    wait_install(&lab, &names[BAD_STORE], "AwaitingConsent");
    let spoilt =
        [("cluster/firmware/sha256", BAD_STORE), ("agent-state/images", BAD_CACHE)].map(|(folder, index)| {
            let path = lab.path(folder).join(digest(&images[index].bytes().unwrap()));
            fs::write(&path, damaged(&images[index])).unwrap();
            (path, index)
        });
    ask(&lab, &names, &images, "allow-reboot");

    let views = settle(&lab, &rack, &cases, |view| view.reason() == view.case.reason);
    let check = |what, holds: &dyn Fn(&View<Case>) -> bool| complaints(&views, what, holds);
    let start = |truth: &Truth| &before[truth.index as usize];
    let failures = [
        check("its reason", &|view| view.reason() == view.case.reason),
        check("one sound image, sent in its way", &|View { case, truth, .. }| {
            let sent = truth.firmware.images.iter().map(|image| (image.way, image.apply_time));
            sent.eq(case.sent) && truth.firmware.images.iter().all(|image| image.verdict == Verdict::Valid)
        }),
        check("no refusal but one for each missing licence", &|View { case, truth, .. }| {
            let refused: Vec<Value> = truth.firmware.refusals.iter().map(|(way, _)| json!(way)).collect();
            refused == case.traits["unlicensed"].as_array().cloned().unwrap_or_default()
        }),
        check("success and compliance exactly if the version runs", &|view| {
            let runs =
                view.truth.firmware.running[&view.case.component] == version(view.truth.index as usize);
            let is_compliant = condition(&view.machine, "UpToDate")["status"] == "True";
            (view.reason() == "Succeeded", is_compliant) == (runs, runs)
        }),
        check("no interruption, and the power as it was", &|View { truth, .. }| {
            truth.firmware.interruptions.is_empty() && truth.power == start(truth).power
        }),
        check("a boot only for a host's image that was sent", &|View { case, truth, .. }| {
            let boots = truth.boots - start(truth).boots;
            match (case.component, case.sent, case.reason) {
                (Bmc, ..) | (_, None, _) => boots == 0,
                (.., "Succeeded") => boots == 1,
                _ => boots <= 1,
            }
        }),
        check("no failed login and no leaked session", &|View { truth, .. }| {
            truth.failed_logins == 0
                && truth.sessions <= 1
                && truth.accounts.iter().all(|account| !account.locked)
        }),
    ]
    .concat();
    assert!(failures.is_empty(), "{failures}");

    let scanned = &views[IPMI_ONLY].machine["status"]["installedPackages"];
    assert!(scanned[0]["name"] == "bmc" && scanned[0]["version"] != "" && scanned[1].is_null(), "{scanned}");
    for (path, index) in spoilt {
        assert!(fs::read(&path).unwrap() == images[index].bytes().unwrap(), "{path:?} was not replaced");
    }
    assert!(views[BRICKED].truth.firmware.bricked && !views[BRICKED].has_ended());
    let jobs = &views[STALE_JOB].truth.tasks;
    let stale = jobs.iter().find(|job| job.stale && !job.deleted).expect("another's job was removed");
    assert!(installing(&views[STALE_JOB].machine)["message"].as_str().unwrap().contains(&stale.id));
    let jobs = &views[OWN_JOB].truth.tasks;
    assert!(jobs.len() == 1 && jobs[0].deleted, "its own failed job was left: {jobs:?}");

    agent.stop();
    assert!(rack.truths().iter().all(|truth| truth.sessions == 0));
}
