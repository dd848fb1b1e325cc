//! The clients that firmware has. They share no code with the agent's servers, not even a packet codec,
//! so that a mistake on one side is not mirrored on the other.

pub mod dhcp;
pub mod http;
pub mod tftp;

use std::net::IpAddr;

use anyhow::{Result, ensure};

/// Which addresses the simulator may use: those in its configuration, and those that it is told by
/// DHCP, in boot scripts and in kernel arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Loopback,
    Any,
}

impl Reach {
    pub(crate) fn check(self, address: impl Into<IpAddr>) -> Result<()> {
        let address = address.into();
        ensure!(
            self == Self::Any || address.is_loopback(),
            "{address} is not a loopback address; use 127.0.0.0/8, or --any-address inside a network namespace"
        );
        Ok(())
    }
}
