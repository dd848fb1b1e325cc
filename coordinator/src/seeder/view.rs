//! The Hardware that shows what each node is served. The boot gate goes by the node's host, not by this.

use kube::ResourceExt;
use rackwright_api::{
    Cluster, Hardware, Inventory,
    hardware::{Dhcp, Disk, HardwareSpec, Interface, Ip, Netboot, Osie},
    pool::Ipv4Address,
    seeder::Arch,
};
use rackwright_protocol::report::Problem;
use serde_json::json;

use super::{cluster::Site, harvester, is_kept_by, kept_by, members::Member};
use crate::{
    meta::Meta,
    world::{Tag, World},
    write::{Verb, Write},
};

pub fn check_name(world: &World, cluster: &Cluster, name: &str) -> Result<(), Problem> {
    match world.hardware.get(&cluster.namespace().unwrap_or_default(), name) {
        Some(other) if !is_kept_by(other, cluster) => Err(Problem::new(
            "NameTaken",
            format!("the Hardware {name} is not this Cluster's, and its node needs that name; delete it"),
        )),
        _ => Ok(()),
    }
}

pub fn upkeep(site: &Site) -> Vec<Write> {
    let Site { world, cluster, key, .. } = *site;
    let keep = |member: &Member| {
        let name = &member.node.inventory;
        let spec = spec(site, member, world.inventories.get(&key.0, name)?)?;
        match world.hardware.get(&key.0, name) {
            Some(old) => (is_kept_by(old, cluster) && old.spec != spec)
                .then(|| Write::new(Verb::Replace, Hardware { spec, ..old.clone() })),
            None => Some(Write::new(
                Verb::Create,
                Hardware { metadata: kept_by(cluster, name.clone()), spec, status: None },
            )),
        }
    };
    let spare = world.hardware.tagged(&Tag::Cluster(key.clone()));
    let spare = spare.filter(|old| site.member(&old.name_any()).is_none() && !old.is_deleted());
    let staying = site.members.iter().filter(|member| member.node.stays() && !cluster.is_deleted());
    spare.map(|old| Write::new(Verb::Delete, old.clone())).chain(staying.filter_map(keep)).collect()
}

fn spec(site: &Site, member: &Member, inventory: &Inventory) -> Option<HardwareSpec> {
    let (cluster, namespace) = (&site.cluster.spec, &site.key.0);
    let own = member.record.as_ref()?.assignment(site.world, namespace)?;
    let text = |address: &dyn ToString| Ipv4Address(address.to_string());
    let dhcp = Dhcp {
        mac: member.node.mac.to_string(),
        ip: Some(Ip {
            address: text(&own.address),
            netmask: Some(text(&own.subnet.network.netmask())),
            gateway: own.subnet.gateway.map(|gateway| text(&gateway)),
            family: None,
        }),
        hostname: harvester::hostname(&member.node.inventory, namespace).ok(),
        lease_time: None,
        name_servers: harvester::with_nameservers(cluster, own)
            .subnet
            .dns
            .iter()
            .map(|server| text(server))
            .collect(),
        arch: Some(if inventory.spec.arch == Some(Arch::Arm64) { "aarch64" } else { "x86_64" }.into()),
        uefi: Some(member.node.efi),
    };
    let osie = Some(Osie { base_url: Some(harvester::image_url(cluster).into()) });
    let netboot = Netboot { allow_pxe: !member.is_installed(), osie, ..Netboot::default() };
    let system = json!({"operating_system": {"distro": "harvester", "version": cluster.version}});
    Some(HardwareSpec {
        interfaces: vec![Interface { dhcp, netboot: Some(netboot) }],
        disks: vec![Disk { device: inventory.spec.primary_disk.clone() }],
        metadata: [("facility".into(), json!({"facility_code": "on_prem"})), ("instance".into(), system)]
            .into_iter()
            .collect(),
        user_data: None,
    })
}
