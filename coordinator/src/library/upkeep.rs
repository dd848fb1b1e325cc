//! Keeps statuses and the store in step: notices files that have gone, and removes those without a use.

use std::{collections::HashSet, time::Duration};

use anyhow::Result;
use rackwright_api::FirmwarePackage;
use rackwright_protocol::{bmc::Fingerprint, now};
use tokio::time::{sleep, timeout};

use super::{
    packages,
    shelf::{self, Fate, MISSING, uid},
};
use crate::{context::Context, store, world::World};

const AUDIT_EVERY: Duration = Duration::from_secs(60);
/// However often the store changes.
const AUDIT_PAUSE: Duration = Duration::from_secs(1);
const COLLECT_EVERY: Duration = Duration::from_secs(3600);

pub async fn audit(context: &Context) -> Result<()> {
    let mut complaint = None;
    loop {
        sleep(AUDIT_PAUSE).await;
        if !context.world().is_synced() {
            continue;
        }
        // A store that cannot be asked has not lost anything.
        let failure = compare(context).await.err().map(|error| error.to_string());
        if let Some(failure) = failure.as_ref().filter(|_| failure != complaint) {
            tracing::warn!("{failure}");
        }
        complaint = failure;
        let _ = timeout(AUDIT_EVERY, context.store.changed()).await;
    }
}

async fn compare(context: &Context) -> Result<(), store::Error> {
    // Taken before the listing, so that what is stored meanwhile does not seem to be missing.
    let (packages, catalogs): (Vec<FirmwarePackage>, Vec<_>) = {
        let world = context.world();
        let editions = world.catalogs.all().filter_map(|one| match &world.shelf.reading(one)?.failure {
            None => Some((uid(one).to_owned(), world.shelf.edition(one)?.sha256, true)),
            Some(why) if why.reason == MISSING => {
                Some((uid(one).into(), one.spec.sha256.as_ref()?.parse().ok()?, false))
            }
            Some(_) => None,
        });
        (world.packages.all().cloned().collect(), editions.collect())
    };
    if packages.is_empty() && catalogs.is_empty() {
        return Ok(());
    }
    let sizes = context.store.sizes().await?;
    for package in &packages {
        let is_gone = match shelf::stored(package) {
            Some(file) if sizes.get(&file.sha256) != Some(&file.size) => {
                context.store.size(file.sha256).await? != Some(file.size)
            }
            _ => false,
        };
        let fate = context.world().shelf.packages.get(uid(package)).cloned();
        let upload = package.spec.checksum.as_ref().and_then(|checksum| checksum.parse().ok());
        let is_due = match fate {
            None | Some(Fate::Stored(_)) => is_gone,
            Some(Fate::Failed { problem, .. }) if package.spec.url.is_none() && problem.reason == MISSING => {
                upload.is_some_and(|sha256| sizes.contains_key(&sha256))
            }
            Some(_) => false,
        };
        if is_due {
            let fate = Fate::Failed { problem: packages::missing(package), failures: 0, doubts: 0, retry: 0 };
            packages::record(context, package, fate);
        }
    }
    for (uid, sha256, was_there) in catalogs {
        if sizes.contains_key(&sha256) != was_there {
            // A reading puts it back, says that it must be uploaded, or finds that it has been.
            context.change(|world| {
                let slot = world.shelf.catalogs.get_mut(&uid);
                slot.and_then(|slot| slot.last.as_mut()).into_iter().for_each(|last| last.ended = 0);
            });
        }
    }
    Ok(())
}

pub async fn collect(context: &Context) -> Result<()> {
    let retention = context.options.firmware_retention;
    loop {
        if let Err(error) = context.store.sweep(now()).await {
            tracing::warn!("{error}");
        }
        sleep(COLLECT_EVERY.min(retention)).await;
        if references(&context.world()).is_none() {
            continue;
        }
        let is_used = |sha256: Fingerprint| {
            let is_named = references(&context.world())?.contains(&sha256);
            context.term.lasts().then(|| is_named || context.links.is_planned(sha256))
        };
        if let Err(error) = context.store.collect(is_used, retention, now()).await {
            tracing::warn!("{error}");
        }
    }
}

/// `None` unless they are surely all. A cluster with no firmware at all may be the wrong one, or not yet restored.
pub fn references(world: &World) -> Option<HashSet<Fingerprint>> {
    let is_known = world.is_synced() && world.catalogs.is_ready() && world.packages.is_ready();
    let is_empty = world.catalogs.all().next().is_none() && world.packages.all().next().is_none();
    let parse = |digest: &Option<String>| digest.as_ref()?.parse().ok();
    let catalogs = world.catalogs.all().map(|one| [parse(&one.spec.sha256), shelf::last_good(one)]);
    let packages = world
        .packages
        .all()
        .map(|one| [parse(&one.spec.checksum), one.status.as_ref().and_then(|status| parse(&status.sha256))]);
    (is_known && !is_empty).then(|| catalogs.chain(packages).flatten().flatten().collect())
}
