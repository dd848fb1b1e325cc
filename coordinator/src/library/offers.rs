//! Which versions fit a server, and where their bytes are.

use kube::{ResourceExt, api::ObjectMeta};
use rackwright_api::{
    FirmwareCatalog, FirmwarePackage, MachineType, catalog::FirmwarePackageSpec, machine::MachineStatus,
};
use rackwright_catalog::{Device, Entry, Format, Lookup, Model};
use rackwright_protocol::{firmware::Package, image::Checksum, report::Problem, version};
use url::Url;

use super::{
    download::refuse_login,
    names::order_name,
    shelf::{self, FETCHING, INVALID, READING, are_neighbours},
};
use crate::world::World;

/// Annotation on a FirmwarePackage from a vendor's catalogue: the device that it was ordered for. Once the
/// catalogue has dropped it, it is offered to that kind of device alone.
const ORDERED_FOR: &str = "rackwright.dev/ordered-for";
/// For one device from one catalogue.
const MAX_OFFERS: usize = 256;
/// What a FirmwarePackage takes.
const MAX_URL: usize = 2048;

/// One version of a component that fits a server.
pub struct Offer {
    pub version: String,
    /// The oldest version that it can be installed over.
    pub requires: Option<String>,
    pub power_off: bool,
    source: Source,
}

enum Source {
    Package(String),
    Entry { catalog: String, entry: Entry, component: String, device: String },
}

pub enum Supply {
    Stored(Package),
    /// Creating this has it fetched.
    Order(Box<FirmwarePackage>),
    Pending(Problem),
    /// Waiting will not help.
    Bad(Problem),
}

/// The catalogues and packages that a MachineType can draw on.
pub(super) struct Stock<'a> {
    pub model: Model,
    pub catalogs: Vec<(&'a FirmwareCatalog, &'a Lookup)>,
    pub packages: Vec<&'a FirmwarePackage>,
}

impl<'a> Stock<'a> {
    /// With the packages of one component, or of all.
    pub fn of(world: &'a World, kind: &MachineType, component: Option<&str>) -> Self {
        let model = Model::new(&kind.spec.manufacturer, &kind.spec.kind);
        let catalogs = world.catalogs.all().filter(|catalog| are_neighbours(*catalog, kind));
        let packages = world.packages.all().filter(|package| {
            component.is_none_or(|name| package.spec.package == name)
                && are_neighbours(*package, kind)
                && model.is(&package.spec.manufacturer, &package.spec.kind)
        });
        Self {
            catalogs: catalogs.filter_map(|one| Some((one, &*world.shelf.edition(one)?.lookup))).collect(),
            packages: packages.collect(),
            model,
        }
    }

    /// Whether one of the stock's packages may go to this device. An upload is taken at its word.
    pub fn fits(&self, package: &FirmwarePackage, device: Device) -> bool {
        if package.spec.package != device.name {
            return false;
        }
        let from = self.catalogs.iter().find(|(catalog, _)| catalog.metadata.name == package.spec.catalog);
        if let Some(((catalog, lookup), url)) = from.zip(parse(&package.spec.url)) {
            let is_its = |entry: &&Entry| locate(catalog, lookup, entry).as_ref() == Some(&url);
            let entries: Vec<&Entry> = lookup.with_file_of(&url).filter(is_its).collect();
            if !entries.is_empty() {
                return entries.iter().any(|entry| lookup.fits(entry, device));
            }
        }
        package.annotations().get(ORDERED_FOR).is_none_or(|ordered| *ordered == describe(device))
    }

    /// The stored package with the file of an entry that fits the device, wherever the catalogue was then.
    fn holding(
        &self,
        catalog: &FirmwareCatalog,
        entry: &Entry,
        device: Device,
    ) -> Option<&'a FirmwarePackage> {
        self.packages.iter().copied().find(|package| {
            let spec = &package.spec;
            (&spec.catalog, &*spec.package, &*spec.version) == (&catalog.metadata.name, device.name, entry.version())
                && spec.filename == entry.filename()
                && spec.checksum.as_deref() == entry.checksum().as_ref().map(Checksum::hex)
                && shelf::stored(package).is_some_and(|file| entry.size().is_none_or(|size| size == file.size))
                // Only a checksum proves that it is the entry's own file.
                && (spec.checksum.is_some() || self.fits(package, device))
        })
    }
}

