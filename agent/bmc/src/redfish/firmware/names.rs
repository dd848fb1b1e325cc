//! Names for components. Each follows from its own entry alone, so it does not change with the server's
//! other devices, and it leaves out what differs between like ones: slots, MACs, serials and versions.

use rackwright_protocol::{
    Mac,
    firmware::{BIOS, BMC},
};

use super::Entry;

const MAX_NAME: usize = 63;

/// A class, the words that show it, and further words that add nothing to it. The first that fits counts.
type Class = (&'static str, &'static str, &'static str);
const CLASSES: &[Class] = &[
    ("cpld", "cpld cpldmb programmable", "logic motherboard mainboard board"),
    ("fpga", "fpga", ""),
    ("switch", "pcieswitch switched", ""),
    ("backplane", "backplane bp", ""),
    ("battery", "battery energy", "storage pack"),
    ("psu", "psu supply powersupply", "power"),
    ("tpm", "tpm", ""),
    ("gpu", "gpu", ""),
    (
        "nic",
        "nic ethernet eth network networkadapter networkadapters smartnic infiniband connectx",
        "adapter adptr adv card controller gigabit main netxtreme",
    ),
    ("disk", "disk drive drives ssd hdd", "nvme physical sas sata"),
    ("storage", "storage raid nonraid perc array hba ahci nvmecontroller", "adapter controller front"),
];
/// Classes in which a number tells unlike chips of a board apart.
const NUMBERED: &str = "cpld fpga switch";
/// Classes of parts that come in many models, often under one label.
const VARIED: &str = "nic disk storage gpu device";
const NOISE: &str =
    "bundle device embedded firmware fw image integrated package pcie software system version";
/// What follows one of these says which one of several it is.
const PLACES: &str = "bay box port serial sl slot sn";
/// These stay in a name, but their numbers do not.
const COUNTED: &str = "backplane riser node";
const HOST_NOISE: &str = "active current host installed primary running setup";

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word) && !word.is_empty()
}

/// [`BIOS`] or [`BMC`], if its id or name says that and no more. It may still be another board's.
pub fn role(entry: &Entry, host: &str) -> Option<&'static str> {
    let maker = entry.maker.to_ascii_lowercase();
    let says = |text: &str| {
        let text = without_host(text, host).to_ascii_lowercase();
        let mut words = text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| {
            !word.is_empty() && !among(NOISE, word) && !among(HOST_NOISE, word) && !among(&maker, word)
        });
        match (words.next()?, words.next()) {
            ("bios" | "uefi" | "rom" | "hostbios" | "systemromactive", None) => Some(BIOS),
            ("bmc" | "idrac" | "ilo" | "xcc" | "imm" | "cimc" | "irmc", None) => Some(BMC),
            ("hostbmc" | "systembmc" | "bmcimage", None) => Some(BMC),
            _ if text == "integrated dell remote access controller" => Some(BMC),
            _ => None,
        }
    };
    // OpenBMC's ids are hashes, and only the description says more.
    let is_hash = entry.label == entry.id && entry.id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let described = || match entry.description.as_str() {
        "Host image" => Some(BIOS),
        text => says(text),
    };
    says(&entry.id).or_else(|| says(&entry.label)).or_else(|| is_hash.then(described)?)
}

/// The name of any component but the host's own BIOS and BMC. `host` is the id of its system.
pub fn name(entry: &Entry, host: &str) -> String {
    let label = without_host(&entry.label, host);
    // What follows is a version, or where the device sits.
    let label =
        [", ", " in ", " on "].iter().fold(label, |label, end| label.split(end).next().unwrap_or(label));
    let mut words = words(label, entry.version.as_deref());

    let device = entry.dell_device("Installed").or(entry.dell_device("Current")).unwrap_or(&entry.id);
    let others = [device.to_owned(), entry.related.join("/")].map(|text| {
        let text = text.to_ascii_lowercase();
        text.split(|c: char| !c.is_ascii_alphabetic()).map(String::from).collect::<Vec<_>>()
    });
    let class = [&words, &others[0], &others[1]].into_iter().find_map(|words| {
        CLASSES.iter().find(|(_, signs, _)| {
            words.iter().any(|word| among(signs, word.split('-').next().unwrap_or(word)))
        })
    });

    let is_numbered = class.is_some_and(|(class, ..)| among(NUMBERED, class));
    words.retain(|word| {
        // A family's name both shows the class and tells models apart.
        let adds_nothing =
            |(_, signs, idle): &Class| among(signs, word) && word != "perc" || among(idle, word);
        let is_index = word.len() <= 2 && is_number(word) && (!is_numbered || word == "0");
        !is_index && !among(NOISE, word) && !class.is_some_and(adds_nothing)
    });
    let class = class.map(|(class, ..)| *class).or(words.is_empty().then_some("device"));
    if class.is_some_and(|class| among(VARIED, class)) && !words.iter().any(|word| is_model(word)) {
        words.extend(model(entry));
    }

    let mut name = class.into_iter().chain(words.iter().map(String::as_str)).collect::<Vec<_>>().join("-");
    if name == BIOS || name == BMC {
        name.insert_str(0, "board-");
    }
    name.truncate(MAX_NAME);
    name.trim_end_matches('-').to_owned()
}

