//! What the installer logged when it last ran on each server: a file for each, of at most 64 KiB of text.

use std::{fs, io, os::unix::fs::DirBuilderExt, path::PathBuf};

use anyhow::{Context, Result};
use rackwright_protocol::{ServerId, message::InstallerLog};

#[derive(Clone)]
pub struct Logs(PathBuf);

impl Logs {
    pub fn open(dir: PathBuf) -> Result<Self> {
        let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(&dir);
        made.with_context(|| format!("cannot create {}", dir.display()))?;
        Ok(Self(dir))
    }

    /// Replaces the file in one step. A log is not worth a sync, nor failing an install for.
    pub async fn put(&self, server: ServerId, log: InstallerLog) {
        let (dir, path) = (self.0.clone(), self.path(server));
        let write = move || {
            let file = tempfile::NamedTempFile::new_in(dir)?;
            fs::write(&file, serde_json::to_vec(&log)?)?;
            io::Result::Ok(file.persist(path).map(drop)?)
        };
        if let Ok(Err(error)) = tokio::task::spawn_blocking(write).await {
            tracing::warn!(%server, "cannot keep the installer's log: {error}; check the agent's disk");
        }
    }

    pub async fn get(&self, server: ServerId) -> Option<InstallerLog> {
        serde_json::from_slice(&tokio::fs::read(self.path(server)).await.ok()?).ok()
    }

    fn path(&self, server: ServerId) -> PathBuf {
        self.0.join(format!("{server}.json"))
    }
}
