//! A small BMC on this crate's framing and keys, for its tests and for `tests/fuzz`.

use super::{
    crypto::{Keys, Suite},
    packet,
};

pub const SUITE: Suite = Suite::Sha256;
pub const BMC_ID: u32 = 0x0a0b_0c0d;
pub const NONCE: [u8; 16] = [7; 16];
const GUID: [u8; 16] = *b"0123456789abcdef";
const SEALED_MESSAGE: u8 = 0xc0;
/// A compact sensor record.
const FAN: &[u8] = b"\x01\0\x51\x02\x20\x20\0\x09\0\0\0\0\x04\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\xc5Fan 1";

/// Holds one session at a time, and takes only suite 17.
#[derive(Default)]
pub struct Responder {
    password: Vec<u8>,
    console_id: [u8; 4],
    console_nonce: Vec<u8>,
    user: Vec<u8>,
    keys: Option<Keys>,
    sequence: u32,
}

impl Responder {
    pub fn new(password: &str) -> Self {
        Self { password: password.into(), ..Self::default() }
    }

    /// `edit` may change the answer to a command, which begins with its completion code.
    pub fn handle(&mut self, packet: &[u8], edit: impl FnOnce(&mut Vec<u8>)) -> Option<Vec<u8>> {
        if let Some(request) = packet::open_sessionless(packet) {
            return Some(packet::sessionless(&respond(request, edit)));
        }
        if packet[5] == SEALED_MESSAGE {
            let (_, request) = packet::unseal(self.keys.as_ref()?, BMC_ID, packet)?;
            return self.seal(SEALED_MESSAGE, &respond(&request, edit));
        }
        let (request, key, id) =
            (packet::open_plain(packet, packet[5])?, &self.password, BMC_ID.to_le_bytes());
        let rest = match packet[5] {
            0x10 if [request[12], request[20], request[28]] == SUITE.algorithms() => {
                self.console_id = request[4..8].try_into().ok()?;
                [&id, &request[8..32]].concat()
            }
            0x10 => return Some(packet::plain(0x11, &[request[0], 0x11])),
            0x12 => {
                self.console_nonce = request[8..24].to_vec();
                self.user = [&request[24..25], &request[27..]].concat();
                let code =
                    SUITE.hmac(key, &[&self.console_id, &id, &self.console_nonce, &NONCE, &GUID, &self.user]);
                [&NONCE[..], &GUID, &code].concat()
            }
            0x14 if request[8..] == SUITE.hmac(key, &[&NONCE, &self.console_id, &self.user]) => {
                let session_key = SUITE.hmac(key, &[&self.console_nonce, &NONCE, &self.user]);
                self.keys = Some(Keys::derive(SUITE, &session_key));
                SUITE.short_hmac(&session_key, &[&self.console_nonce, &id, &GUID])
            }
            _ => return None,
        };
        Some(packet::plain(packet[5] + 1, &[&[request[0], 0, 4, 0][..], &self.console_id, &rest].concat()))
    }

    pub fn seal(&mut self, kind: u8, payload: &[u8]) -> Option<Vec<u8>> {
        self.sequence += 1;
        Some(packet::seal_as(
            kind,
            self.keys.as_ref()?,
            u32::from_le_bytes(self.console_id),
            self.sequence,
            NONCE,
            payload,
        ))
    }
}

pub fn respond(request: &[u8], edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let (function, mut answer) = (request[1] | 4, usual(request));
    edit(&mut answer);
    let body = [vec![0x20, request[4], request[5]], answer].concat();
    let checksum = body.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte));
    [&[0x81, function, 0x7f_u8.wrapping_sub(function)][..], &body, &[checksum]].concat()
}

/// A powered host with a FRU, a slow fan, one event, two users, a console, a small buffer and DCMI.
fn usual(request: &[u8]) -> Vec<u8> {
    let piece = |whole: &[u8], offset: u8, count: u8| {
        Vec::from_iter(whole.iter().copied().skip(offset.into()).take(count.into()))
    };
    match (request[1] >> 2, request[5], &request[6..]) {
        (0x06, 0x01, _) => vec![0, 32, 1, 2, 0x15, 2, 0xbf, 0, 0, 0, 0, 0],
        (0x06, 0x37, _) => [&[0], &GUID[..]].concat(),
        (0x06, 0x38, _) => vec![0, 1, 0x80, 0x04, 0x02, 0, 0, 0, 0],
        (0x06, 0x3b, _) => vec![0, 4],
        (0x06, 0x3c | 0x43 | 0x45 | 0x47 | 0x49, _) | (0x00, 0x02 | 0x04 | 0x08, _) => vec![0],
        (0x06, 0x44, _) => vec![0, 3, 0x41, 1, 0x34],
        (0x06, 0x46, [2, ..]) => b"\0admin\0\0\0\0\0\0\0\0\0\0\0".into(),
        (0x06, 0x46, _) => vec![0; 17],
        (0x06, 0x48, _) => vec![0, 0, 0, 0, 0, 200, 0, 200, 0, 0x6f, 2, 0xff, 0xff],
        (0x0a, 0x10, _) => vec![0, 32, 0, 0],
        (0x0a, 0x11, &[_, offset, _, count, _]) => [vec![0, count], piece(&fru(), offset, count)].concat(),
        (0x0a, 0x22, _) => vec![0, 7, 0],
        (0x0a, 0x23, &[7, 0, _, _, offset, count @ ..=16, _]) => {
            [vec![0, 0xff, 0xff], piece(FAN, offset, count)].concat()
        }
        (0x0a, 0x23, _) => vec![0xca],
        (0x0a, 0x40, _) => vec![0, 0x51, 1, 0, 0, 1, 9, 0, 0, 0, 0, 0, 0, 0, 2],
        (0x0a, 0x43, _) => vec![0, 0xff, 0xff, 1, 0, 2, 9, 0, 0, 0, 0x20, 0, 4, 4, 9, 1, 0x52, 0, 0],
        (0x04, 0x2d, _) => vec![0, 0, 0xc0, 0xc1],
        (0x2c, 0x02, _) => vec![0, 0xdc, 0x2c, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x40],
        (0x00, 0x01, _) => vec![0, 1, 0, 0],
        _ => vec![0xc1],
    }
}

/// A header and a product area.
fn fru() -> Vec<u8> {
    let areas: [&[u8]; 2] =
        [b"\x01\0\0\0\x01\0\0", b"\x01\x03\0\xc4Acme\xc2M1\xc0\xc0\xc4S123\xc0\xc0\xc1\0\0"];
    areas.map(|area| [area, &[area.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte))]].concat()).concat()
}
