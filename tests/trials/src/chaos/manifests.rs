//! What the operator applies.

use anyhow::Result;
use rackwright_sim::Truth;
use serde_json::{Value, json};

use super::{
    check::MAX_CONCURRENT,
    mirror,
    servers::{RACKS, inside, rack_name},
    site::BMC_PORT,
};
use crate::{
    kubernetes::{CATALOG, INVENTORY, Kubernetes, POOL, RACK, SECRET, TEMPLATE},
    simulator,
};

pub const DEPLOYMENTS: [&str; 2] = ["web", "db"];

pub fn node_address(side: usize) -> String {
    inside(side, "2.33")
}

pub fn declare_racks(kubernetes: &Kubernetes) -> Result<()> {
    for side in 0..RACKS {
        let (name, netmask, gateway) = (rack_name(side), "255.255.255.0", inside(side, "2.1"));
        // Few enough that they are soon used again.
        for (pool, cidr) in [("hosts", "2.64/29"), ("nodes", "2.32/30"), ("vips", "2.8/30")] {
            let spec = json!({"cidr": inside(side, cidr), "netmask": netmask, "gateway": gateway});
            kubernetes.apply(POOL, &format!("{name}-{pool}"), json!({"spec": spec}))?;
        }
        // It leaves out the last server, which is declared.
        kubernetes.apply(SECRET, &name, simulator::filters(&inside(side, "1.0/28"), BMC_PORT))?;
        let spec = json!({
            "enrollment": "Automatic",
            "oob": {"cidrs": [inside(side, "1.0/27")], "scan": true, "filtersSecret": name},
            "boot": {"cidrs": [inside(side, "2.0/24")], "pool": format!("{name}-hosts")},
            "limits": {"powerOnIntervalMilliseconds": 0},
        });
        kubernetes.apply(RACK, &name, json!({"spec": spec}))?;
    }
    Ok(())
}

/// All that stays as it is throughout.
pub fn declare_rest<'a>(kubernetes: &Kubernetes, nodes: impl Iterator<Item = &'a Truth>) -> Result<()> {
    kubernetes.apply(CATALOG, "all", json!({"spec": {"url": mirror::url("/firmware/index.yaml")}}))?;
    kubernetes.apply(POOL, "data", json!({"spec": {"cidr": "127.100.0.0/28", "gateway": "127.100.0.1"}}))?;
    for name in DEPLOYMENTS {
        let ethernet = json!({"id": "data", "type": "phy", "macAddress": {"fromHostInterface": "eth1"}});
        let network = json!({"id": "data", "link": "data", "ipAddressFromIPPool": "data"});
        let spec = json!({
            "metaData": {"indexes": [{"key": "local-hostname", "prefix": format!("{name}-")}]},
            "networkData": {"links": {"ethernets": [ethernet]}, "networks": {"ipv4": [network]}},
        });
        kubernetes.apply(TEMPLATE, name, json!({"spec": spec}))?;
    }
    kubernetes.apply(SECRET, "factory", json!({"stringData": simulator::factory_account()}))?;
    for truth in nodes {
        let connection = json!({"host": truth.bmc_address, "port": 623, "insecureTLS": true, "authSecretRef": {"name": "factory"}});
        let spec = json!({
            "primaryDisk": "/dev/sda", "managementInterfaceMacAddress": truth.macs[0],
            "baseboardSpec": {"connection": connection},
        });
        kubernetes.apply(INVENTORY, &format!("{}-node", truth.rack), json!({"spec": spec}))?;
    }
    Ok(())
}

pub fn deployment(name: &str, replicas: usize, image: &str) -> Value {
    json!({
        "replicas": replicas,
        "hostSelector": {"matchLabels": {"role": "pool"}},
        "strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
        "template": {"spec": {"image": mirror::image(image), "dataTemplate": {"name": name}}},
    })
}

pub fn rollout(version: &str) -> Value {
    json!({
        "selector": {"matchLabels": {"role": "flash"}}, "packages": [{"name": "bios", "version": version}],
        "maxConcurrent": MAX_CONCURRENT, "maxFailures": 2, "allowReboot": true,
    })
}

pub fn cluster() -> Value {
    let node = |side| {
        let name = rack_name(side);
        json!({
            "inventoryReference": {"name": format!("{name}-node")},
            "addressPoolReference": {"name": format!("{name}-nodes")}, "staticAddress": node_address(side),
        })
    };
    json!({
        "version": mirror::HARVESTER, "imageURL": mirror::url(""), "nodes": Vec::from_iter((0..RACKS).map(node)),
        "vipConfig": {"addressPoolReference": {"name": "rack-1-vips"}},
    })
}
