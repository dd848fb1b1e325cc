//! Finds hosts for those that have none, and says why there is none.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use kube::ResourceExt;
use rackwright_api::{BareMetalHost, Metal3Host, keys, oob::PowerSpec};
use rackwright_protocol::{report::Problem, text};

use super::{
    Pass, Record, consumer, owner,
    selector::{self, Requirement},
};
use crate::{
    conditions::READY,
    firmware, hosts, jobs,
    meta::Meta,
    scene::Scene,
    world::{Tag, key_of},
};

pub const NO_HOST: &str = "NoHost";

const CLAIMED: &str = "in use";
const UNAPPROVED: &str = "not approved";
const NOT_AVAILABLE: &str = "not available";

/// A host with its rack, or why it cannot be had.
type Offer<'a> = (&'a BareMetalHost, Result<String, &'static str>);
/// A deployment, and the revision if only that one's hosts are meant.
type Group = (String, Option<String>);

/// It remembers its choices, so that one pass gives no host out twice.
pub struct Market<'a> {
    pass: &'a Pass<'a>,
    offers: OnceCell<Vec<Offer<'a>>>,
    taken: BTreeSet<String>,
    /// The hosts of each group in each rack.
    spread: Option<BTreeMap<(Group, String), usize>>,
    /// The selectors that nothing more can be had for.
    refusals: BTreeMap<String, Problem>,
}

impl<'a> Market<'a> {
    pub fn new(pass: &'a Pass<'a>) -> Self {
        Self {
            pass,
            offers: OnceCell::new(),
            taken: BTreeSet::new(),
            spread: None,
            refusals: BTreeMap::new(),
        }
    }

    /// A deployment's host goes to the rack that has the fewest of its revision, and then of all.
    pub fn choose(&mut self, machine: &Metal3Host) -> Result<&'a BareMetalHost, Problem> {
        let asked = super::digest(&machine.spec.host_selector);
        if let Some(refusal) = self.refusals.get(&asked) {
            return Err(refusal.clone());
        }
        let (pass, requirements) = (self.pass, selector::requirements(machine.spec.host_selector.as_ref())?);
        let offers = self.offers.get_or_init(|| offers(pass));
        let (spread, groups) = (self.spread.get_or_insert_with(|| spread(pass)), groups(machine));
        let free = offers.iter().filter_map(|(host, rack)| Some((*host, rack.as_ref().ok()?)));
        let chosen = free
            .filter(|(host, _)| selector::admits(&requirements, host.labels()))
            .filter(|(host, _)| !self.taken.contains(&host.name_any()))
            .min_by_key(|(_, rack)| {
                let count = |group: &Group| spread.get(&(group.clone(), (*rack).clone())).copied();
                groups.iter().map(count).collect::<Vec<_>>()
            });
        let Some((host, rack)) = chosen else {
            let refusal = refusal(pass.namespace, offers, &requirements);
            return Err(self.refusals.entry(asked).or_insert(refusal).clone());
        };
        groups.into_iter().for_each(|group| *spread.entry((group, rack.clone())).or_default() += 1);
        self.taken.insert(host.name_any());
        Ok(host)
    }
}

fn groups(machine: &Metal3Host) -> Vec<Group> {
    let revision = machine.labels().get(keys::REVISION).cloned();
    owner(machine).map(|name| vec![(name.clone(), revision), (name.clone(), None)]).unwrap_or_default()
}

fn spread(pass: &Pass) -> BTreeMap<(Group, String), usize> {
    let mut spread = BTreeMap::new();
    for host in pass.world.hosts.within(pass.namespace) {
        let machine = consumer(host).and_then(|name| pass.world.demands.get(pass.namespace, name));
        if let Some(machine) = machine.filter(|machine| !machine.is_deleted())
            && let Some(rack) = pass.world.hosts.rack_of(host)
        {
            groups(machine)
                .into_iter()
                .for_each(|group| *spread.entry((group, rack.clone())).or_default() += 1);
        }
    }
    spread
}

/// A rack is only looked into if it has a host that seems free.
fn offers<'a>(pass: &Pass<'a>) -> Vec<Offer<'a>> {
    let (world, deletions) = (pass.world, hosts::Deletions::default());
    let mut scenes = BTreeMap::new();
    let mut judge = |host| {
        on_paper(pass, host)?;
        let name = world.hosts.rack_of(host).ok_or(NOT_AVAILABLE)?.clone();
        let rack = world.rack(&name).ok_or(NOT_AVAILABLE)?;
        let scene = scenes
            .entry(name.clone())
            .or_insert_with(|| Scene::new(world, rack, pass.system_namespace, &deletions, pass.now));
        in_its_rack(scene, host).map(|()| name)
    };
    world.hosts.within(pass.namespace).map(|host| (host, judge(host))).collect()
}

