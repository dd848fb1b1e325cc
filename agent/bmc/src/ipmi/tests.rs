//! ipmi_sim lacks cipher suite 17. A small responder built on this crate's framing and keys stands in:
//! ipmitool vouches for the responder, and the responder for the client.

use std::net::SocketAddr;

use ipmi_rs_core::connection::{Message, NetFn};
use proptest::{prelude::*, test_runner::RngSeed};
use rackwright_protocol::bmc::{Credentials, Power};
use tokio::net::UdpSocket;

use super::{
    Client,
    crypto::{Keys, Suite},
    fru,
    handshake::{Exchange, Offer},
    packet,
    session::Session,
};
use crate::Error;

const PASSWORD: &str = "twenty-bytes-exactly";
const SUITE: Suite = Suite::Sha256;
const BMC_ID: u32 = 0x0a0b_0c0d;
const NONCE: [u8; 16] = [7; 16];
const GUID: [u8; 16] = *b"0123456789abcdef";

/// Holds one session at a time, and takes only suite 17.
#[derive(Default)]
struct Responder {
    console_id: [u8; 4],
    console_nonce: Vec<u8>,
    user: Vec<u8>,
    keys: Option<Keys>,
    sequence: u32,
}

impl Responder {
    async fn start() -> SocketAddr {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let address = socket.local_addr().unwrap();
        tokio::spawn(async move {
            let (mut responder, mut buffer) = (Self::default(), [0; 512]);
            while let Ok((length, peer)) = socket.recv_from(&mut buffer).await {
                if let Some(answer) = responder.handle(&buffer[..length]) {
                    socket.send_to(&answer, peer).await.unwrap();
                }
            }
        });
        address
    }

    fn handle(&mut self, packet: &[u8]) -> Option<Vec<u8>> {
        if let Some(request) = packet::open_sessionless(packet) {
            return Some(packet::sessionless(&respond(request)));
        }
        if packet[5] == 0xc0 {
            let keys = self.keys.as_ref()?;
            let (_, request) = packet::unseal(keys, BMC_ID, packet)?;
            self.sequence += 1;
            return Some(packet::seal(
                keys,
                u32::from_le_bytes(self.console_id),
                self.sequence,
                NONCE,
                &respond(&request),
            ));
        }
        let (request, key, id) =
            (packet::open_plain(packet, packet[5])?, PASSWORD.as_bytes(), BMC_ID.to_le_bytes());
        let rest = match packet[5] {
            0x10 if [request[12], request[20], request[28]] == SUITE.algorithms() => {
                self.console_id = request[4..8].try_into().unwrap();
                [&id, &request[8..32]].concat()
            }
            0x10 => return Some(packet::plain(0x11, &[request[0], 0x11])),
            0x12 => {
                self.console_nonce = request[8..24].to_vec();
                self.user = [&request[24..25], &request[27..]].concat();
                let code =
                    SUITE.hmac(key, &[&self.console_id, &id, &self.console_nonce, &NONCE, &GUID, &self.user]);
                [&NONCE[..], &GUID, &code].concat()
            }
            0x14 if request[8..] == SUITE.hmac(key, &[&NONCE, &self.console_id, &self.user]) => {
                let session_key = SUITE.hmac(key, &[&self.console_nonce, &NONCE, &self.user]);
                self.keys = Some(Keys::derive(SUITE, &session_key));
                SUITE.short_hmac(&session_key, &[&self.console_nonce, &id, &GUID])
            }
            _ => return None,
        };
        Some(packet::plain(packet[5] + 1, &[&[request[0], 0, 4, 0][..], &self.console_id, &rest].concat()))
    }
}

/// A compact sensor record.
const FAN: &[u8] = b"\x01\0\x51\x02\x20\x20\0\x09\0\0\0\0\x04\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\xc5Fan 1";

/// A powered host with no FRU, a slow fan, a small buffer and DCMI.
fn respond(request: &[u8]) -> Vec<u8> {
    let data: &[u8] = match (request[1] >> 2, request[5]) {
        (0x06, 0x38) => &[0, 1, 0x80, 0x04, 0x02, 0, 0, 0, 0],
        (0x06, 0x3b) => &[0, 4],
        (0x06, 0x3c) => &[0],
        (0x0a, 0x22) => &[0, 7, 0],
        (0x0a, 0x23) => match request[6..12] {
            [7, 0, _, _, offset, count @ ..=16] => {
                &[&[0, 0xff, 0xff], &FAN[offset.into()..][..count.into()]].concat()
            }
            _ => &[0xca],
        },
        (0x04, 0x2d) => &[0, 0, 0xc0, 0xc1],
        (0x2c, 0x02) => &[0, 0xdc, 0x2c, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x40],
        (0x00, 0x01) => &[0, 1, 0, 0],
        _ => &[0xc1],
    };
    let function = request[1] | 4;
    let body = [&[0x20, request[4], request[5]], data].concat();
    let checksum = body.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte));
    [&[0x81, function, 0x7f_u8.wrapping_sub(function)][..], &body, &[checksum]].concat()
}

