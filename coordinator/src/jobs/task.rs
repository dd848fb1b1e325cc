//! Gives BMCTasks to the agent, one at a time for each server, and takes in how they ended.

use std::collections::BTreeSet;

use kube::ResourceExt;
use rackwright_api::{
    BmcJob, BmcTask,
    job::{self, BootDevice, PowerAction},
};
use rackwright_protocol::{
    OperationId, ServerId, UnixTime,
    bmc::BootMode,
    image::{Checksum, Image},
    report::Problem,
    task::{Action, Device, Task},
    text,
};

use super::{Run, current_job, locate, placement, run::Given};
use crate::{
    firmware,
    meta::Meta,
    scene::Scene,
    servers::{self, Server},
    world::{Tag, World},
    write::Write,
};

const RUN_SECONDS: u64 = 600;
/// After its deadline, for the agent to say how it ended.
const REPORT_SECONDS: u64 = 300;

pub fn changes(scene: &Scene) -> Vec<Write> {
    let mut tasks: Vec<_> =
        scene.world.tasks.tagged(&Tag::Rack(scene.name.clone())).map(|task| (task, Run::of(task))).collect();
    tasks.retain(|(task, run)| run.ended.is_none() && !task.is_deleted());
    tasks.sort_by_cached_key(|(task, _)| (task.creation_timestamp(), task.name_any()));
    let mut taken: BTreeSet<_> =
        tasks.iter().filter_map(|(_, run)| Some(run.given.as_ref()?.server)).collect();
    let step = |(task, run): (&BmcTask, Run)| {
        let next = match &run.given {
            Some(given) => run.clone().end(outcome(scene, given, deadline(&run))?, scene.now),
            None => {
                let ready = ready(scene, task);
                match (Run::overdue(task, ready.as_ref().err(), scene.now), ready.ok(), scene.agent) {
                    (Some(failure), ..) => run.end(Some(failure), scene.now),
                    (None, Some(server), Some(agent)) if taken.insert(server.record.id) => {
                        let (id, store) = (OperationId(rand::random()), agent.hello.store);
                        let given = Given { id, store, server: server.record.id, oob: server.name.clone() };
                        Run { started: Some(scene.now), given: Some(given), ..run }
                    }
                    _ => return None,
                }
            }
        };
        Some(next.store(task.clone()))
    };
    tasks.into_iter().filter_map(step).collect()
}

/// `Some` once it has ended, with its failure.
fn outcome(scene: &Scene, given: &Given, deadline: UnixTime) -> Option<Option<Problem>> {
    let facts = scene.bmcs.get(&given.server.bmc).and_then(|bmc| bmc.server(given.server.slot));
    let finished = facts.and_then(|facts| facts.tasks.iter().find(|finished| finished.id == given.id));
    finished.map(|finished| finished.failure.clone()).or_else(|| silence(deadline, scene.now).map(Some))
}

fn silence(deadline: UnixTime, now: UnixTime) -> Option<Problem> {
    let message = "the agent has not said how it ended; check the Rack and the server";
    (now > deadline.saturating_add(REPORT_SECONDS)).then(|| Problem::new("OutcomeUnknown", message))
}

fn deadline(run: &Run) -> UnixTime {
    run.started.unwrap_or(0).saturating_add(RUN_SECONDS)
}

/// The task's server, or what the task waits for.
fn ready<'s, 'a>(scene: &'s Scene<'a>, task: &BmcTask) -> Result<&'s Server<'a>, Problem> {
    let id = locate(scene, &task.spec.connection)?;
    let server =
        scene.servers.get(&id).ok_or_else(|| Problem::new("SettingUp", "the server is getting its OOB"))?;
    scene
        .halt
        .clone()
        .or_else(|| server.unready(scene))
        .or_else(|| forbidden(scene, server, task))
        .or_else(|| firmware::obstacle(scene, id))
        .map_or(Ok(()), Err)?;
    // It takes tasks to start a handover. The agent holds them back while the disk is being written.
    let record = scene.host_of(id).and_then(|host| host.record.as_ref());
    if record.is_some_and(|record| record.is_running() && record.handover().is_none()) {
        return Err(Problem::new("OperationRunning", "the server is being installed or cleaned"));
    }
    let owns = |job: &&BmcJob| {
        task.owner_references().iter().any(|owner| Some(&owner.uid) == job.metadata.uid.as_ref())
    };
    match current_job(scene, id).filter(|job| !owns(job)) {
        Some(job) => Err(Problem::new("Queued", format!("BMCJob {} comes first", job.name_any()))),
        None => Ok(server),
    }
}

