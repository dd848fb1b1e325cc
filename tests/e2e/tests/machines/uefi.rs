use rackwright_e2e::{
    FACTORY, netns,
    vm::{self, Firmware, Vm},
};
use serde_json::json;

use crate::{
    mirror,
    site::{self, BMC_IP, BMC_MAC, BOOT, INSTALLER, RACK, SENT_TO_DISK, UUID},
};

/// The marker is random, so a second install could not reproduce it. The kernel's log reaches the console
/// whatever getty does to it.
const USER_DATA: &str = r#"#cloud-config
write_files:
- path: /usr/local/bin/report
  permissions: "0755"
  content: |
    #!/bin/sh
    /lib/systemd/systemd-networkd-wait-online --any --ipv4
    address=$(ip -4 -o address show scope global dynamic | awk '{ print $4 }')
    echo "<2>$1 boot: $(cat /etc/hostname) $(uname -n) $address $(cat /marker) end of $1 report" >/dev/kmsg
runcmd:
- cat /proc/sys/kernel/random/uuid >/marker && sync && report first
bootcmd:
- if [ -e /marker ]; then report later; fi
"#;

#[test]
#[ignore = "needs a virtual machine; tests/run runs it"]
fn a_factory_fresh_machine_is_taken_over_and_installed_once() {
    if !netns::enter() {
        return;
    }
    let lab = site::start();
    netns::bridge("boot", &["198.51.100.1/24"]);
    let vm = site::machine(&lab, Firmware::Uefi, Some("boot"));
    let mut spec = site::sweeping(&lab, "IPMI", FACTORY);
    spec["boot"] = site::boot_network(&lab, "198.51.100");
    let _agent = site::rack(&lab, spec);

    let (name, oob) = site::ready_oob(&lab, "AccountCreated");
    for (field, expected) in [
        ("uuid", UUID.to_string().as_str()),
        ("mac", &BMC_MAC.to_hex()),
        ("ip", BMC_IP),
        ("serialNumber", vm.serial()),
        ("manufacturer", vm::MANUFACTURER),
        ("protocol", "IPMI"),
        ("power", "Off"),
    ] {
        assert_eq!(oob["status"][field], expected, "{field}");
    }
    let account = site::account(&lab, &oob);
    assert!(account.0 != FACTORY.0 && account.1 != FACTORY.1);
    // Only an administrator may list users.
    assert!(vm.ipmitool(&account.0, &account.1, &["user", "list", "1"]).status.success());
    assert!(!vm.ipmitool(&account.0, FACTORY.1, &["user", "list", "1"]).status.success());
    assert_eq!(vm.commands(), [""; 0], "discovery changed the power or the boot device");

    let image = mirror::serve_image(&lab, &vm::image());
    lab.apply_secret("data", json!({"userData": USER_DATA, "metaData": "local-hostname: web-1"}));
    lab.wait_reason("bmh", &name, "NotApproved");
    lab.patch(
        "bmh",
        &name,
        json!({"image": image, "userData": {"name": "data"}, "metaData": {"name": "data"}}),
    );
    lab.wait_reason("bmh", &name, "NotApproved");
    lab.wait_converged(RACK);
    assert_eq!(vm.commands(), [""; 0], "a server was touched before its approval");

    // Rackwright knows none of the host's MACs, which leaves the UUID in option 97.
    let host = lab.get("bmh", &name);
    assert!(host["spec"]["bootMACAddress"].is_null(), "{host}");
    assert!(host["status"]["hardware"]["nics"][0].is_null(), "{host}");
    lab.patch("oob", &name, json!({"approved": true}));
    vm.wait_for_serial(INSTALLER, 1, BOOT);
    vm.wait_for_serial("installed; rebooting", 1, BOOT);
    lab.wait_reason("bmh", &name, "Provisioned");
    let status = &lab.get("bmh", &name)["status"];
    assert_eq!(status["provisioning"], json!({"state": "provisioned", "image": image}));

    let first = report(&vm, "first");
    let (seen, marker) = first.rsplit_once(' ').unwrap();
    assert_eq!(seen, format!("web-1 web-1 {}/24", status["address"].as_str().unwrap()));
    assert_eq!(marker.len(), 36, "{first}");
    assert_eq!(vm.boots(), ["pxe", "disk"]);

    vm.keep_pxe_first();
    site::reset(&vm, &account);
    vm.wait_for_serial(SENT_TO_DISK, 1, BOOT);
    assert_eq!(report(&vm, "later"), first);
    assert_eq!(vm.boots(), ["pxe", "disk", "pxe"]);
    assert_eq!(vm.serial_log().matches(INSTALLER).count(), 1);
    lab.wait_reason("bmh", &name, "Provisioned");
}

/// The OS's stored and running host names, its leased address and the marker.
fn report(vm: &Vm, boot: &str) -> String {
    let end = format!(" end of {boot} report");
    vm.wait_for_serial(&end, 1, BOOT);
    let log = vm.serial_log();
    log.split_once(&end).unwrap().0.rsplit_once(&format!("{boot} boot: ")).unwrap().1.into()
}
