//! The installer at its limits, on one machine: little memory, a large qcow2, no fallback loader, a full erase.

use std::{fs, process::Command};

use rackwright_e2e::{
    FACTORY, Lab, netns,
    vm::{self, Firmware},
    wait_up_to,
};
use serde_json::json;

use crate::{
    mirror,
    site::{self, BOOT},
};

const MEMORY_MIB: u64 = 512;
const USER_DATA: &str = "#cloud-config\nbootcmd: ['echo \"<2>the installed system runs\" >/dev/kmsg']\n";

fn sh(lab: &Lab, line: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", &format!("cd \"$1\"; {line}"), "sh"]).arg(lab.path("")).arg(vm::image());
    lab.run(&mut command, "").unwrap()
}

#[test]
#[ignore = "needs the ramdisk; tests/run --full runs it"]
fn kernel_and_ramdisk_take_under_40_mb() {
    let size = |name| fs::metadata(vm::assets().join("x86_64").join(name)).unwrap().len();
    assert!(size("vmlinuz") + size("initrd") < 40_000_000);
}

#[test]
#[ignore = "needs a virtual machine; tests/run --full runs it"]
fn an_image_larger_than_memory_boots_by_its_entry_and_is_erased_with_the_data_disk() {
    if !netns::enter() {
        return;
    }
    let lab = site::start();
    netns::bridge("boot", &["198.51.100.1/24"]);
    let vm = site::machine(&lab, Firmware::Uefi, Some("boot"));
    // Debian, with its loader where no firmware looks, and a partition of noise as large as the memory.
    let noise = format!(
        "zstd -qd \"$2\" -o raw; start=$(stat -c %s raw)
         head -c {MEMORY_MIB}M /dev/urandom >>raw; truncate -s +1M raw
         sgdisk -e -n 3:$((start / 512)):+{MEMORY_MIB}M raw >/dev/null
         mmd -i raw@@1M ::EFI/systemd
         mmove -i raw@@1M ::EFI/BOOT/BOOTX64.EFI ::EFI/systemd/systemd-bootx64.efi; mrd -i raw@@1M ::EFI/BOOT
         qemu-img convert -f raw -O qcow2 raw large.qcow2; echo $start"
    );
    let noise_at: u64 = sh(&lab, &noise).trim().parse().unwrap();
    sh(
        &lab,
        &format!(
            "sed -i '/^-m$/{{n;s/.*/{MEMORY_MIB}/}}' vm/qemu; grep -qx {MEMORY_MIB} vm/qemu
             printf '%s\\n' -drive file=data.raw,format=raw,if=none,id=data -device nvme,drive=data,serial=DATA1 >>vm/qemu
             head -c 16M /dev/urandom | tee vm/data.raw >data.before
             tr '\\0' x </dev/zero | dd of=vm/disk.raw bs=1M count=1024 iflag=fullblock conv=notrunc status=none"
        ),
    );

    let mut spec = site::sweeping(&lab, "IPMI", FACTORY);
    spec["boot"] = site::boot_network(&lab, "198.51.100");
    // The image has no daemon for the power button.
    spec["limits"] = json!({"shutdownGraceSeconds": 1});
    let _agent = site::rack(&lab, spec);
    let (name, _) = site::ready_oob(&lab, "AccountCreated");
    lab.apply_secret("data", json!({"userData": USER_DATA}));
    let image = mirror::serve_image(&lab, &lab.path("large.qcow2"));
    let hints = json!({"serialNumber": vm::DISK_SERIAL});
    lab.wait_reason("bmh", &name, "NotApproved");
    let erase = json!({"automatedCleaningMode": "full", "cleanDataDisks": true});
    lab.patch("bmh", &name, erase);
    lab.patch("bmh", &name, json!({"image": image, "userData": {"name": "data"}, "rootDeviceHints": hints}));
    lab.patch("oob", &name, json!({"approved": true}));

    vm.wait_for_serial("installed; rebooting", 1, BOOT);
    vm.wait_for_serial("the installed system runs", 1, BOOT);
    let console = vm.serial_log();
    let started = console.lines().rfind(|line| line.contains("BdsDxe: starting")).unwrap();
    assert!(
        started.contains("\"Rackwright\" from HD(1,GPT,") && started.contains("systemd-bootx64.efi"),
        "{started}"
    );
    assert!(console.contains("cloud-init was found"), "{console}");
    sh(&lab, &format!("cmp -i {noise_at} -n {MEMORY_MIB}M raw vm/disk.raw; cmp data.before vm/data.raw"));

    lab.patch("bmh", &name, json!({"image": null}));
    vm.wait_for_serial("removed the UEFI boot entry", 1, BOOT);
    wait_up_to(BOOT, "the machine to be off", || (!vm.is_on()).then_some(()));
    lab.wait_reason("bmh", &name, "Available");
    sh(&lab, "for disk in vm/disk.raw vm/data.raw; do cmp -n $(stat -c %s $disk) $disk /dev/zero; done");
}
