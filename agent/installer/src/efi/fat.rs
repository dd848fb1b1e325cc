//! Lists the folders of a FAT volume. The crate fatfs, which writes ours, trusts the numbers that it reads.

use std::{io, ops::Range};

const ENTRY: usize = 32;
const FIRST_CLUSTER: u64 = 2;
/// Of all that is read of one volume. It ends a folder whose clusters form a loop.
const MAX_BYTES: u64 = 16 << 20;
/// Where a long name's entry has its 13 UTF-16 units.
const NAME_UNITS: [usize; 13] = [1, 3, 5, 7, 9, 14, 16, 18, 20, 22, 24, 28, 30];

#[derive(Clone, Debug)]
pub enum Folder {
    /// The root of FAT12 and FAT16.
    Bytes(Range<u64>),
    Cluster(u64),
}

pub struct Entry {
    pub name: String,
    /// `None` for a file.
    pub folder: Option<Folder>,
}

pub struct Volume<R> {
    /// Fills a buffer from an offset in the volume.
    read: R,
    layout: Layout,
    allowance: u64,
}

/// In bytes. No field of the boot sector has over 32 bits, so none of these overflows.
struct Layout {
    table: u64,
    bits: u64,
    root: Folder,
    data: u64,
    cluster: u64,
    clusters: Range<u64>,
}

