//! Gives a stored package out.

use std::time::Instant;

use bytes::Bytes;
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use kube::ResourceExt;
use rackwright_api::{
    FirmwarePackage,
    rpc::common::{InitDownloadRequest, InitDownloadResponse, Metadata, PackageData},
};
use rackwright_protocol::{bmc::Fingerprint, text};
use tokio::sync::mpsc;
use tonic::Status;

use super::{
    Services,
    storage::data,
    transfers::{STALL, stalled},
};
use crate::http::edit::{namespace, usable};
use crate::{
    http::access::{User, may},
    library,
    store::{Blob, Error},
    world::World,
};

pub struct Download {
    namespace: String,
    blob: Blob,
}

impl Services {
    pub async fn announce_download(
        &self,
        user: &User,
        request: InitDownloadRequest,
    ) -> Result<InitDownloadResponse, Status> {
        let namespace = namespace(&request.namespace)?;
        self.permit(user, may::<FirmwarePackage>("get", Some(&namespace), None)).await?;
        let (package, sha256) =
            find(&self.context.world(), &namespace, &request.metadata.unwrap_or_default())?;
        let size = self.context.store.size(sha256).await?.ok_or_else(|| {
            Status::not_found(format!(
                "{}; see the FirmwarePackage {}",
                Error::Missing(sha256),
                package.name_any()
            ))
        })?;
        let download = Download { namespace, blob: Blob { sha256, size } };
        let id = self.downloads.announce(&user.identity(), download, Instant::now())?;
        let data = PackageData { checksum: sha256.to_string(), size: size.cast_signed(), ..data(&package) };
        Ok(InitDownloadResponse { package_data: Some(data), id })
    }

    /// The size, and the bytes. Unless they are whole and right, they end in an error.
    pub async fn send(
        &self,
        user: &User,
        id: &str,
    ) -> Result<(u64, BoxStream<'static, Result<Bytes, Status>>), Status> {
        let (Download { namespace, blob }, place) =
            self.downloads.begin(&user.identity(), id, Instant::now())?;
        self.permit(user, may::<FirmwarePackage>("get", Some(&namespace), None)).await?;
        let mut chunks = self.context.store.read(blob.sha256, 0).await?;
        // A task of its own, because nothing polls the stream of a client that has stopped reading.
        let (sender, receiver) = mpsc::channel(2);
        tokio::spawn(async move {
            let _place = place;
            while let Some(chunk) = chunks.next().await {
                if sender.send_timeout(chunk, STALL).await.is_err() {
                    break;
                }
            }
        });
        let chunks = stream::try_unfold((receiver, blob.size), async |(mut receiver, left)| {
            if left == 0 {
                return Ok(None);
            }
            let chunk = receiver.recv().await.ok_or_else(stalled)??;
            let left = left.saturating_sub(chunk.len() as u64);
            Ok(Some((chunk, (receiver, left))))
        });
        Ok((blob.size, chunks.boxed()))
    }
}

fn find(world: &World, namespace: &str, wanted: &Metadata) -> Result<(FirmwarePackage, Fingerprint), Status> {
    let Metadata { manufacturer, r#type: kind, package, version } = wanted;
    // An upload of a moment ago has no status yet.
    let uploaded =
        usable(&world.packages)?.get(namespace, &library::upload_name(manufacturer, kind, package, version));
    let uploaded = uploaded.and_then(|it| Some((it, it.spec.checksum.as_ref()?.parse().ok()?)));
    let stored = || library::find_stored(world, namespace, manufacturer, kind, package, version);
    let (found, sha256) =
        uploaded.or_else(|| stored().map(|(it, bytes)| (it, bytes.sha256))).ok_or_else(|| {
            let what = text::clean(&format!("{package} {version} for {manufacturer} {kind}"), 400);
            Status::not_found(format!(
                "namespace {namespace} has no stored {what}; see `lcmctl package list`"
            ))
        })?;
    Ok((found.clone(), sha256))
}
