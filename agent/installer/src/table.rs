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
    /// How far the image's own table reaches.
    pub extent: u64,
    pub esps: Vec<Esp>,
}

/// An EFI system partition.
#[derive(Debug)]
pub struct Esp {
    /// From 1.
    pub number: u32,
    pub bytes: Range<u64>,
    pub signature: Signature,
}

/// What firmware knows a partition by: its GUID, or the id of its disk.
#[derive(Clone, Copy, Debug)]
pub enum Signature {
    Gpt([u8; 16]),
    Mbr([u8; 4]),
}

/// How far the table in `head` reaches, if it would do for a disk that is large enough.
pub fn extent(head: &[u8]) -> Result<u64, Error> {
    let on = |sector| lay_out(head.to_vec(), vec![0; 4096], 1 << 62, sector);
    let layout = match on(512) {
        Err(Error::SectorSize { image, .. }) => on(image),
        layout => layout,
    };
    Ok(layout?.extent)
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

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use gptman::{GPT, GPTPartitionEntry};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn lba(sound: u64) -> impl Strategy<Value = u64> {
        prop_oneof![8 => Just(sound), 1 => 0..300_000u64, 1 => any::<u64>(), 1 => Just(u64::MAX), 1 => 0..3u64]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// The checksums are right, so that the numbers reach the arithmetic.
        #[test]
        fn no_gpt_panics_or_leads_outside_the_disk(
            (backup, first, last, start, end) in (lba(127), lba(34), lba(94), lba(40), lba(90)),
            (array, count, size) in (lba(2), lba(128), lba(128)),
            disk_sectors in lba(200_000),
        ) {
            let mut image = Cursor::new(vec![0; 64 << 10]);
            let mut header = GPT::new_from(&mut image, 512, [1; 16]).unwrap().header;
            let mut entries = vec![GPTPartitionEntry::empty(); 128];
            (entries[0].partition_type_guid, entries[0].starting_lba, entries[0].ending_lba) = ([1; 16], start, end);
            (header.backup_lba, header.first_usable_lba, header.last_usable_lba) = (backup, first, last);
            header.write_into(&mut image, 512, &entries).unwrap();
            GPT::write_protective_mbr_into(&mut image, 512).unwrap();
            header.partition_entry_lba = array;
            (header.number_of_partition_entries, header.size_of_partition_entry) = (count as u32, size as u32);
            let mut image = image.into_inner();
            image[512 + 16..][..4].copy_from_slice(&header.generate_crc32_checksum().to_le_bytes());
            image[512 + 72..][..8].copy_from_slice(&array.to_le_bytes());
            image[512 + 80..][..8].copy_from_slice(&[(count as u32).to_le_bytes(), (size as u32).to_le_bytes()].concat());

            let disk_size = disk_sectors % (1 << 40) * 512;
            prop_assert!(partitions(&mut Cursor::new(&image), disk_size, 512).iter().all(|range| range.end <= disk_size));
            if let Ok(layout) = lay_out(image, vec![0; 4096], disk_size, 512) {
                prop_assert!(end * 512 < layout.room);
                prop_assert!(layout.tail.iter().all(|(at, bytes)| *at > end * 512 && at + bytes.len() as u64 <= disk_size));
            }
        }
    }
}
