//! Verified images on the agent's disk, named by their checksums.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use rackwright_protocol::{
    OperationId,
    image::{Checksum, Hasher, Image},
    plan::{Plan, Work},
    report::Problem,
    task::Action,
    text,
};
use tokio::{io::AsyncWriteExt, task::AbortHandle, time::Instant};

use crate::record::BmcRecord;

/// Left free on the disk, so that a download cannot starve the store.
const RESERVE: u64 = 256 << 20;
/// Room is made in steps of this much where the server gives no length.
const STEP: u64 = 64 << 20;
const SILENCE: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq)]
pub enum Fetch {
    Ready,
    /// With what went wrong at the last attempt.
    Pending(Option<Problem>),
    Failed(Problem),
}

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
    downloads: Mutex<HashMap<(String, Checksum), Download>>,
    /// Not to be evicted.
    needed: Mutex<HashSet<PathBuf>>,
}

impl Cache {
    pub fn open(dir: PathBuf, capacity: u64) -> Result<Self> {
        let _ = fs::remove_dir_all(dir.join("partial"));
        fs::create_dir_all(dir.join("partial"))
            .with_context(|| format!("cannot create {}", dir.display()))?;
        Ok(Self(Arc::new(Inner { dir, capacity, downloads: Mutex::default(), needed: Mutex::default() })))
    }

    pub fn path(&self, checksum: &Checksum) -> PathBuf {
        self.0.dir.join(checksum.hex())
    }

    /// Protects from eviction the Plan's images and those that BMCs read, and stops fetching any other.
    pub fn keep_for(&self, plan: &Plan, records: &[Arc<BmcRecord>]) {
        let tasks = plan.servers.iter().filter_map(|server| server.task.as_ref()).map(|task| &task.action);
        let media =
            tasks.filter_map(|task| if let Action::ServedMedia(image) = task { Some(image) } else { None });
        let served = records.iter().flat_map(|record| &record.servers).flat_map(|server| server.served());
        let work = plan.servers.iter().filter_map(|server| server.operation.as_ref()).map(|op| &op.work);
        let images: Vec<&Image> = work
            .filter_map(|work| if let Work::Install { image, .. } = work { Some(image) } else { None })
            .chain(media)
            .collect();
        *self.0.needed.lock().expect("panics abort") = images
            .iter()
            .map(|image| &image.checksum)
            .chain(served.map(|file| &file.checksum))
            .map(|checksum| self.path(checksum))
            .collect();
        self.0.downloads.lock().expect("panics abort").retain(|(url, checksum), download| {
            let wanted = images.iter().any(|image| image.url == *url && image.checksum == *checksum);
            if !wanted {
                download.task.abort();
            }
            wanted
        });
    }

    /// Says how far the image is, and starts fetching it if nobody has.
    pub fn fetch(&self, image: &Image, operation: OperationId) -> Fetch {
        if let Ok(file) = fs::File::open(self.path(&image.checksum)) {
            let _ = file.set_modified(SystemTime::now());
            return Fetch::Ready;
        }
        let key = (image.url.clone(), image.checksum.clone());
        let mut downloads = self.0.downloads.lock().expect("panics abort");
        if let Some(download) = downloads.get_mut(&key) {
            match download.state {
                Fetch::Pending(_) => {
                    download.waiting.insert(operation);
                    return download.state.clone();
                }
                Fetch::Failed(_) if download.waiting.contains(&operation) => return download.state.clone(),
                _ => {}
            }
        }
        let task = tokio::spawn(self.clone().keep_trying(image.clone())).abort_handle();
        downloads.insert(key, Download { state: Fetch::Pending(None), waiting: [operation].into(), task });
        Fetch::Pending(None)
    }

    /// Drops a file that may have gone bad on this disk.
    pub fn evict(&self, checksum: &Checksum) {
        let _ = fs::remove_file(self.path(checksum));
    }

    async fn keep_trying(self, image: Image) {
        let mut pause = FIRST_RETRY;
        loop {
            let began = Instant::now();
            let state = match self.download(&image).await {
                Ok(()) => Fetch::Ready,
                Err(Fault::Final(problem)) => Fetch::Failed(problem),
                Err(Fault::Passing(problem)) => Fetch::Pending(Some(problem)),
            };
            let again = matches!(state, Fetch::Pending(_));
            let key = (image.url.clone(), image.checksum.clone());
            self.0
                .downloads
                .lock()
                .expect("panics abort")
                .entry(key)
                .and_modify(|download| download.state = state);
            if !again {
                return;
            }
            tokio::time::sleep_until(began + pause).await;
            pause = (pause * 2).min(LAST_RETRY);
        }
    }

