//! Scanning and installing firmware.

use std::path::Path;

use rackwright_protocol::firmware::Inventory;
use serde::{Deserialize, Serialize};

use crate::{Backend, Bmc, CALL_DEADLINE, Error, WALK_DEADLINE, redfish, within};

/// How a package gets to the BMC, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Multipart,
    /// SimpleUpdate: the BMC fetches it over HTTP.
    Pull,
    Push,
}

/// One way to install a package of a known size on one component.
#[derive(Clone, Debug)]
pub struct UpdatePlan {
    pub way: Way,
    /// Whether this way is known to take [`Apply::OnReset`].
    pub can_stage: bool,
    pub(crate) details: redfish::Details,
}

impl UpdatePlan {
    /// The next best way.
    pub fn fall_back(self) -> Option<UpdatePlan> {
        self.details.next()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Apply {
    /// The BMC may restart the host.
    Immediate,
    OnReset,
}

impl Apply {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Immediate => "Immediate",
            Self::OnReset => "OnReset",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Upload<'a> {
    pub file: &'a Path,
    pub filename: &'a str,
    /// Where the BMC finds the same bytes, for [`Way::Pull`]. Without it that way is `Unsupported`.
    pub url: Option<&'a str>,
    pub apply: Apply,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// Certainly not accepted. `Unsupported` means that this way is absent or unlicensed, so fall back.
    #[error(transparent)]
    NotTaken(Error),
    /// The BMC may have it.
    #[error(transparent)]
    Unknown(Error),
}

/// Where a BMC shows the progress of one update. The default knows of no task, and counts as vanished.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ticket {
    pub(crate) task: Option<String>,
    pub(crate) monitor: Option<String>,
    pub(crate) job: Option<String>,
    /// The id of the Dell job, which is known before its path.
    pub(crate) dell_job: Option<String>,
    /// The task's `StartTime`, which tells it from a later one of the same number.
    pub(crate) started: Option<String>,
    /// There is no task, but the update service shows the state, as on an iLO.
    pub(crate) service: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Running {
        percent: Option<u8>,
    },
    /// It awaits a restart of the host.
    Staged,
    /// The BMC's work is done. The image may still need a restart to run.
    Completed,
    Failed(String),
    /// The outcome is unknown.
    Vanished,
}

impl Bmc {
    /// What the host runs. A part that cannot be read for a passing reason fails the scan, so that no
    /// component seems gone.
    pub async fn scan(&mut self, path: &str) -> Result<Inventory, Error> {
        Ok(self.scan_for(path, "").await?.0)
    }

    /// A scan, how many devices of `component` it has found, and how many members of the BMC's inventory it
    /// has left out for an error.
    pub async fn scan_for(
        &mut self,
        path: &str,
        component: &str,
    ) -> Result<(Inventory, usize, usize), Error> {
        match &mut self.0 {
            Backend::Redfish(client) => within(WALK_DEADLINE, Box::pin(client.scan(path, component))).await,
            Backend::Ipmi(client) => {
                let inventory = within(CALL_DEADLINE, Box::pin(client.scan())).await?;
                let devices = inventory.components.iter().filter(|listed| listed.name == component).count();
                Ok((inventory, devices, 0))
            }
        }
    }

    /// Chooses how to install `size` bytes on a component of the scan, and changes nothing.
    ///
    /// `Unsupported` if there is no way, `Refused` if there is no such component or the package is too
    /// large, and `Busy` while another update or a stale job is in the way.
    pub async fn plan_update(&mut self, path: &str, component: &str, size: u64) -> Result<UpdatePlan, Error> {
        within(WALK_DEADLINE, Box::pin(self.updater()?.plan_update(path, component, size))).await
    }

    /// Sends the package, once. This takes as long as the BMC keeps reading.
    pub async fn send_update(&mut self, plan: &UpdatePlan, upload: Upload<'_>) -> Result<Ticket, SendError> {
        Box::pin(self.updater().map_err(SendError::NotTaken)?.send_update(&plan.details, upload)).await
    }

    /// May add to the ticket, which the caller then stores.
    pub async fn update_progress(&mut self, ticket: &mut Ticket) -> Result<Progress, Error> {
        within(CALL_DEADLINE, Box::pin(self.updater()?.update_progress(ticket))).await
    }

    /// Whether any firmware task or job is running, and not merely scheduled.
    pub async fn is_updating(&mut self) -> Result<bool, Error> {
        let Ok(client) = self.updater() else { return Ok(false) };
        within(WALK_DEADLINE, Box::pin(client.is_updating())).await
    }

    /// Deletes that ticket's own job or task. One that is running stays, and gives `Busy`.
    pub async fn remove_job(&mut self, ticket: &Ticket) -> Result<(), Error> {
        within(CALL_DEADLINE, Box::pin(self.updater()?.remove_job(ticket))).await
    }

    /// Asks the host's BMC once to restart.
    pub async fn restart_manager(&mut self, path: &str) -> Result<(), SendError> {
        let client = self.updater().map_err(SendError::NotTaken)?;
        let (target, kind) =
            within(CALL_DEADLINE, Box::pin(client.find_restart(path))).await.map_err(SendError::NotTaken)?;
        let asked = async { Ok(client.restart_manager(&target, kind).await) };
        within(CALL_DEADLINE, Box::pin(asked)).await.map_err(SendError::Unknown)?
    }

    fn updater(&mut self) -> Result<&mut redfish::Client, Error> {
        match &mut self.0 {
            Backend::Redfish(client) => Ok(client),
            Backend::Ipmi(_) => Err(Error::Unsupported("firmware is not installed over IPMI".into())),
        }
    }
}
