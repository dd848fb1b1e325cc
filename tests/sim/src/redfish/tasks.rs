//! The task service.

use serde_json::{Value, json};

use super::{
    ROOT, dell,
    reply::{Outcome, Reply, collection, healthy, link, resource},
};
use crate::{
    config::{FinishedTasks, TaskLink},
    model::{
        Server,
        tasks::{Task, TaskState, Work},
    },
};

/// Where a task shows. A later host's are below its system, since the task service is the first host's.
fn service(server: &Server) -> String {
    if server.seat.position == 0 {
        format!("{ROOT}/TaskService")
    } else {
        format!("{ROOT}/Systems/1/TaskService")
    }
}

/// An iDRAC's task is its own monitor.
fn monitor_path(server: &Server, task: &Task) -> String {
    let shape = server.profile.shape();
    format!("{}/{}/{}", service(server), if shape.jobs { "Tasks" } else { "TaskMonitors" }, task.id(shape))
}

fn listed(server: &Server) -> impl Iterator<Item = &Task> {
    let gone = server.profile.finished_tasks == FinishedTasks::Gone;
    server.tasks.iter().filter(move |task| !(task.forgotten || gone && is_finished_update(task)))
}

fn is_finished_update(task: &Task) -> bool {
    task.work == Work::Firmware && task.state.has_ended()
}

pub fn message(task: &Task) -> (&'static str, &str) {
    match task.state {
        TaskState::New | TaskState::Pending => ("TaskCreated", "The task is waiting to start."),
        TaskState::Running => ("TaskStarted", "The task is in progress."),
        TaskState::Scheduled => ("TaskPaused", "Task successfully scheduled."),
        TaskState::Completed => ("TaskCompletedOK", "The task has completed."),
        TaskState::Failed => ("TaskAborted", task.failure.as_deref().unwrap_or("The task has failed.")),
    }
}

pub fn percent(task: &Task) -> u8 {
    match task.state {
        TaskState::Running => 50,
        state if state.has_ended() => 100,
        _ => 0,
    }
}

fn task_document(server: &Server, task: &Task) -> Value {
    let shape = server.profile.shape();
    let status = if task.state == TaskState::Failed { "Critical" } else { "OK" };
    let (id, text) = message(task);
    let mut body = json!({
        "TaskState": match task.state {
            TaskState::New => "New",
            TaskState::Pending | TaskState::Scheduled => "Pending",
            TaskState::Running => "Running",
            TaskState::Completed => "Completed",
            TaskState::Failed if server.profile.critical_completion => "Completed",
            TaskState::Failed => "Exception",
        },
        "TaskStatus": status,
        "PercentComplete": percent(task),
        "TaskMonitor": monitor_path(server, task),
        "Messages": [{"MessageId": format!("TaskEvent.1.0.{id}"), "Message": text, "Severity": status}],
    });
    if shape.jobs {
        body["Oem"] = json!({"Dell": dell::job(server, task)});
    }
    resource(&format!("{}/Tasks/{}", service(server), task.id(shape)), "Task.v1_5_1", task.name, body)
}

/// The 202 for a request that made this task.
pub fn accepted(server: &Server, number: u32) -> Reply {
    accepted_with(
        server,
        number,
        if server.profile.shape().jobs { TaskLink::Location } else { TaskLink::Both },
    )
}

pub fn accepted_with(server: &Server, number: u32, link: TaskLink) -> Reply {
    let Some(task) = server.tasks.get(number) else { return Reply::done() };
    let body = (link != TaskLink::Location).then(|| task_document(server, task));
    let reply = Reply { status: 202, body, ..Reply::done() };
    if link == TaskLink::Body { reply } else { reply.with("location", monitor_path(server, task)) }
}

/// `parts` is the path below `TaskService`.
pub fn get(server: &Server, path: &str, parts: &[&str]) -> Option<Outcome<Value>> {
    let shape = server.profile.shape();
    Some(Ok(match parts {
        [] => {
            let body =
                json!({"ServiceEnabled": true, "Tasks": link(&format!("{path}/Tasks")), "Status": healthy()});
            resource(path, "TaskService.v1_2_0", "Task Service", body)
        }
        ["Tasks"] => collection(path, "Task", listed(server).map(|task| task.id(shape))),
        ["Tasks" | "TaskMonitors", id] => {
            let task = listed(server).find(|task| task.id(shape) == *id)?;
            let monitor = monitor_path(server, task);
            if path == monitor
                && is_finished_update(task)
                && server.profile.finished_tasks != FinishedTasks::Kept
            {
                return None;
            }
            if path == monitor && !task.state.has_ended() {
                return Some(Err(Reply::new(202, task_document(server, task)).with("location", monitor)));
            }
            task_document(server, task)
        }
        _ => return None,
    }))
}
