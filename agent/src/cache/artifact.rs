//! Fetches a file that has no checksum in the Plan, and keeps it under a name made from its URL.

use rackwright_protocol::{OperationId, bmc::Fingerprint, boot::Handover, image::Checksum, report::Problem};
use reqwest::{Response, StatusCode, header::CONTENT_TYPE};

use super::{
    Cache, Fault,
    image::get,
    sums::{self, Miss},
};

/// Of a configuration.
const MAX_TEXT: u64 = 256 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Artifact {
    /// Its name in the cache.
    pub key: Checksum,
    url: String,
    /// Its name, and the URL of a list that may have its checksum. A configuration has neither.
    listed: Option<(String, String)>,
}

impl Artifact {
    fn new(url: String, edition: &str, listed: Option<(String, String)>) -> Self {
        let key = Fingerprint::of(format!("{url}\n{edition}").as_bytes()).to_string();
        Self { key: Checksum::parse(&key).expect("a fingerprint prints as a SHA-256 does"), url, listed }
    }

    /// Those that the host fetches, by name.
    pub fn files(handover: &Handover) -> impl Iterator<Item = (&String, Self)> {
        let all = &handover.artifacts;
        all.names().map(|name| {
            let listed = Some((name.clone(), format!("{}{}", all.base, all.checksums)));
            (name, Self::new(format!("{}{name}", all.base), &all.edition, listed))
        })
    }

    /// It is fetched anew for each install, as people edit it in place.
    pub fn base_config(handover: &Handover, operation: OperationId) -> Option<Self> {
        Some(Self::new(handover.base_config.clone()?, &operation.to_string(), None))
    }

    /// `None` if the server has no list, which S3 says with 403, or the list lacks the file.
    async fn look_up(&self, name: &str, list: &str) -> Result<Option<Checksum>, Fault> {
        let failed = |error| self.fault(&super::image::cause(error));
        let response = get(list).await.map_err(failed)?;
        if [StatusCode::NOT_FOUND, StatusCode::FORBIDDEN].contains(&response.status()) {
            return Ok(None);
        }
        let list = sums::read(response.error_for_status().map_err(failed)?).await.map_err(failed)?;
        let flaw = match list.map(|list| sums::find(&list, name)) {
            None => "is larger than 1 MiB",
            Some(Err(Miss::Conflicting)) => "has different digests for it",
            Some(found) => return Ok(found.ok()),
        };
        let message =
            format!("the list of checksums beside {name} {flaw}; correct it. The disk was not touched");
        Err(Fault::Final(Problem::new("ChecksumNotFound", message)))
    }

    fn fault(&self, cause: &str) -> Fault {
        let (what, field) = self
            .listed
            .as_ref()
            .map_or(("the base configuration", "configURL"), |(name, _)| (name, "imageURL and version"));
        let remedy = format!("check the Cluster's {field}, and that the rack can reach it");
        Fault::Passing(Problem::new(
            "ImageUnreachable",
            format!("the agent cannot fetch {what} ({cause}); {remedy}"),
        ))
    }
}

impl Cache {
    pub(super) async fn download_artifact(&self, artifact: &Artifact) -> Result<(), Fault> {
        let failed = |error| artifact.fault(&super::image::cause(error));
        let checksum = match &artifact.listed {
            Some((name, list)) => artifact.look_up(name, list).await?,
            None => None,
        };
        let response = get(&artifact.url).await.and_then(Response::error_for_status).map_err(failed)?;
        // A captive portal or a catch-all page would otherwise be kept, and booted, for good.
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if artifact.listed.is_some() && kind.is_some_and(|kind| kind.starts_with("text/html")) {
            return Err(artifact.fault("the server sends a web page"));
        }
        let most = if artifact.listed.is_some() { u64::MAX } else { MAX_TEXT };
        let partial =
            self.receive(response, checksum.as_ref().unwrap_or(&artifact.key), most, failed).await?;
        if let Some((wanted, (name, _))) =
            checksum.filter(|wanted| *wanted != partial.checksum).zip(artifact.listed.as_ref())
        {
            let message = format!(
                "{name} has checksum {}, and the list beside it says {wanted}; copy it again. The disk was not touched",
                partial.checksum
            );
            return Err(Fault::Final(Problem::new("ChecksumMismatch", message)));
        }
        partial.keep_as(&self.path(&artifact.key)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_configuration_may_have_256_kib_and_a_checksum_file_1_mib() {
        rackwright_certs::install_provider();
        let dir = tempfile::tempdir().unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let files = axum::Router::new().fallback_service(tower_http::services::ServeDir::new(dir.path()));
        tokio::spawn(axum::serve(listener, files).into_future());
        let serve = |size: usize| {
            std::fs::write(dir.path().join(size.to_string()), "#".repeat(size)).unwrap();
            format!("http://{address}/{size}")
        };

        let cache = Cache::open(dir.path().join("cache"), 1 << 30).unwrap();
        cache.download_artifact(&Artifact::new(serve(256 << 10), "", None)).await.unwrap();
        let beyond = cache.download_artifact(&Artifact::new(serve((256 << 10) + 1), "", None)).await;
        assert!(matches!(&beyond, Err(Fault::Final(why)) if why.reason == "FileTooLarge"), "{beyond:?}");

        for (size, is_read) in [(1 << 20, true), ((1 << 20) + 1, false)] {
            let list = sums::read(get(&serve(size)).await.unwrap()).await.unwrap();
            assert_eq!(list.is_some(), is_read, "{size}");
        }
    }
}
