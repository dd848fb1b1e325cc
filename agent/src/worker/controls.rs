//! The smaller things that a Plan asks of a BMC: a reset, a task's request, the locator LED and NTP.

use std::time::Duration;

use rackwright_bmc::{BootDevice, Error, System};
use rackwright_protocol::{
    ServerId,
    bmc::{Led, Power},
    now,
    plan::ServerPlan,
    report::Problem,
    task::{Action, Device, Finished, Task},
};

use super::{
    Worker,
    fault::{self, Fault},
    orders::Orders,
    task,
};
use crate::record::Cycle;

/// For a reset as off and on to get the server off, beyond the OS's grace.
const CYCLE_SECONDS: u64 = 120;
const LED_RETRY_SECONDS: u64 = 300;

/// Whether the session is worth keeping. A nicety that fails, even by silence, must not hold up the rest.
fn is_bearable(error: &Error) -> bool {
    fault::is_local(error) || matches!(error, Error::Unreachable(_))
}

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
            Err(error) if !fault::is_local(&error) && !is_reset => return Err(error.into()),
            _ => self.again_in(Duration::ZERO),
        }
        let concluded = self.agent.fleet.update_server(id, |server| match result {
            Err(Error::Unsupported(_)) if is_reset => task::cycle(server, task),
            result => task::answered(server, task, result.err().as_ref().map(fault::problem)),
        });
        Ok(concluded.await?)
    }

    pub(super) async fn set_led(&mut self, order: &ServerPlan, system: &System) -> Result<(), Fault> {
        let (id, told) = (order.id, self.leds.get(&order.id.slot).copied());
        let Some(wish) = order.led else {
            self.leds.remove(&id.slot);
            // So that a later wish is tried anew, as after a firmware update.
            return Ok(self.agent.fleet.update_server(id, |server| server.facts.lacks_led = false).await?);
        };
        if !needs_setting(wish, system.led, told) || self.next_led > now() {
            return Ok(());
        }
        let lacks_led = match self.bmc()?.set_led(&system.path, wish).await {
            Ok(()) => false,
            Err(Error::Unsupported(_)) => true,
            Err(error) if is_bearable(&error) => {
                self.next_led = now() + LED_RETRY_SECONDS;
                self.agent.tell(id, true, Problem::new("LedFailed", format!("cannot set the LED: {error}")));
                return Ok(());
            }
            Err(error) => return Err(error.into()),
        };
        if self.leds.insert(id.slot, wish) != Some(wish) {
            self.again_in(Duration::ZERO);
        }
        let noted = self.agent.fleet.update_server(id, |server| {
            // Some BMCs take the command and never show the state.
            (server.facts.lacks_led, server.facts.led) =
                (lacks_led, system.led.or(Some(wish).filter(|_| !lacks_led)));
        });
        Ok(noted.await?)
    }

    pub(super) async fn set_ntp(&mut self, orders: &Orders) -> Result<(), Fault> {
        let (record, wanted) = (self.entry.record(), &orders.ntp_servers);
        // Its OOB comes first, since that may say to leave it alone.
        if wanted.is_empty() || *wanted == record.ntp_servers || orders.bmc.is_none() || !orders.fit(&record)
        {
            return Ok(());
        }
        match self.bmc()?.set_ntp(wanted).await {
            Ok(()) | Err(Error::Unsupported(_)) => {}
            Err(Error::Busy(_)) => return Ok(()),
            Err(error) if is_bearable(&error) => {
                let what = Problem::new(
                    "NtpFailed",
                    format!("cannot set the NTP servers, until tomorrow's try: {error}"),
                );
                self.agent.tell_of_bmc(self.id, true, what);
            }
            Err(error) => return Err(error.into()),
        }
        Ok(self.update(|record| record.ntp_servers.clone_from(wanted)).await?)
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

/// A BMC with one lit state shows it as either, and one that shows none is told once.
fn needs_setting(wish: Led, shown: Option<Led>, told: Option<Led>) -> bool {
    let is_close = shown.is_none_or(|shown| (shown == Led::Off) == (wish == Led::Off));
    shown != Some(wish) && !(is_close && told == Some(wish))
}

#[cfg(test)]
mod tests {
    use super::{Led::*, *};

    #[test]
    fn the_led_is_set_until_it_is_as_near_as_the_bmc_gets() {
        for (wish, shown, told, expected) in [
            (On, Some(On), None, false),
            (On, Some(Off), Some(On), true),
            (On, Some(Blinking), None, true),
            (On, Some(Blinking), Some(On), false),
            (Off, Some(Blinking), Some(Off), true),
            (Off, None, Some(On), true),
            (Off, None, Some(Off), false),
        ] {
            assert_eq!(needs_setting(wish, shown, told), expected, "{wish:?} {shown:?} {told:?}");
        }
    }
}
