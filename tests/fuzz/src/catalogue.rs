//! A catalogue in any format, or one of HPE's packages.

use std::io::Cursor;

use rackwright_catalog::{Device, Fwpkg, Lookup, Model, check_fwpkg};

use crate::assert_is_text;

pub fn run(input: &[u8]) -> bool {
    if input.starts_with(b"PK") {
        return check_fwpkg(Cursor::new(input)).is_ok_and(|found| found == Fwpkg::Whole);
    }
    let catalog = match rackwright_catalog::read(input) {
        Ok(catalog) => catalog,
        Err(error) => {
            assert_is_text(&error.to_string());
            return false;
        }
    };
    for entry in &catalog.entries {
        [entry.name(), entry.version(), &catalog.url(entry)].into_iter().for_each(assert_is_text);
    }
    let (lookup, model) = (Lookup::new(catalog), Model::new("Dell Inc.", "PowerEdge R750"));
    let device = Device { model: &model, system_id: Some(0x090e), name: "bios", ids: &["159".into()] };
    assert!(lookup.fitting(device, 2).len() <= 2);
    !lookup.catalog().entries.is_empty()
}
