//! What must hold before a Cluster claims anything. One bad node holds up all new ones.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr},
};

use ipnet::Ipv4Net;
use kube::ResourceExt;
use rackwright_api::{
    BareMetalHost, Cluster, Inventory,
    rack::Ipv4Cidr,
    seeder::{AddressConfig, Arch, NodeConfig, Reference},
};
use rackwright_protocol::{OperationId, report::Problem};

use super::{
    Record, harvester,
    members::{self, Member},
    view,
};
use crate::{
    conditions::READY,
    hardware,
    hosts::{self, Node, Stage},
    ipam::{self, Ask, Layout, Lease},
    meta::Meta,
    world::World,
};

const MAX_NAME: usize = 200;

const SEEDERS_FINALIZER: &str = "finalizer.cluster.harvesterhci.io";

/// Refuses a Cluster that Seeder has worked on: its nodes may be running, and a claim would overwrite them.
pub fn check_origin(cluster: &Cluster, record: &Record) -> Result<(), Problem> {
    // Our own status never has a phase without the Secret.
    let has_its_status =
        cluster.status.as_ref().is_some_and(|old| old.status.is_some() && old.credentials_secret.is_none());
    let is_its = has_its_status || cluster.finalizers().iter().any(|name| name == SEEDERS_FINALIZER);
    if is_its && record.vip.is_none() && record.installed.is_empty() {
        let message = "Seeder made this Cluster, and taking it over would install its nodes anew; remove its \
                       finalizers, delete it, and declare the nodes as externallyProvisioned hosts";
        return Err(Problem::new("MadeBySeeder", message));
    }
    Ok(())
}

/// A node of the spec that has no host yet.
pub struct Newcomer<'a> {
    pub host: &'a BareMetalHost,
    pub node: Node,
    /// It is a node of this Cluster already, whose claim was lost.
    pub is_installed: bool,
}

fn local<'a>(cluster: &Cluster, reference: &'a Reference) -> Result<&'a String, Problem> {
    match reference.namespace.as_ref().filter(|other| !other.is_empty()) {
        Some(other) if Some(other) != cluster.metadata.namespace.as_ref() => Err(Problem::new(
            "ForeignNamespace",
            format!("{other}/{} is in another namespace; put it in the Cluster's own", reference.name),
        )),
        _ => Ok(&reference.name),
    }
}

/// What the spec asks a pool for.
pub fn request(cluster: &Cluster, config: &AddressConfig) -> Result<Lease, Problem> {
    let written = config.static_address.as_deref().map(str::trim).filter(|address| !address.is_empty());
    let parse = |written: &str| {
        let invalid = || {
            Problem::new("InvalidStaticAddress", format!("write the staticAddress {written} like 192.0.2.7"))
        };
        written.parse::<Ipv4Addr>().map_err(|_| invalid())
    };
    Ok(Lease::new(local(cluster, &config.address_pool_reference)?.clone(), written.map(parse).transpose()?))
}

/// Checks every node of the spec, and returns those that are yet to be claimed.
pub fn newcomers<'a>(
    world: &'a World,
    cluster: &Cluster,
    record: &Record,
    members: &[Member],
) -> Result<Vec<Newcomer<'a>>, Problem> {
    if record.cluster.len() > MAX_NAME {
        let message =
            format!("the names of its Secrets would be too long; keep its own within {MAX_NAME} characters");
        return Err(Problem::new("InvalidSpec", message));
    }
    harvester::check(&cluster.spec)?;
    request(cluster, &cluster.spec.vip_config)?;
    let (mut names, mut newcomers) = (BTreeSet::new(), Vec::new());
    for config in &cluster.spec.nodes {
        let name = local(cluster, &config.inventory_reference)?;
        request(cluster, &config.address)?;
        if !names.insert(name) {
            return Err(Problem::new(
                "DuplicateInventory",
                format!("spec.nodes names Inventory {name} twice; remove one"),
            ));
        }
    }
    let mut macs: BTreeMap<_, _> = members
        .iter()
        .filter(|member| member.node.stays())
        .map(|member| (member.node.mac, member.node.inventory.clone()))
        .collect();
    for config in &cluster.spec.nodes {
        let name = &config.inventory_reference.name;
        if members.iter().any(|member| member.node.inventory == *name) {
            continue;
        }
        let newcomer = newcomer(world, cluster, record, config)?;
        if let Some(other) = macs.insert(newcomer.node.mac, name.clone()) {
            let message = format!("the Inventories {other} and {name} have the same MAC; correct one");
            return Err(Problem::new("DuplicateInventory", message));
        }
        newcomers.push(newcomer);
    }
    Ok(newcomers)
}

