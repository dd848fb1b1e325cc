//! UDP that knows where a datagram arrived and chooses where its answer leaves (`IP_PKTINFO`). The
//! routing table cannot choose for a client that has no address yet.

use std::{
    io::{self, IoSlice, IoSliceMut},
    net::{Ipv4Addr, SocketAddr, SocketAddrV4, UdpSocket},
    os::fd::{AsFd, AsRawFd},
};

use nix::{
    libc::{in_addr, in_pktinfo},
    sys::socket::{self, ControlMessage, ControlMessageOwned, MsgFlags, SockaddrIn, sockopt},
};
use socket2::{Domain, Type};
use tokio::{
    io::{Interest, unix::AsyncFd},
    task::coop::consume_budget,
};

/// Room for a whole rack that powers on at once. The kernel lowers it to `net.core.rmem_max`.
const RECEIVE_BUFFER: usize = 2 << 20;

pub struct Socket {
    inner: UdpSocket,
    address: SocketAddrV4,
}

pub struct Datagram {
    pub length: usize,
    pub source: SocketAddrV4,
    /// The address of ours that it was sent to; `None` for a broadcast.
    pub local: Option<Ipv4Addr>,
    pub interface: i32,
}

impl Socket {
    pub fn bind(address: SocketAddrV4) -> io::Result<Self> {
        let socket = socket2::Socket::new(Domain::IPV4, Type::DGRAM.nonblocking(), None)?;
        // Servers on different interfaces can share broadcasts. Any other clash has to be an error.
        socket.set_reuse_address(address.ip().is_broadcast())?;
        socket.set_broadcast(true)?;
        socket.set_recv_buffer_size(RECEIVE_BUFFER)?;
        socket::setsockopt(&socket, sockopt::Ipv4PacketInfo, &true)?;
        socket.bind(&SocketAddr::V4(address).into())?;
        let inner = UdpSocket::from(socket);
        let address = SocketAddrV4::new(*address.ip(), inner.local_addr()?.port());
        Ok(Self { inner, address })
    }

    pub fn address(&self) -> SocketAddrV4 {
        self.address
    }

    /// Skips datagrams that are larger than `buffer`. Cancel-safe.
    pub async fn receive(&self, buffer: &mut [u8]) -> io::Result<Datagram> {
        loop {
            consume_budget().await;
            match self.try_receive(buffer) {
                Ok(Some(datagram)) => return Ok(datagram),
                Ok(None) => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.readable().await?,
                Err(error) => return Err(error),
            }
        }
    }

    /// The runtime watches the socket only during this call, or each packet would wake one of its threads
    /// even while nobody waits. One call at a time. Cancel-safe.
    #[expect(deprecated, reason = "its successor is unsafe; the borrow keeps the descriptor open")]
    pub async fn readable(&self) -> io::Result<()> {
        AsyncFd::with_interest(self.inner.as_fd(), Interest::READABLE)?.readable().await.map(drop)
    }

    /// `None` for a datagram that is larger than `buffer`; `WouldBlock` if there is none.
    pub fn try_receive(&self, buffer: &mut [u8]) -> io::Result<Option<Datagram>> {
        let mut control = nix::cmsg_space!(in_pktinfo);
        let mut parts = [IoSliceMut::new(buffer)];
        let fd = self.inner.as_raw_fd();
        let message = socket::recvmsg::<SockaddrIn>(fd, &mut parts, Some(&mut control), MsgFlags::empty())?;
        let (Some(source), Some(ControlMessageOwned::Ipv4PacketInfo(info))) =
            (message.address, message.cmsgs()?.next())
        else {
            return Ok(None);
        };
        let unicast = info.ipi_addr.s_addr == info.ipi_spec_dst.s_addr;
        Ok((!message.flags.contains(MsgFlags::MSG_TRUNC)).then(|| Datagram {
            length: message.bytes,
            source: source.into(),
            local: unicast.then(|| u32::from_be(info.ipi_addr.s_addr).into()),
            interface: info.ipi_ifindex,
        }))
    }

    /// Sends through `interface`, or by the routing table without one. It fails instead of waiting for
    /// buffer space: the client will ask again, and the others must not wait for it.
    pub fn send(
        &self,
        bytes: &[u8],
        from: Ipv4Addr,
        to: SocketAddrV4,
        interface: Option<i32>,
    ) -> io::Result<()> {
        let info = in_pktinfo {
            ipi_ifindex: interface.unwrap_or(0),
            ipi_spec_dst: in_addr { s_addr: from.to_bits().to_be() },
            ipi_addr: in_addr { s_addr: 0 },
        };
        socket::sendmsg(
            self.inner.as_raw_fd(),
            &[IoSlice::new(bytes)],
            &[ControlMessage::Ipv4PacketInfo(&info)],
            MsgFlags::empty(),
            Some(&SockaddrIn::from(to)),
        )?;
        Ok(())
    }
}
