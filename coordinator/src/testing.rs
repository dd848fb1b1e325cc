//! Support for the tests of pure decisions.

/// A file of the reference data, which lies beside the checkout where it is available.
pub fn shared(path: &str) -> Option<Vec<u8>> {
    let bytes =
        std::fs::read(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path)).ok();
    assert!(bytes.is_some() || std::env::var("CI").as_deref() != Ok("true"), "../shared/{path} is missing");
    if bytes.is_none() {
        eprintln!("skipped: ../shared is absent");
    }
    bytes
}
