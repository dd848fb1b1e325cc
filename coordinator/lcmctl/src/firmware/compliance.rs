//! `lcmctl compliance`.

use std::collections::BTreeSet;

use anyhow::Result;
use rackwright_api::machine::AvailablePackage;
use rackwright_protocol::version;
use serde::Serialize;

use super::{
    machines,
    session::{Choice, Options},
    types,
};
use crate::output::table;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    /// List only what is Drifted or Outdated
    #[arg(long)]
    behind: bool,
    #[command(flatten)]
    options: Options,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
enum State {
    Current,
    /// There is no version to go by, or none to compare it with.
    Unknown,
    /// A newer version exists.
    Outdated,
    /// The desired version does not run.
    Drifted,
}

#[derive(Serialize)]
struct Row {
    machine: String,
    r#type: String,
    /// None for a Machine of which nothing is known.
    package: Option<String>,
    installed: Vec<String>,
    desired: Option<String>,
    newest: Option<String>,
    state: State,
}

/// Of Machines.
#[derive(Default, Serialize)]
struct Summary {
    machines: usize,
    current: usize,
    outdated: usize,
    drifted: usize,
    unknown: usize,
}

#[derive(Default, Serialize)]
struct Report {
    items: Vec<Row>,
    summary: Summary,
}

pub async fn run(Arguments { choice, behind, options }: Arguments) -> Result<()> {
    let session = options.open()?;
    let (machines, kinds) =
        tokio::try_join!(session.find_machines(choice), session.types(Choice::default()))?;
    let kinds: Vec<types::View> = kinds.into_iter().map(Into::into).collect();
    let mut report = Report::default();
    for machine in machines.into_iter().map(machines::View::from) {
        let kind = kinds.iter().find(|kind| kind.name == machine.r#type);
        let rows = rows(&machine, kind.map_or(&[], |kind| &kind.available));
        let summary = &mut report.summary;
        summary.machines += 1;
        *match overall(&rows) {
            State::Current => &mut summary.current,
            State::Unknown => &mut summary.unknown,
            State::Outdated => &mut summary.outdated,
            State::Drifted => &mut summary.drifted,
        } += 1;
        report.items.extend(rows.into_iter().filter(|row| !behind || row.state >= State::Outdated));
    }
    session.output.print(&report, || {
        let cells = report.items.iter().map(|row| {
            let [package, desired, newest] =
                [&row.package, &row.desired, &row.newest].map(|cell| cell.clone().unwrap_or_default());
            let state = format!("{:?}", row.state);
            [row.machine.clone(), row.r#type.clone(), package, row.installed.join(", "), desired, newest, state]
        });
        let Summary { machines, current, outdated, drifted, unknown } = report.summary;
        format!(
            "{}\nMachines: {machines} ({current} current, {outdated} outdated, {drifted} drifted, {unknown} unknown)\n",
            table(["MACHINE", "TYPE", "PACKAGE", "INSTALLED", "DESIRED", "NEWEST", "STATE"], cells)
        )
    })
}

fn rows(machine: &machines::View, available: &[AvailablePackage]) -> Vec<Row> {
    let row = |package: Option<&str>| {
        let name = package.unwrap_or_default();
        let installed: Vec<&str> = machine.versions(name).into_iter().filter(|it| !it.is_empty()).collect();
        let desired = machine.desired.iter().find(|it| it.name == name).map(|it| it.version.clone());
        let newest = available.iter().find(|it| it.name == name).and_then(|it| it.versions.first().cloned());
        let lags = |newest: &String| installed.iter().any(|runs| !version::reaches(runs, newest));
        let state = if machine.drift.iter().any(|it| it.name == name) {
            State::Drifted
        } else if newest.as_ref().is_some_and(lags) {
            State::Outdated
        } else if installed.is_empty() || (desired.is_none() && newest.is_none()) {
            State::Unknown
        } else {
            State::Current
        };
        let (package, installed) = (package.map(Into::into), installed.into_iter().map(Into::into).collect());
        Row {
            machine: machine.name.clone(),
            r#type: machine.r#type.clone(),
            package,
            installed,
            desired,
            newest,
            state,
        }
    };
    let names: BTreeSet<&str> =
        machine.installed.iter().chain(&machine.desired).map(|it| it.name.as_str()).collect();
    if names.is_empty() { vec![row(None)] } else { names.into_iter().map(Some).map(row).collect() }
}

/// The worst among the components for which a version is desired or on offer.
fn overall(rows: &[Row]) -> State {
    let judged = rows.iter().filter(|row| row.desired.is_some() || row.newest.is_some());
    judged.map(|row| row.state).max().unwrap_or(State::Unknown)
}

#[cfg(test)]
mod tests {
    use rackwright_api::machine::Package;

    use super::{State::*, *};

    fn judge(installed: &[&str], desired: Option<&str>, drifts: bool, newest: Option<&str>) -> State {
        let bios = |version: &str| Package { name: "bios".into(), version: version.into() };
        let stranger = Package { name: "cpld".into(), version: "1".into() };
        let machine = machines::View {
            installed: installed.iter().copied().map(bios).chain([stranger]).collect(),
            desired: desired.map(bios).into_iter().collect(),
            drift: desired.filter(|_| drifts).map(bios).into_iter().collect(),
            ..Default::default()
        };
        let versions = newest.into_iter().map(Into::into).collect();
        overall(&rows(&machine, &[AvailablePackage { name: "bios".into(), versions }]))
    }

    #[test]
    fn a_machine_is_current_only_where_that_is_known() {
        assert_eq!(judge(&["2.72 Sep 04 2022"], None, false, Some("2.72")), Current);
        assert_eq!(judge(&["2.10"], None, false, Some("2.9")), Current);
        assert_eq!(judge(&["2.9"], Some("2.9"), false, None), Current);
        assert_eq!(judge(&["2.9"], Some("2.9"), false, Some("2.10")), Outdated);
        assert_eq!(judge(&["2.10", "2.9"], None, false, Some("2.10")), Outdated);
        assert_eq!(judge(&["2.10"], Some("2.9"), true, Some("2.10")), Drifted);
        assert_eq!(judge(&["2.9"], None, false, None), Unknown);
        assert_eq!(judge(&[""], None, false, Some("2.10")), Unknown);
        assert_eq!(judge(&[], Some("2.9"), false, None), Unknown);
    }
}
