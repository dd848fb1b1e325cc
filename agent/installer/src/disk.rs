//! An open disk. Every write to it goes through here.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom},
    ops::Range,
    os::unix::fs::{FileExt, OpenOptionsExt},
    sync::atomic::{AtomicBool, Ordering},
};

use nix::{
    fcntl::{FallocateFlags, fallocate},
    libc::O_DIRECT,
};

use crate::{BlockDevice, Error, MIB, table};

/// Of the address, offset and length of a write that bypasses the page cache.
pub const ALIGNMENT: usize = 4096;
/// The most to give to [`Disk::zero`] at once: seconds of work for the slowest disk.
pub const ZERO_STEP: u64 = 256 * MIB;

const GIB: u64 = 1 << 30;
const BLOCK: usize = 64 << 10;
static ZEROS: [u8; BLOCK] = [0; BLOCK];

/// Labels beyond the first MiB of a volume: VMFS and LUKS2, then btrfs's mirrors.
const DEEP_LABELS: [u64; 5] = [MIB, 2 * MIB, 4 * MIB, 64 * MIB, 256 * GIB];
/// The copies of Ceph BlueStore's label.
const CEPH_LABELS: [u64; 4] = [GIB, 10 * GIB, 100 * GIB, 1000 * GIB];
/// Where LVM starts its first volume, which is where ceph-volume puts BlueStore.
const FIRST_EXTENT: u64 = MIB;

pub struct Disk<'a> {
    pub device: &'a BlockDevice,
    pub size: u64,
    pub sector: u64,
    file: File,
    /// The same without the page cache, which would cost a copy of each byte and all of a small host's memory.
    direct: Option<File>,
    /// Of its command for zeros.
    is_tried: AtomicBool,
    obeys: AtomicBool,
    stop: &'a AtomicBool,
}

pub fn is_zero(bytes: &[u8]) -> bool {
    bytes.chunks(BLOCK).all(|block| block == &ZEROS[..block.len()])
}

impl<'a> Disk<'a> {
    pub fn open(device: &'a BlockDevice, stop: &'a AtomicBool) -> Result<Self, Error> {
        let failed = |source| Error::Disk { action: "open", disk: device.name.clone(), source };
        let sector = u64::from(device.sector_size);
        if !matches!(sector, 512 | 4096) {
            return Err(failed(io::Error::other(format!(
                "its sectors have {sector} bytes, not 512 or 4096"
            ))));
        }
        let mut file = File::options().read(true).write(true).open(&device.path).map_err(failed)?;
        let size = file.seek(SeekFrom::End(0)).map_err(failed)? / sector * sector;
        let direct = File::options().write(true).custom_flags(O_DIRECT).open(&device.path).ok();
        Ok(Self { device, size, sector, file, direct, is_tried: false.into(), obeys: true.into(), stop })
    }

    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(buffer, offset)
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        self.check_stop()?;
        let is_aligned = (bytes.as_ptr().addr() | offset as usize | bytes.len()).is_multiple_of(ALIGNMENT);
        let file = self.direct.as_ref().filter(|_| is_aligned && bytes.len() > BLOCK).unwrap_or(&self.file);
        file.write_all_at(bytes, offset).map_err(|source| self.failed("write to", source))
    }

    pub fn sync(&self) -> Result<(), Error> {
        self.file.sync_all().map_err(|source| self.failed("flush", source))
    }

    /// Overwrites whole sectors with zeros, by the disk's own command if it has one.
    pub fn zero(&self, range: Range<u64>) -> Result<(), Error> {
        if range.is_empty() {
            return Ok(());
        }
        self.check_stop()?;
        let last = range.end - self.sector..range.end;
        // Some controllers accept the command and do nothing. A sector that is zero already would not show it.
        if !self.is_tried.swap(true, Ordering::SeqCst) {
            self.write(last.start, &vec![0xff; self.sector as usize])?;
            self.sync()?;
        }
        // On a block device this is BLKZEROOUT, which never settles for a discard that may leave the data.
        let flags = FallocateFlags::FALLOC_FL_ZERO_RANGE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
        if self.obeys.load(Ordering::SeqCst)
            && fallocate(&self.file, flags, range.start as i64, (range.end - range.start) as i64).is_ok()
            && self.reads_as_zero(last)
        {
            return Ok(());
        }
        self.obeys.store(false, Ordering::SeqCst);
        blocks(range).try_for_each(|block| self.write_zeros(block))
    }

    /// Erases partition tables and the labels of file systems, RAID, LVM, LUKS, ZFS and Ceph.
    pub fn erase_signatures(&self) -> Result<(), Error> {
        // The tables go last, so that a run that follows an interrupted one still finds the partitions.
        for partition in table::partitions(&mut &self.file, self.size, self.sector) {
            self.erase_volume(partition)?;
        }
        self.sync()?;
        self.erase_volume(0..self.size)?;
        self.sync()
    }

    /// Erases only what firmware could boot from: the first MiB, and the backup GPT's header.
    pub fn erase_tables(&self) -> Result<(), Error> {
        self.blank(self.size.saturating_sub(self.sector)..self.size)?;
        self.blank(0..self.size.min(MIB))?;
        self.sync()
    }

    fn erase_volume(&self, Range { start, end }: Range<u64>) -> Result<(), Error> {
        let ceph = CEPH_LABELS.into_iter().flat_map(|label| [label, FIRST_EXTENT + label]);
        for label in DEEP_LABELS.into_iter().chain(ceph) {
            self.blank(start + label..end.min(start + label + 4096))?;
        }
        // ZFS rounds the size down to 256 KiB and keeps 512 KiB before that; RAID metadata lies closer.
        self.blank(start.max(end.saturating_sub(MIB))..end)?;
        self.blank(start..end.min(start + MIB))
    }

    /// Leaves blocks that are zero already alone, which keeps a thin-provisioned disk thin. Writing is also
    /// what heals an unreadable sector.
    fn blank(&self, range: Range<u64>) -> Result<(), Error> {
        blocks(range)
            .filter(|block| !self.reads_as_zero(block.clone()))
            .try_for_each(|block| self.write_zeros(block))
    }

    fn reads_as_zero(&self, block: Range<u64>) -> bool {
        let mut bytes = vec![0; (block.end - block.start) as usize];
        self.read(block.start, &mut bytes).is_ok() && is_zero(&bytes)
    }

    fn write_zeros(&self, block: Range<u64>) -> Result<(), Error> {
        self.write(block.start, &ZEROS[..(block.end - block.start) as usize])
    }

    fn check_stop(&self) -> Result<(), Error> {
        if self.stop.load(Ordering::SeqCst) { Err(Error::Stopped) } else { Ok(()) }
    }

    fn failed(&self, action: &'static str, source: io::Error) -> Error {
        Error::Disk { action, disk: self.device.name.clone(), source }
    }
}

fn blocks(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    range.clone().step_by(BLOCK).map(move |start| start..range.end.min(start + BLOCK as u64))
}
