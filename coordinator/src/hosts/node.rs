//! A host's place in a Cluster. The Cluster writes it along with its claim, and the host's lifecycle follows it.

use std::net::Ipv4Addr;

use kube::ResourceExt;
use rackwright_api::{BareMetalHost, keys};
use rackwright_protocol::{Mac, OperationId};
use serde::{Deserialize, Serialize};

use super::record::{Disk, Goal, Record};
use crate::{as_text, meta::Meta};

/// In place of an image's URL, the record of a node's disk has this and the Cluster's name.
const SCHEME: &str = "harvester://";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub host: String,
    pub cluster: String,
    pub inventory: String,
    /// Another for each time that the host is claimed.
    #[serde(with = "as_text")]
    pub claim: OperationId,
    pub mac: Mac,
    pub efi: bool,
    pub pool: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wanted: Option<Ipv4Addr>,
    /// It creates the cluster, instead of joining it.
    pub creates: bool,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// It takes an address, and its server is not touched.
    Claimed,
    /// It is to be installed, or has been.
    Started,
    /// It is to be powered off, and to give its address back.
    Leaving,
    /// Nothing was begun, so it only gives its address back.
    Withdrawn,
    /// Its Cluster has gone and left it as it was.
    Abandoned,
}

pub fn system(cluster: &str) -> String {
    format!("{SCHEME}{cluster}")
}

impl Node {
    /// A copy of another host's manifest carries that host's place along, which does not count.
    pub fn of(host: &BareMetalHost) -> Option<Self> {
        let node: Self = host.record(keys::NODE)?;
        (node.host == host.name_any()).then_some(node)
    }

    pub fn stays(&self) -> bool {
        matches!(self.stage, Stage::Claimed | Stage::Started)
    }

    /// Whether the server may have been touched for this claim.
    pub fn has_begun(&self, record: &Record) -> bool {
        let goal = record.operation.as_ref().map(|operation| &operation.goal);
        record.disk != Disk::Untouched
            || matches!(goal, Some(Goal::Join { claim, .. }) if *claim == self.claim)
    }
}

impl Record {
    /// Whether the disk holds a node of this Cluster, as far as anybody remembers.
    pub fn holds(&self, cluster: &str) -> bool {
        matches!(&self.disk, Disk::Installed { url, .. } | Disk::Unexplained { url, .. } if *url == system(cluster))
    }

    /// Whether it was Harvester's installer that last wrote the disk.
    pub fn is_harvesters(&self) -> bool {
        match &self.disk {
            Disk::Installed { url, .. } | Disk::Unexplained { url, .. } => url.starts_with(SCHEME),
            Disk::Damaged => self
                .operation
                .as_ref()
                .is_some_and(|last| matches!(last.goal, Goal::Join { .. } | Goal::Release)),
            Disk::Untouched => false,
        }
    }

    /// The running install, if it is one for which BMCTasks restart the server.
    pub fn handover(&self) -> Option<OperationId> {
        let operation = self.operation.as_ref().filter(|_| self.is_running())?;
        matches!(operation.goal, Goal::Join { .. }).then_some(operation.id)
    }

    /// Whether a node that leaves has still to be powered off.
    pub fn is_occupied(&self) -> bool {
        self.disk != Disk::Untouched || self.address().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The annotation as clusters hold it. It must keep opening, with nothing lost.
    #[test]
    fn a_stored_node_opens_whole() {
        for stage in ["claimed", "started", "leaving", "withdrawn", "abandoned"] {
            let stored = format!(
                r#"{{"host":"h","cluster":"c","inventory":"i","claim":"00000000000000ab","mac":"02:00:00:00:00:09","efi":true,"pool":"p","wanted":"192.0.2.9","creates":true,"stage":"{stage}"}}"#
            );
            assert_eq!(crate::meta::to_annotation(&serde_json::from_str::<Node>(&stored).unwrap()), stored);
        }
    }
}
