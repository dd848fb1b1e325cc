//! The chosen disk. Every write to it goes through here.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom},
    ops::Range,
    os::unix::fs::FileExt,
    sync::atomic::{AtomicBool, Ordering},
};

use crate::{BlockDevice, Error, MIB, table};

const GIB: u64 = 1 << 30;
const BLOCK: usize = 64 << 10;
static ZEROS: [u8; BLOCK] = [0; BLOCK];

/// Labels beyond the first MiB of a volume: VMFS and LUKS2, btrfs's mirrors, then Ceph BlueStore's copies.
const DEEP_LABELS: [u64; 9] =
    [MIB, 2 * MIB, 4 * MIB, 64 * MIB, 256 * GIB, GIB, 10 * GIB, 100 * GIB, 1000 * GIB];

pub struct Disk<'a> {
    pub device: &'a BlockDevice,
    pub size: u64,
    pub sector: u64,
    file: File,
    stop: &'a AtomicBool,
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
        Ok(Self { device, size, sector, file, stop })
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        if self.stop.load(Ordering::SeqCst) {
            return Err(Error::Stopped);
        }
        self.file.write_all_at(bytes, offset).map_err(|source| self.failed("write to", source))
    }

    pub fn sync(&self) -> Result<(), Error> {
        self.file.sync_all().map_err(|source| self.failed("flush", source))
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

    fn erase_volume(&self, Range { start, end }: Range<u64>) -> Result<(), Error> {
        for label in DEEP_LABELS {
            self.zero(start + label..end.min(start + label + 4096))?;
        }
        // ZFS rounds the size down to 256 KiB and keeps 512 KiB before that; RAID metadata lies closer.
        self.zero(start.max(end.saturating_sub(MIB))..end)?;
        self.zero(start..end.min(start + MIB))
    }

    /// Leaves blocks that are zero already alone, which keeps a thin-provisioned disk thin.
    fn zero(&self, range: Range<u64>) -> Result<(), Error> {
        let mut buffer = vec![0; BLOCK];
        for offset in range.clone().step_by(BLOCK) {
            let length = (range.end - offset).min(BLOCK as u64) as usize;
            let (block, zeros) = (&mut buffer[..length], &ZEROS[..length]);
            // Writing is also what heals an unreadable sector.
            if self.file.read_exact_at(block, offset).is_err() || block != zeros {
                self.write(offset, zeros)?;
            }
        }
        Ok(())
    }

    fn failed(&self, action: &'static str, source: io::Error) -> Error {
        Error::Disk { action, disk: self.device.name.clone(), source }
    }
}
