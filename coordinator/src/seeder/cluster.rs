//! Decides a Cluster's next step. Each returns at its first writes, so the next one sees them stored.

use kube::ResourceExt;
use rackwright_api::{Cluster, keys, seeder::NodeConfig};
use rackwright_protocol::{UnixTime, report::Problem};
use serde_json::json;

use super::{
    Record, admission, credentials, harvester,
    members::{self, Member},
    probe, status, view,
};
use crate::{
    hosts::{Node, Stage},
    ipam::Lease,
    meta::{Meta, to_annotation},
    world::{Availability, Key, World},
    write::{self, Notice, Verb, Write},
};

/// Why no later step is taken now.
pub enum Stop {
    Write(Vec<Write>),
    Wait(Problem),
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Wait(problem)
    }
}

pub fn first(writes: impl IntoIterator<Item = Write>) -> Result<(), Stop> {
    let writes: Vec<Write> = writes.into_iter().collect();
    if writes.is_empty() { Ok(()) } else { Err(Stop::Write(writes)) }
}

pub struct Site<'a> {
    pub world: &'a World,
    pub cluster: &'a Cluster,
    pub key: &'a Key,
    pub record: Record,
    pub members: Vec<Member<'a>>,
}

/// `wholesale` says of a deleted Cluster whether it goes with its namespace or its CRD.
pub fn reconcile(world: &World, key: &Key, wholesale: Option<bool>, now: UnixTime) -> Vec<Write> {
    let Some(cluster) = world.clusters.get(&key.0, &key.1) else {
        return if world.clusters.is_ready() { credentials::holds(world, key, &[]) } else { Vec::new() };
    };
    let site = Site { world, cluster, key, record: Record::of(cluster), members: members::of(world, key) };
    if let Err(why) = admission::check_origin(cluster, &site.record) {
        return status::refuse(cluster, why, now).into_iter().collect();
    }
    let outcome = match (cluster.is_deleted(), wholesale) {
        (false, _) => site.grow(),
        (true, Some(wholesale)) => site.dissolve(wholesale),
        (true, None) => return Vec::new(),
    };
    match outcome {
        Err(Stop::Write(writes)) => writes,
        Err(Stop::Wait(why)) => status::write(&site, Some(why), now).into_iter().collect(),
        Ok(()) => status::write(&site, None, now).into_iter().collect(),
    }
}

