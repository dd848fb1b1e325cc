//! Sends what must happen only once: a reset, and a task's request.

use super::{
    Worker,
    fault::{self, Fault},
    task,
};
use crate::record::Cycle;
use rackwright_bmc::{BootDevice, Error, System};
use rackwright_protocol::{
    ServerId,
    bmc::Power,
    now,
    plan::ServerPlan,
    report::Problem,
    task::{Action, Device, Finished, Task},
};
use std::time::Duration;

/// For a reset as off and on to get the server off, beyond the OS's grace.
const CYCLE_SECONDS: u64 = 120;

impl Worker {
    /// Returns whether it restarted the host. The reset is stored as begun before the BMC hears of it,
    /// so no crash or lost reply makes a second.
    pub(super) async fn reset(&mut self, order: &ServerPlan, system: &System) -> Result<bool, Fault> {
        let Some(reset) = order.reset.filter(|reset| reset.store == self.agent.store_id) else {
            return Ok(false);
        };
        let record = self.entry.record();
        let Some(server) = record.server(order.id.slot) else { return Ok(false) };
        if server.facts.reset.as_ref().is_some_and(|done| done.id == reset.id) {
            return Ok(false);
        }
        let result = if server.reset_begun == Some(reset.id) {
            Err(Error::Unreachable("the agent was interrupted".into()))
        } else if now() > reset.expires || system.power != Some(Power::On) || server.running.is_some() {
            return Ok(false);
        } else {
            self.expect_boot(order.id).await?;
            self.agent.fleet.update_server(order.id, |server| server.reset_begun = Some(reset.id)).await?;
            self.bmc()?.restart(&system.path, reset.grace_seconds > 0).await
        };
        let (grace_seconds, id) = (reset.grace_seconds, reset.id);
        let (cycle, failure) = match result {
            Ok(()) => (None, None),
            Err(Error::Unsupported(_)) => {
                let until = now() + u64::from(grace_seconds) + CYCLE_SECONDS;
                (Some(Cycle::Stopping { grace_seconds, until }), None)
            }
            Err(error) => (
                None,
                Some(Problem::new(
                    "ResetFailed",
                    format!("it may have been done, and is not repeated: {error}"),
                )),
            ),
        };
        if failure.is_none() {
            let how = if cycle.is_some() {
                "restarting the server by powering it off and on"
            } else {
                "restarted the server"
            };
            self.agent.tell(order.id, false, Problem::new("Reset", how));
        }
        let noted = self.agent.fleet.update_server(order.id, |server| {
            (server.facts.reset, server.cycle) = (Some(Finished { id, failure }), cycle)
        });
        noted.await?;
        Ok(true)
    }

    pub(super) async fn send_task(
        &mut self,
        task: Option<&Task>,
        id: ServerId,
        path: &str,
    ) -> Result<(), Fault> {
        let Some(task) = task else { return Ok(()) };
        let url = match &task.action {
            Action::Media(url) => url.clone(),
            Action::ServedMedia(image) => match self.serve_media(task, id, image).await? {
                Some(url) => Some(url),
                None => return Ok(()),
            },
            _ => None,
        };
        let is_reset = task.action == Action::Reset;
        if is_reset {
            self.expect_boot(id).await?;
        }
        let bmc = self.bmc()?;
        // A URL and the values of settings may hold secrets.
        let (result, what) = match &task.action {
            Action::Reset => (bmc.restart(path, false).await, "restarted the server".into()),
            Action::BootOnce(device, mode) => (
                bmc.set_boot(path, boot_device(*device), *mode).await,
                format!("set the next boot to {device:?}"),
            ),
            Action::Media(None) => (bmc.set_media(path, None).await, "ejected the virtual media".into()),
            Action::Media(_) | Action::ServedMedia(_) => {
                (bmc.set_media(path, url.as_deref()).await, "inserted virtual media".into())
            }
            Action::Bios(settings) => {
                (bmc.set_bios(path, settings).await, "changed BIOS settings for the next boot".to_owned())
            }
            _ => return Ok(()),
        };
        self.did(id, &what, &result);
        match result {
            // It is sent again until its deadline, and fails for this reason then.
            Err(error @ Error::Busy(_)) if !is_reset => {
                let why = Some(fault::problem(&error));
                let noted = self.agent.fleet.note_server(id, |server| {
                    (server.facts.problem, server.task_trouble) = (why.clone(), why);
                });
                return Ok(noted.await?);
            }
            Err(error) if !error.is_answer() && !is_reset => return Err(error.into()),
            _ => self.again_in(Duration::ZERO),
        }
        let concluded = self.agent.fleet.update_server(id, |server| match result {
            Err(Error::Unsupported(_)) if is_reset => task::cycle(server, task),
            result => task::answered(server, task, result.err().as_ref().map(fault::problem)),
        });
        Ok(concluded.await?)
    }
}

fn boot_device(device: Device) -> BootDevice {
    match device {
        Device::Network => BootDevice::Network,
        Device::Disk => BootDevice::DiskOnce,
        Device::Setup => BootDevice::Setup,
        Device::Cdrom => BootDevice::Cdrom,
        Device::Safe => BootDevice::Safe,
    }
}
