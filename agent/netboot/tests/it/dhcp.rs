//! Tables of requests and the answers that they are due.

use dhcproto::v4::MessageType::{Decline, Discover, Inform, Offer, Release, Request};
use rackwright_netboot::{Boot, DynamicRange, Lease, Role, Scope, dhcp::Ignored};
use rackwright_protocol::Mac;

use crate::{
    packet::{Packet, bytes, decode, file, ip, option, summary},
    rack::{BOOT, HOST, HOST_UUID, OOB, Rack, bmc, scope, subnet},
};

#[test]
fn only_configured_networks_are_answered() {
    let mut rack = Rack::new(vec![]);
    let (host, unknown) = (Packet::new(Discover, HOST), Packet::new(Discover, bmc(1)));
    for (interface, packet, expected) in [
        (BOOT, &host, "Offer 198.51.100.10 to all"),
        (&["203.0.113.1", "198.51.100.1"], &host, "Offer 198.51.100.10 to all"),
        (&["203.0.113.1"], &host, "OutOfScope"),
        (&["203.0.113.1"], &unknown, "OutOfScope"),
        (&["203.0.113.1"], &Packet::new(Request, HOST).ciaddr("198.51.100.10"), "OutOfScope"),
        (&[], &host, "OutOfScope"),
        (OOB, &host, "WrongLink(198.51.100.10)"),
        (BOOT, &unknown, "Unknown"),
        (OOB, &unknown, "Offer 192.0.2.100 to all"),
        (OOB, &unknown.clone().pxe(7), "UnknownBootClient"),
        (OOB, &unknown.clone().option(60, b"HTTPClient"), "UnknownBootClient"),
        (BOOT, &host.clone().giaddr("203.0.113.9"), "OutOfScope"),
    ] {
        assert_eq!(summary(rack.broadcast(interface, packet)), expected, "on {interface:?}");
    }
    rack.responder.set_scope(&Scope::default());
    assert_eq!(summary(rack.broadcast(BOOT, &host)), "OutOfScope");
    assert_eq!(summary(rack.broadcast(OOB, &unknown)), "OutOfScope");
}

#[test]
fn a_host_keeps_its_reservation_in_every_state() {
    let mut rack = Rack::new(vec![]);
    let new = |kind| Packet::new(kind, HOST);
    let (own, other) = ("198.51.100.10", "198.51.100.99");
    for (packet, expected) in [
        (new(Discover).requested(other).option(61, b"\xffany"), "Offer 198.51.100.10 to all"),
        (new(Discover).takes_unicast(), "Offer 198.51.100.10 to 198.51.100.10 at 02:00:00:00:00:01"),
        (new(Request).requested(other).takes_unicast(), "Nak 0.0.0.0 to all"),
        (new(Request).requested(own).server(BOOT[0]), "Ack 198.51.100.10 to all"),
        (new(Request).requested(other).server("198.51.100.2"), "OtherServer(198.51.100.2)"),
        (new(Request).requested(own), "Ack 198.51.100.10 to all"),
        (new(Request).requested(other), "Nak 0.0.0.0 to all"),
        (new(Request).ciaddr(own), "Ack 198.51.100.10 to 198.51.100.10:68"),
        (new(Request).ciaddr(other), "Nak 0.0.0.0 to all"),
        (new(Request), "Malformed(\"it names no address\")"),
        (new(Inform).ciaddr(own), "Ack 0.0.0.0 to 198.51.100.10:68"),
        (new(Release).ciaddr(own), "Reserved"),
        (new(Decline).requested(own), "Conflict(198.51.100.10)"),
        (new(Discover), "Offer 198.51.100.10 to all"),
    ] {
        assert_eq!(summary(rack.broadcast(BOOT, &packet)), expected);
    }
    assert_eq!(option(&bytes(rack.broadcast(BOOT, &new(Inform).ciaddr(own))), 51), None);

    for (seconds, time) in [(None, 43_200), (Some(600), 600), (Some(u32::MAX), u32::MAX)] {
        rack.gate.edit(|host| host.lease_seconds = seconds);
        let reply = bytes(rack.broadcast(BOOT, &new(Request).requested(own)));
        assert_eq!(option(&reply, 51).unwrap(), time.to_be_bytes());
    }
    rack.gate.edit(|host| host.assignment = None);
    assert_eq!(summary(rack.broadcast(BOOT, &new(Discover))), "NoAddress");
}

