//! Turns the agent's state into Reports that hold only what the coordinator has not heard.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use rackwright_protocol::{
    BmcId,
    bmc::Power,
    plan::{Plan, PowerWish},
    report::{BmcReport, MAX_IGNORED, RackReport, Report},
};

use crate::{agent::Notes, record::BmcRecord, worker::Flashing};

#[derive(Default)]
pub struct Reporter {
    rack: Option<RackReport>,
    sent: BTreeMap<BmcId, Arc<BmcRecord>>,
}

impl Reporter {
    pub fn next(&mut self, notes: &Notes, plan: &Plan, records: &[Arc<BmcRecord>]) -> Option<Report> {
        let current: BTreeMap<_, _> = records.iter().map(|record| (record.id, record.clone())).collect();
        let converged = notes.accepted.filter(|_| is_converged(plan, &current)).map(|stamp| stamp.generation);
        let rack = RackReport {
            ignored_clients: notes.ignored_clients.clone(),
            missing_assets: notes.assets_problem.clone(),
            accepted: notes.accepted,
            converged: converged.or(self.rack.as_ref().and_then(|rack| rack.converged)),
            problems: [&notes.boot_problem, &notes.proxy_problem, &notes.discovery_problem]
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
            unresolved: notes.unresolved.clone(),
            ignored: notes.ignored.values().take(MAX_IGNORED).cloned().collect(),
        };
        let news = |record: &Arc<BmcRecord>| match self.sent.get(&record.id) {
            None => Some(record.report()),
            Some(sent) if Arc::ptr_eq(sent, record) => None,
            // Much of a record is the agent's own business.
            Some(sent) => Some(record.report())
                .filter(|report| *report != BmcReport { observed: report.observed, ..sent.report() }),
        };
        let bmcs: Vec<_> = records.iter().filter_map(news).collect();
        let forgotten: Vec<_> = self.sent.keys().filter(|id| !current.contains_key(id)).copied().collect();
        self.sent = current;
        if bmcs.is_empty() && forgotten.is_empty() && self.rack.as_ref() == Some(&rack) {
            return None;
        }
        self.rack = Some(rack.clone());
        Some(Report { rack, bmcs, forgotten })
    }
}

/// Whether the Plan asks for nothing that is not so.
fn is_converged(plan: &Plan, records: &BTreeMap<BmcId, Arc<BmcRecord>>) -> bool {
    let logged_in = records.values().filter(|record| record.login.is_some());
    let reached: BTreeSet<_> = logged_in.flat_map(|record| &record.targets).collect();
    let declared = plan.declarations.iter().all(|declaration| reached.contains(&declaration.target));
    let accounts = plan.bmcs.iter().all(|bmc| {
        let proven =
            records.get(&bmc.id).and_then(|record| record.login.as_ref()).map(|login| &login.credentials);
        bmc.suspended || bmc.next.is_none() || bmc.next.as_ref() == proven
    });
    let servers = plan.servers.iter().filter(|server| !server.suspended).all(|server| {
        let record = records.get(&server.id.bmc).and_then(|record| record.server(server.id.slot));
        let facts = record.map(|record| &record.facts);
        let is_flash_reported = server.firmware.iter().flat_map(|orders| &orders.flash).all(|order| {
            let mut open =
                record.and_then(|record| record.flash.as_ref()).into_iter().flat_map(Flashing::reports);
            facts.is_some_and(|facts| facts.firmware.flash(order.id).is_some())
                || open.any(|flash| flash.id == order.id)
        });
        let powered = match server.power {
            Some(PowerWish::On) => facts.and_then(|facts| facts.power) == Some(Power::On),
            Some(PowerWish::Off { .. }) => facts.and_then(|facts| facts.power) == Some(Power::Off),
            None => true,
        };
        let is_reset = server.reset.is_none_or(|reset| {
            facts.is_some_and(|facts| facts.reset.as_ref().is_some_and(|done| done.id == reset.id))
        });
        powered
            && server.task.is_none()
            && is_reset
            && is_flash_reported
            && server.operation.iter().all(|op| facts.is_some_and(|facts| facts.operation(op.id).is_some()))
    });
    declared && accounts && servers
}
