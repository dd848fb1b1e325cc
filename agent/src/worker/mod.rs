//! One task for each BMC. It alone talks to that BMC, one request at a time.

mod accounts;
mod beat;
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
mod one_shots;
mod operation;
mod orders;
mod pass;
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
    timeline::Source,
};
pub use scan::Turns;
use tokio::{
    runtime,
    sync::Semaphore,
    task::{JoinHandle, JoinSet},
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use self::{
    beat::Beat,
    effects::Pacing,
    flash::{Returning, Watch},
    orders::Orders,
    preflight::Verdict,
};
use crate::{agent::Agent, fleet::Entry, lookup, record::BmcRecord};

/// New BMCs that are logged in to and read at once. Each takes about 60 KiB meanwhile.
const NEWCOMERS_AT_ONCE: usize = 256;
const AWAIT_DECLARATIONS: Duration = Duration::from_millis(100);
const INVENTORY_EVERY: u64 = 24 * 3600;
/// How long BMCs get to close their sessions when the agent stops.
const LOGOUT_TIME: Duration = Duration::from_secs(5);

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
    beat: Beat,
    /// When the next pass starts, unless the orders change first.
    due: Instant,
    /// When the last pass ended, by the wall clock.
    last_pass: UnixTime,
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

/// The workers share a thread of their own. They mostly wait, and waking a second one for each reply costs more
/// than the reply.
pub fn start(agent: Arc<Agent>, stop: CancellationToken) -> JoinHandle<Result<()>> {
    tokio::task::spawn_blocking(move || {
        runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let too_late = async {
                stop.cancelled().await;
                sleep(LOGOUT_TIME).await;
            };
            tokio::select! {
                result = run_all(agent, stop.clone()) => result,
                () = too_late => Ok(()),
            }
        })
    })
}

/// Keeps a worker running for each record. After `stop` it returns once all have logged out.
async fn run_all(agent: Arc<Agent>, stop: CancellationToken) -> Result<()> {
    let (mut workers, mut working) = (JoinSet::new(), BTreeSet::new());
    let (newcomers, mut started) = (Arc::new(Semaphore::new(NEWCOMERS_AT_ONCE)), 0);
    while !stop.is_cancelled() {
        for id in agent.fleet.records().iter().map(|record| record.id).filter(|id| working.insert(*id)) {
            let Some(entry) = agent.fleet.entry(id) else { continue };
            let worker = Worker {
                agent: agent.clone(),
                id,
                entry,
                session: None,
                beat: Beat::of(agent.started, started),
                due: Instant::now(),
                last_pass: 0,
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
            let work = worker.run(newcomers.clone(), stop.clone());
            workers.spawn(work.instrument(tracing::error_span!("bmc", bmc = %id)));
            started += 1;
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
    async fn run(mut self, newcomers: Arc<Semaphore>, stop: CancellationToken) -> Result<BmcId> {
        let mut plans = self.agent.plan.subscribe();
        while !stop.is_cancelled() {
            // No order can be waiting for a BMC without servers. The Plan is read after the wait.
            let is_new = self.entry.record().servers.is_empty();
            let turn = match is_new {
                true => tokio::select! {
                    turn = newcomers.acquire() => Some(turn?),
                    () = stop.cancelled() => break,
                },
                false => None,
            };
            // Neither the Plan nor the room for a pass is kept while it rests.
            let (attached, orders) = {
                let plan = plans.borrow_and_update().clone();
                let attached = self.agent.attached.borrow().covers(&plan);
                (attached, Orders::of(&plan, &self.entry.record()))
            };
            // Until it is known whether this BMC is declared, it must not get factory credentials.
            if !attached && !orders.has_credentials() {
                self.due = Instant::now() + AWAIT_DECLARATIONS;
            } else {
                self.due = self.beat.next_poll(Instant::now());
                Box::pin(self.pass(&orders)).await?;
                self.follow_clock();
            }
            drop(turn);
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

    /// What was put off by a clock that has since been set back would be put off for too long.
    fn follow_clock(&mut self) {
        if std::mem::replace(&mut self.last_pass, now()) > self.last_pass {
            (self.next_account_change, self.next_led) = (0, 0);
            self.watches.clear();
        }
    }

    /// Drops the record of an address that never led to anything, and that nobody asks about any more.
    async fn forget(&self) -> Result<bool> {
        let is_void = || {
            let record = self.entry.record();
            let holds_nothing =
                record.servers.is_empty() && record.login.is_none() && record.temporary.is_none();
            let unwanted = record.targets.is_empty() && lookup::bmc(&self.agent.plan(), self.id).is_none();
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
