//! Reads a disk with all that an install and a clean read it with, and writes nothing. `tests/fuzz` calls it.

use std::{fs::File, ops::Range, sync::atomic::AtomicBool};

use crate::{BlockDevice, Error, disk::Disk, efi::loader, table};

pub struct Survey {
    /// In bytes.
    pub partitions: Vec<Range<u64>>,
    /// The best of each partition that has one.
    pub loaders: Vec<String>,
}

pub fn survey(device: &BlockDevice) -> Result<Survey, Error> {
    let stop = AtomicBool::new(true);
    let disk = Disk::open(device, &stop)?;
    let mut file = File::open(&device.path).map_err(Error::Unreadable)?;
    let partitions = table::partitions(&mut file, disk.size, disk.sector);
    let loaders = partitions.iter().filter_map(|bytes| loader::find(&disk, &[], bytes.clone()).ok()?.best);
    Ok(Survey { loaders: loaders.collect(), partitions })
}
