//! `lcmctl compliance`.

use anyhow::Result;
use rackwright_api::compliance::{self, Compliance as State, Component};
use serde::Serialize;

use super::{
    machines,
    session::{Choice, Options, given},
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
    let session = options.open().await?;
    let (machines, kinds) =
        tokio::try_join!(session.find_machines(choice), session.types(Choice::default()))?;
    let kinds: Vec<types::View> = kinds.into_iter().map(Into::into).collect();
    let mut report = Report::default();
    for machine in machines.into_iter().map(machines::View::from) {
        let kind = kinds.iter().find(|kind| kind.name == machine.r#type);
        let installed: Vec<_> = machine.installed.iter().map(|it| (&*it.name, &*it.version)).collect();
        let has_drifted = |name: &str| machine.drift.iter().any(|it| it.name == name);
        let available = kind.map_or(&[][..], |kind| &kind.available);
        let components = compliance::components(&installed, &machine.desired, has_drifted, available);
        let summary = &mut report.summary;
        summary.machines += 1;
        *match compliance::overall(&components) {
            State::Current => &mut summary.current,
            State::Unknown => &mut summary.unknown,
            State::Outdated => &mut summary.outdated,
            State::Drifted => &mut summary.drifted,
        } += 1;
        report.items.extend(rows(&machine, components).filter(|row| !behind || row.state >= State::Outdated));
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

/// With one row for a Machine of which nothing is known.
fn rows(machine: &machines::View, mut components: Vec<Component>) -> impl Iterator<Item = Row> {
    if components.is_empty() {
        components.push(Component::default());
    }
    components.into_iter().map(|Component { name, installed, desired, newest, state }| Row {
        machine: machine.name.clone(),
        r#type: machine.r#type.clone(),
        package: given(name),
        installed,
        desired,
        newest,
        state,
    })
}
