//! Connects the [`Responder`] to sockets and the lease store.

use std::{collections::VecDeque, convert::Infallible, io, net::SocketAddrV4, sync::Arc, time::Duration};

use rackwright_protocol::{Mac, Uuid, now, report::IgnoredClient};
use tokio::{
    sync::watch,
    time::{Instant, MissedTickBehavior, interval, sleep_until, timeout},
};
use tracing::{debug, info, warn};

use super::{
    Arrival, Ignored, LeaseStore, Listing, Outcome, Reply, Request, Responder, Via,
    commits::Commits,
    firmware,
    interfaces::Interfaces,
    pace::{self, Pace},
    request::Kind,
    sockets::{Inlet, MAX_PACKET, Port, Sockets},
};
use crate::{
    Client, Error, Gate, Scope, Sighting,
    udp::{Datagram, Socket},
};

/// How many replies of one commit go out together while no packets come in.
const BURST: usize = 32;
const TICK: Duration = Duration::from_secs(1);
/// The least time between two changes of the ignored clients, each of which is a write to Kubernetes.
const LISTING_PAUSE: Duration = Duration::from_secs(5);

/// What an operator should know of the DHCP service.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub ignored: Vec<IgnoredClient>,
    /// The proxy's port, or why it cannot be bound. `None` without a proxy network.
    pub proxy_port: Option<Result<u16, String>>,
}

struct Outgoing {
    reply: Reply,
    port: Port,
    interface: i32,
    mac: Mac,
    uuid: Option<Uuid>,
    via: Via,
}

pub struct Driver {
    sockets: Sockets,
    proxy_port: u16,
    responder: Responder,
    scope: watch::Receiver<Scope>,
    gate: Arc<dyn Gate>,
    commits: Commits<Outgoing>,
    /// Replies whose leases are stored.
    granted: VecDeque<Outgoing>,
    store_fails: bool,
    interfaces: Interfaces,
    listing: Listing,
    next_listing: Instant,
    status: watch::Sender<Status>,
}

impl Driver {
    pub fn new(
        sockets: Sockets,
        proxy_port: u16,
        responder: Responder,
        scope: watch::Receiver<Scope>,
        gate: Arc<dyn Gate>,
        store: Arc<dyn LeaseStore>,
        status: watch::Sender<Status>,
    ) -> Self {
        Self {
            interfaces: Interfaces::new(*sockets.address().ip()),
            sockets,
            proxy_port,
            responder,
            scope,
            gate,
            commits: Commits::new(store),
            granted: VecDeque::new(),
            store_fails: false,
            listing: Listing::default(),
            next_listing: Instant::now(),
            status,
        }
    }

