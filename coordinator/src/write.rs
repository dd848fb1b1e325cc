//! A change to Kubernetes, as decided. All but a creation are conditional on the version that the
//! decision saw, so a decision from a stale cache loses.

use k8s_openapi::api::core::v1::Secret;
use rackwright_api::{
    AddressClaim, AddressPool, BareMetalHost, BaseboardManagement, BmcJob, BmcTask, Cluster, Data,
    DataTemplate, FirmwareCatalog, FirmwarePackage, FirmwareRollout, Hardware, Inventory, Machine,
    MachineType, Metal3Host, Metal3HostDeployment, Oob, Rack,
};
use rackwright_protocol::report::Problem;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Write {
    pub object: Object,
    pub verb: Verb,
    /// Logged and recorded as an Event once the write is done.
    pub notice: Option<Notice>,
}

#[derive(Clone, Debug)]
pub enum Object {
    Rack(Box<Rack>),
    Oob(Box<Oob>),
    Host(Box<BareMetalHost>),
    Pool(Box<AddressPool>),
    Board(Box<BaseboardManagement>),
    Job(Box<BmcJob>),
    Task(Box<BmcTask>),
    Machine(Box<Machine>),
    Type(Box<MachineType>),
    Catalog(Box<FirmwareCatalog>),
    Package(Box<FirmwarePackage>),
    Rollout(Box<FirmwareRollout>),
    Claim(Box<AddressClaim>),
    Hardware(Box<Hardware>),
    Inventory(Box<Inventory>),
    Cluster(Box<Cluster>),
    Demand(Box<Metal3Host>),
    Deployment(Box<Metal3HostDeployment>),
    Template(Box<DataTemplate>),
    Data(Box<Data>),
    Secret(Box<Secret>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verb {
    Create,
    Replace,
    ReplaceStatus,
    /// A JSON merge patch.
    Patch(Value),
    Delete,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub warning: bool,
    pub what: Problem,
}

impl Write {
    pub fn new(verb: Verb, object: impl Into<Object>) -> Self {
        Self { object: object.into(), verb, notice: None }
    }

    pub fn telling(self, notice: Option<Notice>) -> Self {
        Self { notice, ..self }
    }
}

impl Notice {
    pub fn normal(what: Problem) -> Self {
        Self { warning: false, what }
    }

    pub fn warning(what: Problem) -> Self {
        Self { warning: true, what }
    }
}

/// `finalizers` with ours added or removed, if that changes them.
pub fn finalizers(finalizers: &[String], keep: bool) -> Option<Vec<String>> {
    let ours = rackwright_api::keys::FINALIZER;
    let others = finalizers.iter().filter(|finalizer| *finalizer != ours).cloned();
    (finalizers.iter().any(|finalizer| finalizer == ours) != keep)
        .then(|| others.chain(keep.then(|| ours.into())).collect())
}

macro_rules! objects {
    ($($variant:ident($kind:ty)),*) => {$(
        impl From<$kind> for Object {
            fn from(object: $kind) -> Self {
                Self::$variant(Box::new(object))
            }
        }
    )*};
}
objects!(
    Rack(Rack),
    Oob(Oob),
    Host(BareMetalHost),
    Pool(AddressPool),
    Board(BaseboardManagement),
    Job(BmcJob),
    Task(BmcTask),
    Machine(Machine),
    Type(MachineType),
    Catalog(FirmwareCatalog),
    Package(FirmwarePackage),
    Rollout(FirmwareRollout),
    Claim(AddressClaim),
    Hardware(Hardware),
    Inventory(Inventory),
    Cluster(Cluster),
    Demand(Metal3Host),
    Deployment(Metal3HostDeployment),
    Template(DataTemplate),
    Data(Data),
    Secret(Secret)
);
