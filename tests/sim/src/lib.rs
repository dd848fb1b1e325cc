//! Simulated racks of servers, on real sockets. See `docs/simulator.md`.
//!
//! ```text
//! bmc (ports) ──> redfish, ipmi ──> model <── control (HTTP)
//!                                     │ node
//!                                     ▼
//!                                   host ──> net (DHCP, TFTP, HTTP), installer, disk
//! ```
//!
//! This is the witness of the product's tests, so it uses none of the product's code but the installer
//! that it runs and the shared value types.

pub mod assets;
mod bmc;
pub mod config;
mod control;
mod disk;
pub mod firmware;
mod host;
mod images;
mod ipmi;
mod leases;
mod media;
mod mishaps;
mod model;
mod net;
mod node;
mod redfish;
mod tls;
mod transfer;
mod truth;
mod vendors;

use std::{net::SocketAddr, path::Path, sync::Arc};

use anyhow::{Context, Result};
pub use config::{AccountStyle, Config, Credentials, Firmware, Overrides, RackConfig, ResetType};
pub use model::{
    BootTarget,
    faults::{Effect, Fault, Moment},
    ipmi::{BootFlags, IpmiEffect, IpmiFault, IpmiTruth},
    tasks::{TaskState, TaskTruth, Work},
    users::Role,
};
pub use net::Reach;
use node::{Node, Site};
use tokio::net::{TcpListener, UdpSocket};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};
pub use truth::{AccountTruth, Led, MediaRead, Phase, Power, Truth};
pub use vendors::Vendor;

/// Running racks. Dropping this stops them.
pub struct Simulator {
    control: SocketAddr,
    nodes: control::Nodes,
    tasks: TaskTracker,
    running: DropGuard,
}

impl Simulator {
    /// Returns once the control API and every BMC with a static address listen. Disks go in `dir`, and
    /// its folder `repository` is served.
    pub async fn start(config: Config, dir: &Path, reach: Reach) -> Result<Self> {
        config.validate(reach)?;
        let dir = std::fs::create_dir_all(dir)
            .and_then(|()| dir.canonicalize())
            .with_context(|| format!("cannot make the folder {}", dir.display()))?;
        let site = Site { reach, tasks: TaskTracker::new(), shutdown: CancellationToken::new() };
        let running = site.shutdown.clone().drop_guard();
        let listener = TcpListener::bind(config.control).await;
        let listener =
            listener.with_context(|| format!("the control API cannot listen on {}", config.control))?;
        let control = listener.local_addr()?;

        let mut nodes = Vec::new();
        for rack in config.racks.into_iter().map(Arc::new) {
            for relay in rack.bmc_relay.into_iter().chain([rack.host_relay]) {
                let probe = UdpSocket::bind((relay, 0)).await;
                probe.with_context(|| format!("rack {} cannot relay DHCP from {relay}", rack.name))?;
            }
            for (index, seat) in (0..).zip(rack.seats()) {
                let node = Arc::new(Node::new(site.clone(), rack.clone(), index, seat, &dir));
                bmc::sync_port(&node, false).await?;
                nodes.push(node);
                if seat.position + 1 == seat.hosts {
                    node::share_bmc(&nodes[nodes.len() - usize::from(seat.hosts)..]);
                }
            }
        }
        // Starts the hosts that are delivered powered on.
        nodes.iter().for_each(|node| node.update(|_| ()));
        site.spawn(leases::keep(
            nodes
                .iter()
                .filter(|node| node.rack.bmc_relay.is_some() && node.first_host.get().is_none())
                .cloned()
                .collect(),
        ));
        let nodes = control::Nodes::from(nodes);
        let router = control::router(nodes.clone(), dir.join("repository"));
        site.spawn(async move {
            let _never_returns = axum::serve(listener, router).await;
        });
        Ok(Self { control, nodes, tasks: site.tasks, running })
    }

    /// Where the control API listens; the configuration may ask for port 0.
    pub fn control(&self) -> SocketAddr {
        self.control
    }

    /// Of every server, in the order of the configuration. It reads their disks, and so blocks.
    pub fn truths(&self) -> Vec<Truth> {
        self.nodes.iter().map(Node::truth).collect()
    }

    /// The most servers that were being flashed at once.
    pub fn peak_flashing(&self) -> usize {
        control::peak_flashing(&self.nodes)
    }

    /// Cuts the power, and waits until the ports are closed and no installer writes any more.
    pub async fn stop(self) {
        drop(self.running);
        self.tasks.close();
        self.tasks.wait().await;
    }
}
