//! The status itself. It holds no secret, and its foreign text is cleaned.

use std::{fmt, net::IpAddr, sync::atomic::Ordering};

use rackwright_protocol::{
    Mac, ServerId,
    bmc::Power,
    report::{BmcReport, OperationState, Outcome, Problem, STRANGERS, ServerReport},
    text,
};
use serde::{Deserialize, Serialize};

use crate::agent::Agent;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub rack: String,
    version: String,
    coordinator: String,
    pub connected: bool,
    /// Why not, if that is known.
    link_error: Option<String>,
    /// Of the Plan that it keeps to.
    pub plan_generation: Option<u64>,
    /// Events that the coordinator has yet to acknowledge.
    pub unsent_events: usize,
    pub problems: Vec<Problem>,
    pub servers: Vec<Server>,
}

/// A server, or a BMC whose servers are not known.
#[derive(Serialize, Deserialize)]
pub struct Server {
    /// As in the logs.
    id: String,
    bmc: IpAddr,
    mac: Option<Mac>,
    serial: Option<String>,
    power: Option<String>,
    /// What it is doing, or what is wrong.
    pub state: Problem,
}

fn state(bmc: &BmcReport, server: Option<&ServerReport>) -> Problem {
    let last = server.and_then(|server| server.operations.last()).map(|operation| &operation.state);
    let problem = bmc.problem.as_ref().or(server.and_then(|server| server.problem.as_ref()));
    let why = match (problem, last, server) {
        (Some(why), ..) | (_, Some(OperationState::Running { step: why, .. }), _) => why.clone(),
        (_, _, None) => Problem::new("Discovering", ""),
        (_, Some(OperationState::Finished(Outcome::Failed { problem, .. })), _) => problem.clone(),
        (_, _, Some(server)) if server.installed.is_some() => Problem::new("Installed", ""),
        _ => Problem::new("Idle", ""),
    };
    Problem::new(&why.reason, why.message)
}

impl Status {
    pub fn of(agent: &Agent) -> Self {
        let (notes, connected) = (agent.notes.borrow().clone(), agent.linked.load(Ordering::Relaxed));
        let mut servers = Vec::new();
        for record in agent.fleet.records() {
            let bmc = record.report();
            let hosts = bmc.servers.iter().map(Some).chain(bmc.servers.is_empty().then_some(None));
            servers.extend(hosts.map(|server| {
                Server {
                    id: ServerId { bmc: bmc.id, slot: server.map_or(0, |server| server.slot) }.to_string(),
                    bmc: bmc.endpoint.address.ip(),
                    mac: bmc.mac,
                    serial: server
                        .and_then(|server| server.identity.serial.as_deref())
                        .map(|serial| text::clean(serial, 64)),
                    power: server
                        .and_then(|server| server.power)
                        .map(|power| if power == Power::On { "On" } else { "Off" }.into()),
                    state: if bmc.problem.is_none() && record.is_being_flashed() {
                        Problem::new("Flashing", "")
                    } else {
                        state(&bmc, server)
                    },
                }
            }));
        }
        servers.sort_by_key(|server| server.bmc);
        let problems =
            [notes.boot_problem, notes.proxy_problem, notes.assets_problem, notes.discovery_problem]
                .into_iter()
                .flatten();
        let unanswered = notes
            .ignored_clients
            .into_iter()
            .filter(|client| !STRANGERS.contains(&client.why.reason.as_str()))
            .map(|client| {
                Problem::new(
                    &client.why.reason,
                    format!("{} gets no DHCP answer: {}", client.mac, client.why.message),
                )
            });
        let problems = problems.chain(notes.unresolved.into_iter().map(|(_, why)| why)).chain(unanswered);
        Self {
            rack: agent.rack.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            coordinator: agent.config.coordinator.to_string(),
            connected,
            link_error: Some(agent.link_error.borrow().clone())
                .filter(|error| !connected && !error.is_empty()),
            plan_generation: notes.accepted.map(|stamp| stamp.generation),
            unsent_events: agent.outbox.subscribe().borrow().after(0).1.len(),
            problems: problems.map(|why| Problem::new(&why.reason, why.message)).collect(),
            servers,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let link = match (&self.link_error, self.connected) {
            (_, true) => "connected".into(),
            (Some(error), _) => format!("not connected: {error}"),
            (None, _) => "connecting".into(),
        };
        let plan =
            self.plan_generation.map_or("none yet".into(), |generation| format!("generation {generation}"));
        writeln!(out, "Rack:         {}, agent {}", self.rack, self.version)?;
        writeln!(out, "Coordinator:  {}, {link}", self.coordinator)?;
        writeln!(out, "Plan:         {plan}")?;
        writeln!(out, "Events:       {} to send", self.unsent_events)?;
        self.problems
            .iter()
            .try_for_each(|why| writeln!(out, "Problem:      {}: {}", why.reason, why.message))?;
        let row = |server: &Server| {
            let Problem { reason, message } = &server.state;
            let state = if message.is_empty() { reason.clone() } else { format!("{reason}: {message}") };
            let known = [server.mac.map(|mac| mac.to_string()), server.serial.clone(), server.power.clone()];
            let [mac, serial, power] = known.map(|cell| cell.unwrap_or_else(|| "-".into()));
            [server.bmc.to_string(), mac, serial, power, state]
        };
        write!(
            out,
            "\n{}",
            text::table(["BMC", "MAC", "SERIAL", "POWER", "STATE"], self.servers.iter().map(row))
        )
    }
}
