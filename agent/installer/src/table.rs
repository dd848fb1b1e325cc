//! Partition tables: finding a disk's old partitions, and fitting an image's table to a disk.

mod gpt;
mod mbr;

use std::{
    io::{Read, Seek},
    ops::Range,
};

use crate::{Error, MIB};

/// Everything that goes on the disk other than the image's own bytes.
#[derive(Debug)]
pub struct Layout {
    /// The start of the image, with the new partition table.
    pub head: Vec<u8>,
    /// What to write beyond the head once the image is in place, by offset.
    pub tail: Vec<(u64, Vec<u8>)>,
    /// Where the config drive starts, and so the most that the image may take.
    pub room: u64,
}

/// Adds `drive` to the table in `head` as a partition at the end of the disk, where it leaves the image's
/// last partition room to grow.
pub fn lay_out(head: Vec<u8>, drive: Vec<u8>, disk_size: u64, sector: u64) -> Result<Layout, Error> {
    let entries = mbr::entries(&head).ok_or(Error::NoTable)?;
    if entries.iter().any(mbr::Entry::protects_gpt) {
        gpt::lay_out(head, drive, disk_size, sector)
    } else {
        mbr::lay_out(head, &entries, drive, disk_size, sector)
    }
}

/// The last MiB boundary at which `drive` ends by `end`, if an image of `needed` bytes fits before it.
fn place(drive: &[u8], end: u64, needed: u64) -> Result<u64, Error> {
    let room = end.saturating_sub(drive.len() as u64) / MIB * MIB;
    if needed > room { Err(Error::TooLarge { needed, room }) } else { Ok(room) }
}

/// The bytes of each partition that any readable table on the disk names, cut to the disk's size.
pub fn partitions(disk: &mut (impl Read + Seek), size: u64, sector: u64) -> Vec<Range<u64>> {
    let mut sectors = mbr::partitions(disk, sector);
    for lba in [1, (size / sector).saturating_sub(1)] {
        sectors.extend(gpt::partitions(disk, lba, sector));
    }
    let bytes = |lba: u64| lba.saturating_mul(sector).min(size);
    let mut found: Vec<_> = sectors.iter().map(|lbas| bytes(lbas.start)..bytes(lbas.end)).collect();
    found.retain(|range| !range.is_empty());
    // From the end backwards, so that an extended partition's chain outlives the partitions that it names.
    found.sort_by_key(|range| std::cmp::Reverse((range.start, range.end)));
    found.dedup();
    found
}
