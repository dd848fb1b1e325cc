//! Decides a Metal3HostDeployment's next step.
//!
//! Its Metal3Hosts name it in `spec.consumerRef` and have no owner reference: Kubernetes' garbage collector would
//! have them wiped when the deployment's CRD is removed, or when a restore changes its UID.

mod history;
mod members;
mod roll;
mod status;

use kube::{Resource, ResourceExt};
use rackwright_api::{Metal3Host, Metal3HostDeployment, keys};
use rackwright_protocol::report::Problem;
use serde_json::{Value, json};

pub use self::history::keeper;
use self::{
    history::{History, Revision},
    members::Members,
    roll::{Bounds, Mode, Stage},
};
use super::{Pass, Record, invalid, machine, render, selector};
use crate::ipam;
use crate::{
    meta::Meta,
    write::{Notice, Verb, Write},
};

/// It leaves room in a host name for the revision and a number.
const MAX_NAME: usize = 46;

/// The name of the deployment that manages this Metal3Host.
pub fn owner(machine: &Metal3Host) -> Option<&String> {
    let consumer = machine.spec.consumer_ref.as_ref()?;
    let is_local = consumer.namespace.is_none() || consumer.namespace == machine.metadata.namespace;
    (is_local && consumer.kind.as_deref() == Some(&Metal3HostDeployment::kind(&()))).then_some(&consumer.name)
}

/// Whether the clock alone may change it.
pub fn is_restless(deployment: &Metal3HostDeployment) -> bool {
    deployment.status.as_ref().is_some_and(status::awaits_the_clock)
}

/// Whether an operator has let the change that removes this Metal3Host go over the wipe limit.
pub fn confirms_wipes(pass: &Pass, machine: &Metal3Host) -> bool {
    let deployment = owner(machine).and_then(|name| pass.world.deployments.get(pass.namespace, name));
    deployment.is_some_and(|it| it.annotations().get(keys::CONFIRMED) == Some(&confirmation(it)))
}

fn confirmation(deployment: &Metal3HostDeployment) -> String {
    format!("{} {}", deployment.name_any(), deployment.metadata.generation.unwrap_or(0))
}

pub fn writes(pass: &Pass) -> Vec<Write> {
    pass.world.deployments.within(pass.namespace).flat_map(|deployment| step(pass, deployment)).collect()
}

fn annotate(deployment: &Metal3HostDeployment, annotations: Value) -> Write {
    Write::new(Verb::Patch(json!({"metadata": {"annotations": annotations}})), deployment.clone())
}

fn step(pass: &Pass, deployment: &Metal3HostDeployment) -> Vec<Write> {
    let history = History::of(pass.world, deployment);
    let members = Members::of(pass, deployment, &history);
    let report = |fault| -> Vec<Write> {
        status::write(pass, deployment, &members, &history, fault).into_iter().collect()
    };
    if let Some(write) = heed_confirmation(deployment, &members) {
        return vec![write];
    }
    if deployment.is_deleted() {
        return end(pass, deployment, &members, &history).unwrap_or_else(|| report(pass.missing_kind()));
    }
    if let Some(write) = Write::finalizer(deployment, true) {
        return vec![write];
    }
    if let Some(write) = history.undo(deployment) {
        return vec![write];
    }
    match advance(pass, deployment, &members, &history) {
        // The status too, or a write that keeps failing would leave it as it was.
        Ok((writes, fault)) => [writes, report(fault)].concat(),
        Err(fault) => report(Some(fault)),
    }
}

/// A confirmation holds for the change that is under way, and no later one.
fn heed_confirmation(deployment: &Metal3HostDeployment, members: &Members) -> Option<Write> {
    let annotation = |key| deployment.annotations().get(key);
    if let Some(asked) = annotation(keys::CONFIRM_WIPE) {
        let confirmed = (*asked == deployment.name_any()).then(|| confirmation(deployment));
        return Some(annotate(deployment, json!({keys::CONFIRM_WIPE: null, keys::CONFIRMED: confirmed})));
    }
    let is_over = members.leaving.is_empty() && members.live.iter().all(|member| member.state.is_new);
    let is_settled = is_over && members.live.len() <= replicas(deployment) && !deployment.is_deleted();
    let is_spent = |held: &&String| is_settled || **held != confirmation(deployment);
    annotation(keys::CONFIRMED).filter(is_spent).map(|_| annotate(deployment, json!({keys::CONFIRMED: null})))
}

fn replicas(deployment: &Metal3HostDeployment) -> usize {
    deployment.spec.replicas.map_or(1, |replicas| replicas.try_into().unwrap_or(0))
}

