//! Fetches and checks one FirmwarePackage.

use std::{fs::File, time::Duration};

use kube::ResourceExt;
use rackwright_api::FirmwarePackage;
use rackwright_catalog::{Fwpkg, check_fwpkg, is_fwpkg};
use rackwright_protocol::{
    bmc::Fingerprint, firmware::MAX_PACKAGE_BYTES, image::Checksum, now, report::Problem,
};

use super::{
    download::{Access, Fault, Size, store_problem},
    offers::parse,
    shelf::{self, CORRUPT, Fate, INVALID, MISSING, NOT_FOUND, uid},
    tasks::Turns,
};
use crate::{
    context::Context,
    queue::Work,
    store::{self, Blob, Store},
};

const DEADLINE: Duration = Duration::from_secs(2 * 3600);
/// After this many, what might have been the network's fault is taken for the file's.
const MAX_DOUBTS: u32 = 3;

enum Failure {
    Passing(Problem),
    /// With the reason that it gets if it lasts.
    Doubtful(&'static str, Problem),
    /// A reason and a cause.
    Final(&'static str, String),
}

pub async fn visit(context: &Context, turns: &Turns, package: &FirmwarePackage) {
    let before = context.world().shelf.packages.get(uid(package)).cloned();
    if before.is_none() && package.spec.url.is_some() {
        record(context, package, Fate::Fetching);
    }
    let (failures, doubts) = match before {
        Some(Fate::Failed { failures, doubts, .. }) => (failures + 1, doubts),
        _ => (1, 0),
    };
    let again = |problem, doubts| Fate::Failed {
        problem,
        failures,
        doubts,
        retry: shelf::package_retry(failures, now()),
    };
    let bad = |reason, cause: &str| {
        let then =
            if package.spec.url.is_some() { "to have it fetched again" } else { "and upload the right file" };
        let remedy = format!("run `kubectl delete firmwarepackage {}` {then}", package.name_any());
        Fate::Bad(Problem::new(reason, format!("{cause}; {remedy}")))
    };
    let fate = match obtain(context, turns, package).await {
        Ok(blob) => Fate::Stored(blob),
        Err(Failure::Passing(problem)) => again(problem, doubts),
        Err(Failure::Doubtful(_, problem)) if doubts + 1 < MAX_DOUBTS => again(problem, doubts + 1),
        Err(Failure::Doubtful(reason, problem)) => bad(reason, &problem.message),
        Err(Failure::Final(reason, cause)) => bad(reason, &cause),
    };
    record(context, package, fate);
}

pub fn record(context: &Context, package: &FirmwarePackage, fate: Fate) {
    context.change(|world| {
        world.shelf.packages.insert(uid(package).into(), fate);
        world.wake(Work::Library);
    });
}

pub fn missing(package: &FirmwarePackage) -> Problem {
    let remedy = match package.spec.url {
        Some(_) => "it is being fetched again",
        None => "upload it with `lcmctl package upload`",
    };
    Problem::new(MISSING, format!("the store lacks its file, or has a damaged one; {remedy}"))
}

async fn obtain(context: &Context, turns: &Turns, package: &FirmwarePackage) -> Result<Blob, Failure> {
    let spec = &package.spec;
    let size = spec.size.map(i64::unsigned_abs);
    let sha256 = spec.checksum.as_ref().and_then(|checksum| checksum.parse::<Fingerprint>().ok());
    if let Some(sha256) = sha256 {
        let _turn = turns.checks.acquire().await;
        if let Some(blob) = find(&context.store, package, sha256, size).await? {
            return Ok(blob);
        }
    }
    match (&spec.url, sha256) {
        (Some(_), _) => fetch(context, turns, package, size).await,
        (None, Some(_)) => Err(Failure::Passing(missing(package))),
        (None, None) => Err(Failure::Final(INVALID, "the checksum of an upload must be a SHA-256".into())),
    }
}

/// In the store, where an upload or another package may have put it.
async fn find(
    store: &Store,
    package: &FirmwarePackage,
    sha256: Fingerprint,
    size: Option<u64>,
) -> Result<Option<Blob>, Failure> {
    let Some(found) = store.size(sha256).await? else { return Ok(None) };
    // Opening it verifies it. The store knows of damage only once this process has read the file.
    let file = match store.open(sha256).await {
        Err(store::Error::Missing(_) | store::Error::Damaged(_)) => return Ok(None),
        file => file?,
    };
    if let Some(expected) = size.filter(|size| *size != found) {
        return Err(store::Error::WrongSize { expected, found }.into());
    }
    check(package, file).await?;
    Ok(Some(Blob { sha256, size: found }))
}

async fn fetch(
    context: &Context,
    turns: &Turns,
    package: &FirmwarePackage,
    size: Option<u64>,
) -> Result<Blob, Failure> {
    let spec = &package.spec;
    let url = parse(&spec.url).ok_or_else(|| Failure::Final(INVALID, "spec.url is not a URL".into()))?;
    let checksum = spec.checksum.as_deref().map(Checksum::parse).transpose();
    let checksum = checksum.map_err(|error| Failure::Final(INVALID, error.to_string()))?;
    let _turn = turns.packages.acquire().await;
    let access = {
        let (world, namespace) = (context.world(), package.namespace().unwrap_or_default());
        let catalog = spec.catalog.as_ref().and_then(|name| world.catalogs.get(&namespace, name));
        catalog.map(|catalog| Access::of(&world, catalog)).transpose().map_err(Failure::Passing)?
    };
    let expected = size.map_or(Size::AtMost(MAX_PACKAGE_BYTES), Size::Exactly);
    let writer = access.unwrap_or_default().download(&context.store, &url, expected, DEADLINE).await;
    let writer = writer.map_err(|fault| match (fault, size) {
        (Fault::Store(error), _) => error.into(),
        (Fault::WrongSize(found), Some(expected)) => store::Error::WrongSize { expected, found }.into(),
        (Fault::WrongSize(_), None) => store::Error::TooLarge.into(),
        (fault @ Fault::CutShort, _) => Failure::Doubtful(CORRUPT, fault.problem(&url)),
        (fault @ Fault::NotFound(_), _) => Failure::Doubtful(NOT_FOUND, fault.problem(&url)),
        (fault, _) => Failure::Passing(fault.problem(&url)),
    })?;
    let draft = writer.verify(checksum.as_ref(), size).await?;
    check(package, draft.open()?).await?;
    Ok(draft.commit().await?)
}

/// An upload's checksum is only that of the file as its owner had it, so an archive is checked as well.
async fn check(package: &FirmwarePackage, file: File) -> Result<(), Failure> {
    if !is_fwpkg(&package.spec.filename) {
        return Ok(());
    }
    let checked = tokio::task::spawn_blocking(move || check_fwpkg(file)).await;
    match checked.unwrap_or_else(|error| Err(error.into())) {
        Ok(Fwpkg::Whole) => Ok(()),
        Ok(Fwpkg::NoZip) if package.spec.checksum.is_some() => Ok(()),
        Ok(Fwpkg::NoZip) => Err(Failure::Final(CORRUPT, "the file is no zip archive, as a .fwpkg is".into())),
        Ok(Fwpkg::Damaged(cause)) => {
            Err(Failure::Final(CORRUPT, format!("the .fwpkg is damaged or cut short ({cause})")))
        }
        Err(error) => {
            let message = format!("cannot read the file back ({error}); check the coordinator's disk");
            Err(Failure::Passing(Problem::new("StoreFailed", message)))
        }
    }
}

impl From<store::Error> for Failure {
    fn from(error: store::Error) -> Self {
        use store::Error::{Empty, TooLarge, WrongChecksum, WrongSize};
        match error {
            Empty | WrongSize { .. } | WrongChecksum { .. } => Self::Final(CORRUPT, error.to_string()),
            TooLarge => Self::Final(INVALID, error.to_string()),
            other => Self::Passing(store_problem(&other)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use clap::Parser;

    use super::*;
    use crate::options::Options;

    #[tokio::test]
    async fn a_file_is_found_only_if_it_is_whole() {
        let (dir, sha256) = (tempfile::tempdir().unwrap(), Fingerprint::of(b"image"));
        let options = Options::parse_from(["coordinator", "--firmware-dir", dir.path().to_str().unwrap()]);
        let package = FirmwarePackage::new("bios", Default::default());
        fs::create_dir(dir.path().join("sha256")).unwrap();
        for (bytes, size) in
            [("image", None), ("image", Some(5)), ("ima", None), ("imagf", Some(5)), ("", None)]
        {
            fs::write(dir.path().join(format!("sha256/{sha256}")), bytes).unwrap();
            let restarted = Store::configured(&options).unwrap();
            let whole = (bytes == "image").then_some(Blob { sha256, size: 5 });
            assert_eq!(find(&restarted, &package, sha256, size).await.ok(), Some(whole), "{bytes}");
        }
    }
}
