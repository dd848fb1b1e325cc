//! An operating system image, and where on a host it goes.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Secret;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub url: String,
    /// Of the file at `url`, before any decompression.
    pub checksum: Checksum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Md5,
    Sha256,
    Sha512,
}

impl Algorithm {
    pub fn name(self) -> &'static str {
        match self {
            Self::Md5 => "md5",
            Self::Sha256 => "sha256",
            Self::Sha512 => "sha512",
        }
    }
}

/// A digest in lower-case hex. Its length says which algorithm made it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Checksum(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a checksum is 32 (MD5), 64 (SHA-256) or 128 (SHA-512) hex digits, as sha256sum prints it")]
pub struct ChecksumError;

impl Checksum {
    /// Takes either case, and a prefix such as `sha256:`.
    pub fn parse(text: &str) -> Result<Self, ChecksumError> {
        let text = text.trim().to_ascii_lowercase();
        let (prefix, digits) = text.split_once(':').map_or((None, &*text), |(p, digits)| (Some(p), digits));
        if !matches!(digits.len(), 32 | 64 | 128) || !digits.bytes().all(|b| b.is_ascii_hexdigit()) {
            return Err(ChecksumError);
        }
        let checksum = Self(digits.to_owned());
        if prefix.is_some_and(|prefix| prefix != checksum.algorithm().name()) {
            return Err(ChecksumError);
        }
        Ok(checksum)
    }

    pub fn algorithm(&self) -> Algorithm {
        match self.0.len() {
            32 => Algorithm::Md5,
            64 => Algorithm::Sha256,
            _ => Algorithm::Sha512,
        }
    }

    pub fn hex(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Checksum {
    type Error = ChecksumError;

    fn try_from(text: String) -> Result<Self, ChecksumError> {
        Self::parse(&text)
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.algorithm().name(), self.0)
    }
}

/// Computes a [`Checksum`] over a stream.
pub struct Hasher(Box<dyn sha2::digest::DynDigest + Send>);

impl Hasher {
    pub fn new(algorithm: Algorithm) -> Self {
        Self(match algorithm {
            Algorithm::Md5 => Box::new(md5::Md5::default()),
            Algorithm::Sha256 => Box::new(sha2::Sha256::default()),
            Algorithm::Sha512 => Box::new(sha2::Sha512::default()),
        })
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> Checksum {
        Checksum(hex::encode(self.0.finalize()))
    }
}

/// Metal3's root device hints. A disk must satisfy all that are set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RootDeviceHints {
    pub device_name: Option<String>,
    pub hctl: Option<String>,
    pub model: Option<String>,
    pub vendor: Option<String>,
    pub serial_number: Option<String>,
    pub min_size_gigabytes: Option<u64>,
    pub wwn: Option<String>,
    pub wwn_with_extension: Option<String>,
    pub wwn_vendor_extension: Option<String>,
    pub rotational: Option<bool>,
}

/// How far cleaning goes. By default it takes the installed disk's partition tables and signatures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Erase {
    /// Every byte.
    pub full: bool,
    /// The other fixed disks too.
    pub data_disks: bool,
}

/// The files of an OpenStack config drive (`config-2`), ready to be written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigDrive {
    /// `meta_data.json`.
    pub meta_data: Secret,
    /// `user_data`, which may be compressed.
    pub user_data: Option<Secret<Vec<u8>>>,
    /// `network_data.json`.
    pub network_data: Option<Secret>,
    /// `vendor_data.json`.
    #[serde(default)]
    pub vendor_data: Option<Secret>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_match_published_vectors_in_any_spelling() {
        for written in [
            "900150983CD24FB0D6963F7D28E17F72",
            "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\r\n",
            "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a\
             2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f",
        ] {
            let checksum = Checksum::parse(written).unwrap();
            let mut hasher = Hasher::new(checksum.algorithm());
            hasher.update(b"abc");
            assert_eq!(hasher.finish(), checksum);
        }
    }

    #[test]
    fn a_checksum_cannot_be_a_path_or_name_the_wrong_algorithm() {
        for text in ["../".repeat(10) + "aa", format!("sha256:{}", "a".repeat(32)), "a".repeat(40)] {
            assert_eq!(Checksum::parse(&text), Err(ChecksumError));
        }
    }
}
