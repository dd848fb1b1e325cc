//! Stand-ins for the boot files. A host runs a download only if it is the expected one, byte for byte.

use std::{fs, io, path::Path};

use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asset {
    BiosLoader,
    UefiLoader,
    DiscLoader,
    Kernel,
    Initrd,
}

impl Asset {
    pub fn name(self) -> &'static str {
        match self {
            Self::BiosLoader => "undionly.kpxe",
            Self::UefiLoader => "snponly.efi",
            Self::DiscLoader => "systemd-boot.efi",
            Self::Kernel => "vmlinuz",
            Self::Initrd => "initrd",
        }
    }

    pub fn bytes(self) -> Vec<u8> {
        let length = match self {
            // Whole TFTP blocks, so that the transfer must end with an empty one.
            Self::BiosLoader => 8 * 512,
            Self::UefiLoader | Self::DiscLoader => 10_000,
            Self::Kernel => 40_000,
            Self::Initrd => 70_000,
        };
        noise(self.name(), length)
    }
}

/// Writes all of them to `dir/x86_64`.
pub fn write(dir: &Path) -> io::Result<()> {
    let dir = dir.join("x86_64");
    fs::create_dir_all(&dir)?;
    [Asset::BiosLoader, Asset::UefiLoader, Asset::DiscLoader, Asset::Kernel, Asset::Initrd]
        .into_iter()
        .try_for_each(|asset| fs::write(dir.join(asset.name()), asset.bytes()))
}

/// Incompressible bytes that depend on `seed` alone, whatever the version of a random number crate.
pub(crate) fn noise(seed: &str, length: usize) -> Vec<u8> {
    let digest = Sha256::digest(seed);
    let mut state = u64::from_le_bytes(std::array::from_fn(|i| digest[i])) | 1;
    let mut bytes = Vec::with_capacity(length + 8);
    while bytes.len() < length {
        // Marsaglia's xorshift64.
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        bytes.extend_from_slice(&state.to_le_bytes());
    }
    bytes.truncate(length);
    bytes
}
