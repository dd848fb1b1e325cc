//! A DHCP client behind its own relay, which needs neither broadcasts nor privileged ports.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddrV4},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use rackwright_protocol::{Mac, Uuid};
use tokio::{
    net::UdpSocket,
    time::{Instant, timeout_at},
};

use super::Reach;
use crate::config::Firmware;

const RETRANSMIT_AFTER: Duration = Duration::from_secs(1);
const COOKIE: [u8; 4] = [99, 130, 83, 99];
const DISCOVER: u8 = 1;
const OFFER: u8 = 2;
const REQUEST: u8 = 3;
const ACK: u8 = 5;
const NAK: u8 = 6;

/// The program that asks. Each has its own options and client id, as on real machines.
#[derive(Clone, Copy, Debug)]
pub enum Software {
    Bmc,
    Rom(Firmware, Uuid),
    Ipxe(Firmware, Uuid),
    Os,
}

#[derive(Clone, Debug)]
pub struct Client {
    pub mac: Mac,
    pub software: Software,
    pub relay: Ipv4Addr,
    /// The switch port, at most 100 bytes.
    pub circuit: String,
    pub server: SocketAddrV4,
    pub reach: Reach,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub address: Ipv4Addr,
    pub next_server: Ipv4Addr,
    /// From the `file` field alone: some ROMs ignore option 67.
    pub file: String,
    pub renew_after: Duration,
    pub duration: Duration,
}

struct Answer {
    kind: u8,
    server_id: Vec<u8>,
    lease: Lease,
}

impl Client {
    /// Gives up if no lease is granted within `patience`.
    pub async fn acquire(&self, patience: Duration) -> Result<Lease> {
        let socket = self.socket().await?;
        let deadline = Instant::now() + patience;
        loop {
            let xid = rand::random();
            let pause = Instant::now() + RETRANSMIT_AFTER;
            let discover = self.encode(xid, Ipv4Addr::UNSPECIFIED, &[(53, &[DISCOVER])]);
            if let Some(offer) = self.ask(&socket, &discover, &[OFFER], deadline).await? {
                self.reach.check(offer.lease.address).context("the offered address")?;
                let options: [(u8, &[u8]); 3] =
                    [(53, &[REQUEST]), (50, &offer.lease.address.octets()), (54, &offer.server_id)];
                let request = self.encode(xid, Ipv4Addr::UNSPECIFIED, &options);
                let soon = Instant::now() + 4 * RETRANSMIT_AFTER;
                match self.ask(&socket, &request, &[ACK, NAK], soon).await? {
                    Some(ack) if ack.kind == ACK && ack.lease.address == offer.lease.address => {
                        return Ok(ack.lease);
                    }
                    _ => tokio::time::sleep_until(pause).await,
                }
            }
            if Instant::now() >= deadline {
                bail!("no DHCP lease from {} within {} s", self.server, patience.as_secs());
            }
        }
    }

    /// `None` if the server refuses. This goes through the relay, as in rebinding, because the answer
    /// to a direct request would go to port 68.
    pub async fn renew(&self, address: Ipv4Addr, patience: Duration) -> Result<Option<Lease>> {
        let request = self.encode(rand::random(), address, &[(53, &[REQUEST])]);
        let answer =
            self.ask(&self.socket().await?, &request, &[ACK, NAK], Instant::now() + patience).await?;
        let answer = answer.with_context(|| format!("no answer from {} to a renewal", self.server))?;
        Ok((answer.kind == ACK && answer.lease.address == address).then_some(answer.lease))
    }

    async fn socket(&self) -> Result<UdpSocket> {
        UdpSocket::bind((self.relay, 0))
            .await
            .with_context(|| format!("cannot bind the relay {}", self.relay))
    }

    /// Repeats `packet` until an answer of one of `kinds` arrives.
    async fn ask(
        &self,
        socket: &UdpSocket,
        packet: &[u8],
        kinds: &[u8],
        until: Instant,
    ) -> Result<Option<Answer>> {
        let mut buffer = vec![0; 1500];
        loop {
            socket.send_to(packet, self.server).await.context("cannot send to the DHCP server")?;
            let again = Instant::now() + RETRANSMIT_AFTER;
            while let Ok(received) = timeout_at(again, socket.recv(&mut buffer)).await {
                let answer = decode(&buffer[..received?], packet);
                if let Some(answer) = answer.filter(|answer| kinds.contains(&answer.kind)) {
                    return Ok(Some(answer));
                }
            }
            if again >= until {
                return Ok(None);
            }
        }
    }

