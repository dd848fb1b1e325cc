//! A Cluster's VIP. Two clusters that answer at one address would corrupt each other's nodes.

use rackwright_api::keys;
use rackwright_protocol::report::Problem;

use super::{
    admission,
    cluster::{Site, Stop, first},
};
use crate::{
    hosts::{Node, Stage},
    ipam::Lease,
};

impl Site<'_> {
    pub fn has_vip_as_in_spec(&self) -> bool {
        let asked = admission::request(self.cluster, &self.cluster.spec.vip_config).ok();
        self.record.vip.as_ref().zip(asked).is_none_or(|(held, asked)| held.meets(&asked))
    }

    /// What to ask the pool for. Nodes that exist already have a VIP, which is not to be guessed.
    pub fn vip_request(&self, is_founded: bool) -> Result<Lease, Problem> {
        let asked = admission::request(self.cluster, &self.cluster.spec.vip_config)?;
        let held = asked.answer(self.world, &self.key.0, &self.record.user());
        let shown =
            self.cluster.status.as_ref().and_then(|status| status.cluster_address.as_ref()?.parse().ok());
        match (is_founded, held) {
            _ if self.record.vip.is_some() => Ok(asked),
            (false, Some(held)) => {
                let remedy = format!("annotate AddressPool {} with {}={held}", asked.pool, keys::RELEASE);
                let message = format!(
                    "an earlier Cluster of this name may still answer at {held}; once its nodes are off, {remedy}"
                );
                Err(Problem::new("AddressTaken", message))
            }
            (false, None) | (true, Some(_)) => Ok(asked),
            (true, None) => {
                let message = "its nodes are already installed, and nothing remembers their VIP; set vipConfig.staticAddress";
                let wanted = asked.wanted.or(shown).ok_or_else(|| Problem::new("VIPUnknown", message))?;
                Ok(Lease { wanted: Some(wanted), ..asked })
            }
        }
    }

    pub(super) fn lease_vip(&self, asked: Lease, is_founded: bool) -> Result<(), Stop> {
        let (mut record, user) = (self.record.clone(), self.record.user());
        let rival = self.record.rival(self.world, &self.key.0);
        let is_outdated = !is_founded && (!self.has_vip_as_in_spec() || rival.is_some());
        if is_outdated {
            let halt = |member: &super::members::Member| {
                member.change(Node { stage: Stage::Claimed, creates: false, ..member.node.clone() })
            };
            first(self.members.iter().filter_map(halt))?;
        }
        let vip = record.vip.get_or_insert(asked);
        vip.released |= is_outdated;
        vip.address = vip.address.or_else(|| vip.answer(self.world, &self.key.0, &user));
        self.store(record)?;
        let waiting = || Problem::new("AwaitingAddress", "waiting for the VIP from its pool");
        Ok(rival.or_else(|| self.record.address().is_none().then(waiting)).map_or(Ok(()), Err)?)
    }

    /// It stays quarantined if a node may still answer there.
    pub(super) fn release_vip(&self) -> Result<(), Stop> {
        let Some(vip) = self.record.vip.clone().filter(|_| !self.record.strayed) else { return Ok(()) };
        self.store(super::Record { vip: Some(Lease { released: true, ..vip }), ..self.record.clone() })?;
        Err(Problem::new("ReleasingAddress", "the VIP is going back to its pool").into())
    }
}
