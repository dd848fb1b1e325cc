//! Rackwright's rack agent: it does all that touches hardware, as the coordinator's Plan says.
//!
//! ```text
//! link ──Plan──> discovery ──> fleet (records) <── a worker for each BMC ──> BMCs
//!   ^                            │    ^
//!   └────────Report──────────────┘    └── boot (gate, installer's API) <── hosts
//! ```

mod agent;
mod boot;
mod cache;
mod clock;
mod config;
mod console;
mod discovery;
mod fleet;
mod link;
mod logs;
mod lookup;
mod outbox;
mod record;
mod status;
mod store;
mod timeline;
mod worker;

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::Result;
use clap::Parser;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{agent::Agent, config::Config, link::Identity, store::Store};

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    /// The configuration file
    #[arg(long, global = true, value_name = "FILE", default_value = "/etc/rackwright/agent.yaml")]
    config: PathBuf,
    #[command(flatten)]
    logging: rackwright_logging::Options,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show what the agent on this machine is doing. It needs no uplink
    Status {
        /// The format to print
        #[arg(short, long, value_enum, default_value = "text")]
        output: status::Format,
    },
}

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    rackwright_protocol::local::abort_on_panic();
    rackwright_certs::install_provider();
    arguments.logging.start("info");
    match run(arguments).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: Arguments) -> Result<()> {
    let config = Config::load(&arguments.config)?;
    if let Some(Command::Status { output }) = arguments.command {
        return status::print(&config, output);
    }
    // Each BMC keeps a connection open, and the usual soft limit is 1,024.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let store = Arc::new(Store::open(&config.state_dir)?);
    let identity = Identity::load(&store, config.token()?.as_ref()).await?;
    rackwright_logging::set_rack(&identity.rack);
    let agent = Arc::new(Agent::load(config, store, identity.rack.clone(), identity.store_id)?);
    agent.cache.keep_for(&agent.plan(), &agent.fleet.records());
    tracing::info!(rack = agent.rack, version = env!("CARGO_PKG_VERSION"), "started");

    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = CancellationToken::new();
    let mut workers = worker::start(agent.clone(), stop.clone());
    // Whichever task ends, ends the process.
    let result = tokio::select! {
        result = link::run(&agent, identity) => result,
        result = discovery::run(&agent) => result,
        result = boot::run(&agent) => result,
        result = status::serve(&agent) => result,
        result = status::serve_metrics(&agent) => result,
        result = &mut workers => return result?,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    stop.cancel();
    let _ = workers.await;
    result.and(agent.store.sync().await)
}
