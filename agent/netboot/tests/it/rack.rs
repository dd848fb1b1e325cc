//! A gate, a store and a rack for the tests.

use std::{
    io,
    net::Ipv4Addr,
    path::Path,
    sync::{Arc, Mutex},
};

use futures::{FutureExt, future::BoxFuture};
use rackwright_netboot::{
    Admission, Assignment, Boot, Client, Config, DynamicRange, Gate, Lease, LeaseStore, Scope, Subnet,
    dhcp::{Arrival, Ignored, Outcome, Request, Responder},
};
use rackwright_protocol::{Mac, UnixTime, Uuid};
use tokio::sync::{mpsc, oneshot};

use crate::packet::{Packet, ip};

pub const HOST: Mac = Mac([2, 0, 0, 0, 0, 1]);
pub const HOST_UUID: Uuid = Uuid::from_u128(0x00112233_4455_6677_8899_aabbccddeeff);

/// The addresses of a [`Rack`]'s interfaces towards its hosts and its BMCs.
pub const BOOT: &[&str] = &["198.51.100.1"];
pub const OOB: &[&str] = &["192.0.2.1"];

pub fn bmc(number: u8) -> Mac {
    Mac([2, 0, 0, 0, 1, number])
}

pub fn installer() -> Boot {
    Boot::Installer { token: "t0ken".into() }
}

/// `PREFIX.0/24`, with its gateway at `.254`.
pub fn subnet(prefix: &str) -> Subnet {
    let network = format!("{prefix}.0/24").parse().unwrap();
    Subnet { network, gateway: Some(ip(&format!("{prefix}.254"))), dns: vec![ip(&format!("{prefix}.53"))] }
}

/// BMCs lease `.100` to `.103`, without `.101`.
pub fn scope(boot: &str, oob: &str) -> Scope {
    let at = |last| ip(&format!("{oob}.{last}"));
    let range = DynamicRange { subnet: subnet(oob), first: at(100), last: at(103), excluded: vec![at(101)] };
    let (boot, oob) = (vec![subnet(boot).network], vec![subnet(oob).network]);
    Scope { boot, oob, bmc_ranges: vec![range], ..Scope::default() }
}

pub fn range(prefix: &str, first: u8, last: u8) -> DynamicRange {
    let at = |last| ip(&format!("{prefix}.{last}"));
    DynamicRange { subnet: subnet(prefix), first: at(first), last: at(last), excluded: vec![] }
}

/// Knows one host, by MAC, UUID or address.
pub struct OneHost(pub Mutex<Admission>);

impl OneHost {
    /// At `PREFIX.10`, with an install to do.
    pub fn new(prefix: &str) -> Self {
        let address = ip(&format!("{prefix}.10"));
        let hostname = Some("node-1".into());
        let assignment = Some(Assignment { address, subnet: subnet(prefix) });
        Self(Mutex::new(Admission { assignment, lease_seconds: None, hostname, boot: installer() }))
    }

    pub fn edit(&self, change: impl FnOnce(&mut Admission)) {
        change(&mut self.0.lock().unwrap());
    }
}

impl Gate for OneHost {
    fn admit(&self, client: &Client) -> Option<Admission> {
        let host = self.0.lock().unwrap().clone();
        let known = match *client {
            Client::Dhcp { mac, uuid } => mac == HOST || uuid == Some(HOST_UUID),
            Client::Address(address) => host.assignment.as_ref().is_some_and(|own| own.address == address),
        };
        known.then_some(host)
    }
}

/// Lets a test go on editing a host that another gate has wrapped.
#[derive(Clone)]
pub struct Shared(pub Arc<OneHost>);

impl Gate for Shared {
    fn admit(&self, client: &Client) -> Option<Admission> {
        self.0.admit(client)
    }
}

pub type Commit = (Vec<Lease>, oneshot::Sender<io::Result<()>>);

/// Lets the test decide when and how each commit ends.
pub struct ManualStore(pub mpsc::UnboundedSender<Commit>);

impl LeaseStore for ManualStore {
    fn commit(&self, leases: Vec<Lease>) -> BoxFuture<'static, io::Result<()>> {
        let (done, result) = oneshot::channel();
        self.0.send((leases, done)).unwrap();
        result.map(|result| result.map_err(io::Error::other)?).boxed()
    }
}

/// The DHCP core with hosts on 198.51.100.0/24 and BMCs on 192.0.2.0/24. No packet is sent.
pub struct Rack {
    pub responder: Responder,
    pub gate: OneHost,
    pub now: UnixTime,
}

impl Rack {
    pub fn new(stored: Vec<Lease>) -> Self {
        let responder = Responder::new(scope("198.51.100", "192.0.2"), stored, 8080);
        Self { responder, gate: OneHost::new("198.51.100"), now: 1_000_000 }
    }

    /// Broadcast, to an interface with these addresses.
    pub fn broadcast(&mut self, interface: &[&str], packet: &Packet) -> Result<Outcome, Ignored> {
        let interface: Vec<Ipv4Addr> = interface.iter().map(|address| ip(address)).collect();
        self.handle(
            packet,
            Arrival { source: "0.0.0.0:68".parse().unwrap(), local: None, interface: &interface },
        )
    }

    /// Routed to our uplink, 203.0.113.1, which is outside the scope.
    pub fn unicast(&mut self, source: &str, packet: &Packet) -> Result<Outcome, Ignored> {
        let local = ip("203.0.113.1");
        self.handle(
            packet,
            Arrival { source: source.parse().unwrap(), local: Some(local), interface: &[local] },
        )
    }

    fn handle(&mut self, packet: &Packet, arrival: Arrival) -> Result<Outcome, Ignored> {
        self.responder.handle(self.now, &Request::parse(&packet.0)?, &arrival, &self.gate)
    }
}

/// For a server at 127.0.0.2, on ports that the kernel chooses.
pub fn loopback_config(assets: &Path) -> Config {
    let listen = ip("127.0.0.2");
    Config { listen, dhcp_port: 0, proxy_port: 0, tftp_port: 0, http_port: 0, assets: assets.into() }
}
