//! Requests recorded from OVMF, iPXE, udhcpc and dhclient. They are fed to the cores; nothing is sent.

use std::{env, fs, path::Path, time::Instant};

use dhcproto::v4::MessageType;
use rackwright_netboot::{
    Admission, Client, Gate,
    dhcp::{Arrival, Destination, Ignored, Request, Responder},
    tftp::{ReadRequest, Refusal, Transfer},
};
use serde_json::Value;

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

/// Gives each machine the address that it had when it was recorded.
struct Recorded;

impl Gate for Recorded {
    fn admit(&self, client: &Client) -> Option<Admission> {
        let Client::Dhcp { mac, uuid } = client else { return None };
        assert!(uuid.is_none_or(|uuid| uuid == HOST_UUID), "{uuid:?}");
        let last = [0, 156, 157, 0, 160, 161][usize::from(mac.0[5])];
        let address = [10, 77, 0, last].into();
        let assignment = Some(rackwright_netboot::Assignment { address, subnet: subnet("10.77.0") });
        Some(Admission { assignment, lease_seconds: None, hostname: None, boot: installer() })
    }
}

#[test]
fn dhcp_clients_get_their_address_and_next_stage() {
    let mut responder = Responder::new(scope("10.77.0", "192.0.2"), vec![], 80);
    let server = ip("10.77.0.1");
    let arrival = Arrival { source: "0.0.0.0:68".parse().unwrap(), local: None, interface: &[server] };
    for (packet, payload) in packets("dhcp") {
        let request = Request::parse(&payload).unwrap();
        let outcome = responder.handle(0, &request, &arrival, &Recorded);
        let class = packet["vendor_class"].as_str().unwrap_or_default();
        if class.starts_with("HTTPClient") {
            assert_eq!(outcome, Err(Ignored::UnsupportedFirmware(16)));
            continue;
        }
        let reply = outcome.unwrap().reply.unwrap();
        let message = decode(&reply.bytes);
        let kind = if packet["type"] == "DISCOVER" { MessageType::Offer } else { MessageType::Ack };
        assert_eq!((message.opts().msg_type(), reply.to), (Some(kind), Destination::Broadcast), "{packet}");
        // The transaction, the broadcast flag and the hardware address.
        for field in [4..8, 10..12, 28..44] {
            assert_eq!(reply.bytes[field.clone()], payload[field]);
        }
        assert_eq!(option(&reply.bytes, 1).unwrap(), [255, 255, 255, 0]);

        let is_ipxe = packet["user_class"] == "iPXE";
        let expected = match class.starts_with("PXEClient") {
            true if is_ipxe => format!("http://10.77.0.1:80/boot/{}/script.ipxe", request.mac),
            true => "x86_64/snponly.efi".into(),
            false => String::new(),
        };
        assert_eq!(file(&reply.bytes), expected, "{packet}");
        assert_eq!(message.siaddr() == server, !expected.is_empty());
        assert_eq!(option(&reply.bytes, 175), is_ipxe.then(|| vec![176, 1, 1]));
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
