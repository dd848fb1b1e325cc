//! What `ipmitool` cannot be made to do, on virtual time. `tests/ipmi.rs` checks the wire format against it.

mod quirks;

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{
    crypto::{Keys, Suite},
    handshake::{self, Refusal},
    message::{
        ADMINISTRATOR, APP, BMC_ADDRESS, CHASSIS, Code, OPERATOR, SENSOR, STORAGE, TRANSPORT, checksum,
    },
    packet::{self, OPEN_SESSION, Packet, RAKP_1, RAKP_3},
    service::Service,
    session::IDLE_TIMEOUT,
};
use crate::{
    model::{Persistence, Server, users::FIRST_SLOT},
    truth::{Led, Power},
};

const PASSWORD: &str = "factory-secret";
const SUITE: Suite = Suite::Sha256;
const CONSOLE: [u8; 4] = [1, 2, 3, 4];
const RANDOM: [u8; 16] = [7; 16];
const USER: &[u8] = b"\x14\x05admin";

struct Bmc {
    server: Server,
    service: Service,
    now: Instant,
}

struct Client {
    id: u32,
    keys: Keys,
    sequence: u32,
}

impl Bmc {
    fn new() -> Self {
        Self { server: Server::alone(PASSWORD, ""), service: Service::new(1), now: Instant::now() }
    }

    fn pass(&mut self, time: Duration) {
        self.now += time;
        self.service.handle_timeout(&mut self.server, self.now);
    }

    fn send(&mut self, datagram: &[u8]) -> Option<Vec<u8>> {
        self.service.handle(&mut self.server, ([127, 0, 0, 1], 1).into(), datagram, self.now)
    }

    fn step(&mut self, kind: u8, payload: &[u8]) -> Option<Vec<u8>> {
        Some(self.send(&packet::sessionless(kind, payload))?[16..].to_vec())
    }

    /// The BMC's session id, and RAKP 2.
    fn challenge(&mut self) -> ([u8; 4], Vec<u8>) {
        let id = self.step(OPEN_SESSION, &open(SUITE.algorithms())).unwrap()[8..12].try_into().unwrap();
        (id, self.step(RAKP_1, &rakp_1(id)).unwrap())
    }

    fn log_in(&mut self) -> Client {
        let (id, challenge) = self.challenge();
        let proof = rakp_3(id, &challenge, PASSWORD);
        let accepted = self.step(RAKP_3, &proof).unwrap();
        assert_eq!(accepted[1], 0);
        assert_eq!(self.step(RAKP_3, &proof).unwrap(), accepted);
        let secret = SUITE.hmac(PASSWORD.as_bytes(), &[&RANDOM, &challenge[8..24], USER]);
        Client { id: u32::from_le_bytes(id), keys: Keys::derive(SUITE, &secret), sequence: 0 }
    }

    fn administrator(&mut self) -> Client {
        let mut client = self.log_in();
        assert_eq!(client.ask(self, APP, 0x3b, &[ADMINISTRATOR]).unwrap(), [0, ADMINISTRATOR]);
        client
    }

    fn locked(&self) -> bool {
        self.server.users.accounts[&FIRST_SLOT].locked
    }
}

impl Client {
    fn seal(&self, sequence: u32, message: &[u8]) -> Vec<u8> {
        packet::seal(&self.keys, self.id, sequence, [0; 16], message)
    }

    /// The completion code, then the data.
    fn ask(&mut self, bmc: &mut Bmc, function: u8, command: u8, data: &[u8]) -> Option<Vec<u8>> {
        self.sequence += 1;
        let reply =
            bmc.send(&self.seal(self.sequence, &message(self.sequence as u8, function, command, data)))?;
        let Some(Packet::Sealed(sealed)) = packet::parse(&reply) else { panic!("the reply is not sealed") };
        let response = sealed.open(&self.keys).unwrap();
        Some(response[6..response.len() - 1].to_vec())
    }
}

