use std::time::Duration;

use serde_json::{Value, json};

use super::{APP, Bmc, CHASSIS, Client, OPEN_SESSION, RAKP_3, Refusal, SUITE, message, open, rakp_3};
use crate::{BootFlags, BootTarget, Power, Role, model::Persistence};

impl Bmc {
    fn set(&mut self, overrides: Value) {
        self.server.apply(&serde_json::from_value(overrides).unwrap());
    }

    fn rules(&mut self, rules: Value) {
        self.server.ipmi_faults = serde_json::from_value(rules).unwrap();
        self.server.ipmi_fault_sets += 1;
        self.pass(Duration::ZERO);
    }
}

/// Whether the request to power on, or its retry, is answered.
fn power_on(bmc: &mut Bmc, client: &mut Client) -> bool {
    client.sequence += 1;
    bmc.send(&client.seal(client.sequence, &message(60, CHASSIS, 0x02, &[1]))).is_some()
}

#[test]
fn each_effect_acts_and_answers_as_it_says() {
    for (effect, acts, answered, retry_answered, released) in [
        (json!({"code": 0xc0}), false, true, true, false),
        (json!("loseRequest"), false, false, true, false),
        (json!("loseReply"), true, false, true, false),
        (json!("loseAllReplies"), true, false, false, false),
        (json!({"delayMs": 900}), true, false, true, true),
        (json!({"hang": "before"}), false, false, false, false),
        (json!({"hang": "after"}), true, false, false, true),
    ] {
        let mut bmc = Bmc::new();
        let mut client = bmc.administrator();
        bmc.rules(json!([{"command": "chassisControl", "data": [1], "times": 1, "effect": effect}]));
        assert_eq!(client.ask(&mut bmc, CHASSIS, 0x02, &[0]).unwrap(), [0], "other data");
        assert_eq!(power_on(&mut bmc, &mut client), answered, "{effect}");
        assert_eq!(bmc.server.power() == Power::On, acts, "{effect}");
        assert_eq!(power_on(&mut bmc, &mut client), retry_answered, "{effect}");
        assert_eq!(bmc.server.hanging, usize::from(effect.get("hang").is_some()));
        assert_eq!(bmc.service.poll_transmit(bmc.now), None);
        bmc.rules(json!([]));
        bmc.pass(Duration::from_secs(1));
        assert_eq!(
            (bmc.service.poll_transmit(bmc.now).is_some(), bmc.server.hanging),
            (released, 0),
            "{effect}"
        );
    }
}

#[test]
fn retries_do_not_count_towards_the_nth_request() {
    let mut bmc = Bmc::new();
    let mut client = bmc.administrator();
    bmc.rules(json!([{"command": "chassisControl", "skip": 1, "times": 1, "effect": {"code": 0xc0}}]));
    assert!(power_on(&mut bmc, &mut client) && power_on(&mut bmc, &mut client));
    assert_eq!([(); 2].map(|()| client.ask(&mut bmc, CHASSIS, 0x02, &[0]).unwrap()), [[0xc0], [0]]);
    assert_eq!(bmc.server.ipmi.commands["chassisControl"], 3);
}

#[test]
fn a_lost_last_step_leaves_a_session_that_the_client_never_heard_of() {
    let mut bmc = Bmc::new();
    bmc.rules(json!([{"command": "rakp3", "times": 1, "effect": "loseAllReplies"}]));
    let (id, challenge) = bmc.challenge();
    let proof = rakp_3(id, &challenge, super::PASSWORD);
    assert_eq!([bmc.step(RAKP_3, &proof), bmc.step(RAKP_3, &proof)], [None, None]);
    assert_eq!((bmc.server.ipmi_sessions, bmc.server.users.failed_logins), (1, 0));
}

#[test]
fn commands_that_come_too_fast_are_dropped() {
    let mut bmc = Bmc::new();
    let mut client = bmc.administrator();
    bmc.set(json!({"ipmiGapMs": 100}));
    bmc.pass(Duration::from_millis(99));
    assert!(!power_on(&mut bmc, &mut client));
    assert_eq!((bmc.server.power(), bmc.server.ipmi.too_fast), (Power::Off, 1));
    bmc.pass(Duration::from_millis(1));
    assert!(power_on(&mut bmc, &mut client));
}

