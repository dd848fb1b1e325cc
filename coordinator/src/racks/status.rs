use rackwright_api::{
    keys,
    rack::{AgentStatus, IgnoredClient, IgnoredEndpoint, RackStatus},
};
use rackwright_protocol::{
    hardware::MAX_DEVICES,
    plan::{Plan, Stamp},
    report::{MAX_IGNORED, Problem},
    text,
};

use super::stamp;
use crate::{
    conditions::{self, Conditions, READY},
    scene::{FOREIGN_CRD, Scene},
    servers,
    world::{Agent, Availability},
    write::{Notice, Write},
};

const CONNECTED: &str = "Connected";

pub struct Decision {
    pub write: Option<Write>,
    /// For this session, and only once `write` is done.
    pub delivery: Option<(u64, Stamp, Plan)>,
}

pub fn decide(scene: &Scene, plan: Plan, trouble: Option<Problem>) -> Decision {
    let hash = plan.hash();
    let oversized = (!plan.fits_a_frame()).then(|| {
        Problem::new("PlanTooLarge", "the rack's Plan is over 32 MiB and is not sent; install fewer hosts at once, or shrink their user data")
    });
    let agent = scene.agent.filter(|_| scene.halt.is_none() && oversized.is_none());
    let delivery = agent.map(|agent| (agent.session, stamp::next(scene.stamp, hash), plan));

    let off = scene.world.availabilities().into_iter().filter_map(Availability::problem);
    let off = off.filter(|why| why.reason == FOREIGN_CRD);
    let suspended = scene.halt.clone().filter(|halt| halt.reason == stamp::SUSPENDED);
    let reported = scene.agent.iter().flat_map(|agent| agent.rack.problems.iter().take(8).cloned());
    let problems =
        (suspended.into_iter().chain(off).chain(scene.refused.clone()).chain(scene.config.problems.clone()))
            .chain(
                oversized
                    .into_iter()
                    .chain(trouble)
                    .chain(
                        scene
                            .halt
                            .clone()
                            .filter(|halt| ![stamp::SUSPENDED, FOREIGN_CRD].contains(&halt.reason.as_str())),
                    )
                    .chain(reported)
                    .chain(servers::hold_up(scene)),
            );
    let problem = problems.reduce(|first, next| {
        Problem::new(&first.reason, format!("{}. Also: {}", first.message, next.message))
    });

    let old = scene.rack.status.clone().unwrap_or_default();
    let conditions = Conditions::new(scene.rack, &old.conditions, scene.now);
    let connected = scene.agent.is_some_and(|agent| agent.connected);
    let link = scene
        .halt
        .clone()
        .filter(|_| !connected)
        .unwrap_or_else(|| Problem::new(CONNECTED, "the agent is connected"));
    let ready =
        problem.clone().unwrap_or_else(|| Problem::new(READY, "the agent is connected and nothing is amiss"));
    let said = rackwright_api::condition(&old.conditions, READY).map(|said| &said.message);
    let notice = (said != Some(&ready.message))
        .then(|| Notice { warning: problem.is_some() && scene.enrolled, what: ready.clone() });

    let mut status = RackStatus {
        plan: delivery.as_ref().map(|(_, stamp, _)| stamp::to_status(*stamp)).or(old.plan.clone()),
        servers: stamp::signed(scene.servers.len() as u64),
        conditions: vec![
            conditions.make(CONNECTED, connected, &link),
            conditions.make(READY, problem.is_none(), &ready),
        ],
        ..old.clone()
    };
    if let Some(agent) = scene.agent {
        describe_agent(agent, &mut status);
        let missing = agent.rack.missing_assets.iter();
        status.conditions.extend(missing.map(|why| conditions.make(keys::BOOT_ASSETS, false, why)));
    }
    let write = Write::status(scene.rack, status).map(|write| write.telling(notice));
    Decision { write, delivery }
}

fn describe_agent(agent: &Agent, status: &mut RackStatus) {
    let machine = &agent.hello.machine;
    status.agent = Some(AgentStatus {
        version: text::clean(&agent.hello.version, 64),
        protocol_version: agent.protocol_version.into(),
        address: agent.address.to_canonical().to_string(),
        certificate_expires: conditions::time(agent.certificate.not_after),
        machine_uuid: machine.uuid.map(|uuid| uuid.to_string()),
        machine_macs: machine.macs.iter().take(MAX_DEVICES).map(ToString::to_string).collect(),
    });
    status.accepted_generation = agent.rack.accepted.map(|held| stamp::signed(held.generation));
    // An agent that has just started knows of no convergence yet.
    status.converged_generation = agent.rack.converged.map(stamp::signed).or(status.converged_generation);
    let ignored = agent.rack.ignored.iter().map(|ignored| IgnoredEndpoint {
        address: ignored.address.to_string(),
        mac: ignored.mac.map(|mac| mac.to_string()),
        reason: text::clean(&ignored.reason, 200),
    });
    status.ignored_endpoints = ignored.collect();
    let clients = agent.rack.ignored_clients.iter().take(MAX_IGNORED).map(|client| IgnoredClient {
        mac: client.mac.to_string(),
        via: text::clean(&client.via, 64),
        reason: text::clean(&client.why.reason, 64),
        message: text::clean(&client.why.message, 300),
        since: conditions::time(client.since),
    });
    status.ignored_clients = clients.collect();
}
