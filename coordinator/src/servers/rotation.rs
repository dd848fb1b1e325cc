//! When a BMC's own password is replaced.

use std::collections::BTreeSet;

use kube::ResourceExt;
use rackwright_api::keys;
use rackwright_protocol::{
    BmcId, UnixTime,
    bmc::Fingerprint,
    report::{Origin, Problem},
};

use super::{Server, Vault};
use crate::scene::Scene;

const DEFAULT_DAYS: u64 = 30;
/// Scheduled rotations unfinished in one rack. If new passwords do not work, it stops at these.
const AT_ONCE: usize = 2;

/// How many more rotations the schedule may start. A BMC that is away or in maintenance holds up no other.
pub fn room(scene: &Scene) -> usize {
    AT_ONCE.saturating_sub(unfinished(scene).count())
}

/// For the Rack, once failed rotations leave the schedule no room.
pub fn hold_up(scene: &Scene) -> Option<Problem> {
    let failed = unfinished(scene).filter(|server| {
        server.bmc.and_then(|bmc| bmc.login.as_ref()).is_some_and(|login| login.problem.is_some())
    });
    let names: Vec<&str> = failed.map(|server| server.name.as_str()).take(AT_ONCE).collect();
    (names.len() == AT_ONCE).then(|| {
        let remedy = "see their OwnCredentials conditions, or put them in maintenance";
        Problem::new(
            "RotationsHeld",
            format!(
                "no password is rotated on schedule while that fails on OOBs {}; {remedy}",
                names.join(" and ")
            ),
        )
    })
}

/// One server of each BMC whose new password has not logged in yet.
fn unfinished<'a>(scene: &'a Scene) -> impl Iterator<Item = &'a Server<'a>> {
    let mut seen = BTreeSet::new();
    scene.servers.values().filter(move |server| {
        let login = server.bmc.and_then(|bmc| bmc.login.as_ref());
        let bmc = server.record.id.bmc;
        login.is_some_and(|login| login.origin == Origin::Own)
            && server.obstacle().is_none()
            && Vault::of(scene, bmc).is_some_and(|vault| vault.next.is_some())
            && seen.insert(bmc)
    })
}

pub fn is_due(scene: &Scene, bmc: BmcId, changed: UnixTime) -> bool {
    let days =
        scene.rack.spec.credentials.rotation_days.map_or(DEFAULT_DAYS, |days| days.unsigned_abs().into());
    due_at(bmc, changed, days).is_some_and(|due| scene.now >= due)
}

/// Within the last sixth of the period, so that a rack that was taken over at once drifts apart.
fn due_at(bmc: BmcId, changed: UnixTime, days: u64) -> Option<UnixTime> {
    let period = Some(days * 86_400).filter(|period| *period > 0)?;
    Some(changed.saturating_add(period - bmc.0 % (period / 6)))
}

/// The annotations of all the BMC's OOBs as one value, which changes when any of them does.
pub fn request(servers: &[&Server]) -> Option<String> {
    let values: Vec<_> =
        servers.iter().filter_map(|server| server.oob.annotations().get(keys::ROTATE)).collect();
    (!values.is_empty()).then(|| Fingerprint::of(format!("{values:?}").as_bytes()).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_replaced_before_its_period_ends_and_never_without_one() {
        let days = |bmc| due_at(BmcId(bmc), 0, 30).unwrap() as f64 / 86_400.0;
        assert!([0, 431_999, u64::MAX].into_iter().all(|bmc| (25.0..=30.0).contains(&days(bmc))));
        assert!(days(0) - days(431_999) > 4.9);
        assert_eq!(due_at(BmcId(1), 0, 0), None);
    }
}
