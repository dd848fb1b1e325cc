//! Which network a request comes from, and which way its answer goes.

use std::net::{Ipv4Addr, SocketAddrV4};

use rackwright_protocol::Mac;

use super::{
    Request,
    option::RELAY_AGENT,
    request::{Kind, address},
};

const SERVER_PORT: u16 = 67;
pub(super) const CLIENT_PORT: u16 = 68;

/// Sub-options of option 82 (RFC 3527, 5107, 8357).
const LINK_SELECTION: u8 = 5;
const SERVER_ID_OVERRIDE: u8 = 11;
const RELAY_SOURCE_PORT: u8 = 19;

/// How a packet reached us.
#[derive(Clone, Copy, Debug)]
pub struct Arrival<'a> {
    pub source: SocketAddrV4,
    /// The address of ours that it was sent to; `None` for a broadcast.
    pub local: Option<Ipv4Addr>,
    /// Our addresses on the interface that received it.
    pub interface: &'a [Ipv4Addr],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// To port 68, on the interface that received the request.
    Broadcast,
    /// The same, but to one NIC, which does not have this address yet.
    Hardware(Mac, Ipv4Addr),
    Unicast(SocketAddrV4),
}

/// A network that the client may be on.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// An address in that network: the relay's, the client's or ours.
    pub witness: Ipv4Addr,
    /// Where the client reaches us.
    pub server: Ipv4Addr,
    /// Option 54. A relay can ask for its own address here, so that renewals pass through it.
    pub server_id: Ipv4Addr,
}

/// An interface with several addresses is on several networks.
pub(super) fn candidates(request: &Request, arrival: &Arrival) -> Vec<Link> {
    let link = |witness, server| Link { witness, server, server_id: server };
    if let Some(giaddr) = request.giaddr {
        let relay = |code| request.options.nested(RELAY_AGENT, code).and_then(address);
        let witness = relay(LINK_SELECTION).unwrap_or(giaddr);
        let relayed =
            |server| Link { witness, server, server_id: relay(SERVER_ID_OVERRIDE).unwrap_or(server) };
        return arrival.local.or(arrival.interface.first().copied()).map(relayed).into_iter().collect();
    }
    match (configured(request), arrival.local) {
        // A client with an address talks to us directly, from behind any number of routers.
        (Some(ciaddr), Some(local)) => vec![link(ciaddr, local)],
        _ => arrival.interface.iter().map(|&ours| link(ours, ours)).collect(),
    }
}

fn configured(request: &Request) -> Option<Ipv4Addr> {
    request.ciaddr.filter(|_| request.kind != Kind::Discover)
}

/// RFC 2131, 4.1.
pub(super) fn destination(
    request: &Request,
    arrival: &Arrival,
    yiaddr: Option<Ipv4Addr>,
    is_nak: bool,
) -> Destination {
    let unicast = |address, port| Destination::Unicast(SocketAddrV4::new(address, port));
    if let Some(giaddr) = request.giaddr {
        let own_port = request.options.nested(RELAY_AGENT, RELAY_SOURCE_PORT).is_some();
        return unicast(giaddr, if own_port { arrival.source.port() } else { SERVER_PORT });
    }
    match configured(request) {
        // A NAK is broadcast, except to a client that a broadcast may not reach.
        Some(_) if is_nak && arrival.local.is_none() => Destination::Broadcast,
        Some(ciaddr) if ciaddr == *arrival.source.ip() => Destination::Unicast(arrival.source),
        Some(ciaddr) => unicast(ciaddr, CLIENT_PORT),
        None => match yiaddr {
            Some(address) if !request.wants_broadcast => Destination::Hardware(request.mac, address),
            _ => Destination::Broadcast,
        },
    }
}
