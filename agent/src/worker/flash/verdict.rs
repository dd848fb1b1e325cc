//! How a flash ends. Only the running version proves success.

use rackwright_protocol::{
    firmware::{Flash, FlashState, Inventory},
    report::Problem,
};

use super::{
    decide::{Run, Step, Turn, ask},
    situation::{Question, Quiet},
    state::{Census, End, Said, Stage},
};

pub const LONGEST_SCAN_PAUSE: u64 = 30;

impl Run<'_> {
    /// Scans now and then. Gives the scan that still lacks the version after `pause` seconds of quiet.
    pub(super) fn old_version_after(&mut self, pause: u64) -> Result<Option<Inventory>, Turn> {
        let Some(quiet) = self.watch.quiet.filter(Quiet::is_steady) else { return Ok(None) };
        if self.at.now < self.watch.next_scan && self.at.seen.inventory.is_none() {
            return Ok(None);
        }
        let scanned = ask(&self.at.seen.inventory, Question::Inventory)?;
        let quiet_for = self.at.now.saturating_sub(quiet.since);
        self.watch.next_scan = self.at.now + (quiet_for / 4).min(LONGEST_SCAN_PAUSE);
        self.judge(scanned)?;
        self.watch.scan_trouble = scanned.clone().err();
        self.flash.trouble.clone_from(&self.watch.scan_trouble);
        Ok(scanned.clone().ok().filter(|_| quiet_for >= pause))
    }

    /// `Ok` unless the version runs or the BMC has said that it failed.
    pub(super) fn judge(&mut self, scanned: &Result<Inventory, Problem>) -> Result<(), Turn> {
        // A device that could not be read before has turned up.
        let known = self.flash.census;
        let fuller =
            self.at.seen.census.filter(|now| now.devices > known.devices && now.unread < known.unread);
        self.flash.census = fuller.unwrap_or(known);
        let verdict = match (scanned, self.failure()) {
            (Ok(inventory), _) if self.proves(inventory) => FlashState::Succeeded,
            (_, Some(problem)) => self.failed(problem),
            (_, None) => return Ok(()),
        };
        self.conclude(verdict, scanned.clone().ok()).map(drop)
    }

    /// This pass's census, if its scan lacks a device. That may be the one with the old version.
    pub(super) fn loss(&self) -> Option<Census> {
        self.at.seen.census.filter(|census| census.devices < self.flash.census.devices)
    }

    fn proves(&self, scanned: &Inventory) -> bool {
        self.runs(scanned) && self.loss().is_none()
    }

    pub(super) fn failure(&self) -> Option<Problem> {
        let Said::Failed(why) = &self.flash.sent.as_ref()?.said else { return None };
        let message = format!(
            "the BMC reports that the update failed ({why}); check that the package fits this model, and the BMC's log"
        );
        Some(Problem::new("UpdateFailed", message))
    }

    pub(super) fn disappointment(&self, inventory: &Inventory) -> Problem {
        let Flash { component, version, .. } = &self.flash.order;
        if let Some(Census { devices, .. }) = self.loss() {
            let message = format!(
                "the BMC shows only {devices} of the {} devices of {component}; check them and the BMC's log, then retry",
                self.flash.census.devices
            );
            return Problem::new("OutcomeUnknown", message);
        }
        let named = inventory.components.iter().filter(|listed| listed.name == *component);
        let shown = named.filter_map(|listed| listed.version.as_deref()).collect::<Vec<_>>().join(" and ");
        let fact = format!(
            "{component} shows {}, not {version}",
            if shown.is_empty() { "no version" } else { &shown }
        );
        let (reason, message) = match self.flash.sent.as_ref().map(|sent| &sent.said) {
            Some(Said::Completed) => (
                "VersionUnchanged",
                "the BMC says that it is done; check the package's version and the BMC's log",
            ),
            Some(Said::Staged) => {
                ("NotApplied", "the restart did not apply the staged package; check the host's console")
            }
            _ => (
                "OutcomeUnknown",
                "what became of the package is unknown, and it is not sent again by itself; check the BMC's log, then retry",
            ),
        };
        Problem::new(reason, format!("{fact}: {message}"))
    }

    /// Ends the flash on a scan that does not prove it.
    pub(super) fn disappoint(&mut self, inventory: Inventory) -> Step {
        self.conclude(self.failed(self.disappointment(&inventory)), Some(inventory))
    }

    /// Only a BMC that `is_calm` is tidied up after.
    pub(super) fn give_up(&mut self, is_calm: bool) -> Step {
        let left = ", whose power is left as it is";
        let (reason, message) = match (&self.flash.stage, &self.flash.trouble) {
            (Stage::Ending { end, .. }, _) => return Err(Turn::End(end.clone())),
            (Stage::Booting { own: false }, _) if is_calm => {
                return self.enter(Stage::Staged { went_down: false });
            }
            (Stage::PoweringOff, _) => {
                ("PowerOffFailed", "the host was not seen off in time; check its BMC".into())
            }
            (Stage::Stopping, _) if is_calm => {
                ("PowerOffFailed", "the host did not go off for its restart; check its BMC".into())
            }
            (Stage::Starting, _) if is_calm => {
                ("PowerOnFailed", "the host did not start again; check its power supplies".into())
            }
            (_, Some(trouble)) => (
                "OutcomeUnknown",
                format!("the deadline has passed ({}); check the server{left}", trouble.message),
            ),
            _ => (
                "OutcomeUnknown",
                format!("the BMC did not finish in time; check its tasks before restarting the server{left}"),
            ),
        };
        let may_run = self.flash.sent.is_some() && self.power().is_ok();
        let inventory =
            if may_run { ask(&self.at.seen.inventory, Question::Inventory)?.clone().ok() } else { None };
        let verdict = match &inventory {
            Some(inventory) if self.proves(inventory) => FlashState::Succeeded,
            _ => self.failed(self.failure().unwrap_or_else(|| Problem::new(reason, message))),
        };
        if is_calm { self.conclude(verdict, inventory) } else { Err(Turn::End(End { verdict, inventory })) }
    }
}
