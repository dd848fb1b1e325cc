//! A request, and what the client sends during the transfer. An empty packet is a time-out.

use std::time::Instant;

use rackwright_netboot::tftp::{ReadRequest, Transfer};

pub fn run(input: &[u8]) -> bool {
    let (mut packets, mut now) = (crate::packets(input), Instant::now());
    let request = match packets.next().and_then(ReadRequest::parse) {
        Some(Ok(request)) => request,
        Some(Err(refusal)) => return refusal.to_packet().is_empty(),
        None => return false,
    };
    let mut transfer = Transfer::new(now, &request, vec![7; 3000]);
    packets.any(|packet| {
        let mut sent = Vec::new();
        while transfer.poll_transmit(&mut sent) {
            assert!(sent.len() <= 64 << 10 && transfer.packet_size() <= 1472);
            sent.clear();
        }
        if packet.is_empty() {
            now = transfer.deadline();
            return transfer.handle_timeout(now).is_some();
        }
        transfer.handle_packet(now, packet).is_some()
    })
}
