//! The recorded trees of real BMCs. They hold no writes, so these tests show what is sent, not its effect.

use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
use rackwright_bmc::{BootDevice, PowerAction, probe};
use rackwright_protocol::{
    bmc::{BootMode, Credentials, Led, Power},
    hardware::MAX_TEXT,
    health::Severity,
};
use serde_json::{Value, json};

use crate::{
    recorded::{load, serve, writes},
    server::{Answer, Server},
};

#[tokio::test]
async fn every_recording_gives_its_expected_values() {
    let Some(Value::Object(expected)) = load("expected") else { return };
    assert!(expected.len() >= 8);
    for (name, expected) in expected {
        let server = serve(&name).await.unwrap();
        let mut bmc = server.login().await;
        let systems = bmc.systems().await.unwrap();
        assert_eq!(systems.len(), expected["systems"].as_array().unwrap().len(), "{name}");
        for (system, wanted) in systems.iter().zip(expected["systems"].as_array().unwrap()) {
            assert_eq!(&bmc.state(&system.path).await.unwrap(), system);
            let (identity, hardware) = (&system.identity, bmc.hardware(&system.path).await.unwrap());
            let mut macs: Vec<_> = hardware.nics.iter().map(|nic| nic.mac).collect();
            macs.sort();
            let found = json!({
                "path": system.path, "manufacturer": identity.manufacturer, "model": identity.model,
                "serial": identity.serial, "sku": identity.sku, "uuid": identity.uuid, "power_state": system.power,
                "bios_version": hardware.bios_version, "bmc_firmware_version": hardware.bmc_version,
                "host_nic_macs": macs,
            });
            for (key, found) in found.as_object().unwrap() {
                let wanted = match wanted[key].as_str().map(str::trim) {
                    Some("" | "To be filled by O.E.M.") => Value::Null,
                    Some(uuid) if key == "uuid" => uuid.to_lowercase().into(),
                    _ => wanted[key].clone(),
                };
                assert_eq!(*found, wanted, "{name}: {key}");
            }
            assert!(hardware.cpu.threads.is_some() && hardware.memory_mebibytes.is_some(), "{name}");
        }
        let rules = bmc.password_rules().await.unwrap().unwrap();
        let limit = |key: &str| expected["accounts"][key].as_u64().filter(|n| *n > 0).map(|n| n as u16);
        assert_eq!(
            (rules.min_length, rules.max_length),
            (limit("min_password_length"), limit("max_password_length"))
        );
        assert!(writes(&server).is_empty(), "{name}");
    }
}

#[tokio::test]
async fn processors_memory_and_disks_are_read() {
    for (name, threads, gibibytes, disks, bytes) in [
        ("dell-r750-idrac9", 72, 128, 2, 1_920_383_410_176),
        ("dmtf-rackmount1", 16, 96, 2, 8_000_000_000_000),
        ("lenovo-sr670v2-xcc", 128, 1024, 4, 960_000_000_000),
        ("supermicro-sys821ge", 128, 2048, 8, 7_681_501_126_656),
    ] {
        let Some(server) = serve(name).await else { return };
        let mut bmc = server.login().await;
        let path = bmc.systems().await.unwrap().remove(0).path;
        let hardware = bmc.hardware(&path).await.unwrap();
        assert_eq!(
            (hardware.cpu.arch.as_deref(), hardware.cpu.threads),
            (Some("x86_64"), Some(threads)),
            "{name}"
        );
        assert_eq!(hardware.memory_mebibytes, Some(gibibytes * 1024), "{name}");
        assert_eq!((hardware.disks.len(), hardware.disks[0].size_bytes), (disks, Some(bytes)), "{name}");
    }
}

#[tokio::test]
async fn spare_images_and_a_neighbours_firmware_are_left_out() {
    // The members of each inventory, less those that do not run on its first host.
    for (name, count, running, spare) in [
        ("dell-r750-idrac9", 23 - 4 - 2, "BIOS=1.13.2", "BIOS=1.6.5"),
        ("hpe-cray-ex425", 11 - 3 - 1, "Node0.BIOS=", "Node1."),
        ("hpe-dl385-ilo5", 48 - 1, "System ROM=A42", "Redundant"),
        ("lenovo-sr670v2-xcc", 43 - 3, "Firmware:UEFI=22J-1.51", "-*"),
        ("nvidia-dgx-h100-ami", 66, "HGX_FW_FPGA_0=2.37", "Backup"),
        ("supermicro-sys821ge", 106 - 7, "HGX_FW_FPGA_0=2.11", "Golden"),
    ] {
        let Some(server) = serve(name).await else { return };
        let mut bmc = server.login().await;
        let path = bmc.systems().await.unwrap().remove(0).path;
        let firmware = bmc.firmware(&path).await.unwrap().into_iter();
        let lines: Vec<_> =
            firmware.map(|it| format!("{}={}", it.name, it.version.unwrap_or_default())).collect();
        assert_eq!(lines.len(), count, "{name}: {lines:?}");
        assert!(lines.iter().any(|line| line.starts_with(running)), "{name}: {lines:?}");
        assert!(!lines.iter().any(|line| line.contains(spare)), "{name}: {lines:?}");
    }
}

