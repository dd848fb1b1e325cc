//! `lcmctl rollout`, which makes and changes FirmwareRollouts as kubectl could.

mod report;
mod spec;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams},
};
use rackwright_api::{
    FirmwareRollout, condition, keys,
    rollout::{FirmwareRolloutStatus, Phase, Remark},
};
use rackwright_protocol::text;
use serde_json::{Value, json};

use super::wait::{TimedOut, Wait, count_bar, interruption, until};
use crate::{cluster::Cluster, deployment, output::Format};

const PROGRESSING: &str = "Progressing";
/// Its reasons for a spec with which a rollout gets nowhere.
const HOPELESS: [&str; 3] = ["NothingSelected", "InvalidWindow", "InvalidSelector"];
const A_DAY: Duration = Duration::from_secs(86_400);
/// For the coordinator to answer a dry run.
const PLANNING: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// By default that of the kubeconfig's context
    #[arg(short, long, global = true)]
    namespace: Option<String>,
    /// The format to print
    #[arg(short, long, global = true, value_enum, default_value = "table")]
    output: Format,
    #[command(flatten)]
    cluster: Cluster,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start a rollout
    Start {
        /// By default one is made up
        name: Option<String>,
        #[command(flatten)]
        spec: Box<spec::Flags>,
        #[command(flatten)]
        wait: Wait,
    },
    /// List the rollouts
    List,
    /// Show how far a rollout has got, what has failed and what waits
    Status(Target),
    /// Send no further package. A flash is never interrupted
    Pause(Target),
    /// Go on after a pause
    Resume(Target),
    /// Send no further package, for good
    Abort(Target),
    /// Try the failed servers again
    Retry(Target),
    #[command(flatten)]
    Deployment(deployment::Command),
}

#[derive(clap::Args)]
struct Target {
    name: String,
    #[command(flatten)]
    wait: Wait,
}

pub async fn run(Arguments { command, namespace, output, cluster }: Arguments) -> Result<()> {
    let client = cluster.connect().await?;
    let namespace = namespace.unwrap_or_else(|| client.default_namespace().into());
    let api = Api::<FirmwareRollout>::namespaced(client.clone(), &namespace);
    let (Target { name, wait }, goal, patch, deed) = match command.unwrap_or(Command::List) {
        Command::Deployment(command) => return deployment::run(command, client, &namespace, output).await,
        Command::List => {
            let all = api.list(&ListParams::default()).await.map_err(plain)?.items;
            return output.list(&all.into_iter().map(tidy).collect::<Vec<_>>(), report::HEADER, report::row);
        }
        Command::Start { name, spec, wait } => {
            let mut rollout = FirmwareRollout::new("", spec.into_spec()?);
            if rollout.spec.dry_run {
                return dry_run(&api, rollout, wait.limit(PLANNING).unwrap_or(PLANNING), output).await;
            }
            rollout.metadata.generate_name = name.is_none().then(|| "rollout-".into());
            rollout.metadata.name = name;
            let rollout = api.create(&PostParams::default(), &rollout).await.map_err(plain)?;
            return conclude(&api, rollout, Phase::Complete, wait, Some("started"), output).await;
        }
        Command::Status(target) => (target, Phase::Complete, Value::Null, None),
        Command::Pause(target) => (target, Phase::Paused, json!({"spec": {"paused": true}}), Some("paused")),
        Command::Resume(target) => {
            (target, Phase::Complete, json!({"spec": {"paused": false}}), Some("resumed"))
        }
        Command::Abort(target) => {
            (target, Phase::Aborted, json!({"spec": {"aborted": true}}), Some("aborted"))
        }
        Command::Retry(target) => (
            target,
            Phase::Complete,
            json!({"metadata": {"annotations": {keys::RETRY: "true"}}}),
            Some("retried"),
        ),
    };
    let mut rollout = api.get_opt(&name).await.map_err(plain)?.with_context(|| {
        format!("there is no FirmwareRollout {name} in namespace {namespace}; see `lcmctl rollout list`")
    })?;
    if deed.is_some() {
        ensure!(
            goal != Phase::Complete || !rollout.spec.aborted,
            "{name} is aborted for good; start another"
        );
        rollout = api.patch(&name, &PatchParams::default(), &Patch::Merge(patch)).await.map_err(plain)?;
    }
    conclude(&api, rollout, goal, wait, deed, output).await
}

