//! The firmware commands. Rollouts go through Kubernetes, and the rest through the coordinator's RPC services.

mod catalog;
mod compliance;
mod groups;
mod jobs;
mod machines;
mod package;
mod rollout;
mod session;
mod transfer;
mod types;
mod wait;

use anyhow::Result;
pub use wait::TimedOut;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List servers' firmware, or set the versions that one should run
    Machines(machines::Arguments),
    /// List the models of server, and the firmware that exists for them
    Types(types::Arguments),
    /// List and change the groups that say which versions a model's servers should run
    Groups(groups::Arguments),
    /// Compare installed, desired and newest firmware
    Compliance(compliance::Arguments),
    /// Read servers' firmware, or a model's catalogues, anew
    Scan(jobs::Scan),
    /// Install the desired firmware that servers do not run
    Install(jobs::Install),
    /// Update many servers' firmware: canaries first, then waves. Also a Metal3HostDeployment's history and undo
    Rollout(rollout::Arguments),
    /// Upload, download and list firmware files
    Package(package::Arguments),
    /// Read or upload a vendor's firmware catalogue
    #[command(subcommand)]
    Catalog(catalog::Command),
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Machines(arguments) => machines::run(arguments).await,
        Command::Types(arguments) => types::run(arguments).await,
        Command::Groups(arguments) => groups::run(arguments).await,
        Command::Compliance(arguments) => compliance::run(arguments).await,
        Command::Scan(arguments) => jobs::scan(arguments).await,
        Command::Install(arguments) => jobs::install(arguments).await,
        Command::Rollout(arguments) => rollout::run(arguments).await,
        Command::Package(arguments) => package::run(arguments).await,
        Command::Catalog(command) => catalog::run(command).await,
    }
}
