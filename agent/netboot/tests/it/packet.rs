//! Builds DHCP requests byte by byte, and reads replies with dhcproto.

use std::net::Ipv4Addr;

use dhcproto::{
    Decodable,
    v4::{Message, MessageType, borrowed},
};
use rackwright_netboot::dhcp::{Destination, Ignored, Outcome};
use rackwright_protocol::Mac;

pub fn ip(text: &str) -> Ipv4Addr {
    text.parse().unwrap()
}

#[derive(Clone, Debug)]
pub struct Packet(pub Vec<u8>);

impl Packet {
    pub fn new(kind: MessageType, mac: Mac) -> Self {
        let mut bytes = vec![1, 1, 6, 0, 0xde, 0xad, 0xbe, 0xef, 0, 0, 0x80, 0];
        bytes.resize(28, 0);
        bytes.extend(mac.0);
        bytes.resize(236, 0);
        bytes.extend([99, 130, 83, 99]);
        Self(bytes).option(53, &[kind.into()])
    }

    pub fn option(mut self, code: u8, data: &[u8]) -> Self {
        self.0.extend([code, data.len().try_into().unwrap()]);
        self.0.extend(data);
        self
    }

    pub fn patch(mut self, offset: usize, data: &[u8]) -> Self {
        self.0[offset..offset + data.len()].copy_from_slice(data);
        self
    }

    /// Without the broadcast flag.
    pub fn takes_unicast(self) -> Self {
        self.patch(10, &[0])
    }

    pub fn ciaddr(self, address: &str) -> Self {
        self.patch(12, &ip(address).octets())
    }

    pub fn giaddr(self, address: &str) -> Self {
        self.patch(24, &ip(address).octets())
    }

    pub fn requested(self, address: &str) -> Self {
        self.option(50, &ip(address).octets())
    }

    pub fn server(self, address: &str) -> Self {
        self.option(54, &ip(address).octets())
    }

    pub fn pxe(self, architecture: u16) -> Self {
        self.option(60, b"PXEClient").option(93, &architecture.to_be_bytes())
    }
}

pub fn decode(reply: &[u8]) -> Message {
    assert!((300..=548).contains(&reply.len()), "{} bytes", reply.len());
    Message::from_bytes(reply).unwrap()
}

pub fn option(reply: &[u8], code: u8) -> Option<Vec<u8>> {
    let message = borrowed::Message::new(reply).unwrap();
    message.opts().find(|option| u8::from(option.code()) == code).map(|option| option.data().to_vec())
}

pub fn file(reply: &[u8]) -> &str {
    str::from_utf8(borrowed::Message::new(reply).unwrap().fname()).unwrap()
}

/// One line for an outcome.
pub fn summary(outcome: Result<Outcome, Ignored>) -> String {
    let reply = match outcome {
        Ok(Outcome { reply: Some(reply), .. }) => reply,
        Ok(_) => return "stored".into(),
        Err(reason) => return format!("{reason:?}"),
    };
    let message = decode(&reply.bytes);
    let to = match reply.to {
        Destination::Broadcast => "all".into(),
        Destination::Hardware(mac, address) => format!("{address} at {mac}"),
        Destination::Unicast(to) => to.to_string(),
    };
    format!("{:?} {} to {to}", message.opts().msg_type().unwrap(), message.yiaddr())
}

pub fn bytes(outcome: Result<Outcome, Ignored>) -> Vec<u8> {
    outcome.unwrap().reply.unwrap().bytes
}
