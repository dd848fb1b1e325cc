//! A [`Server`] with its sockets, its disk and the task that plays its host.

use std::{
    path::Path,
    sync::{Arc, Mutex},
    time::Instant,
};

use rackwright_protocol::Mac;
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    bmc::Port,
    config::RackConfig,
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
    /// Notified after each change through the control API.
    pub changed: Notify,
    state: Mutex<State>,
}

struct State {
    server: Server,
    /// The number of the boot that a task plays, and the switch that ends it.
    playing: Option<(u64, CancellationToken)>,
}

impl Node {
    pub fn new(site: Site, rack: Arc<RackConfig>, index: u32, dir: &Path) -> Self {
        Self {
            site,
            index,
            disk: Disk::new(dir.join(format!("{}-{index}.disk", rack.name))),
            host_turn: tokio::sync::Mutex::new(()),
            port: Port::default(),
            changed: Notify::new(),
            state: Mutex::new(State { server: Server::new(&rack, index, rand::random()), playing: None }),
            rack,
        }
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.rack.name, self.index)
    }

    pub fn read<T>(&self, look: impl FnOnce(&Server) -> T) -> T {
        look(&self.state.lock().expect("a panic ends the process").server)
    }

    /// Changes the server, then stops or starts its host to match.
    pub fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut Server) -> T) -> T {
        let State { server, playing } = &mut *self.state.lock().expect("a panic ends the process");
        let result = change(server);
        if server.boot.as_ref().map(|boot| boot.number) != playing.as_ref().map(|(number, _)| *number) {
            if let Some((_, ended)) = playing.take() {
                ended.cancel();
            }
            if let Some(boot) = server.boot.clone() {
                let ended = self.site.shutdown.child_token();
                *playing = Some((boot.number, ended.clone()));
                let host = host::Host { node: self.clone(), identity: server.identity.clone(), boot, ended };
                self.site.tasks.spawn(host.run());
            }
        }
        result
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
        let truth = self.update(|server| server.truth(self.disk.path.clone(), Instant::now()));
        Truth {
            disk_touched: self.disk.last_write().is_some(),
            image: self.disk.image().map(str::to_owned),
            ..truth
        }
    }
}
