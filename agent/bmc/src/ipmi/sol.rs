//! A serial console: an IPMI session that carries the serial-over-LAN payload (15 and 24).

use std::{collections::VecDeque, net::SocketAddr, time::Duration};

use rackwright_protocol::bmc::Credentials;
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    commands,
    link::Link,
    packet::Response,
    serial::{Serial, Unacknowledged},
    session::Arrival,
};
use crate::Error;

/// Well under the 30 s after which some BMCs drop an idle session.
const KEEP_ALIVE: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(30);
const DEACTIVATION: Duration = Duration::from_secs(2);

#[derive(PartialEq, Eq)]
pub enum SolEvent {
    Output(Vec<u8>),
    /// The host took no input for seconds, so this many bytes were given up.
    Dropped(usize),
    /// Nothing that was written is still on its way.
    Idle,
}

/// End it with [`Sol::close`]; dropping it only makes an unawaited attempt.
pub struct Sol {
    link: Link,
    port: u16,
    /// `Some` while the payload is ours. Deactivating it otherwise would end somebody else's console.
    serial: Option<Serial>,
    events: VecDeque<SolEvent>,
    heard: Instant,
    next_keep_alive: Instant,
}

impl Sol {
    /// Logs in, at the cost of at most one failed authentication.
    pub async fn login(address: SocketAddr, credentials: &Credentials) -> Result<Self, Error> {
        let link = Box::pin(Link::open(address, None, credentials)).await?;
        let (port, now) = (address.port(), Instant::now());
        Ok(Self { link, port, serial: None, events: VecDeque::new(), heard: now, next_keep_alive: now })
    }

    /// Takes the serial port, unless another session has it.
    pub async fn activate(&mut self) -> Result<(), Error> {
        let data = activated(self.link.send(&commands::activate_sol()).await?)?;
        let [_, _, _, _, size_low, size_high, _, _, port_low, port_high, ..] = data[..] else {
            return Err(Error::Malformed("the answer to Activate Payload is cut short".into()));
        };
        let now = Instant::now();
        self.serial = Some(Serial::new(u16::from_le_bytes([size_low, size_high]).into(), now));
        (self.heard, self.next_keep_alive) = (now, now + KEEP_ALIVE);
        // Behind a port forward it names its own port, and some BMCs swap the bytes.
        let port = u16::from_le_bytes([port_low, port_high]);
        if ![self.port, 623].iter().any(|usual| [port, port.swap_bytes()].contains(usual)) {
            return Err(Error::Unsupported(format!(
                "it has serial over LAN on port {port} and not on that of IPMI"
            )));
        }
        Ok(())
    }

    /// Queues input, which [`Sol::next`] sends. Bound it by waiting for [`Sol::is_idle`].
    pub fn write(&mut self, bytes: &[u8]) {
        if let Some(serial) = &mut self.serial {
            serial.write(bytes);
        }
    }

    pub fn is_idle(&self) -> bool {
        self.events.is_empty() && self.serial.as_ref().is_none_or(|serial| serial.deadline().is_none())
    }

    /// Sends, acknowledges and keeps the session alive until there is news. Cancel-safe.
    pub async fn next(&mut self) -> Result<SolEvent, Error> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            let deadline = self.send_what_is_due()?;
            let Ok(arrival) = timeout_at(deadline, self.link.receive()).await else { continue };
            match arrival? {
                Some(Arrival::Serial(payload)) => self.take(&payload)?,
                Some(Arrival::Message) => self.heard = Instant::now(),
                None => {}
            }
        }
    }

    /// Returns when more is due.
    fn send_what_is_due(&mut self) -> Result<Instant, Error> {
        let deactivated = || Error::Busy("serial over LAN was deactivated, by it or another user".into());
        let (serial, now) = (self.serial.as_mut().ok_or_else(deactivated)?, Instant::now());
        if now >= self.heard + SILENCE {
            return Err(Error::Unreachable(format!("it has been silent for {} s", SILENCE.as_secs())));
        }
        let deaf = |Unacknowledged| Error::Unreachable("it does not acknowledge the console's input".into());
        if let Some(payload) = serial.transmit(now).map_err(deaf)? {
            self.link.post_serial(&payload);
        }
        if now >= self.next_keep_alive {
            self.next_keep_alive = now + KEEP_ALIVE;
            self.link.post(&commands::device_id());
        }
        Ok(serial.deadline().map_or(self.next_keep_alive, |due| due.min(self.next_keep_alive)))
    }

    fn take(&mut self, payload: &[u8]) -> Result<(), Error> {
        let serial = self.serial.as_mut().ok_or(Error::SessionLost)?;
        self.heard = Instant::now();
        let was_busy = serial.deadline().is_some();
        let received = serial.receive(payload, self.heard);
        if let Some(acknowledgement) = received.acknowledgement {
            self.link.post_serial(&acknowledgement);
        }
        self.events.extend((!received.output.is_empty()).then_some(SolEvent::Output(received.output)));
        self.events.extend((received.dropped > 0).then_some(SolEvent::Dropped(received.dropped)));
        self.events.extend((was_busy && serial.deadline().is_none()).then_some(SolEvent::Idle));
        if received.deactivated {
            self.serial = None;
        }
        Ok(())
    }

    /// Frees the serial port and the session's slot, if the BMC answers in time.
    pub async fn close(mut self) {
        if self.serial.take().is_some() {
            let _ = timeout(DEACTIVATION, self.link.send(&commands::deactivate_sol())).await;
        }
        self.link.close().await;
    }

    /// Drops the session and sends nothing, for an address that may no longer be contacted.
    pub fn abandon(mut self) {
        self.link.abandon();
    }
}

impl Drop for Sol {
    fn drop(&mut self) {
        // The link then closes the session, after which some BMCs would still hold the port.
        if self.serial.is_some() {
            self.link.post(&commands::deactivate_sol());
        }
    }
}

/// The completion codes of Activate Payload (24.1).
fn activated(response: Response) -> Result<Vec<u8>, Error> {
    match response.code {
        0x80 | 0x82 => Err(Error::Busy(
            "its serial console is in use by another session, which `ipmitool sol deactivate` ends".into(),
        )),
        0x81 => Err(Error::Refused(
            "serial over LAN is turned off, for the BMC or this account, so enable it".into(),
        )),
        0x83 => Err(Error::Unsupported("it cannot encrypt serial over LAN".into())),
        0xc1 | commands::INVALID_DATA => Err(Error::Unsupported("it has no serial over LAN".into())),
        _ => commands::accepted("Activate Payload", response),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_its_cause() {
        for (code, cause) in
            [(0x80, "in use"), (0x81, "turned off"), (0xc1, "no serial"), (0xd4, "privilege")]
        {
            let error = activated(Response { code, data: Vec::new() }).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
