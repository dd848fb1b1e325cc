//! A deployment's status.

use kube::ResourceExt;
use rackwright_api::{
    Metal3HostDeployment,
    demand::{Metal3HostDeploymentStatus, Progress, RevisionStatus},
    keys,
};
use rackwright_protocol::{report::Problem, text};

use super::{
    History,
    members::{self, Member, Members},
    replicas,
    roll::{self, Bounds, Stage},
};
use crate::{
    conditions::{self, Conditions, READY},
    demand::{Pass, digest},
    meta::Meta,
    write::{Notice, Write},
};

const PROGRESSING: &str = "Progressing";
const OVERDUE: &str = "ProgressDeadlineExceeded";

pub fn awaits_the_clock(status: &Metal3HostDeploymentStatus) -> bool {
    let is_overdue =
        rackwright_api::condition(&status.conditions, PROGRESSING).is_some_and(|it| it.reason == OVERDUE);
    status.ready_replicas > status.available_replicas || (status.progress.is_some() && !is_overdue)
}

/// `fault` is one of the spec.
pub fn write(
    pass: &Pass,
    deployment: &Metal3HostDeployment,
    members: &Members,
    history: &History,
    fault: Option<Problem>,
) -> Option<Write> {
    let (spec, old) = (&deployment.spec, deployment.status.clone().unwrap_or_default());
    let wanted = if deployment.is_deleted() { 0 } else { replicas(deployment) };
    let count = |test: &dyn Fn(&Member) -> bool| members.live.iter().filter(|member| test(member)).count();
    let (all, available) = (members.live.len(), count(&|it| it.state.stage == Stage::Available));
    let proven = count(&|it| it.state.is_new && it.state.stage == Stage::Available);
    let is_complete = (all, proven, members.leaving.len()) == (wanted, wanted, 0);
    let is_paused = spec.paused == Some(true) && !deployment.is_deleted();

    let progress = (!is_complete && !is_paused).then(|| progress(pass, deployment, members, &old));
    let deadline = i64::from(spec.progress_deadline_seconds.unwrap_or(600));
    let is_overdue = progress
        .as_ref()
        .is_some_and(|last| conditions::time(pass.now).0.as_second() - last.time.0.as_second() > deadline);
    let tally = format!("{proven} of {wanted} hosts are updated and available");
    let wait = cause(deployment, members).unwrap_or_else(|| Problem::new(PROGRESSING, &tally));
    let overdue =
        is_overdue.then(|| Problem::new(OVERDUE, format!("no progress for {deadline} s; {}", wait.message)));
    let failure = fault.or_else(|| failure(members)).or(overdue.clone());

    let (goes_on, progressing) = match overdue.or(failure.clone()) {
        _ if is_paused => (false, Problem::new("Paused", "no host is replaced until spec.paused is unset")),
        Some(why) => (false, why),
        None if is_complete => (true, Problem::new("Complete", &tally)),
        None => (true, Problem::new(PROGRESSING, &tally)),
    };
    let ready = failure.clone().unwrap_or(if is_complete { Problem::new(READY, &tally) } else { wait });
    let allowance = Bounds::of(wanted, spec.strategy.as_ref()).ok().and_then(|bounds| bounds.unavailable);
    let least = wanted.saturating_sub(allowance.unwrap_or(0));
    let enough = if available >= least { "MinimumReplicasAvailable" } else { "MinimumReplicasUnavailable" };
    let enough = Problem::new(enough, format!("{available} hosts are available, and {least} are needed"));

    let phase = match () {
        () if failure.is_some() => "Failed",
        () if members.live.iter().chain(&members.leaving).any(|it| it.state.is_silent) => "Unknown",
        () if proven < wanted && !(is_paused && available >= wanted) => "ScalingUp",
        () if all > wanted || !members.leaving.is_empty() => "ScalingDown",
        () => "Running",
    };
    let conditions = Conditions::new(deployment, &old.conditions, pass.now);
    let current = super::history::hash(&spec.template);
    let is_ready = is_complete && failure.is_none();
    let status = Metal3HostDeploymentStatus {
        observed_generation: deployment.metadata.generation.unwrap_or(0),
        replicas: number(all),
        updated_replicas: number(members.count(&current)),
        ready_replicas: number(count(&|it| it.is_ready)),
        available_replicas: number(available),
        unavailable_replicas: number(wanted.saturating_sub(available)),
        phase: phase.into(),
        failure_reason: failure.as_ref().map(|why| why.message.clone()),
        selector: format!("{}={}", keys::DEPLOYMENT, deployment.name_any()),
        revisions: revisions(members, history, &current),
        progress,
        conditions: vec![
            conditions.make(READY, is_ready, &ready),
            conditions.make("Available", available >= least, &enough),
            conditions.make(PROGRESSING, goes_on, &progressing),
        ],
    };
    let is_news = (is_ready || failure.is_some()) && conditions.is_news(READY, &ready);
    let notice = is_news.then_some(Notice { warning: !is_ready, what: ready });
    Write::status(deployment, status).map(|write| write.telling(notice))
}

