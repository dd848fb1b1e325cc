use rackwright_installer::Next;
use rackwright_protocol::install::Job;

use crate::{
    agent::{Agent, Reply, USER_DATA},
    disks::{MIB, TestDisk, gpt_image},
};

fn cleaner() -> Agent {
    Agent::with(Job::Clean { hints: Default::default(), disk: None })
}

#[test]
fn signatures_go_even_if_only_the_backup_table_names_their_partitions() {
    for lose_primary in [false, true] {
        let disk = TestDisk::used();
        if lose_primary {
            disk.write(0, &[0; 1024]);
        }
        assert_eq!(cleaner().run(disk.only()).result.unwrap(), Next::PowerOff);
        assert_eq!([0, 8, 40].map(|at| disk.signature(at * MIB)), ["", "", ""]);
        assert_eq!(disk.sh("wipefs --force $D"), "");
    }
}

#[test]
fn logical_partitions_are_cleaned_too() {
    let disk = TestDisk::new(64 * MIB);
    disk.sh(r"partition dos '1M,60M,E\n10M,8M\n30M,8M\n'; for at in 10 30; do mformat -i $D@@${at}M -T 16384 ::; done");
    assert_eq!([0, 10, 30].map(|at| disk.signature(at * MIB)), ["dos", "vfat", "vfat"]);
    cleaner().run(disk.only()).result.unwrap();
    assert_eq!([0, 10, 30].map(|at| disk.signature(at * MIB)), ["", "", ""]);
}

#[test]
fn labels_deep_inside_a_volume_go() {
    let disk = TestDisk::new(2048 * MIB);
    disk.write(1024 * MIB, b"bluestore block device\n");
    assert_eq!(disk.signature(1024 * MIB), "ceph_bluestore");
    cleaner().run(disk.only()).result.unwrap();
    assert_eq!(disk.signature(1024 * MIB), "");
}

#[test]
fn the_next_tenant_cannot_read_the_user_data() {
    let disk = TestDisk::new(16 * MIB);
    let has_user_data = || disk.bytes().chunks(512).any(|sector| sector.starts_with(USER_DATA.as_bytes()));
    Agent::installing(gpt_image()).run(disk.only()).result.unwrap();
    assert!(has_user_data());
    cleaner().run(disk.only()).result.unwrap();
    assert!(!has_user_data());
}

#[test]
fn nothing_is_erased_unless_begin_is_accepted() {
    let disk = TestDisk::used();
    let before = disk.bytes();
    let run = cleaner().run_with(disk.only(), |request| match &*request.route {
        "begin" => Reply::Status(409, "expired"),
        _ => Reply::Usual,
    });
    assert!(run.result.is_err() && disk.bytes() == before);
}
