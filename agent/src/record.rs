//! All that the agent knows of one BMC, as it is stored. The Report is a view of it.
//!
//! A field that is added here needs `#[serde(default)]`, so that stored records still open.

mod running;

use rackwright_protocol::{
    BmcId, Mac, OperationId, Secret, ServerId, UnixTime, Uuid,
    bmc::{BootMode, Credentials, Endpoint, Fingerprint},
    image::Checksum,
    install::TargetDisk,
    plan::{BootFrom, Target},
    report::{
        BmcReport, Call, Installed, Login, OPERATIONS_KEPT, OperationReport, OperationState, Outcome,
        Problem, ServerReport,
    },
};
pub use running::{Installer, Kind, Running, Stage};
use serde::{Deserialize, Serialize};

use crate::{
    boot::{Served, disc::Disc},
    worker::{Budget, Flashing},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BmcRecord {
    pub id: BmcId,
    pub observed: UnixTime,
    pub endpoint: Endpoint,
    pub mac: Option<Mac>,
    /// It took its address from this agent's DHCP.
    pub leased: bool,
    /// Another device now has `endpoint`, which therefore must not be contacted.
    pub displaced: bool,
    pub certificate: Option<Fingerprint>,
    pub presented: Option<Fingerprint>,
    pub tags: Vec<(String, String)>,
    pub targets: Vec<Target>,
    pub reachable: bool,
    pub problem: Option<Problem>,
    pub budget: Budget,
    /// A factory account with the temporary password, from just before the BMC is asked to set that.
    pub temporary: Option<Credentials>,
    pub login: Option<Login>,
    pub inventoried: Option<UnixTime>,
    pub servers: Vec<ServerRecord>,
    /// From its Redfish service root.
    #[serde(default)]
    pub vendor: Option<String>,
    #[serde(default)]
    pub service: Option<Uuid>,
    /// `endpoint` and `displaced` as they were, until it has taken its password at an address to which only
    /// its looks have led.
    #[serde(default)]
    pub moved_from: Option<(Endpoint, bool)>,
    /// The Plan's next credentials, from just before the BMC hears them until they have logged in.
    #[serde(default)]
    pub rotating: Option<Credentials>,
    /// Those that it was last given.
    #[serde(default)]
    pub ntp_servers: Vec<String>,
    /// The user of each session that may be open, so that those left by a crash can be closed.
    #[serde(default)]
    pub sessions: Vec<String>,
    /// The IPMI cipher suite that last worked.
    #[serde(default)]
    pub cipher_suite: Option<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ServerRecord {
    /// Its `operations` are only the finished ones.
    pub facts: ServerReport,
    pub running: Option<Running>,
    /// The disk that was last written.
    pub disk: Option<TargetDisk>,
    /// The last finished operation's token: its installer may not have heard the answer to its result.
    pub spent_token: Option<Secret>,
    /// The BMC has yet to be told to boot the installed disk.
    pub boot_from_disk: Option<BootMode>,
    /// The last reset that the BMC may have heard.
    #[serde(default)]
    pub reset_begun: Option<OperationId>,
    /// A reset under way that the BMC cannot do in one step.
    #[serde(default)]
    pub cycle: Option<Cycle>,
    /// The keys of the log entries last seen. `None` until the log has been read.
    #[serde(default)]
    pub log_seen: Option<Vec<String>>,
    /// As in `Readings`.
    #[serde(default)]
    pub logged: [u64; 3],
    /// The task that has begun.
    #[serde(default)]
    pub task: Option<OperationId>,
    /// That task is being done as a `cycle`.
    #[serde(default)]
    pub task_cycles: bool,
    /// What keeps that task's image from arriving.
    #[serde(default)]
    pub task_trouble: Option<Problem>,
    /// The image in its virtual drive, from just before the BMC hears of it.
    #[serde(default)]
    pub media: Option<Served>,
    /// The flash that has not ended. `facts` has only those that have.
    #[serde(default)]
    pub flash: Option<Flashing>,
    /// Its firmware may have changed since the last scan.
    #[serde(default)]
    pub rescan: bool,
    /// The installer's disc, from just before the BMC hears of it until it has been ejected.
    #[serde(default)]
    pub disc: Option<Disc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cycle {
    /// Given up after `until`, since a restart that late would be a surprise.
    Stopping {
        grace_seconds: u32,
        until: UnixTime,
    },
    Starting,
}

impl BmcRecord {
    pub fn new(id: BmcId, endpoint: Endpoint) -> Self {
        Self {
            id,
            observed: 0,
            endpoint,
            mac: None,
            leased: false,
            displaced: false,
            certificate: None,
            presented: None,
            tags: Vec::new(),
            targets: Vec::new(),
            reachable: false,
            problem: None,
            budget: Budget::default(),
            temporary: None,
            login: None,
            inventoried: None,
            servers: Vec::new(),
            vendor: None,
            service: None,
            moved_from: None,
            rotating: None,
            ntp_servers: Vec::new(),
            sessions: Vec::new(),
            cipher_suite: None,
        }
    }

    pub fn server_id(&self, server: &ServerRecord) -> ServerId {
        ServerId { bmc: self.id, slot: server.facts.slot }
    }

    pub fn server(&self, slot: u8) -> Option<&ServerRecord> {
        self.servers.iter().find(|server| server.facts.slot == slot)
    }

    pub fn server_mut(&mut self, slot: u8) -> Option<&mut ServerRecord> {
        self.servers.iter_mut().find(|server| server.facts.slot == slot)
    }

    pub fn flashes(&self) -> impl Iterator<Item = &Flashing> {
        self.servers.iter().flat_map(|server| &server.flash)
    }

    /// Whether the BMC may be away, or starting, because of a flash.
    pub fn is_being_flashed(&self) -> bool {
        self.flashes().any(Flashing::is_under_way)
    }

    pub fn report(&self) -> BmcReport {
        BmcReport {
            id: self.id,
            observed: self.observed,
            endpoint: self.endpoint,
            mac: self.mac,
            certificate: self.certificate,
            presented: self.presented,
            tags: self.tags.clone(),
            targets: self.targets.clone(),
            reachable: self.reachable,
            problem: self.problem.clone(),
            login: self.login.clone(),
            inventoried: self.inventoried.is_some(),
            servers: self.servers.iter().map(ServerRecord::report).collect(),
        }
    }
}

impl ServerRecord {
    fn report(&self) -> ServerReport {
        let mut report = self.facts.clone();
        report.operations.extend(self.running.iter().map(|running| OperationReport {
            id: running.id,
            state: OperationState::Running {
                step: running.trouble.clone().unwrap_or_else(|| running.step()),
                troubled: running.trouble.is_some(),
                deadline: running.deadline,
            },
        }));
        report.firmware.flashes.extend(self.flash.iter().flat_map(Flashing::reports));
        report
    }

    /// The files that its BMC has been told to fetch.
    pub fn served(&self) -> impl Iterator<Item = &Served> {
        self.media.iter().chain(self.flash.as_ref().and_then(|flash| flash.sent.as_ref()?.served.as_ref()))
    }

    /// The cached files that its BMC or its installer may be reading.
    pub fn files(&self) -> impl Iterator<Item = &Checksum> {
        let handed = self.running.iter().filter_map(|running| match &running.kind {
            Kind::Handover { files, .. } => Some(files.values()),
            _ => None,
        });
        self.served().map(|file| &file.checksum).chain(handed.flatten())
    }

    /// The install, wipe, task or flash that is under way.
    pub fn operation(&self) -> Option<OperationId> {
        let flash = self.flash.as_ref().map(|flash| flash.order.id);
        self.running.as_ref().map(|running| running.id).or(self.task).or(flash)
    }

    pub fn call(&self) -> Option<&Call> {
        self.facts.installed.as_ref()?.call.as_ref()
    }

    pub fn call_mut(&mut self) -> Option<&mut Call> {
        self.facts.installed.as_mut()?.call.as_mut()
    }

    /// Whether its BMC or its host may turn to the agent's HTTP port, even in a rack that answers no DHCP.
    pub fn needs_http(&self) -> bool {
        self.served().next().is_some()
            || self.running.as_ref().is_some_and(|running| running.boot_from == BootFrom::VirtualMedia)
            || self.call().is_some_and(|call| !call.heard)
    }

    /// Whether the drive may hold a disc that has done its work, or never will.
    pub fn has_spent_disc(&self) -> bool {
        let booting = self.running.as_ref().filter(|running| matches!(running.stage, Stage::Booting { .. }));
        self.disc.as_ref().is_some_and(|disc| booting.is_none_or(|running| running.id != disc.operation))
    }

    /// Whether a task may act now.
    pub fn takes_tasks(&self) -> bool {
        self.running.as_ref().is_none_or(|running| running.is_handover() && !running.has_touched_disk())
    }

    /// Records how an operation ended, be it the running one or one that never started.
    pub fn finish(&mut self, id: OperationId, outcome: Outcome) {
        if let Some(running) = self.running.take_if(|running| running.id == id) {
            self.spent_token = Some(running.token);
            self.facts.shutdown_deadline = None;
            let tenant = self.facts.next_tenant.take();
            match (&outcome, running.kind, running.stage) {
                (Outcome::Succeeded, Kind::Install(image), Stage::Writing { installer, .. }) => {
                    let (mac, address) = (Some(installer.mac), installer.address);
                    let checksum = image.checksum.into();
                    self.facts.installed =
                        Some(Installed { url: image.url, checksum, mac, address, call: None, tenant });
                    self.boot_from_disk = Some(running.boot_mode);
                }
                (Outcome::Succeeded, Kind::Handover { system, .. }, Stage::Writing { installer, .. }) => {
                    let (mac, address) = (Some(installer.mac), installer.address);
                    self.facts.installed = Some(Installed {
                        url: system,
                        checksum: String::new(),
                        mac,
                        address,
                        call: None,
                        tenant,
                    });
                }
                (_, Kind::Inspect, _) => {}
                (Outcome::Succeeded, ..) => self.facts.installed = None,
                _ => {}
            }
        }
        let history = &mut self.facts.operations;
        history.push(OperationReport { id, state: OperationState::Finished(outcome) });
        history.drain(..history.len().saturating_sub(OPERATIONS_KEPT));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// Whether `read` has all that `stored` has. Fields added since may come on top.
    fn holds(read: &Value, stored: &Value) -> bool {
        match (read, stored) {
            (Value::Object(read), Value::Object(stored)) => {
                stored.iter().all(|(key, stored)| read.get(key).is_some_and(|read| holds(read, stored)))
            }
            (Value::Array(read), Value::Array(stored)) => {
                read.len() == stored.len()
                    && read.iter().zip(stored).all(|(read, stored)| holds(read, stored))
            }
            _ => read == stored,
        }
    }

    /// A record as agents' stores hold it. It must keep opening, with nothing lost.
    #[test]
    fn a_stored_record_opens_whole() {
        let stored: Value = serde_json::from_str(include_str!("../tests/record-v1.json")).unwrap();
        let record: BmcRecord = serde_json::from_value(stored.clone()).unwrap();
        assert!(holds(&serde_json::to_value(&record).unwrap(), &stored));
    }
}
