use std::{collections::BTreeSet, net::Ipv4Addr};

use kube::ResourceExt;
use rackwright_api::{Cluster, keys};
use rackwright_protocol::report::Problem;
use serde::{Deserialize, Serialize};

use crate::{
    ipam::{self, Lease},
    meta::Meta,
    world::World,
};

/// What a Cluster has been given and has got done. It is an annotation, because backups drop the status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub cluster: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vip: Option<Lease>,
    /// The Inventories that were installed. None of them is installed again, whatever its host forgets.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub installed: BTreeSet<String>,
    /// Those that have been seen Ready behind the VIP.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub joined: BTreeSet<String>,
    /// A node went without being seen off, and may still answer at the VIP.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub strayed: bool,
    /// The node that is to create the cluster has not been installed, so another may take its place.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uncreated: bool,
}

impl Record {
    /// A copy of another Cluster's manifest carries that one's record along, which does not count.
    pub fn of(cluster: &Cluster) -> Self {
        let record = cluster.record::<Self>(keys::CLUSTER);
        let name = cluster.name_any();
        record.filter(|record| record.cluster == name).unwrap_or(Self { cluster: name, ..Self::default() })
    }

    /// The name under which a pool knows the VIP's owner.
    pub fn user(&self) -> String {
        format!("cluster/{}", self.cluster)
    }

    pub fn address(&self) -> Option<Ipv4Addr> {
        self.vip.as_ref().filter(|lease| !lease.released)?.address
    }

    /// Whom the pool names instead as the VIP's owner, as it may after a restore.
    pub fn rival(&self, world: &World, namespace: &str) -> Option<Problem> {
        let (pool, address) = (world.pools.get(namespace, &self.vip.as_ref()?.pool)?, self.address()?.into());
        let owner = ipam::owner_of(pool, address).filter(|owner| owner.server != Some(self.user()))?;
        Some(ipam::taken(pool, address, owner))
    }

    /// The VIP, if it is safe to send nodes and the token there.
    pub fn own_address(&self, world: &World, namespace: &str) -> Option<Ipv4Addr> {
        self.address().filter(|_| self.rival(world, namespace).is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The annotation as clusters hold it. It must keep opening, with nothing lost.
    #[test]
    fn a_stored_record_opens_whole() {
        let stored = r#"{"cluster":"c","vip":{"pool":"p","address":"192.0.2.7","wanted":"192.0.2.7"},"installed":["a","b"],"joined":["a"],"strayed":true,"uncreated":true}"#;
        assert_eq!(crate::meta::to_annotation(&serde_json::from_str::<Record>(stored).unwrap()), stored);
    }
}
