//! One server as plain state, with no sockets, files or clock. Management protocols change it, and
//! [`crate::node`] makes the host follow.

pub mod bios;
mod boot;
pub mod faults;
mod flash;
pub mod health;
mod identity;
pub mod ipmi;
mod later;
mod power;
mod report;
pub mod tasks;
pub mod users;

use std::{
    net::Ipv4Addr,
    time::{Duration, Instant},
};

pub use boot::{Boot, BootOverride, BootTarget, Persistence};
pub use identity::Identity;
pub use later::Later;
pub use power::PowerChange;

use crate::{
    config::{Overrides, Profile, RackConfig, Seat},
    truth::{Led, MediaRead, Phase, Power},
};

/// Appends `record`, and drops the oldest if there were `most` already.
pub fn keep_last<T>(records: &mut Vec<T>, most: usize, record: T) {
    if records.len() == most {
        records.remove(0);
    }
    records.push(record);
}

/// What is known of the running host, and lost with a reset.
#[derive(Clone, Debug, Default)]
pub struct Running {
    pub address: Option<Ipv4Addr>,
    pub hostname: Option<String>,
    pub user_data: Option<String>,
    pub network_data: Option<serde_json::Value>,
    pub called_home: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub requests: u64,
    pub peak_requests: usize,
    pub power_ons: u64,
    pub power_offs: u64,
    pub boots: u64,
    pub boot_changes: u64,
    pub restarts: u64,
    pub led_changes: u64,
    pub ntp_changes: u64,
    pub password_changes: u64,
    pub installer_boots: u64,
    pub os_boots: u64,
    pub os_stops: u64,
    pub installs: u64,
    pub cleans: u64,
    pub broken_writes: u64,
    pub power_requests: u64,
}

#[derive(Debug)]
pub struct Server {
    pub rack: String,
    pub index: u32,
    pub seat: Seat,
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
    /// Redfish requests that have yet to be answered.
    pub open_requests: usize,
    pub bmc_address: Option<Ipv4Addr>,
    pub unreachable: bool,
    pub led: Led,
    pub ntp_enabled: bool,
    pub ntp_servers: Vec<String>,
    pub health: health::Health,
    pub log: health::Log,
    pub boot_override: BootOverride,
    /// The override as the latest boot left it, for a system that shows changes only at its settings object.
    pub boot_shown: BootOverride,
    pub media: Option<String>,
    /// Dell's own override, to the virtual CD.
    pub media_first: Persistence,
    pub booted_media: Option<String>,
    pub media_reads: Vec<MediaRead>,
    pub bios: bios::Bios,
    pub tasks: tasks::Tasks,
    pub flash: flash::Flash,
    /// `None` while the power is off.
    pub boot: Option<Boot>,
    pub phase: Phase,
    pub running: Running,
    pub boot_file: Option<String>,
    pub boot_error: Option<String>,
    pub counters: Counters,
    pub power_asked_at: Option<i64>,
    /// The traits that were set by name, which outrank those of any vendor.
    chosen: Overrides,
    booted_with: BootTarget,
    boots: u64,
    board: u32,
    now: Instant,
    later: Vec<(Instant, Later)>,
    went_off: Option<Instant>,
}

impl Server {
    /// The only server of a rack, whose factory account is `admin`. `overrides` holds YAML's `key: value, ...`.
    #[cfg(test)]
    pub fn alone(password: &str, overrides: &str) -> Self {
        let config = crate::Config::parse(&format!(
            "{{control: '127.0.0.1:0', racks: [{{name: a, servers: 1, bmcPort: 1, firstBmc: 127.0.0.2, tftpPort: 1,
              hostRelay: 127.0.0.1, dhcpServer: '127.0.0.1:1', factory: {{username: admin, password: {password}}},
              overrides: {{0: {{{overrides}}}}}}}]}}"
        ));
        let rack = &config.unwrap().racks[0];
        Self::seated(rack, 0, rack.seats().next().unwrap(), 1, Instant::now())
    }

    pub fn seated(rack: &RackConfig, index: u32, seat: Seat, token_seed: u64, now: Instant) -> Self {
        let mut server = Self {
            rack: rack.name.clone(),
            index,
            seat,
            profile: Profile::default(),
            identity: Identity::new(&rack.name, index, 0),
            users: users::Users::new(&rack.factory, token_seed),
            ipmi_sessions: 0,
            ipmi: ipmi::IpmiTruth::default(),
            ipmi_faults: Vec::new(),
            ipmi_fault_sets: 0,
            faults: Vec::new(),
            bmc_address: rack.static_bmc(index).filter(|_| seat.position == 0),
            unreachable: false,
            fault_sets: 0,
            hanging: 0,
            open_requests: 0,
            led: Led::Off,
            ntp_enabled: false,
            ntp_servers: Vec::new(),
            health: health::Health::Ok,
            log: health::Log::default(),
            chosen: Overrides::default(),
            boot_override: BootOverride::default(),
            boot_shown: BootOverride::default(),
            media: None,
            media_first: Persistence::Disabled,
            booted_media: None,
            media_reads: Vec::new(),
            bios: bios::Bios::default(),
            tasks: tasks::Tasks::default(),
            flash: flash::Flash::default(),
            booted_with: BootTarget::None,
            boot: None,
            phase: Phase::Off,
            running: Running::default(),
            boot_file: None,
            boot_error: None,
            counters: Counters::default(),
            power_asked_at: None,
            boots: 0,
            board: 0,
            now,
            later: Vec::new(),
            went_off: None,
        };
        server.apply(&rack.defaults);
        if let Some(first) = rack.overrides.get(&(index - u32::from(seat.position))) {
            // Hosts of one BMC are of one make.
            server.chosen.merge(first);
            server.apply(&Overrides::default());
        }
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
        for (component, version) in overrides.versions.iter().flatten() {
            self.flash.set_version(*component, version);
        }
        overrides.stale_job.inspect(|wanted| self.tasks.set_stale_job(*wanted));
        if let Some(on) = overrides.powered_on {
            self.set_power(if on { Power::On } else { Power::Off });
        }
    }

    /// What the BMC believes the time to be.
    pub fn clock(&self, real: jiff::Timestamp) -> jiff::Timestamp {
        real + jiff::SignedDuration::from_secs(self.profile.clock_offset_seconds.into())
    }

    pub fn set_led(&mut self, led: Led) {
        self.counters.led_changes += 1;
        self.led = led;
    }

    /// To be called when a client has replaced the password of the account in `slot`.
    pub fn password_changed(&mut self, slot: u8, old: String) {
        self.counters.password_changes += 1;
        if let Some(account) = self.users.accounts.get_mut(&slot) {
            account.history.insert(0, old);
            account.history.truncate(self.profile.password_history);
        }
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
        if !self.profile.serial.is_empty() {
            self.identity.serial.clone_from(&self.profile.serial);
        }
    }
}
