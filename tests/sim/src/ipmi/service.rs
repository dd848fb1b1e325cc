//! The service, as a function from a datagram, the time and a [`Server`] to a reply.

use std::{net::SocketAddr, time::Instant};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{
    channel,
    commands::Controller,
    handshake::{self, Handshake, Proposal, Refusal},
    message::{ADMINISTRATOR, APP, Code, Outcome, Request, USER, privilege},
    mishaps::Mishaps,
    packet::{self, MESSAGE, OPEN_SESSION, Packet, RAKP_1, RAKP_3, SEALED_SERIAL, Sealed},
    session::{Arrival, Session},
    sol::{self, Port},
};
use crate::model::{
    Server,
    ipmi::{HANDSHAKE, command_name},
};

/// Whatever the profile says: Get Channel Info counts sessions in six bits.
const MAX_SESSIONS: usize = 63;
/// Finished ones included, which stay a while to answer repeats.
const MAX_HANDSHAKES: usize = 2 * MAX_SESSIONS;

/// What a BMC forgets when it restarts.
pub struct Service {
    controller: Controller,
    /// Oldest first.
    handshakes: Vec<Handshake>,
    sessions: Vec<Session>,
    serial: Option<Port>,
    mishaps: Mishaps,
    random: StdRng,
}

impl Service {
    pub fn new(seed: u64) -> Self {
        let random = StdRng::seed_from_u64(seed);
        Self {
            controller: Controller::default(),
            handshakes: Vec::new(),
            sessions: Vec::new(),
            serial: None,
            mishaps: Mishaps::default(),
            random,
        }
    }

    /// When to call [`Self::handle_timeout`]. `None` at rest.
    pub fn deadline(&self) -> Option<Instant> {
        let handshakes = self.handshakes.iter().map(|handshake| handshake.deadline);
        let sessions = self.sessions.iter().map(|session| session.deadline);
        handshakes
            .chain(sessions)
            .chain(self.controller.chassis.deadline())
            .chain(self.mishaps.deadline())
            .min()
    }

    /// A reply that was held back, and is due.
    pub fn poll_transmit(&mut self, now: Instant) -> Option<(SocketAddr, Vec<u8>)> {
        self.mishaps.poll_transmit(now)
    }

    pub fn handle_timeout(&mut self, server: &mut Server, now: Instant) {
        for mut handshake in self.handshakes.extract_if(.., |handshake| handshake.deadline <= now) {
            handshake.abandon(server);
        }
        self.sessions.retain(|session| {
            now < session.deadline
                && server.users.accounts.get(&session.slot).is_some_and(|account| account.enabled)
        });
        self.serial.take_if(|port| self.sessions.iter().all(|session| session.id != port.session));
        self.controller.chassis.handle_timeout(server, now);
        self.mishaps.handle_timeout(server, now);
        self.count_sessions(server);
    }

    /// `None` means silence, which is all that a damaged or unauthentic packet gets.
    pub fn handle(
        &mut self,
        server: &mut Server,
        peer: SocketAddr,
        datagram: &[u8],
        now: Instant,
    ) -> Option<Vec<u8>> {
        self.handle_timeout(server, now);
        if self.mishaps.holds(peer) || server.is_blocked(peer.ip()) {
            return None;
        }
        let reply = match packet::parse(datagram)? {
            Packet::Legacy(message) => {
                self.outside_session(server, message).map(|reply| packet::legacy(&reply))
            }
            Packet::Sessionless { kind: MESSAGE, payload } => {
                self.outside_session(server, payload).map(|reply| packet::sessionless(MESSAGE, &reply))
            }
            Packet::Sessionless { kind: kind @ (OPEN_SESSION | RAKP_1 | RAKP_3), payload } => {
                self.step(server, peer, kind, payload, now).map(|reply| packet::sessionless(kind + 1, &reply))
            }
            Packet::Sessionless { .. } => None,
            Packet::Sealed(sealed) => self.in_session(server, &sealed, now),
        };
        self.count_sessions(server);
        self.mishaps.depart(server, peer, reply, now)
    }

