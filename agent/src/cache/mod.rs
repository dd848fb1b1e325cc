//! Verified images and firmware packages on the agent's disk, named by their checksums, and the files of
//! foreign installers.

mod artifact;
mod image;
mod package;
mod payload;
mod room;
mod sums;
#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
pub use artifact::Artifact;
use rackwright_protocol::{
    OperationId,
    firmware::Package,
    image::{Checksum, Image},
    plan::{Plan, ServerPlan, Work},
    report::Problem,
    task::Action,
};
use tokio::{runtime::Handle, sync::watch, task::AbortHandle, time::Instant};

use crate::record::{BmcRecord, Kind};

const PARTIAL: &str = "partial";
const SILENCE: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Image {
        url: String,
        checksum: Checksum,
    },
    Package {
        checksum: Checksum,
        size: u64,
    },
    Artifact(Artifact),
    /// An image, and what the installer is served of it.
    Payload {
        url: String,
        checksum: Checksum,
    },
    /// An image's line in a checksum file. Those change, so each operation reads its own.
    Line {
        list_url: String,
        image_url: String,
        operation: OperationId,
    },
}

impl From<&Image> for Source {
    fn from(image: &Image) -> Self {
        Self::Image { url: image.url.clone(), checksum: image.checksum.clone() }
    }
}

impl From<&Package> for Source {
    fn from(package: &Package) -> Self {
        Self::Package { checksum: checksum_of(package), size: package.size }
    }
}

impl From<Artifact> for Source {
    fn from(artifact: Artifact) -> Self {
        Self::Artifact(artifact)
    }
}

impl Source {
    /// Its name in the cache.
    fn checksum(&self) -> Option<&Checksum> {
        match self {
            Self::Image { checksum, .. }
            | Self::Payload { checksum, .. }
            | Self::Package { checksum, .. }
            | Self::Artifact(Artifact { key: checksum, .. }) => Some(checksum),
            Self::Line { .. } => None,
        }
    }
}

