//! An established session: its keys and sequence numbers.

use ipmi_rs_core::connection::Message;

use super::{
    crypto::Keys,
    packet::{self, Response},
};

#[derive(Clone)]
pub struct Session {
    keys: Keys,
    console_id: u32,
    pub bmc_id: u32,
    sent: u32,
    received: Option<u32>,
    tag: u8,
}

impl Session {
    pub fn new(keys: Keys, console_id: u32, bmc_id: u32) -> Self {
        Self { keys, console_id, bmc_id, sent: 0, received: None, tag: 0 }
    }

    /// Starts a new request, after which answers to earlier ones are ignored.
    pub fn begin(&mut self) {
        self.tag = (self.tag + 1) % 64;
    }

    /// A packet for the current request. A repeat keeps the tag, by which the BMC can tell it is one,
    /// but needs a new sequence number to get past the BMC's replay check.
    pub fn transmit(&mut self, request: &Message, iv: [u8; 16]) -> Vec<u8> {
        self.sent = self.sent.checked_add(1).unwrap_or(1);
        packet::seal(&self.keys, self.bmc_id, self.sent, iv, &packet::request(request, self.tag))
    }

    /// The answer to the current request, if the packet is that, authentic and newer than the last one.
    pub fn handle(&mut self, request: &Message, packet: &[u8]) -> Option<Response> {
        let (sequence, message) = packet::unseal(&self.keys, self.console_id, packet)?;
        // With one request at a time no window is needed: whatever is older answers an earlier request.
        if self.received.is_some_and(|last| sequence.wrapping_sub(last).cast_signed() <= 0) {
            return None;
        }
        let response = packet::response(&message, request, self.tag)?;
        self.received = Some(sequence);
        Some(response)
    }
}
