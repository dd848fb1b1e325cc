use std::{path::Path, process::Command};

use rackwright_sim::{Phase, Truth};
use serde_json::{Value, json};

use crate::{Lab, Process, binary, condition, lab::agent_config, wait_for};

pub const FACTORY: (&str, &str) = ("admin", "factory-secret");

/// The simulator's `overrides`, from the traits of each server in turn.
pub fn overrides(traits: impl IntoIterator<Item = Value>) -> Value {
    traits.into_iter().enumerate().map(|(index, traits)| (index.to_string(), traits)).collect()
}

/// A simulated rack `rack-N` on loopback: BMCs from 127.N.1.10, hosts in 127.N.2.0/24.
pub struct SimRack {
    pub name: String,
    number: u8,
    _simulator: Process,
}

impl SimRack {
    /// Starts the servers, with `settings` laid over the simulator's configuration of the rack.
    pub fn new(lab: &Lab, number: u8, servers: u32, settings: Value) -> Self {
        Self::in_folder(&lab.path(""), number, servers, settings)
    }

    /// The same without a lab. With a `firstBmc` off loopback, its addresses must be local ones.
    pub fn in_folder(dir: &Path, number: u8, servers: u32, settings: Value) -> Self {
        let name = format!("rack-{number}");
        let mut rack = json!({
            "name": name, "servers": servers, "bmcPort": 8444, "firstBmc": format!("127.{number}.1.10"),
            "hostRelay": format!("127.{number}.2.1"), "dhcpServer": format!("127.{number}.2.2:6767"), "tftpPort": 6969,
            "factory": {"username": FACTORY.0, "password": FACTORY.1},
        });
        rack.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        let config = dir.join(format!("{name}-sim.json"));
        std::fs::write(
            &config,
            json!({"control": format!("127.{number}.0.1:18000"), "racks": [rack]}).to_string(),
        )
        .unwrap();
        rackwright_sim::assets::write(&dir.join("assets")).unwrap();
        let mut command = Command::new(binary("rackwright-sim"));
        command.arg("run").arg("--config").arg(config).arg("--dir").arg(dir.join(format!("{name}-disks")));
        if settings["firstBmc"].as_str().is_some_and(|address| !address.starts_with("127.")) {
            assert!(crate::netns::is_inside());
            command.arg("--any-address");
        }
        let simulator = Process::spawn(dir.join(format!("{name}-sim.log")), &command);
        simulator.wait_for_log("ready");
        // A simulator with another's name has its identities too.
        let name = settings["name"].as_str().map_or(name, String::from);
        Self { name, number, _simulator: simulator }
    }

    /// A rack whose servers are all discovered, approved and available, with its agent.
    pub fn available(lab: &Lab, servers: u32, settings: Value) -> (Self, Process) {
        let rack = Self::new(lab, 1, servers, settings);
        rack.declare(lab, "Automatic");
        let agent = rack.agent(lab, "agent");
        (0..servers).for_each(|index| drop(lab.wait_reason("bmh", &rack.server(index), "Available")));
        (rack, agent)
    }

    /// Applies the Rack, its filters and its boot pool, for kubectl's current namespace.
    pub fn declare(&self, lab: &Lab, enrollment: &str) {
        let (name, n, (username, password)) = (&self.name, self.number, FACTORY);
        let namespace = lab.kubectl(&["config", "view", "--minify", "-o", "jsonpath={..namespace}"]);
        let namespace = if namespace.is_empty() { "default" } else { &namespace };
        lab.apply(format!(
            "
apiVersion: v1
kind: Secret
metadata: {{name: {name}-filters}}
stringData:
  macPrefixes.yaml: |
    temporaryPassword: Temporary-2k7x9
    macPrefixes:
    - addressRange: 127.{n}.1.0/24
      protocol: Redfish
      port: 8444
      defaultCredentials: [{{username: {username}, password: {password}}}]
---
apiVersion: metal.harvesterhci.io/v1alpha1
kind: AddressPool
metadata: {{name: {name}-hosts}}
spec: {{cidr: 127.{n}.2.64/26, netmask: 255.255.255.0, gateway: 127.{n}.2.1}}
---
apiVersion: rackwright.dev/v1alpha1
kind: Rack
metadata: {{name: {name}}}
spec:
  namespace: {namespace}
  enrollment: {enrollment}
  oob: {{cidrs: [127.{n}.1.0/26], scan: true, filtersSecret: {name}-filters}}
  boot: {{cidrs: [127.{n}.2.0/24], pool: {name}-hosts}}
  limits: {{powerOnIntervalMilliseconds: 0}}
"
        ));
    }

