//! The sockets of DHCP and of the proxy's boot server.

use std::{
    future::pending,
    io,
    net::{Ipv4Addr, SocketAddrV4},
};

use nix::sys::socket::LinkAddr;
use tracing::debug;

use super::{Destination, Reply, frames::Frames, link::CLIENT_PORT};
use crate::udp::{Datagram, Socket};

const MAX_PACKET: usize = 1500;

/// One for each socket.
pub(super) type Buffers = [[u8; MAX_PACKET]; 3];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Port {
    Dhcp,
    BootServer,
}

pub struct Sockets {
    main: Socket,
    /// A socket that is bound to one address hears no broadcasts.
    broadcasts: Option<Socket>,
    pub(super) boot_server: Option<Socket>,
    frames: Option<Frames>,
}

impl Sockets {
    pub fn bind(address: SocketAddrV4) -> io::Result<Self> {
        let main = Socket::bind(address)?;
        let deaf = !address.ip().is_unspecified() && !address.ip().is_loopback();
        let everyone = SocketAddrV4::new(Ipv4Addr::BROADCAST, main.address().port());
        let broadcasts = deaf.then(|| Socket::bind(everyone)).transpose()?;
        Ok(Self { main, broadcasts, boot_server: None, frames: Frames::open().ok() })
    }

    pub fn address(&self) -> SocketAddrV4 {
        self.main.address()
    }

    /// Cancel-safe.
    pub(super) async fn receive<'a>(
        &self,
        buffers: &'a mut Buffers,
    ) -> io::Result<(Port, Datagram, &'a [u8])> {
        async fn receive(socket: Option<&Socket>, buffer: &mut [u8]) -> io::Result<Datagram> {
            let Some(socket) = socket else { return pending().await };
            socket.receive(buffer).await
        }
        let [first, second, third] = buffers;
        let (port, datagram, buffer) = tokio::select! {
            datagram = self.main.receive(first) => (Port::Dhcp, datagram?, first),
            datagram = receive(self.broadcasts.as_ref(), second) => (Port::Dhcp, datagram?, second),
            datagram = receive(self.boot_server.as_ref(), third) => (Port::BootServer, datagram?, third),
        };
        let packet = &buffer[..datagram.length];
        Ok((port, datagram, packet))
    }

    /// `interface` is the one that the request came through, and `ethernet` its own address.
    pub(super) fn send(&self, port: Port, reply: &Reply, interface: i32, ethernet: Option<&LinkAddr>) {
        let socket = self.boot_server.as_ref().filter(|_| port == Port::BootServer).unwrap_or(&self.main);
        let everyone = SocketAddrV4::new(Ipv4Addr::BROADCAST, CLIENT_PORT);
        let broadcast = || socket.send(&reply.bytes, reply.from, everyone, Some(interface));
        let sent = match (reply.to, self.frames.as_ref().zip(ethernet)) {
            (Destination::Unicast(to), _) => socket.send(&reply.bytes, reply.from, to, None),
            (Destination::Hardware(mac, address), Some((frames, ethernet))) => {
                let from = SocketAddrV4::new(reply.from, socket.address().port());
                frames.send(&reply.bytes, ethernet, from, (mac, address)).or_else(|_| broadcast())
            }
            // RFC 2131, 4.1, allows this where unicast is not possible.
            (Destination::Hardware(..), None) | (Destination::Broadcast, _) => broadcast(),
        };
        if let Err(error) = sent {
            debug!(to = ?reply.to, %error, "cannot send a DHCP reply");
        }
    }
}
