//! Runs each [`Transfer`] on a socket of its own.

use std::{
    convert::Infallible,
    io,
    net::{Ipv4Addr, SocketAddrV4},
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use tokio::{net::UdpSocket, task::JoinSet, time::timeout_at};
use tracing::{debug, warn};

use super::{Ended, ReadRequest, Refusal, Transfer};
use crate::{
    Boot, Client, Error, Gate,
    udp::{Datagram, Socket},
};

/// RFC 2347.
const MAX_REQUEST: usize = 512;
const MAX_TRANSFERS: usize = 256;
const MAX_TRANSFERS_PER_HOST: usize = 8;
/// Each transfer holds its file in memory, which also keeps it whole while the assets are rebuilt.
const MAX_FILE: u64 = 4 << 20;

pub async fn serve(socket: Socket, gate: Arc<dyn Gate>, assets: PathBuf) -> Result<Infallible, Error> {
    let mut transfers = JoinSet::new();
    // One entry for each transfer.
    let mut hosts: Vec<Ipv4Addr> = Vec::new();
    let mut buffer = [0; MAX_REQUEST];
    loop {
        // Both arms are cancel-safe.
        let datagram = tokio::select! {
            biased;
            Some(finished) = transfers.join_next() => {
                let host = finished?;
                if let Some(index) = hosts.iter().position(|other| *other == host) {
                    hosts.swap_remove(index);
                }
                continue;
            }
            received = socket.receive(&mut buffer) => {
                received.map_err(|source| Error::Receive { service: "TFTP", source })?
            }
        };
        let Datagram { length, source: peer, local: Some(local), .. } = datagram else { continue };
        let Some(request) = ReadRequest::parse(&buffer[..length]) else { continue };
        let host = *peer.ip();
        let admitted = gate.admit(&Client::Address(host)).is_some_and(|host| host.boot != Boot::Nothing);
        let running = || hosts.iter().filter(|other| **other == host).count();
        match if admitted { request } else { Err(Refusal::NotAdmitted) } {
            Err(refusal) => {
                debug!(%peer, %refusal, "TFTP request refused");
                if let Err(error) = socket.send(&refusal.to_packet(), local, peer, None) {
                    debug!(%peer, %error, "cannot send a TFTP error");
                }
            }
            // An error would end the boot. After silence the client asks again.
            Ok(_) if hosts.len() >= MAX_TRANSFERS || running() >= MAX_TRANSFERS_PER_HOST => {
                debug!(%peer, "TFTP request dropped: too many transfers");
            }
            Ok(request) => {
                hosts.push(host);
                let path = assets.join(request.file);
                transfers.spawn(async move {
                    let outcome = send_file(local, peer, request, &path).await;
                    debug!(%peer, file = request.file, ?outcome, "TFTP transfer ended");
                    host
                });
            }
        }
    }
}

async fn send_file(
    local: Ipv4Addr,
    peer: SocketAddrV4,
    request: ReadRequest,
    path: &Path,
) -> io::Result<Ended> {
    let socket = UdpSocket::bind((local, 0)).await?;
    socket.connect(peer).await?;
    let content = match read(path).await {
        Ok(content) => content,
        Err(error) => {
            warn!(path = %path.display(), %error, "cannot read iPXE; run `lcmctl boot-assets build`");
            socket.send(&Refusal::NotFound.to_packet()).await?;
            return Err(error);
        }
    };

    let mut transfer = Transfer::new(Instant::now(), &request, content);
    let mut outgoing = Vec::new();
    // Only the opcode and the block number matter.
    let mut incoming = [0; 4];
    loop {
        while transfer.poll_transmit(&mut outgoing) {
            socket.send(&outgoing).await?;
        }
        let received = timeout_at(transfer.deadline().into(), socket.recv(&mut incoming)).await;
        let now = Instant::now();
        let ended = match received {
            Ok(length) => transfer.handle_packet(now, &incoming[..length?]),
            Err(_) => None,
        };
        // Also after a packet, so that a stream of junk cannot hold the deadline off.
        if let Some(ended) = ended.or_else(|| transfer.handle_timeout(now)) {
            return Ok(ended);
        }
    }
}

async fn read(path: &Path) -> io::Result<Vec<u8>> {
    if tokio::fs::metadata(path).await?.len() > MAX_FILE {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE >> 20)));
    }
    tokio::fs::read(path).await
}
