//! What the commands share that call the RPC services.

use anyhow::{Result, bail, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use prost::Message;
use rackwright_api::{
    rpc::{
        common::{PackageVersion, RequestResult},
        machine::{ListMachinesRequest, ListMachinesResponse, Machine},
        machine_type::{ListMachineTypesRequest, ListMachineTypesResponse, MachineType},
        meta::{ObjectMeta, Timestamp},
    },
    selector,
};
use rackwright_protocol::text;

use crate::{
    api::{self, Api},
    output::Format,
};

pub const MACHINES: &str = "machine.v1alpha1.MachineService";
pub const TYPES: &str = "machinetype.v1alpha1.MachineTypeService";
pub const STORAGE: &str = "common.v1alpha1.FirmwareStorageService";

#[derive(clap::Args)]
pub struct Options {
    /// By default that of the kubeconfig's context, or else default
    #[arg(short, long, global = true)]
    namespace: Option<String>,
    /// The format to print
    #[arg(short, long, global = true, value_enum, default_value = "table")]
    output: Format,
    #[command(flatten)]
    api: api::Arguments,
}

/// Some objects, or with neither field all.
#[derive(Clone, Default, clap::Args)]
pub struct Choice {
    #[arg(value_name = "NAME", conflicts_with = "selector")]
    pub names: Vec<String>,
    /// Choose by labels, as with kubectl
    #[arg(short = 'l', long, value_parser = parse_selector)]
    pub selector: Option<LabelSelector>,
}

pub struct Session {
    pub api: Api,
    pub namespace: String,
    pub output: Format,
}

impl Options {
    pub async fn open(self) -> Result<Session> {
        let namespace =
            self.namespace.or_else(|| self.api.cluster.namespace()).unwrap_or_else(|| "default".into());
        Ok(Session { api: Api::connect(self.api).await?, namespace, output: self.output })
    }
}

impl Session {
    pub async fn call<T: Message + Default>(
        &self,
        service: &str,
        method: &str,
        request: impl Message,
    ) -> Result<T> {
        self.api.call(&format!("/{service}/{method}"), request).await
    }

    /// Names that no Machine has are passed over.
    pub async fn machines(&self, Choice { names, selector }: Choice) -> Result<Vec<Machine>> {
        let (namespace, label_selector) = (self.namespace.clone(), selector.map(Into::into));
        let request = ListMachinesRequest { namespace, label_selector, names, ..Default::default() };
        Ok(self.call::<ListMachinesResponse>(MACHINES, "ListMachines", request).await?.machines)
    }

    pub async fn types(&self, Choice { names, selector }: Choice) -> Result<Vec<MachineType>> {
        let (namespace, label_selector) = (self.namespace.clone(), selector.map(Into::into));
        let request = ListMachineTypesRequest { namespace, label_selector, names, ..Default::default() };
        Ok(self.call::<ListMachineTypesResponse>(TYPES, "ListMachineTypes", request).await?.machine_types)
    }

    /// Every name must be a Machine's.
    pub async fn find_machines(&self, choice: Choice) -> Result<Vec<Machine>> {
        let found = self.machines(choice.clone()).await?;
        let is_missing = |name: &&String| found.iter().all(|it| name_of(&it.object_meta) != *name);
        match choice.names.iter().find(is_missing) {
            Some(name) => {
                bail!("there is no Machine {name} in namespace {}; see `lcmctl machines`", self.namespace)
            }
            None => Ok(found),
        }
    }

    pub async fn find_types(&self, choice: Choice) -> Result<Vec<MachineType>> {
        let found = self.types(choice.clone()).await?;
        let is_missing = |name: &&String| found.iter().all(|it| name_of(&it.object_meta) != *name);
        match choice.names.iter().find(is_missing) {
            Some(name) => {
                bail!("there is no MachineType {name} in namespace {}; see `lcmctl types`", self.namespace)
            }
            None => Ok(found),
        }
    }
}

/// Fails with the reason, unless an edit has been made.
pub fn accepted(name: &str, result: RequestResult, reason: &str) -> Result<()> {
    ensure!(result == RequestResult::Success, "{name}: {}", text::clean(reason, 1000));
    Ok(())
}

/// An unset shell variable must not select the whole fleet.
pub fn parse_selector(text: &str) -> Result<LabelSelector, String> {
    if text.trim().is_empty() { Err("it is empty".into()) } else { selector::parse(text) }
}

pub fn parse_package(text: &str) -> Result<PackageVersion, String> {
    let (name, version) = text.split_once('=').ok_or("write PACKAGE=VERSION, such as bios=2.19.1")?;
    Ok(PackageVersion { name: name.into(), version: version.into() })
}

pub fn name_of(meta: &Option<ObjectMeta>) -> &str {
    meta.as_ref().map_or("", |meta| &meta.name)
}

pub fn time(at: Option<Timestamp>) -> Option<String> {
    Some(text::time(at?.seconds.try_into().ok()?))
}

pub fn given(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}
