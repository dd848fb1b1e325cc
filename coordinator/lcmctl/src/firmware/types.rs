//! `lcmctl types`.

use anyhow::Result;
use rackwright_api::{
    machine::AvailablePackage,
    rpc::{common::ScanResult, machine_type::MachineType},
};
use serde::Serialize;

use super::session::{Choice, Options, time};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    options: Options,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    pub name: String,
    pub manufacturer: String,
    pub r#type: String,
    pub groups: Vec<String>,
    pub available: Vec<AvailablePackage>,
    pub last_scan_time: Option<String>,
    pub scan_failure: Option<String>,
}

impl From<MachineType> for View {
    fn from(MachineType { object_meta, spec, status, .. }: MachineType) -> Self {
        let (spec, status) = (spec.unwrap_or_default(), status.unwrap_or_default());
        let has_failed = status.last_scan_result() == ScanResult::Failure;
        let available = status.available_packages.into_iter();
        Self {
            name: object_meta.unwrap_or_default().name,
            manufacturer: spec.manufacturer,
            r#type: spec.r#type,
            groups: spec.machine_groups.into_iter().map(|group| group.name).collect(),
            available: available
                .map(|it| AvailablePackage { name: it.name, versions: it.versions })
                .collect(),
            last_scan_time: time(status.last_scan_time),
            scan_failure: has_failed.then_some(status.message),
        }
    }
}

pub async fn run(Arguments { choice, options }: Arguments) -> Result<()> {
    let session = options.open().await?;
    let views: Vec<View> = session.find_types(choice).await?.into_iter().map(Into::into).collect();
    session.output.list(&views, ["NAME", "MANUFACTURER", "TYPE", "GROUPS", "SCANNED", "NEWEST"], |view| {
        let newest =
            view.available.iter().filter_map(|it| Some(format!("{}={}", it.name, it.versions.first()?)));
        [
            view.name.clone(),
            view.manufacturer.clone(),
            view.r#type.clone(),
            view.groups.join(","),
            view.scan_failure
                .as_ref()
                .map_or(view.last_scan_time.clone().unwrap_or_default(), |_| "Failed".into()),
            newest.collect::<Vec<_>>().join(", "),
        ]
    })
}
