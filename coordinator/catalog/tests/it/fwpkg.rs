use std::io::{Cursor, Write};

use rackwright_catalog::{Fwpkg, check_fwpkg};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

fn archive(method: CompressionMethod, image: &[u8]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in [("image.bin", image), ("payload.json", b"{}")] {
        zip.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn check(bytes: &[u8]) -> Fwpkg {
    check_fwpkg(Cursor::new(bytes)).unwrap()
}

#[test]
fn a_cut_anywhere_or_a_changed_image_is_found() {
    let image: Vec<u8> = (0..=255).collect();
    let nested = archive(CompressionMethod::Stored, &archive(CompressionMethod::Stored, &image));
    for whole in [archive(CompressionMethod::Deflated, &image), nested] {
        assert_eq!(check(&whole), Fwpkg::Whole);
        for length in 2..whole.len() {
            assert!(matches!(check(&whole[..length]), Fwpkg::Damaged(_)), "{length} of {}", whole.len());
        }
        let mut changed = whole.clone();
        changed[150] ^= 1;
        assert!(matches!(check(&changed), Fwpkg::Damaged(_)));
    }
    assert_eq!([check(b""), check(b"<html>Please log in")], [Fwpkg::NoZip, Fwpkg::NoZip]);
}
