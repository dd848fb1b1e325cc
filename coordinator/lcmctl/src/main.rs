//! Rackwright's command line. Installed as `kubectl-lcm`, it is also a kubectl plugin.

mod api;
mod bmc;
mod boot_assets;
mod cluster;
mod console;
mod firmware;
mod oob;
mod output;
mod rack;
mod servers;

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
    /// Open a server's serial console, through the coordinator's API. Ctrl-] leaves
    Console(console::Arguments),
    /// Set a server's power, or restart it
    Power(oob::Power),
    /// Give a server's BMC a new password
    Rotate(oob::Target),
    /// Enrol a rack's agent
    #[command(subcommand)]
    Rack(rack::Command),
    /// List the servers, from the coordinator's API
    Servers(servers::Arguments),
    #[command(flatten)]
    Firmware(firmware::Command),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    rackwright_certs::install_provider();
    let result = match Arguments::parse().command {
        Command::Bmc(command) => bmc::run(command).await,
        Command::BootAssets(command) => boot_assets::run(command),
        Command::Console(arguments) => console::run(arguments).await,
        Command::Power(arguments) => oob::power(arguments).await,
        Command::Rotate(target) => oob::rotate(target).await,
        Command::Rack(command) => rack::run(command).await,
        Command::Servers(arguments) => servers::run(arguments).await,
        Command::Firmware(command) => firmware::run(command).await,
    };
    let is_closed_pipe = |error: &anyhow::Error| {
        error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
    };
    match result {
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
