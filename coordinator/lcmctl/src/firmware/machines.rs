//! `lcmctl machines`.

use std::collections::BTreeMap;

use anyhow::Result;
use rackwright_api::{
    keys,
    machine::Package,
    rpc::{
        common::{PackageVersion, ScanResult},
        machine::{
            Machine, RemovePackageVersionRequest, RemovePackageVersionResponse, SetPackageVersionRequest,
            SetPackageVersionResponse,
        },
    },
};
use rackwright_protocol::firmware::{BIOS, BMC};
use serde::Serialize;

use super::session::{Choice, MACHINES, Options, accepted, given, parse_package, time};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Give a Machine a desired version of its own, which overrides its group's
    Set {
        machine: String,
        #[arg(value_name = "PACKAGE=VERSION", value_parser = parse_package)]
        package: PackageVersion,
    },
    /// Remove a Machine's own desired version
    Unset { machine: String, package: String },
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    pub name: String,
    pub r#type: String,
    pub group: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub claimed: bool,
    pub installed: Vec<Package>,
    pub desired: Vec<Package>,
    /// Those of the desired that are its own.
    pub own: Vec<Package>,
    pub drift: Vec<Package>,
    pub last_scan_time: Option<String>,
    pub scan_failure: Option<String>,
    pub conditions: BTreeMap<String, Condition>,
}

#[derive(Serialize)]
pub struct Condition {
    pub status: String,
    pub reason: String,
    pub message: String,
}

impl From<Machine> for View {
    fn from(Machine { object_meta, spec, status, .. }: Machine) -> Self {
        let (meta, spec) = (object_meta.unwrap_or_default(), spec.unwrap_or_default());
        let status = status.unwrap_or_default();
        let has_failed = status.last_scan_result() == ScanResult::Failure;
        let conditions = status.conditions.into_iter();
        Self {
            name: meta.name,
            r#type: spec.machine_type_ref.unwrap_or_default().name,
            group: given(status.machine_group),
            labels: meta.labels,
            claimed: status.claimed,
            installed: packages(status.installed_packages),
            desired: packages(status.desired_packages),
            own: packages(spec.packages),
            drift: packages(status.drift),
            last_scan_time: time(status.last_scan_time),
            scan_failure: has_failed.then_some(status.message),
            conditions: conditions
                .map(|it| {
                    (it.r#type, Condition { status: it.status, reason: it.reason, message: it.message })
                })
                .collect(),
        }
    }
}

impl View {
    /// Like devices may run several.
    pub fn versions(&self, package: &str) -> Vec<&str> {
        self.installed.iter().filter(|it| it.name == package).map(|it| it.version.as_str()).collect()
    }

    fn row(&self) -> [String; 9] {
        let reason = |kind: &str| self.conditions.get(kind).map(|it| it.reason.clone()).unwrap_or_default();
        [
            self.name.clone(),
            self.labels.get(keys::RACK).cloned().unwrap_or_default(),
            self.r#type.clone(),
            self.group.clone().unwrap_or_default(),
            self.versions(BIOS).join(", "),
            self.versions(BMC).join(", "),
            reason("UpToDate"),
            reason("Installing"),
            self.last_scan_time.clone().unwrap_or_default(),
        ]
    }
}

pub fn packages(packages: Vec<PackageVersion>) -> Vec<Package> {
    packages.into_iter().map(Into::into).collect()
}

pub async fn run(Arguments { command, choice, options }: Arguments) -> Result<()> {
    let session = options.open().await?;
    let namespace = session.namespace.clone();
    let (name, result, reason) = match command {
        None => {
            let views: Vec<View> = session.find_machines(choice).await?.into_iter().map(Into::into).collect();
            let header = ["NAME", "RACK", "TYPE", "GROUP", "BIOS", "BMC", "FIRMWARE", "INSTALL", "SCANNED"];
            return session.output.list(&views, header, View::row);
        }
        Some(Command::Set { machine, package }) => {
            let (name, package) = (machine.clone(), Some(package));
            let request = SetPackageVersionRequest { name, namespace, package, or_add: true };
            let reply: SetPackageVersionResponse =
                session.call(MACHINES, "SetPackageVersion", request).await?;
            (machine, reply.result(), reply.reason)
        }
        Some(Command::Unset { machine, package }) => {
            let request =
                RemovePackageVersionRequest { name: machine.clone(), namespace, package_name: package };
            let reply: RemovePackageVersionResponse =
                session.call(MACHINES, "RemovePackageVersion", request).await?;
            (machine, reply.result(), reply.reason)
        }
    };
    accepted(&name, result, &reason)?;
    session.output.print(&serde_json::json!({"name": name}), || format!("machine/{name}: done\n"))
}
