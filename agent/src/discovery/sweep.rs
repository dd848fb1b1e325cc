//! Finds BMCs by asking addresses whether they speak a filter's protocol.

use std::{
    collections::{BTreeSet, HashSet},
    net::IpAddr,
    time::Duration,
};

use anyhow::Result;
use futures::{StreamExt, future::join_all, stream};
use rackwright_bmc::{Error, Probe, Route};
use rackwright_protocol::{
    BmcId, Mac,
    bmc::{Endpoint, Protocol},
    filters::Filter,
    now,
    plan::{MAX_BMCS, MAX_SWEPT_ADDRESSES, Plan},
    report::Ignored,
};
use tokio::time::{sleep, timeout};

use super::{
    declarations::attach_declarations,
    neighbours,
    place::{self, Sighting},
    too_many,
};
use crate::{agent::Agent, fleet::Admission, record::BmcRecord};

const SWEEP_EVERY: Duration = Duration::from_secs(60);
/// Addresses asked at once. Each unanswered one holds an ARP entry, of which Linux allows 1,024.
const CONCURRENCY: usize = 128;
/// A BMC has its address some time before its services are up.
const NEWLY_LEASED_EVERY: Duration = Duration::from_secs(2);

struct Answer {
    address: IpAddr,
    mac: Option<Mac>,
    leased: bool,
    endpoints: Vec<(Endpoint, Probe)>,
}

impl Answer {
    fn vendor(&self) -> Option<&str> {
        self.endpoints.iter().find_map(|(_, probe)| probe.vendor.as_deref())
    }
}

pub async fn periodically(agent: &Agent) -> Result<()> {
    let mut plans = agent.plan.subscribe();
    loop {
        let plan = plans.borrow_and_update().clone();
        let swept = plan.oob_cidrs.iter().filter(|_| plan.scan).flat_map(|cidr| cidr.hosts());
        let leased = agent.leases.active(now()).into_keys().map(IpAddr::V4);
        let addresses: BTreeSet<IpAddr> = swept.take(MAX_SWEPT_ADDRESSES as usize).chain(leased).collect();
        agent.note(|notes| notes.ignored.retain(|address, _| addresses.contains(address)));
        examine(agent, &plan, addresses).await?;
        let _ = timeout(SWEEP_EVERY, plans.wait_for(|next| !sweeps_alike(next, &plan))).await;
    }
}

pub async fn after_leases(agent: &Agent) -> Result<()> {
    loop {
        let addresses = agent.leases.newly_leased().await;
        let answered = examine(agent, &agent.plan(), addresses.into_iter().map(IpAddr::V4).collect()).await?;
        agent.leases.examined(&answered);
        sleep(NEWLY_LEASED_EVERY).await;
    }
}

fn sweeps_alike(a: &Plan, b: &Plan) -> bool {
    (a.scan, &a.oob_cidrs, &a.filters, &a.legacy_tls) == (b.scan, &b.oob_cidrs, &b.filters, &b.legacy_tls)
}

async fn probe(agent: &Agent, endpoint: Endpoint) -> Result<Probe, Error> {
    let legacy_tls = agent.plan.borrow().legacy_tls.contains(&endpoint.address.ip());
    rackwright_bmc::probe(Route { legacy_tls, ..endpoint.into() }).await
}

