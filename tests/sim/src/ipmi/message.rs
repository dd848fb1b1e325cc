//! Requests, responses and completion codes (IPMI 2.0, 13.8 and 5.2), and privilege levels.

use crate::model::users::Role;

pub const BMC_ADDRESS: u8 = 0x20;

// Network functions.
pub const CHASSIS: u8 = 0x00;
pub const SENSOR: u8 = 0x04;
pub const APP: u8 = 0x06;
pub const STORAGE: u8 = 0x0a;
pub const TRANSPORT: u8 = 0x0c;

// Privilege levels.
pub const USER: u8 = 2;
pub const OPERATOR: u8 = 3;
pub const ADMINISTRATOR: u8 = 4;
pub const NO_ACCESS: u8 = 0x0f;

/// The highest privilege level of an account, or 0.
pub fn privilege(role: Role) -> u8 {
    match role {
        Role::None => 0,
        Role::ReadOnly => USER,
        Role::Operator => OPERATOR,
        Role::Administrator => ADMINISTRATOR,
    }
}

/// A response's data, or why there is none.
pub type Outcome<T = Vec<u8>> = Result<T, Code>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub u8);

impl Code {
    /// Of the commands that get and set numbered parameters.
    pub const UNKNOWN_PARAMETER: Self = Self(0x80);
    pub const UNKNOWN_COMMAND: Self = Self(0xc1);
    pub const RESERVATION_LOST: Self = Self(0xc5);
    pub const BAD_LENGTH: Self = Self(0xc7);
    pub const OUT_OF_RANGE: Self = Self(0xc9);
    pub const TOO_MANY_BYTES: Self = Self(0xca);
    pub const NOT_PRESENT: Self = Self(0xcb);
    pub const BAD_FIELD: Self = Self(0xcc);
    pub const NO_PRIVILEGE: Self = Self(0xd4);
    pub const WRONG_STATE: Self = Self(0xd5);
}

pub fn exactly<const N: usize>(data: &[u8]) -> Outcome<[u8; N]> {
    data.try_into().map_err(|_| Code::BAD_LENGTH)
}

pub fn checksum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum.wrapping_sub(*byte))
}

pub struct Request<'a> {
    pub function: u8,
    pub command: u8,
    pub data: &'a [u8],
    lun: u8,
    requester: u8,
    sequence_and_lun: u8,
}

impl<'a> Request<'a> {
    pub fn parse(message: &'a [u8]) -> Option<Self> {
        let [BMC_ADDRESS, target, _, requester, sequence_and_lun, command, ref data @ .., _] = *message
        else {
            return None;
        };
        let (function, lun) = (target >> 2, target & 3);
        // An odd function marks a response.
        (checksum(&message[..3]) == 0 && checksum(&message[3..]) == 0 && function & 1 == 0).then_some(Self {
            function,
            command,
            data,
            lun,
            requester,
            sequence_and_lun,
        })
    }

    pub fn respond(&self, outcome: Outcome) -> Vec<u8> {
        let (code, data) = outcome.map_or_else(|code| (code.0, Vec::new()), |data| (0, data));
        let head = [self.requester, ((self.function | 1) << 2) | (self.sequence_and_lun & 3)];
        let mut body = vec![BMC_ADDRESS, (self.sequence_and_lun & !3) | self.lun, self.command, code];
        body.extend(data);
        [&head[..], &[checksum(&head)], &body, &[checksum(&body)]].concat()
    }
}