    fn encode(&self, xid: u32, own_address: Ipv4Addr, options: &[(u8, &[u8])]) -> Vec<u8> {
        let mut packet = vec![0; 236];
        // A request, on Ethernet, one hop away.
        packet[..4].copy_from_slice(&[1, 1, 6, 1]);
        packet[4..8].copy_from_slice(&xid.to_be_bytes());
        packet[12..16].copy_from_slice(&own_address.octets());
        packet[24..28].copy_from_slice(&self.relay.octets());
        packet[28..34].copy_from_slice(&self.mac.0);
        packet.extend(COOKIE);
        let mut put = |code: u8, value: &[u8]| packet.extend([&[code, value.len() as u8], value].concat());
        options.iter().for_each(|(code, value)| put(*code, value));
        put(55, &[1, 3, 6, 12, 15, 43, 51, 54, 58, 59, 60, 66, 67, 97]);
        if let Software::Rom(firmware, uuid) | Software::Ipxe(firmware, uuid) = self.software {
            let architecture: u16 = if firmware == Firmware::Uefi { 7 } else { 0 };
            put(60, format!("PXEClient:Arch:{architecture:05}:UNDI:003001").as_bytes());
            put(93, &architecture.to_be_bytes());
            put(94, &[1, 3, 1]);
            put(97, &[&[0][..], &uuid.to_bytes_le()].concat());
        }
        match self.software {
            Software::Rom(..) => {}
            Software::Bmc => put(61, &[&[1][..], &self.mac.0].concat()),
            Software::Ipxe(firmware, _) => {
                put(61, &[&[1][..], &self.mac.0].concat());
                put(77, b"iPXE");
                // iPXE's feature flags: HTTP, TFTP, and kernels as EFI programs or bzImages.
                put(175, &[19, 1, 1, 21, 1, 1, if firmware == Firmware::Uefi { 36 } else { 24 }, 1, 1]);
            }
            // An IAID and a link-layer DUID (RFC 4361).
            Software::Os => put(61, &[&[255, 0, 0, 0, 1, 0, 3, 0, 1][..], &self.mac.0].concat()),
        }
        // Sub-option 19 (RFC 8357) asks for the answer at the port that this came from.
        put(82, &[&[1, self.circuit.len() as u8], self.circuit.as_bytes(), &[19, 0]].concat());
        packet.push(255);
        packet.resize(packet.len().max(300), 0);
        packet
    }
}

/// `None` unless `packet` is a well-formed answer to `request`.
fn decode(packet: &[u8], request: &[u8]) -> Option<Answer> {
    let (header, mut rest) = packet.split_at_checked(240)?;
    let echoed = [4..8, 24..34].into_iter().all(|field| header[field.clone()] == request[field]);
    if header[0] != 2 || !echoed || header[236..] != COOKIE {
        return None;
    }
    let mut options = BTreeMap::<u8, Vec<u8>>::new();
    loop {
        rest = match rest {
            [255, ..] => break,
            [0, rest @ ..] => rest,
            [code, length, rest @ ..] => {
                let (value, rest) = rest.split_at_checked(usize::from(*length))?;
                options.entry(*code).or_default().extend(value);
                rest
            }
            _ => return None,
        };
    }
    // A relay needs its option back to find the client's port (RFC 3046, 2.2).
    options.get(&82)?;
    let address = |at: usize| Ipv4Addr::from(std::array::from_fn::<u8, 4, _>(|i| header[at + i]));
    let seconds = |code: u8| {
        let bytes = options.get(&code)?.as_slice().try_into().ok()?;
        Some(Duration::from_secs(u32::from_be_bytes(bytes).into()))
    };
    let kind = *options.get(&53)?.first()?;
    let duration = if kind == NAK { Duration::ZERO } else { seconds(51)? };
    let lease = Lease {
        address: address(16),
        next_server: address(20),
        file: String::from_utf8_lossy(header[108..236].split(|byte| *byte == 0).next()?).into_owned(),
        renew_after: seconds(58).unwrap_or(duration / 2),
        duration,
    };
    Some(Answer { kind, server_id: options.remove(&54).filter(|id| id.len() == 4)?, lease })
}
