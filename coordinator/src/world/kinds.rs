//! For each kind: where it is cached, how it is indexed, and what work a change to it causes.

use std::fmt::Debug;

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, Resource, ResourceExt};
use rackwright_api::{
    AddressClaim, AddressPool, BareMetalHost, BaseboardManagement, BmcJob, BmcTask, Cluster, Data,
    DataTemplate, FirmwareCatalog, FirmwarePackage, FirmwareRollout, Hardware, Inventory, Machine,
    MachineType, Metal3Host, Metal3HostDeployment, Oob, Rack, keys,
};
use serde::{Serialize, de::DeserializeOwned};

use super::{Cache, Tag, World, key_of};
use crate::{demand, firmware, hardware, hosts, ipam, jobs, meta::Meta, queue::Work, seeder, servers};

pub trait Kind:
    Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static
{
    /// Whether a change can matter to the Metal3Hosts of its namespace.
    const CONCERNS_DEMAND: bool = false;

    fn api(client: Client, namespace: &str) -> Api<Self>;
    fn cache(world: &mut World) -> &mut Cache<Self>;

    fn tags(&self, _: &World) -> Vec<Tag> {
        Vec::new()
    }

    /// Beyond the work that its tags name. Called for the old and the new version.
    fn concerns(&self, _: &World) -> Vec<Work> {
        Vec::new()
    }

    /// What a rare change from `old` to `new` means for the whole world.
    fn wider_effect(_old: Option<&Self>, _new: Option<&Self>) -> Option<fn(&mut World)> {
        None
    }
}

macro_rules! cached {
    ($field:ident) => {
        fn api(client: Client, namespace: &str) -> Api<Self> {
            Api::namespaced(client, namespace)
        }

        fn cache(world: &mut World) -> &mut Cache<Self> {
            &mut world.$field
        }
    };
}

impl Kind for Rack {
    fn api(client: Client, _: &str) -> Api<Self> {
        Api::all(client)
    }

    fn cache(world: &mut World) -> &mut Cache<Self> {
        &mut world.racks
    }

    fn concerns(&self, world: &World) -> Vec<Work> {
        [vec![Work::Rack(self.name_any())], demand::within(world, &self.spec.namespace)].concat()
    }

    fn wider_effect(old: Option<&Self>, new: Option<&Self>) -> Option<fn(&mut World)> {
        // Hosts may move between Racks.
        let shape = |rack: &Self| (rack.uid(), rack.metadata.generation, rack.is_deleted());
        if old.map(shape) != new.map(shape) {
            return Some(World::reconsider);
        }
        // The agent's machine is protected in every rack.
        let machine = |rack: &Self| {
            let agent = rack.status.as_ref()?.agent.as_ref()?;
            Some((agent.machine_uuid.clone(), agent.machine_macs.clone()))
        };
        (old.and_then(machine) != new.and_then(machine)).then_some(World::wake_all)
    }
}

impl Kind for Oob {
    const CONCERNS_DEMAND: bool = true;
    cached!(oobs);

    fn tags(&self, world: &World) -> Vec<Tag> {
        let rack = self.labels().get(keys::RACK).filter(|rack| world.rack_of(rack, self).is_some());
        let Some((rack, record)) = rack.zip(servers::Record::of(self)) else { return vec![Tag::Stray] };
        [Tag::Rack(rack.clone()), Tag::Bmc(record.id.bmc)]
            .into_iter()
            .chain(record.uuid.map(Tag::Uuid))
            .collect()
    }

    fn concerns(&self, world: &World) -> Vec<Work> {
        let Some(record) = servers::Record::of(self) else { return world.racks_in(self, |_| true) };
        let twins = record.uuid.into_iter().flat_map(|uuid| world.oobs.tagged(&Tag::Uuid(uuid)));
        twins.filter_map(|twin| twin.labels().get(keys::RACK)).cloned().map(Work::Rack).collect()
    }
}

impl Kind for BareMetalHost {
    const CONCERNS_DEMAND: bool = true;
    cached!(hosts);

    fn tags(&self, world: &World) -> Vec<Tag> {
        let rack = hosts::placement(self, world).map_or(Tag::Stray, Tag::Rack);
        let (lease, tenant) =
            hosts::Record::of(self).map(|record| (record.lease, record.tenant)).unwrap_or_default();
        let addresses = tenant.into_iter().flat_map(|tenant| tenant.addresses);
        let pool = lease.map(|lease| Tag::Pool((self.namespace().unwrap_or_default(), lease.pool)));
        let key = |name| (self.namespace().unwrap_or_default(), name);
        let node = hosts::Node::of(self)
            .map(|node| [Tag::Cluster(key(node.cluster)), Tag::Inventory(key(node.inventory))]);
        let consumer = demand::consumer(self).map(|name| Tag::Consumer(key(name.clone())));
        let oob = self.status.as_ref().and_then(|status| status.oob.clone()).map(|name| Tag::Oob(key(name)));
        std::iter::once(rack)
            .chain(pool)
            .chain(oob)
            .chain(consumer)
            .chain(node.into_iter().flatten())
            .chain(addresses.map(|address| Tag::Address(key_of(self).0, address)))
            .collect()
    }

