//! An Inventory's status.

use kube::ResourceExt;
use rackwright_api::{
    Inventory,
    seeder::{InventoryStatus, PowerActionStatus, PxeBootConfig, Reference},
};
use rackwright_protocol::{UnixTime, bmc::Power, report::Problem};

use super::{
    Entry, Member,
    jobs::{self, Request},
};
use crate::{
    conditions::{Conditions, READY},
    hardware,
    hosts::Stage,
    jobs::Run,
    scene::Scene,
    seeder::{credentials, harvester},
    servers::Server,
    world::World,
    write::{Notice, Write},
};

const ALLOCATED: &str = "inventoryAllocatedToCluster";
const FREED: &str = "inventoryFreed";

pub fn write(world: &World, scene: Option<&Scene>, entry: &Entry, now: UnixTime) -> Option<Write> {
    let (object, namespace) = (entry.object, entry.object.namespace().unwrap_or_default());
    let old = object.status.clone().unwrap_or_default();
    let server = scene.zip(entry.server.as_ref().ok()).and_then(|(scene, id)| scene.servers.get(id));
    let host = scene.zip(server).and_then(|(scene, server)| scene.host_of(server.record.id));
    let reach = reach(scene, entry, server);
    let problem =
        hardware::mac("spec.managementInterfaceMacAddress", &object.spec.management_interface_mac_address)
            .and(reach.clone())
            .and_then(|_| entry.check_board(world))
            .err()
            .or_else(|| {
                host.is_none().then(|| Problem::new("SettingUp", "the server is getting its BareMetalHost"))
            })
            .or_else(|| entry.rival_job(world, "reboot"));

    let member = entry.member.as_ref();
    let cluster = member.and_then(|member| world.clusters.get(&namespace, &member.node.cluster));
    let own = member.and_then(|member| member.record.as_ref()?.assignment(world, &namespace));
    let own =
        own.map(|own| cluster.map_or(own.clone(), |cluster| harvester::with_nameservers(&cluster.spec, own)));
    // While the Secret is missing, this is where the password is remembered.
    let password = cluster.and_then(|cluster| credentials::password(world, cluster, &entry.name));
    let password =
        password.or(old.generated_password.clone().filter(|_| member.is_some_and(Member::has_begun)));
    let view = world
        .hardware
        .get(&namespace, &entry.name)
        .filter(|view| member.is_some() && hardware::keeper(view).is_some());

    let conditions = Conditions::new(object, &old.conditions, now);
    let held = object.metadata.deletion_timestamp.as_ref().and(member).map(|member| {
        Problem::new(
            "InUse",
            format!(
                "it is deleted once Cluster {} has returned it; take it out of that",
                member.node.cluster
            ),
        )
    });
    let wait = held.or(problem.clone());
    let ready = wait.clone().unwrap_or_else(|| Problem::new(READY, "the agent is logged in to its BMC"));
    let was_allocated =
        [ALLOCATED, FREED].iter().any(|kind| rackwright_api::condition(&old.conditions, kind).is_some());
    let holding = [
        entry.board(world).map(|_| ("bmcObjectCreated", format!("BaseboardManagement {}", entry.name))),
        reach
            .clone()
            .err()
            .filter(|why| why.reason != "SettingUp")
            .map(|why| ("machineNotContactable", why.message)),
        (was_allocated && member.is_none()).then(|| (FREED, "no Cluster has it".into())),
        view.map(|_| ("tinkHardwareCreated", format!("Hardware {}", entry.name))),
    ];
    let holding = holding
        .into_iter()
        .flatten()
        .chain(member.into_iter().flat_map(|member| of_member(world, &namespace, member)));
    let holding = holding.map(|(kind, message)| conditions.make(kind, true, &Problem::new(kind, message)));

    let status = InventoryStatus {
        status: problem.is_none().then(|| "inventoryNodeReady".into()),
        generated_password: password.filter(|_| !world.hides_secrets),
        hardware_id: view.and_then(ResourceExt::uid),
        pxe_boot_config: own.map(|own| PxeBootConfig {
            address: own.address.to_string(),
            gateway: own.subnet.gateway.map(|gateway| gateway.to_string()).unwrap_or_default(),
            netmask: own.subnet.network.netmask().to_string(),
            name_servers: own.subnet.dns.iter().map(ToString::to_string).collect(),
        }),
        owner_cluster: member.map(|member| Reference {
            name: member.node.cluster.clone(),
            namespace: Some(namespace.clone()),
        }),
        power_action: power_action(world, &namespace, object, now),
        machine_power_state: reach
            .ok()
            .flatten()
            .map(|power| if power == Power::On { "on" } else { "off" }.into()),
        oob: server.map(|server| server.name.clone()),
        host: host.map(|host| host.name.clone()),
        conditions: [conditions.make(READY, wait.is_none(), &ready)].into_iter().chain(holding).collect(),
    };
    let notice =
        wait.filter(|why| why.reason != "SettingUp" && conditions.is_news(READY, why)).map(Notice::warning);
    Write::status(object, status).map(|write| write.telling(notice))
}

fn reach(scene: Option<&Scene>, entry: &Entry, server: Option<&Server>) -> Result<Option<Power>, Problem> {
    entry.server.clone()?;
    let server = server.ok_or_else(|| Problem::new("SettingUp", "the server is getting its OOB"))?;
    let obstacle = scene.and_then(|scene| scene.halt.clone()).or_else(|| server.obstacle());
    obstacle.map_or(Ok(server.facts.and_then(|facts| facts.power)), Err)
}

/// Seeder's conditions that hold for a node, with their messages.
fn of_member(world: &World, namespace: &str, member: &Member) -> Vec<(&'static str, String)> {
    let cluster = format!("Cluster {}", member.node.cluster);
    let role = match member.node.stage {
        Stage::Claimed | Stage::Abandoned => None,
        Stage::Started if member.node.creates => Some("harvesterCreateNode"),
        Stage::Started => Some("harvesterJoinNode"),
        Stage::Leaving | Stage::Withdrawn => Some("clusterCleanupSubmitted"),
    };
    let mut holding: Vec<_> =
        [ALLOCATED].into_iter().chain(role).map(|kind| (kind, cluster.clone())).collect();
    if let Some(job) = jobs::current(world, namespace, member) {
        let (name, run) = (format!("BMCJob {}", job.name_any()), Run::of(job));
        holding.push(("bmcJobSubmitted", name.clone()));
        // Seeder spells it so.
        let failed = run.failure.map(|why| ("bmcJobErrorr", format!("{name}: {}", why.message)));
        holding.extend(failed.or(run.ended.map(|_| ("bmcJobCompleted", name))));
    }
    holding
}

fn power_action(
    world: &World,
    namespace: &str,
    object: &Inventory,
    now: UnixTime,
) -> Option<PowerActionStatus> {
    let request = Request::of(object)?;
    let old = object.status.as_ref().and_then(|status| status.power_action.as_ref());
    let action_status = match world.jobs.get(namespace, &request.job).map(Run::of) {
        Some(run) => run.ended.map(|_| if run.failure.is_some() { "failed" } else { "complete" }.into()),
        None if request.has_lapsed(now) => Some("failed".into()),
        None => old.filter(|old| old.last_job_name == request.job).and_then(|old| old.action_status.clone()),
    };
    Some(PowerActionStatus {
        action_status,
        last_action_requested: request.action,
        last_job_name: request.job,
    })
}