fn without_host<'a>(text: &'a str, host: &str) -> &'a str {
    text.split_once('.')
        .filter(|(prefix, _)| prefix.eq_ignore_ascii_case(host))
        .map_or(text, |(_, rest)| rest)
}

/// Lower-case words of letters and digits. A dash stays only before a generation, as in `bluefield-2`.
fn words(label: &str, version: Option<&str>) -> Vec<String> {
    let is_address = |token: &str| {
        let bare = token.trim_matches(|c: char| !c.is_ascii_alphanumeric());
        bare.parse::<Mac>().is_ok() || bare.matches(':').count() >= 5
    };
    let is_version = |token: &str| {
        let bare = token.trim_start_matches(['v', 'V', '(']);
        Some(token) == version || bare.starts_with(|c: char| c.is_ascii_digit()) && bare.contains('.')
    };
    let kept: Vec<&str> = label.split(' ').filter(|token| !is_address(token) && !is_version(token)).collect();
    let text = kept.join(" ").to_ascii_lowercase();

    let mut words: Vec<String> = Vec::new();
    // What the word before means for this one.
    let (mut is_place, mut is_counted) = (false, false);
    for token in text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-') {
        for (at, word) in token.split('-').filter(|word| !word.is_empty()).enumerate() {
            let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
            let is_known = |stem| among(PLACES, stem) || among(COUNTED, stem) || is_sign(stem);
            let (word, index) = if is_known(stem) { word.split_at(stem.len()) } else { (word, "") };
            let has_digit = word.contains(|c: char| c.is_ascii_digit());
            let is_dropped = is_place && has_digit || is_counted && is_number(word) || among(PLACES, word);
            (is_place, is_counted) = (among(PLACES, word) && index.is_empty(), among(COUNTED, word));
            match words.last_mut() {
                _ if is_dropped => {}
                Some(last)
                    if at > 0 && word.len() == 1 && is_number(word) && among("connectx bluefield", last) =>
                {
                    let generation = format!("{last}-{word}");
                    *last = generation;
                }
                _ => words.push(word.to_owned()),
            }
            if !index.is_empty() && !is_dropped && !is_counted {
                words.push(index.to_owned());
            }
        }
    }
    words
}

fn is_sign(word: &str) -> bool {
    CLASSES.iter().any(|(_, signs, _)| among(signs, word))
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Such as `bcm5720` or `h10`, but not a size, a speed or a connector.
fn is_model(word: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let (unit, stem) = (word.trim_start_matches(is_digit), word.trim_end_matches(is_digit));
    let least = if word.starts_with(is_digit) || among("gen qsfp rj sfp x", stem) { 3 } else { 2 };
    word.matches(is_digit).count() >= least && !among("g gb gbe ge tb", unit)
}

/// The model from elsewhere than the label. PCI ids come first: Dell's component can be 0 until an update.
fn model(entry: &Entry) -> Option<String> {
    let id = |prefix: &str| entry.ids.iter().find_map(|id| id.strip_prefix(prefix));
    let pci = id("pci:").map(|ids| ids.split(':').take(2).collect::<String>());
    let part = || Some(entry.description.as_str()).filter(|text| id("hpe").is_some() && !text.contains(' '));
    let lenovo = || entry.software_id.strip_prefix("DEVICE-")?.split('-').next();
    let found = pci.or_else(|| id("dell:").or_else(part).or_else(lenovo).map(str::to_ascii_lowercase))?;
    let slug: String = found.chars().filter(char::is_ascii_alphanumeric).collect();
    is_model(&slug).then_some(slug)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn labelled(label: &str) -> Entry {
        Entry { label: label.into(), id: "7".into(), version: Some("GX21".into()), ..Entry::default() }
    }

    #[test]
    fn like_devices_get_one_name_whatever_their_place_address_or_version() {
        for (wanted, labels) in [
            (
                "cpld",
                &["System CPLD", "System Programmable Logic Device", "CPLD Motherboard", "CPLDMB_0"][..],
            ),
            (
                "psu",
                &["Power Supply.Slot.2", "POWER-PSU4", "PSU_0", "Power supply 8", "Power Supply Firmware"],
            ),
            (
                "disk",
                &["Disk 3 in Backplane 1 of RAID Controller in SL 3", "Drive Port 1A Box 2 SN X1234Y GX21"],
            ),
            (
                "nic-broadcom-bcm5720",
                &[
                    "Broadcom Gigabit Ethernet BCM5720 - 02:00:00:AB:CD:EF",
                    "Broadcom NetXtreme Gigabit Ethernet (BCM5720) v22.1.5 - 020000ABCD01",
                    "NIC10 Slot112 Broadcom BCM5720",
                ],
            ),
            ("nic-connectx-6-100ge", &["ConnectX-6 100GE NIC", "ConnectX-6 100GE"]),
            ("board-bmc", &["BMC"]),
        ] {
            for label in labels {
                assert_eq!(name(&labelled(label), "1"), wanted, "{label}");
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_label_gives_a_valid_name(label in "(bios|BMC|NIC|slot|connectx|[-_.,: ]|[0-9]{1,4}|\\PC){0,60}") {
            let name = name(&labelled(&label), "1");
            prop_assert!((1..=MAX_NAME).contains(&name.len()) && name != BIOS && name != BMC, "{name}");
            prop_assert!(name.split('-').all(|word| !word.is_empty()), "{name}");
            prop_assert!(name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')), "{name}");
        }
    }
}
