//! Power, the locator LED and boot options (IPMI 2.0, 28).

use std::time::{Duration, Instant};

use super::message::{Code, Outcome, exactly};
use crate::{
    model::{BootOverride, BootTarget, Persistence, Server},
    truth::{Led, Power},
};

const BOOT_FLAGS_LIFETIME: Duration = Duration::from_secs(60);
const DEFAULT_IDENTIFY_SECONDS: u8 = 15;

// Boot options (table 28-14).
const SET_IN_PROGRESS: u8 = 0;
const VALID_BIT_CLEARING: u8 = 3;
const ACKNOWLEDGE: u8 = 4;
const BOOT_FLAGS: u8 = 5;

const KEEP_ON_TIMEOUT: u8 = 0x08;
const VALID: u8 = 0x80;
const PERSISTENT: u8 = 0x40;
const EFI: u8 = 0x20;

#[derive(Default)]
pub struct Chassis {
    set_in_progress: u8,
    clearing: u8,
    acknowledged: u8,
    /// When the boot flags lapse, and the count of boot changes, which shows whether Redfish has replaced them.
    countdown: Option<(Instant, u64)>,
    /// Likewise for the LED.
    led_off: Option<(Instant, u64)>,
}

impl Chassis {
    pub fn deadline(&self) -> Option<Instant> {
        self.countdown.into_iter().chain(self.led_off).map(|(end, _)| end).min()
    }

    pub fn handle_timeout(&mut self, server: &mut Server, now: Instant) {
        if let Some((_, changes)) = self.countdown.take_if(|(end, _)| *end <= now)
            && changes == server.counters.boot_changes
            && self.clearing & KEEP_ON_TIMEOUT == 0
        {
            server.boot_override.persistence = Persistence::Disabled;
        }
        if self
            .led_off
            .take_if(|(end, _)| *end <= now)
            .is_some_and(|(_, changes)| changes == server.counters.led_changes)
        {
            server.led = Led::Off;
        }
    }

    pub fn status(&self, server: &Server) -> Vec<u8> {
        const REPORTS_LED: u8 = 0x40;
        let led = match (server.led, self.led_off) {
            (Led::Off, _) => 0x00,
            (_, Some(_)) => 0x10,
            (_, None) => 0x20,
        };
        vec![u8::from(server.power() == Power::On), 0, REPORTS_LED | led]
    }

    pub fn control(&mut self, server: &mut Server, data: &[u8], now: Instant) -> Outcome {
        let was_on = server.power() == Power::On;
        let [action] = exactly(data)?;
        match action {
            0 => server.set_power(Power::Off),
            1 => server.set_power(Power::On),
            // A power cycle and a hard reset.
            2 | 3 if was_on => server.restart(),
            2 | 3 => return Err(Code::WRONG_STATE),
            // A soft shutdown.
            5 if server.profile.ignore_shutdown => {}
            5 => server.set_power(Power::Off),
            _ => return Err(Code::BAD_FIELD),
        }
        let boots = matches!((action, was_on), (1, false) | (2 | 3, true));
        let countdown = self.countdown.filter(|_| !boots);
        self.countdown = countdown.map(|(_, changes)| (now + BOOT_FLAGS_LIFETIME, changes));
        Ok(Vec::new())
    }

    pub fn identify(&mut self, server: &mut Server, data: &[u8], now: Instant) -> Outcome {
        let (seconds, forced) = match *data {
            [] => (DEFAULT_IDENTIFY_SECONDS, false),
            [seconds] => (seconds, false),
            [seconds, force] => (seconds, force & 1 == 1),
            _ => return Err(Code::BAD_LENGTH),
        };
        server.set_led(if forced || seconds > 0 { Led::On } else { Led::Off });
        let end = now + Duration::from_secs(seconds.into());
        self.led_off = (seconds > 0 && !forced).then_some((end, server.counters.led_changes));
        Ok(Vec::new())
    }

    pub fn set_boot_option(&mut self, server: &mut Server, data: &[u8], now: Instant) -> Outcome {
        let (parameter, value) = data.split_first().ok_or(Code::BAD_LENGTH)?;
        match parameter & 0x7f {
            SET_IN_PROGRESS => match exactly::<1>(value)?[0] & 3 {
                state @ (0 | 1) => self.set_in_progress = state,
                // A commit. Every write has taken effect already.
                2 => {}
                _ => return Err(Code::BAD_FIELD),
            },
            VALID_BIT_CLEARING => self.clearing = exactly::<1>(value)?[0] & 0x1f,
            ACKNOWLEDGE => {
                let [mask, bits] = exactly(value)?;
                self.acknowledged = (self.acknowledged & !mask) | (bits & mask);
            }
            BOOT_FLAGS => {
                let [flags, device, _, _, _] = exactly(value)?;
                server.boot_override = boot_override(flags, device)?;
                server.counters.boot_changes += 1;
                self.countdown =
                    (flags & VALID != 0).then_some((now + BOOT_FLAGS_LIFETIME, server.counters.boot_changes));
            }
            _ => return Err(Code::UNKNOWN_PARAMETER),
        }
        Ok(Vec::new())
    }

    pub fn boot_option(&self, server: &Server, data: &[u8]) -> Outcome {
        const VERSION: u8 = 1;
        let parameter = exactly::<3>(data)?[0] & 0x7f;
        let value: &[u8] = match parameter {
            SET_IN_PROGRESS => &[self.set_in_progress],
            VALID_BIT_CLEARING => &[self.clearing],
            ACKNOWLEDGE => &[0, self.acknowledged],
            BOOT_FLAGS => &boot_flags(server.boot_override),
            _ => return Err(Code::UNKNOWN_PARAMETER),
        };
        Ok([&[VERSION, parameter], value].concat())
    }
}

fn boot_override(flags: u8, device: u8) -> Outcome<BootOverride> {
    let target = match (device >> 2) & 0x0f {
        0 => BootTarget::None,
        1 => BootTarget::Pxe,
        2 => BootTarget::Hdd,
        3 => BootTarget::Safe,
        5 => BootTarget::Cd,
        6 => BootTarget::BiosSetup,
        _ => return Err(Code::BAD_FIELD),
    };
    let persistence = match (flags & VALID, flags & PERSISTENT) {
        (0, _) => Persistence::Disabled,
        (_, 0) => Persistence::Once,
        _ => Persistence::Continuous,
    };
    Ok(BootOverride { target, persistence, legacy: flags & VALID != 0 && flags & EFI == 0 })
}

fn boot_flags(boot: BootOverride) -> [u8; 5] {
    let efi = if boot.legacy { 0 } else { EFI };
    let flags = match boot.persistence {
        Persistence::Disabled => 0,
        Persistence::Once => VALID | efi,
        Persistence::Continuous => VALID | PERSISTENT | efi,
    };
    let device = match boot.target {
        BootTarget::None => 0,
        BootTarget::Pxe => 1,
        BootTarget::Hdd => 2,
        BootTarget::Safe => 3,
        BootTarget::Cd => 5,
        BootTarget::BiosSetup => 6,
    };
    [flags, device << 2, 0, 0, 0]
}
