//! Removes what nothing has referred to for a long time.
//!
//! An empty object `unused/DIGEST` dates the moment that a file was first found without a use. The
//! file's own age would not do: after a restore of etcd, an old file loses its use in an instant.

use std::time::Duration;

use object_store::{ObjectMeta, ObjectStoreExt, PutPayload};
use rackwright_protocol::{UnixTime, bmc::Fingerprint};

use super::{BLOBS, Error, Store};

const UNUSED: &str = "unused";

impl Store {
    /// Clears away the litter of crashes, which is safe at any time.
    pub async fn sweep(&self, now: UnixTime) -> Result<(), Error> {
        self.blocking(|store| {
            store.sweep_incoming();
            Ok(())
        })
        .await?;
        let Some(bucket) = &self.0.bucket else { return Ok(()) };
        self.sweep_uploads(bucket, now).await.map_err(|error| self.failed(error))
    }

    /// `is_used` is asked just before each step. Where it does not know, nothing changes.
    pub async fn collect(
        &self,
        is_used: impl Fn(Fingerprint) -> Option<bool>,
        grace: Duration,
        now: UnixTime,
    ) -> Result<(), Error> {
        let (objects, failed) = (self.objects().await?, |error| self.failed(error));
        let (blobs, marks) = (self.list(BLOBS).await?, self.list(UNUSED).await?);
        for (sha256, mark) in &marks {
            if !blobs.contains_key(sha256) {
                objects.delete(&mark.location).await.map_err(failed)?;
            }
        }
        for (sha256, blob) in blobs {
            let is_old = |meta: &ObjectMeta| age(meta, now) >= grace.as_secs();
            match (is_used(sha256), marks.get(&sha256)) {
                (Some(true), Some(mark)) => objects.delete(&mark.location).await.map_err(failed)?,
                (Some(false), None) => {
                    objects.put(&self.path(UNUSED, sha256), PutPayload::new()).await.map_err(failed)?;
                }
                // It may have been uploaded again since the listing, for an object that is yet to come.
                (Some(false), Some(mark))
                    if is_old(mark) && is_old(&objects.head(&blob.location).await.map_err(failed)?) =>
                {
                    objects.delete(&blob.location).await.map_err(failed)?;
                    objects.delete(&mark.location).await.map_err(failed)?;
                    tracing::info!(%sha256, size = blob.size, "removed an unused file from the firmware store");
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// In seconds.
pub(super) fn age(meta: &ObjectMeta, now: UnixTime) -> u64 {
    now.saturating_sub(meta.last_modified.timestamp().try_into().unwrap_or(0))
}
