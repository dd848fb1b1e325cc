//! The configuration file, and the [`Profile`] that it resolves to for each server.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs::File,
    io::Read,
    net::{Ipv4Addr, SocketAddr, SocketAddrV4},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use rackwright_protocol::text;
use serde::{Deserialize, Serialize};

use crate::{net::Reach, vendors::Vendor};

const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_SERVERS: u64 = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    /// Where the control API listens.
    pub control: SocketAddr,
    pub racks: Vec<RackConfig>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RackConfig {
    pub name: String,
    pub servers: u32,
    pub bmc_port: u16,
    /// The UDP port of IPMI, if the BMCs speak it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ipmi_port: Option<u16>,
    /// Server `i` has this address plus `i`. Excludes `bmc_relay`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_bmc: Option<Ipv4Addr>,
    /// The `giaddr` through which the BMCs lease their addresses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bmc_relay: Option<Ipv4Addr>,
    /// The `giaddr` of the hosts' DHCP.
    pub host_relay: Ipv4Addr,
    pub dhcp_server: SocketAddrV4,
    pub tftp_port: u16,
    pub factory: Credentials,
    #[serde(default)]
    pub defaults: Overrides,
    /// By index, from 0.
    #[serde(default)]
    pub overrides: BTreeMap<u32, Overrides>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Credentials {
    pub username: String,
    pub password: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Firmware {
    /// Also boots as a BIOS when a boot override asks for `Legacy`.
    Uefi,
    Bios,
}

/// How a BMC lets accounts be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AccountStyle {
    /// By POST to the collection.
    Collection,
    /// By PATCH of one of sixteen slots, of which the first is reserved.
    FixedSlots,
    /// There is no account service.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ResetType {
    On,
    ForceOn,
    ForceOff,
    GracefulShutdown,
    ForceRestart,
    GracefulRestart,
    PowerCycle,
}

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
}

impl Overrides {
    pub(crate) fn validate(&self) -> Result<()> {
        if let Some([least, most]) = self.password_length {
            ensure!(least <= most, "passwordLength is [{least}, {most}]; write the smaller number first");
        }
        Ok(())
    }
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "the file is over 4 MiB; use `defaults` to shorten it");
        Self::parse(&text::decode(&bytes)?)
    }

    pub fn parse(yaml: &str) -> Result<Self> {
        // By way of JSON, so that an index may be a number, as in YAML, or a string, as in JSON.
        let value: serde_json::Value = serde_saphyr::from_str(yaml)?;
        Ok(serde_json::from_value(value)?)
    }

    pub(crate) fn validate(&self, reach: Reach) -> Result<()> {
        reach.check(self.control.ip()).context("control")?;
        let total: u64 = self.racks.iter().map(|rack| u64::from(rack.servers)).sum();
        ensure!(total <= MAX_SERVERS, "{total} servers are too many; the limit is {MAX_SERVERS}");
        let mut names = HashSet::new();
        let mut owners = HashMap::new();
        for rack in &self.racks {
            let name = text::clean(&rack.name, 63);
            rack.validate(reach).with_context(|| format!("rack {name:?}"))?;
            ensure!(names.insert(&rack.name), "two racks are named {name}; rename one");
            for address in (0..rack.servers).filter_map(|index| rack.static_bmc(index)) {
                if let Some(other) = owners.insert((address, rack.bmc_port), &rack.name) {
                    bail!("racks {other} and {name} both have a BMC at {address}; move one firstBmc");
                }
            }
        }
        Ok(())
    }
}

impl RackConfig {
    pub(crate) fn static_bmc(&self, index: u32) -> Option<Ipv4Addr> {
        self.first_bmc?.to_bits().checked_add(index).map(Ipv4Addr::from_bits)
    }

    fn validate(&self, reach: Reach) -> Result<()> {
        let plain = self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        ensure!(
            plain && (1..=63).contains(&self.name.len()),
            "name must be 1 to 63 letters, digits, dots, dashes and underscores"
        );
        ensure!(self.bmc_port != 0, "bmcPort is 0; choose a port");
        ensure!(self.ipmi_port != Some(0), "ipmiPort is 0; choose a port, or leave the key out");
        match (self.first_bmc, self.bmc_relay) {
            (Some(first), None) => {
                reach.check(first).context("firstBmc")?;
                let last = self.static_bmc(self.servers.saturating_sub(1));
                reach
                    .check(last.context("firstBmc is too high for that many servers")?)
                    .context("the last BMC")?;
            }
            (None, Some(relay)) => reach.check(relay).context("bmcRelay")?,
            _ => bail!("set exactly one of firstBmc and bmcRelay"),
        }
        reach.check(self.host_relay).context("hostRelay")?;
        reach.check(*self.dhcp_server.ip()).context("dhcpServer")?;
        let ipmi_only = |overrides: &Overrides| overrides.profile == Some(Vendor::IpmiOnly);
        ensure!(
            self.ipmi_port.is_some() || !self.overrides.values().chain([&self.defaults]).any(ipmi_only),
            "the profile ipmiOnly needs a port; set ipmiPort"
        );
        self.defaults.validate().context("defaults")?;
        for (index, overrides) in &self.overrides {
            ensure!(
                *index < self.servers,
                "overrides names server {index}, but there are {}, counted from 0",
                self.servers
            );
            overrides.validate().with_context(|| format!("overrides of server {index}"))?;
        }
        Ok(())
    }
}
