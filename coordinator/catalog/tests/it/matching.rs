use rackwright_catalog::{Device, Lookup, Model};

use crate::{DELL, HPE, INDEX, read};

/// The versions that fit.
fn fitting(text: &str, model: &Model, system_id: Option<u32>, name: &str, ids: &[&str]) -> Vec<String> {
    let (lookup, ids) = (Lookup::new(read(text)), ids.iter().map(|id| id.to_string()).collect::<Vec<_>>());
    let device = Device { model, system_id, name, ids: &ids };
    let found = lookup.fitting(device, 99);
    let searched: Vec<_> =
        lookup.catalog().entries.iter().filter(|entry| lookup.fits(entry, device)).collect();
    let agree = found.len() == searched.len() && found.iter().all(|entry| searched.contains(entry));
    assert!(agree, "the index and a plain search differ");
    found.iter().map(|entry| entry.version().into()).collect()
}

#[test]
fn dell_goes_by_model_number_and_component_or_pci_ids() {
    let fits = |system, ids| fitting(DELL, &Model::new("Dell", "any"), system, "any", ids);
    assert_eq!([fits(Some(2318), &["dell:159"]), fits(Some(2322), &["dell:159"])], [["1.14.1"], ["1.15.0"]]);
    assert_eq!(fits(Some(2318), &["dell:0", "pci:15b3:a2dc:15b3:0009"]), ["32.42.1000"]);
    assert_eq!(
        [fits(None, &["dell:159"]), fits(Some(1), &["dell:159"]), fits(Some(2318), &["dell:0"])],
        [[""; 0]; 3]
    );
}

#[test]
fn hpe_goes_by_target_and_class() {
    let fits = |ids: &[&str]| fitting(HPE, &Model::new("HPE", "any"), None, "any", ids);
    let board = "hpe:00000000-0000-0000-0000-00000000021d";
    let (rom, cpld) =
        ("hpe-class:aa148d2e-6e09-453e-bc6f-63baa5f5ccc4", "hpe-class:b1ad439a-9dd1-41c1-a496-2da9313f1f07");
    assert_eq!([fits(&[board, rom]), fits(&[board, cpld])], [["2.90_10-27-2023"], ["0x31"]]);
    assert_eq!(fits(&["hpe:a6b1a447-382a-5a4f-9005-028f103c0600"]), ["6.52"]);
    assert_eq!([fits(&[rom]), fits(&[board, "hpe-class:other"])], [[""; 0]; 2]);
}

#[test]
fn an_index_goes_by_names_in_any_spelling() {
    let text = INDEX.replace("name: bmc", "name: B.I.O.S");
    let fits = |manufacturer, kind, name| fitting(&text, &Model::new(manufacturer, kind), None, name, &[]);
    assert_eq!(fits("Super Micro, Inc.", "sys 821ge tnhr", "bios"), ["2.10", "01.02"]);
    for (manufacturer, kind, name) in [
        ("Supermicro", "SYS-821GE-TNHR", "bmc"),
        ("Supermicro", "SYS-821GE-TNHR+", "bios"),
        ("Supermicro", "SYS-821GE", "bios"),
        ("Lenovo", "SYS-821GE-TNHR", "bios"),
    ] {
        assert_eq!(fits(manufacturer, kind, name), [""; 0]);
    }
}
