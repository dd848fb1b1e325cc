//! The disk images that the control API serves: a GPT with one partition of noise.

use std::{
    io::{Cursor, Write},
    ops::Range,
    sync::OnceLock,
};

use anyhow::Result;
use axum::body::Bytes;
use flate2::{Compression, write::GzEncoder};
use gptman::{GPT, GPTPartitionEntry};
use sha2::{Digest, Sha256};

use crate::{assets::noise, disk::SECTOR};

const MIB: usize = 1 << 20;
const SIZE: usize = 6 * MIB;
pub const PARTITION: Range<usize> = MIB..5 * MIB;
const LINUX_DATA: uuid::Uuid = uuid::uuid!("0fc63daf-8483-4772-8e79-3d69d8477de4");

/// One of cloud-init's file names, by which the installer knows that an image has it.
pub const CLOUD_INIT: &str = "DataSourceConfigDrive.py";
/// A system with this never gets as far as calling home.
pub const BROKEN: &str = "rackwright-sim: broken system";

pub static IMAGES: [Image; 4] = [
    Image::new("demo.raw.gz", &[CLOUD_INIT]),
    Image::new("other.raw.gz", &[CLOUD_INIT]),
    Image::new("plain.raw.gz", &[]),
    Image::new("broken.raw.gz", &[CLOUD_INIT, BROKEN]),
];

/// Made on first use, to keep start-up quick.
pub struct Image {
    pub name: &'static str,
    /// At the start of its partition.
    markers: &'static [&'static str],
    partition: OnceLock<Vec<u8>>,
    file: OnceLock<ImageFile>,
}

pub struct ImageFile {
    pub bytes: Bytes,
    pub sha256: String,
}

impl Image {
    const fn new(name: &'static str, markers: &'static [&'static str]) -> Self {
        Self { name, markers, partition: OnceLock::new(), file: OnceLock::new() }
    }

    pub fn partition(&self) -> &[u8] {
        self.partition.get_or_init(|| {
            let (mut bytes, markers) = (noise(self.name, PARTITION.len()), self.markers.join("\0"));
            bytes[..markers.len()].copy_from_slice(markers.as_bytes());
            bytes
        })
    }

    pub fn file(&self) -> &ImageFile {
        self.file.get_or_init(|| {
            let bytes = self.build().expect("a fixed layout is written to memory");
            ImageFile { sha256: hex::encode(Sha256::digest(&bytes)), bytes: bytes.into() }
        })
    }

    fn build(&self) -> Result<Vec<u8>> {
        let guid = |of: &str| {
            let digest = Sha256::digest(format!("{}/{of}", self.name));
            std::array::from_fn(|i| digest[i])
        };
        let mut raw = Cursor::new(vec![0; SIZE]);
        raw.get_mut()[PARTITION].copy_from_slice(self.partition());
        let mut table = GPT::new_from(&mut raw, SECTOR, guid("disk"))?;
        table[1] = GPTPartitionEntry {
            partition_type_guid: LINUX_DATA.to_bytes_le(),
            unique_partition_guid: guid("root"),
            starting_lba: PARTITION.start as u64 / SECTOR,
            ending_lba: PARTITION.end as u64 / SECTOR - 1,
            attribute_bits: 0,
            partition_name: "root".into(),
        };
        table.write_into(&mut raw)?;
        GPT::write_protective_mbr_into(&mut raw, SECTOR)?;
        let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
        packed.write_all(raw.get_ref())?;
        Ok(packed.finish()?)
    }
}
