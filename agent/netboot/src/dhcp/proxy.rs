//! ProxyDHCP: tells admitted firmware what to boot, and notes the address that another server gives it.

use std::net::Ipv4Addr;

use rackwright_protocol::{UnixTime, Uuid};

use super::{
    Arrival, Destination, Ignored, Outcome, Reply, Request, Responder, firmware,
    link::{self, Link},
    reply::{self, ProxyAnswer},
    request::Kind,
    responder::identify,
};
use crate::{Admission, Boot, Client, Gate, Sighting};

impl Responder {
    /// For a request to port 4011, where firmware that has its address asks for its boot file.
    pub fn handle_boot_server(
        &mut self,
        now: UnixTime,
        request: &Request,
        arrival: &Arrival,
        gate: &dyn Gate,
    ) -> Result<Outcome, Ignored> {
        // What it sends from is what TFTP will see.
        let address = request.giaddr.and(request.ciaddr).unwrap_or(*arrival.source.ip());
        let server = arrival.local.filter(|_| self.scope.is_proxy(address)).ok_or(Ignored::OutOfScope)?;
        if !matches!(request.kind, Kind::Request | Kind::Inform) {
            return Err(Ignored::LeftToOtherServer);
        }
        let link = Link { witness: address, server, server_id: server };
        let reply =
            self.acknowledge(now, request, link, address, Destination::Unicast(arrival.source), gate)?;
        Ok(Outcome { commit: None, reply: Some(reply) })
    }

    pub(super) fn proxy(
        &mut self,
        now: UnixTime,
        request: &Request,
        arrival: &Arrival,
        link: Link,
        gate: &dyn Gate,
    ) -> Result<Outcome, Ignored> {
        let to = link::destination(request, arrival, None, false);
        let reply = match (request.kind, request.ciaddr) {
            (Kind::Discover, _) => {
                let (uuid, reply) = self.direct(now, request, link, ProxyAnswer::Offer, to, gate)?;
                if let Some(attributions) = gate.attributions() {
                    attributions.offered(now, request.mac, uuid);
                }
                reply
            }
            // Some ROMs ask the boot server on this port.
            (Kind::Request, Some(address)) if request.server_id() == Some(link.server) => {
                self.acknowledge(now, request, link, address, to, gate)?
            }
            (Kind::Request, _) => {
                overhear(now, request, gate);
                return Err(Ignored::LeftToOtherServer);
            }
            _ => return Err(Ignored::LeftToOtherServer),
        };
        Ok(Outcome { commit: None, reply: Some(reply) })
    }

    fn acknowledge(
        &mut self,
        now: UnixTime,
        request: &Request,
        link: Link,
        address: Ipv4Addr,
        to: Destination,
        gate: &dyn Gate,
    ) -> Result<Reply, Ignored> {
        let (uuid, reply) = self.direct(now, request, link, ProxyAnswer::Ack, to, gate)?;
        if let Some(attributions) = gate.attributions() {
            attributions.seen(now, request.mac, uuid, address);
        }
        Ok(reply)
    }

    /// Sends firmware to its next stage. Also returns the UUID that the gate took.
    fn direct(
        &mut self,
        now: UnixTime,
        request: &Request,
        link: Link,
        answer: ProxyAnswer,
        to: Destination,
        gate: &dyn Gate,
    ) -> Result<(Option<Uuid>, Reply), Ignored> {
        if !firmware::is_firmware(request) {
            return Err(Ignored::LeftToOtherServer);
        }
        let (uuid, admission) = recognise(now, request, gate).ok_or(Ignored::UnknownBootClient)?;
        if admission.boot == Boot::Nothing {
            return Err(Ignored::NothingToBoot);
        }
        let file = self.boot_file(now, request)?.ok_or(Ignored::LeftToOtherServer)?;
        let bytes = reply::proxy(request, answer, link.server, file);
        Ok((uuid, Reply { bytes, from: link.server, to, gist: Sighting::Directed { file: file.name() } }))
    }
}

/// A host that was known by its UUID stays known when its installer sends none.
fn recognise(now: UnixTime, request: &Request, gate: &dyn Gate) -> Option<(Option<Uuid>, Admission)> {
    identify(request, gate).or_else(|| {
        let uuid = gate.attributions()?.uuid(now, request.mac).filter(|_| firmware::uuids(request).is_none());
        Some((uuid, gate.admit(&Client::Dhcp { mac: request.mac, uuid: Some(uuid?) })?))
    })
}

/// A REQUEST to the other server is broadcast, and names the address.
fn overhear(now: UnixTime, request: &Request, gate: &dyn Gate) {
    let (Some(attributions), Ok(address)) = (gate.attributions(), request.subject()) else { return };
    // Without a server's name it is only the client's memory, which that server may yet refuse.
    let was_offered = request.server_id().is_some();
    match recognise(now, request, gate) {
        Some((uuid, _)) if was_offered || attributions.holder(now, address).is_none() => {
            attributions.seen(now, request.mac, uuid, address);
        }
        None if was_offered => attributions.forget(address),
        _ => {}
    }
}
