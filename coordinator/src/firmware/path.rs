//! The flashes that lead from what a server runs to what it should.

use rackwright_api::{
    MachineType,
    machine::{MachineStatus, Package},
};
use rackwright_protocol::{
    firmware::{BIOS, BMC},
    report::Problem,
    version,
};

use super::desired;
use crate::{
    library::{self, Offer},
    world::World,
};

pub const UNAVAILABLE: &str = "PackageUnavailable";

pub struct Step {
    pub component: String,
    pub offer: Offer,
}

impl Step {
    pub fn package(&self) -> Package {
        Package { name: self.component.clone(), version: self.offer.version.clone() }
    }

    /// Only the BMC's own image is sure to leave the host running.
    pub fn reboots(&self) -> bool {
        self.component != BMC || self.offer.power_off
    }
}

/// The BMC comes first, since it installs the others.
pub fn steps(
    world: &World,
    kind: &MachineType,
    status: &MachineStatus,
    targets: &[Package],
) -> Result<Vec<Step>, Problem> {
    let mut targets: Vec<_> = targets.iter().collect();
    targets.sort_by_key(|target| (target.name != BMC, target.name != BIOS, &target.name));
    let mut steps = Vec::new();
    for target in targets {
        let drift = desired::drift(&status.installed_packages, target);
        let Some(running) = drift.and_then(|drift| drift.installed) else { continue };
        let offers = library::offers(world, kind, status, &target.name)?;
        let way = way(offers, &running, &target.version, |offer| (&offer.version, offer.requires.as_deref()));
        let way = way.map_err(|lacking| {
            let (name, model) = (&target.name, format!("{} {}", kind.spec.manufacturer, kind.spec.kind));
            let remedy =
                "see its MachineType's status.availablePackages, and add a FirmwareCatalog or upload one";
            Problem::new(UNAVAILABLE, format!("no package of {name} {lacking} fits this {model}; {remedy}"))
        })?;
        steps.extend(way.into_iter().map(|offer| Step { component: target.name.clone(), offer }));
    }
    Ok(steps)
}

/// `read` gives an offer's version, and the oldest that it can be installed over. The error is the
/// version that is lacking, in words.
fn way<T>(
    mut offers: Vec<T>,
    running: &str,
    target: &str,
    read: impl Fn(&T) -> (&str, Option<&str>),
) -> Result<Vec<T>, String> {
    let exact = offers.iter().position(|offer| read(offer).0 == target);
    let found = exact.or_else(|| offers.iter().position(|offer| version::same(read(offer).0, target)));
    let mut way = vec![offers.remove(found.ok_or(target)?)];
    while let (later, Some(least)) = read(&way[0])
        && !version::reaches(running, least)
    {
        let versions = offers.iter().map(|offer| read(offer).0).enumerate();
        let between =
            versions.filter(|(_, one)| version::reaches(one, least) && !version::reaches(one, later));
        let (oldest, _) = between
            .min_by(|a, b| version::order(a.1, b.1))
            .ok_or_else(|| format!("{least}, which must come between {running} and {later},"))?;
        way.insert(0, offers.remove(oldest));
    }
    Ok(way)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn required_versions_come_first_and_a_gap_is_named() {
        let offers =
            [("4", Some("2.5")), ("3.1", Some("2")), ("3", Some("2")), ("2", None), ("9", Some("8"))];
        let versions = |running, target| {
            let way = way(offers.into(), running, target, |offer| *offer);
            way.map(|way| way.into_iter().map(|offer| offer.0).collect::<Vec<_>>().join(" "))
        };
        assert_eq!(versions("1", "4").as_deref(), Ok("2 3 4"));
        assert_eq!(versions("2.5", "4").as_deref(), Ok("4"));
        assert_eq!(versions("4", "3").as_deref(), Ok("3"));
        assert_eq!(versions("1", "5"), Err("5".into()));
        assert!(versions("4", "9").unwrap_err().starts_with("8, which must"));
    }
}
