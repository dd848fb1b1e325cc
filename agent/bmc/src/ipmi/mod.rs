//! IPMI 2.0 over LAN. Section numbers refer to the specification, revision 1.1.
//!
//! `packet`, `crypto`, `handshake`, `session` and `serial` do no I/O; `link` and `sol` drive them over UDP.

mod accounts;
mod client;
mod commands;
mod crypto;
mod events;
mod fru;
mod handshake;
mod link;
mod packet;
#[cfg(test)]
mod responder;
mod sdr;
mod sel;
mod sensors;
mod serial;
mod session;
mod sol;
#[cfg(test)]
mod tests;

pub use client::{Client, probe};
pub use sol::{Sol, SolEvent};
