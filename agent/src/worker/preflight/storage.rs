//! Whether a BMC's list of storage shows that there is nothing to install to. Any doubt lets the install go on.

use rackwright_bmc::Controller;
use rackwright_protocol::{hardware::Disk, image::RootDeviceHints, report::Problem, text};

/// `needed` is the least size of the disk, in bytes.
pub fn obstacle(controllers: &[Controller], hints: &RootDeviceHints, needed: u64) -> Option<Problem> {
    let missing = |message: String| Some(Problem::new("NoTargetVolume", message));
    let used: Vec<&Controller> =
        controllers.iter().filter(|it| !it.drives.is_empty() || has_volumes(it)).collect();
    if used.is_empty() {
        return None;
    }
    if used.iter().all(|it| it.raid && it.volumes.as_ref().is_some_and(Vec::is_empty)) {
        return missing(
            "the RAID controller has drives and no volume; create one, or pass a drive through".into(),
        );
    }
    let largest =
        used.iter().try_fold(0, |largest: u64, controller| Some(largest.max(most_bytes(controller)?)));
    if let Some(largest) = largest.filter(|largest| *largest < needed) {
        return missing(format!(
            "the image needs a disk of {} MiB, and the largest holds {} MiB; use a smaller image or a larger disk",
            needed.div_ceil(1 << 20),
            largest >> 20
        ));
    }
    // A volume has names of its own, which BMCs and kernels seldom agree on.
    if used.iter().any(|it| may_have_volumes(it)) {
        return None;
    }
    let drives: Vec<&Disk> = used.iter().flat_map(|it| &it.drives).collect();
    let unmatched = |hint: &Option<String>,
                     name: fn(&Disk) -> &Option<String>,
                     differ: fn(&str, &str) -> bool| {
        let names: Vec<&str> = drives.iter().map(|drive| name(drive).as_deref()).collect::<Option<_>>()?;
        let hint = hint.as_ref()?;
        names.iter().all(|name| differ(hint, name)).then(|| text::clean(&names.join(", "), 400))
    };
    let (hint, listed) = [
        ("serialNumber", unmatched(&hints.serial_number, |drive| &drive.serial, serials_differ)),
        ("wwn", unmatched(&hints.wwn, |drive| &drive.wwn, wwns_differ)),
        ("wwnWithExtension", unmatched(&hints.wwn_with_extension, |drive| &drive.wwn, wwns_differ)),
    ]
    .into_iter()
    .find_map(|(hint, listed)| Some((hint, listed?)))?;
    missing(format!("no disk matches rootDeviceHints.{hint}; correct it. The BMC lists {listed}"))
}

fn has_volumes(controller: &Controller) -> bool {
    controller.volumes.as_ref().is_some_and(|volumes| !volumes.is_empty())
}

fn may_have_volumes(controller: &Controller) -> bool {
    has_volumes(controller)
        || (controller.volumes.is_none() && (controller.raid || controller.drives.len() > 1))
}

/// What the largest disk behind it holds at most, if that is known.
fn most_bytes(controller: &Controller) -> Option<u64> {
    let drives: Vec<u64> = controller.drives.iter().map(|drive| drive.size_bytes).collect::<Option<_>>()?;
    match &controller.volumes {
        Some(volumes) => volumes.iter().copied().collect::<Option<Vec<_>>>()?.into_iter().chain(drives).max(),
        None => Some(drives.into_iter().fold(0, u64::saturating_add)),
    }
}

fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase()
}

/// Controllers shorten and pad serial numbers.
fn serials_differ(hint: &str, listed: &str) -> bool {
    let (hint, listed) = (plain(hint), plain(listed));
    !hint.contains(&listed) && !listed.contains(&hint)
}

/// Only NAA names compare, and without their last digit: a BMC may list the address of one of a SAS disk's ports.
fn wwns_differ(hint: &str, listed: &str) -> bool {
    let stem = |name: &str| {
        let name = plain(name);
        let digits = name.trim_start_matches("0x").trim_start_matches("naa");
        digits.get(..15).filter(|stem| stem.starts_with('5')).map(str::to_owned)
    };
    stem(hint).zip(stem(listed)).is_some_and(|(hint, listed)| hint != listed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn controller(raid: bool, drives: usize, volumes: Option<&[u64]>) -> Controller {
        let (serial, wwn) = (Some("WD-ABC123".into()), Some("5000C500A1B2C3D5".into()));
        let drive = Disk { serial, wwn, size_bytes: Some(100), ..Disk::default() };
        let volumes = volumes.map(|sizes| sizes.iter().copied().map(Some).collect());
        Controller { raid, drives: vec![drive; drives], volumes }
    }

    #[test]
    fn only_a_list_that_leaves_no_doubt_holds_an_install_up() {
        let none = RootDeviceHints::default;
        let serial = |serial: &str| RootDeviceHints { serial_number: Some(serial.into()), ..none() };
        let wwn = |wwn: &str| RootDeviceHints { wwn: Some(wwn.into()), ..none() };
        let (plain, unbuilt) = (|| controller(false, 1, None), || controller(true, 2, Some(&[])));
        let nameless = || Controller { drives: vec![Disk::default()], ..plain() };
        let cases = [
            (vec![], serial("x"), 999, None),
            (vec![controller(true, 0, Some(&[]))], none(), 999, None),
            (vec![unbuilt(), controller(false, 0, None)], none(), 1, Some("no volume")),
            (vec![unbuilt(), plain()], none(), 1, None),
            (vec![controller(true, 2, None)], serial("x"), 200, None),
            (vec![controller(true, 2, Some(&[200]))], serial("x"), 200, None),
            (vec![controller(true, 2, Some(&[200]))], none(), 201, Some("smaller image")),
            (vec![plain()], none(), 100, None),
            (vec![plain()], none(), 101, Some("smaller image")),
            (vec![plain(), nameless()], serial("x"), 101, None),
            (vec![plain()], serial("abc123"), 1, None),
            (vec![plain()], serial("abc124"), 1, Some("lists WD-ABC123")),
            (vec![plain()], wwn("0x5000c500a1b2c3d7"), 1, None),
            (vec![plain()], wwn("eui.0025388b91b2c3d7"), 1, None),
            (vec![plain()], wwn("naa.5000c500ffb2c3d7"), 1, Some("rootDeviceHints.wwn")),
        ];
        for (index, (controllers, hints, needed, expected)) in cases.into_iter().enumerate() {
            let found = obstacle(&controllers, &hints, needed).map(|why| why.message);
            assert_eq!(found.is_some(), expected.is_some(), "case {index}: {found:?}");
            assert!(found.unwrap_or_default().contains(expected.unwrap_or_default()), "case {index}");
        }
    }
}
