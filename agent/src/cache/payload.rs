//! Vets a downloaded image, and makes of it what the installer is served.
//!
//! Beside the file `DIGEST` lie `DIGEST.vetted`, which is written last and describes the payload, and for a
//! qcow2 `DIGEST.raw.zst`.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use rackwright_installer::image::{self, PrepareError, Scratch};
use rackwright_protocol::{
    image::{Algorithm, Checksum, Hasher, Image},
    report::Problem,
    text,
};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::{Cache, Fault, PARTIAL, image::STEP, package::hash, room::Room, unwritable};

const VETTED: &str = "vetted";
const CONVERTED: &str = "raw.zst";

/// What the installer is served and told.
pub struct Payload {
    pub path: PathBuf,
    pub checksum: Checksum,
    pub size: u64,
    /// The least disk that it needs, without the config drive.
    pub disk_bytes: u64,
}

/// One that cannot be read is made again.
#[derive(Serialize, Deserialize)]
struct Vetted {
    /// The checksum of the converted file, if there is one.
    converted: Option<Checksum>,
    size: u64,
    disk_bytes: u64,
}

/// Ends the work on a blocking thread when the task that waits for it is aborted.
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

impl Cache {
    /// There is one while [`Cache::installable`] says that the image is ready.
    pub fn payload(&self, image: &Image) -> Option<Payload> {
        let source = self.path(&image.checksum);
        let Vetted { converted, size, disk_bytes } =
            serde_json::from_slice(&fs::read(source.with_extension(VETTED)).ok()?).ok()?;
        let (path, checksum) = match converted {
            Some(checksum) => (source.with_extension(CONVERTED), checksum),
            None => (source, image.checksum.clone()),
        };
        (fs::metadata(&path).ok()?.len() == size).then_some(Payload { path, checksum, size, disk_bytes })
    }

    /// Evicts an image whose payload has gone bad on this disk. The word of one installer is not enough: its own
    /// link or memory may be at fault, while others are reading the file and the uplink is down.
    pub async fn recheck(self, image: Image) {
        let turn = self.0.vetting.clone().lock_owned().await;
        let check = move || {
            let (_turn, Payload { path, checksum, .. }) = (turn, self.payload(&image)?);
            (!is_intact(&path, &checksum)).then(|| self.evict(&image.checksum))
        };
        let _ = tokio::task::spawn_blocking(check).await;
    }

    pub(super) fn evict_payload(&self, checksum: &Checksum) {
        for extension in [VETTED, CONVERTED] {
            let _ = fs::remove_file(self.path(checksum).with_extension(extension));
        }
    }

    pub(super) async fn make_payload(&self, image: Image) -> Result<(), Fault> {
        if !self.path(&image.checksum).exists() {
            self.download_image(&image.url, &image.checksum).await?;
        }
        let turn = self.0.vetting.clone().lock_owned().await;
        // The same file may have come from another URL meanwhile.
        if self.payload(&image).is_some() {
            return Ok(());
        }
        let (cache, stop) = (self.clone(), StopOnDrop(Arc::default()));
        let stopped = stop.0.clone();
        let work = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            cache.vet(&image.checksum, &stopped)
        });
        work.await.map_err(|error| unwritable(error.into()))?
    }

    fn vet(&self, checksum: &Checksum, stop: &AtomicBool) -> Result<(), Fault> {
        let source = self.path(checksum);
        let file = File::open(&source).map_err(unwritable)?;
        self.evict_payload(checksum);
        let (mut scratch, mut output) =
            (self.draft(None)?, self.draft(Some(Hasher::new(Algorithm::Sha256)))?);
        let prepared = match image::prepare(&file, &mut scratch, &mut output, stop) {
            Ok(prepared) => Ok(prepared),
            Err(PrepareError::Unusable(error)) if !stop.load(Ordering::SeqCst) => Err(error),
            Err(error) => {
                let no_room = scratch.no_room.or(output.no_room);
                return Err(no_room.unwrap_or_else(|| unwritable(io::Error::other(error))));
            }
        };
        drop(scratch);

        // The installer compares a raw image with the user's checksum. A conversion and a refusal rest on
        // this disk alone, where the file may have lain for months.
        if !prepared.as_ref().is_ok_and(|prepared| !prepared.converted) && !is_intact(&source, checksum) {
            self.evict(checksum);
            let message = "the cached image was damaged and is fetched again; check the agent's disk";
            return Err(Fault::Passing(Problem::new("CacheFailed", message)));
        }
        let prepared = prepared.map_err(|error| {
            Fault::Final(Problem::new(
                "ImageUnusable",
                format!("{}. The disk was not touched", text::chain(&error)),
            ))
        })?;

        let (converted, size) = if prepared.converted {
            let made = (output.hasher.take().map(Hasher::finish), output.size);
            output.keep_as(source.with_extension(CONVERTED))?;
            made
        } else {
            (None, file.metadata().map_err(unwritable)?.len())
        };
        let vetted = Vetted { converted, size, disk_bytes: prepared.disk_bytes };
        let json = serde_json::to_vec(&vetted).expect("numbers and text are JSON");
        // A part of it is no JSON.
        let written = File::create(source.with_extension(VETTED));
        written.and_then(|mut file| file.write_all(&json).and_then(|()| file.sync_all())).map_err(unwritable)
    }

    fn draft(&self, hasher: Option<Hasher>) -> Result<Draft<'_>, Fault> {
        let file = NamedTempFile::new_in(self.0.dir.join(PARTIAL)).map_err(unwritable)?;
        Ok(Draft { room: self.room_for(file.path()), file, hasher, size: 0, promised: 0, no_room: None })
    }
}

/// One that cannot be read is not.
fn is_intact(path: &Path, checksum: &Checksum) -> bool {
    let found = File::open(path).and_then(|file| hash(file, Hasher::new(checksum.algorithm())));
    found.is_ok_and(|found| found == *checksum)
}

/// A file that makes room for itself as it grows. It is removed when dropped.
struct Draft<'a> {
    file: NamedTempFile,
    room: Room<'a>,
    hasher: Option<Hasher>,
    size: u64,
    promised: u64,
    no_room: Option<Fault>,
}

impl Draft<'_> {
    fn keep_as(self, path: PathBuf) -> Result<(), Fault> {
        self.file.as_file().sync_all().map_err(unwritable)?;
        self.file.persist(path).map(drop).map_err(|error| unwritable(error.error))
    }
}

impl Write for Draft<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.size += bytes.len() as u64;
        if self.size > self.promised {
            self.promised = self.size + STEP;
            self.room.make(self.promised).map_err(|fault| {
                self.no_room = Some(fault);
                io::ErrorKind::StorageFull
            })?;
        }
        self.hasher.iter_mut().for_each(|hasher| hasher.update(bytes));
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Scratch for Draft<'_> {
    fn file(&self) -> &File {
        self.file.as_file()
    }
}
