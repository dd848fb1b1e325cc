//! The architectures that hosts boot, and how their programs are told apart.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Arch {
    #[value(name = "x86_64", alias = "amd64")]
    X86_64,
    #[value(alias = "aarch64")]
    Arm64,
}

impl Arch {
    pub fn folder(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Arm64 => "arm64",
        }
    }

    /// Every host of a rack may fetch these at once, through firmware that is slow at it. An arm64 kernel
    /// is usually not compressed.
    pub fn max_kernel_and_ramdisk(self) -> usize {
        match self {
            Self::X86_64 => 40_000_000,
            Self::Arm64 => 120_000_000,
        }
    }

    pub fn of_efi_program(bytes: &[u8]) -> Option<Self> {
        let offset = u32::from_le_bytes(*bytes.strip_prefix(b"MZ")?.get(0x3a..)?.first_chunk()?);
        match bytes.get(usize::try_from(offset).ok()?..)?.strip_prefix(b"PE\0\0")? {
            [0x64, 0x86, ..] => Some(Self::X86_64),
            [0x64, 0xaa, ..] => Some(Self::Arm64),
            _ => None,
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::X86_64 => "x86-64",
            Self::Arm64 => "arm64",
        })
    }
}
