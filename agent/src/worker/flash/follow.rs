//! A flash that has touched the server. Whatever the Plan says, it goes on until it has a verdict.

use rackwright_bmc::{PowerAction, Progress};
use rackwright_protocol::{bmc::Power, plan::PowerWish, report::Problem};

use super::{
    decide::{POWER_SECONDS, Run, Step, Turn, ask, suspended},
    rivals::Rivals,
    situation::{Activity, Next, Question, Quiet, Situation, Watch},
    state::{End, Said, Stage, coarse},
    verdict::LONGEST_SCAN_PAUSE,
};
use crate::{
    record::ServerRecord,
    worker::{power, scan::schedule},
};

impl Run<'_> {
    pub(super) fn follow(&mut self) -> Step {
        let is_staged = matches!(self.flash.stage, Stage::Staged { .. });
        if self.flash.stage == Stage::Sending {
            // The agent was interrupted, and the BMC may have the package.
            return self.enter(Stage::Following { percent: None });
        }
        if self.is_suspended() {
            (*self.watch, self.flash.trouble) = (Watch::default(), Some(suspended()));
            return Ok(Next::Rest);
        }
        if is_staged && self.flash.identity.contradicts(&self.facts.identity) {
            let problem =
                Problem::new("OutcomeUnknown", "the machine was replaced while the package was staged");
            return Err(Turn::End(End { verdict: self.failed(problem), inventory: None }));
        }
        self.watch.since.get_or_insert(self.at.now);
        let seen = match self.power() {
            Ok(power) => {
                ask(&self.at.seen.activity, Question::Activity)?.clone().map(|activity| (power, activity))
            }
            Err(problem) => Err(problem),
        };
        let (power, activity) = match seen {
            Ok(seen) => seen,
            Err(problem) => return self.bear_absence(problem),
        };
        let is_writing = self.take_in(&activity);
        if is_writing && is_staged {
            // A neighbour's update is no sign of this one.
            let is_own =
                matches!(activity.progress, Progress::Running { .. }) || self.at.rivals != Rivals::Flash;
            return if is_own { self.enter(Stage::Booting { own: false }) } else { Ok(Next::Hold) };
        }
        if is_writing {
            self.allow_time_to_write();
        }
        if self.is_overdue() {
            return self.give_up(!is_writing);
        }
        if is_writing {
            return Ok(Next::Wait);
        }
        match self.flash.stage.clone() {
            Stage::PoweringOff if power == Power::Off => self.enter(Stage::Checking),
            Stage::PoweringOff => match self.withdrawal() {
                None => self.drive(Power::Off, power),
                // The OS may be going down still, and then the host has to be started again.
                Some(_) if self.facts.shutdown_deadline > Some(self.at.now) => Ok(Next::Wait),
                Some(verdict) => self.conclude(verdict, None),
            },
            Stage::Staged { went_down } => self.stay_staged(power, went_down),
            Stage::Stopping if power == Power::Off => self.enter(Stage::Starting),
            Stage::Stopping => self.drive(Power::Off, power),
            Stage::Starting if power == Power::On => self.enter(Stage::Booting { own: true }),
            Stage::Starting => self.drive(Power::On, power),
            Stage::Booting { own } => self.verify(power, &activity.progress, own),
            Stage::Ending { has_job: true, .. } => Ok(Next::RemoveJob),
            Stage::Ending { end, .. } => {
                let has_no_wish = self.at.order.is_none_or(|order| order.power.is_none());
                match self.flash.found.filter(|found| has_no_wish && *found != power) {
                    Some(found) => self.drive(found, power),
                    None => Err(Turn::End(end)),
                }
            }
            _ => self.settle(power),
        }
    }

    /// Returns whether the BMC is writing.
    fn take_in(&mut self, Activity { progress, is_updating }: &Activity) -> bool {
        (self.flash.trouble, self.watch.blind_since) = (self.watch.scan_trouble.clone(), None);
        if let Some(sent) = self.flash.sent.as_mut().filter(|sent| !matches!(sent.said, Said::Failed(_))) {
            sent.said = match progress {
                Progress::Running { .. } => Said::Nothing,
                Progress::Staged => Said::Staged,
                Progress::Completed => Said::Completed,
                Progress::Failed(why) => Said::Failed(why.clone()),
                Progress::Vanished => sent.said.clone(),
            };
        }
        if let (Stage::Following { percent }, Progress::Running { percent: now }) =
            (&mut self.flash.stage, progress)
        {
            *percent = now.map(coarse).max(*percent);
        }
        let (is_writing, now) = (*is_updating || matches!(progress, Progress::Running { .. }), self.at.now);
        self.watch.quiet = (!is_writing).then(|| match self.watch.quiet {
            Some(quiet) => Quiet { last: now, looks: quiet.looks + u32::from(now != quiet.last), ..quiet },
            None => Quiet { since: now, last: now, looks: 1 },
        });
        is_writing
    }

    fn bear_absence(&mut self, problem: Problem) -> Step {
        self.watch.quiet = None;
        let blind_for = self.at.now.saturating_sub(*self.watch.blind_since.get_or_insert(self.at.now));
        match self.flash.stage {
            // It may be writing. But a BMC that never says must not hold its hosts for ever.
            Stage::Staged { .. } if blind_for < self.at.patience.verdict_seconds => return Ok(Next::Hold),
            Stage::Staged { .. } => return Ok(Next::Rest),
            Stage::PoweringOff | Stage::Ending { .. } => {}
            _ => self.allow_time_to_write(),
        }
        self.flash.trouble = Some(problem);
        if self.is_overdue() { self.give_up(false) } else { Ok(Next::Wait) }
    }

    fn allow_time_to_write(&mut self) {
        self.flash.deadline =
            self.flash.deadline.max(Some(self.flash.since + self.at.patience.write_seconds));
    }

    /// A deadline that passed while the agent was not looking does not count at once.
    fn is_overdue(&self) -> bool {
        let has_looked =
            self.watch.since.is_some_and(|since| self.at.now >= since + self.at.patience.verdict_seconds);
        has_looked && self.flash.deadline.is_some_and(|deadline| self.at.now > deadline)
    }

    /// The BMC has the package, and has stopped writing.
    fn settle(&mut self, power: Power) -> Step {
        let (sent, patience) = (self.flash.sent.clone().unwrap_or_default(), self.at.patience);
        let pause = match sent.said {
            Said::Staged | Said::Completed if sent.on_reset => 0,
            // The BMC may be about to start the host, or to restart.
            Said::Staged | Said::Completed if self.flash.is_for_bmc() || power == Power::Off => {
                patience.settle_seconds
            }
            // It may have restarted the host unseen, or be writing without a task that says so.
            _ => patience.verdict_seconds,
        };
        let Some(inventory) = self.old_version_after(pause)? else { return Ok(Next::Wait) };
        if inventory.components.iter().all(|listed| listed.name != self.flash.order.component)
            && sent.said == Said::Nothing
        {
            return self.conclude(self.failed(self.disappointment(&inventory)), Some(inventory));
        }
        if self.flash.is_for_bmc() {
            return Ok(Next::RestartBmc);
        }
        let is_begun = (self.flash.found, power) == (Some(Power::On), Power::Off);
        if is_begun || (self.may_reboot() && self.at.rivals <= Rivals::Waiting) {
            return self.restart(power);
        }
        self.flash.found = None;
        self.enter(Stage::Staged { went_down: power == Power::Off })
    }

    fn restart(&mut self, power: Power) -> Step {
        self.flash.found.get_or_insert(power);
        self.enter(Stage::Stopping)
    }

    fn stay_staged(&mut self, power: Power, went_down: bool) -> Step {
        if went_down && power == Power::On {
            return self.enter(Stage::Booting { own: false });
        }
        self.flash.stage = Stage::Staged { went_down: power == Power::Off };
        let may_restart = self.may_reboot() && self.at.rivals == Rivals::None && self.at.slot_free;
        let has_news = self.failure().is_some()
            || self.facts.firmware.inventory.as_ref().is_some_and(|known| self.runs(known));
        let is_due =
            self.at.now >= if may_restart || has_news { self.watch.retry_at } else { self.watch.next_scan };
        if is_due || self.at.seen.inventory.is_some() {
            let scanned = ask(&self.at.seen.inventory, Question::Inventory)?;
            self.watch.retry_at = self.at.now + LONGEST_SCAN_PAUSE;
            self.watch.next_scan = self.at.now + self.at.patience.staged_check_seconds;
            self.judge(scanned)?;
            if let Ok(inventory) = scanned {
                schedule::take_in(self.facts, inventory.clone());
                self.watch.retry_at = 0;
                if may_restart {
                    return self.restart(power);
                }
            }
        }
        Ok(if self.may_reboot() { Next::Wait } else { Next::Rest })
    }

    fn verify(&mut self, power: Power, progress: &Progress, own: bool) -> Step {
        let patience = self.at.patience;
        let pause = match (own, power, progress) {
            // A scheduled job begins only late in the host's self-test.
            (true, _, Progress::Staged) if !self.flash.is_for_bmc() => patience.boot_seconds,
            (false, Power::Off, _) => 0,
            _ => patience.verdict_seconds,
        };
        match self.old_version_after(pause)? {
            None => Ok(Next::Wait),
            Some(inventory) if own => {
                self.conclude(self.failed(self.disappointment(&inventory)), Some(inventory))
            }
            // Who knows how far that boot got. The flash still has its own restart.
            Some(_) => self.enter(Stage::Staged { went_down: power == Power::Off }),
        }
    }

    /// Works towards `goal`. The BMC has just said that it is not writing.
    fn drive(&mut self, goal: Power, power: Power) -> Step {
        self.flash.trouble.clone_from(&self.facts.problem);
        if goal == Power::On {
            self.facts.shutdown_deadline = None;
            // Some BMCs begin to write a moment after the host has gone off.
            let is_steady = self.watch.quiet.is_some_and(|quiet| quiet.is_steady());
            return Ok(if is_steady { Next::Power(PowerAction::On) } else { Next::Wait });
        }
        let (now, grace_seconds) = (self.at.now, self.flash.order.grace_seconds);
        if !std::mem::replace(&mut self.watch.asked, true) {
            // The OS gets all its time, also if a crash came between the intent and the request.
            self.facts.shutdown_deadline = None;
            self.flash.deadline =
                self.flash.deadline.max(Some(now + u64::from(grace_seconds) + POWER_SECONDS));
        }
        let action = power::decide(
            Some(PowerWish::Off { grace_seconds }),
            Some(power),
            &mut self.facts.shutdown_deadline,
            now,
        );
        Ok(action.or(self.at.unasked.then_some(PowerAction::Shutdown)).map_or(Next::Wait, Next::Power))
    }
}

/// The BMC has been asked to restart, and may have heard.
pub fn restarted_bmc(server: &mut ServerRecord, watch: &mut Watch, at: &Situation) {
    if let Some(flash) = &mut server.flash {
        let _ = Run { flash, facts: &mut server.facts, watch, at }.enter(Stage::Booting { own: true });
    }
}
