//! A BMC that is away for a flash. While it starts, it may refuse or ignore a correct password, so it
//! hears none until it has answered a stranger for a while.

use rackwright_bmc::Error;
use rackwright_protocol::{UnixTime, now, report::Problem};

use crate::worker::{Worker, fault::Fault, orders::Orders};

const STEADY_PROBES: u32 = 3;

#[derive(Debug, Default)]
pub struct Returning {
    /// When the run of good replies began, and how long it is.
    replies: Option<(UnixTime, u32)>,
    /// A login has failed since the BMC last had a session.
    has_failed: bool,
}

impl Returning {
    /// Takes in a probe, and returns whether to log in now.
    fn is_back(
        &mut self,
        answers: bool,
        is_flashed_itself: bool,
        settle_seconds: u64,
        now: UnixTime,
    ) -> bool {
        self.replies = answers.then(|| self.replies.map_or((now, 1), |(since, count)| (since, count + 1)));
        let pause = match (self.has_failed, is_flashed_itself) {
            (true, _) => settle_seconds * 2,
            (false, true) => settle_seconds / 2,
            (false, false) => 0,
        };
        self.replies.is_some_and(|(since, count)| count >= STEADY_PROBES && now.abs_diff(since) >= pause)
    }
}

impl Worker {
    /// Logs in, with the care that a flash under way calls for.
    pub(in crate::worker) async fn log_in_gently(&mut self, orders: &Orders) -> Result<(), Fault> {
        let record = self.entry.record();
        let Some(flash) =
            record.flashes().find(|flash| flash.is_under_way()).filter(|_| self.session.is_none())
        else {
            self.returning = Returning::default();
            return self.log_in(orders).await;
        };
        let probe = rackwright_bmc::probe(orders.route(&record)).await;
        if !self.returning.is_back(
            probe.is_ok(),
            flash.is_for_bmc(),
            self.agent.config.firmware.settle_seconds,
            now(),
        ) {
            return Err(probe
                .err()
                .unwrap_or_else(|| Error::Busy("it has only just come back".into()))
                .into());
        }
        let result = self.log_in(orders).await;
        if matches!(result, Err(Fault::Bmc(Error::Rejected | Error::LoginUnanswered(_)))) {
            self.returning = Returning { replies: None, has_failed: true };
        }
        result
    }
}

/// The flash's step, if this is how a BMC fails while it updates.
pub fn absence(problem: &Problem, error: Option<&Error>) -> Option<Problem> {
    let message = "the BMC is not answering, as is usual in an update; do not cut the power, and check it if the deadline passes";
    let is_usual = matches!(&*problem.reason, "BmcUnreachable" | "BmcBusy" | "BmcError")
        || error == Some(&Error::Rejected);
    is_usual.then(|| Problem::new("BmcAway", message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_waits_for_an_unbroken_run_of_replies_and_longer_after_a_failure() {
        let first_login = |mut returning: Returning, is_flashed_itself| {
            (0..999).step_by(2).find(|now| returning.is_back(*now != 4, is_flashed_itself, 60, *now))
        };
        assert_eq!(first_login(Returning::default(), false), Some(10));
        assert_eq!(first_login(Returning::default(), true), Some(36));
        assert_eq!(first_login(Returning { replies: None, has_failed: true }, false), Some(126));
    }
}
