//! What tasks and jobs say: Redfish's, Dell's and those in an iLO's queue.

use std::time::Duration;

use http::StatusCode;
use rackwright_protocol::text::clean;
use serde_json::Value;

use super::{client::Client, json::Json, link, reply::Reply};
use crate::{
    Error, Progress,
    error::{if_present, tolerate},
};

pub const POLL: Duration = Duration::from_secs(1);
/// How often a change that was accepted for later is looked for.
const READ_BACKS: usize = 30;
const TASK_POLLS: usize = 180;
const FIRMWARE_WORDS: &[&str] = &["firmware", "flash", "update", "upgrade", "upload", "verify"];
const WAITING_WORDS: &[&str] = &["await", "reboot", "reset", "restart", "scheduled"];

/// A task or job that has not ended.
pub struct Work {
    pub id: String,
    pub is_running: bool,
    pub is_firmware: bool,
    pub sets_bios: bool,
    /// Dell's kind of job that changes any settings.
    pub configures: bool,
}

impl Client {
    /// All of them or an error, lest running work be missed.
    pub(super) async fn open_work(&mut self, collection: &str) -> Result<Vec<Work>, Error> {
        let expanded = |path: &str, body: &Value| progress(body).map(|_| work(path, body));
        let mut open = Vec::new();
        for (path, listed) in if_present(self.list_expanded(collection, expanded).await)?.unwrap_or_default()
        {
            open.extend(match listed {
                Some(work) => work,
                None => if_present(self.get(&path).await)?.and_then(|body| work(&path, &body)),
            });
        }
        Ok(open)
    }

    /// Whether one of `places` shows a write. After a 202 that may take a while, or its task may fail.
    pub(super) async fn read_back(
        &mut self,
        reply: &Reply,
        places: &[String],
        shows: impl Fn(&Value) -> bool,
    ) -> Result<bool, Error> {
        let mut ticket = self.ticket(reply);
        for _ in 0..READ_BACKS {
            for place in places {
                if tolerate(self.get(place).await, Error::is_lasting_answer)?.is_some_and(|body| shows(&body))
                {
                    return Ok(true);
                }
            }
            if reply.status != StatusCode::ACCEPTED {
                return Ok(false);
            }
            if let Some(Progress::Failed(cause)) =
                tolerate(self.update_progress(&mut ticket).await, Error::is_answer)?
            {
                return Err(Error::Refused(cause));
            }
            tokio::time::sleep(POLL).await;
        }
        Err(Error::Busy(format!("{}, but the change does not show yet", reply.summary())))
    }

    /// Waits until the task that a reply names, if any, needs no more time.
    pub(super) async fn await_task(&mut self, reply: &Reply) -> Result<(), Error> {
        let mut ticket = self.ticket(reply);
        for _ in 0..TASK_POLLS {
            match tolerate(self.update_progress(&mut ticket).await, |error| matches!(error, Error::Busy(_)))?
            {
                Some(Progress::Failed(cause)) => return Err(Error::Refused(cause)),
                Some(Progress::Running { .. }) | None => tokio::time::sleep(POLL).await,
                Some(_) => return Ok(()),
            }
        }
        Err(Error::Busy(format!("{}, but its task has not ended", reply.summary())))
    }
}

/// `None` if the body is no task or job. A state that is unknown, or may go on, counts as running.
pub fn progress(body: &Value) -> Option<Progress> {
    let queued = body.get("Command").map_or(&Value::Null, |_| &body["State"]);
    let states = [&body["Oem"]["Dell"]["JobState"], &body["JobState"], &body["TaskState"], queued];
    let state = states.into_iter().find_map(Value::as_str)?;
    let is_critical = body["TaskStatus"] == "Critical" || body["JobStatus"] == "Critical";
    Some(match state.to_ascii_lowercase().as_str() {
        "completed" | "complete" | "done" | "rebootcompleted" if !is_critical => Progress::Completed,
        "completed" | "complete" | "done" => failure(body, "Critical"),
        "exception"
        | "killed"
        | "cancelled"
        | "canceled"
        | "expired"
        | "failed"
        | "completedwitherrors"
        | "rebootfailed" => failure(body, state),
        "scheduled" | "rebootpending" | "pendingactivation" => Progress::Staged,
        "stopping" | "pending" if is_paused(body) => Progress::Staged,
        // Otherwise it is only about to start, and a restart could hit the flash.
        "pending" | "suspended" | "userintervention" if !queued.is_null() || awaits_restart(body) => {
            Progress::Staged
        }
        _ => Progress::Running { percent: percent(&body["PercentComplete"]) },
    })
}

pub fn percent(value: &Value) -> Option<u8> {
    value.as_u64().filter(|percent| *percent <= 100).map(|percent| percent as u8)
}

