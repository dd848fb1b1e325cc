//! What the agent makes of an image before a host sees it. qemu-img makes the files and says what they hold.

use std::{fs::File, sync::atomic::AtomicBool};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use rackwright_installer::image::{self, Prepared};
use rackwright_protocol::install::Job;

use crate::{
    agent::Agent,
    disks::{MIB, TestDisk, gpt_image, pipe},
};

fn prepare(bytes: &[u8]) -> Result<(Prepared, Vec<u8>), String> {
    let (file, mut output) = (TestDisk::holding(bytes), Vec::new());
    let (file, mut scratch) = (File::open(&file.device.path).unwrap(), tempfile::tempfile().unwrap());
    let prepared = image::prepare(&file, &mut scratch, &mut output, &AtomicBool::new(false));
    Ok((prepared.map_err(|error| error.to_string())?, output))
}

/// Noise, a hole and text, so that some clusters compress and some do not.
fn raw() -> TestDisk {
    let raw = TestDisk::holding(&gpt_image());
    raw.write(MIB + MIB / 4, &vec![0; MIB as usize]);
    raw.write(2 * MIB + 777, "all work and no play ".repeat(40_000).as_bytes());
    raw
}

/// Runs a shell line that makes `$Q`, in which `convert OPTION...` makes it of the raw image.
fn qcow2(raw: &TestDisk, line: &str) -> Vec<u8> {
    raw.sh(&format!(
        "Q=$D.qcow2; rm -f $Q; convert() {{ qemu-img convert -f raw -O qcow2 \"$@\" $D $Q; }}\n{line}"
    ));
    std::fs::read(raw.device.path.with_extension("qcow2")).unwrap()
}

fn number(file: &[u8], at: usize) -> usize {
    u64::from_be_bytes(file[at..at + 8].try_into().unwrap()) as usize & 0x00ff_ffff_ffff_ffff
}

fn patched(file: &[u8], at: usize, bytes: &[u8]) -> Vec<u8> {
    [&file[..at], bytes, &file[at + bytes.len()..]].concat()
}

#[test]
fn every_kind_reads_as_qemu_reads_it() {
    let raw = raw();
    for line in [
        "convert",
        "convert -o compat=0.10",
        "convert -c -o compat=0.10,cluster_size=4k",
        "convert -c",
        "convert -c -o compression_type=zstd",
        "convert -c -o compression_type=zstd,cluster_size=2M",
        "convert -o cluster_size=512",
        "convert -o preallocation=metadata,lazy_refcounts=on",
        // Zero clusters that still point at their old data.
        "convert; qemu-io -c 'write -z 1M 128k' $Q",
        "convert -c; qemu-img snapshot -c old $Q; qemu-io -c 'write -P 7 2100k 70k' $Q",
        "convert; qemu-img resize $Q +1536; qemu-io -c 'write -P 7 4M 1536' $Q",
    ] {
        let file = qcow2(&raw, &format!("{line}; qemu-img convert -O raw $Q $D.expected"));
        let expected = std::fs::read(raw.device.path.with_extension("expected")).unwrap();
        let (prepared, output) = prepare(&file).expect(line);
        assert_eq!(prepared, Prepared { disk_bytes: expected.len() as u64, converted: true }, "{line}");
        assert!(pipe(&output, "zstd -d") == expected, "{line}");
    }
}

#[test]
fn a_qcow2_may_be_compressed_as_a_whole() {
    let raw = raw();
    let file = qcow2(&raw, "convert");
    for tool in ["gzip -1", "xz -0", "zstd"] {
        assert!(pipe(&prepare(&pipe(&file, tool)).unwrap().1, "zstd -d") == raw.bytes(), "{tool}");
    }
}

#[test]
fn what_is_unallocated_reads_as_zero_on_a_dirty_disk() {
    let raw = TestDisk::new(12 * MIB);
    raw.sh("partition gpt 1M,10M");
    raw.write(5 * MIB + 9, b"island");
    let (_, output) = prepare(&qcow2(&raw, "convert")).unwrap();
    // A disk may have a command for zeros, as ext4 has, or none, as tmpfs.
    for disk in [TestDisk::new(16 * MIB), TestDisk::in_memory(16 * MIB)] {
        disk.write(0, &vec![0xdd; 16 << 20]);
        Agent::installing(output.clone()).run(disk.only()).result.unwrap();
        assert!(disk.bytes()[1 << 20..11 << 20] == raw.bytes()[1 << 20..11 << 20]);
        assert_eq!(disk.bytes()[13 << 20], 0xdd);
    }
}

