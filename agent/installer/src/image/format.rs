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
            // In KiB, and its own state counts too.
            Box::new(lzma_rust2::XzReader::new_mem_limit(file, true, (1 << (MAX_WINDOW_LOG - 10)) + 1024))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn content(file: &[u8]) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        decompress(file)?.0.read_to_end(&mut content)?;
        Ok(content)
    }

    #[test]
    fn zstd_takes_a_window_of_256_mib_and_no_more() {
        // One raw block. The window is 2^(10 + 18) bytes, and that many eighths more.
        let frame = |eighths: u8| [0x28, 0xb5, 0x2f, 0xfd, 0, (18 << 3) | eighths, 9, 0, 0, b'x'];
        assert_eq!(content(&frame(0)).unwrap(), b"x");
        assert!(content(&frame(1)).is_err());
    }

    #[test]
    fn xz_takes_a_window_of_256_mib_and_no_more() {
        fn crc(bytes: &[u8]) -> [u8; 4] {
            let mut crc = flate2::Crc::new();
            crc.update(bytes);
            crc.sum().to_le_bytes()
        }
        // Made by hand, since xz needs gigabytes to write one. The dictionary 32 has 256 MiB, and 33 has 384.
        let file = |dictionary: u8| {
            let (flags, block) = ([0, 0], [2, 0, 0x21, 1, dictionary, 0, 0, 0]);
            let (data, index, footer) = ([1, 0, 0, b'x', 0, 0, 0, 0], [0, 1, 17, 1], [1, 0, 0, 0, 0, 0]);
            let parts: [&[u8]; 11] = [
                b"\xfd7zXZ\0",
                &flags,
                &crc(&flags),
                &block,
                &crc(&block),
                &data,
                &index,
                &crc(&index),
                &crc(&footer),
                &footer,
                b"YZ",
            ];
            parts.concat()
        };
        assert_eq!(content(&file(0)).unwrap(), b"x");
        assert!(content(&file(33)).is_err());
        assert_eq!(content(&file(32)).unwrap(), b"x");
    }
}
