//! Decides a host's next step. This is the only place where a write to a disk is authorised.

pub mod checks;
mod goal;
pub mod inspection;
mod memory;
pub mod retry;

use kube::{ResourceExt, core::ObjectMeta};
use rackwright_api::keys;
use rackwright_protocol::{
    OperationId, UnixTime,
    bmc::{Fingerprint, Power},
    report::{OperationState, Problem},
    text,
};

use super::{
    Host, Stage, Wipes, config_drive, left_untouched,
    record::{Disk, Goal, Operation, Record, State},
    spec, tenant,
};
use crate::{ipam::Lease, meta::Meta, scene::Scene, servers::Server, write::Notice};

#[derive(Default)]
pub struct Step {
    /// As it should now be.
    pub record: Option<Record>,
    /// What the host is on its way to.
    pub goal: Option<Goal>,
    pub wait: Option<Wait>,
    /// The host may be deleted, whatever its record holds.
    pub lets_go: bool,
    /// A request to retry or to confirm has not been acted on yet, and will be.
    pub keeps_requests: bool,
    /// It answers a request for one, if there is any.
    pub starts_inspection: bool,
    pub notice: Option<Notice>,
}

#[derive(Clone, Debug)]
pub struct Wait {
    pub why: Problem,
    /// Something is wrong, as opposed to under way or awaiting a decision.
    pub error: bool,
}

impl Wait {
    fn on(why: Problem) -> Self {
        Self { why, error: false }
    }

    fn error(why: Problem) -> Self {
        Self { why, error: true }
    }

    /// For a reason that comes from elsewhere.
    fn judged(why: Problem) -> Self {
        Self {
            error: !["SettingUp", "Maintenance", "RackSilent", "NotEnrolled"].contains(&why.reason.as_str()),
            why,
        }
    }
}

/// Without `wipes` it only looks: what it returns then is for the status, and is not to be stored.
pub fn step(scene: &Scene, host: &Host, wipes: Option<&Wipes>) -> Step {
    let mut step = Step { record: host.record.clone(), ..Step::default() };
    if host.is_deleted() {
        if !host.object.uid().is_some_and(|uid| scene.deletions.hosts.contains(&uid)) {
            return Step {
                keeps_requests: true,
                wait: Some(Wait::on(Problem::new("Deleting", "the host is being deleted"))),
                ..step
            };
        }
        if let Some(why) = reason_to_let_go(scene, host) {
            return Step { lets_go: true, notice: host.is_live().then(|| left_untouched(why)), ..step };
        }
    }
    step.wait = advance(scene, host, wipes, &mut step).err();
    step
}

fn reason_to_let_go(scene: &Scene, host: &Host) -> Option<&'static str> {
    if scene.deletions.wholesale {
        Some("the host is deleted along with its namespace, CRD or Rack")
    } else if host.object.is_true(keys::ABANDON) {
        Some("the host was abandoned")
    } else {
        host.server.is_err().then_some("the host is a duplicate")
    }
}

fn advance(scene: &Scene, host: &Host, wipes: Option<&Wipes>, step: &mut Step) -> Result<(), Wait> {
    // A mistake in the spec is told without waiting for a BMC that may never answer.
    let id = host.server.clone().map_err(|why| match config_drive::check_namespaces(host.object) {
        Err(foreign) if host.located.is_err() => Wait::error(foreign),
        _ => Wait::judged(why),
    })?;
    let server = scene.servers.get(&id);

    let mut record = host
        .record
        .clone()
        .filter(|record| record.server == id)
        .unwrap_or_else(|| Record::blank(host.name.clone(), scene.name.clone(), id));
    if let Some(server) = server {
        step.notice = memory::catch_up(scene, host, server, &mut record);
    }
    let result = pursue(scene, host, server, wipes, &mut record, step);
    let is_blank = record.disk == Disk::Untouched
        && record.lease.is_none()
        && record.operation.is_none()
        && record.inspected.is_none();
    step.record = (!is_blank || host.record.is_some()).then_some(record);
    result
}

