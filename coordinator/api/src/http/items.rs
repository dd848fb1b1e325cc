//! The items of the lists other than that of servers.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::compliance::{Compliance, Component};

/// One of an object's conditions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Verdict {
    /// Whether its status is True.
    pub holds: bool,
    pub reason: String,
    pub message: String,
    pub since: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Rack {
    /// That of its servers.
    pub namespace: String,
    pub name: String,
    /// The reason of `ready`.
    pub state: String,
    pub connected: Option<Verdict>,
    pub ready: Option<Verdict>,
    pub servers: i64,
    pub agent_version: Option<String>,
    pub agent_address: Option<String>,
    pub certificate_expires: Option<String>,
    /// Endpoints that get no login, and DHCP clients that get no answer.
    pub ignored: Vec<Ignored>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Ignored {
    pub address: Option<String>,
    pub mac: Option<String>,
    pub message: String,
}

/// A BareMetalHost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Host {
    pub namespace: String,
    pub name: String,
    pub rack: Option<String>,
    /// Its provisioning state.
    pub state: String,
    pub ready: Option<Verdict>,
    /// Its OOB's name.
    pub server: Option<String>,
    /// Who has claimed it, as KIND/NAME.
    pub claim: Option<String>,
    pub address: Option<String>,
    #[serde(rename = "bootMAC")]
    pub boot_mac: Option<String>,
    /// The address or DNS name in `spec.bmc.address`.
    pub bmc: Option<String>,
    /// The URL of the image that it is to have, without credentials and query.
    pub image: Option<String>,
    /// The same for the one on its disk.
    pub installed_image: Option<String>,
    /// Something is wrong with it or its server.
    pub failed: bool,
    /// Its last install or clean has failed.
    pub retryable: bool,
    pub deleting: bool,
}

/// An AddressPool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Pool {
    pub namespace: String,
    pub name: String,
    /// poolReady or poolExhausted.
    pub state: String,
    pub ready: Option<Verdict>,
    pub cidr: String,
    pub capacity: i64,
    /// With the quarantined and the reserved, but without an agent's dynamic leases.
    pub used: usize,
    pub quarantined: usize,
    /// The Rack whose agent leases from it.
    pub leased_by: Option<String>,
}

/// A Harvester Cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Cluster {
    pub namespace: String,
    pub name: String,
    /// Its `status.status`.
    pub state: String,
    pub ready: Option<Verdict>,
    pub version: String,
    /// The VIP.
    pub address: Option<String>,
    /// The names of its Inventories.
    pub nodes: Vec<String>,
    pub deleting: bool,
}

/// A BMCJob.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Job {
    pub namespace: String,
    pub name: String,
    /// Pending, Running, Completed or Failed.
    pub state: String,
    pub message: String,
    /// Its BaseboardManagement's name.
    pub bmc: String,
    pub tasks: usize,
    pub start_time: Option<String>,
    pub completion_time: Option<String>,
}

/// A FirmwareRollout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Rollout {
    pub namespace: String,
    pub name: String,
    /// DryRun, Progressing, Paused, Halted, Aborted or Complete.
    pub state: String,
    pub progressing: Option<Verdict>,
    /// The canaries are wave 0.
    pub wave: u32,
    pub selected: u32,
    pub updated: u32,
    pub active: u32,
    pub pending: u32,
    pub failed: u32,
    pub max_failures: u16,
    pub failures: Vec<Failure>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Failure {
    pub server: String,
    pub reason: String,
    pub message: String,
}

/// A Machine: one server's firmware, beside what is desired and what exists.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Firmware {
    pub namespace: String,
    /// That of its server too.
    pub name: String,
    pub rack: Option<String>,
    /// Its MachineType's name.
    pub r#type: String,
    pub state: Compliance,
    pub components: Vec<Component>,
    /// Holds during an install, and afterwards says how that ended.
    pub installing: Option<Verdict>,
    pub last_scan_time: Option<String>,
}
