//! What each rack's agent has said.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use rackwright_certs::AgentCertificate;
use rackwright_protocol::{
    BmcId, ServerId, codec,
    hardware::{MAX_DEVICES, MAX_TEXT},
    health::{MAX_READINGS, Readings},
    message::Hello,
    plan::MAX_BMCS,
    report::{BmcReport, MAX_IGNORED, RackReport, Report},
    text,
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
    /// What `bmcs` would take in a frame.
    pub bytes: usize,
    pub readings: BTreeMap<ServerId, Readings>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the Report is over the limits of {MAX_BMCS} BMCs, {MAX_SERVERS_OF_A_BMC} servers a BMC, {MAX_DEVICES} devices a server or 32 MiB in all"
)]
pub struct Oversized;

impl Agent {
    /// Keeps those of servers that it has reported.
    pub fn take_readings(&mut self, readings: Vec<(ServerId, Readings)>) {
        for (id, mut readings) in readings {
            if self.bmcs.get(&id.bmc).is_some_and(|bmc| bmc.server(id.slot).is_some()) {
                readings.temperatures.truncate(MAX_READINGS);
                readings.temperatures.iter_mut().for_each(|(name, _)| *name = text::clean(name, MAX_TEXT));
                self.readings.insert(id, readings);
            }
        }
    }

    pub fn absorb(&mut self, report: Report) -> Result<(), Oversized> {
        let mut hardware =
            report.bmcs.iter().flat_map(|bmc| &bmc.servers).filter_map(|server| server.hardware.as_ref());
        let added = report.bmcs.iter().filter(|bmc| !self.bmcs.contains_key(&bmc.id)).count();
        let replaced = BTreeSet::from_iter(report.bmcs.iter().map(|bmc| &bmc.id).chain(&report.forgotten));
        let freed: usize = replaced.into_iter().filter_map(|id| self.bmcs.get(id)).map(codec::size).sum();
        // An agent that connects anew has to send it all in one frame.
        let bytes = self.bytes - freed + report.bmcs.iter().map(codec::size).sum::<usize>();
        self.bmcs.retain(|id, _| !report.forgotten.contains(id));
        self.readings.retain(|id, _| !report.forgotten.contains(&id.bmc));
        if self.bmcs.len() + added > MAX_BMCS
            || bytes > codec::MAX_FRAME
            || report.bmcs.iter().any(|bmc| bmc.servers.len() > MAX_SERVERS_OF_A_BMC)
            || hardware.any(|hardware| {
                hardware.nics.len().max(hardware.disks.len()).max(hardware.gpus.len()) > MAX_DEVICES
            })
        {
            return Err(Oversized);
        }
        (self.rack, self.bytes) = (report.rack, bytes);
        self.rack.ignored.truncate(MAX_IGNORED);
        self.bmcs.extend(report.bmcs.into_iter().map(|bmc| (bmc.id, bmc)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::{
        bmc::{Endpoint, Fingerprint, Protocol},
        hardware::{Disk, Hardware},
        report::{Ignored, ServerReport},
    };

    use super::*;

    fn agent() -> Agent {
        let key = Fingerprint([0; 32]);
        Agent {
            session: 1,
            connected: true,
            rack_uid: String::new(),
            address: [192, 0, 2, 1].into(),
            protocol_version: 1,
            certificate: AgentCertificate { rack: "a".into(), key, not_before: 0, not_after: 0 },
            hello: Hello { version: String::new(), store: 1, machine: Default::default() },
            rack: RackReport::default(),
            bmcs: BTreeMap::new(),
            readings: BTreeMap::new(),
            bytes: 0,
        }
    }

    fn report(ids: std::ops::Range<u64>, servers: &[ServerReport]) -> Report {
        let bmc = |id| BmcReport {
            id: BmcId(id),
            observed: 0,
            endpoint: Endpoint { protocol: Protocol::Ipmi, address: ([192, 0, 2, 2], 623).into() },
            mac: None,
            certificate: None,
            presented: None,
            tags: Vec::new(),
            targets: Vec::new(),
            reachable: true,
            problem: None,
            login: None,
            inventoried: false,
            servers: servers.to_vec(),
        };
        Report { bmcs: ids.map(bmc).collect(), ..Report::default() }
    }

    #[test]
    fn a_report_is_taken_at_each_limit_and_not_beyond_it() {
        let mut full = agent();
        full.absorb(report(0..4096, &[])).unwrap();
        assert!(full.absorb(report(4096..4097, &[])).is_err());
        assert_eq!(full.bmcs.len(), 4096);

        for over in [0, 1] {
            let servers = vec![ServerReport::default(); 256 + over];
            assert_eq!(agent().absorb(report(0..1, &servers)).is_ok(), over == 0);
            let hardware = Hardware { disks: vec![Disk::default(); 128 + over], ..Hardware::default() };
            let server = ServerReport { hardware: Some(hardware), ..ServerReport::default() };
            assert_eq!(agent().absorb(report(0..1, &[server])).is_ok(), over == 0);
        }

        let (mut heavy, server) =
            (agent(), [ServerReport { path: "a".repeat(1 << 20), ..ServerReport::default() }]);
        let taken = [0..31, 30..31, 31..32].map(|ids| heavy.absorb(report(ids, &server)).is_ok());
        assert_eq!(taken, [true, true, false]);

        let ignored = vec![Ignored { address: full.address, mac: None, reason: String::new() }; 65];
        full.absorb(Report { rack: RackReport { ignored, ..RackReport::default() }, ..Report::default() })
            .unwrap();
        assert_eq!(full.rack.ignored.len(), 64);
    }
}
