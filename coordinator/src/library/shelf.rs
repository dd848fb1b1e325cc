//! What has come of reading catalogues and fetching packages, and when each is due again.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use kube::{Resource, ResourceExt};
use rackwright_api::{FirmwareCatalog, FirmwarePackage, MachineType, condition, keys};
use rackwright_catalog::Lookup;
use rackwright_protocol::{UnixTime, bmc::Fingerprint, firmware::Package, report::Problem, text};
use tokio::sync::Notify;

use crate::{conditions::READY, store::Blob, world::World};

/// A FirmwarePackage's condition, and its reason when it holds.
pub const STORED: &str = "Stored";
/// The reasons with which a package stays as it is.
pub const CORRUPT: &str = "Corrupt";
pub const NOT_FOUND: &str = "NotFound";
pub const INVALID: &str = "Invalid";
/// The reason of what the store does not have.
pub const MISSING: &str = "Missing";
/// The reason of a package whose first download has not ended.
pub const FETCHING: &str = "Fetching";
/// The reason of a catalogue whose first reading has not ended.
pub const READING: &str = "Reading";

const DEFAULT_PERIOD: u64 = 24 * 3600;
const SHORTEST_PERIOD: u64 = 60;
const FIRST_RETRY: u64 = 2;
const LAST_CATALOG_RETRY: u64 = 3600;
const LAST_PACKAGE_RETRY: u64 = 600;

/// By UID. Statuses hold all of it that must outlast the process.
#[derive(Default)]
pub struct Shelf {
    pub(super) catalogs: HashMap<String, Slot>,
    pub(super) packages: HashMap<String, Fate>,
    /// Rung when something may have fallen due.
    pub(super) bell: Arc<Notify>,
}

#[derive(Default)]
pub struct Slot {
    pub good: Option<Edition>,
    /// The last good one, which the status names, is not in the store any more.
    pub lost: bool,
    pub last: Option<Reading>,
}

#[derive(Clone)]
pub struct Edition {
    pub sha256: Fingerprint,
    pub lookup: Arc<Lookup>,
    pub read: UnixTime,
}

pub struct Reading {
    pub asked: Asked,
    pub ended: UnixTime,
    pub failure: Option<Problem>,
    /// In a row.
    pub failures: u32,
}

/// What a reading answers: all that stood when it began.
#[derive(Clone, Default)]
pub struct Asked {
    pub generation: Option<i64>,
    /// The version of its Secret.
    pub secret: Option<String>,
    /// The UID of the catalogue or of a MachineType, and the value of its annotation.
    pub requests: BTreeSet<(String, String)>,
}

#[derive(Clone)]
pub enum Fate {
    Fetching,
    Stored(Blob),
    /// `doubts` counts the failures that may be the file's own.
    Failed {
        problem: Problem,
        failures: u32,
        doubts: u32,
        retry: UnixTime,
    },
    Bad(Problem),
}

pub fn uid(object: &impl Resource) -> &str {
    object.meta().uid.as_deref().unwrap_or_default()
}

pub fn are_neighbours(a: &impl Resource, b: &impl Resource) -> bool {
    a.meta().namespace == b.meta().namespace
}

/// The scan that a MachineType asks for and has had no answer to.
pub fn open_request(kind: &MachineType) -> Option<(String, String)> {
    let answered = kind.status.as_ref().and_then(|status| status.last_scan_request.as_ref());
    let request = kind.annotations().get(keys::SCAN).filter(|request| Some(*request) != answered)?;
    Some((uid(kind).into(), request.clone()))
}

/// The catalogue that its status names.
pub fn last_good(catalog: &FirmwareCatalog) -> Option<Fingerprint> {
    catalog.status.as_ref()?.sha256.as_ref()?.parse().ok()
}

pub fn stored(package: &FirmwarePackage) -> Option<Package> {
    let status = package.status.as_ref()?;
    let (sha256, size) = (status.sha256.as_ref()?.parse().ok()?, status.size?.try_into().ok()?);
    Some(Package { sha256, size, filename: package.spec.filename.clone() })
}

/// What its status says of a package that is not stored.
pub fn trouble(package: &FirmwarePackage) -> Option<Problem> {
    let condition = condition(&package.status.as_ref()?.conditions, STORED)?;
    (condition.status != "True").then(|| Problem::new(&condition.reason, &condition.message))
}

