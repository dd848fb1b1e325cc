//! The one channel, a LAN (IPMI 2.0, 22.13 to 22.24 and 23.2).

use std::net::Ipv4Addr;

use super::{
    crypto::Suite,
    message::{ADMINISTRATOR, APP, Code, Outcome, Request, exactly},
};
use crate::model::Server;

const LAN: u8 = 1;
const CURRENT: u8 = 0x0e;

/// Those of table 22-20 without RC4: the algorithms of authentication, integrity and confidentiality.
pub const STANDARD_SUITES: [(u8, [u8; 3]); 12] = [
    (0, [0, 0, 0]),
    (1, [1, 0, 0]),
    (2, [1, 1, 0]),
    (3, [1, 1, 1]),
    (6, [2, 0, 0]),
    (7, [2, 2, 0]),
    (8, [2, 2, 1]),
    (11, [2, 3, 0]),
    (12, [2, 3, 1]),
    (15, [3, 0, 0]),
    (16, [3, 4, 0]),
    (17, [3, 4, 1]),
];

/// Refuses a field whose low half names another channel.
pub fn check(field: u8) -> Outcome<()> {
    if matches!(field & 0x0f, LAN | CURRENT) { Ok(()) } else { Err(Code::BAD_FIELD) }
}

/// The strongest first.
pub fn suites(server: &Server) -> impl Iterator<Item = Suite> {
    let offered = |suite: &Suite| server.profile.cipher_suites.contains(&(*suite as u8));
    [Suite::Sha256, Suite::Sha1].into_iter().filter(offered)
}

/// `None` for a command that needs a session.
pub fn before_login(server: &Server, request: &Request) -> Option<Outcome> {
    match (request.function, request.command) {
        (APP, 0x38) => Some(authentication_capabilities(request.data)),
        (APP, 0x54) => Some(cipher_suites(server, request.data)),
        _ => None,
    }
}

fn authentication_capabilities(data: &[u8]) -> Outcome {
    const NAMED_USERS_ONLY: u8 = 0x04;
    const IPMI_2_ONLY: u8 = 0x02;
    let [channel, level] = exactly(data)?;
    check(channel)?;
    if !(1..=ADMINISTRATOR).contains(&(level & 0x0f)) {
        return Err(Code::BAD_FIELD);
    }
    let extended = channel & 0x80;
    Ok(vec![LAN, extended, NAMED_USERS_ONLY, if extended == 0 { 0 } else { IPMI_2_ONLY }, 0, 0, 0, 0])
}

fn cipher_suites(server: &Server, data: &[u8]) -> Outcome {
    const BY_SUITE: u8 = 0x80;
    const RECORD: u8 = 0xc0;
    let [channel, _payload_type, index] = exactly(data)?;
    check(channel)?;
    let mut list = Vec::new();
    let listed = |number: u8| match server.profile.advertised_suites.as_slice() {
        [] => suites(server).any(|suite| suite as u8 == number),
        advertised => advertised.contains(&number),
    };
    for (number, algorithms) in STANDARD_SUITES.into_iter().rev().filter(|(number, _)| listed(*number)) {
        let [authentication, integrity, confidentiality] = algorithms;
        if index & BY_SUITE != 0 {
            list.extend([RECORD, number]);
        }
        list.extend([authentication, 0x40 | integrity, 0x80 | confidentiality]);
    }
    if index & BY_SUITE == 0 {
        list.sort_unstable();
        list.dedup();
    }
    Ok([&[LAN], list.chunks(16).nth((index & 0x3f).into()).unwrap_or_default()].concat())
}

pub fn info(server: &Server, data: &[u8]) -> Outcome {
    const ETHERNET: u8 = 0x04;
    const IPMB: u8 = 0x01;
    const MULTI_SESSION: u8 = 0x80;
    check(exactly::<1>(data)?[0])?;
    // The protocol's vendor is the IPMI forum, 7154.
    Ok(vec![LAN, ETHERNET, IPMB, MULTI_SESSION | server.ipmi_sessions as u8, 0xf2, 0x1b, 0x00, 0, 0])
}

pub fn access(data: &[u8]) -> Outcome {
    const ALWAYS_AVAILABLE_WITHOUT_ALERTS: u8 = 0x22;
    check(exactly::<2>(data)?[0])?;
    Ok(vec![ALWAYS_AVAILABLE_WITHOUT_ALERTS, ADMINISTRATOR])
}

pub fn lan_parameter(server: &Server, data: &[u8]) -> Outcome {
    const REVISION: u8 = 0x11;
    let [channel, parameter, _, _] = exactly(data)?;
    check(channel)?;
    let value: &[u8] = match parameter {
        // No change is in progress.
        0 => &[0],
        3 => &server.bmc_address.unwrap_or(Ipv4Addr::UNSPECIFIED).octets(),
        5 => &server.identity.bmc_mac.0,
        _ => return Err(Code::UNKNOWN_PARAMETER),
    };
    Ok([&[REVISION], value].concat())
}
