use rackwright_protocol::{
    bmc::Credentials,
    hardware::Hardware,
    plan::{PowerWish, Reset},
    report::Problem,
    task::{Action, Task},
};

use super::*;
use crate::record::Cycle;

#[test]
fn each_kind_of_flash_does_the_least_that_makes_its_version_run() {
    let cases: [(&str, Power, Change, &[Next]); 11] = [
        (BIOS, Power::On, |_| {}, &[STAGE, SHUTDOWN, ON]),
        (BIOS, Power::Off, |_| {}, &[STAGE, ON, SHUTDOWN]),
        (BIOS, Power::On, |rig| rig.quirks.ignores_shutdown = true, &[STAGE, SHUTDOWN, FORCE, ON]),
        (
            BIOS,
            Power::On,
            |rig| (rig.quirks.cannot_stage, rig.quirks.forgets) = (true, true),
            &[SEND, SHUTDOWN, ON],
        ),
        (BIOS, Power::On, |rig| rig.flash().power_off = true, &[SHUTDOWN, STAGE, ON]),
        (BIOS, Power::On, |rig| rig.flash().version = "1".into(), &[]),
        (
            BIOS,
            Power::On,
            |rig| rig.refusals = vec![Error::Unsupported("way".into()), Error::Busy("now".into())],
            &[STAGE, SHUTDOWN, ON],
        ),
        (BMC, Power::On, |rig| rig.flash().reboot_until = None, &[SEND]),
        (BMC, Power::Off, |rig| rig.quirks.needs_restart = true, &[SEND, Next::RestartBmc]),
        (BMC, Power::On, |rig| rig.flash().power_off = true, &[SHUTDOWN, SEND, ON]),
        (BMC, Power::Off, |rig| (rig.flash().power_off, rig.flash().reboot_until) = (true, None), &[SEND]),
    ];
    for (index, (component, power, change, effects)) in cases.into_iter().enumerate() {
        let mut rig = Rig::new(component, power, Quirks::default());
        change(&mut rig);
        rig.run_until("Succeeded").run_for(600);
        assert_eq!((&rig.effects[..], rig.power), (effects, power), "case {index}");
        assert_eq!(rig.record.servers[0].facts.firmware.inventory.as_ref(), Some(&rig.inventory));
    }
}

#[test]
fn the_hardware_shows_the_new_version_and_the_plans_wish_beats_the_power_found() {
    let mut rig = Rig::new(BIOS, Power::Off, Quirks::default());
    rig.server().facts.hardware = Some(Hardware { bios_version: Some("1".into()), ..Hardware::default() });
    rig.run_until("Verifying").plan().power = Some(PowerWish::On);
    rig.run_until("Succeeded");
    assert_eq!(rig.effects, [STAGE, ON]);
    assert_eq!(rig.server().facts.hardware.as_ref().unwrap().bios_version.as_deref(), Some("2"));
}

#[test]
fn nothing_is_sent_while_anything_speaks_against_it() {
    let cases: [(Change, &str, &str); 16] = [
        (|rig| rig.plan().suspended = true, "Suspended", "Cancelled"),
        (|rig| rig.flash().reboot_until = Some(START), "RebootNotAllowed", "Cancelled"),
        (|rig| rig.slot_free = false, "Queued", "Cancelled"),
        (|rig| rig.package = Fetch::Pending(None), "FetchingPackage", "Cancelled"),
        (|rig| rig.plan().power = Some(PowerWish::Off { grace_seconds: 9 }), "ServerBusy", "Cancelled"),
        (|rig| rig.server().cycle = Some(Cycle::Starting), "ServerBusy", "Cancelled"),
        (|rig| rig.record.rotating = Some(Credentials::new("a", "b")), "ServerBusy", "Cancelled"),
        (
            |rig| rig.plan().task = Some(Task { id: ID, store: STORE, deadline: 0, action: Action::On }),
            "ServerBusy",
            "Cancelled",
        ),
        (
            |rig| {
                rig.plan().reset =
                    Some(Reset { id: ID, store: STORE, expires: UnixTime::MAX, grace_seconds: 0 })
            },
            "ServerBusy",
            "Cancelled",
        ),
        (|rig| rig.plan().operation = crate::boot::booting(1).0.operation, "ServerBusy", "Cancelled"),
        (
            |rig| {
                let mut neighbour = bios().run_until("Flashing").server().clone();
                neighbour.facts.slot = 1;
                rig.record.servers.push(neighbour);
            },
            "ServerBusy",
            "Cancelled",
        ),
        (
            |rig| {
                (rig.plan().identity.serial, rig.server().facts.identity.serial) =
                    (Some("a".into()), Some("b".into()))
            },
            "WrongMachine",
            "unsent WrongMachine",
        ),
        (
            |rig| rig.package = Fetch::Pending(Some(Problem::new("CacheFull", ""))),
            "CacheFull",
            "unsent CacheFull",
        ),
        (|rig| rig.is_sound = false, "PackageDamaged", "unsent PackageDamaged"),
        (|rig| rig.way = Some(send::snag(&Error::Busy("JID_1".into()))), "BmcBusy", "unsent BmcBusy"),
        (|rig| (rig.away_until, rig.linked) = (UnixTime::MAX, false), "PowerUnknown", "Cancelled"),
    ];
    for (change, step, end) in cases {
        let mut rig = bios();
        change(&mut rig);
        assert_eq!((&*rig.run_for(3000), rig.holds()), (step, false));
        assert_eq!((&*rig.run_for(700), rig.effects.len()), (end, 0), "{step}");
    }
}

