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
mod mishaps;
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
use tokio::{net::UdpSocket, time::sleep_until};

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
    // Made before the first look, and again before each later one, so that no change slips between.
    let mut changed = std::pin::pin!(node.changed.notified());
    loop {
        let deadline = service.deadline();
        // Every arm is cancel safe.
        let received = tokio::select! {
            received = socket.recv_from(&mut buffer) => Some(received),
            () = sleep_until(deadline.unwrap_or_else(Instant::now).into()), if deadline.is_some() => None,
            () = &mut changed => {
                changed.set(node.changed.notified());
                None
            }
        };
        let now = Instant::now();
        let reply = match received {
            // The port closes a moment after the BMC becomes unreachable, and must not answer meanwhile.
            Some(Ok((length, peer))) => node.update(|server| {
                let reply =
                    server.is_reachable().then(|| service.handle(server, peer, &buffer[..length], now));
                Some((peer, reply??))
            }),
            Some(Err(error)) => {
                tracing::warn!(server = node.name(), %error, "cannot receive IPMI");
                None
            }
            None => {
                node.update(|server| service.handle_timeout(server, now));
                None
            }
        };
        for (peer, reply) in reply.into_iter().chain(std::iter::from_fn(|| service.poll_transmit(now))) {
            let _client_retries = socket.send_to(&reply, peer).await;
        }
    }
}