    /// Replaces the filters with one that has all BMCs reached in this way.
    pub fn filter(&self, lab: &Lab, protocol: &str, port: u16) {
        let (range, accounts) =
            (format!("127.{}.1.0/24", self.number), json!([{"username": FACTORY.0, "password": FACTORY.1}]));
        let filter = json!({"addressRange": range, "protocol": protocol, "port": port, "defaultCredentials": accounts});
        let file = json!({"macPrefixes": [filter]});
        lab.apply_secret(&format!("{}-filters", self.name), json!({"macPrefixes.yaml": file.to_string()}));
    }

    /// Enrols and starts an agent for this rack. A new `name` gets a new store.
    pub fn agent(&self, lab: &Lab, name: &str) -> Process {
        lab.start_agent(name, &self.agent_config(lab, name))
    }

    /// That agent's configuration, with a new join token.
    pub fn agent_config(&self, lab: &Lab, name: &str) -> Value {
        let listen = format!("127.{}.2.2", self.number);
        let boot =
            json!({"assets": lab.path("assets"), "listen": listen, "dhcpPort": 6767, "tftpPort": 6969});
        agent_config(name, &lab.token(&self.name), boot)
    }

    /// The name of a server's OOB, and of its discovered BareMetalHost.
    pub fn server(&self, index: u32) -> String {
        self.truth(index).uuid.to_string()
    }

    /// For `spec.bmc.address`.
    pub fn bmc_address(&self, index: u32) -> String {
        format!("redfish://{}:8444", self.truth(index).bmc_address.unwrap())
    }

    pub fn truth(&self, index: u32) -> Truth {
        self.client().get(self.server_url(index)).call().unwrap().body_mut().read_json().unwrap()
    }

    /// Of every server, by index.
    pub fn truths(&self) -> Vec<Truth> {
        self.client().get(self.url("servers")).call().unwrap().body_mut().read_json().unwrap()
    }

    /// Changes the server behind Rackwright's back.
    pub fn set(&self, index: u32, change: Value) {
        self.client().post(self.server_url(index)).send_json(change).unwrap();
    }

    #[track_caller]
    pub fn wait(&self, index: u32, what: &str, holds: impl Fn(&Truth) -> bool) -> Truth {
        wait_for(&format!("server {index} of {}: {what}", self.name), || {
            Some(self.truth(index)).filter(&holds)
        })
    }

    #[track_caller]
    pub fn wait_phase(&self, index: u32, phase: Phase) -> Truth {
        self.wait(index, &format!("{phase:?}"), |truth| truth.phase == phase)
    }

    /// `spec.image` for the simulator's image `demo`, `other`, `plain` or `broken`.
    pub fn image(&self, name: &str) -> Value {
        let url = self.url(&format!("images/{name}.raw.gz"));
        let checksum =
            self.client().get(format!("{url}.sha256")).call().unwrap().body_mut().read_to_string().unwrap();
        json!({"url": url, "checksum": checksum.trim()})
    }

    /// Installs `demo` through a host, and waits until it has called home.
    #[track_caller]
    pub fn install(&self, lab: &Lab, index: u32, host: &str) -> Truth {
        lab.patch("bmh", host, json!({"image": self.image("demo")}));
        lab.wait_reason("bmh", host, "Provisioned");
        lab.wait("bmh", host, "its call", |host| condition(host, "Booted")["status"] == "True");
        self.wait(index, "its OS", |truth| truth.phase == Phase::Os && truth.address.is_some())
    }

    fn server_url(&self, index: u32) -> String {
        self.url(&format!("servers/{}/{index}", self.name))
    }

    fn url(&self, path: &str) -> String {
        format!("http://127.{}.0.1:18000/{path}", self.number)
    }

    fn client(&self) -> ureq::Agent {
        ureq::Agent::config_builder().proxy(None).build().into()
    }
}
