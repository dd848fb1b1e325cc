//! An image as a host's spec names it, which may leave its digest to a checksum file.

use serde::{Deserialize, Serialize};

use crate::image::{Checksum, ChecksumError, Image};

/// With a digest, it is stored as an [`Image`] is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageSource {
    pub url: String,
    pub checksum: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Digest {
    Given(Checksum),
    /// The URL of a checksum file, which only the agent need be able to reach.
    Listed(String),
}

impl ImageSource {
    /// `None` while the digest has yet to be looked up.
    pub fn resolved(&self) -> Option<Image> {
        let Digest::Given(checksum) = &self.checksum else { return None };
        Some(Image { url: self.url.clone(), checksum: checksum.clone() })
    }
}

impl From<Image> for ImageSource {
    fn from(image: Image) -> Self {
        Self { url: image.url, checksum: Digest::Given(image.checksum) }
    }
}

impl TryFrom<String> for Digest {
    type Error = ChecksumError;

    fn try_from(text: String) -> Result<Self, ChecksumError> {
        let text = text.trim();
        if text.starts_with("http://") || text.starts_with("https://") {
            Ok(Self::Listed(text.into()))
        } else {
            Checksum::parse(text).map(Self::Given)
        }
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        match digest {
            Digest::Given(checksum) => checksum.hex().into(),
            Digest::Listed(url) => url,
        }
    }
}
