//! The dynamic leases of BMCs: kept in the store, and a source of addresses for discovery.

use std::{
    collections::{BTreeMap, HashSet},
    io,
    net::{IpAddr, Ipv4Addr},
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Result;
use futures::future::BoxFuture;
use rackwright_netboot::{Lease, LeaseStore};
use rackwright_protocol::{Mac, UnixTime, now};
use tokio::{sync::Notify, time::Instant};

use crate::store::Store;

const PREFIX: &str = "lease/";
/// How long a new lease's address is watched closely. After that the periodic sweep has it.
const NEW_FOR: Duration = Duration::from_secs(120);

pub struct Leases {
    store: Arc<Store>,
    all: Mutex<BTreeMap<Ipv4Addr, Lease>>,
    new: Mutex<BTreeMap<Ipv4Addr, Instant>>,
    granted: Notify,
}

impl Leases {
    pub fn load(store: Arc<Store>) -> Result<Self> {
        let all = store.list::<Lease>(PREFIX)?.into_iter().map(|lease| (lease.address, lease)).collect();
        Ok(Self { store, all: Mutex::new(all), new: Mutex::default(), granted: Notify::new() })
    }

    pub fn all(&self) -> Vec<Lease> {
        self.all.lock().expect("panics abort").values().cloned().collect()
    }

    pub fn active(&self, now: UnixTime) -> BTreeMap<Ipv4Addr, Mac> {
        let active = self.all().into_iter().filter(|lease| lease.expires > now);
        active.filter_map(|lease| Some((lease.address, lease.mac?))).collect()
    }

    /// Waits until there are recently leased addresses at which nothing has answered yet.
    pub async fn newly_leased(&self) -> Vec<Ipv4Addr> {
        loop {
            let addresses: Vec<Ipv4Addr> = {
                let mut new = self.new.lock().expect("panics abort");
                new.retain(|_, since| since.elapsed() < NEW_FOR);
                new.keys().copied().collect()
            };
            if !addresses.is_empty() {
                return addresses;
            }
            self.granted.notified().await;
        }
    }

    pub fn examined(&self, answered: &HashSet<IpAddr>) {
        self.new.lock().expect("panics abort").retain(|address, _| !answered.contains(&IpAddr::V4(*address)));
    }
}

impl LeaseStore for Leases {
    fn commit(&self, lease: Lease) -> BoxFuture<'static, io::Result<()>> {
        let stored = self.store.put(&format!("{PREFIX}{}", lease.address), &lease);
        if lease.mac.is_some() && lease.expires > now() {
            self.new.lock().expect("panics abort").insert(lease.address, Instant::now());
            self.granted.notify_one();
        }
        self.all.lock().expect("panics abort").insert(lease.address, lease);
        Box::pin(async { stored.await.map_err(io::Error::other) })
    }
}
