//! The conversation on a connection's first stream, which the agent opens.
//!
//! It starts with [`crate::codec::Channel`]'s version negotiation. On an enrolment connection one
//! [`Enrol`] and its [`EnrolAnswer`] follow. Otherwise the agent sends [`ToCoordinator::Hello`] and a
//! whole Report, and from then on either side speaks when it has news.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Secret, ServerId, UnixTime,
    health::Readings,
    install::MAX_LOG,
    local::Machine,
    plan::{Plan, Stamp},
    report::{Event, Report},
    text,
};

/// The QUIC close code with which a coordinator turns an agent away. The reason is text.
pub const CLOSE_REFUSED: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToCoordinator {
    Hello(Hello),
    Report(Report),
    /// Unacknowledged events, after `lost` ones that the outbox had no room for.
    Events {
        lost: u64,
        events: Vec<Event>,
    },
    /// Asks for a fresh certificate for the key of this connection.
    Renew {
        signing_request: Vec<u8>,
    },
    /// The servers whose sensors have been read anew.
    Readings(Vec<(ServerId, Readings)>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    pub version: String,
    /// Random, and made with the agent's store.
    pub store: u64,
    pub machine: Machine,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToAgent {
    Plan {
        stamp: Stamp,
        plan: Arc<Plan>,
    },
    /// The Plan that the agent holds is still the current one.
    PlanUnchanged,
    /// Every event up to this sequence number has arrived.
    EventsReceived(u64),
    Renewed(Issued),
}

/// What the coordinator says first on each stream that it opens, after a negotiation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// See [`crate::console`].
    Console(ServerId),
    /// The answer is an `Option<InstallerLog>`.
    Log(ServerId),
    /// The answer is a `Vec` of [`crate::timeline::Entry`], oldest first.
    Timeline(ServerId),
}

/// What the installer logged when it last ran on a server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstallerLog {
    /// When the agent got it.
    pub time: UnixTime,
    pub text: String,
}

impl InstallerLog {
    pub const MAX_FRAME: usize = MAX_LOG + 64;

    /// Keeps the end of `text`, made safe for a terminal.
    pub fn new(time: UnixTime, text: &str) -> Self {
        Self { time, text: text::clean_lines(text, MAX_LOG) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enrol {
    pub rack: String,
    pub secret: Secret,
    pub signing_request: Vec<u8>,
}

/// The certificates, or why the token was refused.
pub type EnrolAnswer = Result<Issued, String>;

/// Certificates in DER.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Issued {
    pub certificate: Vec<u8>,
    pub authority: Vec<u8>,
}
