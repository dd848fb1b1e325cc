//! The boot gate.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr},
};

use rackwright_protocol::{Mac, Uuid};

use crate::{Attributions, Sighting, Subnet};

/// The one function that DHCP, TFTP and HTTP ask what a host may boot.
pub trait Gate: Send + Sync + 'static {
    /// `None` refuses the client. It is called for each request, so it must not block.
    fn admit(&self, client: &Client) -> Option<Admission>;

    /// Hears what came of each request, admitted or not. It must not block.
    fn observe(&self, _client: &Client, _sighting: Sighting) {}

    /// Whether a BMC may have this address. That admits it to nothing, but its connections are no stranger's.
    fn is_bmc(&self, _address: IpAddr) -> bool {
        false
    }

    /// Who a TFTP or HTTP peer is. Only a [`crate::ProxyGate`] knows more than its address.
    fn client_at(&self, address: Ipv4Addr) -> Client {
        Client::Address(address)
    }

    /// Where the services note which host has which address on a proxy network.
    fn attributions(&self) -> Option<&Attributions> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// `uuid` is option 97, and only boot firmware's: a BMC can send the UUID of its host. Firmware
    /// disagrees on the byte order, so a client that is refused is presented again with the other.
    Dhcp { mac: Mac, uuid: Option<Uuid> },
    /// A TFTP or HTTP peer.
    Address(Ipv4Addr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admission {
    /// `None` for a host that has its address from elsewhere.
    pub assignment: Option<Assignment>,
    /// In place of the usual length of a lease.
    pub lease_seconds: Option<u32>,
    /// Left out of replies unless it is a valid DNS name.
    pub hostname: Option<String>,
    pub boot: Boot,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub address: Ipv4Addr,
    pub subnet: Subnet,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Boot {
    /// An address, and no boot file.
    Nothing,
    /// iPXE, and a script that boots the local disk.
    Disk,
    /// iPXE and the installer. The token is at most 128 of `A-Z a-z 0-9 - _ .`.
    Installer { token: String },
    /// iPXE, and this script as it is.
    Script(String),
}

impl fmt::Debug for Boot {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Nothing => "Nothing",
            Self::Disk => "Disk",
            Self::Installer { .. } => "Installer",
            Self::Script(_) => "Script",
        })
    }
}
