//! What can be set for each server.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::kinds::*;
use crate::{
    firmware::{ApplyTime, Component, Step, Way, ids},
    model::users::Role,
    vendors::Vendor,
};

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
            /// The firmware that runs.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub versions: Option<BTreeMap<Component, String>>,
            /// Somebody has left a scheduled job on a Dell, which never runs and blocks updates.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub stale_job: Option<bool>,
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
    /// Redfish lists no storage.
    hide_disks: bool = false,
    raid: Raid = Raid::None,
    /// UEFI rejects iPXE and the installer's disc.
    secure_boot: bool = false,
    /// Redfish shows no system UUID.
    hide_uuid: bool = false,
    /// The UUID and serial are those of every other such server of the rack.
    shared_identity: bool = false,
    /// Unless it is empty, it stands in for the derived serial number.
    serial: String = String::new(),
    /// Graceful resets are accepted and do nothing.
    ignore_shutdown: bool = false,
    /// Every boot tries the network first.
    pxe_first: bool = false,
    /// How long the boot ROM, and then iPXE, waits for DHCP.
    pxe_seconds: u16 = 15,
    /// Holds the installer halfway through the image.
    stall_install: bool = false,
    /// The second half of the image reaches the installer with bits flipped.
    corrupt_image: bool = false,
    /// Consecutive failed logins from one address, after which it gets no answer; 0 never blocks.
    block_threshold: u32 = 0,
    /// Characters that a new password may not have.
    password_forbids: String = String::new(),
    /// How many of lower case, upper case, digits and other characters a new password needs.
    password_classes: usize = 0,
    /// So many of an account's earlier passwords are refused as new ones.
    password_history: usize = 0,
    session_service: bool = true,
    basic_auth: bool = true,

    /// This server's BMC also owns the servers that follow it, up to this number in all.
    hosts_per_bmc: u8 = 1,
    gpu_place: GpuPlace = GpuPlace::Processors,
    /// The most members in one page of a collection; 0 is no limit.
    page_size: usize = 0,
    /// Added to the count of every collection.
    count_error: i8 = 0,
    /// The last page links to the first.
    looping_pages: bool = false,
    edits: Vec<Edit> = Vec::new(),
    /// `@Message.ExtendedInfo` is an object, not a list.
    message_as_object: bool = false,
    /// The minor version of the Base registry in message ids.
    message_version: u8 = 16,
    /// How long each Redfish request waits for its turn.
    latency_ms: u32 = 0,
    /// More Redfish requests at once get 503; 0 is no limit.
    max_requests: usize = 0,
    /// How long a connection may be idle.
    idle_seconds: u32 = 60,
    /// How far the BMC's clock is ahead.
    clock_offset_seconds: i32 = 0,
    tls: Tls = Tls::Modern,

    etags: Etags = Etags::Both,
    if_match: IfMatch = IfMatch::Exact,
    /// A client that accepts gzip gets it, with an ETag that never matches.
    compress: bool = false,
    /// How long a change of power takes.
    power_delay_ms: u32 = 0,
    /// For so long after a power-off, Redfish answers a power-on with 409.
    power_on_pause_ms: u32 = 0,
    boot_writes: BootWrites = BootWrites::Direct,
    /// A boot override without its mode is refused.
    boot_needs_mode: bool = false,
    media_boot: MediaBoot = MediaBoot::Cd,
    /// The BMC reads from the image's URL when it is inserted and when it is booted.
    fetch_media: bool = false,
    /// How long Dell's import of a configuration takes.
    import_ms: u32 = 100,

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

    /// An image must name it, and the vendor.
    model: String = ids::MODEL.into(),
    /// Those that are advertised.
    update_ways: Vec<Way> = vec![Way::Multipart, Way::SimpleUpdate, Way::Push],
    /// Those of them that are refused.
    unlicensed: Vec<Way> = Vec::new(),
    /// Those that SimpleUpdate lists and accepts. Only `HTTP` works.
    transfer_protocols: Vec<String> = vec!["HTTP".into()],
    refuse_chunked: bool = false,
    /// 0 is no limit.
    max_image_bytes: u64 = 0,
    /// Those that a client may state.
    apply_times: Vec<ApplyTime> = vec![ApplyTime::Immediate, ApplyTime::OnReset],
    /// With `Immediate`, the BMC starts or restarts the host to apply an image.
    immediate_reboots: bool = true,
    /// An image for the host fails while the host is on.
    flash_needs_power_off: bool = false,
    task_link: TaskLink = TaskLink::Both,
    finished_tasks: FinishedTasks = FinishedTasks::Kept,
    /// A task that fails is `Completed` with the status `Critical`, not `Exception`.
    critical_completion: bool = false,
    /// The BMC accepts an update, and hangs up.
    lose_update_reply: bool = false,
    queue_ms: u32 = 50,
    /// How long the task runs, and how long a reboot takes to apply an image.
    flash_ms: u32 = 200,
    bmc_restart_ms: u32 = 300,
    /// After its own update the BMC answers so many requests, and goes away again at the next; 0 never does.
    flap_requests: u32 = 0,
    /// An update does not get past these.
    hold_at: Vec<Step> = Vec::new(),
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
        ensure!(matches!(self.hosts_per_bmc, None | Some(1..=8)), "hostsPerBmc must be 1 to 8");
        ensure!(self.idle_seconds != Some(0), "idleSeconds is 0, which leaves no time for a request");
        for pointer in self.edits.iter().flatten().flat_map(|edit| edit.set.keys().chain(&edit.remove)) {
            ensure!(
                pointer.starts_with('/'),
                "edits has {pointer:?}; write a JSON pointer, such as /Boot/BootOrder"
            );
        }
        self.model.iter().try_for_each(|model| ids::check_word("model", model))?;
        self.versions.iter().flatten().try_for_each(|(_, version)| ids::check_word("a version", version))
    }
}