fn pursue(
    scene: &Scene,
    host: &Host,
    server: Option<&Server>,
    wipes: Option<&Wipes>,
    record: &mut Record,
    step: &mut Step,
) -> Result<(), Wait> {
    let user = record.server.to_string();
    record.lease.take_if(|lease| lease.is_over(scene.world, scene.namespace, &user));
    // Its Cluster would look as if it were gone, and its install would be called off.
    if let Some(why) = scene.world.clusters.availability.problem().filter(|_| host.is_node()) {
        return Err(Wait::on(why));
    }
    // No node of a Cluster is touched until all have their addresses.
    if host.is_node() && !record.is_running() {
        lease(scene, host, record)?;
    }
    let wanted = goal::goal(scene, host, record);
    if record.is_running() {
        return follow(scene, host, server, record, wanted.ok().flatten(), step);
    }
    let Some(goal) = wanted.map_err(Wait::error)? else { return rest(scene, host, server, record, step) };
    // Its Metal3Host may forbid it.
    let is_lent = goal == Goal::Clean && crate::demand::consumer(host.object).is_some();
    if let Some(why) = scene.world.demands.availability.problem().filter(|_| is_lent) {
        return Err(Wait::on(why));
    }
    step.goal = Some(goal.clone());
    let inputs = inputs(host, &goal);
    // A node whose webhook was lost may be running, and its inputs change with edits meant for other nodes.
    let may_be_running = matches!(goal, Goal::Join { .. }) && record.disk == Disk::Damaged;
    let last = record.operation.as_mut().filter(|last| last.inputs == inputs || may_be_running);
    let failed = retry::predecessor(host, server, last).map_err(Wait::error)?;
    let server = checks::before_start(scene, host, server, &goal)?;

    let confirmed = host.annotation(keys::CONFIRM_WIPE) == Some(&host.name);
    let is_counted = failed.as_ref().is_some_and(|(last, _)| last.wipes);
    let wipes_system = needs_leave_to_wipe(&goal, &record.disk, is_counted);
    if wipes_system && !confirmed && (record.held || matches!(record.disk, Disk::Unexplained { .. })) {
        return Err(confirmation(host, record));
    }
    step.keeps_requests = confirmed;
    if goal != Goal::Release {
        lease(scene, host, record)?;
    }
    let (Some(wipes), Some(agent)) = (wipes, scene.agent) else {
        return Err(Wait::on(Problem::new("Starting", "the operation is about to start")));
    };
    let last = record.operation.as_ref().map(|last| last.id);
    let id = operation_id(&host.object.metadata, last, &inputs, (goal == Goal::Release).then_some(scene.now));
    if wipes_system && !wipes.take(scene.world, id, confirmed, scene.now) {
        record.held = true;
        return Err(confirmation(host, record));
    }
    let retries = failed.as_ref().map_or(0, |(last, _)| last.retries.saturating_add(1));
    let what = match &goal {
        _ if let Some((_, why)) = &failed => {
            Problem::new("Retrying", retry::counted(retries, &format!("the last failed, as {}", why.message)))
        }
        Goal::Inspect => Problem::new("Inspecting", "authorised booting the installer, to list the hardware"),
        Goal::Install(_) | Goal::Join { .. } => Problem::new("Provisioning", "authorised an install"),
        Goal::Clean => Problem::new("Deprovisioning", "authorised cleaning the disk"),
        Goal::Release => {
            Problem::new("Deprovisioning", "authorised powering off, with the disk left as it is")
        }
    };
    step.starts_inspection = goal == Goal::Inspect;
    if matches!(goal, Goal::Install(_)) {
        record.tenant = tenant::wanted(scene.world, host.object);
    }
    let (store, oob) = (agent.hello.store, server.name.clone());
    record.operation = Some(Operation {
        id,
        store,
        oob,
        at: scene.now,
        goal,
        inputs,
        wipes: wipes_system || is_counted,
        state: State::Running,
        retries,
        again: false,
    });
    (record.held, step.keeps_requests, step.notice) =
        (false, false, Some(Notice { warning: retries > 0, what: what.clone() }));
    Err(Wait::on(what))
}

