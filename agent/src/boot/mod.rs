//! The rack's boot service: the gate, the installer's API, and the BMCs' leases and files, around `netboot`.

mod files;
mod gate;
mod installer;
mod leases;
mod routes;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
pub use files::{Served, url};
#[cfg(test)]
pub use gate::tests::booting;
pub use leases::Leases;
use rackwright_netboot::{Config, DynamicRange, HttpServer, Scope, Server};
use rackwright_protocol::{
    bmc::BootMode,
    plan::{Plan, ServerPlan, Subnet},
    report::Problem,
    text,
};
use tokio::{sync::watch, time::sleep};

use crate::agent::Agent;

const BIND_RETRY: Duration = Duration::from_secs(5);

/// The HTTP port, which is bound once something is to be served.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Web {
    #[default]
    Unwanted,
    Wanted,
    Down(Problem),
    Up(u16),
}

/// Binds no port until a Plan names a network to serve, or a BMC is to fetch a file.
pub async fn run(agent: &Arc<Agent>) -> Result<()> {
    let (scope_sender, scope) = watch::channel(scope_of(&agent.plan()));
    let follow = async {
        let mut plans = agent.plan.subscribe();
        loop {
            let next = scope_of(&plans.borrow_and_update());
            scope_sender.send_if_modified(|scope| std::mem::replace(scope, next) != *scope);
            plans.changed().await?;
        }
    };
    tokio::select! {
        result = follow => result,
        result = serve_http(agent) => result,
        result = serve_hosts(agent, scope) => result,
    }
}

async fn serve_http(agent: &Arc<Agent>) -> Result<()> {
    let records = agent.fleet.records();
    if !records.iter().flat_map(|record| &record.servers).any(|server| server.served().next().is_some()) {
        agent.web.subscribe().wait_for(|web| *web != Web::Unwanted).await?;
    }
    drop(records);
    let server = loop {
        match HttpServer::bind(&agent.config.netboot()).await {
            Ok(server) => break server,
            Err(error) => drop(agent.web.send_replace(Web::Down(service_down(&error)))),
        }
        sleep(BIND_RETRY).await;
    };
    agent.web.send_replace(Web::Up(server.port()));
    let routes = routes::router(agent.clone()).merge(files::router(agent.clone()));
    match server.run(Arc::new(gate::PlanGate(agent.clone())), routes).await? {}
}

async fn serve_hosts(agent: &Arc<Agent>, mut scope: watch::Receiver<Scope>) -> Result<()> {
    let server = loop {
        if !serves(&scope.borrow()) {
            agent.note(|notes| notes.boot_problem = None);
            scope.wait_for(serves).await?;
        }
        let bound = async {
            let config = Config { http_port: http_port(agent).await?, ..agent.config.netboot() };
            Server::bind(config).await.map_err(|error| service_down(&error))
        };
        let bound = bound.await;
        let problem = bound.as_ref().err().cloned();
        if let Some(problem) = problem.as_ref().filter(|_| agent.notes.borrow().boot_problem.is_none()) {
            tracing::warn!("{}", problem.message);
        }
        agent.note(|notes| notes.boot_problem = problem);
        match bound {
            Ok(server) => break server,
            Err(_) => sleep(BIND_RETRY).await,
        }
    };
    let gate = Arc::new(gate::PlanGate(agent.clone()));
    match server.run(scope, gate, agent.leases.clone(), agent.leases.all()).await? {}
}

/// Has the port bound, unless it is.
async fn http_port(agent: &Agent) -> Result<u16, Problem> {
    let mut web = agent.web.subscribe();
    loop {
        agent
            .web
            .send_if_modified(|web| *web == Web::Unwanted && std::mem::replace(web, Web::Wanted) != *web);
        match web.borrow_and_update().clone() {
            Web::Up(port) => return Ok(port),
            Web::Down(problem) => return Err(problem),
            Web::Unwanted | Web::Wanted => {}
        }
        let _ = web.changed().await;
    }
}

fn service_down(error: &rackwright_netboot::Error) -> Problem {
    Problem::new("BootServiceDown", text::chain(error))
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
