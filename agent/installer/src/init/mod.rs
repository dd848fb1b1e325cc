//! Brings up just enough of Linux for the installer, and ends in a reboot or a power-off.

mod console;
mod modules;
mod network;
mod sysfs;

use std::{
    fs, io, panic,
    path::Path,
    sync::atomic::AtomicBool,
    thread,
    time::{Duration, Instant},
};

use nix::{
    mount::{MsFlags, mount},
    sys::{
        reboot::{RebootMode, reboot},
        statfs::{FsType, TMPFS_MAGIC, statfs},
    },
};
use rackwright_installer::{Machine, Next};
use rackwright_protocol::{
    Mac,
    install::{BootArgs, BootArgsError},
    text,
};

use self::{console::log, modules::Loader};

/// A disk that is missed could make another look like the only one, so the hardware must be still this long.
const QUIET: Duration = Duration::from_secs(5);
/// RAID controllers can take a minute to show their volumes.
const SETTLE_LIMIT: Duration = Duration::from_secs(120);
const RAMFS_MAGIC: FsType = FsType(0x8584_58f6);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot {0}")]
    System(&'static str, #[source] io::Error),
    #[error(transparent)]
    Arguments(#[from] BootArgsError),
    #[error("no NIC has the address {0}; add its driver with `lcmctl boot-assets build --module`")]
    NoNic(Mac),
    #[error(transparent)]
    Job(#[from] rackwright_installer::Error),
}

pub fn run() -> ! {
    // A container's first process is PID 1 too, and may see the host's disks.
    if !statfs("/").is_ok_and(|root| [TMPFS_MAGIC, RAMFS_MAGIC].contains(&root.filesystem_type())) {
        eprintln!("rackwright-installer runs only in the ramdisk that `lcmctl boot-assets build` makes");
        std::process::exit(2);
    }
    let (mode, message) = match panic::catch_unwind(work) {
        Ok(Ok(Next::Reboot)) => (RebootMode::RB_AUTOBOOT, "installed; rebooting".into()),
        Ok(Ok(Next::PowerOff)) => (RebootMode::RB_POWER_OFF, "cleaned; powering off".into()),
        Ok(Err(error)) => {
            (RebootMode::RB_POWER_OFF, format!("failed: {}; powering off", text::chain(&error)))
        }
        Err(_) => (RebootMode::RB_POWER_OFF, "crashed; powering off".into()),
    };
    log(&message);
    // The kernel panics when its init exits.
    loop {
        let Err(error) = reboot(mode);
        log(&format!("the kernel refused to shut down: {error}"));
        thread::sleep(Duration::from_secs(60));
    }
}

fn work() -> Result<Next, Error> {
    for (kind, target) in [("devtmpfs", "/dev"), ("proc", "/proc"), ("sysfs", "/sys")] {
        mount(Some(kind), target, Some(kind), MsFlags::MS_NOSUID, None::<&str>)
            .map_err(|errno| Error::System("mount /dev, /proc and /sys", errno.into()))?;
    }
    console::unthrottle();
    log(concat!("version ", env!("CARGO_PKG_VERSION")));
    let line =
        fs::read_to_string("/proc/cmdline").map_err(|error| Error::System("read /proc/cmdline", error))?;
    let args = BootArgs::from_command_line(&line)?;

    let machine = find_hardware(&args)?;
    for disk in &machine.disks {
        log(&format!("disk {disk}"));
    }
    log("asking the agent for a job");
    Ok(rackwright_installer::run(&args, &machine, &AtomicBool::new(false))?)
}

/// Loads drivers until the booted NIC and a disk are there and nothing more appears.
fn find_hardware(args: &BootArgs) -> Result<Machine, Error> {
    let sys = Path::new("/sys");
    let mut loader =
        Loader::start().map_err(|error| Error::System("read the ramdisk's module index", error))?;
    let mut online = false;
    let mut disks = Vec::new();
    let started = Instant::now();
    let mut changed = started;
    loop {
        let new_devices = loader.load_for(sysfs::modaliases(sys));
        // Configured at once, so that the link negotiates while the disks settle.
        if !online && let Some(nic) = sysfs::nic(sys, args.mac) {
            network::configure(&nic, args)
                .map_err(|error| Error::System("set the address and route", error))?;
            log(&format!("{nic} ({}) has {}", args.mac, args.address));
            online = true;
        }
        let found = sysfs::disks(sys);
        if new_devices || found != disks || sysfs::nvme_is_starting(sys) {
            changed = Instant::now();
        }
        disks = found;
        let complete = online && disks.iter().any(|disk| !disk.removable);
        if (complete && changed.elapsed() >= QUIET) || started.elapsed() >= SETTLE_LIMIT {
            return if online {
                Ok(Machine { uuid: sysfs::uuid(sys), disks })
            } else {
                Err(Error::NoNic(args.mac))
            };
        }
        if !new_devices {
            thread::sleep(Duration::from_millis(500));
        }
    }
}
