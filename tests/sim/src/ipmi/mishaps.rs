//! Loses, delays and holds datagrams, as the fault rules say.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use crate::model::{
    Server,
    faults::Moment,
    ipmi::{self, IpmiEffect},
};

/// Of delayed replies, and of clients that are held. Beyond it they are lost.
const MAX_WAITING: usize = 64;

struct Held {
    peer: SocketAddr,
    /// The set of rules whose end releases it.
    rules: u64,
    reply: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Mishaps {
    /// What befalls the datagram that is being handled.
    effect: Option<IpmiEffect>,
    held: Vec<Held>,
    late: Vec<(Instant, SocketAddr, Vec<u8>)>,
    last_command: Option<Instant>,
}

impl Mishaps {
    pub fn deadline(&self) -> Option<Instant> {
        self.late.iter().map(|(due, ..)| *due).min()
    }

    pub fn handle_timeout(&mut self, server: &mut Server, now: Instant) {
        for held in self.held.extract_if(.., |held| held.rules != server.ipmi_fault_sets) {
            server.hanging -= 1;
            self.late.extend(held.reply.map(|reply| (now, held.peer, reply)));
        }
    }

    pub fn poll_transmit(&mut self, now: Instant) -> Option<(SocketAddr, Vec<u8>)> {
        let (_, peer, reply) = self.late.remove(self.late.iter().position(|(due, ..)| *due <= now)?);
        Some((peer, reply))
    }

    pub fn stop(&mut self, server: &mut Server) {
        server.hanging -= self.held.drain(..).count();
    }

    pub fn holds(&self, peer: SocketAddr) -> bool {
        self.held.iter().any(|held| held.peer == peer)
    }

    /// `None` if a command comes too soon after the last.
    pub fn pace(&mut self, server: &mut Server, now: Instant) -> Option<()> {
        let gap = Duration::from_millis(server.profile.ipmi_gap_ms.into());
        if self.last_command.is_some_and(|last| now < last + gap) {
            server.ipmi.too_fast += 1;
            return None;
        }
        self.last_command = Some(now);
        Some(())
    }

    /// For each new request. `None` if it never arrives; an error is the code to refuse it with.
    pub fn arrive(&mut self, server: &mut Server, command: &str, data: &[u8]) -> Option<Result<(), u8>> {
        *server.ipmi.commands.entry(command.to_owned()).or_default() += 1;
        self.effect = ipmi::fire(&mut server.ipmi_faults, command, data);
        match self.effect {
            Some(IpmiEffect::LoseRequest | IpmiEffect::Hang(Moment::Before)) => None,
            Some(IpmiEffect::Code(code)) => Some(Err(code)),
            _ => Some(Ok(())),
        }
    }

    pub fn loses_retries(&self) -> bool {
        self.effect == Some(IpmiEffect::LoseAllReplies)
    }

    /// For each datagram, once it is handled. Returns the reply if it is to be sent now.
    pub fn depart(
        &mut self,
        server: &mut Server,
        peer: SocketAddr,
        reply: Option<Vec<u8>>,
        now: Instant,
    ) -> Option<Vec<u8>> {
        match self.effect.take() {
            None | Some(IpmiEffect::Code(_)) => return reply,
            Some(IpmiEffect::DelayMs(delay)) if self.late.len() < MAX_WAITING => {
                self.late.push((now + Duration::from_millis(delay.into()), peer, reply?));
            }
            Some(IpmiEffect::Hang(_)) if self.held.len() < MAX_WAITING => {
                server.hanging += 1;
                self.held.push(Held { peer, rules: server.ipmi_fault_sets, reply });
            }
            Some(_) => {}
        }
        None
    }
}
