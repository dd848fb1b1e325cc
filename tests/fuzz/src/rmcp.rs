//! The number of a call, and then a packet for each that the BMC sends. The BMC has the session's keys, so
//! the answers inside it are reached too.
//!
//! A packet's first byte says what the rest is: 0, what is XORed into the usual answer, whose length the byte's
//! upper bits may set; 1, what is XORed into the usual datagram; 2, the same, which also ends there; 3, serial data that follows it.

#[allow(dead_code, reason = "the client's module holds more than a BMC needs")]
#[path = "../../../agent/bmc/src/ipmi/crypto.rs"]
mod crypto;
#[allow(dead_code, reason = "the client's module holds more than a BMC needs")]
#[path = "../../../agent/bmc/src/ipmi/packet.rs"]
mod packet;
#[path = "../../../agent/bmc/src/ipmi/responder.rs"]
mod responder;

use std::net::SocketAddr;

use rackwright_bmc::Sol;
use rackwright_protocol::bmc::{Endpoint, Protocol};
use tokio::net::UdpSocket;

use self::responder::Responder;
use crate::calls::{self, CALLS};

/// The number that stands for a serial console.
pub const CONSOLE: u8 = CALLS;

pub fn run(input: &[u8]) -> bool {
    let Some((call, script)) = input.split_first() else { return false };
    let script = Vec::from_iter(crate::packets(script).map(Vec::from));
    crate::converse(async {
        let socket = UdpSocket::bind("127.0.0.1:0").await.expect("loopback has ports");
        let address = socket.local_addr().expect("it is bound");
        tokio::spawn(serve(socket, script));
        match *call {
            CONSOLE => console(address).await.is_some(),
            call => calls::make(Endpoint { protocol: Protocol::Ipmi, address }, call).await,
        }
    })
}

async fn serve(socket: UdpSocket, script: Vec<Vec<u8>>) -> Option<()> {
    let (mut responder, mut buffer) = (Responder::new(crate::credentials().password.expose()), [0; 512]);
    let mut script = script.iter();
    loop {
        let (length, peer) = socket.recv_from(&mut buffer).await.ok()?;
        let (mode, data) = script.next().and_then(|step| step.split_first()).unwrap_or((&0, &[]));
        let damage =
            |bytes: &mut Vec<u8>| bytes.iter_mut().zip(data).for_each(|(byte, damage)| *byte ^= damage);
        let edit = |answer: &mut Vec<u8>| {
            if mode % 4 == 0 {
                answer.resize(if *mode == 0 { answer.len() } else { usize::from(mode / 4) }, 0);
                damage(answer);
            }
        };
        let mut datagram = responder.handle(&buffer[..length], edit).unwrap_or_default();
        if matches!(mode % 4, 1 | 2) {
            damage(&mut datagram);
            datagram.truncate(if mode % 4 == 2 { data.len() } else { usize::MAX });
        }
        socket.send_to(&datagram, peer).await.ok()?;
        if let Some(serial) = (mode % 4 == 3).then(|| responder.seal(packet::SEALED_SERIAL, data)).flatten() {
            socket.send_to(&serial, peer).await.ok()?;
        }
    }
}

async fn console(address: SocketAddr) -> Option<()> {
    let mut console = Sol::login(address, &crate::credentials()).await.ok()?;
    console.activate().await.ok()?;
    for _ in 0..8 {
        console.write(b"typed");
        if console.next().await.is_err() {
            break;
        }
    }
    console.close().await;
    Some(())
}
