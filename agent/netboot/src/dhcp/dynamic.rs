//! Answers clients without a reservation, from the dynamic ranges. They never get a boot file.

use std::net::Ipv4Addr;

use rackwright_protocol::{Mac, UnixTime};

use super::{
    Arrival, Ignored, Lease, Outcome, Request, Role, firmware,
    leases::{LEASE_SECONDS, Leases},
    link::Link,
    reply::{self, Answer, Settings},
    request::Kind,
};

/// A pool that the client may lease from, and the link on which it would.
type Choice = (usize, Link);

pub(super) fn handle(
    leases: &mut Leases,
    now: UnixTime,
    request: &Request,
    arrival: &Arrival,
    links: &[Link],
) -> Result<Outcome, Ignored> {
    let is_firmware = firmware::is_firmware(request);
    let choices: Vec<Choice> = (leases.pools().iter().enumerate())
        .filter(|(_, pool)| pool.role == Role::Host || !is_firmware)
        .filter_map(|(index, pool)| Some((index, *links.iter().find(|link| pool.serves(link.witness))?)))
        .collect();
    let first =
        *choices.first().ok_or(if is_firmware { Ignored::UnknownBootClient } else { Ignored::Unknown })?;
    for taken in arrival.interface.iter().chain(&arrival.local) {
        leases.exclude(*taken);
    }
    // Only a relay that really sends from it: anyone could empty the pool by naming its addresses.
    if let Some(relay) = request.giaddr.filter(|giaddr| giaddr == arrival.source.ip()) {
        leases.exclude(relay);
    }

    let mac = request.mac;
    let stored = |lease: Option<Lease>, address| match lease {
        Some(_) => Ok(Outcome { commit: lease, reply: None }),
        None => Err(Ignored::ForeignAddress(address)),
    };
    let ((pool, link), answer, commit) = match (request.kind, request.subject()) {
        (Kind::Discover, _) => {
            let (choice, address) = loop {
                let (choice, address) = choose(leases, now, mac, &choices).ok_or(Ignored::RangeExhausted)?;
                leases.offer(now, choice.0, mac, address);
                // Many relays send from their uplink, so their own address is only held back for a while.
                if Some(address) != request.giaddr || leases.decline(now, mac, address).is_none() {
                    break (choice, address);
                }
            };
            (choice, Answer::Offer(address), None)
        }
        (_, Err(malformed)) => return Err(malformed),
        (Kind::Request, Ok(address)) => match grantable(leases, now, mac, address, &choices)
            .filter(|_| Some(address) != request.giaddr)
        {
            Some(choice) => (choice, Answer::Ack(address), Some(leases.grant(now, choice.0, mac, address))),
            None if request.server_id().is_some()
                || leases.pool_of(address).is_some()
                || leases.is_holder(mac, address) =>
            {
                (first, Answer::Nak, None)
            }
            // Another server on this link may have leased it.
            None => return Err(Ignored::ForeignAddress(address)),
        },
        (Kind::Release, Ok(address)) => return stored(leases.release(now, mac, address), address),
        (Kind::Decline, Ok(address)) => return stored(leases.decline(now, mac, address), address),
        (Kind::Inform, Ok(address)) => {
            let choice = choices.iter().find(|(pool, _)| leases.pools()[*pool].serves(address));
            (*choice.ok_or(Ignored::ForeignAddress(address))?, Answer::Settings, None)
        }
    };
    let subnet = &leases.pools()[pool].subnet;
    let settings = Settings { link, subnet, hostname: None, lease_seconds: LEASE_SECONDS, file: None };
    Ok(Outcome { commit, reply: Some(reply::build(request, arrival, answer, &settings)) })
}

/// The client's last address, else one that nobody has had, else one that has expired.
fn choose(leases: &mut Leases, now: UnixTime, mac: Mac, choices: &[Choice]) -> Option<(Choice, Ipv4Addr)> {
    let own = choices.iter().filter_map(|choice| Some((*choice, leases.latest(choice.0, mac)?)));
    if let Some((choice, lease)) = own.max_by_key(|(_, lease)| lease.expires) {
        return Some((choice, lease.address));
    }
    // Where BMCs and hosts share a network, a newcomer may be a BMC, and only a BMC's lease is discovered.
    let role = leases.pools()[choices.first()?.0].role;
    let alike = &choices[..choices.partition_point(|(pool, _)| leases.pools()[*pool].role == role)];
    (alike.iter().find_map(|choice| Some((*choice, leases.untouched(choice.0)?))))
        .or_else(|| alike.iter().find_map(|choice| Some((*choice, leases.expired(now, choice.0)?))))
}

/// A free address is granted without an offer, so that clients keep theirs when the store is lost.
fn grantable(
    leases: &Leases,
    now: UnixTime,
    mac: Mac,
    address: Ipv4Addr,
    choices: &[Choice],
) -> Option<Choice> {
    let pool = leases.pool_of(address)?;
    let choice = *choices.iter().find(|choice| choice.0 == pool)?;
    let has_another =
        || choices.iter().filter_map(|choice| leases.latest(choice.0, mac)).any(|lease| lease.expires > now);
    let is_free = || !leases.is_held_by_other(now, mac, address);
    (leases.is_holder(mac, address) || (is_free() && !has_another())).then_some(choice)
}
