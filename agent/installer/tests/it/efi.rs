//! Boot entries, with a folder for efivarfs. A virtual machine's test shows that firmware takes them.

use std::fs;

use rackwright_protocol::install::Job;
use tempfile::TempDir;

use crate::{
    agent::{Agent, Run},
    clean::cleaner,
    disks::{MIB, TestDisk, gpt_image, image},
};

const GPT: &str =
    r"partition gpt 'start=3M,size=8\nstart=1M,size=2M,type=U,uuid=00112233-4455-6677-8899-aabbccddeeff\n'";
const FALLBACK: &str = "BOOT/BOOTX64.EFI";

/// An image with these files under `EFI`.
fn with_loaders(partitioning: &str, files: &[&str]) -> Vec<u8> {
    let image = TestDisk::holding(&image(partitioning));
    let files = files.join(" ");
    image.sh(&format!(
        "mkdir $D.esp $D.esp/EFI; cd $D.esp/EFI; for file in {files}; do mkdir -p ${{file%/*}}; echo x >$file; done
         mformat -i $D@@1M -T 4096 ::; mcopy -s -i $D@@1M $D.esp/EFI ::"
    ));
    image.bytes()
}

struct Firmware(TempDir);

impl Firmware {
    /// With a network entry, and a number in the order whose entry is missing.
    fn new() -> Self {
        let firmware = Self(tempfile::tempdir().unwrap());
        fs::write(firmware.path("Boot0000"), b"\x07\0\0\0\x01\0\0\0\x04\0P\0X\0E\0\0\0\x7f\xff\x04\0")
            .unwrap();
        fs::write(firmware.path("BootOrder"), [7, 0, 0, 0, 1, 0, 0, 0]).unwrap();
        firmware
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(format!("{name}-8be4df61-93ca-11d2-aa0d-00e098032b8c"))
    }

    fn get(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap().strip_prefix(&[7, 0, 0, 0]).unwrap().to_vec()
    }

    fn count(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    fn run(&self, mut agent: Agent, disk: &TestDisk) -> Run {
        agent.machine.efi_variables = Some(self.0.path().into());
        agent.run(disk.only())
    }
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect()
}

#[test]
#[cfg(target_arch = "x86_64")]
fn each_install_puts_one_entry_first_and_cleaning_removes_it() {
    let (firmware, disk) = (Firmware::new(), TestDisk::new(16 * MIB));
    let untouched = ["Boot0000", "BootOrder"].map(|name| firmware.get(name));
    let gpt = [
        &[2, 0, 0, 0, 0, 8, 0, 0, 0, 0, 0, 0, 0, 16, 0, 0, 0, 0, 0, 0][..],
        b"\x33\x22\x11\x00\x55\x44\x77\x66\x88\x99\xaa\xbb\xcc\xdd\xee\xff\x02\x02",
    ];
    let mbr = [&[1], &gpt[0][1..], &[0x44, 0x33, 0x22, 0x11], &[0; 12], &[1, 1]];
    let dos = r"partition dos 'label-id: 0x11223344\n1M,2M,ef\n'";
    for (partitioning, partition, files, loader) in [
        (
            GPT,
            gpt.concat(),
            &[FALLBACK, "debian/grubx64.efi", "debian/shimx64.efi"][..],
            r"\EFI\debian\shimx64.efi",
        ),
        (GPT, gpt.concat(), &["systemd/systemd-bootx64.efi"], r"\EFI\systemd\systemd-bootx64.efi"),
        (dos, mbr.concat(), &["boot/bootx64.efi", "boot/grubx64.efi"], r"\EFI\BOOT\BOOTX64.EFI"),
    ] {
        let image = with_loaders(partitioning, files);
        firmware.run(Agent::installing(image.clone()), &disk).result.unwrap();
        let file = [&[4, 4, 2 * loader.len() as u8 + 6, 0], &utf16(loader)[..]].concat();
        let path = [&[4, 1, 42, 0], &partition[..], &file, &[0x7f, 0xff, 4, 0]].concat();
        let expected = [&[1, 0, 0, 0, path.len() as u8, 0], &utf16("Rackwright")[..], &path].concat();
        assert_eq!(firmware.get("Boot0002"), expected, "{loader}");
        assert_eq!((firmware.get("BootOrder"), firmware.count()), (vec![2, 0, 1, 0, 0, 0], 3));
        assert!(disk.bytes()[1 << 20..3 << 20] == image[1 << 20..3 << 20]);
    }
    firmware.run(cleaner(), &disk).result.unwrap();
    assert_eq!((["Boot0000", "BootOrder"].map(|name| firmware.get(name)), firmware.count()), (untouched, 2));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn firmware_that_takes_no_entry_matters_only_without_a_fallback() {
    let (firmware, disk) = (Firmware::new(), TestDisk::new(16 * MIB));
    fs::remove_dir_all(firmware.0.path()).unwrap();
    let run = firmware.run(Agent::installing(with_loaders(GPT, &[FALLBACK, "debian/grubx64.efi"])), &disk);
    assert!(run.result.is_ok() && run.log().contains("cannot make a UEFI boot entry"), "{}", run.log());

    let run = firmware.run(Agent::installing(with_loaders(GPT, &["debian/grubx64.efi"])), &disk);
    assert!(run.reported_error().contains("the firmware took no boot entry"));
    assert_eq!(disk.sh("wipefs $D"), "");
}

#[test]
fn an_image_that_uefi_cannot_boot_is_no_success() {
    let (firmware, disk) = (Firmware::new(), TestDisk::new(16 * MIB));
    let run = firmware.run(Agent::installing(gpt_image()), &disk);
    assert!(run.reported_error().contains("has no EFI system partition") && run.of("begin").is_empty());
    for image in [image(GPT), with_loaders(GPT, &["debian/grubia32.efi"])] {
        assert!(firmware.run(Agent::installing(image), &disk).reported_error().contains("has no shim, GRUB"));
    }
    assert!(firmware.run(Agent::with(Job::Inspect), &disk).result.is_ok());
    assert_eq!(firmware.count(), 2);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_system_partition_may_start_in_the_first_mebibyte() {
    let source = TestDisk::holding(&image(r"partition gpt 'first-lba: 34\nstart=40,size=4096,type=U\n'"));
    source.sh("mkdir -p $D.esp/EFI/BOOT; echo x >$D.esp/EFI/BOOT/BOOTX64.EFI
               mformat -i $D@@20480 -T 4096 ::; mcopy -s -i $D@@20480 $D.esp/EFI ::");
    let run = Firmware::new().run(Agent::installing(source.bytes()), &TestDisk::new(16 * MIB));
    assert!(run.result.is_ok() && run.log().contains(r"UEFI boots \EFI\BOOT\BOOTX64.EFI"), "{}", run.log());
}

#[test]
fn an_image_for_uefi_alone_is_refused_untouched_in_legacy_mode() {
    let mut image = with_loaders(GPT, &[FALLBACK]);
    image[..440].fill(0);
    let run = Agent::installing(image).run(TestDisk::new(16 * MIB).only());
    assert!(run.reported_error().contains("set bootMode to UEFI") && run.of("begin").is_empty());
}