/// The writes, and why no host is replaced, if a fault of the template is the cause.
fn advance(
    pass: &Pass,
    deployment: &Metal3HostDeployment,
    members: &Members,
    history: &History,
) -> Result<(Vec<Write>, Option<Problem>), Problem> {
    pass.missing_kind().map_or(Ok(()), Err)?;
    if deployment.name_any().len() > MAX_NAME {
        return Err(invalid(format!(
            "give it a name of at most {MAX_NAME} characters, for its hosts' names to fit"
        )));
    }
    let cleaning = members.cleaning(deployment);
    if !cleaning.is_empty() {
        return Ok((cleaning, None));
    }
    let bounds = Bounds::of(replicas(deployment), deployment.spec.strategy.as_ref())?;
    members::check_metadata(&deployment.spec.template)?;
    let is_paused = deployment.spec.paused == Some(true);
    let upkeep = history.upkeep(pass.world, deployment, members, is_paused)?;
    let Some(target) = history.latest().filter(|_| upkeep.is_empty()) else { return Ok((upkeep, None)) };
    let updates = members.updates(deployment, target);
    if !updates.is_empty() {
        return Ok((updates, None));
    }
    let fault = members.has_old().then(|| foresee(pass, deployment, members, target).err()).flatten();
    let mode = if is_paused {
        Mode::Paused
    } else if fault.is_some() {
        Mode::Doubtful
    } else {
        Mode::Rolling
    };
    let states: Vec<_> = members.live.iter().map(|member| member.state.clone()).collect();
    let moves = roll::decide(bounds, mode, &states, members.leaving());
    let removals = moves.remove.into_iter().map(|at| members::remove(deployment, members.live[at].machine));
    Ok((removals.chain(members::create(pass, deployment, target, moves.create)).collect(), fault))
}

/// Where there is no spare, a host is wiped before the new template is tried. So it must look sound first.
fn foresee(
    pass: &Pass,
    deployment: &Metal3HostDeployment,
    members: &Members,
    target: &Revision,
) -> Result<(), Problem> {
    let spec = members::spec(deployment, target);
    machine::check_with_template(pass, &spec)?;
    let template =
        spec.data_template.as_ref().and_then(|it| pass.world.templates.get(pass.namespace, &it.name));
    let old = members.live.iter().filter(|it| !it.state.is_new).chain(&members.leaving);
    let held: Vec<_> =
        old.filter_map(|it| Record::of(it.machine)).flat_map(|it| it.leases.into_keys()).collect();
    // A pool that gets no address back from the old hosts needs one of its own for the next host.
    let is_due = members.live.iter().all(|it| !it.state.is_new)
        || members.live.iter().any(|it| it.state.stage == Stage::Starved);
    for name in template.map(render::pools).unwrap_or_default() {
        if is_due && !held.iter().any(|pool| pool == name) {
            let (pool, span) = ipam::source(pass.world, pass.namespace, name)?;
            ipam::has_room(pool, &span, &[ipam::Ask { user: String::new(), wanted: None }])?;
        }
    }
    let requirements = selector::requirements(spec.host_selector.as_ref())?;
    let has_match =
        pass.world.hosts.within(pass.namespace).any(|it| selector::admits(&requirements, it.labels()));
    let nothing =
        || Problem::new(super::choose::NO_HOST, "no host meets the hostSelectors, free or not; widen them");
    has_match.then_some(()).ok_or_else(nothing)
}

/// `None` while it waits for its hosts to be cleaned.
fn end(
    pass: &Pass,
    deployment: &Metal3HostDeployment,
    members: &Members,
    history: &History,
) -> Option<Vec<Write>> {
    let Some((is_meant, last)) = pass.is_meant(deployment).zip(Write::finalizer(deployment, false)) else {
        return Some(Vec::new());
    };
    if !is_meant {
        let what = Problem::new("Orphaned", "its Metal3Hosts are left as they are");
        return Some(vec![last.telling(Some(Notice::normal(what)))]);
    }
    pass.missing_kind().map_or(Some(()), |_| None)?;
    let updates = members.cleaning(deployment);
    if !updates.is_empty() {
        return Some(updates);
    }
    if !members.live.is_empty() {
        return Some(members.live.iter().map(|member| members::remove(deployment, member.machine)).collect());
    }
    let removals = history.removals();
    members.leaving.is_empty().then(|| if removals.is_empty() { vec![last] } else { removals })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_have_46_characters() {
        let (world, deletions) = (crate::world::World::default(), crate::demand::Deletions::default());
        let pass =
            Pass { world: &world, namespace: "lab", system_namespace: "", deletions: &deletions, now: 0 };
        for (length, is_refused) in [(46, false), (47, true)] {
            let mut deployment = Metal3HostDeployment::new(&"a".repeat(length), Default::default());
            deployment.metadata.namespace = Some("lab".into());
            deployment.metadata.uid = Some("1".into());
            let history = History::of(&world, &deployment);
            let members = Members::of(&pass, &deployment, &history);
            let fault = advance(&pass, &deployment, &members, &history).err();
            assert_eq!(fault.is_some_and(|why| why.message.contains("at most 46")), is_refused, "{length}");
        }
    }
}