    /// The port closes, and everything that was open ends with it.
    pub fn stop(&mut self, server: &mut Server) {
        self.handshakes.drain(..).for_each(|mut handshake| handshake.abandon(server));
        self.sessions.clear();
        self.mishaps.stop(server);
        server.ipmi.boot_timer_disabled = false;
        self.count_sessions(server);
    }

    fn count_sessions(&self, server: &mut Server) {
        server.ipmi_sessions = self.sessions.len();
    }

    fn outside_session(&mut self, server: &mut Server, message: &[u8]) -> Option<Vec<u8>> {
        let request = Request::parse(message)?;
        let admitted =
            self.mishaps.arrive(server, command_name(request.function, request.command), request.data)?;
        let outcome = channel::before_login(server, &request).unwrap_or(Err(Code::NO_PRIVILEGE));
        Some(request.respond(admitted.map_err(Code).and(outcome)))
    }

    fn step(
        &mut self,
        server: &mut Server,
        peer: SocketAddr,
        kind: u8,
        payload: &[u8],
        now: Instant,
    ) -> Option<Vec<u8>> {
        let (tag, id) = (*payload.first()?, handshake::session_id(payload)?);
        let name = HANDSHAKE[usize::from(kind - OPEN_SESSION) / 2];
        if let Err(status) = self.mishaps.arrive(server, name, payload)? {
            let known = self.handshakes.iter().find(|handshake| kind != OPEN_SESSION && handshake.id == id);
            let console = known.map_or(id, |handshake| handshake.proposal.console);
            return Some([[tag, status, 0, 0], console.to_le_bytes()].concat());
        }
        let reply = match kind {
            OPEN_SESSION => self.open(server, peer, payload, now),
            _ => self.rakp(server, kind, payload, now),
        };
        if self.mishaps.loses_retries() {
            // Without its handshake, a retry gets no answer. A session that it made stays.
            let made = |handshake: &mut Handshake| handshake.proposal.peer == peer;
            self.handshakes.extract_if(.., made).for_each(|mut handshake| handshake.abandon(server));
        }
        reply
    }

    fn open(
        &mut self,
        server: &mut Server,
        peer: SocketAddr,
        payload: &[u8],
        now: Instant,
    ) -> Option<Vec<u8>> {
        let (tag, console) = (*payload.first()?, handshake::session_id(payload)?);
        let refuse = |refusal| Some(handshake::reply(tag, console, Err(refusal)));
        server.ipmi.tried(handshake::suite_number(payload));
        let proposal = match Proposal::parse(server, peer, console, payload) {
            Ok(proposal) => proposal,
            Err(refusal) => return refuse(refusal),
        };
        if let Some(same) = self.handshakes.iter_mut().find(|old| old.is_fresh() && old.proposal == proposal)
        {
            same.deadline = now + handshake::TIMEOUT;
            return Some(same.accept(tag));
        }
        let unfinished = self.handshakes.iter().filter(|handshake| !handshake.is_over()).count();
        if self.sessions.len() + unfinished >= server.profile.max_sessions.min(MAX_SESSIONS) {
            return refuse(Refusal::NoResources);
        }
        if self.handshakes.len() >= MAX_HANDSHAKES {
            self.handshakes.remove(self.handshakes.iter().position(Handshake::is_over)?);
        }
        let id = std::iter::repeat_with(|| self.random.random_range(1..=u32::MAX)).find(|id| {
            self.handshakes.iter().all(|old| old.id != *id) && self.sessions.iter().all(|old| old.id != *id)
        })?;
        let handshake = Handshake::new(id, proposal, now);
        let reply = handshake.accept(tag);
        self.handshakes.push(handshake);
        Some(reply)
    }

