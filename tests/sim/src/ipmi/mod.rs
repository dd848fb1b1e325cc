//! A BMC's IPMI 2.0 service on the LAN. See `docs/simulator-ipmi.md`.
//!
//! [`service`] has no socket or clock; this file drives it.

mod channel;
mod chassis;
mod commands;
mod crypto;
mod device;
mod handshake;
mod message;
mod packet;
mod records;
mod sel;
mod sensors;
mod service;
mod session;
mod sol;
#[cfg(test)]
mod tests;
mod users;

use std::{sync::Arc, time::Instant};

use service::Service;
use tokio::{net::UdpSocket, time::timeout_at};

use crate::node::Node;

/// Well over the longest request. What is longer arrives cut short, and so is dropped.
const MAX_DATAGRAM: usize = 512;

/// Settles the service's accounts however its task ends.
struct Running {
    service: Service,
    node: Arc<Node>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.node.update(|server| self.service.stop(server));
    }
}

pub async fn serve(socket: UdpSocket, node: Arc<Node>) {
    let Running { service, node } = &mut Running { service: Service::new(rand::random()), node };
    let mut buffer = [0; MAX_DATAGRAM];
    loop {
        // Cancelling `recv_from` loses no datagram.
        let receive = socket.recv_from(&mut buffer);
        let received = match service.deadline() {
            Some(deadline) => timeout_at(deadline.into(), receive).await,
            None => Ok(receive.await),
        };
        match received {
            Ok(Ok((length, peer))) => {
                // The port closes a moment after the BMC becomes unreachable, and must not answer meanwhile.
                let reply = node.update(|server| {
                    (!server.unreachable)
                        .then(|| service.handle(server, peer, &buffer[..length], Instant::now()))?
                });
                if let Some(reply) = reply {
                    let _client_retries = socket.send_to(&reply, peer).await;
                }
            }
            Ok(Err(error)) => tracing::warn!(server = node.name(), %error, "cannot receive IPMI"),
            Err(_elapsed) => node.update(|server| service.handle_timeout(server, Instant::now())),
        }
    }
}