fn open([authentication, integrity, confidentiality]: [u8; 3]) -> Vec<u8> {
    let record = |kind, algorithm| [kind, 0, 0, 8, algorithm, 0, 0, 0];
    [&[0; 4][..], &CONSOLE, &record(0, authentication), &record(1, integrity), &record(2, confidentiality)]
        .concat()
}

fn rakp_1(id: [u8; 4]) -> Vec<u8> {
    [&[0; 4][..], &id, &RANDOM, &[USER[0], 0, 0], &USER[1..]].concat()
}

fn rakp_3(id: [u8; 4], challenge: &[u8], password: &str) -> Vec<u8> {
    [&[0; 4][..], &id, &SUITE.hmac(password.as_bytes(), &[&challenge[8..24], &CONSOLE, USER])].concat()
}

fn message(number: u8, function: u8, command: u8, data: &[u8]) -> Vec<u8> {
    let (head, body) = ([BMC_ADDRESS, function << 2], [&[0x81, number << 2, command], data].concat());
    [&head[..], &[checksum(&head)], &body, &[checksum(&body)]].concat()
}

#[test]
fn a_retry_is_answered_but_not_carried_out_again() {
    let mut bmc = Bmc::new();
    bmc.server.set_power(Power::On);
    let client = bmc.administrator();
    let cycle = message(9, CHASSIS, 0x02, &[2]);
    for sequence in [2, 2, 3] {
        assert!(bmc.send(&client.seal(sequence, &cycle)).is_some());
    }
    assert_eq!(bmc.server.counters.power_offs, 1);
    bmc.send(&client.seal(4, &message(10, CHASSIS, 0x02, &[2]))).unwrap();
    assert_eq!(bmc.server.counters.power_offs, 2);
}

#[test]
fn packets_that_are_damaged_unsealed_or_out_of_sequence_do_nothing() {
    let mut bmc = Bmc::new();
    let client = bmc.administrator();
    let on = message(9, CHASSIS, 0x02, &[1]);
    let good = client.seal(16, &on);
    for index in 0..good.len() {
        let mut damaged = good.clone();
        damaged[index] ^= 1;
        assert_eq!(bmc.send(&damaged), None, "byte {index}");
    }
    for sequence in [0, 1, 17] {
        assert_eq!(bmc.send(&client.seal(sequence, &on)), None, "number {sequence}");
    }
    assert_eq!(bmc.step(packet::MESSAGE, &on).unwrap()[6], Code::NO_PRIVILEGE.0);
    assert_eq!(bmc.server.power(), Power::Off);
    bmc.send(&good).unwrap();
    assert_eq!(bmc.server.power(), Power::On);
    // Late, but within the window.
    bmc.send(&client.seal(2, &message(10, CHASSIS, 0x02, &[0]))).unwrap();
    assert_eq!(bmc.server.power(), Power::Off);
}

#[test]
fn a_session_starts_as_a_user() {
    let mut bmc = Bmc::new();
    let mut client = bmc.log_in();
    assert_eq!(client.ask(&mut bmc, CHASSIS, 0x02, &[1]).unwrap(), [Code::NO_PRIVILEGE.0]);
    client.ask(&mut bmc, APP, 0x3b, &[OPERATOR]);
    assert_eq!(client.ask(&mut bmc, CHASSIS, 0x02, &[1]).unwrap(), [0]);
    assert_eq!(client.ask(&mut bmc, APP, 0x47, &[FIRST_SLOT, 0]).unwrap(), [Code::NO_PRIVILEGE.0]);
}