/// Returns the addresses at which a BMC answers as its filter says. One that is starting may answer by IPMI
/// before its Redfish is up.
async fn examine(agent: &Agent, plan: &Plan, mut addresses: BTreeSet<IpAddr>) -> Result<HashSet<IpAddr>> {
    // A BMC whose worker is content with it needs no second opinion.
    let content: Vec<_> = agent.fleet.records();
    let content = content
        .iter()
        .filter(|record| record.login.is_some() && record.problem.is_none() && !record.displaced);
    let leases = agent.leases.active(now());
    let leased_to =
        |address| if let IpAddr::V4(address) = address { leases.get(&address).copied() } else { None };
    let mut answered = HashSet::new();
    let (mut macs, neighbours) = (Vec::new(), neighbours::table());
    for record in content {
        let address = record.endpoint.address.ip();
        if leased_to(address).is_none_or(|mac| Some(mac) == record.mac) && addresses.remove(&address) {
            answered.insert(address);
            macs.extend(neighbours.get(&address).map(|mac| (address, *mac)));
        }
    }

    let services: BTreeSet<_> =
        plan.filters.entries.iter().map(|filter| (filter.protocol, filter.port)).collect();
    let ask = async |address: IpAddr| {
        // The Plan may change during a long sweep.
        let services = services.iter().filter(|_| agent.plan.borrow().may_contact(address));
        let probes = services.map(|&(protocol, port)| async move {
            let endpoint = Endpoint { protocol, address: (address, port).into() };
            match probe(agent, endpoint).await {
                // It gets an OOB that says so.
                Err(Error::UnsupportedTls(_)) => {
                    Some((endpoint, Probe { vendor: None, uuid: None, certificate: None }))
                }
                probe => Some((endpoint, probe.ok()?)),
            }
        });
        let endpoints: Vec<_> = join_all(probes).await.into_iter().flatten().collect();
        let (leased, answers) = (leased_to(address), !endpoints.is_empty());
        answers.then(|| Answer {
            address,
            mac: leased.or_else(|| neighbours::table().remove(&address)),
            leased: leased.is_some(),
            endpoints,
        })
    };
    let asked = stream::iter(addresses.iter().copied()).map(ask).buffer_unordered(CONCURRENCY);
    let mut answers: Vec<Answer> = asked.filter_map(std::future::ready).collect().await;
    answers.sort_by_key(|answer| answer.address);
    macs.extend(
        answers
            .iter()
            .filter(|answer| !answer.leased)
            .filter_map(|answer| Some((answer.address, answer.mac?))),
    );
    let shared = neighbours::shared(macs);

    // Declarations first: a declared BMC must never be tried with factory credentials.
    let current = agent.plan();
    if !sweeps_alike(&current, plan) {
        return Ok(answered);
    }
    attach_declarations(agent, &current).await?;
    answers
        .iter_mut()
        .for_each(|answer| answer.mac = answer.mac.filter(|mac| answer.leased || !shared.contains(mac)));
    let shut_out = shut_out_mover(agent, plan, &answers).await;
    let admission = agent.fleet.admission().await;
    let mut ignored = Vec::new();
    for answer in answers {
        let reason = match matching(plan, &answer) {
            Ok((filter, seen)) => {
                answered.insert(answer.address);
                let moved = match shut_out {
                    Some((id, endpoint)) if endpoint == seen.endpoint => Some(id),
                    _ => moved(agent, &seen).await,
                };
                register(agent, &admission, filter, &seen, &answer, moved).await?
            }
            Err(reason) => Some(reason),
        };
        let known = || {
            agent
                .fleet
                .records()
                .iter()
                .any(|record| record.endpoint.address.ip() == answer.address && !record.displaced)
        };
        ignored.extend(reason.filter(|_| !known()).map(|reason| Ignored {
            address: answer.address,
            mac: answer.mac,
            reason,
        }));
    }
    let full = agent.fleet.records().len() >= MAX_BMCS;
    agent.note(|notes| {
        notes.ignored.retain(|address, _| !addresses.contains(address) && !answered.contains(address));
        notes.ignored.extend(ignored.into_iter().map(|ignored| (ignored.address, ignored)));
        notes.discovery_problem = full.then(too_many);
    });
    Ok(answered)
}

/// The filter that applies, or why the endpoint is left alone.
fn matching<'a>(plan: &'a Plan, answer: &Answer) -> Result<(&'a Filter, Sighting), String> {
    let filter =
        plan.filters.select(answer.address, answer.mac, answer.vendor()).ok_or(match answer.mac {
            Some(_) => "no filter matches its MAC, its address or its vendor",
            None => "its MAC is not visible, and no filter matches its address or its vendor",
        })?;
    if filter.disregard {
        return Err("its filter says disregard".into());
    }
    let wanted = Endpoint { protocol: filter.protocol, address: (answer.address, filter.port).into() };
    let found = answer.endpoints.iter().find(|(endpoint, _)| *endpoint == wanted);
    let (_, probe) = found.ok_or_else(|| format!("its filter says {wanted}, which does not answer"))?;
    Ok((
        filter,
        Sighting { endpoint: wanted, mac: answer.mac, certificate: probe.certificate, service: probe.uuid },
    ))
}

