//! The repository of sensor records (33, 43). ipmi-rs-core's parser panics on short or odd records, so
//! the few fields that matter are read here.

use ipmi_rs_core::storage::sdr::RecordId;

use super::{
    commands::{self, WHOLE_RECORD},
    events::Kind,
    link::Link,
};
use crate::{Error, error::tolerate, placeholder};

const MAX_RECORDS: usize = 1024;
const HEADER: u8 = 5;
/// What the smallest buffers hold.
const PIECE: u8 = 16;
const CELSIUS: u8 = 1;

#[derive(Debug)]
pub struct Sensor {
    /// The controller's address, and its channel and logical unit.
    pub owner: [u8; 2],
    pub number: u8,
    pub name: String,
    pub kind: Kind,
    /// False if it only logs events.
    pub is_readable: bool,
    pub celsius: Option<Scale>,
}

/// Turns a raw reading into its unit (36.3).
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    format: u8,
    factor: f64,
    offset: f64,
}

impl Scale {
    /// `None` unless the full record is of a linear sensor in degrees Celsius.
    fn celsius(record: &[u8]) -> Option<Self> {
        let &[units, unit, _, curve, m, m_high, b, b_high, _, exponents] = record.get(20..30)? else {
            return None;
        };
        let ten_bits = |low: u8, high: u8| f64::from(i16::from_le_bytes([low, high >> 6]) << 6 >> 6);
        let power = |high_nibble: u8| 10f64.powi(i32::from(high_nibble.cast_signed() >> 4));
        (unit == CELSIUS && curve & 0x7f == 0 && units >> 6 != 3).then(|| Self {
            format: units >> 6,
            factor: ten_bits(m, m_high) * power(exponents),
            offset: ten_bits(b, b_high) * power(exponents << 4) * power(exponents),
        })
    }

    pub fn apply(self, raw: u8) -> f64 {
        let value = match self.format {
            0 => f64::from(raw),
            1 if raw >= 0x80 => -f64::from(!raw),
            _ => f64::from(raw.cast_signed()),
        };
        value * self.factor + self.offset
    }
}

impl Sensor {
    pub fn parse(record: &[u8]) -> Option<Self> {
        let &[_, _, _, form, _, address, unit, number] = record.first_chunk()?;
        // Full, compact and event-only records.
        let (kind_at, name_at) = match form {
            1 => (12, 47),
            2 => (12, 31),
            3 => (10, 16),
            _ => return None,
        };
        let kind = Kind::new(*record.get(kind_at)?, *record.get(kind_at + 1)?);
        let (code, text) = record.get(name_at..)?.split_first()?;
        let text = text.iter().take(usize::from(code & 0x1f)).take_while(|byte| **byte != 0);
        let latin_1: String = text.copied().map(char::from).collect();
        let name = placeholder::meaningful(&latin_1).filter(|_| code >> 6 == 3);
        Some(Self {
            owner: [address, unit & 0xf3],
            number,
            name: name.unwrap_or_else(|| format!("{} {number:#04x}", kind.sensor)),
            kind,
            is_readable: form != 3,
            celsius: Scale::celsius(record).filter(|_| form == 1),
        })
    }
}

pub async fn read(link: &mut Link) -> Result<Vec<Sensor>, Error> {
    let mut reader = Reader { link, reservation: [0; 2], in_pieces: false };
    reader.reserve().await?;
    let (mut sensors, mut seen, mut id) = (Vec::new(), Vec::new(), RecordId::FIRST);
    while !id.is_last() && !seen.contains(&id) && seen.len() < MAX_RECORDS {
        seen.push(id);
        let Some((next, record)) = tolerate(reader.record(id.value()).await, Error::is_lasting_answer)?
        else {
            break;
        };
        sensors.extend(Sensor::parse(&record));
        id = next;
    }
    Ok(sensors)
}

struct Reader<'a> {
    link: &'a mut Link,
    reservation: [u8; 2],
    in_pieces: bool,
}

impl Reader<'_> {
    /// A BMC without reservations takes zero for one.
    async fn reserve(&mut self) -> Result<(), Error> {
        let answer = tolerate(self.link.run(commands::reserve_sdrs()).await, Error::is_lasting_answer)?;
        self.reservation = answer.and_then(|data| data.first_chunk().copied()).unwrap_or_default();
        Ok(())
    }

    /// The next record's id, and this record.
    async fn record(&mut self, id: u16) -> Result<(RecordId, Vec<u8>), Error> {
        let mut start = None;
        if !self.in_pieces {
            start = tolerate(self.piece(id, 0, WHOLE_RECORD).await, Error::is_lasting_answer)?;
            self.in_pieces = start.is_none();
        }
        let (next, mut record) = match start {
            Some(start) => start,
            None => self.piece(id, 0, HEADER).await?,
        };
        let length = record.get(4).map_or(0, |body| body.saturating_add(HEADER));
        while let Some(offset) = u8::try_from(record.len()).ok().filter(|offset| *offset < length) {
            let (_, piece) = self.piece(id, offset, PIECE.min(length - offset)).await?;
            record.extend(piece);
        }
        Ok((next, record))
    }

    /// Reserves again if another reader has cancelled the reservation.
    async fn piece(&mut self, id: u16, offset: u8, count: u8) -> Result<(RecordId, Vec<u8>), Error> {
        for _ in 0..4 {
            let command = commands::read_sdr(self.reservation, id, offset, count);
            let response = self.link.send(&command).await?;
            if response.code != commands::RESERVATION_CANCELLED {
                return match commands::accepted(command.name, response)?.split_first_chunk() {
                    Some((next, data @ [_, ..])) => {
                        Ok((RecordId::new_raw(u16::from_le_bytes(*next)), data.to_vec()))
                    }
                    _ => Err(Error::Malformed("a sensor record is cut short".into())),
                };
            }
            self.reserve().await?;
        }
        Err(Error::Busy("others keep reserving its sensor records".into()))
    }
}
