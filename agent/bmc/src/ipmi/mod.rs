//! IPMI 2.0 over LAN. Section numbers refer to the specification, revision 1.1.
//!
//! `packet`, `crypto`, `handshake` and `session` do no I/O; `link` drives them over UDP.

mod accounts;
mod client;
mod commands;
mod crypto;
mod events;
mod fru;
mod handshake;
mod link;
mod packet;
mod sdr;
mod sel;
mod sensors;
mod session;
#[cfg(test)]
mod tests;

pub use client::{Client, probe};
