//! What each rack's agent has said.

use std::{collections::BTreeMap, net::IpAddr};

use rackwright_certs::AgentCertificate;
use rackwright_protocol::{
    BmcId, ServerId,
    hardware::MAX_DEVICES,
    health::{MAX_READINGS, Readings},
    message::Hello,
    plan::MAX_BMCS,
    report::{BmcReport, MAX_IGNORED, RackReport, Report},
};

const MAX_SERVERS_OF_A_BMC: usize = 256;

/// It outlasts the connection, so that statuses keep their last values.
pub struct Agent {
    /// Counts connections, to tell this one's news from a predecessor's.
    pub session: u64,
    pub connected: bool,
    pub rack_uid: String,
    pub address: IpAddr,
    pub protocol_version: u16,
    pub certificate: AgentCertificate,
    pub hello: Hello,
    pub rack: RackReport,
    pub bmcs: BTreeMap<BmcId, BmcReport>,
    pub readings: BTreeMap<ServerId, Readings>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the Report is over the limits of {MAX_BMCS} BMCs, {MAX_SERVERS_OF_A_BMC} servers a BMC or {MAX_DEVICES} devices a server"
)]
pub struct Oversized;

impl Agent {
    /// Keeps those of servers that it has reported.
    pub fn take_readings(&mut self, readings: Vec<(ServerId, Readings)>) {
        for (id, mut readings) in readings {
            if self.bmcs.get(&id.bmc).is_some_and(|bmc| bmc.server(id.slot).is_some()) {
                readings.temperatures.truncate(MAX_READINGS);
                self.readings.insert(id, readings);
            }
        }
    }

    pub fn absorb(&mut self, report: Report) -> Result<(), Oversized> {
        let mut hardware =
            report.bmcs.iter().flat_map(|bmc| &bmc.servers).filter_map(|server| server.hardware.as_ref());
        let added = report.bmcs.iter().filter(|bmc| !self.bmcs.contains_key(&bmc.id)).count();
        self.bmcs.retain(|id, _| !report.forgotten.contains(id));
        self.readings.retain(|id, _| !report.forgotten.contains(&id.bmc));
        if self.bmcs.len() + added > MAX_BMCS
            || report.bmcs.iter().any(|bmc| bmc.servers.len() > MAX_SERVERS_OF_A_BMC)
            || hardware.any(|hardware| {
                hardware.nics.len().max(hardware.disks.len()).max(hardware.gpus.len()) > MAX_DEVICES
            })
        {
            return Err(Oversized);
        }
        self.rack = report.rack;
        self.rack.ignored.truncate(MAX_IGNORED);
        self.bmcs.extend(report.bmcs.into_iter().map(|bmc| (bmc.id, bmc)));
        Ok(())
    }
}
