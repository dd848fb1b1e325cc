use std::io::{self, Read};

use proptest::{prelude::*, test_runner::RngSeed};
use rackwright_catalog::Lookup;

use crate::{DELL, HPE, INDEX, gzip, read};

#[track_caller]
fn refused(file: impl Read, words: &[&str]) {
    let message =
        rackwright_catalog::read(file).map(|catalog| catalog.entries.len()).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn an_error_names_the_place() {
    let twice = format!("{INDEX}{}", INDEX["packages:\n".len()..].replace("1111", "3333"));
    for (text, words) in [
        (DELL.replacen("</Name>", "</Nam>", 2), &["line 6:", "Name"][..]),
        (DELL.replace("</Manifest>", ""), &["ends before the Manifest"]),
        (format!("{DELL}<Manifest/>"), &["follows the end"]),
        (HPE.replacen("\"CPLD\",", "\"CPLD\"", 1), &["line 4,"]),
        (HPE[..HPE.len() - 3].into(), &["line 9,", "ends too early"]),
        (INDEX.replace("powerOff", "poweroff"), &["line 10,", "poweroff", "powerOff"]),
        (INDEX.replace("  name: bmc", "    name: bmc"), &["line 13,"]),
        (INDEX.replace("  version: 01.02\n", ""), &["package 2: it has no version"]),
        (INDEX.replace("2e22", "2e2"), &["package 2: its sha256"]),
        (INDEX.replace("33554432", "32 MiB"), &["package 1: its size"]),
        (INDEX.replace("x13/", "file:///"), &["package 1: its URL"]),
        (INDEX.replace("01.02\n", &format!("{}\n", "1".repeat(129))), &["package 2:", "over 128"]),
        (INDEX.replace("name: bmc", r#"name: "bmc\nbios""#), &["package 2: its name holds a line break"]),
        (INDEX.replace("manufacturer: ", "manufacturer:\u{a0}"), &["line 2,", "no-break"]),
        (format!("```yaml\n{INDEX}```"), &["Markdown"]),
        (twice, &["package 3: package 1 is the same version"]),
    ] {
        refused(text.as_bytes(), words);
    }
}

#[test]
fn what_is_no_catalogue_is_not_taken_for_an_empty_one_nor_quoted() {
    for text in [
        "<!DOCTYPE html><html>hunter2</html>",
        r#"{"hunter2": {"code": 401}}"#,
        "hunter2",
        "a: hunter2",
        "[1]",
        "# x",
    ] {
        let message = rackwright_catalog::read(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains("this is not Dell's") && !message.contains("hunter2"), "{text}: {message}");
    }
    refused(&b" \n"[..], &["empty"]);
    refused(&b"MSCF\0\0"[..], &["CAB"]);
    for text in [DELL, HPE, INDEX] {
        // Enough of it that the damage shows only while it is parsed.
        let packed = gzip(format!("{text}{}", "\n".repeat(40_000)).as_bytes());
        refused(&packed[..packed.len() - 3], &["gzip"]);
    }
}

#[test]
fn a_vendors_odd_entry_is_counted_and_costs_no_other() {
    let dell = read(&DELL.replace(r#"path="F2/1/BIOS_R650_WN64_1.15.0.EXE""#, ""));
    let hpe = read(&HPE.replace(r#""version": "3.01""#, r#""version": "null""#));
    let outcome = [dell, hpe]
        .map(|one| (one.entries.len(), one.skipped.map(|(count, why)| format!("{count}, {why}")).unwrap()));
    assert_eq!(
        outcome,
        [(5, "1, line 29: it names no file".into()), (6, "1, ilo5_301.fwpkg: it has no version".into())]
    );
    for odd in [
        "null",
        r#""2.10""#,
        r#"["2.10"]"#,
        r#"{"version": "1", "deviceclass": ["a"]}"#,
        r#"{"version": "1", "description": ["a"]}"#,
        r#"{"version": "1", "version": "2"}"#,
    ] {
        let hpe = read(&format!(r#"{{"a.fwpkg": {odd}, "c.rpm": 1e999, "b.fwpkg": {{"version": "1"}}}}"#));
        let (count, first) = hpe.skipped.unwrap();
        assert!((hpe.entries.len(), count) == (1, 1) && first.to_string().starts_with("a.fwpkg: "), "{odd}");
    }
}

#[test]
fn endless_deep_and_self_expanding_files_meet_a_limit() {
    for start in [
        "<Manifest>",
        "<Manifest a='",
        "<Manifest><!--",
        r#"{""#,
        r#"{"a.fwpkg": {"x": ""#,
        "packages:\n- name: ",
    ] {
        refused(start.as_bytes().chain(io::repeat(b'a')), &["over 1 MiB"]);
    }
    refused(format!("<Manifest>{}", "<a>".repeat(40)).as_bytes(), &["nested over 32"]);
    refused(br#"{"a.rpm": "#.chain(io::repeat(b'[')), &["over 1 MiB"]);
    refused(br#"{"a.fwpkg": {"x": "#.chain(io::repeat(b'[')), &["over 1 MiB"]);
    refused(format!("packages: []\nx: {}{}", "[".repeat(40), "]".repeat(40)).as_bytes(), &["line 2"]);

    refused(&br#"<!DOCTYPE Manifest [<!ENTITY a "aaaa">]><Manifest>&a;</Manifest>"#[..], &["DOCTYPE"]);
    refused(&b"<Manifest>&a;</Manifest>"[..], &["unknown entity"]);
    let levels = (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1));
    refused(format!("packages: []\na0: &a0 [x]\n{}", levels.collect::<String>()).as_bytes(), &["line"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_damage_panics_or_passes_control_characters(
        sample in 0..3usize,
        changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        let mut bytes = [DELL, HPE, INDEX][sample].as_bytes().to_vec();
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        let shown = match rackwright_catalog::read(&bytes[..]).map(Lookup::new) {
            Ok(lookup) => {
                let catalog = lookup.catalog();
                catalog.entries.iter().map(|entry| [entry.name(), entry.version(), &catalog.url(entry)].concat()).collect()
            }
            Err(error) => error.to_string(),
        };
        prop_assert!(!shown.contains(char::is_control));
    }
}

#[test]
fn nesting_may_be_32_deep_and_a_text_1_mib_long() {
    // The document itself is the first level.
    let xml = |depth: usize| {
        format!("<Manifest>{}{}</Manifest>", "<a>".repeat(depth - 1), "</a>".repeat(depth - 1))
    };
    let yaml = |depth: usize| format!("packages: []\nx: {}{}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    read(&xml(32));
    refused(xml(33).as_bytes(), &["nested over 32"]);
    read(&yaml(32));
    refused(yaml(33).as_bytes(), &["line 2"]);

    let text = |size: usize| format!("<Manifest>{}</Manifest>", "a".repeat(size));
    let entry = |size: usize| format!(r#"{{"a.fwpkg":{{"version":"1","x":"{}"}}}}"#, "a".repeat(size - 34));
    // The reader counts whole buffers of 16 KiB, at either end.
    let beyond = (1 << 20) + (32 << 10) + 1;
    read(&text(1 << 20));
    refused(text(beyond).as_bytes(), &["over 1 MiB"]);
    read(&entry(1 << 20));
    refused(entry(beyond).as_bytes(), &["over 1 MiB"]);
}

#[test]
fn an_entry_is_taken_at_each_limit_and_skipped_beyond_it() {
    // The lengths of the version and the URL, the size, and the numbers of devices and models.
    let catalog = |[version, url, size, devices, models]: [usize; 5]| {
        let (version, path) = ("1".repeat(version), "a".repeat(url));
        let devices: String = (1..=devices).map(|id| format!("<Device componentID='{id}'/>")).collect();
        let models: String = (1..=models).map(|id| format!("<Model systemID='{id:x}'/>")).collect();
        read(&format!(
            "<Manifest><SoftwareComponent path='{path}' vendorVersion='{version}' size='{size}'>\
             <ComponentType value='BIOS'/><SupportedDevices>{devices}</SupportedDevices>\
             <SupportedSystems><Brand>{models}</Brand></SupportedSystems></SoftwareComponent></Manifest>"
        ))
    };
    let limits = [
        (128, "over 128"),
        (1024, "over 1024"),
        (8 << 30, "8 GiB"),
        (4096, "over 4096"),
        (4096, "over 4096"),
    ];
    assert_eq!(catalog(limits.map(|(limit, _)| limit)).entries.len(), 1);
    for (at, (limit, named)) in limits.into_iter().enumerate() {
        let mut sizes = [1; 5];
        sizes[at] = limit + 1;
        let (_, why) = catalog(sizes).skipped.expect(named);
        assert!(why.to_string().contains(named), "{why}");
    }
}
