//! A simulated rack whose BMCs speak only Redfish, declared by Inventories that name port 623.

use std::{path::Path, process::Command};

use serde_json::{Value, json};

use super::installer::{self, Installer};
use crate::{Lab, Process, SimRack, list, object};

pub const VERSION: &str = "v1.4.1";
pub const MIRROR: &str = "127.1.3.1:8000";

pub fn pool(name: &str, cidr: &str) -> Value {
    object("AddressPool", name, json!({"cidr": cidr, "netmask": "255.255.255.0", "gateway": "127.1.2.1"}))
}

pub fn node(inventory: &str) -> Value {
    json!({"inventoryReference": {"name": inventory}, "addressPoolReference": {"name": "nodes"}})
}

pub fn cluster(name: &str, nodes: &[Value]) -> Value {
    let vip = json!({"addressPoolReference": {"name": "vips"}});
    object(
        "Cluster",
        name,
        json!({"version": VERSION, "imageURL": format!("http://{MIRROR}"), "nodes": nodes, "vipConfig": vip}),
    )
}

/// Each address of a pool, with the kind and name of its owner.
pub fn owners(pool: &Value) -> Vec<String> {
    let all = pool["status"]["addressAllocation"].as_object().into_iter().flatten();
    all.map(|(address, owner)| {
        format!("{address} {} {}", owner["kind"].as_str().unwrap(), owner["name"].as_str().unwrap())
    })
    .collect()
}

#[track_caller]
pub fn wait_owners(lab: &Lab, pool: &str, expected: &[&str]) {
    lab.wait("addresspool", pool, &format!("{expected:?}"), |pool| {
        !pool["status"].is_null() && owners(pool) == expected
    });
}

#[track_caller]
pub fn wait_gone(lab: &Lab, kind: &str, name: &str) {
    lab.wait(kind, name, "its end", Value::is_null);
}

pub fn serve(lab: &Lab, mut busybox: Command, address: &str, root: &Path) -> Process {
    Process::spawn(lab.path("mirror.log"), busybox.args(["httpd", "-fvv", "-p", address, "-h"]).arg(root))
}

pub struct Site {
    pub rack: SimRack,
    pub agent: Process,
    _mirror: Process,
}

impl Site {
    /// With the Inventories `n0`, `n1` and so on, and the pools `nodes` and `vips`.
    pub fn start(lab: &Lab, servers: u32, defaults: Value) -> Self {
        let rack = SimRack::new(lab, 1, servers, json!({"bmcPort": 443, "defaults": defaults}));
        installer::publish(&lab.path("mirror"), VERSION);
        let _mirror = serve(lab, Command::new("busybox"), MIRROR, &lab.path("mirror"));
        lab.apply_factory_secret("bmc");
        let spec = json!({"oob": {"cidrs": ["127.1.1.0/24"]}, "boot": {"cidrs": ["127.1.2.0/24"]}, "limits": {"powerOnIntervalMilliseconds": 0}});
        let inventories = (0..servers).map(|index| inventory(&rack, &format!("n{index}"), index));
        let rest =
            [object("Rack", "rack-1", spec), pool("nodes", "127.1.2.64/30"), pool("vips", "127.1.2.8/31")];
        lab.apply(list(inventories.chain(rest)));
        let agent = rack.agent(lab, "agent");
        (0..servers).for_each(|index| drop(lab.wait_reason("inventory", &format!("n{index}"), "Ready")));
        Self { rack, agent, _mirror }
    }

    pub fn installer<'a>(&self, lab: &'a Lab, index: u32, address: &'a str) -> Installer<'a> {
        let curl = move || {
            let mut curl = Command::new("curl");
            curl.args(["--interface", address]);
            curl
        };
        let script_url = format!("http://127.1.2.2:8080/boot/{}/script.ipxe", self.rack.truth(index).macs[0]);
        Installer { lab, curl: Box::new(curl), script_url }
    }
}

pub fn inventory(rack: &SimRack, name: &str, index: u32) -> Value {
    let truth = rack.truth(index);
    let connection = json!({"host": truth.bmc_address, "port": 623, "insecureTLS": true, "authSecretRef": {"name": "bmc"}});
    // As a switch prints it.
    let mac = truth.macs[0].to_hex().to_uppercase();
    let mac = format!("{}.{}.{}", &mac[..4], &mac[4..8], &mac[8..]);
    let spec = json!({"primaryDisk": "/dev/sda", "managementInterfaceMacAddress": mac, "baseboardSpec": {"connection": connection}});
    object("Inventory", name, spec)
}
