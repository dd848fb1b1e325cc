use std::fs;

use rackwright_e2e::{FACTORY, netns, vm::Firmware};
use serde_json::json;

use crate::{
    boot_sector::{GREETING, MIB, disk_start, small_image},
    mirror, neighbours,
    site::{self, BOOT, INSTALLER, SENT_TO_DISK},
};

#[test]
#[ignore = "needs a virtual machine; tests/run --full runs it"]
fn a_machine_is_installed_beside_another_dhcp_server_without_a_pool() {
    if !netns::enter() {
        return;
    }
    let lab = site::start();
    netns::bridge("hosts", &["198.51.100.1/24"]);
    let _dnsmasq = neighbours::dhcp_server(&lab, "hosts");
    let _advertiser = neighbours::advertiser(&lab, "hosts");
    let vm = site::machine(&lab, Firmware::Bios, Some("hosts"));
    vm.keep_pxe_first();
    let mut spec = site::sweeping(&lab, "IPMI", FACTORY);
    spec["boot"] = json!({"proxyCidrs": ["198.51.100.0/24"]});
    let _agent = site::rack(&lab, spec);
    let (name, _) = site::ready_oob(&lab, "AccountCreated");
    lab.wait_reason("bmh", &name, "NotApproved");

    let content = small_image();
    fs::write(lab.path("small.raw"), &content).unwrap();
    let image = mirror::serve_image(&lab, &lab.path("small.raw"));
    lab.patch("bmh", &name, json!({"bootMode": "legacy", "image": image}));
    lab.patch("oob", &name, json!({"approved": true}));
    vm.wait_for_serial(INSTALLER, 1, BOOT);
    lab.wait_reason("bmh", &name, "Provisioned");

    vm.wait_for_serial(SENT_TO_DISK, 1, BOOT);
    vm.wait_for_serial(GREETING, 1, BOOT);
    assert!(disk_start(&vm)[MIB..] == content[MIB..], "the partition differs from the image's");
    assert_eq!(vm.serial_log().matches(INSTALLER).count(), 1);
}
