//! Decides each step of a flash.
//!
//! [`advance`] changes the record, and names an effect or a question for the hardware. The worker stores
//! the record first, and calls again with each answer. After a crash the same calls pick up from what the
//! BMC shows.

use rackwright_protocol::{
    OperationId, UnixTime,
    bmc::Power,
    firmware::{Flash, FlashReport, FlashState, HISTORY, Inventory},
    plan::ServerPlan,
    report::{Problem, ServerReport},
};

use super::{
    situation::{Next, Question, Situation, Watch},
    state::{Census, End, Flashing, Said, Sent, Stage, earlier_flash},
};
use crate::{record::ServerRecord, worker::scan::schedule};

/// For a change of power, beyond the OS's grace.
pub const POWER_SECONDS: u64 = 10 * 60;

/// Why a stage's decision names no effect.
pub enum Turn {
    Ask(Question),
    /// Another stage has been entered.
    Again,
    End(End),
}

pub type Step = Result<Next, Turn>;

/// One decision's view of a flash.
pub struct Run<'a> {
    pub flash: &'a mut Flashing,
    pub facts: &'a mut ServerReport,
    pub watch: &'a mut Watch,
    pub at: &'a Situation<'a>,
}

pub fn advance(server: &mut ServerRecord, watch: &mut Watch, at: &Situation) -> Next {
    take_order(server, watch, at);
    let Some(flash) = &mut server.flash else { return Next::Rest };
    let mut run = Run { flash, facts: &mut server.facts, watch, at };
    // No honest sequence passes more stages at once.
    for _ in 0..8 {
        let step = match run.flash.stage {
            Stage::Waiting(_) => run.wait(),
            Stage::Checking => run.check(),
            _ => run.follow(),
        };
        match step {
            Ok(next) => return next,
            Err(Turn::Ask(question)) => return Next::Ask(question),
            Err(Turn::Again) => {}
            Err(Turn::End(end)) => {
                finish(server, end, at.now);
                break;
            }
        }
    }
    Next::Wait
}

/// The Plan's flash, unless it has ended.
pub fn open_order<'a>(server: &ServerRecord, order: Option<&'a ServerPlan>) -> Option<&'a Flash> {
    order?.firmware.as_ref()?.flash.as_ref().filter(|flash| server.facts.firmware.flash(flash.id).is_none())
}

fn take_order(server: &mut ServerRecord, watch: &mut Watch, at: &Situation) {
    let order = open_order(server, at.order);
    let Some(flash) = &mut server.flash else {
        *watch = Watch::default();
        server.flash = order.map(|order| begin(order, &server.facts, at));
        return;
    };
    let (own, newer) =
        (order.filter(|order| order.id == flash.order.id), order.filter(|order| order.id != flash.order.id));
    flash.order.called_off = own.is_none_or(|own| own.called_off);
    // A newer flash lends its leave to restart, or the older could stand in its way for ever.
    flash.order.reboot_until =
        own.or(newer.filter(|newer| !newer.called_off)).and_then(|order| order.reboot_until);
    flash.next = None;
    match newer.filter(|newer| newer.store == at.store_id) {
        Some(newer) if newer.called_off || (at.now > newer.expires && !at.linked) => {
            remember(&mut server.facts, newer.id, FlashState::Cancelled);
        }
        Some(newer) if at.now > newer.expires => {
            remember(
                &mut server.facts,
                newer.id,
                FlashState::Failed { problem: earlier_flash(), sent: false },
            );
        }
        newer => flash.next = newer.map(|newer| (newer.id, newer.expires)),
    }
}

fn begin(order: &Flash, facts: &ServerReport, at: &Situation) -> Flashing {
    // Another store may have sent it.
    let sent = (order.store != at.store_id).then(Sent::default);
    let (stage, deadline) = match sent {
        Some(_) => (Stage::Following { percent: None }, at.now + at.patience.write_seconds),
        None => (Stage::Waiting(Problem::new("Preparing", "the agent is preparing")), order.expires),
    };
    // The scan before lists like devices once for each version, so there are at least this many.
    let known = facts.firmware.inventory.iter().flat_map(|known| &known.components);
    let devices = known.filter(|listed| listed.name == order.component).count();
    Flashing {
        order: order.clone(),
        identity: facts.identity.clone(),
        stage,
        since: at.now,
        deadline: Some(deadline),
        trouble: None,
        sent,
        found: None,
        stopped: None,
        next: None,
        census: Census { devices, unread: usize::MAX },
        is_set_aside: false,
    }
}

