//! An established session: its keys and sequence numbers.

use ipmi_rs_core::connection::Message;

use super::{
    crypto::Keys,
    packet::{self, Response, SEALED_SERIAL},
};

#[derive(Clone)]
pub struct Session {
    keys: Keys,
    console_id: u32,
    pub bmc_id: u32,
    sent: u32,
    received: Option<u32>,
    received_serial: Option<u32>,
    tag: u8,
}

/// An authentic packet that no request waits for.
pub enum Arrival {
    Serial(Vec<u8>),
    Message,
}

impl Session {
    pub fn new(keys: Keys, console_id: u32, bmc_id: u32) -> Self {
        Self { keys, console_id, bmc_id, sent: 0, received: None, received_serial: None, tag: 0 }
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

    pub fn transmit_serial(&mut self, payload: &[u8], iv: [u8; 16]) -> Vec<u8> {
        self.sent = self.sent.checked_add(1).unwrap_or(1);
        packet::seal_as(SEALED_SERIAL, &self.keys, self.bmc_id, self.sent, iv, payload)
    }

    pub fn overhear(&mut self, packet: &[u8]) -> Option<Arrival> {
        let lead = |sequence: u32, last: Option<u32>| {
            last.map_or(1, |last| sequence.wrapping_sub(last).cast_signed())
        };
        if let Some((sequence, payload)) =
            packet::unseal_as(SEALED_SERIAL, &self.keys, self.console_id, packet)
        {
            // A BMC may repeat its last datagram as it is, and then needs the acknowledgement again.
            return (lead(sequence, self.received_serial) >= 0).then(|| {
                self.received_serial = Some(sequence);
                Arrival::Serial(payload)
            });
        }
        let (sequence, _) = packet::unseal(&self.keys, self.console_id, packet)?;
        (lead(sequence, self.received) > 0).then(|| {
            self.received = Some(sequence);
            Arrival::Message
        })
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
