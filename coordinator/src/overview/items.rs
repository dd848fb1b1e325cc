//! The items that stand for one object each.

use kube::ResourceExt;
use rackwright_api::{
    AddressPool, BareMetalHost, BmcJob, Cluster, FirmwareRollout, Machine, Rack,
    compliance::{self, Component},
    http::{self, Collection, Failure, Ignored},
    keys,
};

use super::{Facets, Item, Sight, claim, rack_label, text, verdict};
use crate::{
    conditions::READY,
    meta::Meta,
    world::{Cache, World, key_of},
};

/// The part of an [`Item`] that only names things.
macro_rules! listed {
    ($collection:ident, $source:ty, $cache:ident) => {
        type Source = $source;
        const COLLECTION: Collection = Collection::$collection;

        fn cache(world: &World) -> &Cache<$source> {
            &world.$cache
        }
    };
}
pub(super) use listed;

fn plain<'a>(name: &'a str, state: &'a str) -> Facets<'a> {
    Facets { rack: None, states: vec![state], names: vec![name] }
}

impl Item for http::Rack {
    listed!(Racks, Rack, racks);

    fn namespace(rack: &Rack) -> &str {
        &rack.spec.namespace
    }

    fn of(_: &World, rack: &Rack, _: Sight) -> Self {
        let status = rack.status.clone().unwrap_or_default();
        let endpoints = status.ignored_endpoints.into_iter().map(|it| Ignored {
            address: Some(it.address),
            mac: it.mac,
            message: it.reason,
        });
        let clients = status.ignored_clients.into_iter();
        let clients = clients.map(|it| Ignored { address: None, mac: Some(it.mac), message: it.message });
        let (ready, agent) = (verdict(&status.conditions, READY), status.agent.as_ref());
        Self {
            namespace: rack.spec.namespace.clone(),
            name: rack.name_any(),
            state: ready.as_ref().map(|ready| ready.reason.clone()).unwrap_or_default(),
            connected: verdict(&status.conditions, "Connected"),
            ready,
            servers: status.servers,
            agent_version: agent.map(|agent| agent.version.clone()),
            agent_address: agent.map(|agent| agent.address.clone()),
            certificate_expires: agent.map(|agent| text(&agent.certificate_expires)),
            ignored: endpoints.chain(clients).collect(),
        }
    }

    fn facets(&self) -> Facets<'_> {
        let ignored = self.ignored.iter().flat_map(|it| [&it.address, &it.mac]).flatten();
        let names = ignored.chain([&self.name]).map(String::as_str).collect();
        Facets { rack: Some(&self.name), states: vec![&self.state], names }
    }
}

/// A URL's credentials and query may be secrets.
fn shown(url: &str) -> String {
    let Ok(mut url) = url::Url::parse(url) else { return String::new() };
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.into()
}

impl Item for http::Host {
    listed!(Hosts, BareMetalHost, hosts);

    fn of(_: &World, host: &BareMetalHost, _: Sight) -> Self {
        let ((namespace, name), status) = (key_of(host), host.status.as_ref());
        let mac = host.spec.boot_mac_address.as_ref().and_then(|mac| mac.trim().parse().ok());
        Self {
            namespace,
            name,
            rack: rack_label(host),
            state: status.map(|status| status.provisioning.state.clone()).unwrap_or_default(),
            ready: status.and_then(|status| verdict(&status.conditions, READY)),
            server: status.and_then(|status| status.oob.clone()),
            claim: claim(host),
            address: status.and_then(|status| status.address.clone()),
            boot_mac: mac.map(|mac: rackwright_protocol::Mac| mac.to_string()),
            bmc: url::Url::parse(&host.spec.bmc.address)
                .ok()
                .and_then(|url| Some(url.host_str()?.trim_matches(['[', ']']).into())),
            image: host.spec.image.as_ref().map(|image| shown(&image.url)),
            installed_image: status.and_then(|status| Some(shown(&status.provisioning.image.as_ref()?.url))),
            failed: status.is_some_and(|status| !status.error_message.is_empty()),
            retryable: crate::hosts::Record::of(host).is_some_and(|record| record.has_failed()),
            deleting: host.is_deleted(),
        }
    }

    fn facets(&self) -> Facets<'_> {
        let mut facets = Facets { rack: self.rack.as_deref(), ..plain(&self.name, &self.state) };
        facets
            .names
            .extend([&self.address, &self.boot_mac, &self.bmc].into_iter().flatten().map(String::as_str));
        facets
    }
}

impl Item for http::Pool {
    listed!(Pools, AddressPool, pools);

    fn of(_: &World, pool: &AddressPool, _: Sight) -> Self {
        let ((namespace, name), status) = (key_of(pool), pool.status.as_ref());
        let owners = || status.into_iter().flat_map(|status| status.address_allocation.values());
        Self {
            namespace,
            name,
            state: status.and_then(|status| status.status.clone()).unwrap_or_default(),
            ready: status.and_then(|status| verdict(&status.conditions, READY)),
            cidr: pool.spec.cidr.0.clone(),
            capacity: status.map_or(0, |status| status.available_addresses),
            used: owners().count(),
            quarantined: owners().filter(|owner| owner.kind == "quarantined").count(),
            leased_by: pool.annotations().get(keys::LEASED_BY).cloned(),
        }
    }

