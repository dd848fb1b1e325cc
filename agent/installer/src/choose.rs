//! Which disk a job is for. Any doubt is an error: the wrong disk holds somebody's data.

use std::fmt;

use rackwright_protocol::{image::RootDeviceHints, install::TargetDisk, text};

use crate::{BlockDevice, Error};

const GIB: u64 = 1 << 30;
const MAX_LISTED: usize = 16;

/// One condition on a disk, and how to name it in an error.
struct Rule<'a> {
    label: String,
    holds: Box<dyn Fn(&BlockDevice) -> bool + 'a>,
}

/// A name such as `/dev/sda` goes on meaning the disk that was `last` written under it, while that is there.
pub fn for_install<'a>(
    disks: &'a [BlockDevice],
    hints: &RootDeviceHints,
    last: Option<&TargetDisk>,
) -> Result<&'a BlockDevice, Error> {
    let named = last.filter(|last| hints.device_name.as_deref().map(str::trim) == Some(&last.name));
    let rest = RootDeviceHints { device_name: None, ..hints.clone() };
    if let Some(identity) = named.map(identity).filter(|identity| !rules(identity).is_empty()) {
        let wanted: Vec<_> = rules(&identity).into_iter().chain(rules(&rest)).collect();
        if let Ok(disk) = only(disks, &wanted, "") {
            return Ok(disk);
        }
    }
    only(disks, &rules(hints), "correct rootDeviceHints")
}

fn identity(disk: &TargetDisk) -> RootDeviceHints {
    RootDeviceHints {
        serial_number: disk.serial.clone(),
        wwn_with_extension: disk.wwn.clone(),
        ..RootDeviceHints::default()
    }
}

/// Prefers the identity of the disk that was installed, since names change and hints can be edited.
pub fn for_cleaning<'a>(
    disks: &'a [BlockDevice],
    hints: &RootDeviceHints,
    installed: Option<&TargetDisk>,
) -> Result<&'a BlockDevice, Error> {
    let Some(installed) = installed else {
        // The agent has lost its store. What may have meant another disk at the install does not decide.
        let device_name = hints.device_name.clone().filter(|name| name.contains("/by-path/"));
        let lasting = RootDeviceHints { device_name, hctl: None, ..hints.clone() };
        return only(disks, &rules(&lasting), "correct rootDeviceHints");
    };
    let remedy = "put the installed disk back, or set automatedCleaningMode to disabled";
    let (identity, size) = (identity(installed), installed.size_bytes);
    let mut wanted = rules(&identity);
    if !wanted.is_empty() {
        match only(disks, &wanted, remedy) {
            // The namespaces of one NVMe controller share its serial number.
            Err(Error::SeveralDisks { .. }) => {}
            found => return found,
        }
    }
    wanted.extend(rules(hints));
    wanted.push(Rule {
        label: format!("a size of {size} bytes"),
        holds: Box::new(move |disk| disk.size_bytes == size),
    });
    only(disks, &wanted, remedy)
}

fn only<'a>(
    disks: &'a [BlockDevice],
    rules: &[Rule],
    remedy: &'static str,
) -> Result<&'a BlockDevice, Error> {
    let matching: Vec<_> = disks
        .iter()
        .filter(|disk| disk.unfit().is_none() && rules.iter().all(|rule| (rule.holds)(disk)))
        .collect();
    if let [disk] = matching[..] {
        return Ok(disk);
    }
    let labels: Vec<_> = rules.iter().map(|rule| rule.label.as_str()).collect();
    let wanted = if labels.is_empty() { "empty rootDeviceHints".into() } else { labels.join(" and ") };
    let seen = list(disks);
    Err(if !matching.is_empty() {
        Error::SeveralDisks { count: matching.len(), wanted, seen }
    } else if disks.iter().all(|disk| disk.unfit().is_some()) {
        let remedy = "create a volume on the RAID controller, or add its driver with \
                      `lcmctl boot-assets build --module`";
        Error::NoDisk { wanted, remedy, seen }
    } else {
        Error::NoDisk { wanted, remedy, seen }
    })
}

