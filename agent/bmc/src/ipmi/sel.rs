//! The system event log (31, 32).

use std::{
    collections::{HashSet, VecDeque},
    fmt,
};

use ipmi_rs_core::storage::sdr::decode_event;
use rackwright_protocol::health::{LogEntry, MAX_LOG_ENTRIES, Severity};

use super::{client::Client, commands, events::Kind, sdr::Sensor};
use crate::{
    Error,
    error::{if_present, tolerate},
};

const FIRST: u16 = 0;
const LAST: u16 = 0xffff;
const MAX_WALK: usize = 4096;
const SYSTEM_EVENT: u8 = 2;

type Record = [u8; 16];

/// The newest records, and the log's summary at the time.
#[derive(Default)]
pub struct Tail {
    info: Vec<u8>,
    records: VecDeque<Record>,
}

impl Client {
    pub async fn log(&mut self) -> Result<Vec<LogEntry>, Error> {
        let Some(info) = if_present(self.link.run(commands::sel_info()).await)? else {
            return Ok(Vec::new());
        };
        let [_, low, high, ..] = info[..] else {
            return Err(Error::Malformed("the answer to Get SEL Info is cut short".into()));
        };
        let count = usize::from(u16::from_le_bytes([low, high]));
        if count == 0 {
            return Ok(Vec::new());
        }
        let last = tolerate(self.sel_record(LAST).await, Error::is_lasting_answer)?.map(|(_, last)| last);
        if self.log.info != info || self.log.records.back() != last.as_ref() {
            self.log = Tail { records: self.newest(count, last).await?, info };
        }
        tolerate(self.load_sensors().await, Error::is_answer)?;
        let sensors = self.sensors.as_deref().unwrap_or_default();
        Ok(self.log.records.iter().map(|record| entry(record, sensors)).collect())
    }

    /// Records link only forwards. Most BMCs number them in a row, which saves walking a long log.
    async fn newest(&mut self, count: usize, last: Option<Record>) -> Result<VecDeque<Record>, Error> {
        let guess = last.and_then(|[low, high, ..]| {
            u16::from_le_bytes([low, high]).checked_sub(MAX_LOG_ENTRIES as u16 - 1)
        });
        if let Some(guess) = guess.filter(|_| count > MAX_LOG_ENTRIES)
            && let Some(records) = tolerate(self.walk(guess).await, Error::is_lasting_answer)?
            && records.len() == MAX_LOG_ENTRIES
        {
            return Ok(records);
        }
        self.walk(FIRST).await
    }

    async fn walk(&mut self, mut id: u16) -> Result<VecDeque<Record>, Error> {
        let (mut records, mut seen) = (VecDeque::new(), HashSet::new());
        while id != LAST && seen.insert(id) {
            if seen.len() > MAX_WALK {
                return Err(Error::Malformed(format!("its event log has over {MAX_WALK} entries")));
            }
            let (next, record) = self.sel_record(id).await?;
            if records.len() == MAX_LOG_ENTRIES {
                records.pop_front();
            }
            records.push_back(record);
            id = next;
        }
        Ok(records)
    }

    /// The next record's id, and this record.
    async fn sel_record(&mut self, id: u16) -> Result<(u16, Record), Error> {
        let data = self.link.run(commands::sel_entry(id)).await?;
        let parts = data.split_first_chunk().and_then(|(next, rest)| Some((*next, *rest.first_chunk()?)));
        let (next, record) = parts.ok_or_else(|| Error::Malformed("a log entry is cut short".into()))?;
        Ok((u16::from_le_bytes(next), record))
    }
}

/// The whole record is the key: its time tells it from one that had its id before the log was cleared.
pub fn entry(record: &Record, sensors: &[Sensor]) -> LogEntry {
    let key = hex::encode(record);
    let &[_, _, form, _, _, _, _, address, unit, _, sensor, number, event, data, _, _] = record;
    if form != SYSTEM_EVENT {
        let message = format!("Vendor's record of type {form:#04x}: {}", hex::encode(&record[3..]));
        return LogEntry { key, severity: Severity::Ok, message };
    }
    let (kind, offset, has_ended) = (Kind::new(sensor, event), data & 0x0f, event & 0x80 != 0);
    let source = sensors.iter().find(|it| (it.owner, it.number) == ([address, unit & 0xf3], number));
    let name = source.map_or_else(|| format!("{} {number:#04x}", kind.sensor), |it| it.name.clone());
    let mut what = fmt::from_fn(|out| decode_event(out, kind.reading, kind.sensor, offset)).to_string();
    if what.is_empty() {
        what = format!("event {offset} of type {:#04x}", kind.reading);
    }
    let (severity, suffix) = if has_ended { (Severity::Ok, " (ended)") } else { (kind.severity(offset), "") };
    LogEntry { key, severity, message: format!("{name}: {what}{suffix}") }
}
