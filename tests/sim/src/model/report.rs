//! Fills in the ground truth.

use std::{path::PathBuf, time::Instant};

use super::{Counters, Running, Server};
use crate::truth::{AccountTruth, Phase, Truth};

impl Server {
    /// Everything but the disk's content, which only its file knows.
    pub fn truth(&mut self, disk: PathBuf, now: Instant) -> Truth {
        self.users.expire_sessions(now);
        let Counters { requests, power_ons, power_offs, boot_changes, installer_boots, os_boots, .. } =
            self.counters;
        let Running { address, hostname, user_data, network_data, called_home } = self.running.clone();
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
            host: self.seat.position,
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
            peak_requests: self.counters.peak_requests,
            power_ons,
            power_offs,
            boot_changes,
            boot_override: self.boot_override.in_force(),
            booted_with: self.booted_with,
            booted_as: self.boot.as_ref().map(|boot| boot.firmware),
            media: self.media.clone(),
            booted_media: self.booted_media.clone(),
            media_reads: self.media_reads.clone(),
            bios: self.bios.current(),
            bios_pending: self.bios.pending.clone(),
            tasks: self.tasks.truth(self.profile.shape()),
            firmware: self.firmware_truth(),
            boots: self.counters.boots,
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
            os_stops: self.counters.os_stops,
            installs: self.counters.installs,
            cleans: self.counters.cleans,
            broken_writes: self.counters.broken_writes,
            power_asked_at: self.power_asked_at,
            disk,
            disk_touched: false,
            image: None,
            hostname,
            user_data,
            network_data,
            called_home,
            address,
            boot_file: self.boot_file.clone(),
            boot_error: self.boot_error.clone(),
        }
    }
}
