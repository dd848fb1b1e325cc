use std::io;

use rackwright_protocol::image::Checksum;

use crate::{MIB, agent};

/// Why a job failed. No message holds the agent's URL, because that holds the token.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the installer was stopped")]
    Stopped,
    #[error("the installer crashed; its log has the place. Check the image, and report this as a bug")]
    Crashed,
    #[error("no NIC is known to reach the agent; boot this ramdisk through a Rackwright agent")]
    NoMac,
    #[error(
        "kernel argument rackwright.url is not an HTTP URL; boot this ramdisk through a Rackwright agent"
    )]
    Url,
    #[error(
        "the agent has not answered `{route}` for {} minutes ({cause}); check that it runs and that the boot \
         network reaches it",
        agent::PATIENCE.as_secs() / 60
    )]
    Unreachable { route: &'static str, cause: String },
    #[error("the agent refused `{route}` with status {status}: {reason}")]
    Refused { route: &'static str, status: u16, reason: String },
    #[error("the agent's answer {0}; rebuild the boot assets with the agent's version of Rackwright")]
    Answer(String),

    #[error("no fixed, writable disk matches {wanted}; {remedy}. Disks seen: {seen}")]
    NoDisk { wanted: String, remedy: &'static str, seen: String },
    #[error(
        "{count} disks match {wanted}; set rootDeviceHints.serialNumber or rootDeviceHints.wwn to choose one. \
         Disks seen: {seen}"
    )]
    SeveralDisks { count: usize, wanted: String, seen: String },
    #[error("cannot {action} {disk}; check the disk, or choose another with rootDeviceHints")]
    Disk { action: &'static str, disk: String, source: io::Error },

    #[error("the image is in {0} format; convert it with `qemu-img convert -O raw`")]
    NotRaw(&'static str),
    #[error(
        "the image is packed with {0}; use a raw or qcow2 image, plain or compressed once with gzip, xz or zstd"
    )]
    Packed(&'static str),
    #[error("the image cannot be decompressed; test the file with gzip, xz or zstd and publish it again")]
    Decompress(#[source] io::Error),
    #[error(
        "the qcow2 image has {0}, which is not supported; make a plain one with `qemu-img convert -O qcow2`"
    )]
    Qcow2Feature(&'static str),
    #[error("the qcow2 image is damaged ({0}); check it with `qemu-img check` and publish it again")]
    DamagedQcow2(&'static str),
    #[error("the image holds more than 1 TiB; shrink it, and let the OS grow its partition")]
    Huge,
    #[error("the image's file cannot be read; check the agent's disk")]
    Unreadable(#[source] io::Error),
    #[error("the image has no GPT or MBR partition table; use a whole-disk image")]
    NoTable,
    #[error("the image's partition table is damaged ({0}); check the image with `sfdisk --verify`")]
    DamagedTable(String),
    #[error("the image's partition table has no free entry for the config drive; leave one free")]
    TableFull,
    #[error(
        "the image is laid out for {image}-byte sectors and the disk has {disk}; use an image that matches"
    )]
    SectorSize { image: u64, disk: u64 },
    #[error(
        "the image needs at least {} MiB and the disk has room for {} MiB beside the config drive; use a \
         smaller image, or choose a larger disk with rootDeviceHints",
        needed.div_ceil(MIB), room / MIB
    )]
    TooLarge { needed: u64, room: u64 },
    #[error(
        "the image arrived with checksum {actual} instead of {expected}, so the disk was left unbootable; check \
         the agent's disk and the boot network, then install again"
    )]
    Checksum { expected: Checksum, actual: Checksum },

    #[error(
        "the image has no EFI system partition, and the host started in UEFI mode; use an image for UEFI, or set \
         bootMode to legacy"
    )]
    NoEsp,
    #[error("the image boots only by UEFI, and the host started in legacy mode; set bootMode to UEFI")]
    NoBootCode,
    #[error(
        "the image's EFI system partition has no shim, GRUB or systemd-boot for this CPU, and no {0}, so the disk \
         was left unbootable; add a loader to the image"
    )]
    NoLoader(&'static str),
    #[error(
        "the firmware took no boot entry and the image has no {fallback}, so the disk was left unbootable; delete \
         unused entries in the firmware's setup, or add that file to the image"
    )]
    BootEntry { fallback: &'static str, source: io::Error },

    #[error("user, meta, network and vendor data take {size} bytes and the limit is {limit}; shorten them")]
    ConfigDriveTooLarge { size: usize, limit: usize },
    #[error("cannot build the config drive")]
    ConfigDrive(#[source] io::Error),
}

impl Error {
    /// An agent that turned this run away may be serving another, whose job must not fail because of this one.
    pub(crate) fn is_news_to_agent(&self) -> bool {
        match self {
            Self::Stopped | Self::NoMac | Self::Url | Self::Unreachable { .. } => false,
            Self::Refused { route, .. } => *route == agent::IMAGE,
            _ => true,
        }
    }
}
