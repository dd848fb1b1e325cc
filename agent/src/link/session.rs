//! One connection's conversation.

use std::{collections::BTreeMap, sync::atomic::Ordering, time::Duration};

use anyhow::Context;
use futures::FutureExt;
use rackwright_certs::AgentCertificate;
use rackwright_protocol::{
    UnixTime,
    codec::{Receiver, Sender},
    local::Machine,
    message::{Hello, ToAgent, ToCoordinator},
    now,
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

use super::{Channel, Failure, Identity, reporter::Reporter};
use crate::agent::Agent;

/// Changes that come this close together share a Report.
const COALESCE: Duration = Duration::from_millis(20);
/// Sensor readings are sent no more often, since each message wakes both ends.
const READINGS_EVERY: Duration = Duration::from_secs(10);
/// The least time between two requests for a certificate, whatever the clocks say.
const RENEW_PAUSE: u64 = 2;
/// The clock may be set meanwhile, so long waits are taken in steps.
const LONGEST_WAIT: u64 = 3600;

pub async fn run(agent: &Agent, identity: &mut Identity, channel: Channel) -> Result<(), Failure> {
    let signing_request = identity.key()?.signing_request()?;
    let renew_at = watch::Sender::new(renewal_time(identity)?);
    let speaking = async {
        // Listening notices a broken link too, and ends where it is safe to.
        if let Err(error) = speak(agent, channel.sender, signing_request, renew_at.subscribe()).await {
            tracing::warn!("cannot send to the coordinator: {error:#}");
        }
        std::future::pending().await
    };
    tokio::select! {
        result = listen(agent, identity, channel.receiver, &renew_at) => result,
        never = speaking => never,
    }
}

fn renewal_time(identity: &Identity) -> anyhow::Result<UnixTime> {
    let issued = identity.issued.as_ref().context("the agent is not enrolled")?;
    Ok(AgentCertificate::parse(&issued.certificate)?.renew_at())
}

async fn listen(
    agent: &Agent,
    identity: &mut Identity,
    mut receiver: Receiver<quinn::RecvStream>,
    renew_at: &watch::Sender<UnixTime>,
) -> Result<(), Failure> {
    loop {
        match receiver.receive().await? {
            ToAgent::Plan { stamp, plan } => {
                agent.check(&stamp, &plan)?;
                agent.accept(stamp, plan).await.map_err(Failure::Fatal)?;
                mark_linked(agent);
                tracing::debug!(generation = stamp.generation, "accepted a Plan");
            }
            ToAgent::PlanUnchanged => {
                agent.reinstate().await.map_err(Failure::Fatal)?;
                mark_linked(agent);
            }
            ToAgent::EventsReceived(sequence) => agent.outbox.acknowledge(sequence),
            ToAgent::Renewed(issued) => {
                AgentCertificate::parse(&issued.certificate)?;
                identity.certify(&agent.store, issued, None).await.map_err(Failure::Fatal)?;
                renew_at.send_replace(renewal_time(identity)?);
                tracing::info!("renewed the certificate");
            }
        }
    }
}

fn mark_linked(agent: &Agent) {
    if !agent.linked.swap(true, Ordering::Relaxed) {
        tracing::info!("linked to the coordinator");
        // Takeovers wait for this.
        agent.fleet.records().iter().for_each(|record| agent.fleet.wake(record.id));
    }
}

async fn speak(
    agent: &Agent,
    mut sender: Sender<quinn::SendStream>,
    signing_request: Vec<u8>,
    mut renew_at: watch::Receiver<UnixTime>,
) -> anyhow::Result<()> {
    let machine = Machine::read("/sys".as_ref());
    let hello = Hello { version: env!("CARGO_PKG_VERSION").into(), store: agent.store_id, machine };
    sender.send(&ToCoordinator::Hello(hello)).await?;

    let (mut fleet, mut notes, mut outbox) =
        (agent.fleet.subscribe(), agent.notes.subscribe(), agent.outbox.subscribe());
    let (mut readings, mut next_readings) = (agent.readings.subscribe(), Instant::now());
    let (mut reporter, mut last_event, mut next_request) = (Reporter::default(), 0, 0);
    // Readings and events alone change no Report.
    let mut is_stale = true;
    loop {
        if std::mem::take(&mut is_stale) || fleet.has_changed()? || notes.has_changed()? {
            fleet.mark_unchanged();
            // The notes first: the Plan read after them is at least as new as their stamp.
            let rack_notes = notes.borrow_and_update().clone();
            if let Some(report) = reporter.next(&rack_notes, &agent.plan(), &agent.fleet.records()) {
                sender.send(&ToCoordinator::Report(report)).await?;
            }
        }
        let (lost, events) = outbox.borrow_and_update().after(last_event);
        if let Some(last) = events.last() {
            last_event = last.sequence;
            sender.send(&ToCoordinator::Events { lost, events }).await?;
        }
        let mut taken = BTreeMap::new();
        readings.mark_unchanged();
        agent.readings.send_if_modified(|unsent| {
            std::mem::swap(unsent, &mut taken);
            false
        });
        if !taken.is_empty() {
            sender.send(&ToCoordinator::Readings(taken.into_iter().collect())).await?;
            next_readings = Instant::now() + READINGS_EVERY;
        }
        let due = next_request.max(*renew_at.borrow_and_update());
        if now() >= due {
            // A clock that is far ahead makes every certificate look due; do not ask without end.
            next_request = now() + RENEW_PAUSE.max((now() - *renew_at.borrow()).min(LONGEST_WAIT));
            sender.send(&ToCoordinator::Renew { signing_request: signing_request.clone() }).await?;
            continue;
        }
        tokio::select! {
            _ = fleet.changed() => is_stale = true,
            _ = notes.changed() => is_stale = true,
            _ = outbox.changed() => {}
            _ = sleep_until(next_readings).then(|()| readings.changed()) => {}
            _ = renew_at.changed() => {}
            () = sleep(Duration::from_secs(due.saturating_sub(now()).min(LONGEST_WAIT))) => {}
        }
        sleep(COALESCE).await;
    }
}
