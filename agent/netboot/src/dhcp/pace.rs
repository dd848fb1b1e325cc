//! Decides when a busy server rests. To be woken costs more than to answer a packet, so packets are
//! left to gather; a server that is not busy answers each at once.

use std::time::{Duration, Instant};

/// The most packets that one round takes from a socket. Relays have small queues, and lose long bursts.
pub(super) const ROUND: usize = 64;
/// How many packets a rest is meant to gather.
const GATHER: u32 = 40;
/// The longest rest, and the time over which the load is judged. Clients wait seconds before they repeat.
const SPAN: Duration = Duration::from_millis(10);
/// Fewer packets in a span are not worth a delay.
const BUSY: u32 = 4;
/// Timers are no finer.
pub(super) const SHORTEST: Duration = Duration::from_millis(1);

pub(super) struct Pace {
    since: Instant,
    packets: u32,
    rest: Option<Duration>,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { since: now, packets: 0, rest: None }
    }

    /// How long to rest after a round that took so many packets. `None`: until the next packet.
    pub fn after_round(&mut self, now: Instant, packets: usize) -> Option<Duration> {
        self.packets += packets as u32;
        let elapsed = now - self.since;
        if elapsed >= SPAN {
            let gap = elapsed.checked_div(self.packets).filter(|gap| *gap <= SPAN / BUSY);
            self.rest = gap.map(|gap| SPAN.min(gap * GATHER)).filter(|rest| *rest >= SHORTEST);
            (self.since, self.packets) = (now, 0);
        }
        self.rest.filter(|_| (1..ROUND).contains(&packets))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rest after a second of rounds, each of `packets`.
    fn steady(pace: &mut Pace, every: Duration, packets: usize) -> Option<Duration> {
        let began = pace.since;
        let rounds = 1..=Duration::from_secs(1).div_duration_f64(every) as u32;
        rounds.fold(None, |_, round| pace.after_round(began + every * round, packets))
    }

    #[test]
    fn a_rest_follows_the_load() {
        let (ms, mut pace) = (Duration::from_millis, Pace::new(Instant::now()));
        for (every, packets, rest) in [
            (ms(100), 1, None),
            (ms(1), 1, Some(SPAN)),
            (ms(5), 40, Some(ms(5))),
            (ms(1), 50, None),
            (ms(10), ROUND, None),
            (ms(10), 1, None),
        ] {
            assert_eq!(steady(&mut pace, every, packets), rest, "{packets} every {every:?}");
        }
    }

    #[test]
    fn a_rest_that_gathered_nothing_is_the_last() {
        let mut pace = Pace::new(Instant::now());
        assert!(steady(&mut pace, Duration::from_millis(5), 40).is_some());
        assert_eq!(pace.after_round(pace.since, 0), None);
    }
}
