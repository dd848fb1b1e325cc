//! The TFTP core, on virtual time.

mod link;
mod server;

use std::time::{Duration, Instant};

use rackwright_netboot::tftp::{Ended, ReadRequest, Refusal, Transfer};

pub fn content(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

pub fn start(now: Instant, options: &str, content: Vec<u8>) -> Transfer {
    let packet = format!("\0\x01x86_64/snponly.efi\0octet\0{}\0", options.replace(' ', "\0"));
    Transfer::new(now, &ReadRequest::parse(packet.as_bytes()).unwrap().unwrap(), content)
}

pub fn drain(transfer: &mut Transfer) -> Vec<Vec<u8>> {
    let mut packets = Vec::new();
    transfer.poll_transmit(&mut packets);
    packets.chunks(transfer.packet_size()).map(Vec::from).collect()
}

fn blocks(transfer: &mut Transfer) -> Vec<u8> {
    drain(transfer).iter().map(|packet| packet[3]).collect()
}

#[test]
fn only_ipxe_can_be_read() {
    for (packet, refusal) in [
        ("\0\x01x86_64/vmlinuz\0octet\0", Refusal::NotFound),
        ("\0\x01x86_64/../x86_64/snponly.efi\0octet\0", Refusal::NotFound),
        ("\0\x01../x86_64/snponly.efi\0octet\0", Refusal::NotFound),
        ("\0\x01..\\..\\etc\\hostname\0octet\0", Refusal::NotFound),
        ("\0\x01//x86_64/snponly.efi\0octet\0", Refusal::NotFound),
        ("\0\x01x86_64/snponly.efi/..\0octet\0", Refusal::NotFound),
        ("\0\x01x86_64\0octet\0", Refusal::NotFound),
        ("\0\x01\0octet\0", Refusal::NotFound),
        ("\0\x01x86_64/snponly.efi\0/../x\0octet\0", Refusal::Malformed),
        ("\0\x01/etc/hostname\0octet\0", Refusal::NotFound),
        ("\0\x01x86_64/snponly.efi\0netascii\0", Refusal::Malformed),
        ("\0\x01", Refusal::Malformed),
        ("\0\x02x86_64/snponly.efi\0octet\0", Refusal::ReadOnly),
    ] {
        assert_eq!(ReadRequest::parse(packet.as_bytes()), Some(Err(refusal)), "{packet:?}");
    }
    assert_eq!(ReadRequest::parse(&Refusal::NotFound.to_packet()), None);
}

#[test]
fn each_architecture_has_its_ipxe() {
    for file in ["x86_64/undionly.kpxe", "x86_64/snponly.efi", "arm64/snponly.efi"] {
        for root in ["", "/"] {
            let request = ReadRequest::parse(format!("\0\x01{root}{file}\0OcTeT\0").as_bytes());
            assert_eq!(request.unwrap().unwrap().file, file);
        }
    }
}

#[test]
fn options_are_lowered_or_left_out() {
    let first = |options| drain(&mut start(Instant::now(), options, b"hi".to_vec()));
    assert_eq!(first("BLKSIZE 65464 windowsize 9999 x y"), [b"\0\x06blksize\x001468\0windowsize\x0032\0"]);
    assert_eq!(first("blksize 8 tsize 0"), [b"\0\x06tsize\x002\0blksize\x008\0"]);
    for options in ["blksize 0 windowsize 0", "blksize 7", "blksize -9", "blksize 1e3", "windowsize"] {
        assert_eq!(first(options), [b"\0\x03\0\x01hi"], "{options}");
    }
}

#[test]
fn uefi_aborts_once_it_knows_the_size() {
    let now = Instant::now();
    let mut transfer = start(now, "tsize 0", content(9));
    assert_eq!(drain(&mut transfer), [b"\0\x06tsize\x009\0"]);
    assert_eq!(transfer.handle_packet(now, b"\0\x05\0\x08User aborted\0"), Some(Ended::Aborted));
}

#[test]
fn a_window_resumes_after_the_last_block_that_arrived() {
    let now = Instant::now();
    let mut transfer = start(now, "windowsize 4", content(6 * 512));
    drain(&mut transfer);
    for (ack, expected) in [(0, &[1, 2, 3, 4][..]), (2, &[3, 4, 5, 6]), (2, &[]), (7, &[]), (6, &[7])] {
        assert_eq!(transfer.handle_packet(now, &[0, 4, 0, ack]), None);
        assert_eq!(blocks(&mut transfer), expected, "after {ack}");
    }
    assert_eq!(transfer.handle_packet(now, &[0, 4, 0, 7]), Some(Ended::Complete));
}

#[test]
fn a_repeated_acknowledgement_is_answered_only_if_we_cannot_have_caused_it() {
    let now = Instant::now();
    let windowed: &[(u8, &[u8])] = &[
        (0, &[1, 2]),
        (2, &[3, 4]),
        (1, &[]),
        (2, &[3, 4]),
        (2, &[]),
        (4, &[5, 6]),
        (4, &[]),
        (6, &[7, 8]),
        (6, &[7, 8]),
    ];
    let lockstep: &[(u8, &[u8])] = &[(0, &[1]), (0, &[]), (1, &[2]), (1, &[]), (2, &[3])];
    for (options, steps) in [("windowsize 2", windowed), ("windowsize 1", lockstep)] {
        let mut transfer = start(now, options, content(9 * 512));
        drain(&mut transfer);
        for (step, &(ack, expected)) in steps.iter().enumerate() {
            assert_eq!(transfer.handle_packet(now, &[0, 4, 0, ack]), None);
            assert_eq!(blocks(&mut transfer), expected, "{options}, step {step}");
        }
    }
}

#[test]
fn junk_neither_moves_a_transfer_nor_keeps_it_alive() {
    let now = Instant::now();
    let mut transfer = start(now, "windowsize 4", content(9 * 512));
    drain(&mut transfer);
    let deadline = transfer.deadline();
    for junk in [&[][..], &[0], &[0, 4], &[0, 4, 0], &[0, 4, 0, 1], &[0, 4, 255, 255], &[0, 3, 0, 0], &[1, 5]]
    {
        assert_eq!(transfer.handle_packet(deadline, junk), None);
        assert_eq!((blocks(&mut transfer), transfer.deadline()), (vec![], deadline), "{junk:?}");
    }
}

#[test]
fn silent_and_dawdling_clients_are_given_up() {
    let now = Instant::now();
    let mut transfer = start(now, "", content(2000));
    let mut sent = blocks(&mut transfer);
    while transfer.handle_timeout(transfer.deadline()).is_none() && sent.len() < 100 {
        sent.extend(blocks(&mut transfer));
    }
    assert_eq!(sent, [1; 7]);

    let mut transfer = start(now, "", content(2000));
    drain(&mut transfer);
    assert_eq!(transfer.handle_packet(now + Duration::from_secs(300), &[0, 4, 0, 1]), Some(Ended::TimedOut));
}

#[test]
fn a_block_may_have_1468_bytes_and_a_window_32_blocks() {
    for options in ["blksize 1468 windowsize 32", "blksize 1469 windowsize 33"] {
        let first = drain(&mut start(Instant::now(), options, b"hi".to_vec()));
        assert_eq!(first, [b"\0\x06blksize\x001468\0windowsize\x0032\0"], "{options}");
    }
}
