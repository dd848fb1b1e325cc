//! A flash as it is stored and reported.

use rackwright_bmc::Ticket;
use rackwright_protocol::{
    OperationId, UnixTime,
    bmc::Power,
    firmware::{BMC, Flash, FlashReport, FlashState, Inventory},
    hardware::Identity,
    report::Problem,
};
use serde::{Deserialize, Serialize};

use crate::boot::Served;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flashing {
    /// As the Plan last had it. One that has left the Plan counts as called off.
    pub order: Flash,
    /// The machine that it began on.
    pub identity: Identity,
    pub stage: Stage,
    pub since: UnixTime,
    pub deadline: Option<UnixTime>,
    /// What has gone wrong in this stage, and is being tried again or waited out.
    pub trouble: Option<Problem>,
    /// From just before the BMC hears of the package. Only its word that it took nothing clears this.
    pub sent: Option<Sent>,
    /// The host's power before the flash could change it.
    pub found: Option<Power>,
    /// When the host began to be shut down, if the package needs that.
    pub stopped: Option<UnixTime>,
    /// A newer flash that waits for this one, and when that expires.
    pub next: Option<(OperationId, UnixTime)>,
    /// The component's devices, all of which a verdict has to see.
    #[serde(default)]
    pub census: Census,
    /// Maintenance has outlasted its deadline, and it holds nothing until that ends.
    #[serde(default)]
    pub is_set_aside: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    pub ticket: Ticket,
    pub said: Said,
    /// The BMC was told to wait for a restart, so it makes none of its own.
    pub on_reset: bool,
    /// Where the BMC fetches the package, if it does.
    pub served: Option<Served>,
}

/// What tells whether a scan has lost one of a component's devices, which an [`Inventory`] does not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Census {
    pub devices: usize,
    /// Members of the BMC's inventory, of any component, that answered with an error.
    pub unread: usize,
}

/// How the BMC's task ended. It is kept, as a task may vanish once it has been read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Said {
    #[default]
    Nothing,
    Staged,
    Completed,
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// With what it waits for. The server has not been touched.
    Waiting(Problem),
    /// It has a slot, and takes a last look at the server and the package.
    Checking,
    PoweringOff,
    Sending,
    Following {
        percent: Option<u8>,
    },
    Staged {
        /// The host has been off or told to restart, so it is booting when it next reads as on.
        went_down: bool,
    },
    /// The two halves of the restart.
    Stopping,
    Starting,
    /// After the flash's `own` restart of the host or the BMC, or in a boot that somebody else has caused.
    Booting {
        own: bool,
    },
    /// The verdict is held back until the job is removed and the power is as it was found.
    Ending {
        end: End,
        has_job: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub verdict: FlashState,
    /// The scan that it rests on.
    pub inventory: Option<Inventory>,
}

impl Flashing {
    pub fn is_for_bmc(&self) -> bool {
        self.order.component == BMC
    }

    /// Whether it counts against the rack's limit, and keeps all else from the BMC's power and accounts.
    pub fn holds_bmc(&self) -> bool {
        !self.is_set_aside && !matches!(self.stage, Stage::Waiting(_) | Stage::Staged { .. })
    }

    /// The BMC's last word on the package.
    pub fn said(&self) -> &Said {
        self.sent.as_ref().map_or(&Said::Nothing, |sent| &sent.said)
    }

    /// Whether the BMC may be away for its sake.
    pub fn is_under_way(&self) -> bool {
        self.holds_bmc() && self.sent.is_some()
    }

    /// The agent is about to start or restart the host for another reason.
    pub fn expect_boot(&mut self) {
        if let Stage::Staged { went_down } = &mut self.stage {
            *went_down = true;
        }
    }

    pub fn reports(&self) -> impl Iterator<Item = FlashReport> {
        let state = match self.step() {
            Some(step) => {
                FlashState::Running { step: self.trouble.clone().unwrap_or(step), deadline: self.deadline }
            }
            None => FlashState::Staged,
        };
        let next = self.next.filter(|_| state == FlashState::Staged).map(|(id, expires)| FlashReport {
            id,
            state: FlashState::Running { step: earlier_flash(), deadline: Some(expires) },
        });
        std::iter::once(FlashReport { id: self.order.id, state }).chain(next)
    }

    fn step(&self) -> Option<Problem> {
        let Flash { component, version, .. } = &self.order;
        let (reason, message) = match &self.stage {
            Stage::Staged { .. } => return None,
            Stage::Waiting(what) => return Some(what.clone()),
            Stage::Checking => ("Checking", "checking the running version and the package".into()),
            Stage::PoweringOff => {
                ("PoweringOff", "shutting the host down, as the package needs it off".into())
            }
            Stage::Sending => ("Sending", "sending the package to the BMC; do not cut the power".into()),
            Stage::Following { .. }
                if self.sent.as_ref().is_some_and(|sent| sent.said == Said::Completed) =>
            {
                (
                    "Flashing",
                    format!(
                        "the BMC's task has ended; waiting to see whether it applies {component} by itself"
                    ),
                )
            }
            Stage::Following { percent: Some(percent) } => {
                ("Flashing", format!("the BMC is updating {component}: {percent}%; do not cut the power"))
            }
            Stage::Following { percent: None } => {
                ("Flashing", format!("waiting for the BMC to update {component}; do not cut the power"))
            }
            Stage::Stopping | Stage::Starting => {
                ("Restarting", format!("restarting the host, to run {component} {version}"))
            }
            Stage::Booting { .. } => (
                "Verifying",
                format!("waiting for {component} {version} to run after the restart; do not cut the power"),
            ),
            Stage::Ending { .. } => {
                ("Restoring", "putting the BMC's jobs and the host's power back as they were".into())
            }
        };
        Some(Problem::new(reason, message))
    }
}

pub fn earlier_flash() -> Problem {
    Problem::new(
        "EarlierFlash",
        "the BMC still holds an earlier package; allow or make a restart of the host",
    )
}

/// Each change of a percentage is a write to Kubernetes.
pub fn coarse(percent: u8) -> u8 {
    percent.min(100) / 25 * 25
}
