//! The model's log as a System Event Log (IPMI 2.0, 32.1). A record has no room for text, so each entry
//! becomes the event of a fan that has its severity.

use super::{
    message::BMC_ADDRESS,
    records::{Record, Repository},
    sensors::{AILING_FAN, THRESHOLD, fan_speed},
};
use crate::model::{
    Server,
    health::{Entry, Health},
};

pub fn info(server: &Server) -> Vec<u8> {
    Repository::info(&records(server), server.log.entries().last().map(time))
}

pub fn records(server: &Server) -> Vec<Record> {
    server.log.entries().map(record).collect()
}

fn time(entry: &Entry) -> u32 {
    entry.created.as_second() as u32
}

fn record(entry: &Entry) -> Record {
    const SYSTEM_EVENT: u8 = 0x02;
    const REVISION: u8 = 0x04;
    const DEASSERTED: u8 = 0x80;
    const BELOW_WARNING: u8 = 0x00;
    const BELOW_CRITICAL: u8 = 0x02;
    const WITH_READING_AND_THRESHOLD: u8 = 0x50;
    // The ids 0 and 0xffff stand for the first record and the last.
    let id = ((entry.id - 1) % 0xfffe + 1) as u16;
    let [warning, critical] = AILING_FAN.limits;
    let (direction, offset, limit) = match entry.event.severity {
        Health::Ok => (DEASSERTED, BELOW_WARNING, warning),
        Health::Warning => (0, BELOW_WARNING, warning),
        Health::Critical => (0, BELOW_CRITICAL, critical),
    };
    let source = [BMC_ADDRESS, 0, REVISION, AILING_FAN.kind.code, AILING_FAN.number];
    let event =
        [direction | THRESHOLD, WITH_READING_AND_THRESHOLD | offset, fan_speed(entry.event.severity), limit];
    [&id.to_le_bytes()[..], &[SYSTEM_EVENT], &time(entry).to_le_bytes(), &source, &event].concat()
}