#[test]
fn an_image_that_is_too_large_only_once_decoded_leaves_the_disk_alone() {
    // Its partition table would fit.
    let raw = raw();
    let grown = qcow2(&raw, "convert; qemu-img resize $Q 20M");
    let padded = [raw.bytes(), vec![0; 16 << 20]].concat();
    let disk = TestDisk::holding(&vec![0xdd; 16 << 20]);
    for file in [grown, pipe(&padded, "gzip -1"), pipe(&padded, "xz -0"), pipe(&padded, "zstd")] {
        let (prepared, output) = prepare(&file).unwrap();
        let mut agent = Agent::installing(if prepared.converted { output } else { file });
        let Job::Install { disk_bytes, .. } = &mut agent.job else { unreachable!() };
        *disk_bytes = prepared.disk_bytes;
        let run = agent.run(disk.only());
        assert!(run.reported_error().contains("needs at least 20 MiB and the disk has room for 15 MiB"));
        assert!(run.of("begin").is_empty());
    }
    assert!(disk.bytes() == vec![0xdd; 16 << 20]);
}

#[test]
fn what_cannot_be_installed_is_refused_with_its_cause() {
    let raw = raw();
    let (plain, packed) = (qcow2(&raw, "convert"), qcow2(&raw, "convert -c"));
    let l1 = number(&plain, 40);
    let l2 = number(&plain, l1);
    let shared = plain[l2..l2 + 8].repeat(64);
    let compressed_data = number(&packed, number(&packed, number(&packed, 40))) & ((1 << 54) - 1);
    let zstd = pipe(&raw.bytes(), "zstd");
    for (file, expected) in [
        (qcow2(&raw, "qemu-img create -f qcow2 -b $D -F raw $Q"), "has a backing file"),
        (
            qcow2(&raw, "qemu-img create -f qcow2 -b $D -F raw $Q; xz -0 $Q; mv $Q.xz $Q"),
            "has a backing file",
        ),
        (qcow2(&raw, "convert -o data_file=$D.data"), "has an external data file"),
        (
            qcow2(&raw, "convert --object secret,id=s,data=x -o encrypt.format=aes,encrypt.key-secret=s"),
            "has encryption",
        ),
        (qcow2(&raw, "convert -o extended_l2=on"), "has extended L2 entries"),
        (qcow2(&raw, "qemu-img create -f qcow $Q 4M"), "a version other than 2 or 3"),
        (qcow2(&raw, "qemu-img create -f qcow2 $Q 2T"), "more than 1 TiB"),
        (qcow2(&raw, "qemu-img create -f qcow2 $Q 1T"), "no GPT or MBR"),
        (qcow2(&raw, "qemu-img convert -f raw -O vmdk $D $Q"), "in VMDK format"),
        (patched(&plain, 79, &[2]), "marked it as corrupt"),
        (patched(&plain, 72, &[1]), "has an unknown feature"),
        (patched(&plain, 104, &[2]), "has an unknown compression"),
        (patched(&plain, 20, &[0, 0, 0, 63]), "header is out of range"),
        (patched(&plain, 36, &[0; 4]), "header is out of range"),
        (patched(&plain, l2 + 6, &[2]), "entry is out of range"),
        (patched(&plain, l1 + 2, &[1]), "beyond the end of the file"),
        (patched(&plain, l2, &shared), "more data than the file has"),
        (patched(&packed, compressed_data, &[0xff; 8]), "does not decode"),
        (plain[..plain.len() - 1].to_vec(), "beyond the end of the file"),
        (plain[..50].to_vec(), "ends within its header"),
        (zstd[..zstd.len() - 1].to_vec(), "cannot be decompressed"),
    ] {
        let error = prepare(&file).err().unwrap_or_else(|| panic!("accepted, in spite of: {expected}"));
        assert!(error.contains(expected), "{expected}: {error}");
    }
}

#[test]
fn no_header_or_table_panics_or_yields_another_size_than_it_states() {
    let small = TestDisk::new(MIB / 4);
    small.sh("echo 40,100 | sfdisk --no-tell-kernel $D");
    small.write(30_000, &gpt_image()[1 << 20..][..9000]);
    for line in ["convert -c -o cluster_size=4k", "convert -c -o cluster_size=4k,compression_type=zstd"] {
        let file = qcow2(&small, line);
        let l1 = number(&file, 40);
        let l2 = number(&file, l1);
        // Not the upper bytes of the size, since a sound disk of gigabytes only takes long.
        let place = prop_oneof![4..24usize, 29..112usize, l1..l1 + 8, l2..l2 + 96];
        let changes = prop::collection::vec((place, prop_oneof![any::<u8>(), Just(0xff), Just(0)]), 1..4);
        let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(config).run(&changes, |changes| {
            let file = changes.iter().fold(file.clone(), |file, (at, byte)| patched(&file, *at, &[*byte]));
            if let Ok((_, output)) = prepare(&file) {
                prop_assert_eq!(zstd::decode_all(&output[..]).unwrap().len(), number(&file, 24));
            }
            Ok(())
        });
        outcome.expect(line);
    }
}
