//! The configuration file, and the [`Profile`] that it resolves to for each server.

mod kinds;
mod traits;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs::File,
    io::Read,
    net::{Ipv4Addr, SocketAddr, SocketAddrV4},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
pub use kinds::*;
use rackwright_protocol::text;
use serde::{Deserialize, Serialize};
pub use traits::{Overrides, Profile};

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

/// A server's place among those that share a BMC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seat {
    /// From 0. The first holds the BMC's state and ports.
    pub position: u8,
    pub hosts: u8,
}

impl RackConfig {
    /// Of each server, in order.
    pub(crate) fn seats(&self) -> impl Iterator<Item = Seat> {
        (0..self.servers).scan(Seat { position: 0, hosts: 0 }, |seat, index| {
            seat.position += 1;
            if seat.position >= seat.hosts {
                let own = self.overrides.get(&index).and_then(|overrides| overrides.hosts_per_bmc);
                let wanted = own.or(self.defaults.hosts_per_bmc).unwrap_or(1);
                *seat = Seat { position: 0, hosts: (self.servers - index).min(wanted.into()) as u8 };
            }
            Some(*seat)
        })
    }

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
