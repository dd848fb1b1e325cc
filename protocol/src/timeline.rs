//! What an agent has lately done to a server, and heard from it.

use serde::{Deserialize, Serialize};

use crate::{UnixTime, text};

/// The most entries in an answer.
pub const MAX_ENTRIES: usize = 64;
/// The most characters in an entry's text.
pub const MAX_TEXT: usize = 400;
/// A character takes up to four bytes.
pub const MAX_FRAME: usize = MAX_ENTRIES * (4 * MAX_TEXT + 64);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// When it last happened.
    pub time: UnixTime,
    pub source: Source,
    pub text: String,
    /// How often it happened, where repeats have been folded. At least 1.
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Bmc,
    Dhcp,
    Tftp,
    Http,
    Installer,
    Agent,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bmc => "bmc",
            Self::Dhcp => "dhcp",
            Self::Tftp => "tftp",
            Self::Http => "http",
            Self::Installer => "installer",
            Self::Agent => "agent",
        }
    }
}

/// The last of a peer's entries, within the limits and safe for a terminal.
pub fn bounded(entries: Vec<Entry>) -> Vec<Entry> {
    let excess = entries.len().saturating_sub(MAX_ENTRIES);
    let tidy =
        |entry: Entry| Entry { text: text::clean(&entry.text, MAX_TEXT), count: entry.count.max(1), ..entry };
    entries.into_iter().skip(excess).map(tidy).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peers_entries_are_cut_and_cleaned() {
        let text = format!("\x1b[2J{}", "a".repeat(MAX_TEXT));
        let entry = |time| Entry { time, source: Source::Bmc, text: text.clone(), count: 0 };
        let kept = bounded((0..100).map(entry).collect());
        assert_eq!((kept.len(), kept[0].time, kept[0].count), (MAX_ENTRIES, 36, 1));
        assert!(kept[0].text.starts_with("[2Ja") && kept[0].text.len() <= MAX_TEXT);
    }
}
