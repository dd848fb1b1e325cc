//! The rack's boot service: the gate, the installer's API and the BMCs' leases, around `netboot`.

mod gate;
mod installer;
mod leases;
mod routes;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
pub use leases::Leases;
use rackwright_netboot::{DynamicRange, Scope, Server};
use rackwright_protocol::{
    bmc::BootMode,
    plan::{Plan, ServerPlan, Subnet},
    report::Problem,
    text,
};
use tokio::{sync::watch, time::sleep};

use crate::agent::Agent;

const BIND_RETRY: Duration = Duration::from_secs(5);

/// Binds no port until a Plan names a network to serve.
pub async fn run(agent: &Arc<Agent>) -> Result<()> {
    let (scope_sender, mut scope) = watch::channel(scope_of(&agent.plan()));
    let follow = async {
        let mut plans = agent.plan.subscribe();
        loop {
            let next = scope_of(&plans.borrow_and_update());
            scope_sender.send_if_modified(|scope| std::mem::replace(scope, next) != *scope);
            plans.changed().await?;
        }
    };
    let serve = async {
        let server = loop {
            if !serves(&scope.borrow()) {
                agent.note(|notes| notes.boot_problem = None);
                scope.wait_for(serves).await?;
            }
            let bound = Server::bind(agent.config.netboot()).await;
            let problem =
                bound.as_ref().err().map(|error| Problem::new("BootServiceDown", text::chain(error)));
            if let Some(problem) = problem.as_ref().filter(|_| agent.notes.borrow().boot_problem.is_none()) {
                tracing::warn!("{}", problem.message);
            }
            agent.note(|notes| notes.boot_problem = problem);
            match bound {
                Ok(server) => break server,
                Err(_) => sleep(BIND_RETRY).await,
            }
        };
        let (gate, leases) = (Arc::new(gate::PlanGate(agent.clone())), agent.leases.clone());
        match server.run(scope, gate, leases, agent.leases.all(), routes::router(agent.clone())).await? {}
    };
    tokio::select! {
        result = follow => result,
        result = serve => result,
    }
}

/// What would keep this server from booting the installer. It is asked before the server is touched.
pub fn obstacle(agent: &Agent, order: &ServerPlan, mode: BootMode) -> Option<Problem> {
    let assets = agent.config.netboot().assets;
    let missing = rackwright_netboot::missing_assets(&assets, mode).join(", ");
    let no_assets = (!missing.is_empty()).then(|| {
        let remedy = format!("run `lcmctl boot-assets build --output {}` on its machine", assets.display());
        Problem::new("BootAssetsMissing", format!("the agent lacks {missing}; {remedy}"))
    });
    let no_address = order.reservation.is_none().then(|| {
        Problem::new(
            "NoAddress",
            "the host has no address to boot with; check the Rack's spec.boot and its pool",
        )
    });
    agent.notes.borrow().boot_problem.clone().or(no_assets).or(no_address)
}

fn serves(scope: &Scope) -> bool {
    !scope.boot.is_empty() || scope.dynamic.is_some()
}

fn scope_of(plan: &Plan) -> Scope {
    let oob = plan
        .oob_cidrs
        .iter()
        .filter_map(|cidr| if let ipnet::IpNet::V4(cidr) = cidr { Some(*cidr) } else { None });
    let dynamic = plan.bmc_leases.as_ref().map(|range| DynamicRange {
        subnet: subnet(&range.subnet),
        first: range.first,
        last: range.last,
        excluded: range.excluded.clone(),
    });
    Scope { boot: plan.boot_cidrs.clone(), oob: oob.collect(), dynamic }
}

fn subnet(Subnet { network, gateway, dns }: &Subnet) -> rackwright_netboot::Subnet {
    rackwright_netboot::Subnet { network: *network, gateway: *gateway, dns: dns.clone() }
}
