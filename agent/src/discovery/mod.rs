//! How BMCs get their records: from the Plan, by declaration, by lease and by sweep.
//!
//! Nothing here sends credentials. That is left to each BMC's worker.

mod declarations;
mod neighbours;
mod place;
mod sweep;

use anyhow::Result;
pub use declarations::Attached;
pub use place::may_follow_by_password;
use rackwright_protocol::{
    plan::{MAX_BMCS, Plan},
    report::{Problem, ServerReport},
};
pub use sweep::has_left;

use crate::{
    agent::Agent,
    record::{BmcRecord, ServerRecord},
};

pub async fn run(agent: &Agent) -> Result<()> {
    tokio::select! {
        result = declarations::follow(agent) => result,
        result = sweep::periodically(agent) => result,
        result = sweep::after_leases(agent) => result,
    }
}

/// Makes records for the BMCs that the coordinator knows and this store does not.
pub async fn adopt(agent: &Agent, plan: &Plan) -> Result<()> {
    if plan.bmcs.iter().all(|bmc| agent.fleet.entry(bmc.id).is_some()) {
        return Ok(());
    }
    let admission = agent.fleet.admission().await;
    agent.attached.send_replace(Attached::default());
    for bmc in plan.bmcs.iter().filter(|bmc| agent.fleet.entry(bmc.id).is_none()) {
        let servers = plan.servers.iter().filter(|server| server.id.bmc == bmc.id).filter_map(|server| {
            let (slot, path, identity) = (server.id.slot, server.path.clone()?, server.identity.clone());
            let facts = ServerReport { slot, path, identity, ..ServerReport::default() };
            Some(ServerRecord { facts, ..ServerRecord::default() })
        });
        let blank = BmcRecord::new(bmc.id, bmc.endpoint);
        let (mac, certificate, servers) = (bmc.mac, bmc.certificate, servers.collect());
        admission.add(BmcRecord { mac, certificate, servers, ..blank }).await?;
    }
    Ok(())
}

fn too_many() -> Problem {
    Problem::new("TooManyBmcs", format!("a rack holds at most {MAX_BMCS} BMCs; split it into several Racks"))
}
