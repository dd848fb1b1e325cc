//! Which firmware exists: catalogues, packages and their bytes.
//!
//! [`run`] does what is slow, and leaves its results on the world's [`Shelf`]. [`reconcile`] turns those
//! into statuses, and [`offers`] and [`supply`] answer installs from them.

mod catalogs;
mod download;
mod names;
mod offers;
mod packages;
mod shelf;
mod statuses;
mod tasks;
#[cfg(test)]
mod tests;
mod types;
mod upkeep;

pub use catalogs::check_entries;
pub use download::refuse_login;
pub use names::upload_name;
pub use offers::{Offer, Supply, find_stored, offers, supply};
use rackwright_protocol::now;
pub use shelf::Shelf;
pub use tasks::run;

use crate::{context::Context, reconcile::Tally};

pub async fn reconcile(context: &Context, tally: &mut Tally) {
    let writes = tally.think(context, |world| {
        world.shelf.bell.notify_one();
        let catalogs = world.catalogs.all().filter_map(|catalog| statuses::catalog(world, catalog, now()));
        let packages = world.packages.all().filter_map(|package| statuses::package(world, package, now()));
        let types = world.types.all().filter_map(|kind| types::status(world, kind, now()));
        catalogs.chain(packages).chain(types).collect()
    });
    tally.apply(context, writes.unwrap_or_default()).await;
}
