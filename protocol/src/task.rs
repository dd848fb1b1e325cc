//! One-shot actions on a server's BMC.

use serde::{Deserialize, Serialize};

use crate::{OperationId, UnixTime, bmc::BootMode, image::Image, report::Problem};

/// The authority to do one thing, once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub id: OperationId,
    /// The agent's store that may run it.
    pub store: u64,
    /// It has failed unless it is done by then.
    pub deadline: UnixTime,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// Only see that the BMC answers.
    Status,
    On,
    /// Cut the power.
    Off,
    /// Ask the OS, and never force it.
    Shutdown,
    /// Cut the power, then power on.
    Cycle,
    Reset,
    BootOnce(Device, BootMode),
    /// Insert this image, or eject.
    Media(Option<String>),
    /// Fetch this image, and insert it as served by the agent.
    ServedMedia(Image),
    /// Have these BIOS settings take effect at the next boot.
    Bios(Vec<(String, String)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Device {
    Network,
    Disk,
    Setup,
    Cdrom,
    Safe,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finished {
    pub id: OperationId,
    pub failure: Option<Problem>,
}
