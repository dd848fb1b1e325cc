//! `lcmctl rollout history` and `undo`, for Metal3HostDeployments. They need no access to Secrets.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use kube::{
    Api, Client, ResourceExt,
    api::{Patch, PatchParams},
    runtime::wait::await_condition,
};
use rackwright_api::{Metal3HostDeployment, demand::RevisionStatus, keys};
use serde_json::json;

use crate::output::Format;

/// For the coordinator to answer.
const PATIENCE: Duration = Duration::from_secs(60);
const KINDS: [&str; 4] = ["metal3hostdeployment", "metal3hostdeployments", "m3hd", "deployment"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the templates that a Metal3HostDeployment has kept
    History {
        /// NAME or m3hd/NAME
        name: String,
    },
    /// Take a Metal3HostDeployment back to an earlier template, which replaces the hosts that have another
    Undo {
        /// NAME or m3hd/NAME
        name: String,
        /// By default, and with 0, the one before the current
        #[arg(long, value_name = "NUMBER", default_value_t = 0, hide_default_value = true)]
        to_revision: i64,
    },
}

pub async fn run(command: Command, client: Client, namespace: &str, output: Format) -> Result<()> {
    let api = Api::<Metal3HostDeployment>::namespaced(client, namespace);
    let (Command::History { name } | Command::Undo { name, .. }) = &command;
    let is_ours =
        |kind: &str| KINDS.contains(&kind.trim_end_matches(".rackwright.dev").to_ascii_lowercase().as_str());
    let name = name.split_once('/').filter(|(kind, _)| is_ours(kind)).map_or(name.as_str(), |(_, name)| name);
    let missing = || {
        format!("there is no Metal3HostDeployment {name} in namespace {namespace}; see `kubectl get m3hd`")
    };
    let found = match name.contains('/') {
        true => None,
        false => api.get_opt(name).await.context("cannot use the Kubernetes API")?,
    };
    let found = found.with_context(missing)?;
    let Command::Undo { to_revision, .. } = command else {
        return output.list(
            revisions(&found),
            ["REVISION", "CURRENT", "HOSTS", "IMAGE", "CHANGE-CAUSE"],
            row,
        );
    };

    // A template that has only just been applied is not in the status yet.
    let is_seen = |it: &Metal3HostDeployment| {
        it.status.as_ref().map(|status| status.observed_generation) == it.metadata.generation
    };
    let found = until(&api, name, is_seen).await.context("nothing was changed")?;
    let target = choose(revisions(&found), to_revision)?;
    if target.current {
        println!("{name} has the template of revision {} already", target.revision);
        return Ok(());
    }
    let patch = json!({"metadata": {"annotations": {keys::UNDO: target.revision.to_string()}}});
    api.patch(name, &PatchParams::default(), &Patch::Merge(patch))
        .await
        .context("cannot change the deployment")?;
    let pending = || format!("the request stands; to withdraw it, remove the annotation {}", keys::UNDO);
    let after =
        until(&api, name, |it| !it.annotations().contains_key(keys::UNDO)).await.with_context(pending)?;
    if after.spec.template == found.spec.template {
        bail!("revision {} has been dropped meanwhile; see `lcmctl rollout history {name}`", target.revision);
    }
    let paused =
        if after.spec.paused == Some(true) { "; it is paused, so no host is replaced yet" } else { "" };
    println!("{name} is back at the template of revision {}{paused}", target.revision);
    Ok(())
}

fn revisions(deployment: &Metal3HostDeployment) -> &[RevisionStatus] {
    deployment.status.as_ref().map_or(&[], |status| &status.revisions)
}

fn row(it: &RevisionStatus) -> [String; 5] {
    let (current, cause) = (if it.current { "yes" } else { "" }, it.change_cause.clone().unwrap_or_default());
    [it.revision.to_string(), current.into(), it.replicas.to_string(), it.image.clone(), cause]
}

fn choose(all: &[RevisionStatus], number: i64) -> Result<&RevisionStatus> {
    if number == 0 {
        let earlier = all.iter().rfind(|it| !it.current);
        return earlier.context("no earlier template is kept; spec.revisionHistoryLimit says how many are");
    }
    let kept = || all.iter().map(|it| it.revision.to_string()).collect::<Vec<_>>().join(", ");
    all.iter()
        .find(|it| it.revision == number)
        .with_context(|| format!("there is no revision {number}; these are kept: {}", kept()))
}

async fn until(
    api: &Api<Metal3HostDeployment>,
    name: &str,
    holds: impl Fn(&Metal3HostDeployment) -> bool,
) -> Result<Metal3HostDeployment> {
    let waiting =
        await_condition(api.clone(), name, |it: Option<&Metal3HostDeployment>| it.is_none_or(&holds));
    let ended =
        tokio::time::timeout(PATIENCE, waiting).await.ok().context("the coordinator does not answer")?;
    ended.context("cannot watch the deployment")?.with_context(|| format!("{name} has been deleted"))
}
