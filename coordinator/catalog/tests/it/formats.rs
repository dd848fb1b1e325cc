use rackwright_catalog::{Catalog, Format};
use url::Url;

use crate::{DELL, HPE, INDEX, gzip, read};

fn listed(catalog: &Catalog) -> Vec<String> {
    catalog
        .entries
        .iter()
        .map(|entry| format!("{} | {} | {}", entry.name(), entry.version(), catalog.url(entry)))
        .collect()
}

#[test]
fn dell_gives_one_entry_for_each_release_of_firmware() {
    let catalog = read(DELL);
    assert_eq!(
        listed(&catalog)
            .iter()
            .map(|line| line.replace("https://downloads.dell.example/", ""))
            .collect::<Vec<_>>(),
        [
            "R750 BIOS | 1.14.1 | F1/3/BIOS_R750_WN64_1.14.1.EXE",
            "R650 BIOS | 1.15.0 | F2/1/BIOS_R650_WN64_1.15.0.EXE",
            "iDRAC 9 – for R650 & R750 | 7.10.50.00 | F3/1/iDRAC_WN64_7.10.50.00.EXE",
            "BlueField-3 | 32.42.1000 | F4/1/Network_WN64_32.42.1000.EXE",
            "Another card | 22.42.1000 | F5/1/Network_WN64_22.42.1000.EXE",
            "Backplane | 3.72 | F6/1/Backplane%20%231_3.72.EXE",
        ]
    );
    let checksum = |at: usize| catalog.entries[at].checksum().unwrap().to_string();
    assert_eq!(checksum(0), format!("sha256:{}", "ab".repeat(32)));
    assert_eq!(checksum(1), "md5:0123456789abcdef0123456789abcdef");
    assert_eq!(
        (catalog.entries[5].filename(), catalog.entries[5].size()),
        ("Backplane__231_3.72.EXE".into(), Some(4096))
    );
    assert_eq!((catalog.format, catalog.skipped), (Format::Dell, None));

    let prefixed = r#"<d:Manifest xmlns:d="x"><d:SoftwareComponent path="a&amp;b.exe" dellVersion="A01">
        <d:Name><d:Display lang="de">Eins</d:Display><d:Display lang="en">One &amp; &#116;wo</d:Display></d:Name>
        <d:ComponentType value="BIOS"/></d:SoftwareComponent></d:Manifest>"#;
    assert_eq!(listed(&read(prefixed)), ["One & two | A01 | a&b.exe"]);
}

#[test]
fn hpe_gives_the_packages_for_the_ilo() {
    let catalog = read(HPE);
    let lines = listed(&catalog);
    assert_eq!((catalog.format, lines.len()), (Format::Hpe, 7));
    assert_eq!(lines[0], "System ROM A42 | 2.90_10-27-2023 | ../A42_2.90_10_27_2023.fwpkg");
    assert_eq!(lines[6], "classless_1.0.fwpkg | 1.0 | ../classless_1.0.fwpkg");
    let terms: Vec<_> =
        catalog.entries[1..4].iter().map(|entry| (entry.requires(), entry.power_off())).collect();
    assert_eq!(terms, [(None, false), (None, true), (Some("2.10"), false)]);
    let bare = r#"{"a.fwpkg": {"version": 2.10, "target": null, "server_power_off": true, "more": [{}]}}"#;
    assert_eq!(listed(&read(bare)), ["a.fwpkg | 2.10 | ../a.fwpkg"]);
}

#[test]
fn an_index_keeps_the_spelling_of_versions_in_yaml_and_json() {
    let catalog = read(INDEX);
    assert_eq!(
        listed(&catalog),
        ["bios | 2.10 | x13/bios-2.10.bin", "bmc | 01.02 | https://firmware.example/bmc-01.02.bin"]
    );
    let bios = &catalog.entries[0];
    assert_eq!((bios.requires(), bios.power_off(), bios.size()), (Some("2.0"), true, Some(32 << 20)));

    let rest =
        r#""name": "bios", "version": 2.10, "url": "x13/bios-2.10.bin", "size": 33554432, "requires": 2.0"#;
    let rest = format!(r#"{rest}, "powerOff": true, "sha256": "{}""#, "1".repeat(64));
    let model = r#""manufacturer": "Supermicro", "type": "SYS-821GE-TNHR""#;
    for text in [
        format!(r#"{{"title": "ours", "packages": [{{{model}, {rest}}}]}}"#),
        format!("{{packages: [{{{model}, {rest}}}]}}"),
        format!("x13: &x13 {{{model}}}\npackages:\n- {{<<: *x13, {rest}}}"),
    ] {
        assert_eq!(read(&text).entries, std::slice::from_ref(bios), "{text}");
    }
}

#[test]
fn every_way_of_saving_a_file_gives_the_same() {
    for clean in [DELL, HPE, INDEX] {
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16 =
            |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
        let (little, big) = (utf16(&windows, u16::to_le_bytes), utf16(&windows, u16::to_be_bytes));
        let unmarked = utf16(clean, u16::to_le_bytes);
        for (number, bytes) in
            [gzip(&little), gzip(clean.as_bytes()), little, big, unmarked, windows.into()].iter().enumerate()
        {
            assert_eq!(
                rackwright_catalog::read(&bytes[..]).unwrap().entries,
                read(clean).entries,
                "form {number}"
            );
        }
    }
}

#[test]
fn packages_lie_where_each_format_says() {
    let place = |text: &str, origin: &str, folder: &str| {
        let (catalog, origin, folder) = (read(text), Url::parse(origin).ok(), Url::parse(folder).ok());
        let url = catalog.locate(&catalog.entries[0], origin.as_ref(), folder.as_ref())?;
        Some(url.as_str().strip_suffix(&catalog.entries[0].filename()).unwrap().to_owned())
    };
    let based = |base: &str| DELL.replace("downloads.dell.example", base);
    let mirror = "http://mirror.test:81/a/b/catalogue?token=1";
    for (text, origin, folder, expected) in [
        (DELL, mirror, "", Some("https://downloads.dell.example/F1/3/")),
        (DELL, mirror, "http://near.test/dell", Some("http://near.test/dell/F1/3/")),
        (&based(""), mirror, "", Some("http://mirror.test:81/a/b/F1/3/")),
        (&based(r"C:\repository"), mirror, "", Some("http://mirror.test:81/a/b/F1/3/")),
        (&based("mirror.test:81/dell"), mirror, "", Some("http://mirror.test:81/dell/F1/3/")),
        (&based(""), "", "", None),
        (HPE, mirror, "", Some("http://mirror.test:81/a/")),
        (HPE, "", "http://near.test/hpe/", Some("http://near.test/hpe/")),
        (HPE, "", "", None),
        (INDEX, mirror, "", Some("http://mirror.test:81/a/b/x13/")),
    ] {
        assert_eq!(place(text, origin, folder).as_deref(), expected);
    }
}
