use std::fs;

use rackwright_e2e::{
    FACTORY, Process, condition, netns,
    vm::{self, Firmware},
    wait_until,
};
use serde_json::json;

use crate::{
    boot_sector::{GREETING, MIB, disk_start, small_image},
    mirror, neighbours,
    site::{self, BOOT, INSTALLER, SENT_TO_DISK},
};

#[test]
#[ignore = "needs a virtual machine; tests/run --full runs it"]
fn a_machine_behind_a_relay_is_inspected_installed_and_cleaned() {
    if !netns::enter() {
        return;
    }
    let lab = site::start();
    let router = neighbours::router();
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
    // IPMI lists neither NICs nor disks.
    vm.wait_for_serial(INSTALLER, 1, BOOT);
    let host =
        lab.wait("bmh", &name, "its inspection", |host| condition(host, "Inspected")["status"] == "True");
    let hardware = &host["status"]["hardware"];
    assert_eq!(hardware["nics"][0]["mac"], site::HOST_MAC.to_string());
    assert_eq!(hardware["storage"][0]["serialNumber"], vm::DISK_SERIAL);
    lab.wait_reason("bmh", &name, "Available");
    assert!(!vm.is_on() && disk_start(&vm).iter().all(|byte| *byte == 0));

    let content = small_image();
    fs::write(lab.path("small.raw"), &content).unwrap();
    let image = mirror::serve_image(&lab, &lab.path("small.raw"));
    let hints = json!({"serialNumber": vm::DISK_SERIAL});
    lab.patch("bmh", &name, json!({"bootMode": "legacy", "image": image, "rootDeviceHints": hints}));
    vm.wait_for_serial(INSTALLER, 2, BOOT);
    lab.wait_reason("bmh", &name, "Provisioned");
    vm.wait_for_serial(GREETING, 1, BOOT);
    assert!(disk_start(&vm)[MIB..] == content[MIB..], "the partition differs from the image's");
    assert_eq!(vm.boots(), ["pxe", "pxe", "disk"]);

    vm.keep_pxe_first();
    site::reset(&vm, &site::account(&lab, &oob));
    vm.wait_for_serial(SENT_TO_DISK, 1, BOOT);
    vm.wait_for_serial(GREETING, 2, BOOT);
    assert_eq!(vm.serial_log().matches(INSTALLER).count(), 2);

    lab.patch("bmh", &name, json!({"image": null}));
    vm.wait_for_serial(INSTALLER, 3, BOOT);
    lab.wait_reason("bmh", &name, "Available");
    wait_until("the machine to be off", || !vm.is_on());
    lab.wait("bmh", &name, "its power to show", |host| host["status"]["poweredOn"] == false);
    assert!(disk_start(&vm).iter().all(|byte| *byte == 0), "the disk was not cleaned");
    assert_eq!(vm.boots(), ["pxe", "pxe", "disk", "pxe", "pxe"]);
}
