use rackwright_protocol::{Mac, OperationId, image::RootDeviceHints, report::OperationState};

use super::*;
use crate::record::Installer;

const WRITING: Stage =
    Stage::Writing { installer: Installer { run: 1, mac: Mac([2; 6]), address: None }, percent: 0 };

fn order() -> Operation {
    let work = Work::Clean { hints: RootDeviceHints::default(), erase: Default::default() };
    Operation {
        id: OperationId(1),
        store: 7,
        expires: 3600,
        boot_mode: BootMode::Uefi,
        boot_from: BootFrom::Network,
        pause_seconds: 0,
        skip_preflight: false,
        work,
    }
}

fn at(power: Power) -> Situation {
    Situation {
        now: 100,
        just_started: false,
        linked: true,
        store_id: 7,
        flashing: false,
        power: Some(power),
        readiness: Fetch::Ready,
        image: None,
        slot_free: true,
        token: "token".into(),
    }
}

fn in_stage(stage: Stage) -> ServerRecord {
    let mut server = ServerRecord::default();
    advance(&mut server, Some(&order()), &at(Power::On));
    server.running.as_mut().unwrap().stage = stage;
    server
}

/// The reason and whether the disk was touched.
fn failure(server: &ServerRecord) -> (&str, bool) {
    match server.facts.operation(OperationId(1)) {
        Some(OperationState::Finished(Outcome::Failed { problem, disk_touched })) => {
            (&problem.reason, *disk_touched)
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_running_host_is_stopped_then_booted_from_the_network_once() {
    let mut server = ServerRecord::default();
    let effects = [Power::On, Power::Off, Power::On, Power::On]
        .map(|power| advance(&mut server, Some(&order()), &at(power)));
    assert_eq!(
        effects,
        [
            Some(Effect::Power(PowerAction::ForceOff)),
            Some(Effect::Boot(BootFrom::Network, BootMode::Uefi)),
            None,
            None
        ]
    );

    // A blip is borne, and staying off is not.
    for (now, power) in
        [(100, Power::Off), (110, Power::On), (170, Power::Off), (229, Power::Off), (230, Power::Off)]
    {
        assert!(server.running.is_some());
        assert_eq!(advance(&mut server, Some(&order()), &Situation { now, ..at(power) }), None);
    }
    assert_eq!(failure(&server), ("PoweredOff", false));
}

#[test]
fn the_host_is_not_touched_until_all_is_ready() {
    for situation in [
        Situation { readiness: Fetch::Pending(None), ..at(Power::On) },
        Situation { readiness: Fetch::Failed(Problem::new("ChecksumMismatch", "")), ..at(Power::On) },
        Situation { slot_free: false, ..at(Power::On) },
        Situation { power: None, ..at(Power::On) },
    ] {
        assert_eq!(advance(&mut ServerRecord::default(), Some(&order()), &situation), None);
    }
}

#[test]
fn cut_off_it_finishes_what_it_began_and_begins_nothing_that_has_expired() {
    let late = |power, linked| Situation { now: 3601, just_started: true, linked, ..at(power) };
    let mut waiting = ServerRecord::default();
    assert_eq!(advance(&mut waiting, Some(&order()), &late(Power::On, false)), None);
    assert!(advance(&mut waiting, Some(&order()), &late(Power::On, true)).is_some());
    assert!(advance(&mut in_stage(Stage::PoweringOff), Some(&order()), &late(Power::Off, false)).is_some());
}

#[test]
fn no_operation_begins_or_times_out_while_a_flash_holds_the_bmc() {
    for order in [order(), Operation { work: Work::Release, ..order() }] {
        let mut server = ServerRecord::default();
        for now in (100..20_000).step_by(100) {
            assert_eq!(
                advance(&mut server, Some(&order), &Situation { now, flashing: true, ..at(Power::On) }),
                None
            );
        }
        assert!(advance(&mut server, Some(&order), &Situation { now: 20_000, ..at(Power::On) }).is_some());
    }
}

#[test]
fn a_finished_operation_never_runs_again() {
    let mut server = in_stage(WRITING);
    for now in [100, 105] {
        advance(&mut server, Some(&order()), &Situation { now, ..at(Power::Off) });
    }
    assert_eq!(failure(&server), ("OutcomeUnknown", true));
    let before = server.clone();
    assert_eq!((advance(&mut server, Some(&order()), &at(Power::Off)), server), (None, before));
}

#[test]
fn a_new_store_does_not_run_the_old_ones_operation() {
    let mut server = ServerRecord::default();
    assert_eq!(advance(&mut server, Some(&order()), &Situation { store_id: 8, ..at(Power::On) }), None);
    assert_eq!(failure(&server), ("OutcomeUnknown", true));
}

#[test]
fn withdrawal_cancels_only_before_the_first_write() {
    for withdrawn in [None, Some(Operation { work: Work::Abort, ..order() })] {
        let mut booting = in_stage(Stage::Booting { seen_on: true, installer: None });
        advance(&mut booting, withdrawn.as_ref(), &at(Power::On));
        assert_eq!(
            booting.facts.operation(OperationId(1)),
            Some(&OperationState::Finished(Outcome::Cancelled))
        );

        let mut writing = in_stage(WRITING);
        advance(&mut writing, withdrawn.as_ref(), &at(Power::On));
        assert_eq!(writing.running.unwrap().stage, WRITING);
    }
}

#[test]
fn each_stage_has_a_deadline_that_the_agents_own_downtime_does_not_trip() {
    for (stage, expected) in [
        (Stage::PoweringOff, ("PowerOffFailed", false)),
        (Stage::Booting { seen_on: true, installer: None }, ("NoNetworkBoot", false)),
        (WRITING, ("OutcomeUnknown", true)),
    ] {
        let mut server = in_stage(stage);
        advance(&mut server, Some(&order()), &Situation { now: 9999, just_started: true, ..at(Power::On) });
        assert!(server.running.is_some());
        advance(&mut server, Some(&order()), &Situation { now: 9999, ..at(Power::On) });
        assert_eq!(failure(&server), expected);
    }
}

#[test]
fn a_boot_that_is_awaited_or_overdue_says_how_far_the_host_got() {
    for (reach, expected) in [(Reach::Nothing, "no DHCP request"), (Reach::Leased, "fetched no loader")] {
        let mut server = in_stage(Stage::Booting { seen_on: true, installer: None });
        server.running.as_mut().unwrap().reach = reach;
        let awaited = server.running.as_ref().unwrap().step();
        advance(&mut server, Some(&order()), &Situation { now: 9999, ..at(Power::On) });
        let Some(OperationState::Finished(Outcome::Failed { problem, .. })) =
            server.facts.operation(OperationId(1))
        else {
            panic!("{server:?}")
        };
        for message in [&awaited.message, &problem.message] {
            assert!(message.contains(expected) && message.contains("; check "), "{message}");
        }
    }
}

#[test]
fn a_release_asks_the_os_and_ends_when_the_host_is_off() {
    let (mut server, release) = (ServerRecord::default(), Operation { work: Work::Release, ..order() });
    assert_eq!(
        advance(&mut server, Some(&release), &at(Power::On)),
        Some(Effect::Power(PowerAction::Shutdown))
    );
    assert_eq!(advance(&mut server, Some(&release), &at(Power::Off)), None);
    assert_eq!(server.facts.operation(release.id), Some(&OperationState::Finished(Outcome::Succeeded)));
}

#[test]
fn a_release_can_be_called_off_before_the_power_is_cut() {
    let (mut server, release) = (ServerRecord::default(), Operation { work: Work::Release, ..order() });
    advance(&mut server, Some(&release), &at(Power::On));
    let abort = Operation { work: Work::Abort, ..order() };
    assert_eq!(advance(&mut server, Some(&abort), &Situation { now: 500, ..at(Power::On) }), None);
    assert_eq!(server.facts.operation(release.id), Some(&OperationState::Finished(Outcome::Cancelled)));
}

#[test]
fn a_handover_leaves_the_power_to_tasks_and_opens_the_gate_only_after_seeing_the_host_off() {
    let order = Operation { work: Work::Handover(crate::boot::handover().into()), ..order() };
    let mut server = ServerRecord::default();
    let steps = [Power::On, Power::On, Power::Off, Power::On].map(|power| {
        assert_eq!(advance(&mut server, Some(&order), &at(power)), None);
        assert!(server.takes_tasks());
        matches!(server.running.as_ref().unwrap().stage, Stage::Booting { .. })
    });
    assert_eq!(steps, [false, false, true, true]);

    server.running.as_mut().unwrap().stage = WRITING;
    advance(&mut server, Some(&Operation { work: Work::Abort, ..order.clone() }), &at(Power::On));
    assert!(server.running.is_some() && !server.takes_tasks());
    advance(&mut server, Some(&Operation { work: Work::GiveUp, ..order }), &at(Power::On));
    assert_eq!(failure(&server), ("GivenUp", true));
}

#[test]
fn another_attempt_pauses_first() {
    let (mut server, order) = (ServerRecord::default(), Operation { pause_seconds: 10, ..order() });
    let effects =
        [100, 109, 110].map(|now| advance(&mut server, Some(&order), &Situation { now, ..at(Power::On) }));
    assert_eq!(effects, [None, None, Some(Effect::Power(PowerAction::ForceOff))]);
}

#[test]
fn an_inspection_never_stops_a_host_that_it_did_not_start_and_stops_one_that_it_did() {
    let ordered = |work| Operation { work, ..order() };
    let (inspect, cancelled) = (ordered(Work::Inspect), Some(&OperationState::Finished(Outcome::Cancelled)));
    let mut queued = ServerRecord::default();
    advance(&mut queued, Some(&inspect), &Situation { slot_free: false, ..at(Power::Off) });
    assert_eq!(advance(&mut queued, Some(&inspect), &at(Power::On)), None);
    assert_eq!(queued.facts.operation(inspect.id), cancelled);

    let mut booting = ServerRecord::default();
    assert!(matches!(advance(&mut booting, Some(&inspect), &at(Power::Off)), Some(Effect::Boot(..))));
    let end = |order: Option<&Operation>, now| {
        let mut server = booting.clone();
        let effects = [Power::On, Power::On, Power::Off]
            .map(|power| advance(&mut server, order, &Situation { now, ..at(power) }));
        (effects.into_iter().flatten().collect::<Vec<_>>(), server)
    };
    let shutdown = vec![Effect::Power(PowerAction::Shutdown)];
    let (effects, server) = end(Some(&inspect), 9999);
    assert_eq!((&effects, failure(&server)), (&shutdown, ("NoNetworkBoot", false)));
    for (order, expected) in
        [(Some(ordered(Work::Abort)), shutdown), (Some(ordered(Work::GiveUp)), vec![]), (None, vec![])]
    {
        let (effects, server) = end(order.as_ref(), 100);
        assert_eq!((effects, server.facts.operation(inspect.id)), (expected, cancelled));
    }
}
