//! `Boot####` and `BootOrder`, as efivarfs shows them (UEFI 2.10, sections 3.1 and 10.3.5).

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use crate::table::{Esp, Signature};

const GLOBAL: &str = "8be4df61-93ca-11d2-aa0d-00e098032b8c";
/// Non-volatile, and visible before and after the OS starts. efivarfs puts these in front of the value.
const ATTRIBUTES: [u8; 4] = 7u32.to_le_bytes();
const ACTIVE: u32 = 1;
/// Marks the entries that may be removed.
const DESCRIPTION: &str = "Rackwright";
const DESCRIPTION_AT: usize = 6;

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect()
}

/// Names the partition by its signature alone, so that the entry holds wherever the disk is plugged in.
pub fn load_option(esp: &Esp, sector: u64, loader: &str) -> Vec<u8> {
    let node = |kind: [u8; 2], body: &[u8]| [&kind, &(body.len() as u16 + 4).to_le_bytes(), body].concat();
    let signature = match esp.signature {
        Signature::Mbr(id) => [&id[..], &[0; 12], &[1, 1]].concat(),
        Signature::Gpt(guid) => [&guid[..], &[2, 2]].concat(),
    };
    let (start, sectors) = (esp.bytes.start / sector, (esp.bytes.end - esp.bytes.start) / sector);
    let partition = [&esp.number.to_le_bytes()[..], &start.to_le_bytes(), &sectors.to_le_bytes(), &signature];
    let path =
        [node([4, 1], &partition.concat()), node([4, 4], &utf16(loader)), node([0x7f, 0xff], &[])].concat();
    [&ACTIVE.to_le_bytes()[..], &(path.len() as u16).to_le_bytes(), &utf16(DESCRIPTION), &path].concat()
}

/// Replaces our earlier entries, and returns the number of the new one.
pub fn put_first(folder: &Path, option: &[u8]) -> io::Result<u16> {
    // First, since the firmware's store may be full.
    remove_ours(folder)?;
    let (taken, mut order) = (numbers(folder)?, order(folder)?);
    // Firmware makes entries for the network anew at each boot, and may keep their numbers in the order.
    let is_free = |number: &u16| !taken.contains(number) && !order.contains(number);
    let number = (0..=u16::MAX).find(is_free).ok_or(io::ErrorKind::StorageFull)?;
    write(&entry(folder, number), option)?;
    order.insert(0, number);
    set_order(folder, &order).map(|()| number)
}

/// Returns how many there were.
pub fn remove_ours(folder: &Path) -> io::Result<usize> {
    let is_ours = |number: &u16| {
        let option = read(&entry(folder, *number)).unwrap_or_default();
        option.get(DESCRIPTION_AT..).is_some_and(|rest| rest.starts_with(&utf16(DESCRIPTION)))
    };
    let ours: Vec<_> = numbers(folder)?.into_iter().filter(is_ours).collect();
    let (stale, kept): (Vec<_>, Vec<_>) =
        order(folder)?.into_iter().partition(|number| ours.contains(number));
    if !stale.is_empty() {
        set_order(folder, &kept)?;
    }
    ours.iter().try_for_each(|number| fs::remove_file(entry(folder, *number))).map(|()| ours.len())
}

fn entry(folder: &Path, number: u16) -> PathBuf {
    folder.join(format!("Boot{number:04X}-{GLOBAL}"))
}

fn order_file(folder: &Path) -> PathBuf {
    folder.join(format!("BootOrder-{GLOBAL}"))
}

fn numbers(folder: &Path) -> io::Result<BTreeSet<u16>> {
    let mut numbers = BTreeSet::new();
    for file in fs::read_dir(folder)? {
        let name = file?.file_name();
        let name = name.to_str().and_then(|name| name.strip_suffix(GLOBAL)?.strip_suffix('-'));
        numbers.extend(name.and_then(|name| u16::from_str_radix(name.strip_prefix("Boot")?, 16).ok()));
    }
    Ok(numbers)
}

/// An order that cannot be read must not be replaced, or the host would lose its other entries.
fn order(folder: &Path) -> io::Result<Vec<u16>> {
    match read(&order_file(folder)) {
        Ok(bytes) => Ok(bytes.as_chunks().0.iter().map(|number| u16::from_le_bytes(*number)).collect()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

fn set_order(folder: &Path, order: &[u16]) -> io::Result<()> {
    let bytes: Vec<_> = order.iter().flat_map(|number| number.to_le_bytes()).collect();
    if bytes.is_empty() { fs::remove_file(order_file(folder)) } else { write(&order_file(folder), &bytes) }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    Ok(fs::read(path)?.get(ATTRIBUTES.len()..).unwrap_or_default().to_vec())
}

/// efivarfs takes a variable in one write.
fn write(path: &Path, value: &[u8]) -> io::Result<()> {
    fs::write(path, [&ATTRIBUTES, value].concat())
}
