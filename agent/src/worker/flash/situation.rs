//! What a decision on a flash goes by, and what it can call for.

use rackwright_bmc::{Apply, PowerAction, Progress};
use rackwright_protocol::{UnixTime, bmc::Power, firmware::Inventory, plan::ServerPlan, report::Problem};

use super::{
    rivals::Rivals,
    state::{Census, Flashing, Stage},
};
use crate::{cache::Fetch, config::Patience};

pub struct Situation<'a> {
    pub now: UnixTime,
    pub linked: bool,
    pub store_id: u64,
    pub patience: &'a Patience,
    pub order: Option<&'a ServerPlan>,
    pub rivals: Rivals,
    pub slot_free: bool,
    /// The BMC turned down the last request to shut down.
    pub unasked: bool,
    pub seen: &'a Seen,
}

/// What this pass has found out.
#[derive(Debug, Default)]
pub struct Seen {
    pub power: Option<Power>,
    /// Why there is no `power`.
    pub absence: Option<Problem>,
    /// With the percentage that has arrived.
    pub package: Option<(Fetch, u8)>,
    pub is_sound: Option<bool>,
    pub inventory: Option<Result<Inventory, Problem>>,
    /// Of that scan, at least if it runs the version or lacks the component.
    pub census: Option<Census>,
    /// Whether the best way that is left can stage.
    pub way: Option<Result<bool, Snag>>,
    pub activity: Option<Result<Activity, Problem>>,
}

#[derive(Clone, Debug)]
pub struct Activity {
    /// Of the flash's own task.
    pub progress: Progress,
    /// Whether any firmware task is running.
    pub is_updating: bool,
}

#[derive(Clone, Debug)]
pub enum Snag {
    Passing(Problem),
    Lasting(Problem),
}

/// What a worker remembers of a flash between passes. Losing it only makes the flash more patient.
#[derive(Debug, Default)]
pub struct Watch {
    /// Since when the agent has been there to look.
    pub since: Option<UnixTime>,
    pub quiet: Option<Quiet>,
    /// Since when the BMC has not said whether it is writing.
    pub blind_since: Option<UnixTime>,
    pub next_scan: UnixTime,
    /// Why this stage's last scan failed.
    pub scan_trouble: Option<Problem>,
    pub retry_at: UnixTime,
    pub setbacks: u32,
    /// How often the BMC has turned down its restart.
    pub refusals: u32,
    /// The OS has been asked to shut down in this stage.
    pub asked: bool,
}

/// A run of replies in which the BMC was not writing.
#[derive(Clone, Copy, Debug)]
pub struct Quiet {
    pub since: UnixTime,
    pub last: UnixTime,
    pub looks: u32,
}

impl Quiet {
    /// A BMC that is starting, or about to go down, gives a good reply now and then.
    pub fn is_steady(&self) -> bool {
        self.looks >= 3
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    /// Nothing is expected before the next poll or Plan.
    Rest,
    Wait,
    /// Wait, and keep all else from the BMC's power in this pass.
    Hold,
    Ask(Question),
    Power(PowerAction),
    /// Send the package, and tell [`super::send::answered`] how that went.
    Send(Apply),
    RestartBmc,
    RemoveJob,
}

impl Next {
    /// The most seconds from a pass that ends so to the next, if the flash has a say in that.
    pub fn pause(self, flash: &Flashing, patience: &Patience) -> Option<u64> {
        match (self, &flash.stage) {
            (Self::Rest, Stage::Staged { .. }) => Some(patience.staged_check_seconds),
            (Self::Rest, _) => None,
            _ => Some(patience.poll_seconds),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Question {
    Package,
    Soundness,
    Inventory,
    Way,
    Activity,
}
