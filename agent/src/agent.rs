//! What the agent's tasks share.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    sync::{Arc, atomic::AtomicBool},
};

use anyhow::{Result, ensure};
use rackwright_protocol::{
    BmcId, ServerId,
    health::Readings,
    plan::{Plan, Stamp, Target},
    report::{INSTALLER_LOG, Ignored, IgnoredClient, Problem},
    timeline::Source,
};
use tokio::{
    sync::{Mutex, watch},
    time::Instant,
};

use crate::{
    boot::{Leases, Reaches, Web},
    cache::Cache,
    config::Config,
    discovery::{self, Attached},
    fleet::Fleet,
    logs::Logs,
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
    pub logs: Logs,
    pub leases: Arc<Leases>,
    pub reaches: Reaches,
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
    /// Why the last connection failed or ended.
    pub link_error: watch::Sender<String>,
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
    /// It stops only installs, and so leaves the Rack ready.
    pub assets_problem: Option<Problem>,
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
            logs: Logs::open(config.state_dir.join("logs"))?,
            leases: Arc::new(Leases::load(&store.lease_journal())?),
            reaches: Reaches::default(),
            web: watch::Sender::default(),
            plan: watch::Sender::new(lookup::sorted(plan.filter(|_| !dismissed).unwrap_or_default()).into()),
            notes: watch::Sender::new(Notes { accepted, ..Notes::default() }),
            attached: watch::Sender::default(),
            readings: watch::Sender::default(),
            linked: AtomicBool::new(false),
            link_error: watch::Sender::default(),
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

    /// Tells the timeline, the log and the coordinator what was done through a server's BMC, or seen there.
    pub fn tell(&self, server: ServerId, warning: bool, what: Problem) {
        self.fleet.timeline.step(server, Source::Bmc, &what.message);
        self.send_event(server, warning, what);
    }

    /// The Event goes to its first server.
    pub fn tell_of_bmc(&self, bmc: BmcId, warning: bool, what: Problem) {
        self.fleet.timeline.step(bmc, Source::Bmc, &what.message);
        self.outbox.push(ServerId { bmc, slot: 0 }, warning, what);
    }

    pub fn tell_of_installer(&self, server: ServerId, warning: bool, what: Problem) {
        self.fleet.timeline.step(server, Source::Installer, &what.message);
        self.send_event(server, warning, what);
    }

    fn send_event(&self, server: ServerId, warning: bool, what: Problem) {
        let operation =
            self.fleet.entry(server.bmc).and_then(|entry| entry.record().server(server.slot)?.operation());
        let _span = operation.map(|operation| tracing::error_span!("operation", %operation).entered());
        self.outbox.push(server, warning, what);
    }

    /// Has the coordinator fetch and keep the log of an installer that has failed, now or once it is reached.
    pub fn offer_log(&self, server: ServerId) {
        let what =
            Problem::new(INSTALLER_LOG, "the installer failed; `lcmctl host log` shows what it logged");
        self.tell_of_installer(server, true, what);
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
