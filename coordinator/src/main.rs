//! Rackwright's coordinator: it owns the Kubernetes resources and tells each rack's agent what to do.
//!
//! ```text
//! Kubernetes ──watch──> world <──Report── link <── agents
//!     ^                   │                 ^
//!     └──writes── racks, servers, hosts, ipam ──plan──┘
//! ```
//!
//! The domain modules are pure functions of the [`world::World`]; [`reconcile`] carries out what they decide.

mod as_text;
mod cluster;
mod conditions;
mod context;
mod firmware;
mod hardware;
mod hosts;
mod http;
mod ipam;
mod jobs;
mod library;
mod link;
mod metrics;
mod options;
mod plan;
mod queue;
mod racks;
mod reconcile;
mod scene;
mod seeder;
mod servers;
mod store;
#[cfg(test)]
mod testing;
mod world;
mod write;
mod yaml;

use std::{io::IsTerminal, path::Path, process::ExitCode, sync::Arc};

use anyhow::{Context as _, Result};
use clap::Parser;
use kube::config::{KubeConfigOptions, Kubeconfig};
use rackwright_standalone::ControlPlane;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::{context::Context, options::Options, store::Store};

#[tokio::main]
async fn main() -> ExitCode {
    let options = Options::parse();
    rackwright_protocol::local::abort_on_panic();
    rackwright_certs::install_provider();
    // kube logs each failed request, which the caller then logs with its context.
    let default_filter = |_| "info,kube_client=off,kube_runtime=error".into();
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_from_default_env().unwrap_or_else(default_filter))
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
    match run(options).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options) -> Result<()> {
    let Some(dir) = &options.standalone else {
        return serve(options.kubeconfig.as_deref(), &options).await;
    };
    let mut plane = ControlPlane::start(dir).await?;
    let kubeconfig = plane.kubeconfig().to_owned();
    tracing::info!("Kubernetes is up: export KUBECONFIG={}", kubeconfig.display());
    let result = tokio::select! {
        result = serve(Some(&kubeconfig), &options) => result,
        error = plane.supervise() => Err(error.into()),
    };
    plane.stop().await;
    result
}

async fn serve(kubeconfig: Option<&Path>, options: &Options) -> Result<()> {
    let store = Store::configured(options)?;
    let client = connect(kubeconfig).await?;
    let authority = cluster::authority(&client, options).await?;
    let context = Arc::new(Context::new(client, authority, store, options.clone()));
    let (agents, api) = (link::bind(&context)?, http::bind(&context).await?);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), agents = %options.agent_listen, api = %options.api_listen, "started");

    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Whichever task ends, ends the process.
    let result = tokio::select! {
        result = cluster::watch(&context) => result,
        result = reconcile::run(&context) => result,
        result = library::run(&context) => result,
        result = seeder::run(&context) => result,
        result = link::serve(&context, &agents) => result,
        result = http::serve(&context, api) => result,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    link::shut_down(&agents).await;
    result
}

async fn connect(kubeconfig: Option<&Path>) -> Result<kube::Client> {
    let config = match kubeconfig {
        Some(path) => {
            let file =
                Kubeconfig::read_from(path).with_context(|| format!("cannot read {}", path.display()))?;
            kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
        }
        None => kube::Config::infer()
            .await
            .context("found no cluster; give --kubeconfig FILE, or --standalone DIR to run one")?,
    };
    Ok(config.try_into()?)
}
