//! Recognises boot firmware, and chooses what it loads next.

use std::collections::HashMap;

use rackwright_protocol::{Mac, UnixTime, Uuid, bmc::BootMode, boot::Arch};

use super::{Ignored, Request, option};
use crate::assets;

pub(super) const PXE_CLIENT: &[u8] = b"PXEClient";
pub(super) const HTTP_CLIENT: &[u8] = b"HTTPClient";

/// The features that iPXE lists in option 175.
const HTTP: u8 = 19;
const BZIMAGE: u8 = 24;
const EFI: u8 = 36;

/// How often in a row an iPXE is sent to load ours, each time within `CHAIN_SECONDS` of the last.
const MAX_CHAIN: u8 = 3;
const CHAIN_SECONDS: u64 = 120;
const MAX_CHAINING_HOSTS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// An iPXE binary, by TFTP.
    Tftp(&'static str),
    /// The same for UEFI HTTP boot.
    Http(&'static str),
    Script,
}

fn vendor_class<'a>(request: &'a Request) -> &'a [u8] {
    request.options.get(option::VENDOR_CLASS).unwrap_or_default()
}

fn has_user_class(request: &Request, name: &[u8; 4]) -> bool {
    // iPXE leaves out the length prefix of RFC 3004, which a relay may restore.
    let class = request.options.get(option::USER_CLASS).unwrap_or_default();
    class.strip_prefix(&[4]).unwrap_or(class) == name
}

/// A custom build may have another user class, but it still lists its features.
pub(super) fn is_ipxe(request: &Request) -> bool {
    has_user_class(request, b"iPXE")
        || (request.options.get(option::IPXE).is_some() && vendor_class(request).starts_with(PXE_CLIENT))
}

pub(super) fn is_firmware(request: &Request) -> bool {
    let class = vendor_class(request);
    class.starts_with(PXE_CLIENT)
        || class.starts_with(HTTP_CLIENT)
        || is_ipxe(request)
        || request.options.get(option::ARCHITECTURE).is_some()
}

/// The firmware's UUID: in SMBIOS's mixed-endian order, which most use, and then as sent.
pub(super) fn uuids(request: &Request) -> Option<[Uuid; 2]> {
    let [0, bytes @ ..] = request.options.get(option::MACHINE_ID)? else { return None };
    let bytes: [u8; 16] = bytes.try_into().ok()?;
    let meaningful = is_firmware(request) && bytes != [0; 16] && bytes != [0xff; 16];
    meaningful.then(|| [Uuid::from_bytes_le(bytes), Uuid::from_bytes(bytes)])
}

/// The first architecture that we can boot, and whether it is an HTTP variant.
fn platform(request: &Request) -> Result<(Arch, BootMode, bool), Ignored> {
    // As in `PXEClient:Arch:00007:UNDI:003000`. ROMs from before both are all BIOS.
    let digits = vendor_class(request).split(|byte| *byte == b':').nth(2);
    let in_class = digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
    let fallback = in_class.unwrap_or(0u16).to_be_bytes();
    let listed = request.options.get(option::ARCHITECTURE).unwrap_or(&fallback).as_chunks().0;
    let mut architectures = listed.iter().map(|pair| u16::from_be_bytes(*pair)).peekable();
    let first = *architectures.peek().ok_or(Ignored::Malformed("option 93 is empty"))?;
    let by_http = vendor_class(request).starts_with(HTTP_CLIENT);
    architectures
        .find_map(|architecture| match architecture {
            0 if !by_http => Some((Arch::X86_64, BootMode::Legacy, false)),
            7 | 9 => Some((Arch::X86_64, BootMode::Uefi, by_http)),
            11 => Some((Arch::Arm64, BootMode::Uefi, by_http)),
            16 => Some((Arch::X86_64, BootMode::Uefi, true)),
            19 => Some((Arch::Arm64, BootMode::Uefi, true)),
            _ => None,
        })
        .ok_or(Ignored::UnsupportedFirmware(first))
}

/// The hosts whose own iPXE was sent to load ours.
#[derive(Default)]
pub(super) struct Chains(HashMap<Mac, Chain>);

struct Chain {
    xid: u32,
    length: u8,
    expires: UnixTime,
}

impl Chains {
    /// `None` for a client that is not booting.
    pub fn next_stage(&mut self, now: UnixTime, request: &Request) -> Result<Option<Stage>, Ignored> {
        if !is_firmware(request) {
            return Ok(None);
        }
        let (arch, mode, by_http) = platform(request)?;
        let binary = assets::ipxe(arch, mode);
        if !is_ipxe(request) {
            return Ok(Some(if by_http { Stage::Http(binary) } else { Stage::Tftp(binary) }));
        }

        // An iPXE in a NIC's flash may be too small a build to run the script, and gPXE is too old.
        let lacks = |feature| request.options.nested(option::IPXE, feature).is_none();
        let kernel_format = if mode == BootMode::Legacy { BZIMAGE } else { EFI };
        let stunted = request.options.get(option::IPXE).is_some() && (lacks(HTTP) || lacks(kernel_format));
        if !stunted && !has_user_class(request, b"gPXE") {
            self.0.remove(&request.mac);
            return Ok(Some(Stage::Script));
        }
        Ok(Some(if self.lengthen(now, request) > MAX_CHAIN { Stage::Script } else { Stage::Tftp(binary) }))
    }

    /// If the iPXE among the assets is itself too small, it would load itself for ever.
    fn lengthen(&mut self, now: UnixTime, request: &Request) -> u8 {
        if self.0.len() >= MAX_CHAINING_HOSTS {
            self.0.clear();
        }
        let chain = self.0.entry(request.mac).or_insert(Chain { xid: request.xid, length: 0, expires: 0 });
        if chain.expires <= now {
            chain.length = 0;
        }
        if (chain.length == 0 || chain.xid != request.xid) && chain.length <= MAX_CHAIN {
            *chain = Chain { xid: request.xid, length: chain.length + 1, expires: now + CHAIN_SECONDS };
        }
        chain.length
    }
}
