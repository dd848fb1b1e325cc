//! The rack's limit on scans. Nobody blocks here: a worker that gets no turn is woken for the next.

use std::{
    collections::BTreeMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use rackwright_protocol::ServerId;

/// A worker that still waits asks again sooner than this.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Turns(Mutex<State>);

#[derive(Default)]
struct State {
    running: usize,
    waiting: BTreeMap<ServerId, Waiter>,
}

struct Waiter {
    requested: bool,
    since: Instant,
    asked: Instant,
    woken: bool,
}

impl Turns {
    /// Whether the scan may begin. If so, `end` has to follow.
    pub fn take(&self, id: ServerId, requested: bool, limit: u16, now: Instant) -> bool {
        let mut state = self.0.lock().expect("panics abort");
        state.waiting.retain(|_, waiter| now.duration_since(waiter.asked) < FORGOTTEN_AFTER);
        let since = state.waiting.remove(&id).map_or(now, |waiter| waiter.since);
        let ahead =
            if requested { 0 } else { state.waiting.values().filter(|waiter| waiter.requested).count() };
        let is_free = state.running + ahead < limit.into();
        if is_free {
            state.running += 1;
        } else {
            state.waiting.insert(id, Waiter { requested, since, asked: now, woken: false });
        }
        is_free
    }

    /// Returns whom to wake.
    pub fn end(&self) -> Option<ServerId> {
        let mut state = self.0.lock().expect("panics abort");
        state.running -= 1;
        let asleep = state.waiting.iter_mut().filter(|(_, waiter)| !waiter.woken);
        let (id, waiter) = asleep.min_by_key(|(_, waiter)| (!waiter.requested, waiter.since))?;
        waiter.woken = true;
        Some(*id)
    }
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::BmcId;

    use super::*;

    #[test]
    fn the_limit_holds_and_a_requested_scan_goes_first_unless_its_worker_is_gone() {
        let (turns, start) = (Turns::default(), Instant::now());
        let take = |bmc, requested, second| {
            turns.take(
                ServerId { bmc: BmcId(bmc), slot: 0 },
                requested,
                2,
                start + Duration::from_secs(second),
            )
        };
        let end = || turns.end().map(|id| id.bmc.0);
        assert_eq!(
            [take(1, false, 0), take(2, false, 0), take(3, false, 1), take(4, true, 2)],
            [true, true, false, false]
        );
        assert_eq!((end(), take(3, false, 3), take(4, true, 3)), (Some(4), false, true));

        assert!(!take(5, true, 4));
        assert_eq!((end(), take(3, false, 20), take(3, false, 34)), (Some(5), false, true));
        assert_eq!(end(), None);
    }
}
