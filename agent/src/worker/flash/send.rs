//! A flash until the BMC has the package. Only here can it still be dropped.

use rackwright_bmc::{Apply, Error, SendError, Ticket};
use rackwright_protocol::{
    bmc::Power,
    firmware::{Flash, FlashState, Inventory},
    report::Problem,
};

use super::{
    decide::{Run, Step, Turn, ask, finish, suspended},
    rivals::Rivals,
    situation::{Next, Question, Situation, Snag, Watch},
    state::{Sent, Stage, coarse},
};
use crate::{
    cache::Fetch,
    record::ServerRecord,
    worker::{fault, scan::schedule},
};

const LONGEST_RETRY_SECONDS: u64 = 300;

impl Run<'_> {
    pub(super) fn wait(&mut self) -> Step {
        if let Some(verdict) = self.withdrawal() {
            return self.conclude(verdict, None);
        }
        if self.is_suspended() {
            return self.wait_for(suspended(), Next::Rest);
        }
        let power = match self.power() {
            Ok(_) if self.at.now < self.watch.retry_at => return Ok(Next::Wait),
            Ok(power) => power,
            Err(problem) => {
                self.flash.trouble = Some(problem);
                return Ok(Next::Rest);
            }
        };
        // What needs no sending waits for neither the package nor a window.
        if self.facts.firmware.inventory.as_ref().is_some_and(|known| self.foregone(known).is_some()) {
            self.look_afresh()?;
        }
        match ask(&self.at.seen.package, Question::Package)? {
            (Fetch::Ready, _) => {}
            (Fetch::Failed(problem), _) => return self.conclude(self.failed(problem.clone()), None),
            (Fetch::Pending(Some(problem)), _) => {
                self.flash.trouble = Some(problem.clone());
                return Ok(Next::Wait);
            }
            (Fetch::Pending(None), percent) => {
                let message = format!("the agent is fetching the package: {}%", coarse(*percent));
                return self.wait_for(Problem::new("FetchingPackage", message), Next::Wait);
            }
        }
        if self.lacks_leave(power) {
            let message = "this may restart the host, which is not allowed now; wait for a maintenance window, or give consent";
            return self.wait_for(Problem::new("RebootNotAllowed", message), Next::Rest);
        }
        if self.at.rivals != Rivals::None {
            let message = "waiting for an install, a job, another flash, or a change of power or password on this BMC to end";
            return self.wait_for(Problem::new("ServerBusy", message), Next::Wait);
        }
        if !self.at.slot_free {
            let message = "waiting for another flash to end; the Rack's spec.limits.concurrentFlashes says how many run";
            return self.wait_for(Problem::new("Queued", message), Next::Wait);
        }
        self.enter(Stage::Checking)
    }

    pub(super) fn check(&mut self) -> Step {
        if let Some(verdict) = self.withdrawal() {
            return self.conclude(verdict, None);
        }
        let power =
            self.power().and_then(|power| if self.is_suspended() { Err(suspended()) } else { Ok(power) });
        let lacks_leave = power.as_ref().is_ok_and(|power| self.lacks_leave(*power));
        if self.flash.stopped.is_none() && (power.is_err() || lacks_leave || self.at.rivals != Rivals::None) {
            return self.step_back();
        }
        // Only a host that is down for this flash gets here without leave.
        if lacks_leave {
            return self.conclude(FlashState::Cancelled, None);
        }
        if let Some(trouble) = self.flash.trouble.clone().filter(|_| self.flash.deadline < Some(self.at.now))
        {
            return self.conclude(self.failed(trouble), None);
        }
        let power = match power {
            Ok(_) if self.at.now < self.watch.retry_at => return Ok(Next::Wait),
            Ok(power) => power,
            Err(problem) => {
                self.flash.trouble = Some(problem);
                return Ok(Next::Wait);
            }
        };
        self.look_afresh()?;
        let can_stage = match ask(&self.at.seen.way, Question::Way)? {
            Ok(can_stage) => *can_stage,
            Err(snag) => return self.meet(snag.clone()),
        };
        if !*ask(&self.at.seen.is_sound, Question::Soundness)? {
            let message = "the cached package was damaged and is fetched again; check the agent's disk";
            return self.meet(Snag::Passing(Problem::new("PackageDamaged", message)));
        }
        if self.flash.order.power_off && power == Power::On {
            (self.flash.found, self.flash.stopped) = (Some(Power::On), Some(self.at.now));
            return self.enter(Stage::PoweringOff);
        }
        let on_reset = can_stage && !self.flash.is_for_bmc();
        if !on_reset && !self.flash.is_for_bmc() {
            // The BMC may start or stop the host by itself.
            self.flash.found.get_or_insert(power);
        }
        self.flash.sent = Some(Sent { on_reset, ..Sent::default() });
        let _ = self.enter(Stage::Sending);
        Ok(Next::Send(if on_reset { Apply::OnReset } else { Apply::Immediate }))
    }

    /// The verdict if the package may no longer be sent. Merely not having had its turn is no failure.
    pub(super) fn withdrawal(&self) -> Option<FlashState> {
        let Flash { called_off, expires, .. } = self.flash.order;
        let cause = self.flash.trouble.clone().filter(|_| self.at.linked && !called_off);
        (called_off || self.at.now > expires)
            .then(|| cause.map_or(FlashState::Cancelled, |cause| self.failed(cause)))
    }

    fn lacks_leave(&self, power: Power) -> bool {
        !self.may_reboot() && (!self.flash.is_for_bmc() || (self.flash.order.power_off && power == Power::On))
    }

    /// `Ok` if a fresh scan shows that there is something to send.
    fn look_afresh(&mut self) -> Result<(), Turn> {
        let step = match ask(&self.at.seen.inventory, Question::Inventory)? {
            Err(problem) => self.meet(Snag::Passing(problem.clone())),
            // Where every member answers, a device that is missing has been taken out.
            Ok(_) if self.loss().is_some_and(|census| census.unread > 0) => {
                let message = format!(
                    "the BMC answers with an error for part of its inventory, and a device of {} is missing; \
                     check the BMC, or scan again and retry if the device is gone",
                    self.flash.order.component
                );
                self.meet(Snag::Passing(Problem::new("DeviceUnreadable", message)))
            }
            Ok(inventory) => match self.foregone(inventory) {
                Some(verdict) => self.conclude(verdict, Some(inventory.clone())),
                None => {
                    self.flash.census = self.at.seen.census.unwrap_or(self.flash.census);
                    schedule::take_in(self.facts, inventory.clone());
                    return Ok(());
                }
            },
        };
        Err(step.err().unwrap_or(Turn::Again))
    }

    fn foregone(&self, inventory: &Inventory) -> Option<FlashState> {
        let component = &self.flash.order.component;
        if self.runs(inventory) {
            Some(FlashState::Succeeded)
        } else if inventory.components.iter().all(|listed| listed.name != *component) {
            let message = format!(
                "the BMC lists no {component}; check the package's name against the Machine's status"
            );
            Some(self.failed(Problem::new("NoSuchComponent", message)))
        } else {
            let message = "the BMC offers no way to install firmware; check its licence, and that it is reached by Redfish";
            (!inventory.updatable).then(|| self.failed(Problem::new("NotUpdatable", message)))
        }
    }

    fn wait_for(&mut self, what: Problem, next: Next) -> Step {
        (self.flash.stage, self.flash.trouble) = (Stage::Waiting(what), None);
        Ok(next)
    }

    /// Gives up the slot and the BMC.
    pub(super) fn step_back(&mut self) -> Step {
        self.enter(Stage::Waiting(Problem::new("Preparing", "the agent is preparing")))
    }

    fn meet(&mut self, snag: Snag) -> Step {
        let problem = match snag {
            Snag::Passing(problem) => problem,
            Snag::Lasting(problem) => return self.conclude(self.failed(problem), None),
        };
        self.watch.setbacks += 1;
        let pause = (self.at.patience.poll_seconds << self.watch.setbacks.min(8)).min(LONGEST_RETRY_SECONDS);
        (self.flash.trouble, self.watch.retry_at) = (Some(problem), self.at.now + pause);
        if self.flash.stopped.is_some() { Ok(Next::Wait) } else { self.step_back() }
    }
}

