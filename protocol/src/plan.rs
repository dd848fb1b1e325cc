//! What the coordinator wants of one rack. A Plan is always whole.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr},
    sync::Arc,
};

use ipnet::{IpNet, Ipv4Net};
use serde::{Deserialize, Serialize};

use crate::{
    BmcId, Mac, OperationId, ServerId, UnixTime,
    bmc::{BootMode, Credentials, Endpoint, Fingerprint, Led, Protocol},
    boot::{Handover, Interface},
    filters::Filters,
    firmware,
    hardware::Identity,
    image::{ConfigDrive, Erase, RootDeviceHints},
    report::{Installed, Tenant},
    source::ImageSource,
    task::Task,
};

/// The most addresses that one rack's sweep covers.
pub const MAX_SWEPT_ADDRESSES: u128 = 65_536;
/// The most BMCs in one rack.
pub const MAX_BMCS: usize = 4096;

/// A Plan's place in its rack's history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Rises when an operator resumes a rack whose history the coordinator has lost.
    pub epoch: u64,
    pub generation: u64,
    pub hash: Fingerprint,
}

impl Stamp {
    /// Whether this is `held` or comes after it. Anything else means that the coordinator's state is
    /// older than the agent's.
    pub fn follows(&self, held: &Self) -> bool {
        self == held || (self.epoch, self.generation) > (held.epoch, held.generation)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// The only addresses at which the agent may contact a BMC.
    pub oob_cidrs: Vec<IpNet>,
    pub scan: bool,
    pub filters: Filters,
    /// In DER. If set, BMCs' certificates are checked against these instead of being pinned.
    pub bmc_authorities: Option<Arc<Vec<Vec<u8>>>>,
    /// The BMCs that may be spoken to with old TLS versions and ciphers.
    pub legacy_tls: Vec<IpAddr>,
    /// The addresses that the agent leases to BMCs by itself.
    pub bmc_leases: Vec<LeaseRange>,
    /// Where the agent answers hosts.
    pub boot_cidrs: Vec<Ipv4Net>,
    /// Where another server gives out the addresses, and the agent only says what to boot.
    pub proxy_cidrs: Vec<Ipv4Net>,
    /// The addresses that the agent leases to unknown hosts by itself.
    pub host_leases: Vec<LeaseRange>,
    /// In the order of their MACs, which differ.
    pub interfaces: Vec<Interface>,
    pub limits: Limits,
    /// Disable a BMC's factory accounts once its own is in its Secret.
    pub disable_factory_accounts: bool,
    pub declarations: Vec<Declaration>,
    pub bmcs: Vec<BmcPlan>,
    pub servers: Vec<ServerPlan>,
}

impl Plan {
    pub fn hash(&self) -> Fingerprint {
        Fingerprint::of(&crate::codec::to_bytes(self))
    }

    /// Whether it can be sent, with its stamp.
    pub fn fits_a_frame(&self) -> bool {
        crate::codec::to_bytes(self).len() + 64 <= crate::codec::MAX_FRAME
    }

    pub fn may_contact(&self, address: IpAddr) -> bool {
        self.oob_cidrs.iter().any(|cidr| cidr.contains(&address))
    }

    pub fn bmc(&self, id: BmcId) -> Option<&BmcPlan> {
        self.bmcs.iter().find(|bmc| bmc.id == id)
    }

