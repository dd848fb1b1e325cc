//! Fetches a firmware package from the coordinator, carrying on where the last attempt ended.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::{FileExt, MetadataExt},
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context, anyhow};
use rackwright_protocol::{
    codec::{Channel, VERSIONS},
    firmware::{self, FetchAnswer, Package},
    image::{Checksum, Hasher},
    report::Problem,
    text,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    task::spawn_blocking,
    time::{Instant, timeout},
};

use super::{Cache, Fault, Fetch, PARTIAL, SILENCE, Source, checksum_of, unwritable};

const BUFFER: usize = 1 << 20;
const MAX_ANSWER: usize = 16 << 10;
/// A disk can spoil a file without changing its time.
const TRUSTED_FOR: Duration = Duration::from_secs(600);

/// A file as it was when its hash was right.
pub struct Checked {
    looks: (u64, u64, Option<SystemTime>),
    at: Instant,
}

/// Asks the coordinator for a package's bytes.
pub async fn open(
    connection: Option<quinn::Connection>,
    request: firmware::Fetch,
) -> anyhow::Result<quinn::RecvStream> {
    let (mut write, mut read) = connection.context("there is no link")?.open_bi().await?;
    // Reports and consoles go first.
    write.set_priority(-2)?;
    let ask = async {
        let mut channel = Channel::negotiate(&mut read, &mut write, VERSIONS, MAX_ANSWER).await?;
        channel.sender.send(&request).await?;
        channel.receiver.receive::<FetchAnswer>().await
    };
    timeout(SILENCE, ask).await.context("no answer")??.map_err(|why| anyhow!(text::clean(&why, 300)))?;
    Ok(read)
}

impl Cache {
    fn partial(&self, checksum: &Checksum) -> PathBuf {
        self.0.dir.join(PARTIAL).join(checksum.hex())
    }

    /// How much of a package that is being fetched has arrived.
    pub fn percent(&self, package: &Package) -> u8 {
        let arrived = fs::metadata(self.partial(&checksum_of(package))).map_or(0, |part| part.len());
        (arrived.saturating_mul(100) / package.size.max(1)).min(100) as u8
    }

    /// Whether the cached file is still that package. One that is not is evicted.
    pub async fn verify(&self, package: &Package) -> bool {
        let checksum = checksum_of(package);
        let is_sound = self.check(self.path(&checksum), &checksum, package.size).await;
        if !is_sound {
            self.evict(&checksum);
        }
        is_sound
    }

    async fn check(&self, path: PathBuf, checksum: &Checksum, size: u64) -> bool {
        let mut checked = self.0.checked.lock().await;
        checked.retain(|_, checked| checked.at.elapsed() < TRUSTED_FOR);
        let Ok((metadata, file)) = File::open(path).and_then(|file| Ok((file.metadata()?, file))) else {
            return false;
        };
        let looks = (metadata.ino(), metadata.len(), metadata.modified().ok());
        if metadata.len() != size {
            return false;
        }
        if checked.get(checksum).is_some_and(|checked| checked.looks == looks) {
            return true;
        }
        let hasher = Hasher::new(checksum.algorithm());
        let is_sound =
            matches!(spawn_blocking(|| hash(file, hasher)).await, Ok(Ok(found)) if found == *checksum);
        checked.extend(is_sound.then(|| (checksum.clone(), Checked { looks, at: Instant::now() })));
        is_sound
    }

    pub(super) async fn download_package<R: AsyncRead + Unpin, F: Future<Output = anyhow::Result<R>>>(
        &self,
        checksum: &Checksum,
        size: u64,
        open: impl FnOnce(firmware::Fetch) -> F,
    ) -> Result<(), Fault> {
        let path = self.partial(checksum);
        let room = self.room_for(&path);
        room.make(size)?;
        let file =
            File::options().create(true).write(true).truncate(false).open(&path).map_err(unwritable)?;
        let (offset, file) = (file.metadata().map_err(unwritable)?.len(), Arc::new(file));
        let discard = |fault| {
            let _ = fs::remove_file(&path);
            fault
        };
        if offset < size {
            let sha256 = checksum.hex().parse().expect("a package's checksum is a SHA-256");
            let stream = open(firmware::Fetch { sha256, offset }).await.map_err(unavailable)?;
            let source = Source::Package { checksum: checksum.clone(), size };
            let flowing = || self.set_state(&source, Fetch::Pending(None));
            // What is on a disk that is full or failing is better gone.
            let received = receive(stream, &file, offset..size, flowing)
                .await
                .map_err(|error| discard(unwritable(error)))?;
            received.map_err(unavailable)?;
        }
        let synced = spawn_blocking(move || file.sync_all()).await.map_err(io::Error::other).flatten();
        synced.map_err(|error| discard(unwritable(error)))?;
        if self.check(path.clone(), checksum, size).await {
            return fs::rename(&path, self.path(checksum)).map_err(unwritable);
        }
        Err(discard(if offset > 0 {
            Fault::Passing(Problem::new(
                "PackageDamaged",
                "the part fetched earlier was damaged; starting anew",
            ))
        } else {
            let message =
                format!("the coordinator's file is not the {size} bytes with {checksum}; upload it again");
            Fault::Final(Problem::new("PackageCorrupt", message))
        }))
    }
}

