//! The header of a qcow2 file, and the features that are refused.

use crate::{Error, image::MAX_SIZE};

pub const MAGIC: &[u8] = b"QFI\xfb";

/// Only the reference counts may be stale, and a reader needs none.
const DIRTY: u64 = 1 << 0;
const CORRUPT: u64 = 1 << 1;
const EXTERNAL_DATA: u64 = 1 << 2;
const COMPRESSION_TYPE: u64 = 1 << 3;
const EXTENDED_L2: u64 = 1 << 4;
/// QEMU's own limit: a table of 32 MiB.
const MAX_L1_ENTRIES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub cluster_bits: u32,
    /// Of the disk that it holds.
    pub size: u64,
    pub l1_offset: u64,
    /// Otherwise compressed clusters are deflated.
    pub zstd: bool,
}

impl Header {
    pub fn parse(start: &[u8]) -> Result<Self, Error> {
        let number = |at: usize, length: usize| {
            let bytes = start.get(at..at + length).ok_or(Error::DamagedQcow2("it ends within its header"))?;
            Ok::<_, Error>(bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
        };
        let (features, compression) = match number(4, 4)? {
            2 => (0, 0),
            3 => (number(72, 8)?, if number(100, 4)? > 104 { number(104, 1)? } else { 0 }),
            _ => return Err(Error::Qcow2Feature("a version other than 2 or 3")),
        };
        let unsupported = [
            (number(8, 8)? != 0, "a backing file"),
            (features & EXTERNAL_DATA != 0, "an external data file"),
            (number(32, 4)? != 0, "encryption"),
            (features & EXTENDED_L2 != 0, "extended L2 entries"),
            (features & !(DIRTY | CORRUPT | COMPRESSION_TYPE) != 0, "an unknown feature"),
            (compression > 1, "an unknown compression"),
        ];
        if let Some((_, feature)) = unsupported.into_iter().find(|(present, _)| *present) {
            return Err(Error::Qcow2Feature(feature));
        }
        if features & CORRUPT != 0 {
            return Err(Error::DamagedQcow2("QEMU has marked it as corrupt"));
        }

        let (cluster_bits, size) = (number(20, 4)? as u32, number(24, 8)?);
        let (l1_entries, l1_offset) = (number(36, 4)?, number(40, 8)?);
        if size > MAX_SIZE {
            return Err(Error::Huge);
        }
        if !(9..=21).contains(&cluster_bits)
            || (features & COMPRESSION_TYPE != 0) != (compression != 0)
            || !(size.div_ceil(1 << (2 * cluster_bits - 3))..=MAX_L1_ENTRIES).contains(&l1_entries)
            || !l1_offset.is_multiple_of(1 << cluster_bits)
            || (l1_offset == 0 && size > 0)
        {
            return Err(Error::DamagedQcow2("its header is out of range"));
        }
        Ok(Self { cluster_bits, size, l1_offset, zstd: compression == 1 })
    }
}
