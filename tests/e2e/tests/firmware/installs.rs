use std::fs;

use rackwright_e2e::{Lab, SimRack, condition, netns, wait_until};
use rackwright_sim::{
    Phase, Power,
    firmware::{Component::*, Image, peak_flashing},
};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn vendors_catalogues_and_uploads_are_installed_on_request_and_bad_packages_reach_no_bmc() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&["--concurrent-flashes=2"]);
    let overrides = json!({"0": {"profile": "dell"}, "1": {"profile": "hpe"}, "2": {"profile": "dell"},
        "3": {"profile": "dell", "model": "FS-2200"}, "4": {"profile": "hpe"}, "5": {"profile": "openbmc"}});
    let rack = SimRack::new(&lab, 1, 6, json!({"overrides": overrides}));
    rack.declare(&lab, "Automatic");
    let _agent = agent(&lab, &rack, "agent");
    let [dell, hpe, corrupt, other_model, truncated, uploaded] =
        [0, 1, 2, 3, 4, 5].map(|index| rack.server(index));
    let (damaged, cut) = (image("dell", Bios, "3.0.0"), image("hpe", Bios, "3.0.0"));
    let needy = Image { oldest: Some("1.13.0".into()), ..image("hpe", Bmc, "2.0.0") };
    let good = [image("dell", Bios, "2.5.0"), image("dell", Bmc, "2.0.0"), image("dell", Nic, "23.0.1")];
    publish(&lab, &[&good[..], &[image("hpe", Bmc, "1.13.0"), needy, damaged.clone(), cut.clone()]].concat());
    let file =
        |folder, image: &Image| lab.path(&format!("rack-1-disks/repository/{folder}/{}", image.filename()));
    let mut bytes = damaged.bytes().unwrap();
    bytes[9000] ^= 1;
    fs::write(file("dell", &damaged), bytes).unwrap();
    fs::write(file("hpe", &cut), &cut.bytes().unwrap()[..9000]).unwrap();
    catalog(&lab, "dell", "Catalog.xml.gz");
    catalog(&lab, "hpe", "hpe/fwrepodata/fwrepo.json");
    wait_scanned(&lab, 6);

    let type_of =
        |machine| lab.get("machine", machine)["spec"]["machineTypeRef"]["name"].as_str().unwrap().to_owned();
    assert!(type_of(&dell) == type_of(&corrupt) && type_of(&dell) != type_of(&other_model));
    let offered = json!([{"name": "bios", "versions": ["3.0.0", "2.5.0"]}, {"name": "bmc", "versions": ["2.0.0"]},
        {"name": "nic-figment-n25", "versions": ["23.0.1"]}]);
    lab.wait("machinetype", &type_of(&dell), "packages", |kind| {
        kind["status"]["availablePackages"] == offered
    });

    // Drift shows, and a request that means nothing does nothing.
    lcmctl(&lab, &format!("groups add {} all --all bios=2.5.0 bmc=1.0.0", type_of(&dell))).unwrap();
    install(&lab, &dell, &[("bmc", "2.0.0"), ("nic-figment-n25", "23.0.1")], "false");
    let machine = lab.wait("machine", &dell, "drift", |machine| {
        machine["status"]["drift"][2].is_object() && machine["metadata"]["annotations"].is_null()
    });
    assert_eq!(
        machine["status"]["drift"][0],
        json!({"name": "bios", "installed": "2.4.1", "desired": "2.5.0"})
    );
    assert!(lcmctl(&lab, "compliance --behind").unwrap().contains("Drifted"));
    assert!(rack.truths().iter().all(|server| server.firmware.images.is_empty()));

    let bios = image("openbmc", Bios, "2.5.0");
    bios.write(&lab.path("bios.bin")).unwrap();
    let upload = format!(
        "package upload bios.bin --machine-type {} --package bios --version 2.5.0",
        type_of(&uploaded)
    );
    lcmctl(&lab, &upload).unwrap();
    install(&lab, &uploaded, &[("bios", "2.5.0")], "now");
    install(&lab, &hpe, &[("bmc", "2.0.0")], "now");
    install(&lab, &corrupt, &[("bios", "3.0.0"), ("bmc", "2.0.0")], "now");
    install(&lab, &truncated, &[("bios", "3.0.0")], "now");
    install(&lab, &other_model, &[("bios", "2.5.0")], "now");
    lcmctl(&lab, &format!("install {dell}")).unwrap();
    lcmctl(&lab, &format!("install {dell} --wait=10m")).unwrap();

    wait_install(&lab, &uploaded, "Succeeded");
    assert_eq!(wait_install(&lab, &hpe, "Succeeded"), "installed bmc 1.13.0, bmc 2.0.0");
    let versions = |index| {
        let images = rack.truth(index).firmware.images;
        images.into_iter().map(|received| received.image.unwrap().version).collect::<Vec<_>>()
    };
    assert_eq!(
        (versions(0), versions(1)),
        (["2.0.0", "2.5.0", "23.0.1"].map(String::from).into(), vec!["1.13.0".to_owned(), "2.0.0".into()])
    );
    assert_eq!((rack.truth(1).boots, rack.truth(5).firmware.running[&Bios].as_str()), (0, "2.5.0"));
    assert!(peak_flashing(&rack.truths()) <= 2);
    let machine = lab.get("machine", &dell);
    assert_eq!(condition(&machine, "UpToDate")["status"], "True");
    assert_eq!(machine["spec"]["packages"].as_array().unwrap().len(), 2);

    assert!(wait_install(&lab, &other_model, "PackageUnavailable").contains("FS-2200"));
    for machine in [&corrupt, &truncated] {
        let ended =
            lab.wait("machine", machine, "its end", |machine| installing(machine)["status"] == "False");
        assert!(
            installing(&ended)["message"].as_str().unwrap().contains("FirmwarePackage"),
            "{}",
            installing(&ended)
        );
    }
    // Nor does the other model's type get it a package.
    lab.patch("machine", &other_model, json!({"machineTypeRef": {"name": type_of(&dell)}}));
    lab.annotate("machine", &other_model, "rackwright.dev/install=now");
    wait_install(&lab, &other_model, "WrongModel");
    assert!((2..5).all(|index| versions(index).is_empty()));

    // The iLO's decorated version is no drift, and a lost status or record flashes nothing.
    lab.lose_status("machine", &hpe);
    lab.annotate("machine", &hpe, "rackwright.dev/progress-");
    lab.annotate("machine", &hpe, "rackwright.dev/install=now");
    wait_install(&lab, &hpe, "NothingToDo");

    rack.set(5, json!({"versions": {"nic": "9.9.9"}}));
    lcmctl(&lab, &format!("scan {uploaded} --wait")).unwrap();
    assert!(lab.get("machine", &uploaded)["status"]["installedPackages"].to_string().contains("9.9.9"));

    // At rest nothing is written: a later write's version is all that moves.
    let written = || lab.resource_versions("machines,machinetypes,fwpackage,fwcatalog");
    lab.wait_converged(&rack.name);
    let (before, requests) = (written(), rack.truth(0).requests);
    rack.wait(0, "the next poll", |server| server.requests > requests);
    assert_eq!((written(), versions(1).len()), (before, 2));
}