#[tokio::test]
async fn each_recording_is_sent_a_reset_type_that_it_lists() {
    let Some(Value::Object(expected)) = load("expected") else { return };
    for (name, expected) in expected {
        let server = serve(&name).await.unwrap();
        let (mut bmc, system) = (server.login().await, &expected["systems"][0]);
        let path = system["path"].as_str().unwrap();
        bmc.set_power(path, PowerAction::Shutdown).await.unwrap();
        let sent = writes(&server).remove(0).body["ResetType"].take();
        assert!(system["reset_types"].as_array().unwrap().contains(&sent), "{name}");
        assert!(sent == "GracefulShutdown" || sent == "Off", "{name}: {sent}");
        assert_eq!(bmc.state(path).await.unwrap().power, Some(Power::On));
    }
}

#[tokio::test]
async fn the_disk_override_keeps_to_the_listed_values() {
    for (name, target, duration) in [
        ("dell-r750-idrac9", "Hdd", "Continuous"),
        ("lenovo-sr670v2-xcc", "Hdd", "Once"),
        ("supermicro-x10sdv", "UefiHdd", "Continuous"),
    ] {
        let Some(server) = serve(name).await else { return };
        let mut bmc = server.login().await;
        let path = bmc.systems().await.unwrap().remove(0).path;
        bmc.set_boot(&path, BootDevice::Disk, BootMode::Uefi).await.unwrap();
        let boot = writes(&server).remove(0).body["Boot"].take();
        assert_eq!(
            [&boot["BootSourceOverrideTarget"], &boot["BootSourceOverrideEnabled"]],
            [target, duration]
        );
    }
}

#[tokio::test]
async fn an_idrac_gets_its_account_in_the_first_free_slot() {
    let Some(server) = serve("dell-r750-idrac9").await else { return };
    let slots = server.state().tree.clone();
    server.login().await.ensure_account(&Credentials::new("metal", "pw")).await.unwrap();
    let patch = writes(&server).pop().unwrap();
    assert!(slots[&patch.path]["UserName"] == "" && slots[&patch.path]["Id"] != "1", "{}", patch.path);
    assert_eq!(
        patch.body,
        json!({"UserName": "metal", "Password": "pw", "RoleId": "Administrator", "Enabled": true})
    );
}

#[tokio::test]
async fn vendors_gpus_and_health_are_read() {
    use Severity::{Critical, Ok};
    for (name, vendor, has_uuid, gpus, overall, sensors, first, watts) in [
        ("dell-r750-idrac9", Some("Dell"), false, 0, Critical, 4, Some(26), Some(252)),
        ("dmtf-rackmount1", None, true, 0, Severity::Warning, 2, Some(41), Some(344)),
        ("hpe-cray-ex425", None, false, 0, Ok, 18, Some(46), None),
        ("hpe-dl385-ilo5", Some("HPE"), true, 0, Critical, 47, Some(20), Some(531)),
        ("lenovo-sr670v2-xcc", Some("Lenovo"), true, 8, Ok, 14, Some(19), Some(708)),
        ("nvidia-dgx-h100-ami", Some("AMI"), true, 8, Ok, 107, Some(29), None),
        ("supermicro-sys821ge", Some("Supermicro"), true, 8, Ok, 36, Some(29), Some(2161)),
        ("supermicro-x10sdv", None, true, 0, Ok, 0, None, None),
    ] {
        let Some(server) = serve(name).await else { return };
        let found = probe(server.endpoint).await.unwrap();
        assert_eq!((found.vendor.as_deref(), found.uuid.is_some()), (vendor, has_uuid), "{name}");
        let mut bmc = server.login().await;
        let path = bmc.systems().await.unwrap().remove(0).path;
        let hardware = bmc.hardware(&path).await.unwrap();
        assert_eq!(hardware.gpus.len(), gpus, "{name}");
        assert!(gpus == 0 || hardware.cpu.sockets == Some(2), "{name}");
        assert!(hardware.gpus.iter().all(|gpu| gpu.vendor.as_ref().unwrap().starts_with("NVIDIA")));

        server.state().log.clear();
        let health = bmc.health(&path).await.unwrap();
        assert!(server.state().log.len() <= 5, "{name}");
        let read = (health.overall, health.temperatures.len(), health.power_watts);
        assert_eq!(read, (Some(overall), sensors, watts), "{name}: {health:?}");
        assert_eq!(health.temperatures.first().map(|(_, it)| *it), first.map(|it| it * 1000), "{name}");
        assert_eq!(health.complaints.is_empty(), overall == Ok, "{name}");
    }
}

