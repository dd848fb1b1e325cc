//! The processes of a fleet: Kubernetes, one coordinator, the simulators, and an agent for each rack.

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
use rackwright_sim::Truth;
use serde_json::json;

use crate::{
    kubernetes::{Kubernetes, RACK, SECRET},
    programs,
    simulator::{self, Simulator},
};

pub const PATIENCE: Duration = Duration::from_secs(3600);
const BMC_PORT: u16 = 8444;
/// Each takes a listener and a connection or two, of the files that one process may have open.
const SERVERS_A_SIMULATOR: u32 = 2600;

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
    pub simulators: Vec<Simulator>,
    racks_a_simulator: usize,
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
        let largest = racks.iter().map(|rack| rack.servers).max().unwrap_or(1);
        let racks_a_simulator = (SERVERS_A_SIMULATOR / largest) as usize;
        let start = |(racks, number): (&[Rack], u16)| {
            let (program, racks) =
                (Command::new(binary("rackwright-sim")), Vec::from_iter(racks.iter().map(simulated)));
            Simulator::start(
                dir,
                &format!("simulator-{number}"),
                program,
                &format!("127.0.0.1:{}", 18000 + number),
                &racks,
            )
        };
        let simulators = racks.chunks(racks_a_simulator).zip(0..).map(start).collect::<Result<_>>()?;
        programs::wait_ready(8443)?;
        let kubernetes = Kubernetes::connect(dir, Duration::from_secs(120))?;
        kubernetes.apply(SECRET, "filters", simulator::filters("127.64.0.0/10", BMC_PORT))?;
        Ok(Self {
            agents: Vec::new(),
            coordinator,
            simulators,
            racks_a_simulator,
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

    pub fn truth(&self, rack: &Rack, index: u32) -> Result<Truth> {
        self.simulators[rack.number as usize / self.racks_a_simulator].truth(&rack.name(), index)
    }

    pub fn truths(&self) -> Result<Vec<Truth>> {
        Ok(self
            .simulators
            .iter()
            .map(Simulator::truths)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    /// The ids of each program's processes.
    pub fn processes(&self) -> Result<BTreeMap<&'static str, Vec<u32>>> {
        Ok(BTreeMap::from([
            ("agents", self.agents.iter().map(Process::id).collect()),
            ("coordinator", vec![self.coordinator.id()]),
            ("simulator", self.simulators.iter().map(|it| it.process.id()).collect()),
            ("apiServer", vec![programs::find("kube-apiserver")?]),
            ("etcd", vec![programs::find("etcd")?]),
            ("controllerManager", vec![programs::find("kube-controller-manager")?]),
            ("benchmark", vec![std::process::id()]),
        ]))
    }
}
