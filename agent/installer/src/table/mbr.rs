use std::{
    io::{Read, Seek, SeekFrom},
    ops::Range,
};

use super::{Esp, Layout, Signature, place};
use crate::Error;

const DISK_ID_AT: usize = 440;
const ENTRIES_AT: usize = 446;
const ENTRY_SIZE: usize = 16;
const FAT12: u8 = 0x01;
/// The proper type of an EFI system partition, and the FAT types that firmware takes as well.
const ESP: [u8; 7] = [0xef, FAT12, 0x04, 0x06, 0x0b, 0x0c, 0x0e];
/// The cylinder, head and sector that mean "use the LBA".
const NO_CHS: [u8; 3] = [0xfe, 0xff, 0xff];
/// Ends a chain of logical partitions that loops.
const MAX_LOGICAL: usize = 128;

#[derive(Clone, Copy)]
pub struct Entry {
    kind: u8,
    start: u64,
    sectors: u64,
}

impl Entry {
    pub fn protects_gpt(&self) -> bool {
        self.kind == 0xee
    }

    // Hybrid ISO images have a partition of type 0, so the length decides.
    fn is_used(&self) -> bool {
        self.sectors > 0
    }

    fn is_extended(&self) -> bool {
        matches!(self.kind, 0x05 | 0x0f | 0x85)
    }

    fn range(&self, base: u64) -> Range<u64> {
        base + self.start..base + self.start + self.sectors
    }
}

/// The four entries of a boot sector, unless it has no partition table.
pub fn entries(sector: &[u8]) -> Option<[Entry; 4]> {
    let (table, signature) = sector.get(ENTRIES_AT..512)?.as_chunks::<ENTRY_SIZE>();
    // A file system's boot sector has the same signature, and code where the boot flags would be.
    if signature != [0x55, 0xaa] || table.iter().any(|entry| entry[0] & 0x7f != 0) {
        return None;
    }
    let entries = std::array::from_fn(|index| {
        let [_, _, _, _, kind, _, _, _, a, b, c, d, e, f, g, h] = table[index];
        let number = |bytes| u64::from(u32::from_le_bytes(bytes));
        Entry { kind, start: number([a, b, c, d]), sectors: number([e, f, g, h]) }
    });
    entries.iter().any(Entry::is_used).then_some(entries)
}

pub fn lay_out(
    mut head: Vec<u8>,
    entries: &[Entry; 4],
    drive: Vec<u8>,
    disk_size: u64,
    sector: u64,
) -> Result<Layout, Error> {
    // An MBR does not record its sector size, and images are made for 512.
    if sector != 512 {
        return Err(Error::SectorSize { image: 512, disk: sector });
    }
    let slot = entries.iter().position(|entry| !entry.is_used()).ok_or(Error::TableFull)?;
    let last = entries.iter().filter(|entry| entry.is_used()).map(|entry| entry.range(0).end).max();
    let extent = (last.unwrap_or(0) * sector).max(head.len() as u64);
    // An MBR reaches only the first 2 TiB.
    let room = place(&drive, disk_size.min(u64::from(u32::MAX) * sector), extent)?;
    let signature = Signature::Mbr(std::array::from_fn(|index| head[DISK_ID_AT + index]));
    let esps = (1..)
        .zip(entries)
        .filter(|(_, entry)| entry.is_used() && ESP.contains(&entry.kind))
        .map(|(number, entry)| Esp {
            number,
            bytes: entry.start * sector..entry.range(0).end * sector,
            signature,
        })
        .collect();

    let sectors = |bytes: u64| ((bytes / sector) as u32).to_le_bytes();
    let entry = [&[0][..], &NO_CHS, &[FAT12], &NO_CHS, &sectors(room), &sectors(drive.len() as u64)].concat();
    head[ENTRIES_AT + slot * ENTRY_SIZE..][..ENTRY_SIZE].copy_from_slice(&entry);
    Ok(Layout { head, tail: vec![(room, drive)], room, extent, esps })
}

/// Makes a protective MBR cover the disk. A hybrid one describes real partitions and stays as it is.
pub fn stretch_protection(head: &mut [u8], disk_sectors: u64) {
    let Some(entries) = entries(head) else { return };
    let used: Vec<_> = (0..4).filter(|slot| entries[*slot].is_used()).collect();
    if let [slot] = used[..] {
        let sectors = u32::try_from(disk_sectors - 1).unwrap_or(u32::MAX);
        let entry = &mut head[ENTRIES_AT + slot * ENTRY_SIZE..][..ENTRY_SIZE];
        entry[5..8].fill(0xff);
        entry[12..].copy_from_slice(&sectors.to_le_bytes());
    }
}

/// The sectors of primary and logical partitions.
pub fn partitions(disk: &mut (impl Read + Seek), sector: u64) -> Vec<Range<u64>> {
    let mut read = |lba: u64| {
        let mut bytes = [0; 512];
        disk.seek(SeekFrom::Start(lba * sector)).and_then(|_| disk.read_exact(&mut bytes)).ok()?;
        entries(&bytes)
    };
    let mut found = Vec::new();
    for primary in read(0).into_iter().flatten().filter(|entry| entry.is_used() && !entry.protects_gpt()) {
        found.push(primary.range(0));
        let mut link = primary.is_extended().then_some(primary.start);
        for _ in 0..MAX_LOGICAL {
            let Some((lba, [logical, next, ..])) = link.and_then(|lba| Some((lba, read(lba)?))) else {
                break;
            };
            found.push(logical.range(lba));
            link = next.is_extended().then_some(primary.start + next.start);
        }
    }
    found
}
