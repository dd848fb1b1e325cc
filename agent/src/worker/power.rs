//! Decides how to reach a wished power state.

use rackwright_bmc::PowerAction;
use rackwright_protocol::{UnixTime, bmc::Power, plan::PowerWish};

/// `deadline` is the time at which a shutdown under way is forced; this starts and ends it.
pub fn decide(
    wish: Option<PowerWish>,
    power: Option<Power>,
    deadline: &mut Option<UnixTime>,
    now: UnixTime,
) -> Option<PowerAction> {
    match (wish, power?) {
        (Some(PowerWish::Off { grace_seconds }), Power::On) => {
            let starts = deadline.is_none();
            let end = deadline.unwrap_or(UnixTime::MAX).min(now + u64::from(grace_seconds));
            *deadline = Some(end);
            if now >= end { Some(PowerAction::ForceOff) } else { starts.then_some(PowerAction::Shutdown) }
        }
        (wish, power) => {
            *deadline = None;
            (wish == Some(PowerWish::On) && power == Power::Off).then_some(PowerAction::On)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OFF: Option<PowerWish> = Some(PowerWish::Off { grace_seconds: 300 });

    #[test]
    fn off_asks_once_and_forces_at_the_deadline() {
        let mut deadline = None;
        let actions = [0, 1, 299, 300].map(|now| decide(OFF, Some(Power::On), &mut deadline, now));
        assert_eq!(actions, [Some(PowerAction::Shutdown), None, None, Some(PowerAction::ForceOff)]);
        assert_eq!((decide(OFF, Some(Power::Off), &mut deadline, 301), deadline), (None, None));
    }

    #[test]
    fn an_immediate_wish_cuts_a_graceful_one_short_and_no_wish_calls_it_off() {
        let immediate = Some(PowerWish::Off { grace_seconds: 0 });
        assert_eq!(decide(immediate, Some(Power::On), &mut Some(300), 1), Some(PowerAction::ForceOff));
        let mut deadline = Some(300);
        assert_eq!((decide(None, Some(Power::On), &mut deadline, 999), deadline), (None, None));
    }

    #[test]
    fn nothing_is_done_without_a_wish_or_a_known_state() {
        for (wish, power) in
            [(None, Some(Power::Off)), (None, Some(Power::On)), (OFF, None), (Some(PowerWish::On), None)]
        {
            assert_eq!(decide(wish, power, &mut None, 0), None);
        }
    }
}
