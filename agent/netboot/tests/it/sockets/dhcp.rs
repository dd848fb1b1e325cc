//! DHCP through a relay, with a store whose commits the test ends.

use std::io;

use dhcproto::v4::MessageType::{Ack, Decline, Discover, Offer, Release, Request};

use super::{ADMITTED, start};
use crate::{
    packet::{Packet, ip},
    rack::{HOST, bmc},
};

#[tokio::test]
async fn an_ack_waits_for_the_store_and_other_clients_do_not() {
    let mut server = start().await;
    let relay = server.relay("127.0.2.254").await;
    let request = |number| Packet::new(Request, bmc(number)).requested("127.0.2.103");

    relay.send(request(1)).await;
    let (_, done) = server.next_commit().await;
    relay.ping().await;
    done.send(Err(io::Error::other("disk full"))).unwrap();

    relay.send(request(1)).await;
    let (leases, done) = server.next_commit().await;
    assert_eq!((leases[0].address, leases[0].mac), (ip("127.0.2.103"), Some(bmc(1))));
    relay.ping().await;
    done.send(Ok(())).unwrap();
    assert_eq!(relay.receive().await, (Ack, bmc(1)));

    // Later leases must not overtake the release, and share a commit.
    relay.send(Packet::new(Release, bmc(1)).ciaddr("127.0.2.103")).await;
    let (released, done) = server.next_commit().await;
    assert!(released[0].expires < rackwright_protocol::now());
    relay.send(request(2)).await;
    relay.send(Packet::new(Request, bmc(3)).requested("127.0.2.102")).await;
    relay.ping().await;
    assert!(server.commits.is_empty());
    done.send(Ok(())).unwrap();
    server.next_commit().await.1.send(Ok(())).unwrap();
    assert_eq!([relay.receive().await, relay.receive().await], [(Ack, bmc(2)), (Ack, bmc(3))]);
}

#[tokio::test]
async fn a_large_commit_is_acknowledged_without_further_packets() {
    let mut server = start().await;
    let relay = server.relay("127.0.2.254").await;
    for count in [64, 128] {
        for _ in 0..count {
            relay.send(Packet::new(Request, bmc(1)).requested("127.0.2.103")).await;
        }
        relay.ping().await;
        let mut stored = 0;
        while stored < count {
            let (leases, done) = server.next_commit().await;
            stored += leases.len();
            done.send(Ok(())).unwrap();
        }
        for _ in 0..count {
            assert_eq!(relay.receive().await, (Ack, bmc(1)));
        }
    }
}

#[tokio::test]
async fn a_withdrawn_network_is_no_longer_answered() {
    let server = start().await;
    let (hosts, bmcs) = (server.relay("127.0.1.254").await, server.relay("127.0.2.254").await);
    hosts.send(Packet::new(Discover, HOST)).await;
    assert_eq!(hosts.receive().await, (Offer, HOST));

    server.scope.send_modify(|scope| scope.boot.clear());
    hosts.send(Packet::new(Discover, HOST)).await;
    bmcs.ping().await;
    let silence = hosts.socket.into_std().unwrap().recv(&mut [0; 1500]).unwrap_err();
    assert_eq!(silence.kind(), io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn an_operator_sees_a_declined_reservation_and_a_lease_that_was_not_stored() {
    let mut server = start().await;
    server.relay("127.0.1.254").await.send(Packet::new(Decline, HOST).requested(ADMITTED)).await;
    server.relay("127.0.2.254").await.send(Packet::new(Request, bmc(1)).requested("127.0.2.103")).await;
    server.next_commit().await.1.send(Err(io::Error::other("disk full"))).unwrap();
    let ignored = server.status(|status| status.ignored.len() == 2).await.ignored;
    let shown: Vec<_> =
        ignored.iter().map(|client| (client.mac, &*client.via, &*client.why.reason)).collect();
    assert_eq!(
        shown,
        [(HOST, "relay 127.0.1.254", "AddressConflict"), (bmc(1), "relay 127.0.2.254", "LeaseNotStored")]
    );
}

#[tokio::test]
async fn a_dhcp_packet_may_have_1500_bytes() {
    let server = start().await;
    let relay = server.relay("127.0.2.254").await;
    let padded = |size: usize| {
        let mut packet = Packet::new(Discover, bmc(1));
        // The relay adds an option of four bytes.
        packet.0.resize(size - 4, 0);
        packet
    };
    relay.send(padded(1500)).await;
    assert_eq!(relay.receive().await, (Offer, bmc(1)));
    relay.send(padded(1501)).await;
    relay.ping().await;
}
