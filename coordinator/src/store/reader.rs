//! The way out of the store.

use std::{fs::File, os::unix::fs::FileExt, sync::Arc};

use bytes::Bytes;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use object_store::{GetOptions, GetRange, GetResultPayload, ObjectStoreExt};
use rackwright_protocol::{bmc::Fingerprint, image::Algorithm};
use sha2::{Digest, Sha256};

use super::{
    BLOBS, Error, PIECE, Store,
    writer::{as_checksum, checksum_of},
};

type Chunks = BoxStream<'static, Result<Bytes, Error>>;

impl Store {
    /// The bytes from `offset` on, in chunks of under a MiB. Read from the start they are verified, and
    /// an error takes the place of a damaged file's last chunk.
    pub async fn read(&self, sha256: Fingerprint, offset: u64) -> Result<Chunks, Error> {
        let size = self.require(sha256).await?;
        if offset > size {
            return Err(Error::BeyondEnd { offset, size });
        } else if size == 0 {
            return Err(self.condemn(sha256));
        } else if offset == size {
            return Ok(stream::empty().boxed());
        }
        let options = GetOptions::new().with_range((offset > 0).then_some(GetRange::Offset(offset)));
        let found = self.objects().await?.get_opts(&self.path(BLOBS, sha256), options).await;
        let store = self.clone();
        let chunks = match found.map_err(|error| self.failed(error))?.payload {
            GetResultPayload::File(file, _) => store.pieces(file, offset, size),
            GetResultPayload::Stream(chunks) => chunks.map_err(move |error| store.failed(error)).boxed(),
        };
        if offset > 0 {
            return Ok(chunks);
        }
        let (store, mut hasher, mut left) = (self.clone(), Sha256::new(), size);
        let verify = move |chunk: Result<Bytes, Error>| {
            let chunk = chunk?;
            hasher.update(&chunk);
            left = left.saturating_sub(chunk.len() as u64);
            if left == 0 && hasher.clone().finalize()[..] != sha256.0 {
                return Err(store.condemn(sha256));
            }
            Ok(chunk)
        };
        Ok(chunks.map(verify).boxed())
    }

    /// Verified, for a reader that blocks or seeks. From a bucket it is a copy that goes when it is closed.
    pub async fn open(&self, sha256: Fingerprint) -> Result<File, Error> {
        let size = self.require(sha256).await?;
        if self.0.bucket.is_none() {
            let found = self.objects().await?.get(&self.path(BLOBS, sha256)).await;
            if let GetResultPayload::File(file, _) = found.map_err(|error| self.failed(error))?.payload {
                let hashed = self.blocking(move |_| Ok((checksum_of(&file, Algorithm::Sha256)?, file)));
                let (found, file) = hashed.await?;
                return if found == as_checksum(sha256) { Ok(file) } else { Err(self.condemn(sha256)) };
            }
        }
        let (mut copy, mut chunks) = (self.begin(Some(size)).await?, self.read(sha256, 0).await?);
        while let Some(chunk) = chunks.try_next().await? {
            copy.write(&chunk).await?;
        }
        copy.verify(Some(&as_checksum(sha256)), Some(size)).await?.open()
    }

    async fn require(&self, sha256: Fingerprint) -> Result<u64, Error> {
        self.size(sha256).await?.ok_or_else(|| {
            self.0.changed.notify_one();
            if self.is_damaged(sha256) { Error::Damaged(sha256) } else { Error::Missing(sha256) }
        })
    }

    /// It is not deleted, since the fault may have been in the reading.
    fn condemn(&self, sha256: Fingerprint) -> Error {
        self.0.damaged.lock().expect("panics abort").insert(sha256);
        self.0.changed.notify_one();
        Error::Damaged(sha256)
    }

    /// object_store's own stream changes threads for every 8 KiB.
    fn pieces(self, file: File, offset: u64, size: u64) -> Chunks {
        let file = Arc::new(file);
        let read = move |at: u64| {
            let (file, mut piece) = (file.clone(), vec![0; (size - at).min(PIECE as u64) as usize]);
            self.blocking(move |_| file.read_exact_at(&mut piece, at).map(|()| piece.into()))
        };
        stream::iter((offset..size).step_by(PIECE)).map(read).buffered(2).boxed()
    }
}
