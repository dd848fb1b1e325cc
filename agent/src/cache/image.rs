//! Fetches an image by HTTP.

use std::path::Path;

use rackwright_protocol::{
    image::{Checksum, Hasher},
    report::Problem,
    text,
};
use reqwest::Response;
use tempfile::NamedTempFile;
use tokio::{fs::File, io::AsyncWriteExt};

use super::{Cache, Fault, PARTIAL, SILENCE, room::Room, unwritable};

/// Room is made in steps of this much where the server gives no length.
pub const STEP: u64 = 64 << 20;

/// A whole download. It is removed when dropped, also if its task is aborted.
pub struct Partial<'a> {
    pub checksum: Checksum,
    name: NamedTempFile,
    file: File,
    _room: Room<'a>,
}

impl Partial<'_> {
    pub async fn keep_as(mut self, path: &Path) -> Result<(), Fault> {
        self.file.flush().await.map_err(unwritable)?;
        self.file.sync_all().await.map_err(unwritable)?;
        self.name.persist(path).map(drop).map_err(|error| unwritable(error.error))
    }
}

pub async fn get(url: &str) -> reqwest::Result<Response> {
    reqwest::Client::builder().connect_timeout(SILENCE).read_timeout(SILENCE).build()?.get(url).send().await
}

impl Cache {
    pub(super) async fn download_image(&self, url: &str, checksum: &Checksum) -> Result<(), Fault> {
        let response = get(url).await.and_then(Response::error_for_status).map_err(unreachable)?;
        let partial = self.receive(response, checksum, u64::MAX, unreachable).await?;
        if partial.checksum != *checksum {
            let remedy =
                "correct spec.image.checksum, the job's checksum or the file; the disk was not touched";
            let message = format!("the image has checksum {}, not {checksum}; {remedy}", partial.checksum);
            return Err(Fault::Final(Problem::new("ChecksumMismatch", message)));
        }
        partial.keep_as(&self.path(checksum)).await
    }

    /// Takes at most `most` bytes, and hashes them as `like` was.
    pub(super) async fn receive(
        &self,
        mut response: Response,
        like: &Checksum,
        most: u64,
        failed: impl Fn(reqwest::Error) -> Fault,
    ) -> Result<Partial<'_>, Fault> {
        let name = NamedTempFile::new_in(self.0.dir.join(PARTIAL)).map_err(unwritable)?;
        let mut file = File::from_std(name.reopen().map_err(unwritable)?);
        let mut hasher = Hasher::new(like.algorithm());
        let (mut size, mut promised) = (0, response.content_length().unwrap_or(0).min(most));
        let room = self.room_for(name.path());
        room.make(promised)?;
        while let Some(chunk) = response.chunk().await.map_err(&failed)? {
            size += chunk.len() as u64;
            if size > most {
                let message = format!("a file that may hold {} KiB is larger; check its URL", most >> 10);
                return Err(Fault::Final(Problem::new("FileTooLarge", message)));
            }
            if size > promised {
                promised = (size + STEP).min(most);
                room.make(promised)?;
            }
            hasher.update(&chunk);
            file.write_all(&chunk).await.map_err(unwritable)?;
        }
        Ok(Partial { checksum: hasher.finish(), name, file, _room: room })
    }
}

/// Without the URL, which may hold a password.
pub fn cause(error: reqwest::Error) -> String {
    error.status().map_or_else(|| text::chain(&error.without_url()), |status| format!("HTTP {status}"))
}

fn unreachable(error: reqwest::Error) -> Fault {
    let remedy = "check spec.image.url or mediaURL, and that the rack can reach it";
    let message = format!("the agent cannot fetch the image ({}); {remedy}", cause(error));
    Fault::Passing(Problem::new("ImageUnreachable", message))
}
