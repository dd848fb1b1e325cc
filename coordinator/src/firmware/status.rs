//! The status of a Machine.

use kube::ResourceExt;
use rackwright_api::{
    keys,
    machine::{Drift, InstallPolicy, MachineStatus, ScanResult},
};
use rackwright_protocol::{firmware::FlashState, report::Problem, text};

use super::{
    desired::{self, Desired},
    install::{self, Need},
    is_excluded, orders,
    record::{Flash, Install, State},
    site::{NOT_SCANNED, Site, wishes},
};
use crate::{
    conditions::{self, Conditions, READY},
    scene::Scene,
    write::Write,
};

const UP_TO_DATE: &str = "UpToDate";
const INSTALLING: &str = "Installing";
/// A new Machine's first status waits this long for its first scan, which saves a write.
const FIRST_SCAN_SECONDS: i64 = 60;

pub fn statuses(scene: &Scene) -> Vec<Write> {
    Site::all(scene).filter_map(|site| write(&site)).collect()
}

pub fn write(site: &Site) -> Option<Write> {
    let (machine, install) = (site.machine, Install::of(site.machine));
    let age = site.now.cast_signed() - machine.creation_timestamp().map_or(0, |at| at.0.as_second());
    let awaits_scan = site.facts().is_some_and(|facts| facts.scan.is_none()) && !is_excluded(machine);
    if machine.status.is_none() && awaits_scan && install.is_none() && age < FIRST_SCAN_SECONDS {
        return None;
    }
    let mut status = site.seen();
    note_scan(site, &mut status);
    let desired = wishes(site.world, machine).map(|(_, desired)| desired);
    status.machine_group = desired.as_ref().ok().and_then(|desired| desired.group.clone());
    status.desired_packages = desired.as_ref().map(|desired| desired.packages.clone()).unwrap_or_default();
    let known = status.desired_packages.iter().filter(|_| !status.installed_packages.is_empty());
    status.drift = known.filter_map(|wanted| desired::drift(&status.installed_packages, wanted)).collect();
    status.install = install.as_ref().map(|install| install.id.to_string());

    let old = std::mem::take(&mut status.conditions);
    let conditions = Conditions::new(machine, &old, site.now);
    // The Rack says that it is silent, so that its Machines need not all be written to.
    let kept = rackwright_api::condition(&old, READY).filter(|_| site.place.is_some() && !site.is_heard());
    status.conditions.push(kept.cloned().unwrap_or_else(|| {
        let obstacle = site.obstacle();
        let ready = Problem::new(READY, "firmware can be installed");
        conditions.make(READY, obstacle.is_none(), &obstacle.unwrap_or(ready))
    }));
    if site.is_heard() {
        status.claimed = site.is_claimed();
    }
    let compliance = desired.and_then(|desired| compliance(&status, &desired));
    status.conditions.push(conditions.make(
        UP_TO_DATE,
        compliance.is_ok(),
        &compliance.unwrap_or_else(|why| why),
    ));
    status.conditions.extend(
        install.map(|install| conditions.make(INSTALLING, install.end().is_none(), &doing(site, &install))),
    );
    Write::status(machine, status)
}

fn note_scan(site: &Site, status: &mut MachineStatus) {
    let Some(scan) = site.facts().and_then(|facts| facts.scan.as_ref()) else { return };
    status.last_scan_time = Some(conditions::time(scan.time));
    status.last_scan_result =
        Some(if scan.failure.is_some() { ScanResult::Failure } else { ScanResult::Success });
    status.message = scan.failure.as_ref().map(|why| text::clean(&why.message, 1000));
    let request = site.machine.annotations().get(keys::SCAN);
    if let Some(request) = request.filter(|request| Some(orders::scan_request(request)) == scan.request) {
        status.last_scan_request = Some(request.clone());
    }
}

fn compliance(status: &MachineStatus, desired: &Desired) -> Result<Problem, Problem> {
    let behind = |drift: &Drift| {
        Some(format!("{} is {}, not {}", drift.name, drift.installed.as_ref()?, drift.desired))
    };
    let behind: Vec<String> = status.drift.iter().filter_map(behind).collect();
    match (&status.drift[..], desired.policy) {
        _ if status.installed_packages.is_empty() => {
            Err(Problem::new(NOT_SCANNED, "no firmware is known yet"))
        }
        ([], _) if desired.packages.is_empty() => {
            Ok(Problem::new("NothingDesired", "neither a machine group nor spec.packages names a version"))
        }
        ([], _) => Ok(Problem::new(UP_TO_DATE, "every desired version runs")),
        ([first, ..], _) if behind.is_empty() => Err(Problem::new(
            desired::UNKNOWN_COMPONENT,
            format!(
                "the server shows no version of {}; use a name from status.installedPackages",
                first.name
            ),
        )),
        (_, policy) => {
            let remedy = match policy {
                InstallPolicy::OnRequest => "install it with `lcmctl install` or a FirmwareRollout",
                InstallPolicy::Automatic => {
                    "it is installed when the server is Ready and may be rebooted, unless it has failed on others"
                }
            };
            Err(Problem::new("Drift", format!("{}; {remedy}", behind.join(", "))))
        }
    }
}

fn doing(site: &Site, install: &Install) -> Problem {
    let queued = || {
        let limits = "the Rack's spec.limits.concurrentFlashes and the coordinator's --concurrent-flashes";
        Problem::new("Queued", format!("waiting for its turn; {limits} say how many run"))
    };
    match &install.state {
        State::Flashing(flash) => flashing(site, install, flash),
        State::Ended { .. } => install::ending(install).map_or_else(queued, |notice| notice.what),
        State::Waiting | State::Queued => match install::need(site, install) {
            Need::Wait(why) => why,
            Need::Packages(_) => Problem::new("FetchingPackage", "the coordinator is fetching the packages"),
            Need::Turn(_) | Need::End(_) => queued(),
        },
    }
}

fn flashing(site: &Site, install: &Install, flash: &Flash) -> Problem {
    let step = match site.facts().and_then(|facts| facts.flash(flash.id)) {
        _ if !site.is_heard() => Problem::new(
            "Silent",
            format!(
                "the agent is silent, and finishes what it has begun; annotate with {}=true to give up",
                keys::ABANDON
            ),
        ),
        Some(FlashState::Running { step, deadline }) => {
            let deadline = deadline.map(|at| format!(" (deadline {})", text::time(at))).unwrap_or_default();
            Problem::new(&step.reason, format!("{}{deadline}", step.message))
        }
        Some(FlashState::Staged) => {
            let why = site.reboot_until(install, &site.leave(install)).err();
            let why = why.map(|why| format!("; {}", why.message)).unwrap_or_default();
            Problem::new("Staged", format!("it takes effect at the host's next boot{why}"))
        }
        Some(_) => Problem::new("Concluding", "the agent has said how it ended"),
        None => Problem::new("Flashing", "the agent has it"),
    };
    Problem::new(&step.reason, format!("{} {}: {}", flash.package.name, flash.package.version, step.message))
}
