//! Reads the packet that starts a transfer.

use super::opcode;
use crate::assets::IPXE;

/// The most that fits an Ethernet frame; boot ROMs reassemble fragments badly.
const MAX_BLOCK_SIZE: u64 = 1468;
/// A whole window has to fit one send of 64 KiB.
const MAX_WINDOW: u64 = 32;

/// A request for one of our files, with the options that we accept, lowered to our limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadRequest {
    pub file: &'static str,
    pub(super) block_size: Option<u64>,
    pub(super) window: Option<u64>,
    pub(super) wants_size: bool,
}

/// The text goes to the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("no such file")]
    NotFound,
    #[error("not admitted")]
    NotAdmitted,
    #[error("read-only")]
    ReadOnly,
    #[error("not an octet-mode request")]
    Malformed,
}

impl Refusal {
    pub fn to_packet(self) -> Vec<u8> {
        let code = match self {
            Self::NotFound => 1,
            Self::NotAdmitted | Self::ReadOnly => 2,
            Self::Malformed => 4,
        };
        [&[0, opcode::ERROR, 0, code], self.to_string().as_bytes(), &[0]].concat()
    }
}

impl ReadRequest {
    /// `None` for a packet that is no request. Answering those could start an endless exchange of errors.
    pub fn parse(packet: &[u8]) -> Option<Result<Self, Refusal>> {
        match packet {
            [0, opcode::READ, body @ ..] => Some(Self::parse_body(body)),
            [0, opcode::WRITE, ..] => Some(Err(Refusal::ReadOnly)),
            _ => None,
        }
    }

    fn parse_body(body: &[u8]) -> Result<Self, Refusal> {
        let mut fields = body.split(|byte| *byte == 0);
        let name = fields.next().unwrap_or_default();
        if !fields.next().is_some_and(|mode| mode.eq_ignore_ascii_case(b"octet")) {
            return Err(Refusal::Malformed);
        }
        let name = name.strip_prefix(b"/").unwrap_or(name);
        let file = IPXE.into_iter().find(|file| file.as_bytes() == name);
        let file = file.ok_or(Refusal::NotFound)?;

        let mut request = Self { file, block_size: None, window: None, wants_size: false };
        while let (Some(option), Some(value)) = (fields.next(), fields.next()) {
            let value = str::from_utf8(value).ok().and_then(|value| value.parse::<u64>().ok());
            match (option.to_ascii_lowercase().as_slice(), value) {
                (b"blksize", Some(size @ 8..)) => request.block_size = Some(size.min(MAX_BLOCK_SIZE)),
                (b"windowsize", Some(window @ 1..)) => request.window = Some(window.min(MAX_WINDOW)),
                (b"tsize", _) => request.wants_size = true,
                // RFC 2347: an option that is left out of the answer is off.
                _ => {}
            }
        }
        Ok(request)
    }
}