    pub async fn run(mut self) -> Result<Infallible, Error> {
        let mut pace = Pace::new(Instant::now().into_std());
        let mut resting = None;
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            // All arms are cancel-safe. Packets come last, so that a flood holds up no commit.
            tokio::select! {
                biased;
                (result, waiters) = self.commits.next(), if !self.commits.is_idle() => {
                    self.stored(result, waiters);
                    if resting.is_some() {
                        continue;
                    }
                }
                _ = ticks.tick() => {
                    self.follow_scope();
                    self.bind_proxy();
                    self.publish_listing();
                    continue;
                }
                result = until_due(&self.sockets, resting, !self.granted.is_empty()) => result.map_err(cannot_receive)?,
            }
            let packets = self.round().map_err(cannot_receive)?;
            let now = Instant::now();
            resting = pace.after_round(now.into_std(), packets).map(|rest| now + rest);
        }
    }

    /// Answers what has gathered. Returns the most packets that one socket had.
    fn round(&mut self) -> io::Result<usize> {
        let mut buffer = [0; MAX_PACKET];
        let (mut most, mut all) = (0, 0usize);
        for inlet in Inlet::ALL {
            for count in 1..=pace::ROUND {
                let datagram = match self.sockets.try_receive(inlet, &mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                    received => received?,
                };
                (most, all) = (most.max(count), all + 1);
                let Some(datagram) = datagram else { continue };
                // After the packet has come, so that no answer follows a scope that was withdrawn.
                if self.follow_scope() {
                    self.bind_proxy();
                }
                self.handle(inlet.port(), &datagram, &buffer[..datagram.length]);
            }
        }
        // A little more than came in: the queue shrinks, and the replies keep the pace of the requests.
        for _ in 0..if all == 0 { BURST } else { all + all.div_ceil(4) } {
            let Some(outgoing) = self.granted.pop_front() else { break };
            self.send(&outgoing);
        }
        Ok(most)
    }

    fn handle(&mut self, port: Port, datagram: &Datagram, packet: &[u8]) {
        let Datagram { source, local, interface, .. } = *datagram;
        let request = match Request::parse(packet) {
            Ok(request) => request,
            Err(reason) => return debug!(%source, %reason, "DHCP packet ignored"),
        };
        let (mac, via) = (request.mac, request.giaddr.map_or(Via::Interface(interface), Via::Relay));
        let uuid = firmware::uuids(&request).map(|[usual, _]| usual);
        let arrival = Arrival { source, local, interface: self.interfaces.addresses(interface) };
        let outcome = match port {
            Port::Dhcp => self.responder.handle(now(), &request, &arrival, &*self.gate),
            Port::BootServer => self.responder.handle_boot_server(now(), &request, &arrival, &*self.gate),
        };
        match outcome {
            Ok(Outcome { commit, reply }) => {
                let outgoing = reply.map(|reply| Outgoing { reply, port, interface, mac, uuid, via });
                match (commit, outgoing) {
                    (Some(lease), outgoing) => {
                        if !self.commits.push(lease, outgoing) {
                            self.ignore(mac, uuid, via, Ignored::NotStored);
                        }
                    }
                    (None, Some(outgoing)) => self.send(&outgoing),
                    (None, None) => {}
                }
            }
            // Only a client that looks for a server is waiting for us. The others have one.
            Err(reason @ (Ignored::OutOfScope | Ignored::Unknown)) if request.kind != Kind::Discover => {
                debug!(%mac, ?via, %reason, "DHCP client ignored");
            }
            Err(reason) => self.ignore(mac, uuid, via, reason),
        }
    }

    fn stored(&mut self, result: io::Result<()>, waiters: Vec<Outgoing>) {
        if let Some(error) = result.as_ref().err().filter(|_| !self.store_fails) {
            warn!(%error, "cannot store leases, so none is granted; check the agent's disk");
        }
        self.store_fails = result.is_err();
        for outgoing in waiters {
            match result {
                Ok(()) => self.granted.push_back(outgoing),
                Err(_) => self.ignore(outgoing.mac, outgoing.uuid, outgoing.via, Ignored::NotStored),
            }
        }
    }

    fn send(&mut self, &Outgoing { ref reply, port, interface, mac, uuid, via }: &Outgoing) {
        self.sockets.send(port, reply, interface, self.interfaces.ethernet(interface));
        self.gate.observe(&Client::Dhcp { mac, uuid }, reply.gist);
        // While leases cannot be stored, an offer leads nowhere.
        if !self.store_fails {
            self.listing.answered(mac, via);
        }
    }

    fn ignore(&mut self, mac: Mac, uuid: Option<Uuid>, via: Via, reason: Ignored) {
        // Another server is no fault of the rack's, and may well be why one host does not boot.
        if reason.listed_as().is_some()
            || matches!(reason, Ignored::OtherServer(_) | Ignored::LeftToOtherServer)
        {
            self.gate.observe(&Client::Dhcp { mac, uuid }, Sighting::Ignored(reason));
        }
        self.listing.ignored(now(), mac, via, reason);
        debug!(%mac, ?via, %reason, "DHCP client ignored");
    }

    fn publish_listing(&mut self) {
        if Instant::now() < self.next_listing {
            return;
        }
        let ignored = self.listing.current(now(), |index| self.interfaces.name(index));
        self.status.send_if_modified(|status| {
            for IgnoredClient { mac, via, why, .. } in
                ignored.iter().filter(|new| !status.ignored.contains(new))
            {
                info!(%mac, via, "DHCP client ignored: {}", why.message);
            }
            let changed = status.ignored != ignored;
            if changed {
                (status.ignored, self.next_listing) = (ignored, Instant::now() + LISTING_PAUSE);
            }
            changed
        });
    }

    /// Returns whether it has changed.
    fn follow_scope(&mut self) -> bool {
        let latest = self.scope.borrow_and_update();
        if latest.has_changed() {
            self.responder.set_scope(&latest);
        }
        latest.has_changed()
    }

    /// Holds the proxy's port while there is a proxy network, and only then.
    fn bind_proxy(&mut self) {
        let proxy_port = match (self.responder.scope.proxy.is_empty(), &mut self.sockets.boot_server) {
            (false, Some(_)) => return,
            (true, socket) => {
                *socket = None;
                None
            }
            (false, None) => {
                let address = SocketAddrV4::new(*self.sockets.address().ip(), self.proxy_port);
                Some(match Socket::bind(address) {
                    Ok(socket) => Ok(self.sockets.boot_server.insert(socket).address().port()),
                    Err(source) => Err(Error::Bind { service: "proxyDHCP", address, source }.to_string()),
                })
            }
        };
        self.status.send_if_modified(|status| {
            std::mem::replace(&mut status.proxy_port, proxy_port) != status.proxy_port
        });
    }
}

/// Cancel-safe.
async fn until_due(sockets: &Sockets, resting: Option<Instant>, has_backlog: bool) -> io::Result<()> {
    match resting {
        Some(end) => sleep_until(end).await,
        None if has_backlog => timeout(pace::SHORTEST, sockets.readable()).await.unwrap_or(Ok(()))?,
        None => sockets.readable().await?,
    }
    Ok(())
}

fn cannot_receive(source: io::Error) -> Error {
    Error::Receive { service: "DHCP", source }
}