fn rules(hints: &RootDeviceHints) -> Vec<Rule<'_>> {
    // Naming every field makes a new hint a compile error rather than one that is ignored.
    let RootDeviceHints {
        device_name,
        hctl,
        model,
        vendor,
        serial_number,
        min_size_gigabytes,
        wwn,
        wwn_with_extension,
        wwn_vendor_extension,
        rotational,
    } = hints;
    type Test = fn(&BlockDevice, &str) -> bool;
    let textual: [(&str, &Option<String>, Test); 8] = [
        ("deviceName", device_name, |disk, hint| disk.name == hint || disk.aliases.iter().any(|a| a == hint)),
        ("hctl", hctl, |disk, hint| equals(&disk.hctl, hint)),
        ("model", model, |disk, hint| contains(&disk.model, hint)),
        ("vendor", vendor, |disk, hint| contains(&disk.vendor, hint)),
        ("serialNumber", serial_number, |disk, hint| equals(&disk.serial, hint)),
        ("wwn", wwn, |disk, hint| Wwn::of(disk).is_some_and(|w| [w.base, w.whole].contains(&digits(hint)))),
        ("wwnWithExtension", wwn_with_extension, |disk, hint| {
            Wwn::of(disk).is_some_and(|w| w.whole == digits(hint))
        }),
        ("wwnVendorExtension", wwn_vendor_extension, |disk, hint| {
            Wwn::of(disk).is_some_and(|w| w.extension == Some(digits(hint)))
        }),
    ];
    let mut rules = Vec::new();
    for (name, hint, test) in textual {
        if let Some(hint) = hint.as_deref().map(str::trim).filter(|hint| !hint.is_empty()) {
            let label = format!("{name} \"{}\"", text::clean(hint, 100));
            rules.push(Rule { label, holds: Box::new(move |disk| test(disk, hint)) });
        }
    }
    if let Some(size) = *min_size_gigabytes {
        let holds = Box::new(move |disk: &BlockDevice| disk.size_bytes / GIB >= size);
        rules.push(Rule { label: format!("minSizeGigabytes {size}"), holds });
    }
    if let Some(rotational) = *rotational {
        let holds = Box::new(move |disk: &BlockDevice| disk.rotational == rotational);
        rules.push(Rule { label: format!("rotational {rotational}"), holds });
    }
    rules
}

fn equals(value: &Option<String>, hint: &str) -> bool {
    value.as_ref().is_some_and(|value| value.trim().eq_ignore_ascii_case(hint))
}

fn contains(value: &Option<String>, hint: &str) -> bool {
    value.as_ref().is_some_and(|value| value.to_lowercase().contains(&hint.to_lowercase()))
}

/// A World Wide Name, split as udev splits it.
struct Wwn {
    whole: String,
    base: String,
    extension: Option<String>,
}

impl Wwn {
    fn of(disk: &BlockDevice) -> Option<Self> {
        let written = disk.wwn.as_deref()?;
        let whole = digits(written);
        // Only NAA type 6 has an extension; every volume of one RAID controller shares its first half.
        let extended = whole.len() == 32 && whole.starts_with('6') && !written.starts_with("eui.");
        let (base, extension) = match whole.split_at_checked(16) {
            Some((base, extension)) if extended => (base.to_owned(), Some(extension.to_owned())),
            _ => (whole.clone(), None),
        };
        Some(Self { whole, base, extension })
    }
}

/// sysfs, udev and BMCs each write a WWN with a prefix of their own.
fn digits(wwn: &str) -> String {
    let wwn = wwn.trim().to_ascii_lowercase();
    ["0x", "naa.", "eui."].iter().find_map(|prefix| wwn.strip_prefix(prefix)).unwrap_or(&wwn).to_owned()
}

fn list(disks: &[BlockDevice]) -> String {
    let mut entries: Vec<_> = disks.iter().take(MAX_LISTED).map(BlockDevice::to_string).collect();
    match disks.len() {
        0 => entries.push("none".into()),
        count if count > MAX_LISTED => entries.push(format!("and {} more", count - MAX_LISTED)),
        _ => {}
    }
    entries.join("; ")
}

/// The facts that an operator needs to write a hint.
impl fmt::Display for BlockDevice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut facts = vec![match self.size_bytes {
            size if size < GIB => format!("{} MiB", size >> 20),
            size => format!("{} GiB", size / GIB),
        }];
        for (name, value) in
            [("model", &self.model), ("serial", &self.serial), ("wwn", &self.wwn), ("hctl", &self.hctl)]
        {
            facts.extend(value.as_ref().map(|value| format!("{name} {}", text::clean(value, 64))));
        }
        facts.extend(self.rotational.then(|| "rotational".into()));
        facts.extend(self.unfit().map(String::from));
        write!(out, "{} ({})", text::clean(&self.name, 64), facts.join(", "))
    }
}
