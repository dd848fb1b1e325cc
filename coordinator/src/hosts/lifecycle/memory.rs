//! Brings a host's record up to what has happened. Three memories say what a disk holds: the record,
//! the agent and the status. Any one of them is enough to prevent a second install.

use std::net::Ipv4Addr;

use kube::ResourceExt;
use rackwright_protocol::{
    OperationId,
    bmc::Power,
    hardware::Identity,
    report::{OPERATIONS_KEPT, OperationReport, OperationState, Outcome, Problem, ServerReport},
    source::Digest,
    text,
};

use super::{Disk, Goal, Host, Lease, Record, State, retry, spec};
use crate::{
    hosts::{booted::Call, system, tenant},
    ipam,
    scene::Scene,
    servers::Server,
    write::Notice,
};

/// An inventory that takes more as JSON is left to the agent's memory, since annotations have little room.
const MAX_INSPECTED: usize = 64 << 10;

pub fn catch_up(scene: &Scene, host: &Host, server: &Server, record: &mut Record) -> Option<Notice> {
    // Operations are the slot's, even if another machine has since taken it.
    let facts = server.bmc.and_then(|bmc| bmc.server(record.server.slot));
    let notice = facts.and_then(|facts| conclude(host, facts, record));
    if !record.is_running() {
        recall(scene, host, facts, record);
        tenant::recall(facts, record);
        recognise(host, server, record);
        listen(scene, facts, record);
    }
    if let Some(found) = server.facts.and_then(|facts| facts.inspected.clone()).map(|found| found.bounded()) {
        let fits = serde_json::to_vec(&found).is_ok_and(|json| json.len() <= MAX_INSPECTED);
        record.inspected = fits.then(|| found.into());
    }
    notice
}

/// Notes the call home of the system that is on the disk.
fn listen(scene: &Scene, facts: Option<&ServerReport>, record: &mut Record) {
    if matches!(record.disk, Disk::Untouched | Disk::Damaged) {
        record.call = None;
    } else if let Some(reported) = facts.and_then(|facts| facts.installed.as_ref()?.call.as_ref()) {
        record.call = Some(Call::merge(record.call.take(), reported, scene.now));
    }
}

fn conclude(host: &Host, facts: &ServerReport, record: &mut Record) -> Option<Notice> {
    let is_running = record.is_running();
    let operation = record.operation.as_mut().filter(|_| is_running)?;
    let OperationState::Finished(outcome) = facts.operation(operation.id)? else { return None };
    let aborted = std::mem::replace(&mut operation.state, State::Ended) == State::Aborting;
    if operation.goal == Goal::Inspect && facts.power == Some(Power::Off) {
        record.lease.iter_mut().for_each(|lease| lease.released = true);
    }
    Some(match (outcome, &operation.goal) {
        (Outcome::Succeeded, Goal::Inspect) => {
            record.inspection_failed = None;
            Notice::normal(Problem::new("Inspected", "the hardware is listed in the status"))
        }
        // It writes nothing, even where its outcome is unknown.
        (Outcome::Failed { problem, .. }, Goal::Inspect) => {
            let why = Problem::new(&problem.reason, retry::explained(&host.name, operation, problem));
            record.inspection_failed = Some(why.clone());
            Notice::warning(Problem::new("InspectionFailed", why.message))
        }
        (Outcome::Succeeded, Goal::Release) if aborted => Notice::normal(Problem::new(
            "Cancelled",
            "the release was withdrawn; the server is off, with its disk as it was",
        )),
        (Outcome::Succeeded, Goal::Install(image)) => {
            let checksum = match (&image.checksum, &facts.installed) {
                (Digest::Given(checksum), _) => checksum.hex().into(),
                (Digest::Listed(_), installed) => {
                    installed.iter().map(|it| text::clean(&it.checksum, 128)).collect()
                }
            };
            (record.disk, record.call) = (Disk::Installed { url: image.url.clone(), checksum }, None);
            record.mac = facts.installed.as_ref().and_then(|installed| installed.mac);
            record.hints = Some(spec::hints(&host.object.spec)).filter(|hints| *hints != Default::default());
            Notice::normal(Problem::new("Provisioned", "the image is installed"))
        }
        (Outcome::Succeeded, Goal::Join { cluster, .. }) => {
            (record.disk, record.call) =
                (Disk::Installed { url: system(cluster), checksum: String::new() }, None);
            (record.mac, record.hints) = (facts.installed.as_ref().and_then(|installed| installed.mac), None);
            Notice::normal(Problem::new("Provisioned", "Harvester is installed"))
        }
        (Outcome::Succeeded, Goal::Clean | Goal::Release) => {
            (record.disk, record.mac, record.hints) = (Disk::Untouched, None, None);
            record.lease.iter_mut().for_each(|lease| lease.released = true);
            Notice::normal(Problem::new("Deprovisioned", "the server is off and free"))
        }
        (Outcome::Failed { problem, disk_touched }, _) => {
            if *disk_touched {
                record.disk = Disk::Damaged;
            }
            operation.state = State::Failed(Problem::new(&problem.reason, &problem.message));
            // Cutting the power is how somebody at the machine saves the system that is on it.
            let is_saved = problem.reason == "PoweredOff"
                && matches!(record.disk, Disk::Installed { .. } | Disk::Unexplained { .. });
            operation.again = !aborted && !is_saved && retry::is_due(operation, problem, *disk_touched);
            // The status tells of it.
            return None;
        }
        (Outcome::Cancelled, _) => Notice::normal(Problem::new(
            "Cancelled",
            "the operation was withdrawn before it touched the disk",
        )),
    })
}

