//! What a flash does when it cannot be sure: of a write, of its leave, of the package or of a scan.

use super::*;

const DAYS: u64 = 3 * 86_400;

fn stubborn() -> Rig {
    Rig::new(BIOS, Power::On, Quirks { ignores_shutdown: true, ..Quirks::default() })
}

/// Staged for all that the agent knows, though the BMC never got it.
fn unconfirmed() -> Rig {
    let mut rig = bios();
    assert_eq!(rig.pass(Some(Mishap::CrashBeforeEffect)), STAGE);
    rig.flash().reboot_until = None;
    rig.run_until("Staged");
    rig
}

/// Two like devices, of which the first runs the version already.
fn twins() -> Rig {
    let mut rig = bios();
    let updated = Component { version: Some("2".into()), ..rig.inventory.components[0].clone() };
    rig.inventory.components.insert(0, updated);
    rig.server().facts.firmware.inventory = Some(rig.inventory.clone());
    rig
}

#[test]
fn a_boot_that_the_restart_did_not_start_itself_is_not_stopped() {
    let cases: [Change; 3] = [
        // The OS reboots instead.
        |rig| rig.boot(),
        // The BMC writes while the host is off, and then starts it.
        |rig| {
            (rig.power, rig.updating_until) = (Power::Off, rig.now + 200);
            rig.run_for(190);
            (rig.power, rig.image) = (Power::On, Image::Staged);
            rig.run_for(100);
            rig.boot();
        },
        // All of it happens while the BMC is away.
        |rig| {
            rig.boot();
            rig.away_until = rig.now + 200;
        },
    ];
    for (index, change) in cases.into_iter().enumerate() {
        let mut rig = stubborn();
        change(rig.run_to(SHUTDOWN));
        assert_eq!(rig.run_until("Succeeded").effects, [STAGE, SHUTDOWN], "case {index}");
    }
}

#[test]
fn the_grace_begins_anew_after_a_write_and_one_quiet_reply_moves_no_power() {
    let mut rig = stubborn();
    rig.updating_until = rig.run_to(SHUTDOWN).now + 400;
    rig.run_to(SHUTDOWN);
    assert!(rig.now >= rig.updating_until + 4);
    assert_eq!(rig.effects, [STAGE, SHUTDOWN, SHUTDOWN]);
    rig.away_until = rig.now + 100;
    rig.run_to(FORCE);
    assert_eq!(rig.now, rig.away_until + 4);
}

#[test]
fn a_shutdown_that_was_never_asked_for_needs_new_leave_days_later() {
    let cases: [(Change, &str, &str); 3] = [
        (|_| {}, "Restarting", "Staged"),
        (
            |rig| (rig.flash().power_off, rig.flash().expires) = (true, 2 * DAYS),
            "PoweringOff",
            "RebootNotAllowed",
        ),
        (|rig| rig.power = Power::Off, "Restoring", "Succeeded"),
    ];
    let maintenance: Change = |rig| {
        rig.plan().suspended = true;
        rig.pass(None);
        rig.plan().suspended = false;
    };
    for (change, step, end) in cases {
        for interrupt in [Rig::crash, maintenance] {
            let mut rig = bios();
            change(&mut rig);
            interrupt(rig.run_until(step));
            (rig.now, rig.flash().reboot_until) = (DAYS, None);
            assert_eq!((&*rig.run_for(900), rig.power, rig.holds()), (end, Power::On, false));
            assert!(!rig.effects.contains(&SHUTDOWN), "{step}");
            rig.flash().reboot_until = Some(UnixTime::MAX);
            rig.run_until("Succeeded");
        }
    }
}

