//! The statuses of FirmwareCatalogs and FirmwarePackages.

use rackwright_api::{FirmwareCatalog, FirmwarePackage, catalog::FirmwarePackageStatus};
use rackwright_protocol::{UnixTime, report::Problem};

use super::shelf::{FETCHING, Fate, READING, STORED, uid};
use crate::{
    conditions::{Conditions, READY, time},
    world::World,
    write::{Notice, Write},
};

pub fn catalog(world: &World, catalog: &FirmwareCatalog, now: UnixTime) -> Option<Write> {
    let (old, shelf) = (catalog.status.clone().unwrap_or_default(), &world.shelf);
    let (mut new, good) = (old.clone(), shelf.edition(catalog));
    let why = match (shelf.reading(catalog).map(|reading| &reading.failure), good) {
        (None, _) if shelf.is_new(catalog) => Problem::new(READING, "it is being fetched and read"),
        (Some(Some(failure)), _) => {
            let rest = match good {
                Some(_) => "; the last good catalogue stays in use",
                None if shelf.slot(catalog)?.lost => "; the last good catalogue is gone from the store",
                None => "",
            };
            Problem::new(&failure.reason, format!("{}{rest}", failure.message))
        }
        (Some(None), Some(good)) => match &good.lookup.catalog().skipped {
            Some((count, first)) => {
                Problem::new(READY, format!("unusable entries: {count}; the first is {first}"))
            }
            None => Problem::new(READY, ""),
        },
        _ => return None,
    };
    if let Some(good) = good {
        new.sha256 = Some(good.sha256.to_string());
        new.format = Some(good.lookup.catalog().format.to_string());
        new.packages = good.lookup.catalog().entries.len().try_into().unwrap_or(u32::MAX);
        new.last_read_time = Some(time(good.read));
    }
    let conditions = Conditions::new(catalog, &old.conditions, now);
    new.conditions = vec![conditions.make(READY, why.reason == READY, &why)];
    let is_failure = ![READY, READING].contains(&&*why.reason);
    let notice = (is_failure && conditions.is_news(READY, &why)).then(|| Notice::warning(why));
    Write::status(catalog, new).map(|write| write.telling(notice))
}

pub fn package(world: &World, package: &FirmwarePackage, now: UnixTime) -> Option<Write> {
    let (fate, old) = (world.shelf.packages.get(uid(package))?, package.status.clone().unwrap_or_default());
    let (blob, why) = match fate {
        Fate::Fetching => (None, Problem::new(FETCHING, "it is being fetched from spec.url")),
        Fate::Stored(blob) => (Some(blob), Problem::new(STORED, "")),
        Fate::Failed { problem, .. } | Fate::Bad(problem) => (None, problem.clone()),
    };
    let conditions = Conditions::new(package, &old.conditions, now);
    let new = FirmwarePackageStatus {
        sha256: blob.map(|blob| blob.sha256.to_string()),
        size: blob.and_then(|blob| blob.size.try_into().ok()),
        conditions: vec![conditions.make(STORED, blob.is_some(), &why)],
    };
    let is_failure = matches!(fate, Fate::Failed { .. } | Fate::Bad(_));
    let notice = (is_failure && conditions.is_news(STORED, &why)).then(|| Notice::warning(why));
    Write::status(package, new).map(|write| write.telling(notice))
}
