//! The conversation with an admitted agent.

use anyhow::{Result, bail, ensure};
use kube::Resource;
use rackwright_certs::{AgentCertificate, SigningRequest};
use rackwright_protocol::{
    codec::{Receiver, Sender},
    message::{ToAgent, ToCoordinator},
    now,
    plan::Stamp,
    report::{Event, INSTALLER_LOG, Problem},
    text,
};
use tokio::sync::{mpsc, watch};

use super::{Channel, Delivery, Link, fetch, logs};
use crate::{
    cluster,
    context::Context,
    leader::Term,
    queue::Work,
    servers,
    world::{Agent, Tag},
    write::Notice,
};

/// An agent's outbox holds no more.
const MAX_EVENTS: usize = 1024;

struct Session<'a> {
    context: &'a Context,
    rack: String,
    number: u64,
    store: u64,
    answers: mpsc::Sender<ToAgent>,
}

pub async fn run(context: &Context, connection: quinn::Connection, channel: Channel, agent: Agent) {
    let (rack, number, held) = (agent.certificate.rack.clone(), agent.session, agent.rack.accepted);
    let (plan, plans) = watch::channel(None);
    let (answers, outgoing) = mpsc::channel(4);
    let (batches, events) = mpsc::channel(MAX_EVENTS);
    let session = Session { context, rack: rack.clone(), number, store: agent.hello.store, answers };
    {
        // Both under one lock, so that of two connections the same one wins in each.
        let mut links = context.links.0.lock().expect("panics abort");
        if let Some(old) =
            links.insert(rack.clone(), Link { session: number, connection: connection.clone(), plan })
        {
            old.connection.close(0u8.into(), b"the agent has connected again");
        }
        context.change(|world| {
            world.agents.insert(rack.clone(), agent);
            world.wake(Work::Rack(rack.clone()));
        });
    }
    let ended = tokio::select! {
        result = session.listen(channel.receiver, batches) => result,
        result = fetch::serve(&context.store, &rack, &connection, plans.clone()) => result,
        result = speak(&context.term, channel.sender, held, plans, outgoing) => result,
        result = session.record(events) => result,
    };
    let why = ended.err().map(|error| text::clean(&format!("{error:#}"), 300)).unwrap_or_default();
    connection.close(0u8.into(), why.as_bytes());
    tracing::info!(rack, "the agent's connection ended: {why}");
    context.links.0.lock().expect("panics abort").retain(|_, link| link.session != number);
    let _ = session.update(|agent| agent.connected = false);
}

impl Session<'_> {
    async fn listen(
        &self,
        mut receiver: Receiver<quinn::RecvStream>,
        batches: mpsc::Sender<(u64, Event)>,
    ) -> Result<()> {
        loop {
            match receiver.receive().await? {
                ToCoordinator::Report(report) => self.update(|agent| agent.absorb(report))??,
                ToCoordinator::Events { mut lost, events } => {
                    for mut event in events {
                        event.what = Problem::new(&event.what.reason, &event.what.message);
                        batches.send((std::mem::take(&mut lost), event)).await?;
                    }
                }
                ToCoordinator::Renew { signing_request } => {
                    let request = SigningRequest::parse(&signing_request)?;
                    ensure!(
                        self.update(|agent| agent.certificate.key)? == request.key(),
                        "it asked to certify another key"
                    );
                    let lifetime = self.context.options.agent_certificate_lifetime;
                    let issued = self.context.authority.issue_agent(&self.rack, &request, now(), lifetime)?;
                    let certificate = AgentCertificate::parse(&issued.certificate)?;
                    self.answers.send(ToAgent::Renewed(issued)).await?;
                    self.update(|agent| agent.certificate = certificate)?;
                }
                // They go to metrics alone, so no rack is reconciled for them.
                ToCoordinator::Readings(readings) => self.context.change(|world| {
                    if let Some(agent) =
                        world.agents.get_mut(&self.rack).filter(|agent| agent.session == self.number)
                    {
                        agent.take_readings(readings);
                    }
                }),
                ToCoordinator::Hello(_) => bail!("it said Hello twice"),
            }
        }
    }

    /// Turns the agent's events into Kubernetes Events, apart from `listen` so that no Report waits.
    async fn record(&self, mut events: mpsc::Receiver<(u64, Event)>) -> Result<()> {
        while let Some((lost, event)) = events.recv().await {
            while !self.context.world().is_synced() {
                tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            }
            let (rack, oob) = {
                let world = self.context.world();
                let mut own = world.oobs.tagged(&Tag::Rack(self.rack.clone()));
                let oob =
                    own.find(|oob| servers::Record::of(oob).is_some_and(|record| record.id == event.server));
                (world.rack(&self.rack).map(|rack| rack.object_ref(&())), oob.map(|oob| oob.object_ref(&())))
            };
            let (client, suffix) = (&self.context.client, format!("{:x}-{}", self.store, event.sequence));
            if let Some(rack) = rack.filter(|_| lost > 0) {
                let gap = Problem::new(
                    "EventsLost",
                    format!("the agent dropped {lost} events while it was cut off"),
                );
                cluster::record_event(client.clone(), rack, &suffix, &Notice::warning(gap), event.time).await;
            }
            match oob {
                Some(oob) => {
                    if event.what.reason == INSTALLER_LOG
                        && let Err(error) = logs::keep(self.context, &self.rack, event.server, &oob).await
                    {
                        let why = text::clean(&format!("{error:#}"), 300);
                        tracing::warn!(rack = self.rack, server = %event.server, "cannot keep an installer's log: {why}");
                    }
                    let notice = Notice { warning: event.warning, what: event.what };
                    cluster::record_event(client.clone(), oob, &suffix, &notice, event.time).await;
                }
                None => {
                    tracing::warn!(rack = self.rack, server = %event.server, "refused an event about a server that is not this rack's")
                }
            }
            self.answers.send(ToAgent::EventsReceived(event.sequence)).await?;
        }
        Ok(())
    }

    fn update<T>(&self, change: impl FnOnce(&mut Agent) -> T) -> Result<T> {
        self.context.change(|world| {
            world.wake(Work::Rack(self.rack.clone()));
            match world.agents.get_mut(&self.rack).filter(|agent| agent.session == self.number) {
                Some(agent) => Ok(change(agent)),
                None => bail!("it is no longer the rack's connection"),
            }
        })
    }
}

async fn speak(
    term: &Term,
    mut sender: Sender<quinn::SendStream>,
    held: Option<Stamp>,
    mut plans: watch::Receiver<Delivery>,
    mut answers: mpsc::Receiver<ToAgent>,
) -> Result<()> {
    loop {
        // Both waits are cancel-safe, and the sending is outside them.
        let message = tokio::select! {
            Some(answer) = answers.recv() => answer,
            changed = plans.changed() => {
                changed?;
                match plans.borrow_and_update().clone() {
                    Some((stamp, _)) if Some(stamp) == held => ToAgent::PlanUnchanged,
                    Some((stamp, plan)) => ToAgent::Plan { stamp, plan },
                    None => continue,
                }
            }
        };
        ensure!(term.lasts(), "this coordinator no longer leads");
        sender.send(&message).await?;
    }
}