fn number(count: usize) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}

/// Any host's step is progress, and so is a change of the spec, such as the end of a pause.
fn progress(
    pass: &Pass,
    deployment: &Metal3HostDeployment,
    members: &Members,
    old: &Metal3HostDeploymentStatus,
) -> Progress {
    let place = |it: &Member| {
        let reason = members::ready(it.machine).map(|ready| ready.reason.clone());
        (it.machine.uid(), reason, it.is_ready, it.state.stage == Stage::Available)
    };
    let places: Vec<_> = members.live.iter().chain(&members.leaving).map(place).collect();
    let mark = digest(&(deployment.metadata.generation, places));
    // Waiting out minReadySeconds is no stall.
    let is_seasoning = old.ready_replicas > old.available_replicas;
    let last = old.progress.clone().filter(|last| last.mark == mark);
    let due = deployment.spec.progress_deadline_seconds.unwrap_or(600) / 2;
    let is_fresh =
        |last: &Progress| conditions::time(pass.now).0.as_second() - last.time.0.as_second() <= due.into();
    last.filter(|last| !is_seasoning || is_fresh(last))
        .unwrap_or(Progress { time: conditions::time(pass.now), mark })
}

fn quote(member: &Member) -> Option<Problem> {
    let ready = members::ready(member.machine)?;
    let message = format!("Metal3Host {}: {}", member.machine.name_any(), text::clean(&ready.message, 760));
    Some(Problem::new(&ready.reason, message))
}

fn failure(members: &Members) -> Option<Problem> {
    let mut failed = members.live.iter().filter(|it| it.state.is_new && it.state.has_failed);
    let (first, more) = (quote(failed.next()?)?.message, failed.count());
    let others = if more > 0 { format!(" ({more} more have failed)") } else { String::new() };
    Some(match roll::is_halted(members.live.iter().map(|it| &it.state)) {
        true => {
            let remedy =
                "Correct the template, run `lcmctl rollout undo`, or delete that Metal3Host to try again";
            Problem::new("RolloutHalted", format!("the update has stopped at {first}{others}. {remedy}"))
        }
        false => {
            Problem::new("HostFailed", format!("{first}{others}. Delete that Metal3Host to have it replaced"))
        }
    })
}

/// What an operator should hear of first, if the deployment waits for more than its hosts' own steps.
fn cause(deployment: &Metal3HostDeployment, members: &Members) -> Option<Problem> {
    let reason = |it: &&Member| members::ready(it.machine).map_or("", |ready| &ready.reason).to_owned();
    let held = members.leaving.iter().filter(|it| reason(it) == "WipeLimit").count();
    if held > 0 {
        let remedy =
            format!("annotate this deployment with {}={}", keys::CONFIRM_WIPE, deployment.name_any());
        let message = format!(
            "{held} of its hosts are over the coordinator's --wipes-per-hour; to wipe all that this change removes, {remedy}"
        );
        return Some(Problem::new("WipeLimit", message));
    }
    if let Some(silence) = members.leaving.iter().chain(&members.live).find_map(|it| it.silence.as_ref()) {
        return Some(Problem::new(
            &silence.reason,
            format!("{}. Its hosts are neither replaced nor relied on", silence.message),
        ));
    }
    let starved = || members.live.iter().find(|it| it.state.stage == Stage::Starved);
    let unready = || members.live.iter().find(|it| !it.is_ready);
    let why = quote(members.leaving.first().or_else(starved).or_else(unready)?)?;
    let allowance = Bounds::of(replicas(deployment), deployment.spec.strategy.as_ref())
        .ok()
        .and_then(|it| it.unavailable);
    let is_blocked =
        members.leaving.is_empty() && members.has_old() && starved().is_some() && allowance == Some(0);
    let hint = if is_blocked { ". With no spare, an update needs maxUnavailable above 0" } else { "" };
    Some(Problem::new(&why.reason, format!("{}{hint}", why.message)))
}

fn revisions(members: &Members, history: &History, current: &str) -> Vec<RevisionStatus> {
    let shown = |written: &str| {
        let url = url::Url::parse(written).ok()?;
        Some(format!("{}{}", url.origin().ascii_serialization(), url.path()))
    };
    (history.0.iter())
        .map(|revision| RevisionStatus {
            revision: revision.number,
            current: revision.hash == current,
            image: shown(&revision.template.spec.image.url).unwrap_or_default(),
            replicas: number(members.count(&revision.hash)),
            change_cause: revision.cause.clone(),
        })
        .collect()
}
