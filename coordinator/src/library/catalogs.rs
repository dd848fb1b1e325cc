//! Reads one FirmwareCatalog.

use std::{fs::File, sync::Arc, time::Duration};

use rackwright_api::{FirmwareCatalog, condition};
use rackwright_catalog::{Catalog, Lookup, MAX_BYTES};
use rackwright_protocol::{bmc::Fingerprint, now, report::Problem};

use super::{
    download::{Access, Size, refuse_login, store_problem},
    offers::parse,
    shelf::{self, Asked, Edition, INVALID, MISSING, Reading, Slot, uid},
    tasks::Turns,
};
use crate::{conditions::READY, context::Context, store};

const DEADLINE: Duration = Duration::from_secs(15 * 60);

pub async fn visit(context: &Context, turns: &Turns, catalog: &FirmwareCatalog, asked: Asked) {
    let held = context.world().shelf.edition(catalog).cloned();
    if let Some(sha256) = shelf::last_good(catalog).filter(|_| held.is_none())
        && reload(context, turns, catalog, sha256).await
    {
        // The next look says whether a reading is due as well.
        return;
    }
    let read = read(context, turns, catalog, held).await;
    record(context, catalog, |slot| {
        let before = slot.last.take().filter(|last| last.asked.generation == asked.generation);
        let failures = if read.is_ok() { 0 } else { before.map_or(0, |last| last.failures) + 1 };
        let failure = read.map(|edition| slot.good = Some(edition)).err();
        slot.last = Some(Reading { asked, ended: now(), failure, failures });
    });
}

/// Takes up where the process before this one left off.
async fn reload(context: &Context, turns: &Turns, catalog: &FirmwareCatalog, sha256: Fingerprint) -> bool {
    let lookup = match load(context, turns, sha256).await {
        Ok(lookup) => lookup,
        Err(problem) => {
            record(context, catalog, |slot| slot.lost = [MISSING, INVALID].contains(&&*problem.reason));
            return false;
        }
    };
    let status = catalog.status.clone().unwrap_or_default();
    let read = status.last_read_time.and_then(|time| time.0.as_second().try_into().ok()).unwrap_or(0);
    let last = condition(&status.conditions, READY).filter(|ready| ready.status == "True").map(|ready| {
        let asked = Asked { generation: ready.observed_generation, ..Asked::default() };
        Reading { asked, ended: read, failure: None, failures: 0 }
    });
    record(context, catalog, |slot| {
        *slot = Slot { good: Some(Edition { sha256, lookup, read }), lost: false, last }
    });
    true
}

async fn read(
    context: &Context,
    turns: &Turns,
    catalog: &FirmwareCatalog,
    held: Option<Edition>,
) -> Result<Edition, Problem> {
    check_urls(catalog)?;
    let same = |sha256| held.clone().filter(|held| held.sha256 == sha256).map(|held| held.lookup);
    let failed = |error: store::Error| match error {
        store::Error::Empty => invalid(error),
        other => store_problem(&other),
    };
    if let Some(sha256) = catalog.spec.sha256.as_ref().and_then(|sha256| sha256.parse().ok()) {
        let lookup = match same(sha256) {
            Some(lookup) => open(context, sha256).await.map(|_| lookup)?,
            None => load(context, turns, sha256).await?,
        };
        // Whoever uploads an empty one means it.
        check_entries(lookup.catalog(), false)?;
        return Ok(Edition { sha256, lookup, read: now() });
    }

    let url = parse(&catalog.spec.url).ok_or_else(|| invalid("spec.url is not a URL; correct it"))?;
    let access = Access::of(&context.world(), catalog)?;
    let _turn = turns.catalogs.acquire().await;
    let writer = access.download(&context.store, &url, Size::AtMost(MAX_BYTES), DEADLINE).await;
    let draft = writer.map_err(|fault| fault.problem(&url))?.verify(None, None).await.map_err(failed)?;
    let lookup = match same(draft.blob.sha256) {
        Some(lookup) => lookup,
        None => take_in(turns, async { draft.open().map_err(failed) }).await?,
    };
    let listed = || catalog.status.as_ref().is_some_and(|status| status.packages > 0);
    check_entries(
        lookup.catalog(),
        held.map_or_else(listed, |held| !held.lookup.catalog().entries.is_empty()),
    )?;
    Ok(Edition { sha256: draft.commit().await.map_err(failed)?.sha256, lookup, read: now() })
}

pub(super) fn check_urls(catalog: &FirmwareCatalog) -> Result<(), Problem> {
    for (place, url) in [("spec.url", &catalog.spec.url), ("spec.baseURL", &catalog.spec.base_url)] {
        parse(url).map_or(Ok(()), |url| refuse_login(&url, place))?;
    }
    Ok(())
}

/// A mirror in the middle of a sync, or a format that has changed, must not empty what is on offer.
pub fn check_entries(new: &Catalog, had_entries: bool) -> Result<(), Problem> {
    match &new.skipped {
        _ if !new.entries.is_empty() => Ok(()),
        Some((count, first)) => {
            Err(invalid(format!("none of its {count} entries is usable; the first is {first}")))
        }
        None if had_entries => Err(invalid(
            "it lists no firmware any more; check the repository, or delete the FirmwareCatalog if that is right",
        )),
        None => Ok(()),
    }
}

async fn load(context: &Context, turns: &Turns, sha256: Fingerprint) -> Result<Arc<Lookup>, Problem> {
    take_in(turns, open(context, sha256)).await
}

/// It verifies the file.
async fn open(context: &Context, sha256: Fingerprint) -> Result<File, Problem> {
    context.store.open(sha256).await.map_err(|error| match error {
        store::Error::Missing(_) | store::Error::Damaged(_) => {
            Problem::new(MISSING, format!("{error}; upload it with `lcmctl catalog upload`"))
        }
        other => store_problem(&other),
    })
}

async fn take_in(
    turns: &Turns,
    file: impl Future<Output = Result<File, Problem>>,
) -> Result<Arc<Lookup>, Problem> {
    let turn = turns.parsing.clone().acquire_owned().await;
    let file = file.await?;
    let read = tokio::task::spawn_blocking(move || {
        // The thread goes on even if this task is aborted.
        let _turn = turn;
        rackwright_catalog::read(file).map(Lookup::new)
    });
    Ok(Arc::new(read.await.map_err(invalid)?.map_err(invalid)?))
}

fn invalid(what: impl ToString) -> Problem {
    Problem::new(INVALID, what.to_string())
}

fn record(context: &Context, catalog: &FirmwareCatalog, change: impl FnOnce(&mut Slot)) {
    context.change(|world| {
        change(world.shelf.catalogs.entry(uid(catalog).into()).or_default());
        world.firmware_users(catalog).into_iter().for_each(|work| world.wake(work));
    });
}
