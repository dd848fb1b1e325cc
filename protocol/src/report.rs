//! What an agent knows of its rack: latest values, and events.

use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

use crate::{
    BmcId, Mac, OperationId, ServerId, UnixTime,
    bmc::{Credentials, Endpoint, Fingerprint, Led, PasswordRules, Power},
    firmware,
    hardware::{Hardware, Identity},
    health::Severity,
    plan::{Stamp, Target},
    task::Finished,
    text,
};

/// The most endpoints listed in [`RackReport::ignored`], and the most clients in the list beside it.
pub const MAX_IGNORED: usize = 64;
/// The reasons for which DHCP ignores a client on any network that has other machines.
pub const STRANGERS: [&str; 5] = ["OutOfScope", "Malformed", "Unknown", "UnknownBootClient", "NothingToBoot"];
/// Finished operations that an agent remembers for each server, so that none is run again.
pub const OPERATIONS_KEPT: usize = 16;
/// How long an installed system has to boot and call home.
pub const CALL_SECONDS: u64 = 30 * 60;
/// The reason of the [`Event`] which says that an installer has failed, so that its log is worth keeping.
pub const INSTALLER_LOG: &str = "InstallerLog";

/// The first Report of a connection has every BMC; later ones have those that changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub rack: RackReport,
    pub bmcs: Vec<BmcReport>,
    /// BMCs of earlier Reports that the agent has dropped.
    pub forgotten: Vec<BmcId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RackReport {
    /// The Plan that the agent has stored.
    pub accepted: Option<Stamp>,
    /// The generation of the last Plan that left it nothing to do.
    pub converged: Option<u64>,
    pub problems: Vec<Problem>,
    /// Declarations that lead to no BMC.
    pub unresolved: Vec<(Target, Problem)>,
    /// Endpoints that answered the sweep and get no login.
    pub ignored: Vec<Ignored>,
    /// DHCP clients that got no answer.
    pub ignored_clients: Vec<IgnoredClient>,
    /// The files that a network boot of the installer would lack.
    pub missing_assets: Option<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IgnoredClient {
    pub mac: Mac,
    /// Where it asked: an interface or a relay.
    pub via: String,
    pub why: Problem,
    /// When it was first ignored for this reason.
    pub since: UnixTime,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ignored {
    pub address: IpAddr,
    pub mac: Option<Mac>,
    pub reason: String,
}

/// The stuff of a condition or an Event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// One word in CamelCase.
    pub reason: String,
    /// The cause and the remedy.
    pub message: String,
}

impl Problem {
    /// Cuts both parts to what Kubernetes accepts and a terminal can show.
    pub fn new(reason: &str, message: impl AsRef<str>) -> Self {
        let word: String = reason.chars().filter(char::is_ascii_alphabetic).take(64).collect();
        let reason = if word.is_empty() { "Error".to_owned() } else { word };
        Self { reason, message: text::clean(message.as_ref(), 1000) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BmcReport {
    pub id: BmcId,
    /// When the agent saw the last change in here.
    pub observed: UnixTime,
    pub endpoint: Endpoint,
    pub mac: Option<Mac>,
    /// The pinned certificate.
    pub certificate: Option<Fingerprint>,
    /// Another one that the BMC now presents.
    pub presented: Option<Fingerprint>,
    pub tags: Vec<(String, String)>,
    /// The declarations that lead here.
    pub targets: Vec<Target>,
    /// Whether anything answered at the last attempt.
    pub reachable: bool,
    /// Why the agent cannot work with this BMC now.
    pub problem: Option<Problem>,
    pub login: Option<Login>,
    /// Whether `servers` were read with that login, and so are the hosts of the BMC that took it.
    pub inventoried: bool,
    pub servers: Vec<ServerReport>,
}

impl BmcReport {
    pub fn server(&self, slot: u8) -> Option<&ServerReport> {
        self.servers.iter().find(|server| server.slot == slot)
    }
}

/// The credentials that last logged in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    pub credentials: Credentials,
    pub origin: Origin,
    /// `None` if the BMC has no accounts to add to.
    pub rules: Option<PasswordRules>,
    /// The Plan's credentials, if the BMC refused those.
    pub refused: Option<Credentials>,
    /// Why the Plan's next account does not work yet.
    pub problem: Option<Problem>,
    #[serde(default)]
    pub factory_disabled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// A filter's defaults, or its temporary password.
    Factory,
    Declared,
    /// This BMC's own Secret.
    Own,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerReport {
    pub slot: u8,
    /// Its Redfish path; empty for IPMI.
    pub path: String,
    pub identity: Identity,
    pub hardware: Option<Hardware>,
    pub power: Option<Power>,
    /// Whether it was off when the agent first saw it.
    pub found_off: bool,
    /// When a graceful shutdown under way is forced.
    pub shutdown_deadline: Option<UnixTime>,
    /// Why the server cannot be read, or its power not be set.
    pub problem: Option<Problem>,
    /// What was installed and has not been cleaned since.
    pub installed: Option<Installed>,
    /// The most recent operations, oldest first. Only the last can be running.
    pub operations: Vec<OperationReport>,
    #[serde(default)]
    pub led: Option<Led>,
    /// The BMC has refused to set the LED for good.
    #[serde(default)]
    pub lacks_led: bool,
    /// The last reset that the agent has dealt with.
    #[serde(default)]
    pub reset: Option<Finished>,
    /// With the names of the parts that are not OK.
    #[serde(default)]
    pub health: Option<(Severity, Vec<String>)>,
    /// The most recent, oldest first.
    #[serde(default)]
    pub tasks: Vec<Finished>,
    #[serde(default)]
    pub firmware: firmware::Facts,
    /// What the last in-band inspection found.
    #[serde(default)]
    pub inspected: Option<Hardware>,
    /// That of the install under way.
    #[serde(default)]
    pub next_tenant: Option<Tenant>,
}

impl ServerReport {
    pub fn macs(&self) -> Vec<Mac> {
        self.hardware.iter().flat_map(|hardware| &hardware.nics).map(|nic| nic.mac).collect()
    }

    pub fn has_mac(&self, mac: Mac) -> bool {
        self.hardware.iter().flat_map(|hardware| &hardware.nics).any(|nic| nic.mac == mac)
    }

    /// Whose system is on the disk, or is about to be.
    pub fn tenant(&self) -> Option<&Tenant> {
        self.next_tenant.as_ref().or(self.installed.as_ref().and_then(|installed| installed.tenant.as_ref()))
    }

    pub fn operation(&self, id: OperationId) -> Option<&OperationState> {
        self.operations.iter().find(|operation| operation.id == id).map(|operation| &operation.state)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installed {
    pub url: String,
    pub checksum: String,
    /// The NIC that booted the installer.
    pub mac: Option<Mac>,
    /// The address that the system was given.
    pub address: Option<Ipv4Addr>,
    /// `None` unless Rackwright's own installer wrote it.
    #[serde(default)]
    pub call: Option<Call>,
    #[serde(default)]
    pub tenant: Option<Tenant>,
}

/// The Metal3Host that a system is installed for. The agent only remembers it, for a cluster that has forgotten.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tenant {
    pub name: String,
    /// What pools have given it.
    pub addresses: Vec<IpAddr>,
}

/// The call with which an installed system shows that it has booted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// The hash of the token that it calls with.
    pub token: Fingerprint,
    /// The installer found cloud-init in the image.
    pub cloud_init: bool,
    pub deadline: UnixTime,
    /// The agent has seen the deadline pass.
    pub overdue: bool,
    pub heard: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperationReport {
    pub id: OperationId,
    pub state: OperationState,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OperationState {
    Running {
        /// What it is doing or waiting for.
        step: Problem,
        /// Whether that step has gone wrong and is being tried again.
        troubled: bool,
        deadline: Option<UnixTime>,
    },
    Finished(Outcome),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Succeeded,
    /// `disk_touched` is also true where that cannot be known.
    Failed {
        problem: Problem,
        disk_touched: bool,
    },
    /// Aborted before the disk was touched.
    Cancelled,
}

/// Something that happened. Sequence numbers are consecutive within one store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub sequence: u64,
    pub time: UnixTime,
    pub server: ServerId,
    pub warning: bool,
    pub what: Problem,
}
