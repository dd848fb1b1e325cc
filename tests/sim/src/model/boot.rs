//! Boot overrides, and the start of a boot.

use serde::{Deserialize, Serialize};

use super::{Running, Server};
use crate::{
    config::{Firmware, MediaBoot},
    truth::Phase,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BootTarget {
    #[default]
    None,
    Pxe,
    Hdd,
    Cd,
    UsbCd,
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
    pub(super) fn in_force(self) -> BootTarget {
        if self.persistence == Persistence::Disabled { BootTarget::None } else { self.target }
    }
}

/// What the firmware decided at the start of a boot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Boot {
    /// Tells this boot from earlier ones, whose late effects must not count.
    pub number: u64,
    /// The image to try before all else.
    pub media: Option<String>,
    pub network_first: bool,
    pub firmware: Firmware,
}

impl Server {
    pub(super) fn start_boot(&mut self) {
        let BootOverride { persistence, legacy, .. } = self.boot_override;
        self.booted_with = self.boot_override.in_force();
        let overridden = persistence != Persistence::Disabled;
        if persistence == Persistence::Once {
            self.boot_override = BootOverride { legacy, ..BootOverride::default() };
        }
        self.boot_shown = self.boot_override;
        let from_media = match self.profile.media_boot {
            MediaBoot::Cd => self.booted_with == BootTarget::Cd,
            MediaBoot::UsbCd => self.booted_with == BootTarget::UsbCd,
            MediaBoot::DellOem => false,
        } || self.media_first != Persistence::Disabled;
        if self.media_first == Persistence::Once {
            self.media_first = Persistence::Disabled;
        }
        self.apply_bios_settings();
        self.apply_staged();
        self.counters.boots += 1;
        self.booted_media = None;
        self.boots += 1;
        self.boot = Some(Boot {
            number: self.boots,
            media: self.media.clone().filter(|_| from_media),
            network_first: self.profile.pxe_first || self.booted_with == BootTarget::Pxe,
            firmware: if overridden && legacy { Firmware::Bios } else { self.profile.firmware },
        });
        (self.phase, self.running, self.boot_error) = (Phase::Firmware, Running::default(), None);
    }
}
