//! What a flash does to the host's power, and its restart of the BMC.

use rackwright_bmc::{Error, PowerAction, SendError};
use rackwright_protocol::{bmc::Power, plan::PowerWish, report::Problem};

use super::{
    decide::{POWER_SECONDS, Run, Step, Turn, finish},
    situation::{Next, Situation, Watch},
    state::Stage,
};
use crate::{record::ServerRecord, worker::power};

const MOST_REFUSALS: u32 = 5;

impl Run<'_> {
    /// Works towards `goal`. The BMC has just said that it is not writing.
    pub(super) fn drive(&mut self, goal: Power, power: Power) -> Step {
        self.flash.trouble.clone_from(&self.facts.problem);
        if goal == Power::On {
            self.facts.shutdown_deadline = None;
        } else if self.is_too_late_to_ask() {
            return self.leave_host_running();
        }
        // Some BMCs begin to write a moment after the host has gone off, or pause between two writes.
        if !self.watch.quiet.is_some_and(|quiet| quiet.is_steady()) {
            return Ok(Next::Wait);
        }
        if goal == Power::On {
            return Ok(Next::Power(PowerAction::On));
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

    /// The leave that this stage began with covers a request to shut down only for the stage's own time.
    fn is_too_late_to_ask(&self) -> bool {
        let has_asked = self.watch.asked && self.facts.shutdown_deadline.is_some();
        let grace_end = self.flash.since + u64::from(self.flash.order.grace_seconds);
        let grace_end = grace_end.max(self.facts.shutdown_deadline.unwrap_or(0));
        !has_asked && !self.may_reboot() && self.at.now > grace_end + POWER_SECONDS
    }

    fn leave_host_running(&mut self) -> Step {
        (self.flash.found, self.flash.stopped, self.facts.shutdown_deadline) = (None, None, None);
        match &self.flash.stage {
            Stage::Ending { end, .. } => Err(Turn::End(end.clone())),
            Stage::PoweringOff => self.step_back(),
            _ => self.enter(Stage::Staged { went_down: false }),
        }
    }
}

/// Takes in how [`Next::RestartBmc`] went. A request that the BMC certainly has not taken is repeated.
pub fn answered(
    server: &mut ServerRecord,
    watch: &mut Watch,
    at: &Situation,
    result: &Result<(), SendError>,
) {
    let Some(flash) = &mut server.flash else { return };
    let mut run = Run { flash, facts: &mut server.facts, watch, at };
    let step = match result {
        Ok(()) | Err(SendError::Unknown(_)) => run.enter(Stage::Booting { own: true }),
        Err(SendError::NotTaken(error)) if matches!(error, Error::Busy(_)) || !error.is_answer() => {
            return;
        }
        Err(SendError::NotTaken(error)) => {
            run.watch.refusals += 1;
            if run.watch.refusals < MOST_REFUSALS {
                return;
            }
            let message = format!("the BMC has the package, and has to be restarted by hand: {error}");
            run.conclude(run.failed(Problem::new("BmcRestartFailed", message)), None)
        }
    };
    if let Err(Turn::End(end)) = step {
        finish(server, end, at.now);
    }
}
