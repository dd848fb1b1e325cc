//! Recognises boot firmware, and chooses what it loads next.

use rackwright_protocol::{Uuid, bmc::BootMode};

use super::{Ignored, Request, option};
use crate::assets;

/// The features that iPXE lists in option 175.
const HTTP: u8 = 19;
const BZIMAGE: u8 = 24;
const EFI: u8 = 36;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// An iPXE binary, by TFTP.
    Ipxe(&'static str),
    Script,
}

fn is_ipxe(request: &Request) -> bool {
    // iPXE leaves out the length prefix of RFC 3004, which a relay may restore.
    matches!(request.options.get(option::USER_CLASS), Some(b"iPXE" | b"\x04iPXE"))
}

pub(super) fn is_firmware(request: &Request) -> bool {
    let class = request.options.get(option::VENDOR_CLASS).unwrap_or_default();
    class.starts_with(b"PXEClient")
        || class.starts_with(b"HTTPClient")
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

/// `None` for a client that is not booting.
pub(super) fn next_stage(request: &Request) -> Result<Option<Stage>, Ignored> {
    if !is_firmware(request) {
        return Ok(None);
    }
    // ROMs from before option 93 are all BIOS.
    let architectures = request.options.get(option::ARCHITECTURE).unwrap_or(&[0, 0]).as_chunks().0;
    let mut architectures = architectures.iter().map(|pair| u16::from_be_bytes(*pair)).peekable();
    let first = *architectures.peek().ok_or(Ignored::Malformed("option 93 is empty"))?;
    let (mode, kernel_format) = architectures
        .find_map(|architecture| match architecture {
            0 => Some((BootMode::Legacy, BZIMAGE)),
            7 | 9 => Some((BootMode::Uefi, EFI)),
            _ => None,
        })
        .ok_or(Ignored::UnsupportedFirmware(first))?;

    // An iPXE in a NIC's flash may be too small a build to run the script. Ours has these features, so
    // loading it does not loop.
    let lacks = |feature| request.options.nested(option::IPXE, feature).is_none();
    let stunted = request.options.get(option::IPXE).is_some() && (lacks(HTTP) || lacks(kernel_format));
    Ok(Some(if is_ipxe(request) && !stunted { Stage::Script } else { Stage::Ipxe(assets::ipxe(rackwright_protocol::boot::Arch::X86_64, mode)) }))
}
