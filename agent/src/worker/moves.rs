//! Recognises an IPMI BMC that has moved behind a router. It shows a stranger nothing, so that takes a login.

use std::sync::Arc;

use rackwright_bmc::System;
use rackwright_protocol::{bmc::Protocol, hardware::Identity, report::Origin};

use super::{Worker, fault::Fault};
use crate::{discovery, record::BmcRecord};

impl Worker {
    /// Gives this address to the known BMC whose host it shows, and drops this record before it has
    /// reported any. The other's own password has yet to prove the move.
    pub(super) async fn hand_over_if_known(&mut self, systems: &[System]) -> Result<(), Fault> {
        let [system] = systems else { return Ok(()) };
        let (agent, id, entry) = (self.agent.clone(), self.id, self.entry.clone());
        let find = || {
            let own = entry.record();
            let is_unheard_of = is_newcomer(&own) && agent.plan().bmc(id).is_none();
            is_unheard_of.then(|| twin(&agent.fleet.records(), &system.identity)).flatten()
        };
        let Some(known) = find() else { return Ok(()) };
        if !discovery::has_left(&agent, &known).await {
            return Ok(());
        }
        let admission = agent.fleet.admission().await;
        if find().is_none_or(|still| (still.id, still.endpoint) != (known.id, known.endpoint)) {
            return Ok(());
        }
        self.log_out().await;
        let own = entry.record();
        // In this order, a crash cannot leave two records at one address.
        admission.remove(id).await?;
        let moved = agent.fleet.update(known.id, |record| {
            record.moved_from = Some((record.endpoint, record.displaced));
            (record.endpoint, record.displaced) = (own.endpoint, false);
            record.budget.inherit(&own.budget);
        });
        moved.await?;
        agent.fleet.wake(known.id);
        Err(Fault::HandedOver)
    }
}

/// Found by the sweep a moment ago.
fn is_newcomer(record: &BmcRecord) -> bool {
    (record.endpoint.protocol, record.mac) == (Protocol::Ipmi, None)
        && record.servers.is_empty()
        && record.targets.is_empty()
        && record.login.as_ref().is_some_and(|login| login.origin == Origin::Factory)
}

/// The BMC that may be followed to this machine. What points at two points at none.
fn twin(records: &[Arc<BmcRecord>], seen: &Identity) -> Option<Arc<BmcRecord>> {
    let is_it = |known: &Identity| {
        let is_named =
            known.uuid.and(seen.uuid).is_some() || (known.serial.is_some() && seen.serial.is_some());
        is_named && !known.contradicts(seen)
    };
    let mut alike =
        records.iter().filter(|record| record.servers.iter().any(|server| is_it(&server.facts.identity)));
    alike.next().filter(|only| alike.next().is_none() && discovery::may_follow_by_password(only)).cloned()
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::{
        BmcId, Uuid,
        bmc::{Credentials, Endpoint},
        report::Login,
    };

    use super::*;
    use crate::record::ServerRecord;

    fn serial(serial: &str) -> Identity {
        Identity { serial: Some(serial.into()), ..Identity::default() }
    }

    fn known(id: u8, identity: Identity) -> BmcRecord {
        let endpoint = Endpoint { protocol: Protocol::Ipmi, address: ([192, 0, 2, id], 623).into() };
        let mut record = BmcRecord::new(BmcId(id.into()), endpoint);
        record.servers.push(ServerRecord::default());
        record.servers[0].facts.identity = identity;
        record.login = Some(Login {
            credentials: Credentials::new("own", "unique"),
            origin: Origin::Own,
            rules: None,
            refused: None,
            problem: None,
            factory_disabled: false,
        });
        record
    }

    #[test]
    fn only_a_unique_host_whose_bmc_has_a_password_of_its_own_is_followed() {
        let mut factory = known(5, serial("factory"));
        factory.login.as_mut().unwrap().origin = Origin::Factory;
        let disproved = BmcRecord { service: Some(Uuid::nil()), ..known(6, serial("disproved")) };
        let records = [
            known(1, serial("a")),
            known(2, serial("b")),
            known(3, serial("b")),
            known(4, Identity::default()),
            factory,
            disproved,
        ]
        .map(Arc::new);
        let found = |seen| twin(&records, &seen).map(|record| record.id.0);
        assert_eq!(found(serial("a")), Some(1));
        assert_eq!(["b", "new", "factory", "disproved"].map(serial).map(found), [None; 4]);
        assert_eq!(found(Identity::default()), None);
    }
}
