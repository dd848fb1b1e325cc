use std::{fs, os::unix::fs::FileExt};

use rackwright_e2e::{
    FACTORY, Process,
    netns::{self, Node},
    vm::{self, Firmware, Vm},
    wait_until,
};
use rackwright_protocol::Mac;
use serde_json::json;

use crate::site::{self, BOOT, INSTALLER, SENT_TO_DISK};

const MIB: usize = 1 << 20;
const GREETING: &str = "hello from the boot sector";

#[test]
#[ignore = "needs a virtual machine; tests/run --full runs it"]
fn a_machine_behind_a_relay_is_installed_and_cleaned() {
    if !netns::enter() {
        return;
    }
    let lab = site::start();
    netns::bridge("uplink", &["198.51.100.1/24"]);
    netns::bridge("hosts", &[]);
    let router = Node::new("uplink", Mac([2, 0, 0, 0, 0, 1]), "198.51.100.2/24");
    router.route_to("hosts", Mac([2, 0, 0, 0, 0, 2]), "203.0.113.1/24");
    netns::ip(&["route", "add", "203.0.113.0/24", "via", "198.51.100.2"]);
    let mut dnsmasq = router.command("dnsmasq");
    dnsmasq.args(["--no-daemon", "--conf-file=/dev/null", "--port=0", "--log-dhcp", "--log-facility=-"]);
    let relay = Process::spawn(lab.path("relay.log"), dnsmasq.arg("--dhcp-relay=203.0.113.1,198.51.100.1"));
    relay.wait_for_log("DHCP relay from");

    let vm = site::machine(&lab, Firmware::Bios, Some("hosts"));
    let mut spec = site::sweeping(&lab, "IPMI", FACTORY);
    spec["enrollment"] = json!("Automatic");
    spec["boot"] = site::boot_network(&lab, "203.0.113");
    // A boot sector ignores the power button.
    spec["limits"] = json!({"shutdownGraceSeconds": 1});
    let _agent = site::rack(&lab, spec);
    let (name, oob) = site::ready_oob(&lab, "AccountCreated");
    lab.wait_reason("bmh", &name, "Available");
    assert_eq!(vm.commands(), [""; 0], "discovery changed the power or the boot device");

    let content = small_image();
    fs::write(lab.path("small.raw"), &content).unwrap();
    let image = site::serve_image(&lab, &lab.path("small.raw"));
    let hints = json!({"serialNumber": vm::DISK_SERIAL});
    lab.patch("bmh", &name, json!({"bootMode": "legacy", "image": image, "rootDeviceHints": hints}));
    vm.wait_for_serial(INSTALLER, 1, BOOT);
    lab.wait_reason("bmh", &name, "Provisioned");
    vm.wait_for_serial(GREETING, 1, BOOT);
    assert!(disk_start(&vm)[MIB..] == content[MIB..], "the partition differs from the image's");
    assert_eq!(vm.boots(), ["pxe", "disk"]);

    vm.keep_pxe_first();
    site::reset(&vm, &site::account(&lab, &oob));
    vm.wait_for_serial(SENT_TO_DISK, 1, BOOT);
    vm.wait_for_serial(GREETING, 2, BOOT);
    assert_eq!(vm.serial_log().matches(INSTALLER).count(), 1);

    lab.patch("bmh", &name, json!({"image": null}));
    vm.wait_for_serial(INSTALLER, 2, BOOT);
    lab.wait_reason("bmh", &name, "Available");
    wait_until("the machine to be off", || !vm.is_on());
    lab.wait("bmh", &name, "its power to show", |host| host["status"]["poweredOn"] == false);
    assert!(disk_start(&vm).iter().all(|byte| *byte == 0), "the disk was not cleaned");
    assert_eq!(vm.boots(), ["pxe", "disk", "pxe", "pxe"]);
}

/// An MBR whose code greets the serial port, and one partition of a MiB.
fn small_image() -> Vec<u8> {
    let code: [&[u8]; 8] = [
        &[0x31, 0xc0, 0x8e, 0xd8],        // xor ax, ax; mov ds, ax
        &[0xbe, 0x13, 0x7c],              // mov si, greeting
        &[0xb9, GREETING.len() as u8, 0], // mov cx, length
        &[0xba, 0xf8, 0x03],              // mov dx, COM1
        &[0xfc, 0xf3, 0x6e],              // cld; rep outsb
        &[0xf4],                          // hlt
        &[0xeb, 0xfd],                    // jmp back to hlt
        GREETING.as_bytes(),
    ];
    let mut image = code.concat();
    image.resize(446, 0);
    image.extend([0x80, 0, 0, 0, 0x83, 0, 0, 0]);
    image.extend([2048u32.to_le_bytes(); 2].concat());
    image.resize(510, 0);
    image.extend([0x55, 0xaa]);
    image.resize(MIB, 0);
    image.extend((0..MIB).map(|index| (index % 251) as u8));
    image
}

fn disk_start(vm: &Vm) -> Vec<u8> {
    let mut bytes = vec![0; 2 * MIB];
    fs::File::open(vm.disk_path()).unwrap().read_exact_at(&mut bytes, 0).unwrap();
    bytes
}