#[test]
fn what_cannot_work_or_is_no_longer_wanted_ends_at_once() {
    let cases: [(Change, &str); 8] = [
        (|rig| rig.flash().called_off = true, "Cancelled"),
        (|rig| rig.order = None, "Cancelled"),
        (|rig| rig.now = START + 3600, "Cancelled"),
        (|rig| drop(rig.inventory.components.remove(0)), "unsent NoSuchComponent"),
        (|rig| rig.inventory.updatable = false, "unsent NotUpdatable"),
        (|rig| rig.way = Some(send::snag(&Error::Refused("too large".into()))), "unsent PackageRefused"),
        (|rig| rig.refusals = vec![Error::Unsupported("licence".into()); 2], "unsent NotUpdatable"),
        (|rig| rig.package = Fetch::Failed(Problem::new("PackageCorrupt", "")), "unsent PackageCorrupt"),
    ];
    for (change, end) in cases {
        let mut rig = Rig { slot_free: false, ..bios() };
        rig.run_until("Queued").slot_free = true;
        change(&mut rig);
        assert_eq!((&*rig.run_for(2), rig.effects.len()), (end, 0));
    }
}

#[test]
fn a_version_that_runs_already_needs_neither_the_package_nor_a_window() {
    let mut rig = Rig { package: Fetch::Pending(None), ..bios() };
    (rig.flash().version, rig.flash().reboot_until) = ("1".into(), None);
    rig.server().facts.firmware.inventory = Some(rig.inventory.clone());
    assert_eq!(rig.run_for(2), "Succeeded");
}

#[test]
fn a_host_that_was_shut_down_for_nothing_is_started_again() {
    let cases: [(Change, &str, &[Next]); 4] = [
        (|rig| rig.flash().called_off = true, "Cancelled", &[SHUTDOWN, ON]),
        (|rig| rig.flash().reboot_until = None, "Cancelled", &[SHUTDOWN, ON]),
        (|rig| rig.refusals = vec![Error::Busy("for ever".into()); 99], "unsent BmcBusy", &[SHUTDOWN, ON]),
        // Nor is the power cut for a flash that is not to be.
        (|rig| (rig.order, rig.off_at) = (None, None), "Cancelled", &[SHUTDOWN]),
    ];
    for (change, end, effects) in cases {
        let mut rig = bios();
        rig.flash().power_off = true;
        change(rig.run_to(SHUTDOWN));
        assert_eq!((&*rig.run_for(700), &rig.effects[..], rig.power), (end, effects, Power::On));
    }
}

#[test]
fn a_bad_image_fails_within_minutes_and_only_a_failed_job_is_removed() {
    let (lies, fails) = (
        Quirks { lies: true, ..Quirks::default() },
        Quirks { fails: true, forgets: true, ..Quirks::default() },
    );
    let cases: [(_, _, _, &[Next]); 4] = [
        (BIOS, lies, "sent VersionUnchanged", &[STAGE, SHUTDOWN, ON]),
        (BIOS, fails, "sent UpdateFailed", &[STAGE, Next::RemoveJob]),
        (BMC, Quirks { needs_restart: true, ..lies }, "sent VersionUnchanged", &[SEND, Next::RestartBmc]),
        (BMC, fails, "sent UpdateFailed", &[SEND, Next::RemoveJob]),
    ];
    for (component, quirks, end, effects) in cases {
        let mut rig = Rig::new(component, Power::On, quirks);
        assert_eq!((&*rig.run_for(600), &rig.effects[..]), (end, effects));
    }
}

#[test]
fn a_package_that_the_bmc_may_have_is_never_sent_again() {
    let cases: [(Change, &str, &[Next]); 4] = [
        (|rig| assert_eq!(rig.pass(Some(Mishap::ReplyLost)), STAGE), "Succeeded", &[STAGE, SHUTDOWN, ON]),
        (
            |rig| assert_eq!(rig.pass(Some(Mishap::CrashAfterEffect)), STAGE),
            "Succeeded",
            &[STAGE, SHUTDOWN, ON],
        ),
        (
            |rig| assert_eq!(rig.pass(Some(Mishap::CrashBeforeEffect)), STAGE),
            "sent OutcomeUnknown",
            &[SHUTDOWN, ON],
        ),
        (|rig| rig.flash().store += 1, "sent OutcomeUnknown", &[]),
    ];
    for (change, end, effects) in cases {
        let mut rig = bios();
        change(&mut rig);
        assert_eq!(rig.run_for(1700), "Flashing");
        assert_eq!((&*rig.run_for(2100), &rig.effects[..]), (end, effects));
    }
}

