//! Firmware packages and catalogues by their SHA-256, in a folder or an S3 bucket.
//!
//! A file is first written to the folder's `incoming/`, and moves to `sha256/DIGEST` only once it is
//! whole and verified. Nothing but a digest ever becomes part of a path.

mod bucket;
mod collect;
mod error;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::{Arc, Mutex},
};

pub use bucket::Address;
use bucket::Bucket;
pub use error::Error;
use futures::TryStreamExt;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, local::LocalFileSystem, path::Path};
use rackwright_protocol::bmc::Fingerprint;
use tokio::sync::{Notify, OnceCell, Semaphore};
pub use writer::{Draft, Writer};

use crate::options::Options;

const DEFAULT_FOLDER: &str = "/var/lib/rackwright/firmware";
const BLOBS: &str = "sha256";
const INCOMING: &str = "incoming";
/// Left free on the folder's disk, which etcd may share.
const RESERVE: u64 = 1 << 30;
/// How much is read or written at a time. A writer holds two such pieces.
const PIECE: usize = 256 << 10;
const MAX_WRITERS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blob {
    pub sha256: Fingerprint,
    pub size: u64,
}

#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    folder: PathBuf,
    reserve: u64,
    bucket: Option<Bucket>,
    /// Opened when first needed, so that a coordinator without firmware needs no folder.
    local: OnceCell<LocalFileSystem>,
    writers: Arc<Semaphore>,
    /// Held while `incoming/` is swept or gets a file.
    incoming: Mutex<()>,
    /// These count as missing until they are written again.
    damaged: Mutex<HashSet<Fingerprint>>,
    changed: Notify,
}

impl Store {
    /// Touches neither disk nor network.
    pub fn configured(options: &Options) -> anyhow::Result<Self> {
        let standalone = options.standalone.as_ref().map(|dir| dir.join("firmware"));
        let folder = options.firmware_dir.clone().or(standalone).unwrap_or_else(|| DEFAULT_FOLDER.into());
        let bucket = options.firmware_store.as_ref().map(Bucket::from_environment).transpose()?;
        Ok(Self::new(folder, RESERVE, bucket))
    }

    fn new(folder: PathBuf, reserve: u64, bucket: Option<Bucket>) -> Self {
        Self(Arc::new(Inner {
            folder,
            reserve,
            bucket,
            local: OnceCell::new(),
            writers: Arc::new(Semaphore::new(MAX_WRITERS)),
            incoming: Mutex::default(),
            damaged: Mutex::default(),
            changed: Notify::new(),
        }))
    }

    /// `None` if the store does not have it.
    pub async fn size(&self, sha256: Fingerprint) -> Result<Option<u64>, Error> {
        match self.objects().await?.head(&self.path(BLOBS, sha256)).await {
            Ok(meta) => Ok((!self.is_damaged(sha256)).then_some(meta.size)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.failed(error)),
        }
    }

    /// Of all that it has.
    pub async fn sizes(&self) -> Result<HashMap<Fingerprint, u64>, Error> {
        let all = self.list(BLOBS).await?.into_iter();
        Ok(all
            .filter(|(sha256, _)| !self.is_damaged(*sha256))
            .map(|(sha256, meta)| (sha256, meta.size))
            .collect())
    }

    /// For one listener: a file has been stored, or a reader has found one missing or damaged.
    pub async fn changed(&self) {
        self.0.changed.notified().await;
    }

    fn is_damaged(&self, sha256: Fingerprint) -> bool {
        self.0.damaged.lock().expect("panics abort").contains(&sha256)
    }

    /// Leaves out what this store cannot have put there.
    async fn list(&self, section: &str) -> Result<HashMap<Fingerprint, ObjectMeta>, Error> {
        let listed = self.objects().await?.list(Some(&self.section(section)));
        let all: Vec<ObjectMeta> = listed.try_collect().await.map_err(|error| self.failed(error))?;
        let ours = |meta: ObjectMeta| {
            let sha256 = meta.location.filename()?.parse().ok()?;
            (meta.location == self.path(section, sha256)).then_some((sha256, meta))
        };
        Ok(all.into_iter().filter_map(ours).collect())
    }

    async fn objects(&self) -> Result<&dyn ObjectStore, Error> {
        if let Some(bucket) = &self.0.bucket {
            return Ok(&bucket.client);
        }
        let open = async || {
            tokio::fs::create_dir_all(&self.0.folder).await.map_err(|error| self.unusable(error))?;
            let local =
                LocalFileSystem::new_with_prefix(&self.0.folder).map_err(|error| self.failed(error))?;
            Ok::<_, Error>(local.with_fsync(true))
        };
        Ok(self.0.local.get_or_try_init(open).await?)
    }

    fn section(&self, section: &str) -> Path {
        self.0.bucket.as_ref().map(|bucket| bucket.address.prefix.clone()).unwrap_or_default().join(section)
    }

    fn path(&self, section: &str, sha256: Fingerprint) -> Path {
        self.section(section).join(sha256.to_string())
    }

    fn failed(&self, error: object_store::Error) -> Error {
        match &self.0.bucket {
            Some(bucket) => Error::bucket(&bucket.address.to_string(), &error),
            None => Error::folder(&self.0.folder, error::root_cause(&error)),
        }
    }

    fn unusable(&self, error: std::io::Error) -> Error {
        Error::file(&self.0.folder, self.0.reserve, error)
    }

    /// Does work on files off the async threads. It starts at once, and goes on if the future is dropped.
    fn blocking<T, F>(&self, work: F) -> impl Future<Output = Result<T, Error>> + Send + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Self) -> std::io::Result<T> + Send + 'static,
    {
        let (store, folder) = (self.clone(), self.0.folder.clone());
        let task = tokio::task::spawn_blocking(move || work(&store).map_err(|error| store.unusable(error)));
        async move { task.await.map_err(|_| Error::folder(&folder, "the coordinator is stopping"))? }
    }
}
