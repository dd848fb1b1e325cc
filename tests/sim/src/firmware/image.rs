//! The image format: a header of 512 bytes, which is a magic line and JSON padded with spaces, then the payload.

use std::{
    fs::File,
    io::{self, BufWriter, Cursor, Seek, Write},
    path::Path,
};

use anyhow::{Context, Result};
use md5::Md5;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::ids;
use crate::{assets::noise, vendors::Vendor};

pub(super) const HEADER_BYTES: usize = 512;
pub(super) const MAGIC: &[u8] = b"rackwright-sim firmware 1\n";
const BLOCK: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Component {
    Bios,
    Bmc,
    Nic,
}

/// What an image does to a server that takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Behaviour {
    Good,
    /// The task fails, and the old version stays.
    Fails,
    /// The task claims success, but the old version stays.
    KeepsOld,
    /// The BMC goes away, and never comes back.
    Bricks,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// With `model`, the servers that it is for.
    pub vendor: Vendor,
    pub model: String,
    pub component: Component,
    pub version: String,
    /// The oldest version that it may be installed over.
    pub oldest: Option<String>,
    pub behaviour: Behaviour,
    pub payload_bytes: u64,
    /// The file is a zip archive that holds the image, uncompressed.
    pub zip: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    #[serde(flatten)]
    pub image: Image,
    /// Of the payload.
    pub sha256: String,
}

/// Of a whole file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Written {
    pub size: u64,
    pub sha256: String,
    pub md5: String,
}

/// As the configuration spells it.
pub(super) fn word(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

impl Image {
    /// A good image of 64 KiB for the default model, zipped for HPE.
    pub fn new(vendor: Vendor, component: Component, version: &str) -> Self {
        Self {
            vendor,
            model: ids::MODEL.into(),
            component,
            version: version.into(),
            oldest: None,
            behaviour: Behaviour::Good,
            payload_bytes: 64 << 10,
            zip: vendor == Vendor::Hpe,
        }
    }

    /// With the vendor's ending.
    pub fn filename(&self) -> String {
        let ending = match self.vendor {
            Vendor::Dell => "EXE",
            Vendor::Hpe => "fwpkg",
            Vendor::Lenovo => "uxz",
            _ if self.zip => "zip",
            _ => "bin",
        };
        format!("{}-{}-{}-{}.{ending}", word(self.vendor), self.model, word(self.component), self.version)
    }

    /// The same image always has the same bytes.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let mut file = Cursor::new(Vec::new());
        self.validate().and_then(|()| self.pack(&mut file))?;
        Ok(file.into_inner())
    }

    /// Writes the file, of any size, in constant memory.
    pub fn write(&self, path: &Path) -> Result<Written> {
        self.validate()?;
        let write = || -> Result<Written> {
            let mut file = BufWriter::new(File::create(path)?);
            self.pack(&mut file)?;
            file.flush()?;
            let (mut file, mut block) = (File::open(path)?, vec![0; BLOCK]);
            let (mut size, mut sha256, mut md5) = (0, Sha256::new(), Md5::new());
            while let length @ 1.. = io::Read::read(&mut file, &mut block)? {
                size += length as u64;
                sha256.update(&block[..length]);
                md5.update(&block[..length]);
            }
            Ok(Written { size, sha256: hex::encode(sha256.finalize()), md5: hex::encode(md5.finalize()) })
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    pub(super) fn validate(&self) -> Result<()> {
        ids::check_word("the model", &self.model)?;
        self.oldest
            .iter()
            .chain([&self.version])
            .try_for_each(|version| ids::check_word("a version", version))
    }

    fn pack(&self, mut file: impl Write + Seek) -> Result<()> {
        if !self.zip {
            return self.emit(&mut file);
        }
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let mut archive = ZipWriter::new(file);
        archive.start_file("firmware.bin", options.large_file(self.payload_bytes >= 1 << 31))?;
        self.emit(&mut archive)?;
        archive.finish()?;
        Ok(())
    }

    fn emit(&self, file: &mut impl Write) -> Result<()> {
        let mut digest = Sha256::new();
        self.payload(|block| {
            digest.update(block);
            Ok(())
        })?;
        let header = Header { image: self.clone(), sha256: hex::encode(digest.finalize()) };
        file.write_all(MAGIC)?;
        writeln!(file, "{:1$}", serde_json::to_string(&header)?, HEADER_BYTES - MAGIC.len() - 1)?;
        Ok(self.payload(|block| file.write_all(block))?)
    }

    /// Each block begins with its offset, so that one in the wrong place shows.
    fn payload(&self, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut block = noise(&self.filename(), BLOCK);
        (0..self.payload_bytes).step_by(BLOCK).try_for_each(|offset| {
            block[..8].copy_from_slice(&offset.to_le_bytes());
            take(&block[..(self.payload_bytes - offset).min(BLOCK as u64) as usize])
        })
    }
}
