//! Decides a Cluster's next step. Each returns at its first writes, so the next one sees them stored.

use kube::ResourceExt;
use rackwright_api::{Cluster, keys};
use rackwright_protocol::{UnixTime, report::Problem};
use serde_json::json;

use super::{
    Record, admission, credentials, harvester,
    members::{self, Member},
    probe, status, view,
};
use crate::{
    hosts::{Node, Stage},
    world::{Availability, Key, World},
    write::{self, Notice, Verb, Write},
};

/// Why no later step is taken now.
enum Stop {
    Write(Vec<Write>),
    Wait(Problem),
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Wait(problem)
    }
}

fn first(writes: impl IntoIterator<Item = Write>) -> Result<(), Stop> {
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
        return credentials::holds(world, key, &[]);
    };
    let site = Site { world, cluster, key, record: Record::of(cluster), members: members::of(world, key) };
    let outcome = match (cluster.metadata.deletion_timestamp.is_some(), wholesale) {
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
        let nodes = if self.cluster.metadata.deletion_timestamp.is_some() {
            &[]
        } else {
            &self.cluster.spec.nodes[..]
        };
        nodes.iter().map(|node| &node.inventory_reference.name)
    }

    /// Whether any server may have heard of the token and the VIP.
    fn is_founded(&self) -> bool {
        !self.record.installed.is_empty() || self.members.iter().any(Member::has_begun)
    }

    fn store(&self, record: Record) -> Result<(), Stop> {
        let finalizers = write::finalizers(self.cluster.finalizers(), true);
        let finalizers =
            finalizers.filter(|_| self.cluster.metadata.deletion_timestamp.is_none() && record.vip.is_some());
        let metadata = json!({
            "annotations": {keys::CLUSTER: record.to_annotation()},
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
        self.catch_up()?;
        // A slip in a node's name would otherwise power the right one off.
        let newcomers = admission::newcomers(self.world, self.cluster, &self.record, &self.members)?;
        self.shrink()?;
        self.check_pools(&newcomers)?;
        self.lease_vip()?;
        first(credentials::upkeep(self.world, self.cluster, &self.members, self.is_founded())?)?;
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

    pub fn has_address_as_in(&self, member: &Member, config: &rackwright_api::seeder::NodeConfig) -> bool {
        let fits = |wanted| member.node.wanted == Some(wanted) || member.address() == Some(wanted);
        admission::request(self.cluster, &config.address)
            .is_ok_and(|asked| asked.pool == member.node.pool && asked.wanted.is_none_or(fits))
    }

    pub fn has_vip_as_in_spec(&self) -> bool {
        let asked = admission::request(self.cluster, &self.cluster.spec.vip_config).ok();
        self.record.vip.as_ref().zip(asked).is_none_or(|(held, asked)| {
            held.pool == asked.pool
                && (held.wanted == asked.wanted
                    || (held.address.is_some()
                        && asked.wanted.is_none_or(|wanted| held.address == Some(wanted))))
        })
    }

    fn check_pools(&self, newcomers: &[admission::Newcomer]) -> Result<(), Problem> {
        let asked = admission::request(self.cluster, &self.cluster.spec.vip_config)?;
        let vip = self.record.address().is_none().then(|| (&asked, self.record.user()));
        let waiting = self.members.iter().filter(|member| member.address().is_none());
        let waiting = waiting.map(|member| (member.host, &member.node));
        // A node that is taken back after a restore brings its address.
        let new = newcomers
            .iter()
            .filter(|new| crate::hosts::Record::of(new.host).is_none_or(|record| record.address().is_none()));
        admission::check_pools(
            self.world,
            &self.key.0,
            vip,
            waiting.chain(new.map(|new| (new.host, &new.node))),
        )
    }

    fn lease_vip(&self) -> Result<(), Stop> {
        let mut record = self.record.clone();
        let is_outdated = !self.has_vip_as_in_spec() && !self.is_founded();
        if is_outdated {
            first(self.members.iter().filter_map(|member| {
                member.change(Node { stage: Stage::Claimed, creates: false, ..member.node.clone() })
            }))?;
        }
        let vip = match &mut record.vip {
            Some(vip) => vip,
            none => none.insert(admission::request(self.cluster, &self.cluster.spec.vip_config)?),
        };
        vip.released |= is_outdated;
        vip.address = vip.address.or_else(|| vip.answer(self.world, &self.key.0, &self.record.user()));
        self.store(record)?;
        let waiting = || Problem::new("AwaitingAddress", "waiting for the VIP from its pool").into();
        self.record.address().map(drop).ok_or_else(waiting)
    }

    /// Lets the claimed hosts be installed, once every one of them has its address.
    fn start(&self) -> Result<(), Stop> {
        if let Some(why) =
            members::first_wait(self.members.iter().filter(|member| member.address().is_none()))
        {
            return Err(why.into());
        }
        let is_founded = self.is_founded();
        let has_creator = self.members.iter().any(|member| member.node.creates);
        let mut writes = Vec::new();
        for (index, member) in self.named().filter_map(|name| self.member(name)).enumerate() {
            let creates = member.node.creates || (index == 0 && !is_founded && !has_creator);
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
        let Some(finalizers) = write::finalizers(self.cluster.finalizers(), false) else {
            return Err(Stop::Write(Vec::new()));
        };
        let let_go =
            Write::new(Verb::Patch(json!({"metadata": {"finalizers": finalizers}})), self.cluster.clone());
        let is_abandoned = self
            .cluster
            .annotations()
            .get(keys::ABANDON)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"));
        if wholesale || is_abandoned {
            let what =
                Problem::new("Abandoned", "its servers are left as they are, and its VIP is quarantined");
            return first([let_go.telling(Some(Notice::warning(what)))]);
        }
        self.check_kinds()?;
        self.catch_up()?;
        self.shrink()?;
        if let Some(vip) = self.record.vip.clone().filter(|_| !self.record.strayed) {
            self.store(Record {
                vip: Some(crate::ipam::Lease { released: true, ..vip }),
                ..self.record.clone()
            })?;
            return Err(Problem::new("ReleasingAddress", "the VIP is going back to its pool").into());
        }
        first([let_go])
    }
}
