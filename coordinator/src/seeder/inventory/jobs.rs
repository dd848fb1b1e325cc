//! An Inventory's BMCJobs: the reboot of an install, the power-off of a removal, and `powerActionRequested`.

use kube::ResourceExt;
use rackwright_api::{
    BmcJob, Inventory,
    job::{Action, BmcJobSpec, BoardReference, BootDevice, OneTimeBoot, PowerAction},
    keys,
    seeder::Arch,
};
use rackwright_protocol::{
    OperationId, UnixTime,
    boot::AWAITING_REBOOT,
    report::{OperationState, Problem},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Entry, Member, entries};
use crate::{
    hosts::{Node, Stage},
    jobs::Run,
    meta::Meta,
    scene::Scene,
    world::World,
    write::{Verb, Write},
};

const REBOOT: &str = "reboot";
const POWEROFF: &str = "poweroff";

/// A request that no job can be made for fails after this, since doing it later would be a surprise.
const START_WITHIN_SECONDS: u64 = 30 * 60;

/// The last `powerActionRequested` that was heeded. It is an annotation, so that an Inventory restored without
/// its status does not ask again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub action: String,
    pub job: String,
    pub at: UnixTime,
    /// The job has been seen, and is not made again.
    pub created: bool,
    /// The field has been cleared since, so the same action is a new request.
    pub spent: bool,
}

impl Request {
    /// The status is a second memory, for an Inventory that was replaced without its annotations.
    pub fn of(object: &Inventory) -> Option<Self> {
        let stored = object.record(keys::POWER_ACTION);
        stored.or_else(|| {
            let shown = object.status.as_ref()?.power_action.clone()?;
            Some(Self {
                action: shown.last_action_requested,
                job: shown.last_job_name,
                at: 0,
                created: true,
                spent: false,
            })
        })
    }

    pub fn has_lapsed(&self, now: UnixTime) -> bool {
        !self.created && (self.spent || now > self.at.saturating_add(START_WITHIN_SECONDS))
    }

    fn store(&self, object: &Inventory) -> Write {
        let text = serde_json::to_string(self).expect("a request holds only types that JSON can write");
        Write::new(
            Verb::Patch(json!({"metadata": {"annotations": {keys::POWER_ACTION: text}}})),
            object.clone(),
        )
    }
}

fn power(action: PowerAction) -> Action {
    Action {
        power_action: Some(action),
        one_time_boot_device_action: None,
        virtual_media_action: None,
        bios_settings_action: None,
    }
}

fn reboot(efi_boot: bool) -> Vec<Action> {
    let boot = Some(OneTimeBoot { device: vec![BootDevice::Pxe], efi_boot });
    let boot = Action { power_action: None, one_time_boot_device_action: boot, ..power(PowerAction::On) };
    vec![power(PowerAction::Off), boot, power(PowerAction::On)]
}

fn purpose(job: &BmcJob) -> Option<OperationId> {
    job.annotations().get(keys::PURPOSE)?.parse().ok()
}

/// The node's job of this kind, if it is the one for `id`.
fn job_for<'a>(
    world: &'a World,
    namespace: &str,
    node: &Node,
    kind: &str,
    id: OperationId,
) -> Option<&'a BmcJob> {
    world.jobs.get(namespace, &format!("{}-{kind}", node.inventory)).filter(|job| purpose(job) == Some(id))
}

/// The job that goes with what the member is doing, or did last.
pub fn current<'a>(world: &'a World, namespace: &str, member: &Member) -> Option<&'a BmcJob> {
    let operation = member.record.as_ref()?.operation.as_ref()?;
    job_for(world, namespace, &member.node, POWEROFF, member.node.claim)
        .or_else(|| job_for(world, namespace, &member.node, REBOOT, operation.id))
}

pub fn failed_reboot(world: &World, namespace: &str, member: &Member) -> Option<Problem> {
    let job = job_for(world, namespace, &member.node, REBOOT, member.record.as_ref()?.handover()?)?;
    let (name, why) = (job.name_any(), Run::of(job).failure?);
    Some(Problem::new(
        "RebootFailed",
        format!("to try again, delete BMCJob {name}, which failed: {}", why.message),
    ))
}

/// Whether a leaving node's power is yet to be cut by its job. Its release sees to it in any case.
pub fn awaits_poweroff(scene: &Scene, node: &Node) -> bool {
    let ended = job_for(scene.world, scene.namespace, node, POWEROFF, node.claim)
        .is_some_and(|job| Run::of(job).ended.is_some());
    let is_next = node.stage == Stage::Leaving && !ended;
    is_next
        && entries(scene).iter().any(|entry| entry.name == node.inventory && entry.can_run(scene, POWEROFF))
}

pub fn change(scene: &Scene, entry: &Entry) -> Option<Write> {
    call_off(scene, entry).or_else(|| for_node(scene, entry)).or_else(|| on_request(scene, entry))
}

