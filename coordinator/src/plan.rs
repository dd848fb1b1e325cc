//! Compiles a rack's Plan. It reads only what is already stored in Kubernetes, so the agent never
//! hears of a password or an operation that a crash could lose.

use std::collections::BTreeMap;

use rackwright_protocol::plan::{BmcPlan, Plan, ServerPlan};

use crate::{
    firmware, hardware, hosts, jobs,
    scene::Scene,
    servers::{self, Vault},
};

pub fn compile(scene: &Scene) -> Plan {
    if !scene.world.oobs.is_ready() {
        return Plan::default();
    }
    let mut bmcs = BTreeMap::new();
    for server in scene.servers.values() {
        let (id, record) = (server.record.id.bmc, &server.record);
        let bmc = bmcs.entry(id).or_insert_with(|| {
            let vault = Vault::of(scene, id);
            BmcPlan {
                id,
                endpoint: record.endpoint,
                mac: record.mac,
                certificate: record.certificate,
                credentials: vault.as_ref().and_then(|vault| vault.current.clone()),
                next: vault.and_then(|vault| vault.next),
                suspended: true,
            }
        });
        bmc.certificate = server.trusted_certificate().or(bmc.certificate);
        bmc.suspended &= server.in_maintenance();
    }
    let servers = scene.servers.values().map(|server| {
        let (record, host) = (&server.record, scene.host_of(server.record.id));
        ServerPlan {
            id: record.id,
            path: record.path.clone(),
            identity: record.identity(),
            suspended: server.in_maintenance() || server.original.is_some(),
            power: servers::power(scene, server).wish,
            reset: servers::reset(scene, server),
            led: servers::led(server),
            task: jobs::order(scene, server),
            reservation: host.and_then(|host| hosts::reservation(scene, host)),
            firmware: firmware::orders(scene, server),
            installed: host.and_then(hosts::installed),
            operation: host.and_then(|host| hosts::operation(scene, host, server)),
        }
    });
    let config = &scene.config;
    let answers_hosts = !scene.rack.spec.boot.virtual_media;
    Plan {
        oob_cidrs: config.oob_cidrs.clone(),
        scan: config.scan,
        filters: config.filters.filters.clone(),
        bmc_leases: config.bmc_leases.clone(),
        boot_cidrs: if answers_hosts { config.boot_cidrs.clone() } else { Vec::new() },
        proxy_cidrs: if answers_hosts { config.proxy_cidrs.clone() } else { Vec::new() },
        host_leases: if answers_hosts { config.host_leases.clone() } else { Vec::new() },
        interfaces: hardware::interfaces(scene),
        limits: config.limits,
        disable_factory_accounts: scene.rack.spec.credentials.disable_factory_accounts,
        declarations: scene.declarations.values().map(|(declaration, _)| declaration.clone()).collect(),
        bmc_authorities: config.bmc_authorities.clone(),
        legacy_tls: config.legacy_tls.clone(),
        bmcs: bmcs.into_values().collect(),
        servers: servers.collect(),
    }
}