/// Whether it destroys a system. `is_counted`: an earlier attempt has had leave, which covers a system that is known.
fn needs_leave_to_wipe(goal: &Goal, disk: &Disk, is_counted: bool) -> bool {
    match disk {
        _ if *goal == Goal::Release => false,
        Disk::Installed { .. } => !is_counted,
        Disk::Unexplained { .. } => true,
        Disk::Untouched | Disk::Damaged => false,
    }
}

/// An operation is under way.
fn follow(
    scene: &Scene,
    host: &Host,
    server: Option<&Server>,
    record: &mut Record,
    wanted: Option<Goal>,
    step: &mut Step,
) -> Result<(), Wait> {
    let unexplained = matches!(record.disk, Disk::Unexplained { .. });
    let Some(operation) = &mut record.operation else { return Ok(()) };
    step.goal = Some(operation.goal.clone());
    // The confirmation that such a clean rests on is spent when it starts.
    let spec = &host.object.spec;
    let confirmed_clean = unexplained
        && spec.image.is_none()
        && spec.externally_provisioned != Some(true)
        && matches!(operation.goal, Goal::Clean | Goal::Release);
    let still_wanted = confirmed_clean || wanted.is_some_and(|goal| inputs(host, &goal) == operation.inputs);
    let server = server.ok_or_else(checks::no_oob)?;
    if !still_wanted
        || operation.oob != server.name
        || server.in_maintenance()
        || checks::permission(scene, host, server).is_err()
    {
        operation.state = State::Aborting;
    }
    if let Some(why) = scene.halt.clone().or_else(|| server.obstacle()) {
        return Err(Wait::judged(why));
    }
    Err(match server.facts.and_then(|facts| facts.operation(operation.id)) {
        Some(OperationState::Running { step, troubled, deadline }) => {
            let deadline =
                deadline.map(|deadline| format!(" (deadline {})", text::time(deadline))).unwrap_or_default();
            let message = retry::counted(operation.retries, &format!("{}{deadline}", step.message));
            Wait { why: Problem::new(&step.reason, message), error: *troubled }
        }
        _ => Wait::on(Problem::new("Starting", "the operation is about to start")),
    })
}

/// The disk is as it should be.
fn rest(
    scene: &Scene,
    host: &Host,
    server: Option<&Server>,
    record: &mut Record,
    step: &mut Step,
) -> Result<(), Wait> {
    record.held = false;
    record.operation.iter_mut().for_each(|last| last.state = State::Ended);
    let seen_off = scene.halt.is_none()
        && server.is_some_and(|server| {
            server.obstacle().is_none() && server.facts.is_some_and(|facts| facts.power == Some(Power::Off))
        });
    let unused = record.disk == Disk::Untouched && !host.is_node();
    let never_served = host.node.as_ref().is_some_and(|node| !node.has_begun(record));
    if let Some(lease) =
        record.lease.as_mut().filter(|lease| unused && (seen_off || never_served || lease.address.is_none()))
    {
        lease.released = true;
    }
    if host.is_deleted() {
        if record.lease.as_ref().is_some_and(|lease| lease.released) {
            return Err(Wait::on(Problem::new(
                "ReleasingAddress",
                "the host's address is going back to its pool",
            )));
        }
        step.lets_go = true;
        step.notice = record
            .is_live()
            .then(|| left_untouched("the deleted host asks for no cleaning"))
            .or(step.notice.take());
        return Ok(());
    }
    checks::same_server(host)?;
    if let Some(why) = server.ok_or_else(checks::no_oob)?.unready(scene) {
        return Err(Wait::judged(why));
    }
    match record.disk {
        _ if host.object.spec.externally_provisioned == Some(true) => Ok(()),
        Disk::Unexplained { .. } => Err(confirmation(host, record)),
        Disk::Untouched if host.node.as_ref().is_some_and(|node| node.stage == Stage::Claimed) => {
            Err(Wait::on(Problem::new("Claimed", "waiting for its Cluster's other nodes")))
        }
        Disk::Untouched => server.map_or(Ok(()), checks::approval),
        _ => Ok(()),
    }
}

