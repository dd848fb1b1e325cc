//! Writes an operating system image to a disk, or cleans the disk, as an agent directs.
//!
//! [`run`] holds the whole conversation of [`rackwright_protocol::install`]. It knows nothing of the
//! kernel: the binary, which is the init of the ramdisk, finds out what [`Machine`] it is on.

mod agent;
mod choose;
mod config_drive;
mod disk;
mod download;
mod error;
mod format;
mod install;
mod table;

use std::{
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    sync::atomic::AtomicBool,
    time::SystemTime,
};

use rackwright_protocol::{
    Uuid,
    install::{BootArgs, Job, TargetDisk},
    text,
};

pub use crate::error::Error;
use crate::{agent::Agent, disk::Disk};

const MIB: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockDevice {
    /// What to open: a device node or a plain file.
    pub path: PathBuf,
    /// Such as `/dev/sda`.
    pub name: String,
    /// Other names that the `deviceName` hint may use, such as `/dev/disk/by-path/…`.
    pub aliases: Vec<String>,
    pub size_bytes: u64,
    /// The logical sector size, in bytes.
    pub sector_size: u32,
    pub model: Option<String>,
    pub vendor: Option<String>,
    pub serial: Option<String>,
    /// With its vendor extension, if it has one.
    pub wwn: Option<String>,
    pub hctl: Option<String>,
    pub rotational: bool,
    /// USB disks and virtual media count as removable.
    pub removable: bool,
    pub read_only: bool,
}

impl BlockDevice {
    fn target(&self) -> TargetDisk {
        TargetDisk {
            name: self.name.clone(),
            serial: self.serial.clone(),
            wwn: self.wwn.clone(),
            size_bytes: self.size_bytes,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// From SMBIOS.
    pub uuid: Option<Uuid>,
    pub disks: Vec<BlockDevice>,
}

/// What the machine does after a job that succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Reboot,
    PowerOff,
}

/// Asks the agent for a job, does it, and reports the result, a failure too if the agent will listen.
///
/// Once `stop` is set, nothing more is written or sent, and this returns [`Error::Stopped`] as soon as the
/// read in progress ends.
pub fn run(args: &BootArgs, machine: &Machine, stop: &AtomicBool) -> Result<Next, Error> {
    let agent = Agent::new(&args.url, random(), stop);
    match agent.job(args.mac, machine.uuid).and_then(|job| perform(&job, &agent, machine, stop)) {
        Ok(next) => agent.result(None).map(|()| next),
        Err(error) => {
            if error.is_news_to_agent() {
                // The first failure is the one worth returning.
                agent.result(Some(text::chain(&error))).ok();
            }
            Err(error)
        }
    }
}

fn perform(job: &Job, agent: &Agent, machine: &Machine, stop: &AtomicBool) -> Result<Next, Error> {
    match job {
        Job::Install { checksum, size, hints, config_drive } => {
            let disk = Disk::open(choose::for_install(&machine.disks, hints)?, stop)?;
            install::install(agent, &disk, checksum, *size, config_drive)?;
            Ok(Next::Reboot)
        }
        Job::Clean { hints, disk } => {
            let disk = Disk::open(choose::for_cleaning(&machine.disks, hints, disk.as_ref())?, stop)?;
            agent.begin(disk.device.target())?;
            disk.erase_signatures()?;
            Ok(Next::PowerOff)
        }
    }
}

/// Unique, not secret. Unlike `getrandom`, this never waits for entropy early in a boot.
fn random() -> u64 {
    RandomState::new().hash_one(SystemTime::now())
}
