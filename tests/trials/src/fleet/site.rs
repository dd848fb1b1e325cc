//! The processes of a fleet: Kubernetes, one coordinator, one simulator, and an agent for each rack.

use std::{
    collections::BTreeMap,
    fs,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::Result;
use rackwright_e2e::{Cluster, Process, binary, condition};
use serde_json::json;

use crate::{
    kubernetes::{Kubernetes, RACK, SECRET},
    programs,
    simulator::{self, Simulator},
};

pub const PATIENCE: Duration = Duration::from_secs(3600);
const BMC_PORT: u16 = 8444;

/// Each has a /22 for its BMCs and another for its hosts.
pub struct Rack {
    pub number: u32,
    pub servers: u32,
}

impl Rack {
    pub fn name(&self) -> String {
        format!("rack-{}", self.number)
    }

    fn address(&self, second_byte: u8, offset: u32) -> Ipv4Addr {
        (u32::from_be_bytes([127, second_byte, 0, 0]) + (self.number << 10) + offset).into()
    }

    /// The smallest network that holds its BMCs.
    fn cidr(&self) -> String {
        format!("{}/{}", self.address(64, 0), 32 - (self.servers + 2).next_power_of_two().ilog2())
    }
}

pub struct Site {
    pub agents: Vec<Process>,
    pub coordinator: Process,
    pub simulator: Simulator,
    pub kubernetes: Kubernetes,
    dir: PathBuf,
    _cluster: Cluster,
}

impl Site {
    pub fn start(dir: &Path, racks: &[Rack]) -> Result<Self> {
        let cluster = Cluster::start(dir);
        let coordinator =
            Process::spawn(dir.join("coordinator.log"), Cluster::coordinator(dir).arg("--open-metrics"));
        let simulated = |rack: &Rack| {
            json!({
                "name": rack.name(), "servers": rack.servers, "bmcPort": BMC_PORT, "firstBmc": rack.address(64, 1),
                "hostRelay": rack.address(128, 1), "dhcpServer": format!("{}:6767", rack.address(128, 2)),
                "tftpPort": 6969, "factory": simulator::factory_account(),
            })
        };
        let (program, racks) =
            (Command::new(binary("rackwright-sim")), Vec::from_iter(racks.iter().map(simulated)));
        let simulator = Simulator::start(dir, "simulator", program, "127.0.0.1:18000", &racks)?;
        programs::wait_ready(8443)?;
        let kubernetes = Kubernetes::connect(dir, Duration::from_secs(120))?;
        kubernetes.apply(SECRET, "filters", simulator::filters("127.64.0.0/10", BMC_PORT))?;
        Ok(Self {
            agents: Vec::new(),
            coordinator,
            simulator,
            kubernetes,
            dir: dir.into(),
            _cluster: cluster,
        })
    }

    /// Declares the racks, without a sweep, and starts their agents.
    pub fn enrol(&mut self, racks: &[Rack]) -> Result<()> {
        for rack in racks {
            let (name, oob) = (rack.name(), json!({"cidrs": [rack.cidr()], "filtersSecret": "filters"}));
            let spec =
                json!({"enrollment": "Automatic", "oob": oob, "limits": {"powerOnIntervalMilliseconds": 0}});
            self.kubernetes.apply(RACK, &name, json!({"spec": spec}))?;
            let config = json!({
                "coordinator": "127.0.0.1", "token": programs::join_token(&self.dir, &name)?, "stateDir": name,
                "boot": {"listen": rack.address(128, 2), "dhcpPort": 6767, "tftpPort": 6969},
            });
            let path = self.dir.join(format!("{name}.yaml"));
            fs::write(&path, config.to_string())?;
            let mut command = Command::new(binary("rackwright-agent"));
            self.agents.push(Process::spawn(path.with_extension("log"), command.arg("--config").arg(&path)));
        }
        programs::wait("the agents", PATIENCE, Duration::from_secs(1), || {
            Ok(self
                .kubernetes
                .list(RACK)?
                .iter()
                .all(|rack| condition(rack, "Connected")["status"] == "True"))
        })
    }

    /// The ids of each program's processes.
    pub fn processes(&self) -> Result<BTreeMap<&'static str, Vec<u32>>> {
        Ok(BTreeMap::from([
            ("agents", self.agents.iter().map(Process::id).collect()),
            ("coordinator", vec![self.coordinator.id()]),
            ("simulator", vec![self.simulator.process.id()]),
            ("apiServer", vec![programs::find("kube-apiserver")?]),
            ("etcd", vec![programs::find("etcd")?]),
            ("controllerManager", vec![programs::find("kube-controller-manager")?]),
            ("benchmark", vec![std::process::id()]),
        ]))
    }
}
