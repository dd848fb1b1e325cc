//! Matches the BMCs that the Plan declares to records.

use super::{place, too_many};
use crate::{agent::Agent, lookup, record::BmcRecord};
use anyhow::Result;
use rackwright_protocol::{
    bmc::Endpoint,
    plan::{MAX_BMCS, Plan, Target},
    report::Problem,
    text,
};
use std::{collections::BTreeMap, net::SocketAddr, time::Duration};
use tokio::time::timeout;

/// How often host names are looked up again.
const RESOLVE_EVERY: Duration = Duration::from_secs(60);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);

/// The declarations that have been matched to records.
#[derive(Default)]
pub struct Attached(Option<Vec<Target>>);

impl Attached {
    pub fn covers(&self, plan: &Plan) -> bool {
        let declared = plan.declarations.iter().map(|declaration| &declaration.target);
        self.0.as_ref().is_some_and(|targets| targets.iter().eq(declared))
    }
}

pub async fn follow(agent: &Agent) -> Result<()> {
    let mut plans = agent.plan.subscribe();
    loop {
        let plan = plans.borrow_and_update().clone();
        attach_declarations(agent, &plan).await?;
        let _ = timeout(RESOLVE_EVERY, plans.changed()).await;
    }
}

/// Gives each declaration a record, and each record the declarations that lead to it.
pub async fn attach_declarations(agent: &Agent, plan: &Plan) -> Result<()> {
    let lookups = plan.declarations.iter().map(|declaration| resolve(plan, &declaration.target));
    let resolved = futures::future::join_all(lookups).await;
    let admission = agent.fleet.admission().await;
    if agent.plan().declarations != plan.declarations {
        return Ok(());
    }
    let mut records = agent.fleet.records();
    let (mut attached, mut unresolved) = (BTreeMap::<_, Vec<(Target, Endpoint)>>::new(), Vec::new());
    for (target, endpoint) in plan.declarations.iter().map(|declaration| &declaration.target).zip(resolved) {
        let known = match &endpoint {
            Ok(endpoint) => place::at(&records, *endpoint),
            // DNS may lie behind an uplink that is down; the last answer holds meanwhile.
            Err(problem) if problem.reason == "BmcNameUnknown" => {
                records.iter().map(|record| &**record).find(|record| record.targets.contains(target))
            }
            Err(_) => None,
        };
        let (id, endpoint) = match (known, endpoint) {
            (Some(record), endpoint) => (record.id, endpoint.unwrap_or(record.endpoint)),
            (None, Ok(endpoint)) if records.len() < MAX_BMCS => {
                let id = place::new_id(&agent.rack, endpoint, &records);
                let record = BmcRecord { targets: vec![target.clone()], ..BmcRecord::new(id, endpoint) };
                admission.add(record.clone()).await?;
                records.push(record.into());
                (id, endpoint)
            }
            (None, result) => {
                unresolved.push((target.clone(), result.err().unwrap_or_else(too_many)));
                continue;
            }
        };
        attached.entry(id).or_default().push((target.clone(), endpoint));
    }
    for record in &records {
        let (targets, endpoints): (Vec<_>, Vec<_>) =
            attached.remove(&record.id).into_iter().flatten().unzip();
        // A BMC with an account of its own stays on the protocol that the account was made for.
        let owned = lookup::bmc(plan, record.id).is_some_and(|bmc| bmc.credentials.is_some());
        // Its worker chooses the protocol where the declaration leaves that open.
        let is_open = plan
            .declarations
            .iter()
            .any(|declared| declared.or_redfish && targets.contains(&declared.target));
        let is_chosen = record.login.is_some()
            || record.endpoint.address.port() == record.endpoint.protocol.default_port();
        let keep = owned || (is_open && is_chosen) || endpoints.contains(&record.endpoint);
        let endpoint = endpoints.first().filter(|_| !keep).copied().unwrap_or(record.endpoint);
        if (&targets, endpoint) != (&record.targets, record.endpoint) {
            let attach = |record: &mut BmcRecord| {
                record.inventoried = record.inventoried.filter(|_| record.endpoint == endpoint);
                (record.targets, record.endpoint) = (targets, endpoint);
            };
            agent.fleet.update(record.id, attach).await?;
            agent.fleet.wake(record.id);
        }
    }
    agent.note(|notes| notes.unresolved = unresolved);
    agent.attached.send_replace(Attached(Some(
        plan.declarations.iter().map(|declaration| declaration.target.clone()).collect(),
    )));
    Ok(())
}

async fn resolve(plan: &Plan, target: &Target) -> Result<Endpoint, Problem> {
    let unknown = |cause: String| {
        let message = format!("the agent cannot resolve {} ({cause}); correct spec.bmc.address", target.host);
        Problem::new("BmcNameUnknown", message)
    };
    let lookup = timeout(LOOKUP_TIMEOUT, tokio::net::lookup_host((target.host.as_str(), target.port))).await;
    let addresses =
        lookup.map_err(|_| unknown("no answer".into()))?.map_err(|error| unknown(text::chain(&error)))?;
    let address: Option<SocketAddr> = addresses.filter(|address| plan.may_contact(address.ip())).min();
    let outside = || {
        let remedy = "correct spec.bmc.address, or add its network there";
        Problem::new("OutsideRack", format!("{} is not in the Rack's spec.oob.cidrs; {remedy}", target.host))
    };
    Ok(Endpoint { protocol: target.protocol, address: address.ok_or_else(outside)? })
}
