//! `lcmctl scan` and `lcmctl install`.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, ensure};
use clap::ArgGroup;
use rackwright_api::rpc::{
    common::{RequestResult, ScanResult},
    machine::{InstallRequest, InstallResponse, MachineStatus, ScanMachineRequest, ScanMachineResponse},
    machine_type::{ScanRequest, ScanResponse},
};
use rackwright_protocol::text;
use serde::Serialize;

use super::{
    session::{Choice, MACHINES, Options, Session, TYPES, name_of},
    wait::{TimedOut, Wait, count_bar, until},
};

#[derive(clap::Args)]
#[command(group = ArgGroup::new("what").required(true).args(["names", "selector", "all", "types"]))]
pub struct Scan {
    #[command(flatten)]
    choice: Choice,
    /// Every Machine in the namespace
    #[arg(long)]
    all: bool,
    /// Read this MachineType's catalogues instead; may be repeated
    #[arg(long = "type", value_name = "TYPE")]
    types: Vec<String>,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
#[command(group = ArgGroup::new("what").required(true).args(["names", "selector"]))]
pub struct Install {
    #[command(flatten)]
    choice: Choice,
    /// Consent to reboot claimed hosts outside their maintenance windows
    #[arg(long)]
    allow_reboot: bool,
    /// Call installs off instead, as far as their packages have not been sent
    #[arg(long, conflicts_with = "allow_reboot")]
    cancel: bool,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Scan,
    ScanType,
    Install { allow_reboot: bool },
    Cancel,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Unfinished,
    Good,
    Bad,
}

/// Where one object's job stands.
#[derive(Serialize)]
struct Standing {
    result: String,
    message: String,
    #[serde(skip)]
    stage: Stage,
}

#[derive(Serialize)]
struct Job {
    name: String,
    #[serde(flatten)]
    standing: Standing,
    /// The install's id, once that is known.
    #[serde(skip)]
    install: Option<String>,
}

fn standing(stage: Stage, result: &str, message: &str) -> Standing {
    Standing { stage, result: result.into(), message: message.into() }
}

pub async fn scan(Scan { choice, types, wait, options, all: _ }: Scan) -> Result<()> {
    let (session, limit) = (options.open().await?, wait.limit(Duration::from_secs(600)));
    if types.is_empty() {
        run(&session, Work::Scan, resolve(&session, choice).await?, limit).await
    } else {
        run(&session, Work::ScanType, types, limit).await
    }
}

pub async fn install(Install { choice, allow_reboot, cancel, wait, options }: Install) -> Result<()> {
    let session = options.open().await?;
    let work = if cancel { Work::Cancel } else { Work::Install { allow_reboot } };
    run(&session, work, resolve(&session, choice).await?, wait.limit(Duration::from_secs(2 * 3600))).await
}

async fn resolve(session: &Session, choice: Choice) -> Result<Vec<String>> {
    if !choice.names.is_empty() {
        return Ok(choice.names);
    }
    let machines = session.machines(choice).await?;
    ensure!(!machines.is_empty(), "that selects no Machine in namespace {}", session.namespace);
    Ok(machines.iter().map(|machine| name_of(&machine.object_meta).into()).collect())
}

async fn run(session: &Session, work: Work, names: Vec<String>, limit: Option<Duration>) -> Result<()> {
    let (bar, mut jobs) = (count_bar(names.len()), Vec::new());
    for name in names {
        let standing = match request(session, work, &name).await {
            Ok(standing) => standing,
            Err(error) if jobs.is_empty() => return Err(error),
            // What has been asked for by now must still be told.
            Err(error) => standing(Stage::Bad, "Error", &format!("{error:#}")),
        };
        jobs.push(Job { name, standing, install: None });
    }
    let mut waited = Ok(true);
    if let Some(limit) = limit {
        waited = until(limit, async || {
            look(session, work, &mut jobs).await?;
            let open: Vec<_> = jobs.iter().filter(|job| job.standing.stage == Stage::Unfinished).collect();
            bar.set_position((jobs.len() - open.len()) as u64);
            if let Some(Job { name, standing, .. }) = open.first() {
                bar.set_message(text::clean(
                    &format!("{name}: {} {}", standing.result, standing.message),
                    200,
                ));
            }
            Ok(open.is_empty())
        })
        .await;
    }
    drop(bar);
    let printed = session.output.list(&jobs, ["NAME", "RESULT", "MESSAGE"], |job| {
        [job.name.clone(), job.standing.result.clone(), job.standing.message.clone()]
    });
    let count = |stage| jobs.iter().filter(|job| job.standing.stage == stage).count();
    if let Some(Job { name, standing, .. }) = jobs.iter().find(|job| job.standing.stage == Stage::Bad) {
        let why = text::clean(&format!("{}: {}", standing.result, standing.message), 1000);
        anyhow::bail!("{} of {} failed; {name}: {why}", count(Stage::Bad), jobs.len());
    }
    ensure!(waited?, TimedOut(format!("{} of {} go on", count(Stage::Unfinished), jobs.len())));
    printed
}

async fn request(session: &Session, work: Work, name: &str) -> Result<Standing> {
    let (name, namespace) = (name.to_owned(), session.namespace.clone());
    let (result, reason) = match work {
        Work::Scan => {
            let request = ScanMachineRequest { name, namespace };
            let reply: ScanMachineResponse = session.call(MACHINES, "ScanMachine", request).await?;
            (reply.result(), reply.reason)
        }
        Work::ScanType => {
            let reply: ScanResponse = session.call(TYPES, "Scan", ScanRequest { name, namespace }).await?;
            (reply.result(), reply.reason)
        }
        Work::Install { .. } | Work::Cancel => {
            let (allow_reboot, cancel) = (work == Work::Install { allow_reboot: true }, work == Work::Cancel);
            let request = InstallRequest { name, namespace, allow_reboot, cancel };
            let reply: InstallResponse = session.call(MACHINES, "Install", request).await?;
            (reply.result(), reply.reason)
        }
    };
    Ok(match result {
        RequestResult::Success if work == Work::Cancel && !reason.is_empty() => {
            standing(Stage::Good, "NothingToDo", &reason)
        }
        RequestResult::Success => standing(Stage::Unfinished, "Requested", ""),
        RequestResult::Scheduled => standing(Stage::Unfinished, "AlreadyRequested", ""),
        RequestResult::Failure | RequestResult::Unspecified => standing(Stage::Bad, "Refused", &reason),
    })
}

/// Brings the unfinished jobs up to date.
async fn look(session: &Session, work: Work, jobs: &mut [Job]) -> Result<()> {
    let open: Vec<&mut Job> = jobs.iter_mut().filter(|job| job.standing.stage == Stage::Unfinished).collect();
    if open.is_empty() {
        return Ok(());
    }
    let choice = Choice { names: open.iter().map(|job| job.name.clone()).collect(), selector: None };
    let gone = || standing(Stage::Bad, "Deleted", "it no longer exists");
    if work == Work::ScanType {
        let kinds = session.types(choice).await?;
        for job in open {
            let status = kinds
                .iter()
                .find(|it| name_of(&it.object_meta) == job.name)
                .and_then(|it| it.status.as_ref());
            job.standing =
                status.map_or_else(gone, |it| scanned(it.scanning, it.last_scan_result(), &it.message));
        }
        return Ok(());
    }
    let machines = session.machines(choice).await?;
    let statuses: BTreeMap<_, _> =
        machines.iter().filter_map(|it| Some((name_of(&it.object_meta), it.status.as_ref()?))).collect();
    for job in open {
        job.standing = match (statuses.get(job.name.as_str()), work) {
            (None, _) => gone(),
            (Some(it), Work::Scan) => scanned(it.scanning, it.last_scan_result(), &it.message),
            (Some(it), _) => installed(it, &mut job.install, work == Work::Cancel),
        };
    }
    Ok(())
}

fn scanned(is_running: bool, result: ScanResult, message: &str) -> Standing {
    match result {
        _ if is_running => standing(Stage::Unfinished, "Scanning", ""),
        ScanResult::Success => standing(Stage::Good, "Succeeded", ""),
        _ => standing(Stage::Bad, "Failed", message),
    }
}

fn installed(status: &MachineStatus, ours: &mut Option<String>, is_called_off: bool) -> Standing {
    if !status.install.is_empty() && *ours.get_or_insert_with(|| status.install.clone()) != status.install {
        return standing(
            Stage::Bad,
            "Superseded",
            "it ended unseen and another has begun; see the Machine's Events",
        );
    }
    let Some(condition) = status.conditions.iter().find(|condition| condition.r#type == "Installing") else {
        return match (status.installing, is_called_off) {
            (true, _) => standing(Stage::Unfinished, "Requested", ""),
            (false, true) => standing(Stage::Good, "Cancelled", ""),
            (false, false) => standing(Stage::Bad, "Cancelled", "the request was withdrawn"),
        };
    };
    let stage = match condition.reason.as_str() {
        // The condition is still that of an earlier install.
        _ if status.installing && condition.status != "True" => {
            return standing(Stage::Unfinished, "Requested", "");
        }
        _ if status.installing => Stage::Unfinished,
        "Succeeded" | "NothingToDo" => Stage::Good,
        "Cancelled" if is_called_off => Stage::Good,
        _ => Stage::Bad,
    };
    standing(stage, &condition.reason, &condition.message)
}

#[cfg(test)]
mod tests {
    use rackwright_api::rpc::common::Condition;

