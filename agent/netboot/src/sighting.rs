//! What a client has asked, and what came of it.

use std::{fmt, net::Ipv4Addr};

use crate::{dhcp::Ignored, tftp::Refusal};

/// It holds no text of the client's, and no token. A DHCP `file` is the boot file that the reply names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sighting {
    Offered {
        address: Ipv4Addr,
        file: Option<&'static str>,
    },
    Leased {
        address: Ipv4Addr,
        file: Option<&'static str>,
    },
    /// The answer to an INFORM.
    Informed,
    /// A NAK.
    Denied,
    /// By proxyDHCP.
    Directed {
        file: &'static str,
    },
    Ignored(Ignored),
    /// A whole iPXE binary.
    TftpSent(&'static str),
    TftpStalled(&'static str),
    TftpRefused(Refusal),
    /// An iPXE binary, for UEFI HTTP boot.
    Loader(&'static str),
    /// The script, which boots the local disk or something else.
    Script {
        disk: bool,
    },
    /// The installer's kernel or ramdisk.
    Installer(&'static str),
    /// The agent lacks this file.
    Missing(&'static str),
    HttpRefused,
}

impl fmt::Display for Sighting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let with =
            |file: Option<&str>| file.map_or("no boot file".into(), |file| format!("boot file {file}"));
        match *self {
            Self::Offered { address, file } => write!(out, "offered {address}, with {}", with(file)),
            Self::Leased { address, file } => write!(out, "leased {address}, with {}", with(file)),
            Self::Informed => out.write_str("sent the network's settings"),
            Self::Denied => out.write_str("denied a request for an address that is not its own"),
            Self::Directed { file } => write!(out, "named the boot file {file}, as a proxy"),
            Self::Ignored(why) => write!(out, "no answer, as {why}"),
            Self::TftpSent(file) => write!(out, "sent {file}"),
            Self::TftpStalled(file) => write!(out, "the transfer of {file} broke off"),
            Self::TftpRefused(why) => write!(out, "refused a request: {why}"),
            Self::Loader(file) | Self::Installer(file) => write!(out, "served {file}"),
            Self::Script { disk: true } => out.write_str("served the script that boots the local disk"),
            Self::Script { disk: false } => out.write_str("served the boot script"),
            Self::Missing(file) => write!(out, "the agent lacks {file}; run `lcmctl boot-assets build`"),
            Self::HttpRefused => out.write_str("refused a request for what the host may not boot now"),
        }
    }
}
