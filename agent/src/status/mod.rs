//! What the agent is doing, for somebody at the rack and for Prometheus. Neither needs the uplink.

mod metrics;
mod view;

use std::{
    io::{Read, Write},
    os::unix::{fs::PermissionsExt, net::UnixStream},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
pub use metrics::serve as serve_metrics;
use tokio::{io::AsyncWriteExt, net::UnixListener, time::timeout};

use self::view::Status;
use crate::{agent::Agent, config::Config};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

fn socket(config: &Config) -> PathBuf {
    config.state_dir.join("status.sock")
}

/// Gives each who connects the status, as JSON. The agent's work does not depend on it.
pub async fn serve(agent: &Arc<Agent>) -> Result<()> {
    let path = socket(&agent.config);
    // The store's lock shows that it is no other agent's.
    let _ = std::fs::remove_file(&path);
    let private =
        |listener| std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).map(|()| listener);
    let listener = match UnixListener::bind(&path).and_then(private) {
        Ok(listener) => listener,
        Err(error) => {
            tracing::warn!(
                "`rackwright-agent status` will not work: cannot listen on {}: {error}",
                path.display()
            );
            return std::future::pending().await;
        }
    };
    loop {
        match listener.accept().await {
            Ok((mut stream, _)) => {
                let json = serde_json::to_vec(&Status::of(agent))?;
                let _ = timeout(PATIENCE / 5, stream.write_all(&json)).await;
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

pub fn print(config: &Config, format: Format) -> Result<()> {
    let (path, mut json) = (socket(config), Vec::new());
    let ask = |mut stream: UnixStream| {
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.read_to_end(&mut json)
    };
    UnixStream::connect(&path).and_then(ask).with_context(|| {
        format!("no agent answers on {}; check that it runs, and ask as its user or as root", path.display())
    })?;
    let status: Status =
        serde_json::from_slice(&json).context("the running agent is of another version; restart it")?;
    let shown = match format {
        Format::Text => status.to_string(),
        Format::Json => serde_json::to_string_pretty(&status)? + "\n",
    };
    match std::io::stdout().write_all(shown.as_bytes()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