    pub fn server(&self, id: ServerId) -> Option<&ServerPlan> {
        self.servers.iter().find(|server| server.id == id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Installs and wipes under way at once.
    pub operations: u16,
    /// The least time between two power-ons, against inrush current.
    pub power_on_interval_ms: u32,
    /// Firmware scans under way at once.
    pub scans: u16,
    /// Flashes under way at once.
    pub flashes: u16,
}

impl Default for Limits {
    fn default() -> Self {
        Self { operations: 8, power_on_interval_ms: 500, scans: 8, flashes: 4 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subnet {
    pub network: Ipv4Net,
    pub gateway: Option<Ipv4Addr>,
    pub dns: Vec<Ipv4Addr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeaseRange {
    pub subnet: Subnet,
    pub first: Ipv4Addr,
    pub last: Ipv4Addr,
    pub excluded: Vec<Ipv4Addr>,
}

/// A BMC's address as an operator wrote it. The agent resolves a host name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Target {
    pub protocol: Protocol,
    pub host: String,
    pub port: u16,
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, close) = if self.host.contains(':') { ("[", "]") } else { ("", "") };
        write!(out, "{}://{open}{}{close}:{}", self.protocol.scheme(), self.host, self.port)
    }
}

/// A BMC that an operator declared. Its credentials are used as they are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    pub target: Target,
    /// `None` while the Secret is missing: the BMC is then still kept from discovery.
    pub credentials: Option<Credentials>,
    pub verify_certificate: bool,
    /// The target is IPMI only by default. A BMC that is silent there is tried by Redfish.
    pub or_redfish: bool,
}

/// A BMC that the coordinator has a record of. It is enough to carry on with an empty store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BmcPlan {
    pub id: BmcId,
    pub endpoint: Endpoint,
    pub mac: Option<Mac>,
    /// The pinned certificate. It overrules the agent's own pin.
    pub certificate: Option<Fingerprint>,
    /// What its Secret holds.
    pub credentials: Option<Credentials>,
    /// An account to create or a new password for its own, which its Secret already holds too.
    pub next: Option<Credentials>,
    /// All its servers are in maintenance: do not even log in.
    pub suspended: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerPlan {
    pub id: ServerId,
    pub path: Option<String>,
    /// Whom this entry is for. The agent does nothing to a machine that contradicts it.
    pub identity: Identity,
    /// Do nothing to this server for now.
    pub suspended: bool,
    pub power: Option<PowerWish>,
    pub reset: Option<Reset>,
    pub led: Option<Led>,
    pub task: Option<Task>,
    pub reservation: Option<Reservation>,
    pub operation: Option<Operation>,
    /// What the coordinator knows the disk to hold, for an agent that has no history of this server.
    pub installed: Option<Installed>,
    /// Without these it is neither scanned nor flashed.
    pub firmware: Option<firmware::Orders>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PowerWish {
    On,
    /// Ask the OS, and cut the power after this many seconds.
    Off {
        grace_seconds: u32,
    },
}

/// The authority to restart a running server, once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reset {
    pub id: OperationId,
    /// The agent's store that may carry it out.
    pub store: u64,
    /// After this it is not begun.
    pub expires: UnixTime,
    /// How long the OS has to go down by itself; 0 does not ask it.
    pub grace_seconds: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub address: Ipv4Addr,
    pub subnet: Subnet,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    /// `None` where another server gives the host its address.
    pub assignment: Option<Assignment>,
    pub hostname: String,
    /// The NIC that gets the address. Without it any of the server's does.
    pub mac: Option<Mac>,
}

impl ServerPlan {
    pub fn assignment(&self) -> Option<&Assignment> {
        self.reservation.as_ref()?.assignment.as_ref()
    }
}

/// The authority to change a server's disk, once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operation {
    pub id: OperationId,
    /// The agent's store that may run it. Another cannot know how far it got.
    pub store: u64,
    /// After this, an agent that is cut off does not begin it.
    pub expires: UnixTime,
    pub boot_mode: BootMode,
    pub boot_from: BootFrom,
    /// How long to wait before beginning, as after a failed attempt.
    pub pause_seconds: u32,
    /// Boot whatever the BMC says of Secure Boot and storage.
    pub skip_preflight: bool,
    pub work: Work,
}

/// Where a host gets the installer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BootFrom {
    #[default]
    Network,
    VirtualMedia,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Work {
    Install {
        image: ImageSource,
        hints: RootDeviceHints,
        config_drive: ConfigDrive,
        /// Leave the old signatures that the image does not cover.
        keep_data: bool,
        /// Ask the installed system to call the agent.
        call_home: bool,
        tenant: Option<Tenant>,
    },
    /// Erase the installed disk, and leave the host off.
    Clean {
        hints: RootDeviceHints,
        erase: Erase,
    },
    /// Leave the disk as it is, and the host off.
    Release,
    /// Drop the operation, unless the installer is already writing.
    Abort,
    Handover(Box<Handover>),
    /// Drop a handover, even if its installer is writing; or an inspection, without powering the host off.
    GiveUp,
    /// Have the installer list the hardware of a host that is off, and leave it off.
    Inspect,
}

impl Work {
    pub fn is_withdrawal(&self) -> bool {
        matches!(self, Self::Abort | Self::GiveUp)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_follows_only_its_own_past() {
        let stamp = |epoch, generation, hash| Stamp { epoch, generation, hash: Fingerprint([hash; 32]) };
        let held = stamp(1, 5, 0);
        assert!([stamp(1, 5, 0), stamp(1, 6, 1), stamp(2, 1, 1)].iter().all(|next| next.follows(&held)));
        assert!(![stamp(1, 5, 1), stamp(1, 4, 0), stamp(0, 9, 0)].iter().any(|next| next.follows(&held)));
    }

    #[test]
    fn the_largest_plan_that_fits_can_be_sent_with_any_stamp() {
        use crate::{Secret, codec, message::ToAgent};

        let plan = |length: usize| {
            let temporary_password = Some(Secret::new("x".repeat(length)));
            Plan { filters: Filters { temporary_password, ..Filters::default() }, ..Plan::default() }
        };
        let rest = codec::to_bytes(&plan(1 << 20)).len() - (1 << 20);
        let most = (32 << 20) - 64 - rest;
        assert!(!plan(most + 1).fits_a_frame());
        let largest = plan(most);
        assert!(largest.fits_a_frame());
        let stamp = Stamp { epoch: u64::MAX, generation: u64::MAX, hash: Fingerprint([0xff; 32]) };
        assert!(codec::encode(1, &ToAgent::Plan { stamp, plan: Arc::new(largest) }).is_ok());
    }
}
