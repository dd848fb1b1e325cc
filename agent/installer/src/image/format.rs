//! Image formats, told apart by their magic numbers.

use std::io::{self, BufReader, Cursor, Read};

use crate::Error;

/// Bounds the decoder's memory: 256 MiB, four times what `xz -9` needs and twice `zstd --long`.
const MAX_WINDOW_LOG: u32 = 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Xz,
    Zstd,
}

fn compression(start: &[u8]) -> Option<Compression> {
    match start {
        [0x1f, 0x8b, 0x08, ..] => Some(Compression::Gzip),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Compression::Xz),
        // pzstd starts with a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Compression::Zstd),
        _ => None,
    }
}

/// The content of `file`, and how it was compressed.
pub fn decompress<'a>(mut file: impl Read + 'a) -> io::Result<(Box<dyn Read + 'a>, Option<Compression>)> {
    let mut start = Vec::new();
    file.by_ref().take(6).read_to_end(&mut start)?;
    let compression = compression(&start);
    let file = BufReader::with_capacity(64 << 10, Cursor::new(start).chain(file));
    let content: Box<dyn Read> = match compression {
        None => Box::new(file),
        Some(Compression::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        Some(Compression::Xz) => {
            Box::new(lzma_rust2::XzReader::new_mem_limit(file, true, 1 << (MAX_WINDOW_LOG - 10)))
        }
        Some(Compression::Zstd) => {
            let mut decoder = zstd::Decoder::with_buffer(file)?;
            decoder.window_log_max(MAX_WINDOW_LOG)?;
            Box::new(decoder)
        }
    };
    Ok((content, compression))
}

/// Names the format of content that must not be copied to a disk as it is.
pub fn require_raw(head: &[u8]) -> Result<(), Error> {
    const VIRTUAL_DISKS: &[(usize, &[u8], &str)] = &[
        // The installer gets one only from an agent that did not convert it.
        (0, b"QFI\xfb", "qcow2"),
        (0, b"KDMV", "VMDK"),
        (0, b"# Disk DescriptorFile", "VMDK"),
        (64, b"\x7f\x10\xda\xbe", "VDI"),
        (0, b"vhdxfile", "VHDX"),
        (0, b"conectix", "VHD"),
    ];
    const ARCHIVES: &[(usize, &[u8], &str)] = &[
        (0, b"BZh", "bzip2"),
        (0, b"PK\x03\x04", "zip"),
        (0, b"\x04\x22\x4d\x18", "lz4"),
        (257, b"ustar", "tar"),
    ];
    let find = |formats: &[(usize, &[u8], &'static str)]| {
        let found = formats.iter().find(|(at, magic, _)| head.get(*at..at + magic.len()) == Some(magic));
        found.map(|(_, _, name)| *name)
    };
    if let Some(name) = find(VIRTUAL_DISKS) {
        return Err(Error::NotRaw(name));
    }
    match find(ARCHIVES).or(compression(head).map(|_| "two layers of compression")) {
        Some(name) => Err(Error::Packed(name)),
        None => Ok(()),
    }
}
