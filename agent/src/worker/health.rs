//! Reads each host's sensors and event log. Only a verdict and the log's news are stored.

use std::time::Duration;

use rackwright_bmc::Error;
use rackwright_protocol::{
    health::{Health, LogEntry, Readings, Severity},
    now,
    report::Problem,
};
use tokio::time::Instant;

use super::{Worker, fault::Fault, orders::Orders};
use crate::record::ServerRecord;

/// The first poll after this is the one after a minute.
const READ_EVERY: Duration = Duration::from_secs(55);
/// A failing part can fill a log by the minute.
const MOST_EVENTS: usize = 5;

impl Worker {
    pub(super) async fn read_health(&mut self, orders: &Orders) -> Result<(), Fault> {
        // Events need an OOB to go on, and a pass that is due again soon has more urgent work.
        let is_hurried = self.due < Instant::now() + Duration::from_secs(1);
        if self.next_health > Instant::now() || orders.servers.is_empty() || is_hurried {
            return Ok(());
        }
        self.next_health = Instant::now() + READ_EVERY;
        let record = self.entry.record();
        for server in record
            .servers
            .iter()
            .filter(|server| orders.server(server.facts.slot).is_some_and(|order| !order.suspended))
        {
            let (id, path) = (record.server_id(server), &server.facts.path);
            let health = unless_local(self.bmc()?.health(path).await)?.unwrap_or_default();
            let log = unless_local(self.bmc()?.log(path).await)?;
            let taken_in =
                self.agent.fleet.note_server(id, |server| (take_in(server, &health, log), server.logged));
            let (events, logged) = taken_in.await?;
            events.into_iter().for_each(|(warning, what)| self.agent.tell(id, warning, what));
            let readings = Readings {
                taken: now(),
                temperatures: health.temperatures,
                power_watts: health.power_watts,
                logged,
            };
            self.agent.readings.send_modify(|unsent| drop(unsent.insert(id, readings)));
        }
        Ok(())
    }
}

fn unless_local<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    result.map(Some).or_else(|error| if error.is_answer() { Ok(None) } else { Err(error) })
}

/// Returns the events to tell, each with whether it is a warning.
fn take_in(server: &mut ServerRecord, health: &Health, log: Option<Vec<LogEntry>>) -> Vec<(bool, Problem)> {
    let mut events = Vec::new();
    if let Some(severity) = health.overall {
        let before = server.facts.health.replace((severity, health.complaints.clone()));
        if before.map_or(Severity::Ok, |(before, _)| before) != severity {
            events.push((severity != Severity::Ok, severity.describe(&health.complaints)));
        }
    }
    // An empty answer may be a BMC that is starting, and would make the whole log news afterwards.
    if let Some(log) = log.filter(|log| !log.is_empty() || server.log_seen.is_none()) {
        // What the log held at the first reading is history.
        let seen = server.log_seen.replace(log.iter().map(|entry| entry.key.clone()).collect());
        let news: Vec<_> =
            log.iter().filter(|entry| seen.as_ref().is_some_and(|seen| !seen.contains(&entry.key))).collect();
        news.iter().for_each(|entry| server.logged[entry.severity as usize] += 1);
        let troubles = news.iter().filter(|entry| entry.severity != Severity::Ok).take(MOST_EVENTS);
        events.extend(troubles.map(|entry| (true, Problem::new("HardwareLog", &entry.message))));
    }
    events
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changes_and_new_troubles_are_told() {
        let mut server = ServerRecord::default();
        let mut read = |overall, keys: std::ops::Range<u8>| {
            let entry = |key: u8| LogEntry {
                key: key.to_string(),
                severity: if key == 2 { Severity::Ok } else { Severity::Critical },
                message: "m".into(),
            };
            let events = take_in(
                &mut server,
                &Health { overall, ..Health::default() },
                Some(keys.map(entry).collect()),
            );
            events.into_iter().map(|(_, what)| what.reason).collect::<Vec<_>>()
        };
        assert_eq!(read(Some(Severity::Ok), 0..2), [""; 0]);
        assert_eq!(read(Some(Severity::Critical), 0..4), ["Critical", "HardwareLog"]);
        assert_eq!(read(None, 0..0), [""; 0]);
        assert_eq!(read(Some(Severity::Critical), 0..4), [""; 0]);
        assert_eq!(read(Some(Severity::Ok), 0..20).len(), 1 + MOST_EVENTS);
        assert_eq!(server.logged, [1, 0, 17]);
    }
}
