mod bad_input;
mod formats;
mod fwpkg;
mod matching;
mod recordings;

use rackwright_catalog::Catalog;

const DELL: &str = include_str!("../samples/Catalog.xml");
const HPE: &str = include_str!("../samples/fwrepo.json");
const INDEX: &str = include_str!("../samples/index.yaml");

fn read(text: &str) -> Catalog {
    rackwright_catalog::read(text.as_bytes()).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    std::io::copy(&mut flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()), &mut packed)
        .unwrap();
    packed
}
