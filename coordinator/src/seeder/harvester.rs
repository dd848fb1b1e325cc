//! What Harvester's installer is given: its files, its kernel arguments and its configuration.

use std::net::Ipv4Addr;

use kube::ResourceExt;
use rackwright_api::seeder::{self, ClusterSpec, InventorySpec};
use rackwright_protocol::{
    Secret,
    boot::{AGENT_URL, Arch, Artifacts, CONFIG, FAILED, FILES, Handover, SUCCEEDED},
    plan::Assignment,
    report::Problem,
};
use serde_json::{Value, json};

use super::{Record, admission, credentials};
use crate::{
    hosts::{self, Node},
    world::World,
};

const RELEASES: &str = "https://releases.rancher.com/harvester";

/// All that one node's install rests on.
struct Order<'a> {
    spec: &'a ClusterSpec,
    inventory: &'a InventorySpec,
    node: &'a Node,
    hostname: String,
    own: Assignment,
    vip: Ipv4Addr,
    token: String,
    password: String,
}

pub fn image_url(spec: &ClusterSpec) -> &str {
    spec.image_url.as_deref().filter(|url| !url.is_empty()).unwrap_or(RELEASES).trim_end_matches('/')
}

pub fn hostname(inventory: &str, namespace: &str) -> Result<String, Problem> {
    let name = format!("{inventory}-{namespace}");
    if name.len() > 63 || name.contains('.') {
        let remedy = "give the Inventory a name without dots that keeps it within 63 characters";
        return Err(Problem::new("InvalidHostname", format!("{name} cannot be a host name; {remedy}")));
    }
    Ok(name)
}

/// The leading numbers of a version. A name such as `master` has none, and is the newest.
fn numbers(version: &str) -> Vec<u32> {
    let release = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    release.split('.').map_while(|number| number.parse().ok()).collect()
}

/// Before v1.1.
fn has_old_scheme(spec: &ClusterSpec) -> bool {
    matches!(numbers(&spec.version)[..], [0, ..] | [1, 0, ..])
}

fn vlan(spec: &ClusterSpec) -> Option<i32> {
    spec.cluster_config.vlan_id.filter(|id| *id > 1)
}

pub fn check(spec: &ClusterSpec) -> Result<(), Problem> {
    let config = &spec.cluster_config;
    let message = if config.custom_provisioning_template.as_ref().is_some_and(|name| !name.is_empty()) {
        "clusterConfig.customProvisioningTemplate needs Tinkerbell's workflows; remove it, and use configURL"
    } else if vlan(spec).is_some() && has_old_scheme(spec) {
        "clusterConfig.vlanID needs Harvester v1.1 or later; remove it, or raise spec.version"
    } else if config.nameservers.iter().any(|server| server.0.parse::<Ipv4Addr>().is_err()) {
        "clusterConfig.nameservers takes only IPv4 addresses; remove the others"
    } else {
        return Ok(());
    };
    Err(Problem::new("InvalidSpec", message))
}

/// The Cluster's name servers come before the pool's.
pub fn with_nameservers(spec: &ClusterSpec, mut own: Assignment) -> Assignment {
    let servers: Vec<Ipv4Addr> =
        spec.cluster_config.nameservers.iter().filter_map(|server| server.0.parse().ok()).collect();
    if !servers.is_empty() {
        own.subnet.dns = servers;
    }
    own
}

/// A node's install, from what is stored.
pub fn handover(
    world: &World,
    namespace: &str,
    node: &Node,
    record: &hosts::Record,
) -> Result<Handover, Problem> {
    let gone = |what: String| {
        Problem::new("ClusterIncomplete", format!("{what} is missing; restore it, or delete this host"))
    };
    let name = &node.cluster;
    let cluster = world.clusters.get(namespace, name).ok_or_else(|| gone(format!("Cluster {name}")))?;
    let inventory = world.inventories.get(namespace, &node.inventory);
    let state = Record::of(cluster);
    if state.installed.contains(&node.inventory) {
        return Err(admission::lost(&node.inventory));
    }
    check(&cluster.spec)?;
    let own = record.assignment(world, namespace).ok_or_else(|| gone("the host's address".into()))?;
    let secret = || gone(format!("a key of Secret {}", credentials::name(cluster)));
    // Its first try may have worked after all, with only its webhook lost.
    let node = &Node { creates: node.creates && state.joined.is_empty(), ..node.clone() };
    let order = Order {
        spec: &cluster.spec,
        inventory: &inventory.ok_or_else(|| gone(format!("Inventory {}", node.inventory)))?.spec,
        node,
        hostname: hostname(&node.inventory, namespace)?,
        own: with_nameservers(&cluster.spec, own),
        vip: state.own_address(world, namespace).ok_or_else(|| gone(format!("the VIP of Cluster {name}")))?,
        token: credentials::token(world, cluster).ok_or_else(secret)?,
        password: credentials::password(world, cluster, &node.inventory).ok_or_else(secret)?,
    };
    Ok(order.handover(&cluster.uid().unwrap_or_default()))
}

