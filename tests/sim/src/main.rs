mod make;

use std::{
    io::IsTerminal,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use rackwright_sim::{Config, Reach, Simulator, assets};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

const SPARE_FILES: u64 = 64;
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

/// Simulated racks of servers, for tests and the demo
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run the racks until SIGTERM or SIGINT; prints `ready` once they listen
    Run {
        /// The racks, in YAML or JSON
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
        /// Where the servers' disks go; its folder `repository` is served
        #[arg(long)]
        dir: PathBuf,
        /// Allow addresses other than loopback; only for use in a network namespace
        #[arg(long)]
        any_address: bool,
    },
    /// Write the stand-in boot files that simulated hosts expect
    Assets { dir: PathBuf },
    /// Write firmware that simulated servers take
    #[command(subcommand)]
    Firmware(make::Firmware),
}

fn main() -> ExitCode {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    let colour = std::io::stderr().is_terminal();
    tracing_subscriber::fmt().with_env_filter(filter).with_ansi(colour).with_writer(std::io::stderr).init();
    // A witness that has lost a task would go on giving false evidence.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(101);
    }));

    let result = match Command::parse() {
        Command::Run { config, dir, any_address } => {
            run(&config, &dir, if any_address { Reach::Any } else { Reach::Loopback })
        }
        Command::Firmware(command) => command.run(),
        Command::Assets { dir } => {
            assets::write(&dir).with_context(|| format!("cannot write to {}", dir.display()))
        }
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(config: &Path, dir: &Path, reach: Reach) -> Result<()> {
    let config = Config::load(config).with_context(|| format!("cannot load {}", config.display()))?;
    raise_file_limit(config.racks.iter().map(|rack| u64::from(rack.servers)).sum())?;
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let simulator = Simulator::start(config, dir, reach).await?;
        println!("ready");
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        if tokio::time::timeout(STOP_TIMEOUT, simulator.stop()).await.is_err() {
            tracing::warn!("an installer did not stop in time");
        }
        Ok(())
    });
    runtime.shutdown_background();
    result
}

fn raise_file_limit(servers: u64) -> Result<()> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let needed = servers + SPARE_FILES;
    ensure!(
        most >= needed,
        "{servers} servers need {needed} open files, but `ulimit -Hn` is {most}; raise it"
    );
    Ok(setrlimit(Resource::RLIMIT_NOFILE, most, most)?)
}
