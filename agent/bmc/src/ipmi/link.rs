//! The socket and the timers.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use ipmi_rs_core::{
    app::auth::{ChannelAuthenticationCapabilities, GetChannelAuthenticationCapabilities, PrivilegeLevel},
    connection::{Channel, IpmiCommand, Message},
};
use rackwright_protocol::bmc::Credentials;
use tokio::{
    net::UdpSocket,
    time::{Instant, sleep_until, timeout_at},
};

use super::{
    commands::{self, Command},
    crypto::Suite,
    handshake::{self, Exchange, MAX_PASSWORD, MAX_USERNAME, Offer, OfferAnswer},
    packet::{self, Response},
    session::{Arrival, Session},
};
use crate::Error;

/// How many milliseconds to wait after each transmission of one request.
type Waits = &'static [u64];
pub const BRIEFLY: Waits = &[700, 1300];
pub const PATIENTLY: Waits = &[1000, 1000, 2000, 2000];
/// For a reset, and for RAKP 1: it names the user, and a BMC may count each copy as a failed login.
const ONCE: Waits = &[6000];

/// The least time from an answer to the next command. Small BMCs drop what comes back to back.
pub const PACE: Duration = Duration::from_millis(10);

pub struct Wire {
    socket: UdpSocket,
    address: SocketAddr,
}

impl Wire {
    pub async fn connect(address: SocketAddr) -> Result<Self, Error> {
        let any: IpAddr =
            if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let socket = UdpSocket::bind((any, 0)).await.map_err(|error| unreachable(address, &error))?;
        socket.connect(address).await.map_err(|error| unreachable(address, &error))?;
        Ok(Self { socket, address })
    }

    /// Needs no session and no credentials.
    pub async fn capabilities(&self, waits: Waits) -> Result<ChannelAuthenticationCapabilities, Error> {
        type Get = GetChannelAuthenticationCapabilities;
        let request = Message::from(Get::new(Channel::Current, PrivilegeLevel::Administrator));
        let packet = packet::sessionless(&packet::request(&request, 0));
        let read = |packet: &[u8]| packet::response(packet::open_sessionless(packet)?, &request, 0);
        let Some(response) = self.ask(waits, &packet, read).await? else {
            return Err(Error::Unreachable(format!(
                "{} does not answer IPMI, which may be turned off",
                self.address
            )));
        };
        let what = "Get Channel Authentication Capabilities";
        // A BMC that has only IPMI 1.5 may refuse the question about 2.0.
        let data = match response.code {
            commands::INVALID_DATA => None,
            _ => Some(commands::accepted(what, response)?),
        };
        let capabilities = data.and_then(|data| Get::parse_success_response(&data).ok());
        capabilities
            .filter(|capabilities| capabilities.ipmi2_connections_supported)
            .ok_or_else(|| Error::Unsupported("it speaks IPMI 1.5 but not 2.0".into()))
    }

