use std::os::unix::fs::MetadataExt;

use rackwright_installer::Next;
use rackwright_protocol::{Secret, install::Job};

use crate::{
    agent::{Agent, META_DATA, NETWORK_DATA, USER_DATA, VENDOR_DATA},
    disks::{MIB, TestDisk, gpt_image, image, mbr_image, pipe},
};

const DATA: std::ops::Range<usize> = 1 << 20..3 << 20;

#[track_caller]
pub fn assert_installed(disk: &TestDisk, image: &[u8]) {
    let bytes = disk.bytes();
    assert!(bytes[DATA] == image[DATA] && bytes[..446] == image[..446]);
    assert!(disk.sh("sfdisk --verify $D").contains("No errors detected"));
    let [system, (drive, size)] = disk.partitions()[..] else { panic!("{:?}", disk.partitions()) };
    assert_eq!(system, (MIB, 2 * MIB));
    assert_eq!((drive, size), (disk.device.size_bytes - MIB, 64 << 10));
    assert_drive(disk, drive);
}

#[track_caller]
fn assert_drive(disk: &TestDisk, offset: u64) {
    assert_eq!(disk.sh(&format!("blkid -p -O {offset} -o value -s LABEL -s TYPE $D")), "config-2\nvfat\n");
    for (name, content) in [
        ("meta_data.json", META_DATA),
        ("user_data", USER_DATA),
        ("network_data.json", NETWORK_DATA),
        ("vendor_data.json", VENDOR_DATA),
    ] {
        assert_eq!(disk.sh(&format!("mtype -i $D@@{offset} ::openstack/latest/{name}")), content);
    }
}

#[test]
fn a_gpt_image_replaces_what_was_on_the_disk() {
    let (disk, image) = (TestDisk::used(), gpt_image());
    assert_eq!(Agent::installing(image.clone()).run(disk.only()).result.unwrap(), Next::Reboot);
    assert_installed(&disk, &image);
    let verdict = disk.sh("sgdisk -v $D");
    assert!(verdict.contains("No problems found") && !verdict.contains("Warning"), "{verdict}");
    assert_eq!([8, 40].map(|at| disk.signature(at * MIB)), ["", ""]);
    let bytes = disk.bytes();
    let headers: Vec<_> =
        (0..bytes.len() / 512).filter(|lba| bytes[lba * 512..].starts_with(b"EFI PART")).collect();
    assert_eq!(headers, [1, bytes.len() / 512 - 1]);
}

#[test]
fn an_mbr_image_leaves_no_trace_of_an_old_gpt() {
    let (disk, image) = (TestDisk::used(), mbr_image());
    Agent::installing(image.clone()).run(disk.only()).result.unwrap();
    assert_installed(&disk, &image);
    assert_eq!(disk.sh("wipefs -i -O TYPE $D"), "dos\n");
}

#[test]
fn compressed_images_install_alike_also_in_several_frames() {
    let image = gpt_image();
    for tool in ["gzip -1", "xz -0", "zstd", "pzstd -c"] {
        let disk = TestDisk::new(16 * MIB);
        let file = image.chunks(3 << 19).flat_map(|part| pipe(part, tool)).collect();
        Agent::installing(file).run(disk.only()).result.expect(tool);
        assert_installed(&disk, &image);
    }
}

#[test]
fn an_image_within_the_first_mib_installs_and_the_disk_stays_sparse() {
    let (small, disk) = (TestDisk::new(MIB / 2), TestDisk::new(64 * MIB));
    small.sh("sgdisk -a 8 -n 1:40:+100K $D");
    Agent::installing(small.bytes()).run(disk.only()).result.unwrap();
    assert!(disk.sh("sgdisk -v $D").contains("No problems found"));
    assert_drive(&disk, 63 * MIB);
    assert!(disk.device.path.metadata().unwrap().blocks() * 512 < MIB);
}

#[test]
fn beyond_2_tib_a_gpt_reaches_the_end_and_an_mbr_its_limit() {
    for (image, end) in [(gpt_image(), 3 << 40), (mbr_image(), 2 << 40)] {
        let disk = TestDisk::new(3 << 40);
        Agent::installing(image).run(disk.only()).result.unwrap();
        assert_eq!(disk.partitions()[1].0, end - MIB);
        assert_drive(&disk, end - MIB);
    }
}

#[test]
fn sectors_of_4096_bytes_need_an_image_made_for_them() {
    let native = image(r"printf 'g\nn\n1\n256\n767\nw\n' | fdisk -b 4096 $D");
    let mut disk = TestDisk::new(16 * MIB);
    let error = Agent::installing(native.clone()).run(disk.only()).reported_error();
    assert!(error.contains("for 4096-byte sectors and the disk has 512"), "{error}");

    disk.device.sector_size = 4096;
    for image in [gpt_image(), mbr_image()] {
        assert!(Agent::installing(image).run(disk.only()).reported_error().contains("for 512-byte sectors"));
    }
    Agent::installing(native).run(disk.only()).result.unwrap();
    assert!(disk.sh(r"printf 'v\nq\n' | fdisk -b 4096 $D").contains("No errors detected"));
    assert!(disk.sh("fdisk -b 4096 -l -o Start,Name $D").contains("3840 config-2"));
    assert_drive(&disk, 15 * MIB);
}

