//! The task service.

use serde_json::{Value, json};

use super::{
    ROOT, dell,
    reply::{Outcome, Reply, collection, healthy, link, resource},
};
use crate::model::{
    Server,
    tasks::{Task, TaskState},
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

fn find<'a>(server: &'a Server, id: &str) -> Option<&'a Task> {
    server.tasks.iter().find(|task| task.id(server.profile.shape()) == id)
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
    let Some(task) = server.tasks.get(number) else { return Reply::done() };
    let location = monitor_path(server, task);
    let body = (!server.profile.shape().jobs).then(|| task_document(server, task));
    Reply { status: 202, body, ..Reply::done() }.with("location", location)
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
        ["Tasks"] => collection(path, "Task", server.tasks.iter().map(|task| task.id(shape))),
        ["Tasks" | "TaskMonitors", id] => {
            let task = find(server, id)?;
            let monitor = monitor_path(server, task);
            if path == monitor && !task.state.has_ended() {
                return Some(Err(Reply::new(202, task_document(server, task)).with("location", monitor)));
            }
            task_document(server, task)
        }
        _ => return None,
    }))
}