/// What the BMC's word that it has taken nothing means for the flash.
pub fn snag(error: &Error) -> Snag {
    match error {
        Error::Unsupported(_) => Snag::Lasting(Problem::new("NotUpdatable", error.to_string())),
        Error::Refused(_) => Snag::Lasting(Problem::new("PackageRefused", error.to_string())),
        _ => Snag::Passing(fault::problem(error)),
    }
}

/// Takes in how [`Next::Send`] went. With `has_other_way`, an absent way leads to the next.
pub fn answered(
    server: &mut ServerRecord,
    watch: &mut Watch,
    at: &Situation,
    result: Result<Ticket, SendError>,
    has_other_way: bool,
) {
    let Some(flash) = &mut server.flash else { return };
    let mut run = Run { flash, facts: &mut server.facts, watch, at };
    let step = match result {
        Err(SendError::NotTaken(error)) => {
            run.flash.sent = None;
            run.flash.found = run.flash.found.filter(|_| run.flash.stopped.is_some());
            let checking = run.enter(Stage::Checking);
            if has_other_way && matches!(error, Error::Unsupported(_)) {
                checking
            } else {
                run.meet(snag(&error))
            }
        }
        result => {
            run.flash.sent.get_or_insert_default().ticket = result.unwrap_or_default();
            run.enter(Stage::Following { percent: None })
        }
    };
    if let Err(Turn::End(end)) = step {
        finish(server, end, at.now);
    }
}
