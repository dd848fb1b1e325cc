//! Each way from power-on to a Hardware's script.

use rackwright_e2e::{
    Lab, Process, netns,
    vm::{self, Firmware},
};
use serde_json::{Value, json};

use crate::{
    neighbours::{self, LEASED},
    site::{self, BOOT, HOST_MAC},
};

const RESERVED: &str = "198.51.100.50";
/// It stays in iPXE, so that no other boot option gets a turn.
const SCRIPT: &str = "#!ipxe
echo script on ${platform} at ${netX/ip}.
echo driver ${netX/chip}.
echo end of script
shell
";
/// What OVMF prints as it loads iPXE.
const BY_TFTP: &str = "NBP filename is x86_64/snponly.efi";
const BY_HTTP: &str = "URI: http://198.51.100.1:8080/boot/";

macro_rules! paths {
    ($($name:ident: $network:ident($firmware:ident) shows $evidence:expr;)*) => {$(
        #[test]
        #[ignore = "needs a virtual machine; tests/run --full runs it"]
        fn $name() {
            if netns::enter() {
                $network(Firmware::$firmware, $evidence);
            }
        }
    )*};
}

paths! {
    bios_pxe_loads_undionly: direct(BiosGpxe) shows "driver undionly.";
    uefi_pxe: direct(Uefi) shows BY_TFTP;
    uefi_http: direct(UefiHttp) shows BY_HTTP;
    uefi_pxe_through_a_relay_with_option_82: relayed(Uefi) shows BY_TFTP;
    bios_pxe_by_proxy_loads_undionly: proxied(BiosGpxe) shows "driver undionly.";
    uefi_pxe_by_proxy: proxied(Uefi) shows BY_TFTP;
    uefi_http_by_proxy: proxied(UefiHttp) shows BY_HTTP;
}

fn direct(firmware: Firmware, evidence: &str) {
    let lab = site::start();
    netns::bridge("hosts", &["198.51.100.1/24"]);
    let _agent = declare(&lab, json!({"cidrs": ["198.51.100.0/24"]}), json!({"address": RESERVED}));
    boot(&lab, firmware, RESERVED, evidence);
}

/// With `-U`, `giaddr` is the relay's uplink. So the agent finds the host's network only by link selection, and
/// the relay finds it only by the circuit id that the agent echoes.
fn relayed(firmware: Firmware, evidence: &str) {
    let lab = site::start();
    let router = neighbours::router();
    let mut dhcrelay = router.command(vm::dhcrelay());
    dhcrelay.args(["-4", "-d", "--no-pid", "-a", "-id", "eth1", "-U", "eth0", "198.51.100.1"]);
    let relay = Process::spawn(lab.path("relay.log"), &dhcrelay);
    relay.wait_for_log("Socket/fallback");
    let ip = json!({"address": "203.0.113.50", "gateway": "203.0.113.1"});
    let _agent = declare(&lab, json!({"cidrs": ["203.0.113.0/24"]}), ip);
    boot(&lab, firmware, "203.0.113.50", evidence);
    assert!(relay.log().contains("Adding link selection suboption"));
}

fn proxied(firmware: Firmware, evidence: &str) {
    let lab = site::start();
    netns::bridge("hosts", &["198.51.100.1/24"]);
    let _dnsmasq = neighbours::dhcp_server(&lab, "hosts");
    let _agent = declare(&lab, json!({"proxyCidrs": ["198.51.100.0/24"]}), Value::Null);
    boot(&lab, firmware, LEASED, evidence);
}

/// Returns the agent, once that serves the Hardware.
fn declare(lab: &Lab, boot: Value, ip: Value) -> Process {
    let agent = site::rack(lab, json!({"oob": {"cidrs": ["192.0.2.0/24"]}, "boot": boot}));
    let netboot = json!({"allowPXE": true, "ipxe": {"contents": SCRIPT}});
    lab.apply(json!({
        "apiVersion": "tinkerbell.org/v1alpha1", "kind": "Hardware", "metadata": {"name": "machine"},
        "spec": {"interfaces": [{"dhcp": {"mac": HOST_MAC.to_string(), "ip": ip}, "netboot": netboot}]},
    }));
    lab.wait_reason("hardware", "machine", "Served");
    agent
}

fn boot(lab: &Lab, firmware: Firmware, address: &str, evidence: &str) {
    let _advertiser = neighbours::advertiser(lab, "hosts");
    let vm = site::machine(lab, firmware, Some("hosts"));
    vm.power_on();
    vm.wait_for_serial("end of script", 1, BOOT);
    let platform = if matches!(firmware, Firmware::Uefi | Firmware::UefiHttp) { "efi" } else { "pcbios" };
    let console = vm.serial_log();
    for text in [&format!("script on {platform} at {address}."), evidence] {
        assert!(console.contains(text), "the console lacks {text:?}:\n{}", console.replace('\x1b', "^["));
    }
}
