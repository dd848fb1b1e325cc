//! A reset as off, wait, on, for a BMC that has no command for it.

use rackwright_protocol::{UnixTime, bmc::Power, plan::PowerWish};

use crate::record::Cycle;

/// The power state to work towards now. It moves `cycle` on, and ends it.
pub fn wish(
    cycle: &mut Option<Cycle>,
    planned: Option<PowerWish>,
    power: Option<Power>,
    now: UnixTime,
) -> Option<PowerWish> {
    *cycle = match (*cycle, power) {
        _ if matches!(planned, Some(PowerWish::Off { .. })) => None,
        (Some(Cycle::Stopping { until, .. }), _) if now > until => None,
        (Some(Cycle::Stopping { .. }), Some(Power::Off)) => Some(Cycle::Starting),
        (Some(Cycle::Starting), Some(Power::On)) => None,
        (cycle, _) => cycle,
    };
    match *cycle {
        Some(Cycle::Stopping { grace_seconds, .. }) => Some(PowerWish::Off { grace_seconds }),
        Some(Cycle::Starting) => Some(PowerWish::On),
        None => planned,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OFF: Option<PowerWish> = Some(PowerWish::Off { grace_seconds: 9 });
    const STOPPING: Option<Cycle> = Some(Cycle::Stopping { grace_seconds: 9, until: 99 });

    #[test]
    fn it_goes_off_then_on_and_ends() {
        let mut cycle = STOPPING;
        let wishes = [Some(Power::On), None, Some(Power::Off), Some(Power::Off), Some(Power::On)]
            .map(|power| wish(&mut cycle, None, power, 0));
        assert_eq!((wishes, cycle), ([OFF, OFF, Some(PowerWish::On), Some(PowerWish::On), None], None));
    }

    #[test]
    fn a_wish_for_off_or_its_deadline_cancels_it() {
        assert_eq!(wish(&mut { STOPPING }, None, Some(Power::On), 100), None);
        let mut cycle = STOPPING;
        assert_eq!((wish(&mut cycle, OFF, Some(Power::Off), 0), cycle), (OFF, None));
    }
}
