//! Alone in its process, whose peak memory it measures.

use std::io::{BufWriter, Seek, Write};

fn peak_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10
}

#[test]
fn a_catalogue_takes_far_less_memory_than_its_file() {
    const COPIES: usize = 2500;
    let sample = include_str!("samples/Catalog.xml");
    let components = &sample[sample.find("<SoftwareComponent").unwrap()..sample.find("</Manifest>").unwrap()];
    let mut file = BufWriter::new(tempfile::tempfile().unwrap());
    write!(file, "<Manifest>").unwrap();
    for copy in 0..COPIES {
        write!(file, "{}", components.replace("vendorVersion=\"", &format!("vendorVersion=\"{copy}.")))
            .unwrap();
    }
    write!(file, "</Manifest>").unwrap();
    let size = file.stream_position().unwrap();
    file.rewind().unwrap();

    let before = peak_bytes();
    let lookup = rackwright_catalog::Lookup::new(rackwright_catalog::read(file.get_ref()).unwrap());
    assert_eq!(lookup.catalog().entries.len(), 6 * COPIES);
    let grown = peak_bytes() - before;
    assert!(grown < size / 2, "{grown} bytes for a file of {size}");
}