impl Order<'_> {
    fn handover(&self, cluster_uid: &str) -> Handover {
        let (arch, word) = match self.inventory.arch.unwrap_or_default() {
            seeder::Arch::Amd64 => (Arch::X86_64, "amd64"),
            seeder::Arch::Arm64 => (Arch::Arm64, "arm64"),
        };
        let version = &self.spec.version;
        let file = |ending: String| format!("harvester-{version}-{ending}");
        let (rootfs, iso) = (file(format!("rootfs-{word}.squashfs")), file(format!("{word}.iso")));
        let arguments = [
            "net.ifnames=1".into(),
            "rd.cos.disable".into(),
            "rd.noverifyssl".into(),
            format!("root=live:{AGENT_URL}/{FILES}/{rootfs}"),
            "console=tty1".into(),
            "harvester.install.automatic=true".into(),
            format!("harvester.install.config_url={AGENT_URL}/{CONFIG}"),
        ];
        // The files of `master` or `v1.4-head` change under their names.
        let is_release = numbers(version).len() == 3;
        Handover {
            system: hosts::system(&self.node.cluster),
            arch,
            arguments: arguments.into(),
            config: Secret::new(self.config(&iso).to_string()),
            base_config: self.spec.cluster_config.config_url.clone().filter(|url| !url.is_empty()),
            artifacts: Artifacts {
                base: format!("{}/{version}/", image_url(self.spec)),
                kernel: file(format!("vmlinuz-{word}")),
                initrd: file(format!("initrd-{word}")),
                others: vec![rootfs, iso],
                checksums: file(format!("{word}.sha512")),
                edition: if is_release { String::new() } else { cluster_uid.into() },
            },
        }
    }

    /// A null takes its key out of the configuration that this is laid over.
    fn config(&self, iso: &str) -> Value {
        let (options, creates) = (&self.spec.cluster_config, self.node.creates);
        let port = if numbers(&self.spec.version) == [1, 0, 0] { 8443 } else { 443 };
        let webhook =
            |event, route| json!({"event": event, "method": "POST", "url": format!("{AGENT_URL}/{route}")});
        let mut config = json!({
            "scheme_version": (!has_old_scheme(self.spec)).then_some(1),
            "server_url": (!creates).then(|| format!("https://{}:{port}", self.vip)),
            "token": self.token,
            "os": {"hostname": self.hostname, "password": self.password},
            "install": {
                "mode": if creates { "create" } else { "join" },
                "device": self.inventory.primary_disk,
                "iso_url": format!("{AGENT_URL}/{FILES}/{iso}"),
                "vip": creates.then_some(self.vip),
                "vip_mode": creates.then_some("static"),
                "vip_hw_addr": null,
                "webhooks": [webhook("SUCCEEDED", SUCCEEDED), webhook("FAILED", FAILED)],
            },
        });
        let keys: Vec<&str> =
            options.ssh_keys.iter().map(|key| key.trim()).filter(|key| !key.is_empty()).collect();
        for (section, key, value, is_set) in [
            ("os", "ssh_authorized_keys", json!(keys), !keys.is_empty()),
            ("os", "dns_nameservers", json!(self.own.subnet.dns), !self.own.subnet.dns.is_empty()),
            ("install", "wipe_all_disks", json!(true), options.wipe_disks),
            ("install", "skipchecks", json!(true), options.skip_checks),
            ("install", "networks", json!({"harvester-mgmt": self.network()}), has_old_scheme(self.spec)),
            ("install", "management_interface", self.network(), !has_old_scheme(self.spec)),
        ] {
            if is_set {
                config[section][key] = value;
            }
        }
        config
    }

    /// Static, so that a node comes up without its agent. Harvester takes that only with name servers.
    fn network(&self) -> Value {
        let Assignment { address, subnet } = &self.own;
        let is_static = !subnet.dns.is_empty();
        let mut bond = json!({"mode": "balance-tlb", "miimon": "100"});
        for (key, value) in &self.spec.cluster_config.bond_options {
            bond[key] = json!(value);
        }
        let mut network = json!({
            "interfaces": [{"hwAddr": self.node.mac.to_string()}],
            "default_route": true,
            "method": if is_static { "static" } else { "dhcp" },
            "ip": is_static.then_some(address),
            "subnet_mask": is_static.then_some(subnet.network.netmask()),
            "gateway": subnet.gateway.filter(|_| is_static),
            "bond_options": bond,
        });
        if let Some(id) = vlan(self.spec) {
            network["vlan_id"] = id.into();
        }
        network
    }
}

#[cfg(test)]
mod tests;
