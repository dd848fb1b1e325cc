//! The two byte streams of serial over LAN (15.9 to 15.11), with no socket or clock.
//!
//! A payload is its own number, the number that it acknowledges, how many of that one's bytes were
//! taken, flags and data. Each side has at most one unacknowledged payload.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

pub const HEADER: usize = 4;
/// The count of accepted bytes is one byte.
const MAX_DATA: usize = 255;
const DEACTIVATING: u8 = 0x10;

const RETRANSMIT: Duration = Duration::from_millis(700);
const MAX_TRANSMISSIONS: u8 = 12;
/// Before offering again what the BMC had no room for.
const PAUSE: Duration = Duration::from_millis(20);
const PAUSE_WHEN_FULL: Duration = Duration::from_millis(200);
/// Keys that a host has not taken by then must not reach whatever it runs later.
const STALE: Duration = Duration::from_secs(5);

pub struct Serial {
    /// The most bytes that the BMC takes in one payload.
    room: usize,
    /// Those in flight come first.
    unsent: VecDeque<u8>,
    number: u8,
    flight: Option<Flight>,
    due: Instant,
    refused_since: Option<Instant>,
    /// The number of the BMC's last payload, and how much of it was passed on.
    heard: (u8, usize),
}

struct Flight {
    length: usize,
    transmissions: u8,
}

#[derive(Debug, Default, PartialEq)]
pub struct Received {
    pub output: Vec<u8>,
    pub acknowledgement: Option<[u8; HEADER]>,
    /// How many bytes of input were given up.
    pub dropped: usize,
    pub deactivated: bool,
}

#[derive(Debug, PartialEq)]
pub struct Unacknowledged;

impl Serial {
    /// `payload_size` is what the BMC says that it takes.
    pub fn new(payload_size: usize, now: Instant) -> Self {
        Self {
            room: payload_size.saturating_sub(HEADER).clamp(1, MAX_DATA),
            unsent: VecDeque::new(),
            number: 0,
            flight: None,
            due: now,
            refused_since: None,
            heard: (0, 0),
        }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
    }

    /// When [`Self::transmit`] has something, or `None` once all input is dealt with.
    pub fn deadline(&self) -> Option<Instant> {
        (!self.unsent.is_empty()).then_some(self.due)
    }

    /// A repeat has the same number and bytes, so that the host gets them once.
    pub fn transmit(&mut self, now: Instant) -> Result<Option<Vec<u8>>, Unacknowledged> {
        if self.deadline().is_none_or(|due| now < due) {
            return Ok(None);
        }
        let flight = self.flight.get_or_insert_with(|| {
            self.number = self.number % 15 + 1;
            Flight { length: self.unsent.len().min(self.room), transmissions: 0 }
        });
        if flight.transmissions == MAX_TRANSMISSIONS {
            return Err(Unacknowledged);
        }
        flight.transmissions += 1;
        self.due = now + RETRANSMIT;
        let data = self.unsent.iter().copied().take(flight.length);
        Ok(Some([self.number, 0, 0, 0].into_iter().chain(data).collect()))
    }

    pub fn receive(&mut self, payload: &[u8], now: Instant) -> Received {
        let [number, acknowledged, accepted, flags, data @ ..] = payload else { return Received::default() };
        let mut received = Received { deactivated: flags & DEACTIVATING != 0, ..Received::default() };
        if let Some(flight) = self.flight.take_if(|_| acknowledged & 0x0f == self.number) {
            received.dropped = self.settle(flight.length, usize::from(*accepted), now);
        }
        let (number, data) = (number & 0x0f, &data[..data.len().min(MAX_DATA)]);
        if number != 0 {
            // Some BMCs add what has come meanwhile to a repeat.
            let known = if number == self.heard.0 { self.heard.1 } else { 0 };
            received.output = data.get(known..).unwrap_or_default().to_vec();
            received.acknowledgement = Some([0, number, data.len() as u8, 0]);
            self.heard = (number, known.max(data.len()));
        }
        received
    }

    /// The count says what was taken, with the flag of refusal or without. Returns what is dropped.
    fn settle(&mut self, offered: usize, accepted: usize, now: Instant) -> usize {
        self.unsent.drain(..accepted.min(offered));
        if accepted > 0 {
            (self.due, self.refused_since) = (if accepted < offered { now + PAUSE } else { now }, None);
            return 0;
        }
        self.due = now + PAUSE_WHEN_FULL;
        if now < *self.refused_since.get_or_insert(now) + STALE {
            return 0;
        }
        self.refused_since = None;
        std::mem::take(&mut self.unsent).len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NACK: u8 = 0x40;

    #[test]
    fn input_is_repeated_unchanged_and_the_rest_of_a_partial_accept_gets_a_new_number() {
        let now = Instant::now();
        let mut serial = Serial::new(HEADER + 4, now);
        serial.write(b"abc");
        assert_eq!(serial.transmit(now), Ok(Some(b"\x01\0\0\0abc".into())));
        serial.write(b"defg");
        serial.receive(&[0, 9, 3, 0], now);
        assert_eq!(serial.transmit(now), Ok(None));
        let now = now + RETRANSMIT;
        assert_eq!(serial.transmit(now), Ok(Some(b"\x01\0\0\0abc".into())));
        for _ in 0..2 {
            serial.receive(&[0, 1, 2, NACK], now);
        }
        assert_eq!(serial.transmit(now + PAUSE), Ok(Some(b"\x02\0\0\0cdef".into())));
        serial.receive(&[0, 2, 200, 0], now);
        assert_eq!(serial.transmit(now), Ok(Some(b"\x03\0\0\0g".into())));
        serial.receive(&[0, 3, 1, 0], now);
        assert_eq!(serial.deadline(), None);
    }

    #[test]
    fn output_is_passed_on_once_and_acknowledged_each_time() {
        let now = Instant::now();
        let mut serial = Serial::new(0, now);
        for (payload, output) in [
            (&b"\x01\0\0\0ab"[..], "ab"),
            (b"\x01\0\0\0ab", ""),
            (b"\x01\0\0\0abc", "c"),
            (b"\x01\0\0\0a", ""),
            (b"\x02\0\0\0ab", "ab"),
        ] {
            let received = serial.receive(payload, now);
            assert_eq!(received.output, output.as_bytes());
            assert_eq!(received.acknowledgement, Some([0, payload[0], payload.len() as u8 - 4, 0]));
        }
        assert_eq!(serial.receive(&[3, 0], now), Received::default());
        assert!(serial.receive(&[0, 0, 0, DEACTIVATING], now).deactivated);
    }

    #[test]
    fn input_that_is_refused_for_long_is_dropped_and_numbers_skip_zero() {
        let (began, mut numbers) = (Instant::now(), Vec::new());
        let mut serial = Serial::new(100, began);
        serial.write(b"reboot\r");
        while let Some(now) = serial.deadline() {
            let number = serial.transmit(now).unwrap().unwrap()[0];
            numbers.push(number);
            let dropped = serial.receive(&[0, number, 0, NACK], now).dropped;
            assert_eq!(dropped, if now < began + STALE { 0 } else { 7 });
        }
        assert_eq!(numbers[13..17], [14, 15, 1, 2]);
    }

    #[test]
    fn a_bmc_that_never_acknowledges_is_given_up() {
        let mut serial = Serial::new(100, Instant::now());
        serial.write(b"a");
        for _ in 0..MAX_TRANSMISSIONS {
            assert!(serial.transmit(serial.due).unwrap().is_some());
        }
        assert_eq!(serial.transmit(serial.due), Err(Unacknowledged));
    }
}
