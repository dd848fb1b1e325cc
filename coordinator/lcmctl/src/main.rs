//! Rackwright's command line. Installed as `kubectl-lcm`, it is also a kubectl plugin.

mod api;
mod bmc;
mod boot_assets;
mod cluster;
mod console;
mod context;
mod deployment;
mod doctor;
mod explain;
mod firmware;
mod get;
mod host;
mod import;
mod oob;
mod output;
mod rack;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, Parser};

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
    /// Print a script that completes lcmctl's commands in a shell
    Completion { shell: clap_complete::Shell },
    /// Open a server's serial console, through the coordinator's API. Ctrl-] leaves
    Console(console::Arguments),
    /// Check an installation, and say how to put right what is wrong
    Doctor(doctor::Arguments),
    /// Say what a server waits for, since when and what to do, above its timeline
    Explain(explain::Arguments),
    /// List a part of the fleet, from the coordinator's API
    Get {
        kind: get::Kind,
        #[command(flatten)]
        arguments: get::Arguments,
    },
    /// Look into a BareMetalHost
    #[command(subcommand)]
    Host(host::Command),
    /// Give a Rack the factory passwords in the spreadsheet of a delivery
    Import(import::Arguments),
    /// Set a server's power, or restart it
    Power(oob::Power),
    /// Give a server's BMC a new password
    Rotate(oob::Target),
    /// Enrol a rack's agent
    #[command(subcommand)]
    Rack(rack::Command),
    /// Short for `get servers`
    Servers(get::Arguments),
    #[command(flatten)]
    Firmware(firmware::Command),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    rackwright_certs::install_provider();
    let result = match Arguments::parse().command {
        Command::Bmc(command) => bmc::run(command).await,
        Command::BootAssets(command) => boot_assets::run(command),
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "lcmctl", &mut script);
            std::io::stdout().write_all(&script).map_err(Into::into)
        }
        Command::Import(arguments) => import::run(arguments).await,
        Command::Console(arguments) => console::run(arguments).await,
        Command::Doctor(arguments) => doctor::run(arguments).await,
        Command::Host(command) => host::run(command).await,
        Command::Power(arguments) => oob::power(arguments).await,
        Command::Rotate(target) => oob::rotate(target).await,
        Command::Rack(command) => rack::run(command).await,
        Command::Servers(arguments) => get::run(get::Kind::Servers, arguments).await,
        Command::Get { kind, arguments } => get::run(kind, arguments).await,
        Command::Explain(arguments) => explain::run(arguments).await,
        Command::Firmware(command) => firmware::run(command).await,
    };
    let is_closed_pipe = |error: &anyhow::Error| {
        error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
    };
    match result {
        Err(error) if error.is::<explain::Stuck>() => ExitCode::from(4),
        Err(error) if !is_closed_pipe(&error) => {
            eprintln!("lcmctl: {error:#}");
            // 2 is for a wrong command line.
            ExitCode::from(if error.is::<firmware::TimedOut>() { 3 } else { 1 })
        }
        _ => ExitCode::SUCCESS,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_flags_of_every_command_fit_together() {
        <super::Arguments as clap::CommandFactory>::command().debug_assert();
    }
}
