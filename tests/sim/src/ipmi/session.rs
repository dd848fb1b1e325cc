//! An established session: its sequence numbers, its privilege level and its memory of replies.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use super::{
    crypto::Keys,
    message::{ADMINISTRATOR, Code, Outcome, USER, exactly},
    packet,
};

/// IPMI 2.0, table 6-7.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long the same message under a new sequence number is a retry, not a new request.
const RETRY_WINDOW: Duration = Duration::from_secs(5);
/// Well under the 64 requests after which a client's own numbers come round again.
const REMEMBERED: usize = 8;
/// The window of sequence numbers (6.12.13).
const AHEAD: u32 = 15;
const BEHIND: u32 = 16;

pub struct Session {
    pub id: u32,
    pub keys: Keys,
    pub slot: u8,
    pub level: u8,
    pub deadline: Instant,
    console: u32,
    ceiling: u8,
    sent: u32,
    highest: Option<u32>,
    /// Bit `n` is set once `highest - n` has arrived.
    seen: u32,
    answered: VecDeque<Answered>,
}

struct Answered {
    sequence: u32,
    at: Instant,
    request: Vec<u8>,
    response: Vec<u8>,
}

pub enum Arrival {
    New,
    /// With the response that it had before.
    Repeat(Vec<u8>),
    OutOfSequence,
}

impl Session {
    pub fn new(id: u32, console: u32, keys: Keys, slot: u8, ceiling: u8, now: Instant) -> Self {
        Self {
            id,
            keys,
            slot,
            level: ceiling.min(USER),
            deadline: now + IDLE_TIMEOUT,
            console,
            ceiling,
            sent: 0,
            highest: None,
            seen: 0,
            answered: VecDeque::new(),
        }
    }

    /// Clients retry either with the very same datagram, or with the same message in a new one.
    pub fn arrive(&mut self, sequence: u32, request: &[u8], now: Instant) -> Arrival {
        let fresh = self.accept(sequence, now);
        let earlier = self.answered.iter_mut().rfind(|earlier| {
            earlier.request == request
                && if fresh { now < earlier.at + RETRY_WINDOW } else { earlier.sequence == sequence }
        });
        match earlier {
            Some(earlier) => {
                (earlier.sequence, earlier.at) = (sequence, now);
                Arrival::Repeat(earlier.response.clone())
            }
            None if fresh => Arrival::New,
            None => Arrival::OutOfSequence,
        }
    }

    /// Whether the sequence number is new and within the window. Only such a packet keeps the session alive.
    pub fn accept(&mut self, sequence: u32, now: Instant) -> bool {
        let fresh = self.take_number(sequence);
        if fresh {
            self.deadline = now + IDLE_TIMEOUT;
        }
        fresh
    }

    fn take_number(&mut self, sequence: u32) -> bool {
        let highest = self.highest.unwrap_or(sequence);
        match (sequence.wrapping_sub(highest), highest.wrapping_sub(sequence)) {
            _ if sequence == 0 => return false,
            (ahead @ 1..=AHEAD, _) => (self.highest, self.seen) = (Some(sequence), (self.seen << ahead) | 1),
            (_, behind @ 0..=BEHIND) if self.seen & (1 << behind) == 0 => {
                (self.highest, self.seen) = (Some(highest), self.seen | (1 << behind));
            }
            _ => return false,
        }
        true
    }

    pub fn remember(&mut self, sequence: u32, request: Vec<u8>, response: Vec<u8>, now: Instant) {
        if self.answered.len() == REMEMBERED {
            self.answered.pop_front();
        }
        self.answered.push_back(Answered { sequence, at: now, request, response });
    }

    pub fn seal(&mut self, iv: [u8; 16], response: &[u8]) -> Vec<u8> {
        self.sent = self.sent.checked_add(1).unwrap_or(1);
        packet::seal(&self.keys, self.console, self.sent, iv, response)
    }

    pub fn seal_serial(&mut self, iv: [u8; 16], payload: &[u8]) -> Vec<u8> {
        self.sent = self.sent.checked_add(1).unwrap_or(1);
        packet::seal_as(packet::SEALED_SERIAL, &self.keys, self.console, self.sent, iv, payload)
    }

    /// Set Session Privilege Level (22.18). `allowed` is the account's limit, which may have fallen.
    pub fn set_level(&mut self, allowed: u8, data: &[u8]) -> Outcome {
        const EXCEEDS_LIMIT: Code = Code(0x81);
        match exactly::<1>(data)?[0] & 0x0f {
            0 => {}
            level @ USER..=ADMINISTRATOR if level <= self.ceiling.min(allowed) => self.level = level,
            USER..=ADMINISTRATOR => return Err(EXCEEDS_LIMIT),
            _ => return Err(Code::BAD_FIELD),
        }
        Ok(vec![self.level])
    }
}
