//! DHCP, TFTP and boot HTTP for a rack.
//!
//! ```text
//! firmware ── DHCP, then TFTP or HTTP ──> iPXE ── DHCP, HTTP ──> script ──> installer, or the local disk
//! ```
//!
//! Every step asks the caller's [`Gate`] what the host may boot. The cores, [`dhcp::Responder`] and
//! [`tftp::Transfer`], have no socket or clock; [`Server`] drives them. [`HttpServer`] is apart, because
//! a rack without a boot network may still serve its BMCs.

mod assets;
mod attribution;
pub mod dhcp;
mod gate;
mod http;
mod scope;
mod server;
mod sighting;
pub mod tftp;
mod udp;

pub use assets::{console_arguments, disc_assets, missing_assets, missing_disc_assets, missing_ipxe};
pub use attribution::{Attributions, ProxyGate};
pub use dhcp::{Journal, Lease, LeaseStore, Role, Status};
pub use gate::{Admission, Assignment, Boot, Client, Gate};
pub use http::Peer;
pub use scope::{DynamicRange, Scope, Subnet};
pub use server::{Config, Error, HttpServer, Server};
pub use sighting::Sighting;