/// With the ids of the last messages. Their text can quote the package's URL.
pub fn failure(body: &Value, state: &str) -> Progress {
    let messages = body["Messages"].items().iter().rev().chain([body, &body["Result"]]);
    let ids = messages.filter_map(|message| message["MessageId"].as_str()?.rsplit('.').next());
    let ids: Vec<&str> = ids.filter(|id| super::reply::is_message_id(id)).take(3).collect();
    let ids = if ids.is_empty() { String::new() } else { format!(" ({})", ids.join(", ")) };
    let id = body["Id"].text().map(|id| format!(" {id}")).unwrap_or_default();
    Progress::Failed(format!("the BMC's task{id} ended as {}{ids}", clean(state, 32)))
}

fn mentions(text: &Value, words: &[&str]) -> bool {
    let text = text.as_str().unwrap_or_default().to_ascii_lowercase();
    words.iter().any(|word| text.contains(word))
}

/// As bmcweb marks a staged image. When the writing resumes it adds messages, and leaves the state.
fn is_paused(body: &Value) -> bool {
    let last = body["Messages"].items().last().and_then(|message| message["MessageId"].as_str());
    last.is_some_and(|id| id.rsplit('.').next() == Some("TaskPaused"))
}

fn awaits_restart(body: &Value) -> bool {
    let mut said = body["Messages"].items().iter().flat_map(|it| [&it["MessageId"], &it["Message"]]);
    said.any(|text| mentions(text, WAITING_WORDS))
}

fn work(path: &str, body: &Value) -> Option<Work> {
    let is_running = match progress(body)? {
        Progress::Running { .. } => true,
        Progress::Staged => false,
        _ => return None,
    };
    let kind = body.get("JobType").unwrap_or(&body["Oem"]["Dell"]["JobType"]);
    let target = &body["Payload"]["TargetUri"];
    let is_of_update =
        |message: &Value| message["MessageId"].as_str().is_some_and(|id| id.starts_with("Update."));
    // A task that says nothing of itself may be a flash.
    let name = body["Name"].as_str().unwrap_or_default();
    let is_mute =
        kind.is_null() && target.is_null() && !name.trim_start_matches("Task").contains(char::is_alphabetic);
    let configures = mentions(kind, &["configuration"]);
    Some(Work {
        id: body["Id"].text().unwrap_or_else(|| clean(link::last_segment(path), 64)),
        is_running,
        is_firmware: is_mute
            || !body["Command"].is_null()
            || [kind, &body["Name"], &body["Description"], target]
                .iter()
                .any(|it| mentions(it, FIRMWARE_WORDS))
            || body["Messages"].items().iter().any(is_of_update),
        sets_bios: configures && mentions(kind, &["bios"])
            || name.starts_with("Config") && name.contains("BIOS"),
        configures,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_task_that_says_so_has_ended_or_waits_for_a_restart() {
        let running = Some(Progress::Running { percent: None });
        let failed = |how: &str| Some(Progress::Failed(format!("the BMC's task ended as {how}")));
        let waits = json!([{"MessageId": "Update.1.0.AwaitToActivate"}]);
        let bad = json!([{"MessageId": "Update.1.0.VerificationFailed", "Message": "http://x/s3cret"}]);
        let [paused, moved] = ["TaskPaused", "TaskProgressChanged"]
            .map(|id| json!({"MessageId": format!("TaskEvent.1.0.{id}")}));
        for (body, wanted) in [
            (json!({"TaskState": "Stopping", "Messages": [moved, paused]}), Some(Progress::Staged)),
            (json!({"TaskState": "Pending", "Messages": [moved, paused]}), Some(Progress::Staged)),
            (json!({"TaskState": "Stopping", "Messages": [paused, moved]}), running.clone()),
            (json!({"TaskState": "Running", "Messages": [paused]}), running.clone()),
            (json!({"TaskState": "Stopping"}), running.clone()),
            (json!({"TaskState": "New"}), running.clone()),
            (json!({"TaskState": "Pending"}), running.clone()),
            (json!({"TaskState": "Interrupted", "TaskStatus": "Critical"}), running.clone()),
            (json!({"TaskState": "Pondering", "PercentComplete": 400}), running.clone()),
            (json!({"TaskState": "Running", "Messages": waits}), running),
            (
                json!({"JobState": "Downloading", "PercentComplete": 7}),
                Some(Progress::Running { percent: Some(7) }),
            ),
            (json!({"TaskState": "Pending", "Messages": waits}), Some(Progress::Staged)),
            (
                json!({"TaskState": "Starting", "Oem": {"Dell": {"JobState": "Scheduled"}}}),
                Some(Progress::Staged),
            ),
            (json!({"Command": "ApplyUpdate", "State": "Pending"}), Some(Progress::Staged)),
            (json!({"TaskState": "Completed", "TaskStatus": "Warning"}), Some(Progress::Completed)),
            (json!({"TaskState": "Completed", "TaskStatus": "Critical"}), failed("Critical")),
            (json!({"TaskState": "Exception", "Messages": bad}), failed("Exception (VerificationFailed)")),
            (
                json!({"JobState": "CompletedWithErrors", "MessageId": "PR31"}),
                failed("CompletedWithErrors (PR31)"),
            ),
            (json!({"State": "Complete"}), None),
        ] {
            assert_eq!(progress(&body), wanted, "{body}");
        }
    }
}
