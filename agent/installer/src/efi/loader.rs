//! Finds the boot loader on an EFI system partition.

use std::{io, ops::Range};

use super::fat::{Entry, Volume};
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

pub struct Loaders {
    pub best: Option<String>,
    pub has_fallback: bool,
}

/// `head` is the start of the image, which is not yet on the disk.
pub fn find(disk: &Disk, head: &[u8], partition: Range<u64>) -> io::Result<Loaders> {
    let mut volume = Volume::open(|offset, buffer: &mut [u8]| {
        let offset = partition.start.saturating_add(offset);
        if partition.end.saturating_sub(offset) < buffer.len() as u64 {
            return Err(io::Error::other("it is larger than its partition"));
        }
        disk.read(offset, buffer)?;
        let held = head.get(offset as usize..).unwrap_or_default();
        buffer.iter_mut().zip(held).for_each(|(byte, held)| *byte = *held);
        Ok(())
    })?;
    let is_named = |entry: &Entry, name: &str| entry.name.eq_ignore_ascii_case(name);
    let efi = volume.list(&volume.root())?.into_iter().find(|entry| is_named(entry, "EFI"));
    let mut vendors = efi.and_then(|efi| efi.folder).map_or(Ok(Vec::new()), |efi| volume.list(&efi))?;
    vendors.retain(|vendor| !vendor.name.starts_with('.'));
    vendors.sort_by(|a, b| a.name.cmp(&b.name));

    let (mut found, mut has_fallback) = (Vec::new(), false);
    for vendor in &vendors {
        // One damaged folder does not hide the others.
        let Some(Ok(entries)) = vendor.folder.as_ref().map(|folder| volume.list(folder)) else { continue };
        let has = |name: &str| entries.iter().any(|entry| entry.folder.is_none() && is_named(entry, name));
        if is_named(vendor, "BOOT") {
            has_fallback |= FALLBACK.rsplit('\\').next().is_some_and(has);
        } else {
            found.extend(LOADERS.into_iter().position(has).map(|rank| (rank, &vendor.name)));
        }
    }
    let best = found.into_iter().min().map(|(rank, vendor)| format!(r"\EFI\{vendor}\{}", LOADERS[rank]));
    Ok(Loaders { best: best.or(has_fallback.then(|| FALLBACK.into())), has_fallback })
}
