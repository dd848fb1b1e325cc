//! Firmware: what a server runs, the authority to flash it, and the stream that carries a package.

use serde::{Deserialize, Serialize};

use crate::{OperationId, UnixTime, bmc::Fingerprint, report::Problem};

pub const BIOS: &str = "bios";
pub const BMC: &str = "bmc";
/// The most components kept for one server.
pub const MAX_COMPONENTS: usize = 128;
/// The most `ids` of one component.
pub const MAX_IDS: usize = 16;
/// The largest package.
pub const MAX_PACKAGE_BYTES: u64 = 8 << 30;
/// Finished flashes that an agent remembers for each server.
pub const HISTORY: usize = 16;

/// Firmware that runs now. Like devices share a name, and are listed once for each version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Component {
    /// The same on every server of a model, such as [`BIOS`]: up to 63 lower-case letters, digits and dashes.
    pub name: String,
    /// What the BMC calls it.
    pub label: String,
    pub version: Option<String>,
    /// What catalogues know it by, in lower case: `dell:COMPONENT_ID`, `hpe:TARGET_GUID`,
    /// `hpe-class:GUID` or `pci:VENDOR:DEVICE:SUBVENDOR:SUBDEVICE`, the last with four hex digits each.
    pub ids: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inventory {
    /// Ordered by name and version.
    pub components: Vec<Component>,
    /// Dell's number for the model.
    pub system_id: Option<u32>,
    /// Whether the BMC offers any way to install firmware.
    pub updatable: bool,
}

impl Inventory {
    /// Whether there is such a component, and every one of that name runs `version`.
    pub fn runs(&self, name: &str, version: &str) -> bool {
        let mut named = self.components.iter().filter(|component| component.name == name).peekable();
        named.peek().is_some()
            && named.all(|one| one.version.as_ref().is_some_and(|runs| crate::version::same(runs, version)))
    }
}

/// What the Plan says of one server's firmware.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Orders {
    /// The agent scans by itself, within the last tenth of this time after the scan before.
    pub scan_period_seconds: u64,
    /// Each new value asks for a scan now.
    pub scan_request: Option<u64>,
    pub flash: Option<Flash>,
}

/// The authority to send one package to a BMC, once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flash {
    pub id: OperationId,
    /// The agent's store that may run it. Another cannot know how far it got.
    pub store: u64,
    /// After this the package is not sent.
    pub expires: UnixTime,
    /// The package is not sent, unless that has begun.
    pub called_off: bool,
    pub component: String,
    pub version: String,
    pub package: Package,
    /// The host must be off while it is flashed.
    pub power_off: bool,
    /// Until then the agent may begin to restart, stop or start the host. Of all these fields only this and
    /// `called_off` change.
    pub reboot_until: Option<UnixTime>,
    /// How long the OS has to shut down.
    pub grace_seconds: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    pub sha256: Fingerprint,
    pub size: u64,
    /// BMCs go by its ending. It is a file's name, never a path.
    pub filename: String,
}

/// What the Report says of one server's firmware.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// From the last scan that worked. It changes together with the result of a flash.
    pub inventory: Option<Inventory>,
    pub scan: Option<Scan>,
    /// The most recent, oldest first. Only the last can be running.
    pub flashes: Vec<FlashReport>,
}

impl Facts {
    pub fn flash(&self, id: OperationId) -> Option<&FlashState> {
        self.flashes.iter().find(|flash| flash.id == id).map(|flash| &flash.state)
    }

    pub fn is_flashing(&self) -> bool {
        self.flashes.last().is_some_and(|flash| matches!(flash.state, FlashState::Running { .. }))
    }
}

/// The last scan, whether it worked or not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scan {
    pub time: UnixTime,
    /// The Plan's `scan_request` when it began.
    pub request: Option<u64>,
    pub failure: Option<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlashReport {
    pub id: OperationId,
    pub state: FlashState,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FlashState {
    Running {
        /// What it is doing or waiting for.
        step: Problem,
        deadline: Option<UnixTime>,
    },
    /// The BMC holds the image, which waits for a restart that is not allowed now. Nothing is being
    /// written, so the server's power and disks are free for other work. It runs on once a restart is
    /// allowed or seen.
    Staged,
    /// The version runs.
    Succeeded,
    /// `sent` is also true where that cannot be known.
    Failed { problem: Problem, sent: bool },
    /// Called off, withdrawn or expired before the BMC heard of it.
    Cancelled,
}

/// An agent opens a QUIC stream for each download. After the negotiation it sends this, and gets a
/// [`FetchAnswer`] and then the bytes from `offset` on, unframed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fetch {
    pub sha256: Fingerprint,
    pub offset: u64,
}

/// The error says why not, for a person.
pub type FetchAnswer = Result<(), String>;
