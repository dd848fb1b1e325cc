//! Writes an operating system image to a disk, cleans disks or reports the hardware, as an agent directs.
//!
//! [`run`] holds the whole conversation of [`rackwright_protocol::install`]. It knows nothing of the
//! kernel: the binary, which is the init of the ramdisk, finds out what [`Machine`] it is on.
//! The agent uses [`image`], to learn before any reboot what the installer would make of a file.

mod agent;
mod choose;
mod clean;
mod config_drive;
mod disk;
mod download;
mod efi;
mod error;
pub mod image;
mod install;
mod journal;
mod machine;
mod survey;
mod table;
mod writer;

use std::{
    hash::{BuildHasher, RandomState},
    panic::{self, AssertUnwindSafe},
    sync::atomic::AtomicBool,
    time::SystemTime,
};

use rackwright_protocol::{
    install::{BootArgs, Job, Outcome},
    text,
};

use crate::{agent::Agent, disk::Disk, install::Order};
pub use crate::{
    agent::PATIENCE,
    error::Error,
    journal::{Console, Journal},
    machine::{BlockDevice, Machine},
    survey::{Survey, survey},
};

const MIB: u64 = 1 << 20;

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
    let agent = Agent::new(&args.url, random(), &machine.journal, stop);
    let mac = machine.mac.or(args.mac).ok_or(Error::NoMac);
    let done = mac.and_then(|mac| agent.job(mac, machine.uuid)).and_then(|job| {
        agent.log();
        let work = AssertUnwindSafe(|| perform(&job, &agent, machine, stop));
        panic::catch_unwind(work).unwrap_or(Err(Error::Crashed))
    });
    match done {
        Ok((next, outcome)) => agent.result(outcome).map(|()| next),
        Err(error) => {
            let cause = text::chain(&error);
            machine.journal.note(format!("failed: {cause}"));
            if error.is_news_to_agent() {
                // The first failure is the one worth returning.
                agent.result(Outcome { error: Some(cause), ..Outcome::default() }).ok();
            }
            Err(error)
        }
    }
}

fn perform(job: &Job, agent: &Agent, machine: &Machine, stop: &AtomicBool) -> Result<(Next, Outcome), Error> {
    match job {
        Job::Install { checksum, size, disk_bytes, hints, disk, config_drive, keep_data } => {
            let disk = Disk::open(choose::for_install(&machine.disks, hints, disk.as_ref())?, stop)?;
            let order =
                Order { checksum, size: *size, disk_bytes: *disk_bytes, config_drive, keep_data: *keep_data };
            let cloud_init = install::install(agent, machine, &disk, &order)?;
            Ok((Next::Reboot, Outcome { cloud_init, ..Outcome::default() }))
        }
        Job::Clean { hints, disk, erase } => {
            let installed = choose::for_cleaning(&machine.disks, hints, disk.as_ref())?;
            clean::clean(agent, machine, installed, *erase, stop)?;
            Ok((Next::PowerOff, Outcome::default()))
        }
        Job::Inspect => {
            let hardware = machine.hardware();
            machine.journal.note(format!(
                "inspected: NICs {}, disks {}",
                hardware.nics.len(),
                hardware.disks.len()
            ));
            Ok((Next::PowerOff, Outcome { hardware: Some(hardware), ..Outcome::default() }))
        }
    }
}

/// Unique, not secret. Unlike `getrandom`, this never waits for entropy early in a boot.
fn random() -> u64 {
    RandomState::new().hash_one(SystemTime::now())
}
