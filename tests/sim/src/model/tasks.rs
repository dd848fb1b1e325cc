//! Redfish tasks, which on a Dell are also jobs.

use serde::{Deserialize, Serialize};

use crate::vendors::Shape;

/// Beyond it, the oldest that has ended or been deleted goes.
const MAX_TASKS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Work {
    BootOverride,
    Import,
    BiosSettings,
    Firmware,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TaskState {
    New,
    Pending,
    Running,
    /// A job that waits for a reboot.
    Scheduled,
    Completed,
    Failed,
}

impl TaskState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Failed)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskTruth {
    pub id: String,
    pub work: Work,
    pub state: TaskState,
    /// Somebody else left it there.
    pub stale: bool,
    /// By a client.
    pub deleted: bool,
}

#[derive(Clone, Debug)]
pub struct Task {
    /// Never used twice.
    pub number: u32,
    pub work: Work,
    pub state: TaskState,
    pub name: &'static str,
    pub failure: Option<String>,
    pub stale: bool,
    pub deleted: bool,
    /// The BMC has restarted since. Only a Dell still shows it, as a job.
    pub forgotten: bool,
}

impl Task {
    pub fn id(&self, shape: &Shape) -> String {
        if shape.jobs {
            format!("JID_{}", 229_700_000_000 + u64::from(self.number))
        } else {
            self.number.to_string()
        }
    }
}

#[derive(Debug, Default)]
pub struct Tasks {
    all: Vec<Task>,
    opened: u32,
}

impl Tasks {
    pub fn open(&mut self, work: Work, name: &'static str, state: TaskState) -> &mut Task {
        if self.all.len() >= MAX_TASKS {
            self.all
                .remove(self.all.iter().position(|task| task.deleted || task.state.has_ended()).unwrap_or(0));
        }
        self.opened += 1;
        self.all.push_mut(Task {
            number: self.opened,
            work,
            state,
            name,
            failure: None,
            stale: false,
            deleted: false,
            forgotten: false,
        })
    }

    /// Those that have not been deleted.
    pub fn iter(&self) -> impl Iterator<Item = &Task> {
        self.all.iter().filter(|task| !task.deleted)
    }

    pub fn get(&self, number: u32) -> Option<&Task> {
        self.iter().find(|task| task.number == number)
    }

    pub fn get_mut(&mut self, number: u32) -> Option<&mut Task> {
        self.all.iter_mut().find(|task| task.number == number && !task.deleted)
    }

    pub fn set(&mut self, number: u32, state: TaskState) {
        if let Some(task) = self.get_mut(number) {
            task.state = state;
        }
    }

    pub fn forget(&mut self) {
        self.all.iter_mut().for_each(|task| task.forgotten = true);
    }

    pub fn has_stale_job(&self) -> bool {
        self.iter().any(|task| task.stale)
    }

    pub fn set_stale_job(&mut self, wanted: bool) {
        if !wanted {
            self.all.retain(|task| !task.stale || task.deleted);
        } else if !self.has_stale_job() {
            self.open(Work::Firmware, "Firmware Update: Backplane", TaskState::Scheduled).stale = true;
        }
    }

    pub fn scheduled(&self, work: Work) -> Option<&Task> {
        self.iter().find(|task| task.work == work && task.state == TaskState::Scheduled)
    }

    pub fn truth(&self, shape: &Shape) -> Vec<TaskTruth> {
        let truth = |task: &Task| {
            let Task { work, state, stale, deleted, .. } = *task;
            TaskTruth { id: task.id(shape), work, state, stale, deleted }
        };
        self.all.iter().map(truth).collect()
    }
}
