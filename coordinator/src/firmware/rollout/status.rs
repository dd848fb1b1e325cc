//! The status of a FirmwareRollout.

use rackwright_api::{
    FirmwareRollout,
    rollout::{FirmwareRolloutStatus, Phase},
};
use rackwright_protocol::{UnixTime, report::Problem, text};

use super::{Leave, census::Census, progress::Progress};
use crate::{
    conditions::{self, Conditions},
    firmware::campaign::Step,
    write::{Notice, Write},
};

const PROGRESSING: &str = "Progressing";
const MAX_HELD: usize = 20;
const MAX_FAILURES: usize = 100;

/// Whether it is over and says so. Its figures then stay as they were.
pub fn is_final(rollout: &FirmwareRollout, progress: &Progress) -> bool {
    rollout.status.as_ref().is_some_and(|status| {
        let seen =
            rackwright_api::condition(&status.conditions, PROGRESSING).map(|said| said.observed_generation);
        let is_over = match status.phase {
            // A retry may have completed it once more.
            Phase::Complete => {
                progress.completed.is_some_and(|at| status.completion_time == Some(conditions::time(at)))
            }
            Phase::Aborted => status.active == 0,
            _ => false,
        };
        is_over && seen == Some(rollout.metadata.generation)
    })
}

pub fn write(
    rollout: &FirmwareRollout,
    progress: &Progress,
    census: &Census,
    leave: &Leave,
    step: &Step,
    now: UnixTime,
) -> Option<Write> {
    let spec = &rollout.spec;
    let phase = match () {
        () if progress.completed.is_some() => Phase::Complete,
        () if spec.aborted => Phase::Aborted,
        () if spec.dry_run => Phase::DryRun,
        () if progress.halt(rollout).is_some() => Phase::Halted,
        () if spec.paused => Phase::Paused,
        () => Phase::Progressing,
    };
    let doing = match leave {
        _ if phase == Phase::Complete => {
            let (updated, failed) = (census.updated, census.losses.len());
            Err(Problem::new(
                "Complete",
                format!("{updated} updated, {failed} failed, {} left alone", census.left_alone.len()),
            ))
        }
        Leave::Held(why) | Leave::Withdrawn(why) => Err(why.clone()),
        Leave::Given { .. } => doing(census, step),
    };
    let old = rollout.status.clone().unwrap_or_default();
    let count = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
    let (goes_on, why) = (doing.is_ok(), doing.unwrap_or_else(|why| why));
    let conditions = Conditions::new(rollout, &old.conditions, now);
    let is_news = conditions.is_news(PROGRESSING, &why);
    let status = FirmwareRolloutStatus {
        phase,
        wave: census.campaign.wave(),
        selected: count(census.selected),
        updated: count(census.updated),
        active: count(census.active()),
        pending: count(census.pending()),
        failed: count(census.losses.len()),
        completion_time: progress.completed.map(conditions::time),
        failures: census.losses.iter().take(MAX_FAILURES).cloned().collect(),
        held: census.waiting.iter().chain(&census.left_alone).take(MAX_HELD).cloned().collect(),
        plan: census.plan.clone(),
        conditions: vec![conditions.make(PROGRESSING, goes_on, &why)],
    };
    let notice = is_news.then(|| Notice { warning: phase == Phase::Halted, what: why });
    Write::status(rollout, status).map(|write| write.telling(notice))
}

/// `Err` while it gets nowhere by itself.
fn doing(census: &Census, step: &Step) -> Result<Problem, Problem> {
    let silent = || {
        let message = "servers that it has touched are silent, and count as failed until they answer; see status.failures";
        Err(Problem::new("SilentHosts", message))
    };
    match (step, census.waiting.first()) {
        _ if census.selected == 0 => Err(Problem::new("NothingSelected", "no Machine matches spec.selector")),
        (Step::Spent, _) => silent(),
        (Step::Idle, None) if census.has_silent() => silent(),
        (Step::Soaking(until), _) => {
            Ok(Problem::new("BetweenWaves", format!("the next wave starts at {}", text::time(*until))))
        }
        (Step::Idle, Some(first)) => Err(Problem::new(
            "Waiting",
            format!("no pending server can start; see status.held. {}: {}", first.machine, first.message),
        )),
        (Step::Idle, None) => Ok(Problem::new("Checking", "no server seems to be behind")),
        _ if census.campaign.members.iter().any(|member| member.canary && member.ended.is_none()) => {
            Ok(Problem::new("Canaries", "trying each version on a few servers of each model first"))
        }
        _ => Ok(Problem::new("Rolling", format!("wave {} is under way", census.campaign.wave()))),
    }
}

#[test]
fn a_status_from_before_a_retry_is_not_final() {
    let condition = serde_json::json!({
        "type": PROGRESSING, "status": "False", "reason": "Complete", "message": "", "observedGeneration": 1,
        "lastTransitionTime": conditions::time(9),
    });
    let mut rollout: FirmwareRollout =
        serde_json::from_value(serde_json::json!({"metadata": {"generation": 1}, "spec": {"selector": {}}}))
            .unwrap();
    rollout.status = Some(FirmwareRolloutStatus {
        phase: Phase::Complete,
        completion_time: Some(conditions::time(9)),
        conditions: vec![serde_json::from_value(condition).unwrap()],
        ..Default::default()
    });
    let is_final_at = |completed| is_final(&rollout, &Progress { completed, ..Progress::default() });
    assert_eq!([Some(9), Some(10), None].map(is_final_at), [true, false, false]);
}
