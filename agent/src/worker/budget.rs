//! One BMC's allowance of failed logins, across all accounts and protocols.

use rackwright_protocol::{
    UnixTime,
    bmc::{Credentials, Fingerprint},
};
use serde::{Deserialize, Serialize};

/// The strictest BMCs lock an account at the third failure.
const MOST_FAILURES: usize = 2;
/// Longer than BMCs are seen to remember a failure.
const WINDOW: u64 = 15 * 60;
const LONGEST_PAUSE: u64 = 24 * 3600;
const REMEMBERED: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// The latest attempts that failed or may have, oldest first.
    failures: Vec<UnixTime>,
    refusals: Vec<Refusal>,
    /// The credentials that the Plan last asked for.
    wanted: Option<Fingerprint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Refusal {
    credentials: Fingerprint,
    times: u32,
    last: UnixTime,
}

impl Budget {
    /// When these credentials may next be tried. A `guess`, and any that were refused before, must
    /// leave one failure in hand, for a correction by the operator.
    pub fn next_attempt(&self, credentials: &Credentials, guess: bool) -> UnixTime {
        let refusal = self.refusal(credentials);
        let spare = if guess || refusal.is_some() { 0 } else { MOST_FAILURES - 1 };
        let in_budget = self.failures.iter().rev().nth(spare).map_or(0, |failure| failure + WINDOW);
        // Some BMCs now and then refuse a correct password, so none is given up for good.
        let pause =
            |refusal: &Refusal| refusal.last + (WINDOW << (refusal.times - 1).min(10)).min(LONGEST_PAUSE);
        in_budget.max(refusal.map_or(0, pause))
    }

    /// Whether the BMC has had time to forget every failure.
    pub fn is_clear(&self, now: UnixTime) -> bool {
        self.failures.iter().all(|failure| failure + WINDOW <= now)
    }

    /// Whether one more failure is within the budget, whatever the credentials.
    pub fn has_room(&self, now: UnixTime) -> bool {
        self.failures.iter().filter(|failure| *failure + WINDOW > now).count() < MOST_FAILURES
    }

    pub fn times_refused(&self, credentials: &Credentials) -> u32 {
        self.refusal(credentials).map_or(0, |refusal| refusal.times)
    }

    pub fn was_refused(&self, credentials: &Credentials) -> bool {
        self.refusal(credentials).is_some()
    }

    /// Counts an attempt as failed. It is stored before the attempt, so that no crash hides one.
    pub fn charge(&mut self, now: UnixTime) {
        self.failures.push(now);
        self.failures.drain(..self.failures.len().saturating_sub(MOST_FAILURES + 1));
    }

    /// Counts the failures that the same BMC has seen under another record.
    pub fn inherit(&mut self, other: &Self) {
        self.failures.extend(&other.failures);
        self.failures.sort_unstable();
    }

    /// Takes back the last charge: the BMC accepted the credentials, or never saw them.
    pub fn refund(&mut self) {
        self.failures.pop();
    }

    pub fn refuse(&mut self, credentials: &Credentials, now: UnixTime) {
        let times = self.times_refused(credentials).saturating_add(1);
        self.accept(credentials);
        self.refusals.push(Refusal { credentials: fingerprint(credentials), times, last: now });
        self.refusals.drain(..self.refusals.len().saturating_sub(REMEMBERED));
    }

    pub fn accept(&mut self, credentials: &Credentials) {
        let accepted = fingerprint(credentials);
        self.refusals.retain(|refusal| refusal.credentials != accepted);
    }

    /// Credentials that the Plan asks for anew get a fresh hearing, as the BMC may have changed too.
    pub fn want(&mut self, credentials: Option<&Credentials>) {
        let before = std::mem::replace(&mut self.wanted, credentials.map(fingerprint));
        if let Some(credentials) = credentials.filter(|_| before != self.wanted) {
            self.accept(credentials);
        }
    }

    /// After the clock was set back, waits count from now instead of from the future.
    pub fn clamp(&mut self, now: UnixTime) {
        let times = self.failures.iter_mut().chain(self.refusals.iter_mut().map(|refusal| &mut refusal.last));
        times.for_each(|time| *time = now.min(*time));
    }

    fn refusal(&self, credentials: &Credentials) -> Option<&Refusal> {
        let wanted = fingerprint(credentials);
        self.refusals.iter().find(|refusal| refusal.credentials == wanted)
    }
}

fn fingerprint(credentials: &Credentials) -> Fingerprint {
    Fingerprint::of(format!("{}\0{}", credentials.username, credentials.password.expose()).as_bytes())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_window_holds_three_failures(attempts in prop::collection::vec((0..600u64, 0..6u8, any::<bool>()), 0..200)) {
            let (mut budget, mut now, mut failures) = (Budget::default(), 1_000_000, vec![]);
            for (pause, password, guess) in attempts {
                now += pause;
                let credentials = Credentials::new("admin", &password.to_string());
                if budget.next_attempt(&credentials, guess) > now {
                    continue;
                }
                budget.charge(now);
                if password == 0 {
                    budget.refund();
                } else {
                    budget.refuse(&credentials, now);
                    failures.push(now);
                }
            }
            prop_assert!(failures.windows(3).all(|three| three[2] - three[0] >= WINDOW));
        }
    }

    #[test]
    fn asking_again_for_a_refused_password_clears_its_refusal_and_not_the_failure() {
        let (early, old) = (Credentials::new("admin", "early"), Credentials::new("admin", "old"));
        let mut budget = Budget::default();
        budget.want(Some(&early));
        budget.charge(100);
        budget.refuse(&early, 100);
        budget.want(Some(&early));
        assert!(budget.was_refused(&early));
        budget.want(Some(&old));
        budget.want(Some(&early));
        assert_eq!((budget.was_refused(&early), budget.next_attempt(&early, true)), (false, 100 + WINDOW));
    }

    #[test]
    fn a_corrected_password_is_tried_at_once_and_a_refused_one_ever_more_slowly() {
        let (wrong, right) = (Credentials::new("admin", "wrong"), Credentials::new("admin", "right"));
        let (mut budget, mut now, mut pauses) = (Budget::default(), 1_000_000, vec![]);
        for _ in 0..9 {
            budget.charge(now);
            budget.refuse(&wrong, now);
            assert!(budget.next_attempt(&right, false) <= now && budget.next_attempt(&right, true) > now);
            pauses.push((budget.next_attempt(&wrong, false) - now) / 60);
            now = budget.next_attempt(&wrong, false);
        }
        assert_eq!(pauses, [15, 30, 60, 120, 240, 480, 960, 1440, 1440]);
        budget.clamp(1000);
        assert_eq!(budget.next_attempt(&right, true), 1000 + WINDOW);
    }
}
