//! What else wants a BMC's hosts or accounts, and so keeps a flash from beginning or restarting.

use rackwright_protocol::{
    UnixTime,
    bmc::Power,
    plan::{PowerWish, ServerPlan},
};

use crate::record::{BmcRecord, ServerRecord, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rivals {
    None,
    /// Ordered and not begun. It goes before a flash, unless that already holds the BMC.
    Waiting,
    UnderWay,
    /// Of another host of this BMC.
    Flash,
}

impl Rivals {
    pub fn of(record: &BmcRecord, orders: &[ServerPlan], slot: u8, store: u64, now: UnixTime) -> Self {
        let is_rotating = record.rotating.as_ref().is_some_and(|next| !record.budget.was_refused(next));
        let hosts = record.servers.iter().map(|server| {
            let order = orders
                .iter()
                .find(|order| order.id.slot == server.facts.slot)
                .filter(|order| !order.suspended);
            let has_begun = |stage: &Stage| !matches!(stage, Stage::Preparing | Stage::Queued);
            if server.facts.slot != slot && server.flash.as_ref().is_some_and(|flash| flash.holds_bmc()) {
                Self::Flash
            } else if server.running.as_ref().is_some_and(|running| has_begun(&running.stage))
                || server.cycle.is_some()
                || server.task.is_some()
            {
                Self::UnderWay
            } else if order.is_some_and(|order| wants(server, order, store, now)) {
                Self::Waiting
            } else {
                Self::None
            }
        });
        hosts.chain(is_rotating.then_some(Self::Waiting)).max().unwrap_or(Self::None)
    }
}

fn wants(server: &ServerRecord, order: &ServerPlan, store: u64, now: UnixTime) -> bool {
    let facts = &server.facts;
    let is_on = facts.power == Some(Power::On);
    let resets = order.reset.is_some_and(|reset| {
        is_on
            && reset.store == store
            && now <= reset.expires
            && facts.reset.as_ref().is_none_or(|done| done.id != reset.id)
    });
    resets
        || order.power.is_some_and(|wish| (wish == PowerWish::On) != is_on)
        || order.task.as_ref().is_some_and(|task| facts.tasks.iter().all(|done| done.id != task.id))
        || order.operation.as_ref().is_some_and(|operation| facts.operation(operation.id).is_none())
}
