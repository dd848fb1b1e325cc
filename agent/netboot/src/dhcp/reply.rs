//! Writes the server's message.

use std::net::Ipv4Addr;

use dhcproto::v4::MAGIC;

use super::{
    Arrival, Destination, Request,
    firmware::{self, HTTP_CLIENT, PXE_CLIENT, Stage},
    link::{self, Link},
    option,
    request::{BROADCAST_FLAG, COOKIE, FILE},
};
use crate::{Sighting, Subnet, assets::BIOS_IPXE, http};

/// Some relays and ROMs drop anything shorter than a BOOTP message.
const MIN_LENGTH: usize = 300;
/// With this many, a reply still fits the 576 bytes that every client takes.
const MAX_DNS_SERVERS: usize = 8;
/// Option 175.176, `no-pxedhcp`: iPXE otherwise waits for proxyDHCP offers.
const IPXE_DO_NOT_WAIT: [u8; 3] = [176, 1, 1];
/// Option 43.6 with bit 3: load the boot file at once, without a menu or a search for boot servers.
const PXE_NO_DISCOVERY: [u8; 4] = [6, 1, 8, option::END];
/// Option 43.71, which a boot server echoes.
const PXE_BOOT_ITEM: u8 = 71;

const OFFER: u8 = 2;
const ACK: u8 = 5;
const NAK: u8 = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub bytes: Vec<u8>,
    pub from: Ipv4Addr,
    pub to: Destination,
    /// What it says, in short.
    pub gist: Sighting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    Offer(Ipv4Addr),
    Ack(Ipv4Addr),
    /// The ACK to an INFORM: settings, and no lease.
    Settings,
    Nak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProxyAnswer {
    Offer,
    Ack,
}

#[derive(Clone, Copy)]
pub(super) struct BootFile {
    pub stage: Stage,
    pub http_port: u16,
}

impl BootFile {
    pub fn name(self) -> &'static str {
        match self.stage {
            Stage::Tftp(name) | Stage::Http(name) => name,
            Stage::Script => http::SCRIPT,
        }
    }
}

/// What a client is told beside its address.
pub(super) struct Settings<'a> {
    pub link: Link,
    pub subnet: &'a Subnet,
    pub hostname: Option<&'a str>,
    pub lease_seconds: u32,
    pub file: Option<BootFile>,
}

struct Header {
    message_type: u8,
    broadcast: bool,
    ciaddr: Option<Ipv4Addr>,
    yiaddr: Option<Ipv4Addr>,
    server: Ipv4Addr,
    server_id: Ipv4Addr,
    file: Option<BootFile>,
}

pub(super) fn build(request: &Request, arrival: &Arrival, answer: Answer, settings: &Settings) -> Reply {
    let (message_type, yiaddr) = match answer {
        Answer::Offer(address) => (OFFER, Some(address)),
        Answer::Ack(address) => (ACK, Some(address)),
        Answer::Settings => (ACK, None),
        Answer::Nak => (NAK, None),
    };
    let is_nak = answer == Answer::Nak;
    let Link { server, server_id, .. } = settings.link;
    let file = settings.file.filter(|_| !is_nak);
    // RFC 2131, 4.3.2: the client's address may be wrong for its link, so a relay has to broadcast.
    let broadcast = request.wants_broadcast || (is_nak && request.giaddr.is_some());
    let ciaddr = request.ciaddr.filter(|_| matches!(answer, Answer::Ack(_) | Answer::Settings));
    let mut out =
        Writer::new(request, Header { message_type, broadcast, ciaddr, yiaddr, server, server_id, file });

    if yiaddr.is_some() {
        // The times to renew and to rebind are left at their defaults (RFC 2131, 4.4.5).
        out.option(option::LEASE_TIME, &settings.lease_seconds.to_be_bytes());
    }
    if !is_nak {
        out.network(settings);
    }
    // `PXEClient` is never echoed here: it would send the firmware to port 4011.
    if file.is_some_and(|file| matches!(file.stage, Stage::Http(_))) {
        out.option(option::VENDOR_CLASS, HTTP_CLIENT);
    }
    if file.is_some() && firmware::is_ipxe(request) {
        out.option(option::IPXE, &IPXE_DO_NOT_WAIT);
    }
    Reply {
        bytes: out.finish(request),
        from: server,
        to: link::destination(request, arrival, yiaddr, is_nak),
        gist: match answer {
            Answer::Offer(address) => Sighting::Offered { address, file: file.map(BootFile::name) },
            Answer::Ack(address) => Sighting::Leased { address, file: file.map(BootFile::name) },
            Answer::Settings => Sighting::Informed,
            Answer::Nak => Sighting::Denied,
        },
    }
}