/// Asks the host's pool for an address, and takes it once it is there.
fn lease(scene: &Scene, host: &Host, record: &mut Record) -> Result<(), Wait> {
    let waiting = || Wait::on(Problem::new("AwaitingAddress", "waiting for an address from its pool"));
    let user = record.server.to_string();
    // After a restore two hosts can remember one address. The one that is about to be wiped gives way.
    record
        .lease
        .take_if(|lease| host.node.is_none() && lease.is_anothers(scene.world, scene.namespace, &user));
    let lease = match (&mut record.lease, &host.node) {
        (Some(lease), _) if lease.released => return Err(waiting()),
        (Some(lease), _) if lease.address.is_some() => return Ok(()),
        (lease, Some(node)) => lease.insert(Lease::new(node.pool.clone(), node.wanted)),
        (None, None) if checks::is_proxied(scene, host) => return Ok(()),
        (lease, None) => lease.insert(Lease::new(scene.config.boot_pool.clone().map_err(Wait::error)?, None)),
    };
    lease.address = lease.answer(scene.world, scene.namespace, &user);
    match lease.address {
        Some(_) => Ok(()),
        None => Err(lease.obstacle(scene.world, scene.namespace, &user).map_or_else(waiting, Wait::error)),
    }
}

fn confirmation(host: &Host, record: &Record) -> Wait {
    let (reason, cause) = match record.disk {
        Disk::Unexplained { .. } => {
            ("UnexplainedInstall", "the disk may hold a system that this object did not install")
        }
        _ => (
            "WipeLimit",
            "more hosts were wiped within an hour than the coordinator's --wipes-per-hour allows",
        ),
    };
    Wait::on(Problem::new(
        reason,
        format!("{cause}; to wipe it, annotate this host with {}={}", keys::CONFIRM_WIPE, host.name),
    ))
}

fn inputs(host: &Host, goal: &Goal) -> String {
    let spec = &host.object.spec;
    let inputs = serde_json::json!([goal, spec::hints(spec), host.boot_mac(), spec::boot_mode(spec).ok()]);
    hex::encode(&Fingerprint::of(inputs.to_string().as_bytes()).0[..8])
}

/// Derived, so that deciding the same step twice, even after a restore, names the same operation. A release is
/// named by its time too: it writes nothing, and a server that an earlier one turned off may be running again.
fn operation_id(
    host: &ObjectMeta,
    last: Option<OperationId>,
    inputs: &str,
    at: Option<UnixTime>,
) -> OperationId {
    let seed = serde_json::json!([host.uid, host.generation, last, inputs, at]).to_string();
    let Fingerprint([a, b, c, d, e, f, g, h, ..]) = Fingerprint::of(seed.as_bytes());
    OperationId(u64::from_be_bytes([a, b, c, d, e, f, g, h]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Otherwise a backup from before an upgrade would name a wipe anew. The values are `sha256sum`'s.
    #[test]
    fn an_operation_has_the_same_name_in_every_release() {
        let host = ObjectMeta { uid: Some("3f1c".into()), generation: Some(4), ..ObjectMeta::default() };
        assert_eq!(operation_id(&host, Some(OperationId(7)), "inputs", None).0, 0xe667_9189_e87c_18f2);
        assert_eq!(operation_id(&host, None, "inputs", Some(1_800_000_000)).0, 0x9572_b5d8_b95f_06dc);
    }

    #[test]
    fn a_second_attempt_is_no_second_wipe_unless_the_disk_is_unexplained() {
        let installed = Disk::Installed { url: "a".into(), checksum: "b".into() };
        let unexplained = Disk::Unexplained { url: "a".into(), checksum: "b".into() };
        let needs =
            |disk| [false, true].map(|is_counted| needs_leave_to_wipe(&Goal::Clean, disk, is_counted));
        assert_eq!([needs(&installed), needs(&unexplained)], [[true, false], [true, true]]);
    }
}
