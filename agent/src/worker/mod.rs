//! One task for each BMC. It alone talks to that BMC, one request at a time.

mod accounts;
mod budget;
mod controls;
mod disc;
mod effects;
mod fallback;
mod fault;
mod flash;
mod health;
mod inventory;
mod login;
mod media;
mod moves;
mod operation;
mod orders;
mod power;
mod preflight;
mod readiness;
mod reset;
mod scan;
mod server;
mod task;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
pub use budget::Budget;
pub use flash::Flashing;
pub use operation::{SILENCE_SECONDS, wind_down};
use rackwright_bmc::{Bmc, Error};
use rackwright_protocol::{
    BmcId, ServerId, UnixTime,
    bmc::{Credentials, Endpoint, Led},
    now,
    report::Problem,
    timeline::Source,
};
pub use scan::Turns;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use self::{
    effects::Pacing,
    fault::Fault,
    flash::{Returning, Watch},
    orders::Orders,
    preflight::Verdict,
};
use crate::{agent::Agent, fleet::Entry, record::BmcRecord};

/// At rest. It also keeps the session alive: IPMI's lapses after 30 s on some BMCs.
const POLL: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(30);
const AWAIT_DECLARATIONS: Duration = Duration::from_millis(100);
const INVENTORY_EVERY: u64 = 24 * 3600;

struct Session {
    bmc: Bmc,
    endpoint: Endpoint,
    legacy_tls: bool,
    credentials: Credentials,
}

struct Worker {
    agent: Arc<Agent>,
    id: BmcId,
    entry: Arc<Entry>,
    session: Option<Session>,
    /// When the next pass starts, unless the orders change first.
    due: Instant,
    /// Passes in a row that the BMC failed.
    failures: u32,
    /// The last login got no verdict.
    unanswered: bool,
    /// After a failure, accounts are left alone until then.
    next_account_change: UnixTime,
    next_led: UnixTime,
    next_health: Instant,
    /// This address has turned out to be a known BMC's new one.
    handed_over: bool,
    pacing: BTreeMap<u8, Pacing>,
    verdicts: BTreeMap<u8, Verdict>,
    /// For the hosts whose disc the BMC would not eject.
    next_eject: BTreeMap<u8, Instant>,
    watches: BTreeMap<u8, Watch>,
    returning: Returning,
    /// In this pass it is unknown whether a staged image is being written.
    held: bool,
    /// What each host's LED was last told.
    leds: BTreeMap<u8, Led>,
}

/// Keeps a worker running for each record. After `stop` it returns once all have logged out.
pub async fn run_all(agent: Arc<Agent>, stop: CancellationToken) -> Result<()> {
    let (mut workers, mut working) = (JoinSet::new(), BTreeSet::new());
    while !stop.is_cancelled() {
        for id in agent.fleet.records().iter().map(|record| record.id).filter(|id| working.insert(*id)) {
            let Some(entry) = agent.fleet.entry(id) else { continue };
            let worker = Worker {
                agent: agent.clone(),
                id,
                entry,
                session: None,
                due: Instant::now(),
                failures: 0,
                unanswered: false,
                next_account_change: 0,
                next_led: 0,
                next_health: Instant::now(),
                handed_over: false,
                pacing: BTreeMap::new(),
                verdicts: BTreeMap::new(),
                next_eject: BTreeMap::new(),
                watches: BTreeMap::new(),
                returning: Returning::default(),
                held: false,
                leds: BTreeMap::new(),
            };
            workers.spawn(worker.run(stop.clone()).instrument(tracing::error_span!("bmc", bmc = %id)));
        }
        tokio::select! {
            () = agent.fleet.added.notified() => {}
            Some(ended) = workers.join_next() => drop(working.remove(&ended??)),
            () = stop.cancelled() => {}
        }
    }
    workers.join_all().await;
    Ok(())
}