#[test]
fn relays_choose_the_network_and_renewals_bypass_them() {
    let mut rack = Rack::new(vec![]);
    let discover = Packet::new(Discover, HOST);
    let relayed = discover.clone().giaddr("198.51.100.254");
    let selecting = |link: &str| {
        discover.clone().giaddr("203.0.113.9").option(82, &[&[5, 4], &ip(link).octets()[..]].concat())
    };
    let renew = |address| Packet::new(Request, HOST).ciaddr(address);
    for (packet, expected) in [
        (relayed.clone(), "Offer 198.51.100.10 to 198.51.100.254:67"),
        (relayed.clone().option(82, &[1, 1, 7, 19, 0]), "Offer 198.51.100.10 to 198.51.100.254:6700"),
        (selecting("198.51.100.0"), "Offer 198.51.100.10 to 203.0.113.9:67"),
        (selecting("203.0.113.0"), "OutOfScope"),
        (selecting("198.51.100.0").giaddr("0.0.0.0"), "OutOfScope"),
        (discover.clone().giaddr("192.0.2.254"), "WrongLink(198.51.100.10)"),
        (renew("198.51.100.10"), "Ack 198.51.100.10 to 198.51.100.10:68"),
        (renew("198.51.100.11"), "Nak 0.0.0.0 to 198.51.100.11:68"),
        (renew("203.0.113.9"), "OutOfScope"),
    ] {
        assert_eq!(summary(rack.unicast("203.0.113.9:6700", &packet)), expected);
    }

    // dhcproto's own decoder would lose option 82 behind this host name.
    let agent = [1, 2, b'p', b'7', 11, 4, 198, 51, 100, 254];
    let reply = bytes(rack.unicast("203.0.113.9:67", &relayed.option(12, b"\xff\xfe").option(82, &agent)));
    assert_eq!(option(&reply, 82).unwrap(), agent);
    assert_eq!(option(&reply, 54).unwrap(), [198, 51, 100, 254]);
    assert_eq!(decode(&reply).giaddr(), ip("198.51.100.254"));

    let wrong =
        Packet::new(Request, HOST).requested("198.51.100.99").takes_unicast().giaddr("198.51.100.254");
    assert!(decode(&bytes(rack.unicast("203.0.113.9:67", &wrong))).flags().broadcast());
}

#[test]
fn firmware_gets_its_next_stage() {
    let mut rack = Rack::new(vec![]);
    let script = "http://198.51.100.1:8080/boot/02:00:00:00:00:01/script.ipxe";
    let discover = || Packet::new(Discover, HOST);
    let ipxe = || discover().pxe(0).option(77, b"iPXE");
    for (packet, expected) in [
        (discover(), ""),
        (discover().option(60, b"PXEClient"), "x86_64/undionly.kpxe"),
        (discover().pxe(0), "x86_64/undionly.kpxe"),
        (discover().pxe(7), "x86_64/snponly.efi"),
        (discover().pxe(9), "x86_64/snponly.efi"),
        (discover().option(93, &[0, 6, 0, 7]), "x86_64/snponly.efi"),
        (discover().option(52, &[1]).patch(108, &[93, 2, 0, 7, 255]), "x86_64/snponly.efi"),
        (discover().pxe(11), "arm64/snponly.efi"),
        (discover().option(60, b"PXEClient:Arch:00011:UNDI:003000"), "arm64/snponly.efi"),
        (ipxe(), script),
        (discover().pxe(11).option(77, b"iPXE").option(175, &[19, 1, 1, 36, 1, 1]), script),
        (discover().pxe(16).option(77, b"iPXE"), script),
        (discover().pxe(0).option(77, b"custom").option(175, &[19, 1, 1, 24, 1, 1]), script),
        (discover().pxe(0).option(77, b"gPXE").option(175, &[19, 1, 1, 24, 1, 1]), "x86_64/undionly.kpxe"),
        (ipxe().option(175, &[19, 1, 1, 24, 1, 1]), script),
        (ipxe().option(175, &[24, 1, 1]), "x86_64/undionly.kpxe"),
    ] {
        let reply = bytes(rack.broadcast(BOOT, &packet));
        assert_eq!((file(&reply), option(&reply, 60)), (expected, None));
    }
    for (architecture, name) in [(16, "x86_64"), (7, "x86_64"), (19, "arm64")] {
        let packet = discover().option(60, b"HTTPClient").option(93, &[0, architecture]);
        let reply = bytes(rack.broadcast(BOOT, &packet));
        assert_eq!(file(&reply), script.replace("script.ipxe", &format!("{name}/snponly.efi")));
        assert_eq!(option(&reply, 60).unwrap(), b"HTTPClient");
    }
    assert_eq!(rack.broadcast(BOOT, &discover().pxe(6)), Err(Ignored::UnsupportedFirmware(6)));
    rack.gate.edit(|host| host.boot = Boot::Disk);
    assert_eq!(file(&bytes(rack.broadcast(BOOT, &ipxe()))), script);
    rack.gate.edit(|host| host.boot = Boot::Nothing);
    assert_eq!(file(&bytes(rack.broadcast(BOOT, &ipxe()))), "");
}

