//! Everything that decisions are made from: Kubernetes as last seen, and what the agents have said.

mod agents;
mod cache;
mod kinds;

use std::collections::{BTreeMap, BTreeSet};

pub use agents::Agent;
pub use cache::{Availability, Cache, Key, Tag, key_of};
use k8s_openapi::api::core::v1::Secret;
pub use kinds::Kind;
use kube::{Resource, ResourceExt};
use rackwright_api::{
    AddressClaim, AddressPool, BareMetalHost, BaseboardManagement, BmcJob, BmcTask, Cluster, Data,
    DataTemplate, FirmwareCatalog, FirmwarePackage, FirmwareRollout, Hardware, Inventory, Machine,
    MachineType, Metal3Host, Metal3HostDeployment, Oob, Rack, rack::AgentStatus,
};
use rackwright_protocol::{local, report::Problem};

use crate::{demand, firmware, jobs, library, meta::Meta, queue::Work, seeder};

#[derive(Default)]
pub struct World {
    pub racks: Cache<Rack>,
    pub oobs: Cache<Oob>,
    pub hosts: Cache<BareMetalHost>,
    pub pools: Cache<AddressPool>,
    pub boards: Cache<BaseboardManagement>,
    pub jobs: Cache<BmcJob>,
    pub tasks: Cache<BmcTask>,
    pub machines: Cache<Machine>,
    pub types: Cache<MachineType>,
    pub catalogs: Cache<FirmwareCatalog>,
    pub packages: Cache<FirmwarePackage>,
    pub rollouts: Cache<FirmwareRollout>,
    pub claims: Cache<AddressClaim>,
    pub hardware: Cache<Hardware>,
    pub inventories: Cache<Inventory>,
    pub clusters: Cache<Cluster>,
    pub demands: Cache<Metal3Host>,
    pub deployments: Cache<Metal3HostDeployment>,
    pub templates: Cache<DataTemplate>,
    pub data: Cache<Data>,
    pub secrets: Cache<Secret>,
    /// Of the CRD alone. The controller of OperatedAssets reads them itself.
    pub assets: Availability,
    /// The catalogues as last read.
    pub shelf: library::Shelf,
    pub fleet: firmware::Fleet,
    /// By Cluster.
    pub probes: BTreeMap<Key, seeder::Probe>,
    /// By rack.
    pub agents: BTreeMap<String, Agent>,
    /// The one that this coordinator runs on.
    pub machine: local::Machine,
    /// Those that agents run on, as their Racks' statuses have them.
    pub agent_machines: Vec<local::Machine>,
    /// Clusters' tokens and passwords stay out of statuses.
    pub hides_secrets: bool,
    /// The only ones that Racks may use, if there are any. The Secrets of others are not known.
    pub rack_namespaces: Vec<String>,
    /// Those of them whose Secrets Kubernetes refuses to list.
    pub refused_namespaces: BTreeSet<String>,
    work: BTreeSet<Work>,
}

impl World {
    pub fn new(machine: local::Machine, hides_secrets: bool) -> Self {
        Self { machine, hides_secrets, ..Self::default() }
    }

    pub fn availabilities(&self) -> [&Availability; 22] {
        [
            &self.racks.availability,
            &self.oobs.availability,
            &self.hosts.availability,
            &self.pools.availability,
            &self.boards.availability,
            &self.jobs.availability,
            &self.tasks.availability,
            &self.machines.availability,
            &self.types.availability,
            &self.catalogs.availability,
            &self.packages.availability,
            &self.rollouts.availability,
            &self.claims.availability,
            &self.hardware.availability,
            &self.inventories.availability,
            &self.clusters.availability,
            &self.demands.availability,
            &self.deployments.availability,
            &self.templates.availability,
            &self.data.availability,
            &self.secrets.availability,
            &self.assets,
        ]
    }

    /// Until then an object that is missing may only be late.
    pub fn is_synced(&self) -> bool {
        self.racks.is_ready() && !self.availabilities().into_iter().any(Availability::is_awaited)
    }

    /// Whether callers get answers. Watches expire routinely, and that must not turn anybody away.
    pub fn is_readable(&self) -> bool {
        matches!(self.racks.availability, Availability::Ready | Availability::Renewing)
            && !self.availabilities().contains(&&Availability::Pending)
    }

