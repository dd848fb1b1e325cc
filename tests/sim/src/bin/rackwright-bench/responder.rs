//! Offers and acknowledges an address that follows from the client's MAC.

use std::net::{Ipv4Addr, UdpSocket};

use anyhow::{Context, Result};
use nix::sys::socket::{setsockopt, sockopt::RcvBuf};

/// The fixed fields and the magic cookie (RFC 2131, 2).
const HEADER: usize = 240;
/// As the agent's, so that neither loses more to a burst.
const RECEIVE_BUFFER: usize = 2 << 20;

pub fn run(listen: Ipv4Addr) -> Result<()> {
    let socket =
        UdpSocket::bind((listen, 67)).with_context(|| format!("cannot listen on {listen} port 67"))?;
    setsockopt(&socket, RcvBuf, &RECEIVE_BUFFER)?;
    let mut buffer = [0; 1500];
    loop {
        let (length, relay) = socket.recv_from(&mut buffer)?;
        if let Some(reply) = answer(&buffer[..length], listen) {
            socket.send_to(&reply, relay)?;
        }
    }
}

fn answer(request: &[u8], server: Ipv4Addr) -> Option<[u8; 300]> {
    let (header, mut options) = request.split_at_checked(HEADER)?;
    let kind = loop {
        options = match options {
            [53, 1, 1, ..] => break 2, // Discover, Offer
            [53, 1, 3, ..] => break 5, // Request, Ack
            [0, rest @ ..] => rest,
            [_, length, rest @ ..] => rest.get(usize::from(*length)..)?,
            _ => return None,
        };
    };
    let [a, b, c, d] = server.octets();
    let options = [53, 1, kind, 54, 4, a, b, c, d, 51, 4, 0, 0, 14, 16, 1, 4, 255, 255, 0, 0, 255];
    let mut reply = [0; 300];
    reply[..HEADER].copy_from_slice(header);
    reply[0] = 2;
    // yiaddr, from the end of chaddr.
    reply[16..20].copy_from_slice(&[a, b, header[32], header[33]]);
    reply[HEADER..][..options.len()].copy_from_slice(&options);
    Some(reply)
}