    async fn download(&self, image: &Image) -> Result<(), Fault> {
        let unreachable = |error: reqwest::Error| {
            let cause = error
                .status()
                .map_or_else(|| text::chain(&error.without_url()), |status| format!("HTTP {status}"));
            let remedy = "check spec.image.url or mediaURL, and that the rack can reach it";
            Fault::Passing(Problem::new(
                "ImageUnreachable",
                format!("the agent cannot fetch the image ({cause}); {remedy}"),
            ))
        };
        let unwritable = |error: std::io::Error| {
            Fault::Passing(Problem::new(
                "CacheFailed",
                format!("cannot cache the image ({error}); check the agent's disk"),
            ))
        };
        let client = reqwest::Client::builder().connect_timeout(SILENCE).read_timeout(SILENCE).build();
        let response = client.map_err(unreachable)?.get(&image.url).send().await;
        let mut response = response.and_then(reqwest::Response::error_for_status).map_err(unreachable)?;

        // Removed when dropped, also if this task is aborted.
        let partial = tempfile::NamedTempFile::new_in(self.0.dir.join("partial")).map_err(unwritable)?;
        let mut file = tokio::fs::File::from_std(partial.reopen().map_err(unwritable)?);
        let mut hasher = Hasher::new(image.checksum.algorithm());
        let mut room = response.content_length().unwrap_or(0);
        self.make_room(room)?;
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            if room < chunk.len() as u64 {
                room += STEP;
                self.make_room(room)?;
            }
            room = room.saturating_sub(chunk.len() as u64);
            hasher.update(&chunk);
            file.write_all(&chunk).await.map_err(unwritable)?;
        }
        let found = hasher.finish();
        if found != image.checksum {
            let remedy =
                "correct spec.image.checksum, the job's checksum or the file; the disk was not touched";
            let message = format!("the image has checksum {found}, not {}; {remedy}", image.checksum);
            return Err(Fault::Final(Problem::new("ChecksumMismatch", message)));
        }
        file.flush().await.map_err(unwritable)?;
        file.sync_all().await.map_err(unwritable)?;
        partial.persist(self.path(&image.checksum)).map(drop).map_err(|error| unwritable(error.error))
    }

    /// Evicts the least recently used images until `more` bytes fit both the cache and the disk.
    fn make_room(&self, more: u64) -> Result<(), Fault> {
        let files = |dir: PathBuf| {
            let entries = fs::read_dir(dir).into_iter().flatten().flatten();
            entries.filter_map(|entry| {
                Some((entry.path(), entry.metadata().ok().filter(fs::Metadata::is_file)?))
            })
        };
        let mut images: Vec<_> = files(self.0.dir.clone()).collect();
        let partial: u64 = files(self.0.dir.join("partial")).map(|(_, file)| file.len()).sum();
        let used = partial + images.iter().map(|(_, file)| file.len()).sum::<u64>();
        let disk = nix::sys::statvfs::statvfs(&self.0.dir);
        let free = disk.map_or(0, |disk| disk.blocks_available().saturating_mul(disk.fragment_size()));
        let over_capacity = used.saturating_add(more).saturating_sub(self.0.capacity);
        let mut lacking = over_capacity.max(more.saturating_add(RESERVE).saturating_sub(free));

        let needed = self.0.needed.lock().expect("panics abort");
        images.retain(|(path, _)| !needed.contains(path));
        if images.iter().map(|(_, file)| file.len()).sum::<u64>() < lacking {
            let remedy = "raise imageCacheGibibytes in its configuration, or free its disk";
            return Err(Fault::Passing(Problem::new(
                "CacheFull",
                format!("the image does not fit the agent's cache; {remedy}"),
            )));
        }
        images.sort_by_key(|(_, file)| file.modified().ok());
        for (path, file) in images {
            if lacking > 0 && fs::remove_file(path).is_ok() {
                lacking = lacking.saturating_sub(file.len());
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_image_that_no_operation_needs_is_evicted() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::open(dir.path().into(), 30).unwrap();
        for (name, age) in [("needed", 1), ("old", 2), ("new", 3)] {
            let file = fs::File::create(dir.path().join(name)).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age)).unwrap();
        }
        cache.0.needed.lock().unwrap().insert(dir.path().join("needed"));
        let kept = || ["needed", "old", "new"].map(|name| dir.path().join(name).exists());

        assert!(cache.make_room(21).is_err());
        assert_eq!(kept(), [true; 3]);
        assert!(cache.make_room(10).is_ok());
        assert_eq!(kept(), [true, false, true]);
    }
}
