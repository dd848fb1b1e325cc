//! Serial over LAN (IPMI 2.0, 15 and 24), to a host that echoes every byte.

use std::collections::VecDeque;

use super::message::{Code, Outcome, exactly};

const SERIAL: u8 = 1;
const PAYLOAD_SIZE: u8 = 100;
const HEADER: usize = 4;
/// Less than a payload holds, so that clients meet partial accepts.
const BUFFER: usize = 64;
const NACK: u8 = 0x40;

/// The serial port, while a session has it.
pub struct Port {
    pub session: u32,
    /// The number of the client's last payload, and how much of it was taken.
    taken: (u8, u8),
    /// The bytes in flight come first.
    echo: VecDeque<u8>,
    number: u8,
    in_flight: usize,
}

/// Activate Payload.
pub fn activate(port: &mut Option<Port>, session: u32, data: &[u8]) -> Outcome {
    const ALREADY_ACTIVE: Code = Code(0x80);
    const MUST_BE_ENCRYPTED: Code = Code(0x84);
    let [SERIAL, 1, options, ..] = exactly::<6>(data)? else { return Err(Code::BAD_FIELD) };
    if options & 0xc0 != 0xc0 {
        return Err(MUST_BE_ENCRYPTED);
    }
    if port.is_some() {
        return Err(ALREADY_ACTIVE);
    }
    *port = Some(Port { session, taken: (0, 0), echo: VecDeque::new(), number: 0, in_flight: 0 });
    let [low, high] = 623u16.to_le_bytes();
    Ok(vec![0, 0, 0, 0, PAYLOAD_SIZE, 0, PAYLOAD_SIZE, 0, low, high, 0xff, 0xff])
}

/// Deactivate Payload, which any session may ask for.
pub fn deactivate(port: &mut Option<Port>, data: &[u8]) -> Outcome {
    const NOT_ACTIVE: Code = Code(0x80);
    let [SERIAL, 1, ..] = exactly::<6>(data)? else { return Err(Code::BAD_FIELD) };
    port.take().map(|_| Vec::new()).ok_or(NOT_ACTIVE)
}

impl Port {
    /// The reply, which acknowledges and carries output at once. Lost output is repeated in the next.
    pub fn exchange(&mut self, payload: &[u8]) -> Option<Vec<u8>> {
        let ([number, acknowledged, accepted, _], data) = payload.split_first_chunk::<HEADER>()?;
        if *acknowledged == self.number {
            self.echo.drain(..std::mem::take(&mut self.in_flight).min(usize::from(*accepted)));
        }
        if *number != 0 && *number != self.taken.0 {
            let count = data.len().min(BUFFER - self.echo.len());
            self.echo.extend(&data[..count]);
            self.taken = (*number, count as u8);
        }
        if self.in_flight == 0 && !self.echo.is_empty() {
            (self.number, self.in_flight) = (self.number % 15 + 1, self.echo.len());
        } else if *number == 0 {
            return None;
        }
        let own = if self.in_flight == 0 { 0 } else { self.number };
        let taken = if *number == 0 { 0 } else { self.taken.1 };
        let flags = if taken == 0 && !data.is_empty() { NACK } else { 0 };
        let output = self.echo.iter().copied().take(self.in_flight);
        Some([own, *number, taken, flags].into_iter().chain(output).collect())
    }
}
