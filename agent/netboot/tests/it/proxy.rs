//! ProxyDHCP, and whose an address is that another server gave out.

use dhcproto::v4::MessageType::{Decline, Discover, Inform, Release, Request};
use rackwright_netboot::{
    Admission, Assignment, Boot, Client, Gate, ProxyGate, Scope,
    dhcp::{self, Arrival, Ignored, Outcome, Responder},
};
use rackwright_protocol::{Mac, UnixTime, now};
use tokio::sync::watch;

use crate::{
    packet::{Packet, bytes, decode, file, ip, option, summary},
    rack::{HOST, HOST_UUID, OneHost, Shared, bmc, range, scope, subnet},
};

const US: &str = "198.51.100.1";
const OTHER: &str = "198.51.100.2";

struct Site {
    responder: Responder,
    host: Shared,
    gate: ProxyGate<Shared>,
    scope: watch::Sender<Scope>,
    now: UnixTime,
}

/// The proxy network is also a boot network with a range, which must count for nothing.
fn site() -> Site {
    let (proxy, host_ranges) = (vec![subnet("198.51.100").network], vec![range("198.51.100", 20, 29)]);
    let scope = Scope { proxy, host_ranges, ..scope("198.51.100", "192.0.2") };
    let host = Shared(OneHost::new("198.51.100").into());
    host.0.edit(|host| host.assignment = None);
    let responder = Responder::new(scope.clone(), vec![], 8080);
    let (scope, scopes) = watch::channel(scope);
    Site { responder, gate: ProxyGate::new(host.clone(), scopes), host, scope, now: now() }
}

impl Site {
    fn on(&mut self, interface: &[&str], packet: &Packet) -> Result<Outcome, Ignored> {
        let interface: Vec<_> = interface.iter().map(|address| ip(address)).collect();
        let arrival = Arrival { source: "0.0.0.0:68".parse().unwrap(), local: None, interface: &interface };
        self.responder.handle(self.now, &dhcp::Request::parse(&packet.0)?, &arrival, &self.gate)
    }

    fn broadcast(&mut self, packet: &Packet) -> Result<Outcome, Ignored> {
        self.on(&[US], packet)
    }

    fn ask_4011(&mut self, from: &str, packet: &Packet) -> Result<Outcome, Ignored> {
        let source = format!("{from}:4011").parse().unwrap();
        let arrival = Arrival { source, local: Some(ip(US)), interface: &[ip(US)] };
        self.responder.handle_boot_server(self.now, &dhcp::Request::parse(&packet.0)?, &arrival, &self.gate)
    }

    /// As TFTP and HTTP see it.
    fn who(&self, address: &str) -> Option<Mac> {
        let admitted = self.gate.admit(&Client::Address(ip(address))).is_some();
        let Client::Dhcp { mac, .. } = self.gate.client_at(ip(address)) else { return None };
        admitted.then_some(mac)
    }
}

fn with_uuid(packet: Packet) -> Packet {
    packet.option(97, &[&[0], &HOST_UUID.to_bytes_le()[..]].concat())
}

#[test]
fn only_the_firmware_of_admitted_hosts_is_answered_and_never_with_an_address() {
    let mut site = site();
    let new = |kind| Packet::new(kind, HOST);
    for assignment in [None, Some(Assignment { address: ip("198.51.100.10"), subnet: subnet("198.51.100") })]
    {
        site.host.0.edit(|host| host.assignment = assignment);
        for (packet, expected) in [
            (new(Discover).pxe(7).takes_unicast(), "Offer 0.0.0.0 to all"),
            (new(Discover).pxe(7).giaddr("198.51.100.254"), "Offer 0.0.0.0 to 198.51.100.254:67"),
            (new(Discover).pxe(7).giaddr("203.0.113.254"), "OutOfScope"),
            (new(Discover).pxe(6), "UnsupportedFirmware(6)"),
            (new(Discover), "LeftToOtherServer"),
            (new(Request).pxe(7).requested("198.51.100.50").server(OTHER), "LeftToOtherServer"),
            (new(Request).pxe(7).requested("198.51.100.50").server(US), "LeftToOtherServer"),
            (new(Request).pxe(7).requested("203.0.113.50"), "LeftToOtherServer"),
            (new(Request).pxe(0).ciaddr("198.51.100.50").server(US), "Ack 0.0.0.0 to 198.51.100.50:68"),
            (new(Request).ciaddr("198.51.100.10"), "LeftToOtherServer"),
            (new(Inform).ciaddr("198.51.100.10"), "LeftToOtherServer"),
            (new(Decline).requested("198.51.100.10"), "LeftToOtherServer"),
            (new(Release).ciaddr("198.51.100.10"), "LeftToOtherServer"),
            (Packet::new(Discover, bmc(1)), "LeftToOtherServer"),
            (Packet::new(Discover, bmc(1)).pxe(7), "UnknownBootClient"),
        ] {
            assert_eq!(summary(site.broadcast(&packet)), expected, "{packet:?}");
        }
    }
    site.host.0.edit(|host| host.boot = Boot::Nothing);
    assert_eq!(summary(site.broadcast(&new(Discover).pxe(7))), "NothingToBoot");
}

