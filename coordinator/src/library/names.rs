//! The names of FirmwarePackages. They follow from what a package is, so that none is made twice.

use rackwright_api::catalog::FirmwarePackageSpec;
use rackwright_catalog::{Model, slug};
use rackwright_protocol::bmc::Fingerprint;

/// The same for every spelling of a manufacturer and a type.
pub fn upload_name(manufacturer: &str, kind: &str, package: &str, version: &str) -> String {
    let model = Model::new(manufacturer, kind);
    name(&model, package, version.trim(), &[])
}

/// Another file, or other terms for the same one, give another name, since a spec cannot be changed.
pub(super) fn order_name(spec: &FirmwarePackageSpec) -> String {
    let terms = serde_json::to_vec(spec).expect("a spec is plain data");
    name(&Model::new(&spec.manufacturer, &spec.kind), &spec.package, &spec.version, &terms)
}

fn name(model: &Model, package: &str, version: &str, terms: &[u8]) -> String {
    let digest =
        Fingerprint::of(&[model.id().as_bytes(), package.as_bytes(), version.as_bytes(), terms].join(&0));
    let words = [slug(model.id().trim_start_matches("model:"), 40), slug(package, 40), slug(version, 40)];
    slug(&format!("{} {}", words.join(" "), hex::encode(&digest.0[..6])), 253)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_for_each_package_and_never_a_path() {
        let name = upload_name("Dell Inc.", "PowerEdge R750", "bios", "1.13.2");
        assert!(name.starts_with("dell-poweredger750-bios-1-13-2-"), "{name}");
        assert_eq!(name, upload_name("dell", "poweredge-r750", "bios", "1.13.2"));
        assert_ne!(name, upload_name("dell", "poweredge-r750", "bios", "1.13-2"));
        let odd = upload_name("../..", "/", "", &"é/.".repeat(500));
        assert!(odd.len() == 12 && odd.bytes().all(|byte| byte.is_ascii_hexdigit()), "{odd}");
    }
}
