//! How a server is doing, as its BMC tells it.

use serde::{Deserialize, Serialize};

use crate::report::Problem;

/// The most readings, and the most complaints, kept for one server.
pub const MAX_READINGS: usize = 128;
/// The most log entries read at once: the newest.
pub const MAX_LOG_ENTRIES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    Ok,
    Warning,
    Critical,
}

impl Severity {
    /// A server's health in words, given the parts that are not OK.
    pub fn describe(self, parts: &[String]) -> Problem {
        let place = if parts.is_empty() { "its BMC's log".to_owned() } else { parts.join(", ") };
        match self {
            Self::Ok => Problem::new("Healthy", "the BMC reports no fault"),
            Self::Warning => {
                Problem::new("Degraded", format!("the BMC warns of the hardware; check {place}"))
            }
            Self::Critical => {
                Problem::new("Critical", format!("the BMC reports a critical fault; check {place}"))
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    /// The worst of the system and its parts. `None` if the BMC does not say.
    pub overall: Option<Severity>,
    /// The names of the parts that are not OK.
    pub complaints: Vec<String>,
    /// Each sensor's name, unique in this list, and its thousandths of a degree Celsius.
    pub temperatures: Vec<(String, i32)>,
    pub power_watts: Option<u32>,
}

/// An entry of the hardware's event log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogEntry {
    /// Tells it from every other entry of this server, also after the log was cleared or has wrapped.
    pub key: String,
    pub severity: Severity,
    pub message: String,
}

/// What goes to metrics and is never stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Readings {
    pub taken: crate::UnixTime,
    /// As in [`Health`].
    pub temperatures: Vec<(String, i32)>,
    pub power_watts: Option<u32>,
    /// The log entries that have appeared since the agent first read the log, from OK to critical.
    pub logged: [u64; 3],
}
