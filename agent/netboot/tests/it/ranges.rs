//! Several dynamic ranges, for BMCs and for unknown hosts.

use std::collections::HashSet;

use dhcproto::v4::MessageType::{Decline, Discover, Inform, Release, Request};
use rackwright_netboot::{DynamicRange, Role, Scope, Subnet};
use rackwright_protocol::Mac;

use crate::{
    packet::{Packet, bytes, decode, file, ip, option, summary},
    rack::{BOOT, HOST, OOB, Rack, bmc, range, scope, subnet},
};

const VLAN: &[&str] = &["203.0.113.1"];

fn rack() -> Rack {
    let mut scope = scope("198.51.100", "192.0.2");
    scope.boot.push(subnet("203.0.113").network);
    scope.host_ranges =
        vec![range("198.51.100", 20, 20), range("198.51.100", 30, 30), range("203.0.113", 20, 21)];
    let mut rack = Rack::new(vec![]);
    rack.responder.set_scope(&scope);
    rack
}

#[test]
fn unknown_hosts_lease_from_the_ranges_of_their_network() {
    let mut rack = rack();
    let new = |kind, number| Packet::new(kind, bmc(number));
    for (interface, packet, expected) in [
        (BOOT, new(Discover, 1), "Offer 198.51.100.20 to all"),
        (BOOT, new(Request, 1).requested("198.51.100.20").server(BOOT[0]), "Ack 198.51.100.20 to all"),
        (BOOT, new(Request, 1).requested("198.51.100.30"), "Nak 0.0.0.0 to all"),
        (BOOT, new(Discover, 2), "Offer 198.51.100.30 to all"),
        (BOOT, new(Discover, 3), "RangeExhausted"),
        (BOOT, Packet::new(Discover, HOST), "Offer 198.51.100.10 to all"),
        // The same MAC on a second VLAN, where its first address is wrong.
        (VLAN, new(Request, 1).requested("198.51.100.20"), "Nak 0.0.0.0 to all"),
        (VLAN, new(Discover, 1), "Offer 203.0.113.20 to all"),
        (VLAN, new(Request, 1).requested("203.0.113.20").server(VLAN[0]), "Ack 203.0.113.20 to all"),
        (BOOT, new(Discover, 1), "Offer 198.51.100.20 to all"),
        (BOOT, new(Request, 1).ciaddr("198.51.100.20"), "Ack 198.51.100.20 to 198.51.100.20:68"),
        (BOOT, new(Inform, 4).ciaddr("198.51.100.77"), "Ack 0.0.0.0 to 198.51.100.77:68"),
        (BOOT, new(Decline, 2).requested("198.51.100.30"), "stored"),
        (BOOT, new(Release, 1).ciaddr("198.51.100.20"), "stored"),
        (BOOT, new(Discover, 2), "Offer 198.51.100.20 to all"),
        (OOB, new(Discover, 5).pxe(7), "UnknownBootClient"),
    ] {
        assert_eq!(summary(rack.broadcast(interface, &packet)), expected, "{packet:?}");
    }
    let renewal = new(Request, 1).ciaddr("203.0.113.20");
    assert_eq!(summary(rack.unicast("203.0.113.20:68", &renewal)), "Ack 203.0.113.20 to 203.0.113.20:68");
}

#[test]
fn unknown_firmware_gets_an_address_and_nothing_to_boot() {
    let discover = || Packet::new(Discover, bmc(1));
    for packet in
        [discover().pxe(7), discover().pxe(0).option(77, b"iPXE"), discover().option(60, b"HTTPClient")]
    {
        let reply = bytes(rack().broadcast(BOOT, &packet));
        assert_eq!((decode(&reply).yiaddr(), decode(&reply).siaddr()), (ip("198.51.100.20"), ip("0.0.0.0")));
        assert_eq!((file(&reply), option(&reply, 60), option(&reply, 175)), ("", None, None));
    }
}

#[test]
fn on_a_shared_network_what_has_booted_stays_a_host() {
    let mut rack = Rack::new(vec![]);
    rack.responder
        .set_scope(&Scope { host_ranges: vec![range("192.0.2", 20, 29)], ..scope("192.0.2", "192.0.2") });
    let mut role = |mac, discover: Packet| {
        let offered = decode(&bytes(rack.broadcast(OOB, &discover))).yiaddr().to_string();
        rack.broadcast(OOB, &Packet::new(Request, mac).requested(&offered)).unwrap().commit.unwrap().role
    };
    assert_eq!(role(bmc(1), Packet::new(Discover, bmc(1))), Role::Bmc);
    assert_eq!(role(bmc(2), Packet::new(Discover, bmc(2)).pxe(7)), Role::Host);
    assert_eq!(role(bmc(2), Packet::new(Discover, bmc(2))), Role::Host);
}

#[test]
fn a_flood_fills_a_whole_range_once_and_leaves_leases_alone() {
    let subnet = Subnet { network: "10.0.0.0/8".parse().unwrap(), gateway: None, dns: vec![] };
    let boot = vec![subnet.network];
    let range = DynamicRange { subnet, first: ip("10.1.0.0"), last: ip("10.9.0.0"), excluded: vec![] };
    let mut rack = Rack::new(vec![]);
    rack.responder.set_scope(&Scope { boot, host_ranges: vec![range], ..Scope::default() });
    let relayed = |rack: &mut Rack, packet: Packet| rack.unicast("10.0.0.1:67", &packet.giaddr("10.0.0.1"));
    relayed(&mut rack, Packet::new(Request, bmc(1)).requested("10.1.0.7")).unwrap();

    for round in 0..2 {
        let mut offered = HashSet::new();
        for [_, a, b, c] in (0..70_000u32).map(u32::to_be_bytes) {
            if let Ok(outcome) = relayed(&mut rack, Packet::new(Discover, Mac([6, 0, round, a, b, c]))) {
                assert!(outcome.commit.is_none());
                assert!(offered.insert(outcome.reply.unwrap().bytes[16..20].to_vec()));
            }
        }
        assert_eq!((offered.len(), offered.contains(&vec![10, 1, 0, 7])), (65_535, false));
        rack.now += 100;
    }
}
