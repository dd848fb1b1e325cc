//! The ignored clients that an operator is shown. A client that keeps asking changes nothing in it.

use std::{mem::discriminant, net::Ipv4Addr};

use rackwright_protocol::{
    Mac, UnixTime,
    report::{IgnoredClient, MAX_IGNORED, Problem},
};

use super::{Ignored, ignored::Rank};

const KEEP_SECONDS: u64 = 3600;
/// A client that still waits asks more often than this: dhclient every five minutes or so.
const DISPLACEABLE_AFTER: u64 = 900;

/// How a request came. One MAC can be served on one VLAN and ignored on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Interface(i32),
    Relay(Ipv4Addr),
}

#[derive(Default)]
pub struct Listing(Vec<Entry>);

struct Entry {
    mac: Mac,
    via: Via,
    why: Ignored,
    reason: &'static str,
    rank: Rank,
    since: UnixTime,
    last: UnixTime,
}

impl Listing {
    pub fn ignored(&mut self, now: UnixTime, mac: Mac, via: Via, why: Ignored) {
        let Some((reason, rank)) = why.listed_as() else { return };
        let same = |entry: &&mut Entry| {
            (entry.mac, entry.via) == (mac, via) && discriminant(&entry.why) == discriminant(&why)
        };
        if let Some(entry) = self.0.iter_mut().find(same) {
            (entry.why, entry.last) = (why, now);
            return;
        }
        let entry = Entry { mac, via, why, reason, rank, since: now, last: now };
        if self.0.len() < MAX_IGNORED {
            return self.0.push(entry);
        }
        let yields =
            |old: &&mut Entry| old.rank < rank || (old.rank == rank && old.last + DISPLACEABLE_AFTER <= now);
        if let Some(weakest) = self.0.iter_mut().filter(yields).min_by_key(|old| (old.rank, old.last)) {
            *weakest = entry;
        }
    }

    /// A conflict stays: its host is acknowledged again before each time that it declines.
    pub fn answered(&mut self, mac: Mac, via: Via) {
        self.0.retain(|entry| {
            (entry.mac, entry.via) != (mac, via) || matches!(entry.why, Ignored::Conflict(_))
        });
    }

    /// In a stable order, and without those that have stopped asking. `name` gives an interface's.
    pub fn current(&mut self, now: UnixTime, name: impl Fn(i32) -> String) -> Vec<IgnoredClient> {
        self.0.retain(|entry| entry.last + KEEP_SECONDS > now);
        self.0.sort_by_key(|entry| (entry.mac, entry.since, entry.reason));
        let describe = |entry: &Entry| IgnoredClient {
            mac: entry.mac,
            via: match entry.via {
                Via::Interface(index) => name(index),
                Via::Relay(address) => format!("relay {address}"),
            },
            why: Problem::new(entry.reason, entry.why.to_string()),
            since: entry.since,
        };
        self.0.iter().map(describe).collect()
    }
}
