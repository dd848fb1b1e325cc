//! Which firmware exists: catalogues, packages and their bytes.

#[allow(dead_code)]
mod names;

#[allow(unused_imports)]
pub use names::upload_name;
use rackwright_api::{FirmwarePackage, MachineType, machine::MachineStatus};
use rackwright_protocol::{firmware::Package, report::Problem};

use crate::{context::Context, reconcile::Tally, world::World};

#[derive(Default)]
pub struct Shelf {}

/// One version of a component that fits a server.
pub struct Offer {
    pub version: String,
    /// The oldest version that it can be installed over.
    pub requires: Option<String>,
    pub power_off: bool,
}

pub enum Supply {
    Stored(Package),
    /// Creating this has it fetched.
    Order(Box<FirmwarePackage>),
    Pending(Problem),
    /// Waiting will not help.
    Bad(Problem),
}

/// Newest first. The error says why they cannot be known yet.
pub fn offers(
    _: &World,
    _: &MachineType,
    _: &MachineStatus,
    _component: &str,
) -> Result<Vec<Offer>, Problem> {
    Ok(Vec::new())
}

pub fn supply(_: &World, _: &MachineType, _: &Offer) -> Supply {
    Supply::Pending(Problem::new("Pending", ""))
}

pub async fn reconcile(_: &Context, _: &mut Tally) {}

/// The stored package that is called so, and its bytes. An upload comes before one from a catalogue.
#[allow(dead_code)]
pub fn find_stored<'a>(
    world: &'a World,
    namespace: &str,
    manufacturer: &str,
    kind: &str,
    package: &str,
    version: &str,
) -> Option<(&'a FirmwarePackage, Package)> {
    let model = rackwright_catalog::Model::new(manufacturer, kind);
    let called_so = world.packages.all().filter(|one| {
        one.metadata.namespace.as_deref() == Some(namespace)
            && one.spec.package == package
            && rackwright_protocol::version::same(&one.spec.version, version)
            && rackwright_catalog::Model::new(&one.spec.manufacturer, &one.spec.kind) == model
    });
    let stored = called_so.filter_map(|one| Some((one, stored(one)?)));
    stored.min_by_key(|(one, _)| (one.spec.url.is_some(), one.spec.version != version))
}

fn stored(package: &FirmwarePackage) -> Option<Package> {
    let status = package.status.as_ref()?;
    let (sha256, size) = (status.sha256.as_ref()?.parse().ok()?, status.size?.try_into().ok()?);
    Some(Package { sha256, size, filename: package.spec.filename.clone() })
}
