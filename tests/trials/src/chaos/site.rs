//! Kubernetes and two coordinators on one network, and behind it two racks in namespaces of their own.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use rackwright_e2e::{
    Cluster, Process, binary,
    netns::{self, Node},
};
use rackwright_protocol::Mac;
use rackwright_sim::Truth;
use serde_json::{Value, json};

use super::{
    ledger::{Ground, Ledger},
    mirror,
    servers::{RACKS, SERVERS, inside, rack_name},
};
use crate::{
    kubernetes::Kubernetes,
    programs::{self, output},
    simulator::{self, Simulator},
};

/// Of the coordinators and the mirror.
pub const CENTRE: &str = "192.0.2.1";
pub const CONTROL_PORT: u16 = 18000;
pub const BMC_PORT: u16 = 443;

/// Whoever holds a lock on it keeps it from being started again.
pub struct Service {
    pub process: Mutex<Process>,
    /// Holds the offset of its wall clock.
    clock: PathBuf,
}

pub struct Rack {
    pub name: String,
    pub agent: Service,
    pub simulator: Simulator,
    /// The agent's disk, with its `state`.
    pub disk: PathBuf,
    pub address: String,
    /// How often Harvester's installer has begun to write on its node.
    pub played: AtomicU64,
    pub node: Node,
}

pub struct Site {
    pub dir: PathBuf,
    pub racks: Vec<Rack>,
    pub coordinators: Vec<Service>,
    pub kubernetes: Kubernetes,
    pub cluster: Mutex<Option<Cluster>>,
    pub ledger: Mutex<Ledger>,
    pub began: Instant,
    _mirror: Process,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic ends the run")
}

fn mount_tmpfs(at: &Path, size: &str) -> Result<()> {
    fs::create_dir_all(at)?;
    output(Command::new("mount").args(["-t", "tmpfs", "-o", &format!("size={size}"), "tmpfs"]).arg(at))
        .map(drop)
}

impl Service {
    /// `env` is a command that runs `env`, in the right namespace.
    fn start(dir: &Path, name: &str, mut env: Command, program: &Command) -> Result<Self> {
        let library = output(Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]))?;
        let clock = dir.join(format!("{name}.clock"));
        fs::write(&clock, "+0\n")?;
        env.args([format!("LD_PRELOAD={library}"), format!("FAKETIME_TIMESTAMP_FILE={}", clock.display())]);
        env.args(["FAKETIME_DONT_FAKE_MONOTONIC=1", "FAKETIME_CACHE_DURATION=1", "NO_FAKE_STAT=1"]);
        env.arg(program.get_program()).args(program.get_args());
        let process = Process::spawn(dir.join(format!("{name}.log")), &env).that_may_be_refused();
        Ok(Self { process: process.into(), clock })
    }

    /// Puts its wall clock this many seconds ahead.
    pub fn set_clock(&self, seconds: i64) -> Result<()> {
        let draft = self.clock.with_extension("draft");
        fs::write(&draft, format!("{seconds:+}\n"))?;
        Ok(fs::rename(&draft, &self.clock)?)
    }
}

impl Rack {
    fn start(dir: &Path, side: usize) -> Result<Self> {
        let (name, address) = (rack_name(side), format!("192.0.2.{}", 10 + side));
        let node = Node::new("wan", Mac([2, 0, 0, 0, 0, side as u8 + 1]), &format!("{address}/24"));
        let servers = json!({
            "name": name, "servers": SERVERS, "bmcPort": BMC_PORT, "firstBmc": inside(side, "1.9"),
            "hostRelay": inside(side, "2.1"), "dhcpServer": inside(side, "2.2:6767"), "tftpPort": 6969,
            "factory": simulator::factory_account(),
            // So that a session that a lost store has left behind lapses within the run.
            "defaults": {"sessionSeconds": 60},
            "overrides": {"0": {"poweredOn": true}, "3": {"profile": "supermicro"}, "5": {"profile": "dell"}},
        });
        let (program, control) =
            (node.command(binary("rackwright-sim")), format!("{address}:{CONTROL_PORT}"));
        let simulator = Simulator::start(dir, &format!("{name}-simulator"), program, &control, &[servers])?;
        let disk = dir.join(&name);
        mount_tmpfs(&disk, "400m")?;
        enrol(dir, side)?;
        let mut program = Command::new(binary("rackwright-agent"));
        program.arg("--config").arg(disk.with_extension("yaml"));
        let agent = Service::start(dir, &name, node.command("env"), &program)?;
        Ok(Self { name, agent, simulator, disk, address, played: 0.into(), node })
    }
}

