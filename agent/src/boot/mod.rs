//! The rack's boot service: the gate, the installer's API, and the BMCs' leases and files, around `netboot`.

mod call;
pub mod disc;
pub mod files;
mod gate;
mod handover;
mod http;
mod installer;
mod leases;
mod network_data;
mod reach;
mod routes;
mod scope;
mod stock;
mod witness;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
pub use files::{Served, url};
#[cfg(test)]
pub use gate::tests::booting;
pub use handover::readiness;
#[cfg(test)]
pub use handover::tests::handover;
pub use leases::Leases;
use rackwright_netboot::{Config, Gate, HttpServer, ProxyGate, Scope, Server, Status};
use rackwright_protocol::{
    plan::{BootFrom, Operation, ServerPlan, Work},
    report::Problem,
    text,
};
pub use reach::Reach;
use tokio::{sync::watch, time::sleep};
pub use witness::Reaches;

use self::scope::{scope_of, serves, subnet};
use crate::{agent::Agent, record::ServerRecord};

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
    let gate = Arc::new(ProxyGate::new(gate::PlanGate(agent.clone()), scope.clone()));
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
        never = stock::watch(agent) => match never {},
        result = serve_http(agent, gate.clone()) => result,
        result = serve_hosts(agent, gate, scope) => result,
    }
}

async fn serve_http(agent: &Arc<Agent>, gate: Arc<dyn Gate>) -> Result<()> {
    let records = agent.fleet.records();
    if !records.iter().flat_map(|record| &record.servers).any(ServerRecord::needs_http) {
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
    let routes = routes::router(agent.clone())
        .merge(call::router(agent.clone()))
        .merge(disc::router(agent.clone()))
        .merge(files::router(agent.clone()))
        .merge(handover::router(agent.clone()));
    match server.run(gate, routes).await? {}
}

async fn serve_hosts(
    agent: &Arc<Agent>,
    gate: Arc<dyn Gate>,
    mut scope: watch::Receiver<Scope>,
) -> Result<()> {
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
    let status = server.status();
    tokio::select! {
        result = server.run(scope, gate, agent.leases.clone(), agent.leases.all()) => match result? {},
        never = note_status(agent, status) => never,
    }
}

async fn note_status(agent: &Agent, mut status: watch::Receiver<Status>) -> Result<()> {
    while status.changed().await.is_ok() {
        let Status { ignored, proxy_port } = status.borrow_and_update().clone();
        let problem = proxy_port.and_then(Result::err).map(|why| Problem::new("BootServiceDown", why));
        agent.note(|notes| (notes.ignored_clients, notes.proxy_problem) = (ignored, problem));
    }
    // The service has ended, and it is the one that knows why.
    std::future::pending().await
}

/// Has the port bound, unless it is.
pub fn want_http(agent: &Agent) {
    agent.web.send_if_modified(|web| *web == Web::Unwanted && std::mem::replace(web, Web::Wanted) != *web);
}

async fn http_port(agent: &Agent) -> Result<u16, Problem> {
    let mut web = agent.web.subscribe();
    loop {
        want_http(agent);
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

/// The boot files that this operation needs and the agent lacks.
pub fn missing_assets(agent: &Agent, server: &ServerRecord, operation: &Operation) -> Option<Problem> {
    let assets = agent.config.netboot().assets;
    let missing = match (&operation.work, operation.boot_from) {
        (Work::Handover(handover), _) => {
            rackwright_netboot::missing_ipxe(&assets, handover.arch, operation.boot_mode)
                .into_iter()
                .collect()
        }
        (_, BootFrom::VirtualMedia) => rackwright_netboot::missing_disc_assets(&assets, disc::arch(server)),
        (_, BootFrom::Network) => rackwright_netboot::missing_assets(&assets, operation.boot_mode),
    };
    let options = match missing.first()? {
        name if !name.starts_with("arm64") => "",
        _ if operation.boot_from == BootFrom::VirtualMedia => " --arch arm64",
        _ => " --arch arm64 --ipxe-only",
    };
    Some(stock::lacking(&missing, options, &assets))
}

/// What else would keep this server from booting the installer. It is asked before the server is touched.
pub fn obstacle(agent: &Agent, order: &ServerPlan, operation: &Operation) -> Option<Problem> {
    match operation.boot_from {
        BootFrom::Network => {
            agent.notes.borrow().boot_problem.clone().or(order.reservation.is_none().then(no_address))
        }
        BootFrom::VirtualMedia => match &*agent.web.borrow() {
            Web::Down(problem) => Some(problem.clone()),
            _ => order.assignment().is_none().then(no_address),
        },
    }
}

fn no_address() -> Problem {
    Problem::new("NoAddress", "the host has no address to boot with; check the Rack's spec.boot and its pool")
}