fn recall(scene: &Scene, host: &Host, facts: Option<&ServerReport>, record: &mut Record) {
    // A record may have been stored for an inventory alone, while an abandoned host's operation still ran.
    let is_first = host.record.as_ref().is_none_or(|known| {
        known.server != record.server || (known.operation.is_none() && known.disk == Disk::Untouched)
    });
    let by_agent = facts.and_then(|facts| facts.installed.as_ref());
    let by_status = host.object.status.as_ref().and_then(|status| status.provisioning.image.as_ref());
    let last = facts.and_then(|facts| facts.operations.last()).map(|operation| &operation.state);
    let remembered = match (by_agent, by_status) {
        (Some(installed), _) => {
            Some((text::clean(&installed.url, 2048), text::clean(&installed.checksum, 2048)))
        }
        (None, Some(image)) if host.record.is_none() && !image.url.is_empty() => {
            Some((image.url.clone(), image.checksum.clone()))
        }
        _ if is_overtaken(scene, record, facts) => Some(Default::default()),
        _ if is_first
            && matches!(last, Some(OperationState::Finished(Outcome::Failed { disk_touched: true, .. }))) =>
        {
            Some(Default::default())
        }
        _ => None,
    };
    if let Some((url, checksum)) = remembered
        && !matches!(&record.disk, Disk::Installed { url: known, .. } | Disk::Unexplained { url: known, .. } if *known == url)
    {
        (record.disk, record.call) = (Disk::Unexplained { url, checksum }, None);
        record.mac = by_agent.and_then(|installed| installed.mac);
        recall_address(scene, by_agent.and_then(|installed| installed.address), record);
        // It was seen off, and its address may be another's by now.
        if by_agent.is_none()
            && host.record.is_some()
            && matches!(last, Some(OperationState::Finished(Outcome::Succeeded)))
        {
            record.lease.iter_mut().for_each(|lease| lease.released = true);
        }
    }
    // It has been installed again since a backup, with the same image.
    let used = by_agent.and_then(|installed| installed.address);
    if used.zip(record.address()).is_some_and(|(used, recorded)| used != recorded) {
        recall_address(scene, used, record);
    }
}

