//! Framing: RMCP, the session headers of IPMI 1.5 and 2.0 (13.6), and LAN messages (13.8).

use ipmi_rs_core::connection::Message;

use super::crypto::{Keys, same_code};

const RMCP: [u8; 4] = [0x06, 0x00, 0xff, 0x07];
const FORMAT_PLUS: u8 = 0x06;
/// An encrypted and authenticated IPMI message.
const SEALED_MESSAGE: u8 = 0xc0;
/// Likewise, of serial over LAN.
pub const SEALED_SERIAL: u8 = 0xc1;
const NEXT_HEADER: u8 = 0x07;
const BMC_ADDRESS: u8 = 0x20;
const CONSOLE_ADDRESS: u8 = 0x81;

pub struct Response {
    pub code: u8,
    pub data: Vec<u8>,
}

/// `tag` has six bits and comes back in the response.
pub fn request(message: &Message, tag: u8) -> Vec<u8> {
    let checksum = |bytes: &[u8]| bytes.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte));
    let head = [BMC_ADDRESS, message.netfn_raw() << 2];
    let body = [&[CONSOLE_ADDRESS, tag << 2, message.cmd()], message.data()].concat();
    [&head[..], &[checksum(&head)], &body, &[checksum(&body)]].concat()
}

/// The response in `bytes`, if it answers that request.
pub fn response(bytes: &[u8], request: &Message, tag: u8) -> Option<Response> {
    let [_, function, _, _, sequence, command, code, data @ .., _] = bytes else { return None };
    let sums_to_zero = |bytes: &[u8]| bytes.iter().fold(0u8, |sum, byte| sum.wrapping_add(*byte)) == 0;
    let matches = (function >> 2, sequence >> 2, *command) == (request.netfn_raw() | 1, tag, request.cmd());
    (matches && sums_to_zero(&bytes[..3]) && sums_to_zero(&bytes[3..]))
        .then(|| Response { code: *code, data: data.to_vec() })
}

/// A message outside any session, in the 1.5 format that every BMC understands.
pub fn sessionless(message: &[u8]) -> Vec<u8> {
    [&RMCP[..], &[0; 9], &[message.len() as u8], message].concat()
}

pub fn open_sessionless(packet: &[u8]) -> Option<&[u8]> {
    match session_part(packet)? {
        [0, _, _, _, _, _, _, _, _, length, rest @ ..] => rest.get(..usize::from(*length)),
        _ => open_plain(packet, 0),
    }
}

/// An unprotected payload of the handshake.
pub fn plain(payload_type: u8, payload: &[u8]) -> Vec<u8> {
    frame(payload_type, 0, 0, payload)
}

pub fn open_plain(packet: &[u8], payload_type: u8) -> Option<&[u8]> {
    Frame::parse(packet).filter(|frame| frame.payload_type == payload_type).map(|frame| frame.payload)
}

pub fn seal(keys: &Keys, session: u32, sequence: u32, iv: [u8; 16], message: &[u8]) -> Vec<u8> {
    seal_as(SEALED_MESSAGE, keys, session, sequence, iv, message)
}

pub fn seal_as(kind: u8, keys: &Keys, session: u32, sequence: u32, iv: [u8; 16], message: &[u8]) -> Vec<u8> {
    let mut packet = frame(kind, session, sequence, &keys.encrypt(iv, message));
    let padding = (4 - (packet.len() + 2) % 4) % 4;
    packet.extend(std::iter::repeat_n(0xff, padding).chain([padding as u8, NEXT_HEADER]));
    packet.extend(keys.sign(&packet[RMCP.len()..]));
    packet
}

/// The sequence number and message of a packet, if it is authentic and for that session.
pub fn unseal(keys: &Keys, session: u32, packet: &[u8]) -> Option<(u32, Vec<u8>)> {
    unseal_as(SEALED_MESSAGE, keys, session, packet)
}

pub fn unseal_as(kind: u8, keys: &Keys, session: u32, packet: &[u8]) -> Option<(u32, Vec<u8>)> {
    let (signed, code) = packet.split_at(packet.len().checked_sub(keys.suite.short_length())?);
    let frame = Frame::parse(signed)?;
    if (frame.payload_type, frame.session) != (kind, session)
        || !same_code(&keys.sign(session_part(signed)?), code)
    {
        return None;
    }
    Some((frame.sequence, keys.decrypt(frame.payload)?))
}

fn frame(payload_type: u8, session: u32, sequence: u32, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u16).to_le_bytes();
    [
        &RMCP[..],
        &[FORMAT_PLUS, payload_type],
        &session.to_le_bytes(),
        &sequence.to_le_bytes(),
        &length,
        payload,
    ]
    .concat()
}

fn session_part(packet: &[u8]) -> Option<&[u8]> {
    let [0x06, _, _, 0x07, rest @ ..] = packet else { return None };
    Some(rest)
}

struct Frame<'a> {
    payload_type: u8,
    session: u32,
    sequence: u32,
    payload: &'a [u8],
}

impl<'a> Frame<'a> {
    fn parse(packet: &'a [u8]) -> Option<Self> {
        let [FORMAT_PLUS, payload_type, rest @ ..] = session_part(packet)? else { return None };
        let (session, rest) = rest.split_first_chunk()?;
        let (sequence, rest) = rest.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        Some(Self {
            payload_type: *payload_type,
            session: u32::from_le_bytes(*session),
            sequence: u32::from_le_bytes(*sequence),
            payload: rest.get(..u16::from_le_bytes(*length).into())?,
        })
    }
}