/// Returns the reason if the BMC gets no record.
async fn register(
    agent: &Agent,
    admission: &Admission<'_>,
    filter: &Filter,
    seen: &Sighting,
    answer: &Answer,
    moved: Option<BmcId>,
) -> Result<Option<String>> {
    let records = agent.fleet.records();
    let placement = place::place(&records, seen, moved);
    if let Some(id) = placement.displaces {
        agent.fleet.update(id, |record| record.displaced = true).await?;
        agent.fleet.wake(id);
    }
    let describe = |record: &mut BmcRecord| {
        let before = record.clone();
        record.moved_from = record.moved_from.or(moved.map(|_| (record.endpoint, record.displaced)));
        // A BMC that has never let us in may have been tried on the wrong protocol.
        if !record.endpoint.same_bmc(seen.endpoint) || (record.login.is_none() && record.targets.is_empty()) {
            record.endpoint = seen.endpoint;
        }
        (record.mac, record.tags) =
            (seen.mac.filter(|_| record.moved_from.is_none()).or(record.mac), filter.tags.clone());
        (record.leased, record.displaced) = (record.leased || answer.leased, false);
        record.vendor = answer.vendor().map(String::from).or(record.vendor.take());
        record.service = record.service.or(seen.service);
        *record != before
    };
    match placement.known {
        Some(id) => {
            if agent.fleet.update(id, describe).await? {
                agent.fleet.wake(id);
            }
        }
        None if records.len() >= MAX_BMCS => return Ok(Some(too_many().message)),
        None => {
            let mut record =
                BmcRecord::new(place::new_id(&agent.rack, seen.endpoint, &records), seen.endpoint);
            describe(&mut record);
            tracing::info!(bmc = %record.id, endpoint = %seen.endpoint, "found a BMC");
            admission.add(record).await?;
        }
    }
    Ok(None)
}

/// The lookalike, unless it still answers where it was.
async fn moved(agent: &Agent, seen: &Sighting) -> Option<BmcId> {
    let records = agent.fleet.records();
    let record = place::lookalike(&records, seen)?;
    has_left(agent, record).await.then_some(record.id)
}

/// An IPMI BMC whose factory accounts are disabled cannot be asked who it is. It is taken to have moved if
/// it is the only one that has left, and only one has appeared.
async fn shut_out_mover(agent: &Agent, plan: &Plan, answers: &[Answer]) -> Option<(BmcId, Endpoint)> {
    let records = agent.fleet.records();
    let sightings = answers.iter().filter_map(|answer| Some(matching(plan, answer).ok()?.1));
    let is_new = |seen: &Sighting| {
        (seen.endpoint.protocol, seen.mac) == (Protocol::Ipmi, None)
            && place::at(&records, seen.endpoint).is_none()
    };
    let [new] = sightings.filter(is_new).collect::<Vec<_>>()[..] else { return None };
    let shut = records.iter().filter(|record| {
        place::may_follow_by_password(record)
            && record.login.as_ref().is_some_and(|login| login.factory_disabled)
    });
    let left =
        join_all(shut.map(|record| async { has_left(agent, record).await.then_some(record.id) })).await;
    let [id] = left.into_iter().flatten().collect::<Vec<_>>()[..] else { return None };
    Some((id, new.endpoint))
}

pub async fn has_left(agent: &Agent, record: &BmcRecord) -> bool {
    let may_ask = !record.displaced && agent.plan().may_contact(record.endpoint.address.ip());
    let is_it = |probe: Probe| {
        record.endpoint.protocol == Protocol::Ipmi
            || (probe.certificate, probe.uuid) == (record.certificate, record.service)
    };
    !(may_ask && probe(agent, record.endpoint).await.is_ok_and(is_it))
}
