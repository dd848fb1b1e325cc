//! Events that the coordinator has not acknowledged. When it is full, the oldest go.

use std::{collections::VecDeque, sync::Arc};

use anyhow::Result;
use rackwright_protocol::{
    ServerId, now,
    report::{Event, Problem},
};
use tokio::sync::watch;

use crate::store::Store;

const CAPACITY: usize = 1024;
const PREFIX: &str = "event/";
const ACKNOWLEDGED: &str = "events-acknowledged";

pub struct Outbox {
    store: Arc<Store>,
    queue: watch::Sender<Queue>,
}

pub struct Queue {
    events: VecDeque<Event>,
    acknowledged: u64,
}

impl Queue {
    /// The events after sequence number `sent`, and how many between that and them were dropped.
    pub fn after(&self, sent: u64) -> (u64, Vec<Event>) {
        let known = sent.max(self.acknowledged);
        let events: Vec<Event> = self.events.iter().filter(|event| event.sequence > known).cloned().collect();
        (events.first().map_or(0, |first| first.sequence - known - 1), events)
    }
}

impl Outbox {
    pub fn load(store: Arc<Store>) -> Result<Self> {
        let queue =
            Queue { events: store.list(PREFIX)?.into(), acknowledged: store.get(ACKNOWLEDGED)?.unwrap_or(0) };
        Ok(Self { store, queue: watch::Sender::new(queue) })
    }

    pub fn subscribe(&self) -> watch::Receiver<Queue> {
        self.queue.subscribe()
    }

    /// Logs the event and queues it. Nothing waits for the disk: an event is not worth a delay.
    pub fn push(&self, server: ServerId, warning: bool, what: Problem) {
        if warning {
            tracing::warn!(%server, reason = what.reason, "{}", what.message);
        } else {
            tracing::info!(%server, reason = what.reason, "{}", what.message);
        }
        self.queue.send_modify(|queue| {
            let sequence = queue.events.back().map_or(0, |last| last.sequence).max(queue.acknowledged) + 1;
            let event = Event { sequence, time: now(), server, warning, what };
            drop(self.store.put(&key(sequence), &event));
            queue.events.push_back(event);
            for dropped in queue.events.drain(..queue.events.len().saturating_sub(CAPACITY)) {
                drop(self.store.remove(&key(dropped.sequence)));
            }
        });
    }

    pub fn acknowledge(&self, sequence: u64) {
        self.queue.send_modify(|queue| {
            while let Some(event) = queue.events.pop_front_if(|event| event.sequence <= sequence) {
                queue.acknowledged = queue.acknowledged.max(event.sequence);
                // The coordinator knows an event that a crash makes it hear again.
                self.store.defer(ACKNOWLEDGED, Some(&queue.acknowledged));
                self.store.defer::<Event>(&key(event.sequence), None);
            }
        });
    }
}

fn key(sequence: u64) -> String {
    format!("{PREFIX}{sequence:020}")
}

#[cfg(test)]
mod tests {
    use rackwright_protocol::BmcId;

    use super::*;

    #[tokio::test]
    async fn an_overflow_is_reported_as_a_gap_and_survives_a_restart() {
        let dir = tempfile::tempdir().unwrap();
        let store = Arc::new(Store::open(dir.path()).unwrap());
        let push =
            |outbox: &Outbox| outbox.push(ServerId { bmc: BmcId(1), slot: 0 }, false, Problem::new("A", "a"));
        let outbox = Outbox::load(store.clone()).unwrap();
        push(&outbox);
        outbox.acknowledge(1);
        (0..CAPACITY + 5).for_each(|_| push(&outbox));
        store.sync().await.unwrap();

        let outbox = Outbox::load(store).unwrap();
        let (lost, events) = outbox.subscribe().borrow().after(0);
        assert_eq!((lost, events.len(), events[0].sequence), (5, CAPACITY, 7));
        outbox.acknowledge(events[CAPACITY - 1].sequence);
        push(&outbox);
        let (lost, events) = outbox.subscribe().borrow().after(0);
        assert_eq!((lost, events.len(), events[0].sequence), (0, 1, 1031));
    }
}