fn damaged(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

impl Layout {
    fn of(boot: &[u8; 512]) -> Option<Self> {
        let field = |bytes: Range<usize>| number(&boot[bytes]);
        let either = |short, long| Some(field(short)).filter(|it| *it > 0).unwrap_or(field(long));
        let (sector, per_cluster, tables) = (field(11..13), field(13..14), field(16..17));
        let is_sound = boot[510..] == [0x55, 0xaa]
            && matches!(sector, 512 | 1024 | 2048 | 4096)
            && per_cluster.is_power_of_two()
            && tables > 0;
        is_sound.then_some(())?;
        let (table, table_size) = (field(14..16) * sector, either(22..24, 36..40) * sector);
        let root = table + tables * table_size;
        let root = root..root + field(17..19) * ENTRY as u64;
        let (data, cluster) = (root.end.next_multiple_of(sector), per_cluster * sector);
        let count = (either(19..21, 32..36) * sector).checked_sub(data)? / cluster;
        let (bits, root, active) = if field(22..24) == 0 {
            let is_mirrored = boot[40] & 0x80 == 0;
            (32, Folder::Cluster(field(44..48)), if is_mirrored { 0 } else { field(40..41) % 16 })
        } else {
            (if count < 4085 { 12 } else { 16 }, Folder::Bytes(root), 0)
        };
        let clusters = FIRST_CLUSTER..FIRST_CLUSTER + count;
        Some(Self { table: table + active * table_size, bits, root, data, cluster, clusters })
    }
}

impl<R: FnMut(u64, &mut [u8]) -> io::Result<()>> Volume<R> {
    pub fn open(mut read: R) -> io::Result<Self> {
        let mut boot = [0; 512];
        read(0, &mut boot)?;
        let layout = Layout::of(&boot).ok_or_else(|| damaged("its first sector is not that of a FAT"))?;
        Ok(Self { read, layout, allowance: MAX_BYTES })
    }

    pub fn root(&self) -> Folder {
        self.layout.root.clone()
    }

    pub fn list(&mut self, folder: &Folder) -> io::Result<Vec<Entry>> {
        let bytes = match folder {
            Folder::Bytes(range) => self.bytes(range.start, range.end - range.start)?,
            Folder::Cluster(first) => self.chain(*first)?,
        };
        Ok(entries(&bytes, self.layout.bits == 32))
    }

    fn bytes(&mut self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        self.allowance =
            self.allowance.checked_sub(length).ok_or_else(|| damaged("its folders do not end"))?;
        let mut bytes = vec![0; length as usize];
        (self.read)(offset, &mut bytes).map(|()| bytes)
    }

    fn chain(&mut self, mut cluster: u64) -> io::Result<Vec<u8>> {
        let Layout { table, bits, data, cluster: size, .. } = self.layout;
        let (mask, mut all) = ((1 << bits.min(28)) - 1, Vec::new());
        loop {
            if !self.layout.clusters.contains(&cluster) {
                return Err(damaged("a folder lies outside of it"));
            }
            let bytes = self.bytes(data + (cluster - FIRST_CLUSTER) * size, size)?;
            let is_last = bytes.chunks(ENTRY).any(|entry| entry[0] == 0);
            all.extend(bytes);
            let link = self.bytes(table + cluster * bits / 8, bits.div_ceil(8))?;
            cluster = (number(&link) >> (cluster * bits % 8)) & mask;
            if is_last || cluster >= mask - 7 {
                return Ok(all);
            }
        }
    }
}

fn entries(folder: &[u8], is_fat32: bool) -> Vec<Entry> {
    let (mut entries, mut long) = (Vec::new(), Vec::new());
    for entry in folder.chunks_exact(ENTRY).take_while(|entry| entry[0] != 0) {
        let (is_deleted, attributes) = (entry[0] == 0xe5, entry[11]);
        let (is_part_of_name, is_label) = (attributes & 0x3f == 0x0f, attributes & 0x08 != 0);
        if is_part_of_name && !is_deleted {
            long.push(entry);
            continue;
        }
        if !is_deleted && !is_label {
            let high = if is_fat32 { number(&entry[20..22]) } else { 0 };
            entries.push(Entry {
                name: long_name(&long, entry).unwrap_or_else(|| short_name(entry)),
                folder: (attributes & 0x10 != 0)
                    .then(|| Folder::Cluster(high << 16 | number(&entry[26..28]))),
            });
        }
        long.clear();
    }
    entries
}

/// The parts come before their entry, last first, each with its number and a checksum of the short name.
fn long_name(parts: &[&[u8]], entry: &[u8]) -> Option<String> {
    let sum = entry[..11].iter().fold(0u8, |sum, byte| sum.rotate_right(1).wrapping_add(*byte));
    let mut units = Vec::new();
    for (position, part) in (1..=20).zip(parts.iter().rev()) {
        (part[0] & 0x3f == position && part[13] == sum).then_some(())?;
        units.extend(NAME_UNITS.map(|at| u16::from_le_bytes([part[at], part[at + 1]])));
        if part[0] & 0x40 != 0 {
            return Some(String::from_utf16_lossy(units.split(|unit| *unit == 0).next()?));
        }
    }
    None
}

fn short_name(entry: &[u8]) -> String {
    let part = |bytes: &[u8], lower_case: u8| {
        let text = String::from_utf8_lossy(bytes.trim_ascii_end());
        if entry[12] & lower_case != 0 { text.to_ascii_lowercase() } else { text.into_owned() }
    };
    let (stem, extension) = (part(&entry[..8], 0x08), part(&entry[8..11], 0x10));
    if extension.is_empty() { stem } else { format!("{stem}.{extension}") }
}

#[cfg(test)]
mod tests {
    use std::{fs, process::Command};

    use super::*;

    /// By dosfstools and mtools. `EFI` takes several clusters, which are not in a row.
    fn volume(bits: u32, kibibytes: u32) -> Vec<u8> {
        let script = format!(
            "PATH=$PATH:/usr/sbin; mkfs.fat -C -s1 -F{bits} -n LABEL fat {kibibytes}; mmd -i fat EFI; echo >file
            for n in $(seq 20); do mmd -i fat EFI/A-long-vendor-name-$n; done
            for name in gone-for-good.efi shim.efi GRUB; do mcopy -i fat file ::EFI/$name; done
            mdel -i fat ::EFI/gone-for-good.efi"
        );
        let dir = tempfile::tempdir().unwrap();
        let output = Command::new("sh").args(["-ec", &script]).current_dir(&dir).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        fs::read(dir.path().join("fat")).unwrap()
    }

    fn names(bytes: &[u8]) -> io::Result<Vec<(String, bool)>> {
        let mut volume = Volume::open(|offset, buffer: &mut [u8]| {
            io::Read::read_exact(&mut bytes.get(offset as usize..).unwrap_or_default(), buffer)
        })?;
        let root = volume.list(&volume.root())?;
        assert_eq!(Vec::from_iter(root.iter().map(|entry| &entry.name)), ["EFI"]);
        let listed = volume.list(root[0].folder.as_ref().unwrap())?;
        Ok(listed.into_iter().map(|entry| (entry.name, entry.folder.is_some())).collect())
    }

    #[test]
    fn each_width_of_table_is_read() {
        let vendors = (1..=20).map(|n| format!("A-long-vendor-name-{n}"));
        let folders = [".".into(), "..".into()].into_iter().chain(vendors).map(|name| (name, true));
        let expected = Vec::from_iter(folders.chain([("shim.efi".into(), false), ("GRUB".into(), false)]));
        for (bits, kibibytes) in [(12, 400), (16, 4000), (32, 34000)] {
            assert_eq!(names(&volume(bits, kibibytes)).unwrap(), expected, "FAT{bits}");
        }
    }

    #[test]
    fn a_chain_that_loops_or_leaves_the_volume_is_an_error() {
        let mut bytes = volume(16, 4000);
        let link = Layout::of(bytes.first_chunk().unwrap()).unwrap().table as usize + 4;
        for (next, complaint) in [(2u16, "do not end"), (0, "outside"), (1, "outside"), (0xfff0, "outside")] {
            bytes[link..link + 2].copy_from_slice(&next.to_le_bytes());
            assert!(names(&bytes).unwrap_err().to_string().contains(complaint), "{next}");
        }
    }
}
