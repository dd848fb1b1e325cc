//! Fetches a file that has no checksum in the Plan, and keeps it under a name made from its URL.

use rackwright_protocol::{
    OperationId, bmc::Fingerprint, boot::Handover, image::Checksum, report::Problem, text,
};
use reqwest::{Response, StatusCode, header::CONTENT_TYPE};

use super::{Cache, Fault, image::get};

/// Of a list of checksums, and of a configuration.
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

/// The checksum of `name` in what `sha512sum` or its kin printed.
fn listed_in(list: &str, name: &str) -> Option<Checksum> {
    list.lines().find_map(|line| {
        let (checksum, path) = line.trim().split_once(char::is_whitespace)?;
        let is_it = path.trim_start().trim_start_matches('*').rsplit('/').next() == Some(name);
        Checksum::parse(checksum).ok().filter(|_| is_it)
    })
}

impl Cache {
    pub(super) async fn download_artifact(&self, artifact: &Artifact) -> Result<(), Fault> {
        let failed = |error| artifact.fault(&super::image::cause(error));
        let checksum = match &artifact.listed {
            Some((name, list)) => {
                read_list(list).await.map_err(failed)?.and_then(|list| listed_in(&list, name))
            }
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

/// `None` if the server has none. S3 says so with 403.
async fn read_list(url: &str) -> reqwest::Result<Option<String>> {
    let response = get(url).await?;
    if [StatusCode::NOT_FOUND, StatusCode::FORBIDDEN].contains(&response.status()) {
        return Ok(None);
    }
    let (mut response, mut bytes) = (response.error_for_status()?, Vec::new());
    while let Some(chunk) = response.chunk().await?.filter(|_| (bytes.len() as u64) < MAX_TEXT) {
        bytes.extend(chunk);
    }
    Ok(text::decode(&bytes).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_is_found_however_the_list_names_the_file() {
        let (a, b) = ("a".repeat(128), "B".repeat(128));
        for line in ["  os.iso", " *os.iso", "  ./dist/os.iso ", "\tos.iso"] {
            let list = format!("# os.iso\n{a}  net-os.iso\n{b}{line}\n");
            assert_eq!(listed_in(&list, "os.iso"), Checksum::parse(&b).ok(), "{line}");
            assert_eq!(listed_in(&list, "vmlinuz"), None);
        }
    }
}