#[test]
fn sessions_are_limited_and_expire() {
    let mut bmc = Bmc::new();
    bmc.server.profile.max_sessions = 2;
    let (mut busy, mut idle) = (bmc.log_in(), bmc.log_in());
    assert_eq!(bmc.step(OPEN_SESSION, &open(SUITE.algorithms())).unwrap()[1], Refusal::NoResources as u8);
    bmc.pass(IDLE_TIMEOUT / 2);
    busy.ask(&mut bmc, APP, 0x01, &[]).unwrap();
    bmc.pass(IDLE_TIMEOUT / 2);
    assert_eq!((idle.ask(&mut bmc, APP, 0x01, &[]), bmc.server.ipmi_sessions), (None, 1));
    bmc.pass(IDLE_TIMEOUT);
    assert_eq!((bmc.service.deadline(), bmc.server.ipmi_sessions), (None, 0));
}

#[test]
fn suite_0_is_refused_even_if_configured() {
    let mut bmc = Bmc::new();
    bmc.server.profile.cipher_suites.push(0);
    assert_eq!(bmc.step(OPEN_SESSION, &open([0; 3])).unwrap()[1], Refusal::NoSuchSuite as u8);
}

#[test]
fn each_way_of_failing_counts_once() {
    let mut bmc = Bmc::new();
    let (id, challenge) = bmc.challenge();
    for _ in 0..2 {
        let refusal = bmc.step(RAKP_3, &rakp_3(id, &challenge, "wrong")).unwrap();
        assert_eq!((refusal[1], bmc.server.users.failed_logins), (Refusal::InvalidCheckValue as u8, 1));
    }
    let (id, _) = bmc.challenge();
    for _ in 0..2 {
        bmc.step(RAKP_3, &[[0, Refusal::InvalidCheckValue as u8, 0, 0], id].concat());
        assert_eq!((bmc.server.users.failed_logins, bmc.locked()), (2, false));
    }
    let (id, challenge) = bmc.challenge();
    assert_eq!(bmc.step(RAKP_1, &rakp_1(id)).unwrap(), challenge);
    assert_eq!(bmc.challenge().1[1], Refusal::NoResources as u8, "a fourth guess");
    bmc.pass(handshake::TIMEOUT);
    assert_eq!((bmc.server.users.failed_logins, bmc.locked()), (3, true));
    assert_eq!(bmc.server.users.log_in("admin", PASSWORD, 3), None);
}

#[test]
fn a_login_ends_the_run_of_failures_that_have_yet_to_run_out() {
    let mut bmc = Bmc::new();
    for _ in 0..2 {
        bmc.challenge();
        bmc.challenge();
        bmc.log_in();
    }
    bmc.pass(handshake::TIMEOUT);
    assert_eq!((bmc.server.users.failed_logins, bmc.locked()), (4, false));
}

#[test]
fn boot_flags_lapse_after_a_minute_unless_told_otherwise() {
    type Meanwhile = fn(&mut Bmc, &mut Client);
    let cases: [(Meanwhile, Persistence); 4] = [
        (|_, _| {}, Persistence::Disabled),
        (|bmc, client| drop(client.ask(bmc, CHASSIS, 0x08, &[3, 0x08])), Persistence::Continuous),
        (|bmc, client| drop(client.ask(bmc, CHASSIS, 0x02, &[1])), Persistence::Continuous),
        // Redfish writes them anew.
        (|bmc, _| bmc.server.counters.boot_changes += 1, Persistence::Continuous),
    ];
    for (meanwhile, expected) in cases {
        let mut bmc = Bmc::new();
        let mut client = bmc.administrator();
        client.ask(&mut bmc, CHASSIS, 0x08, &[5, 0xe0, 0x04, 0, 0, 0]);
        bmc.pass(Duration::from_secs(59));
        assert_eq!(client.ask(&mut bmc, CHASSIS, 0x09, &[5, 0, 0]).unwrap(), [0, 1, 5, 0xe0, 0x04, 0, 0, 0]);
        meanwhile(&mut bmc, &mut client);
        bmc.pass(Duration::from_secs(1));
        assert_eq!(bmc.server.boot_override.persistence, expected);
    }
}

