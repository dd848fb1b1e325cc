//! What the agent's tasks share.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    sync::{Arc, atomic::AtomicBool},
};

use anyhow::{Result, ensure};
use rackwright_protocol::{
    ServerId,
    health::Readings,
    plan::{Plan, Stamp, Target},
    report::{Ignored, IgnoredClient, Problem},
};
use tokio::{
    sync::{Mutex, watch},
    time::Instant,
};

use crate::{
    boot::{Leases, Web},
    cache::Cache,
    config::Config,
    discovery::{self, Attached},
    fleet::Fleet,
    lookup,
    outbox::Outbox,
    store::Store,
    worker::Turns,
};

const DISMISSED: &str = "dismissed";

pub struct Agent {
    pub config: Config,
    pub rack: String,
    /// Tells this store from any that the rack had before.
    pub store_id: u64,
    pub started: Instant,
    pub store: Arc<Store>,
    pub fleet: Fleet,
    pub outbox: Outbox,
    pub cache: Cache,
    pub leases: Arc<Leases>,
    pub web: watch::Sender<Web>,
    /// The Plan in force. It is empty, and so permits nothing, before the first and once dismissed.
    pub plan: watch::Sender<Arc<Plan>>,
    pub notes: watch::Sender<Notes>,
    /// The latest that have not been sent yet.
    pub readings: watch::Sender<BTreeMap<ServerId, Readings>>,
    /// The declarations that the records' targets reflect.
    pub attached: watch::Sender<Attached>,
    /// Whether the coordinator is connected and has confirmed the Plan.
    pub linked: AtomicBool,
    /// Held while an operation or a flash takes one of the rack's slots.
    pub slots: Mutex<()>,
    pub scans: Turns,
    /// The earliest time for the next power-on.
    pub next_power_on: std::sync::Mutex<Instant>,
}

/// What the Report says of the rack as a whole.
#[derive(Clone, Default, PartialEq)]
pub struct Notes {
    pub accepted: Option<Stamp>,
    pub boot_problem: Option<Problem>,
    /// Apart from `boot_problem`, because it stops no install on another network.
    pub proxy_problem: Option<Problem>,
    pub discovery_problem: Option<Problem>,
    pub unresolved: Vec<(Target, Problem)>,
    pub ignored: BTreeMap<IpAddr, Ignored>,
    pub ignored_clients: Vec<IgnoredClient>,
}

impl Agent {
    pub fn load(config: Config, store: Arc<Store>, rack: String, store_id: u64) -> Result<Self> {
        let (accepted, plan) = store.plan()?.unzip();
        let dismissed = store.get(DISMISSED)?.unwrap_or(false);
        Ok(Self {
            rack,
            store_id,
            started: Instant::now(),
            fleet: Fleet::load(store.clone())?,
            outbox: Outbox::load(store.clone())?,
            cache: Cache::open(
                config.state_dir.join("images"),
                u64::from(config.image_cache_gibibytes) << 30,
            )?,
            leases: Arc::new(Leases::load(&store.lease_journal())?),
            web: watch::Sender::default(),
            plan: watch::Sender::new(lookup::sorted(plan.filter(|_| !dismissed).unwrap_or_default()).into()),
            notes: watch::Sender::new(Notes { accepted, ..Notes::default() }),
            attached: watch::Sender::default(),
            readings: watch::Sender::default(),
            linked: AtomicBool::new(false),
            slots: Mutex::new(()),
            scans: Turns::default(),
            next_power_on: Instant::now().into(),
            config,
            store,
        })
    }

    pub fn plan(&self) -> Arc<Plan> {
        self.plan.borrow().clone()
    }

    /// Changes the notes, and wakes their readers only if that made a difference.
    pub fn note(&self, change: impl FnOnce(&mut Notes)) {
        self.notes.send_if_modified(|notes| {
            let before = notes.clone();
            change(notes);
            *notes != before
        });
    }

    /// Whether a Plan with this stamp may replace the stored one.
    pub fn check(&self, stamp: &Stamp, plan: &Plan) -> Result<()> {
        ensure!(plan.hash() == stamp.hash, "the Plan does not match its hash");
        let held = self.notes.borrow().accepted;
        ensure!(
            held.is_none_or(|held| stamp.follows(&held)),
            "the coordinator sent a Plan older than the one held, as after a restore; see the Rack's conditions"
        );
        Ok(())
    }

    pub async fn accept(&self, stamp: Stamp, plan: Arc<Plan>) -> Result<()> {
        discovery::adopt(self, &plan).await?;
        self.store.put_plan(&stamp, &plan).await?;
        if self.store.get(DISMISSED)? == Some(true) {
            self.store.remove(DISMISSED).await?;
        }
        self.cache.keep_for(&plan, &self.fleet.records());
        self.plan.send_replace(lookup::sorted(Arc::unwrap_or_clone(plan)).into());
        self.note(|notes| notes.accepted = Some(stamp));
        Ok(())
    }

    /// Puts the stored Plan back in force, if it is not.
    pub async fn reinstate(&self) -> Result<()> {
        match (self.store.get(DISMISSED)?, self.store.plan()?) {
            (Some(true), Some((stamp, plan))) => self.accept(stamp, plan.into()).await,
            _ => Ok(()),
        }
    }

    /// The coordinator says that this is no longer the rack's agent. It must not work against its
    /// successor, so it stops acting, and forgets nothing.
    pub async fn dismiss(&self) -> Result<()> {
        if self.store.get(DISMISSED)? != Some(true) {
            self.store.put(DISMISSED, &true).await?;
            self.plan.send_replace(Arc::default());
        }
        Ok(())
    }
}
