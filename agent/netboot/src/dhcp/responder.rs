//! Decides who answers a request: a reservation, a dynamic range, the proxy, or nobody.

use rackwright_protocol::{UnixTime, Uuid};

use super::{
    Arrival, Ignored, Lease, Reply, Request, dynamic,
    firmware::{self, Chains},
    leases::Leases,
    link::{self, Link},
    reply::BootFile,
    request::Kind,
};
use crate::{Admission, Client, Gate, Scope};

/// A DHCP server without sockets, clock or disk.
pub struct Responder {
    pub(super) scope: Scope,
    pub(super) leases: Leases,
    chains: Chains,
    http_port: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Has to be durable before `reply` is sent.
    pub commit: Option<Lease>,
    pub reply: Option<Reply>,
}

impl Responder {
    pub fn new(scope: Scope, stored: Vec<Lease>, http_port: u16) -> Self {
        Self { leases: Leases::new(&scope, stored), scope, chains: Chains::default(), http_port }
    }

    pub fn set_scope(&mut self, scope: &Scope) {
        if self.scope != *scope {
            self.leases.set_scope(scope);
            self.scope = scope.clone();
        }
    }

    pub fn handle(
        &mut self,
        now: UnixTime,
        request: &Request,
        arrival: &Arrival,
        gate: &dyn Gate,
    ) -> Result<Outcome, Ignored> {
        let mut links = link::candidates(request, arrival);
        let proxied = links.iter().copied().find(|link| self.scope.is_proxy(link.witness));
        links.retain(|link| self.scope.is_ours(link.witness));
        // One interface can be on networks of both kinds. Whoever has no place on ours is the other server's.
        match (self.serve(now, request, arrival, &links, gate), proxied) {
            (
                Err(
                    Ignored::OutOfScope
                    | Ignored::OtherServer(_)
                    | Ignored::Unknown
                    | Ignored::UnknownBootClient
                    | Ignored::NoAddress
                    | Ignored::WrongLink(_),
                ),
                Some(link),
            ) => self.proxy(now, request, arrival, link, gate),
            (outcome, _) => outcome,
        }
    }

    fn serve(
        &mut self,
        now: UnixTime,
        request: &Request,
        arrival: &Arrival,
        links: &[Link],
        gate: &dyn Gate,
    ) -> Result<Outcome, Ignored> {
        if links.is_empty() {
            return Err(Ignored::OutOfScope);
        }
        if let Some(chosen) = request.server_id()
            && request.kind != Kind::Discover
            && !links.iter().any(|link| link.server_id == chosen)
        {
            return Err(Ignored::OtherServer(chosen));
        }
        match identify(request, gate) {
            Some((_, admission)) => self.reserved(now, request, arrival, links, &admission),
            None => dynamic::handle(&mut self.leases, now, request, arrival, links),
        }
    }

    /// `None` for a client that is not booting.
    pub(super) fn boot_file(
        &mut self,
        now: UnixTime,
        request: &Request,
    ) -> Result<Option<BootFile>, Ignored> {
        Ok(self.chains.next_stage(now, request)?.map(|stage| BootFile { stage, http_port: self.http_port }))
    }
}

/// Also returns the UUID that the gate took.
pub(super) fn identify(request: &Request, gate: &dyn Gate) -> Option<(Option<Uuid>, Admission)> {
    let ask = |uuid| Some((uuid, gate.admit(&Client::Dhcp { mac: request.mac, uuid })?));
    match firmware::uuids(request) {
        Some([usual, swapped]) => ask(Some(usual)).or_else(|| ask(Some(swapped))),
        None => ask(None),
    }
}
