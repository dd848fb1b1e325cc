//! Decides each step of a one-shot task. As with an operation, the record is stored before the effect.

use rackwright_protocol::{
    OperationId, UnixTime,
    bmc::Power,
    plan::PowerWish,
    report::Problem,
    task::{Action, Finished, Task},
};

use crate::record::{Cycle, ServerRecord};

/// Finished tasks remembered for each server: a whole job's.
const HISTORY: usize = 32;

#[derive(Debug, PartialEq)]
pub enum Step {
    Nothing,
    /// Work towards this power state, whatever the Plan wishes.
    Power(PowerWish),
    /// Send the task's one request, and `finish` it with the answer.
    Send,
}

/// `power` is `None` unless the BMC has just given it, for the machine that the Plan means.
pub fn advance(
    server: &mut ServerRecord,
    task: Option<&Task>,
    store: u64,
    power: Option<Power>,
    now: UnixTime,
) -> Step {
    if let Some(id) = server.task.filter(|id| task.is_none_or(|task| task.id != *id)) {
        // A server that is already off for it is still powered on again.
        server.cycle.take_if(|cycle| matches!(cycle, Cycle::Stopping { .. }));
        finish(
            server,
            id,
            Some(Problem::new("Withdrawn", "it was deleted or forbidden while it ran; check the server")),
        );
    }
    let Some(task) = task.filter(|task| server.facts.tasks.iter().all(|done| done.id != task.id)) else {
        return Step::Nothing;
    };
    let begun = server.task == Some(task.id);
    let failure = |reason, message| Some(Problem::new(reason, message));
    let failure = match (&task.action, power) {
        _ if task.store != store => {
            failure("OutcomeUnknown", "it was given to an agent whose store is gone; check the server")
        }
        (Action::Reset, _) if begun && server.cycle.is_none() && !server.task_cycles => {
            failure("OutcomeUnknown", "the agent was interrupted while it sent the reset; check the server")
        }
        _ if now > task.deadline => {
            server.cycle = server.cycle.filter(|_| !begun);
            server.task_trouble.take().or(failure(
                "TimedOut",
                "it was not done within ten minutes; check the OOB's conditions and the server's console",
            ))
        }
        (_, None) => return Step::Nothing,
        // The host that a task powered on may be installing before it is seen on.
        (Action::On, Some(Power::On)) if begun => None,
        _ if !server.takes_tasks() => return Step::Nothing,
        (Action::Reset, Some(Power::Off)) if !begun => {
            failure("PoweredOff", "a server that is off cannot be reset; power it on")
        }
        (Action::Status, _) => None,
        (Action::On, Some(Power::On)) | (Action::Off | Action::Shutdown, Some(Power::Off)) => None,
        (Action::Cycle | Action::Reset, Some(Power::On))
            if begun && server.cycle == Some(Cycle::Starting) =>
        {
            None
        }
        (Action::Cycle | Action::Reset, _) if begun && server.cycle.is_none() => {
            failure("Interrupted", "the restart was called off, as the server is meant to be off")
        }
        (action, _) => return go_on(server, task, action, begun),
    };
    finish(server, task.id, failure);
    Step::Nothing
}

fn go_on(server: &mut ServerRecord, task: &Task, action: &Action, begun: bool) -> Step {
    if !begun {
        (server.task, server.task_cycles) = (Some(task.id), false);
    }
    match action {
        Action::On => Step::Power(PowerWish::On),
        Action::Off => Step::Power(PowerWish::Off { grace_seconds: 0 }),
        // Far beyond the task's deadline, so it is never forced.
        Action::Shutdown => Step::Power(PowerWish::Off { grace_seconds: 86_400 }),
        Action::Cycle | Action::Reset if begun => Step::Nothing,
        Action::Cycle => {
            cycle(server, task);
            Step::Nothing
        }
        // Sending these again after a crash does no harm, but for the reset, which `advance` catches.
        Action::Status
        | Action::Reset
        | Action::BootOnce(..)
        | Action::Media(_)
        | Action::ServedMedia(_)
        | Action::Bios(_) => Step::Send,
    }
}

