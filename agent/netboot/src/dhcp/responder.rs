//! Decides what to answer.

use rackwright_protocol::UnixTime;

use super::{
    Arrival, Ignored, Lease, Reply, Request, firmware,
    leases::Leases,
    link::{self, Link},
    reply::{self, Answer, Settings},
    request::Kind,
};
use crate::{Admission, Assignment, Boot, Client, Gate, Scope};

/// A DHCP server without sockets, clock or disk.
pub struct Responder {
    scope: Scope,
    leases: Leases,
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
        let mut leases = Leases::new(stored);
        leases.set_scope(&scope);
        Self { scope, leases, http_port }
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
        links.retain(|link| self.scope.is_boot(link.witness) || self.scope.is_oob(link.witness));
        if links.is_empty() {
            return Err(Ignored::OutOfScope);
        }
        if let Some(chosen) = request.server_id()
            && request.kind != Kind::Discover
            && !links.iter().any(|link| link.server_id == chosen)
        {
            return Err(Ignored::OtherServer(chosen));
        }

        let ask = |uuid| gate.admit(&Client::Dhcp { mac: request.mac, uuid });
        let admission = match firmware::uuids(request) {
            Some([usual, swapped]) => ask(Some(usual)).or_else(|| ask(Some(swapped))),
            None => ask(None),
        };
        match admission {
            Some(admission) => self.reserved(now, request, arrival, &links, &admission),
            None if firmware::is_firmware(request) => Err(Ignored::UnknownBootClient),
            None => self.dynamic(now, request, arrival, &links),
        }
    }

    fn reserved(
        &self,
        now: UnixTime,
        request: &Request,
        arrival: &Arrival,
        links: &[Link],
        admission: &Admission,
    ) -> Result<Outcome, Ignored> {
        let Admission { assignment, hostname, boot, .. } = admission;
        let Assignment { address, ref subnet } = *assignment.as_ref().ok_or(Ignored::Unknown)?;
        let boots = *boot != Boot::Nothing;
        let link = *links
            .iter()
            .find(|link| {
                subnet.network.contains(&link.witness) && (!boots || self.scope.is_boot(link.witness))
            })
            .ok_or(Ignored::WrongLink(address))?;
        if self.leases.is_held_by_other(now, request.mac, address) {
            return Err(Ignored::AddressLeased(address));
        }
        let stage = if boots { firmware::next_stage(request)? } else { None };

        let answer = match request.kind {
            Kind::Discover => Answer::Offer(address),
            Kind::Request if request.subject()? == address => Answer::Ack(address),
            Kind::Request => Answer::Nak,
            _ if request.subject()? != address => return Err(Ignored::ForeignAddress(request.subject()?)),
            Kind::Inform => Answer::Settings,
            Kind::Decline => return Err(Ignored::Conflict(address)),
            Kind::Release => return Err(Ignored::Reserved),
        };
        let settings =
            Settings { link, subnet, hostname: hostname.as_deref(), stage, http_port: self.http_port };
        Ok(Outcome { commit: None, reply: Some(reply::build(request, arrival, answer, &settings)) })
    }

    fn dynamic(
        &mut self,
        now: UnixTime,
        request: &Request,
        arrival: &Arrival,
        links: &[Link],
    ) -> Result<Outcome, Ignored> {
        let Self { scope, leases, http_port } = self;
        let subnet = &scope.dynamic.as_ref().ok_or(Ignored::Unknown)?.subnet;
        let link = *links
            .iter()
            .find(|link| subnet.network.contains(&link.witness) && scope.is_oob(link.witness))
            .ok_or(Ignored::Unknown)?;
        for taken in arrival.interface.iter().chain(&arrival.local) {
            leases.exclude(*taken);
        }
        // Only a relay that really sends from it: anyone could empty the pool by naming its addresses.
        if let Some(relay) = request.giaddr.filter(|giaddr| giaddr == arrival.source.ip()) {
            leases.exclude(relay);
        }

        let mac = request.mac;
        let (commit, answer) = match (request.kind, request.subject()) {
            (Kind::Discover, _) => {
                (None, Some(Answer::Offer(leases.offer(now, mac).ok_or(Ignored::RangeExhausted)?)))
            }
            (_, Err(malformed)) => return Err(malformed),
            (Kind::Request, Ok(address)) => match leases.grant(now, mac, address) {
                Some(lease) => (Some(lease), Some(Answer::Ack(address))),
                None if request.server_id().is_some()
                    || leases.in_pool(address)
                    || leases.is_holder(mac, address) =>
                {
                    (None, Some(Answer::Nak))
                }
                // Another server on this link may have leased it.
                None => return Err(Ignored::ForeignAddress(address)),
            },
            (Kind::Release, Ok(address)) => {
                (Some(leases.release(now, mac, address).ok_or(Ignored::ForeignAddress(address))?), None)
            }
            (Kind::Decline, Ok(address)) => {
                (Some(leases.decline(now, mac, address).ok_or(Ignored::ForeignAddress(address))?), None)
            }
            (Kind::Inform, Ok(address)) if subnet.network.contains(&address) => {
                (None, Some(Answer::Settings))
            }
            (Kind::Inform, Ok(address)) => return Err(Ignored::ForeignAddress(address)),
        };
        let settings = Settings { link, subnet, hostname: None, stage: None, http_port: *http_port };
        Ok(Outcome { commit, reply: answer.map(|answer| reply::build(request, arrival, answer, &settings)) })
    }
}
