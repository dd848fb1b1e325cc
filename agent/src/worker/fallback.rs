//! Manifests name port 623 out of habit, also for BMCs that speak only Redfish.

use rackwright_bmc::Error;
use rackwright_protocol::bmc::{Endpoint, Protocol};

use super::{Worker, fault::Fault, orders::Orders};

impl Worker {
    /// Turns to the other protocol, if the BMC is silent on this one and answers there. That is done only before
    /// the first login, or whoever could block a port could choose where the password goes.
    pub(super) async fn try_other_protocol(&mut self, orders: &Orders) -> Result<bool, Fault> {
        let record = self.entry.record();
        let is_open = orders.declaration.as_ref().is_some_and(|declaration| declaration.or_redfish);
        if !is_open || record.login.is_some() || !record.servers.is_empty() {
            return Ok(false);
        }
        let protocol =
            if record.endpoint.protocol == Protocol::Ipmi { Protocol::Redfish } else { Protocol::Ipmi };
        let endpoint =
            Endpoint { protocol, address: (record.endpoint.address.ip(), protocol.default_port()).into() };
        let route = rackwright_bmc::Route { endpoint, ..orders.route(&record) };
        if !matches!(rackwright_bmc::probe(route).await, Ok(_) | Err(Error::UnsupportedTls(_))) {
            return Ok(false);
        }
        let _admission = self.agent.fleet.admission().await;
        self.update(|current| {
            if current.endpoint == record.endpoint {
                current.endpoint = endpoint;
            }
        })
        .await?;
        Ok(true)
    }
}
