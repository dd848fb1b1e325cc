//! A Cluster's status.

use rackwright_api::{Cluster, seeder::ClusterStatus};
use rackwright_protocol::{UnixTime, report::Problem};

use super::{cluster::Site, credentials, harvester, inventory, members, probe};
use crate::{
    conditions::{Conditions, READY},
    hosts::Stage,
    write::{Notice, Write},
};

/// Reasons that are a part of every install, and so no warning.
const ORDINARY: [&str; 14] = [
    "Claimed",
    "InventoryNotReady",
    "AwaitingAddress",
    "Starting",
    "Provisioning",
    "FetchingImage",
    "Queued",
    "AwaitingReboot",
    "Booting",
    "Installing",
    "AwaitingCluster",
    "RemovingNode",
    "ReleasingAddress",
    "Running",
];

/// `wait` is what keeps the Cluster from its next step.
pub fn write(site: &Site, wait: Option<Problem>, now: UnixTime) -> Option<Write> {
    let Site { world, cluster, .. } = *site;
    let old = cluster.status.clone().unwrap_or_default();
    let conditions = Conditions::new(cluster, &old.conditions, now);
    let wait = match wait.or_else(|| installs(site)) {
        Some(why) => Some(why),
        // After a restart, what was said holds until the cluster has been asked again.
        None if probe::ready_nodes(world, cluster).is_none() && old.status.as_deref() == Some(RUNNING) => {
            return None;
        }
        None => readiness(site).or_else(|| unheeded(site)),
    };
    let why = wait.clone().unwrap_or_else(|| Problem::new("Running", "every node is Ready behind the VIP"));
    let (token, kubeconfig) = (credentials::token(world, cluster), probe::secret_name(cluster));
    let status = ClusterStatus {
        status: phase(site).map(String::from),
        credentials_secret: token.as_ref().map(|_| credentials::name(cluster)),
        token: token.filter(|_| !world.hides_secrets),
        cluster_address: site.record.own_address(world, &site.key.0).map(|address| address.to_string()),
        kubeconfig_secret: matches!(credentials::own(world, cluster, &kubeconfig), Ok(Some(_)))
            .then_some(kubeconfig),
        conditions: vec![conditions.make(READY, wait.is_none(), &why)],
    };
    let warning = !ORDINARY.contains(&why.reason.as_str());
    let notice = conditions.is_news(READY, &why).then_some(Notice { warning, what: why });
    Write::status(cluster, status).map(|write| write.telling(notice))
}

/// Leaves the rest of the status as it is, since that may hold the only copy of a running cluster's token.
pub fn refuse(cluster: &Cluster, why: Problem, now: UnixTime) -> Option<Write> {
    let old = cluster.status.clone().unwrap_or_default();
    let conditions = vec![Conditions::new(cluster, &old.conditions, now).make(READY, false, &why)];
    let write = Write::status(cluster, ClusterStatus { conditions, ..old })?;
    Some(write.telling(Some(Notice::warning(why))))
}

pub const RUNNING: &str = "clusterRunning";

fn phase(site: &Site) -> Option<&'static str> {
    site.record.address().and(credentials::token(site.world, site.cluster))?;
    let named = || site.cluster.spec.nodes.iter().map(|node| &node.inventory_reference.name);
    let all = |holds: fn(&members::Member) -> bool| named().all(|name| site.member(name).is_some_and(holds));
    Some(if !all(|member| member.address().is_some()) {
        "clusterConfigReady"
    } else if !all(|member| member.node.stage == Stage::Started) {
        "clusterNodesPatched"
    } else if !named().all(|name| site.record.joined.contains(name)) {
        "tinkHardwareCreated"
    } else {
        RUNNING
    })
}

fn installs(site: &Site) -> Option<Problem> {
    if site.record.uncreated && !site.members.iter().any(|member| member.node.creates) {
        let message = "the node that was to create the cluster was removed; add a node, which will create it";
        return Some(Problem::new("NoCreator", message));
    }
    let unfinished = || site.members.iter().filter(|member| !member.is_installed());
    let failed = unfinished().find_map(|member| inventory::failed_reboot(site.world, &site.key.0, member));
    failed.or_else(|| members::first_wait(unfinished()))
}

fn readiness(site: &Site) -> Option<Problem> {
    let is_new = site.record.joined.is_empty();
    let ready = match probe::ready_nodes(site.world, site.cluster) {
        Some(Ok(ready)) => ready,
        Some(Err(why)) if is_new && why.reason == probe::UNREACHABLE => {
            let hint = "Harvester takes some 20 minutes to start; after that, check the first node's console";
            return Some(Problem::new("AwaitingCluster", format!("{}. {hint}", why.message)));
        }
        Some(Err(why)) => return Some(why.clone()),
        None => return Some(Problem::new("AwaitingCluster", "the nodes are installed; asking the VIP")),
    };
    let nodes = site.named().filter_map(|name| harvester::hostname(name, &site.key.0).ok());
    let missing: Vec<String> = nodes.filter(|node| !ready.contains(node)).collect();
    let reason = if phase(site) == Some(RUNNING) { "NodesNotReady" } else { "AwaitingCluster" };
    (!missing.is_empty()).then(|| {
        Problem::new(
            reason,
            format!("if this lasts, check the consoles; these Nodes are not Ready: {}", missing.join(", ")),
        )
    })
}

/// An edit that came too late for those who already have their addresses.
fn unheeded(site: &Site) -> Option<Problem> {
    let mut nodes = site.cluster.spec.nodes.iter();
    let moved = nodes.find(|config| {
        site.member(&config.inventory_reference.name)
            .is_some_and(|member| !site.has_address_as_in(member, config))
    });
    let message = match moved {
        Some(config) => format!(
            "Inventory {} keeps the address that it was installed with; undo the edit, or take the node out and put it back",
            config.inventory_reference.name
        ),
        None if !site.has_vip_as_in_spec() => {
            "the VIP cannot change once a node has it; undo the edit".into()
        }
        None => return None,
    };
    Some(Problem::new("AddressFixed", message))
}