#[test]
fn a_relay_is_told_to_broadcast_and_a_bios_to_skip_the_menu() {
    let relayed = Packet::new(Discover, HOST).takes_unicast().giaddr("198.51.100.254").option(82, &[1, 1, 7]);
    let reply = bytes(site().broadcast(&relayed.pxe(0)));
    assert!(decode(&reply).flags().broadcast());
    assert_eq!((option(&reply, 82), option(&reply, 43)), (Some(vec![1, 1, 7]), Some(vec![6, 1, 8, 255])));
    assert_eq!(file(&reply), "x86_64/undionly.kpxe");
}

#[test]
fn port_4011_names_the_file_and_learns_the_address() {
    let mut site = site();
    let request = |mac| Packet::new(Request, mac).pxe(11).ciaddr("198.51.100.50");
    assert_eq!(summary(site.ask_4011("198.51.100.50", &request(bmc(1)))), "UnknownBootClient");
    assert_eq!(summary(site.ask_4011("192.0.2.50", &request(HOST))), "OutOfScope");
    assert_eq!(site.who("198.51.100.50"), None);

    let outcome = site.ask_4011("198.51.100.50", &request(HOST).option(43, &[71, 4, 128, 0, 0, 0, 255]));
    assert_eq!(summary(outcome.clone()), "Ack 0.0.0.0 to 198.51.100.50:4011");
    let reply = bytes(outcome);
    assert_eq!((file(&reply), decode(&reply).siaddr()), ("arm64/snponly.efi", ip(US)));
    assert_eq!(option(&reply, 43).unwrap(), [71, 4, 128, 0, 0, 0, 255]);
    assert_eq!(site.who("198.51.100.50"), Some(HOST));
}

#[test]
fn an_address_follows_the_requests_to_the_other_server() {
    let mut site = site();
    let (first, second) = ("198.51.100.50", "198.51.100.51");
    let chooses = |mac, address| Packet::new(Request, mac).requested(address).server(OTHER);
    let nic = bmc(7);
    for (packet, holders) in [
        (chooses(nic, first), [None, None]),
        (with_uuid(chooses(nic, first).pxe(7)), [Some(nic), None]),
        // Its installer sends no UUID, and gets another address.
        (chooses(nic, second), [None, Some(nic)]),
        (Packet::new(Request, bmc(1)).requested(second), [None, Some(nic)]),
        (Packet::new(Request, HOST).requested(second), [None, Some(nic)]),
        (chooses(HOST, second), [None, Some(HOST)]),
        (chooses(bmc(1), second), [None, None]),
        (chooses(HOST, "192.0.2.50"), [None, None]),
        (Packet::new(Request, HOST).requested(first), [Some(HOST), None]),
    ] {
        assert_eq!(site.broadcast(&packet), Err(Ignored::LeftToOtherServer));
        assert_eq!([site.who(first), site.who(second)], holders, "{packet:?}");
    }
    assert_eq!(site.who("192.0.2.50"), None);
    assert_eq!(site.gate.attributions().unwrap().holder(site.now + 7200, ip(first)), None);
    site.scope.send_modify(|scope| scope.proxy.clear());
    assert_eq!(site.who(first), None);
}

#[test]
fn a_host_that_is_given_anothers_reserved_address_boots_as_itself() {
    struct TwoHosts;
    impl Gate for TwoHosts {
        fn admit(&self, client: &Client) -> Option<Admission> {
            let boot = if let Client::Address(_) = client { Boot::Disk } else { Boot::Script("x".into()) };
            Some(Admission { assignment: None, lease_seconds: None, hostname: None, boot })
        }
    }
    let Site { mut responder, scope, .. } = site();
    let (gate, address) = (ProxyGate::new(TwoHosts, scope.subscribe()), ip("198.51.100.10"));
    let packet = Packet::new(Request, HOST).pxe(7);
    let arrival =
        Arrival { source: "198.51.100.10:68".parse().unwrap(), local: Some(ip(US)), interface: &[] };
    responder.handle_boot_server(now(), &dhcp::Request::parse(&packet.0).unwrap(), &arrival, &gate).unwrap();
    assert_eq!(gate.client_at(address), Client::Dhcp { mac: HOST, uuid: None });
    assert_eq!(gate.admit(&Client::Address(address)).unwrap().boot, Boot::Script("x".into()));
    assert_eq!(gate.admit(&Client::Address(ip("198.51.100.11"))).unwrap().boot, Boot::Disk);
}

#[test]
fn an_interface_can_be_on_networks_of_both_kinds() {
    let mut site = site();
    let both = [US, "192.0.2.1"];
    assert_eq!(summary(site.on(&both, &Packet::new(Discover, bmc(1)))), "Offer 192.0.2.100 to all");
    assert_eq!(summary(site.on(&both, &Packet::new(Discover, HOST).pxe(7))), "Offer 0.0.0.0 to all");
}
