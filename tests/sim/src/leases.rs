//! Keeps the leases of BMCs that use DHCP, with one timer for all of them.

use std::{collections::BTreeMap, net::Ipv4Addr, sync::Arc, time::Duration};

use tokio::{task::JoinSet, time::Instant};

use crate::{bmc, net::dhcp::Software, node::Node};

const PATIENCE: Duration = Duration::from_secs(4);
const PAUSE: Duration = Duration::from_millis(500);
/// Each has a socket. More at once would overflow the server's receive buffer.
const MAX_EXCHANGES: usize = 128;

#[derive(Clone, Copy)]
struct Held {
    address: Ipv4Addr,
    expires: Instant,
}

pub async fn keep(nodes: Vec<Arc<Node>>) {
    let start = Instant::now();
    let mut due: BTreeMap<(Instant, usize), Option<Held>> =
        (0..nodes.len()).map(|i| ((start, i), None)).collect();
    let mut exchanges = JoinSet::new();
    loop {
        let next = due.keys().next().map(|(time, _)| *time).filter(|_| exchanges.len() < MAX_EXCHANGES);
        // Both arms are cancel safe.
        tokio::select! {
            () = tokio::time::sleep_until(next.unwrap_or(start)), if next.is_some() => {
                if let Some(((_, i), held)) = due.pop_first() {
                    let node = nodes[i].clone();
                    exchanges.spawn(async move { (i, refresh(&node, held).await) });
                }
            }
            Some(Ok((i, (held, wait)))) = exchanges.join_next() => {
                due.insert((Instant::now() + wait.max(PAUSE), i), held);
            }
            else => return,
        }
    }
}

/// Returns the lease that the BMC now holds, and how long to leave it alone.
async fn refresh(node: &Arc<Node>, held: Option<Held>) -> (Option<Held>, Duration) {
    let (mac, unreachable) = node.read(|server| (server.identity.bmc_mac, !server.is_reachable()));
    let client = node.dhcp_client(mac, Software::Bmc);
    let answer = match held {
        _ if unreachable => Err(anyhow::anyhow!("the BMC is unreachable")),
        Some(held) => client.renew(held.address, PATIENCE).await,
        None => client.acquire(PATIENCE).await.map(Some),
    };
    let now = Instant::now();
    let (held, wait) = match answer {
        Ok(Some(lease)) => {
            (Some(Held { address: lease.address, expires: now + lease.duration }), lease.renew_after)
        }
        Ok(None) => (None, PAUSE),
        Err(error) => {
            tracing::debug!(server = node.name(), "BMC DHCP: {error:#}");
            (held.filter(|held| held.expires > now), PAUSE)
        }
    };
    node.update(|server| server.bmc_address = held.map(|held| held.address));
    match bmc::sync_port(node, false).await {
        Ok(()) => (held, wait),
        Err(error) => {
            tracing::warn!("{error:#}");
            (held, PATIENCE)
        }
    }
}
