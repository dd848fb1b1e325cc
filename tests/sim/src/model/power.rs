//! The host's power.

use std::time::Duration;

use super::{Later, Running, Server};
use crate::{
    firmware::Cause,
    truth::{Phase, Power},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PowerChange {
    On,
    Off,
    Restart,
}

impl Server {
    pub fn power(&self) -> Power {
        if self.boot.is_some() { Power::On } else { Power::Off }
    }

    pub fn set_power(&mut self, power: Power) {
        match (self.power(), power) {
            (Power::Off, Power::On) => {
                self.counters.power_ons += 1;
                self.start_boot();
            }
            (Power::On, Power::Off) => {
                self.interrupt(Cause::PowerOff);
                self.counters.power_offs += 1;
                self.counters.os_stops += u64::from(self.phase == Phase::Os);
                self.went_off = Some(self.now);
                (self.boot, self.phase, self.running) = (None, Phase::Off, Running::default());
            }
            _ => {}
        }
    }

    /// The BMC restarts the host.
    pub fn restart(&mut self) {
        self.counters.restarts += 1;
        self.set_power(Power::Off);
        self.set_power(Power::On);
    }

    /// A client asks for a change, which replaces one that is under way.
    pub fn request_power(&mut self, change: PowerChange, graceful: bool) {
        self.counters.power_requests += 1;
        // Asking is the client's mistake, whether or not the host obeys.
        match change {
            PowerChange::Off if self.power() == Power::On => self.interrupt(Cause::PowerOff),
            PowerChange::Restart => self.interrupt(Cause::HostReset),
            _ => {}
        }
        if !(graceful && self.profile.ignore_shutdown) {
            self.later.retain(|(_, later)| !matches!(later, Later::Power(_)));
            self.after(self.profile.power_delay_ms, Later::Power(change));
        }
    }

    pub fn power_under_way(&self) -> Option<PowerChange> {
        self.later
            .iter()
            .find_map(|(_, later)| if let Later::Power(change) = later { Some(*change) } else { None })
    }

    pub fn has_just_gone_off(&self) -> bool {
        let pause = Duration::from_millis(self.profile.power_on_pause_ms.into());
        self.went_off.is_some_and(|then| self.now < then + pause)
    }
}