    /// `None` if no answer comes.
    async fn ask<T>(
        &self,
        waits: Waits,
        packet: &[u8],
        mut read: impl FnMut(&[u8]) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        for wait in waits {
            if let Some(answer) = self.ask_once(*wait, packet, &mut read).await? {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    async fn ask_once<T>(
        &self,
        wait: u64,
        packet: &[u8],
        mut read: impl FnMut(&[u8]) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        self.socket.send(packet).await.map_err(|error| unreachable(self.address, &error))?;
        let deadline = Instant::now() + Duration::from_millis(wait);
        let mut buffer = vec![0; 512];
        while let Ok(received) = timeout_at(deadline, self.socket.recv(&mut buffer)).await {
            let length = received.map_err(|error| unreachable(self.address, &error))?;
            let answer = read(&buffer[..length]);
            // A stream of strays would keep the socket ready and the time-out from firing.
            if answer.is_some() || Instant::now() >= deadline {
                return Ok(answer);
            }
        }
        Ok(None)
    }

    /// Some BMCs ignore an offer that they dislike, so silence also leads to the next suite.
    async fn agree_on_suite(&self, known: Option<u8>) -> Result<(Offer, u32), Error> {
        let mut suites = [Suite::Sha256, Suite::Sha1];
        suites.sort_by_key(|suite| Some(suite.number()) != known);
        let mut all_declined = true;
        for (tag, suite) in (1..).zip(suites) {
            let waits =
                if suite == Suite::Sha256 && known != Some(suite.number()) { BRIEFLY } else { PATIENTLY };
            let offer = Offer { suite, tag, console_id: rand::random::<u32>().max(1) };
            match self.ask(waits, &offer.request(), |packet| offer.read_response(packet)).await? {
                Some(OfferAnswer::Taken { bmc_id }) => return Ok((offer, bmc_id)),
                Some(OfferAnswer::NoRoom) => return Err(handshake::no_room()),
                Some(OfferAnswer::Declined) => {}
                None => all_declined = false,
            }
        }
        Err(if all_declined {
            Error::Unsupported("it takes neither cipher suite 17 nor 3; enable one of them".into())
        } else {
            Error::Unreachable(format!("{} does not answer requests for an IPMI session", self.address))
        })
    }
}

fn unreachable(address: SocketAddr, error: &io::Error) -> Error {
    Error::Unreachable(format!("IPMI to {address} failed ({error})"))
}

/// A session on its socket.
pub struct Link {
    wire: Wire,
    /// `None` once it is lost or closed.
    session: Option<Session>,
    /// The number of the LAN channel, which users' rights are bound to.
    pub channel: u8,
    /// The managed system's GUID, as the handshake gave it.
    pub guid: [u8; 16],
    pub suite: Suite,
    answered: Instant,
}

impl Link {
    pub async fn open(
        address: SocketAddr,
        suite: Option<u8>,
        credentials: &Credentials,
    ) -> Result<Self, Error> {
        if credentials.username.len() > MAX_USERNAME || credentials.password.expose().len() > MAX_PASSWORD {
            return Err(Error::Refused(format!(
                "IPMI takes user names of at most {MAX_USERNAME} bytes and passwords of at most {MAX_PASSWORD}"
            )));
        }
        let wire = Wire::connect(address).await?;
        let channel = wire.capabilities(PATIENTLY).await?.channel_number & 0x0f;
        let (offer, bmc_id) = wire.agree_on_suite(suite).await?;

        let exchange = Exchange { offer, bmc_id, nonce: rand::random(), credentials };
        let agreement = match wire.ask(ONCE, &exchange.rakp_1(), |packet| exchange.read_rakp_2(packet)).await
        {
            Ok(Some(Ok(agreement))) => agreement,
            failure => {
                let _ = wire.socket.send(&exchange.abandon()).await;
                return Err(match failure {
                    Ok(Some(Err(error))) => error,
                    _ => Error::LoginUnanswered("RAKP 1 got no answer".into()),
                });
            }
        };

        // From here on the BMC may hold a session, which dropping `link` closes.
        let mut link = Self {
            wire,
            session: Some(agreement.session.clone()),
            channel,
            guid: agreement.guid,
            suite: offer.suite,
            answered: Instant::now(),
        };
        // RAKP 2 has shown the password to be right, so repeating RAKP 3 cannot fail a login.
        let read = |packet: &[u8]| exchange.read_rakp_4(&agreement, packet);
        let verdict = link.wire.ask(PATIENTLY, &agreement.rakp_3, read).await?;
        verdict
            .ok_or_else(|| Error::Unreachable("it fell silent at the end of the IPMI handshake".into()))??;

        match link.run(commands::raise_privilege()).await {
            Ok(_) => Ok(link),
            Err(Error::SessionLost) => {
                Err(Error::Unreachable("it does not answer in its new IPMI session".into()))
            }
            Err(error) => {
                link.close().await;
                Err(error)
            }
        }
    }

    /// The data of a successful response.
    pub async fn run(&mut self, command: Command) -> Result<Vec<u8>, Error> {
        commands::accepted(command.name, self.send(&command).await?)
    }

    /// As `run`, for a request that must not take effect twice.
    pub async fn run_once(&mut self, command: Command) -> Result<Vec<u8>, Error> {
        let response = self.exchange(&command.message, ONCE).await?;
        let silence = || Error::Unreachable(format!("no answer to {}", command.name));
        commands::accepted(command.name, response.ok_or_else(silence)?)
    }

    /// The response, whatever its completion code.
    pub async fn send(&mut self, command: &Command) -> Result<Response, Error> {
        if let Some(response) = self.exchange(&command.message, PATIENTLY).await? {
            return Ok(response);
        }
        // A BMC ignores a session that it has forgotten, but still answers outside of one.
        self.wire.capabilities(BRIEFLY).await?;
        self.hang_up();
        Err(Error::SessionLost)
    }

    async fn exchange(&mut self, request: &Message, waits: Waits) -> Result<Option<Response>, Error> {
        let session = self.session.as_mut().ok_or(Error::SessionLost)?;
        if self.answered.elapsed() < PACE {
            sleep_until(self.answered + PACE).await;
        }
        session.begin();
        for wait in waits {
            let packet = session.transmit(request, rand::random());
            let response =
                self.wire.ask_once(*wait, &packet, |packet| session.handle(request, packet)).await?;
            if response.is_some() {
                self.answered = Instant::now();
                return Ok(response);
            }
        }
        Ok(None)
    }

    /// Sends a request once, and waits for nothing.
    pub fn post(&mut self, command: &Command) {
        let Some(session) = &mut self.session else { return };
        session.begin();
        let _ = self.wire.socket.try_send(&session.transmit(&command.message, rand::random()));
    }

    /// A failure to send is a lost packet, which serial over LAN makes up for.
    pub fn post_serial(&mut self, payload: &[u8]) {
        let Some(session) = &mut self.session else { return };
        let _ = self.wire.socket.try_send(&session.transmit_serial(payload, rand::random()));
    }

    /// The next datagram, or `None` for a stray. Cancel-safe.
    pub async fn receive(&mut self) -> Result<Option<Arrival>, Error> {
        let session = self.session.as_mut().ok_or(Error::SessionLost)?;
        let mut buffer = [0; 1500];
        let received = self.wire.socket.recv(&mut buffer).await;
        let length = received.map_err(|error| unreachable(self.wire.address, &error))?;
        Ok(session.overhear(&buffer[..length]))
    }

    pub async fn close(&mut self) {
        let Some(session) = &self.session else { return };
        let _ = self.exchange(&commands::close_session(session.bmc_id).message, BRIEFLY).await;
        self.session = None;
    }

    pub fn abandon(&mut self) {
        self.session = None;
    }

    /// Closes without waiting for the answer.
    fn hang_up(&mut self) {
        let Some(mut session) = self.session.take() else { return };
        session.begin();
        let request = commands::close_session(session.bmc_id).message;
        let _ = self.wire.socket.try_send(&session.transmit(&request, rand::random()));
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.hang_up();
    }
}