#[test]
fn an_ipxe_that_stays_too_small_does_not_load_itself_for_ever() {
    let mut rack = Rack::new(vec![]);
    let mut chains = |wait, xid, features: &[u8]| {
        rack.now += wait;
        let packet =
            Packet::new(Discover, HOST).patch(4, &[xid]).pxe(0).option(77, b"iPXE").option(175, features);
        file(&bytes(rack.broadcast(BOOT, &packet))) == "x86_64/undionly.kpxe"
    };
    let (small, whole) = (&[24, 1, 1], &[19, 1, 1, 24, 1, 1]);
    for xid in 0..5 {
        assert!(chains(10, xid, small) && !chains(10, 99, whole), "a NIC's iPXE, and then ours");
    }
    assert_eq!(
        [1, 1, 1, 1, 2, 3, 4, 5].map(|xid| chains(10, xid, small)),
        [true, true, true, true, true, true, false, false]
    );
    assert!(chains(120, 6, small));
}

#[test]
fn only_firmware_is_known_by_its_uuid_in_either_byte_order() {
    let mut rack = Rack::new(vec![]);
    for uuid in [HOST_UUID.to_bytes_le(), HOST_UUID.into_bytes()] {
        let packet = Packet::new(Discover, bmc(1)).option(97, &[&[0], &uuid[..]].concat());
        assert_eq!(summary(rack.broadcast(OOB, &packet)), "Offer 192.0.2.100 to all");
        assert_eq!(summary(rack.broadcast(BOOT, &packet.pxe(7))), "Offer 198.51.100.10 to all");
    }
}

#[test]
fn a_host_name_that_a_shell_could_misread_is_left_out() {
    let mut rack = Rack::new(vec![]);
    for (name, sent) in [("a-1.example", true), ("a;reboot", false), ("-a", false), (&"a".repeat(65), false)]
    {
        rack.gate.edit(|host| host.hostname = Some(name.into()));
        let reply = bytes(rack.broadcast(BOOT, &Packet::new(Discover, HOST)));
        assert_eq!(option(&reply, 12), sent.then(|| name.into()), "{name}");
    }
}

#[test]
fn dynamic_leases_are_granted_renewed_and_given_up() {
    let mut rack = Rack::new(vec![]);
    let new = |kind, number| Packet::new(kind, bmc(number));
    for (wait, packet, expected) in [
        (0, new(Discover, 1), "Offer 192.0.2.100 to all"),
        (0, new(Discover, 1), "Offer 192.0.2.100 to all"),
        (0, new(Discover, 2), "Offer 192.0.2.102 to all"),
        (0, new(Request, 2).requested("192.0.2.100").server(OOB[0]), "Nak 0.0.0.0 to all"),
        (0, new(Request, 1).requested("192.0.2.100").server(OOB[0]), "Ack 192.0.2.100 to all"),
        (0, new(Request, 1).requested("192.0.2.103"), "Nak 0.0.0.0 to all"),
        (0, new(Request, 3).requested("192.0.2.101"), "ForeignAddress(192.0.2.101)"),
        (0, new(Request, 3).ciaddr("192.0.2.103"), "Ack 192.0.2.103 to 192.0.2.103:68"),
        (0, new(Discover, 4), "RangeExhausted"),
        // The offer to 2 has lapsed.
        (100, new(Discover, 4), "Offer 192.0.2.102 to all"),
        (0, new(Decline, 5).requested("192.0.2.100"), "ForeignAddress(192.0.2.100)"),
        (0, new(Release, 5).ciaddr("192.0.2.100"), "ForeignAddress(192.0.2.100)"),
        (0, new(Decline, 4).requested("192.0.2.102"), "stored"),
        (100, new(Discover, 4), "RangeExhausted"),
        (0, new(Release, 3).ciaddr("192.0.2.103"), "stored"),
        (0, new(Discover, 4), "Offer 192.0.2.103 to all"),
        (0, new(Inform, 6).ciaddr("192.0.2.7"), "Ack 0.0.0.0 to 192.0.2.7:68"),
        // Everything has expired, and 1 still gets its address back.
        (100_000, new(Discover, 5), "Offer 192.0.2.103 to all"),
        (0, new(Discover, 6), "Offer 192.0.2.102 to all"),
        (0, new(Discover, 1), "Offer 192.0.2.100 to all"),
    ] {
        rack.now += wait;
        assert_eq!(summary(rack.broadcast(OOB, &packet)), expected);
    }
}

