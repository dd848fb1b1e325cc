//! The settings that a Plan has kept on a BMC: the locator LED and NTP.

use std::time::Duration;

use rackwright_bmc::{Error, System};
use rackwright_protocol::{bmc::Led, now, plan::ServerPlan, report::Problem};

use super::{Worker, fault::Fault, orders::Orders};

const LED_RETRY_SECONDS: u64 = 300;

/// Whether the session is worth keeping. A nicety that fails, even by silence, must not hold up the rest.
fn is_bearable(error: &Error) -> bool {
    error.is_answer() || matches!(error, Error::Unreachable(_))
}

impl Worker {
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
