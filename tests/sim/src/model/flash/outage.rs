//! A BMC's restart.

use std::time::Instant;

use super::Staged;
use crate::{
    firmware::{Cause, Component, Outcome, Step},
    model::Server,
};

#[derive(Clone, Copy, Debug)]
enum Phase {
    Away { until: Instant, will_flap: bool },
    Flapping { requests_left: u32 },
    ForEver,
}

#[derive(Debug)]
pub(super) struct Outage {
    phase: Phase,
    /// Its own, which runs once it is back for good.
    pub image: Option<Staged>,
}

impl Outage {
    pub fn step(&self) -> Step {
        if matches!(self.phase, Phase::Flapping { .. }) { Step::Flapping } else { Step::Away }
    }

    pub fn until(&self) -> Option<Instant> {
        if let Phase::Away { until, .. } = self.phase { Some(until) } else { None }
    }

    pub fn is_for_ever(&self) -> bool {
        matches!(self.phase, Phase::ForEver)
    }
}

impl Server {
    /// Whether the BMC's ports are open.
    pub fn is_reachable(&self) -> bool {
        !self.unreachable && self.flash.outage.as_ref().is_none_or(|outage| outage.step() != Step::Away)
    }

    /// Somebody asks for it. It also revives a BMC that is bricked.
    pub fn restart_bmc(&mut self) {
        self.interrupt(Cause::BmcRestart);
        self.go_away();
    }

    pub(super) fn go_away(&mut self) {
        let image = self.flash.staged.remove(&Component::Bmc);
        let will_flap = image.is_some() && self.profile.flap_requests > 0;
        self.flash.record.bmc_restarts += 1;
        self.vanish(Phase::Away { until: self.in_ms(self.profile.bmc_restart_ms), will_flap }, image);
    }

    pub(super) fn brick(&mut self) {
        self.vanish(Phase::ForEver, None);
    }

    fn vanish(&mut self, phase: Phase, image: Option<Staged>) {
        if let Some(update) = self.flash.update.take() {
            self.end_update(update.ticket, Outcome::Rejected, Some("The BMC restarted."));
        }
        self.flash.outage = Some(Outage { phase, image });
        self.flash.outages += 1;
        self.users.sessions.clear();
        self.tasks.forget();
    }

    pub(super) fn come_back(&mut self) {
        match self.flash.outage.take() {
            Some(Outage { phase: Phase::Away { will_flap: true, .. }, image }) => {
                let phase = Phase::Flapping { requests_left: self.profile.flap_requests };
                self.flash.outage = Some(Outage { phase, image });
            }
            Some(Outage { image: Some(image), .. }) => self.activate(image),
            _ => {}
        }
    }

    /// For each Redfish request, before it is answered.
    pub fn flap(&mut self) {
        let held = self.profile.hold_at.contains(&Step::Flapping);
        match &mut self.flash.outage {
            Some(Outage { phase: Phase::Flapping { requests_left: 0 }, image }) if !held => {
                let image = image.take();
                self.vanish(
                    Phase::Away { until: self.in_ms(self.profile.bmc_restart_ms), will_flap: false },
                    image,
                );
            }
            Some(Outage { phase: Phase::Flapping { requests_left }, .. }) => {
                *requests_left = requests_left.saturating_sub(1)
            }
            _ => {}
        }
    }
}
