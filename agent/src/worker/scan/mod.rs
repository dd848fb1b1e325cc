//! Reads which firmware each host runs.

pub mod schedule;
mod turns;

use std::time::{Duration, Instant};

use rackwright_bmc::Error;
use rackwright_protocol::{
    ServerId,
    firmware::{self, Inventory},
    now,
    plan::{Plan, ServerPlan},
    report::Problem,
};
pub use turns::Turns;

use super::{
    Worker,
    fault::{self, Fault},
    orders::Orders,
};
use crate::{lookup, record::ServerRecord};

/// A pass that is due again this soon is waiting for a change of power.
const HURRY: Duration = Duration::from_millis(600);

impl Worker {
    pub(super) async fn scan_if_due(&mut self, orders: &Orders) -> Result<(), Fault> {
        if self.is_held() || self.due < tokio::time::Instant::now() + HURRY {
            return Ok(());
        }
        let record = self.entry.record();
        for server in &record.servers {
            let (id, Some(wanted)) = (record.server_id(server), wanted(orders, server)) else { continue };
            let wait =
                schedule::wait(id, server, wanted, self.agent.config.firmware.scan_retry_seconds, now());
            if wait > 0 {
                self.again_in(Duration::from_secs(wait.min(3600)));
                continue;
            }
            let requested = schedule::is_requested(server, wanted);
            let result = match self.scan_in_turn(orders, id, &server.facts.path, requested).await {
                None => return Ok(()),
                // A session that has merely lapsed says nothing of the scan.
                Some(Err(Error::SessionLost)) if self.failures == 0 => return Err(Error::SessionLost.into()),
                Some(result) => result,
            };
            let error = result.as_ref().err().cloned();
            let result = result.map_err(|error| fault::problem(&error));
            let conclude = |server: &mut _| schedule::conclude(server, wanted.scan_request, result, now());
            self.agent.fleet.note_server(id, conclude).await?;
            if let Some(error) = error.filter(|error| !error.is_answer()) {
                return Err(error.into());
            }
        }
        Ok(())
    }

    /// Somebody waits for a requested scan, and is told why there is none.
    pub(super) async fn fail_requested_scans(
        &self,
        orders: &Orders,
        problem: &Problem,
    ) -> anyhow::Result<()> {
        let failed = self.note(|record| {
            for server in &mut record.servers {
                if let Some(wanted) =
                    wanted(orders, server).filter(|wanted| schedule::is_requested(server, wanted))
                {
                    schedule::conclude(server, wanted.scan_request, Err(problem.clone()), now());
                }
            }
        });
        failed.await
    }

    /// `None` if it has to wait for its turn, or has given way to new orders.
    pub(super) async fn scan_in_turn(
        &mut self,
        orders: &Orders,
        id: ServerId,
        path: &str,
        requested: bool,
    ) -> Option<Result<Inventory, Error>> {
        let (agent, address) = (self.agent.clone(), self.entry.record().endpoint.address.ip());
        let bmc = self.bmc().ok()?;
        if !agent.scans.take(id, requested, orders.limits.scans, Instant::now()) {
            return None;
        }
        let mut plans = agent.plan.subscribe();
        let is_pressing = |plan: &std::sync::Arc<Plan>| {
            let now = lookup::servers(plan, id.bmc).iter().map(pressing);
            !plan.may_contact(address) || now.ne(orders.servers.iter().map(pressing))
        };
        // A scan only reads, so it can be dropped anywhere.
        let result = tokio::select! {
            result = bmc.scan(path) => Some(result),
            _ = plans.wait_for(is_pressing) => None,
        };
        if let Some(next) = agent.scans.end() {
            agent.fleet.wake(next.bmc);
        }
        result
    }
}

fn wanted<'a>(orders: &'a Orders, server: &ServerRecord) -> Option<&'a firmware::Orders> {
    let order = orders.server(server.facts.slot)?;
    order
        .firmware
        .as_ref()
        .filter(|_| !order.suspended && !order.identity.contradicts(&server.facts.identity))
}

/// The orders that should not wait for a slow BMC's scan.
fn pressing(order: &ServerPlan) -> impl PartialEq {
    (order.suspended, order.power, order.reset, &order.task, &order.operation)
}
