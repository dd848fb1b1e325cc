//! Reads the disk in a qcow2 file from start to end, after QEMU's `docs/interop/qcow2.rst`. It holds one table
//! and one cluster at a time, and never opens another file.

mod header;

use std::{fs::File, os::unix::fs::FileExt};

use flate2::{Decompress, FlushDecompress};
use zstd::stream::raw::{self, InBuffer, Operation, OutBuffer};

pub use self::header::{Header, MAGIC};
use crate::Error;

const OFFSET: u64 = 0x00ff_ffff_ffff_fe00;
/// Says only that no snapshot shares the cluster.
const COPIED: u64 = 1 << 63;
const COMPRESSED: u64 = 1 << 62;
const ZERO: u64 = 1;
const SECTOR: u64 = 512;

const BAD_ENTRY: Error = Error::DamagedQcow2("a table's entry is out of range");
const CUT_SHORT: Error = Error::DamagedQcow2("a table leads beyond the end of the file");
const BAD_CLUSTER: Error = Error::DamagedQcow2("a compressed cluster does not decode");

pub struct Qcow2<'a> {
    file: &'a File,
    file_size: u64,
    header: Header,
    /// How much of the file no table has led to yet. Tables that share clusters could otherwise make
    /// a terabyte of data from a megabyte.
    unclaimed: u64,
    /// The L2 table of the current cluster.
    table: Vec<u8>,
    cluster: Vec<u8>,
    /// In the disk.
    position: u64,
    deflate: Decompress,
    zstd: raw::Decoder<'static>,
}

#[derive(Debug, PartialEq, Eq)]
enum Cluster {
    Zero,
    Plain { offset: u64 },
    Compressed { offset: u64, at_most: u64 },
}

impl Cluster {
    fn of(entry: u64, cluster_bits: u32) -> Result<Self, Error> {
        if entry & COMPRESSED != 0 {
            let offset_bits = 62 - (cluster_bits - 8);
            let offset = entry & ((1 << offset_bits) - 1);
            let sectors = ((entry & !(COPIED | COMPRESSED)) >> offset_bits) + 1;
            return Ok(Self::Compressed { offset, at_most: sectors * SECTOR - offset % SECTOR });
        }
        Ok(match offset_in(entry & !ZERO, cluster_bits)? {
            offset if offset == 0 || entry & ZERO != 0 => Self::Zero,
            offset => Self::Plain { offset },
        })
    }
}

/// Zero means that nothing is allocated.
fn offset_in(entry: u64, cluster_bits: u32) -> Result<u64, Error> {
    let offset = entry & !COPIED;
    if offset & !OFFSET == 0 && offset.is_multiple_of(1 << cluster_bits) {
        Ok(offset)
    } else {
        Err(BAD_ENTRY)
    }
}

impl<'a> Qcow2<'a> {
    pub fn open(file: &'a File, header: Header) -> Result<Self, Error> {
        let file_size = file.metadata().map_err(Error::Unreadable)?.len();
        Ok(Self {
            file,
            file_size,
            header,
            unclaimed: file_size,
            table: Vec::new(),
            cluster: vec![0; 1 << header.cluster_bits],
            position: 0,
            deflate: Decompress::new(false),
            zstd: raw::Decoder::new().map_err(Error::Unreadable)?,
        })
    }

    /// Fills `buffer` unless the disk ends first.
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<usize, Error> {
        let wanted = (self.header.size - self.position).min(buffer.len() as u64) as usize;
        let mut filled = 0;
        while filled < wanted {
            let within = (self.position % self.cluster.len() as u64) as usize;
            if within == 0 {
                self.load_cluster()?;
            }
            let length = (self.cluster.len() - within).min(wanted - filled);
            buffer[filled..][..length].copy_from_slice(&self.cluster[within..][..length]);
            filled += length;
            self.position += length as u64;
        }
        Ok(filled)
    }

    fn load_cluster(&mut self) -> Result<(), Error> {
        let (bits, size) = (self.header.cluster_bits, self.cluster.len() as u64);
        let (number, per_table) = (self.position >> bits, size / 8);
        if number.is_multiple_of(per_table) {
            self.load_table(number / per_table)?;
        }
        let entry = u64::from_be_bytes(self.table.as_chunks().0[(number % per_table) as usize]);
        match Cluster::of(entry, bits)? {
            Cluster::Zero => self.cluster = vec![0; size as usize],
            Cluster::Plain { offset } => {
                // The file may end with the disk, within the last cluster.
                let length = size.min(self.header.size - self.position);
                self.claim(length)?;
                self.cluster = self.read(offset, length)?;
                self.cluster.resize(size as usize, 0);
            }
            Cluster::Compressed { offset, at_most } => {
                let left = self.file_size.checked_sub(offset).ok_or(CUT_SHORT)?;
                let packed = self.read(offset, at_most.min(left))?;
                let used = if self.header.zstd { self.unzstd(&packed) } else { self.inflate(&packed) };
                self.claim(used.ok_or(BAD_CLUSTER)?)?;
            }
        }
        Ok(())
    }

    fn load_table(&mut self, index: u64) -> Result<(), Error> {
        let size = self.cluster.len() as u64;
        let entry = self.read(self.header.l1_offset.saturating_add(index * 8), 8)?;
        self.table = match offset_in(u64::from_be_bytes(entry.as_chunks().0[0]), self.header.cluster_bits)? {
            0 => vec![0; size as usize],
            offset => {
                self.claim(size)?;
                self.read(offset, size)?
            }
        };
        Ok(())
    }

    /// Returns how much of `packed` made the cluster. The rest belongs to the next one.
    fn inflate(&mut self, packed: &[u8]) -> Option<u64> {
        self.deflate.reset(false);
        self.deflate.decompress(packed, &mut self.cluster, FlushDecompress::Finish).ok()?;
        (self.deflate.total_out() == self.cluster.len() as u64).then(|| self.deflate.total_in())
    }

    fn unzstd(&mut self, packed: &[u8]) -> Option<u64> {
        self.zstd.reinit().ok()?;
        let (mut input, mut output) = (InBuffer::around(packed), OutBuffer::around(&mut self.cluster[..]));
        while output.pos() < output.capacity() {
            let before = (input.pos(), output.pos());
            self.zstd.run(&mut input, &mut output).ok()?;
            if before == (input.pos(), output.pos()) {
                return None;
            }
        }
        Some(input.pos() as u64)
    }

    fn claim(&mut self, length: u64) -> Result<(), Error> {
        let left = self.unclaimed.checked_sub(length);
        self.unclaimed = left.ok_or(Error::DamagedQcow2("its tables name more data than the file has"))?;
        Ok(())
    }

    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>, Error> {
        if offset.saturating_add(length) > self.file_size {
            return Err(CUT_SHORT);
        }
        let mut bytes = vec![0; length as usize];
        self.file.read_exact_at(&mut bytes, offset).map_err(Error::Unreadable)?;
        Ok(bytes)
    }
}
