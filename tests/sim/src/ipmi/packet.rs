//! RMCP and RMCP+ datagrams (IPMI 2.0, 13.6).

use super::crypto::Keys;

/// Version 1.0, no acknowledgement wanted, class IPMI.
const RMCP: [u8; 4] = [0x06, 0x00, 0xff, 0x07];
const NO_AUTHENTICATION: u8 = 0x00;
const RMCP_PLUS: u8 = 0x06;
const NEXT_HEADER: u8 = 0x07;

// Payload types. Each step of the handshake is answered with the next number.
pub const MESSAGE: u8 = 0x00;
pub const OPEN_SESSION: u8 = 0x10;
pub const RAKP_1: u8 = 0x12;
pub const RAKP_3: u8 = 0x14;
/// A message that is both encrypted and authenticated.
const SEALED_MESSAGE: u8 = 0xc0;
/// Likewise, of serial over LAN.
pub const SEALED_SERIAL: u8 = 0xc1;

pub enum Packet<'a> {
    /// A message outside a session in the format of IPMI 1.5, with which clients start.
    Legacy(&'a [u8]),
    Sessionless {
        kind: u8,
        payload: &'a [u8],
    },
    Sealed(Sealed<'a>),
}

pub struct Sealed<'a> {
    pub kind: u8,
    pub session: u32,
    pub sequence: u32,
    payload: &'a [u8],
    trailer: &'a [u8],
    /// Everything after the RMCP header.
    whole: &'a [u8],
}

pub fn parse(datagram: &[u8]) -> Option<Packet<'_>> {
    let whole = datagram.strip_prefix(&RMCP)?;
    match *whole {
        [NO_AUTHENTICATION, _, _, _, _, 0, 0, 0, 0, length, ref rest @ ..] => {
            rest.get(..length.into()).map(Packet::Legacy)
        }
        [RMCP_PLUS, kind, _, _, _, _, _, _, _, _, low, high, ref rest @ ..] => {
            let (payload, trailer) = rest.split_at_checked(u16::from_le_bytes([low, high]).into())?;
            match (u32_at(whole, 2)?, kind) {
                (0, _) => Some(Packet::Sessionless { kind, payload }),
                (session, SEALED_MESSAGE | SEALED_SERIAL) => Some(Packet::Sealed(Sealed {
                    kind,
                    session,
                    sequence: u32_at(whole, 6)?,
                    payload,
                    trailer,
                    whole,
                })),
                _ => None,
            }
        }
        _ => None,
    }
}

impl Sealed<'_> {
    /// The message, if the packet is intact and was made with these keys.
    pub fn open(&self, keys: &Keys) -> Option<Vec<u8>> {
        let (padding, code) =
            self.trailer.split_at(self.trailer.len().checked_sub(keys.suite.check_length())?);
        let signed = &self.whole[..self.whole.len() - code.len()];
        let [pad @ .., length, NEXT_HEADER] = padding else { return None };
        let intact =
            pad.len() == usize::from(*length) && signed.len().is_multiple_of(4) && keys.sign(signed) == code;
        intact.then(|| keys.decrypt(self.payload))?
    }
}

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    bytes.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
}

pub fn legacy(message: &[u8]) -> Vec<u8> {
    [&RMCP[..], &[NO_AUTHENTICATION], &[0; 8], &[message.len() as u8], message].concat()
}

pub fn sessionless(kind: u8, payload: &[u8]) -> Vec<u8> {
    frame(kind, 0, 0, payload)
}

pub fn seal(keys: &Keys, session: u32, sequence: u32, iv: [u8; 16], message: &[u8]) -> Vec<u8> {
    seal_as(SEALED_MESSAGE, keys, session, sequence, iv, message)
}

pub fn seal_as(kind: u8, keys: &Keys, session: u32, sequence: u32, iv: [u8; 16], message: &[u8]) -> Vec<u8> {
    let mut bytes = frame(kind, session, sequence, &keys.encrypt(iv, message));
    let pad = (bytes.len() + 2).wrapping_neg() % 4;
    bytes.extend(std::iter::repeat_n(0xff, pad).chain([pad as u8, NEXT_HEADER]));
    bytes.extend(keys.sign(&bytes[RMCP.len()..]));
    bytes
}

fn frame(kind: u8, session: u32, sequence: u32, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u16).to_le_bytes();
    [&RMCP[..], &[RMCP_PLUS, kind], &session.to_le_bytes(), &sequence.to_le_bytes(), &length, payload]
        .concat()
}