#[test]
fn only_approved_servers_are_flashed_and_claimed_ones_reboot_only_by_leave() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let settings = json!({"defaults": {"profile": "dell"}, "overrides": {"4": {"poweredOn": true}}});
    let rack = SimRack::new(&lab, 1, 7, settings);
    rack.declare(&lab, "Automatic");
    lab.patch("rack", &rack.name, json!({"limits": {"concurrentFlashes": 8}}));
    let _agent = agent(&lab, &rack, "agent");
    publish(&lab, &[image("dell", Bios, "2.5.0"), image("dell", Bmc, "2.0.0")]);
    catalog(&lab, "dell", "Catalog.xml.gz");
    wait_scanned(&lab, 7);
    let [consenting, windowed, staged, cancelled, found_on, protected, busy] =
        [0, 1, 2, 3, 4, 5, 6].map(|index| rack.server(index));
    let bios = [("bios", "2.5.0")];
    for (index, host) in (0..).zip([&consenting, &windowed, &staged, &cancelled]) {
        claim(&lab, host);
        rack.wait(index, "its boot", |server| server.boots == 1);
    }
    lab.annotate("oob", &protected, "rackwright.dev/protected=true");
    lab.wait("machine", &protected, "protection", |machine| {
        condition(machine, "Ready")["reason"] == "Protected"
    });
    lab.patch("machine", &windowed, json!({"maintenanceWindows": window(false)}));
    lab.patch("machine", &staged, json!({"maintenanceWindows": window(true)}));
    [2, 6].into_iter().for_each(|index| rack.set(index, json!({"holdAt": ["running"]})));
    install(&lab, &consenting, &[("bios", "2.5.0"), ("bmc", "2.0.0")], "now");
    for machine in [&windowed, &staged, &cancelled, &found_on, &protected, &busy] {
        install(&lab, machine, &bios, "now");
    }

    for (machine, reason) in [
        (&consenting, "AwaitingConsent"),
        (&windowed, "AwaitingWindow"),
        (&cancelled, "AwaitingConsent"),
        (&found_on, "NotApproved"),
        (&protected, "Protected"),
    ] {
        wait_install(&lab, machine, reason);
    }
    lab.patch("oob", &found_on, json!({"approved": true}));
    wait_install(&lab, &found_on, "AwaitingConsent");
    lab.annotate("machine", &cancelled, "rackwright.dev/install=cancel");
    wait_install(&lab, &cancelled, "Cancelled");
    lab.annotate("machine", &protected, "rackwright.dev/abandon=true");
    wait_install(&lab, &protected, "Abandoned");
    // The BMC's own image needed no reboot.
    assert_eq!((rack.truth(0).firmware.running[&Bmc].as_str(), rack.truth(0).boots), ("2.0.0", 1));
    assert!([1, 3, 4, 5].into_iter().all(|index| rack.truth(index).firmware.images.is_empty()));

    // The window closes in mid-flash, and an OS install is asked for in another.
    [2, 6]
        .into_iter()
        .for_each(|index| drop(rack.wait(index, "its flash", |server| server.firmware.held.is_some())));
    lab.patch("machine", &staged, json!({"maintenanceWindows": window(false)}));
    lab.patch("bmh", &busy, json!({"image": rack.image("demo")}));
    lab.wait_reason("bmh", &busy, "FlashRunning");
    lab.patch("machine", &busy, json!({"maintenanceWindows": window(true)}));
    let is_current =
        |machine: Value| installing(&machine)["observedGeneration"] == machine["metadata"]["generation"];
    wait_until("the new windows", || {
        [&staged, &busy].iter().all(|name| is_current(lab.get("machine", name)))
    });
    lab.wait("rack", &rack.name, "the Plan", |rack| {
        rack["status"]["acceptedGeneration"] == rack["status"]["plan"]["generation"]
    });
    [2, 6].into_iter().for_each(|index| rack.set(index, json!({"holdAt": []})));
    assert!(wait_install(&lab, &staged, "Staged").contains("window opens"));
    assert_eq!((rack.truth(2).boots, rack.truth(2).firmware.running[&Bios].as_str()), (1, "2.4.1"));

    rack.set(2, json!({"reboot": true}));
    lab.patch("machine", &windowed, json!({"maintenanceWindows": window(true)}));
    lcmctl(&lab, &format!("install {consenting} --allow-reboot --wait=10m")).unwrap();
    for (index, machine) in (0..).zip([&consenting, &windowed, &staged]) {
        wait_install(&lab, machine, "Succeeded");
        let server = rack.truth(index);
        assert_eq!(
            (server.boots, server.power, server.firmware.flashes_of(Bios, "2.5.0")),
            (2, Power::On, 1)
        );
    }
    wait_install(&lab, &busy, "Succeeded");
    lab.wait_reason("bmh", &busy, "Provisioned");
    rack.wait_phase(6, Phase::Os);
    assert!(rack.truths().iter().all(|server| server.firmware.interruptions.is_empty()));
}
