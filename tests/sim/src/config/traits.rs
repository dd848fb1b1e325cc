//! What can be set for each server.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::kinds::*;
use crate::{model::users::Role, vendors::Vendor};

/// Declares each trait once, for both the resolved and the optional form.
macro_rules! traits {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $default:expr,)*) => {
        /// How one model of server behaves. Behaviour differs by this data alone.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Profile {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Default for Profile {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        /// Changes to a server's profile and state. `None` leaves a value as it is.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase", deny_unknown_fields, default)]
        pub struct Overrides {
            #[serde(skip_serializing_if = "Option::is_none")]
            pub powered_on: Option<bool>,
            /// The factory account's password. Setting it also unlocks the account.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub password: Option<String>,
            #[serde(skip_serializing_if = "Option::is_none")]
            pub force_password_change: Option<bool>,
            /// The factory account's role in IPMI, apart from its role in Redfish.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub ipmi_role: Option<Role>,
            /// So many of the next logins with a right password fail.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub reject_good_logins: Option<u32>,
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $name: Option<$type>,)*
        }

        impl Overrides {
            /// Takes over the traits that `later` sets.
            pub(crate) fn merge(&mut self, later: &Self) {
                $(if later.$name.is_some() {
                    self.$name.clone_from(&later.$name);
                })*
            }
        }

        impl Profile {
            pub(crate) fn apply(&mut self, overrides: &Overrides) {
                $(if let Some(value) = &overrides.$name {
                    self.$name.clone_from(value);
                })*
            }
        }
    };
}

traits! {
    /// Sets the defaults of the other traits, and the shape of Redfish.
    profile: Vendor = Vendor::Generic,
    /// Without it, the HTTPS port is closed.
    redfish: bool = true,
    /// Those that IPMI offers.
    cipher_suites: Vec<u8> = vec![17, 3],
    firmware: Firmware = Firmware::Uefi,
    accounts: AccountStyle = AccountStyle::Collection,
    max_sessions: usize = 8,
    /// How long a Redfish session may be idle.
    session_seconds: u32 = 1800,
    /// A new password ends all Redfish sessions of its account.
    password_change_ends_sessions: bool = false,
    /// Even an administrator cannot give another account the password that it has.
    refuse_any_same_password: bool = false,
    /// Those that Redfish lists and accepts.
    reset_types: Vec<ResetType> = vec![
        ResetType::On,
        ResetType::ForceOff,
        ResetType::GracefulShutdown,
        ResetType::ForceRestart,
        ResetType::GracefulRestart,
    ],
    gpus: u8 = 0,
    /// Consecutive failed logins that lock an account; 0 never does.
    lockout_threshold: u32 = 3,
    /// The least and the most characters of a new password.
    password_length: [usize; 2] = [13, 20],
    require_if_match: bool = true,
    /// Redfish lists no host interfaces.
    hide_macs: bool = false,
    /// Redfish shows no system UUID.
    hide_uuid: bool = false,
    /// The UUID and serial are those of every other such server of the rack.
    shared_identity: bool = false,
    /// Graceful resets are accepted and do nothing.
    ignore_shutdown: bool = false,
    /// Every boot tries the network first.
    pxe_first: bool = false,
    /// How long the boot ROM, and then iPXE, waits for DHCP.
    pxe_seconds: u16 = 15,
    /// Holds the installer halfway through the image.
    stall_install: bool = false,
    /// Consecutive failed logins from one address, after which it gets no answer; 0 never blocks.
    block_threshold: u32 = 0,

    /// Without it, the IPMI port is closed.
    ipmi: bool = true,
    /// The cipher suites that IPMI lists, if not those that it offers.
    advertised_suites: Vec<u8> = Vec::new(),
    /// A role that is given in Redfish does not count in IPMI, nor the other way round.
    separate_privileges: bool = false,
    /// IPMI silently drops the rest of a password.
    ipmi_password_bytes: usize = 20,
    /// A command that comes sooner than this after the last is dropped.
    ipmi_gap_ms: u32 = 0,
    /// How long IPMI's boot flags wait for a boot.
    boot_flags_seconds: u32 = 60,
    /// Boot option 3, which turns that timer off, is not supported.
    refuse_boot_timer: bool = false,
    guid_order: GuidOrder = GuidOrder::Smbios,
}

impl Overrides {
    pub(crate) fn validate(&self) -> Result<()> {
        if let Some([least, most]) = self.password_length {
            ensure!(least <= most, "passwordLength is [{least}, {most}]; write the smaller number first");
        }
        ensure!(
            matches!(self.ipmi_password_bytes, None | Some(16 | 20)),
            "ipmiPasswordBytes must be 16 or 20"
        );
        Ok(())
    }
}
