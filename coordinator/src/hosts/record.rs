use std::net::Ipv4Addr;

use kube::ResourceExt;
use rackwright_api::{BareMetalHost, keys};
use rackwright_protocol::{
    Mac, OperationId, ServerId, UnixTime,
    image::{Image, RootDeviceHints},
    report::Problem,
};
use serde::{Deserialize, Serialize};

use crate::as_text;

/// What has been done to a host's server, and what is authorised. It is an annotation, so that a host
/// that has lost its status is not taken for a new one and installed again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub host: String,
    pub rack: String,
    #[serde(with = "as_text")]
    pub server: ServerId,
    pub disk: Disk,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease: Option<Lease>,
    /// The NIC that the server was installed through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mac: Option<Mac>,
    /// Which disk was installed, for cleaning it after the spec has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hints: Option<RootDeviceHints>,
    /// A wipe went over the fleet's limit, and waits for confirmation however long that takes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held: bool,
    /// The latest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operation: Option<Operation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Disk {
    /// Nothing that Rackwright wrote is on it.
    Untouched,
    /// A write was cut short.
    Damaged,
    Installed {
        url: String,
        checksum: String,
    },
    /// It holds, or may hold, an install that this object has no record of asking for.
    Unexplained {
        url: String,
        checksum: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub pool: String,
    /// `None` until the pool has answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<Ipv4Addr>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub released: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    #[serde(with = "as_text")]
    pub id: OperationId,
    /// The agent's store that it was given to.
    #[serde(with = "as_text")]
    pub store: u64,
    /// The OOB of the machine that it was authorised for.
    pub oob: String,
    pub at: UnixTime,
    pub goal: Goal,
    /// A hash of the parts of the spec that it rests on. Changing them asks for another try.
    pub inputs: String,
    /// Whether it destroys an installed system.
    pub wipes: bool,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Goal {
    Install(Image),
    Clean,
    Release,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Running,
    /// No longer wanted; the agent says whether that came in time.
    Aborting,
    Failed(Problem),
    Ended,
}

impl Record {
    /// A copy of another host's manifest carries that host's record along, which does not count.
    pub fn of(host: &BareMetalHost) -> Option<Self> {
        let record: Self = serde_json::from_str(host.annotations().get(keys::OPERATION)?).ok()?;
        (record.host == host.name_any()).then_some(record)
    }

    pub fn blank(host: String, rack: String, server: ServerId) -> Self {
        Self {
            host,
            rack,
            server,
            disk: Disk::Untouched,
            lease: None,
            mac: None,
            hints: None,
            held: false,
            operation: None,
        }
    }

    pub fn is_running(&self) -> bool {
        self.operation
            .as_ref()
            .is_some_and(|operation| matches!(operation.state, State::Running | State::Aborting))
    }

    pub fn awaits_address(&self) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.address.is_none() && !lease.released)
    }

    pub fn address(&self) -> Option<Ipv4Addr> {
        self.lease.as_ref().filter(|lease| !lease.released)?.address
    }

    /// Whether the host still has something of its server: an install, an operation or an address.
    pub fn is_live(&self) -> bool {
        matches!(self.disk, Disk::Damaged | Disk::Installed { .. })
            || self.is_running()
            || self.lease.is_some()
    }

    pub fn to_annotation(&self) -> String {
        serde_json::to_string(self).expect("a record holds only types that JSON can write")
    }
}
