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
mod assets;
mod cluster;
mod conditions;
mod context;
mod demand;
mod family;
mod firmware;
mod hardware;
mod hosts;
mod http;
mod ipam;
mod jobs;
mod leader;
mod library;
mod link;
mod meta;
mod metrics;
mod options;
mod overview;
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

use std::{path::Path, process::ExitCode, sync::Arc};

use anyhow::{Context as _, Result};
use clap::Parser;
use kube::config::{KubeConfigOptions, Kubeconfig};
use rackwright_standalone::{Account, ControlPlane};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    context::Context,
    leader::{Candidate, Term},
    options::Options,
    store::Store,
};

#[tokio::main]
async fn main() -> ExitCode {
    let options = Options::parse();
    rackwright_protocol::local::abort_on_panic();
    rackwright_certs::install_provider();
    // kube logs each failed request, which the caller then logs with its context.
    options.logging.start("info,kube_client=off,kube_runtime=error");
    match run(options).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options) -> Result<()> {
    if options.only_assets {
        let client = configure(options.kubeconfig.as_deref()).await?.try_into()?;
        tracing::info!(version = env!("CARGO_PKG_VERSION"), "started, for OperatedAssets alone");
        return tokio::select! {
            result = assets::run(&client, &options.assets) => result,
            result = stop_signal() => result,
        };
    }
    let Some(dir) = &options.standalone else {
        return serve(options.kubeconfig.as_deref(), &options).await;
    };
    let disabled: Vec<_> = options.disable.iter().map(|family| family.name()).collect();
    let mut plane = ControlPlane::start_with_rights(dir, &options.system_namespace, &disabled).await?;
    tracing::info!("Kubernetes is up: export KUBECONFIG={}", plane.kubeconfig().display());
    let kubeconfig = plane.kubeconfig_of(Account::Coordinator);
    let options = Options { asset_kubeconfig: Some(plane.kubeconfig_of(Account::Assets)), ..options };
    let result = tokio::select! {
        result = serve(Some(&kubeconfig), &options) => result,
        error = plane.supervise() => Err(error.into()),
    };
    plane.stop().await;
    result
}

async fn serve(kubeconfig: Option<&Path>, options: &Options) -> Result<()> {
    let store = Store::configured(options)?;
    let config = configure(kubeconfig).await?;
    let client = kube::Client::try_from(config.clone())?;
    let authority = cluster::authority(&client, options).await?;
    let api = http::bind(&authority, options).await?;
    if !options.leader_elect {
        return lead(Context::new(client, authority, store, Term::default(), options.clone()), api).await;
    }
    let candidate = Candidate::new(client, &options.system_namespace);
    tokio::select! {
        () = candidate.win() => {}
        result = http::stand_by(&api) => return result,
        result = stop_signal() => return result,
    }
    let term = candidate.term.clone();
    let context = Context::new(term.fence(config)?, authority, store, term, options.clone());
    let result = tokio::select! {
        result = candidate.hold() => result,
        result = lead(context, api) => result,
    };
    candidate.resign().await;
    result
}

async fn lead(context: Context, api: http::Listener) -> Result<()> {
    let context = Arc::new(context);
    let (agents, options) = (link::bind(&context)?, &context.options);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), agents = %options.agent_listen, api = %options.api_listen, "started");

    // Whichever task ends, ends the process.
    let result = tokio::select! {
        result = cluster::watch(&context) => result,
        result = reconcile::run(&context) => result,
        result = library::run(&context) => result,
        result = seeder::run(&context) => result,
        result = cluster::attract(&context) => result,
        result = assets::run_in(&context) => result,
        result = link::serve(&context, &agents) => result,
        result = http::serve(&context, api) => result,
        result = stop_signal() => result,
    };
    link::shut_down(&agents).await;
    result
}

async fn stop_signal() -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}

async fn configure(kubeconfig: Option<&Path>) -> Result<kube::Config> {
    Ok(match kubeconfig {
        Some(path) => {
            let file =
                Kubeconfig::read_from(path).with_context(|| format!("cannot read {}", path.display()))?;
            kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
        }
        None => kube::Config::infer()
            .await
            .context("found no cluster; give --kubeconfig FILE, or --standalone DIR to run one")?,
    })
}
