//! The ways in which real BMCs are awkward, each on a simulated server of its own, side by side in one lab.

mod ipmi;
mod reading;
mod writing;

use std::thread;

use rackwright_e2e::{Lab, Process, SimRack, netns, object, overrides};
use rackwright_sim::Truth;
use serde_json::{Value, json};

use crate::jobs::wait_end;

/// The simulator's overrides for each server that a check needs, and the check.
struct Check(Vec<Value>, fn(&[Server]));

struct Server<'a> {
    lab: &'a Lab,
    rack: &'a SimRack,
    index: u32,
    /// Of its OOB, its BareMetalHost and its BaseboardManagement.
    name: String,
}

impl Server<'_> {
    fn truth(&self) -> Truth {
        self.rack.truth(self.index)
    }

    #[track_caller]
    fn wait(&self, what: &str, holds: impl Fn(&Truth) -> bool) -> Truth {
        self.rack.wait(self.index, what, holds)
    }

    /// Its BareMetalHost's `status.hardware`.
    #[track_caller]
    fn hardware(&self) -> Value {
        self.lab.wait_reason("bmh", &self.name, "Available");
        self.lab.get("bmh", &self.name)["status"]["hardware"].take()
    }

    #[track_caller]
    fn install(&self) -> Truth {
        self.hardware();
        let inspections = self.truth().installer_boots;
        let truth = self.rack.install(self.lab, self.index, &self.name);
        assert_eq!(truth.installer_boots, inspections + 1, "server {}", self.index);
        truth
    }

    /// Gives it a BaseboardManagement.
    fn declare(&self, system: Option<&str>) {
        self.hardware();
        let connection =
            json!({"host": self.truth().bmc_address, "system": system, "authSecretRef": {"name": "bmc"}});
        self.lab.apply(object("BaseboardManagement", &self.name, json!({"connection": connection})));
    }

    /// Returns the job's name.
    fn begin(&self, job: &str, tasks: Value) -> String {
        let name = format!("{}-{}-{job}", self.rack.name, self.index);
        self.lab.apply(object(
            "BMCJob",
            &name,
            json!({"baseboardManagementRef": {"name": self.name}, "tasks": tasks}),
        ));
        name
    }

    #[track_caller]
    fn run(&self, job: &str, tasks: Value) -> Truth {
        wait_end(self.lab, "bmcjob", &self.begin(job, tasks), "Completed");
        self.truth()
    }

    /// Returns why it failed.
    #[track_caller]
    fn fail(&self, job: &str, tasks: Value) -> String {
        wait_end(self.lab, "bmcjob", &self.begin(job, tasks), "Failed")["message"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

fn boot_once(device: &str) -> Value {
    json!({"oneTimeBootDeviceAction": {"device": [device], "efiBoot": true}})
}

/// A rack with these servers, and its agent.
fn start(lab: &Lab, number: u8, protocol: &str, traits: &[Value]) -> (SimRack, Process) {
    let settings = json!({"ipmiPort": 623, "overrides": overrides(traits.iter().cloned())});
    let rack = SimRack::new(lab, number, traits.len().try_into().unwrap(), settings);
    rack.declare(lab, "Automatic");
    rack.filter(lab, protocol, if protocol == "IPMI" { 623 } else { 8444 });
    let agent = rack.agent(lab, &rack.name);
    (rack, agent)
}

fn server<'a>(lab: &'a Lab, rack: &'a SimRack, index: u32) -> Server<'a> {
    Server { lab, rack, index, name: rack.server(index) }
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn the_agent_copes_with_each_quirk() {
    if !netns::enter() {
        return;
    }
    let lab = &Lab::start(&[]).with_proxy();
    lab.apply_factory_secret("bmc");
    // The first server of each rack is for what needs a restart of its agent.
    let racks = [
        (
            1,
            "Redfish",
            writing::interrupted(),
            reading::checks().into_iter().chain(writing::checks()).collect(),
        ),
        (2, "IPMI", ipmi::only_suite_3(), ipmi::checks()),
    ];
    let [(redfish, mut redfish_agent, redfish_checks), (ipmi, mut ipmi_agent, ipmi_checks)] =
        racks.map(|(number, protocol, first, checks): (_, _, _, Vec<Check>)| {
            let traits: Vec<Value> =
                [first].into_iter().chain(checks.iter().flat_map(|check| check.0.clone())).collect();
            let (rack, agent) = start(lab, number, protocol, &traits);
            (rack, agent, checks)
        });
    thread::scope(|scope| {
        for (rack, checks) in [(&redfish, redfish_checks), (&ipmi, ipmi_checks)] {
            let mut indices = 1..;
            for Check(traits, check) in checks {
                let servers: Vec<_> =
                    indices.by_ref().take(traits.len()).map(|index| server(lab, rack, index)).collect();
                scope.spawn(move || check(&servers));
            }
        }
    });
    writing::bios_settings_get_one_job_across_a_crash(&server(lab, &redfish, 0), &mut redfish_agent);
    ipmi::the_cipher_suite_is_remembered(&server(lab, &ipmi, 0), &mut ipmi_agent);
    for truth in redfish.truths().into_iter().chain(ipmi.truths()) {
        assert_eq!(truth.failed_logins, 0, "server {} of {}", truth.index, truth.rack);
    }
    let servers = redfish.truths().len() + ipmi.truths().len();
    assert_eq!(lab.list("oob").len(), servers, "an OOB for each host, and none for a GPU board");
}
