use rackwright_installer::Next;
use rackwright_protocol::{
    image::{Erase, RootDeviceHints},
    install::Job,
};

use crate::{
    agent::{Agent, Reply, Request, Run, USER_DATA},
    disks::{MIB, TestDisk, gpt_image},
};

const MD_MAGIC: [u8; 4] = 0xa92b_4efc_u32.to_le_bytes();
const BLUESTORE: &[u8] = b"bluestore block device\n";
/// The size of a disk that ends within a block.
const DIRTY: usize = (6 << 20) + 512;

pub fn cleaner() -> Agent {
    Agent::with(Job::Clean { hints: Default::default(), disk: None, erase: Default::default() })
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
    // BlueStore's copy, on the disk itself and in LVM's first volume.
    for at in [1024 * MIB, 1025 * MIB] {
        disk.write(at, BLUESTORE);
        assert_eq!(disk.signature(at), "ceph_bluestore");
        cleaner().run(disk.only()).result.unwrap();
        assert_eq!(disk.signature(at), "");
    }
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

/// The superblock of an md array of version 1.x that lies `at` bytes into its member.
fn md_superblock(at: u64) -> Vec<u8> {
    let mut block = [&MD_MAGIC[..], &[1, 0, 0, 0], &[0; 136], &(at / 512).to_le_bytes(), &[0; 104]].concat();
    let sum: u64 = block.as_chunks().0.iter().map(|word| u64::from(u32::from_le_bytes(*word))).sum();
    block[216..220].copy_from_slice(&(sum as u32 + (sum >> 32) as u32).to_le_bytes());
    block
}

/// The label of an LVM physical volume, for its second sector.
fn lvm_label() -> Vec<u8> {
    let mut body = [&[32, 0, 0, 0][..], b"LVM2 001", &[b'a'; 32]].concat();
    body.resize(512 - 20, 0);
    let step = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
    let crc = body.iter().fold(0xf597_a6cf, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), step));
    [&b"LABELONE"[..], &1u64.to_le_bytes(), &crc.to_le_bytes(), &body].concat()
}

#[test]
fn raid_lvm_and_ceph_are_erased_from_disks_and_from_partitions() {
    const SIZE: u64 = 8 * MIB;
    let md_0_90 = [&MD_MAGIC[..], &[0; 4], &[90, 0, 0, 0]].concat();
    for (kind, at, label) in [
        ("linux_raid_member", SIZE - (64 << 10), md_0_90),
        ("linux_raid_member", SIZE - 8192, md_superblock(SIZE - 8192)),
        ("linux_raid_member", 0, md_superblock(0)),
        ("linux_raid_member", 4096, md_superblock(4096)),
        ("LVM2_member", 512, lvm_label()),
        ("ceph_bluestore", 0, BLUESTORE.to_vec()),
    ] {
        let (whole, divided) = (TestDisk::new(SIZE), TestDisk::new(32 * MIB));
        divided.sh("partition gpt 11M,8M");
        for (disk, start) in [(whole, 0), (divided, 11 * MIB)] {
            disk.write(start + at, &label);
            let found = disk.sh(&format!("blkid -p -O {start} -S {SIZE} -o value -s TYPE $D || true"));
            assert_eq!(found.trim(), kind, "at {at}");
            cleaner().run(disk.only()).result.unwrap();
            assert!(disk.bytes() == vec![0; disk.device.size_bytes as usize], "{kind} at {start} + {at}");
        }
    }
}

/// The installed disk, a data disk, and a USB and a read-only disk. No byte of any is zero.
fn server() -> [TestDisk; 4] {
    let mut disks =
        [TestDisk::new, TestDisk::in_memory, TestDisk::new, TestDisk::new].map(|new| new(DIRTY as u64));
    for (disk, letter) in disks.iter_mut().zip('a'..) {
        disk.write(0, &vec![0xdd; DIRTY]);
        disk.device.name = format!("/dev/sd{letter}");
        disk.device.serial = Some(format!("SERIAL-{letter}"));
    }
    (disks[2].device.removable, disks[3].device.read_only) = (true, true);
    disks
}

fn erase(disks: &[TestDisk], erase: Erase, script: impl Fn(&Request) -> Reply + Sync) -> Run {
    let hints = RootDeviceHints { serial_number: Some("SERIAL-a".into()), ..Default::default() };
    let devices: Vec<_> = disks.iter().map(|disk| disk.device.clone()).collect();
    Agent::with(Job::Clean { hints, disk: None, erase }).run_with(&devices, script)
}

fn state(disk: &TestDisk) -> &'static str {
    match disk.bytes() {
        bytes if bytes == vec![0xdd; DIRTY] => "untouched",
        bytes if bytes == vec![0; DIRTY] => "zero",
        bytes if bytes[..1 << 20] == vec![0; 1 << 20] && bytes[3 << 20] == 0xdd => "blanked",
        _ => "other",
    }
}

#[test]
fn an_erase_goes_as_far_as_it_was_told_and_never_to_usb_or_read_only_disks() {
    for (full, data_disks, expected) in [
        (false, false, ["blanked", "untouched"]),
        (true, false, ["zero", "untouched"]),
        (false, true, ["blanked", "blanked"]),
        (true, true, ["zero", "zero"]),
    ] {
        let disks = server();
        erase(&disks, Erase { full, data_disks }, |_| Reply::Usual).result.unwrap();
        assert_eq!(disks.each_ref().map(state), [expected[0], expected[1], "untouched", "untouched"]);
    }
}

#[test]
fn a_data_disk_that_fails_fails_the_job_and_spares_no_other() {
    let mut disks = server();
    (disks[2].device.removable, disks[1].device.path) = (false, disks[1].device.path.with_extension("gone"));
    let run = erase(&disks, Erase { full: true, data_disks: true }, |_| Reply::Usual);
    assert!(run.reported_error().contains("cannot open /dev/sdb"));
    assert_eq!([&disks[0], &disks[2]].map(state), ["zero", "zero"]);
}

#[test]
fn no_data_disk_is_erased_without_the_installed_one_or_the_agents_word() {
    let (disks, everything) = (server(), Erase { full: true, data_disks: true });
    assert!(
        erase(&disks[1..], everything, |_| Reply::Usual).reported_error().contains("no fixed, writable disk")
    );
    for route in ["begin", "progress"] {
        let refuse =
            |request: &Request| if request.route == route { Reply::Status(403, "no") } else { Reply::Usual };
        assert!(erase(&disks, everything, refuse).result.is_err());
    }
    assert_eq!(disks.each_ref().map(state), ["untouched"; 4]);
}
