//! The way into the store.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::FileExt,
};

use futures::{FutureExt, future::BoxFuture};
use object_store::{ObjectStoreExt, path::Path};
use rackwright_protocol::{
    bmc::Fingerprint,
    firmware::MAX_PACKAGE_BYTES,
    image::{Algorithm, Checksum, Hasher},
};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tokio::sync::OwnedSemaphorePermit;

use super::{BLOBS, Blob, Error, INCOMING, PIECE, Store};

/// One sync of a whole package would hold up an etcd on the same disk for seconds.
const SYNC_EVERY: u64 = 64 << 20;

/// A file on its way in. Dropping it leaves nothing behind.
pub struct Writer {
    store: Store,
    size: u64,
    filling: Vec<u8>,
    /// The piece before is written while the next one fills. `None` after a failure.
    spool: Option<BoxFuture<'static, Result<Spool, Error>>>,
    place: OwnedSemaphorePermit,
}

struct Spool {
    file: NamedTempFile,
    hasher: Sha256,
    unsynced: u64,
    piece: Vec<u8>,
}

/// A whole and verified file that is not stored yet. Dropping it leaves nothing behind.
pub struct Draft {
    store: Store,
    file: NamedTempFile,
    pub blob: Blob,
    _place: OwnedSemaphorePermit,
}

impl Store {
    /// With the size, a file that cannot fit is refused at once.
    pub async fn begin(&self, size: Option<u64>) -> Result<Writer, Error> {
        let size = size.unwrap_or(0);
        if size > MAX_PACKAGE_BYTES {
            return Err(Error::TooLarge);
        }
        let place = self.0.writers.clone().try_acquire_owned().map_err(|_| Error::Busy)?;
        let create = self.blocking(move |store| {
            let incoming = store.0.folder.join(INCOMING);
            fs::create_dir_all(&incoming)?;
            store.sweep_incoming();
            let _no_sweep = store.0.incoming.lock().expect("panics abort");
            let file = NamedTempFile::with_prefix_in("part-", incoming)?;
            file.as_file().lock()?;
            store.check_room(file.as_file(), size)?;
            Ok(file)
        });
        let spool = Spool { file: create.await?, hasher: Sha256::new(), unsynced: 0, piece: Vec::new() };
        let spool = Some(std::future::ready(Ok(spool)).boxed());
        Ok(Writer { store: self.clone(), size: 0, filling: Vec::new(), spool, place })
    }

    /// Removes what a crash has left. A living writer, of any process, holds its file's lock.
    pub(super) fn sweep_incoming(&self) {
        let _no_newcomer = self.0.incoming.lock().expect("panics abort");
        for entry in fs::read_dir(self.0.folder.join(INCOMING)).into_iter().flatten().flatten() {
            let is_ours = entry.file_name().as_encoded_bytes().starts_with(b"part-");
            if is_ours
                && File::options().write(true).open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn check_room(&self, file: &File, more: u64) -> io::Result<()> {
        let disk = nix::sys::statvfs::fstatvfs(file)?;
        let free = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
        if free < u128::from(self.0.reserve) + u128::from(more) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(())
    }
}

impl Writer {
    /// After an error, or if the future is dropped, the file cannot be finished.
    pub async fn write(&mut self, mut chunk: &[u8]) -> Result<(), Error> {
        self.size += chunk.len() as u64;
        if self.size > MAX_PACKAGE_BYTES {
            self.spool = None;
            return Err(Error::TooLarge);
        }
        while !chunk.is_empty() {
            self.filling.reserve_exact(PIECE - self.filling.len());
            let (now, later) = chunk.split_at(chunk.len().min(PIECE - self.filling.len()));
            self.filling.extend_from_slice(now);
            chunk = later;
            if self.filling.len() == PIECE {
                self.hand_over().await?;
            }
        }
        Ok(())
    }

    #[cfg(test)]
    pub async fn finish(self, checksum: Option<&Checksum>, size: Option<u64>) -> Result<Blob, Error> {
        self.verify(checksum, size).await?.commit().await
    }

    /// Ends the file and checks it. The caller may look into the draft before it commits it.
    pub async fn verify(mut self, checksum: Option<&Checksum>, size: Option<u64>) -> Result<Draft, Error> {
        self.hand_over().await?;
        let Spool { file, hasher, .. } = self.take_spool().await?;
        match size {
            Some(expected) if expected != self.size => {
                return Err(Error::WrongSize { expected, found: self.size });
            }
            _ if self.size == 0 => return Err(Error::Empty),
            _ => {}
        }
        let blob = Blob { sha256: Fingerprint(hasher.finalize().into()), size: self.size };
        let draft = Draft { store: self.store, file, blob, _place: self.place };
        if let Some(expected) = checksum {
            let found = match expected.algorithm() {
                Algorithm::Sha256 => as_checksum(blob.sha256),
                other => {
                    let file = draft.open()?;
                    draft.store.blocking(move |_| checksum_of(&file, other)).await?
                }
            };
            if found != *expected {
                return Err(Error::WrongChecksum { expected: expected.clone(), found });
            }
        }
        Ok(draft)
    }

    async fn hand_over(&mut self) -> Result<(), Error> {
        let mut spool = self.take_spool().await?;
        std::mem::swap(&mut spool.piece, &mut self.filling);
        self.filling.clear();
        let written = self.store.blocking(move |store| {
            store.check_room(spool.file.as_file(), spool.piece.len() as u64)?;
            spool.file.as_file().write_all(&spool.piece)?;
            spool.hasher.update(&spool.piece);
            spool.unsynced += spool.piece.len() as u64;
            if spool.unsynced >= SYNC_EVERY {
                spool.file.as_file().sync_data()?;
                spool.unsynced = 0;
            }
            Ok(spool)
        });
        self.spool = Some(written.boxed());
        Ok(())
    }

    async fn take_spool(&mut self) -> Result<Spool, Error> {
        let broken = || Error::folder(&self.store.0.folder, "an earlier write failed");
        self.spool.take().ok_or_else(broken)?.await
    }
}

impl Draft {
    /// The file stays readable after the draft is gone.
    pub fn open(&self) -> Result<File, Error> {
        File::open(self.file.path()).map_err(|error| self.store.unusable(error))
    }

    /// It is durable when this returns. It replaces any file of the same digest, which mends a damaged one.
    pub async fn commit(self) -> Result<Blob, Error> {
        let (store, file, blob) = (&self.store, self.open()?, self.blob);
        if let Some(bucket) = &store.0.bucket {
            store.upload(bucket, file, blob).await?;
        } else {
            store.blocking(move |_| file.sync_all()).await?;
            let name = self.file.path().file_name().unwrap_or_default().to_string_lossy();
            let (from, to) = (Path::from(INCOMING).join(&*name), store.path(BLOBS, blob.sha256));
            store.objects().await?.rename(&from, &to).await.map_err(|error| store.failed(error))?;
        }
        store.0.damaged.lock().expect("panics abort").remove(&blob.sha256);
        store.0.changed.notify_one();
        Ok(blob)
    }
}

pub(super) fn as_checksum(sha256: Fingerprint) -> Checksum {
    Checksum::parse(&sha256.to_string()).expect("it has 64 hex digits")
}

pub(super) fn checksum_of(file: &File, algorithm: Algorithm) -> io::Result<Checksum> {
    let (mut hasher, mut piece, mut at) = (Hasher::new(algorithm), vec![0; PIECE], 0);
    loop {
        let length = file.read_at(&mut piece, at)?;
        if length == 0 {
            return Ok(hasher.finish());
        }
        hasher.update(&piece[..length]);
        at += length as u64;
    }
}
