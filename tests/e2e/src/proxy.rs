use std::process::Command;

use serde_json::Value;

use crate::{Lab, Process};

/// `kubectl proxy`, which spares each look at an object the start of a kubectl.
pub struct Proxy {
    _kubectl: Process,
}

impl Proxy {
    pub fn start(lab: &Lab) -> Self {
        let mut command = Command::new("kubectl");
        command.args(["proxy", "--port=18001", "--kubeconfig"]).arg(lab.path("cluster/kubeconfig"));
        let kubectl = Process::spawn(lab.path("proxy.log"), &command);
        kubectl.wait_for_log("Starting to serve");
        Self { _kubectl: kubectl }
    }

    /// `None` for a kind that it does not know.
    pub fn get(&self, kind: &str, name: &str) -> Option<Value> {
        let (group, plural) = match kind {
            "oob" => ("ironcore.dev", "oobs"),
            "bmh" => ("metal3.io", "baremetalhosts"),
            "bmcjob" => ("bmc.tinkerbell.org", "bmcjobs"),
            "cluster" => ("metal.harvesterhci.io", "clusters"),
            "inventory" => ("metal.harvesterhci.io", "inventories"),
            "addresspool" => ("metal.harvesterhci.io", "addresspools"),
            "hardware" => ("tinkerbell.org", "hardware"),
            _ => return None,
        };
        let url = format!("http://127.0.0.1:18001/apis/{group}/v1alpha1/namespaces/default/{plural}/{name}");
        let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        Some(client.get(url).call().and_then(|mut reply| reply.body_mut().read_json()).unwrap_or_default())
    }
}
