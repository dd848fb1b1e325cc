//! The records of all BMCs. An update is on disk before anybody can see it.

use std::{
    collections::BTreeMap,
    sync::{Arc, RwLock},
};

use anyhow::{Context, Result};
use rackwright_protocol::{BmcId, ServerId, now, timeline::Source};
use tokio::sync::{Mutex, MutexGuard, Notify, watch};

use crate::{
    clock,
    record::{BmcRecord, ServerRecord},
    store::Store,
    timeline::Timeline,
};

const PREFIX: &str = "bmc/";

pub struct Fleet {
    store: Arc<Store>,
    entries: RwLock<BTreeMap<BmcId, Arc<Entry>>>,
    admission: Mutex<()>,
    changed: watch::Sender<()>,
    /// Tells of each new record.
    pub added: Notify,
    pub timeline: Timeline,
}

pub struct Entry {
    record: RwLock<Arc<BmcRecord>>,
    writing: Mutex<()>,
    /// Tells the BMC's worker that somebody else has changed its record.
    pub wake: Notify,
}

impl Entry {
    fn new(record: BmcRecord) -> Arc<Self> {
        Arc::new(Self { record: RwLock::new(record.into()), writing: Mutex::new(()), wake: Notify::new() })
    }

    pub fn record(&self) -> Arc<BmcRecord> {
        self.record.read().expect("panics abort").clone()
    }
}

impl Fleet {
    pub fn load(store: Arc<Store>) -> Result<Self> {
        let records = store.list::<BmcRecord>(PREFIX)?;
        let timeline = Timeline::default();
        for record in &records {
            timeline.step(record.id, Source::Agent, "the agent started, and has no timeline from before");
        }
        let entries = records.into_iter().map(|record| (record.id, Entry::new(record))).collect();
        Ok(Self {
            store,
            entries: RwLock::new(entries),
            admission: Mutex::new(()),
            changed: watch::Sender::new(()),
            added: Notify::new(),
            timeline,
        })
    }

    pub fn entry(&self, id: BmcId) -> Option<Arc<Entry>> {
        self.entries.read().expect("panics abort").get(&id).cloned()
    }

    pub fn records(&self) -> Vec<Arc<BmcRecord>> {
        self.entries.read().expect("panics abort").values().map(|entry| entry.record()).collect()
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Held while deciding whether a BMC is new, so that none is added twice. Adding and removing need it.
    pub async fn admission(&self) -> Admission<'_> {
        Admission { fleet: self, _held: self.admission.lock().await }
    }

    /// Not cancel-safe: memory would fall behind the disk.
    pub async fn update<T>(&self, id: BmcId, change: impl FnOnce(&mut BmcRecord) -> T) -> Result<T> {
        self.change(id, true, change).await
    }

    /// A change that costs no sync, and that a crash may lose. It is only for what is found out again, never
    /// for an intent or a result.
    pub async fn note<T>(&self, id: BmcId, change: impl FnOnce(&mut BmcRecord) -> T) -> Result<T> {
        self.change(id, false, change).await
    }

    async fn change<T>(
        &self,
        id: BmcId,
        durable: bool,
        change: impl FnOnce(&mut BmcRecord) -> T,
    ) -> Result<T> {
        let entry = self.entry(id).with_context(|| format!("BMC {id} has no record"))?;
        let _writing = entry.writing.lock().await;
        let before = entry.record();
        let mut record = (*before).clone();
        clock::follow(&mut record, now());
        let result = change(&mut record);
        if record != *before {
            record.observed = now();
            if durable {
                self.store.put(&key(id), &record).await?;
            } else {
                self.store.defer(&key(id), Some(&record));
            }
            self.timeline.follow(&before, &record);
            *entry.record.write().expect("panics abort") = record.into();
            self.changed.send_replace(());
        }
        Ok(result)
    }

    pub async fn update_server<T>(
        &self,
        id: ServerId,
        change: impl FnOnce(&mut ServerRecord) -> T,
    ) -> Result<T> {
        let result = self.update(id.bmc, |record| record.server_mut(id.slot).map(change)).await?;
        result.with_context(|| format!("server {id} has no record"))
    }

    pub async fn note_server<T>(
        &self,
        id: ServerId,
        change: impl FnOnce(&mut ServerRecord) -> T,
    ) -> Result<T> {
        let result = self.note(id.bmc, |record| record.server_mut(id.slot).map(change)).await?;
        result.with_context(|| format!("server {id} has no record"))
    }

    pub fn wake(&self, id: BmcId) {
        if let Some(entry) = self.entry(id) {
            entry.wake.notify_one();
        }
    }
}

pub struct Admission<'a> {
    fleet: &'a Fleet,
    _held: MutexGuard<'a, ()>,
}

impl Admission<'_> {
    pub async fn add(&self, record: BmcRecord) -> Result<()> {
        let record = BmcRecord { observed: now(), ..record };
        self.fleet.store.put(&key(record.id), &record).await?;
        self.fleet.timeline.step(
            record.id,
            Source::Agent,
            &format!("began to contact the BMC at {}", record.endpoint),
        );
        self.fleet.entries.write().expect("panics abort").insert(record.id, Entry::new(record));
        self.fleet.changed.send_replace(());
        self.fleet.added.notify_one();
        Ok(())
    }

    /// Only a BMC's own worker removes it, as its last act.
    pub async fn remove(&self, id: BmcId) -> Result<()> {
        self.fleet.store.remove(&key(id)).await?;
        self.fleet.entries.write().expect("panics abort").remove(&id);
        self.fleet.timeline.forget(id);
        self.fleet.changed.send_replace(());
        Ok(())
    }
}

fn key(id: BmcId) -> String {
    format!("{PREFIX}{id}")
}
