//! A rack with one case on each server, in which a failure shows all the cases that it concerns.

use std::{fmt::Debug, time::Instant};

use rackwright_e2e::{Lab, PATIENCE, SimRack, wait_up_to};
use rackwright_protocol::bmc::Fingerprint;
use rackwright_sim::Truth;
use serde_json::{Value, json};

use crate::support::installing;

/// One server, as the simulator and Kubernetes have it.
pub struct View<'a, Case> {
    pub case: &'a Case,
    pub truth: Truth,
    pub machine: Value,
}

impl<Case> View<'_, Case> {
    /// Of the condition `Installing`.
    pub fn reason(&self) -> &str {
        installing(&self.machine)["reason"].as_str().unwrap_or_default()
    }

    pub fn has_ended(&self) -> bool {
        installing(&self.machine)["status"] == "False"
    }
}

/// The cases are those of the rack's first servers.
pub fn views<'a, Case>(lab: &Lab, rack: &SimRack, cases: &'a [Case]) -> Vec<View<'a, Case>> {
    // The truth is read last, so that it is no older than what is said about it.
    let machines = lab.list("machines");
    let view = |(case, truth): (_, Truth)| {
        let machine = machines.iter().find(|machine| machine["metadata"]["name"] == truth.uuid.to_string());
        View { case, machine: machine.cloned().unwrap_or_default(), truth }
    };
    cases.iter().zip(rack.truths()).map(view).collect()
}

/// A paragraph for each server of which `what` does not hold.
pub fn complaints<Case: Debug>(
    views: &[View<Case>],
    what: &str,
    holds: impl Fn(&View<Case>) -> bool,
) -> String {
    let describe = |View { case, truth, machine }: &View<Case>| {
        let Truth { index, power, power_offs, boots, sessions, failed_logins, tasks, firmware, .. } = truth;
        format!(
            "expected {what} of server {index}, {case:?}:\n  {}\n  {power:?}, {power_offs} power-offs, {boots} boots, \
             {sessions} sessions, {failed_logins} failed logins, {}\n  {}\n",
            installing(machine),
            json!(tasks.last()),
            json!({"running": firmware.running, "step": firmware.step, "images": firmware.images.len(),
                "last": firmware.images.last(), "refusals": firmware.refusals, "interruptions": firmware.interruptions}),
        )
    };
    views.iter().filter(|view| !holds(view)).map(describe).collect()
}

/// Waits until `what` holds of every server, or its install has ended without that. Returns the last look.
#[track_caller]
pub fn settle<'a, Case>(
    lab: &Lab,
    rack: &SimRack,
    cases: &'a [Case],
    holds: impl Fn(&View<Case>) -> bool,
) -> Vec<View<'a, Case>> {
    let began = Instant::now();
    wait_up_to(4 * PATIENCE, "the servers", || {
        let views = views(lab, rack, cases);
        (views.iter().all(|view| holds(view) || view.has_ended()) || began.elapsed() > PATIENCE)
            .then_some(views)
    })
}

pub fn patch_all(lab: &Lab, kind: &str, names: &[String], patch: Value) {
    let patch = patch.to_string();
    let mut arguments = vec!["patch", kind, "--type=merge", "-p", &patch];
    arguments.extend(names.iter().map(String::as_str));
    lab.kubectl(&arguments);
}

/// A package's name in the coordinator's store and in the agent's cache.
pub fn digest(package: &[u8]) -> String {
    hex::encode(Fingerprint::of(package).0)
}
