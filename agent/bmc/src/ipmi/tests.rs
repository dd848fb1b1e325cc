//! ipmi_sim lacks cipher suite 17. A small responder built on this crate's framing and keys stands in:
//! ipmitool vouches for the responder, and the responder for the client.

use std::net::SocketAddr;

use ipmi_rs_core::connection::{Message, NetFn};
use proptest::{prelude::*, test_runner::RngSeed};
use rackwright_protocol::bmc::{Credentials, Power};
use tokio::net::UdpSocket;

use super::{
    Client,
    crypto::Keys,
    fru,
    handshake::{Exchange, Offer},
    packet,
    responder::{BMC_ID, NONCE, Responder, SUITE, respond},
    session::Session,
};
use crate::Error;

const PASSWORD: &str = "twenty-bytes-exactly";

async fn start() -> SocketAddr {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap();
    tokio::spawn(async move {
        let (mut responder, mut buffer) = (Responder::new(PASSWORD), [0; 512]);
        while let Ok((length, peer)) = socket.recv_from(&mut buffer).await {
            if let Some(answer) = responder.handle(&buffer[..length], |_| ()) {
                socket.send_to(&answer, peer).await.unwrap();
            }
        }
    });
    address
}

#[tokio::test]
async fn commands_are_paced_and_a_remembered_suite_that_fails_gives_way() {
    let address = start().await;
    let mut client = Client::login(address, Some(3), &Credentials::new("admin", PASSWORD)).await.unwrap();
    assert_eq!(client.cipher_suite(), 17);
    let began = std::time::Instant::now();
    for _ in 0..=20 {
        client.hardware().await.unwrap();
    }
    assert!(began.elapsed() >= 20 * super::link::PACE);
}

#[tokio::test]
async fn sensor_records_are_read_in_pieces_and_power_comes_from_dcmi() {
    let address = start().await;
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
    let address = start().await;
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
    let answer = |tag| respond(&packet::request(&request, tag), |_| ());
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

#[tokio::test]
async fn a_login_takes_a_name_of_16_bytes_and_a_password_of_20() {
    let address = start().await;
    Client::login(address, None, &Credentials::new(&"n".repeat(16), PASSWORD)).await.unwrap();
    let (name, password) = ("n".repeat(17), format!("{PASSWORD}!"));
    for credentials in [Credentials::new(&name, PASSWORD), Credentials::new("admin", &password)] {
        assert!(matches!(Client::login(address, None, &credentials).await.err(), Some(Error::Refused(_))));
    }
}

/// As [`start`], with a say in the answer to each command.
async fn start_editing(mut edit: impl FnMut(&mut Vec<u8>) + Send + 'static) -> SocketAddr {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap();
    tokio::spawn(async move {
        let (mut responder, mut buffer) = (Responder::new(PASSWORD), [0; 512]);
        while let Ok((length, peer)) = socket.recv_from(&mut buffer).await {
            let answer = responder.handle(&buffer[..length], &mut edit);
            if let Some(answer) = answer {
                socket.send_to(&answer, peer).await.unwrap();
            }
        }
    });
    address
}

#[tokio::test]
#[ignore = "takes long; tests/run --full runs it"]
async fn the_1025th_sensor_record_is_not_read() {
    let mut next = 0u16;
    let address = start_editing(move |answer| {
        // In place of its refusal to give a whole record, a compact one that leads to another.
        if answer[..] == [0xca] {
            next += 1;
            let [low, high] = next.to_le_bytes();
            *answer = vec![0, low, high, 1, 0, 0x51, 2, 27];
            answer.resize(3 + 32, 0);
        }
    })
    .await;
    let mut link =
        super::link::Link::open(address, None, &Credentials::new("admin", PASSWORD)).await.unwrap();
    assert_eq!(super::sdr::read(&mut link).await.unwrap().len(), 1024);
}

#[tokio::test]
#[ignore = "takes long; tests/run --full runs it"]
async fn an_event_log_is_walked_for_4096_entries() {
    let read = async |entries: u16| {
        // The first request is for the last entry, and the walk follows.
        let mut asked = 0u16;
        let address = start_editing(move |answer| {
            if answer.starts_with(&[0, 0xff, 0xff, 1, 0, 2]) {
                if asked < entries {
                    answer[1..3].copy_from_slice(&asked.to_le_bytes());
                }
                asked += 1;
            }
        })
        .await;
        let mut client = Client::login(address, None, &Credentials::new("admin", PASSWORD)).await.unwrap();
        client.log().await
    };
    let (whole, beyond) = tokio::join!(read(4096), read(4097));
    assert_eq!(whole.unwrap().len(), 64);
    assert!(matches!(beyond, Err(Error::Malformed(_))));
}
