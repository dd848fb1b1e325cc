//! `tests/chaos`.

mod amnesia;
mod check;
mod faults;
mod harvester;
mod ledger;
mod manifests;
mod mirror;
mod operator;
mod remedies;
mod sabotage;
mod schedule;
mod servers;
mod site;
mod view;
mod wishes;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, Scope},
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::value_parser;
use rackwright_e2e::reason;
use serde_json::{Value, json};

use self::{
    check::{Breach, Checker, Violation},
    ledger::Deed,
    operator::Operator,
    schedule::{Planned, Target},
    servers::{RACKS, Role},
    site::{Site, lock},
    view::View,
};
use crate::{
    kubernetes::{RACK, SECRET},
    programs,
};

/// In seconds: a little more than an agent waits for a host to boot, or after logins that may have failed.
const LONGEST_WAIT: i64 = 16 * 60;
/// After so many skips the clocks come back. The API server's cannot skip, and BMCJobs time out while it is far behind.
const SKIPS: i64 = 3;
const STANDSTILL: Duration = Duration::from_secs(35);
const TURN: Duration = Duration::from_secs(1);
const LOOK: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct Options {
    /// It decides the faults, and the order of the work
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// For how long faults begin
    #[arg(long, value_name = "M", default_value_t = 3, value_parser = value_parser!(u64).range(..=240))]
    minutes: u64,
    /// How long the racks get to come to rest after the last fault. An agent misses no deadline in its first 600
    #[arg(long, value_name = "SECONDS", default_value_t = 900)]
    patience: u64,
    /// Without faults, break each guarantee on purpose, and pass if the checker notices all
    #[arg(long, conflicts_with_all = ["seed", "minutes"])]
    sabotage: bool,
}

struct Run {
    site: Site,
    /// Whoever holds it keeps the operator from acting.
    operator: Mutex<Operator>,
    amnesia: Mutex<()>,
    violations: Mutex<BTreeSet<Violation>>,
    /// Those that hit while work was under way, by kind.
    hits: Mutex<BTreeMap<String, u64>>,
    is_at_rest: AtomicBool,
    is_over: AtomicBool,
}

pub fn run(options: &Options, dir: &Path) -> Result<bool> {
    let site = Site::start(dir)?;
    let mut operator = Operator::start(&site, options.seed)?;
    if options.sabotage {
        operator.wishes.deployments = [(2, 0), (2, 0)];
        lock(&site.ledger).grant(Role::Pool, &[(Deed::Install, 4)]);
    }
    let run = Run {
        site,
        operator: operator.into(),
        amnesia: Mutex::default(),
        violations: Mutex::default(),
        hits: Mutex::default(),
        is_at_rest: false.into(),
        is_over: false.into(),
    };
    let length = Duration::from_secs(if options.sabotage { 0 } else { 60 * options.minutes });
    let missed = thread::scope(|scope| {
        run.attend(scope);
        run.afflict(&schedule::plan(options.seed, length));
        run.converge(Duration::from_secs(options.patience));
        let missed = options.sabotage.then(|| sabotage::run(&run)).transpose();
        run.is_over.store(true, Ordering::SeqCst);
        missed
    })?;
    run.find_panics();

    let (hits, violations, operator) = (lock(&run.hits), lock(&run.violations), lock(&run.operator));
    let ground = run.site.ground()?;
    let done = |deed| Role::ALL.into_iter().map(|role| ground.done(role, deed)).sum::<u64>();
    let result = json!({
        "faults": hits.values().sum::<u64>(), "violations": violations.len(), "seed": options.seed,
        "seconds": run.site.began.elapsed().as_secs(), "faultsByKind": *hits, "found": *violations, "missed": missed,
        "work": {
            "wishesMet": operator.finished, "remedies": operator.remedies, "installs": done(Deed::Install),
            "cleans": done(Deed::Clean), "flashes": done(Deed::Flash),
            "rotations": ground.truths.iter().map(|truth| truth.password_changes).sum::<u64>(),
        },
    });
    println!("{result}");
    Ok(missed.map_or(violations.is_empty(), |missed| missed.is_empty()))
}

/// The other threads could wait for ever for one that has failed, and the run would have checked nothing.
fn or_exit<T>(outcome: Result<T>) -> T {
    outcome.unwrap_or_else(|error| {
        eprintln!("the run cannot go on: {error:#}");
        std::process::exit(2)
    })
}

impl Run {
    fn report(&self, found: impl IntoIterator<Item = Violation>) {
        for violation in found {
            if lock(&self.violations).insert(violation.clone()) {
                self.site.say(format_args!("VIOLATION {:?}: {}", violation.breach, violation.what));
            }
        }
    }

