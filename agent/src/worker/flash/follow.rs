//! A flash that has touched the server. Whatever the Plan says, it goes on until it has a verdict.

use rackwright_bmc::Progress;
use rackwright_protocol::{bmc::Power, report::Problem};

use super::{
    decide::{Run, Step, Turn, ask, suspended},
    rivals::Rivals,
    situation::{Activity, Next, Question, Quiet, Watch},
    state::{End, Said, Stage, coarse},
    verdict::LONGEST_SCAN_PAUSE,
};
use crate::worker::scan::schedule;

impl Run<'_> {
    pub(super) fn follow(&mut self) -> Step {
        let is_staged = matches!(self.flash.stage, Stage::Staged { .. });
        if self.flash.stage == Stage::Sending {
            // The agent was interrupted, and the BMC may have the package.
            return self.enter(Stage::Following { percent: None });
        }
        self.flash.is_set_aside =
            self.is_suspended() && self.flash.deadline.is_some_and(|deadline| self.at.now > deadline);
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
        let was_scheduled = *self.flash.said() == Said::Staged;
        let is_writing = self.take_in(&activity);
        if is_writing && is_staged {
            // A neighbour's update is no sign of this one.
            let is_own =
                matches!(activity.progress, Progress::Running { .. }) || self.at.rivals != Rivals::Flash;
            return if is_own { self.enter(Stage::Booting { own: false }) } else { Ok(Next::Hold) };
        }
        let is_applying = match activity.progress {
            Progress::Running { .. } => true,
            Progress::Vanished => is_writing && self.at.rivals != Rivals::Flash,
            Progress::Completed | Progress::Failed(_) => was_scheduled,
            Progress::Staged => false,
        };
        // The BMC may start the host again by itself, and that boot is not to be stopped.
        if self.flash.stage == Stage::Stopping && (power == Power::Off || is_applying) {
            self.facts.shutdown_deadline = None;
            return self.enter(Stage::Starting);
        }
        if is_writing {
            // Whatever runs after the write has not been asked to shut down.
            self.facts.shutdown_deadline = None;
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
            Said::Nothing => self.time_for_unseen_write(),
            // It may have restarted the host unseen.
            _ => patience.verdict_seconds,
        };
        let Some(inventory) = self.old_version_after(pause)? else { return Ok(Next::Wait) };
        let is_unlisted = inventory.components.iter().all(|listed| listed.name != self.flash.order.component);
        // Another store may have made the restart already, or never have sent anything.
        if self.flash.order.store != self.at.store_id
            || (is_unlisted && self.loss().is_none() && sent.said == Said::Nothing)
        {
            return self.disappoint(inventory);
        }
        if self.flash.is_for_bmc() {
            return Ok(if self.at.rivals == Rivals::Flash { Next::Wait } else { Next::RestartBmc });
        }
        let is_begun = (self.flash.found, power) == (Some(Power::On), Power::Off);
        if is_begun || (self.may_reboot() && self.at.rivals <= Rivals::Waiting) {
            return self.restart(power);
        }
        self.flash.found = None;
        self.enter(Stage::Staged { went_down: power == Power::Off })
    }

    /// A BMC that has said nothing of the package may be writing it without a task that shows so.
    fn time_for_unseen_write(&self) -> u64 {
        self.at.patience.boot_seconds.max(self.at.patience.verdict_seconds)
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
        // The BMC may never have had it, and then nothing else would end it.
        let is_dropped = self.flash.order.called_off && *self.flash.said() == Said::Nothing;
        let has_news = is_dropped
            || self.failure().is_some()
            || self.facts.firmware.inventory.as_ref().is_some_and(|known| self.runs(known));
        let is_due =
            self.at.now >= if may_restart || has_news { self.watch.retry_at } else { self.watch.next_scan };
        if is_due || self.at.seen.inventory.is_some() {
            let scanned = ask(&self.at.seen.inventory, Question::Inventory)?;
            self.watch.retry_at = self.at.now + LONGEST_SCAN_PAUSE;
            self.watch.next_scan = self.at.now + self.at.patience.staged_check_seconds;
            self.judge(scanned)?;
            if let Ok(inventory) = scanned {
                if is_dropped {
                    return self.disappoint(inventory.clone());
                }
                if self.loss().is_none() {
                    schedule::take_in(self.facts, inventory.clone());
                    self.watch.retry_at = 0;
                }
                if may_restart {
                    return self.restart(power);
                }
            }
        }
        Ok(if self.may_reboot() { Next::Wait } else { Next::Rest })
    }

    fn verify(&mut self, power: Power, progress: &Progress, own: bool) -> Step {
        let (patience, is_unconfirmed) = (self.at.patience, *self.flash.said() == Said::Nothing);
        let pause = match (own, power, progress) {
            // A scheduled job begins only late in the host's self-test.
            (true, _, Progress::Staged) if !self.flash.is_for_bmc() => patience.boot_seconds,
            (false, Power::Off, _) => 0,
            // A device may be out of sight because it is being written.
            _ if is_unconfirmed || self.loss().is_some() => self.time_for_unseen_write(),
            _ => patience.verdict_seconds,
        };
        match self.old_version_after(pause)? {
            None => Ok(Next::Wait),
            Some(inventory) if own || (is_unconfirmed && power == Power::On) => self.disappoint(inventory),
            // Who knows how far that boot got. The flash still has its own restart.
            Some(_) => self.enter(Stage::Staged { went_down: power == Power::Off }),
        }
    }
}