/// Has the task done as off, wait, on.
pub fn cycle(server: &mut ServerRecord, task: &Task) {
    (server.cycle, server.task_cycles) =
        (Some(Cycle::Stopping { grace_seconds: 0, until: task.deadline }), true);
}

/// Ends a task with the BMC's answer to its request.
pub fn answered(server: &mut ServerRecord, task: &Task, failure: Option<Problem>) {
    if matches!((&task.action, &failure), (Action::Media(_), None) | (Action::ServedMedia(_), Some(_))) {
        server.media = None;
    }
    if matches!(task.action, Action::Media(_) | Action::ServedMedia(_)) && failure.is_none() {
        server.disc = None;
    }
    finish(server, task.id, failure);
}

pub fn finish(server: &mut ServerRecord, id: OperationId, failure: Option<Problem>) {
    (server.task, server.task_trouble) = (None, None);
    let history = &mut server.facts.tasks;
    history.push(Finished { id, failure });
    history.drain(..history.len().saturating_sub(HISTORY));
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::image::{Checksum, Image};

    use super::*;
    use crate::boot::Served;

    fn task(action: Action) -> Task {
        Task { id: OperationId(1), store: 7, deadline: 600, action }
    }

    fn failure(server: &ServerRecord) -> Option<&str> {
        server.facts.tasks[0].failure.as_ref().map(|problem| problem.reason.as_str())
    }

    #[test]
    fn a_finished_task_is_never_run_again() {
        let (mut server, off) = (ServerRecord::default(), task(Action::Off));
        let steps = [Power::On, Power::Off, Power::On]
            .map(|power| advance(&mut server, Some(&off), 7, Some(power), 0));
        assert_eq!(steps, [Step::Power(PowerWish::Off { grace_seconds: 0 }), Step::Nothing, Step::Nothing]);
        assert_eq!(failure(&server), None);
    }

    #[test]
    fn what_cannot_be_known_or_comes_too_late_fails_and_is_not_sent() {
        let (mut interrupted, reset) = (ServerRecord::default(), task(Action::Reset));
        assert_eq!(advance(&mut interrupted, Some(&reset), 7, Some(Power::On), 0), Step::Send);
        for (mut server, store, now, reason) in [
            (interrupted, 7, 1, "OutcomeUnknown"),
            (ServerRecord::default(), 8, 1, "OutcomeUnknown"),
            (ServerRecord::default(), 7, 601, "TimedOut"),
        ] {
            assert_eq!(advance(&mut server, Some(&reset), store, Some(Power::On), now), Step::Nothing);
            assert_eq!(failure(&server), Some(reason));
        }
    }

    #[test]
    fn an_image_is_served_for_as_long_as_it_may_be_in_the_drive() {
        let image =
            Image { url: "http://a/b.iso".into(), checksum: Checksum::parse(&"a".repeat(32)).unwrap() };
        let media = Some(Served::new(OperationId(1), image.checksum.clone(), &image.url));
        for (action, fails, stays) in [
            (Action::ServedMedia(image.clone()), false, true),
            (Action::ServedMedia(image), true, false),
            (Action::Media(None), false, false),
            (Action::Media(None), true, true),
            (Action::Bios(vec![]), false, true),
        ] {
            let (mut server, task) =
                (ServerRecord { media: media.clone(), ..ServerRecord::default() }, task(action));
            answered(&mut server, &task, fails.then(|| Problem::new("BmcError", "")));
            assert_eq!(server.media.is_some(), stays, "{:?} {fails}", task.action);
        }
    }

    #[test]
    fn a_cycle_that_is_withdrawn_or_called_off_has_failed_and_stays_so() {
        let cycle = task(Action::Cycle);
        for (order, called_off, reason) in [(None, false, "Withdrawn"), (Some(&cycle), true, "Interrupted")] {
            let mut server = ServerRecord::default();
            advance(&mut server, Some(&cycle), 7, Some(Power::On), 0);
            server.cycle.take_if(|_| called_off);
            advance(&mut server, order, 7, Some(Power::On), 1);
            advance(&mut server, Some(&cycle), 7, Some(Power::On), 2);
            assert_eq!((server.cycle, failure(&server)), (None, Some(reason)));
        }
    }
}
