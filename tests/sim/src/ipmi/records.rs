//! What the sensor repository and the event log have in common (IPMI 2.0, 31 and 33).

use super::{
    device::piece,
    message::{Code, Outcome, exactly},
};

pub const VERSION: u8 = 0x51;
const FIRST: [u8; 2] = [0x00; 2];
const LAST: [u8; 2] = [0xff; 2];

/// Starts with its id, in two bytes.
pub type Record = Vec<u8>;

#[derive(Default)]
pub struct Repository {
    /// The only valid one, or 0.
    reservation: u16,
}

impl Repository {
    /// `added` is the time of the newest record.
    pub fn info(records: &[Record], added: Option<u32>) -> Vec<u8> {
        const FREE_BYTES: u16 = 4096;
        const NEVER: u32 = u32::MAX;
        const CAN_RESERVE: u8 = 0x02;
        let sizes = [records.len() as u16, FREE_BYTES].map(u16::to_le_bytes);
        let times = [added.unwrap_or(NEVER), NEVER].map(u32::to_le_bytes);
        [&[VERSION], sizes.as_flattened(), times.as_flattened(), &[CAN_RESERVE]].concat()
    }

    pub fn reserve(&mut self) -> Vec<u8> {
        self.reservation = self.reservation.checked_add(1).unwrap_or(1);
        self.reservation.to_le_bytes().to_vec()
    }

    /// The id of the next record, and a piece of the one asked for.
    pub fn read(&self, records: &[Record], data: &[u8]) -> Outcome {
        let [low, high, id @ .., offset, count] = exactly::<6>(data)?;
        if offset != 0 && (self.reservation == 0 || self.reservation != u16::from_le_bytes([low, high])) {
            return Err(Code::RESERVATION_LOST);
        }
        let index = match id {
            FIRST => Some(0),
            LAST => records.len().checked_sub(1),
            _ => records.iter().position(|record| record.starts_with(&id)),
        };
        let rest = index.map(|index| &records[index..]).and_then(<[Record]>::split_first);
        let (record, later) = rest.ok_or(Code::NOT_PRESENT)?;
        let next = later.first().map_or(&LAST[..], |next| &next[..2]);
        Ok([next, piece(record, offset.into(), count)?].concat())
    }
}
