//! The delay from a patch of an OOB until its BMC gets the power command.

use std::{
    thread,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::Result;
use rackwright_sim::Power;
use serde::Serialize;
use serde_json::json;

use super::site::{Rack, Site};
use crate::{kubernetes::OOB, programs};

const SAMPLES: usize = 200;
/// From one command to the next patch, so that each meets a rack at rest.
const PAUSE: Duration = Duration::from_millis(300);
const LIMIT: Duration = Duration::from_secs(120);

/// In milliseconds.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Delays {
    median: f64,
    pub p99: f64,
    /// Until the API server has answered the patch.
    api_server_p99: f64,
    /// From that answer on.
    pub added_p99: f64,
}

pub fn measure(site: &Site, racks: &[Rack]) -> Result<Delays> {
    let sample = |count: usize| {
        let rack = &racks[count % racks.len()];
        thread::sleep(PAUSE);
        toggle(site, rack, (count / racks.len()) as u32 % rack.servers)
    };
    let samples: Vec<[f64; 2]> = (0..SAMPLES).map(sample).collect::<Result<_>>()?;
    let of = |percent, part: fn(&[f64; 2]) -> f64| percentile(samples.iter().map(part).collect(), percent);
    Ok(Delays {
        median: of(50, |[_, all]| *all),
        p99: of(99, |[_, all]| *all),
        api_server_p99: of(99, |[answer, _]| *answer),
        added_p99: of(99, |[answer, all]| all - answer),
    })
}

/// Turns a server on or off. Returns the milliseconds until the API server's answer, and until the command.
pub fn toggle(site: &Site, rack: &Rack, index: u32) -> Result<[f64; 2]> {
    let now = || anyhow::Ok(SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros() as i64);
    let before = site.truth(rack, index)?;
    let power = if before.power == Power::On { "Off" } else { "On" };
    let sent = now()?;
    site.kubernetes.patch(OOB, &before.uuid.to_string(), &json!({"spec": {"power": power}}))?;
    let (answered, mut asked) = (now()?, 0);
    programs::wait("a power command", LIMIT, Duration::from_millis(25), || {
        asked = site.truth(rack, index)?.power_asked_at.unwrap_or_default();
        Ok(asked >= sent)
    })?;
    Ok([answered, asked].map(|time| (time - sent) as f64 / 1000.0))
}

/// By nearest rank.
fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100) - 1]
}

#[test]
fn a_percentile_is_one_of_the_values() {
    let values: Vec<f64> = (1..=200).rev().map(f64::from).collect();
    assert_eq!([50, 99, 100].map(|percent| percentile(values.clone(), percent)), [100.0, 198.0, 200.0]);
    assert_eq!(percentile(vec![7.0], 99), 7.0);
}
