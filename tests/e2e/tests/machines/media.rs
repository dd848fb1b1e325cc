//! An install with no DHCP. sushy-tools is the BMC, and the test carries its power and its disc over to QEMU.

use std::{fs, os::unix::fs::symlink, path::PathBuf};

use rackwright_e2e::{
    FACTORY, Lab, condition,
    netns::{self, Node},
    object,
    vm::{self, Firmware, Vm, VmConfig},
    wait_for, wait_until, wait_up_to,
};
use rackwright_protocol::Mac;
use serde_json::json;

use crate::{
    mirror,
    site::{self, BMC_IP, BMC_MAC, BOOT, HOST_MAC, INSTALLER, OOB_BRIDGE, RACK, UUID},
    sushy::{self, ACCOUNT},
};

const SYSTEMD_BOOT: &str = "/usr/lib/systemd/boot/efi/systemd-bootx64.efi";
const USER_DATA: &str = r#"#cloud-config
runcmd:
- echo "<2>fixed address $(ip -4 -o address show scope global permanent | awk '{ print $4 }') end of report" >/dev/kmsg
"#;

#[test]
#[ignore = "needs a virtual machine; tests/run --full runs it"]
fn a_machine_installs_from_its_virtual_cd_and_calls_home_from_a_fixed_address() {
    if !netns::enter() {
        return;
    }
    let lab = site::start();
    netns::bridge("boot", &["198.51.100.1/24"]);
    let node = Node::new(OOB_BRIDGE, BMC_MAC, &format!("{BMC_IP}/24"));
    let _emulator = sushy::emulator(&lab, &node);
    // Its own BMC lies outside the Rack's network, and is not used.
    let config = VmConfig {
        firmware: Firmware::Uefi,
        bridge: Some("boot"),
        mac: HOST_MAC,
        uuid: UUID,
        bmc_bridge: OOB_BRIDGE,
        bmc_address: "192.0.2.200/24",
        bmc_mac: Mac([2, 0, 0, 0, 0, 200]),
        factory: FACTORY,
    };
    let vm = Vm::start(lab.path("vm"), config);
    wait_for("sushy-emulator to answer", || sushy::power(&lab, ACCOUNT.1));

    let assets = lab.path("assets/x86_64");
    fs::create_dir_all(&assets).unwrap();
    for name in ["vmlinuz", "initrd"] {
        symlink(vm::assets().join("x86_64").join(name), assets.join(name)).unwrap();
    }
    fs::copy(SYSTEMD_BOOT, assets.join("systemd-boot.efi")).expect("tests/run installs systemd-boot-efi");
    let mut spec = site::sweeping(&lab, "Redfish", ACCOUNT);
    spec["boot"] = site::boot_network(&lab, "198.51.100");
    spec["boot"]["virtualMedia"] = true.into();
    lab.apply(object("Rack", RACK, spec));
    let _agent = lab.agent("agent", &lab.token(RACK), json!({"assets": lab.path("assets")}));
    let (name, _) = site::ready_oob(&lab, "NoAccounts");
    lab.wait_reason("bmh", &name, "NotApproved");
    lab.apply_secret("data", json!({"userData": USER_DATA}));
    lab.patch(
        "bmh",
        &name,
        json!({"image": mirror::serve_image(&lab, &vm::image()), "userData": {"name": "data"}}),
    );
    lab.patch("oob", &name, json!({"approved": true}));

    wait_until("power", || sushy::power(&lab, ACCOUNT.1).as_deref() == Some("On"));
    let dhcp_port = ":0043 ";
    assert!(!fs::read_to_string("/proc/net/udp").unwrap().contains(dhcp_port));
    vm.set_cd(Some(&inserted(&lab).expect("the drive is empty")));
    vm.power_on();
    vm.wait_for_serial(INSTALLER, 1, BOOT);
    wait_until("the disc to be ejected", || inserted(&lab).is_none());
    vm.set_cd(None);

    let host = wait_up_to(BOOT, "its call", || {
        Some(lab.get("bmh", &name)).filter(|host| condition(host, "Booted")["status"] == "True")
    });
    let address = host["status"]["address"].as_str().unwrap();
    vm.wait_for_serial(&format!("fixed address {address}/24 end of report"), 1, BOOT);
    assert_eq!(vm.serial_log().matches(INSTALLER).count(), 1);
}

/// The emulator's copy of the disc, which it keeps for as long as that is in the drive.
fn inserted(lab: &Lab) -> Option<PathBuf> {
    let mut copies =
        fs::read_dir(lab.path("sushy")).unwrap().map(|entry| entry.unwrap().path().join("installer.iso"));
    copies.find(|copy| copy.exists())
}
