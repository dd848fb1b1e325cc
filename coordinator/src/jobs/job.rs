//! Runs the BMCJobs of one BaseboardManagement: the oldest first, and each task after the one before.

use kube::{Resource, ResourceExt};
use rackwright_api::{BmcJob, BmcTask, job::BmcTaskSpec, keys};
use rackwright_protocol::{UnixTime, report::Problem};

use super::Run;
use crate::{
    meta::Meta,
    world::{Key, Tag, World},
    write::{Verb, Write},
};

/// A reference to another namespace is refused, so the namespace is the job's own.
pub fn board_of(job: &BmcJob) -> Key {
    (job.namespace().unwrap_or_default(), job.spec.baseboard_management_ref.name.clone())
}

enum Step {
    Store(Run),
    Create(Box<BmcTask>),
    Wait(Problem),
}

pub fn reconcile(world: &World, board: &Key, now: UnixTime) -> Vec<Write> {
    let mut jobs: Vec<_> =
        world.jobs.tagged(&Tag::Board(board.clone())).map(|job| (job, Run::of(job))).collect();
    jobs.retain(|(job, _)| !job.is_deleted() && world.boards.is_ready() && world.tasks.is_ready());
    jobs.sort_by_cached_key(|(job, run)| {
        (run.ended.is_some(), !run.is_running(), job.creation_timestamp(), job.name_any())
    });
    let first = jobs.first().map(|(job, _)| job.name_any()).unwrap_or_default();
    let write = |(job, run): (&BmcJob, Run)| match step(world, job, &run, &first, now) {
        Step::Store(next) => Some(next.store(job.clone())),
        Step::Create(task) => Some(Write::new(Verb::Create, *task)),
        Step::Wait(doing) => {
            let status = run.status(job, job.status.as_ref(), doing, now)?;
            Write::status(job, status)
        }
    };
    jobs.into_iter().filter_map(write).collect()
}

fn step(world: &World, job: &BmcJob, run: &Run, first: &str, now: UnixTime) -> Step {
    let ((namespace, board), name) = (board_of(job), format!("{}-task-{}", job.name_any(), run.completed));
    let end = |failure| Step::Store(run.clone().end(failure, now));
    if run.ended.is_some() {
        return Step::Wait(Problem::new("Ended", ""));
    }
    if job
        .spec
        .baseboard_management_ref
        .namespace
        .as_ref()
        .is_some_and(|other| !other.is_empty() && *other != namespace)
    {
        return end(Some(Problem::new(
            "ForeignNamespace",
            "the BaseboardManagement must be in the job's own namespace",
        )));
    }
    let Some(action) = job.spec.tasks.get(run.completed) else { return end(None) };
    let missing =
        Problem::new("NoBaseboardManagement", format!("there is no BaseboardManagement {board}; create it"));
    let board = world.boards.get(&namespace, &board).ok_or(missing);
    if run.started.is_none() {
        let queued =
            (first != job.name_any()).then(|| Problem::new("Queued", format!("BMCJob {first} comes first")));
        let wait = board.err().or(queued);
        return match (Run::overdue(job, wait.as_ref(), now), wait) {
            (Some(failure), _) => end(Some(failure)),
            (None, Some(wait)) => Step::Wait(wait),
            (None, None) => Step::Store(Run { started: Some(now), ..run.clone() }),
        };
    }
    let is_own = |task: &BmcTask| {
        task.owner_references().iter().any(|owner| Some(&owner.uid) == job.metadata.uid.as_ref())
    };
    let task = world.tasks.get(&namespace, &name);
    if !task.is_some_and(is_own) && run.has_stalled(now) {
        return end(Some(Problem::new(
            "TimedOut",
            format!("BMCTask {name} could not be created within 30 minutes"),
        )));
    }
    match (task.map(|task| (task, Run::of(task))), board) {
        (Some((task, _)), _) if !is_own(task) => {
            Step::Wait(Problem::new("NameTaken", format!("the BMCTask {name} is not this job's; delete it")))
        }
        (Some((_, Run { failure: Some(why), .. })), _) => {
            end(Some(Problem::new(&why.reason, format!("BMCTask {name}: {}", why.message))))
        }
        (Some((_, Run { ended: stepped @ Some(_), .. })), _) => {
            Step::Store(Run { completed: run.completed + 1, stepped, ..run.clone() })
        }
        (Some(_), _) if run.created == run.completed => {
            Step::Store(Run { created: run.completed + 1, ..run.clone() })
        }
        (Some(_), _) => Step::Wait(Problem::new("Running", format!("waiting for BMCTask {name}"))),
        // It may have run.
        (None, _) if run.created > run.completed => {
            end(Some(Problem::new("TaskDeleted", format!("BMCTask {name} was deleted before it ended"))))
        }
        (None, Err(missing)) => end(Some(missing)),
        (None, Ok(board)) => {
            let mut task = BmcTask::new(
                &name,
                BmcTaskSpec { task: action.clone(), connection: board.spec.connection.clone() },
            );
            task.metadata.namespace = Some(namespace);
            task.metadata.owner_references = Some(job.controller_owner_ref(&()).into_iter().collect());
            task.metadata.labels =
                board.labels().get(keys::RACK).map(|rack| [(keys::RACK.to_owned(), rack.clone())].into());
            Step::Create(Box::new(task))
        }
    }
}
