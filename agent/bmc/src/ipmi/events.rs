//! How bad a sensor's state or event is (tables 42-2 and 42-3). IPMI itself does not say.

use ipmi_rs_core::storage::sdr::SensorType;
use rackwright_protocol::health::Severity;

pub const THRESHOLD: u8 = 0x01;
const SENSOR_SPECIFIC: u8 = 0x6f;

/// What a sensor measures, and its event/reading type code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind {
    pub sensor: SensorType,
    pub reading: u8,
}

impl Kind {
    pub fn new(sensor: u8, reading: u8) -> Self {
        Self { sensor: sensor.into(), reading: reading & 0x7f }
    }

    /// The offsets that are warnings, and those that are critical.
    fn faults(self) -> (&'static [u8], &'static [u8]) {
        match (self.reading, u8::from(self.sensor)) {
            (THRESHOLD, _) => (&[0, 1, 6, 7], &[2, 3, 4, 5, 8, 9, 10, 11]),
            // Predictive failure; limit exceeded.
            (0x04 | 0x05, _) => (&[1], &[]),
            // Severity.
            (0x07, _) => (&[1, 4], &[2, 3, 5, 6]),
            // Redundancy.
            (0x0b, _) => (&[1, 2, 3, 4, 6, 7], &[5]),
            // Intrusion.
            (SENSOR_SPECIFIC, 0x05) => (&[0, 1, 2, 3, 6], &[]),
            // Processor.
            (SENSOR_SPECIFIC, 0x07) => (&[8, 10, 12], &[0, 1, 2, 3, 4, 5, 6, 11]),
            // Power supply.
            (SENSOR_SPECIFIC, 0x08) => (&[2, 5, 6], &[1, 3, 4]),
            // Power unit.
            (SENSOR_SPECIFIC, 0x09) => (&[4, 7], &[5, 6]),
            // Memory.
            (SENSOR_SPECIFIC, 0x0c) => (&[0, 4, 5, 7, 9], &[1, 2, 3, 10]),
            // Drive slot.
            (SENSOR_SPECIFIC, 0x0d) => (&[2, 5, 8], &[1, 6]),
            // Firmware error or hang.
            (SENSOR_SPECIFIC, 0x0f) => (&[], &[0, 1]),
            // The log is full, or nearly.
            (SENSOR_SPECIFIC, 0x10) => (&[4, 5], &[]),
            // Critical interrupt.
            (SENSOR_SPECIFIC, 0x13) => (&[0, 1, 3, 7, 11], &[2, 4, 5, 6, 8, 9, 10]),
            // The OS has crashed.
            (SENSOR_SPECIFIC, 0x20) => (&[], &[0, 1]),
            // Watchdog.
            (SENSOR_SPECIFIC, 0x23) => (&[0, 1, 2, 3], &[]),
            // Battery.
            (SENSOR_SPECIFIC, 0x29) => (&[0], &[1]),
            _ => (&[], &[]),
        }
    }

    pub fn can_fail(self) -> bool {
        self.faults() != (&[], &[])
    }

    pub fn severity(self, offset: u8) -> Severity {
        match self.faults() {
            (_, critical) if critical.contains(&offset) => Severity::Critical,
            (warnings, _) if warnings.contains(&offset) => Severity::Warning,
            _ => Severity::Ok,
        }
    }
}