fn forbidden(scene: &Scene, server: &Server, task: &BmcTask) -> Option<Problem> {
    let protection =
        || server.protection(scene, scene.host_of(server.record.id).and_then(|host| host.boot_mac()));
    match action(&task.spec.task) {
        Action::Status | Action::On => None,
        // What the server boots can write its disks.
        Action::BootOnce(..) | Action::Media(_) | Action::ServedMedia(_) | Action::Bios(_) => {
            server.disapproval().or_else(protection)
        }
        Action::Off | Action::Shutdown | Action::Cycle | Action::Reset => protection(),
    }
}

pub fn running<'a>(scene: &Scene<'a>, id: ServerId) -> Option<(&'a BmcTask, Run)> {
    let mut tasks =
        scene.world.tasks.tagged(&Tag::Rack(scene.name.clone())).map(|task| (task, Run::of(task)));
    tasks.find(|(_, run)| run.is_running() && run.given.as_ref().is_some_and(|given| given.server == id))
}

/// Whether the task that is running on this server decides its power.
pub fn sets_power(scene: &Scene, server: &Server) -> bool {
    let action = running(scene, server.record.id).map(|(task, _)| action(&task.spec.task));
    matches!(action, Some(Action::On | Action::Off | Action::Shutdown | Action::Cycle))
}

/// For the Plan.
pub fn order(scene: &Scene, server: &Server) -> Option<Task> {
    let (task, run) = running(scene, server.record.id)?;
    // Until the OOB records that its wish is overruled, the wish would undo the task.
    let would_be_undone =
        sets_power(scene, server) && server.record.overruled != servers::wants_on(scene, server);
    let stands = !would_be_undone && !task.is_deleted() && forbidden(scene, server, task).is_none();
    let given = run.given.as_ref().filter(|given| stands && given.oob == server.name)?;
    Some(Task { id: given.id, store: given.store, deadline: deadline(&run), action: action(&task.spec.task) })
}

fn action(written: &job::Action) -> Action {
    if let Some(media) = &written.virtual_media_action {
        let checksum = media.checksum.as_ref().and_then(|checksum| Checksum::parse(checksum).ok());
        return match (media.media_url.clone().filter(|url| !url.is_empty()), checksum) {
            (Some(url), Some(checksum)) => Action::ServedMedia(Image { url, checksum }),
            (url, _) => Action::Media(url),
        };
    }
    if let Some(bios) = &written.bios_settings_action {
        return Action::Bios(bios.attributes.clone().into_iter().collect());
    }
    if let Some((boot, device)) =
        written.one_time_boot_device_action.as_ref().and_then(|boot| Some((boot, boot.device.first()?)))
    {
        let device = match device {
            BootDevice::Pxe => Device::Network,
            BootDevice::Disk => Device::Disk,
            BootDevice::Bios => Device::Setup,
            BootDevice::Cdrom => Device::Cdrom,
            BootDevice::Safe => Device::Safe,
        };
        return Action::BootOnce(device, if boot.efi_boot { BootMode::Uefi } else { BootMode::Legacy });
    }
    match written.power_action {
        Some(PowerAction::On) => Action::On,
        Some(PowerAction::Off) => Action::Off,
        Some(PowerAction::Soft) => Action::Shutdown,
        Some(PowerAction::Cycle) => Action::Cycle,
        Some(PowerAction::Reset) => Action::Reset,
        Some(PowerAction::Status) | None => Action::Status,
    }
}

pub fn status(scene: &Scene, task: &BmcTask) -> Option<Write> {
    let run = Run::of(task);
    let doing = if run.started.is_some() {
        Problem::new("Running", format!("the agent has it (deadline {})", text::time(deadline(&run))))
    } else {
        ready(scene, task)
            .err()
            .unwrap_or_else(|| Problem::new("Queued", "another task on this server comes first"))
    };
    write_status(task, &run, doing, scene.now)
}

pub fn stray(world: &World, task: &BmcTask, now: UnixTime) -> Option<Write> {
    let (run, why) = (Run::of(task), placement(world, task, &task.spec.connection).err()?);
    let failure = if run.started.is_some() {
        silence(deadline(&run), now)
    } else {
        Run::overdue(task, Some(&why), now)
    };
    match failure.filter(|_| run.ended.is_none()) {
        Some(failure) => Some(run.end(Some(failure), now).store(task.clone())),
        None => write_status(task, &run, why, now),
    }
}

fn write_status(task: &BmcTask, run: &Run, doing: Problem, now: UnixTime) -> Option<Write> {
    let status = run.status(task, task.status.as_ref(), doing, now)?;
    Write::status(task, status)
}
