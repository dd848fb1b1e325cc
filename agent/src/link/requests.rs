//! The streams that the coordinator opens, for consoles, logs and timelines.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use rackwright_protocol::{
    codec::{Channel, VERSIONS},
    console::MAX_FRAME,
    message::Request,
};
use tokio::time::timeout;

use crate::{agent::Agent, console::Consoles};

/// For the coordinator to say what it wants, and to take a log.
const PATIENCE: Duration = Duration::from_secs(20);

/// Ends with the connection.
pub async fn serve(agent: Arc<Agent>, consoles: Consoles, connection: quinn::Connection) {
    while let Ok((write, read)) = connection.accept_bi().await {
        let (consoles, agent) = (consoles.clone(), agent.clone());
        // A task of its own is never cancelled, so a console settles the budget and logs out.
        tokio::spawn(async move {
            if let Err(error) = answer(&agent, &consoles, write, read).await {
                tracing::debug!("a stream of the coordinator's broke: {error:#}");
            }
        });
    }
}

async fn answer(
    agent: &Agent,
    consoles: &Consoles,
    write: quinn::SendStream,
    read: quinn::RecvStream,
) -> Result<()> {
    // Reports go first.
    write.set_priority(-1)?;
    let deserted = write.stopped();
    let mut channel = timeout(PATIENCE, Channel::negotiate(read, write, VERSIONS, MAX_FRAME)).await??;
    match timeout(PATIENCE, channel.receiver.receive()).await?? {
        Request::Console(server) => consoles.converse(agent, server, channel, deserted).await,
        Request::Timeline(server) => {
            Ok(timeout(PATIENCE, channel.sender.send(&agent.fleet.timeline.of(server))).await??)
        }
        Request::Log(server) => {
            Ok(timeout(PATIENCE, channel.sender.send(&agent.logs.get(server).await)).await??)
        }
    }
}