#[test]
fn the_config_drive_holds_up_to_8_mib() {
    let (disk, mut agent) = (TestDisk::new(16 * MIB), Agent::installing(gpt_image()));
    let limit = (8 << 20) - META_DATA.len() - NETWORK_DATA.len() - VENDOR_DATA.len();
    let mut run = |size| {
        let Job::Install { config_drive, .. } = &mut agent.job else { unreachable!() };
        config_drive.user_data = Some(Secret::new(vec![7; size]));
        agent.run(disk.only())
    };
    assert!(run(limit + 1).reported_error().contains("the limit is 8388608"));
    run(limit).result.unwrap();
    let (offset, _) = disk.partitions()[1];
    assert_eq!(
        disk.sh(&format!("mtype -i $D@@{offset} ::openstack/latest/user_data | wc -c")).trim(),
        limit.to_string()
    );
}

#[test]
fn an_unfit_image_is_refused_before_the_disk_changes() {
    let gpt = gpt_image();
    let starting =
        |offset: usize, magic: &[u8]| [&gpt[..offset], magic, &gpt[offset + magic.len()..]].concat();
    let large = |partitioning| {
        let image = TestDisk::new(64 * MIB);
        image.sh(partitioning);
        image.sh("zstd -q $D");
        std::fs::read(image.device.path.with_extension("zst")).unwrap()
    };
    let cases = [
        (starting(0, b"QFI\xfb"), "in qcow2 format; convert it"),
        (pipe(&starting(0, b"QFI\xfb"), "zstd"), "in qcow2 format"),
        (starting(0, b"KDMV"), "in VMDK format"),
        (starting(64, b"\x7f\x10\xda\xbe"), "in VDI format"),
        (starting(257, b"ustar"), "packed with tar"),
        (pipe(&gpt, "zstd | zstd"), "two layers"),
        (Vec::new(), "no GPT or MBR"),
        (b"<html>Not found</html>".to_vec(), "no GPT or MBR"),
        (image("mkfs.vfat $D"), "no GPT or MBR"),
        (starting(1100, b"x"), "table is damaged"),
        (pipe(&gpt, "gzip -1")[..100].to_vec(), "cannot be decompressed"),
        (image(r"partition dos ',8\n,8\n,8\n,8\n'"), "no free entry"),
        ([gpt.clone(), vec![0; 60 << 20]].concat(), "needs at least 64 MiB and the disk has room for 63 MiB"),
        (large("partition gpt 1M,2M"), "needs at least 64 MiB"),
        (large("partition dos ,"), "needs at least 64 MiB"),
    ];
    let disk = TestDisk::used();
    let before = disk.bytes();
    for (file, expected) in cases {
        let run = Agent::installing(file).run(disk.only());
        assert!(run.reported_error().contains(expected), "{expected}: {}", run.reported_error());
        assert!(run.of("begin").is_empty(), "{expected}");
    }
    assert!(disk.bytes() == before);
}

#[test]
fn a_failure_after_the_start_leaves_nothing_bootable() {
    let mut corrupted = Agent::installing(gpt_image());
    corrupted.image[2 << 20] ^= 1;
    let zstd = pipe(&gpt_image(), "zstd");
    let cases = [
        (corrupted, "arrived with checksum sha256:"),
        (Agent::installing(zstd[..zstd.len() / 2].to_vec()), "cannot be decompressed"),
        (Agent::installing(pipe(&[gpt_image(), vec![0; 60 << 20]].concat(), "zstd")), "room for 63 MiB"),
    ];
    for (agent, expected) in cases {
        let disk = TestDisk::used();
        let run = agent.run(disk.only());
        assert!(run.reported_error().contains(expected), "{}", run.reported_error());
        assert_eq!(run.of("begin").len(), 1);
        assert_eq!(disk.sh("wipefs $D"), "");
        assert!(disk.bytes()[..1 << 20] == vec![0; 1 << 20]);
    }
}

#[test]
fn with_keep_data_only_the_tables_go_beside_the_image() {
    let (disk, mut agent) = (TestDisk::used(), Agent::installing(mbr_image()));
    let before = disk.bytes();
    let Job::Install { keep_data, .. } = &mut agent.job else { unreachable!() };
    *keep_data = true;
    agent.run(disk.only()).result.unwrap();
    assert_installed(&disk, &agent.image);
    assert!(disk.bytes()[4 << 20..63 << 20] == before[4 << 20..63 << 20]);
    assert_eq!(disk.sh("wipefs -i -O TYPE $D"), "dos\n");

    agent.image[2 << 20] ^= 1;
    assert!(agent.run(disk.only()).reported_error().contains("checksum"));
    assert_eq!((disk.sh("wipefs $D"), disk.signature(8 * MIB)), ("".into(), "ext4".into()));
}