    /// A Cluster may be waiting for it to come free, and its Inventory may lie elsewhere.
    fn concerns(&self, world: &World) -> Vec<Work> {
        let inventory =
            hosts::Node::of(self).and_then(|node| world.inventories.get(&key_of(self).0, &node.inventory));
        let place = inventory.map(|inventory| inventory_beside(world, inventory)).unwrap_or_default();
        [world.clusters_in(self, seeder::is_unsettled), place].concat()
    }

    /// Pools and other hosts may be waiting for the addresses of a system that no Metal3Host stands behind.
    fn wider_effect(old: Option<&Self>, new: Option<&Self>) -> Option<fn(&mut World)> {
        let [old, new] =
            [old, new].map(|host| host.map(hosts::tenant::strange_addresses).unwrap_or_default());
        (!old.is_empty() && old != new).then_some(World::wake_all)
    }
}

impl Kind for AddressPool {
    const CONCERNS_DEMAND: bool = true;
    cached!(pools);

    fn concerns(&self, world: &World) -> Vec<Work> {
        let name = self.name_any();
        let has_hardware = |rack: &Rack| world.hardware.tagged(&Tag::Rack(rack.name_any())).next().is_some();
        let uses =
            |rack: &Rack| rack.spec.leased_pools().chain(&rack.spec.boot.pool).any(|pool| *pool == name);
        let users = world.hosts.racks_with(&Tag::Pool(key_of(self)));
        let neighbours = ipam::overlapping(world, self).chain([self]);
        (world.racks_in(self, |rack| uses(rack) || has_hardware(rack)).into_iter())
            .chain(world.clusters_in(self, |cluster| seeder::uses_pool(cluster, &name)))
            .chain(users.cloned().map(Work::Rack))
            .chain(neighbours.map(|pool| Work::Pool(key_of(pool))))
            .collect()
    }
}

impl Kind for BaseboardManagement {
    cached!(boards);

    fn tags(&self, world: &World) -> Vec<Tag> {
        vec![jobs::placement(world, self, &self.spec.connection).map_or(Tag::Stray, Tag::Rack)]
    }

    fn concerns(&self, world: &World) -> Vec<Work> {
        [vec![Work::Jobs(key_of(self))], inventory_beside(world, self)].concat()
    }
}

impl Kind for BmcJob {
    cached!(jobs);

    fn tags(&self, _: &World) -> Vec<Tag> {
        vec![Tag::Board(jobs::board_of(self))]
    }

    /// An install may be waiting for it to end.
    fn concerns(&self, world: &World) -> Vec<Work> {
        let (namespace, board) = jobs::board_of(self);
        let rack = world
            .boards
            .get(&namespace, &board)
            .and_then(|board| jobs::placement(world, board, &board.spec.connection).ok());
        let node = world.hosts.tagged(&Tag::Inventory((namespace.clone(), board))).find_map(hosts::Node::of);
        rack.into_iter()
            .map(Work::Rack)
            .chain(node.map(|node| Work::Cluster((namespace, node.cluster))))
            .collect()
    }
}

impl Kind for BmcTask {
    const CONCERNS_DEMAND: bool = true;
    cached!(tasks);

    fn tags(&self, world: &World) -> Vec<Tag> {
        vec![jobs::placement(world, self, &self.spec.connection).map_or(Tag::Stray, Tag::Rack)]
    }

    fn concerns(&self, world: &World) -> Vec<Work> {
        let (namespace, name) = key_of(self);
        let job = name.rsplit_once("-task-").and_then(|(job, _)| world.jobs.get(&namespace, job));
        job.map(|job| Work::Jobs(jobs::board_of(job))).into_iter().collect()
    }
}

impl Kind for Machine {
    const CONCERNS_DEMAND: bool = true;
    cached!(machines);

    fn tags(&self, world: &World) -> Vec<Tag> {
        let rack = self.labels().get(keys::RACK).filter(|rack| world.rack_of(rack, self).is_some());
        let kind = (self.namespace().unwrap_or_default(), self.spec.machine_type_ref.name.clone());
        let mut tags = vec![rack.cloned().map_or(Tag::Stray, Tag::Rack), Tag::Type(kind)];
        tags.extend(firmware::unfinished_install(self).then_some(Tag::Installing));
        tags.extend(firmware::unanswered_scan(self).then_some(Tag::Scanning));
        tags
    }

    fn concerns(&self, world: &World) -> Vec<Work> {
        let (namespace, name) = key_of(self);
        let rack = world.oobs.get(&namespace, &name).and_then(|oob| oob.labels().get(keys::RACK));
        rack.cloned().map(Work::Rack).into_iter().chain([Work::Firmware, Work::Library]).collect()
    }
}

impl Kind for MachineType {
    cached!(types);

    fn concerns(&self, world: &World) -> Vec<Work> {
        world.firmware_users(self)
    }
}

impl Kind for FirmwareCatalog {
    cached!(catalogs);

    fn concerns(&self, world: &World) -> Vec<Work> {
        world.firmware_users(self)
    }
}