    /// Why a namespace's Secrets are not known, so that none of them may be taken for missing.
    pub fn closed(&self, namespace: &str) -> Option<Problem> {
        let open = &self.rack_namespaces;
        let remedy = if self.refused_namespaces.contains(namespace) {
            "the coordinator may not list its Secrets; run `helm upgrade` to make its RoleBinding again"
        } else if !open.is_empty() && !open.iter().any(|it| it == namespace) {
            "add it to the coordinator's --rack-namespace, or the chart's rackNamespaces"
        } else {
            return None;
        };
        Some(Problem::new(
            "NamespaceNotAllowed",
            format!("Racks may not use the namespace {namespace}; {remedy}"),
        ))
    }

    /// A Rack that is being deleted counts as gone.
    pub fn rack(&self, name: &str) -> Option<&Rack> {
        self.racks.get("", name).filter(|rack| !rack.is_deleted())
    }

    /// The Rack of this name, if `object` is in its namespace.
    pub fn rack_of(&self, name: &str, object: &impl Resource) -> Option<&Rack> {
        self.rack(name).filter(|rack| Some(&rack.spec.namespace) == object.meta().namespace.as_ref())
    }

    /// One key of a Secret.
    pub fn secret_value(&self, namespace: &str, name: &str, key: &str) -> Option<&[u8]> {
        Some(&self.secrets.get(namespace, name)?.data.as_ref()?.get(key)?.0)
    }

    /// Takes in an object from the watch, or else from the answer to a request.
    pub fn put<K: Kind>(&mut self, mut object: K, watched: bool) {
        if K::cache(self).takes(&object, watched) {
            object.meta_mut().managed_fields = None;
            self.replace(&key_of(&object), Some(object));
        }
    }

    /// The watch has seen a deletion. The name may already belong to a newer object.
    pub fn forget<K: Kind>(&mut self, object: &K) {
        let (namespace, name) = key_of(object);
        K::cache(self).takes(object, true);
        if K::cache(self).get(&namespace, &name).is_some_and(|held| held.uid() == object.uid()) {
            self.replace::<K>(&(namespace, name), None);
        }
    }

    /// Replaces all objects of a kind.
    pub fn reset<K: Kind>(&mut self, availability: Availability, objects: Vec<K>) {
        K::cache(self).availability = Availability::Pending;
        for key in K::cache(self).restart() {
            self.replace::<K>(&key, None);
        }
        objects.into_iter().for_each(|object| self.put(object, true));
        K::cache(self).availability = availability;
        self.reconsider();
    }

    pub fn wake(&mut self, work: Work) {
        self.work.insert(work);
    }

    pub fn take_work(&mut self) -> BTreeSet<Work> {
        std::mem::take(&mut self.work)
    }

    fn replace<K: Kind>(&mut self, key: &Key, new: Option<K>) {
        let old = K::cache(self).remove(key);
        let new = new.map(|object| (object.tags(self), object)).map(|(tags, object)| (object, tags));
        let settled = K::cache(self).is_ready();
        let (before, after) = (old.as_ref().map(|old| &old.0), new.as_ref().map(|new| &new.0));
        let wider = K::wider_effect(before, after).filter(|_| settled);
        let versions: Vec<_> =
            if settled { old.into_iter().chain(new.clone()).collect() } else { Vec::new() };
        if let Some((object, tags)) = new {
            K::cache(self).insert(object, tags);
        }
        for (object, tags) in versions {
            self.work.extend(object.concerns(self));
            if K::CONCERNS_DEMAND {
                self.work.extend(demand::beside(self, &object));
            }
            self.work.extend(tags.into_iter().filter_map(|tag| match tag {
                Tag::Rack(name) => Some(Work::Rack(name)),
                Tag::Pool(key) => Some(Work::Pool(key)),
                Tag::Board(key) => Some(Work::Jobs(key)),
                Tag::Cluster(key) => Some(Work::Cluster(key)),
                Tag::Stray => Some(Work::Strays),
                Tag::Bmc(_)
                | Tag::Uuid(_)
                | Tag::Type(_)
                | Tag::Inventory(_)
                | Tag::Oob(_)
                | Tag::Address(..)
                | Tag::Installing
                | Tag::Scanning => None,
                Tag::Consumer((namespace, _)) | Tag::Deployment((namespace, _)) => {
                    Some(Work::Demand(namespace))
                }
            }));
        }
        if let Some(effect) = wider {
            effect(self);
        }
    }