/// Writes an agent's configuration, with a new token.
pub fn enrol(dir: &Path, side: usize) -> Result<()> {
    let name = rack_name(side);
    let config = json!({
        "coordinator": [format!("{CENTRE}:7443"), format!("{CENTRE}:7444")],
        "token": programs::join_token(dir, &name)?, "stateDir": format!("{name}/state"),
        "boot": {"assets": "assets", "listen": inside(side, "2.2"), "dhcpPort": 6767, "tftpPort": 6969},
        "firmware": {
            "pollSeconds": 1, "settleSeconds": 2, "verdictSeconds": 12, "bootSeconds": 25, "stagedCheckSeconds": 2,
            "scanRetrySeconds": 2,
        },
    });
    Ok(fs::write(dir.join(format!("{name}.yaml")), config.to_string())?)
}

impl Site {
    pub fn start(dir: &Path) -> Result<Self> {
        output(Command::new("nft").arg("--version"))?;
        // libfaketime names its shared memory by process ids, which repeat from one namespace to the next.
        mount_tmpfs(Path::new("/dev/shm"), "16m")?;
        netns::bridge("wan", &[&format!("{CENTRE}/24")]);
        let cluster = Cluster::start(dir);
        let coordinator = |side: usize| {
            let mut program = Cluster::coordinator(dir);
            program.args(["--leader-elect", "--open-metrics", "--wipes-per-hour=10000"]);
            program.arg(format!("--agent-listen={CENTRE}:{}", 7443 + side));
            program.arg(format!("--api-listen=127.0.0.1:{}", 8443 + side));
            Service::start(dir, &format!("coordinator-{}", side + 1), Command::new("env"), &program)
        };
        let first = coordinator(0)?;
        programs::wait_ready(8443)?;
        let coordinators = vec![first, coordinator(1)?];
        let kubernetes = Kubernetes::connect(dir, Duration::from_secs(5))?;
        super::manifests::declare_racks(&kubernetes)?;
        rackwright_sim::assets::write(&dir.join("assets"))?;
        let racks: Vec<Rack> = (0..RACKS).map(|side| Rack::start(dir, side)).collect::<Result<_>>()?;
        let _mirror = mirror::start(dir, &racks[0].simulator)?;
        let (cluster, ledger) = (Some(cluster).into(), Mutex::default());
        Ok(Self {
            dir: dir.into(),
            racks,
            coordinators,
            kubernetes,
            cluster,
            ledger,
            began: Instant::now(),
            _mirror,
        })
    }

    pub fn say(&self, what: impl std::fmt::Display) {
        let now = rackwright_protocol::text::time(rackwright_protocol::now());
        eprintln!("{:6.1} {now} {what}", self.began.elapsed().as_secs_f32());
    }

    /// Whether either coordinator does.
    pub fn hears_all_agents(&self) -> bool {
        [8443, 8444].into_iter().any(|port| programs::connected_racks(port).is_ok_and(|count| count == RACKS))
    }

    pub fn ground(&self) -> Result<Ground> {
        let truths = self.racks.iter().map(|rack| rack.simulator.truths()).collect::<Result<Vec<_>>>()?;
        Ok(Ground::new(truths.concat(), self.racks.iter().map(|rack| rack.played.load(Ordering::SeqCst))))
    }

    pub fn set(&self, side: usize, index: u32, change: &Value) -> Result<()> {
        self.racks[side].simulator.set(&self.racks[side].name, index, change)
    }

    /// As somebody at an iDRAC would. It fails while the BMC has a fault.
    pub fn delete_job(&self, truth: &Truth, job: &str) -> Option<()> {
        let rack = self.racks.iter().find(|rack| rack.name == truth.rack)?;
        let account = truth.accounts.iter().find(|account| account.enabled)?;
        let url = format!(
            "https://{}:{BMC_PORT}/redfish/v1/Managers/iDRAC.Embedded.1/Oem/Dell/Jobs/{job}",
            truth.bmc_address?
        );
        let user = format!("{}:{}", account.username, account.password);
        output(rack.node.command("curl").args(["-fskm2", "-X", "DELETE", "-u", &user, &url])).ok().map(drop)
    }

    pub fn truth(&self, side: usize, index: u32) -> Result<Truth> {
        self.racks[side]
            .simulator
            .truth(&self.racks[side].name, index)
            .context("the simulator does not answer")
    }

    pub fn services(&self) -> impl Iterator<Item = &Service> {
        self.coordinators.iter().chain(self.racks.iter().map(|rack| &rack.agent))
    }
}
