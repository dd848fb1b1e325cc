//! Requests for scans and installs, which are annotations on a Machine.

use kube::ResourceExt;
use rackwright_api::{Machine, keys};
use rackwright_protocol::{report::Problem, text};

use super::{
    desired,
    install::ending,
    is_excluded,
    record::{End, Install, Origin, State, removal},
    site::{self, Site},
};
use crate::{
    world::{Tag, World},
    write::{Notice, Verb, Write},
};

/// A reboot that comes later than this would be a surprise.
const CONSENT_SECONDS: u64 = 86_400;

#[derive(Clone, Copy)]
enum Request {
    Install { consents: bool },
    Cancel,
    Abandon,
}

/// With the annotation that it stands in. The error is a value that means nothing.
fn request(machine: &Machine) -> Option<(&'static str, Result<Request, String>)> {
    let value = |key| machine.annotations().get(key).map(|value| value.trim().to_ascii_lowercase());
    if value(keys::ABANDON).is_some_and(|value| value == "true") {
        return Some((keys::ABANDON, Ok(Request::Abandon)));
    }
    let request = match value(keys::INSTALL)?.as_str() {
        keys::NOW => Ok(Request::Install { consents: false }),
        keys::WITH_REBOOT => Ok(Request::Install { consents: true }),
        keys::CANCEL => Ok(Request::Cancel),
        other => Err(text::clean(other, 40)),
    };
    Some((keys::INSTALL, request))
}

/// Takes in what the Machine's annotations ask. A second request joins the install under way.
pub fn heed(site: &Site, unfinished: Option<&Install>) -> Option<Write> {
    let (machine, now) = (site.machine, site.now);
    let (annotation, request) = request(machine)?;
    let dismissal = Write::new(Verb::Patch(removal(&[annotation])), machine.clone());
    let (request, mut install) = match (request, unfinished) {
        (Err(value), _) => {
            let values = [keys::NOW, keys::WITH_REBOOT, keys::CANCEL].join(", ");
            let message = format!("{annotation}={value} was removed and did nothing; write one of {values}");
            return Some(dismissal.telling(Some(Notice::warning(Problem::new("UnknownRequest", message)))));
        }
        (Ok(request), Some(install)) => (request, install.clone()),
        (Ok(Request::Abandon | Request::Cancel), None) => return Some(dismissal),
        (Ok(request), None) => (request, Install::new(machine, Origin::Request, Vec::new(), now)),
    };
    match request {
        Request::Abandon => {
            let message = "it was abandoned, and a flash that had begun goes on unwatched; check the server";
            install.state = State::Ended { at: now, how: End::Failed(Problem::new("Abandoned", message)) };
        }
        Request::Cancel => (install.cancelled, install.consent_until) = (true, None),
        Request::Install { consents } => {
            (install.cancelled, install.asked) = (false, now);
            install.consent_until = consents.then_some(now + CONSENT_SECONDS).or(install.consent_until);
            match site::wishes(site.world, machine) {
                Ok((_, desired)) if install.origin == Origin::Request => {
                    let installed = site.seen().installed_packages;
                    let is_kept = |package: &_| {
                        install.targets.contains(package) || !desired::is_unknown(&installed, package)
                    };
                    install.targets = desired.packages.into_iter().filter(is_kept).collect();
                }
                Err(why) if unfinished.is_none() => {
                    install.state = State::Ended { at: now, how: End::Dropped(why) }
                }
                _ => {}
            }
        }
    }
    Some(install.store(machine, &[annotation], ending(&install)))
}

pub fn unfinished_install(machine: &Machine) -> bool {
    matches!(request(machine), Some((_, Ok(Request::Install { .. }))))
        || Install::of(machine).is_some_and(|install| install.end().is_none())
}

pub fn failed_install(machine: &Machine) -> bool {
    Install::of(machine).is_some_and(|install| matches!(install.end(), Some((_, End::Failed(_)))))
}

pub fn unanswered_scan(machine: &Machine) -> bool {
    let answered = machine.status.as_ref().and_then(|status| status.last_scan_request.as_ref());
    !is_excluded(machine)
        && machine.annotations().get(keys::SCAN).is_some_and(|request| Some(request) != answered)
}

pub fn installs_queued(world: &World) -> usize {
    world.machines.tagged(&Tag::Installing).count()
}

pub fn scans_queued(world: &World) -> usize {
    world.machines.tagged(&Tag::Scanning).count()
}

/// Why an install would be of no use, however long it waited.
pub fn install_refusal(world: &World, machine: &Machine) -> Option<Problem> {
    let ready =
        machine.status.as_ref().and_then(|status| rackwright_api::condition(&status.conditions, "Ready"));
    let lasting = ready.filter(|ready| site::LASTING.contains(&ready.reason.as_str()));
    site::wishes(world, machine).err().or(lasting.map(|ready| Problem::new(&ready.reason, &ready.message)))
}
