//! From the factory's state until every server is taken over, inspected and scanned.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use rackwright_e2e::{FACTORY, condition, reason};
use rackwright_sim::{Truth, firmware::Component};
use serde_json::{Value, json};

use super::{
    meter::{Cost, Meter, Requests},
    site::{PATIENCE, Rack, Site},
};
use crate::{
    kubernetes::{self, HOST, Kind, MACHINE, OOB, RACK, SECRET},
    programs,
};

const POLL: Duration = Duration::from_secs(1);
/// Without a write for this long, the work may be over.
const QUIET: Duration = Duration::from_secs(5);

/// The clock runs from the first Rack's `scan: true` to the last write. `total` includes earlier racks' servers.
pub fn run(site: &Site, racks: &[Rack], total: u32) -> Result<Cost> {
    let names: BTreeSet<String> = racks.iter().map(Rack::name).collect();
    let truths = || anyhow::Ok(site.truths()?.into_iter().filter(|truth| names.contains(&truth.rack)));
    ensure!(truths()?.all(|truth| truth.requests == 0), "servers were contacted before the clock started");
    let meter = Meter::start(site)?;
    for name in &names {
        site.kubernetes.patch(RACK, name, &json!({"spec": {"oob": {"scan": true}}}))?;
    }
    programs::wait("a Machine for each server", PATIENCE, POLL, || {
        let page = site.kubernetes.page(MACHINE, "limit=1")?;
        let rest = page["metadata"]["remainingItemCount"].as_u64().unwrap_or_default();
        Ok(rest + u64::from(page["items"][0].is_object()) >= total.into())
    })?;
    let mut cost = None;
    programs::wait("the objects to match the servers", PATIENCE, POLL, || {
        let seconds = (settle(site)? - meter.began).as_secs_f64();
        cost = Some(Cost { seconds, ..meter.read(site)? });
        verify(site, truths()?).map(|()| true).inspect_err(|error| eprintln!("not yet: {error:#}"))
    })?;
    Ok(cost.expect("the wait has ended"))
}

/// Waits until nothing is written any more, and returns when the last write was seen.
pub fn settle(site: &Site) -> Result<Instant> {
    let (mut count, mut changed) = (0, Instant::now());
    programs::wait("the writes to end", PATIENCE, POLL, || {
        let now = Requests::read(&site.kubernetes)?.write_count();
        if now != count {
            (count, changed) = (now, Instant::now());
        }
        Ok(changed.elapsed() >= QUIET)
    })?;
    Ok(changed)
}

fn verify(site: &Site, truths: impl Iterator<Item = Truth>) -> Result<()> {
    let by_name = |kind: Kind| {
        let all = site.kubernetes.list(kind)?.into_iter();
        anyhow::Ok(BTreeMap::from_iter(all.map(|object| (kubernetes::name(&object).to_owned(), object))))
    };
    let (oobs, hosts, machines, secrets) =
        (by_name(OOB)?, by_name(HOST)?, by_name(MACHINE)?, by_name(SECRET)?);
    for truth in truths {
        let name = truth.uuid.to_string();
        let [oob, host, machine] =
            [&oobs, &hosts, &machines].map(|all| all.get(&name).unwrap_or(&Value::Null));
        let secret = oob["status"]["credentialsName"].as_str().and_then(|name| secrets.get(name));
        let mut own = truth.accounts.iter().filter(|account| account.username != FACTORY.0);
        let is_stored = own.any(|account| {
            secret.is_some_and(|it| it["data"]["password"] == STANDARD.encode(&account.password))
        });
        ensure!(
            is_stored && condition(oob, "OwnCredentials")["status"] == "True",
            "{name} is not taken over"
        );
        let serial = &host["status"]["hardware"]["systemVendor"]["serialNumber"];
        ensure!(reason(host) == "Available" && *serial == truth.serial, "{name} is not inspected");
        let bios = &truth.firmware.running[&Component::Bios];
        let mut packages = machine["status"]["installedPackages"].as_array().into_iter().flatten();
        ensure!(packages.any(|it| it["name"] == "bios" && it["version"] == *bios), "{name} is not scanned");
    }
    Ok(())
}
