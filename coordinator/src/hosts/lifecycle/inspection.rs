//! When a host boots the installer only to have its hardware listed.

use rackwright_api::{keys, oob::PowerSpec};
use rackwright_protocol::{bmc::Power, report::Problem};

use super::{Disk, Goal, Host, Record, checks};
use crate::{jobs, scene::Scene, servers::Server};

pub fn is_requested(host: &Host) -> bool {
    host.annotation(keys::INSPECT).is_some_and(|value| value.trim().is_empty())
}

/// Whether to begin an inspection, or to go on with one.
pub fn is_wanted(scene: &Scene, host: &Host, record: &Record) -> bool {
    let Some(server) = scene.servers.get(&record.server) else { return false };
    if host.annotation(keys::INSPECT).is_some() && !is_requested(host) {
        return false;
    }
    if record.is_running() {
        return record.operation.as_ref().is_some_and(|running| running.goal == Goal::Inspect)
            && is_unused(host, record);
    }
    (is_requested(host) || is_needed(scene, server, record))
        && obstacle(scene, host, server, record).is_none()
}

/// Unasked, it happens once, and only to a server whose power nobody has shown an interest in.
fn is_needed(scene: &Scene, server: &Server, record: &Record) -> bool {
    let Some(facts) = server.facts else { return false };
    let is_lacking =
        facts.hardware.as_ref().is_some_and(|listed| listed.nics.is_empty() || listed.disks.is_empty());
    let is_driven = || {
        let targets = server.bmc.map_or(&[][..], |bmc| &bmc.targets);
        server.oob.spec.power.is_some_and(|power| power != PowerSpec::None)
            || !facts.tasks.is_empty()
            || jobs::declarations(scene).iter().any(|(declared, _)| targets.contains(&declared.target))
    };
    is_lacking
        && facts.found_off
        && !server.record.found_running
        && facts.inspected.is_none()
        && record.inspected.is_none()
        && record.inspection_failed.is_none()
        && !is_driven()
}

fn is_unused(host: &Host, record: &Record) -> bool {
    !host.is_deleted()
        && !host.is_claimed()
        && host.object.spec.image.is_none()
        && record.disk == Disk::Untouched
}

/// Why none can begin now. The host stays available meanwhile.
pub fn obstacle(scene: &Scene, host: &Host, server: &Server, record: &Record) -> Option<Problem> {
    if !is_unused(host, record) {
        return Some(Problem::new(
            "InUse",
            "a host that is claimed, installed or given an image is not inspected",
        ));
    }
    if server.facts.is_some_and(|facts| facts.power != Some(Power::Off)) {
        return Some(Problem::new("PoweredOn", "a running server is not inspected; power it off"));
    }
    let no_network = || scene.config.boot_pool.clone().err().filter(|_| !checks::is_proxied(scene, host));
    let blocked = checks::before_start(scene, host, Some(server), &Goal::Inspect).err();
    blocked.map(|wait| wait.why).or_else(no_network)
}