#[test]
fn the_led_goes_out_by_itself() {
    let mut bmc = Bmc::new();
    bmc.administrator().ask(&mut bmc, CHASSIS, 0x04, &[]);
    bmc.pass(Duration::from_secs(14));
    assert_eq!(bmc.server.led, Led::On);
    bmc.pass(Duration::from_secs(1));
    assert_eq!(bmc.server.led, Led::Off);
}

#[test]
fn the_fru_comes_in_pieces_with_sound_checksums() {
    let mut bmc = Bmc::new();
    let mut client = bmc.log_in();
    assert_eq!(client.ask(&mut bmc, STORAGE, 0x11, &[0, 0, 0, 33]).unwrap(), [Code::TOO_MANY_BYTES.0]);
    let size = client.ask(&mut bmc, STORAGE, 0x10, &[0]).unwrap()[1];
    let piece = |offset| client.ask(&mut bmc, STORAGE, 0x11, &[0, offset, 0, 32]).unwrap().split_off(2);
    let fru: Vec<u8> = (0..size).step_by(32).flat_map(piece).collect();
    let area = |start: usize| &fru[start * 8..][..usize::from(fru[start * 8 + 1]) * 8];
    assert_eq!([&fru[..8], area(fru[3].into()), area(fru[4].into())].map(checksum), [0; 3]);
}

#[test]
fn garbage_leaves_the_service_working() {
    let mut random = StdRng::seed_from_u64(623);
    let mut bmc = Bmc::new();
    bmc.server.profile.lockout_threshold = 0;
    for _ in 0..1500 {
        let (id, challenge) = bmc.challenge();
        let samples = [
            packet::legacy(&message(0, APP, 0x38, &[0x8e, 4])),
            packet::sessionless(packet::MESSAGE, &message(0, APP, 0x54, &[0x0e, 0, 0x80])),
            packet::sessionless(OPEN_SESSION, &open(SUITE.algorithms())),
            packet::sessionless(RAKP_1, &rakp_1(id)),
            packet::sessionless(RAKP_3, &rakp_3(id, &challenge, "wrong")),
        ];
        for mut datagram in samples {
            let index = random.random_range(0..datagram.len());
            match random.random_range(0..4) {
                0 => datagram.truncate(index),
                1 => datagram[index] = random.random(),
                2 => datagram[index..].fill_with(|| random.random()),
                // A short payload in a sound frame.
                _ => datagram = packet::sessionless(datagram[5], &datagram[16..index.max(16)]),
            }
            bmc.send(&datagram);
        }
        bmc.pass(handshake::TIMEOUT);
    }
    assert_eq!((bmc.service.deadline(), bmc.server.ipmi_sessions), (None, 0));
    bmc.administrator();
}

#[test]
fn every_command_answers_any_data() {
    let mut random = StdRng::seed_from_u64(623);
    let mut known = 0;
    for function in [CHASSIS, SENSOR, APP, STORAGE, TRANSPORT, 0x2c] {
        for command in 0..0x60 {
            let mut bmc = Bmc::new();
            let mut client = bmc.administrator();
            if client.ask(&mut bmc, function, command, &[0; 30]).unwrap() == [Code::UNKNOWN_COMMAND.0] {
                continue;
            }
            known += 1;
            for length in [0, 1, 2, 3, 4, 5, 6, 17, 18, 22].repeat(20) {
                let byte = |_| if random.random() { random.random_range(0..6) } else { random.random() };
                let data: Vec<u8> = (0..length).map(byte).collect();
                assert!(client.ask(&mut bmc, function, command, &data).is_some(), "{command:#x} {data:?}");
                if matches!((function, command), (APP, 0x43 | 0x45 | 0x47)) {
                    // It may have shut its own account out.
                    bmc.server.users = Bmc::new().server.users;
                }
            }
        }
    }
    assert!(known >= 30, "only {known} commands were reached");
}
