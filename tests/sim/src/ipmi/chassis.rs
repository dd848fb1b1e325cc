//! Power, the locator LED and boot options (IPMI 2.0, 28).

use std::time::{Duration, Instant};

use super::message::{Code, Outcome, exactly};
use crate::{
    model::{BootOverride, BootTarget, Persistence, PowerChange, Server, ipmi::BootFlags},
    truth::{Led, Power},
};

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
const SELECTOR: u8 = 0x3c;
const DISK: u8 = 0x08;

#[derive(Default)]
pub struct Chassis {
    set_in_progress: u8,
    clearing: u8,
    acknowledged: u8,
    /// When the boot flags lapse, and the count of boot changes, which shows whether Redfish has replaced them.
    countdown: Option<(Instant, u64)>,
    /// The selector that was written, which is read back even if it means nothing, and that count again.
    written: Option<(u8, u64)>,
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
            && server.boot_override.persistence != Persistence::Disabled
        {
            server.ipmi.boot_flags_expired += 1;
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
            0 => server.request_power(PowerChange::Off, false),
            1 => server.request_power(PowerChange::On, false),
            // A power cycle and a hard reset.
            2 | 3 if was_on => server.request_power(PowerChange::Restart, false),
            2 | 3 => {
                server.ipmi.cycles_while_off += 1;
                return Err(Code::WRONG_STATE);
            }
            // A soft shutdown.
            5 => server.request_power(PowerChange::Off, true),
            _ => return Err(Code::BAD_FIELD),
        }
        let boots = matches!((action, was_on), (1, false) | (2 | 3, true));
        let countdown = self.countdown.filter(|_| !boots);
        self.countdown = countdown.map(|(_, changes)| (now + lifetime(server), changes));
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
            VALID_BIT_CLEARING if !server.profile.refuse_boot_timer => {
                self.clearing = exactly::<1>(value)?[0] & 0x1f;
                server.ipmi.boot_timer_disabled = self.clearing & KEEP_ON_TIMEOUT != 0;
            }
            ACKNOWLEDGE => {
                let [mask, bits] = exactly(value)?;
                self.acknowledged = (self.acknowledged & !mask) | (bits & mask);
            }
            BOOT_FLAGS => {
                let [flags, device, _, _, _] = exactly(value)?;
                let written = BootFlags {
                    valid: flags & VALID != 0,
                    persistent: flags & PERSISTENT != 0,
                    efi: flags & EFI != 0,
                    selector: device & SELECTOR,
                };
                server.boot_override = boot_override(server, written)?;
                server.counters.boot_changes += 1;
                server.ipmi.boot_flags = Some(written);
                self.written = Some((written.selector, server.counters.boot_changes));
                self.countdown =
                    (flags & VALID != 0).then_some((now + lifetime(server), server.counters.boot_changes));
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
            VALID_BIT_CLEARING if !server.profile.refuse_boot_timer => &[self.clearing],
            ACKNOWLEDGE => &[0, self.acknowledged],
            BOOT_FLAGS => {
                let mut flags = boot_flags(server.boot_override);
                let current =
                    |(_, changes): &(u8, u64)| *changes == server.counters.boot_changes && flags[0] != 0;
                flags[1] = self.written.filter(current).map_or(flags[1], |(selector, _)| selector);
                &{ flags }
            }
            _ => return Err(Code::UNKNOWN_PARAMETER),
        };
        Ok([&[VERSION, parameter], value].concat())
    }
}

fn lifetime(server: &Server) -> Duration {
    Duration::from_secs(server.profile.boot_flags_seconds.into())
}

fn boot_override(server: &Server, flags: BootFlags) -> Outcome<BootOverride> {
    let target = match flags.selector >> 2 {
        _ if flags.efi && flags.selector == server.profile.shape().uefi_disk_selector => BootTarget::Hdd,
        // Where UEFI has another selector, this one is taken and names a legacy disk that is not there.
        _ if flags.efi && flags.selector == DISK => BootTarget::None,
        0 => BootTarget::None,
        1 => BootTarget::Pxe,
        2 => BootTarget::Hdd,
        3 => BootTarget::Safe,
        5 => BootTarget::Cd,
        6 => BootTarget::BiosSetup,
        _ => return Err(Code::BAD_FIELD),
    };
    let persistence = match (flags.valid, flags.persistent) {
        (false, _) => Persistence::Disabled,
        (_, false) => Persistence::Once,
        _ => Persistence::Continuous,
    };
    Ok(BootOverride { target, persistence, legacy: flags.valid && !flags.efi })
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
        BootTarget::Cd | BootTarget::UsbCd => 5,
        BootTarget::BiosSetup => 6,
    };
    [flags, device << 2, 0, 0, 0]
}
