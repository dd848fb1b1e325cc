//! The bodies of the coordinator's HTTP API.

use serde::{Deserialize, Serialize};

/// `GET /api/v1/servers`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ServerList {
    pub items: Vec<Server>,
}

/// An OOB joined with its BareMetalHost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Server {
    pub namespace: String,
    /// The OOB's.
    pub name: String,
    pub rack: Option<String>,
    pub manufacturer: Option<String>,
    pub model: Option<String>,
    pub serial: Option<String>,
    pub bmc_address: Option<String>,
    pub power: Option<String>,
    /// The reason of the OOB's Ready condition.
    pub ready: Option<String>,
    pub approved: bool,
    /// The BareMetalHost's name.
    pub host: Option<String>,
    pub state: Option<String>,
    pub address: Option<String>,
}