    use super::{Stage::*, *};

    fn status(installing: bool, install: &str, reason: &str) -> MachineStatus {
        let status = if reason == "Flashing" { "True" } else { "False" }.into();
        let condition =
            Condition { r#type: "Installing".into(), status, reason: reason.into(), ..Default::default() };
        MachineStatus {
            installing,
            install: install.into(),
            conditions: vec![condition],
            ..Default::default()
        }
    }

    #[test]
    fn neither_an_earlier_nor_a_later_install_passes_for_the_one_that_was_asked_for() {
        let mut ours = None;
        let mut see =
            |installing, id, reason| installed(&status(installing, id, reason), &mut ours, false).stage;
        assert_eq!(see(true, "", "Succeeded"), Unfinished);
        assert_eq!(see(true, "2", "Succeeded"), Unfinished);
        assert_eq!(see(true, "2", "Flashing"), Unfinished);
        assert_eq!(see(false, "2", "Succeeded"), Good);
        assert_eq!(see(false, "2", "Rejected"), Bad);
        assert_eq!(see(false, "2", "Cancelled"), Bad);
        assert_eq!(see(false, "3", "Succeeded"), Bad);
        assert_eq!(installed(&status(false, "2", "Cancelled"), &mut None, true).stage, Good);
    }
}
