//! A change to Kubernetes, as decided. All but a creation are conditional on the version that the
//! decision saw, so a decision from a stale cache loses.

use k8s_openapi::api::core::v1::Secret;
use kube::{Resource, ResourceExt, core::object::HasStatus};
use rackwright_api::{
    AddressClaim, AddressPool, BareMetalHost, BaseboardManagement, BmcJob, BmcTask, Cluster, Data,
    DataTemplate, FirmwareCatalog, FirmwarePackage, FirmwareRollout, Hardware, Inventory, Machine,
    MachineType, Metal3Host, Metal3HostDeployment, Oob, Rack,
};
use rackwright_protocol::report::Problem;
use serde_json::{Value, json};

use crate::meta::Meta;

#[derive(Clone, Debug)]
pub struct Write {
    pub object: Object,
    pub verb: Verb,
    /// Logged and recorded as an Event once the write is done.
    pub notice: Option<Notice>,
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

    /// `None` if the object has this status already.
    pub fn status<K>(object: &K, status: K::Status) -> Option<Self>
    where
        K: HasStatus<Status: PartialEq> + Clone + Into<Object>,
    {
        (object.status() != Some(&status)).then(|| {
            let mut object = object.clone();
            *object.status_mut() = Some(status);
            Self::new(Verb::ReplaceStatus, object)
        })
    }

    /// See [`finalizers`].
    pub fn finalizer<K: Resource + Clone + Into<Object>>(object: &K, keep: bool) -> Option<Self> {
        let patch = json!({"metadata": {"finalizers": finalizers(object, keep)?}});
        Some(Self::new(Verb::Patch(patch), object.clone()))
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

/// Its finalizers with ours added or removed, if that changes them. A deleted object takes no new one.
pub fn finalizers(object: &impl Resource, keep: bool) -> Option<Vec<String>> {
    let (all, ours) = (object.finalizers(), rackwright_api::keys::FINALIZER);
    let others = all.iter().filter(|finalizer| *finalizer != ours).cloned();
    (all.iter().any(|finalizer| finalizer == ours) != keep && !(keep && object.is_deleted()))
        .then(|| others.chain(keep.then(|| ours.into())).collect())
}

macro_rules! objects {
    ($($variant:ident($kind:ty)),*) => {
        #[derive(Clone, Debug)]
        pub enum Object {
            $($variant(Box<$kind>)),*
        }

        $(impl From<$kind> for Object {
            fn from(object: $kind) -> Self {
                Self::$variant(Box::new(object))
            }
        })*
    };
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
