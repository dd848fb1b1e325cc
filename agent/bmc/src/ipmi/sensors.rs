//! Health from the sensors' readings (35.14), and power draw from DCMI.

use rackwright_protocol::health::{Health, Severity};

use super::{
    client::Client,
    commands,
    events::THRESHOLD,
    sdr::{self, Sensor},
};
use crate::{Error, error::tolerate, health::Findings};

/// The BMC itself. Reaching another controller's sensors takes bridging.
const BMC: [u8; 2] = [0x20, 0];

impl Client {
    pub async fn health(&mut self) -> Result<Health, Error> {
        tolerate(self.load_sensors().await, Error::is_answer)?;
        let mut findings = Findings::default();
        for sensor in self.sensors.iter().flatten() {
            if sensor.owner == BMC && sensor.is_readable && sensor.kind.can_fail() {
                let reading = self.link.run(commands::sensor_reading(sensor.number)).await;
                note(&mut findings, sensor, &tolerate(reading, Error::is_answer)?.unwrap_or_default());
            }
        }
        let power = tolerate(self.link.run(commands::power_reading()).await, Error::is_answer)?;
        Ok(Health { power_watts: power.as_deref().and_then(watts), ..findings.0 })
    }

    pub(super) async fn load_sensors(&mut self) -> Result<(), Error> {
        if self.sensors.is_none() {
            self.sensors = Some(sdr::read(&mut self.link).await?);
        }
        Ok(())
    }
}

pub fn note(findings: &mut Findings, sensor: &Sensor, reading: &[u8]) {
    let [raw, flags, states @ ..] = reading else { return };
    // Scanning must be on, and the reading not marked as unavailable.
    if flags & 0x60 != 0x40 {
        return;
    }
    let states = states.iter().take(2).rev().fold(0u16, |all, byte| all << 8 | u16::from(*byte));
    let severity = if sensor.kind.reading == THRESHOLD {
        if let Some(scale) = sensor.celsius {
            findings.temperature(&sensor.name, scale.apply(*raw));
        }
        // Non-critical, critical and non-recoverable: first the lower thresholds, then the upper.
        match states & 0b111_111 {
            0 => Severity::Ok,
            crossed if crossed & 0b110_110 == 0 => Severity::Warning,
            _ => Severity::Critical,
        }
    } else {
        let asserted = (0..15).filter(|offset| states >> offset & 1 == 1);
        asserted.map(|offset| sensor.kind.severity(offset)).max().unwrap_or(Severity::Ok)
    };
    findings.part(&sensor.name, severity);
}

/// The last byte says whether the BMC is measuring.
fn watts(reading: &[u8]) -> Option<u32> {
    let &[0xdc, low, high, .., state] = reading.first_chunk::<18>()? else { return None };
    Some(u32::from(u16::from_le_bytes([low, high]))).filter(|watts| *watts > 0 && state & 0x40 != 0)
}
