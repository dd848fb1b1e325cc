//! FirmwareStorageService.

use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use kube::ResourceExt;
use rackwright_api::{
    FirmwarePackage, condition,
    rpc::common::{
        DownloadRequest, DownloadResponse, InitCatalogUploadRequest, InitCatalogUploadResponse,
        InitDownloadRequest, InitDownloadResponse, InitUploadRequest, InitUploadResponse,
        ListPackagesRequest, ListPackagesResponse, Metadata, PackageData, StoredPackage, UploadRequest,
        UploadResponse, firmware_storage_service_server::FirmwareStorageService,
    },
};
use tokio::time::timeout;
use tonic::{Code, Request, Status, Streaming};

use super::{
    Reply, Services,
    objects::Filter,
    open, reply,
    transfers::{STALL, stalled},
};
use crate::store;

#[tonic::async_trait]
impl FirmwareStorageService for Services {
    type DownloadStream = BoxStream<'static, Result<DownloadResponse, Status>>;

    async fn init_upload(&self, request: Request<InitUploadRequest>) -> Reply<InitUploadResponse> {
        let (user, request) = open(request)?;
        reply(InitUploadResponse { id: self.announce_package(&user, request).await? })
    }

    async fn init_catalog_upload(
        &self,
        request: Request<InitCatalogUploadRequest>,
    ) -> Reply<InitCatalogUploadResponse> {
        let (user, request) = open(request)?;
        reply(InitCatalogUploadResponse { id: self.announce_catalog(&user, request).await? })
    }

    async fn upload(&self, request: Request<Streaming<UploadRequest>>) -> Reply<UploadResponse> {
        let (user, mut parts) = open(request)?;
        let first = timeout(STALL, parts.message()).await.map_err(|_| stalled())??;
        let first = first.ok_or_else(|| Status::invalid_argument("send at least one part"))?;
        let (id, mut due) = (first.id.clone(), first.part.clamp(0, 1));
        let chunks = stream::iter([Ok(first)]).chain(parts).map(|part| {
            let part = part?;
            if !part.id.is_empty() && part.id != id {
                return Err(Status::invalid_argument("all parts of a stream must have the same id"));
            } else if part.part != due {
                return Err(Status::invalid_argument(format!("part {} came where {due} was due", part.part)));
            }
            due += 1;
            Ok(part.chunk)
        });
        reply(self.receive(user, &id, chunks).await?)
    }

    async fn init_download(&self, request: Request<InitDownloadRequest>) -> Reply<InitDownloadResponse> {
        let (user, request) = open(request)?;
        reply(self.announce_download(&user, request).await?)
    }

    async fn download(&self, request: Request<DownloadRequest>) -> Reply<Self::DownloadStream> {
        let (user, DownloadRequest { id }) = open(request)?;
        let ((_, chunks), mut part) = (self.send(&user, &id).await?, -1);
        let parts = chunks.map_ok(move |chunk| {
            part += 1;
            DownloadResponse { id: id.clone(), part, chunk }
        });
        reply(parts.boxed())
    }

    async fn list_packages(&self, request: Request<ListPackagesRequest>) -> Reply<ListPackagesResponse> {
        let (user, ListPackagesRequest { namespace }) = open(request)?;
        let describe = |package: &FirmwarePackage| {
            let stored = package.status.as_ref().and_then(|status| condition(&status.conditions, "Stored"));
            let (state, message) =
                stored.map(|it| (it.reason.clone(), it.message.clone())).unwrap_or_default();
            StoredPackage { name: package.name_any(), package_data: Some(data(package)), state, message }
        };
        let filter = Filter { namespace, ..Filter::default() };
        reply(ListPackagesResponse {
            packages: self.list(&user, filter, |world| &world.packages, describe).await?,
        })
    }
}

pub fn data(package: &FirmwarePackage) -> PackageData {
    let (spec, status) = (package.spec.clone(), package.status.clone().unwrap_or_default());
    let (manufacturer, r#type, package, version) = (spec.manufacturer, spec.kind, spec.package, spec.version);
    PackageData {
        metadata: Some(Metadata { manufacturer, r#type, package, version }),
        filename: spec.filename,
        checksum: status.sha256.unwrap_or_default(),
        size: status.size.or(spec.size).unwrap_or_default(),
        requires: spec.requires.unwrap_or_default(),
        power_off: spec.power_off,
    }
}

impl From<store::Error> for Status {
    fn from(error: store::Error) -> Self {
        use store::Error::*;
        let code = match error {
            TooLarge | Empty | WrongSize { .. } | WrongChecksum { .. } | BeyondEnd { .. } => {
                Code::InvalidArgument
            }
            Full { .. } | Busy => Code::ResourceExhausted,
            Missing(_) => Code::NotFound,
            Damaged(_) => Code::DataLoss,
            Unavailable { .. } => Code::Unavailable,
        };
        Self::new(code, error.to_string())
    }
}
