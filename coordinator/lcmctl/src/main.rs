//! Rackwright's command line. Installed as `kubectl-lcm`, it is also a kubectl plugin.

mod bmc;
mod boot_assets;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Talk to one BMC directly
    #[command(subcommand)]
    Bmc(bmc::Command),
    /// Make the files that agents boot hosts with
    #[command(subcommand)]
    BootAssets(boot_assets::Command),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let _ = rustls::crypto::ring::default_provider().install_default();
    let result = match Arguments::parse().command {
        Command::Bmc(command) => bmc::run(command).await,
        Command::BootAssets(command) => boot_assets::run(command),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("lcmctl: {error:#}");
            ExitCode::FAILURE
        }
    }
}
