//! What the API needs to know before it passes a request on.

use kube::ResourceExt;
use rackwright_api::{Machine, keys};
use rackwright_protocol::report::Problem;

use super::{is_excluded, record::Install, site};
use crate::world::World;

pub fn unfinished_install(machine: &Machine) -> bool {
    machine.annotations().get(keys::INSTALL).is_some_and(|request| request != keys::CANCEL)
        || Install::of(machine).is_some_and(|install| install.end().is_none())
}

pub fn unanswered_scan(machine: &Machine) -> bool {
    let answered = machine.status.as_ref().and_then(|status| status.last_scan_request.as_ref());
    !is_excluded(machine)
        && machine.annotations().get(keys::SCAN).is_some_and(|request| Some(request) != answered)
}

pub fn installs_queued(world: &World) -> usize {
    world.machines.all().filter(|machine| unfinished_install(machine)).count()
}

pub fn scans_queued(world: &World) -> usize {
    world.machines.all().filter(|machine| unanswered_scan(machine)).count()
}

/// Why an install would be of no use, however long it waited.
pub fn install_refusal(world: &World, machine: &Machine) -> Option<Problem> {
    let ready =
        machine.status.as_ref().and_then(|status| rackwright_api::condition(&status.conditions, "Ready"));
    let lasting = ready.filter(|ready| site::LASTING.contains(&ready.reason.as_str()));
    site::wishes(world, machine).err().or(lasting.map(|ready| Problem::new(&ready.reason, &ready.message)))
}
