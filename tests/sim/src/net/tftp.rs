//! A boot ROM's TFTP client.

use std::{
    net::{Ipv4Addr, SocketAddr, SocketAddrV4},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use rackwright_protocol::text::clean;
use tokio::{
    net::UdpSocket,
    time::{Instant, timeout_at},
};

use crate::config::Firmware;

const MAX_FILE_BYTES: usize = 4 << 20;
const DEFAULT_BLOCK: usize = 512;
const UEFI_BLOCK: usize = 1468;
const ATTEMPTS: u32 = 6;
const RETRANSMIT_AFTER: Duration = Duration::from_secs(1);

pub async fn fetch(from: Ipv4Addr, server: SocketAddrV4, file: &str, firmware: Firmware) -> Result<Vec<u8>> {
    if firmware == Firmware::Bios {
        return Transfer::new(from, server).await?.download(&read_request(file, &[])).await;
    }
    // UEFI asks for the size, aborts, allocates a buffer and asks again.
    let block = UEFI_BLOCK.to_string();
    let mut probe = Transfer::new(from, server).await?;
    let answer = probe.exchange(&read_request(file, &["tsize", "0", "blksize", &block]), 1).await?;
    let size = option(&answer, "tsize").context("the server did not tell the file's size")?;
    probe.send(b"\0\x05\0\x08User aborted the transfer\0").await?;
    let bytes =
        Transfer::new(from, server).await?.download(&read_request(file, &["blksize", &block])).await?;
    ensure!(bytes.len() == size, "the server announced {size} bytes and sent {}", bytes.len());
    Ok(bytes)
}

fn read_request(file: &str, options: &[&str]) -> Vec<u8> {
    let fields = [file, "octet"].into_iter().chain(options.iter().copied());
    [0, 1].into_iter().chain(fields.flat_map(|field| field.bytes().chain([0]))).collect()
}

/// A number from an option acknowledgement.
fn option(packet: &[u8], name: &str) -> Option<usize> {
    let fields: Vec<&str> = str::from_utf8(packet.strip_prefix(&[0, 6])?).ok()?.split('\0').collect();
    fields.chunks_exact(2).find(|pair| pair[0].eq_ignore_ascii_case(name))?[1].parse().ok()
}

struct Transfer {
    socket: UdpSocket,
    server: SocketAddr,
    /// The server's port for this transfer, once it has answered.
    peer: Option<SocketAddr>,
}

impl Transfer {
    async fn new(from: Ipv4Addr, server: SocketAddrV4) -> Result<Self> {
        let socket = UdpSocket::bind((from, 0)).await.with_context(|| format!("cannot bind {from}"))?;
        Ok(Self { socket, server: server.into(), peer: None })
    }

    async fn send(&self, packet: &[u8]) -> Result<()> {
        self.socket.send_to(packet, self.peer.unwrap_or(self.server)).await?;
        Ok(())
    }

    async fn download(mut self, request: &[u8]) -> Result<Vec<u8>> {
        let ack = |block: u16| [[0, 4], block.to_be_bytes()].concat();
        let mut packet = self.exchange(request, 1).await?;
        let block_size = option(&packet, "blksize").unwrap_or(DEFAULT_BLOCK);
        ensure!((8..=UEFI_BLOCK).contains(&block_size), "the server chose a block size of {block_size}");
        if packet.starts_with(&[0, 6]) {
            packet = self.exchange(&ack(0), 1).await?;
        }
        let (mut file, mut block) = (Vec::new(), 1u16);
        loop {
            let data = &packet[4..];
            file.extend_from_slice(data);
            ensure!(file.len() <= MAX_FILE_BYTES, "the file is over 4 MiB");
            if data.len() < block_size {
                self.send(&ack(block)).await?;
                return Ok(file);
            }
            packet = self.exchange(&ack(block), block.wrapping_add(1)).await?;
            block = block.wrapping_add(1);
        }
    }

    /// Repeats `packet` until data block `block` arrives, or at first an option acknowledgement.
    async fn exchange(&mut self, packet: &[u8], block: u16) -> Result<Vec<u8>> {
        let mut buffer = vec![0; 2048];
        for _ in 0..ATTEMPTS {
            self.send(packet).await?;
            let again = Instant::now() + RETRANSMIT_AFTER;
            while let Ok(received) = timeout_at(again, self.socket.recv_from(&mut buffer)).await {
                let (length, sender) = received?;
                if sender.ip() != self.server.ip() || self.peer.is_some_and(|peer| peer != sender) {
                    continue;
                }
                match &buffer[..length] {
                    [0, 5, _, code, text @ ..] => {
                        bail!("error {code}: {}", clean(&String::from_utf8_lossy(text), 100))
                    }
                    [0, 6, ..] if self.peer.is_none() => {}
                    [0, 3, high, low, ..] if [*high, *low] == block.to_be_bytes() => {}
                    _ => continue,
                }
                self.peer = Some(sender);
                buffer.truncate(length);
                return Ok(buffer);
            }
        }
        bail!("no answer from {}", self.server)
    }
}
