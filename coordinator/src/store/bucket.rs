//! What differs when the store is an S3 bucket.

use std::{fmt, fs::File, os::unix::fs::FileExt, str::FromStr, sync::Arc, time::Duration};

use anyhow::{Context as _, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{
    ClientConfigKey, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key},
    multipart::MultipartStore,
    path::Path,
};
use rackwright_protocol::{UnixTime, bmc::Fingerprint};
use tokio::sync::Semaphore;

use super::{BLOBS, Blob, Error, Store};

/// The least that S3 takes.
pub(super) const PART: u64 = 5 << 20;
/// In memory at once, for all uploads together.
const PARTS_AT_ONCE: usize = 2;
/// Notes of the multipart uploads that are under way, named `DIGEST.RANDOM` and holding their ids.
/// Their parts are in no listing of objects, and S3 keeps them until it is told otherwise.
pub(super) const UPLOADS: &str = "uploads";
/// No living upload is older.
const UPLOAD_SECONDS: u64 = 24 * 3600;

/// `s3://BUCKET/PREFIX`.
#[derive(Clone, Debug)]
pub struct Address {
    name: String,
    pub(super) prefix: Path,
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const HOW: &str = "write s3://BUCKET or s3://BUCKET/PREFIX; a folder goes in --firmware-dir";
        let rest = text.trim().strip_prefix("s3://").ok_or(HOW)?;
        let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        {
            return Err(HOW);
        }
        Ok(Self { name: name.into(), prefix: Path::parse(prefix).map_err(|_| HOW)? })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "s3://{}/{}", self.name, self.prefix)
    }
}

pub(super) struct Bucket {
    pub address: Address,
    pub client: AmazonS3,
    parts: Semaphore,
}

impl Bucket {
    pub fn from_environment(address: &Address) -> anyhow::Result<Self> {
        Self::new(address, AmazonS3Builder::from_env())
    }

    pub fn new(address: &Address, builder: AmazonS3Builder) -> anyhow::Result<Self> {
        // Left to itself the client would ask EC2's metadata address, which elsewhere may be anybody's.
        let has = |key| builder.get_config_value(&key).is_some();
        ensure!(
            has(Key::AccessKeyId)
                || has(Key::WebIdentityTokenFile) && has(Key::RoleArn)
                || has(Key::ContainerCredentialsRelativeUri)
                || has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile)
                || has(Key::MetadataEndpoint),
            "--firmware-store needs credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        );
        let retry =
            RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(60), ..Default::default() };
        let client = builder
            .with_bucket_name(&address.name)
            // Only an endpoint that is written with http:// uses it.
            .with_allow_http(true)
            // The first covers a whole download, which goes at the pace of a rack's uplink.
            .with_config(Key::Client(ClientConfigKey::Timeout), "24h")
            .with_config(Key::Client(ClientConfigKey::ReadTimeout), "120s")
            .with_retry(retry)
            .build()
            .context("cannot use --firmware-store; check the AWS_* variables")?;
        Ok(Self { address: address.clone(), client, parts: Semaphore::new(PARTS_AT_ONCE) })
    }
}

impl Store {
    /// S3 shows the object only once it is whole.
    pub(super) async fn upload(&self, bucket: &Bucket, file: File, blob: Blob) -> Result<(), Error> {
        let (client, path, file) = (&bucket.client, &self.path(BLOBS, blob.sha256), &Arc::new(file));
        let failed = |error| self.failed(error);
        let part = |number: u64| async move {
            let room = bucket.parts.acquire().await.expect("it is never closed");
            let (file, at) = (file.clone(), number * PART);
            let mut part = vec![0; PART.min(blob.size - at) as usize];
            let part = self.blocking(move |_| file.read_exact_at(&mut part, at).map(|()| part)).await?;
            Ok::<_, Error>((PutPayload::from(part), room))
        };
        if blob.size <= PART {
            let (whole, _room) = part(0).await?;
            return client.put(path, whole).await.map(drop).map_err(failed);
        }

        let id = &client.create_multipart(path).await.map_err(failed)?;
        let note = self.section(UPLOADS).join(format!("{}.{:016x}", blob.sha256, rand::random::<u64>()));
        let send = |number: u64| async move {
            let (part, _room) = part(number).await?;
            client.put_part(path, id, number as usize, part).await.map_err(failed)
        };
        let sent = async {
            client.put(&note, id.clone().into()).await.map_err(failed)?;
            let parts = stream::iter(0..blob.size.div_ceil(PART)).map(send).buffered(PARTS_AT_ONCE);
            client.complete_multipart(path, id, parts.try_collect().await?).await.map_err(failed)
        }
        .await;
        if sent.is_ok() || client.abort_multipart(path, id).await.is_ok() {
            let _ = client.delete(&note).await;
        }
        sent.map(drop)
    }

    /// Ends the uploads that a crash or a dropped future has left.
    pub(super) async fn sweep_uploads(&self, bucket: &Bucket, now: UnixTime) -> object_store::Result<()> {
        let notes: Vec<ObjectMeta> = bucket.client.list(Some(&self.section(UPLOADS))).try_collect().await?;
        for note in notes.iter().filter(|note| super::collect::age(note, now) > UPLOAD_SECONDS) {
            let name = note.location.filename().and_then(|name| name.split_once('.'));
            let Some(sha256) = name.and_then(|(digest, _)| digest.parse::<Fingerprint>().ok()) else {
                continue;
            };
            let id = String::from_utf8_lossy(&bucket.client.get(&note.location).await?.bytes().await?)
                .into_owned();
            match bucket.client.abort_multipart(&self.path(BLOBS, sha256), &id).await {
                Ok(()) | Err(object_store::Error::NotFound { .. }) => {
                    bucket.client.delete(&note.location).await?
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
