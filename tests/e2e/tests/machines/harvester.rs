//! A Cluster's node boots the stand-in for Harvester's installer that is in `tests/rig/harvester`.

use std::{fs, process::Command};

use rackwright_e2e::{
    Lab, Process, netns,
    vm::{self, Firmware, Vm},
};
use serde_json::{Value, json};

use crate::{
    boot_sector::{GREETING, disk_start, small_image},
    mirror, neighbours,
    site::{self, BMC_IP, BOOT, HOST_MAC, SENT_TO_DISK},
};

const VERSION: &str = "v1.4.1";
const ADDRESS: &str = "198.51.100.11";
const STARTED: &str = "stand-in: started";

#[test]
#[ignore = "needs a virtual machine; tests/run --full runs it"]
fn a_node_is_installed_once_and_then_boots_its_disk() {
    if !netns::enter() {
        return;
    }
    let lab = site::start();
    netns::bridge("hosts", &["198.51.100.1/24"]);
    let _advertiser = neighbours::advertiser(&lab, "hosts");
    let vm = site::machine(&lab, Firmware::Bios, Some("hosts"));
    vm.keep_pxe_first();
    let _agent = install(&lab, &vm, json!({"cidrs": ["198.51.100.0/24"]}), false);
    assert!(vm.serial_log().contains(&format!("lease of {ADDRESS} obtained from 198.51.100.1")));

    vm.wait_for_serial(SENT_TO_DISK, 1, BOOT);
    vm.wait_for_serial(GREETING, 1, BOOT);
    assert_eq!(vm.serial_log().matches(STARTED).count(), 1);
    assert_eq!(vm.boots(), ["pxe", "pxe"]);
}

/// Under UEFI the kernel finds its initrd by name, and beside another DHCP server it is told its address.
#[test]
#[ignore = "needs a virtual machine; tests/run --full runs it"]
fn a_uefi_node_beside_another_dhcp_server_is_installed_at_its_own_address() {
    if !netns::enter() {
        return;
    }
    let lab = site::start();
    netns::bridge("hosts", &["198.51.100.1/24"]);
    let _dnsmasq = neighbours::dhcp_server(&lab, "hosts");
    let _advertiser = neighbours::advertiser(&lab, "hosts");
    let vm = site::machine(&lab, Firmware::Uefi, Some("hosts"));
    let _agent = install(&lab, &vm, json!({"proxyCidrs": ["198.51.100.0/24"]}), true);
    assert!(vm.serial_log().contains(&format!("stand-in: netboot has {ADDRESS}/24")));
}

/// Declares a Cluster of this machine, and returns the agent once the webhook has ended netboot.
fn install(lab: &Lab, vm: &Vm, boot: Value, efi_boot: bool) -> Process {
    let agent = site::rack(lab, json!({"oob": {"cidrs": ["192.0.2.0/24"]}, "boot": boot}));
    lab.apply_factory_secret("bmc");
    let image_url = release(lab);
    lab.apply(format!(
        "
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {{name: nodes}}
spec: {{cidr: 198.51.100.8/29, netmask: 255.255.255.0, gateway: 198.51.100.1}}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: Inventory
metadata: {{name: node}}
spec:
  primaryDisk: /dev/vda
  managementInterfaceMacAddress: '{HOST_MAC}'
  efiBoot: {efi_boot}
  baseboardSpec:
    connection: {{host: {BMC_IP}, port: 623, insecureTLS: true, authSecretRef: {{name: bmc, namespace: default}}}}
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: Cluster
metadata: {{name: first}}
spec:
  version: {VERSION}
  imageURL: {image_url}
  clusterConfig: {{nameservers: [198.51.100.1]}}
  nodes:
  - {{inventoryReference: {{name: node}}, addressPoolReference: {{name: nodes}}, staticAddress: {ADDRESS}}}
  vipConfig: {{addressPoolReference: {{name: nodes}}}}
"
    ));
    let wait_for_netboot = |allowed: bool| {
        lab.wait("hardware", "node", &format!("allowPXE to be {allowed}"), |hardware| {
            hardware["spec"]["interfaces"][0]["netboot"]["allowPXE"] == allowed
        })
    };
    wait_for_netboot(true);
    lab.wait("bmcjob", "node-reboot", "its end", |job| job["status"]["completionTime"].is_string());
    vm.wait_for_serial(STARTED, 1, BOOT);
    vm.wait_for_serial("stand-in: installed node-default to create a cluster", 1, BOOT);
    wait_for_netboot(false);
    // The webhook for a failure would have ended netboot too.
    let inventory = lab.get("inventory", "node");
    lab.wait_reason("bmh", inventory["status"]["host"].as_str().unwrap(), "Provisioned");
    assert!(disk_start(vm) == small_image(), "the disk differs from the ISO");
    agent
}

/// Serves the stand-in in the layout of Harvester's releases, and returns the `imageURL`.
fn release(lab: &Lab) -> String {
    let folder = lab.path("releases").join(VERSION);
    fs::create_dir_all(&folder).unwrap();
    let built = |name| fs::read(vm::harvester().join(name)).unwrap();
    let mut sha512sum = Command::new("sha512sum");
    for (ending, content) in [
        ("vmlinuz-amd64", built("vmlinuz")),
        ("initrd-amd64", built("initrd")),
        ("rootfs-amd64.squashfs", built("rootfs")),
        ("amd64.iso", small_image()),
    ] {
        let name = format!("harvester-{VERSION}-{ending}");
        fs::write(folder.join(&name), content).unwrap();
        sha512sum.arg(name);
    }
    let sums = lab.run(sha512sum.current_dir(&folder), "").unwrap();
    fs::write(folder.join(format!("harvester-{VERSION}-amd64.sha512")), sums).unwrap();
    mirror::serve(&lab.path("releases"))
}
