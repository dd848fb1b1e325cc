//! Moves files to and from the coordinator.

use std::{
    fs::{File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use rackwright_api::rpc::common::PackageData;
use rackwright_protocol::image::{Algorithm, Checksum, Hasher};
use reqwest::{Body, Method, StatusCode, header};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::time::timeout;
use tokio_util::io::ReaderStream;

use super::wait::byte_bar;
use crate::api::{self, Api};

const PIECE: usize = 512 << 10;
const STALL: Duration = Duration::from_secs(60);

/// A file to upload.
pub struct Source {
    file: File,
    pub size: u64,
    pub checksum: Checksum,
}

#[derive(Serialize, Deserialize)]
pub struct Stored {
    pub name: String,
    pub sha256: String,
}

impl Source {
    /// Without a checksum it reads the file once to make one.
    pub fn open(path: &Path, checksum: Option<Checksum>) -> Result<Self> {
        let open = || {
            // Opening a named pipe would wait for its writer.
            let found = path.metadata()?;
            ensure!(found.is_file(), "it is no regular file");
            ensure!(found.len() > 0, "it is empty");
            let checksum = checksum.map_or_else(|| digest(File::open(path)?, found.len()), Ok)?;
            Ok(Self { file: File::open(path)?, size: found.len(), checksum })
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    pub async fn upload(self, api: &Api, id: &str) -> Result<Stored> {
        let bar = byte_bar(self.size, "uploading");
        let shown = bar.clone();
        let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(self.file), PIECE);
        let body = Body::wrap_stream(chunks.inspect_ok(move |chunk| shown.inc(chunk.len() as u64)));
        let request = api.request(Method::PUT, &["transfers", id])?.header(header::CONTENT_LENGTH, self.size);
        let response = api::send(request.body(body), StatusCode::OK).await;
        bar.finish_and_clear();
        Ok(response?.json().await?)
    }
}

fn digest(mut file: File, size: u64) -> io::Result<Checksum> {
    let (bar, mut hasher, mut piece) =
        (byte_bar(size, "hashing"), Hasher::new(Algorithm::Sha256), vec![0; PIECE]);
    loop {
        match io::Read::read(&mut file, &mut piece)? {
            0 => return Ok(hasher.finish()),
            length => {
                hasher.update(&piece[..length]);
                bar.inc(length as u64);
            }
        }
    }
}

/// A file beside `path` that goes when it is dropped.
pub fn draft(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    tempfile::Builder::new().prefix(".lcmctl-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// Succeeds only if `file` then durably holds what `data` describes.
pub async fn download(api: &Api, id: &str, data: &PackageData, mut file: &File) -> Result<()> {
    let (expected, size) = (Checksum::parse(&data.checksum)?, u64::try_from(data.size)?);
    let asking = api::send(api.request(Method::GET, &["transfers", id])?, StatusCode::OK);
    let mut response = timeout(STALL, asking).await.context("the coordinator does not answer")??;
    let (bar, mut hasher, mut length) = (byte_bar(size, "downloading"), Hasher::new(expected.algorithm()), 0);
    let cut = "the download broke off; try again, and see `lcmctl package list` for a damaged file";
    while let Some(chunk) = timeout(STALL, response.chunk()).await.context(cut)?.context(cut)? {
        length += chunk.len() as u64;
        ensure!(length <= size, "the coordinator sent more than the {size} bytes that it announced");
        hasher.update(&chunk);
        file.write_all(&chunk).context("cannot write the file")?;
        bar.set_position(length);
    }
    let found = hasher.finish();
    ensure!(found == expected, "the download has the checksum {found}, not {expected}; try again");
    file.sync_all().context("cannot write the file")
}
