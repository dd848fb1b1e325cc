//! The smaller things that a Plan asks of a BMC: a reset, the locator LED and NTP.

use std::{sync::atomic::Ordering, time::Duration};

use rackwright_bmc::{Error, System};
use rackwright_protocol::{
    ServerId,
    bmc::{Led, Power},
    now,
    plan::ServerPlan,
    report::Problem,
};

use super::{
    Worker,
    fault::{self, Fault},
    orders::Orders,
};
use crate::record::Cycle;

impl Worker {
    /// Returns whether it restarted the host. The reset counts as done before the BMC hears of it,
    /// so no crash or lost reply makes a second.
    pub(super) async fn reset(&mut self, order: &ServerPlan, system: &System) -> Result<bool, Fault> {
        let Some(reset) = order.reset.filter(|reset| reset.store == self.agent.store_id) else {
            return Ok(false);
        };
        let lapsed = now() > reset.expires && !self.agent.linked.load(Ordering::Relaxed);
        if lapsed || system.power != Some(Power::On) {
            return Ok(false);
        }
        let begun = self.agent.fleet.update_server(order.id, |server| {
            server.running.is_none() && server.facts.reset.replace(reset.id) != Some(reset.id)
        });
        if !begun.await? {
            return Ok(false);
        }
        let (warning, what) = match self.bmc()?.restart(&system.path, reset.grace_seconds > 0).await {
            Ok(()) => (false, Problem::new("Reset", "restarted the server")),
            Err(Error::Unsupported(_)) => {
                let cycle = Some(Cycle::Stopping { grace_seconds: reset.grace_seconds });
                self.agent.fleet.update_server(order.id, |server| server.cycle = cycle).await?;
                (false, Problem::new("Reset", "restarting the server by powering it off and on"))
            }
            Err(error) => (
                true,
                Problem::new(
                    "ResetFailed",
                    format!("the reset may not have happened, and is not repeated: {error}"),
                ),
            ),
        };
        self.agent.outbox.push(order.id, warning, what);
        Ok(true)
    }

    pub(super) async fn set_led(&mut self, order: &ServerPlan, system: &System) -> Result<(), Fault> {
        let (id, told) = (order.id, self.leds.get(&order.id.slot).copied());
        let Some(wish) = order.led else {
            self.leds.remove(&id.slot);
            // So that a later wish is tried anew, as after a firmware update.
            return Ok(self.agent.fleet.update_server(id, |server| server.facts.lacks_led = false).await?);
        };
        if !needs_setting(wish, system.led, told) {
            return Ok(());
        }
        let lacks_led = match self.bmc()?.set_led(&system.path, wish).await {
            Ok(()) => false,
            Err(Error::Unsupported(_)) => true,
            Err(error) if fault::is_local(&error) => {
                tracing::warn!(server = %id, "cannot set the LED: {error}");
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
            Err(error) if fault::is_local(&error) => {
                let what = Problem::new(
                    "NtpFailed",
                    format!("cannot set the NTP servers, until tomorrow's try: {error}"),
                );
                self.agent.outbox.push(ServerId { bmc: self.id, slot: 0 }, true, what);
            }
            Err(error) => return Err(error.into()),
        }
        Ok(self.update(|record| record.ntp_servers.clone_from(wanted)).await?)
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
