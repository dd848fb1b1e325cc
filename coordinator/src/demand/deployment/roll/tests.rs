use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{Bounds, Leaving, Mode, Moves, Stage, State, decide};

fn bounds(replicas: usize, update: Value) -> Option<Bounds> {
    Bounds::of(replicas, Some(&serde_json::from_value(json!({"rollingUpdate": update})).unwrap())).ok()
}

fn host(is_new: bool, stage: Stage, rack: &str) -> State {
    State { is_new, stage, has_failed: false, is_silent: false, suits: true, rack: Some(rack.into()) }
}

fn moves(bounds: Bounds, all: &[State]) -> (usize, Vec<usize>) {
    let Moves { create, remove } = decide(bounds, Mode::Rolling, all, Leaving::default());
    (create, remove)
}

#[test]
fn shares_round_as_a_deployments_do() {
    let read = |update| bounds(10, update).map(|it| (it.surge, it.unavailable));
    assert_eq!(read(json!({})), Some((1, None)));
    assert_eq!(read(json!({"maxSurge": "25%", "maxUnavailable": "25%"})), Some((3, Some(2))));
    assert_eq!(read(json!({"maxSurge": 0, "maxUnavailable": "5%"})), Some((0, Some(1))));
    for wrong in
        [json!({"maxSurge": 0, "maxUnavailable": "0%"}), json!({"maxSurge": -1}), json!({"maxSurge": "a"})]
    {
        assert_eq!(read(wrong), None);
    }
}

#[test]
fn scaling_down_takes_the_useless_first_then_evens_out_racks_and_spares_a_silent_one() {
    let mut all =
        ["a", "a", "a", "b", "b", "c", "c", "c", "c"].map(|rack| host(true, Stage::Available, rack)).to_vec();
    all[5..].iter_mut().for_each(|it| it.is_silent = true);
    all.insert(0, host(true, Stage::Empty, "b"));
    assert_eq!(moves(bounds(6, json!({})).unwrap(), &all), (0, vec![0, 3, 5, 2]));
}

#[test]
fn nothing_that_works_is_given_up_in_doubt() {
    let (old, starved) = (host(false, Stage::Available, "a"), host(true, Stage::Starved, "a"));
    let (plain, eager) = (bounds(2, json!({})).unwrap(), bounds(2, json!({"maxUnavailable": 2})).unwrap());
    let with = |old: &State, new: &State| [old.clone(), old.clone(), new.clone()];
    assert_eq!(moves(plain, &with(&old, &starved)), (0, vec![1]));
    assert_eq!(moves(bounds(2, json!({"maxUnavailable": 0})).unwrap(), &with(&old, &starved)), (0, vec![]));
    for all in [
        with(&State { suits: false, ..old.clone() }, &State { rack: None, ..host(true, Stage::Empty, "") }),
        with(&State { suits: false, ..old.clone() }, &starved),
        with(&State { is_silent: true, ..old.clone() }, &host(true, Stage::Available, "b")),
        with(&old, &State { has_failed: true, ..host(true, Stage::Empty, "a") }),
    ] {
        assert_eq!(moves(eager, &all), (0, vec![]), "{all:?}");
    }
    for mode in [Mode::Paused, Mode::Doubtful] {
        assert_eq!(decide(eager, mode, &with(&old, &starved), Leaving::default()), Moves::default());
    }
    // Hosts that are merely off are not all wiped for an image that has yet to prove itself.
    assert_eq!(
        moves(plain, &with(&host(false, Stage::Installed, "a"), &host(true, Stage::Empty, "a"))),
        (0, vec![])
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Hosts take their steps in any order, on a fleet that may have no spare.
    #[test]
    fn an_update_keeps_its_bounds_and_ends(
        replicas in 1..12usize, spares in 0..3usize, surge in 0..4usize, unavailable in prop::option::of(0..4usize),
        is_bad in any::<bool>(), dice in prop::collection::vec(any::<usize>(), 64),
    ) {
        prop_assume!(unavailable != Some(0) || (surge > 0 && spares > 0));
        let bounds = bounds(replicas, json!({"maxSurge": surge, "maxUnavailable": unavailable})).unwrap();
        let floor = replicas.saturating_sub(bounds.unavailable.unwrap_or(usize::from(spares < bounds.surge)));
        let mut all = vec![host(false, Stage::Available, "a"); replicas];
        let (mut free, mut leaving) = (spares, Leaving::default());
        for die in dice.iter().cycle().take(2000).enumerate().map(|(turn, die)| die / 7 + turn / 64) {
            let Moves { create, mut remove } = decide(bounds, Mode::Rolling, &all, leaving);
            remove.sort();
            for at in remove.into_iter().rev() {
                prop_assert!(!all.remove(at).is_new);
                leaving.old += 1;
            }
            all.extend(vec![host(true, Stage::Starved, "a"); create]);
            let turn = die % (all.len() + 1);
            match all.get_mut(turn).filter(|it| it.is_new) {
                Some(it) if it.stage == Stage::Empty && is_bad => it.has_failed = true,
                Some(it) if it.stage == Stage::Empty => it.stage = Stage::Installed,
                Some(it) if it.stage == Stage::Installed => it.stage = Stage::Available,
                _ if leaving.old > 0 => (leaving.old, free) = (leaving.old - 1, free + 1),
                _ => {}
            }
            for it in all.iter_mut().filter(|it| it.stage == Stage::Starved).take(free) {
                (it.stage, free) = (Stage::Empty, free - 1);
            }
            prop_assert!(all.iter().filter(|it| it.stage == Stage::Available).count() >= floor);
            prop_assert!(all.len() + leaving.old <= replicas + surge);
        }
        if !is_bad {
            prop_assert_eq!(all, vec![host(true, Stage::Available, "a"); replicas]);
        }
    }
}