/// The system on a disk may still be using its address.
fn recall_address(scene: &Scene, used: Option<Ipv4Addr>, record: &mut Record) {
    let its_pool = used.and_then(|used| ipam::containing(scene.world, scene.namespace, used.into()).next());
    let lease = its_pool.map(ResourceExt::name_any).or(scene.rack.spec.boot.pool.clone()).and_then(|pool| {
        let lease = Lease::new(pool, None);
        let address = used.or(lease.answer(scene.world, scene.namespace, &record.server.to_string()))?;
        Some(Lease { address: Some(address), ..lease })
    });
    record.lease = lease.or(record.lease.take());
}

/// For an agent that knows of no install: whether it has undone the recorded one, as a restored record would not know.
fn is_overtaken(scene: &Scene, record: &Record, facts: Option<&ServerReport>) -> bool {
    let (Some(own), Some(facts), Some(agent)) = (&record.operation, facts, scene.agent) else { return false };
    matches!(record.disk, Disk::Installed { .. })
        && !record.is_harvesters()
        && has_moved_on(&facts.operations, own.id, own.store != agent.hello.store)
}

/// Whether `history` goes on after `own`. A new store never had `own`, and a full history may have dropped it.
fn has_moved_on(history: &[OperationReport], own: OperationId, is_new_store: bool) -> bool {
    let had_effect = |past: &OperationReport| {
        matches!(
            past.state,
            OperationState::Finished(Outcome::Succeeded | Outcome::Failed { disk_touched: true, .. })
        )
    };
    match history.iter().position(|past| past.id == own) {
        Some(place) => place + 1 < history.len(),
        None => (is_new_store || history.len() >= OPERATIONS_KEPT) && history.iter().any(had_effect),
    }
}

/// Whether the disk's content is this host's to destroy.
fn recognise(host: &Host, server: &Server, record: &mut Record) {
    let recorded = Identity { uuid: record.uuid, serial: record.serial.clone(), ..Identity::default() };
    if server.record.contradicts(&recorded) {
        (record.mac, record.inspected, record.inspection_failed) = (None, None, None);
        record.disk = match record.disk.clone() {
            Disk::Installed { url, checksum } => Disk::Unexplained { url, checksum },
            Disk::Damaged => Disk::Unexplained { url: String::new(), checksum: String::new() },
            other => other,
        };
    }
    (record.uuid, record.serial) = (server.record.uuid, server.record.serial.clone());
    if tenant::is_foreign(host.object, record) {
        if let Disk::Installed { url, checksum } = record.disk.clone() {
            record.disk = Disk::Unexplained { url, checksum };
        }
        return;
    }
    // Asking for the image that is there explains it. A host that is being deleted asks for nothing.
    let asked = match &host.node {
        Some(node) => Some(system(&node.cluster)),
        None => host.object.spec.image.as_ref().map(|image| image.url.clone()),
    };
    if let Disk::Unexplained { url, checksum } = &record.disk
        && Some(url) == asked.as_ref()
        && !host.is_deleted()
    {
        record.disk = Disk::Installed { url: url.clone(), checksum: checksum.clone() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_operations_count_even_where_the_agent_has_not_kept_the_recorded_one() {
        let moved_on = |ids: std::ops::Range<u64>, outcome: Outcome, is_new_store| {
            let state = OperationState::Finished(outcome);
            let history: Vec<_> =
                ids.map(|id| OperationReport { id: OperationId(id), state: state.clone() }).collect();
            has_moved_on(&history, OperationId(5), is_new_store)
        };
        assert!(moved_on(5..7, Outcome::Succeeded, false));
        assert!(moved_on(6..7, Outcome::Succeeded, true));
        assert!(moved_on(6..22, Outcome::Succeeded, false));

        assert!(!moved_on(3..6, Outcome::Succeeded, true));
        assert!(!moved_on(0..0, Outcome::Succeeded, true));
        assert!(!moved_on(6..7, Outcome::Cancelled, true));
        // The store is an older copy of the one that did the install.
        assert!(!moved_on(3..5, Outcome::Succeeded, false));
    }
}