impl<'a> Site<'a> {
    /// The member that stays for this Inventory.
    pub fn member(&self, inventory: &str) -> Option<&Member<'a>> {
        self.members.iter().find(|member| member.node.stays() && member.node.inventory == inventory)
    }

    pub fn named(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        let nodes = if self.cluster.is_deleted() { &[] } else { &self.cluster.spec.nodes[..] };
        nodes.iter().map(|node| &node.inventory_reference.name)
    }

    /// Whether any server may have heard of the token and the VIP.
    fn is_founded(&self) -> bool {
        !self.record.installed.is_empty() || self.record.strayed || self.members.iter().any(Member::has_begun)
    }

    pub fn store(&self, record: Record) -> Result<(), Stop> {
        let finalizers = write::finalizers(self.cluster, true).filter(|_| record.vip.is_some());
        let metadata = json!({
            "annotations": {keys::CLUSTER: to_annotation(&record)},
            "finalizers": finalizers.as_deref().unwrap_or(self.cluster.finalizers()),
        });
        let differs = record != self.record || finalizers.is_some();
        first(differs.then(|| Write::new(Verb::Patch(json!({"metadata": metadata})), self.cluster.clone())))
    }

    fn check_kinds(&self) -> Result<(), Problem> {
        let World { inventories, hosts, oobs, pools, hardware, boards, jobs, tasks, .. } = self.world;
        let kinds: [&Availability; 8] = [
            &inventories.availability,
            &hosts.availability,
            &oobs.availability,
            &pools.availability,
            &hardware.availability,
            &boards.availability,
            &jobs.availability,
            &tasks.availability,
        ];
        kinds.into_iter().find_map(Availability::problem).map_or(Ok(()), Err)
    }

    fn grow(&self) -> Result<(), Stop> {
        self.check_kinds()?;
        self.world.closed(&self.key.0).map_or(Ok(()), Err)?;
        self.catch_up()?;
        // A slip in a node's name would otherwise power the right one off.
        let newcomers = admission::newcomers(self.world, self.cluster, &self.record, &self.members)?;
        self.shrink()?;
        if self.record.strayed && self.record.installed.is_empty() {
            let message = "its last node went without being seen off, and may still answer at the VIP; power that \
                           server off, then delete the Cluster and apply it again";
            return Err(Problem::new("NodeStrayed", message).into());
        }
        let is_founded = self.is_founded() || newcomers.iter().any(|new| new.is_installed);
        let vip = self.vip_request(is_founded)?;
        self.check_pools(&vip, &newcomers)?;
        self.lease_vip(vip, is_founded)?;
        first(credentials::upkeep(self.world, self.cluster, &self.members, is_founded)?)?;
        first(newcomers.iter().map(|new| members::claim(self.cluster, new.host, &new.node)))?;
        self.start()
    }

    /// Notes what has happened, and keeps up what follows from that alone.
    fn catch_up(&self) -> Result<(), Stop> {
        let mut record = self.record.clone();
        let installed = self.members.iter().filter(|member| member.node.stays() && member.is_installed());
        record.installed.extend(installed.map(|member| member.node.inventory.clone()));
        record.installed.retain(|name| {
            match self.members.iter().find(|member| member.node.inventory == *name) {
                Some(member) => !member.has_left(),
                None if self.named().any(|named| named == name) => true,
                None => {
                    record.strayed = true;
                    false
                }
            }
        });
        let ready = probe::ready_nodes(self.world, self.cluster).and_then(Result::ok);
        let is_ready = |name: &&String| {
            harvester::hostname(name, &self.key.0)
                .is_ok_and(|node| ready.is_some_and(|ready| ready.contains(&node)))
        };
        record.joined.extend(record.installed.iter().filter(is_ready).cloned());
        record.joined.retain(|name| record.installed.contains(name));
        if let Some(creator) = self.members.iter().find(|member| member.node.creates) {
            record.uncreated = !creator.is_installed() && (record.uncreated || creator.node.stays());
        }
        record.uncreated &= record.joined.is_empty();
        record.vip.take_if(|vip| vip.is_over(self.world, &self.key.0, &self.record.user()));
        self.store(record)?;
        first(credentials::holds(self.world, self.key, &self.members))?;
        first(view::upkeep(self))?;
        first(self.members.iter().filter(|member| member.has_left()).map(Member::free))?;
        first(probe::stale_kubeconfig(self))
    }

    /// Dismisses the members that the spec no longer has, or wants at another address before they have begun.
    fn shrink(&self) -> Result<(), Stop> {
        let is_wanted = |member: &Member| {
            let mut nodes = self.named().zip(&self.cluster.spec.nodes);
            let config = nodes.find(|(name, _)| **name == member.node.inventory);
            config.is_some_and(|(_, config)| member.has_begun() || self.has_address_as_in(member, config))
        };
        first(
            self.members
                .iter()
                .filter(|member| member.node.stays() && !is_wanted(member))
                .filter_map(Member::dismiss),
        )?;
        let leaving = members::first_wait(self.members.iter().filter(|member| !member.node.stays()));
        leaving.map_or(Ok(()), |why| {
            let remedy = format!(
                "If it cannot be powered off, delete that host with the annotation {}=true",
                keys::ABANDON
            );
            Err(Problem::new("RemovingNode", format!("{}. {remedy}", why.message)).into())
        })
    }

    pub fn has_address_as_in(&self, member: &Member, config: &NodeConfig) -> bool {
        let held =
            Lease { address: member.address(), ..Lease::new(member.node.pool.clone(), member.node.wanted) };
        admission::request(self.cluster, &config.address).is_ok_and(|asked| held.meets(&asked))
    }

    fn check_pools(&self, vip: &Lease, newcomers: &[admission::Newcomer]) -> Result<(), Problem> {
        let vip = self.record.address().is_none().then(|| (vip, self.record.user()));
        let waiting = self.members.iter().filter(|member| member.address().is_none());
        let waiting = waiting.map(|member| (member.host, &member.node));
        // A node that is taken back after a restore brings its address.
        let new = newcomers.iter().filter(|new| !new.is_installed).map(|new| (new.host, &new.node));
        admission::check_pools(self.world, self.cluster, vip, waiting.chain(new))
    }

    /// Lets the claimed hosts be installed, once every one of them has its address.
    fn start(&self) -> Result<(), Stop> {
        if let Some(why) =
            members::first_wait(self.members.iter().filter(|member| member.address().is_none()))
        {
            return Err(why.into());
        }
        let has_creator = self.members.iter().any(|member| member.node.creates);
        let needs_creator = !has_creator && (self.record.uncreated || !self.is_founded());
        let mut writes = Vec::new();
        for member in self.named().filter_map(|name| self.member(name)) {
            let creates = member.node.creates || (needs_creator && !member.has_begun());
            let mut node = Node { stage: Stage::Started, creates, ..member.node.clone() };
            if let Some(inventory) =
                self.world.inventories.get(&self.key.0, &node.inventory).filter(|_| !member.is_installed())
            {
                node = admission::as_declared(node, inventory)?;
            }
            // Were another to begin first, the cluster would count as founded, and nobody would create it.
            if creates && !has_creator {
                return first(member.change(node));
            }
            writes.extend(member.change(node));
        }
        first(writes)
    }

    fn dissolve(&self, wholesale: bool) -> Result<(), Stop> {
        let Some(let_go) = Write::finalizer(self.cluster, false) else {
            return Err(Stop::Write(Vec::new()));
        };
        let is_abandoned = self.cluster.is_true(keys::ABANDON);
        if wholesale || is_abandoned {
            let leave =
                |member: &Member| member.change(Node { stage: Stage::Abandoned, ..member.node.clone() });
            first(self.members.iter().filter_map(leave))?;
            let what =
                Problem::new("Abandoned", "its servers are left as they are, and its VIP is quarantined");
            return first([let_go.telling(Some(Notice::warning(what)))]);
        }
        self.check_kinds()?;
        self.catch_up()?;
        self.shrink()?;
        self.release_vip()?;
        first([let_go])
    }
}
