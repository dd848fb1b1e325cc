//! Sends one file.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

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

/// A transfer without socket or clock. After `new` and each `handle_*`, call [`Self::poll_transmit`].
///
/// Blocks are counted in 64 bits, and wrap to 0 only on the wire. Block 0 is the option acknowledgement.
pub struct Transfer {
    content: Arc<Vec<u8>>,
    options: Vec<u8>,
    block_size: u64,
    window: u64,
    unacknowledged: u64,
    unsent: u64,
    /// No block from this one on has been sent twice.
    repeated_below: u64,
    /// The block to send next, with the rest of the window.
    due: Option<u64>,
    retransmissions: u8,
    deadline: Instant,
    give_up: Instant,
}

impl Transfer {
    pub fn new(now: Instant, request: &ReadRequest, content: impl Into<Arc<Vec<u8>>>) -> Self {
        let content = content.into();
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
            repeated_below: 0,
            due: Some(first),
            retransmissions: 0,
            deadline: now + RETRANSMIT_AFTER,
            give_up: now + MAX_DURATION,
        }
    }

    /// Puts the packets that are due in `packets`, end to end, if there are any. All but the last have
    /// [`Self::packet_size`].
    pub fn poll_transmit(&mut self, packets: &mut Vec<u8>) -> bool {
        packets.clear();
        let Some(first) = self.due.take() else { return false };
        if first < self.unsent {
            self.repeated_below = self.unsent;
        }
        if self.unacknowledged == 0 {
            packets.extend([0, opcode::OPTION_ACK]);
            packets.extend(&self.options);
            self.unsent = 1;
            return true;
        }
        self.unsent = (self.unacknowledged + self.window).min(self.last_block() + 1);
        for block in first..self.unsent {
            let rest = &self.content[((block - 1) * self.block_size) as usize..];
            packets.extend([0, opcode::DATA]);
            packets.extend((block as u16).to_be_bytes());
            packets.extend(&rest[..rest.len().min(self.block_size as usize)]);
        }
        !packets.is_empty()
    }

    /// Where to cut what [`Self::poll_transmit`] has just given.
    pub fn packet_size(&self) -> usize {
        if self.unacknowledged == 0 { 2 + self.options.len() } else { 4 + self.block_size as usize }
    }

    pub fn handle_packet(&mut self, now: Instant, packet: &[u8]) -> Option<Ended> {
        let number = match *packet {
            [0, opcode::ACK, high, low, ..] => u16::from_be_bytes([high, low]),
            [0, opcode::ERROR, ..] => return Some(Ended::Aborted),
            _ => return None,
        };
        let block = self.unacknowledged + u64::from(number.wrapping_sub(self.unacknowledged as u16));
        if block >= self.unsent {
            // A client repeats its last acknowledgement when a window lacks its first block.
            if let Some(last) = self.unacknowledged.checked_sub(1)
                && number == last as u16
                && self.reports_loss(last)
            {
                self.due = Some(self.unacknowledged);
            }
            return None;
        }
        if block == self.last_block() {
            return Some(Ended::Complete);
        }
        self.unacknowledged = block + 1;
        self.due = Some(if self.reports_loss(block) { self.unacknowledged } else { self.unsent });
        self.retransmissions = 0;
        self.deadline = now + RETRANSMIT_AFTER;
        (now >= self.give_up).then_some(Ended::TimedOut)
    }

    /// An early acknowledgement means that the next block was lost (RFC 7440, 4), or that the client got a
    /// block twice. If that can be our doing, to go back would cause another such acknowledgement, and
    /// so on until the end of the file (RFC 1123, 4.2.3.1).
    fn reports_loss(&self, acknowledged: u64) -> bool {
        self.window > 1 && acknowledged >= self.repeated_below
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
        self.due = Some(self.unacknowledged);
        self.deadline = now + RETRANSMIT_AFTER;
        None
    }

    /// The short block that ends the file. It can be empty.
    fn last_block(&self) -> u64 {
        self.content.len() as u64 / self.block_size + 1
    }
}
