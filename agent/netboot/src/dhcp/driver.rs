//! Connects the [`Responder`] to sockets and the lease store.

use std::{
    collections::{HashMap, VecDeque},
    convert::Infallible,
    io,
    net::{Ipv4Addr, SocketAddrV4},
    sync::Arc,
};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use rackwright_protocol::Mac;
use tokio::sync::watch;
use tracing::{debug, warn};

use super::{
    Arrival, Destination, Ignored, Lease, LeaseStore, Outcome, Reply, Request, Responder,
    interfaces::Interfaces, link::CLIENT_PORT,
};
use crate::{
    Error, Gate, Scope,
    udp::{Datagram, Socket},
};

const MAX_PACKET: usize = 1500;
const MAX_COMMITS: usize = 4096;
const MAX_COMMITS_PER_ADDRESS: usize = 4;

pub struct Sockets {
    main: Socket,
    /// A socket that is bound to one address hears no broadcasts.
    broadcasts: Option<Socket>,
}

impl Sockets {
    pub fn bind(address: SocketAddrV4) -> io::Result<Self> {
        let main = Socket::bind(address)?;
        let deaf = !address.ip().is_unspecified() && !address.ip().is_loopback();
        let everyone = SocketAddrV4::new(Ipv4Addr::BROADCAST, main.address().port());
        Ok(Self { main, broadcasts: deaf.then(|| Socket::bind(everyone)).transpose()? })
    }

    pub fn port(&self) -> u16 {
        self.main.address().port()
    }

    /// Cancel-safe.
    async fn receive<'a>(&self, buffers: &'a mut [[u8; MAX_PACKET]; 2]) -> io::Result<(Datagram, &'a [u8])> {
        let [first, second] = buffers;
        let (datagram, buffer) = match &self.broadcasts {
            None => (self.main.receive(first).await?, first),
            Some(broadcasts) => tokio::select! {
                datagram = self.main.receive(first) => (datagram?, first),
                datagram = broadcasts.receive(second) => (datagram?, second),
            },
        };
        let packet = &buffer[..datagram.length];
        Ok((datagram, packet))
    }

    fn send(&self, Outgoing { reply, interface }: &Outgoing) {
        let (to, interface) = match reply.to {
            Destination::Broadcast => (SocketAddrV4::new(Ipv4Addr::BROADCAST, CLIENT_PORT), Some(*interface)),
            Destination::Unicast(to) => (to, None),
        };
        if let Err(error) = self.main.send(&reply.bytes, reply.from, to, interface) {
            debug!(%to, %error, "cannot send a DHCP reply");
        }
    }
}

struct Outgoing {
    reply: Reply,
    interface: i32,
}

pub async fn serve(
    sockets: Sockets,
    mut responder: Responder,
    mut scope: watch::Receiver<Scope>,
    gate: Arc<dyn Gate>,
    store: Arc<dyn LeaseStore>,
) -> Result<Infallible, Error> {
    let mut interfaces = Interfaces::new(*sockets.main.address().ip());
    let mut commits = Commits { store, queues: HashMap::new(), running: FuturesUnordered::new() };
    let mut buffers = [[0; MAX_PACKET]; 2];
    loop {
        let (datagram, packet) = tokio::select! {
            received = sockets.receive(&mut buffers) => {
                received.map_err(|source| Error::Receive { service: "DHCP", source })?
            }
            Some((address, result)) = commits.running.next() => {
                match (commits.finish(address), result) {
                    (Some(outgoing), Ok(())) => sockets.send(&outgoing),
                    (None, Ok(())) => {}
                    (_, Err(error)) => warn!(%address, %error, "cannot store a lease, so it is not granted"),
                }
                continue;
            }
        };
        // Looked at after the packet has come, so that no answer follows a scope that was withdrawn.
        if let latest = scope.borrow_and_update()
            && latest.has_changed()
        {
            responder.set_scope(&latest);
        }

        let Datagram { source, local, interface, .. } = datagram;
        let arrival = Arrival { source, local, interface: interfaces.addresses(interface) };
        let request = Request::parse(packet);
        let mac = request.as_ref().ok().map(|request| request.mac);
        let handled = request
            .and_then(|request| responder.handle(rackwright_protocol::now(), &request, &arrival, &*gate))
            .and_then(|Outcome { commit, reply }| {
                let outgoing = reply.map(|reply| Outgoing { reply, interface });
                match (commit, outgoing) {
                    (Some(lease), outgoing) => commits.push(lease, outgoing)?,
                    (None, Some(outgoing)) => sockets.send(&outgoing),
                    (None, None) => {}
                }
                Ok(())
            });
        if let Err(reason) = handled {
            log_ignored(mac, source, reason);
        }
    }
}

fn log_ignored(mac: Option<Mac>, source: SocketAddrV4, reason: Ignored) {
    let mac = mac.map(tracing::field::display);
    match reason {
        // A known host cannot boot, and the network is at fault.
        Ignored::Conflict(_) => warn!(mac, %source, %reason, "DHCP client ignored"),
        _ => debug!(mac, %source, %reason, "DHCP client ignored"),
    }
}

/// Leases on their way to the store. Those of one address go in order, or a slow release could
/// overwrite the lease that followed it.
struct Commits {
    store: Arc<dyn LeaseStore>,
    /// The front of each queue is running.
    queues: HashMap<Ipv4Addr, VecDeque<(Lease, Option<Outgoing>)>>,
    running: FuturesUnordered<BoxFuture<'static, (Ipv4Addr, io::Result<()>)>>,
}

impl Commits {
    fn push(&mut self, lease: Lease, outgoing: Option<Outgoing>) -> Result<(), Ignored> {
        match self.queues.get(&lease.address).map(VecDeque::len) {
            None if self.queues.len() < MAX_COMMITS => self.start(lease.clone()),
            Some(queued) if queued < MAX_COMMITS_PER_ADDRESS => {}
            _ => return Err(Ignored::StoreBusy),
        }
        self.queues.entry(lease.address).or_default().push_back((lease, outgoing));
        Ok(())
    }

    fn start(&mut self, lease: Lease) {
        let address = lease.address;
        self.running.push(self.store.commit(lease).map(move |result| (address, result)).boxed());
    }

    /// Returns the reply that waited for the running commit, and starts the next.
    fn finish(&mut self, address: Ipv4Addr) -> Option<Outgoing> {
        let mut queue = self.queues.remove(&address)?;
        let (_, outgoing) = queue.pop_front()?;
        if let Some((next, _)) = queue.front() {
            self.start(next.clone());
            self.queues.insert(address, queue);
        }
        outgoing
    }
}
