//! When a BMC at rest is polled.

use std::time::Duration;

use tokio::time::Instant;

/// It also keeps the session alive: IPMI's lapses after 30 s on some BMCs.
const POLL: Duration = Duration::from_secs(20);
const BEAT_SECONDS: u64 = 10;
/// These many are polled together. One wake for several costs far less than one for each, but a whole rack's
/// replies at once take much memory, and keep an order waiting.
const GROUP: u64 = 16;
/// From one group's beat to the next's. As the golden section of a beat, it spreads any number of them evenly.
const STRIDE_MILLISECONDS: u64 = 3821;

#[derive(Clone, Copy)]
pub struct Beat(Instant);

impl Beat {
    /// For the agent's worker with this number, counted from 0.
    pub fn of(started: Instant, worker: u64) -> Self {
        Self(started + Duration::from_millis(worker / GROUP * STRIDE_MILLISECONDS % (BEAT_SECONDS * 1000)))
    }

    /// The last beat within [`POLL`].
    pub fn next_poll(self, now: Instant) -> Instant {
        self.0 + Duration::from_secs((now + POLL - self.0).as_secs() / BEAT_SECONDS * BEAT_SECONDS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_groups_polls_fall_together_and_are_never_further_apart_than_the_period() {
        let started = Instant::now();
        let next = |worker, millis| {
            let now = started + Duration::from_millis(millis);
            (Beat::of(started, worker).next_poll(now) - started).as_millis()
        };
        for worker in [0, 15] {
            assert_eq!(
                [0, 9_999, 10_000, 20_003].map(|at| next(worker, at)),
                [20_000, 20_000, 30_000, 40_000]
            );
        }
        assert_eq!([0, 3_820, 3_821, 23_900].map(|at| next(16, at)), [13_821, 13_821, 23_821, 43_821]);
    }

    #[test]
    fn a_thousand_bmcs_are_spread_over_the_beat() {
        let started = Instant::now();
        let mut each_second = [0; BEAT_SECONDS as usize];
        for worker in 0..1000 {
            each_second[(Beat::of(started, worker).0 - started).as_secs() as usize] += 1;
        }
        assert!(each_second.iter().all(|count| (64..=128).contains(count)), "{each_second:?}");
    }
}
