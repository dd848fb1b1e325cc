//! The connection to the coordinator. The rest of the agent carries on without it.

mod identity;
mod reporter;
mod requests;
mod session;

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, stream::FuturesUnordered};
pub use identity::Identity;
use rackwright_certs::{COORDINATOR_NAME, JoinToken, quic};
use rackwright_protocol::{
    codec::{self, MAX_FRAME, VERSIONS},
    message::{CLOSE_REFUSED, Enrol, EnrolAnswer},
    text,
};
use tokio::time::{Instant, sleep, timeout};

use crate::{agent::Agent, config::Coordinators, console::Consoles};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(10);
/// For a handshake with one address; a few round trips on the worst of uplinks.
const DIAL_TIMEOUT: Duration = Duration::from_secs(5);
const HEAD_START: Duration = Duration::from_millis(300);
const MAX_ADDRESSES: usize = 16;

type Channel = codec::Channel<quinn::RecvStream, quinn::SendStream>;

enum Failure {
    /// Worth another connection.
    Link(anyhow::Error),
    /// The agent cannot go on.
    Fatal(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Link(error.into())
    }
}

/// Returns only if the agent cannot go on.
pub async fn run(agent: &Arc<Agent>, mut identity: Identity) -> Result<()> {
    let consoles = Consoles::default();
    let mut token = agent.config.token()?.filter(|token| !identity.enrolled_with(token));
    let mut pause = FIRST_RETRY;
    loop {
        let began = Instant::now();
        let result = match &token {
            Some(unused) => enrol(agent, &mut identity, unused).await.map(|()| token = None),
            None => converse(agent, &mut identity, &consoles).await,
        };
        if agent.linked.swap(false, Ordering::Relaxed) {
            agent.link_error.send_replace(String::new());
        }
        match result {
            Ok(()) => continue,
            Err(Failure::Fatal(error)) => return Err(error),
            Err(Failure::Link(error)) => {
                let error = text::clean(&format!("{error:#}"), 500);
                if agent.link_error.send_replace(error.clone()) != error {
                    tracing::warn!("no link to the coordinator at {}: {error}", agent.config.coordinator);
                }
            }
        }
        pause = if began.elapsed() > LAST_RETRY { FIRST_RETRY } else { (pause * 2).min(LAST_RETRY) };
        sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
    }
}

async fn enrol(agent: &Agent, identity: &mut Identity, token: &JoinToken) -> Result<(), Failure> {
    let (connection, mut channel) =
        dial(&agent.config.coordinator, quic::enrolling(token.authority)?).await?;
    let signing_request = identity.key()?.signing_request()?;
    channel
        .sender
        .send(&Enrol { rack: token.rack.clone(), secret: token.secret.clone(), signing_request })
        .await?;
    let answer: EnrolAnswer = channel.receiver.receive().await?;
    connection.close(0u8.into(), b"");
    match answer.map_err(|why| format!("enrolment refused: {}", text::clean(&why, 300))) {
        Ok(issued) => {
            tracing::info!(rack = token.rack, "enrolled");
            identity.certify(&agent.store, issued, Some(token)).await.map_err(Failure::Fatal)
        }
        Err(why) if identity.issued.is_some() => {
            tracing::warn!("{why}; going on with the stored certificate");
            Ok(())
        }
        Err(why) => Err(Failure::Fatal(anyhow!(why))),
    }
}

async fn converse(agent: &Arc<Agent>, identity: &mut Identity, consoles: &Consoles) -> Result<(), Failure> {
    let issued = identity.issued.as_ref().context("the agent is not enrolled").map_err(Failure::Fatal)?;
    let (connection, channel) =
        dial(&agent.config.coordinator, quic::enrolled(&identity.key()?, issued)?).await?;
    tokio::spawn(requests::serve(agent.clone(), consoles.clone(), connection.clone()));
    agent.cache.set_uplink(Some(connection.clone()));
    let result = session::run(agent, identity, channel).await;
    agent.cache.set_uplink(None);
    let reason = connection.close_reason();
    // Consoles and downloads would keep it open.
    connection.close(0u8.into(), b"");
    match (result, reason) {
        (Err(Failure::Link(_)), Some(quinn::ConnectionError::ApplicationClosed(close)))
            if close.error_code == CLOSE_REFUSED.into() =>
        {
            agent.dismiss().await.map_err(Failure::Fatal)?;
            Err(anyhow!(
                "refused, so this agent has stopped acting: {}",
                String::from_utf8_lossy(&close.reason)
            )
            .into())
        }
        (result, _) => result,
    }
}

/// Tries every address, each a moment after the one before. Only the leader answers.
async fn dial(
    coordinators: &Coordinators,
    config: quinn::ClientConfig,
) -> Result<(quinn::Connection, Channel)> {
    let config = &config;
    let by_name = coordinators.0.iter().zip(0..).map(|(name, place)| async move {
        sleep(HEAD_START * place).await;
        let addresses = tokio::net::lookup_host(name).await.context("cannot resolve its name")?;
        let attempts = addresses.take(MAX_ADDRESSES).zip(0..).map(|(address, place)| async move {
            sleep(HEAD_START * place).await;
            let silent = |_| anyhow!("no answer; check that it runs and that UDP reaches it");
            timeout(DIAL_TIMEOUT, dial_address(address, config.clone())).await.map_err(silent)?
        });
        first_success(attempts.collect()).await
    });
    let named = by_name.zip(&coordinators.0).map(|(attempt, name)| async move { (name, attempt.await) });
    let (mut attempts, mut failures) = (named.collect::<FuturesUnordered<_>>(), Vec::new());
    while let Some((name, result)) = attempts.next().await {
        match result {
            Ok(link) => return Ok(link),
            Err(error) if coordinators.0.len() == 1 => return Err(error),
            Err(error) => failures.push(format!("{name}: {error:#}")),
        }
    }
    Err(anyhow!(failures.join("; ")))
}

/// Or else the first failure, since that of a silent standby comes last and says least.
async fn first_success<T>(mut attempts: FuturesUnordered<impl Future<Output = Result<T>>>) -> Result<T> {
    let mut failure = None;
    while let Some(result) = attempts.next().await {
        match result {
            Ok(value) => return Ok(value),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    Err(failure.unwrap_or_else(|| anyhow!("its name has no address")))
}

async fn dial_address(
    address: SocketAddr,
    config: quinn::ClientConfig,
) -> Result<(quinn::Connection, Channel)> {
    let local = match address.ip() {
        IpAddr::V4(ip) => if ip.is_loopback() { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED }.into(),
        IpAddr::V6(ip) => if ip.is_loopback() { Ipv6Addr::LOCALHOST } else { Ipv6Addr::UNSPECIFIED }.into(),
    };
    let endpoint = quinn::Endpoint::client(SocketAddr::new(local, 0))?;
    let connection = endpoint.connect_with(config, address, COORDINATOR_NAME)?.await?;
    let (write, read) = connection.open_bi().await?;
    Ok((connection, Channel::negotiate(read, write, VERSIONS, MAX_FRAME).await?))
}
