//! A MachineType's status.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use kube::ResourceExt;
use rackwright_api::{
    FirmwareCatalog, MachineType,
    machine::{AvailablePackage, MachineTypeStatus, ScanResult},
};
use rackwright_catalog::{Device, fold, slug};
use rackwright_protocol::{UnixTime, firmware::MAX_COMPONENTS, text};

use super::{
    offers::{Stock, newest_first, system_id},
    shelf::{self, are_neighbours, open_request},
};
use crate::{
    conditions::time,
    world::{Tag, World, key_of},
    write::{Verb, Write},
};

/// Of one component. Older ones can still be installed.
pub const MAX_VERSIONS: usize = 32;
/// Of an index's entries for one model, newest first.
const MAX_LISTED: usize = 8192;

pub fn status(world: &World, kind: &MachineType, now: UnixTime) -> Option<Write> {
    let old = kind.status.clone().unwrap_or_default();
    let catalogs: Vec<_> = world.catalogs.all().filter(|catalog| are_neighbours(*catalog, kind)).collect();
    let mut new = scanned(world, kind, &catalogs, &old, now).unwrap_or_else(|| old.clone());
    if !catalogs.iter().any(|catalog| world.shelf.is_reloading(catalog)) {
        new.available_packages = available(world, kind);
    }
    (new != old).then(|| Write::new(Verb::ReplaceStatus, MachineType { status: Some(new), ..kind.clone() }))
}

/// `None` while a catalogue has had no reading.
fn scanned(
    world: &World,
    kind: &MachineType,
    catalogs: &[&FirmwareCatalog],
    old: &MachineTypeStatus,
    now: UnixTime,
) -> Option<MachineTypeStatus> {
    let readings: Vec<_> =
        catalogs.iter().map(|catalog| world.shelf.reading(catalog)).collect::<Option<_>>()?;
    let message = catalogs.iter().zip(&readings).find_map(|(catalog, reading)| {
        let message =
            format!("FirmwareCatalog {}: {}", catalog.name_any(), reading.failure.as_ref()?.message);
        Some(text::clean(&message, 1000))
    });
    let answered =
        open_request(kind).filter(|request| readings.iter().all(|one| one.asked.requests.contains(request)));
    let mut new = MachineTypeStatus {
        last_scan_result: Some(if message.is_some() { ScanResult::Failure } else { ScanResult::Success }),
        last_scan_request: answered.map(|(_, value)| value).or_else(|| old.last_scan_request.clone()),
        message,
        ..old.clone()
    };
    // Failing again in the same way is no news.
    let reads = catalogs.iter().filter_map(|catalog| Some(time(world.shelf.edition(catalog)?.read)));
    new.last_scan_time = if new == *old { reads.chain(new.last_scan_time).max() } else { Some(time(now)) };
    Some(new)
}

fn available(world: &World, kind: &MachineType) -> Vec<AvailablePackage> {
    let stock = Stock::of(world, kind, None);
    if stock.catalogs.is_empty() && stock.packages.is_empty() {
        return Vec::new();
    }
    // A thousand servers of one model have a few dozen different devices.
    let statuses =
        world.machines.tagged(&Tag::Type(key_of(kind))).filter_map(|machine| machine.status.as_ref());
    let distinct: HashSet<(Option<u32>, &str, &[String])> = statuses
        .flat_map(|status| {
            status.installed_packages.iter().map(|one| (system_id(status), &*one.name, &*one.ids))
        })
        .collect();
    let devices: Vec<Device> = distinct
        .into_iter()
        .map(|(system_id, name, ids)| Device { model: &stock.model, system_id, name, ids })
        .collect();
    let names: BTreeSet<&str> = devices.iter().map(|device| device.name).collect();
    let spellings: HashMap<String, &str> = names.iter().map(|name| (fold(name), *name)).collect();

    let mut found: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for (_, lookup) in &stock.catalogs {
        for device in &devices {
            let versions = lookup.fitting(*device, MAX_VERSIONS).into_iter().map(|entry| entry.version());
            found.entry(device.name.into()).or_default().extend(versions);
        }
        // An index says which model it means, so no server needs to have been scanned.
        for entry in lookup.naming(&stock.model).take(MAX_LISTED) {
            let name = spellings
                .get(&fold(entry.name()))
                .map_or_else(|| slug(entry.name(), 63), |name| (*name).into());
            let versions = found.entry(name).or_default();
            if versions.len() < MAX_VERSIONS {
                versions.insert(entry.version());
            }
        }
    }
    for package in &stock.packages {
        let exists =
            shelf::stored(package).is_some() || package.spec.url.is_some() && !shelf::is_bad(package);
        if exists
            && (package.spec.catalog.is_none() || devices.iter().any(|device| stock.fits(package, *device)))
        {
            found.entry(package.spec.package.clone()).or_default().insert(&package.spec.version);
        }
    }

    let listed = found.into_iter().filter(|(_, versions)| !versions.is_empty()).take(MAX_COMPONENTS);
    listed
        .map(|(name, versions)| {
            let mut versions: Vec<&str> = versions.into_iter().collect();
            versions.sort_by(|a, b| newest_first(a, b));
            AvailablePackage {
                name,
                versions: versions.into_iter().take(MAX_VERSIONS).map(Into::into).collect(),
            }
        })
        .collect()
}
