//! Opening an RMCP+ session (13.17 to 13.23). Each `read_*` gives `None` for a packet that is not its answer.

use rackwright_protocol::bmc::Credentials;

use super::{
    crypto::{Keys, Suite, same_code},
    packet,
    session::Session,
};
use crate::Error;

const OPEN_REQUEST: u8 = 0x10;
const OPEN_RESPONSE: u8 = 0x11;
const RAKP_1: u8 = 0x12;
const RAKP_2: u8 = 0x13;
const RAKP_3: u8 = 0x14;
const RAKP_4: u8 = 0x15;

/// Administrator, with the user looked up by name alone.
const ROLE: u8 = 0x14;
const INVALID_INTEGRITY_CHECK: u8 = 0x0f;

pub const MAX_USERNAME: usize = 16;
pub const MAX_PASSWORD: usize = 20;

/// An offer of one cipher suite. It names no user, so repeating it costs no login.
#[derive(Clone, Copy)]
pub struct Offer {
    pub suite: Suite,
    pub console_id: u32,
    pub tag: u8,
}

pub enum OfferAnswer {
    Taken { bmc_id: u32 },
    NoRoom,
    Declined,
}

impl Offer {
    pub fn request(&self) -> Vec<u8> {
        let mut payload = [[self.tag, 0, 0, 0], self.console_id.to_le_bytes()].concat();
        for (kind, algorithm) in (0..).zip(self.suite.algorithms()) {
            payload.extend([kind, 0, 0, 8, algorithm, 0, 0, 0]);
        }
        packet::plain(OPEN_REQUEST, &payload)
    }

    pub fn read_response(&self, packet: &[u8]) -> Option<OfferAnswer> {
        Some(match self.read(packet, OPEN_RESPONSE)? {
            Ok(rest) => {
                let (bmc_id, chosen) = rest.split_first_chunk()?;
                // Anything but the offered algorithms would be a downgrade.
                if [*chosen.get(4)?, *chosen.get(12)?, *chosen.get(20)?] == self.suite.algorithms() {
                    OfferAnswer::Taken { bmc_id: u32::from_le_bytes(*bmc_id) }
                } else {
                    OfferAnswer::Declined
                }
            }
            Err(0x01 | 0x0b) => OfferAnswer::NoRoom,
            Err(_) => OfferAnswer::Declined,
        })
    }

    /// What follows the common head of an answer, or its status if that is bad. A refusal can end there.
    fn read<'p>(&self, packet: &'p [u8], payload_type: u8) -> Option<Result<&'p [u8], u8>> {
        match packet::open_plain(packet, payload_type)? {
            [tag, ..] if *tag != self.tag => None,
            [_, 0, _, _, rest @ ..] => rest.strip_prefix(&self.console_id.to_le_bytes()).map(Ok),
            [_, status @ 1..=0xff, ..] => Some(Err(*status)),
            _ => None,
        }
    }
}

/// The key exchange, once an offer is taken.
pub struct Exchange<'a> {
    pub offer: Offer,
    pub bmc_id: u32,
    pub nonce: [u8; 16],
    pub credentials: &'a Credentials,
}

/// The BMC has shown that it holds the same password.
pub struct Agreement {
    pub rakp_3: Vec<u8>,
    pub session: Session,
    pub guid: [u8; 16],
    rakp_4_code: Vec<u8>,
}

impl Exchange<'_> {
    pub fn rakp_1(&self) -> Vec<u8> {
        let name = self.credentials.username.as_bytes();
        let rest = [&self.nonce[..], &[ROLE, 0, 0, name.len() as u8], name].concat();
        self.message(RAKP_1, 0, &rest)
    }

    pub fn read_rakp_2(&self, packet: &[u8]) -> Option<Result<Agreement, Error>> {
        let rest = match self.offer.read(packet, RAKP_2)? {
            Ok(rest) => rest,
            Err(0x01 | 0x0b) => return Some(Err(no_room())),
            // The role is not allowed, or the name is unknown.
            Err(0x09 | 0x0a | 0x0c | 0x0d) => return Some(Err(Error::Rejected)),
            Err(status) => {
                return Some(Err(Error::LoginUnanswered(format!("RAKP 2 has status {status:#04x}"))));
            }
        };
        let (bmc_nonce, rest) = rest.split_first_chunk::<16>()?;
        let (guid, code) = rest.split_first_chunk::<16>()?;

        let suite = self.offer.suite;
        let password = self.credentials.password.expose().as_bytes();
        let name = self.credentials.username.as_bytes();
        let user = [&[ROLE, name.len() as u8], name].concat();
        let (console_id, bmc_id) = (self.offer.console_id.to_le_bytes(), self.bmc_id.to_le_bytes());

        let expected = suite.hmac(password, &[&console_id, &bmc_id, &self.nonce, bmc_nonce, guid, &user]);
        if !same_code(&expected, code.get(..expected.len())?) {
            return Some(Err(Error::Rejected));
        }
        let session_key = suite.hmac(password, &[&self.nonce, bmc_nonce, &user]);
        Some(Ok(Agreement {
            rakp_3: self.message(RAKP_3, 0, &suite.hmac(password, &[bmc_nonce, &console_id, &user])),
            session: Session::new(Keys::derive(suite, &session_key), self.offer.console_id, self.bmc_id),
            guid: *guid,
            rakp_4_code: suite.short_hmac(&session_key, &[&self.nonce, &bmc_id, guid]),
        }))
    }

    /// Frees the half-open session at the BMC.
    pub fn abandon(&self) -> Vec<u8> {
        self.message(RAKP_3, INVALID_INTEGRITY_CHECK, &[])
    }

    pub fn read_rakp_4(&self, agreement: &Agreement, packet: &[u8]) -> Option<Result<(), Error>> {
        let expected = &agreement.rakp_4_code;
        Some(match self.offer.read(packet, RAKP_4)? {
            Ok(code) if same_code(expected, code.get(..expected.len())?) => Ok(()),
            Ok(_) => Err(Error::Unsupported(
                "its session key differs, as it does when a BMC key (Kg) is set".into(),
            )),
            Err(0x01 | 0x0b) => Err(no_room()),
            // A repeated RAKP 3 finds the exchange over if the first RAKP 4 was lost.
            Err(0x02 | 0x08) => Err(Error::Busy("it dropped the session during the handshake".into())),
            Err(0x09 | 0x0a | 0x0d | INVALID_INTEGRITY_CHECK) => Err(Error::Rejected),
            Err(status) => Err(Error::LoginUnanswered(format!("RAKP 4 has status {status:#04x}"))),
        })
    }

    fn message(&self, payload_type: u8, status: u8, rest: &[u8]) -> Vec<u8> {
        packet::plain(
            payload_type,
            &[&[self.offer.tag, status, 0, 0], &self.bmc_id.to_le_bytes(), rest].concat(),
        )
    }
}

pub fn no_room() -> Error {
    Error::Busy("its table of IPMI sessions is full".into())
}