#[test]
fn a_bmc_that_has_said_nothing_is_restarted_late_and_never_for_another_store() {
    for (store, effects) in [(STORE, &[Next::RestartBmc][..]), (STORE + 1, &[])] {
        let mut rig = Rig::new(BMC, Power::On, Quirks::default());
        rig.flash().store = store;
        rig.pass(Some(Mishap::CrashBeforeEffect));
        assert_eq!((&*rig.run_for(1790), rig.effects.len()), ("Flashing", 0));
        assert_eq!(rig.run_until("sent OutcomeUnknown").effects, effects);
    }
}

#[test]
fn a_package_that_may_never_have_arrived_does_not_stay_staged_for_ever() {
    let cases: [Change; 4] = [
        |rig| rig.flash().called_off = true,
        |rig| rig.order = None,
        |rig| rig.flash().id = OperationId(2),
        |rig| rig.server().flash.as_mut().unwrap().expect_boot(),
    ];
    for change in cases {
        let (mut rig, mut confirmed) = (unconfirmed(), staged());
        assert_eq!(rig.run_for(9000), "Staged");
        change(&mut rig);
        assert_eq!((&*rig.run_for(1900), rig.effects.len()), ("sent OutcomeUnknown", 0));
        change(&mut confirmed);
        assert_eq!(confirmed.run_for(1900), "Staged");
    }
}

#[test]
fn a_scan_that_has_lost_a_device_proves_nothing() {
    for (step, unread) in [("Flashing", 1), ("Verifying", 1), ("Verifying", 0)] {
        let mut rig = twins();
        rig.run_until(step).unread = unread;
        let lost = Component { version: Some("1".into()), ..rig.inventory.components.remove(1) };
        assert_eq!(rig.run_for(1000), "Verifying");
        if unread == 0 {
            rig.run_until("sent OutcomeUnknown");
        } else {
            rig.inventory.components.insert(1, lost);
            rig.run_until("sent VersionUnchanged");
        }
    }
    // Before the sending, only a member with an error can hide one.
    for (kept, unread, word) in [
        (1, 1, "DeviceUnreadable"),
        (0, 1, "DeviceUnreadable"),
        (1, 0, "Succeeded"),
        (0, 0, "unsent NoSuchComponent"),
    ] {
        let mut rig = Rig { unread, ..twins() };
        rig.inventory.components.drain(kept..2);
        assert_eq!((&*rig.run_for(1000), rig.effects.len()), (word, 0));
    }
    // Members that never answer are in nobody's way.
    Rig { unread: 3, ..twins() }.run_until("Succeeded");
}

#[test]
fn maintenance_frees_the_slot_and_the_bmc_at_the_deadline_until_it_ends() {
    let mut rig = bios();
    rig.run_until("Flashing").plan().suspended = true;
    assert_eq!((&*rig.run_for(7100), rig.holds()), ("Suspended", true));
    assert_eq!((&*rig.run_for(200), rig.holds()), ("Suspended", false));
    rig.plan().suspended = false;
    rig.pass(None);
    assert!(rig.holds());
    rig.run_until("Succeeded");
}

#[test]
fn a_restart_that_the_bmc_has_not_taken_is_asked_for_again() {
    for (error, times, end) in [
        (Error::Unreachable("cut".into()), 9, "Succeeded"),
        (Error::Busy("now".into()), 9, "Succeeded"),
        (Error::Refused("500".into()), 4, "Succeeded"),
        (Error::Unsupported("no action".into()), 5, "sent BmcRestartFailed"),
    ] {
        let mut rig = Rig::new(BMC, Power::On, Quirks { needs_restart: true, ..Quirks::default() });
        rig.restart_refusals = vec![error; times];
        assert_eq!(rig.run_for(900), end);
    }
}

#[test]
fn a_staged_flash_rests_until_its_next_check() {
    let mut rig = staged();
    for (until, seconds) in [(None, 300), (Some(UnixTime::MAX), 2)] {
        (rig.flash().reboot_until, rig.slot_free) = (until, false);
        let last = rig.pass(None);
        assert_eq!(last.pause(rig.record.flashes().next().unwrap(), &rig.patience), Some(seconds));
    }
}
