//! Requests recorded from OVMF, iPXE, udhcpc and dhclient. They are fed to the cores; nothing is sent.

use std::{
    env, fs,
    net::{Ipv4Addr, SocketAddrV4},
    path::Path,
    time::Instant,
};

use dhcproto::v4::MessageType;
use rackwright_netboot::{
    Admission, Client, Gate, ProxyGate, Scope,
    dhcp::{Arrival, Destination, Ignored, Request, Responder},
    tftp::{ReadRequest, Refusal, Transfer},
};
use rackwright_protocol::{Mac, now};
use serde_json::Value;
use tokio::sync::watch;

use crate::{
    packet::{decode, file, ip, option},
    rack::{HOST_UUID, installer, scope, subnet},
};

fn packets(protocol: &str) -> Vec<(Value, Vec<u8>)> {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    if !shared.exists() {
        assert_ne!(env::var("CI").as_deref(), Ok("true"), "{} is absent", shared.display());
        println!("skipped: {} is absent", shared.display());
        return vec![];
    }
    let all: Vec<Value> =
        serde_json::from_slice(&fs::read(shared.join("data/boot-client-packets.json")).unwrap()).unwrap();
    let payload = |packet: &Value| hex::decode(packet["udp_payload_hex"].as_str().unwrap()).unwrap();
    let chosen: Vec<_> =
        all.iter().filter(|packet| packet["protocol"] == protocol).map(|p| (p.clone(), payload(p))).collect();
    assert!(!chosen.is_empty());
    chosen
}

fn recorded_address(mac: Mac) -> Ipv4Addr {
    [10, 77, 0, [0, 156, 157, 0, 160, 161][usize::from(mac.0[5])]].into()
}

/// Gives each machine the address that it had when it was recorded.
struct Recorded;

impl Gate for Recorded {
    fn admit(&self, client: &Client) -> Option<Admission> {
        let Client::Dhcp { mac, uuid } = client else { return None };
        assert!(uuid.is_none_or(|uuid| uuid == HOST_UUID), "{uuid:?}");
        let address = recorded_address(*mac);
        let assignment = Some(rackwright_netboot::Assignment { address, subnet: subnet("10.77.0") });
        Some(Admission { assignment, lease_seconds: None, hostname: None, boot: installer() })
    }
}

/// The boot file, and the vendor class that says how it is fetched. Both are empty for an OS.
fn next_stage(packet: &Value, mac: Mac) -> (String, &'static str) {
    let url = |name| format!("http://10.77.0.1:80/boot/{mac}/{name}");
    match packet["vendor_class"].as_str().unwrap_or_default().split(':').next() {
        _ if packet["user_class"] == "iPXE" => (url("script.ipxe"), "PXEClient"),
        Some("PXEClient") => ("x86_64/snponly.efi".into(), "PXEClient"),
        Some("HTTPClient") => (url("x86_64/snponly.efi"), "HTTPClient"),
        _ => (String::new(), ""),
    }
}

#[test]
fn dhcp_clients_get_their_address_and_next_stage() {
    let mut responder = Responder::new(scope("10.77.0", "192.0.2"), vec![], 80);
    let server = ip("10.77.0.1");
    let arrival = Arrival { source: "0.0.0.0:68".parse().unwrap(), local: None, interface: &[server] };
    for (packet, payload) in packets("dhcp") {
        let request = Request::parse(&payload).unwrap();
        let reply = responder.handle(0, &request, &arrival, &Recorded).unwrap().reply.unwrap();
        let (message, address) = (decode(&reply.bytes), recorded_address(request.mac));
        let kind = if packet["type"] == "DISCOVER" { MessageType::Offer } else { MessageType::Ack };
        let to = if payload[10] == 0 {
            Destination::Hardware(request.mac, address)
        } else {
            Destination::Broadcast
        };
        assert_eq!(
            (message.opts().msg_type(), message.yiaddr(), reply.to),
            (Some(kind), address, to),
            "{packet}"
        );
        // The transaction, the broadcast flag and the hardware address.
        for field in [4..8, 10..12, 28..44] {
            assert_eq!(reply.bytes[field.clone()], payload[field]);
        }
        assert_eq!(option(&reply.bytes, 1).unwrap(), [255, 255, 255, 0]);

        let (expected, class) = next_stage(&packet, request.mac);
        assert_eq!(file(&reply.bytes), expected, "{packet}");
        assert_eq!(message.siaddr() == server, !expected.is_empty());
        assert_eq!(option(&reply.bytes, 60), (class == "HTTPClient").then(|| class.into()));
        assert_eq!(option(&reply.bytes, 175), (packet["user_class"] == "iPXE").then(|| vec![176, 1, 1]));
    }
}

