//! What can be checked of an upload before its first byte.

use std::{collections::BTreeSet, time::Instant};

use kube::ResourceExt;
use rackwright_api::{
    FirmwareCatalog, FirmwarePackage,
    catalog::FirmwarePackageSpec,
    rpc::common::{InitCatalogUploadRequest, InitUploadRequest, Metadata, PackageData},
};
use rackwright_catalog::Model;
use rackwright_protocol::{
    firmware::MAX_PACKAGE_BYTES,
    image::{Algorithm, Checksum},
    text, version,
};
use tonic::Status;

use super::{
    Services,
    packages::{check_component, check_text},
    upload::{Goal, Upload},
};
use crate::http::edit::{check_name, namespace, usable};
use crate::{
    http::access::{User, may},
    library::refuse_login,
    world::World,
};

impl Services {
    pub async fn announce_package(&self, user: &User, request: InitUploadRequest) -> Result<String, Status> {
        let namespace = namespace(&request.namespace)?;
        self.permit(user, may::<FirmwarePackage>("create", Some(&namespace), None)).await?;
        let data = request.package_data.unwrap_or_default();
        let (checksum, size) = check_file(&data.checksum, data.size, MAX_PACKAGE_BYTES)?;
        let mut spec = check_package(data)?;
        let world = self.context.world();
        (spec.manufacturer, spec.kind) = find_type(&world, &namespace, &spec)?;
        if checksum.algorithm() == Algorithm::Sha256 {
            spec.checksum = Some(checksum.hex().into());
            twin(&world, &namespace, &spec)?;
        }
        let upload = Upload { namespace, checksum, size, goal: Goal::Package(Box::new(spec)) };
        self.uploads.announce(&user.identity(), upload, Instant::now())
    }

    pub async fn announce_catalog(
        &self,
        user: &User,
        request: InitCatalogUploadRequest,
    ) -> Result<String, Status> {
        let (namespace, name) = (namespace(&request.namespace)?, request.name);
        check_name("name", &name)?;
        let exists = usable(&self.context.world().catalogs)?.get(&namespace, &name).is_some();
        self.permit_catalog(user, &namespace, &name, exists).await?;
        let (checksum, size) = check_file(&request.checksum, request.size, rackwright_catalog::MAX_BYTES)?;
        let base_url = Some(request.base_url).filter(|url| !url.is_empty());
        let is_url = |text: &String| {
            let is_plain = text.len() <= 2048 && !text.contains(char::is_whitespace);
            is_plain
                && (text.starts_with("https://") || text.starts_with("http://"))
                && url::Url::parse(text).is_ok()
        };
        if !base_url.as_ref().is_none_or(is_url) {
            return Err(Status::invalid_argument("the base URL must be an http:// or https:// one"));
        }
        if let Some(url) = base_url.as_ref().and_then(|url| url.parse().ok()) {
            refuse_login(&url, "the base URL").map_err(|why| Status::invalid_argument(why.message))?;
        }
        let upload = Upload { namespace, checksum, size, goal: Goal::Catalog { name, base_url } };
        self.uploads.announce(&user.identity(), upload, Instant::now())
    }

    pub async fn permit_catalog(
        &self,
        user: &User,
        namespace: &str,
        name: &str,
        exists: bool,
    ) -> Result<(), Status> {
        let (verb, name) = if exists { ("patch", Some(name)) } else { ("create", None) };
        self.permit(user, may::<FirmwareCatalog>(verb, Some(namespace), name)).await
    }
}

fn check_file(checksum: &str, size: i64, limit: u64) -> Result<(Checksum, u64), Status> {
    let checksum = Checksum::parse(checksum).map_err(|error| Status::invalid_argument(error.to_string()))?;
    let size = u64::try_from(size).ok().filter(|size| (1..=limit).contains(size));
    let wrong = || Status::invalid_argument(format!("the size must be from 1 byte to {} MiB", limit >> 20));
    Ok((checksum, size.ok_or_else(wrong)?))
}

