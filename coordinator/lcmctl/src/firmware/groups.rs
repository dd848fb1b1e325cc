//! `lcmctl groups`.

use anyhow::Result;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use rackwright_api::{
    machine::Package,
    rpc::{
        common::{PackageVersion, RequestResult},
        machine_type::{
            AddMachineGroupRequest, AddMachineGroupResponse, MachineGroup, RemoveMachineGroupRequest,
            RemoveMachineGroupResponse, SetGroupPackagesRequest, SetGroupPackagesResponse,
        },
    },
};
use serde::Serialize;

use super::{
    machines::packages,
    session::{Choice, Options, Session, TYPES, accepted, name_of, parse_package, parse_selector},
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List groups, in the order in which they are tried
    List {
        /// By default those of every MachineType
        #[arg(value_name = "TYPE")]
        types: Vec<String>,
    },
    /// Add a group. Only the first that selects a Machine applies to it
    Add {
        #[command(flatten)]
        group: Group,
        #[arg(value_name = "PACKAGE=VERSION", value_parser = parse_package)]
        packages: Vec<PackageVersion>,
        /// Its Machines' labels, as with kubectl
        #[arg(short = 'l', long, value_parser = parse_selector, required_unless_present = "all")]
        selector: Option<LabelSelector>,
        /// Every Machine of the type
        #[arg(long, conflicts_with = "selector")]
        all: bool,
        /// Put it before the other groups
        #[arg(long)]
        first: bool,
    },
    /// Set the versions that a group should run
    Set {
        #[command(flatten)]
        group: Group,
        #[arg(value_name = "PACKAGE=VERSION", value_parser = parse_package, required = true)]
        packages: Vec<PackageVersion>,
    },
    /// Remove packages from a group
    Unset {
        #[command(flatten)]
        group: Group,
        #[arg(value_name = "PACKAGE", required = true)]
        packages: Vec<String>,
    },
    /// Remove a group
    Remove(Group),
}

#[derive(Clone, clap::Args)]
struct Group {
    /// A MachineType's name
    #[arg(value_name = "TYPE")]
    kind: String,
    /// The group's name
    #[arg(value_name = "GROUP")]
    name: String,
}

#[derive(Serialize)]
struct View {
    r#type: String,
    name: String,
    selector: LabelSelector,
    packages: Vec<Package>,
}

pub async fn run(Arguments { command, options }: Arguments) -> Result<()> {
    let session = options.open().await?;
    let namespace = session.namespace.clone();
    let (group, (result, reason)) = match command.unwrap_or(Command::List { types: Vec::new() }) {
        Command::List { types } => return list(&session, types).await,
        Command::Add { group, packages, selector, first, all: _ } => {
            let machine_selector = Some(selector.unwrap_or_default().into());
            let machine_group = Some(MachineGroup { name: group.name.clone(), machine_selector, packages });
            let request =
                AddMachineGroupRequest { name: group.kind.clone(), namespace, machine_group, first };
            let reply: AddMachineGroupResponse = session.call(TYPES, "AddMachineGroup", request).await?;
            (group, (reply.result(), reply.reason))
        }
        Command::Set { group, packages } => {
            (group.clone(), set(&session, group, packages, Vec::new()).await?)
        }
        Command::Unset { group, packages } => {
            (group.clone(), set(&session, group, Vec::new(), packages).await?)
        }
        Command::Remove(group) => {
            let Group { kind: name, name: group_name } = group.clone();
            let request = RemoveMachineGroupRequest { name, namespace, group_name };
            let reply: RemoveMachineGroupResponse =
                session.call(TYPES, "RemoveMachineGroup", request).await?;
            (group, (reply.result(), reply.reason))
        }
    };
    let Group { kind, name } = group;
    accepted(&kind, result, &reason)?;
    session
        .output
        .print(&serde_json::json!({"type": kind, "name": name}), || format!("machinetype/{kind}: done\n"))
}

async fn set(
    session: &Session,
    Group { kind: name, name: group_name }: Group,
    packages: Vec<PackageVersion>,
    remove: Vec<String>,
) -> Result<(RequestResult, String)> {
    let request =
        SetGroupPackagesRequest { name, namespace: session.namespace.clone(), group_name, packages, remove };
    let reply: SetGroupPackagesResponse = session.call(TYPES, "SetGroupPackages", request).await?;
    Ok((reply.result(), reply.reason))
}

async fn list(session: &Session, names: Vec<String>) -> Result<()> {
    let mut views = Vec::new();
    for kind in session.find_types(Choice { names, selector: None }).await? {
        views.extend(kind.spec.unwrap_or_default().machine_groups.into_iter().map(|group| View {
            r#type: name_of(&kind.object_meta).into(),
            name: group.name,
            selector: group.machine_selector.unwrap_or_default().into(),
            packages: packages(group.packages),
        }));
    }
    session.output.list(&views, ["TYPE", "GROUP", "SELECTOR", "PACKAGES"], |view| {
        let selector = match Selector::try_from(view.selector.clone()) {
            Ok(selector) if selector.selects_all() => "(all)".into(),
            Ok(selector) => selector.to_string(),
            Err(_) => "(invalid)".into(),
        };
        [view.r#type.clone(), view.name.clone(), selector, spell(&view.packages)]
    })
}

pub fn spell(packages: &[Package]) -> String {
    packages.iter().map(|it| format!("{}={}", it.name, it.version)).collect::<Vec<_>>().join(", ")
}
