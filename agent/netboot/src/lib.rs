//! DHCP, TFTP and boot HTTP for a rack.
//!
//! ```text
//! PXE ROM ── DHCP, TFTP ──> iPXE ── DHCP, HTTP ──> script ──> installer, or the local disk
//! ```
//!
//! Every step asks the caller's [`Gate`] what the host may boot. The cores, [`dhcp::Responder`] and
//! [`tftp::Transfer`], have no socket or clock; [`Server`] drives them. [`HttpServer`] is apart, because
//! a rack without a boot network may still serve its BMCs.

mod assets;
pub mod dhcp;
mod gate;
mod http;
mod scope;
mod server;
pub mod tftp;
mod udp;

pub use assets::{missing_assets, missing_ipxe};
pub use dhcp::{Lease, LeaseStore};
pub use gate::{Admission, Assignment, Boot, Client, Gate};
pub use http::Peer;
pub use scope::{DynamicRange, Scope, Subnet};
pub use server::{Config, Error, HttpServer, Server};
