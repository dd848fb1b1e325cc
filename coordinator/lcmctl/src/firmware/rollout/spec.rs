//! A FirmwareRollout's spec, from flags.

use anyhow::Result;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use rackwright_api::{
    machine::{Day, Window},
    rollout::{FirmwareRolloutSpec, RolloutPackage},
};
use serde::Serialize;

use crate::firmware::session::parse_selector;

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Flags {
    /// The Machines' labels, as with kubectl
    #[arg(short = 'l', long, value_parser = parse_selector, required_unless_present = "all")]
    selector: Option<LabelSelector>,
    /// Every Machine in the namespace
    #[arg(long, conflicts_with = "selector")]
    #[serde(skip)]
    all: bool,
    /// What to install, by default at each Machine's desired version; may be repeated. By default all drift
    #[arg(long = "package", value_name = "NAME[=VERSION]", value_parser = parse_package)]
    packages: Vec<RolloutPackage>,
    /// Servers of each model on which a version must work first [default: 1]
    #[arg(long, value_name = "COUNT")]
    canaries: Option<u16>,
    /// Servers in a wave [default: 20]
    #[arg(long, value_name = "COUNT")]
    wave_size: Option<u16>,
    /// The time between two waves, such as 30m
    #[arg(long, value_name = "DURATION")]
    wave_interval: Option<String>,
    /// Servers under way at once [default: 10]
    #[arg(long, value_name = "COUNT")]
    max_concurrent: Option<u16>,
    /// Servers under way at once in one rack [default: 2]
    #[arg(long, value_name = "COUNT")]
    max_per_rack: Option<u16>,
    /// The most servers that it may cost [default: 3]
    #[arg(long, value_name = "COUNT")]
    max_failures: Option<u16>,
    /// When to install, and to reboot claimed hosts, such as "Sat,Sun 22:00 4h Europe/Berlin"; may be repeated
    #[arg(long = "window", value_name = "[DAYS] START DURATION [ZONE]", value_parser = parse_window)]
    windows: Vec<Window>,
    /// Consent to reboot claimed hosts outside their maintenance windows
    #[arg(long)]
    allow_reboot: bool,
    /// Create it paused
    #[arg(long)]
    paused: bool,
    /// Only print what would be flashed and rebooted
    #[arg(long)]
    dry_run: bool,
}

impl Flags {
    /// What is not given gets the spec's own default.
    pub fn into_spec(mut self) -> Result<FirmwareRolloutSpec> {
        if self.all {
            self.selector = Some(LabelSelector::default());
        }
        let mut fields: serde_json::Map<_, _> = serde_json::from_value(serde_json::to_value(self)?)?;
        fields.retain(|_, value| !value.is_null());
        Ok(serde_json::from_value(fields.into())?)
    }
}

fn parse_package(text: &str) -> Result<RolloutPackage, std::convert::Infallible> {
    let (name, version) =
        text.split_once('=').map_or((text, None), |(name, version)| (name, Some(version.into())));
    Ok(RolloutPackage { name: name.into(), version })
}

fn parse_window(text: &str) -> Result<Window, &'static str> {
    const HOW: &str =
        "write days if not all, a start, a duration and a zone if not UTC: Sat,Sun 22:00 4h Europe/Berlin";
    let words: Vec<&str> = text.split_whitespace().collect();
    let (days, rest) = words.split_at(words.iter().position(|word| word.contains(':')).ok_or(HOW)?);
    let days = days.iter().flat_map(|word| word.split_terminator(','));
    let days =
        days.map(|day| serde_json::from_value::<Day>(day.into()).or(Err(HOW))).collect::<Result<_, _>>()?;
    match *rest {
        [start, duration] | [start, duration, _] => Ok(Window {
            days,
            start: start.into(),
            duration: duration.into(),
            time_zone: rest.get(2).map(|it| (*it).into()),
        }),
        _ => Err(HOW),
    }
}
