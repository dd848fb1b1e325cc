//! Unicast to a client that has no address yet, and so cannot answer ARP. It needs `CAP_NET_RAW`.

use std::{
    io,
    net::{Ipv4Addr, SocketAddrV4},
    os::fd::AsRawFd,
};

use nix::sys::socket::{LinkAddr, MsgFlags, sendto};
use rackwright_protocol::Mac;
use socket2::{Domain, Socket, Type};

use super::link::CLIENT_PORT;

const IPV4: [u8; 2] = [8, 0];
const IP_HEADER: u16 = 20;
const UDP_HEADER: u16 = 8;

pub(super) struct Frames(Socket);

impl Frames {
    /// It names no protocol, so it receives nothing.
    pub fn open() -> io::Result<Self> {
        Socket::new(Domain::PACKET, Type::RAW.nonblocking(), None).map(Self)
    }

    pub fn send(
        &self,
        payload: &[u8],
        interface: &LinkAddr,
        from: SocketAddrV4,
        (mac, address): (Mac, Ipv4Addr),
    ) -> io::Result<()> {
        let own = interface.addr().ok_or(io::ErrorKind::Unsupported)?;
        let udp_length = UDP_HEADER + u16::try_from(payload.len()).map_err(io::Error::other)?;
        let [high, low] = (IP_HEADER + udp_length).to_be_bytes();
        // No options, not to be fragmented, 64 hops, UDP.
        let mut ip =
            [&[0x45, 0, high, low, 0, 0, 0x40, 0, 64, 17, 0, 0][..], &from.ip().octets(), &address.octets()]
                .concat();
        let sum = checksum(&ip);
        ip[10..12].copy_from_slice(&sum.to_be_bytes());
        // Over IPv4, UDP may go without a checksum.
        let udp = [from.port(), CLIENT_PORT, udp_length, 0].map(u16::to_be_bytes);
        let frame = [&mac.0[..], &own, &IPV4, &ip, udp.as_flattened(), payload].concat();
        sendto(self.0.as_raw_fd(), &frame, interface, MsgFlags::empty())?;
        Ok(())
    }
}

/// RFC 1071.
fn checksum(header: &[u8]) -> u16 {
    let add = |sum: u16, word: &[u8; 2]| {
        let (sum, carry) = sum.overflowing_add(u16::from_be_bytes(*word));
        sum + u16::from(carry)
    };
    !header.as_chunks().0.iter().fold(0, add)
}
