//! Takes an announced file in, and writes the object that refers to it.

use std::{pin::pin, time::Instant};

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use kube::{ResourceExt, api::PostParams};
use rackwright_api::{
    FirmwareCatalog, FirmwarePackage,
    catalog::{FirmwareCatalogSpec, FirmwarePackageSpec},
    keys,
    rpc::common::{TransferStatus, UploadResponse},
};
use rackwright_catalog::{Fwpkg, check_fwpkg, is_fwpkg};
use rackwright_protocol::{image::Checksum, report::Problem};
use serde_json::json;
use tokio::{task::spawn_blocking, time::timeout};
use tonic::{Code, Status};

use super::{
    Services,
    announce::{agree, twin},
    transfers::{STALL, stalled},
};
use crate::http::edit::{ATTEMPTS, ask, finish, stopping};
use crate::{
    http::access::{User, may},
    library,
    store::Draft,
    world::Kind,
};

pub struct Upload {
    pub namespace: String,
    pub checksum: Checksum,
    pub size: u64,
    pub goal: Goal,
}

pub enum Goal {
    Package(Box<FirmwarePackageSpec>),
    Catalog { name: String, base_url: Option<String> },
}

impl Services {
    pub async fn receive(
        &self,
        user: User,
        id: &str,
        chunks: impl Stream<Item = Result<Bytes, Status>>,
    ) -> Result<UploadResponse, Status> {
        let (upload, place) = self.uploads.begin(&user.identity(), id, Instant::now())?;
        let Upload { namespace, checksum, size, goal } = upload;
        // The right may have been taken away since the announcement.
        match &goal {
            Goal::Package(_) => {
                self.permit(&user, may::<FirmwarePackage>("create", Some(&namespace), None)).await?
            }
            Goal::Catalog { name, .. } => {
                let exists = self.context.world().catalogs.get(&namespace, name).is_some();
                self.permit_catalog(&user, &namespace, name, exists).await?
            }
        }
        let (mut writer, mut chunks, mut left) =
            (self.context.store.begin(Some(size)).await?, pin!(chunks), size);
        while let Some(chunk) = timeout(STALL, chunks.try_next()).await.map_err(|_| stalled())?? {
            let too_long =
                || Status::invalid_argument(format!("the file has more than the {size} bytes announced"));
            left = left.checked_sub(chunk.len() as u64).ok_or_else(too_long)?;
            writer.write(&chunk).await?;
        }
        let (draft, services) = (writer.verify(Some(&checksum), Some(size)).await?, self.clone());
        finish(async move {
            let (_place, sha256) = (place, draft.blob.sha256.to_string());
            let name = match goal {
                Goal::Package(spec) => {
                    let spec = FirmwarePackageSpec { checksum: Some(sha256.clone()), ..*spec };
                    check_archive(&spec.filename, &draft).await?;
                    twin(&services.context.world(), &namespace, &spec)?;
                    // Also for a twin, whose file may be lost or damaged.
                    draft.commit().await?;
                    let deed =
                        format!("uploaded {} {} with the SHA-256 {sha256}", spec.package, spec.version);
                    services.write_package(&user, &namespace, spec, deed).await?
                }
                Goal::Catalog { name, base_url } => {
                    let packages = services.check_catalog(&draft).await?;
                    draft.commit().await?;
                    let spec =
                        FirmwareCatalogSpec { sha256: Some(sha256.clone()), base_url, ..Default::default() };
                    let deed =
                        format!("uploaded a catalogue of {packages} packages with the SHA-256 {sha256}");
                    services.write_catalog(&user, &namespace, FirmwareCatalog::new(&name, spec), deed).await?
                }
            };
            Ok(UploadResponse { status: TransferStatus::Ok.into(), name, sha256 })
        })
        .await
    }

    /// Returns how many packages it lists.
    async fn check_catalog(&self, draft: &Draft) -> Result<usize, Status> {
        let (file, _alone) = (draft.open()?, self.parsing.lock().await);
        let read = spawn_blocking(|| {
            let catalog = rackwright_catalog::read(file).map_err(|error| error.to_string())?;
            library::check_entries(&catalog, false).map(|()| catalog.entries.len()).map_err(|why| why.message)
        });
        read.await
            .map_err(stopping)?
            .map_err(|error| Status::invalid_argument(format!("the catalogue is broken: {error}")))
    }

    async fn write_package(
        &self,
        user: &User,
        namespace: &str,
        spec: FirmwarePackageSpec,
        deed: String,
    ) -> Result<String, Status> {
        let name = library::upload_name(&spec.manufacturer, &spec.kind, &spec.package, &spec.version);
        let _turn = self.editor.turn.lock().await;
        let name = twin(&self.context.world(), namespace, &spec)?.unwrap_or(name);
        let api = FirmwarePackage::api(self.context.client.clone(), namespace);
        let package = match ask(api.get_opt(&name)).await? {
            Some(old) => agree(&old, &spec).map(|()| old)?,
            None => ask(api.create(&creation(), &FirmwarePackage::new(&name, spec))).await?,
        };
        self.editor.note(user, package, Problem::new("Uploaded", deed));
        Ok(name)
    }

    async fn write_catalog(
        &self,
        user: &User,
        namespace: &str,
        new: FirmwareCatalog,
        deed: String,
    ) -> Result<String, Status> {
        let name = new.name_any();
        let mut patch = json!({"spec": new.spec});
        patch["spec"]["url"] = json!(null);
        let api = FirmwareCatalog::api(self.context.client.clone(), namespace);
        for _ in 0..ATTEMPTS {
            let old = ask(api.get_opt(&name)).await?;
            self.permit_catalog(user, namespace, &name, old.is_some()).await?;
            let written = match old {
                Some(old) => self.editor.patch(&old, patch.clone()).await,
                None => ask(api.create(&creation(), &new)).await,
            };
            if !written.as_ref().is_err_and(|status| status.code() == Code::Aborted) {
                self.editor.note(user, written?, Problem::new("Uploaded", deed));
                return Ok(name);
            }
        }
        Err(Status::aborted(format!("others keep changing {name}; try again")))
    }
}

/// A checksum tells only that the file is as its owner had it.
async fn check_archive(filename: &str, draft: &Draft) -> Result<(), Status> {
    if !is_fwpkg(filename) {
        return Ok(());
    }
    let file = draft.open()?;
    match spawn_blocking(|| check_fwpkg(file)).await.map_err(stopping)? {
        Ok(Fwpkg::Whole | Fwpkg::NoZip) => Ok(()),
        Ok(Fwpkg::Damaged(what)) => Err(Status::invalid_argument(format!(
            "this .fwpkg is a damaged zip archive ({what}); download it from its vendor again"
        ))),
        Err(error) => Err(Status::unavailable(format!(
            "cannot read the file back ({error}); check the coordinator's disk"
        ))),
    }
}

fn creation() -> PostParams {
    PostParams { field_manager: Some(keys::PRODUCT.into()), ..PostParams::default() }
}
