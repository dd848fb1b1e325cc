//! An operation under way, as it is stored and as it is told.

use crate::{boot::Reach, cache::Artifact};
use rackwright_protocol::{
    Mac, OperationId, Secret, UnixTime,
    bmc::BootMode,
    boot::{AWAITING_REBOOT, Handover},
    image::Checksum,
    plan::BootFrom,
    report::{Outcome, Problem},
    source::ImageSource,
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, net::Ipv4Addr};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Running {
    pub id: OperationId,
    pub kind: Kind,
    pub boot_mode: BootMode,
    /// In the URL of the installer's requests.
    pub token: Secret,
    pub stage: Stage,
    pub deadline: Option<UnixTime>,
    /// What has gone wrong in this stage and is being tried again.
    pub trouble: Option<Problem>,
    /// Since when the host has read as off while it should be running.
    pub off_since: Option<UnixTime>,
    #[serde(default)]
    pub boot_from: BootFrom,
    /// It does not begin before this.
    #[serde(default)]
    pub paused_until: Option<UnixTime>,
    /// How an inspection that has not succeeded ends, once its host is off again.
    #[serde(default)]
    pub ending: Option<Outcome>,
    /// How far its host has got in `Booting`.
    #[serde(default)]
    pub reach: Reach,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// It has its digest from `Queued` on.
    Install(ImageSource),
    Clean,
    Inspect,
    Release,
    /// Tasks restart the host, and a foreign installer writes the disk.
    Handover {
        system: String,
        /// Each one's name in the cache.
        files: BTreeMap<String, Checksum>,
    },
}

impl Kind {
    pub fn handover(handover: &Handover) -> Self {
        let files = Artifact::files(handover).map(|(name, file)| (name.clone(), file.key)).collect();
        Self::Handover { system: handover.system.clone(), files }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// Fetching the image. The server has not been touched.
    Preparing,
    /// Waiting for one of the rack's slots.
    Queued,
    PoweringOff,
    /// The only stage in which the host may boot the installer.
    Booting {
        seen_on: bool,
        installer: Option<Installer>,
    },
    /// The disk is changing.
    Writing {
        installer: Installer,
        percent: u8,
    },
    /// The work is done once the host is seen off.
    Stopping,
}

/// One start of the installer, on a machine that has been checked to be the right one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Installer {
    pub run: u64,
    pub mac: Mac,
    pub address: Option<Ipv4Addr>,
}

impl Running {
    pub fn step(&self) -> Problem {
        match (&self.stage, &self.kind) {
            (Stage::PoweringOff | Stage::Booting { seen_on: false, .. }, Kind::Handover { .. }) => {
                Problem::new(AWAITING_REBOOT, "waiting for its BMCJob to restart the host")
            }
            (Stage::Writing { .. }, Kind::Handover { .. }) => {
                Problem::new("Installing", "the installer has its configuration, and has yet to call back")
            }
            (Stage::Preparing, _) if self.paused_until.is_some() => {
                Problem::new("Retrying", "pausing before another try")
            }
            (Stage::Preparing, Kind::Install(_) | Kind::Handover { .. }) => {
                Problem::new("FetchingImage", "the agent is fetching the image")
            }
            (Stage::Preparing, _) => Problem::new("Preparing", "the agent is preparing"),
            (Stage::Queued, _) => Problem::new(
                "Queued",
                "waiting for another operation to end; the Rack's spec.limits.concurrentOperations says how many run",
            ),
            (Stage::PoweringOff, _) => Problem::new("PoweringOff", "powering off, to boot the installer"),
            (Stage::Booting { installer: Some(_), .. }, _) => {
                Problem::new("Booting", "the installer has started")
            }
            (Stage::Booting { seen_on: true, .. }, _) => {
                let lead = "waiting for the host to boot the installer, which can take 15 minutes";
                Problem::new("Booting", format!("{lead}; so far {}", self.how_far()))
            }
            (Stage::Booting { .. }, _) => {
                Problem::new("Booting", "waiting for the host to boot the installer")
            }
            (Stage::Writing { percent, .. }, Kind::Install(_)) => {
                Problem::new("Writing", format!("writing the image: {percent}%"))
            }
            (Stage::Writing { percent, .. }, _) => Problem::new("Cleaning", format!("erasing: {percent}%")),
            (Stage::Stopping, _) => Problem::new("PoweringOff", "waiting for the host to be off"),
        }
    }

    /// How far its host has got towards the installer, and what to check if it gets no further.
    pub fn how_far(&self) -> String {
        self.reach.describe(self.boot_from, self.is_handover())
    }

    pub fn is_handover(&self) -> bool {
        matches!(self.kind, Kind::Handover { .. })
    }

    /// The start of Rackwright's own installer that it is waiting for.
    pub fn installer(&self) -> Option<&Installer> {
        match &self.stage {
            _ if self.is_handover() => None,
            Stage::Booting { installer, .. } => installer.as_ref(),
            Stage::Writing { installer, .. } => Some(installer),
            _ => None,
        }
    }

    pub fn has_touched_disk(&self) -> bool {
        matches!(self.stage, Stage::Writing { .. } | Stage::Stopping)
            && !matches!(self.kind, Kind::Release | Kind::Inspect)
    }

    /// Whether it counts against the rack's limit.
    pub fn holds_slot(&self) -> bool {
        !matches!(self.stage, Stage::Preparing | Stage::Queued) && self.kind != Kind::Release
    }
}
