//! Sends one file.

use std::time::{Duration, Instant};

use super::{ReadRequest, opcode};

const DEFAULT_BLOCK_SIZE: u64 = 512;
const RETRANSMIT_AFTER: Duration = Duration::from_secs(1);
const MAX_RETRANSMISSIONS: u8 = 6;
/// Ends a client that makes just enough progress to keep its slot.
const MAX_DURATION: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ended {
    Complete,
    /// UEFI does this at every boot, once it has learnt the size.
    Aborted,
    TimedOut,
}

/// A transfer without socket or clock. After `new` and each `handle_*`, drain [`Self::poll_transmit`].
///
/// Blocks are counted in 64 bits, and wrap to 0 only on the wire. Block 0 is the option acknowledgement.
pub struct Transfer {
    content: Vec<u8>,
    options: Vec<u8>,
    block_size: u64,
    window: u64,
    unacknowledged: u64,
    unsent: u64,
    retransmissions: u8,
    deadline: Instant,
    give_up: Instant,
}

impl Transfer {
    pub fn new(now: Instant, request: &ReadRequest, content: Vec<u8>) -> Self {
        let size = request.wants_size.then_some(content.len() as u64);
        let options: String =
            [("tsize", size), ("blksize", request.block_size), ("windowsize", request.window)]
                .into_iter()
                .filter_map(|(name, value)| Some(format!("{name}\0{}\0", value?)))
                .collect();
        let first = u64::from(options.is_empty());
        Self {
            content,
            options: options.into_bytes(),
            block_size: request.block_size.unwrap_or(DEFAULT_BLOCK_SIZE),
            window: request.window.unwrap_or(1),
            unacknowledged: first,
            unsent: first,
            retransmissions: 0,
            deadline: now + RETRANSMIT_AFTER,
            give_up: now + MAX_DURATION,
        }
    }

    /// Puts the next packet to send in `packet`, if there is one.
    pub fn poll_transmit(&mut self, packet: &mut Vec<u8>) -> bool {
        let window = if self.unacknowledged == 0 { 1 } else { self.window };
        let block = self.unsent;
        if block >= self.unacknowledged + window || block > self.last_block() {
            return false;
        }
        self.unsent += 1;
        packet.clear();
        if block == 0 {
            packet.extend([0, opcode::OPTION_ACK]);
            packet.extend(&self.options);
        } else {
            let rest = &self.content[((block - 1) * self.block_size) as usize..];
            packet.extend([0, opcode::DATA]);
            packet.extend((block as u16).to_be_bytes());
            packet.extend(&rest[..rest.len().min(self.block_size as usize)]);
        }
        true
    }

    pub fn handle_packet(&mut self, now: Instant, packet: &[u8]) -> Option<Ended> {
        let number = match *packet {
            [0, opcode::ACK, high, low, ..] => u16::from_be_bytes([high, low]),
            [0, opcode::ERROR, ..] => return Some(Ended::Aborted),
            _ => return None,
        };
        let block = self.unacknowledged + u64::from(number.wrapping_sub(self.unacknowledged as u16));
        // Answering duplicates would double the traffic (RFC 1123, 4.2.3.1).
        if block >= self.unsent {
            return None;
        }
        if block == self.last_block() {
            return Some(Ended::Complete);
        }
        // An acknowledgement from inside the window means that the next block was lost.
        (self.unacknowledged, self.unsent) = (block + 1, block + 1);
        self.retransmissions = 0;
        self.deadline = now + RETRANSMIT_AFTER;
        (now >= self.give_up).then_some(Ended::TimedOut)
    }

    /// When to call [`Self::handle_timeout`].
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub fn handle_timeout(&mut self, now: Instant) -> Option<Ended> {
        if now < self.deadline {
            return None;
        }
        if self.retransmissions == MAX_RETRANSMISSIONS {
            return Some(Ended::TimedOut);
        }
        self.retransmissions += 1;
        self.unsent = self.unacknowledged;
        self.deadline = now + RETRANSMIT_AFTER;
        None
    }

    /// The short block that ends the file. It can be empty.
    fn last_block(&self) -> u64 {
        self.content.len() as u64 / self.block_size + 1
    }
}
