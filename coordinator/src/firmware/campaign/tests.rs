use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

const LIMITS: Limits =
    Limits { canaries: 1, wave_size: 3, wave_interval: 0, concurrent: 9, per_rack: 9, failures: 9 };

fn host<'a>(rack: &'a str, kind: &'a str) -> Host<'a> {
    let packages = vec![Package { name: "bios".into(), version: "2".into() }];
    Host { name: "", rack, kind, claimed: false, packages }
}

/// Starts what the plan says, and returns the plan.
fn advance(campaign: &mut Campaign, limits: Limits, now: UnixTime) -> Step {
    let step = campaign.plan(limits, now);
    if let Step::Start { wave, canary, hosts } = &step {
        let mut hosts = hosts.clone();
        hosts.sort_unstable();
        for index in hosts.into_iter().rev() {
            let host = campaign.candidates.remove(index);
            campaign.members.push(Member { host, wave: *wave, canary: *canary, ended: None, lost: false });
        }
    }
    step
}

fn end_all(campaign: &mut Campaign, now: UnixTime) {
    campaign.members.iter_mut().for_each(|member| member.ended = member.ended.or(Some(now)));
}

#[test]
fn each_model_has_its_canary_and_waves_wait_for_their_interval() {
    let limits = Limits { wave_interval: 10, ..LIMITS };
    let mut candidates: Vec<_> = ["x", "x", "y", "y", "y", "y"].map(|kind| host("a", kind)).into();
    candidates[0].claimed = true;
    let mut campaign = Campaign { candidates, ..Campaign::default() };
    assert_eq!(advance(&mut campaign, limits, 0), Step::Start { wave: 0, canary: true, hosts: vec![1, 2] });
    campaign.members[0].ended = Some(1);
    assert_eq!(advance(&mut campaign, limits, 50), Step::Busy);
    end_all(&mut campaign, 100);
    assert_eq!(advance(&mut campaign, limits, 109), Step::Soaking(110));
    assert_eq!(
        advance(&mut campaign, limits, 110),
        Step::Start { wave: 1, canary: false, hosts: vec![1, 2, 3] }
    );
    assert_eq!(advance(&mut campaign, limits, 500), Step::Busy);
    end_all(&mut campaign, 500);
    assert_eq!(advance(&mut campaign, limits, 510), Step::Start { wave: 2, canary: false, hosts: vec![0] });
    end_all(&mut campaign, 600);
    assert_eq!(advance(&mut campaign, limits, 600), Step::Idle);
}

#[test]
fn a_canary_that_falls_silent_stops_all_until_it_is_back() {
    let mut campaign = Campaign { candidates: vec![host("a", "x"); 3], ..Campaign::default() };
    advance(&mut campaign, LIMITS, 0);
    end_all(&mut campaign, 1);
    campaign.members[0].lost = true;
    assert_eq!(campaign.plan(LIMITS, 2), Step::Spent);
    campaign.members[0].lost = false;
    assert!(matches!(campaign.plan(LIMITS, 2), Step::Start { wave: 1, .. }));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, cases: 300, ..Default::default() })]

    #[test]
    fn whatever_fails_the_limits_hold_and_without_failures_all_are_done(
        (canaries, wave_size, concurrent, per_rack, failures) in (0..3usize, 1..8usize, 1..6usize, 1..4usize, 1..6usize),
        hosts in prop::collection::vec((0..3usize, 0..3usize), 0..30),
        fates in prop::collection::vec((any::<prop::sample::Index>(), 0..10u8), 30),
        failing in 0..4u8,
    ) {
        let limits = Limits { canaries, wave_size, wave_interval: 0, concurrent, per_rack, failures };
        let names = ["a", "b", "c"];
        let candidates = hosts.iter().map(|(rack, kind)| host(names[*rack], names[*kind])).collect();
        let mut campaign = Campaign { candidates, ..Campaign::default() };
        for (now, (which, fate)) in (0..).zip(fates) {
            advance(&mut campaign, limits, now);
            let count = |test: &dyn Fn(&Member) -> bool| campaign.members.iter().filter(|one| test(one)).count();
            let active = count(&|member| member.ended.is_none());
            prop_assert!(active <= concurrent && active + campaign.lost() <= failures);
            for member in campaign.members.iter().filter(|member| member.ended.is_none()) {
                prop_assert!(count(&|other| other.ended.is_none() && other.host.rack == member.host.rack) <= per_rack);
                prop_assert_eq!(member.wave, campaign.wave());
                let proofs = count(&|other| other.host.kind == member.host.kind && other.ended.is_some() && !other.lost);
                prop_assert!(member.canary || (proofs >= canaries && count(&|other| other.wave == member.wave) <= wave_size));
            }
            let active: Vec<_> = campaign.members.iter_mut().filter(|member| member.ended.is_none()).collect();
            if let Some(member) = (!active.is_empty()).then(|| which.index(active.len())).and_then(|index| active.into_iter().nth(index)) {
                (member.ended, member.lost) = (Some(now), fate < failing);
            }
        }
        prop_assert!(campaign.candidates.is_empty() || campaign.plan(limits, 99) == Step::Spent);
        prop_assert!(failing > 0 || campaign.candidates.is_empty());
    }
}