/// A job whose install or removal is off must not still happen.
fn call_off(scene: &Scene, entry: &Entry) -> Option<Write> {
    let stands = |kind, job| {
        entry.member.as_ref().is_some_and(|Member { node, record, .. }| match kind {
            REBOOT => record.as_ref().is_some_and(|record| record.pursues(purpose(job))),
            _ => node.stage == Stage::Leaving && purpose(job) == Some(node.claim),
        })
    };
    [REBOOT, POWEROFF].into_iter().find_map(|kind| {
        let job = scene.world.jobs.get(scene.namespace, &format!("{}-{kind}", entry.name))?;
        let is_pending = Run::of(job).ended.is_none() && !job.is_deleted();
        (entry.owns(job) && is_pending && !stands(kind, job)).then(|| Write::new(Verb::Delete, job.clone()))
    })
}

fn for_node(scene: &Scene, entry: &Entry) -> Option<Write> {
    let Member { node, record, .. } = entry.member.as_ref()?;
    let record = record.as_ref()?;
    let facts = scene.servers.get(&record.server)?.facts?;
    let is_awaited = |id: &OperationId| {
        record.pursues(Some(*id))
            && matches!(facts.operation(*id), Some(OperationState::Running { step, .. }) if step.reason == AWAITING_REBOOT)
    };
    let (kind, id, tasks) = match record.handover().filter(is_awaited) {
        Some(id) if node.stage == Stage::Started => (REBOOT, id, reboot(node.efi)),
        _ if node.stage == Stage::Leaving && record.is_occupied() && !record.is_running() => {
            (POWEROFF, node.claim, vec![power(PowerAction::Off)])
        }
        _ => return None,
    };
    let name = format!("{}-{kind}", entry.name);
    match scene.world.jobs.get(scene.namespace, &name) {
        _ if !entry.can_run(scene, kind) || scene.halt.is_some() => None,
        Some(job) if purpose(job) == Some(id) || job.is_deleted() => None,
        Some(earlier) => Some(Write::new(Verb::Delete, earlier.clone())),
        None => {
            let mut job = entry.job(&name, tasks);
            job.annotations_mut().insert(keys::PURPOSE.into(), id.to_string());
            Some(Write::new(Verb::Create, job))
        }
    }
}

fn on_request(scene: &Scene, entry: &Entry) -> Option<Write> {
    let (object, last) = (entry.object, Request::of(entry.object));
    let asked = object.spec.power_action_requested.as_deref().filter(|action| !action.is_empty());
    let request = match (last, asked) {
        _ if object.is_deleted() => return None,
        (last, None) => {
            return last.filter(|last| !last.spent).map(|last| Request { spent: true, ..last }.store(object));
        }
        (Some(last), Some(action)) if last.action == action && !last.spent => last,
        (_, Some(action)) => {
            let job = format!("{}-{action}-{:05x}", entry.name, rand::random::<u32>() >> 12);
            return Some(
                Request { action: action.into(), job, at: scene.now, created: false, spent: false }
                    .store(object),
            );
        }
    };
    if request.created || request.has_lapsed(scene.now) || !entry.can_run(scene, &request.action) {
        return None;
    }
    if scene.world.jobs.get(scene.namespace, &request.job).is_some() {
        return Some(Request { created: true, ..request }.store(object));
    }
    let tasks = match request.action.as_str() {
        "poweron" => vec![power(PowerAction::On)],
        "shutdown" => vec![power(PowerAction::Off)],
        REBOOT => reboot(object.spec.efi_boot || object.spec.arch == Some(Arch::Arm64)),
        _ => return None,
    };
    Some(Write::new(Verb::Create, entry.job(&request.job, tasks)))
}

impl<'a> Entry<'a> {
    /// Why the job of this kind cannot be made: somebody else's has its name.
    pub(super) fn rival_job(&self, world: &World, kind: &str) -> Option<Problem> {
        let name = format!("{}-{kind}", self.name);
        world.jobs.get(self.object.metadata.namespace.as_ref()?, &name).filter(|job| !self.owns(*job))?;
        Some(Problem::new(
            "NameTaken",
            format!("the BMCJob {name} is not this Inventory's, which needs that name; delete it"),
        ))
    }

    /// Whether a job would reach the Inventory's own server.
    fn can_run(&self, scene: &Scene<'a>, kind: &str) -> bool {
        self.server.is_ok()
            && self.check_board(scene.world).is_ok()
            && scene.world.jobs.is_ready()
            && self.rival_job(scene.world, kind).is_none()
    }

    fn job(&self, name: &str, tasks: Vec<Action>) -> BmcJob {
        let board = BoardReference { name: self.name.clone(), namespace: self.object.namespace() };
        self.adopt(BmcJob::new(name, BmcJobSpec { baseboard_management_ref: board, tasks }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The annotation as clusters hold it. It must keep opening, with nothing lost.
    #[test]
    fn a_stored_request_opens_whole() {
        let stored = r#"{"action":"reboot","job":"node-reboot-0a1b2","at":9,"created":true,"spent":false}"#;
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Request>(stored).unwrap()).unwrap(), stored);
    }
}
