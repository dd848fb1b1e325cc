//! DHCP (RFC 2131), direct and relayed.

pub(crate) mod driver;
mod firmware;
mod interfaces;
mod leases;
mod link;
mod reply;
mod request;
mod responder;

use std::net::Ipv4Addr;

pub use leases::{Lease, LeaseStore};
pub use link::{Arrival, Destination};
pub use reply::Reply;
pub use request::Request;
pub use responder::{Outcome, Responder};

/// Why a client got no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Ignored {
    #[error("the packet is malformed: {0}")]
    Malformed(&'static str),
    #[error("it is on none of the rack's boot and OOB networks")]
    OutOfScope,
    #[error("it is not a known host, and its network has no dynamic range")]
    Unknown,
    #[error("it tries to boot from the network, but is not a known host")]
    UnknownBootClient,
    #[error("its address {0} belongs to another network than the one it asks on; check its cable and VLAN")]
    WrongLink(Ipv4Addr),
    #[error("its address {0} is still leased to another client")]
    AddressLeased(Ipv4Addr),
    #[error("its firmware (architecture {0}) is not x86-64 PXE; set it to boot by PXE over IPv4")]
    UnsupportedFirmware(u16),
    #[error("it chose the server {0}")]
    OtherServer(Ipv4Addr),
    #[error("it speaks of {0}, which this server did not give it")]
    ForeignAddress(Ipv4Addr),
    #[error("it declined its address {0}, which another machine uses; find that machine")]
    Conflict(Ipv4Addr),
    #[error("it released a reserved address, which stays its own")]
    Reserved,
    #[error("the dynamic range has no free address; enlarge the pool")]
    RangeExhausted,
    #[error("too many leases are waiting to be stored; check the disk")]
    StoreBusy,
}

/// Option codes (RFC 2132, 3004, 3046, 4578).
mod option {
    pub const SUBNET_MASK: u8 = 1;
    pub const ROUTER: u8 = 3;
    pub const DNS: u8 = 6;
    pub const HOSTNAME: u8 = 12;
    pub const REQUESTED_ADDRESS: u8 = 50;
    pub const LEASE_TIME: u8 = 51;
    pub const OVERLOAD: u8 = 52;
    pub const MESSAGE_TYPE: u8 = 53;
    pub const SERVER_ID: u8 = 54;
    pub const RENEWAL_TIME: u8 = 58;
    pub const REBINDING_TIME: u8 = 59;
    pub const VENDOR_CLASS: u8 = 60;
    pub const CLIENT_ID: u8 = 61;
    pub const USER_CLASS: u8 = 77;
    pub const RELAY_AGENT: u8 = 82;
    pub const ARCHITECTURE: u8 = 93;
    pub const MACHINE_ID: u8 = 97;
    pub const IPXE: u8 = 175;
    pub const END: u8 = 255;
}