#[test]
fn the_list_of_suites_can_lie_and_every_try_is_recorded() {
    let mut bmc = Bmc::new();
    bmc.set(json!({"cipherSuites": [17], "advertisedSuites": [0, 3]}));
    for algorithms in [[0; 3], [1; 3], [9; 3]] {
        assert_eq!(bmc.step(OPEN_SESSION, &open(algorithms)).unwrap()[1], Refusal::NoSuchSuite as u8);
    }
    let list = bmc.log_in().ask(&mut bmc, APP, 0x54, &[0x0e, 0, 0x80]).unwrap();
    assert_eq!(list, [0, 1, 0xc0, 3, 1, 0x41, 0x81, 0xc0, 0, 0, 0x40, 0x80]);
    assert_eq!(bmc.server.ipmi.suites_tried, [0, 3, 255, 17]);
}

#[test]
fn a_bmc_that_refuses_to_stop_the_timer_lets_the_flags_lapse() {
    for (refuses, code, persistence) in [(false, 0, Persistence::Once), (true, 0x80, Persistence::Disabled)] {
        let mut bmc = Bmc::new();
        bmc.set(json!({"refuseBootTimer": refuses, "bootFlagsSeconds": 2}));
        let mut client = bmc.administrator();
        assert_eq!(client.ask(&mut bmc, CHASSIS, 0x08, &[3, 0x08]).unwrap(), [code]);
        client.ask(&mut bmc, CHASSIS, 0x08, &[5, 0xa0, 0x04, 0, 0, 0]);
        bmc.pass(Duration::from_secs(2));
        assert_eq!(bmc.server.boot_override.persistence, persistence);
        let seen = &bmc.server.ipmi;
        assert_eq!((seen.boot_timer_disabled, seen.boot_flags_expired), (!refuses, refuses.into()));
    }
}

#[test]
fn supermicro_has_its_own_selector_for_a_uefi_disk() {
    for (profile, flags, selector, target) in [
        ("supermicro", 0xa0, 0x24, BootTarget::Hdd),
        ("supermicro", 0xa0, 0x08, BootTarget::None),
        ("supermicro", 0x80, 0x08, BootTarget::Hdd),
        ("generic", 0xa0, 0x08, BootTarget::Hdd),
    ] {
        let mut bmc = Bmc::new();
        bmc.set(json!({"profile": profile}));
        let mut client = bmc.administrator();
        assert_eq!(client.ask(&mut bmc, CHASSIS, 0x08, &[5, flags, selector, 0, 0, 0]).unwrap(), [0]);
        assert_eq!(client.ask(&mut bmc, CHASSIS, 0x09, &[5, 0, 0]).unwrap()[3..5], [flags, selector]);
        assert_eq!(bmc.server.boot_override.target, target);
        let written = BootFlags { valid: true, persistent: false, efi: flags == 0xa0, selector };
        assert_eq!(bmc.server.ipmi.boot_flags, Some(written));
    }
}

#[test]
fn a_password_is_silently_cut_to_sixteen_bytes() {
    let mut bmc = Bmc::new();
    bmc.set(json!({"ipmiPasswordBytes": 16}));
    let request = [&[0x82, 2][..], b"0123456789abcdefghij"].concat();
    assert_eq!(bmc.administrator().ask(&mut bmc, APP, 0x47, &request).unwrap(), [0]);
    assert_eq!(bmc.server.users.accounts[&2].password, "0123456789abcdef");
}

#[test]
fn privileges_can_be_apart_from_roles() {
    let mut bmc = Bmc::new();
    bmc.set(json!({"separatePrivileges": true}));
    assert_eq!(bmc.administrator().ask(&mut bmc, APP, 0x43, &[1, 2, 2]).unwrap(), [0]);
    assert_eq!(bmc.challenge().1[1], Refusal::UnauthorizedRole as u8);
    assert_eq!(bmc.server.users.accounts[&2].role, Role::Administrator);
}

#[test]
fn failures_can_block_the_address_that_they_come_from() {
    let mut bmc = Bmc::new();
    bmc.set(json!({"lockoutThreshold": 0, "blockThreshold": 2, "rejectGoodLogins": 1}));
    for password in [super::PASSWORD, "wrong"] {
        let (id, challenge) = bmc.challenge();
        assert_ne!(bmc.step(RAKP_3, &rakp_3(id, &challenge, password)).unwrap()[1], 0);
    }
    assert_eq!(bmc.step(OPEN_SESSION, &open(SUITE.algorithms())), None);
    assert!(!bmc.locked() && !bmc.server.is_blocked([127, 0, 0, 9].into()));
    bmc.set(json!({"password": super::PASSWORD}));
    bmc.log_in();
}
