//! A file that is put together as it is read, so that all hosts' discs share the kernel and the ramdisk.

use std::{fs::File, io, os::unix::fs::FileExt};

pub enum Content {
    Bytes(Vec<u8>),
    /// With its length.
    File(File, u64),
}

impl Content {
    pub fn length(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File(_, length) => *length,
        }
    }
}

/// Contents at their offsets, with zeros between them.
pub struct Layout {
    pub parts: Vec<(u64, Content)>,
    pub length: u64,
}

impl Layout {
    pub fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        for (start, content) in &self.parts {
            let (from, to) = (offset.max(*start), (offset + length as u64).min(start + content.length()));
            if from >= to {
                continue;
            }
            let target = &mut bytes[(from - offset) as usize..(to - offset) as usize];
            match content {
                Content::Bytes(all) => {
                    target.copy_from_slice(&all[(from - start) as usize..(to - start) as usize])
                }
                Content::File(file, _) => file.read_exact_at(target, from - start)?,
            }
        }
        Ok(bytes)
    }
}

/// Writes fields into a structure of `length` bytes that is otherwise zero.
pub fn structure(length: usize, fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; length];
    for (offset, field) in fields {
        bytes[*offset..offset + field.len()].copy_from_slice(field);
    }
    bytes
}
