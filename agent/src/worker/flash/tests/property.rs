use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

#[derive(Clone, Copy, Debug)]
enum Turn {
    /// That many passes, each with this mishap.
    Passes(u8, Option<Mishap>),
    /// The agent dies, and stays down for that many seconds.
    Crash(u16),
    Away(u16),
    Window(bool),
    CallOff,
    InPlan(bool),
    Maintenance(bool),
    Slot(bool),
    /// By the host's own OS.
    Reboot,
}

fn turn() -> impl Strategy<Value = Turn> {
    let mishaps = [Mishap::CrashBeforeEffect, Mishap::CrashAfterEffect, Mishap::ReplyLost, Mishap::Busy];
    prop_oneof![
        12 => (1..40u8).prop_map(|passes| Turn::Passes(passes, None)),
        8 => (1..12u8, prop::sample::select(mishaps.to_vec())).prop_map(|(passes, mishap)| Turn::Passes(passes, Some(mishap))),
        3 => (0..400u16).prop_map(Turn::Crash),
        2 => (1..200u16).prop_map(Turn::Away),
        4 => any::<bool>().prop_map(Turn::Window),
        1 => Just(Turn::CallOff),
        1 => any::<bool>().prop_map(Turn::InPlan),
        1 => any::<bool>().prop_map(Turn::Maintenance),
        1 => any::<bool>().prop_map(Turn::Slot),
        1 => Just(Turn::Reboot),
    ]
}

fn quirks() -> impl Strategy<Value = Quirks> {
    (any::<[bool; 4]>(), 0..6u8).prop_map(
        |([cannot_stage, forgets, needs_restart, ignores_shutdown], bad)| Quirks {
            cannot_stage,
            forgets,
            needs_restart,
            ignores_shutdown,
            lies: bad == 0,
            fails: bad == 1,
        },
    )
}

/// A pass, with all that has to hold at every moment. The rig itself checks that no effect meets a write.
fn checked_pass(rig: &mut Rig, mishap: Option<Mishap>) {
    let has_leave_to_restart = |rig: &Rig| rig.record.flashes().any(|flash| flash.found.is_some());
    let had_leave = has_leave_to_restart(rig);
    let next = rig.pass(mishap);
    let order = rig.order.as_ref().and_then(|order| order.firmware.as_ref()?.flash.as_ref());
    let may_reboot = order.is_some_and(|order| order.reboot_until.is_some());
    if let Next::Send(apply) = next {
        let order = order.expect("it is in the Plan");
        assert!(!order.called_off && rig.now <= order.expires && (rig.is_for_bmc || may_reboot));
        assert!(!order.power_off || rig.power == Power::Off);
        assert_eq!(apply == Apply::OnReset, !rig.is_for_bmc && !rig.quirks.cannot_stage);
    }
    assert!(had_leave || may_reboot || !(has_leave_to_restart(rig) || matches!(next, Next::Power(_))));
    let may_act = rig.now >= rig.away_until && !rig.order.as_ref().is_some_and(|order| order.suspended);
    assert!(
        !rig.is_writing() || !may_act || rig.holds() || next == Next::Hold || mishap == Some(Mishap::Busy)
    );
    assert!(rig.effects.iter().filter(|effect| matches!(effect, Next::Send(_))).count() <= 1);
}

fn may_be_dropped(rig: &Rig) -> bool {
    rig.record
        .flashes()
        .any(|flash| matches!(flash.stage, Stage::Staged { .. }) && *flash.said() == Said::Nothing)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_run_of_crashes_and_changes_sends_twice_or_cuts_a_write_and_each_ends_truthfully(
        [is_for_bmc, is_on, power_off] in any::<[bool; 3]>(),
        quirks in quirks(),
        turns in prop::collection::vec(turn(), 0..25),
    ) {
        let (component, found) = (if is_for_bmc { BMC } else { BIOS }, if is_on { Power::On } else { Power::Off });
        let mut rig = Rig::new(component, found, quirks);
        rig.flash().power_off = power_off;
        let (mut order, mut in_plan) = (rig.plan().clone(), true);
        // Whether the flash may have been dropped as unconfirmed, or been too late to put the power back.
        let (mut is_dropped, mut is_late) = (false, false);
        for turn in turns {
            let flash = order.firmware.as_mut().unwrap().flash.as_mut().unwrap();
            match turn {
                Turn::Passes(passes, mishap) => for _ in 0..passes {
                    is_dropped |= may_be_dropped(&rig);
                    is_late |= rig.record.flashes().any(|flash| {
                        matches!(flash.stage, Stage::Ending { .. }) && flash.deadline < Some(rig.now + 2)
                    });
                    checked_pass(&mut rig, mishap);
                },
                Turn::Crash(seconds) => {
                    rig.crash();
                    (0..seconds / 2).for_each(|_| rig.tick());
                }
                Turn::Away(seconds) => rig.away_until = rig.away_until.max(rig.now + u64::from(seconds)),
                Turn::Window(is_open) => flash.reboot_until = is_open.then_some(UnixTime::MAX),
                Turn::CallOff => flash.called_off = true,
                Turn::InPlan(is_in) => in_plan = is_in,
                Turn::Maintenance(is_in) => order.suspended = is_in,
                Turn::Slot(is_free) => rig.slot_free = is_free,
                Turn::Reboot if rig.power == Power::On && !rig.is_writing() && rig.off_at.is_none() => rig.boot(),
                Turn::Reboot => {}
            }
            rig.order = Some(order.clone()).filter(|_| in_plan);
        }

        (rig.order, rig.slot_free) = (Some(ServerPlan { suspended: false, ..order }), true);
        rig.flash().reboot_until = Some(UnixTime::MAX);
        let limit = rig.now + 6000;
        while !rig.is_over() {
            prop_assert!(rig.now < limit, "stuck in {}", rig.word());
            is_dropped |= may_be_dropped(&rig);
            checked_pass(&mut rig, None);
        }
        let (was_sent, runs) = (rig.image != Image::None, rig.inventory.runs(component, "2"));
        match rig.state(ID).unwrap() {
            FlashState::Succeeded => prop_assert!(runs),
            FlashState::Failed { sent: true, problem } if is_dropped && problem.reason == "OutcomeUnknown" => {}
            FlashState::Failed { sent: true, .. } => prop_assert!(!runs && (!was_sent || quirks.lies || quirks.fails)),
            _ => prop_assert!(!was_sent),
        }
        let count = |action| rig.effects.iter().filter(|effect| **effect == Next::Power(action)).count();
        prop_assert!(count(PowerAction::On) <= 1);
        prop_assert!(!is_for_bmc || power_off || count(PowerAction::Shutdown) + count(PowerAction::ForceOff) + count(PowerAction::On) == 0);
        let effects = rig.effects.len();
        rig.run_for(30);
        prop_assert_eq!(rig.effects.len(), effects);
        prop_assert!(rig.power == found || (is_late && rig.power == Power::On));
    }
}
