//! Whole transfers over a link that loses and repeats packets, on virtual time.

use std::{collections::VecDeque, time::Instant};

use proptest::{collection::hash_map, prelude::*, sample::select, test_runner::RngSeed};
use rackwright_netboot::tftp::Ended;

use super::{content, drain, start};

const BLOCK: usize = 8;

/// Acknowledges as EDK II does: each whole window, the end, and every block that is out of order.
#[derive(Default)]
struct Client {
    window: usize,
    received: Vec<u8>,
    block: u16,
    unacknowledged: usize,
}

impl Client {
    fn handle(&mut self, packet: &[u8]) -> Option<u16> {
        if packet[1] == 3 && packet[2..4] == self.block.wrapping_add(1).to_be_bytes() {
            self.received.extend(&packet[4..]);
            self.block = self.block.wrapping_add(1);
            self.unacknowledged += 1;
            if self.unacknowledged < self.window && packet.len() == 4 + BLOCK {
                return None;
            }
        }
        self.unacknowledged = 0;
        Some(self.block)
    }
}

#[derive(Debug, Default)]
struct Cost {
    packets: usize,
    timeouts: usize,
}

/// `copies` is asked about each packet in either direction, and says how many of it arrive.
fn transfer(length: usize, window: usize, mut copies: impl FnMut(&[u8]) -> usize) -> Cost {
    let mut now = Instant::now();
    let mut server = start(now, &format!("blksize {BLOCK} windowsize {window}"), content(length));
    let mut client = Client { window, ..Client::default() };
    let (mut cost, mut acks) = (Cost::default(), VecDeque::new());
    let ended = loop {
        for packet in drain(&mut server) {
            cost.packets += 1;
            for _ in 0..copies(&packet) {
                let Some([high, low]) = client.handle(&packet).map(u16::to_be_bytes) else { continue };
                let ack = [0, 4, high, low];
                acks.extend(std::iter::repeat_n(ack, copies(&ack)));
            }
        }
        let ended = match acks.pop_front() {
            Some(ack) => server.handle_packet(now, &ack),
            None => {
                cost.timeouts += 1;
                now = server.deadline();
                server.handle_timeout(now)
            }
        };
        if let Some(ended) = ended {
            break ended;
        }
    };
    assert_eq!(ended, Ended::Complete);
    assert!(client.received == content(length));
    cost
}

/// Loses the first packet that carries this block number.
fn losing(block: u16) -> impl FnMut(&[u8]) -> usize {
    let mut lost = false;
    move |packet| {
        let loses = !lost && packet[1] == 3 && packet[2..4] == block.to_be_bytes();
        lost |= loses;
        usize::from(!loses)
    }
}

#[test]
fn a_loss_that_the_client_can_see_costs_no_timeout() {
    for (block, timeouts) in [(1, 0), (5, 0), (6, 0), (7, 0), (8, 1)] {
        let cost = transfer(100 * BLOCK, 4, losing(block));
        assert!(cost.timeouts == timeouts && cost.packets <= 102 + 4, "block {block}: {cost:?}");
    }
}

#[test]
fn block_numbers_wrap_to_zero_whatever_is_lost_there() {
    for (window, block) in [(1, 0), (4, 0), (5, 0), (7, 65_535), (7, 0)] {
        let cost = transfer(66_000 * BLOCK, window, losing(block));
        assert!(cost.packets <= 66_002 + window, "window {window}, block {block}: {cost:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 512,
        rng_seed: RngSeed::Fixed(69),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// A server with the Sorcerer's Apprentice Syndrome would send the rest of the file twice.
    #[test]
    fn a_mishap_costs_no_more_than_a_few_windows(
        length in 2000..4000usize,
        window in 1..9usize,
        mishaps in hash_map(0..60usize, select(vec![0usize, 2]), 0..6),
    ) {
        let mut count = 0..;
        let cost = transfer(length, window, |_| *mishaps.get(&count.next().unwrap()).unwrap_or(&1));
        prop_assert!(cost.packets <= length / BLOCK + 2 + 3 * window * mishaps.len(), "{cost:?}");
    }
}
