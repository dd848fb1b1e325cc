//! Admits requests, and starts a [`Transfer`] for each.

use std::{
    convert::Infallible,
    io,
    net::{Ipv4Addr, SocketAddrV4},
    path::PathBuf,
    sync::Arc,
    time::Instant,
};

use tokio::task::JoinSet;
use tracing::debug;

use super::{Ended, ReadRequest, Refusal, Transfer, connection::Connection, files::Files};
use crate::{
    Boot, Client, Error, Gate, Sighting,
    udp::{Datagram, Socket},
};

/// RFC 2347.
const MAX_REQUEST: usize = 512;
const MAX_TRANSFERS: usize = 256;
const MAX_TRANSFERS_PER_HOST: usize = 8;

pub async fn serve(socket: Socket, gate: Arc<dyn Gate>, assets: PathBuf) -> Result<Infallible, Error> {
    let files = Arc::new(Files::new(assets));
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
                gate.observe(&Client::Address(host), Sighting::TftpRefused(refusal));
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
                let (files, gate) = (files.clone(), gate.clone());
                transfers.spawn(async move {
                    let outcome = send_file(local, peer, request, &files).await;
                    debug!(%peer, file = request.file, ?outcome, "TFTP transfer ended");
                    if let Some(sighting) = sighting(request.file, &outcome) {
                        gate.observe(&Client::Address(host), sighting);
                    }
                    host
                });
            }
        }
    }
}

fn sighting(file: &'static str, outcome: &io::Result<Ended>) -> Option<Sighting> {
    match outcome {
        Ok(Ended::Complete) => Some(Sighting::TftpSent(file)),
        Ok(Ended::Aborted) => None,
        Ok(Ended::TimedOut) => Some(Sighting::TftpStalled(file)),
        Err(error) => Some(match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(refusal) => Sighting::TftpRefused(*refusal),
            None => Sighting::TftpStalled(file),
        }),
    }
}

async fn send_file(
    local: Ipv4Addr,
    peer: SocketAddrV4,
    request: ReadRequest,
    files: &Files,
) -> io::Result<Ended> {
    let connection = Connection::open(local, peer).await?;
    match files.read(request.file).await {
        Some(content) => connection.run(Transfer::new(Instant::now(), &request, content)).await,
        None => connection.refuse(Refusal::NotFound).await,
    }
}