/// Says what has been done, or else waits and shows how it has gone.
async fn conclude(
    api: &Api<FirmwareRollout>,
    mut rollout: FirmwareRollout,
    goal: Phase,
    wait: Wait,
    deed: Option<&str>,
    output: Format,
) -> Result<()> {
    let name = rollout.name_any();
    let Some(limit) = wait.limit(A_DAY) else {
        let rollout = tidy(rollout);
        let said = || {
            deed.map_or_else(|| report::status(&rollout), |deed| format!("firmwarerollout/{name}: {deed}\n"))
        };
        return output.print(&rollout, said);
    };
    let bar = count_bar(0);
    let has_ended = until(limit, async || {
        rollout = again(api, &rollout).await?;
        let Some(status) = current(&rollout) else { return Ok(false) };
        let ended = status.updated + status.failed;
        bar.set_length((ended + status.active + status.pending).into());
        bar.set_position(ended.into());
        bar.set_message(report::doing(status));
        Ok(verdict(status, goal).is_some())
    })
    .await;
    drop(bar);
    let has_ended = has_ended.with_context(|| format!("cannot follow {name}"))?;
    let rollout = tidy(rollout);
    let printed = output.print(&rollout, || report::status(&rollout));
    ensure!(has_ended, TimedOut(format!("see `lcmctl rollout status {name}`")));
    match current(&rollout).filter(|status| verdict(status, goal) == Some(false)) {
        Some(status) if is_hopeless(status) => {
            bail!("{name} cannot go on: {}; correct the FirmwareRollout, or abort it", report::doing(status))
        }
        Some(status) => match misnamed(status) {
            Some(one) => {
                bail!(
                    "{name} updated nothing; {}",
                    text::clean(&format!("{}: {}", one.machine, one.message), 1000)
                )
            }
            None => bail!("{name} is {:?}: {}", status.phase, report::doing(status)),
        },
        None => printed,
    }
}

/// Whether waiting has ended well, once it has ended.
fn verdict(status: &FirmwareRolloutStatus, goal: Phase) -> Option<bool> {
    match (goal, status.phase) {
        (Phase::Complete, Phase::Complete) => Some(status.failed == 0 && misnamed(status).is_none()),
        (Phase::Complete, _) if is_hopeless(status) => Some(false),
        (Phase::Complete, Phase::Halted | Phase::Aborted | Phase::DryRun) => Some(false),
        (Phase::Complete, _) | (_, Phase::Progressing) => None,
        (Phase::Aborted, _) => (status.active == 0).then_some(true),
        _ => Some(true),
    }
}

fn is_hopeless(status: &FirmwareRolloutStatus) -> bool {
    status.phase != Phase::Aborted
        && condition(&status.conditions, PROGRESSING).is_some_and(|said| HOPELESS.contains(&&*said.reason))
}

/// A Machine without the component, if that is all that has come of the rollout.
fn misnamed(status: &FirmwareRolloutStatus) -> Option<&Remark> {
    let did_nothing = status.phase == Phase::Complete && status.updated + status.failed == 0;
    status.held.iter().find(|one| did_nothing && one.reason == "UnknownComponent")
}

/// The status, if it has taken in the latest change.
fn current(rollout: &FirmwareRollout) -> Option<&FirmwareRolloutStatus> {
    let status = rollout.status.as_ref()?;
    let progress = rollout.annotations().get(keys::PROGRESS).and_then(|json| serde_json::from_str(json).ok());
    let progress: Value = progress.unwrap_or_default();
    // A retry changes no generation. It clears the progress first, and the status follows.
    let is_before_retry = match status.phase {
        _ if rollout.annotations().contains_key(keys::RETRY) => true,
        Phase::Halted => progress["failures"].as_object().is_some_and(|failures| failures.is_empty()),
        Phase::Complete => progress.get("completed").is_some_and(Value::is_null),
        _ => false,
    };
    let seen = condition(&status.conditions, PROGRESSING)?.observed_generation;
    (seen == rollout.metadata.generation && !is_before_retry).then_some(status)
}

