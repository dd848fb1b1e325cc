use std::{
    io::{self, Cursor, Read, Seek, SeekFrom, Write},
    ops::Range,
};

use gptman::{GPTHeader, GPTPartitionEntry};
use rackwright_protocol::Uuid;

use super::{Esp, Layout, Signature, mbr, place};
use crate::Error;

const ENTRY_SIZE: u32 = 128;
const MAX_ENTRIES: u32 = 1024;
/// Keeps every byte offset far from overflow.
const MAX_LBA: u64 = 1 << 48;
/// "Linux filesystem data", which nothing mounts by its type.
const DRIVE_TYPE: Uuid = Uuid::from_u128(0x0fc63daf_8483_4772_8e79_3d69d8477de4);
const ESP_TYPE: Uuid = Uuid::from_u128(0xc12a7328_f81f_11d2_ba4b_00a0c93ec93b);

fn read(
    disk: &mut (impl Read + Seek),
    lba: u64,
    sector: u64,
) -> Result<(GPTHeader, Vec<GPTPartitionEntry>), Error> {
    disk.seek(SeekFrom::Start(lba * sector)).map_err(damaged)?;
    let header = GPTHeader::read_from(disk).map_err(damaged)?;
    // gptman trusts these fields, and would panic or exhaust memory.
    if header.size_of_partition_entry != ENTRY_SIZE
        || !(1..=MAX_ENTRIES).contains(&header.number_of_partition_entries)
        || header.partition_entry_lba.max(header.backup_lba) > MAX_LBA
    {
        return Err(damaged("its header is out of range"));
    }
    let entries = header.read_partitions(disk, sector).map_err(damaged)?;
    Ok((header, entries))
}

fn damaged(cause: impl ToString) -> Error {
    Error::DamagedTable(cause.to_string())
}

/// The sectors of the partitions in the table whose header is at `lba`.
pub fn partitions(disk: &mut (impl Read + Seek), lba: u64, sector: u64) -> Vec<Range<u64>> {
    let entries = read(disk, lba, sector).map(|(_, entries)| entries).unwrap_or_default();
    let used = entries.iter().filter(|entry| entry.is_used());
    used.map(|entry| entry.starting_lba..entry.ending_lba.saturating_add(1)).collect()
}

pub fn lay_out(mut head: Vec<u8>, drive: Vec<u8>, disk_size: u64, sector: u64) -> Result<Layout, Error> {
    let has_header = |at: u64| head.get(at as usize..).is_some_and(|rest| rest.starts_with(b"EFI PART"));
    if let Some(image) = [sector, 512, 4096].into_iter().find(|at| has_header(*at))
        && image != sector
    {
        return Err(Error::SectorSize { image, disk: sector });
    }
    let (mut header, mut entries) = read(&mut Cursor::new(&head), 1, sector)?;
    let array_sectors = u64::from(header.number_of_partition_entries * ENTRY_SIZE).div_ceil(sector);
    let usable = header.first_usable_lba..=header.last_usable_lba;
    let inside = |entry: &GPTPartitionEntry| {
        usable.contains(&entry.starting_lba)
            && (entry.starting_lba..=*usable.end()).contains(&entry.ending_lba)
    };
    if header.primary_lba != 1
        || header.partition_entry_lba < 2
        || header.first_usable_lba < header.partition_entry_lba + array_sectors
        || header.last_usable_lba >= header.backup_lba
        || usable.is_empty()
        || !entries.iter().filter(|entry| entry.is_used()).all(inside)
    {
        return Err(damaged("a partition or the table itself is out of bounds"));
    }

    let old_backup = header.backup_lba * sector;
    let backup_at = disk_size.saturating_sub((array_sectors + 1) * sector);
    let extent = (old_backup + sector).max(head.len() as u64);
    let room = place(&drive, backup_at, extent)?;
    let esps = (1..)
        .zip(&entries)
        .filter(|(_, entry)| entry.partition_type_guid == ESP_TYPE.to_bytes_le())
        .map(|(number, entry)| Esp {
            number,
            bytes: entry.starting_lba * sector..(entry.ending_lba + 1) * sector,
            signature: Signature::Gpt(entry.unique_partition_guid),
        })
        .collect();

    let slot = entries.iter_mut().find(|entry| entry.is_unused()).ok_or(Error::TableFull)?;
    let random = (u128::from(crate::random()) << 64 | u128::from(crate::random())).to_le_bytes();
    *slot = GPTPartitionEntry {
        partition_type_guid: DRIVE_TYPE.to_bytes_le(),
        unique_partition_guid: uuid::Builder::from_random_bytes(random).into_uuid().to_bytes_le(),
        starting_lba: room / sector,
        ending_lba: (room + drive.len() as u64) / sector - 1,
        attribute_bits: 0,
        partition_name: "config-2".into(),
    };
    header.backup_lba = disk_size / sector - 1;
    header.last_usable_lba = backup_at / sector - 1;
    header.write_into(&mut Cursor::new(&mut head[..]), sector, &entries).map_err(damaged)?;
    mbr::stretch_protection(&mut head, disk_size / sector);

    let mut backup =
        Window { start: backup_at, bytes: Cursor::new(vec![0; (disk_size - backup_at) as usize]) };
    GPTHeader {
        primary_lba: header.backup_lba,
        backup_lba: 1,
        partition_entry_lba: backup_at / sector,
        ..header
    }
    .write_into(&mut backup, sector, &entries)
    .map_err(damaged)?;

    // Recovery tools would find the image's own backup header in mid-disk and offer to restore it.
    let mut tail = Vec::new();
    match head.get_mut(old_backup as usize..(old_backup + sector) as usize) {
        Some(stale) => stale.fill(0),
        None => tail.push((old_backup, vec![0; sector as usize])),
    }
    tail.extend([(room, drive), (backup_at, backup.bytes.into_inner())]);
    Ok(Layout { head, tail, room, extent, esps })
}

/// The end of a disk in memory, addressed as the whole disk is.
struct Window {
    start: u64,
    bytes: Cursor<Vec<u8>>,
}

impl Write for Window {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Window {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let to = match to {
            SeekFrom::Start(at) => {
                SeekFrom::Start(at.checked_sub(self.start).ok_or(io::ErrorKind::InvalidInput)?)
            }
            relative => relative,
        };
        Ok(self.start + self.bytes.seek(to)?)
    }
}
