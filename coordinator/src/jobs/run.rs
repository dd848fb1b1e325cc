use kube::{Resource, ResourceExt};
use rackwright_api::{job::RunStatus, keys};
use rackwright_protocol::{OperationId, ServerId, UnixTime, report::Problem};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    as_text,
    conditions::{self, Conditions},
    meta::Meta,
    write::{Notice, Object, Verb, Write},
};

/// A job or task that cannot begin for this long fails, since doing it later would be a surprise.
const START_WITHIN_SECONDS: i64 = 30 * 60;

/// How far a job or a task has got. It is an annotation, so that one restored without its status is
/// not run again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<UnixTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<UnixTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Problem>,
    /// Of a job: its tasks that have completed.
    pub completed: usize,
    /// Of a job: its tasks that have been seen to exist.
    pub created: usize,
    /// Of a job: when the last of them ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stepped: Option<UnixTime>,
    /// Of a task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub given: Option<Given>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Given {
    #[serde(with = "as_text")]
    pub id: OperationId,
    #[serde(with = "as_text")]
    pub store: u64,
    #[serde(with = "as_text")]
    pub server: ServerId,
    /// The OOB of the machine that it is for.
    pub oob: String,
}

impl Run {
    pub fn of(object: &impl Resource) -> Self {
        object.record(keys::RUN).unwrap_or_default()
    }

    pub fn is_running(&self) -> bool {
        self.started.is_some() && self.ended.is_none()
    }

    pub fn end(self, failure: Option<Problem>, now: UnixTime) -> Self {
        Self { ended: Some(now), failure: failure.map(|why| Problem::new(&why.reason, &why.message)), ..self }
    }

    /// The failure of an object that has waited too long to begin, for the reason `why`.
    pub fn overdue(object: &impl Resource, why: Option<&Problem>, now: UnixTime) -> Option<Problem> {
        let age = conditions::time(now).0.as_second() - object.creation_timestamp()?.0.as_second();
        let cause = why.map(|why| format!(": {}", why.message)).unwrap_or_default();
        (age > START_WITHIN_SECONDS)
            .then(|| Problem::new("TimedOut", format!("it could not begin within 30 minutes{cause}")))
    }

    /// Whether a job's next task is too long in coming.
    pub fn has_stalled(&self, now: UnixTime) -> bool {
        self.stepped
            .or(self.started)
            .is_some_and(|since| now.saturating_sub(since) > START_WITHIN_SECONDS.unsigned_abs())
    }

    pub fn store(&self, object: impl Into<Object>) -> Write {
        let run = serde_json::to_string(self).expect("a run holds only types that JSON can write");
        let patch = Verb::Patch(json!({"metadata": {"annotations": {keys::RUN: run}}}));
        Write::new(patch, object).telling(self.failure.clone().map(Notice::warning))
    }

    /// The status, if it differs from `old`. `doing` is for as long as it has not ended.
    pub fn status(
        &self,
        object: &impl Resource,
        old: Option<&RunStatus>,
        doing: Problem,
        now: UnixTime,
    ) -> Option<RunStatus> {
        let conditions = Conditions::new(object, old.map_or(&[], |old| &old.conditions), now);
        let end = self.ended.map(|_| match &self.failure {
            Some(failure) => ("Failed", failure.clone()),
            None => ("Completed", Problem::new("Completed", "it is done")),
        });
        let doing = end.as_ref().map_or(doing, |(kind, why)| Problem::new(kind, &why.message));
        let running = conditions.make("Running", self.is_running(), &doing);
        let status = RunStatus {
            start_time: self.started.map(conditions::time),
            completion_time: self.ended.map(conditions::time),
            conditions: std::iter::once(running)
                .chain(end.map(|(kind, why)| conditions.make(kind, true, &why)))
                .collect(),
        };
        (old != Some(&status)).then_some(status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The annotation as clusters hold it. It must keep opening, with nothing lost.
    #[test]
    fn a_stored_run_opens_whole() {
        let given =
            r#""given":{"id":"00000000000000ab","store":"7","server":"00000000000000ff-1","oob":"a"}"#;
        let stored = format!(
            r#"{{"started":1,"ended":2,"failure":{{"reason":"A","message":"b"}},"completed":3,"created":4,{given}}}"#
        );
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Run>(&stored).unwrap()).unwrap(), stored);
    }
}
