//! What has lately happened to each server, for `lcmctl explain`. It is in memory only, and holds no secret.

mod changes;

use std::{collections::BTreeMap, sync::Mutex};

use rackwright_protocol::{
    BmcId, ServerId, UnixTime, now, text,
    timeline::{Entry, MAX_ENTRIES, MAX_TEXT, Source},
};

/// Of the text of one server's entries, and again of its BMC's.
const MAX_BYTES: usize = 4096;

/// Whom an entry is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subject {
    bmc: BmcId,
    /// `None` for the BMC itself, whose entries show under each of its servers, known or not.
    slot: Option<u8>,
}

impl From<BmcId> for Subject {
    fn from(bmc: BmcId) -> Self {
        Self { bmc, slot: None }
    }
}

impl From<ServerId> for Subject {
    fn from(id: ServerId) -> Self {
        Self { bmc: id.bmc, slot: Some(id.slot) }
    }
}

#[derive(Default)]
pub struct Timeline(Mutex<BTreeMap<BmcId, Vec<Line>>>);

struct Line {
    time: UnixTime,
    text: Box<str>,
    count: u32,
    source: Source,
    slot: Option<u8>,
    recurs: bool,
}

impl Timeline {
    /// A step, whose place in the order matters. It is folded only into the entry just before it.
    pub fn step(&self, subject: impl Into<Subject>, source: Source, text: &str) {
        self.add(subject.into(), source, text, false, now());
    }

    /// What a host or a worker may go on trying. It is folded into any like it since the last step, so a
    /// boot loop takes the room of one boot.
    pub fn attempt(&self, subject: impl Into<Subject>, source: Source, text: &str) {
        self.add(subject.into(), source, text, true, now());
    }

    fn add(&self, Subject { bmc, slot }: Subject, source: Source, text: &str, recurs: bool, time: UnixTime) {
        let mut line =
            Line { time, text: text::clean(text, MAX_TEXT).into(), count: 1, source, slot, recurs };
        let mut all = self.0.lock().expect("panics abort");
        let lines = all.entry(bmc).or_default();
        for index in (0..lines.len()).rev() {
            let old = &lines[index];
            if (old.slot, old.source, &old.text) == (slot, source, &line.text) {
                line.count = lines.remove(index).count.saturating_add(1);
                break;
            }
            let is_a_neighbours = old.slot.zip(slot).is_some_and(|(its, ours)| its != ours);
            if !(is_a_neighbours || (recurs && old.recurs)) {
                break;
            }
        }
        // The oldest of this subject's go, so no server crowds out its neighbours or its BMC.
        let own = || lines.iter().filter(|old| old.slot == slot);
        let (mut count, mut bytes) =
            (own().count() + 1, own().map(|old| old.text.len()).sum::<usize>() + line.text.len());
        lines.retain(|old| {
            let goes = old.slot == slot && (count > MAX_ENTRIES || bytes > MAX_BYTES);
            if goes {
                (count, bytes) = (count - 1, bytes - old.text.len());
            }
            !goes
        });
        lines.push(line);
    }

    /// Oldest first.
    pub fn of(&self, id: ServerId) -> Vec<Entry> {
        let all = self.0.lock().expect("panics abort");
        let lines = all
            .get(&id.bmc)
            .into_iter()
            .flatten()
            .filter(|line| line.slot.is_none_or(|slot| slot == id.slot));
        let entry = |line: &Line| Entry {
            time: line.time,
            source: line.source,
            text: line.text.to_string(),
            count: line.count,
        };
        let mut entries: Vec<_> = lines.rev().take(MAX_ENTRIES).map(entry).collect();
        entries.reverse();
        entries
    }

    pub fn forget(&self, bmc: BmcId) {
        self.0.lock().expect("panics abort").remove(&bmc);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BMC: BmcId = BmcId(1);

    fn server(slot: u8) -> ServerId {
        ServerId { bmc: BMC, slot }
    }

    fn read(timeline: &Timeline, slot: u8) -> Vec<String> {
        timeline.of(server(slot)).iter().map(|entry| format!("{} x{}", entry.text, entry.count)).collect()
    }

    #[test]
    fn a_loop_is_folded_and_steps_keep_their_order() {
        let timeline = Timeline::default();
        for step in ["on", "off", "on", "on"] {
            timeline.step(server(0), Source::Bmc, step);
        }
        for time in 0..1000 {
            timeline.add(server(0).into(), Source::Dhcp, "offer", true, time);
            timeline.step(server(1), Source::Bmc, "a neighbour's");
            timeline.add(server(0).into(), Source::Dhcp, "lease", true, time);
        }
        timeline.step(server(0), Source::Bmc, "off");
        timeline.attempt(server(0), Source::Dhcp, "offer");
        assert_eq!(
            read(&timeline, 0),
            ["on x1", "off x1", "on x2", "offer x1000", "lease x1000", "off x1", "offer x1"]
        );
        assert_eq!(timeline.of(server(0))[3].time, 999);
    }

    #[test]
    fn a_bmcs_entries_show_under_every_slot_until_it_is_forgotten() {
        let timeline = Timeline::default();
        timeline.attempt(BMC, Source::Bmc, "login \x1b[2Jfailed");
        timeline.step(server(1), Source::Bmc, "on");
        assert_eq!(read(&timeline, 0), ["login  [2Jfailed x1"]);
        assert_eq!(read(&timeline, 1), ["login  [2Jfailed x1", "on x1"]);
        assert_eq!(timeline.of(ServerId { bmc: BmcId(2), slot: 0 }), []);
        timeline.forget(BMC);
        assert_eq!(timeline.of(server(1)), []);
    }

    #[test]
    fn a_thousand_busy_servers_take_under_16_mib_and_keep_their_latest() {
        let timeline = Timeline::default();
        for (width, kept) in [(10, MAX_ENTRIES), (64, MAX_ENTRIES), (1000, MAX_BYTES / MAX_TEXT)] {
            for number in 0..200 {
                let text = format!("{number:x<width$}");
                timeline.step(BMC, Source::Bmc, &text);
                timeline.attempt(server(0), Source::Dhcp, &text);
            }
            let entries = timeline.of(server(0));
            assert_eq!(entries.len(), (2 * kept).min(MAX_ENTRIES));
            assert!(entries.last().unwrap().text.starts_with("199x"));
            let lines = &timeline.0.lock().unwrap()[&BMC];
            // The allocator adds up to 24 bytes to each.
            let texts: usize = lines.iter().map(|line| line.text.len() + 24).sum();
            assert!(1000 * (lines.capacity() * size_of::<Line>() + texts) < 16 << 20);
        }
    }
}
