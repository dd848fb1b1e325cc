//! A server, and why it is as it is.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::compliance::Compliance;

/// An OOB joined with its BareMetalHost and its Machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Server {
    pub namespace: String,
    /// The OOB's.
    pub name: String,
    pub rack: Option<String>,
    pub standing: Standing,
    /// What gives it that standing, unless it is at rest.
    pub wait: Option<Wait>,
    pub manufacturer: Option<String>,
    pub model: Option<String>,
    pub serial: Option<String>,
    /// On a Dell, the service tag.
    pub sku: Option<String>,
    pub uuid: Option<String>,
    pub bmc_address: Option<String>,
    pub bmc_mac: Option<String>,
    /// Of the host's NICs.
    pub macs: Vec<String>,
    /// On or Off.
    pub power: Option<String>,
    /// The reason of the OOB's Ready condition.
    pub ready: Option<String>,
    /// The reason of its Healthy condition.
    pub health: Option<String>,
    pub approved: bool,
    /// The BareMetalHost's name.
    pub host: Option<String>,
    /// Its provisioning state.
    pub state: Option<String>,
    /// Who has claimed it, as KIND/NAME.
    pub claim: Option<String>,
    /// The host's, from the Rack's boot pool.
    pub address: Option<String>,
    /// Those that a Metal3Host has given it.
    pub other_addresses: Vec<String>,
    /// Null without a Machine, or without the right to see it.
    pub firmware: Option<FirmwareSummary>,
}

/// A server in one word. The first that applies counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// Its rack's agent is not connected, so all else is as last heard.
    Silent,
    /// Something has gone wrong.
    Failing,
    /// It waits for a person, or for something outside it.
    #[default]
    Waiting,
    /// Rackwright is at work on it.
    Working,
    Provisioned,
    Available,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Silent => "silent",
            Self::Failing => "failing",
            Self::Waiting => "waiting",
            Self::Working => "working",
            Self::Provisioned => "provisioned",
            Self::Available => "available",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FirmwareSummary {
    pub state: Compliance,
    pub bios: Option<String>,
    pub bmc: Option<String>,
}

/// Something that a server waits for, or that is wrong with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Wait {
    /// What it makes of the server.
    pub standing: Standing,
    /// The object that says so, as kubectl takes it: KIND/NAME.
    pub object: String,
    pub reason: String,
    /// The cause and what to do.
    pub message: String,
    /// Since when that object's condition has not been in order.
    pub since: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Explanation {
    /// For a BareMetalHost whose server has not been found, `name` is empty.
    pub server: Server,
    /// The root cause first.
    pub waits: Vec<Wait>,
    /// Oldest first.
    pub timeline: Vec<Moment>,
    /// What is missing from the timeline, and why.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Moment {
    pub time: String,
    /// bmc, dhcp, tftp, http, installer or agent; event for a Kubernetes Event.
    pub source: String,
    pub text: String,
    /// How often it happened in a row.
    pub count: u32,
    pub warning: bool,
}
