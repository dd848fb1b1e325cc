//! Lists of desired versions, as Machines and machine groups have them.

use rackwright_api::{machine::Package, rpc::common::PackageVersion};
use rackwright_protocol::text;
use tonic::Status;

pub fn check_component(name: &str) -> Result<(), Status> {
    let is_fit = |c: u8| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-';
    if (1..=63).contains(&name.len()) && !name.starts_with('-') && name.bytes().all(is_fit) {
        return Ok(());
    }
    Err(Status::invalid_argument(format!(
        "{:?} cannot be a package's name; use a component's, such as bios or bmc",
        text::clean(name, 64)
    )))
}

/// For a version or a group's name.
pub fn check_text(what: &str, value: &str, limit: usize) -> Result<(), Status> {
    if !value.is_empty() && text::clean(value, limit) == value {
        return Ok(());
    }
    Err(Status::invalid_argument(format!(
        "{what} needs 1 to {limit} characters, with no control character and no space at an end"
    )))
}

pub fn check(package: PackageVersion) -> Result<Package, Status> {
    check_component(&package.name)?;
    check_text("a version", &package.version, 128)?;
    Ok(package.into())
}

pub fn check_all(given: Vec<PackageVersion>) -> Result<Vec<Package>, Status> {
    let mut names = std::collections::BTreeSet::new();
    let checked = given.into_iter().map(check).map(|package| match package {
        Ok(Package { name, .. }) if !names.insert(name.clone()) => {
            Err(Status::invalid_argument(format!("{name} is given twice")))
        }
        other => other,
    });
    checked.collect()
}

/// Says what has changed, if anything has.
pub fn change(packages: &mut Vec<Package>, set: &[Package], remove: &[String]) -> Option<String> {
    let removed = packages.extract_if(.., |package| remove.contains(&package.name));
    let mut deeds: Vec<String> = removed.map(|package| format!("removed {}", package.name)).collect();
    for new in set {
        match packages.iter_mut().find(|old| old.name == new.name) {
            Some(old) if old == new => continue,
            Some(old) => *old = new.clone(),
            None => packages.push(new.clone()),
        }
        deeds.push(format!("set {} to {}", new.name, new.version));
    }
    (!deeds.is_empty()).then(|| deeds.join(", "))
}
