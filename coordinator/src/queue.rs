//! Work to do. Each piece is queued at most once and done by one worker at a time.

use std::{
    collections::{HashSet, VecDeque},
    hash::Hash,
    sync::Mutex,
};

use tokio::sync::Notify;

use crate::world::Key;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Work {
    /// A Rack with its servers and hosts.
    Rack(String),
    Pool(Key),
    Cluster(Key),
    /// The Metal3Hosts, deployments and templates of a namespace.
    Demand(String),
    /// The jobs of a BaseboardManagement.
    Jobs(Key),
    /// The MachineTypes that are missing, the rollouts, and whose turn it is to be flashed.
    Firmware,
    /// What is available for each MachineType.
    Library,
    /// The objects that belong to no Rack.
    Strays,
}

pub struct Queue<W = Work> {
    state: Mutex<State<W>>,
    added: Notify,
}

struct State<W> {
    order: VecDeque<W>,
    wanted: HashSet<W>,
    running: HashSet<W>,
}

impl<W> Default for Queue<W> {
    fn default() -> Self {
        let state = State { order: VecDeque::new(), wanted: HashSet::new(), running: HashSet::new() };
        Self { state: state.into(), added: Notify::new() }
    }
}

impl<W: Clone + Eq + Hash> Queue<W> {
    pub fn add(&self, work: W) {
        let mut state = self.state.lock().expect("panics abort");
        if state.wanted.insert(work.clone()) && !state.running.contains(&work) {
            state.order.push_back(work);
            self.added.notify_one();
        }
    }

    /// For one consumer, which calls [`Self::done`] for each piece. Cancel-safe.
    pub async fn next(&self) -> W {
        loop {
            if let Some(work) = self.take() {
                return work;
            }
            self.added.notified().await;
        }
    }

    fn take(&self) -> Option<W> {
        let mut state = self.state.lock().expect("panics abort");
        let work = state.order.pop_front()?;
        state.wanted.remove(&work);
        state.running.insert(work.clone());
        Some(work)
    }

    pub fn done(&self, work: &W) {
        let mut state = self.state.lock().expect("panics abort");
        state.running.remove(work);
        if state.wanted.contains(work) {
            state.order.push_back(work.clone());
            self.added.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_added_while_it_runs_runs_once_more_afterwards() {
        let queue = Queue::default();
        queue.add(Work::Strays);
        queue.add(Work::Strays);
        assert_eq!([queue.take(), queue.take()], [Some(Work::Strays), None]);
        queue.add(Work::Strays);
        assert_eq!(queue.take(), None);
        queue.done(&Work::Strays);
        assert_eq!([queue.take(), queue.take()], [Some(Work::Strays), None]);
    }
}