fn check_package(data: PackageData) -> Result<FirmwarePackageSpec, Status> {
    let PackageData { metadata, filename, size, requires, power_off, .. } = data;
    let Metadata { manufacturer, r#type: kind, package, version } = metadata.unwrap_or_default();
    check_text("a manufacturer", &manufacturer, 128)?;
    check_text("a type", &kind, 128)?;
    check_component(&package)?;
    let requires = Some(requires).filter(|requires| !requires.is_empty());
    // A slash is part of real versions, such as HPE's dates.
    for version in [Some(&version), requires.as_ref()].into_iter().flatten() {
        check_text("a version", version, 128)?;
        if version.contains("..") || version.starts_with('/') {
            return Err(Status::invalid_argument(
                "a version cannot be a path; give the one that the component shows",
            ));
        }
    }
    let is_plain = filename.len() <= 200
        && filename.starts_with(|c: char| c.is_ascii_alphanumeric())
        && filename.bytes().all(|c| c.is_ascii_alphanumeric() || b"-._+".contains(&c))
        && !filename.contains("..");
    if !is_plain {
        return Err(Status::invalid_argument(format!(
            "{:?} cannot be a package's filename; give up to 200 letters, digits and -._+ with no folder",
            text::clean(&filename, 64)
        )));
    }
    let size = Some(size);
    Ok(FirmwarePackageSpec {
        manufacturer,
        kind,
        package,
        version,
        filename,
        size,
        requires,
        power_off,
        ..Default::default()
    })
}

/// The manufacturer and type as their MachineType spells them.
fn find_type(world: &World, namespace: &str, spec: &FirmwarePackageSpec) -> Result<(String, String), Status> {
    let here =
        usable(&world.types)?.all().filter(|kind| kind.metadata.namespace.as_deref() == Some(namespace));
    let known: BTreeSet<_> = here.map(|kind| (&kind.spec.manufacturer, &kind.spec.kind)).collect();
    let wanted = Model::new(&spec.manufacturer, &spec.kind);
    if let Some((manufacturer, kind)) = known.iter().find(|(maker, kind)| Model::new(maker, kind) == wanted) {
        return Ok((manufacturer.to_string(), kind.to_string()));
    }
    let known: Vec<_> =
        known.iter().map(|(manufacturer, kind)| format!("{manufacturer:?} {kind:?}")).collect();
    let others = match known.len() {
        0 => "there is none yet, so discover a server of that model or create its MachineType".into(),
        _ => format!("there are {}", text::clean(&known.join(", "), 600)),
    };
    Err(Status::failed_precondition(format!(
        "no MachineType in namespace {namespace} has the manufacturer and type {:?} {:?}; {others}",
        spec.manufacturer, spec.kind
    )))
}

/// The name of an earlier upload of the same package, which must agree with this one.
pub fn twin(world: &World, namespace: &str, spec: &FirmwarePackageSpec) -> Result<Option<String>, Status> {
    let model = Model::new(&spec.manufacturer, &spec.kind);
    let twins = usable(&world.packages)?.all().filter(|old| {
        old.metadata.namespace.as_deref() == Some(namespace)
            && old.spec.url.is_none()
            && old.spec.package == spec.package
            && version::same(&old.spec.version, &spec.version)
            && Model::new(&old.spec.manufacturer, &old.spec.kind) == model
    });
    Ok(twins.map(|old| agree(old, spec).map(|()| old.name_any())).collect::<Result<Vec<_>, _>>()?.pop())
}

pub fn agree(old: &FirmwarePackage, new: &FirmwarePackageSpec) -> Result<(), Status> {
    let difference = if old.spec.checksum.as_ref().map(|sum| sum.to_ascii_lowercase()) != new.checksum {
        "other bytes".into()
    } else if old.spec.filename != new.filename {
        // A BMC goes by its ending.
        format!("the filename {}", old.spec.filename)
    } else if (new.power_off && !old.spec.power_off)
        || (new.requires.is_some() && new.requires != old.spec.requires)
    {
        "another requires or powerOff".into()
    } else {
        return Ok(());
    };
    Err(Status::already_exists(format!(
        "{} {} has been uploaded with {difference}; to replace it, first delete the FirmwarePackage {}",
        new.package,
        new.version,
        old.name_any()
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_bytes_under_another_filename_are_a_difference() {
        let spec = |filename: &str| FirmwarePackageSpec { filename: filename.into(), ..Default::default() };
        let old = FirmwarePackage::new("old", spec("bios.bin"));
        assert!(agree(&old, &spec("bios.bin")).is_ok());
        let refusal = agree(&old, &spec("bios.exe")).unwrap_err();
        let expected = "the filename bios.bin; to replace it, first delete the FirmwarePackage old";
        assert!(refusal.message().ends_with(expected), "{refusal}");
    }

    #[test]
    fn a_package_may_have_8_gib_and_a_catalogue_512_mib() {
        let checksum = "ab".repeat(32);
        for (limit, size) in [(MAX_PACKAGE_BYTES, 8 << 30), (rackwright_catalog::MAX_BYTES, 512 << 20)] {
            assert!(check_file(&checksum, size, limit).is_ok());
            let refusal = check_file(&checksum, size + 1, limit).err().map(|status| status.code());
            assert_eq!(refusal, Some(tonic::Code::InvalidArgument));
        }
    }
}
