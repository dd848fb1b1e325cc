//! `/metrics`, where the configuration asks for it.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{Router, http::header, routing::get};
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use rackwright_protocol::metrics::{CONTENT_TYPE, Family, Page};
use tokio::{net::TcpListener, sync::Semaphore, time::timeout};

use super::view::Status;
use crate::agent::Agent;

const MAX_CONNECTIONS: usize = 8;
/// For a whole connection, which serves one request.
const PATIENCE: Duration = Duration::from_secs(10);

const CONNECTED: Family = ("rackwright_agent_connected", "gauge", "Whether the coordinator is connected.");
const PLAN: Family = ("rackwright_agent_plan_generation", "gauge", "The generation of the Plan in force.");
const EVENTS: Family =
    ("rackwright_agent_unsent_events", "gauge", "Events that the coordinator has yet to acknowledge.");
const PROBLEMS: Family =
    ("rackwright_agent_problems", "gauge", "What is wrong with discovery or network boot.");
const SERVERS: Family =
    ("rackwright_agent_servers", "gauge", "Servers, by what they do or what is wrong with them.");

fn render(status: &Status) -> String {
    let (mut page, rack) = (Page::default(), ("rack", status.rack.as_str()));
    page.add(CONNECTED, &[rack], status.connected);
    page.add(PLAN, &[rack], status.plan_generation.unwrap_or(0) as f64);
    page.add(EVENTS, &[rack], status.unsent_events as f64);
    status.problems.iter().for_each(|why| page.count(PROBLEMS, &[rack, ("reason", &why.reason)]));
    status.servers.iter().for_each(|server| page.count(SERVERS, &[rack, ("state", &server.state.reason)]));
    page.finish()
}

pub async fn serve(agent: &Arc<Agent>) -> Result<()> {
    let Some(address) = agent.config.metrics else { return std::future::pending().await };
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("metrics: cannot listen on {address}; choose another"))?;
    let agent = agent.clone();
    let page = async move || ([(header::CONTENT_TYPE, CONTENT_TYPE)], render(&Status::of(&agent)));
    let (router, places) =
        (Router::new().route("/metrics", get(page)), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    loop {
        let place = places.clone().acquire_owned().await?;
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(async move {
            let connection =
                http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
            let _ = timeout(PATIENCE, connection).await;
            drop(place);
        });
    }
}
