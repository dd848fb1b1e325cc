//! Verified images and firmware packages on the agent's disk, named by their checksums, and the files of
//! foreign installers.

mod artifact;
mod image;
mod package;
mod room;

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::PathBuf,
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
use tokio::{sync::watch, task::AbortHandle, time::Instant};

use crate::record::BmcRecord;

const PARTIAL: &str = "partial";
const SILENCE: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Image { url: String, checksum: Checksum },
    Package { checksum: Checksum, size: u64 },
    Artifact(Artifact),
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
    fn checksum(&self) -> &Checksum {
        let (Self::Image { checksum, .. }
        | Self::Package { checksum, .. }
        | Self::Artifact(Artifact { key: checksum, .. })) = self;
        checksum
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
}

#[derive(Clone)]
pub struct Cache(Arc<Inner>);

struct Inner {
    dir: PathBuf,
    capacity: u64,
    downloads: Mutex<HashMap<Source, Download>>,
    /// The names of the files that are not to be evicted.
    needed: Mutex<HashSet<String>>,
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
            downloads: Mutex::default(),
            needed: Mutex::default(),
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
        let in_use = records.iter().flat_map(|record| &record.servers).flat_map(|server| server.files());
        let needed = wanted.iter().map(Source::checksum).chain(in_use);
        *self.0.needed.lock().expect("panics abort") = needed.map(|checksum| checksum.hex().into()).collect();
        self.0.downloads.lock().expect("panics abort").retain(|source, download| {
            if !wanted.contains(source) {
                download.task.abort();
            }
            wanted.contains(source)
        });
    }

    /// Says how far the file is, and starts fetching it if nobody has.
    pub fn fetch(&self, source: impl Into<Source>, operation: OperationId) -> Fetch {
        let source = source.into();
        if let Ok(file) = fs::File::open(self.path(source.checksum())) {
            let _ = file.set_times(fs::FileTimes::new().set_accessed(SystemTime::now()));
            return Fetch::Ready;
        }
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
        let task = tokio::spawn(self.clone().keep_trying(source.clone())).abort_handle();
        downloads.insert(source, Download { state: Fetch::Pending(None), waiting: [operation].into(), task });
        Fetch::Pending(None)
    }

    /// Drops a file that may have gone bad on this disk.
    pub fn evict(&self, checksum: &Checksum) {
        let _ = fs::remove_file(self.path(checksum));
    }

    async fn keep_trying(self, source: Source) {
        let (mut pause, mut uplink) = (FIRST_RETRY, self.0.uplink.subscribe());
        loop {
            let began = Instant::now();
            let result = match &source {
                Source::Image { url, checksum } => self.download_image(url, checksum).await,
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
        if let Some(download) = self.0.downloads.lock().expect("panics abort").get_mut(source) {
            download.state = state;
        }
    }
}

fn sources(server: &ServerPlan) -> impl Iterator<Item = Source> {
    let install: Vec<Source> =
        match server.operation.as_ref().map(|operation| (&operation.work, operation.id)) {
            Some((Work::Install { image, .. }, _)) => vec![image.into()],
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
