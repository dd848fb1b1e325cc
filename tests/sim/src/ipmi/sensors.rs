//! Threshold sensors and their records (IPMI 2.0, 35 and 43.1).

use super::{
    device::text_field,
    message::{BMC_ADDRESS, Code, Outcome, exactly},
    records::{Record, VERSION},
};
use crate::{
    model::{Server, health::Health},
    truth::Power,
};

/// The event type of every sensor here.
pub const THRESHOLD: u8 = 0x01;
/// The fan that takes the server's health, as in Redfish.
pub const AILING_FAN: &Sensor = &SENSORS[3];

/// A sensor type, and how its raw values read.
pub struct Kind {
    pub code: u8,
    unit: u8,
    factor: u8,
    /// Whether low values are the bad ones.
    lower: bool,
}

const CELSIUS: Kind = Kind { code: 0x01, unit: 1, factor: 1, lower: false };
const RPM: Kind = Kind { code: 0x04, unit: 18, factor: 100, lower: true };

pub struct Sensor {
    pub number: u8,
    pub kind: Kind,
    name: &'static str,
    /// Its id and instance (table 43-13).
    entity: [u8; 2],
    /// The non-critical threshold, and the critical one.
    pub limits: [u8; 2],
    read: fn(Power, Health) -> Option<u8>,
}

const SENSORS: [Sensor; 4] = [
    Sensor {
        number: 1,
        kind: CELSIUS,
        name: "Inlet Temp",
        entity: [55, 1],
        limits: [40, 45],
        read: |_, _| Some(22),
    },
    Sensor {
        number: 2,
        kind: CELSIUS,
        name: "CPU 1 Temp",
        entity: [3, 1],
        limits: [85, 95],
        read: |power, _| Some(if power == Power::On { 54 } else { 24 }),
    },
    Sensor {
        number: 3,
        kind: RPM,
        name: "Fan 1",
        entity: [29, 1],
        limits: [15, 5],
        read: |power, _| fan(power, Health::Ok),
    },
    Sensor { number: 4, kind: RPM, name: "Fan 2", entity: [29, 2], limits: [15, 5], read: fan },
];

fn fan(power: Power, health: Health) -> Option<u8> {
    (power == Power::On || health != Health::Ok).then_some(fan_speed(health))
}

pub fn fan_speed(health: Health) -> u8 {
    match health {
        Health::Ok => 60,
        Health::Warning => 12,
        Health::Critical => 0,
    }
}

impl Sensor {
    fn find(data: &[u8]) -> Outcome<&'static Self> {
        let [number] = exactly(data)?;
        SENSORS.iter().find(|sensor| sensor.number == number).ok_or(Code::NOT_PRESENT)
    }

    /// Where the bits of its two thresholds start in a mask.
    fn shift(&self) -> u8 {
        if self.kind.lower { 0 } else { 3 }
    }

    /// The lower three and then the upper three, each from the mildest.
    fn thresholds(&self) -> [u8; 6] {
        let [warning, critical] = self.limits;
        if self.kind.lower { [warning, critical, 0, 0, 0, 0] } else { [0, 0, 0, warning, critical, 0] }
    }

    fn record(&self) -> Record {
        const FULL_RECORD: u8 = 0x01;
        const SCANS_AND_REPORTS: u8 = 0x03;
        const READABLE_THRESHOLDS: u8 = 0x44;
        const TWO_COMPARISONS: u8 = 0x30;
        let (lower, upper) = if self.kind.lower { (TWO_COMPARISONS, 0) } else { (0, TWO_COMPARISONS) };
        let mut body = vec![BMC_ADDRESS, 0, self.number, self.entity[0], self.entity[1]];
        body.extend([SCANS_AND_REPORTS, READABLE_THRESHOLDS, self.kind.code, THRESHOLD]);
        body.extend([0, lower, 0, upper, 0b11 << self.shift(), 0]);
        // Unsigned and linear, with no offset or exponent.
        body.extend([0, self.kind.unit, 0, 0, self.kind.factor, 0, 0, 0, 0, 0]);
        // No nominal values; the range is the whole byte.
        body.extend([0, 0, 0, 0, 0xff, 0]);
        body.extend(self.thresholds().into_iter().rev());
        // Hysteresis, and reserved bytes.
        body.extend([0; 5]);
        body.extend(text_field(self.name));
        [&[self.number, 0, VERSION, FULL_RECORD, body.len() as u8], &body[..]].concat()
    }
}

pub fn records() -> Vec<Record> {
    SENSORS.iter().map(Sensor::record).collect()
}

pub fn thresholds(data: &[u8]) -> Outcome {
    let sensor = Sensor::find(data)?;
    Ok([&[0b11 << sensor.shift()], &sensor.thresholds()[..]].concat())
}

pub fn reading(server: &Server, data: &[u8]) -> Outcome {
    const ENABLED: u8 = 0xc0;
    const UNAVAILABLE: u8 = 0x20;
    const RESERVED: u8 = 0xc0;
    let sensor = Sensor::find(data)?;
    let Some(value) = (sensor.read)(server.power(), server.health) else {
        return Ok(vec![0, ENABLED | UNAVAILABLE, RESERVED]);
    };
    let [warning, critical] =
        sensor.limits.map(|limit| u8::from(if sensor.kind.lower { value <= limit } else { value >= limit }));
    Ok(vec![value, ENABLED, RESERVED | ((warning | (critical << 1)) << sensor.shift())])
}