fn newcomer<'a>(
    world: &'a World,
    cluster: &Cluster,
    record: &Record,
    config: &NodeConfig,
) -> Result<Newcomer<'a>, Problem> {
    let (namespace, name) = (cluster.namespace().unwrap_or_default(), &config.inventory_reference.name);
    let inventory = world.inventories.get(&namespace, name).filter(|found| !found.is_deleted());
    let inventory = inventory.ok_or_else(|| {
        Problem::new(
            "InventoryMissing",
            format!("there is no Inventory {name}; create it, or correct spec.nodes"),
        )
    })?;
    let holding = members::for_inventory(world, (namespace.clone(), name.clone()));
    if let Some(member) =
        holding.filter(|member| member.node.cluster != record.cluster || !member.is_installed())
    {
        let Node { cluster, host, stage, .. } = &member.node;
        let remedy = match stage {
            Stage::Abandoned => {
                format!("that is gone, so delete BareMetalHost {host}, which powers the server off")
            }
            _ => "take it out of that first".into(),
        };
        return Err(Problem::new(
            "InventoryClaimed",
            format!("Inventory {name} belongs to Cluster {cluster}; {remedy}"),
        ));
    }
    harvester::hostname(name, &namespace)?;
    view::check_name(world, cluster, name)?;
    let host = host_of(world, inventory)?;
    let is_ours = hosts::Record::of(host).is_some_and(|disk| disk.holds(&record.cluster));
    if record.installed.contains(name) && !is_ours {
        return Err(lost(name));
    }
    if let Some(holder) = holder(host, &record.cluster, is_ours) {
        let message =
            format!("the server of Inventory {name} is not free: BareMetalHost {} {holder}", host.name_any());
        return Err(Problem::new("InventoryClaimed", message));
    }
    let Lease { pool, wanted, .. } = request(cluster, &config.address)?;
    let blank = Node {
        host: host.name_any(),
        cluster: record.cluster.clone(),
        inventory: name.clone(),
        claim: OperationId(rand::random()),
        mac: rackwright_protocol::Mac([0; 6]),
        efi: false,
        pool,
        wanted,
        creates: false,
        stage: Stage::Claimed,
    };
    Ok(Newcomer { host, node: as_declared(blank, inventory)?, is_installed: is_ours })
}

/// With what the Inventory says of the server.
pub fn as_declared(node: Node, inventory: &Inventory) -> Result<Node, Problem> {
    let (spec, field) = (&inventory.spec, format!("Inventory {}", inventory.name_any()));
    let mac = hardware::mac(&field, &spec.management_interface_mac_address)?;
    Ok(Node { mac, efi: spec.efi_boot || spec.arch == Some(Arch::Arm64), ..node })
}

pub fn lost(inventory: &str) -> Problem {
    let remedy = "to install it again, take it out of spec.nodes and then put it back";
    Problem::new(
        "NodeLost",
        format!("Inventory {inventory} was installed, and its host no longer says so; {remedy}"),
    )
}

fn host_of<'a>(world: &'a World, inventory: &Inventory) -> Result<&'a BareMetalHost, Problem> {
    let status = inventory.status.clone().unwrap_or_default();
    let ready = rackwright_api::condition(&status.conditions, READY)
        .filter(|ready| ready.observed_generation == inventory.metadata.generation);
    let host = status.host.as_ref().filter(|_| ready.is_some_and(|ready| ready.status == "True"));
    let host = host.and_then(|host| world.hosts.get(inventory.metadata.namespace.as_ref()?, host));
    let host = host.filter(|host| host.status.as_ref().is_some_and(|own| own.oob == status.oob));
    host.ok_or_else(|| {
        let why =
            ready.filter(|ready| ready.status != "True").map_or("it is being set up", |ready| &ready.message);
        Problem::new("InventoryNotReady", format!("Inventory {}: {why}", inventory.name_any()))
    })
}

