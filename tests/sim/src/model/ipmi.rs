//! IPMI's fault rules, and the record of what IPMI was asked.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{faults::Moment, keep_last};

const MAX_TRIES: usize = 64;

/// The steps of a handshake, which are no commands.
pub const HANDSHAKE: [&str; 3] = ["openSession", "rakp1", "rakp3"];

/// By network function and number.
const COMMANDS: [(u8, u8, &str); 32] = [
    (0x00, 0x01, "getChassisStatus"),
    (0x00, 0x02, "chassisControl"),
    (0x00, 0x04, "chassisIdentify"),
    (0x00, 0x08, "setSystemBootOptions"),
    (0x00, 0x09, "getSystemBootOptions"),
    (0x04, 0x27, "getSensorThresholds"),
    (0x04, 0x2d, "getSensorReading"),
    (0x06, 0x01, "getDeviceId"),
    (0x06, 0x08, "getDeviceGuid"),
    (0x06, 0x37, "getSystemGuid"),
    (0x06, 0x38, "getChannelAuthenticationCapabilities"),
    (0x06, 0x3b, "setSessionPrivilegeLevel"),
    (0x06, 0x3c, "closeSession"),
    (0x06, 0x41, "getChannelAccess"),
    (0x06, 0x42, "getChannelInfo"),
    (0x06, 0x43, "setUserAccess"),
    (0x06, 0x44, "getUserAccess"),
    (0x06, 0x45, "setUserName"),
    (0x06, 0x46, "getUserName"),
    (0x06, 0x47, "setUserPassword"),
    (0x06, 0x48, "activatePayload"),
    (0x06, 0x49, "deactivatePayload"),
    (0x06, 0x54, "getChannelCipherSuites"),
    (0x0a, 0x10, "getFruInventoryAreaInfo"),
    (0x0a, 0x11, "readFruData"),
    (0x0a, 0x20, "getSdrRepositoryInfo"),
    (0x0a, 0x22, "reserveSdrRepository"),
    (0x0a, 0x23, "getSdr"),
    (0x0a, 0x40, "getSelInfo"),
    (0x0a, 0x42, "reserveSel"),
    (0x0a, 0x43, "getSelEntry"),
    (0x0c, 0x02, "getLanConfigurationParameters"),
];

pub fn command_name(function: u8, number: u8) -> &'static str {
    COMMANDS.iter().find(|known| (known.0, known.1) == (function, number)).map_or("other", |known| known.2)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct IpmiFault {
    /// Such as `chassisControl` or `rakp3`. Any, if absent.
    pub command: Option<String>,
    /// What the request's data begins with. `None` matches any byte.
    #[serde(default)]
    pub data: Vec<Option<u8>>,
    /// Matching requests to let pass first.
    #[serde(default)]
    pub skip: u32,
    pub times: u32,
    pub effect: IpmiEffect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum IpmiEffect {
    /// Answer with this completion code, and do nothing.
    Code(u8),
    LoseRequest,
    /// Carry the request out, and answer only a retry.
    LoseReply,
    /// Carry the request out, and answer no retry either.
    LoseAllReplies,
    /// Carry the request out, and answer this much later.
    DelayMs(u32),
    /// Ignore all that comes from the client's port until the rules are replaced.
    Hang(Moment),
}

impl IpmiFault {
    pub(crate) fn validate(&self) -> Result<()> {
        let Some(name) = self.command.as_deref() else { return Ok(()) };
        let names: Vec<&str> = HANDSHAKE.into_iter().chain(COMMANDS.map(|known| known.2)).collect();
        ensure!(
            names.contains(&name),
            "a fault names an unknown IPMI command; use one of {}",
            names.join(" ")
        );
        Ok(())
    }
}

/// Uses up one firing of the first rule that matches and has nothing left to skip.
pub fn fire(faults: &mut [IpmiFault], command: &str, data: &[u8]) -> Option<IpmiEffect> {
    let begins = |start: &[Option<u8>]| {
        start.len() <= data.len()
            && start.iter().zip(data).all(|(only, byte)| only.is_none_or(|only| only == *byte))
    };
    let matching = faults.iter_mut().filter(|fault| {
        fault.times > 0 && fault.command.as_ref().is_none_or(|only| only == command) && begins(&fault.data)
    });
    for fault in matching {
        if fault.skip == 0 {
            fault.times -= 1;
            return Some(fault.effect);
        }
        fault.skip -= 1;
    }
    None
}

/// Boot option 5, as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BootFlags {
    pub valid: bool,
    pub persistent: bool,
    pub efi: bool,
    /// The device's bits in their place: 0x04 is PXE, 0x08 the disk, and 0x24 Supermicro's UEFI disk.
    pub selector: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IpmiTruth {
    /// Of the last 64 Open Session requests, oldest first, refused ones included. 255 is no standard suite.
    pub suites_tried: Vec<u8>,
    /// How often each command and step of a handshake came. Retries of an answered command do not count.
    pub commands: BTreeMap<String, u64>,
    /// Commands that were dropped because of `ipmiGapMs`.
    pub too_fast: u64,
    /// The last that were accepted.
    pub boot_flags: Option<BootFlags>,
    pub boot_timer_disabled: bool,
    /// How often the boot flags lapsed unused.
    pub boot_flags_expired: u64,
    /// Power cycles and resets that were refused because the host was off.
    pub cycles_while_off: u64,
}

impl IpmiTruth {
    pub(crate) fn tried(&mut self, suite: u8) {
        keep_last(&mut self.suites_tried, MAX_TRIES, suite);
    }
}
