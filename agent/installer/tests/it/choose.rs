use rackwright_installer::BlockDevice;
use rackwright_protocol::install::{Begin, Job, TargetDisk};
use serde_json::{Value, json};

use crate::{
    agent::Agent,
    disks::{MIB, TestDisk, gpt_image},
};

const GIB: u64 = 1 << 30;

/// Two volumes of one RAID controller, an NVMe disk, and two disks that must never be taken.
fn server() -> Vec<BlockDevice> {
    let disk = |name: &str, gib, model: &str, serial: &str, wwn: &str| BlockDevice {
        name: format!("/dev/{name}"),
        size_bytes: gib * GIB,
        sector_size: 512,
        model: Some(model.into()),
        serial: Some(serial.into()),
        wwn: Some(wwn.into()),
        ..BlockDevice::default()
    };
    vec![
        BlockDevice {
            vendor: Some("DELL".into()),
            hctl: Some("0:2:0:0".into()),
            rotational: true,
            ..disk("sda", 4000, "PERC H730P", "A1", "naa.6d0946606bf40a002a1b3c4d00000001")
        },
        BlockDevice {
            aliases: vec!["/dev/disk/by-path/pci-0000:03:00.0-scsi-0:2:1:0".into()],
            ..disk("sdb", 480, "PERC H730P", "A12", "naa.6d0946606bf40a002a1b3c4d00000002")
        },
        disk("nvme0n1", 960, "Samsung PM983", "N1", "eui.0025385b71b07e2f"),
        BlockDevice { removable: true, ..disk("sdc", 8000, "Virtual Floppy", "U1", "1") },
        BlockDevice { read_only: true, ..disk("sdd", 8000, "Locked", "R1", "2") },
    ]
}

/// The name of the disk that was chosen, or the error: for cleaning if one is `installed`, and else for an install.
fn choose(disks: Vec<BlockDevice>, hints: &Value, installed: Option<TargetDisk>) -> Result<String, String> {
    let asked = serde_json::from_value(hints.clone()).unwrap();
    if installed.is_some() {
        return chosen(
            disks,
            Agent::with(Job::Clean { hints: asked, disk: installed, erase: Default::default() }),
        );
    }
    let mut agent = Agent::installing(gpt_image());
    let Job::Install { hints, .. } = &mut agent.job else { unreachable!() };
    *hints = asked;
    chosen(disks, agent)
}

fn chosen(mut disks: Vec<BlockDevice>, agent: Agent) -> Result<String, String> {
    let file = TestDisk::new(16 * MIB);
    disks.iter_mut().for_each(|disk| disk.path = file.device.path.clone());
    let run = agent.run(&disks);
    match run.of("begin")[..] {
        [begin] => Ok(serde_json::from_slice::<Begin>(&begin.body).unwrap().disk.name),
        _ => Err(run.reported_error()),
    }
}

#[test]
fn every_hint_selects() {
    for (hints, expected) in [
        (json!({"deviceName": "/dev/sdb"}), "sdb"),
        (json!({"deviceName": "/dev/disk/by-path/pci-0000:03:00.0-scsi-0:2:1:0"}), "sdb"),
        (json!({"hctl": "0:2:0:0"}), "sda"),
        (json!({"model": "pm983"}), "nvme0n1"),
        (json!({"vendor": "Dell"}), "sda"),
        (json!({"serialNumber": " a1 "}), "sda"),
        (json!({"minSizeGigabytes": 4000}), "sda"),
        (json!({"wwn": "0x0025385B71B07E2F"}), "nvme0n1"),
        (json!({"wwn": "0x6d0946606bf40a00", "rotational": false}), "sdb"),
        (json!({"wwnWithExtension": "0x6d0946606bf40a002a1b3c4d00000002"}), "sdb"),
        (json!({"wwnVendorExtension": "0x2a1b3c4d00000001"}), "sda"),
        (json!({"rotational": true, "serialNumber": ""}), "sda"),
    ] {
        assert_eq!(choose(server(), &hints, None), Ok(format!("/dev/{expected}")), "{hints}");
    }
}

