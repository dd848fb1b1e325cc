//! The hardware's condition, and its event log.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

pub const MAX_LOG_ENTRIES: usize = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Health {
    #[default]
    #[serde(rename = "OK")]
    Ok,
    Warning,
    Critical,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Event {
    pub severity: Health,
    pub message: String,
}

#[derive(Debug)]
pub struct Entry {
    pub id: u64,
    pub created: jiff::Timestamp,
    pub event: Event,
}

/// Oldest first. When it is full, the oldest entry goes.
#[derive(Debug, Default)]
pub struct Log(VecDeque<Entry>);

impl Log {
    pub fn append(&mut self, event: Event, created: jiff::Timestamp) {
        let id = self.0.back().map_or(1, |last| last.id + 1);
        if self.0.len() == MAX_LOG_ENTRIES {
            self.0.pop_front();
        }
        self.0.push_back(Entry { id, created, event });
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter()
    }
}
