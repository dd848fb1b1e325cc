//! One server as plain state, with no sockets, files or clock. Management protocols change it, and
//! [`crate::node`] makes the host follow.

pub mod faults;
pub mod health;
mod identity;
pub mod ipmi;
pub mod users;

use std::{
    net::Ipv4Addr,
    path::PathBuf,
    time::{Duration, Instant},
};

pub use identity::Identity;
use serde::{Deserialize, Serialize};

use crate::{
    config::{Firmware, Overrides, Profile, RackConfig},
    truth::{AccountTruth, Led, Phase, Power, Truth},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BootTarget {
    #[default]
    None,
    Pxe,
    Hdd,
    Cd,
    BiosSetup,
    /// The disk in safe mode, which only IPMI can ask for.
    Safe,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Persistence {
    #[default]
    Disabled,
    Once,
    Continuous,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BootOverride {
    pub target: BootTarget,
    pub persistence: Persistence,
    pub legacy: bool,
}

impl BootOverride {
    fn in_force(self) -> BootTarget {
        if self.persistence == Persistence::Disabled { BootTarget::None } else { self.target }
    }
}

/// What the firmware decided at the start of a boot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Boot {
    /// Tells this boot from earlier ones, whose late effects must not count.
    pub number: u64,
    pub network_first: bool,
    pub firmware: Firmware,
}

/// What is known of the running host, and lost with a reset.
#[derive(Clone, Debug, Default)]
pub struct Running {
    pub address: Option<Ipv4Addr>,
    pub hostname: Option<String>,
    pub user_data: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub requests: u64,
    pub power_ons: u64,
    pub power_offs: u64,
    pub boot_changes: u64,
    pub restarts: u64,
    pub led_changes: u64,
    pub ntp_changes: u64,
    pub password_changes: u64,
    pub installer_boots: u64,
    pub os_boots: u64,
}

#[derive(Debug)]
pub struct Server {
    pub rack: String,
    pub index: u32,
    pub profile: Profile,
    pub identity: Identity,
    pub users: users::Users,
    pub ipmi_sessions: usize,
    pub ipmi: ipmi::IpmiTruth,
    pub ipmi_faults: Vec<ipmi::IpmiFault>,
    pub ipmi_fault_sets: u64,
    pub faults: Vec<faults::Fault>,
    /// Counts replacements of `faults`, each of which releases the requests that hang.
    pub fault_sets: u64,
    pub hanging: usize,
    pub bmc_address: Option<Ipv4Addr>,
    pub unreachable: bool,
    pub led: Led,
    pub ntp_enabled: bool,
    pub ntp_servers: Vec<String>,
    pub health: health::Health,
    pub log: health::Log,
    pub boot_override: BootOverride,
    pub media: Option<String>,
    /// `None` while the power is off.
    pub boot: Option<Boot>,
    pub phase: Phase,
    pub running: Running,
    pub boot_file: Option<String>,
    pub boot_error: Option<String>,
    pub counters: Counters,
    /// The traits that were set by name, which outrank those of any vendor.
    chosen: Overrides,
    booted_with: BootTarget,
    boots: u64,
    board: u32,
}

impl Server {
    pub fn new(rack: &RackConfig, index: u32, token_seed: u64) -> Self {
        let mut server = Self {
            rack: rack.name.clone(),
            index,
            profile: Profile::default(),
            identity: Identity::new(&rack.name, index, 0),
            users: users::Users::new(&rack.factory, token_seed),
            ipmi_sessions: 0,
            ipmi: ipmi::IpmiTruth::default(),
            ipmi_faults: Vec::new(),
            ipmi_fault_sets: 0,
            faults: Vec::new(),
            bmc_address: rack.static_bmc(index),
            unreachable: false,
            fault_sets: 0,
            hanging: 0,
            led: Led::Off,
            ntp_enabled: false,
            ntp_servers: Vec::new(),
            health: health::Health::Ok,
            log: health::Log::default(),
            chosen: Overrides::default(),
            boot_override: BootOverride::default(),
            media: None,
            booted_with: BootTarget::None,
            boot: None,
            phase: Phase::Off,
            running: Running::default(),
            boot_file: None,
            boot_error: None,
            counters: Counters::default(),
            boots: 0,
            board: 0,
        };
        server.apply(&rack.defaults);
        if let Some(overrides) = rack.overrides.get(&index) {
            server.apply(overrides);
        }
        // The first boot must see the final profile, and how a server was delivered is no event.
        server.reboot();
        server.counters = Counters::default();
        server
    }

    pub fn apply(&mut self, overrides: &Overrides) {
        self.chosen.merge(overrides);
        self.profile = Profile::resolve(&self.chosen);
        self.identify();
        self.users.session_timeout = Duration::from_secs(self.profile.session_seconds.into());
        if let Some(factory) = self.users.accounts.get_mut(&users::FIRST_SLOT) {
            if let Some(password) = &overrides.password {
                factory.password.clone_from(password);
                (factory.locked, factory.failures) = (false, 0);
                self.users.failures_from.clear();
            }
            factory.ipmi_role = overrides.ipmi_role.or(factory.ipmi_role);
            factory.must_change_password =
                overrides.force_password_change.unwrap_or(factory.must_change_password);
        }
        self.users.reject_good = overrides.reject_good_logins.unwrap_or(self.users.reject_good);
        if let Some(on) = overrides.powered_on {
            self.set_power(if on { Power::On } else { Power::Off });
        }
    }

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
                self.counters.power_offs += 1;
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

    pub fn set_led(&mut self, led: Led) {
        self.counters.led_changes += 1;
        self.led = led;
    }

    /// To be called when a client has replaced the password of the account in `slot`.
    pub fn password_changed(&mut self, slot: u8) {
        self.counters.password_changes += 1;
        if self.profile.password_change_ends_sessions {
            self.users.sessions.retain(|session| session.slot != slot);
        }
    }

    /// The host restarts itself, if it is on.
    pub fn reboot(&mut self) {
        if self.boot.is_some() {
            self.start_boot();
        }
    }

    pub fn replace_board(&mut self) {
        self.board += 1;
        self.identify();
        self.reboot();
    }

    fn identify(&mut self) {
        self.identity = Identity::new(&self.rack, self.index, self.board);
        if self.profile.shared_identity {
            // No server has this index.
            let shared = Identity::new(&self.rack, u32::MAX, 0);
            (self.identity.uuid, self.identity.serial) = (shared.uuid, shared.serial);
        }
    }

    fn start_boot(&mut self) {
        let BootOverride { persistence, legacy, .. } = self.boot_override;
        self.booted_with = self.boot_override.in_force();
        let overridden = persistence != Persistence::Disabled;
        if persistence == Persistence::Once {
            self.boot_override = BootOverride { legacy, ..BootOverride::default() };
        }
        self.boots += 1;
        self.boot = Some(Boot {
            number: self.boots,
            network_first: self.profile.pxe_first || self.booted_with == BootTarget::Pxe,
            firmware: if overridden && legacy { Firmware::Bios } else { self.profile.firmware },
        });
        (self.phase, self.running, self.boot_error) = (Phase::Firmware, Running::default(), None);
    }

    /// Everything but the disk's content, which only its file knows.
    pub fn truth(&mut self, disk: PathBuf, now: Instant) -> Truth {
        self.users.expire_sessions(now);
        let Counters { requests, power_ons, power_offs, boot_changes, installer_boots, os_boots, .. } =
            self.counters;
        let Running { address, hostname, user_data } = self.running.clone();
        let accounts = self.users.accounts.values().filter(|account| !account.username.is_empty());
        let accounts = accounts.map(|account| AccountTruth {
            username: account.username.clone(),
            password: account.password.clone(),
            enabled: account.enabled,
            locked: account.locked,
        });
        Truth {
            rack: self.rack.clone(),
            index: self.index,
            uuid: self.identity.uuid,
            serial: self.identity.serial.clone(),
            macs: self.identity.macs.to_vec(),
            bmc_mac: self.identity.bmc_mac,
            bmc_address: self.bmc_address,
            power: self.power(),
            phase: match self.phase {
                Phase::Stalled if !self.profile.stall_install => Phase::Installer,
                phase => phase,
            },
            accounts: accounts.collect(),
            sessions: self.users.sessions.len(),
            ipmi_sessions: self.ipmi_sessions,
            ipmi: self.ipmi.clone(),
            blocked: self
                .users
                .failures_from
                .keys()
                .copied()
                .filter(|source| self.is_blocked(*source))
                .collect(),
            failed_logins: self.users.failed_logins,
            requests,
            power_ons,
            power_offs,
            boot_changes,
            boot_override: self.boot_override.in_force(),
            booted_with: self.booted_with,
            booted_as: self.boot.as_ref().map(|boot| boot.firmware),
            media: self.media.clone(),
            restarts: self.counters.restarts,
            led: self.led,
            led_changes: self.counters.led_changes,
            ntp_enabled: self.ntp_enabled,
            ntp_servers: self.ntp_servers.clone(),
            ntp_changes: self.counters.ntp_changes,
            password_changes: self.counters.password_changes,
            hanging: self.hanging,
            installer_boots,
            os_boots,
            disk,
            disk_touched: false,
            image: None,
            hostname,
            user_data,
            address,
            boot_file: self.boot_file.clone(),
            boot_error: self.boot_error.clone(),
        }
    }
}
