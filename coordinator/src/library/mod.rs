//! Which firmware exists: catalogues, packages and their bytes.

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