/// Newest first. The error says why they cannot be known yet.
pub fn offers(
    world: &World,
    kind: &MachineType,
    status: &MachineStatus,
    component: &str,
) -> Result<Vec<Offer>, Problem> {
    check_known(world, kind)?;
    let stock = Stock::of(world, kind, Some(component));
    let device = |ids| Device { model: &stock.model, system_id: system_id(status), name: component, ids };
    let installed = status.installed_packages.iter().filter(|installed| installed.name == component);
    let mut devices: Vec<(Device, &str)> = installed.map(|one| (device(&one.ids), &*one.version)).collect();
    if devices.is_empty() {
        devices.push((device(&[]), ""));
    }

    // Of offers of one version the lowest rank stays: first an entry for a device that lacks that version.
    let mut ranked: Vec<(u8, Offer)> = Vec::new();
    for (catalog, lookup) in &stock.catalogs {
        for (device, runs) in &devices {
            ranked.extend(lookup.fitting(*device, MAX_OFFERS).into_iter().map(|entry| {
                let rank = u8::from(devices.len() > 1 && version::same(runs, entry.version()));
                let mut offer = Offer::of_entry(catalog, entry, *device);
                if let Some(package) = stock.holding(catalog, entry, *device) {
                    offer.source = Source::Package(package.name_any());
                }
                (rank, offer)
            }));
        }
    }
    let mut packages = stock.packages.clone();
    packages.retain(|package| devices.iter().any(|(device, _)| stock.fits(package, *device)));
    let (ordered, own): (Vec<_>, Vec<_>) = packages.into_iter().partition(|one| one.spec.catalog.is_some());
    ranked.extend(
        ordered.iter().map(|package| (2 + u8::from(shelf::is_bad(package)), Offer::of_package(package))),
    );
    let (usable, unusable): (Vec<_>, Vec<_>) = own.into_iter().partition(|one| shelf::is_usable(one));
    let rank =
        |one: &FirmwarePackage| 2 * u8::from(shelf::stored(one).is_none()) + u8::from(one.spec.url.is_some());
    let winners: Vec<_> =
        usable.iter().map(|one| (rank(one), Offer::of_package(one).in_place_of(&ranked))).collect();
    ranked.retain(|(_, offer)| !winners.iter().any(|(_, own)| version::same(&own.version, &offer.version)));
    ranked.extend(winners);
    // Where nothing else has its version, an install can thus say what is wrong with it.
    for package in unusable {
        if !ranked.iter().any(|(_, offer)| version::same(&offer.version, &package.spec.version)) {
            ranked.push((rank(package), Offer::of_package(package)));
        }
    }

    ranked.sort_by(|(a_rank, a), (b_rank, b)| newest_first(&a.version, &b.version).then(a_rank.cmp(b_rank)));
    ranked.dedup_by(|(_, later), (_, earlier)| later.version == earlier.version);
    Ok(ranked.into_iter().map(|(_, offer)| offer).collect())
}

pub fn supply(world: &World, kind: &MachineType, offer: &Offer) -> Supply {
    let (name, order) = match &offer.source {
        Source::Package(name) => (name.clone(), None),
        Source::Entry { catalog, entry, component, device } => {
            match order(world, kind, catalog, entry, component, device) {
                Ok(order) => (order.name_any(), Some(order)),
                Err(problem) => return Supply::Bad(problem),
            }
        }
    };
    let about = |why: Problem| Problem::new(&why.reason, format!("FirmwarePackage {name}: {}", why.message));
    let pending = || Problem::new(FETCHING, "it is not stored yet");
    let Some(package) = world.packages.get(&kind.namespace().unwrap_or_default(), &name) else {
        return order.map_or_else(|| Supply::Pending(about(pending())), |order| Supply::Order(order.into()));
    };
    match (shelf::stored(package), shelf::trouble(package)) {
        (Some(file), _) => Supply::Stored(file),
        (None, Some(why)) if shelf::is_bad(package) => Supply::Bad(about(why)),
        (None, why) => Supply::Pending(about(why.unwrap_or_else(pending))),
    }
}

/// The stored package that is called so, and its bytes. An upload comes before one from a catalogue.
pub fn find_stored<'a>(
    world: &'a World,
    namespace: &str,
    manufacturer: &str,
    kind: &str,
    package: &str,
    version: &str,
) -> Option<(&'a FirmwarePackage, Package)> {
    let model = Model::new(manufacturer, kind);
    let called_so = world.packages.all().filter(|one| {
        one.metadata.namespace.as_deref() == Some(namespace)
            && one.spec.package == package
            && model.is(&one.spec.manufacturer, &one.spec.kind)
            && version::same(&one.spec.version, version)
    });
    let stored = called_so.filter_map(|one| Some((one, shelf::stored(one)?)));
    stored.min_by_key(|(one, _)| (one.spec.url.is_some(), one.spec.version != version))
}