#[tokio::test]
async fn the_led_the_hardware_log_and_ntp_are_found() {
    for (name, has_led, log, has_ntp) in [
        ("dell-r750-idrac9", true, "/sel/entries", true),
        ("dmtf-rackmount1", true, "/437xr1138r2/logservices/log1/entries", false),
        ("hpe-cray-ex425", false, "/sel/entries", true),
        ("hpe-dl385-ilo5", true, "/iml/entries", false),
        ("lenovo-sr670v2-xcc", true, "/platformlog/entries", true),
        ("nvidia-dgx-h100-ami", true, "/bmc/logservices/sel/entries", true),
        ("supermicro-sys821ge", true, "/systems/1/logservices/log1/entries", true),
        ("supermicro-x10sdv", true, "/systems/1/logservices/log1/entries", false),
    ] {
        let Some(server) = serve(name).await else { return };
        let mut bmc = server.login().await;
        let system = bmc.systems().await.unwrap().remove(0);
        assert_eq!(system.led, has_led.then_some(Led::Off), "{name}");
        assert_eq!(bmc.set_led(&system.path, Led::On).await.is_ok(), has_led, "{name}");
        assert_eq!(bmc.state(&system.path).await.unwrap().led, has_led.then_some(Led::On), "{name}");
        // The entries themselves were not recorded.
        assert_eq!(bmc.log(&system.path).await, Ok(Vec::new()), "{name}");
        let asked = server.state().log.last().unwrap().path.clone();
        assert!(asked.ends_with(log), "{name}: {asked}");
        assert_eq!(bmc.set_ntp(&["ntp.example".into()]).await.is_ok(), has_ntp, "{name}");
    }
}

/// Replaces about one value in ten.
fn damage(value: &mut Value, dice: &mut impl Iterator<Item = u8>) {
    let odd = [
        json!(null),
        json!(-1),
        json!(1e300),
        json!(u64::MAX),
        json!(u32::MAX),
        json!(""),
        json!("\u{1b}ü/".repeat(99)),
        json!([]),
        json!([[null], 1]),
        json!({"@odata.id": "/redfish/v1/Systems"}),
    ];
    match (odd.get(usize::from(dice.next().unwrap() % 100)), value) {
        (Some(odd), value) => *value = odd.clone(),
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| damage(item, dice)),
        (_, Value::Object(fields)) => fields.values_mut().for_each(|field| damage(field, dice)),
        _ => {}
    }
}

#[tokio::test]
async fn no_damaged_body_panics_or_lets_raw_text_through() {
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut runner = TestRunner::new_with_rng(Config::default(), rng);
    let mut inventories = 0;
    for name in ["dmtf-rackmount1", "hpe-cray-ex425", "supermicro-x10sdv"] {
        for _ in 0..20 {
            let Some(server) = serve(name).await else { return };
            let mut bmc = server.login().await;
            let path = bmc.systems().await.unwrap().remove(0).path;
            let dice = prop::collection::vec(any::<u8>(), 1009).new_tree(&mut runner).unwrap().current();
            let mut dice = dice.into_iter().cycle();
            server.rule(move |request, tree| {
                let mut body = tree.get(&request.path)?.clone();
                damage(&mut body, &mut dice);
                Some(Answer::json(200, &body))
            });
            let hardware = bmc.hardware(&path).await;
            inventories += usize::from(hardware.is_ok());
            if let Some(version) = hardware.as_ref().ok().and_then(|hardware| hardware.bios_version.as_ref())
            {
                assert!(version.chars().count() <= MAX_TEXT);
            }
            let outcomes = (
                (hardware, bmc.systems().await, bmc.firmware(&path).await, bmc.password_rules().await),
                (bmc.health(&path).await, bmc.log(&path).await, bmc.set_led(&path, Led::On).await),
                (
                    bmc.set_ntp(&["a".into()]).await,
                    bmc.restart(&path, false).await,
                    bmc.disable_account("root").await,
                ),
                (bmc.scan(&path).await, bmc.plan_update(&path, "bios", 1).await, bmc.is_updating().await),
                (
                    bmc.set_bios(&path, &[("BootMode".into(), "1".into())]).await,
                    bmc.restart_manager(&path).await,
                ),
                bmc.set_power(&path, PowerAction::ForceOff).await,
                bmc.set_boot(&path, BootDevice::Disk, BootMode::Uefi).await,
                bmc.ensure_account(&Credentials::new("metal", "pw")).await,
            );
            assert!(!format!("{outcomes:?}").contains("\\u{1b}"), "{outcomes:?}");
        }
    }
    assert!(inventories > 30, "the damage is too heavy to reach the parsers");
}