    fn repeat<'a>(
        &'a self,
        scope: &'a Scope<'a, '_>,
        pause: Duration,
        mut step: impl FnMut() -> Result<()> + Send + 'a,
    ) {
        scope.spawn(move || {
            while !self.is_over.load(Ordering::SeqCst) {
                or_exit(step());
                thread::sleep(pause);
            }
        });
    }

    /// Starts all that goes on throughout. Kubernetes may be away at any time, and the simulators may not.
    fn attend<'a>(&'a self, scope: &'a Scope<'a, '_>) {
        let (site, mut checker) = (&self.site, Checker::default());
        self.repeat(scope, LOOK, move || {
            let ledger = lock(&site.ledger);
            self.report(checker.check(&site.ground()?, &ledger));
            Ok(())
        });
        self.repeat(scope, TURN, || {
            self.check_passwords();
            Ok(())
        });
        self.repeat(scope, TURN, || {
            let mut operator = lock(&self.operator);
            let is_at_rest = operator.turn(site).is_ok_and(|is_at_rest| is_at_rest);
            self.is_at_rest.store(is_at_rest && operator.is_winding_down, Ordering::SeqCst);
            Ok(())
        });
        self.repeat(scope, TURN, || {
            site.services()
                .filter_map(|service| service.process.try_lock().ok())
                .for_each(|mut it| _ = it.revive());
            Ok(())
        });
        for side in 0..RACKS {
            let mut seen = 0;
            self.repeat(scope, LOOK, move || harvester::look(site, side, &mut seen));
        }
    }

    /// Those that a restore took out of the Secrets must be back by the end, and all others there at every look.
    fn check_passwords(&self) {
        let is_restoring = || lock(&self.site.ledger).is_restoring;
        let was_restoring = is_restoring();
        let Ok(lost) = self.lost_passwords() else { return };
        if !was_restoring && !is_restoring() {
            self.report(lost);
        } else if was_restoring && lost.is_empty() && self.has_come_back() {
            lock(&self.site.ledger).is_restoring = false;
        }
    }

    /// Whether a coordinator has heard from every agent since the restore, and has nothing against it.
    fn has_come_back(&self) -> bool {
        let is_resumed = |racks: Vec<Value>| racks.iter().all(|rack| reason(rack) != "Suspended");
        self.amnesia.try_lock().is_ok()
            && self.site.hears_all_agents()
            && self.site.kubernetes.list(RACK).is_ok_and(is_resumed)
    }

    fn lost_passwords(&self) -> Result<Vec<Violation>> {
        let (before, secrets) = (self.site.ground()?, self.site.kubernetes.list(SECRET)?);
        Ok(check::lost_passwords(&before.truths, &secrets, &self.site.ground()?.truths))
    }

    /// Returns once every fault is healed.
    fn afflict(&self, schedule: &[Planned]) {
        let mut by_target = BTreeMap::<Target, Vec<&Planned>>::new();
        schedule.iter().for_each(|planned| by_target.entry(planned.target()).or_default().push(planned));
        thread::scope(|scope| {
            for faults in by_target.into_values() {
                scope.spawn(move || faults.into_iter().for_each(|planned| or_exit(self.strike(planned))));
            }
        });
    }

    fn strike(&self, planned: &Planned) -> Result<()> {
        thread::sleep(planned.at.saturating_sub(self.site.began.elapsed()));
        let open = lock(&self.site.ledger).open();
        let meets_work = match planned.target() {
            Target::Bmc(_, index) => open.contains(&Role::at(index)),
            _ => !open.is_empty(),
        };
        self.site.say(format_args!(
            "fault: {:?} at {:?} for {:.1?}",
            planned.fault,
            planned.target(),
            planned.lasts
        ));
        if faults::inflict(self, planned)? && meets_work {
            *lock(&self.hits).entry(format!("{:?}", planned.fault)).or_default() += 1;
        }
        Ok(())
    }

    fn converge(&self, limit: Duration) {
        self.site.say("the faults have stopped");
        let mut operator = lock(&self.operator);
        operator.is_winding_down = true;
        self.is_at_rest.store(false, Ordering::SeqCst);
        drop(operator);
        let (mut skipped, mut boots, mut moved) = (0, 0, Instant::now());
        let is_at_rest = || {
            let now = self.site.ground()?.truths.iter().map(|truth| truth.boots).sum();
            if now != boots {
                (boots, moved) = (now, Instant::now());
            } else if moved.elapsed() > STANDSTILL {
                (skipped, moved) = ((skipped + 1) % (SKIPS + 1), Instant::now());
                let ahead = skipped * LONGEST_WAIT;
                self.site.say(format_args!("no server boots, so the clocks are now {ahead} s ahead"));
                self.site.services().try_for_each(|service| service.set_clock(ahead))?;
            }
            Ok(self.is_at_rest.load(Ordering::SeqCst))
        };
        if programs::wait("rest", limit, TURN, is_at_rest).is_err() {
            let (open, view) = (lock(&self.site.ledger).open(), View::read(&self.site.kubernetes));
            let complaints = view.map_or_else(|error| vec![format!("{error:#}")], |view| view.complaints());
            self.report(self.lost_passwords().into_iter().flatten());
            complaints.iter().for_each(|complaint| self.site.say(complaint));
            self.report([
                Breach::NoConvergence.by(format!("not at rest after {limit:?}; unfinished: {open:?}"))
            ]);
        }
    }

    fn find_panics(&self) {
        for log in self.site.services().map(|service| lock(&service.process).log()) {
            self.report(
                log.lines()
                    .filter(|line| line.contains("panicked"))
                    .map(|line| Breach::Panic.by(line.into())),
            );
        }
    }
}
