//! One rack's part of the world, joined up: what is declared, what is recorded, what the agent sees.

use std::collections::BTreeMap;

use kube::ResourceExt;
use rackwright_api::Rack;
use rackwright_protocol::{
    BmcId, ServerId, UnixTime,
    plan::{Declaration, Stamp, Target},
    report::{BmcReport, Problem, ServerReport},
};

use crate::{
    hosts::{self, Deletions, Host},
    racks::{self, Config},
    servers::{self, Server},
    world::{Agent, Tag, World},
};

pub const FOREIGN_CRD: &str = "ForeignCRD";

pub struct Scene<'a> {
    pub world: &'a World,
    pub now: UnixTime,
    pub rack: &'a Rack,
    pub name: String,
    pub namespace: &'a str,
    pub config: Config,
    pub enrolled: bool,
    /// The agent as last heard, connected or not.
    pub agent: Option<&'a Agent>,
    /// The last stamp handed out, from which the next follows.
    pub stamp: Option<Stamp>,
    /// Why nothing new may be asked of the agent now.
    pub halt: Option<Problem>,
    /// The BMCs that the agent reports and may report.
    pub bmcs: BTreeMap<BmcId, &'a BmcReport>,
    /// Why the others were refused.
    pub refused: Option<Problem>,
    pub servers: BTreeMap<ServerId, Server<'a>>,
    pub hosts: Vec<Host<'a>>,
    pub deletions: &'a Deletions,
    /// Each with the name of its Secret.
    pub declarations: BTreeMap<Target, (Declaration, &'a str)>,
}

impl<'a> Scene<'a> {
    pub fn new(
        world: &'a World,
        rack: &'a Rack,
        system_namespace: &str,
        deletions: &'a Deletions,
        now: UnixTime,
    ) -> Self {
        let name = rack.name_any();
        let key = racks::agent_key(world, rack, system_namespace);
        let is_current = |agent: &&Agent| {
            Some(agent.certificate.key) == key && rack.uid().as_ref() == Some(&agent.rack_uid)
        };
        let agent = world.agents.get(&name).filter(is_current);
        let (stamp, halt) = racks::standing(rack, key.is_some(), agent);
        let mut scene = Self {
            world,
            now,
            rack,
            namespace: &rack.spec.namespace,
            config: Config::of(world, rack),
            name,
            enrolled: key.is_some(),
            agent,
            stamp,
            halt,
            bmcs: BTreeMap::new(),
            refused: None,
            servers: BTreeMap::new(),
            hosts: Vec::new(),
            declarations: BTreeMap::new(),
            deletions,
        };
        for bmc in agent.iter().flat_map(|agent| agent.bmcs.values()) {
            match scene.trespass(bmc) {
                Some(why) => {
                    scene.refused = Some(Problem::new("ReportRefused", format!("the agent reports {why}")))
                }
                None => drop(scene.bmcs.insert(bmc.id, bmc)),
            }
        }
        // Without its Secrets, its Plan would have no credentials.
        scene.halt = world.closed(scene.namespace).or(scene.halt.take()).or_else(|| scene.missing_kind());
        scene.servers = servers::join(&scene);
        scene.hosts = hosts::join(&scene);
        scene.declarations = servers::declarations(&scene);
        scene
    }

    /// A Plan compiled without a kind that the rack relies on would take its reservations and
    /// declarations away, so the agent keeps the one that it has.
    fn missing_kind(&self) -> Option<Problem> {
        let bmcs = || self.agent.iter().flat_map(|agent| agent.bmcs.values());
        let has_history = |server: &ServerReport| server.installed.is_some() || !server.operations.is_empty();
        let has_hosts = bmcs().any(|bmc| !bmc.targets.is_empty() || bmc.servers.iter().any(has_history));
        let has_bmcs = bmcs().next().is_some();
        let World { oobs, hosts, pools, machines, clusters, .. } = self.world;
        let is_flashing = bmcs().flat_map(|bmc| &bmc.servers).any(|server| server.firmware.is_flashing());
        let has_nodes = !clusters.is_ready()
            && hosts
                .tagged(&Tag::Rack(self.name.clone()))
                .filter_map(hosts::Node::of)
                .any(|node| node.stays());
        let leases_bmcs = has_bmcs && self.rack.spec.leased_pools().next().is_some();
        let needs = [
            (&oobs.availability, has_bmcs),
            (&hosts.availability, has_hosts),
            (&pools.availability, has_hosts || leases_bmcs),
            (&machines.availability, is_flashing),
            (&clusters.availability, has_nodes),
        ];
        needs.into_iter().find_map(|(availability, needed)| availability.problem().filter(|_| needed))
    }

    /// A rack reports only on its own servers.
    fn trespass(&self, bmc: &BmcReport) -> Option<String> {
        let owners = || {
            self.world
                .oobs
                .tagged(&Tag::Bmc(bmc.id))
                .filter_map(|oob| oob.labels().get(rackwright_api::keys::RACK))
        };
        if let Some(owner) = owners().next().filter(|_| owners().all(|owner| *owner != self.name)) {
            return Some(format!(
                "on BMC {}, which belongs to the Rack {owner}; check that agent's machine",
                bmc.id
            ));
        }
        let address = bmc.endpoint.address.ip();
        // A BMC that the Rack no longer covers is reported as out of reach, which is true.
        let was_ours =
            owners().next().is_some() || (!bmc.reachable && bmc.login.is_none() && bmc.servers.is_empty());
        let outside = !self.config.oob_cidrs.iter().any(|cidr| cidr.contains(&address));
        (outside && !was_ours).then(|| {
            format!("a BMC at {address}, which is not in spec.oob.cidrs; check that agent's machine")
        })
    }

    /// The BareMetalHost that speaks for a server.
    pub fn host_of(&self, id: ServerId) -> Option<&Host<'a>> {
        self.hosts.iter().find(|host| host.server.as_ref() == Ok(&id))
    }
}
