//! Finds the boot loader on an EFI system partition.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
};

use fatfs::{FileSystem, FsOptions};

use crate::disk::Disk;

/// What firmware boots from a disk for which it has no entry.
pub const FALLBACK: &str =
    if cfg!(target_arch = "aarch64") { r"\EFI\BOOT\BOOTAA64.EFI" } else { r"\EFI\BOOT\BOOTX64.EFI" };
/// In a vendor's folder, by preference. Under Secure Boot only shim is trusted, and it starts the others.
const LOADERS: [&str; 3] = if cfg!(target_arch = "aarch64") {
    ["shimaa64.efi", "grubaa64.efi", "systemd-bootaa64.efi"]
} else {
    ["shimx64.efi", "grubx64.efi", "systemd-bootx64.efi"]
};
/// Ends a directory whose clusters form a loop.
const MAX_READS: u32 = 200_000;

pub struct Loaders {
    pub best: Option<String>,
    pub has_fallback: bool,
}

/// `head` is the start of the image, which is not yet on the disk.
pub fn find(disk: &Disk, head: &[u8], partition: Range<u64>) -> io::Result<Loaders> {
    let volume =
        FileSystem::new(Partition { disk, head, bytes: partition, position: 0, reads: 0 }, FsOptions::new())?;
    let root = volume.root_dir();
    let has = |path: &str| root.open_file(&path.replace('\\', "/")).is_ok();
    let mut vendors = Vec::new();
    for entry in root.open_dir("EFI").iter().flat_map(|folder| folder.iter()) {
        let entry = entry?;
        let name = entry.file_name();
        if entry.is_dir() && !name.starts_with('.') && !name.eq_ignore_ascii_case("BOOT") {
            vendors.push(name);
        }
    }
    vendors.sort();
    let mut paths = LOADERS
        .iter()
        .flat_map(|loader| vendors.iter().map(move |vendor| format!(r"\EFI\{vendor}\{loader}")));
    let has_fallback = has(FALLBACK);
    Ok(Loaders { best: paths.find(|path| has(path)).or(has_fallback.then(|| FALLBACK.into())), has_fallback })
}

/// Read-only, so that the disk keeps the image's very bytes.
struct Partition<'a> {
    disk: &'a Disk<'a>,
    head: &'a [u8],
    bytes: Range<u64>,
    position: u64,
    reads: u32,
}

impl Read for Partition<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reads = self.reads.saturating_add(1);
        if self.reads > MAX_READS {
            return Err(io::Error::other("its directories do not end"));
        }
        let offset = self.bytes.start.saturating_add(self.position);
        let length = self.bytes.end.saturating_sub(offset).min(buffer.len() as u64) as usize;
        self.disk.read(offset, &mut buffer[..length])?;
        let held = self.head.get(offset as usize..).unwrap_or_default();
        buffer[..length].iter_mut().zip(held).for_each(|(byte, held)| *byte = *held);
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for Partition<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => (self.bytes.end - self.bytes.start).checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl Write for Partition<'_> {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