pub fn checksum_of(package: &Package) -> Checksum {
    Checksum::parse(&package.sha256.to_string()).expect("a fingerprint prints as a SHA-256 does")
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fetch {
    Ready,
    /// With what went wrong at the last attempt.
    Pending(Option<Problem>),
    Failed(Problem),
}

#[derive(Debug)]
enum Fault {
    Passing(Problem),
    Final(Problem),
}

struct Download {
    state: Fetch,
    /// A failure is final for these. Any other operation is a retry, and starts afresh.
    waiting: HashSet<OperationId>,
    task: AbortHandle,
    /// What a [`Source::Line`] says.
    listed: Option<Checksum>,
}

#[derive(Clone)]
pub struct Cache(Arc<Inner>);

struct Inner {
    dir: PathBuf,
    capacity: u64,
    /// Downloads stay off the thread of the worker that asks for them.
    runtime: Option<Handle>,
    downloads: Mutex<HashMap<Source, Download>>,
    /// The names of the files that are not to be evicted.
    needed: Mutex<HashSet<String>>,
    /// The image of each install that has asked for one. A Plan may name only its checksum file.
    installs: Mutex<HashMap<OperationId, Checksum>>,
    /// Held while an image is vetted, which takes a core and a decoder's memory.
    vetting: Arc<tokio::sync::Mutex<()>>,
    /// The size that each file being written will reach.
    promised: Mutex<HashMap<PathBuf, u64>>,
    uplink: watch::Sender<Option<quinn::Connection>>,
    /// Held while a package is hashed, so that those who wait for the same one share the result.
    checked: tokio::sync::Mutex<HashMap<Checksum, package::Checked>>,
}

impl Cache {
    pub fn open(dir: PathBuf, capacity: u64) -> Result<Self> {
        fs::create_dir_all(dir.join(PARTIAL)).with_context(|| format!("cannot create {}", dir.display()))?;
        // Only a package's part bears its checksum, and can be carried on.
        for part in fs::read_dir(dir.join(PARTIAL))?.flatten() {
            if Checksum::parse(&part.file_name().to_string_lossy()).is_err() {
                let _ = fs::remove_file(part.path());
            }
        }
        Ok(Self(Arc::new(Inner {
            dir,
            capacity,
            runtime: Handle::try_current().ok(),
            downloads: Mutex::default(),
            needed: Mutex::default(),
            installs: Mutex::default(),
            vetting: Arc::default(),
            promised: Mutex::default(),
            uplink: watch::Sender::default(),
            checked: tokio::sync::Mutex::default(),
        })))
    }

    pub fn path(&self, checksum: &Checksum) -> PathBuf {
        self.0.dir.join(checksum.hex())
    }

    /// The connection over which packages come.
    pub fn set_uplink(&self, connection: Option<quinn::Connection>) {
        self.0.uplink.send_replace(connection);
    }

    /// Protects from eviction the Plan's files and those that BMCs and installers read, and stops fetching any other.
    pub fn keep_for(&self, plan: &Plan, records: &[Arc<BmcRecord>]) {
        let wanted: HashSet<Source> = plan.servers.iter().flat_map(sources).collect();
        let planned: HashSet<_> =
            plan.servers.iter().filter_map(|server| Some(server.operation.as_ref()?.id)).collect();
        let servers = || records.iter().flat_map(|record| &record.servers);
        let running: Vec<_> = servers()
            .filter_map(|server| match &server.running.as_ref()?.kind {
                Kind::Install(image) => Some(image.resolved()?.checksum),
                _ => None,
            })
            .collect();
        let mut installs = self.0.installs.lock().expect("panics abort");
        installs.retain(|operation, _| planned.contains(operation));
        let in_use = servers().flat_map(|server| server.files()).chain(&running).chain(installs.values());
        let needed = wanted.iter().filter_map(Source::checksum).chain(in_use);
        *self.0.needed.lock().expect("panics abort") = needed.map(|checksum| checksum.hex().into()).collect();
        self.0.downloads.lock().expect("panics abort").retain(|source, download| {
            let is_kept = match source {
                Source::Payload { .. } | Source::Line { .. } => !download.waiting.is_disjoint(&planned),
                _ => wanted.contains(source),
            };
            if !is_kept {
                download.task.abort();
            }
            is_kept
        });
    }

    /// Says how far the file is, and starts fetching it if nobody has.
    pub fn fetch(&self, source: impl Into<Source>, operation: OperationId) -> Fetch {
        let source = source.into();
        if source.checksum().is_some_and(|checksum| touch(&self.path(checksum))) {
            return Fetch::Ready;
        }
        self.pursue(source, operation)
    }

    /// As [`Self::fetch`], but an image is ready only once it has a [`Self::payload`]. One that no installer
    /// could write fails here, before a host is restarted for it.
    pub fn installable(&self, image: &Image, operation: OperationId) -> Fetch {
        let mut installs = self.0.installs.lock().expect("panics abort");
        installs.insert(operation, image.checksum.clone());
        self.0.needed.lock().expect("panics abort").insert(image.checksum.hex().into());
        drop(installs);
        if self.payload(image).is_some_and(|payload| touch(&payload.path)) {
            return Fetch::Ready;
        }
        self.pursue(Source::Payload { url: image.url.clone(), checksum: image.checksum.clone() }, operation)
    }

    /// What a checksum file says of an image; else how far the lookup is, which this starts.
    pub fn checksum_at(
        &self,
        list_url: &str,
        image_url: &str,
        operation: OperationId,
    ) -> Result<Checksum, Fetch> {
        let source = Source::Line { list_url: list_url.into(), image_url: image_url.into(), operation };
        let downloads = self.0.downloads.lock().expect("panics abort");
        if let Some(download) = downloads.get(&source) {
            return download.listed.clone().ok_or_else(|| download.state.clone());
        }
        drop(downloads);
        Err(self.pursue(source, operation))
    }

    /// For what is not there.
    fn pursue(&self, source: Source, operation: OperationId) -> Fetch {
        let mut downloads = self.0.downloads.lock().expect("panics abort");
        if let Some(download) = downloads.get_mut(&source) {
            match download.state {
                Fetch::Pending(_) => {
                    download.waiting.insert(operation);
                    return download.state.clone();
                }
                Fetch::Failed(_) if download.waiting.contains(&operation) => return download.state.clone(),
                _ => {}
            }
        }
        let runtime = self.0.runtime.clone().unwrap_or_else(Handle::current);
        let task = runtime.spawn(self.clone().keep_trying(source.clone())).abort_handle();
        let waiting = [operation].into();
        downloads.insert(source, Download { state: Fetch::Pending(None), waiting, task, listed: None });
        Fetch::Pending(None)
    }

    /// Drops a file that has gone bad on this disk, and what was made of it.
    fn evict(&self, checksum: &Checksum) {
        self.evict_payload(checksum);
        let _ = fs::remove_file(self.path(checksum));
    }

    async fn keep_trying(self, source: Source) {
        let (mut pause, mut uplink) = (FIRST_RETRY, self.0.uplink.subscribe());
        loop {
            let began = Instant::now();
            let result = match &source {
                Source::Image { url, checksum } => self.download_image(url, checksum).await,
                Source::Payload { url, checksum } => {
                    self.make_payload(Image { url: url.clone(), checksum: checksum.clone() }).await
                }
                Source::Line { list_url, image_url, .. } => {
                    let found = sums::look_up(list_url, image_url).await;
                    found.map(|checksum| self.update(&source, |download| download.listed = Some(checksum)))
                }
                Source::Artifact(artifact) => self.download_artifact(artifact).await,
                Source::Package { checksum, size } => {
                    let connection = uplink.borrow_and_update().clone();
                    self.download_package(checksum, *size, |request| package::open(connection, request)).await
                }
            };
            match result {
                Ok(()) => return self.set_state(&source, Fetch::Ready),
                Err(Fault::Final(problem)) => return self.set_state(&source, Fetch::Failed(problem)),
                Err(Fault::Passing(problem)) => self.set_state(&source, Fetch::Pending(Some(problem))),
            }
            tokio::select! {
                () = tokio::time::sleep_until(began + pause) => pause = (pause * 2).min(LAST_RETRY),
                _ = uplink.changed() => pause = FIRST_RETRY,
            }
        }
    }

    fn set_state(&self, source: &Source, state: Fetch) {
        self.update(source, |download| download.state = state);
    }

    fn update(&self, source: &Source, change: impl FnOnce(&mut Download)) {
        if let Some(download) = self.0.downloads.lock().expect("panics abort").get_mut(source) {
            change(download);
        }
    }
}

/// Marks a file as just used, if it is there.
fn touch(path: &Path) -> bool {
    let Ok(file) = fs::File::open(path) else { return false };
    let _ = file.set_times(fs::FileTimes::new().set_accessed(SystemTime::now()));
    true
}

fn sources(server: &ServerPlan) -> impl Iterator<Item = Source> {
    let install: Vec<Source> =
        match server.operation.as_ref().map(|operation| (&operation.work, operation.id)) {
            Some((Work::Install { image, .. }, _)) => image.resolved().iter().map(Source::from).collect(),
            Some((Work::Handover(handover), id)) => {
                let files = Artifact::files(handover).map(|(_, file)| file);
                files.chain(Artifact::base_config(handover, id)).map(Source::from).collect()
            }
            _ => Vec::new(),
        };
    let media = match server.task.as_ref().map(|task| &task.action) {
        Some(Action::ServedMedia(image)) => Some(image.into()),
        _ => None,
    };
    let flash = server.firmware.as_ref().and_then(|orders| orders.flash.as_ref());
    install.into_iter().chain(media).chain(flash.map(|flash| (&flash.package).into()))
}

fn unwritable(error: std::io::Error) -> Fault {
    let message = format!("cannot write to the agent's cache ({error}); check its disk");
    Fault::Passing(Problem::new("CacheFailed", message))
}
