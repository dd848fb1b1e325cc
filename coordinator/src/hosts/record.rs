use std::net::Ipv4Addr;

use kube::ResourceExt;
use rackwright_api::{BareMetalHost, keys};
use rackwright_protocol::{
    Mac, OperationId, ServerId, UnixTime, Uuid,
    hardware::Hardware,
    image::RootDeviceHints,
    plan::Assignment,
    report::{Problem, Tenant},
    source::ImageSource,
};
use serde::{Deserialize, Serialize};

use super::booted::Call;
use crate::{
    as_text,
    ipam::{Lease, Span},
    meta::Meta,
    world::World,
    write::Verb,
};

/// What has been done to a host's server, and what is authorised. It is an annotation, so that a host
/// that has lost its status is not taken for a new one and installed again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub host: String,
    pub rack: String,
    #[serde(with = "as_text")]
    pub server: ServerId,
    /// Of the machine that was in the server's place when this was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uuid: Option<Uuid>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serial: Option<String>,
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
    /// The installed system's call home.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Call>,
    /// The Metal3Host whose system is on the disk, or is being installed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Tenant>,
    /// What the last in-band inspection found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inspected: Option<Box<Hardware>>,
    #[serde(default, rename = "inspectionFailed", skip_serializing_if = "Option::is_none")]
    pub inspection_failed: Option<Problem>,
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
    /// How many attempts failed before this one.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub retries: u8,
    /// It has failed, and another attempt follows by itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub again: bool,
}

fn is_zero(count: &u8) -> bool {
    *count == 0
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Goal {
    Install(ImageSource),
    /// Be installed as a node, by Harvester's own installer.
    Join {
        cluster: String,
        #[serde(with = "as_text")]
        claim: OperationId,
        /// Of all that the installer is given.
        digest: String,
    },
    Clean,
    Release,
    Inspect,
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

impl Goal {
    /// Whether the host boots Rackwright's own installer for it.
    pub fn boots_installer(&self) -> bool {
        matches!(self, Self::Install(_) | Self::Clean | Self::Inspect)
    }
}

impl Record {
    /// A copy of another host's manifest carries that host's record along, which does not count.
    pub fn of(host: &BareMetalHost) -> Option<Self> {
        let record: Self = host.record(keys::OPERATION)?;
        (record.host == host.name_any()).then_some(record)
    }

    pub fn written_by(verb: &Verb) -> Option<Self> {
        let Verb::Patch(patch) = verb else { return None };
        serde_json::from_str(patch["metadata"]["annotations"][keys::OPERATION].as_str()?).ok()
    }

    pub fn blank(host: String, rack: String, server: ServerId) -> Self {
        Self {
            host,
            rack,
            server,
            uuid: None,
            serial: None,
            disk: Disk::Untouched,
            lease: None,
            mac: None,
            hints: None,
            held: false,
            call: None,
            tenant: None,
            inspected: None,
            inspection_failed: None,
            operation: None,
        }
    }

    pub fn has_failed(&self) -> bool {
        self.operation.as_ref().is_some_and(|last| matches!(last.state, State::Failed(_)))
    }

    pub fn is_running(&self) -> bool {
        self.operation
            .as_ref()
            .is_some_and(|operation| matches!(operation.state, State::Running | State::Aborting))
    }

    /// Why the last operation failed, if it will not be tried again by itself. A failed inspection does not count.
    pub fn given_up(&self) -> Option<&Problem> {
        match self.operation.as_ref()? {
            Operation { state: State::Failed(why), again: false, .. } => Some(why),
            _ => None,
        }
    }

    /// Whether powering the server on now would be wrong: it is about to be installed, which would cut
    /// the power again, or its system could take an address that is on its way back to the pool.
    pub fn must_stay_off(&self) -> bool {
        let releasing = self.is_running()
            && self.operation.as_ref().is_some_and(|operation| operation.goal == Goal::Release);
        releasing || self.lease.as_ref().is_some_and(|lease| lease.address.is_none() && !lease.released)
    }

    pub fn address(&self) -> Option<Ipv4Addr> {
        self.lease.as_ref().filter(|lease| !lease.released)?.address
    }

    /// Its address, unless the pool names another owner. A pool that has lost its status takes the record's word.
    pub fn assignment(&self, world: &World, namespace: &str) -> Option<Assignment> {
        let (address, lease) = (self.address()?, self.lease.as_ref()?);
        let pool = world.pools.get(namespace, &lease.pool)?;
        let is_own = !lease.is_anothers(world, namespace, &self.server.to_string());
        Some(Assignment { address, subnet: Span::of(&pool.spec).ok()?.layout()?.subnet }).filter(|_| is_own)
    }

    /// Whether this operation is still wanted, or has done its install.
    pub fn pursues(&self, id: Option<OperationId>) -> bool {
        self.operation.as_ref().filter(|operation| Some(operation.id) == id).is_some_and(|operation| {
            operation.state == State::Running
                || matches!((&operation.state, &self.disk), (State::Ended, Disk::Installed { .. }))
        })
    }

    /// Whether the host still has something of its server: an install, an operation or an address.
    pub fn is_live(&self) -> bool {
        matches!(self.disk, Disk::Damaged | Disk::Installed { .. })
            || self.is_running()
            || self.lease.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Annotations as clusters hold them. They must keep opening, with nothing lost.
    #[test]
    fn stored_records_open_whole() {
        let operation = |goal: &str, state: &str| {
            format!(
                r#""operation":{{"id":"00000000000000ab","store":"7","oob":"a","at":9,"goal":{goal},"inputs":"cd","wipes":true,"state":{state}}}"#
            )
        };
        let install = format!(r#"{{"install":{{"url":"http://a/b","checksum":"{}"}}}}"#, "e".repeat(32));
        for rest in [
            r#""disk":"untouched","lease":{"pool":"p"}"#.to_owned(),
            r#""disk":"damaged","tenant":{"name":"web-1","addresses":["2001:db8::9"]}"#.to_owned(),
            format!(
                r#""uuid":"00112233-4455-6677-8899-aabbccddeeff","serial":"s","disk":"damaged",{}"#,
                operation(&install, r#"{"failed":{"reason":"A","message":"b"}}"#)
            ),
            format!(
                r#""disk":{{"installed":{{"url":"u","checksum":"c"}}}},"lease":{{"pool":"p","address":"192.0.2.9","released":true}},"mac":"02:00:00:00:00:09","held":true,{}"#,
                operation(r#""clean""#, r#""running""#)
            ),
            format!(
                r#""disk":{{"unexplained":{{"url":"u","checksum":"c"}}}},{}"#,
                operation(r#""release""#, r#""aborting""#)
            ),
            format!(r#""disk":"untouched",{}"#, operation(r#""clean""#, r#""ended""#)),
            format!(
                r#""disk":"untouched","call":{{"token":"{}","cloudInit":true,"deadline":9,"overdue":true,"heard":true}},"inspectionFailed":{{"reason":"A","message":"b"}},{}"#,
                "ab".repeat(32),
                operation(r#""inspect""#, r#""ended","retries":2,"again":true"#)
            ),
            format!(
                r#""disk":"untouched",{}"#,
                operation(
                    r#"{"join":{"cluster":"c","claim":"00000000000000ef","digest":"d"}}"#,
                    r#""running""#
                )
            ),
        ] {
            let stored = format!(r#"{{"host":"web","rack":"row-a","server":"00000000000000ff-1",{rest}}}"#);
            assert_eq!(crate::meta::to_annotation(&serde_json::from_str::<Record>(&stored).unwrap()), stored);
        }
    }
}
