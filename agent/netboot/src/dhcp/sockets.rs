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

pub(super) const MAX_PACKET: usize = 1500;

#[derive(Clone, Copy)]
pub(super) enum Inlet {
    Main,
    Broadcasts,
    BootServer,
}

impl Inlet {
    pub const ALL: [Self; 3] = [Self::Main, Self::Broadcasts, Self::BootServer];

    pub fn port(self) -> Port {
        match self {
            Self::Main | Self::Broadcasts => Port::Dhcp,
            Self::BootServer => Port::BootServer,
        }
    }
}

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

    /// Ends when any socket has a packet. Cancel-safe.
    pub(super) async fn readable(&self) -> io::Result<()> {
        async fn readable(socket: Option<&Socket>) -> io::Result<()> {
            let Some(socket) = socket else { return pending().await };
            socket.readable().await
        }
        tokio::select! {
            result = self.main.readable() => result,
            result = readable(self.broadcasts.as_ref()) => result,
            result = readable(self.boot_server.as_ref()) => result,
        }
    }

    /// As [`Socket::try_receive`]; a socket that is not bound has nothing.
    pub(super) fn try_receive(&self, inlet: Inlet, buffer: &mut [u8]) -> io::Result<Option<Datagram>> {
        let socket = match inlet {
            Inlet::Main => Some(&self.main),
            Inlet::Broadcasts => self.broadcasts.as_ref(),
            Inlet::BootServer => self.boot_server.as_ref(),
        };
        socket.ok_or(io::ErrorKind::WouldBlock)?.try_receive(buffer)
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
