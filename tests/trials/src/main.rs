//! `tests/bench fleet` and `tests/chaos`. See `docs/performance.md` and `docs/reliability.md`.

mod chaos;
mod fleet;
mod kubernetes;
mod programs;
mod simulator;

use std::{env, path::Path, process::ExitCode};

use anyhow::{Context, Result};
use clap::Parser;
use rackwright_e2e::netns;

/// Runs the binaries beside it, in network, mount and PID namespaces with no route out
#[derive(Parser)]
enum Trial {
    /// Onboard a fleet, and measure it
    Fleet(fleet::Options),
    /// Run a mix of work under faults, and check the simulator's ground truth
    Chaos(chaos::Options),
}

fn main() -> Result<ExitCode> {
    let trial = Trial::parse();
    let passed = if netns::is_inside() { run(&trial, &env::temp_dir())? } else { isolate()? };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run(trial: &Trial, dir: &Path) -> Result<bool> {
    netns::ip(&["link", "set", "lo", "up"]);
    match trial {
        Trial::Fleet(options) => fleet::run(options, dir).map(|()| true),
        Trial::Chaos(options) => chaos::run(options, dir),
    }
}

fn isolate() -> Result<bool> {
    let dir = tempfile::Builder::new().prefix("rackwright-trial.").tempdir()?;
    let mut command = netns::again();
    command.args(env::args_os().skip(1)).env("TMPDIR", dir.path());
    for proxy in ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"] {
        command.env_remove(proxy).env_remove(proxy.to_lowercase());
    }
    let passed = command.status().context("cannot run setpriv; install util-linux")?.success();
    if !passed {
        eprintln!("the logs are in {}", dir.keep().display());
    }
    Ok(passed)
}