/// The outer error is the disk's, the inner the stream's. All that arrived is written first.
async fn receive(
    mut stream: impl AsyncRead + Unpin,
    file: &Arc<File>,
    mut missing: std::ops::Range<u64>,
    flowing: impl Fn(),
) -> io::Result<anyhow::Result<()>> {
    let (mut buffer, mut outcome) = (Vec::with_capacity(BUFFER), Ok(()));
    while !missing.is_empty() && outcome.is_ok() {
        let wanted = (missing.end - missing.start).min(BUFFER as u64);
        let mut piece = (&mut stream).take(wanted);
        while piece.limit() > 0 && outcome.is_ok() {
            outcome = match timeout(SILENCE, piece.read_buf(&mut buffer)).await {
                Ok(Ok(1..)) => Ok(()),
                Ok(Ok(0)) => Err(anyhow!("its file ends early")),
                Ok(Err(_)) | Err(_) => Err(anyhow!("the transfer broke off")),
            };
        }
        // At its own offset, so that a write which outlives an aborted download does no harm.
        let (file, at) = (file.clone(), missing.start);
        buffer = spawn_blocking(move || file.write_all_at(&buffer, at).map(|()| buffer)).await??;
        missing.start += buffer.len() as u64;
        buffer.clear();
        if outcome.is_ok() {
            flowing();
        }
    }
    Ok(outcome)
}

pub fn hash(mut file: File, mut hasher: Hasher) -> io::Result<Checksum> {
    let mut buffer = vec![0; BUFFER];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finish()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

fn unavailable(cause: anyhow::Error) -> Fault {
    let message = format!(
        "the agent cannot fetch the package from the coordinator ({cause}); it keeps trying, so check the link and the package"
    );
    Fault::Passing(Problem::new("PackageUnavailable", message))
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::{OperationId, bmc::Fingerprint};

    use super::*;

    fn sample() -> (Vec<u8>, Package) {
        let bytes: Vec<u8> = (0..BUFFER * 2 + 99).map(|at| (at % 251) as u8).collect();
        let package =
            Package { sha256: Fingerprint::of(&bytes), size: bytes.len() as u64, filename: "a.bin".into() };
        (bytes, package)
    }

    /// One attempt at a coordinator that has `bytes`. Gives the offset asked for, and how it ended.
    async fn attempt(cache: &Cache, package: &Package, bytes: &[u8]) -> (Option<u64>, String) {
        let mut asked = None;
        let open = |request: firmware::Fetch| {
            std::future::ready(Ok(&bytes[*asked.insert(request.offset) as usize..]))
        };
        let end = match cache.download_package(&checksum_of(package), package.size, open).await {
            Ok(()) => "done".into(),
            Err(Fault::Passing(problem)) => problem.reason,
            Err(Fault::Final(problem)) => problem.reason + " for good",
        };
        (asked, end)
    }

    #[tokio::test]
    async fn a_cut_download_is_carried_on_after_a_restart_and_is_of_no_use_before() {
        let (dir, (bytes, package)) = (tempfile::tempdir().unwrap(), sample());
        let (cache, cut) = (Cache::open(dir.path().into(), 1 << 30).unwrap(), BUFFER + 7);
        assert_eq!(attempt(&cache, &package, &bytes[..cut]).await, (Some(0), "PackageUnavailable".into()));
        assert_eq!((cache.percent(&package), cache.verify(&package).await), (49, false));

        let cache = Cache::open(dir.path().into(), 1 << 30).unwrap();
        assert_eq!(attempt(&cache, &package, &bytes).await, (Some(cut as u64), "done".into()));
        assert_eq!(cache.fetch(&package, OperationId(1)), Fetch::Ready);
        assert!(fs::read(cache.path(&checksum_of(&package))).unwrap() == bytes);
    }

    #[tokio::test]
    async fn wrong_bytes_and_a_full_cache_leave_nothing() {
        let (dir, (mut bytes, package)) = (tempfile::tempdir().unwrap(), sample());
        let small = Cache::open(dir.path().into(), package.size - 1).unwrap();
        assert_eq!(attempt(&small, &package, &bytes).await, (None, "CacheFull".into()));

        let cache = Cache::open(dir.path().into(), 1 << 30).unwrap();
        bytes[3] ^= 1;
        attempt(&cache, &package, &bytes[..9]).await;
        assert_eq!(attempt(&cache, &package, &bytes).await, (Some(9), "PackageDamaged".into()));
        assert_eq!(attempt(&cache, &package, &bytes).await, (Some(0), "PackageCorrupt for good".into()));
        let checksum = checksum_of(&package);
        assert!(!cache.partial(&checksum).exists() && !cache.path(&checksum).exists());
    }

    #[tokio::test]
    async fn a_file_that_changes_in_the_cache_is_evicted() {
        let (dir, (bytes, package)) = (tempfile::tempdir().unwrap(), sample());
        let cache = Cache::open(dir.path().into(), 1 << 30).unwrap();
        attempt(&cache, &package, &bytes).await;
        assert!(cache.verify(&package).await);
        let path = cache.path(&checksum_of(&package));
        let file = File::options().write(true).open(&path).unwrap();
        file.write_all_at(b"rot", 5).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert!(!cache.verify(&package).await && !path.exists());
    }
}