async fn dry_run(
    api: &Api<FirmwareRollout>,
    mut rollout: FirmwareRollout,
    limit: Duration,
    output: Format,
) -> Result<()> {
    let interrupted = interruption()?;
    (rollout.metadata.name, rollout.metadata.generate_name) = (None, Some("dry-run-".into()));
    let mut rollout = api.create(&PostParams::default(), &rollout).await.map_err(plain)?;
    let name = rollout.name_any();
    let planning = until(limit, async || {
        rollout = again(api, &rollout).await?;
        Ok(current(&rollout).is_some())
    });
    let is_planned = tokio::select! {
        is_planned = planning => is_planned,
        error = interrupted => Err(error),
    };
    let deleted =
        tokio::time::timeout(Duration::from_secs(30), api.delete(&name, &DeleteParams::default())).await;
    let deleted = deleted.map_err(Into::into).and_then(|deleted| deleted.map_err(plain));
    let deleted =
        deleted.with_context(|| format!("the dry run is left behind; delete the FirmwareRollout {name}"));
    let printed = is_planned.and_then(|_| {
        let status = current(&rollout)
            .ok_or_else(|| TimedOut("the coordinator made no plan; is it running?".into()))?;
        output.print(status, || report::plan(status))
    });
    deleted.and(printed)
}

async fn again(api: &Api<FirmwareRollout>, rollout: &FirmwareRollout) -> Result<FirmwareRollout> {
    let now = api.get_opt(&rollout.name_any()).await?;
    now.filter(|now| now.uid() == rollout.uid()).context("it has been deleted")
}

fn tidy(mut rollout: FirmwareRollout) -> FirmwareRollout {
    rollout.metadata.managed_fields = None;
    rollout
}

/// The API server's own words, without kube's dump of the whole answer.
fn plain(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow::Error::msg(text::clean(&status.message, 1000)),
        other => anyhow::Error::new(other).context("cannot use the Kubernetes API"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(phase: &str, seen: i64, annotations: Value) -> Option<bool> {
        let said = json!({"type": PROGRESSING, "status": "False", "reason": "R", "message": "",
            "observedGeneration": seen, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        let rollout = json!({"metadata": {"generation": 2, "annotations": annotations}, "spec": {"selector": {}},
            "status": {"phase": phase, "failed": 1, "conditions": [said]}});
        verdict(current(&serde_json::from_value(rollout).unwrap())?, Phase::Complete)
    }

    #[test]
    fn a_rollout_that_cannot_do_what_was_asked_fails_the_wait() {
        for (phase, reason, updated, held, expected) in [
            ("Progressing", "NothingSelected", 0, "", Some(false)),
            ("Progressing", "InvalidWindow", 0, "", Some(false)),
            ("Progressing", "InvalidSelector", 0, "", Some(false)),
            ("Progressing", "AwaitingWindow", 0, "UnknownComponent", None),
            ("Complete", "Complete", 0, "UnknownComponent", Some(false)),
            ("Complete", "Complete", 1, "UnknownComponent", Some(true)),
            ("Complete", "Complete", 0, "OtherVersionDesired", Some(true)),
        ] {
            let said = json!({"type": PROGRESSING, "status": "False", "reason": reason, "message": "",
                "lastTransitionTime": "2026-01-01T00:00:00Z"});
            let status = json!({"phase": phase, "updated": updated, "conditions": [said],
                "held": [{"machine": "m", "reason": held, "message": ""}]});
            let status = serde_json::from_value(status).unwrap();
            assert_eq!(verdict(&status, Phase::Complete), expected, "{reason} {held}");
        }
    }

    #[test]
    fn a_status_from_before_a_change_or_a_retry_ends_no_wait() {
        let progress = |failures, completed| json!({keys::PROGRESS: json!({"failures": failures, "completed": completed}).to_string()});
        let failed = progress(json!({"m": {}}), json!(9));
        for phase in ["Halted", "Complete"] {
            assert_eq!(judge(phase, 2, failed.clone()), Some(false));
            assert_eq!(judge(phase, 1, failed.clone()), None);
            assert_eq!(judge(phase, 2, json!({keys::RETRY: "true"})), None);
            assert_eq!(judge(phase, 2, progress(json!({}), Value::Null)), None);
        }
    }
}