pub fn finish(server: &mut ServerRecord, end: End, now: UnixTime) {
    let Some(flash) = server.flash.take() else { return };
    if flash.found.is_some() {
        server.facts.shutdown_deadline = None;
    }
    if let Some(inventory) = end.inventory {
        let request = server.facts.firmware.scan.as_ref().and_then(|scan| scan.request);
        // So that the new versions count as changed, also where there was no scan before.
        server.facts.firmware.inventory.get_or_insert_default();
        schedule::conclude(server, request, Ok(inventory), now);
    } else {
        server.rescan |= flash.sent.is_some();
    }
    remember(&mut server.facts, flash.order.id, end.verdict);
}

fn remember(facts: &mut ServerReport, id: OperationId, state: FlashState) {
    let history = &mut facts.firmware.flashes;
    history.push(FlashReport { id, state });
    history.drain(..history.len().saturating_sub(HISTORY));
}

/// The answer, or the turn that asks for it.
pub fn ask<T>(answer: &Option<T>, question: Question) -> Result<&T, Turn> {
    answer.as_ref().ok_or(Turn::Ask(question))
}

impl Run<'_> {
    pub fn enter(&mut self, stage: Stage) -> Step {
        let (now, order) = (self.at.now, &self.flash.order);
        self.flash.deadline = match stage {
            Stage::Waiting(_) => Some(order.expires),
            Stage::Staged { .. } => None,
            // However often it tries, a host that is down for it does not stay so for long.
            Stage::Checking => Some(
                self.flash
                    .stopped
                    .map_or(order.expires, |at| at + u64::from(order.grace_seconds) + POWER_SECONDS),
            ),
            Stage::Starting => Some(now + POWER_SECONDS),
            Stage::PoweringOff | Stage::Stopping | Stage::Ending { .. } => {
                Some(now + u64::from(order.grace_seconds) + POWER_SECONDS)
            }
            Stage::Sending | Stage::Following { .. } | Stage::Booting { .. } => {
                Some(now + self.at.patience.write_seconds)
            }
        };
        // Trouble lasts through the tries that meet it again, so that the report stays as it is.
        self.flash.trouble.take_if(|_| !matches!(stage, Stage::Waiting(_) | Stage::Checking));
        let next_scan = if matches!(stage, Stage::Staged { .. }) {
            now + self.at.patience.staged_check_seconds
        } else {
            0
        };
        (self.flash.stage, self.flash.since) = (stage, now);
        (self.watch.quiet, self.watch.asked, self.watch.next_scan) = (None, false, next_scan);
        self.watch.scan_trouble = None;
        Err(Turn::Again)
    }

    /// Ends the flash, once it has tidied up.
    pub fn conclude(&mut self, verdict: FlashState, inventory: Option<Inventory>) -> Step {
        let has_ticket = self
            .flash
            .sent
            .as_ref()
            .is_some_and(|sent| sent.ticket != Default::default() && sent.said != Said::Completed);
        let (has_job, end) = (has_ticket && verdict != FlashState::Succeeded, End { verdict, inventory });
        if !has_job && self.flash.found.is_none() {
            return Err(Turn::End(end));
        }
        self.enter(Stage::Ending { end, has_job })
    }

    pub fn failed(&self, problem: Problem) -> FlashState {
        FlashState::Failed { problem, sent: self.flash.sent.is_some() }
    }

    /// The host's power, if the BMC has just given it for the machine that this flash is for.
    pub fn power(&self) -> Result<Power, Problem> {
        let known = [Some(&self.flash.identity), self.at.order.map(|order| &order.identity)];
        if known.into_iter().flatten().any(|known| known.contradicts(&self.facts.identity)) {
            return Err(Problem::new(
                "WrongMachine",
                "the BMC shows another machine; see the OOB's conditions",
            ));
        }
        let unknown = || Problem::new("PowerUnknown", "the BMC shows no power state; check it");
        self.at.seen.power.ok_or_else(|| self.at.seen.absence.clone().unwrap_or_else(unknown))
    }

    pub fn is_suspended(&self) -> bool {
        self.at.order.is_some_and(|order| order.suspended)
    }

    pub fn may_reboot(&self) -> bool {
        self.flash.order.reboot_until.is_some_and(|until| self.at.now <= until)
    }

    pub fn runs(&self, inventory: &Inventory) -> bool {
        inventory.runs(&self.flash.order.component, &self.flash.order.version)
    }
}

pub fn suspended() -> Problem {
    Problem::new("Suspended", "the server is in maintenance, so its BMC is left alone; end that to go on")
}
