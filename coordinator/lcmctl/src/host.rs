//! `lcmctl host`.

use std::{io::Write, time::Duration};

use anyhow::{Result, bail};
use rackwright_api::http::HostLog;
use rackwright_protocol::{install::MAX_LOG, text};
use reqwest::StatusCode;

use crate::api::{self, Api, Refusal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what the installer logged when it last ran on a host, from the coordinator's API
    Log {
        /// The BareMetalHost's name
        name: String,
        /// By default all are searched
        #[arg(short, long)]
        namespace: Option<String>,
        #[command(flatten)]
        api: api::Arguments,
    },
}

pub async fn run(command: Command) -> Result<()> {
    let Command::Log { name, namespace, api } = command;
    let api = Api::connect(api).await?;
    let namespace = match namespace {
        Some(namespace) => namespace,
        None => namespace_of(&api, &name).await?,
    };
    let request = api.get(&["hosts", &namespace, &name, "log"], None)?.timeout(Duration::from_secs(60));
    let log: HostLog = api::send(request, StatusCode::OK).await?.json().await?;
    eprintln!("The installer's log as of {}:", text::clean(&log.time, 40));
    Ok(writeln!(std::io::stdout(), "{}", text::clean_lines(&log.text, MAX_LOG).trim_end())?)
}

/// Who may not list the servers can still ask in `default`.
async fn namespace_of(api: &Api, name: &str) -> Result<String> {
    let servers = match api.servers(None).await {
        Err(error) if error.downcast_ref().is_some_and(|it: &Refusal| it.status == StatusCode::FORBIDDEN) => {
            Vec::new()
        }
        list => list?.items,
    };
    let mut found = servers.into_iter().filter(|server| server.host.as_deref() == Some(name));
    match (found.next(), found.next()) {
        (Some(_), Some(_)) => bail!("several namespaces have a host {name}; choose one with --namespace"),
        (first, _) => Ok(first.map_or_else(|| "default".into(), |server| server.namespace)),
    }
}