#[test]
fn doubt_is_refused_with_the_disks_listed() {
    for (hints, expected) in [
        (json!({}), "3 disks match empty rootDeviceHints; set rootDeviceHints.serialNumber"),
        (json!({"wwn": "0x6d0946606bf40a00"}), "2 disks match wwn"),
        (
            json!({"serialNumber": "N1", "rotational": true}),
            "matches serialNumber \"N1\" and rotational true;",
        ),
        (json!({"serialNumber": "U1"}), "no fixed, writable disk"),
        (json!({"deviceName": "/dev/sdd"}), "no fixed, writable disk"),
        (json!({"minSizeGigabytes": u64::MAX}), "no fixed, writable disk"),
    ] {
        let error = choose(server(), &hints, None).unwrap_err();
        assert!(error.contains(expected), "{error}");
        assert!(
            error.contains("/dev/sdc (8000 GiB, model Virtual Floppy, serial U1, wwn 1, removable)"),
            "{error}"
        );
    }
    assert!(choose(Vec::new(), &json!({}), None).unwrap_err().ends_with("--module`. Disks seen: none"));
}

#[test]
fn without_hints_the_only_fit_disk_is_taken() {
    assert_eq!(choose(server().split_off(2), &json!({}), None).unwrap(), "/dev/nvme0n1");
}

#[test]
fn cleaning_follows_the_installed_disk_rather_than_its_name() {
    let hints = json!({"deviceName": "/dev/sda"});
    let installed = |serial: Option<&str>, gib| {
        Some(TargetDisk {
            name: "/dev/sda".into(),
            serial: serial.map(String::from),
            wwn: None,
            size_bytes: gib * GIB,
        })
    };
    assert_eq!(choose(server(), &hints, installed(Some("A12"), 480)).unwrap(), "/dev/sdb");
    assert!(
        choose(server(), &hints, installed(Some("GONE"), 4000))
            .unwrap_err()
            .contains("put the installed disk back")
    );
    assert_eq!(choose(server(), &hints, installed(None, 4000)).unwrap(), "/dev/sda");
    assert!(choose(server(), &hints, installed(None, 480)).is_err());
}

#[test]
fn a_disk_that_is_not_known_is_not_cleaned_by_a_name_that_can_move() {
    for hints in [json!({"deviceName": "/dev/sda"}), json!({"hctl": "0:2:0:0"})] {
        let hints = serde_json::from_value(hints).unwrap();
        let job = Job::Clean { hints, disk: None, erase: Default::default() };
        assert!(
            chosen(server(), Agent::with(job.clone()))
                .unwrap_err()
                .contains("set rootDeviceHints.serialNumber")
        );
        assert_eq!(chosen(server()[..1].into(), Agent::with(job)).unwrap(), "/dev/sda");
    }
}

#[test]
fn namespaces_that_share_a_serial_number_are_told_apart() {
    let mut disks = server();
    disks[1].serial = disks[0].serial.clone();
    let installed =
        TargetDisk { serial: disks[0].serial.clone(), size_bytes: 480 * GIB, ..TargetDisk::default() };
    assert_eq!(choose(disks, &json!({}), Some(installed)).unwrap(), "/dev/sdb");
}

#[test]
fn a_second_install_follows_the_disk_that_had_the_name() {
    let disks = [TestDisk::new(16 * MIB), TestDisk::new(16 * MIB)];
    let device = |index: usize, name: &str, serial: &str| BlockDevice {
        name: name.into(),
        serial: Some(serial.into()),
        ..disks[index].device.clone()
    };
    for (was, expected) in [("OS", "/dev/sdb"), ("REPLACED", "/dev/sda")] {
        let mut agent = Agent::installing(gpt_image());
        let Job::Install { hints, disk, .. } = &mut agent.job else { unreachable!() };
        hints.device_name = Some("/dev/sda".into());
        *disk =
            Some(TargetDisk { name: "/dev/sda".into(), serial: Some(was.into()), ..TargetDisk::default() });
        let run = agent.run(&[device(0, "/dev/sda", "DATA"), device(1, "/dev/sdb", "OS")]);
        assert_eq!(serde_json::from_slice::<Begin>(&run.of("begin")[0].body).unwrap().disk.name, expected);
    }
}
