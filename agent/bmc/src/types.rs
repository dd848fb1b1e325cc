//! What calls take and give.

use std::sync::Arc;

use rackwright_protocol::{
    Uuid,
    bmc::{Endpoint, Fingerprint, Led, Power},
    hardware::{Disk, Identity},
};

/// An endpoint, and what it takes to reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub endpoint: Endpoint,
    /// Where modern TLS fails, allow TLS 1.0 and 1.1, RSA key exchange, CBC and small keys. That takes
    /// the program `openssl`.
    pub legacy_tls: bool,
    /// The IPMI cipher suite to try first.
    pub cipher_suite: Option<u8>,
}

impl From<Endpoint> for Route {
    fn from(endpoint: Endpoint) -> Self {
        Self { endpoint, legacy_tls: false, cipher_suite: None }
    }
}

/// What a BMC tells a stranger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    pub vendor: Option<String>,
    /// The Redfish service's own, which need not be a host's.
    pub uuid: Option<Uuid>,
    pub certificate: Option<Fingerprint>,
}

/// Which TLS certificate a BMC may show. Without TLS it has no effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Whichever it shows first; the session's later connections must show the same.
    Any,
    Pinned(Fingerprint),
    /// One that is valid now and chains to one of these DER roots. If it names any IP address, it must
    /// name the endpoint's. If it names none, the chain alone counts, so any such certificate of these
    /// authorities passes for any BMC. A new certificate ends the session.
    Authority(Arc<Vec<Vec<u8>>>),
}

/// One host of a BMC.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct System {
    /// Its Redfish path; empty for IPMI.
    pub path: String,
    pub identity: Identity,
    /// A host that is changing state counts as on.
    pub power: Option<Power>,
    /// `None` if there is no locator LED, or the BMC does not show it.
    pub led: Option<Led>,
}

/// A storage controller, or whatever else the BMC lists drives under.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Controller {
    /// It builds RAID volumes, and shows the host those instead of its drives.
    pub raid: bool,
    pub drives: Vec<Disk>,
    /// Their sizes in bytes. `None` if the BMC does not list them.
    pub volumes: Option<Vec<Option<u64>>>,
}

/// Firmware that a component runs now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Firmware {
    pub name: String,
    pub version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PowerAction {
    On,
    /// Asks the OS, which may never comply.
    Shutdown,
    ForceOff,
}

impl PowerAction {
    pub(crate) fn goal(self) -> Power {
        match self {
            Self::On => Power::On,
            Self::Shutdown | Self::ForceOff => Power::Off,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BootDevice {
    /// For the next boot only.
    Network,
    /// For every boot, where the BMC allows that.
    Disk,
    /// For the next boot only, as are all below.
    DiskOnce,
    /// The firmware's setup screen.
    Setup,
    Cdrom,
    /// IPMI's "disk, safe mode", which Redfish lacks.
    Safe,
}