/// What stands in the way of claiming this host.
fn holder(host: &BareMetalHost, cluster: &str, is_ours: bool) -> Option<String> {
    let spec = &host.spec;
    let is_loose = Node::of(host).is_none_or(|node| node.stage == Stage::Abandoned);
    let is_us = |kind: &str, name: &str| kind == "Cluster" && name == cluster && is_loose;
    let consumer = spec
        .consumer_ref
        .as_ref()
        .map(|it| (it.kind.as_deref().unwrap_or("a consumer"), it.name.as_deref().unwrap_or("")));
    let record = hosts::Record::of(host).filter(|_| !is_ours);
    Some(match consumer.filter(|(kind, name)| !is_us(kind, name)) {
        Some((kind, name)) => format!("is claimed by {kind} {name}; free it there"),
        None if host.is_deleted() => "is being deleted".into(),
        None if spec.image.is_some() => "has an image; remove its spec.image".into(),
        None if spec.externally_provisioned == Some(true) => "is externallyProvisioned; unset that".into(),
        None if record.is_some_and(|record| record.is_live() || record.is_occupied()) => {
            "still has a system or an address; see its Ready condition, or delete it".into()
        }
        None => return None,
    })
}

/// Whether the pools can serve the VIP and all these hosts together.
pub fn check_pools<'a>(
    world: &World,
    cluster: &Cluster,
    vip: Option<(&Lease, String)>,
    nodes: impl Iterator<Item = (&'a BareMetalHost, &'a Node)>,
) -> Result<(), Problem> {
    let mut by_pool = BTreeMap::<&str, (Vec<Ask>, Vec<(&BareMetalHost, &Node)>)>::new();
    if let Some((lease, user)) = vip {
        by_pool.entry(&lease.pool).or_default().0.push(Ask { user, wanted: lease.wanted.map(IpAddr::V4) });
    }
    for (host, node) in nodes {
        let user = hosts::server_of(world, host).map(|id| id.to_string()).unwrap_or_default();
        let (asks, nodes) = by_pool.entry(&node.pool).or_default();
        asks.push(Ask { user, wanted: node.wanted.map(IpAddr::V4) });
        nodes.push((host, node));
    }
    by_pool.into_iter().try_for_each(|(name, (asks, nodes))| {
        let (pool, span) = ipam::source(world, &cluster.namespace().unwrap_or_default(), name)?;
        let ipv6 = format!("AddressPool {name} holds IPv6 addresses, and Harvester needs IPv4; name another");
        let layout = span.layout().ok_or_else(|| Problem::new("PoolUnusable", ipv6))?;
        nodes.into_iter().try_for_each(|(host, node)| check_reach(world, cluster, host, node, &layout))?;
        ipam::has_room(pool, &span, &asks)
    })
}

/// Whether the node would come up with an address of this pool.
fn check_reach(
    world: &World,
    cluster: &Cluster,
    host: &BareMetalHost,
    node: &Node,
    pool: &Layout,
) -> Result<(), Problem> {
    let rack = hosts::placement(host, world)?;
    let boot = world.rack(&rack).map(|rack| rack.spec.boot.clone()).unwrap_or_default();
    let cover = |cidrs: &[Ipv4Cidr]| {
        let mut networks = cidrs.iter().filter_map(|cidr| cidr.0.parse::<Ipv4Net>().ok());
        networks.any(|network| network.contains(&pool.first) && network.contains(&pool.last))
    };
    let has_dns = !pool.subnet.dns.is_empty() || !cluster.spec.cluster_config.nameservers.is_empty();
    let remedy = match (cover(&boot.proxy_cidrs), cover(&boot.cidrs)) {
        (true, _) if !has_dns => {
            "it is only a proxy there, and a static address needs clusterConfig.nameservers".into()
        }
        (false, false) => format!("add {} to its spec.boot.cidrs", pool.subnet.network),
        _ => return Ok(()),
    };
    let Node { inventory, pool, .. } = node;
    let message =
        format!("Inventory {inventory} is in Rack {rack}, which does not serve AddressPool {pool}; {remedy}");
    Err(Problem::new("PoolUnusable", message))
}
