//! An ISO 9660 image around one EFI system partition, which its El Torito catalogue boots.

use super::layout::{Content, Layout, structure};

const BLOCK: usize = 2048;
// Where each structure lies, in blocks.
const PRIMARY: u32 = 16;
const BOOT_RECORD: u32 = 17;
const TERMINATOR: u32 = 18;
const CATALOGUE: u32 = 19;
const LITTLE_PATHS: u32 = 20;
const BIG_PATHS: u32 = 21;
const ROOT: u32 = 22;
const PARTITION: u32 = 24;

const PATHS_LENGTH: u32 = 10;
const PLATFORM_EFI: u8 = 0xef;

pub fn around(partition: Layout) -> Layout {
    let (start, size) = (u64::from(PARTITION) * BLOCK as u64, partition.length as u32);
    let blocks = PARTITION + size.div_ceil(BLOCK as u32);
    let root = |name| record(name, ROOT, BLOCK as u32, true);
    let paths = |root: [u8; 4], parent: [u8; 2]| structure(10, &[(0, &[1]), (2, &root), (6, &parent)]);
    let structures = [
        (PRIMARY, primary(blocks, &root(b"\0"))),
        (
            BOOT_RECORD,
            structure(75, &[(0, b"\0CD001\x01EL TORITO SPECIFICATION"), (71, &CATALOGUE.to_le_bytes())]),
        ),
        (TERMINATOR, b"\xffCD001\x01".into()),
        (CATALOGUE, catalogue(size)),
        (LITTLE_PATHS, paths(ROOT.to_le_bytes(), [1, 0])),
        (BIG_PATHS, paths(ROOT.to_be_bytes(), [0, 1])),
        (ROOT, [root(b"\0"), root(b"\x01"), record(b"EFIBOOT.IMG;1", PARTITION, size, false)].concat()),
    ];
    let head = structures.map(|(block, bytes)| (u64::from(block) * BLOCK as u64, Content::Bytes(bytes)));
    let body = partition.parts.into_iter().map(|(offset, content)| (start + offset, content));
    Layout { parts: head.into_iter().chain(body).collect(), length: u64::from(blocks) * BLOCK as u64 }
}

/// ECMA-119, 8.4.
fn primary(blocks: u32, root: &[u8]) -> Vec<u8> {
    const ONE: &[u8] = &[1, 0, 0, 1];
    let no_dates = b"0000000000000000\0".repeat(4);
    structure(
        BLOCK,
        &[
            (0, b"\x01CD001\x01"),
            (8, format!("{:32}{:32}", "", "RACKWRIGHT").as_bytes()),
            (80, &both(blocks)),
            (120, ONE),
            (124, ONE),
            (128, &[(BLOCK as u16).to_le_bytes(), (BLOCK as u16).to_be_bytes()].concat()),
            (132, &both(PATHS_LENGTH)),
            (140, &LITTLE_PATHS.to_le_bytes()),
            (148, &BIG_PATHS.to_be_bytes()),
            (156, root),
            (190, &[b' '; 623]),
            (813, &no_dates),
            (881, &[1]),
        ],
    )
}

/// ECMA-119, 9.1. The name's length is odd, so that nothing needs padding.
fn record(name: &[u8], block: u32, size: u32, is_folder: bool) -> Vec<u8> {
    let length = 33 + name.len();
    structure(
        length,
        &[
            (0, &[length as u8]),
            (2, &both(block)),
            (10, &both(size)),
            (18, &[80, 1, 1]),
            (25, &[if is_folder { 2 } else { 0 }]),
            (28, &[1, 0, 0, 1, name.len() as u8]),
            (33, name),
        ],
    )
}

/// The validation entry, whose words add up to zero, and the default entry.
fn catalogue(size: u32) -> Vec<u8> {
    let checksum = u16::from_le_bytes([1, PLATFORM_EFI]).wrapping_add(0xaa55).wrapping_neg();
    // UEFI takes 0 to mean all the rest of the disc (UEFI 2.10, 13.3.2.1).
    let sectors = u16::try_from(size / 512).unwrap_or(0);
    structure(
        64,
        &[
            (0, &[1, PLATFORM_EFI]),
            (28, &checksum.to_le_bytes()),
            (30, &[0x55, 0xaa, 0x88]),
            (38, &sectors.to_le_bytes()),
            (40, &PARTITION.to_le_bytes()),
        ],
    )
}

fn both(number: u32) -> Vec<u8> {
    [number.to_le_bytes(), number.to_be_bytes()].concat()
}
