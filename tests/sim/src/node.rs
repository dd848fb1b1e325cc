//! A [`Server`] with its sockets, its disk and the task that plays its host.

use std::{
    path::Path,
    sync::{Arc, Mutex, OnceLock, Weak},
    time::Instant,
};

use rackwright_protocol::Mac;
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    bmc::{self, Port},
    config::{RackConfig, Seat},
    disk::Disk,
    host,
    model::Server,
    net::{Reach, dhcp},
    truth::Truth,
};

/// What all servers share.
#[derive(Clone)]
pub struct Site {
    pub reach: Reach,
    pub tasks: TaskTracker,
    pub shutdown: CancellationToken,
}

impl Site {
    /// Runs `work` until it ends or the simulator does.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.shutdown.clone().run_until_cancelled_owned(work));
    }
}

pub struct Node {
    pub site: Site,
    pub rack: Arc<RackConfig>,
    pub index: u32,
    pub disk: Disk,
    /// Held for a whole boot, so that the next one waits for an installer that has yet to stop.
    pub host_turn: tokio::sync::Mutex<()>,
    pub port: Port,
    /// The server that holds the state and the ports of this one's BMC, if that is another. It is locked first.
    pub first_host: OnceLock<Weak<Node>>,
    pub other_hosts: OnceLock<Vec<Arc<Node>>>,
    /// Notified after each change through the control API.
    pub changed: Notify,
    state: Mutex<State>,
}

struct State {
    server: Server,
    /// The number of the boot that a task plays, and the switch that ends it.
    playing: Option<(u64, CancellationToken)>,
    /// When a task will next advance the server's clock.
    alarm: Option<Instant>,
    /// The count of outages, and whether the ports were to be open, when they were last seen to.
    ports: (u64, bool),
}

impl Node {
    pub fn new(site: Site, rack: Arc<RackConfig>, index: u32, seat: Seat, dir: &Path) -> Self {
        let server = Server::seated(&rack, index, seat, rand::random(), Instant::now());
        Self {
            site,
            index,
            disk: Disk::new(dir.join(format!("{}-{index}.disk", rack.name))),
            host_turn: tokio::sync::Mutex::new(()),
            port: Port::default(),
            first_host: OnceLock::new(),
            other_hosts: OnceLock::new(),
            changed: Notify::new(),
            state: Mutex::new(State { server, playing: None, alarm: None, ports: (0, true) }),
            rack,
        }
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.rack.name, self.index)
    }

    /// The node that holds this server's BMC.
    pub fn bmc(self: &Arc<Self>) -> Arc<Self> {
        self.first_host.get().and_then(Weak::upgrade).unwrap_or_else(|| self.clone())
    }

    pub fn read<T>(&self, look: impl FnOnce(&Server) -> T) -> T {
        look(&self.state.lock().expect("a panic ends the process").server)
    }

    /// Changes the server, then makes its host, its ports and its timer follow.
    pub fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut Server) -> T) -> T {
        let state = &mut *self.state.lock().expect("a panic ends the process");
        let now = Instant::now();
        state.server.advance(now);
        let asked = state.server.counters.power_requests;
        let result = change(&mut state.server);
        if state.server.counters.power_requests > asked {
            state.server.power_asked_at = Some(jiff::Timestamp::now().as_microsecond());
        }
        self.follow(state, now);
        result
    }

    fn follow(self: &Arc<Self>, State { server, playing, alarm, ports }: &mut State, now: Instant) {
        server.flash.note_span(|| jiff::Timestamp::now().as_microsecond());
        let wanted = (server.flash.outages, server.is_reachable());
        if std::mem::replace(ports, wanted) != wanted {
            let node = self.clone();
            self.site.spawn(async move {
                if let Err(error) = bmc::sync_port(&node, false).await {
                    tracing::warn!("{error:#}");
                }
            });
        }
        if let Some(due) = server.deadline().filter(|due| alarm.is_none_or(|set| set <= now || *due < set)) {
            *alarm = Some(due);
            let node = self.clone();
            self.site.spawn(async move {
                tokio::time::sleep_until(due.into()).await;
                node.update(|_| ());
            });
        }
        let boot = server.boot.as_ref().filter(|_| !server.flash.is_applying());
        if boot.map(|boot| boot.number) != playing.as_ref().map(|(number, _)| *number) {
            if let Some((_, ended)) = playing.take() {
                ended.cancel();
            }
            if let Some(boot) = boot.cloned() {
                let ended = self.site.shutdown.child_token();
                *playing = Some((boot.number, ended.clone()));
                let host = host::Host { node: self.clone(), identity: server.identity.clone(), boot, ended };
                self.site.tasks.spawn(host.run());
            }
        }
    }

    /// Makes `change` however the caller's future ends.
    pub fn on_drop<F: FnMut(&mut Server)>(self: &Arc<Self>, change: F) -> OnDrop<F> {
        OnDrop(self.clone(), change)
    }

    /// Waits for the control API to make something true.
    pub async fn until(&self, holds: impl Fn(&Server) -> bool) {
        loop {
            // Made before the look, so that no change slips between the two.
            let changed = self.changed.notified();
            if self.read(&holds) {
                return;
            }
            changed.await;
        }
    }

    pub fn dhcp_client(&self, mac: Mac, software: dhcp::Software) -> dhcp::Client {
        let (relay, port) = match (software, self.rack.bmc_relay) {
            (dhcp::Software::Bmc, Some(relay)) => (relay, "bmc"),
            _ => (self.rack.host_relay, "host"),
        };
        let circuit = format!("{}/{port}", self.name());
        dhcp::Client { mac, software, relay, circuit, server: self.rack.dhcp_server, reach: self.site.reach }
    }

    /// Blocks on the disk, which it reads last: the disk is never older than the phase.
    pub fn truth(self: &Arc<Self>) -> Truth {
        let of =
            |node: &Arc<Self>| node.update(|server| server.truth(node.disk.path.clone(), Instant::now()));
        let truth = if self.first_host.get().is_some() { of(self).behind(of(&self.bmc())) } else { of(self) };
        Truth {
            disk_touched: self.disk.last_write().is_some(),
            image: self.disk.image().map(str::to_owned),
            ..truth
        }
    }
}

pub struct OnDrop<F: FnMut(&mut Server)>(Arc<Node>, F);

impl<F: FnMut(&mut Server)> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0.update(&mut self.1);
    }
}

/// Puts the later `hosts` behind the BMC of the first.
pub fn share_bmc(hosts: &[Arc<Node>]) {
    let [first, others @ ..] = hosts else { return };
    first.other_hosts.get_or_init(|| others.to_vec());
    for other in others {
        other.first_host.get_or_init(|| Arc::downgrade(first));
    }
}
