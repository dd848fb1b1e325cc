use std::{fs, path::Path};

/// `UPDATE_GOLDEN=1 cargo test -p rackwright-api` rewrites the file.
#[test]
fn the_shipped_crds_are_those_of_the_types() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/crds.yaml");
    let documents: String = rackwright_api::crds()
        .iter()
        .map(|crd| format!("---\n{}", serde_saphyr::to_string(crd).unwrap()))
        .collect();
    let generated =
        format!("# Generated from coordinator/api. The coordinator installs these by itself.\n{documents}");
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == generated,
        "deploy/crds.yaml is stale; rerun with UPDATE_GOLDEN=1"
    );
}
