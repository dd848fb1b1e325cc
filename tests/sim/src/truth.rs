//! What really is and was, whatever Redfish says. Tests assert on this.

use std::{
    net::{IpAddr, Ipv4Addr},
    path::PathBuf,
};

use rackwright_protocol::{Mac, Uuid};
use serde::{Deserialize, Serialize};

use crate::{
    config::Firmware,
    firmware::FirmwareTruth,
    model::{BootTarget, bios::Attributes, ipmi::IpmiTruth, tasks::TaskTruth},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Power {
    On,
    Off,
}

/// The locator LED.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Led {
    On,
    Off,
    Blinking,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    Off,
    /// From power-on to the start of a kernel, iPXE included.
    Firmware,
    Installer,
    /// The installer has written to the disk, and `stallInstall` holds back the rest of the image.
    Stalled,
    Os,
    /// It runs what is on the virtual CD. Any disc but the installer's does nothing.
    Media,
    NoBootDevice,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountTruth {
    pub username: String,
    pub password: String,
    pub enabled: bool,
    pub locked: bool,
}

/// A request of the BMC's for the image in its virtual CD drive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MediaRead {
    pub method: String,
    pub url: String,
    /// The first and the last byte asked for.
    pub range: Option<[u64; 2]>,
    /// Why the answer would not do.
    pub error: Option<String>,
}

/// One server. Counters run from the simulator's start. Hosts of one BMC all show its address, accounts and requests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Truth {
    pub rack: String,
    pub index: u32,
    /// Its place among the hosts of its BMC, from 0.
    pub host: u8,
    pub uuid: Uuid,
    pub serial: String,
    /// The first one boots.
    pub macs: Vec<Mac>,
    pub bmc_mac: Mac,
    /// `None` while the BMC waits for a lease.
    pub bmc_address: Option<Ipv4Addr>,
    pub power: Power,
    pub phase: Phase,
    pub accounts: Vec<AccountTruth>,
    /// Open now.
    pub sessions: usize,
    /// Open now, and not among `sessions`.
    pub ipmi_sessions: usize,
    pub ipmi: IpmiTruth,
    /// The addresses that `blockThreshold` has shut out.
    pub blocked: Vec<IpAddr>,
    pub failed_logins: u64,
    /// Redfish requests, refused ones included.
    pub requests: u64,
    /// The most that were open at once.
    pub peak_requests: usize,
    /// From any cause. A restart by the BMC counts as off and on; the host's own reboot as neither.
    pub power_ons: u64,
    pub power_offs: u64,
    /// Accepted writes of the boot override.
    pub boot_changes: u64,
    /// The override that the next boot would follow.
    pub boot_override: BootTarget,
    /// The override that the latest boot began with.
    pub booted_with: BootTarget,
    /// The mode of the boot that runs now.
    pub booted_as: Option<Firmware>,
    /// The URL in the virtual CD drive.
    pub media: Option<String>,
    /// The image that the latest boot ran.
    pub booted_media: Option<String>,
    /// The last 64, with `fetchMedia`.
    pub media_reads: Vec<MediaRead>,
    pub bios: Attributes,
    /// The changes that have yet to be applied.
    pub bios_pending: Attributes,
    /// The last 128 tasks and Dell jobs.
    pub tasks: Vec<TaskTruth>,
    pub firmware: FirmwareTruth,
    /// Boots that began, from any cause.
    pub boots: u64,
    /// Restarts that the BMC carried out.
    pub restarts: u64,
    pub led: Led,
    /// Accepted writes of the LED, even of the state that it had.
    pub led_changes: u64,
    pub ntp_enabled: bool,
    pub ntp_servers: Vec<String>,
    /// Accepted writes of the NTP settings.
    pub ntp_changes: u64,
    /// Passwords replaced through the BMC. An account's first does not count.
    pub password_changes: u64,
    /// Requests that a `hang` fault holds now.
    pub hanging: usize,
    pub installer_boots: u64,
    pub os_boots: u64,
    /// The `power_offs` that hit a running system.
    pub os_stops: u64,
    /// Runs of the installer that wrote to the disk and ended well, leaving it bootable or not.
    pub installs: u64,
    pub cleans: u64,
    /// Runs that wrote to the disk and then failed, or lost power.
    pub broken_writes: u64,
    /// When the BMC last took a power command, in microseconds since 1970.
    pub power_asked_at: Option<i64>,
    /// The file exists once an installer has booted.
    pub disk: PathBuf,
    pub disk_touched: bool,
    /// Such as `demo.raw.gz`, if the disk holds all of that image's partition.
    pub image: Option<String>,
    /// What the running OS read from its config drive.
    pub hostname: Option<String>,
    pub user_data: Option<String>,
    pub network_data: Option<serde_json::Value>,
    /// The agent has taken the running OS's call.
    pub called_home: bool,
    /// The address of whatever runs on the host now.
    pub address: Option<Ipv4Addr>,
    /// The file that the boot ROM last ran.
    pub boot_file: Option<String>,
    /// Why a step of the latest boot failed.
    pub boot_error: Option<String>,
}

impl Truth {
    /// Takes what belongs to the BMC from the first of its hosts.
    pub(crate) fn behind(self, first: Self) -> Self {
        Self {
            bmc_mac: first.bmc_mac,
            bmc_address: first.bmc_address,
            accounts: first.accounts,
            sessions: first.sessions,
            ipmi_sessions: first.ipmi_sessions,
            blocked: first.blocked,
            failed_logins: first.failed_logins,
            requests: first.requests,
            peak_requests: first.peak_requests,
            ntp_enabled: first.ntp_enabled,
            ntp_servers: first.ntp_servers,
            ntp_changes: first.ntp_changes,
            password_changes: first.password_changes,
            hanging: first.hanging,
            ..self
        }
    }
}