#[tokio::test]
async fn commands_are_paced_and_a_remembered_suite_that_fails_gives_way() {
    let address = Responder::start().await;
    let mut client = Client::login(address, Some(3), &Credentials::new("admin", PASSWORD)).await.unwrap();
    assert_eq!(client.cipher_suite(), 17);
    let start = std::time::Instant::now();
    for _ in 0..=20 {
        client.hardware().await.unwrap();
    }
    assert!(start.elapsed() >= 20 * super::link::PACE);
}

#[tokio::test]
async fn sensor_records_are_read_in_pieces_and_power_comes_from_dcmi() {
    let address = Responder::start().await;
    let mut client = Client::login(address, None, &Credentials::new("admin", PASSWORD)).await.unwrap();
    let health = client.health().await.unwrap();
    assert_eq!((health.complaints, health.power_watts), (vec!["Fan 1".to_owned()], Some(300)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_sensor_or_event_record_panics_or_lets_raw_text_through(
        mut record in prop::collection::vec(any::<u8>(), 4..70),
        form in 1..4u8,
        reading in prop::collection::vec(any::<u8>(), 0..5),
        mut event: [u8; 16],
    ) {
        (record[3], event[2]) = (form, 2);
        let mut findings = crate::health::Findings::default();
        if let Some(sensor) = super::sdr::Sensor::parse(&record) {
            super::sensors::note(&mut findings, &sensor, &reading);
            prop_assert!(!sensor.name.contains(char::is_control));
        }
        prop_assert!(!super::sel::entry(&event, &[]).message.contains(char::is_control));
    }
}

#[tokio::test]
async fn ipmitool_and_this_client_agree_on_suite_17() {
    let address = Responder::start().await;
    let ipmitool = tokio::process::Command::new("ipmitool")
        .args(["-I", "lanplus", "-C", "17", "-H", "127.0.0.1", "-p", &address.port().to_string()])
        .args(["-U", "admin", "-P", PASSWORD, "power", "status"])
        .output();
    let theirs = ipmitool.await.expect("ipmitool is missing; tests/run installs it");
    assert_eq!(String::from_utf8_lossy(&theirs.stdout), "Chassis Power is on\n", "{theirs:?}");

    let mut client = Client::login(address, None, &Credentials::new("admin", PASSWORD)).await.unwrap();
    assert_eq!(client.state().await.unwrap().power, Some(Power::On));
    let wrong = Client::login(address, None, &Credentials::new("admin", "wrong")).await;
    assert_eq!(wrong.err(), Some(Error::Rejected));
}

#[test]
fn a_session_ignores_altered_replayed_stale_and_unprotected_answers() {
    let keys = Keys::derive(SUITE, b"key");
    let request = Message::new_request(NetFn::Chassis, 1, Vec::new());
    let answer = |tag| respond(&packet::request(&request, tag));
    let sealed = |sequence, tag| packet::seal(&keys, 1, sequence, NONCE, &answer(tag));
    let mut session = Session::new(keys.clone(), 1, BMC_ID);
    session.begin();

    // The RMCP header is not signed.
    for at in 4..sealed(5, 1).len() {
        let mut altered = sealed(5, 1);
        altered[at] ^= 1;
        assert!(session.handle(&request, &altered).is_none(), "byte {at}");
    }
    assert!(session.handle(&request, &packet::plain(0, &answer(1))).is_none());
    assert!(session.handle(&request, &sealed(5, 0)).is_none());
    assert!(session.handle(&request, &sealed(5, 1)).is_some());
    assert!(session.handle(&request, &sealed(5, 1)).is_none());
    assert!(session.handle(&request, &sealed(6, 1)).is_some());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_bytes_panic_a_parser_or_open_a_session(bytes in prop::collection::vec(any::<u8>(), 0..100)) {
        let credentials = Credentials::new("admin", PASSWORD);
        let offer = Offer { suite: SUITE, console_id: 1, tag: 1 };
        let exchange = Exchange { offer, bmc_id: BMC_ID, nonce: NONCE, credentials: &credentials };
        let keys = Keys::derive(SUITE, b"key");
        let request = Message::new_request(NetFn::Chassis, 1, Vec::new());

        // Random bytes alone would not get past the headers.
        let payload = [&[1, 0, 0, 0, 1, 0, 0, 0][..], &bytes].concat();
        let framed = [0x11, 0x13, 0xc0].map(|kind| packet::plain(kind, &payload));
        for whole in framed.iter().chain([&packet::sessionless(&bytes), &bytes]) {
            for packet in (0..=whole.len()).map(|length| &whole[..length]) {
                offer.read_response(packet);
                packet::open_sessionless(packet);
                prop_assert!(!matches!(exchange.read_rakp_2(packet), Some(Ok(_))));
                prop_assert!(packet::unseal(&keys, 0, packet).is_none());
            }
        }
        keys.decrypt(&bytes);
        packet::response(&bytes, &request, 0);
        fru::identity(&bytes, &bytes, &bytes);
        let sealed = packet::seal(&keys, 1, 9, NONCE, &bytes);
        prop_assert_eq!(packet::unseal(&keys, 1, &sealed), Some((9, bytes)));
    }
}