    /// Places every object anew, and queues all work.
    pub fn reconsider(&mut self) {
        self.retag::<Oob>();
        self.retag::<BareMetalHost>();
        self.retag::<BaseboardManagement>();
        self.retag::<BmcTask>();
        self.retag::<Machine>();
        self.retag::<Hardware>();
        self.retag::<Inventory>();
        self.wake_all();
    }

    pub fn wake_all(&mut self) {
        let agents = self.racks.all().filter_map(|rack| rack.status.as_ref()?.agent.as_ref());
        let machine = |agent: &AgentStatus| local::Machine {
            uuid: agent.machine_uuid.as_ref().and_then(|uuid| uuid.parse().ok()),
            macs: agent.machine_macs.iter().filter_map(|mac| mac.parse().ok()).collect(),
        };
        self.agent_machines = agents.map(machine).collect();
        let racks =
            self.racks.all().map(ResourceExt::name_any).chain(self.agents.keys().cloned()).map(Work::Rack);
        let pools = self.pools.all().map(|pool| Work::Pool(key_of(pool)));
        let asked = self.claims.all().map(|claim| Work::Pool((key_of(claim).0, claim.spec.pool.clone())));
        let clusters = self.clusters.all().map(key_of).chain(self.secrets.all().flat_map(seeder::holders));
        let pools = pools.chain(asked).chain(clusters.map(Work::Cluster));
        let jobs = self.jobs.all().map(|job| Work::Jobs(jobs::board_of(job)));
        let demands = (self.demands.all().map(key_of).chain(self.deployments.all().map(key_of)))
            .chain(self.templates.all().map(key_of).chain(self.data.all().map(key_of)))
            .map(|(namespace, _)| Work::Demand(namespace));
        let all: Vec<Work> = racks
            .chain(pools)
            .chain(jobs)
            .chain(demands)
            .chain([Work::Strays, Work::Firmware, Work::Library])
            .collect();
        self.work.extend(all);
    }

    fn retag<K: Kind>(&mut self) {
        for key in K::cache(self).all().map(key_of).collect::<Vec<_>>() {
            if let Some((object, _)) = K::cache(self).remove(&key) {
                let tags = object.tags(self);
                K::cache(self).insert(object, tags);
            }
        }
    }

    /// The work that depends on which firmware exists and is wanted in `object`'s namespace.
    pub fn firmware_users(&self, object: &impl Resource) -> Vec<Work> {
        [self.racks_in(object, |_| true), vec![Work::Firmware, Work::Library]].concat()
    }

    /// The Clusters of the namespace that `object` is in, that pass the test.
    fn clusters_in(&self, object: &impl Resource, test: impl Fn(&Cluster) -> bool) -> Vec<Work> {
        self.clusters
            .beside(object)
            .filter(|cluster| test(cluster))
            .map(|cluster| Work::Cluster(key_of(cluster)))
            .collect()
    }

    /// The Racks whose namespace `object` is in, and that pass the test.
    fn racks_in(&self, object: &impl Resource, test: impl Fn(&Rack) -> bool) -> Vec<Work> {
        let racks =
            self.racks.all().filter(|rack| Some(&rack.spec.namespace) == object.meta().namespace.as_ref());
        racks.filter(|rack| test(rack)).map(|rack| Work::Rack(rack.name_any())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(uid: &str, version: u64) -> Secret {
        let mut secret = Secret::default();
        secret.metadata.name = Some("a".into());
        (secret.metadata.uid, secret.metadata.resource_version) =
            (Some(uid.into()), Some(version.to_string()));
        secret
    }

    #[test]
    fn neither_a_late_watch_nor_a_late_answer_turns_the_cache_back() {
        let mut world = World::default();
        let held = |world: &World| world.secrets.get("", "a").and_then(ResourceExt::resource_version);
        world.put(secret("first", 5), false);
        world.put(secret("first", 4), true);
        assert_eq!(held(&world).as_deref(), Some("5"));

        world.forget(&secret("first", 7));
        world.put(secret("first", 6), false);
        assert_eq!(held(&world), None);

        world.put(secret("second", 9), false);
        world.forget(&secret("first", 7));
        assert_eq!(held(&world).as_deref(), Some("9"));

        world.reset(Availability::Ready, vec![secret("restored", 2)]);
        world.put(secret("restored", 3), false);
        assert_eq!(held(&world).as_deref(), Some("3"));
    }
}
