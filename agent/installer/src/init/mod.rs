//! Brings up just enough of Linux for the installer, and ends in a reboot or a power-off.

mod console;
mod inventory;
mod modules;
mod network;
mod sysfs;
mod uplink;

use std::{
    collections::HashSet,
    fs, io,
    net::SocketAddr,
    panic,
    path::{Path, PathBuf},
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
use rackwright_installer::{BlockDevice, Journal, Machine, Next};
use rackwright_protocol::{
    Mac,
    install::{BootArgs, BootArgsError},
    text,
};

use self::modules::Loader;

/// A disk that is missed could make another look like the only one, so the hardware must be still this long.
const QUIET: Duration = Duration::from_secs(5);
/// RAID controllers can take a minute to show their volumes.
const SETTLE_LIMIT: Duration = Duration::from_secs(120);
const RESTLESS_LIMIT: Duration = Duration::from_secs(600);
const RAMFS_MAGIC: FsType = FsType(0x8584_58f6);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot {0}")]
    System(&'static str, #[source] io::Error),
    #[error(transparent)]
    Arguments(#[from] BootArgsError),
    #[error("no NIC has the address {0}; add its driver with `lcmctl boot-assets build --module`")]
    NoNic(Mac),
    #[error(
        "the agent at {agent} answers on none of the {with_link} NICs that have a link; check the cables and the \
         untagged VLAN, or add the NIC's driver with `lcmctl boot-assets build --module`"
    )]
    NoUplink { agent: SocketAddr, with_link: usize },
    #[error(
        "devices still come and go after 10 minutes, so no disk can be chosen; see the kernel's messages above"
    )]
    Restless,
    #[error(transparent)]
    Job(#[from] rackwright_installer::Error),
}

pub fn run() -> ! {
    // A container's first process is PID 1 too, and may see the host's disks.
    if !statfs("/").is_ok_and(|root| [TMPFS_MAGIC, RAMFS_MAGIC].contains(&root.filesystem_type())) {
        eprintln!("rackwright-installer runs only in the ramdisk that `lcmctl boot-assets build` makes");
        std::process::exit(2);
    }
    let journal = Journal::on(console::Kernel::default());
    let witness = journal.clone();
    panic::set_hook(Box::new(move |panic| witness.note(panic.to_string())));
    let (mode, message) = match panic::catch_unwind(|| work(&journal)) {
        Ok(Ok(Some(Next::Reboot))) => (RebootMode::RB_AUTOBOOT, "installed; rebooting".into()),
        Ok(Ok(Some(Next::PowerOff))) => (RebootMode::RB_POWER_OFF, "done; powering off".into()),
        Ok(Ok(None)) => (RebootMode::RB_POWER_OFF, "powering off".into()),
        Ok(Err(error)) => {
            (RebootMode::RB_POWER_OFF, format!("failed: {}; powering off", text::chain(&error)))
        }
        Err(_) => (RebootMode::RB_POWER_OFF, "crashed; powering off".into()),
    };
    journal.note(message);
    // The kernel panics when its init exits.
    loop {
        let Err(error) = reboot(mode);
        journal.note(format!("the kernel refused to shut down: {error}"));
        thread::sleep(Duration::from_secs(60));
    }
}

/// `None` after a job that failed, which has logged why.
fn work(journal: &Journal) -> Result<Option<Next>, Error> {
    for (kind, target) in [("devtmpfs", "/dev"), ("proc", "/proc"), ("sysfs", "/sys")] {
        mount(Some(kind), target, Some(kind), MsFlags::MS_NOSUID, None::<&str>)
            .map_err(|errno| Error::System("mount /dev, /proc and /sys", errno.into()))?;
    }
    console::unthrottle();
    journal.note(concat!("version ", env!("CARGO_PKG_VERSION")));
    let line =
        fs::read_to_string("/proc/cmdline").map_err(|error| Error::System("read /proc/cmdline", error))?;
    let args = BootArgs::from_command_line(&line)?;

    let sys = Path::new("/sys");
    network::answer_arp_strictly().map_err(|error| Error::System("configure ARP", error))?;
    network::silence_ipv6();
    let disks = settle(sys, &args, journal)?;
    let mac = args.mac.map_or_else(|| uplink::find(sys, &args, journal), Ok)?;
    let proc = |file| fs::read_to_string(Path::new("/proc").join(file)).unwrap_or_default();
    let machine = Machine {
        uuid: sysfs::uuid(sys),
        mac: Some(mac),
        bios_version: sysfs::read(sys, "class/dmi/id/bios_version"),
        cpu: inventory::cpu(&proc("cpuinfo")),
        memory_mebibytes: inventory::memory_mebibytes(sys, &proc("meminfo")),
        nics: inventory::nics(sys),
        disks,
        efi_variables: mount_efi_variables(sys, journal),
        journal: journal.clone(),
    };
    for disk in &machine.disks {
        journal.note(format!("disk {disk}"));
    }
    journal.note("asking the agent for a job");
    Ok(rackwright_installer::run(&args, &machine, &AtomicBool::new(false)).ok())
}

/// Loads drivers until the booted NIC and a disk are there and nothing more appears. Returns the disks.
fn settle(sys: &Path, args: &BootArgs, journal: &Journal) -> Result<Vec<BlockDevice>, Error> {
    let mut loader = Loader::start(journal.clone())
        .map_err(|error| Error::System("read the ramdisk's module index", error))?;
    let (mut ports, mut online, mut disks) = (HashSet::new(), false, Vec::new());
    let started = Instant::now();
    let mut changed = started;
    loop {
        let new_devices = loader.load_for(sysfs::modaliases(sys));
        // Started at once, so that the links negotiate while the disks settle.
        for nic in inventory::nics(sys).into_iter().filter(|nic| ports.insert(nic.name.clone())) {
            if !online && args.mac == Some(nic.mac) {
                network::configure(&nic.name, args)
                    .map_err(|error| Error::System("set the address and route", error))?;
                journal.note(format!("{} ({}) has {}", nic.name, nic.mac, args.address));
            } else if let Err(error) = network::bring_up(&nic.name) {
                journal.note(format!("cannot start {} ({}): {error}", nic.name, nic.mac));
            }
            online |= args.mac.is_none_or(|mac| mac == nic.mac);
        }
        let found = sysfs::disks(sys);
        if new_devices || found != disks || sysfs::nvme_is_starting(sys) {
            changed = Instant::now();
        }
        disks = found;
        let complete = online && disks.iter().any(|disk| !disk.removable);
        if changed.elapsed() >= QUIET && (complete || started.elapsed() >= SETTLE_LIMIT) {
            return args.mac.filter(|_| !online).map_or(Ok(disks), |mac| Err(Error::NoNic(mac)));
        }
        if started.elapsed() >= RESTLESS_LIMIT {
            return Err(Error::Restless);
        }
        if !new_devices {
            thread::sleep(Duration::from_millis(500));
        }
    }
}

/// If the mount fails, so does the boot entry, and the install decides whether that matters.
fn mount_efi_variables(sys: &Path, journal: &Journal) -> Option<PathBuf> {
    let folder = Some(sys.join("firmware/efi")).filter(|efi| efi.exists())?.join("efivars");
    if let Err(error) = mount(Some("efivarfs"), &folder, Some("efivarfs"), MsFlags::MS_NOSUID, None::<&str>) {
        journal.note(format!("cannot mount the UEFI variables: {error}"));
    }
    Some(folder)
}
