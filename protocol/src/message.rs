//! The conversation on a connection's first stream, which the agent opens.
//!
//! It starts with [`crate::codec::Channel`]'s version negotiation. On an enrolment connection one
//! [`Enrol`] and its [`EnrolAnswer`] follow. Otherwise the agent sends [`ToCoordinator::Hello`] and a
//! whole Report, and from then on either side speaks when it has news.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Secret, ServerId,
    health::Readings,
    local::Machine,
    plan::{Plan, Stamp},
    report::{Event, Report},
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
