//! Writes the server's message.

use std::net::Ipv4Addr;

use dhcproto::v4::MAGIC;

use super::{
    Arrival, Destination, Request,
    firmware::Stage,
    leases::LEASE_SECONDS,
    link::{self, Link},
    option,
    request::{COOKIE, FILE},
};
use crate::{Subnet, http};

/// Some relays and ROMs drop anything shorter than a BOOTP message.
const MIN_LENGTH: usize = 300;
/// With this many, a reply still fits the 576 bytes that every client takes.
const MAX_DNS_SERVERS: usize = 8;
const BROADCAST_FLAG: u16 = 0x8000;
/// Option 175.176, `no-pxedhcp`: iPXE otherwise waits for proxyDHCP offers.
const IPXE_DO_NOT_WAIT: [u8; 3] = [176, 1, 1];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub bytes: Vec<u8>,
    pub from: Ipv4Addr,
    pub to: Destination,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    Offer(Ipv4Addr),
    Ack(Ipv4Addr),
    /// The ACK to an INFORM: settings, and no lease.
    Settings,
    Nak,
}

/// What a client is told beside its address.
pub(super) struct Settings<'a> {
    pub link: Link,
    pub subnet: &'a Subnet,
    pub hostname: Option<&'a str>,
    pub stage: Option<Stage>,
    pub http_port: u16,
}

pub(super) fn build(request: &Request, arrival: &Arrival, answer: Answer, settings: &Settings) -> Reply {
    let (message_type, yiaddr) = match answer {
        Answer::Offer(address) => (2, Some(address)),
        Answer::Ack(address) => (5, Some(address)),
        Answer::Settings => (5, None),
        Answer::Nak => (6, None),
    };
    let is_nak = answer == Answer::Nak;
    let ciaddr = request.ciaddr.filter(|_| matches!(answer, Answer::Ack(_) | Answer::Settings));
    let stage = settings.stage.filter(|_| !is_nak);
    let siaddr = stage.map(|_| settings.link.server);
    // RFC 2131, 4.3.2: the client's address may be wrong for its link, so a relay has to broadcast.
    let flags = if is_nak && request.giaddr.is_some() { BROADCAST_FLAG } else { request.flags };

    let mut out = Writer(Vec::with_capacity(576));
    // BOOTREPLY, Ethernet, six bytes of address, no hops.
    out.0.extend([2, 1, 6, 0]);
    out.0.extend(request.xid.to_be_bytes());
    out.0.extend([0, 0]);
    out.0.extend((flags & BROADCAST_FLAG).to_be_bytes());
    for address in [ciaddr, yiaddr, siaddr, request.giaddr] {
        out.0.extend(address.unwrap_or(Ipv4Addr::UNSPECIFIED).octets());
    }
    out.0.extend(request.mac.0);
    out.0.resize(FILE.start, 0);
    // Every ROM reads siaddr and this field; some ignore options 66 and 67.
    match stage {
        Some(Stage::Ipxe(file)) => out.0.extend(file.bytes()),
        Some(Stage::Script) => {
            out.0.extend(http::script_url(settings.link.server, settings.http_port, request.mac).bytes());
        }
        None => {}
    }
    out.0.resize(COOKIE.start, 0);
    out.0.extend(MAGIC);

    out.option(option::MESSAGE_TYPE, &[message_type]);
    out.option(option::SERVER_ID, &settings.link.server_id.octets());
    if yiaddr.is_some() {
        out.option(option::LEASE_TIME, &LEASE_SECONDS.to_be_bytes());
        out.option(option::RENEWAL_TIME, &(LEASE_SECONDS / 2).to_be_bytes());
        out.option(option::REBINDING_TIME, &(LEASE_SECONDS / 8 * 7).to_be_bytes());
    }
    if !is_nak {
        out.network(settings);
    }
    if stage == Some(Stage::Script) {
        out.option(option::IPXE, &IPXE_DO_NOT_WAIT);
    }
    // RFC 6842, and RFC 3046, which wants option 82 last.
    for code in [option::CLIENT_ID, option::RELAY_AGENT] {
        out.option(code, request.options.get(code).unwrap_or_default());
    }
    out.0.push(option::END);
    out.0.resize(out.0.len().max(MIN_LENGTH), 0);

    Reply { bytes: out.0, from: settings.link.server, to: link::destination(request, arrival, is_nak) }
}

struct Writer(Vec<u8>);

impl Writer {
    /// Leaves out an empty option and splits a long one (RFC 3396).
    fn option(&mut self, code: u8, data: &[u8]) {
        for piece in data.chunks(255) {
            self.0.extend([code, piece.len() as u8]);
            self.0.extend(piece);
        }
    }

    fn network(&mut self, Settings { subnet, hostname, .. }: &Settings) {
        self.option(option::SUBNET_MASK, &subnet.network.netmask().octets());
        if let Some(gateway) = subnet.gateway {
            self.option(option::ROUTER, &gateway.octets());
        }
        let dns: Vec<u8> = subnet.dns.iter().take(MAX_DNS_SERVERS).flat_map(Ipv4Addr::octets).collect();
        self.option(option::DNS, &dns);
        if let Some(name) = hostname.filter(|name| is_hostname(name)) {
            self.option(option::HOSTNAME, name.as_bytes());
        }
    }
}

/// Clients hand this option to shell scripts. Linux takes at most 64 bytes.
fn is_hostname(name: &str) -> bool {
    let is_label = |label: &str| {
        label.starts_with(|c: char| c.is_ascii_alphanumeric())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    name.len() <= 64 && name.split('.').all(is_label)
}