impl Worker {
    async fn run(mut self, stop: CancellationToken) -> Result<BmcId> {
        let mut plans = self.agent.plan.subscribe();
        while !stop.is_cancelled() {
            let plan = plans.borrow_and_update().clone();
            let attached = self.agent.attached.borrow().covers(&plan);
            let orders = Orders::of(&plan, &self.entry.record());
            // Until it is known whether this BMC is declared, it must not get factory credentials.
            if !attached && !orders.has_credentials() {
                self.due = Instant::now() + AWAIT_DECLARATIONS;
            } else {
                self.due = Instant::now() + POLL.mul_f64(rand::random_range(0.8..1.0));
                self.pass(&orders).await?;
            }
            if self.handed_over || self.forget().await? {
                break;
            }
            let record = self.entry.record();
            // Most Plans change nothing for this BMC, and then it hears nothing of them.
            tokio::select! {
                _ = plans.wait_for(|plan| Orders::of(plan, &record) != orders) => {}
                () = self.entry.wake.notified() => {}
                () = sleep_until(self.due) => {}
                () = stop.cancelled() => {}
            }
        }
        self.log_out().await;
        Ok(self.id)
    }

    async fn pass(&mut self, orders: &Orders) -> Result<()> {
        self.held = false;
        if orders.bmc.as_ref().is_some_and(|bmc| bmc.suspended) && orders.allowed {
            self.log_out().await;
            return self.pass_without_bmc(orders, None).await;
        }
        let (problem, error) = match self.contact(orders).await {
            Err(Fault::HandedOver) => {
                self.handed_over = true;
                return Ok(());
            }
            Ok(()) => {
                self.failures = 0;
                return self.note(|record| (record.problem, record.reachable) = (None, true)).await;
            }
            Err(Fault::Store(error)) => return Err(error),
            Err(Fault::Blocked(problem)) => (problem, None),
            Err(Fault::Bmc(error)) => (fault::problem(&error), Some(error)),
        };
        self.watches.values_mut().for_each(|watch| watch.quiet = None);
        let absence =
            flash::absence(&problem, error.as_ref()).filter(|_| self.entry.record().is_being_flashed());
        if let Some(error) = &error {
            self.failures += 1;
            // The session is kept through an outage, or each would leak one of the BMC's few.
            if matches!(error, Error::SessionLost | Error::CertificateChanged { .. }) {
                self.session = None;
            }
            let pause = FIRST_RETRY.saturating_mul(1 << (self.failures - 1).min(8)).min(LAST_RETRY);
            self.due = Instant::now() + pause.mul_f64(rand::random_range(0.5..1.0));
            if absence.is_some() {
                self.again_in(Duration::from_secs(self.agent.config.firmware.poll_seconds));
            }
            // One lost reply is not news.
            if self.failures == 1 {
                return Ok(());
            }
        }
        // It is the flash's step, and no fault of the BMC's.
        if absence.is_some() {
            return self.pass_without_bmc(orders, absence).await;
        }
        if self.entry.record().problem.as_ref().is_none_or(|known| known.reason != problem.reason) {
            tracing::warn!(endpoint = %self.entry.record().endpoint, "{}", problem.message);
        }
        let noted = self.update(|record| {
            record.reachable =
                error.as_ref().map_or(record.reachable, |_| problem.reason != "BmcUnreachable");
            record.presented =
                if let Some(Error::CertificateChanged { seen }) = error { Some(seen) } else { None };
            // The wording of one outage varies from attempt to attempt.
            if error.is_none()
                || record.presented.is_some()
                || record.problem.as_ref().is_none_or(|known| known.reason != problem.reason)
            {
                record.problem = Some(problem);
            }
        });
        noted.await?;
        self.pass_without_bmc(orders, self.entry.record().problem.clone()).await
    }

    /// Lets operations and flashes be aborted and miss their deadlines, so that none holds its slot for ever.
    async fn pass_without_bmc(&mut self, orders: &Orders, why: Option<Problem>) -> Result<()> {
        let (record, backoff) = (self.entry.record(), self.due);
        for server in &record.servers {
            self.flash_without_bmc(orders, record.server_id(server), why.as_ref()).await?;
            self.decide(orders, record.server_id(server), None).await?;
        }
        if let Some(why) = why.filter(|_| !record.is_being_flashed()) {
            self.fail_requested_scans(orders, &why).await?;
        }
        self.due = backoff;
        Ok(())
    }