    fn facets(&self) -> Facets<'_> {
        Facets {
            rack: self.leased_by.as_deref(),
            states: vec![&self.state],
            names: vec![&self.name, &self.cidr],
        }
    }
}

impl Item for http::Cluster {
    listed!(Clusters, Cluster, clusters);

    fn of(_: &World, cluster: &Cluster, _: Sight) -> Self {
        let ((namespace, name), status) = (key_of(cluster), cluster.status.clone().unwrap_or_default());
        Self {
            namespace,
            name,
            state: status.status.unwrap_or_default(),
            ready: verdict(&status.conditions, READY),
            version: cluster.spec.version.clone(),
            address: status.cluster_address,
            nodes: cluster.spec.nodes.iter().map(|node| node.inventory_reference.name.clone()).collect(),
            deleting: cluster.is_deleted(),
        }
    }

    fn facets(&self) -> Facets<'_> {
        let mut facets = plain(&self.name, &self.state);
        facets.names.extend(self.address.as_deref());
        facets
    }
}

impl Item for http::Job {
    listed!(Jobs, BmcJob, jobs);

    fn of(_: &World, job: &BmcJob, _: Sight) -> Self {
        let ((namespace, name), status) = (key_of(job), job.status.clone().unwrap_or_default());
        let holds = |kind: &&str| verdict(&status.conditions, kind).is_some_and(|it| it.holds);
        Self {
            namespace,
            name,
            state: ["Failed", "Completed", "Running"].into_iter().find(holds).unwrap_or("Pending").into(),
            message: verdict(&status.conditions, "Running").unwrap_or_default().message,
            bmc: job.spec.baseboard_management_ref.name.clone(),
            tasks: job.spec.tasks.len(),
            start_time: status.start_time.as_ref().map(text),
            completion_time: status.completion_time.as_ref().map(text),
        }
    }

    fn facets(&self) -> Facets<'_> {
        Facets { names: vec![&self.name, &self.bmc], ..plain(&self.name, &self.state) }
    }
}

impl Item for http::Rollout {
    listed!(Rollouts, FirmwareRollout, rollouts);

    fn of(_: &World, rollout: &FirmwareRollout, _: Sight) -> Self {
        let ((namespace, name), status) = (key_of(rollout), rollout.status.clone().unwrap_or_default());
        let failures = status.failures.into_iter();
        Self {
            namespace,
            name,
            state: format!("{:?}", status.phase),
            progressing: verdict(&status.conditions, "Progressing"),
            wave: status.wave,
            selected: status.selected,
            updated: status.updated,
            active: status.active,
            pending: status.pending,
            failed: status.failed,
            max_failures: rollout.spec.max_failures,
            failures: failures
                .map(|it| Failure { server: it.machine, reason: it.reason, message: it.message })
                .collect(),
        }
    }

    fn facets(&self) -> Facets<'_> {
        plain(&self.name, &self.state)
    }
}

pub(super) fn components(world: &World, machine: &Machine) -> Vec<Component> {
    let Some(status) = &machine.status else { return Vec::new() };
    let kind = world.types.get(&key_of(machine).0, &machine.spec.machine_type_ref.name);
    let available = kind.and_then(|kind| kind.status.as_ref()).map_or(&[][..], |it| &it.available_packages);
    let installed: Vec<_> = status.installed_packages.iter().map(|it| (&*it.name, &*it.version)).collect();
    let has_drifted = |name: &str| status.drift.iter().any(|drift| drift.name == name);
    compliance::components(&installed, &status.desired_packages, has_drifted, available)
}

impl Item for http::Firmware {
    listed!(Firmware, Machine, machines);

    fn revision(world: &World) -> u64 {
        world.machines.revision() + world.types.revision()
    }

    fn of(world: &World, machine: &Machine, _: Sight) -> Self {
        let ((namespace, name), status) = (key_of(machine), machine.status.as_ref());
        let components = components(world, machine);
        Self {
            namespace,
            name,
            rack: rack_label(machine),
            r#type: machine.spec.machine_type_ref.name.clone(),
            state: compliance::overall(&components),
            components,
            installing: status.and_then(|status| verdict(&status.conditions, "Installing")),
            last_scan_time: status.and_then(|status| status.last_scan_time.as_ref()).map(text),
        }
    }

    fn facets(&self) -> Facets<'_> {
        let names = vec![&*self.name, &self.r#type];
        Facets { rack: self.rack.as_deref(), states: vec![self.state.name()], names }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_image_is_shown_without_what_opens_it() {
        let url = "https://user:secret@images.example:8443/a.qcow2?X-Amz-Signature=secret";
        assert_eq!(super::shown(url), "https://images.example:8443/a.qcow2");
    }
}
