//! Image files: whether the installer can write one, and how to make one that it can.
//!
//! The installer takes a raw image as a stream. A qcow2 file cannot be read as one, so the agent turns it
//! into raw once, however many hosts it is for.

pub(crate) mod format;
mod qcow2;
pub(crate) mod search;

use std::{
    fs::File,
    io::{self, Read, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use self::qcow2::Qcow2;
use crate::{Error, MIB, table};

/// Holds the boot sector and the partition table.
const HEAD: usize = MIB as usize;
/// The largest image, once decoded. It bounds the work that a small file can cause.
const MAX_SIZE: u64 = 1 << 40;
/// Fast enough to keep up with a disk, and it takes runs of zeros to nothing.
const ZSTD_LEVEL: i32 = 1;

#[derive(Debug, PartialEq, Eq)]
pub struct Prepared {
    /// The least disk that the image needs, without the config drive.
    pub disk_bytes: u64,
    /// Whether the installer is to get the output instead of the file.
    pub converted: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum PrepareError {
    #[error(transparent)]
    Unusable(#[from] Error),
    #[error(transparent)]
    Output(io::Error),
}

/// A file in which a compressed qcow2 is unpacked.
pub trait Scratch: Write {
    fn file(&self) -> &File;
}

impl Scratch for File {
    fn file(&self) -> &File {
        self
    }
}

/// Reads all of `file`, which must be at its start, and refuses what the installer would refuse on any disk.
/// A qcow2 goes to `output` as a raw image, compressed with zstd. Memory does not grow with the image.
pub fn prepare(
    file: &File,
    scratch: &mut impl Scratch,
    output: impl Write,
    stop: &AtomicBool,
) -> Result<Prepared, PrepareError> {
    let (mut content, compression) = format::decompress(file).map_err(Error::Decompress)?;
    let start = head(&mut content).map_err(Error::Decompress)?;
    if !start.starts_with(qcow2::MAGIC) {
        let extent = extent(&start)?;
        let read = |buffer: &mut [u8]| fill(&mut content, buffer).map_err(Error::Decompress);
        let length = pump(&start, read, io::sink(), stop)?;
        return Ok(Prepared { disk_bytes: extent.max(length), converted: false });
    }

    let header = qcow2::Header::parse(&start)?;
    if compression.is_some() {
        let read = |buffer: &mut [u8]| fill(&mut content, buffer).map_err(Error::Decompress);
        pump(&start, read, &mut *scratch, stop)?;
    }
    drop(content);
    let mut raw = Qcow2::open(if compression.is_some() { scratch.file() } else { file }, header)?;
    let mut start = vec![0; HEAD];
    let length = raw.fill(&mut start)?;
    start.truncate(length);
    let extent = extent(&start)?;
    let mut encoder = zstd::Encoder::new(output, ZSTD_LEVEL).map_err(PrepareError::Output)?;
    let length = pump(&start, |buffer| raw.fill(buffer), &mut encoder, stop)?;
    encoder.finish().map_err(PrepareError::Output)?;
    Ok(Prepared { disk_bytes: extent.max(length), converted: true })
}

fn extent(head: &[u8]) -> Result<u64, Error> {
    format::require_raw(head)?;
    table::extent(head)
}

/// Writes `start` and all that `read` gives. Returns their length.
fn pump(
    start: &[u8],
    mut read: impl FnMut(&mut [u8]) -> Result<usize, Error>,
    mut output: impl Write,
    stop: &AtomicBool,
) -> Result<u64, PrepareError> {
    output.write_all(start).map_err(PrepareError::Output)?;
    let (mut buffer, mut total) = (vec![0; HEAD], start.len() as u64);
    while let length @ 1.. = read(&mut buffer)? {
        total += length as u64;
        if total > MAX_SIZE {
            return Err(Error::Huge.into());
        }
        if stop.load(Ordering::SeqCst) {
            return Err(Error::Stopped.into());
        }
        output.write_all(&buffer[..length]).map_err(PrepareError::Output)?;
    }
    Ok(total)
}

pub(crate) fn head(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = vec![0; HEAD];
    let length = fill(stream, &mut head)?;
    head.truncate(length);
    Ok(head)
}

/// Fills `buffer` unless the stream ends first.
pub(crate) fn fill(stream: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match stream.read(&mut buffer[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_may_hold_1_tib_as_a_stream_and_as_a_qcow2() {
        let stream = |mut left: u64| {
            // It leaves the buffer as it is, or this would take minutes.
            let read = |buffer: &mut [u8]| -> Result<usize, Error> {
                let length = left.min(buffer.len() as u64);
                left -= length;
                Ok(length as usize)
            };
            pump(&[], read, io::sink(), &AtomicBool::new(false))
        };
        assert_eq!(stream(1 << 40).unwrap(), 1 << 40);
        assert!(matches!(stream((1 << 40) + 1), Err(PrepareError::Unusable(Error::Huge))));

        let header = |size: u64| {
            let mut start = [0; 72];
            // Version 2, clusters of 64 KiB, and 4,096 L1 entries in the second cluster.
            (start[7], start[23], start[38], start[45]) = (2, 16, 0x10, 1);
            start[24..32].copy_from_slice(&size.to_be_bytes());
            qcow2::Header::parse(&start)
        };
        assert_eq!(header(1 << 40).unwrap().size, 1 << 40);
        assert!(matches!(header((1 << 40) + 1), Err(Error::Huge)));
    }
}
