use rackwright_e2e::Process;
use rackwright_sim::{BootFlags, BootTarget, Firmware, Truth};
use serde_json::{Value, json};

use super::{Check, Server, boot_once};
use crate::jobs::power;

pub fn checks() -> Vec<Check> {
    let timers =
        vec![json!({"bootFlagsSeconds": 1}), json!({"bootFlagsSeconds": 1, "refuseBootTimer": true})];
    vec![
        Check(timers, boot_flags_outlast_their_timer),
        Check(vec![json!({"refuseBootTimer": true})], legacy_boots_without_the_efi_bit),
        Check(vec![json!({"profile": "supermicro", "pxeFirst": true})], supermicro_gets_its_own_uefi_disk),
        Check(vec![json!({"ipmiGapMs": 8})], commands_are_paced),
    ]
}

fn boot_flags_outlast_their_timer(servers: &[Server]) {
    let [server, stubborn] = servers else { unreachable!() };
    servers.iter().for_each(|server| server.declare(None));
    server.run("setup", json!([boot_once("bios")]));
    // A timer that cannot be stopped is no failure, and shows that the other's time has passed too.
    stubborn.run("setup", json!([boot_once("bios")]));
    stubborn.wait("its flags to lapse", |truth| truth.ipmi.boot_flags_expired == 1);
    let truth = server.run("on", json!([power("on")]));
    assert_eq!((truth.booted_with, truth.ipmi.boot_flags_expired), (BootTarget::BiosSetup, 0));
}

fn legacy_boots_without_the_efi_bit(servers: &[Server]) {
    let server = &servers[0];
    server.hardware();
    server.lab.patch("bmh", &server.name, json!({"bootMode": "legacy"}));
    let (truth, flags) = install_and_reboot(server);
    assert_eq!((truth.booted_as, flags.efi, flags.selector), (Some(Firmware::Bios), false, 0x08));
}

fn supermicro_gets_its_own_uefi_disk(servers: &[Server]) {
    let (truth, flags) = install_and_reboot(&servers[0]);
    assert_eq!((truth.booted_as, flags.efi, flags.selector), (Some(Firmware::Uefi), true, 0x24));
}

/// A simulated host is back from its installer before the agent has pointed it at its disk.
fn install_and_reboot(server: &Server) -> (Truth, BootFlags) {
    server.install();
    let before = server.wait("its disk as the boot device", |truth| truth.boot_override == BootTarget::Hdd);
    server.rack.set(server.index, json!({"reboot": true}));
    let truth = server.wait("its OS", |truth| truth.os_boots > before.os_boots);
    assert_eq!(truth.booted_with, BootTarget::Hdd);
    (truth, before.ipmi.boot_flags.unwrap())
}

fn commands_are_paced(servers: &[Server]) {
    let server = &servers[0];
    server.declare(None);
    let before = server.truth().power_ons;
    let truth = server.run("cycle", json!([power("cycle")]));
    // A simulator that is kept waiting for the processor finds a command and its retry back to back.
    assert!(truth.ipmi.too_fast * 10 < truth.ipmi.commands.values().sum(), "{:?}", truth.ipmi);
    assert_eq!((truth.power_ons, truth.ipmi.cycles_while_off), (before + 1, 0));
}

pub fn only_suite_3() -> Value {
    json!({"cipherSuites": [3], "advertisedSuites": [0, 3, 17]})
}

pub fn the_cipher_suite_is_remembered(server: &Server, agent: &mut Process) {
    server.hardware();
    agent.stop();
    let before = server.truth().ipmi.suites_tried.len();
    agent.start();
    let truth = server.wait("another session", |truth| truth.ipmi_sessions == 1);
    let mut tried = truth.ipmi.suites_tried;
    assert!(tried.len() > before);
    tried.dedup();
    assert_eq!(tried, [17, 3]);
}
