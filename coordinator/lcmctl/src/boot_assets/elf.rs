//! The questions that building a ramdisk asks of an ELF file. `None` means that it is malformed.

use super::arch::Arch;

const X86_64: usize = 62;
const ARM64: usize = 183;
const PT_INTERP: usize = 3;

pub struct Elf<'a>(&'a [u8]);

/// A little-endian integer of `size` bytes.
fn number(bytes: &[u8], at: usize, size: usize) -> Option<usize> {
    let value = bytes.get(at..)?.get(..size)?.iter().rfold(0, |value, byte| value << 8 | u64::from(*byte));
    value.try_into().ok()
}

impl<'a> Elf<'a> {
    /// Takes only 64-bit, little-endian files.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        bytes.starts_with(b"\x7fELF\x02\x01").then_some(Self(bytes))
    }

    pub fn arch(&self) -> Option<Arch> {
        match number(self.0, 18, 2)? {
            X86_64 => Some(Arch::X86_64),
            ARM64 => Some(Arch::Arm64),
            _ => None,
        }
    }

    /// Whether the program names a dynamic loader.
    pub fn is_dynamic(&self) -> Option<bool> {
        let segments = self.table(32, 54)?;
        (!segments.is_empty())
            .then(|| segments.iter().any(|segment| number(segment, 0, 4) == Some(PT_INTERP)))
    }

    pub fn section(&self, name: &str) -> Option<&'a [u8]> {
        let sections = self.table(40, 58)?;
        let content = |section: &[u8]| self.0.get(number(section, 24, 8)?..)?.get(..number(section, 32, 8)?);
        let names = content(sections.get(number(self.0, 62, 2)?)?)?;
        let name_of = |section: &[u8]| names.get(number(section, 0, 4)?..)?.split(|byte| *byte == 0).next();
        content(sections.iter().find(|section| name_of(section) == Some(name.as_bytes()))?)
    }

    /// The header holds a table's offset in one place, and its entries' size and count in another.
    fn table(&self, offset_at: usize, shape_at: usize) -> Option<Vec<&'a [u8]>> {
        let table = self.0.get(number(self.0, offset_at, 8)?..)?;
        let (size, count) = (number(self.0, shape_at, 2)?, number(self.0, shape_at + 2, 2)?);
        (0..count).map(|index| table.get(index * size..)?.get(..size)).collect()
    }
}
