//! Dynamic leases: kept in a journal, and, those of BMCs, a source of addresses for discovery.

use std::{
    collections::{BTreeMap, HashSet},
    io,
    net::{IpAddr, Ipv4Addr},
    path::Path,
    sync::Mutex,
    time::Duration,
};

use anyhow::{Context, Result};
use futures::future::BoxFuture;
use rackwright_netboot::{Journal, Lease, LeaseStore, Role};
use rackwright_protocol::{Mac, UnixTime, now};
use tokio::{sync::Notify, time::Instant};

/// How long a new lease's address is watched closely. After that the periodic sweep has it.
const NEW_FOR: Duration = Duration::from_secs(120);

pub struct Leases {
    journal: Journal,
    bmcs: Mutex<BTreeMap<Ipv4Addr, Lease>>,
    new: Mutex<BTreeMap<Ipv4Addr, Instant>>,
    granted: Notify,
}

impl Leases {
    pub fn load(path: &Path) -> Result<Self> {
        let journal = Journal::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let bmcs = journal.leases().into_iter().filter(|lease| lease.role == Role::Bmc);
        let bmcs = Mutex::new(bmcs.map(|lease| (lease.address, lease)).collect());
        Ok(Self { journal, bmcs, new: Mutex::default(), granted: Notify::new() })
    }

    pub fn all(&self) -> Vec<Lease> {
        self.journal.leases()
    }

    /// Of BMCs only.
    pub fn active(&self, now: UnixTime) -> BTreeMap<Ipv4Addr, Mac> {
        let bmcs = self.bmcs.lock().expect("panics abort");
        let active = bmcs.values().filter(|lease| lease.expires > now);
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
    fn commit(&self, leases: Vec<Lease>) -> BoxFuture<'static, io::Result<()>> {
        let mut bmcs = self.bmcs.lock().expect("panics abort");
        for lease in &leases {
            if lease.role == Role::Host {
                bmcs.remove(&lease.address);
                continue;
            }
            bmcs.insert(lease.address, *lease);
            if lease.mac.is_some() && lease.expires > now() {
                self.new.lock().expect("panics abort").insert(lease.address, Instant::now());
                self.granted.notify_one();
            }
        }
        self.journal.commit(leases)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_the_leases_of_bmcs_reach_discovery() {
        let dir = tempfile::tempdir().unwrap();
        let load = || Leases::load(&dir.path().join("leases")).unwrap();
        let lease = |last, role| Lease {
            address: [192, 0, 2, last].into(),
            mac: Some(Mac([2, 0, 0, 0, 0, last])),
            expires: now() + 600,
            role,
        };
        let (leases, bmc) = (load(), lease(1, Role::Bmc));
        leases.commit(vec![bmc, lease(2, Role::Host)]).await.unwrap();
        assert_eq!(leases.newly_leased().await, [bmc.address]);
        for leases in [leases, load()] {
            assert_eq!(leases.active(now()).into_keys().collect::<Vec<_>>(), [bmc.address]);
            assert_eq!(leases.all().len(), 2);
        }
    }
}