#[tokio::test]
async fn an_image_goes_to_an_optical_slot_in_the_way_that_it_offers() {
    const URL: &str = "http://127.0.0.1:1/a.iso";
    const ACTION: &str = "/actions/virtualmedia.insertmedia";
    for (name, expected) in [
        ("dell-r750-idrac9", Some(("POST", "systems/system.embedded.1/virtualmedia/1"))),
        ("hpe-dl385-ilo5", Some(("POST", "managers/1/virtualmedia/2"))),
        ("lenovo-sr670v2-xcc", Some(("PATCH", "systems/1/virtualmedia/ext1"))),
        ("supermicro-sys821ge", Some(("POST", "managers/1/virtualmedia/virtualmedia1"))),
        ("dmtf-rackmount1", Some(("PATCH", "systems/437xr1138r2/virtualmedia/cd1"))),
        ("supermicro-x10sdv", None),
        ("nvidia-dgx-h100-ami", None),
        ("hpe-cray-ex425", None),
    ] {
        let Some(server) = serve(name).await else { return };
        server.rule(|request, tree| {
            let slot = tree.get_mut(request.path.strip_suffix(ACTION)?)?;
            (slot["Inserted"], slot["Image"]) = (json!(true), request.body["Image"].clone());
            Some(Answer::status(204))
        });
        let mut bmc = server.login().await;
        let path = bmc.systems().await.unwrap().remove(0).path;
        let outcome = bmc.set_media(&path, Some(URL)).await;
        let Some((method, slot)) = expected else {
            assert!(matches!(outcome, Err(rackwright_bmc::Error::Unsupported(_))), "{name}: {outcome:?}");
            continue;
        };
        assert_eq!((outcome, writes(&server).pop().unwrap().method.as_str()), (Ok(()), method), "{name}");
        assert_eq!(server.get(&format!("/redfish/v1/{slot}"))["Image"], URL, "{name}");
    }
}

#[tokio::test]
async fn the_virtual_cd_is_a_usb_drive_on_a_supermicro_and_an_attribute_on_an_idrac() {
    const MANAGER: &str = "/redfish/v1/managers/idrac.embedded.1";
    let boot = async |server: &Server| {
        let mut bmc = server.login().await;
        let path = bmc.systems().await.unwrap().remove(0).path;
        bmc.set_boot(&path, BootDevice::Cdrom, BootMode::Uefi)
            .await
            .map(|()| writes(server).pop().unwrap().body)
    };
    let (Some(supermicro), Some(dell)) =
        (serve("supermicro-sys821ge").await, serve("dell-r750-idrac9").await)
    else {
        return;
    };
    assert_eq!(boot(&supermicro).await.unwrap()["Boot"]["BootSourceOverrideTarget"], "UsbCd");
    assert_eq!(boot(&dell).await.unwrap()["Attributes"]["ServerBoot.1.FirstBootDevice"], "VCD-DVD");

    // An older one, whose host must stay off.
    dell.set(MANAGER, json!({"Links": {"Oem": null}}));
    dell.set("/redfish/v1/systems/system.embedded.1", json!({"PowerState": "Off"}));
    let import = format!("{MANAGER}/actions/oem/eid_674_manager.importsystemconfiguration");
    dell.answer("POST", &import, Answer::status(202).with("Location", "/r/tasks/1"));
    dell.set("/r/tasks/1", json!({"TaskState": "Completed"}));
    let sent = boot(&dell).await.unwrap();
    assert!(sent["ImportBuffer"].as_str().unwrap().contains("#FirstBootDevice\">VCD-DVD<"));
    assert_eq!([&sent["HostPowerState"], &sent["ShutdownType"]], ["Off", "NoReboot"]);
    dell.set("/r/tasks/1", json!({"TaskState": "Exception"}));
    assert!(matches!(boot(&dell).await, Err(rackwright_bmc::Error::Refused(_))));
}
