//! Seeded random inputs.

use std::{collections::HashMap, net::Ipv4Addr, time::Instant};

use dhcproto::v4::MessageType::{Ack, Decline, Discover, Release, Request};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use rackwright_netboot::{
    Lease, ProxyGate, Role, Scope,
    dhcp::{self, Arrival, Responder},
    tftp::{Ended, ReadRequest},
};

use crate::{
    packet::{Packet, decode, ip, option},
    rack::{HOST, OneHost, Rack, bmc, range, scope, subnet},
    tftp,
};

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 512,
        rng_seed: RngSeed::Fixed(67),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_dhcp_packet_panics(
        kind in select(vec![1u8, 3, 4, 7, 8]),
        mac in select(vec![HOST, bmc(1)]),
        options in vec((select(vec![0u8, 12, 43, 50, 52, 54, 60, 61, 77, 81, 82, 93, 97, 175]), vec(any::<u8>(), 0..20)), 0..8),
        firmware in prop::option::of(select(vec![0u16, 7, 11, 16])),
        damage in vec((0..240usize, any::<u8>()), 0..6),
        cut in 0..8usize,
    ) {
        let packet = options.iter().fold(Packet::new(kind.into(), mac), |p, (code, data)| p.option(*code, data));
        let packet = firmware.into_iter().fold(packet, Packet::pxe);
        let mut packet = damage.iter().fold(packet, |p, (offset, byte)| p.patch(*offset, &[*byte]));
        packet.0.truncate(packet.0.len() - cut);
        if let Ok(Some(reply)) = Rack::new(vec![]).broadcast(&["192.0.2.1", "198.51.100.1"], &packet).map(|o| o.reply) {
            prop_assert_eq!(&reply.bytes[4..8], &packet.0[4..8]);
        }

        let Ok(request) = dhcp::Request::parse(&packet.0) else { return Ok(()) };
        let (ours, source) = (ip("198.51.100.1"), "198.51.100.50:68".parse().unwrap());
        let arrival = Arrival { source, local: Some(ours), interface: &[ours] };
        for proxy in [vec![], vec![subnet("198.51.100").network]] {
            let is_proxy = !proxy.is_empty();
            let scope = Scope { proxy, host_ranges: vec![range("198.51.100", 20, 29)], ..scope("198.51.100", "192.0.2") };
            let gate = ProxyGate::new(OneHost::new("198.51.100"), tokio::sync::watch::channel(scope.clone()).1);
            let mut responder = Responder::new(scope, vec![], 80);
            let outcomes = [responder.handle(0, &request, &arrival, &gate), responder.handle_boot_server(0, &request, &arrival, &gate)];
            for reply in outcomes.into_iter().flatten().filter_map(|outcome| outcome.reply) {
                prop_assert!(!is_proxy || (reply.bytes[16..20] == [0; 4] && option(&reply.bytes, 53) != Some(vec![6])));
                prop_assert!(request.mac == HOST || reply.bytes[108] == 0);
            }
        }
    }

    /// The model is what the clients have been told. The server restarts from its commits at random.
    #[test]
    fn no_address_is_leased_twice(
        steps in vec(
            (select(vec![Discover, Request, Request, Release, Decline]), 0..5u8, 99..105u8, select(vec![0, 0, 80, 30_000u64]), 0..10u8),
            1..80,
        ),
    ) {
        let mut rack = Rack::new(vec![]);
        let mut store: HashMap<Ipv4Addr, Lease> = HashMap::new();
        let mut believed = HashMap::new();
        for (kind, client, last, wait, restart) in steps {
            if restart == 0 {
                rack.responder = Rack::new(store.values().cloned().collect()).responder;
            }
            rack.now += wait;
            believed.retain(|_, (_, until)| *until > rack.now);
            let (mac, address) = (bmc(client), Ipv4Addr::new(192, 0, 2, last));
            let packet = Packet::new(kind, mac).requested(&address.to_string()).ciaddr(&address.to_string());
            if matches!(kind, Release | Decline) {
                believed.retain(|held, (holder, _)| (*held, *holder) != (address, mac));
            }
            let Ok(outcome) = rack.broadcast(&["192.0.2.1"], &packet) else { continue };
            store.extend(outcome.commit.map(|lease| (lease.address, lease)));
            let Some(reply) = outcome.reply else { continue };
            let message = decode(&reply.bytes);
            let given = message.yiaddr();
            prop_assert!([0, 100, 102, 103].contains(&given.octets()[3]));
            prop_assert!(believed.get(&given).is_none_or(|(holder, _)| *holder == mac));
            if message.opts().msg_type() == Some(Ack) {
                let seconds = u32::from_be_bytes(option(&reply.bytes, 51).unwrap().try_into().unwrap());
                let expires = rack.now + u64::from(seconds);
                prop_assert_eq!(&store[&given], &Lease { address: given, mac: Some(mac), expires, role: Role::Bmc });
                believed.insert(given, (mac, expires));
            }
        }
    }

    #[test]
    fn no_tftp_packet_panics(tail in vec(select(b"\0\0\x00019tsize\xff".to_vec()), 0..40), acks in vec(any::<u8>(), 0..40)) {
        let packet = [b"\0\x01x86_64/snponly.efi\0octet\0blksize\0", &tail[..]].concat();
        let now = Instant::now();
        let request = ReadRequest::parse(&packet).unwrap().unwrap();
        let mut transfer = rackwright_netboot::tftp::Transfer::new(now, &request, tftp::content(2000));
        for ack in acks {
            prop_assert!(tftp::drain(&mut transfer).iter().all(|packet| packet.len() <= 1472));
            transfer.handle_packet(now, &[0, 4, ack / 250, ack % 8]);
        }
    }

    #[test]
    fn a_file_arrives_whole_over_a_lossy_link(
        length in 0..400usize,
        window in 1..6u8,
        losses in prop::collection::hash_set(0..100usize, 0..6),
    ) {
        let mut now = Instant::now();
        let mut transfer = tftp::start(now, &format!("blksize 8 windowsize {window}"), tftp::content(length));
        let mut count = 0..;
        let mut arrives = || !losses.contains(&count.next().unwrap());
        let (mut received, mut block) = (Vec::new(), 0);
        let ended = loop {
            let mut packets = tftp::drain(&mut transfer);
            packets.retain(|_| arrives());
            for packet in &packets {
                if packet[..4] == [0, 3, 0, block + 1] {
                    received.extend(&packet[4..]);
                    block += 1;
                }
            }
            let ended = if !packets.is_empty() && arrives() {
                transfer.handle_packet(now, &[0, 4, 0, block])
            } else {
                now = transfer.deadline();
                transfer.handle_timeout(now)
            };
            if let Some(ended) = ended {
                break ended;
            }
        };
        prop_assert_eq!((ended, received), (Ended::Complete, tftp::content(length)));
    }
}
