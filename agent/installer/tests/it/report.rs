//! What the agent learns: the hardware, the log, and whether the image has cloud-init.

use rackwright_installer::{BlockDevice, Next};
use rackwright_protocol::{
    Mac,
    hardware::Nic,
    install::{Introduction, Job},
};

use crate::{
    agent::{Agent, Reply, TOKEN},
    disks::{MIB, TestDisk, gpt_image, pipe},
};

#[test]
fn an_inspection_lists_the_hardware_and_opens_no_disk() {
    let (mut agent, mac) = (Agent::with(Job::Inspect), Mac([2, 0, 0, 0, 0, 9]));
    agent.machine.mac = Some(mac);
    agent.machine.nics = vec![Nic { name: "eth1".into(), mac, speed_mbps: Some(25_000) }];
    (agent.machine.cpu.threads, agent.machine.memory_mebibytes) = (Some(64), Some(262_144));
    let fixed = BlockDevice {
        name: "/dev/sda".into(),
        size_bytes: 1 << 40,
        serial: Some("S\x1b1".into()),
        ..Default::default()
    };
    let run = agent.run(&[BlockDevice { removable: true, ..fixed.clone() }, fixed]);

    assert_eq!(run.routes(), ["job", "log", "log", "result"]);
    assert_eq!(serde_json::from_slice::<Introduction>(&run.requests[0].body).unwrap().mac, mac);
    let found = run.outcome().hardware.unwrap();
    assert_eq!(
        (&found.nics, found.cpu.threads, found.memory_mebibytes),
        (&agent.machine.nics, Some(64), Some(262_144))
    );
    let disks: Vec<_> = found.disks.iter().map(|disk| (disk.serial.as_deref(), disk.size_bytes)).collect();
    assert_eq!(disks, [(Some("S 1"), Some(1 << 40))]);
    assert_eq!(run.result.unwrap(), Next::PowerOff);
}

#[test]
fn the_log_ends_with_the_failure_and_holds_no_secret() {
    let (disk, mut agent) = (TestDisk::new(16 * MIB), Agent::installing(gpt_image()));
    agent.machine.journal.note(format!("booted with /install/{TOKEN}"));
    agent.image[2 << 20] ^= 1;
    let run = agent.run(disk.only());
    let log = run.log();
    assert!(log.contains("booted with") && log.contains("on /dev/sda (16 MiB)"), "{log}");
    assert!(log.trim_end().ends_with(&run.reported_error()), "{log}");
    assert!(!log.contains(TOKEN) && !log.contains("hunter2"), "{log}");
}

#[test]
fn a_log_that_is_refused_fails_nothing() {
    let disk = TestDisk::new(16 * MIB);
    let run = Agent::installing(gpt_image()).run_with(disk.only(), |request| {
        match (&*request.route, request.repeat) {
            ("log", 0) => Reply::Status(403, "no"),
            ("log", _) => Reply::HangUp,
            _ => Reply::Usual,
        }
    });
    assert!(run.result.is_ok() && run.of("log").len() == 2);
}

#[test]
fn cloud_init_is_found_wherever_its_name_lies() {
    let (disk, name) = (TestDisk::new(16 * MIB), b"DataSourceConfigDrive.py");
    for at in [None, Some(50_000), Some((1 << 20) - 5), Some((2 << 20) - 23)] {
        let mut image = gpt_image();
        at.inspect(|at| image[*at..][..name.len()].copy_from_slice(name));
        let run = Agent::installing(pipe(&image, "zstd")).run(disk.only());
        assert_eq!((run.outcome().error, run.outcome().cloud_init), (None, at.is_some()), "{at:?}");
    }
}
