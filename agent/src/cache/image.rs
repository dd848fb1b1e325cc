//! Fetches an image by HTTP.

use rackwright_protocol::{
    image::{Checksum, Hasher},
    report::Problem,
    text,
};
use tokio::io::AsyncWriteExt;

use super::{Cache, Fault, PARTIAL, SILENCE, unwritable};

/// Room is made in steps of this much where the server gives no length.
const STEP: u64 = 64 << 20;

impl Cache {
    pub(super) async fn download_image(&self, url: &str, checksum: &Checksum) -> Result<(), Fault> {
        let client = reqwest::Client::builder().connect_timeout(SILENCE).read_timeout(SILENCE).build();
        let response = client.map_err(unreachable)?.get(url).send().await;
        let mut response = response.and_then(reqwest::Response::error_for_status).map_err(unreachable)?;

        // Removed when dropped, also if this task is aborted.
        let partial = tempfile::NamedTempFile::new_in(self.0.dir.join(PARTIAL)).map_err(unwritable)?;
        let mut file = tokio::fs::File::from_std(partial.reopen().map_err(unwritable)?);
        let mut hasher = Hasher::new(checksum.algorithm());
        let (mut size, mut promised) = (0, response.content_length().unwrap_or(0));
        let room = self.room_for(partial.path());
        room.make(promised)?;
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            size += chunk.len() as u64;
            if size > promised {
                promised = size + STEP;
                room.make(promised)?;
            }
            hasher.update(&chunk);
            file.write_all(&chunk).await.map_err(unwritable)?;
        }
        let found = hasher.finish();
        if found != *checksum {
            let remedy =
                "correct spec.image.checksum, the job's checksum or the file; the disk was not touched";
            let message = format!("the image has checksum {found}, not {checksum}; {remedy}");
            return Err(Fault::Final(Problem::new("ChecksumMismatch", message)));
        }
        file.flush().await.map_err(unwritable)?;
        file.sync_all().await.map_err(unwritable)?;
        partial.persist(self.path(checksum)).map(drop).map_err(|error| unwritable(error.error))
    }
}

fn unreachable(error: reqwest::Error) -> Fault {
    let cause =
        error.status().map_or_else(|| text::chain(&error.without_url()), |status| format!("HTTP {status}"));
    let remedy = "check spec.image.url or mediaURL, and that the rack can reach it";
    Fault::Passing(Problem::new(
        "ImageUnreachable",
        format!("the agent cannot fetch the image ({cause}); {remedy}"),
    ))
}