    async fn contact(&mut self, orders: &Orders) -> Result<(), Fault> {
        let record = self.entry.record();
        if !orders.allowed || record.displaced {
            // Not even a logout may go there.
            self.session.take().into_iter().for_each(|session| session.bmc.abandon());
            self.update(|record| record.reachable = false).await?;
            let address = record.endpoint.address.ip();
            return Err(Fault::Blocked(if record.displaced {
                Problem::new(
                    "AddressTaken",
                    format!("another device now has {address}; waiting for this BMC to appear elsewhere"),
                )
            } else {
                Problem::new(
                    "OutsideRack",
                    format!("{address} is not in the Rack's spec.oob.cidrs; add its network there"),
                )
            }));
        }
        match self.log_in_gently(orders).await {
            Err(Fault::Bmc(Error::Unreachable(_))) if self.try_other_protocol(orders).await? => {
                self.log_in_gently(orders).await?
            }
            result => result?,
        }
        match self.entry.record().inventoried {
            None => self.take_inventory().await?,
            Some(at) if now().abs_diff(at) > INVENTORY_EVERY && !self.is_held() => {
                match self.take_inventory().await {
                    // Yesterday's will do, and must not keep the hosts from being tended.
                    Err(Fault::Bmc(error)) if fault::is_local(&error) => {
                        self.update(|record| record.inventoried = Some(now())).await?
                    }
                    result => result?,
                }
            }
            Some(_) => {}
        }
        let record = self.entry.record();
        // First, since it finds out whether the rest has to wait.
        for server in &record.servers {
            Box::pin(self.tend_flash(orders, record.server_id(server))).await?;
        }
        self.set_up_next_account(orders).await?;
        for server in &record.servers {
            self.tend(orders, record.server_id(server)).await?;
        }
        if self.is_held() {
            return Ok(());
        }
        self.disable_factory_accounts(orders).await?;
        self.set_ntp(orders).await?;
        self.scan_if_due(orders).await?;
        self.read_health(orders).await
    }

    /// Drops the record of an address that never led to anything, and that nobody asks about any more.
    async fn forget(&self) -> Result<bool> {
        let is_void = || {
            let record = self.entry.record();
            let holds_nothing =
                record.servers.is_empty() && record.login.is_none() && record.temporary.is_none();
            let unwanted = record.targets.is_empty() && self.agent.plan().bmc(self.id).is_none();
            holds_nothing
                && unwanted
                && record.problem.is_some()
                && !record.reachable
                && record.budget.is_clear(now())
        };
        if !is_void() {
            return Ok(false);
        }
        let admission = self.agent.fleet.admission().await;
        let void = is_void();
        if void {
            admission.remove(self.id).await?;
        }
        Ok(void)
    }

    fn bmc(&mut self) -> Result<&mut Bmc, Error> {
        self.session.as_mut().map(|session| &mut session.bmc).ok_or(Error::SessionLost)
    }

    async fn update<T>(&self, change: impl FnOnce(&mut BmcRecord) -> T) -> Result<T> {
        self.agent.fleet.update(self.id, change).await
    }

    async fn note<T>(&self, change: impl FnOnce(&mut BmcRecord) -> T) -> Result<T> {
        self.agent.fleet.note(self.id, change).await
    }

    /// Puts a request to the BMC in the timeline. One that failed shows as the problem that it causes.
    fn did(&self, id: ServerId, what: &str, result: &Result<(), Error>) {
        if result.is_ok() {
            self.agent.fleet.timeline.step(id, Source::Bmc, what);
        }
    }

    fn again_in(&mut self, pause: Duration) {
        self.due = self.due.min(Instant::now() + pause);
    }
}
