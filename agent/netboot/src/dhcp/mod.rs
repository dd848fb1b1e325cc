//! DHCP (RFC 2131) and proxyDHCP (PXE 2.1), direct and relayed.

mod commits;
pub(crate) mod driver;
mod dynamic;
mod firmware;
mod frames;
mod ignored;
mod interfaces;
mod journal;
mod leases;
mod link;
mod listing;
mod pace;
mod proxy;
mod reply;
mod request;
mod reserved;
mod responder;
pub(crate) mod sockets;

pub use commits::LeaseStore;
pub use driver::Status;
pub use ignored::Ignored;
pub use journal::Journal;
pub use leases::{Lease, Role};
pub use link::{Arrival, Destination};
pub use listing::{Listing, Via};
pub use reply::Reply;
pub use request::Request;
pub use responder::{Outcome, Responder};

/// Option codes (RFC 2132, 3004, 3046, 4578).
mod option {
    pub const SUBNET_MASK: u8 = 1;
    pub const ROUTER: u8 = 3;
    pub const DNS: u8 = 6;
    pub const HOSTNAME: u8 = 12;
    pub const VENDOR: u8 = 43;
    pub const REQUESTED_ADDRESS: u8 = 50;
    pub const LEASE_TIME: u8 = 51;
    pub const OVERLOAD: u8 = 52;
    pub const MESSAGE_TYPE: u8 = 53;
    pub const SERVER_ID: u8 = 54;
    pub const VENDOR_CLASS: u8 = 60;
    pub const CLIENT_ID: u8 = 61;
    pub const USER_CLASS: u8 = 77;
    pub const RELAY_AGENT: u8 = 82;
    pub const ARCHITECTURE: u8 = 93;
    pub const MACHINE_ID: u8 = 97;
    pub const IPXE: u8 = 175;
    pub const END: u8 = 255;
}