impl Kind for FirmwarePackage {
    cached!(packages);

    fn concerns(&self, world: &World) -> Vec<Work> {
        world.firmware_users(self)
    }
}

impl Kind for FirmwareRollout {
    cached!(rollouts);

    fn concerns(&self, world: &World) -> Vec<Work> {
        world.fleet.restless().chain([Work::Firmware]).collect()
    }
}

impl Kind for AddressClaim {
    cached!(claims);

    fn tags(&self, _: &World) -> Vec<Tag> {
        vec![Tag::Pool((key_of(self).0, self.spec.pool.clone()))]
    }
}

impl Kind for Hardware {
    cached!(hardware);

    fn tags(&self, world: &World) -> Vec<Tag> {
        vec![match hardware::keeper(self) {
            Some(cluster) => Tag::Cluster((key_of(self).0, cluster.clone())),
            None => hardware::placement(world, self).map_or(Tag::Stray, Tag::Rack),
        }]
    }

    fn concerns(&self, world: &World) -> Vec<Work> {
        let pools = hardware::addresses(self)
            .flat_map(|(address, _)| ipam::containing(world, &key_of(self).0, address));
        let pools = pools.map(|pool| Work::Pool(key_of(pool))).collect();
        [pools, inventory_beside(world, self), world.clusters_in(self, seeder::is_unsettled)].concat()
    }
}

/// The work that looks after the Inventory of the same name as `object`.
fn inventory_beside(world: &World, object: &impl Resource) -> Vec<Work> {
    let (namespace, name) = key_of(object);
    let place = |found: &Inventory| jobs::placement(world, found, &found.spec.baseboard_spec.connection);
    world
        .inventories
        .get(&namespace, &name)
        .map(|found| place(found).map_or(Work::Strays, Work::Rack))
        .into_iter()
        .collect()
}

impl Kind for Inventory {
    cached!(inventories);

    fn tags(&self, world: &World) -> Vec<Tag> {
        vec![jobs::placement(world, self, &self.spec.baseboard_spec.connection).map_or(Tag::Stray, Tag::Rack)]
    }

    fn concerns(&self, world: &World) -> Vec<Work> {
        let name = self.name_any();
        world.clusters_in(self, |cluster| {
            cluster.spec.nodes.iter().any(|node| node.inventory_reference.name == name)
        })
    }
}

impl Kind for Cluster {
    cached!(clusters);

    fn tags(&self, _: &World) -> Vec<Tag> {
        seeder::Record::of(self).vip.map(|vip| Tag::Pool((key_of(self).0, vip.pool))).into_iter().collect()
    }

    fn concerns(&self, world: &World) -> Vec<Work> {
        let hosts = world.hosts.tagged(&Tag::Cluster(key_of(self)));
        let places = hosts.map(|host| hosts::placement(host, world).map_or(Work::Strays, Work::Rack));
        let statics = seeder::requests(self).filter(|asked| asked.static_address.is_some());
        let pools =
            statics.map(|asked| Work::Pool((key_of(self).0, asked.address_pool_reference.name.clone())));
        places.chain(pools).chain([Work::Cluster(key_of(self))]).collect()
    }
}

impl Kind for Metal3Host {
    const CONCERNS_DEMAND: bool = true;
    cached!(demands);

    fn tags(&self, _: &World) -> Vec<Tag> {
        let key = |name| (key_of(self).0, name);
        let pools = demand::Record::of(self).into_iter().flat_map(|record| record.leases.into_keys());
        pools
            .map(key)
            .map(Tag::Pool)
            .chain(demand::owner(self).cloned().map(key).map(Tag::Deployment))
            .collect()
    }
}

impl Kind for Metal3HostDeployment {
    const CONCERNS_DEMAND: bool = true;
    cached!(deployments);
}

impl Kind for DataTemplate {
    const CONCERNS_DEMAND: bool = true;
    cached!(templates);
}

impl Kind for Data {
    const CONCERNS_DEMAND: bool = true;
    cached!(data);

    fn tags(&self, _: &World) -> Vec<Tag> {
        self.spec.claim.iter().map(|claim| Tag::Consumer((key_of(self).0, claim.name.clone()))).collect()
    }
}

impl Kind for Secret {
    const CONCERNS_DEMAND: bool = true;
    cached!(secrets);

    fn tags(&self, _: &World) -> Vec<Tag> {
        let revision = demand::keeper(self).map(|name| Tag::Deployment((key_of(self).0, name.clone())));
        seeder::holders(self).map(Tag::Cluster).chain(revision).collect()
    }

    fn concerns(&self, world: &World) -> Vec<Work> {
        match self.labels().get(keys::RACK) {
            Some(rack) => vec![Work::Rack(rack.clone())],
            None if demand::keeper(self).is_some() => Vec::new(),
            None if let Some(machine) = self.labels().get(keys::METAL3_HOST) => {
                let claimed = Tag::Consumer((key_of(self).0, machine.clone()));
                world.hosts.racks_with(&claimed).cloned().map(Work::Rack).collect()
            }
            None => [world.racks_in(self, |_| true), world.clusters_in(self, |_| true)].concat(),
        }
    }
}
