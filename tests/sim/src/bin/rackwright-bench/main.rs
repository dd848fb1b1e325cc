//! The two parts of `tests/bench` that no packaged program plays.

mod responder;
mod uefi;

use std::net::Ipv4Addr;

use anyhow::Result;
use clap::Parser;

/// Parts of tests/bench; only for use in a network namespace
#[derive(Parser)]
enum Command {
    /// Answer relayed DHCP with no state at all, to show how fast the load generator can go
    Responder { listen: Ipv4Addr },
    /// Print `ready` and wait for the end of the input; then ask TFTP for a size as UEFI does, and become atftp
    Uefi(uefi::Download),
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Responder { listen } => responder::run(listen),
        Command::Uefi(download) => download.run(),
    }
}