pub fn is_bad(package: &FirmwarePackage) -> bool {
    trouble(package).is_some_and(|why| [CORRUPT, NOT_FOUND, INVALID].contains(&&*why.reason))
}

/// Whether it is stored, or on its way with no failure so far.
pub fn is_usable(package: &FirmwarePackage) -> bool {
    trouble(package).is_none_or(|why| why.reason == FETCHING)
}

pub fn package_retry(failures: u32, now: UnixTime) -> UnixTime {
    now + pause(failures).min(LAST_PACKAGE_RETRY)
}

fn pause(failures: u32) -> u64 {
    FIRST_RETRY << failures.saturating_sub(1).min(20)
}

impl Shelf {
    pub(super) fn slot(&self, catalog: &FirmwareCatalog) -> Option<&Slot> {
        self.catalogs.get(uid(catalog))
    }

    pub(super) fn edition(&self, catalog: &FirmwareCatalog) -> Option<&Edition> {
        self.slot(catalog)?.good.as_ref()
    }

    /// The last reading, if it was of the present spec.
    pub(super) fn reading(&self, catalog: &FirmwareCatalog) -> Option<&Reading> {
        self.slot(catalog)?.last.as_ref().filter(|last| last.asked.generation == catalog.metadata.generation)
    }

    /// Whether the store may have a last good catalogue that is not here yet.
    pub(super) fn is_reloading(&self, catalog: &FirmwareCatalog) -> bool {
        self.slot(catalog).is_none_or(|slot| slot.good.is_none() && !slot.lost)
            && last_good(catalog).is_some()
    }

    /// Whether no reading of it has ever ended, in this process or another.
    pub(super) fn is_new(&self, catalog: &FirmwareCatalog) -> bool {
        let ready = catalog.status.as_ref().and_then(|status| condition(&status.conditions, READY));
        self.slot(catalog).is_none_or(|slot| slot.last.is_none())
            && ready.is_none_or(|ready| ready.reason == READING)
    }

    pub(super) fn is_package_due(&self, package: &FirmwarePackage, now: UnixTime) -> bool {
        match self.packages.get(uid(package)) {
            None => stored(package).is_none() && !is_bad(package),
            Some(Fate::Fetching) => true,
            Some(Fate::Failed { retry, .. }) => *retry <= now,
            Some(Fate::Stored(_) | Fate::Bad(_)) => false,
        }
    }
}

/// What a reading would answer, if one is due.
pub fn due(world: &World, catalog: &FirmwareCatalog, now: UnixTime) -> Option<Asked> {
    let types = || world.types.all().filter(|kind| are_neighbours(*kind, catalog));
    let own = catalog.annotations().get(keys::SCAN).map(|request| (uid(catalog).to_owned(), request.clone()));
    let asked = Asked {
        generation: catalog.metadata.generation,
        secret: secret_version(world, catalog),
        requests: types().filter_map(open_request).chain(own).collect(),
    };
    let Some(last) = world.shelf.reading(catalog) else { return Some(asked) };
    let period = types().map(|kind| seconds(&kind.spec.scan_period)).min().unwrap_or(DEFAULT_PERIOD);
    let wait = match last.failure {
        None => period,
        Some(_) if last.asked.secret != asked.secret => 0,
        Some(_) => pause(last.failures).min(LAST_CATALOG_RETRY).min(period),
    };
    (now >= last.ended + wait || !asked.requests.is_subset(&last.asked.requests)).then_some(asked)
}

fn secret_version(world: &World, catalog: &FirmwareCatalog) -> Option<String> {
    world.secrets.get(&catalog.namespace()?, catalog.spec.credentials_name.as_ref()?)?.resource_version()
}

/// The CRD has checked its form, so what does not parse is under a second or absurdly long.
fn seconds(period: &str) -> u64 {
    match text::duration(period) {
        Ok(period) => period.as_secs().max(SHORTEST_PERIOD),
        Err(_) if period.starts_with('0') || period.ends_with("ms") => SHORTEST_PERIOD,
        Err(_) => DEFAULT_PERIOD,
    }
}