fn first_of<const N: usize>(faults: [(bool, &'static str); N]) -> Result<(), &'static str> {
    faults.into_iter().find(|(holds, _)| *holds).map_or(Ok(()), |(_, why)| Err(why))
}

fn on_paper(pass: &Pass, host: &BareMetalHost) -> Result<(), &'static str> {
    let spec = &host.spec;
    if spec.consumer_ref.is_some() || spec.image.is_some() || spec.externally_provisioned == Some(true) {
        return Err(CLAIMED);
    }
    let status = host.status.as_ref().ok_or(NOT_AVAILABLE)?;
    let is_ready = rackwright_api::condition(&status.conditions, READY).is_some_and(|it| it.status == "True");
    fitness(pass, host)?;
    first_of([
        (pass.silence(host).is_some(), "in a silent rack"),
        (!is_ready || status.provisioning.state != "available", NOT_AVAILABLE),
    ])
}

/// What rules a host out, whether it is free or not.
pub fn fitness(pass: &Pass, host: &BareMetalHost) -> Result<(), &'static str> {
    let oob =
        host.status.as_ref().and_then(|status| pass.world.oobs.get(pass.namespace, status.oob.as_ref()?));
    let oob = oob.filter(|_| !host.is_deleted()).ok_or(NOT_AVAILABLE)?;
    let is_not = |kind| {
        let condition =
            oob.status.as_ref().and_then(|status| rackwright_api::condition(&status.conditions, kind));
        condition.is_some_and(|condition| condition.status == "False")
    };
    let has = |annotation| host.annotations().contains_key(annotation);
    first_of([
        (oob.spec.approved != Some(true), UNAPPROVED),
        (has(keys::UNHEALTHY) || is_not("Healthy"), "unhealthy"),
        (has(keys::PAUSED), "paused"),
        (
            matches!(oob.spec.power, Some(PowerSpec::Off | PowerSpec::OffImmediate)),
            "held off by the OOB's spec.power",
        ),
        (is_not(READY), NOT_AVAILABLE),
    ])
}

fn in_its_rack(scene: &Scene, object: &BareMetalHost) -> Result<(), &'static str> {
    let host = scene.hosts.iter().find(|host| std::ptr::eq(host.object, object)).ok_or(NOT_AVAILABLE)?;
    let server = host.server.as_ref().ok().and_then(|id| scene.servers.get(id)).ok_or(NOT_AVAILABLE)?;
    let (id, facts) = (server.record.id, server.facts.ok_or(NOT_AVAILABLE)?);
    let is_occupied =
        host.record.as_ref().is_some_and(hosts::Record::is_occupied) || facts.installed.is_some();
    let has_no_network = scene.config.boot_pool.is_err() && scene.config.proxy_cidrs.is_empty();
    first_of([
        (host.is_in_use() || is_occupied, CLAIMED),
        (firmware::obstacle(scene, id).is_some() || is_due_a_flash(scene, &server.name), "being flashed"),
        (scene.halt.is_some() || server.unready(scene).is_some() || jobs::is_busy(scene, id), NOT_AVAILABLE),
        (server.protection(scene, host.boot_mac()).is_some(), "protected"),
        (has_no_network, "in a Rack with no boot pool"),
    ])
}

/// Between two packages of one install nothing is being flashed, and the next would reboot the host.
fn is_due_a_flash(scene: &Scene, oob: &str) -> bool {
    scene.world.machines.get(scene.namespace, oob).is_some_and(firmware::unfinished_install)
}

/// Each requirement is counted by itself; the other reasons count among the hosts that meet them all.
fn refusal(namespace: &str, offers: &[Offer], requirements: &[Requirement]) -> Problem {
    if offers.is_empty() {
        let message =
            format!("there is no BareMetalHost in namespace {namespace}; see the Racks' spec.namespace");
        return Problem::new(NO_HOST, message);
    }
    let unmet = requirements.iter().filter_map(|requirement| {
        let count = offers.iter().filter(|(host, _)| !requirement.holds(host.labels())).count();
        (count > 0).then(|| format!("{count} ruled out by {}", text::clean(&requirement.to_string(), 120)))
    });
    let mut others = BTreeMap::<&str, usize>::new();
    for (_, rack) in offers.iter().filter(|(host, _)| selector::admits(requirements, host.labels())) {
        *others.entry(rack.as_ref().err().unwrap_or(&CLAIMED)).or_default() += 1;
    }
    let others = others.into_iter().map(|(why, count)| format!("{count} {why}"));
    let counts = others.chain(unmet).collect::<Vec<_>>().join(", ");
    let remedy = "Add or free a host, or widen hostSelector";
    let message =
        format!("none of {} hosts can be claimed: {}. {remedy}", offers.len(), text::clean(&counts, 880));
    Problem::new(NO_HOST, message)
}

/// The hosts that name this Metal3Host as their consumer.
pub fn claimed<'a>(
    pass: &Pass<'a>,
    machine: &Metal3Host,
) -> impl Iterator<Item = &'a BareMetalHost> + use<'a> {
    pass.world.hosts.tagged(&Tag::Consumer(key_of(machine)))
}

/// The one of those that is its own. What an earlier Metal3Host of its name has left running is taken back only
/// with the same image, since it would otherwise be installed anew.
pub fn held<'a>(pass: &Pass<'a>, machine: &Metal3Host, record: Option<&Record>) -> Option<&'a BareMetalHost> {
    claimed(pass, machine).find(|host| match (record, &host.spec) {
        (Some(record), _) => record.host == host.name_any(),
        (None, spec) => {
            spec.consumer_ref.as_ref().is_some_and(|consumer| consumer.uid == machine.metadata.uid)
                || spec.image.as_ref().is_none_or(|image| image.url == machine.spec.image.url)
        }
    })
}