#[test]
fn a_staged_image_holds_nothing_and_goes_on_when_a_restart_is_allowed_and_free() {
    let mut rig = staged();
    assert_eq!((&*rig.run_for(20_000), rig.holds(), rig.pass(None)), ("Staged", false, Next::Rest));
    assert_eq!(rig.pass(Some(Mishap::Busy)), Next::Hold);
    (rig.flash().reboot_until, rig.slot_free) = (Some(UnixTime::MAX), false);
    assert_eq!(rig.run_for(100), "Staged");
    (rig.server().cycle, rig.slot_free) = (Some(Cycle::Starting), true);
    assert_eq!(rig.run_for(100), "Staged");
    rig.server().cycle = None;
    // A restart that has begun is finished.
    rig.run_until("Restarting").order = None;
    assert_eq!(rig.run_until("Succeeded").effects, [STAGE, SHUTDOWN, ON]);
}

#[test]
fn somebody_elses_boot_is_guarded_and_proves_nothing_but_success() {
    let mut rig = staged();
    rig.boot();
    assert_eq!((&*rig.run_for(2), rig.holds()), ("Verifying", true));
    assert_eq!(rig.run_until("Succeeded").effects, [STAGE]);

    // The agent's own reset is guarded before the BMC shows any writing.
    let mut rig = staged();
    rig.server().flash.as_mut().unwrap().expect_boot();
    assert_eq!((&*rig.run_for(2), rig.holds()), ("Verifying", true));
    assert_eq!(rig.run_for(400), "Staged");

    // An image that is applied unseen is found at a slow pace.
    rig.activate();
    assert_eq!(rig.run_for(302), "Succeeded");
}

#[test]
fn a_newer_flash_waits_for_a_staged_one_and_lends_it_its_window() {
    let (mut rig, newer) = (staged(), OperationId(2));
    rig.flash().id = newer;
    assert_eq!(rig.run_for(10), "Staged");
    assert!(
        matches!(rig.state(newer), Some(FlashState::Running { step, .. }) if step.reason == "EarlierFlash")
    );
    rig.flash().reboot_until = Some(UnixTime::MAX);
    rig.run_until("Succeeded").run_for(2);
    assert_eq!(
        (rig.state(newer), &rig.effects[..]),
        (Some(FlashState::Succeeded), &[STAGE, SHUTDOWN, ON][..])
    );
}

#[test]
fn one_good_reply_is_no_verdict() {
    let mut rig = Rig::new(BMC, Power::On, Quirks::default());
    while rig.image != Image::Done {
        rig.pass(None);
    }
    for _ in 0..20 {
        rig.away_until = rig.now + 6;
        assert_eq!(rig.run_for(8), "Flashing");
    }
    assert_eq!(rig.run_for(2), "Succeeded");
}

#[test]
fn a_bmc_that_never_finishes_or_returns_meets_a_deadline_that_downtime_and_maintenance_do_not_trip() {
    let stuck: [Change; 2] =
        [|rig| rig.away_until = UnixTime::MAX, |rig| rig.image = Image::Applying(UnixTime::MAX)];
    for change in stuck {
        let mut rig = bios();
        change(rig.run_until("Flashing"));
        rig.plan().suspended = true;
        assert_eq!(rig.run_for(9000), "Suspended");
        rig.plan().suspended = false;
        rig.run_for(200);
        rig.now += 9000;
        rig.crash();
        rig.run_for(200);
        assert!(rig.holds());
        assert_eq!((&*rig.run_for(200), &rig.effects[..]), ("sent OutcomeUnknown", &[STAGE][..]));
    }
}

#[test]
fn a_job_that_the_restart_does_not_start_is_removed() {
    let mut rig = bios();
    rig.run_until("Restarting");
    while rig.pass(None) != ON {}
    rig.image = Image::Staged;
    assert_eq!(rig.run_for(1700), "Verifying");
    assert_eq!(
        (&*rig.run_for(200), &rig.effects[..]),
        ("sent NotApplied", &[STAGE, SHUTDOWN, ON, Next::RemoveJob][..])
    );
}

#[test]
fn a_whole_flash_changes_its_report_only_a_few_times() {
    let (mut rig, mut reports) = (bios(), vec![]);
    while !rig.is_over() {
        rig.pass(None);
        reports.push(rig.state(ID));
    }
    reports.dedup();
    assert!(reports.len() <= 9, "{reports:#?}");
}
