//! What a BMC has accepted and does by and by.

use std::time::{Duration, Instant};

use super::{BootOverride, Persistence, PowerChange, Server, tasks::TaskState};
use crate::truth::Power;

#[derive(Clone, Copy, Debug)]
pub enum Later {
    Power(PowerChange),
    Boot { wanted: BootOverride, task: u32 },
    MediaFirst { wanted: Persistence, task: u32 },
}

impl Server {
    /// When [`Self::advance`] next has something to do. `None` at rest.
    pub fn deadline(&self) -> Option<Instant> {
        self.later.iter().map(|(due, _)| *due).chain(self.next_flash_step().map(|(due, _)| due)).min()
    }

    /// Sets the server's clock, and does what has come due.
    pub fn advance(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.advance_flash();
        while let Some(index) = self.later.iter().position(|(due, _)| *due <= self.now) {
            match self.later.remove(index).1 {
                Later::Power(PowerChange::On) => self.set_power(Power::On),
                Later::Power(PowerChange::Off) => self.set_power(Power::Off),
                Later::Power(PowerChange::Restart) => self.restart(),
                Later::Boot { wanted, task } => {
                    self.boot_override = wanted;
                    self.tasks.set(task, TaskState::Completed);
                }
                Later::MediaFirst { wanted, task } => {
                    self.media_first = wanted;
                    self.tasks.set(task, TaskState::Completed);
                }
            }
        }
    }

    pub fn after(&mut self, milliseconds: u32, later: Later) {
        self.later.push((self.now + Duration::from_millis(milliseconds.into()), later));
        self.advance(self.now);
    }
}
