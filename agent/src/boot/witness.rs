//! Puts what the boot services see in the timelines, and notes how far each booting host has got.

use std::{collections::BTreeMap, sync::Mutex};

use rackwright_netboot::{Client, Sighting};
use rackwright_protocol::{OperationId, ServerId, hardware::same_uuid, plan::ServerPlan, timeline::Source};

use super::Reach;
use crate::{
    agent::Agent,
    lookup,
    record::{ServerRecord, Stage},
};

/// The services must not wait for the disk, so this is in memory, and each worker copies it to its record.
#[derive(Default)]
pub struct Reaches(Mutex<BTreeMap<ServerId, (OperationId, Reach)>>);

impl Reaches {
    /// What has been seen since it was last taken.
    pub fn take(&self, id: ServerId) -> Option<(OperationId, Reach)> {
        self.0.lock().expect("panics abort").remove(&id)
    }

    pub fn note(&self, id: ServerId, server: &ServerRecord, reach: Reach) {
        let Some(running) =
            server.running.as_ref().filter(|running| matches!(running.stage, Stage::Booting { .. }))
        else {
            return;
        };
        let mut all = self.0.lock().expect("panics abort");
        if all.get(&id).is_none_or(|(operation, known)| *operation != running.id || *known < reach) {
            all.insert(id, (running.id, reach));
        }
    }
}

pub fn observe(agent: &Agent, client: &Client, sighting: Sighting) {
    let source = match sighting {
        Sighting::TftpSent(_) | Sighting::TftpStalled(_) | Sighting::TftpRefused(_) => Source::Tftp,
        Sighting::Loader(_)
        | Sighting::Script { .. }
        | Sighting::Installer(_)
        | Sighting::Missing(_)
        | Sighting::HttpRefused => Source::Http,
        _ => Source::Dhcp,
    };
    let text = || match client {
        Client::Dhcp { mac, .. } if source == Source::Dhcp => format!("{mac}: {sighting}"),
        _ => sighting.to_string(),
    };
    let (plan, timeline) = (agent.plan(), &agent.fleet.timeline);
    for record in agent.fleet.records() {
        if matches!(client, Client::Dhcp { mac, .. } if record.mac == Some(*mac)) {
            timeline.attempt(record.id, source, &format!("the BMC, {}", text()));
        }
        for server in &record.servers {
            let id = record.server_id(server);
            let order = lookup::servers(&plan, record.id).iter().find(|order| order.id == id);
            if may_be(client, server, order) {
                timeline.attempt(id, source, &text());
                agent.reaches.note(id, server, Reach::of(sighting));
            }
        }
    }
}

/// A BMC or a host has fetched a file from the agent's own routes, that of the server which `is_its`.
pub fn served(agent: &Agent, is_its: impl Fn(&ServerRecord) -> bool, text: &str, reach: Reach) {
    for record in agent.fleet.records() {
        for server in record.servers.iter().filter(|server| is_its(server)) {
            agent.fleet.timeline.attempt(record.server_id(server), Source::Http, text);
            agent.reaches.note(record.server_id(server), server, reach.clone());
        }
    }
}

/// Looser than the gate, since a request that the gate turns away is the one that an operator needs to see.
fn may_be(client: &Client, server: &ServerRecord, order: Option<&ServerPlan>) -> bool {
    match *client {
        Client::Address(address) => {
            order.and_then(ServerPlan::assignment).is_some_and(|own| own.address == address)
        }
        Client::Dhcp { mac, uuid } => {
            let facts = &server.facts;
            facts.has_mac(mac)
                || facts.installed.as_ref().is_some_and(|installed| installed.mac == Some(mac))
                || order.and_then(|order| order.reservation.as_ref()).is_some_and(|own| own.mac == Some(mac))
                || facts.identity.uuid.zip(uuid).is_some_and(|(a, b)| same_uuid(a, b))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::gate::tests::{booting, mac, uuid},
        *,
    };

    #[test]
    fn a_request_through_the_wrong_nic_is_still_its_servers() {
        let (mut order, record) = booting(1);
        order.reservation.as_mut().unwrap().mac = Some(mac(7));
        let is_its = |client| may_be(&client, &record.servers[0], Some(&order));
        let dhcp = |nic, machine: Option<u8>| Client::Dhcp { mac: mac(nic), uuid: machine.map(uuid) };
        let address = |last| Client::Address([192, 0, 2, last].into());
        assert_eq!([dhcp(1, None), dhcp(7, None), dhcp(9, Some(1)), address(1)].map(is_its), [true; 4]);
        assert_eq!([dhcp(2, None), dhcp(2, Some(2)), address(2)].map(is_its), [false; 3]);
    }

    #[test]
    fn only_what_a_booting_host_does_counts() {
        let (reaches, (order, mut record)) = (Reaches::default(), booting(1));
        let server = &mut record.servers[0];
        [Reach::Loader, Reach::Offered].into_iter().for_each(|reach| reaches.note(order.id, server, reach));
        assert_eq!(reaches.take(order.id), Some((OperationId(1), Reach::Loader)));
        server.running.as_mut().unwrap().stage = Stage::Queued;
        reaches.note(order.id, server, Reach::Kernel);
        assert_eq!(reaches.take(order.id), None);
    }
}
