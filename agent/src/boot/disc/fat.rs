//! A FAT16 volume whose files each lie in one piece.

use super::layout::{Content, Layout, structure};

const SECTOR: u64 = 512;
const CLUSTER: u64 = 4096;
/// The count of clusters is what makes a volume FAT16.
const CLUSTERS: std::ops::Range<u64> = 4100..65_500;
const ENTRY: usize = 32;
const FOLDER: u8 = 0x10;
const ARCHIVE: u8 = 0x20;
const LONG_NAME: u8 = 0x0f;
const END_OF_CHAIN: u16 = 0xffff;
/// 1 January 1980, the first day that FAT has.
const DATE: u16 = 0x21;

/// A name has at most 13 ASCII characters, and a folder at most 9 members.
pub enum Node {
    File(&'static str, Content),
    Folder(&'static str, Vec<Node>),
}

#[derive(Default)]
struct Volume {
    /// From cluster 2 on.
    chains: Vec<u16>,
    /// By their first cluster.
    contents: Vec<(u16, Content)>,
}

/// `None` if the files take over 250 MiB.
pub fn volume(root: Vec<Node>) -> Option<Layout> {
    let mut volume = Volume::default();
    let root = volume.entries(root, 0)?;
    let clusters = (volume.chains.len() as u64).max(CLUSTERS.start);
    let table: Vec<u8> =
        [0xfff8, END_OF_CHAIN].iter().chain(&volume.chains).flat_map(|next| next.to_le_bytes()).collect();
    // The boot sector, each of the two tables and the root folder take whole clusters.
    let table_length = (2 * (clusters + 2)).next_multiple_of(CLUSTER);
    let root_start = CLUSTER + 2 * table_length;
    let length = root_start + CLUSTER + clusters * CLUSTER;

    let (sectors, per_cluster) = (length / SECTOR, (CLUSTER / SECTOR) as u8);
    let (few, many) = u16::try_from(sectors).map_or((0, sectors as u32), |few| (few, 0));
    let boot_sector = structure(
        SECTOR as usize,
        &[
            (0, b"\xeb\x3c\x90MSWIN4.1"),
            (11, &(SECTOR as u16).to_le_bytes()),
            (13, &[per_cluster, per_cluster, 0, 2]),
            (17, &((CLUSTER as usize / ENTRY) as u16).to_le_bytes()),
            (19, &few.to_le_bytes()),
            (21, &[0xf8]),
            (22, &((table_length / SECTOR) as u16).to_le_bytes()),
            (24, &[32, 0, 64, 0]),
            (32, &many.to_le_bytes()),
            (36, b"\x80\0\x29RKWRNO NAME    FAT16   "),
            (510, &[0x55, 0xaa]),
        ],
    );
    let head =
        [(0, boot_sector), (CLUSTER, table.clone()), (CLUSTER + table_length, table), (root_start, root)];
    let head = head.into_iter().map(|(offset, bytes)| (offset, Content::Bytes(bytes)));
    let place = |(cluster, content)| (root_start + (u64::from(cluster) - 1) * CLUSTER, content);
    Some(Layout { parts: head.chain(volume.contents.into_iter().map(place)).collect(), length })
}

impl Volume {
    /// Places the members of the folder at cluster `own`, and returns their entries.
    fn entries(&mut self, members: Vec<Node>, own: u16) -> Option<Vec<u8>> {
        let mut entries = Vec::new();
        for (number, member) in (1..).zip(members) {
            let (name, attributes, first, size) = match member {
                Node::File(name, content) => {
                    let size = content.length();
                    let first = self.allocate(size)?;
                    self.contents.push((first, content));
                    (name, ARCHIVE, first, size as u32)
                }
                Node::Folder(name, members) => {
                    let first = self.allocate(CLUSTER)?;
                    let links =
                        [entry(b".          ", FOLDER, first, 0), entry(b"..         ", FOLDER, own, 0)];
                    let folder = [links.concat(), self.entries(members, first)?].concat();
                    self.contents.push((first, Content::Bytes(folder)));
                    (name, FOLDER, first, 0)
                }
            };
            let short = short_name(name, number);
            entries.extend(long_name(name, &short));
            entries.extend(entry(&short, attributes, first, size));
        }
        Some(entries)
    }

    fn allocate(&mut self, length: u64) -> Option<u16> {
        let first = self.chains.len() as u64 + 2;
        let end = Some(first + length.div_ceil(CLUSTER).max(1)).filter(|end| *end < CLUSTERS.end)?;
        self.chains.extend((first + 1..end).map(|next| next as u16).chain([END_OF_CHAIN]));
        Some(first as u16)
    }
}

fn entry(short: &[u8], attributes: u8, cluster: u16, size: u32) -> Vec<u8> {
    let (date, cluster, size) = (DATE.to_le_bytes(), cluster.to_le_bytes(), size.to_le_bytes());
    structure(ENTRY, &[(0, short), (11, &[attributes]), (24, &date), (26, &cluster), (28, &size)])
}

fn short_name(name: &str, number: u8) -> Vec<u8> {
    let name = name.to_ascii_uppercase();
    let (stem, ending) = name.split_once('.').unwrap_or((&name, ""));
    let stem = if stem.len() > 8 || ending.len() > 3 { format!("{stem:.6}~{number}") } else { stem.into() };
    format!("{stem:8}{ending:3.3}").into_bytes()
}

fn long_name(name: &str, short: &[u8]) -> Vec<u8> {
    let units = name.encode_utf16().chain([0]).chain(std::iter::repeat(0xffff));
    let name: Vec<u8> = units.take(13).flat_map(u16::to_le_bytes).collect();
    let checksum = short.iter().fold(0u8, |sum, byte| sum.rotate_right(1).wrapping_add(*byte));
    // The first of the name's entries, and the last.
    let order = 0x41;
    structure(
        ENTRY,
        &[
            (0, &[order]),
            (1, &name[..10]),
            (11, &[LONG_NAME, 0, checksum]),
            (14, &name[10..22]),
            (28, &name[22..]),
        ],
    )
}
