//! The QUIC endpoint that agents dial.

mod admission;
mod fetch;
pub mod logs;
mod session;
pub mod timeline;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Context as _, Result, anyhow, bail};
pub use fetch::sent_bytes;
use nix::sys::socket::{setsockopt, sockopt};
use rackwright_certs::quic;
use rackwright_protocol::{
    bmc::Fingerprint,
    codec::{self, MAX_ENROL_FRAME, MAX_FRAME, VERSIONS},
    message::Request,
    now,
    plan::{Plan, Stamp},
    text,
};
use serde::de::DeserializeOwned;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, watch},
    time::timeout,
};

use crate::context::Context;

/// Connections that have not yet shown who they are.
const MAX_STRANGERS: usize = 512;
/// All racks share the socket. With the usual 208 KiB, a busy moment drops their keep-alives, and links time out.
const RECEIVE_BUFFER: usize = 4 << 20;
/// For the handshake, and then for an enrolment or an agent's first Report.
const INTRODUCTION: Duration = Duration::from_secs(20);
/// For an agent to answer a request.
const PATIENCE: Duration = Duration::from_secs(10);

pub type Channel = codec::Channel<quinn::RecvStream, quinn::SendStream>;
type Delivery = Option<(Stamp, Arc<Plan>)>;

/// The open connections, by rack.
#[derive(Default)]
pub struct Links(Mutex<HashMap<String, Link>>);

struct Link {
    session: u64,
    connection: quinn::Connection,
    plan: watch::Sender<Delivery>,
}

impl Links {
    /// Sends a Plan, unless it has been sent or the agent has connected anew since it was compiled.
    pub fn deliver(&self, rack: &str, session: u64, stamp: Stamp, plan: Plan) {
        let links = self.0.lock().expect("panics abort");
        if let Some(link) = links.get(rack).filter(|link| link.session == session)
            && link.plan.borrow().as_ref().is_none_or(|(sent, _)| *sent != stamp)
        {
            link.plan.send_replace(Some((stamp, plan.into())));
        }
    }

    /// Whether a connected rack may fetch this package.
    pub fn is_planned(&self, sha256: Fingerprint) -> bool {
        self.0.lock().expect("panics abort").values().any(|link| fetch::names(&link.plan.borrow(), sha256))
    }

    /// For streams beside the one of Plans and Reports.
    pub fn connection(&self, rack: &str) -> Option<quinn::Connection> {
        self.0.lock().expect("panics abort").get(rack).map(|link| link.connection.clone())
    }

    /// Makes the agent dial again, and so face admission again.
    pub fn hang_up(&self, rack: &str, session: u64) {
        if let Some(link) =
            self.0.lock().expect("panics abort").get(rack).filter(|link| link.session == session)
        {
            link.connection.close(0u8.into(), b"the rack's enrolment has changed");
        }
    }
}

/// Asks a rack's agent, on a stream of its own, for an answer of at most `limit` bytes.
async fn request<T: DeserializeOwned>(
    context: &Context,
    rack: &str,
    what: Request,
    limit: usize,
) -> Result<T> {
    let connection = context.links.connection(rack).context("it is not connected")?;
    let exchange = async {
        let (write, read) = connection.open_bi().await?;
        // Plans go first.
        write.set_priority(-1)?;
        let mut agent = Channel::negotiate(read, write, VERSIONS, limit).await?;
        agent.sender.send(&what).await?;
        Ok(agent.receiver.receive().await?)
    };
    timeout(PATIENCE, exchange).await.context("it does not answer")?
}

pub fn bind(context: &Context) -> Result<quinn::Endpoint> {
    let config = quic::coordinator(&context.authority, context.authority.issue_server(&[], now())?)?;
    let address = context.options.agent_listen;
    let listen = || {
        let socket = std::net::UdpSocket::bind(address)?;
        setsockopt(&socket, sockopt::RcvBuf, &RECEIVE_BUFFER)?;
        quinn::Endpoint::new(Default::default(), Some(config), socket, Arc::new(quinn::TokioRuntime))
    };
    listen().with_context(|| {
        format!("cannot listen for agents on UDP {address}; choose another with --agent-listen")
    })
}

pub async fn serve(context: &Arc<Context>, endpoint: &quinn::Endpoint) -> Result<()> {
    let strangers = Arc::new(Semaphore::new(MAX_STRANGERS));
    while let Some(incoming) = endpoint.accept().await {
        // A forged source address must not get to hold one of the places.
        if !incoming.remote_address_validated() && strangers.available_permits() < MAX_STRANGERS / 2 {
            let _ = incoming.retry();
        } else if let Ok(permit) = strangers.clone().try_acquire_owned() {
            let (context, peer) = (context.clone(), incoming.remote_address());
            tokio::spawn(async move {
                if let Err(error) = receive(&context, incoming, permit).await {
                    tracing::warn!(%peer, "refused an agent: {}", text::clean(&format!("{error:#}"), 500));
                }
            });
        }
    }
    bail!("the agents' endpoint closed")
}

/// Tells the agents, so that they need not wait for a time-out to dial again.
pub async fn shut_down(endpoint: &quinn::Endpoint) {
    endpoint.close(0u8.into(), b"the coordinator is stopping");
    let _ = timeout(Duration::from_millis(500), endpoint.wait_idle()).await;
}

async fn receive(context: &Context, incoming: quinn::Incoming, stranger: OwnedSemaphorePermit) -> Result<()> {
    let introduction = async {
        let connection = incoming.await.context("the TLS handshake failed")?;
        let certificate = quic::peer(&connection).transpose()?;
        let limit = if certificate.is_some() { MAX_FRAME } else { MAX_ENROL_FRAME };
        let (write, read) = connection.accept_bi().await?;
        let mut channel = match Channel::negotiate(read, write, VERSIONS, limit).await {
            Ok(channel) => channel,
            Err(error) => {
                connection.close(0u8.into(), error.to_string().as_bytes());
                return Err(error.into());
            }
        };
        let Some(certificate) = certificate else {
            return admission::enrol(context, &connection, channel).await.map(|()| None);
        };
        let agent = admission::admit(context, &connection, &mut channel, certificate).await?;
        Ok(Some((connection, channel, agent)))
    };
    let admitted = timeout(INTRODUCTION, introduction)
        .await
        .map_err(|_| anyhow!("it did not introduce itself in time"))??;
    drop(stranger);
    if let Some((connection, channel, agent)) = admitted {
        session::run(context, connection, channel, agent).await;
    }
    Ok(())
}