/// A boot file, and nothing about addresses.
pub(super) fn proxy(request: &Request, answer: ProxyAnswer, server: Ipv4Addr, file: BootFile) -> Vec<u8> {
    let (message_type, broadcast, ciaddr) = match answer {
        // A relay has no address to send it to.
        ProxyAnswer::Offer => (OFFER, true, None),
        ProxyAnswer::Ack => (ACK, request.wants_broadcast, request.ciaddr),
    };
    let header =
        Header { message_type, broadcast, ciaddr, yiaddr: None, server, server_id: server, file: Some(file) };
    let mut out = Writer::new(request, header);
    out.option(option::VENDOR_CLASS, if let Stage::Http(_) = file.stage { HTTP_CLIENT } else { PXE_CLIENT });
    out.option(option::MACHINE_ID, request.options.get(option::MACHINE_ID).unwrap_or_default());
    match request.options.nested(option::VENDOR, PXE_BOOT_ITEM) {
        Some(&[a, b, c, d]) => out.option(option::VENDOR, &[PXE_BOOT_ITEM, 4, a, b, c, d, option::END]),
        // Much UEFI firmware drops an offer that has this. Without it, all of it asks on port 4011.
        _ if file.stage == Stage::Tftp(BIOS_IPXE) => out.option(option::VENDOR, &PXE_NO_DISCOVERY),
        _ => {}
    }
    out.finish(request)
}

struct Writer(Vec<u8>);

impl Writer {
    fn new(request: &Request, header: Header) -> Self {
        let Header { message_type, broadcast, ciaddr, yiaddr, server, server_id, file } = header;
        let mut out = Vec::with_capacity(576);
        // BOOTREPLY, Ethernet, six bytes of address, no hops.
        out.extend([2, 1, 6, 0]);
        out.extend(request.xid.to_be_bytes());
        out.extend([0, 0]);
        out.extend(if broadcast { BROADCAST_FLAG } else { 0 }.to_be_bytes());
        for address in [ciaddr, yiaddr, file.map(|_| server), request.giaddr] {
            out.extend(address.unwrap_or(Ipv4Addr::UNSPECIFIED).octets());
        }
        out.extend(request.mac.0);
        out.resize(FILE.start, 0);
        // Every ROM reads siaddr and this field; some ignore options 66 and 67.
        if let Some(BootFile { stage, http_port }) = file {
            let url = |name| http::host_url(server, http_port, request.mac, name);
            match stage {
                Stage::Tftp(name) => out.extend(name.bytes()),
                Stage::Http(name) => out.extend(url(name).bytes()),
                Stage::Script => out.extend(url(http::SCRIPT).bytes()),
            }
        }
        out.resize(COOKIE.start, 0);
        out.extend(MAGIC);

        let mut out = Self(out);
        out.option(option::MESSAGE_TYPE, &[message_type]);
        out.option(option::SERVER_ID, &server_id.octets());
        out
    }

    fn finish(mut self, request: &Request) -> Vec<u8> {
        // RFC 6842, and RFC 3046, which wants option 82 last.
        for code in [option::CLIENT_ID, option::RELAY_AGENT] {
            self.option(code, request.options.get(code).unwrap_or_default());
        }
        self.0.push(option::END);
        self.0.resize(self.0.len().max(MIN_LENGTH), 0);
        self.0
    }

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