/// Equal only for one spelling.
pub(super) fn newest_first(a: &str, b: &str) -> std::cmp::Ordering {
    if a == b { std::cmp::Ordering::Equal } else { version::order(b, a).then(a.cmp(b)) }
}

pub(super) fn system_id(status: &MachineStatus) -> Option<u32> {
    status.system_id?.try_into().ok()
}

fn check_known(world: &World, kind: &MachineType) -> Result<(), Problem> {
    for availability in [&world.catalogs.availability, &world.packages.availability] {
        if availability.is_awaited() {
            return Err(Problem::new(READING, "the coordinator is listing catalogues and packages"));
        }
    }
    let mut catalogs = world.catalogs.all().filter(|catalog| are_neighbours(*catalog, kind));
    match catalogs.find(|catalog| world.shelf.is_reloading(catalog) || world.shelf.is_new(catalog)) {
        Some(catalog) => {
            let message =
                format!("the FirmwareCatalog {} has not been read yet; see its status", catalog.name_any());
            Err(Problem::new(READING, message))
        }
        None => Ok(()),
    }
}

impl Offer {
    fn of_package(package: &FirmwarePackage) -> Self {
        let FirmwarePackageSpec { version, requires, power_off, .. } = &package.spec;
        let source = Source::Package(package.name_any());
        Self { version: version.clone(), requires: requires.clone(), power_off: *power_off, source }
    }

    /// What a vendor demands for a version holds for every copy of it.
    fn in_place_of(mut self, others: &[(u8, Offer)]) -> Self {
        for (_, other) in others.iter().filter(|(_, other)| version::same(&self.version, &other.version)) {
            self.power_off |= other.power_off;
            let both = self.requires.take().into_iter().chain(other.requires.clone());
            self.requires = both.max_by(|a, b| version::order(a, b));
        }
        self
    }

    fn of_entry(catalog: &FirmwareCatalog, entry: &Entry, device: Device) -> Self {
        Self {
            version: entry.version().into(),
            requires: entry.requires().map(Into::into),
            power_off: entry.power_off(),
            source: Source::Entry {
                catalog: catalog.name_any(),
                entry: entry.clone(),
                component: device.name.into(),
                device: describe(device),
            },
        }
    }
}

fn order(
    world: &World,
    kind: &MachineType,
    name: &str,
    entry: &Entry,
    component: &str,
    device: &str,
) -> Result<FirmwarePackage, Problem> {
    let catalog = world.catalogs.get(&kind.namespace().unwrap_or_default(), name);
    let lookup = catalog.and_then(|catalog| world.shelf.edition(catalog)).map(|edition| &*edition.lookup);
    let url = catalog.zip(lookup).and_then(|(catalog, lookup)| locate(catalog, lookup, entry));
    let url = url.filter(|url| url.as_str().len() <= MAX_URL).ok_or_else(|| {
        let message = format!("the FirmwareCatalog {name} does not say where {} lies", entry.filename());
        Problem::new(INVALID, format!("{message}; set its spec.baseURL"))
    })?;
    refuse_login(&url, &format!("the URL that the FirmwareCatalog {name} gives for {}", entry.filename()))?;
    let spec = FirmwarePackageSpec {
        manufacturer: kind.spec.manufacturer.clone(),
        kind: kind.spec.kind.clone(),
        package: component.into(),
        version: entry.version().into(),
        filename: entry.filename(),
        checksum: entry.checksum().map(|checksum| checksum.hex().into()),
        size: entry.size().and_then(|size| size.try_into().ok()),
        url: Some(url.into()),
        catalog: Some(name.into()),
        requires: entry.requires().map(Into::into),
        power_off: entry.power_off(),
    };
    let goes_by_ids = lookup.is_some_and(|lookup| lookup.catalog().format != Format::Index);
    let metadata = ObjectMeta {
        name: Some(order_name(&spec)),
        namespace: kind.namespace(),
        annotations: goes_by_ids.then(|| [(ORDERED_FOR.to_owned(), device.to_owned())].into()),
        ..ObjectMeta::default()
    };
    Ok(FirmwarePackage { metadata, spec, status: None })
}

fn locate(catalog: &FirmwareCatalog, lookup: &Lookup, entry: &Entry) -> Option<Url> {
    lookup.catalog().locate(entry, parse(&catalog.spec.url).as_ref(), parse(&catalog.spec.base_url).as_ref())
}

pub(super) fn parse(url: &Option<String>) -> Option<Url> {
    url.as_ref()?.parse().ok()
}

fn describe(device: Device) -> String {
    let mut ids = device.ids.to_vec();
    ids.extend(device.system_id.map(|id| format!("system:{id}")));
    ids.sort();
    ids.join(" ")
}