    fn rakp(&mut self, server: &mut Server, kind: u8, payload: &[u8], now: Instant) -> Option<Vec<u8>> {
        let id = handshake::session_id(payload)?;
        let others = self.handshakes.iter().filter(|other| other.id != id);
        let guesses: Vec<u8> = others.filter_map(Handshake::guessing).collect();
        let index = self.handshakes.iter().position(|handshake| handshake.id == id)?;
        let handshake = &mut self.handshakes[index];
        handshake.deadline = now + handshake::TIMEOUT;
        if let Some(reply) = handshake.repeat(payload) {
            return Some(reply);
        }
        if kind == RAKP_1 {
            return handshake.challenge(
                server,
                &self.controller.access,
                &guesses,
                self.random.random(),
                payload,
            );
        }
        let (reply, session) = handshake.finish(server, payload, now)?;
        if let Some(session) = session {
            self.handshakes[..index].iter_mut().for_each(|earlier| earlier.forgive(session.slot));
            self.sessions.push(session);
        }
        Some(reply)
    }

    fn in_session(&mut self, server: &mut Server, sealed: &Sealed, now: Instant) -> Option<Vec<u8>> {
        let index = self.sessions.iter().position(|session| session.id == sealed.session)?;
        let session = &mut self.sessions[index];
        let message = sealed.open(&session.keys)?;
        if sealed.kind == SEALED_SERIAL {
            let port = self.serial.as_mut().filter(|port| port.session == session.id)?;
            // The payload's own number shows whether it is a repeat.
            let reply = session.accept(sealed.sequence, now).then(|| port.exchange(&message))??;
            return Some(session.seal_serial(self.random.random(), &reply));
        }
        let request = Request::parse(&message)?;
        self.mishaps.pace(server, now)?;
        match session.arrive(sealed.sequence, &message, now) {
            Arrival::New => {}
            Arrival::Repeat(response) if response.is_empty() => return None,
            Arrival::Repeat(response) => return Some(session.seal(self.random.random(), &response)),
            Arrival::OutOfSequence => return None,
        }
        let allowed = privilege(server.users.accounts.get(&session.slot)?.role_in_ipmi());
        let level = session.level.min(allowed);
        let mut closed = None;
        let admitted =
            self.mishaps.arrive(server, command_name(request.function, request.command), request.data)?;
        let outcome = match (request.function, request.command) {
            _ if let Err(code) = admitted => Err(Code(code)),
            (APP, 0x3b) => session.set_level(allowed, request.data),
            (APP, 0x3c) => self.to_close(sealed.session, level, request.data).map(|id| {
                closed = Some(id);
                Vec::new()
            }),
            (APP, 0x48 | 0x49) if level < USER => Err(Code::NO_PRIVILEGE),
            (APP, 0x48) => sol::activate(&mut self.serial, sealed.session, request.data),
            (APP, 0x49) => sol::deactivate(&mut self.serial, request.data),
            _ => self.controller.execute(server, level, &request, now),
        };
        let response = request.respond(outcome);
        let session = &mut self.sessions[index];
        let reply = session.seal(self.random.random(), &response);
        let repeated = if self.mishaps.loses_retries() { Vec::new() } else { response };
        session.remember(sealed.sequence, message, repeated, now);
        self.sessions.retain(|session| Some(session.id) != closed);
        Some(reply)
    }

    /// Close Session (22.19).
    fn to_close(&self, own: u32, level: u8, data: &[u8]) -> Outcome<u32> {
        const NO_SUCH_SESSION: Code = Code(0x87);
        let id = packet::u32_at(data, 0).filter(|_| data.len() <= 5).ok_or(Code::BAD_LENGTH)?;
        if id != own && level < ADMINISTRATOR {
            return Err(Code::NO_PRIVILEGE);
        }
        self.sessions.iter().any(|session| session.id == id).then_some(id).ok_or(NO_SUCH_SESSION)
    }
}
