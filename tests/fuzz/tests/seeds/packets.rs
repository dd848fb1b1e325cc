use std::fs;

use rackwright_fuzz::{calls::CALLS, dhcp::HOST, join_packets, rmcp::CONSOLE};

pub fn dhcp() -> Vec<Vec<u8>> {
    let packet = |how: u8, mac: [u8; 6], kind: u8, options: &[u8]| {
        let header = [&[how, 1, 1, 6, 0][..], &[0; 24], &mac, &[0; 202], &[99, 130, 83, 99, 53, 1, kind]];
        [&header.concat(), options, &[255]].concat()
    };
    let (bmc, wanted) = ([2, 0, 0, 0, 1, 1], [50, 4, 192, 0, 2, 100]);
    let rom = [&b"\x3c\x09PXEClient\x5d\x02\0\x07\x61\x11\0"[..], &[7; 16]].concat();
    let ipxe = [&rom[..], b"\x4d\x04iPXE\xaf\x03\x13\x01\x01\x52\x03\x01\x01a\x34\x01\x03"].concat();
    let conversations = [
        [1, 3, 4, 7, 8].map(|kind| packet(0, bmc, kind, &wanted)).to_vec(),
        vec![
            packet(1, HOST.0, 1, &rom),
            packet(1, HOST.0, 3, &[&rom[..], &[50, 4, 198, 51, 100, 10]].concat()),
        ],
        vec![packet(1, HOST.0, 1, &ipxe), packet(2, HOST.0, 1, &rom), packet(14, HOST.0, 3, &rom)],
    ];
    conversations.iter().map(|packets| join_packets(packets)).collect()
}

pub fn tftp() -> Vec<Vec<u8>> {
    let options = ["", "blksize\x001468\0tsize\x000\0windowsize\x002\0"];
    let conversation = |options: &str| {
        let request = format!("\0\x01x86_64/snponly.efi\0octet\0{options}").into_bytes();
        join_packets(&Vec::from_iter(
            [request, vec![]].into_iter().chain((0..8).map(|block| vec![0, 4, 0, block])),
        ))
    };
    options.map(conversation).into()
}

pub fn frames() -> Vec<Vec<u8>> {
    let files = fs::read_dir("../../protocol/tests/golden").unwrap();
    let all: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    all.lines().map(|frame| hex::decode(frame).unwrap()[6..].to_vec()).collect()
}

/// The usual answers to each call, with room to change each. The console gets a line of output.
pub fn rmcp() -> Vec<Vec<u8>> {
    let steps = |step: Vec<u8>| join_packets(&vec![step; 24]);
    let calls = (0..CALLS).map(|call| [vec![call], steps(vec![0; 20])].concat());
    let handshake = [vec![0], join_packets(&vec![[vec![1], vec![0; 90]].concat(); 5])].concat();
    calls.chain([handshake, [vec![CONSOLE], steps(b"\x03\x01\x01\x05\0line".into())].concat()]).collect()
}
