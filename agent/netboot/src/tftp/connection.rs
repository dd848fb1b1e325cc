//! Runs one [`Transfer`] on a socket of its own.

use std::{
    io::{self, IoSlice},
    net::{Ipv4Addr, SocketAddrV4},
    os::fd::AsRawFd,
    pin::pin,
    time::Instant,
};

use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use tokio::{io::Interest, net::UdpSocket, time::sleep_until};

use super::{Ended, Refusal, Transfer};

pub struct Connection {
    socket: UdpSocket,
    /// Whether the kernel cuts a window into packets for us (`UDP_SEGMENT`).
    offload: bool,
}

impl Connection {
    pub async fn open(local: Ipv4Addr, peer: SocketAddrV4) -> io::Result<Self> {
        let socket = UdpSocket::bind((local, 0)).await?;
        socket.connect(peer).await?;
        Ok(Self { socket, offload: true })
    }

    pub async fn refuse(self, refusal: Refusal) -> io::Result<Ended> {
        self.socket.send(&refusal.to_packet()).await?;
        Err(io::Error::other(refusal))
    }

    pub async fn run(mut self, mut transfer: Transfer) -> io::Result<Ended> {
        let mut outgoing = Vec::new();
        // Only the opcode and the block number matter.
        let mut incoming = [0; 4];
        // Deadlines only move on, so the timer is left to ring early, and not set at every packet.
        let mut timer = pin!(sleep_until(transfer.deadline().into()));
        loop {
            if transfer.poll_transmit(&mut outgoing) {
                self.send(&outgoing, transfer.packet_size()).await?;
            }
            // Both arms are cancel-safe. The timer is first, so that a stream of junk cannot hold it off.
            let ended = tokio::select! {
                biased;
                () = &mut timer => {
                    let ended = transfer.handle_timeout(Instant::now());
                    timer.as_mut().reset(transfer.deadline().into());
                    ended
                }
                length = self.socket.recv(&mut incoming) => {
                    transfer.handle_packet(Instant::now(), &incoming[..length?])
                }
            };
            if let Some(ended) = ended {
                return Ok(ended);
            }
        }
    }

    async fn send(&mut self, packets: &[u8], size: usize) -> io::Result<()> {
        if self.offload && packets.len() > size {
            let send = || {
                let (parts, cut) = ([IoSlice::new(packets)], ControlMessage::UdpGsoSegments(&(size as u16)));
                Ok(sendmsg::<()>(self.socket.as_raw_fd(), &parts, &[cut], MsgFlags::empty(), None)?)
            };
            match self.socket.async_io(Interest::WRITABLE, send).await {
                Ok(_) => return Ok(()),
                Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => return Err(error),
                // As when the route's MTU is below a packet's size, or its device computes no checksums.
                Err(_) => self.offload = false,
            }
        }
        for packet in packets.chunks(size) {
            self.socket.send(packet).await?;
        }
        Ok(())
    }
}
