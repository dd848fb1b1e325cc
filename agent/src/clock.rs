//! Keeps a record's waits as long as they were meant, after the clock has been set back.
//!
//! Times that the coordinator has set, such as an order's expiry, are not the agent's to move.

use rackwright_protocol::UnixTime;

use crate::record::{BmcRecord, Cycle, ServerRecord};

/// If the record's last change lies in the future, it counts as made just now.
pub fn follow(record: &mut BmcRecord, now: UnixTime) {
    let ahead = record.observed.saturating_sub(now);
    if ahead > 0 {
        record.observed = now;
        record.budget.clamp(now);
        record.servers.iter_mut().flat_map(times).for_each(|time| *time = time.saturating_sub(ahead));
    }
}

fn times(server: &mut ServerRecord) -> Vec<&mut UnixTime> {
    let mut times = Vec::from_iter(&mut server.facts.shutdown_deadline);
    times
        .extend(server.facts.installed.iter_mut().flat_map(|it| &mut it.call).map(|call| &mut call.deadline));
    if let Some(Cycle::Stopping { until, .. }) = &mut server.cycle {
        times.push(until);
    }
    if let Some(running) = &mut server.running {
        times.extend(
            [&mut running.deadline, &mut running.off_since, &mut running.paused_until].into_iter().flatten(),
        );
    }
    if let Some(flash) = &mut server.flash {
        let is_own = flash.deadline != Some(flash.order.expires);
        times.extend(flash.deadline.as_mut().filter(|_| is_own));
        times.extend(flash.stopped.as_mut().into_iter().chain([&mut flash.since]));
    }
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deadline_that_was_set_by_a_fast_clock_comes_back_with_it() {
        let mut record: BmcRecord = serde_json::from_str(include_str!("../tests/record-v1.json")).unwrap();
        let deadline = |record: &BmcRecord| record.servers[0].running.as_ref().unwrap().deadline.unwrap();
        record.observed = 9000;
        record.servers[0].running.as_mut().unwrap().deadline = Some(9600);
        let before = record.clone();
        follow(&mut record, 9100);
        assert_eq!(record, before);
        for _ in 0..2 {
            follow(&mut record, 1800);
            assert_eq!(deadline(&record), 2400);
        }
    }
}
