//! `tests/bench fleet`.

mod floor;
mod meter;
mod onboard;
mod power;
mod site;

use std::{collections::BTreeMap, path::Path, thread, time::Duration};

use anyhow::Result;
use clap::value_parser;
use rackwright_e2e::Process;
use serde_json::{Value, json};

use self::{
    meter::{Cost, Meter},
    site::{PATIENCE, Rack, Site},
};
use crate::{kubernetes::RACK, programs};

/// Longer than the time between two sweeps, and between two looks at a BMC.
const REST: Duration = Duration::from_secs(65);
const IDLE_RACK: u32 = 40;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u32).range(1..=40_000))]
    servers: u32,
    /// Servers behind each agent
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = value_parser!(u32).range(10..=1000))]
    rack_size: u32,
}

pub fn run(&Options { servers, rack_size }: &Options, dir: &Path) -> Result<()> {
    let sizes = (0..servers).step_by(rack_size as usize).map(|first| rack_size.min(servers - first));
    let racks =
        [IDLE_RACK].into_iter().chain(sizes).zip(0..).map(|(servers, number)| Rack { number, servers });
    let racks: Vec<Rack> = racks.collect();
    let (alone, fleet) = racks.split_at(1);
    let mut site = Site::start(dir, &racks)?;

    eprintln!("timing power commands in one idle rack");
    site.enrol(alone)?;
    onboard::run(&site, alone, IDLE_RACK)?;
    let idle = power::measure(&site, alone)?;

    eprintln!("enrolling {} agents", fleet.len());
    site.enrol(fleet)?;
    onboard::settle(&site)?;
    eprintln!("onboarding {servers} servers");
    let mut onboarding = onboard::run(&site, fleet, IDLE_RACK + servers)?;
    // The benchmark's own, which started the sweeps.
    onboarding
        .requests
        .writes
        .entry("racks PATCH 200".into())
        .and_modify(|count| *count -= fleet.len() as u64);
    eprintln!("that took {:.0} s; watching the fleet at rest", onboarding.seconds);
    let meter = Meter::start(&site)?;
    thread::sleep(REST);
    let at_rest = meter.read(&site)?;

    eprintln!("timing power commands in the fleet");
    let new_plans = plans_for_one_change(&site, &fleet[0])?;
    let full = power::measure(&site, fleet)?;
    let peaks = peaks(&site)?;
    eprintln!("restarting the coordinator");
    let reconnect = reconnect(&mut site)?;

    eprintln!("measuring the floor");
    site.coordinator.stop();
    site.agents
        .iter_mut()
        .chain(site.simulators.iter_mut().map(|it| &mut it.process))
        .for_each(Process::kill);
    let floor = floor::run(&site.kubernetes, servers)?;

    let writes = onboarding.requests.write_count() as f64 / f64::from(servers);
    let targets = json!({
        "within2.5TimesTheFloor": onboarding.seconds <= 2.5 * floor,
        "atMost10WritesAServer": writes <= floor::WRITES_A_SERVER as f64,
        "noWriteAtRest": at_rest.requests.writes.is_empty(),
        "onePlanAChange": new_plans == 1,
        "coordinatorUnder600MiB": peaks["coordinator"] < 600.0,
        "agentUnderItsLimit": peaks["agents"] < if rack_size <= 40 { 25.0 } else { 100.0 },
        "powerWithin3TimesIdle": full.p99 <= 3.0 * idle.p99,
        "idleRackAddsAtMost100Ms": idle.added_p99 <= 100.0,
        "quietReconnect": reconnect.requests.writes.is_empty() && reconnect.requests.failed.is_empty(),
    });
    let result = json!({
        "ours": onboarding.seconds, "peer": floor, "ratio": floor / onboarding.seconds, "unit": "seconds",
        "servers": servers, "racks": fleet.len(), "cores": thread::available_parallelism()?,
        "targetsMet": targets, "writesAServer": writes, "plansForOneChange": new_plans, "peakMiB": peaks,
        "powerMs": {"idleRack": idle, "fleet": full},
        "onboarding": onboarding, "atRest": at_rest, "reconnect": reconnect,
    });
    println!("{}", rounded(result));
    Ok(())
}

/// How many racks get a new Plan when one server is turned on.
fn plans_for_one_change(site: &Site, rack: &Rack) -> Result<usize> {
    let plans = || {
        let racks = site.kubernetes.list(RACK)?.into_iter();
        anyhow::Ok(Vec::from_iter(racks.map(|mut rack| rack["status"]["plan"].take())))
    };
    let before = plans()?;
    power::toggle(site, rack, rack.servers - 1)?;
    onboard::settle(site)?;
    Ok(plans()?.iter().zip(&before).filter(|(now, before)| now != before).count())
}

/// Of each program's largest process.
fn peaks(site: &Site) -> Result<BTreeMap<&'static str, f64>> {
    let largest = |ids: Vec<u32>| {
        ids.into_iter().try_fold(0.0, |most, id| anyhow::Ok(programs::peak_mebibytes(id)?.max(most)))
    };
    site.processes()?.into_iter().map(|(name, ids)| Ok((name, largest(ids)?))).collect()
}

/// Restarts the coordinator, so that all agents dial at once.
fn reconnect(site: &mut Site) -> Result<Cost> {
    onboard::settle(site)?;
    let meter = Meter::start(site)?;
    site.coordinator.stop();
    site.coordinator.start();
    programs::wait("the agents to return", PATIENCE, Duration::from_secs(1), || {
        Ok(programs::connected_racks(8443)? == site.agents.len())
    })?;
    let seconds = meter.began.elapsed().as_secs_f64();
    onboard::settle(site)?;
    Ok(Cost { seconds, ..meter.read(site)? })
}

fn rounded(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, rounded(value))).collect(),
        number if number.is_f64() => json!(number.as_f64().map(|number| (number * 100.0).round() / 100.0)),
        other => other,
    }
}
