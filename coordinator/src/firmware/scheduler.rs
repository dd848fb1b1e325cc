//! Whose turn it is to be flashed.

use std::collections::BTreeMap;

use rackwright_protocol::UnixTime;

pub struct Waiter<'a, K> {
    pub key: K,
    pub rack: &'a str,
    pub requested: bool,
    pub since: UnixTime,
}

/// Requests come first, then the rack with the fewest flashes, then whoever has waited longest.
/// `running` has the rack of each flash under way.
pub fn turns<'a, K: Ord>(
    mut waiters: Vec<Waiter<'a, K>>,
    running: &[&'a str],
    fleet_limit: usize,
    rack_limit: impl Fn(&str) -> usize,
) -> Vec<K> {
    let mut load = BTreeMap::<&str, usize>::new();
    running.iter().for_each(|rack| *load.entry(rack).or_default() += 1);
    let mut turns = Vec::new();
    while running.len() + turns.len() < fleet_limit {
        let load_of = |waiter: &Waiter<K>| load.get(waiter.rack).copied().unwrap_or(0);
        waiters.retain(|waiter| load_of(waiter) < rack_limit(waiter.rack));
        let first = waiters
            .iter()
            .enumerate()
            .min_by_key(|(_, waiter)| (!waiter.requested, load_of(waiter), waiter.since, &waiter.key));
        let Some((first, _)) = first else { break };
        let waiter = waiters.swap_remove(first);
        *load.entry(waiter.rack).or_default() += 1;
        turns.push(waiter.key);
    }
    turns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_come_first_and_no_rack_crowds_out_another() {
        let waiters = || {
            let all = [("a", false), ("a", false), ("a", false), ("b", false), ("b", false), ("a", true)];
            (0..)
                .zip(all)
                .map(|(key, (rack, requested))| Waiter { key, rack, requested, since: key })
                .collect()
        };
        assert_eq!(turns(waiters(), &[], 4, |_| 9), [5, 3, 0, 4]);
        assert_eq!(turns(waiters(), &["a"], 9, |_| 2), [5, 3, 4]);
        assert_eq!(turns(waiters(), &["c", "c"], 2, |_| 9), [0; 0]);
    }
}