#[test]
fn a_proxy_answers_only_firmware_and_learns_each_address() {
    let scope = Scope { proxy: vec![subnet("10.77.0").network], ..Scope::default() };
    let gate = ProxyGate::new(Recorded, watch::channel(scope.clone()).1);
    let mut responder = Responder::new(scope, vec![], 80);
    let server = ip("10.77.0.1");
    let arrival = Arrival { source: "0.0.0.0:68".parse().unwrap(), local: None, interface: &[server] };
    for (packet, payload) in packets("dhcp") {
        let request = Request::parse(&payload).unwrap();
        let (address, (expected, class)) = (recorded_address(request.mac), next_stage(&packet, request.mac));
        let (mut outcome, mut due) = (responder.handle(now(), &request, &arrival, &gate), MessageType::Offer);
        if packet["type"] == "REQUEST" {
            assert_eq!(outcome, Err(Ignored::LeftToOtherServer), "{packet}");
            assert!(matches!(gate.client_at(address), Client::Dhcp { mac, .. } if mac == request.mac));
            let arrival =
                Arrival { source: SocketAddrV4::new(address, 4011), local: Some(server), ..arrival };
            (outcome, due) =
                (responder.handle_boot_server(now(), &request, &arrival, &gate), MessageType::Ack);
        }
        if expected.is_empty() {
            assert_eq!(outcome, Err(Ignored::LeftToOtherServer), "{packet}");
            continue;
        }
        let reply = outcome.unwrap().reply.unwrap().bytes;
        let message = decode(&reply);
        assert_eq!(
            (message.opts().msg_type(), message.yiaddr(), message.siaddr()),
            (Some(due), ip("0.0.0.0"), server)
        );
        assert_eq!((file(&reply), option(&reply, 60).unwrap()), (&*expected, class.into()), "{packet}");
        assert_eq!(option(&reply, 97).unwrap(), option(&payload, 97).unwrap());
        assert_eq!([1, 3, 43, 51, 175].map(|code| option(&reply, code)), [const { None }; 5]);
    }
}

#[test]
fn tftp_clients_get_the_options_that_they_ask_for() {
    for (packet, payload) in packets("tftp") {
        assert_eq!(ReadRequest::parse(&payload), Some(Err(Refusal::NotFound)), "{packet}");

        let fields: Vec<&str> = packet["fields"].as_array().unwrap().iter().flat_map(Value::as_str).collect();
        let renamed = [b"\0\x01x86_64/snponly.efi", &payload[2 + fields[0].len()..]].concat();
        let request = ReadRequest::parse(&renamed).unwrap().unwrap();
        let mut answer = Vec::new();
        assert!(Transfer::new(Instant::now(), &request, vec![0; 777]).poll_transmit(&mut answer));
        let answer = str::from_utf8(answer.strip_prefix(&[0, 6]).unwrap()).unwrap();
        assert_eq!(answer.matches('\0').count(), fields.len() - 2);
        for &[name, value] in fields[2..].as_chunks().0 {
            let value = if name == "tsize" { "777" } else { value };
            assert!(answer.contains(&format!("{name}\0{value}\0")), "{answer:?}");
        }
    }
}
