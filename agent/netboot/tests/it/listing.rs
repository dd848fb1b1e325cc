//! The list of ignored clients.

use rackwright_netboot::dhcp::{Ignored, Listing, Via};
use rackwright_protocol::{
    Mac,
    report::{IgnoredClient, MAX_IGNORED},
};

use crate::{
    packet::ip,
    rack::{HOST, bmc},
};

const ETH: Via = Via::Interface(2);

fn at(listing: &mut Listing, now: u64) -> Vec<IgnoredClient> {
    listing.current(now, |index| format!("eth{index}"))
}

#[test]
fn a_client_is_listed_unchanged_until_it_is_answered_or_stops_asking() {
    let (mut listing, address) = (Listing::default(), ip("192.0.2.1"));
    for harmless in [Ignored::OtherServer(address), Ignored::LeftToOtherServer, Ignored::Reserved] {
        listing.ignored(0, HOST, ETH, harmless);
    }
    listing.ignored(0, bmc(1), ETH, Ignored::Unknown);
    listing.ignored(0, bmc(1), Via::Relay(address), Ignored::OutOfScope);
    let first = at(&mut listing, 0);
    let shown: Vec<_> = first.iter().map(|client| (&*client.via, &*client.why.reason)).collect();
    assert_eq!(shown, [("relay 192.0.2.1", "OutOfScope"), ("eth2", "Unknown")]);

    listing.ignored(3000, bmc(1), ETH, Ignored::Unknown);
    assert_eq!(at(&mut listing, 3000), first);
    assert_eq!(at(&mut listing, 3600), first[1..]);
    listing.answered(bmc(1), Via::Interface(3));
    assert_eq!(at(&mut listing, 3600), first[1..]);
    listing.answered(bmc(1), ETH);
    assert_eq!(at(&mut listing, 3600), []);

    listing.ignored(3600, HOST, ETH, Ignored::Conflict(address));
    listing.answered(HOST, ETH);
    assert_eq!(at(&mut listing, 3600)[0].why.reason, "AddressConflict");
}

#[test]
fn a_flood_neither_churns_the_list_nor_hides_a_known_host() {
    let mut listing = Listing::default();
    let flood = |listing: &mut Listing, now: u64| {
        for [high, low] in (0..5000u16).map(u16::to_be_bytes) {
            listing.ignored(now, Mac([6, 0, 0, now as u8, high, low]), ETH, Ignored::Unknown);
        }
        at(listing, now)
    };
    let full = flood(&mut listing, 0);
    assert_eq!(full.len(), MAX_IGNORED);
    assert_eq!(flood(&mut listing, 400), full);

    listing.ignored(400, HOST, ETH, Ignored::NoAddress);
    assert_eq!(flood(&mut listing, 1000)[0].mac, HOST);
    listing.ignored(1900, bmc(1), ETH, Ignored::Unknown);
    assert_eq!(at(&mut listing, 1900)[1].mac, bmc(1));
}