#[test]
fn an_address_that_leaves_the_range_goes_to_its_host_only_after_the_lease() {
    let address = ip("192.0.2.100");
    let mut rack = Rack::new(vec![Lease { address, mac: Some(bmc(1)), expires: 1_000_500, role: Role::Bmc }]);
    let mut scope = scope("192.0.2", "192.0.2");
    scope.bmc_ranges[0].excluded.push(address);
    rack.responder.set_scope(&scope);
    rack.gate.edit(|host| {
        host.assignment = Some(rackwright_netboot::Assignment { address, subnet: subnet("192.0.2") })
    });

    let (host, renewal) = (Packet::new(Discover, HOST), Packet::new(Request, bmc(1)).ciaddr("192.0.2.100"));
    assert_eq!(rack.broadcast(OOB, &host), Err(Ignored::AddressLeased(address)));
    assert_eq!(summary(rack.broadcast(OOB, &renewal)), "Nak 0.0.0.0 to all");
    assert_eq!(summary(rack.broadcast(OOB, &Packet::new(Discover, bmc(1)))), "Offer 192.0.2.102 to all");
    rack.now += 500;
    assert_eq!(summary(rack.broadcast(OOB, &host)), "Offer 192.0.2.100 to all");
}

#[test]
fn the_network_broadcast_gateway_and_own_addresses_are_never_leased() {
    let mut rack = Rack::new(vec![]);
    let (first, last) = (ip("192.0.1.250"), ip("255.255.255.255"));
    let bmc_ranges = vec![DynamicRange { subnet: subnet("192.0.2"), first, last, excluded: vec![] }];
    rack.responder.set_scope(&Scope { bmc_ranges, ..scope("198.51.100", "192.0.2") });
    let offered: Vec<u8> = (0..=255)
        .filter_map(|number| rack.broadcast(OOB, &Packet::new(Discover, bmc(number))).ok())
        .map(|outcome| decode(&outcome.reply.unwrap().bytes).yiaddr().octets()[3])
        .collect();
    assert_eq!(offered, (2..=253).collect::<Vec<u8>>());
}

#[test]
fn a_relay_that_sends_from_its_uplink_keeps_its_address() {
    let mut rack = Rack::new(vec![]);
    let mut relayed = |packet: Packet| summary(rack.unicast("203.0.113.9:67", &packet.giaddr("192.0.2.100")));
    assert_eq!(
        relayed(Packet::new(Request, bmc(1)).requested("192.0.2.100")),
        "Nak 0.0.0.0 to 192.0.2.100:67"
    );
    assert_eq!(relayed(Packet::new(Discover, bmc(1))), "Offer 192.0.2.102 to 192.0.2.100:67");
}

#[test]
fn a_reservation_in_the_other_servers_part_of_a_network_is_not_offered() {
    let mut rack = Rack::new(vec![]);
    rack.responder.set_scope(&Scope {
        proxy: vec!["198.51.100.8/29".parse().unwrap()],
        ..scope("198.51.100", "192.0.2")
    });
    assert_eq!(
        summary(rack.broadcast(&["198.51.100.1"], &Packet::new(Discover, HOST))),
        "WrongLink(198.51.100.10)"
    );
}

#[test]
fn malformed_packets_are_ignored() {
    let good = Packet::new(Discover, HOST);
    for packet in [
        Packet(good.0[..239].to_vec()),
        Packet(good.0[..240].to_vec()),
        good.clone().patch(0, &[2]),
        good.clone().patch(2, &[255]),
        good.clone().patch(236, &[0]),
        good.clone().giaddr("255.255.255.255"),
        good.clone().option(93, &[7]),
        Packet::new(Offer, HOST),
        Packet::new(Discover, Mac([0; 6])),
    ] {
        let outcome = Rack::new(vec![]).broadcast(BOOT, &packet);
        assert!(matches!(outcome, Err(Ignored::Malformed(_))), "{packet:?} gave {outcome:?}");
    }
}

#[test]
fn a_ninth_dns_server_is_left_out() {
    let mut rack = Rack::new(vec![]);
    let servers = Vec::from_iter((1..=9).map(|last| ip(&format!("192.0.2.{last}"))));
    let expected = Vec::from_iter(servers[..8].iter().flat_map(|server| server.octets()));
    rack.gate.edit(|host| host.assignment.as_mut().unwrap().subnet.dns = servers);
    let reply = bytes(rack.broadcast(BOOT, &Packet::new(Discover, HOST)));
    assert_eq!(option(&reply, 6), Some(expected));
}
