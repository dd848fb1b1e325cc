//! The hosts that a Cluster has claimed, and the writes that claim, move on and free them.

use std::net::Ipv4Addr;

use kube::{Resource, ResourceExt};
use rackwright_api::{BareMetalHost, Cluster, keys};
use rackwright_protocol::report::Problem;
use serde_json::json;

use crate::{
    hosts::{self, Node, Stage},
    meta::to_annotation,
    world::{Key, Tag, World},
    write::{Notice, Verb, Write},
};

pub struct Member<'a> {
    pub host: &'a BareMetalHost,
    pub node: Node,
    pub record: Option<hosts::Record>,
}

pub fn of<'a>(world: &'a World, cluster: &Key) -> Vec<Member<'a>> {
    let claimed = world.hosts.tagged(&Tag::Cluster(cluster.clone())).filter_map(Member::of);
    claimed.filter(|member| member.node.stage != Stage::Abandoned).collect()
}

/// The host that is claimed for this Inventory, by whichever Cluster.
pub fn for_inventory<'a>(world: &'a World, inventory: Key) -> Option<Member<'a>> {
    world.hosts.tagged(&Tag::Inventory(inventory)).find_map(Member::of)
}

/// It loses if the host has changed since it was seen to be free.
pub fn claim(cluster: &Cluster, host: &BareMetalHost, node: &Node) -> Write {
    let consumer = json!({
        "apiVersion": Cluster::api_version(&()), "kind": Cluster::kind(&()),
        "name": cluster.name_any(), "namespace": cluster.namespace(),
    });
    let patch = json!({"metadata": {"annotations": {keys::NODE: to_annotation(&node)}}, "spec": {"consumerRef": consumer}});
    let what = format!("claimed by Cluster {} for Inventory {}", node.cluster, node.inventory);
    Write::new(Verb::Patch(patch), host.clone()).telling(Some(Notice::normal(Problem::new("Claimed", what))))
}

impl<'a> Member<'a> {
    fn of(host: &'a BareMetalHost) -> Option<Self> {
        Some(Self { host, node: Node::of(host)?, record: hosts::Record::of(host) })
    }

    pub fn address(&self) -> Option<Ipv4Addr> {
        self.record.as_ref()?.address()
    }

    pub fn has_begun(&self) -> bool {
        self.record.as_ref().is_some_and(|record| self.node.has_begun(record))
    }

    pub fn is_being_installed(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.handover().is_some())
    }

    pub fn is_installed(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.holds(&self.node.cluster))
    }

    /// Whether it has left, and nothing but the claim remains.
    pub fn has_left(&self) -> bool {
        let remains = |record: &hosts::Record| {
            record.is_live() || (self.node.stage == Stage::Leaving && record.is_occupied())
        };
        !self.node.stays() && !self.record.as_ref().is_some_and(remains)
    }

    pub fn change(&self, node: Node) -> Option<Write> {
        let patch = json!({"metadata": {"annotations": {keys::NODE: to_annotation(&node)}}});
        (node != self.node).then(|| Write::new(Verb::Patch(patch), self.host.clone()))
    }

    /// The write loses if an install has been authorised meanwhile, so none is left running unattended.
    pub fn dismiss(&self) -> Option<Write> {
        let stage = if self.has_begun() { Stage::Leaving } else { Stage::Withdrawn };
        self.change(Node { stage, ..self.node.clone() })
    }

    pub fn free(&self) -> Write {
        let patch = json!({"metadata": {"annotations": {keys::NODE: null}}, "spec": {"consumerRef": null}});
        let what = Problem::new("Freed", format!("Cluster {} has returned it", self.node.cluster));
        Write::new(Verb::Patch(patch), self.host.clone()).telling(Some(Notice::normal(what)))
    }

    /// What its host waits for, and whether that is a fault.
    pub fn wait(&self) -> (Problem, bool) {
        let status = self.host.status.as_ref();
        let ready =
            status.and_then(|status| rackwright_api::condition(&status.conditions, crate::conditions::READY));
        let (reason, message) = match ready.filter(|ready| ready.status != "True") {
            Some(ready) => (ready.reason.as_str(), ready.message.as_str()),
            None => ("Starting", "the next step is about to start"),
        };
        let who = format!("Inventory {} (BareMetalHost {})", self.node.inventory, self.node.host);
        let is_fault = status.is_some_and(|status| !status.error_message.is_empty());
        (Problem::new(reason, format!("{who}: {message}")), is_fault)
    }
}

/// The wait that an operator should hear of first.
pub fn first_wait<'a>(members: impl Iterator<Item = &'a Member<'a>>) -> Option<Problem> {
    members.map(Member::wait).min_by_key(|(_, is_fault)| !is_fault).map(|(why, _)| why)
}
