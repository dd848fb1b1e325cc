//! Leases on their way to the store, and the replies that wait for them.

use std::{io, mem, pin::Pin, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use tokio::time::{Instant, Sleep, sleep};

use super::Lease;

const MAX_WAITING: usize = 8192;
/// The least time from one commit to the next. A sync costs the same for one lease and for a hundred.
const INTERVAL: Duration = Duration::from_millis(20);
/// So many leases do not wait for the interval: they are worth a sync, and more would be a burst of replies.
const ENOUGH: usize = 64;

pub trait LeaseStore: Send + Sync + 'static {
    /// Each lease replaces the earlier ones of its address; all are durable when the future resolves. A
    /// release is a lease that has expired. One commit runs at a time.
    fn commit(&self, leases: Vec<Lease>) -> BoxFuture<'static, io::Result<()>>;
}

/// What arrives during one commit shares the next.
pub(super) struct Commits<T> {
    store: Arc<dyn LeaseStore>,
    leases: Vec<Lease>,
    waiting: Vec<T>,
    running: Option<(BoxFuture<'static, io::Result<()>>, Vec<T>)>,
    pause: Pin<Box<Sleep>>,
}

impl<T> Commits<T> {
    pub fn new(store: Arc<dyn LeaseStore>) -> Self {
        Self { store, leases: vec![], waiting: vec![], running: None, pause: Box::pin(sleep(Duration::ZERO)) }
    }

    /// Returns false if too many are waiting.
    pub fn push(&mut self, lease: Lease, waiter: Option<T>) -> bool {
        let has_room = self.leases.len() < MAX_WAITING;
        if has_room {
            self.leases.push(lease);
            self.waiting.extend(waiter);
        }
        has_room
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none() && self.leases.is_empty()
    }

    /// Ends with a commit, and returns what waited for it. Cancel-safe.
    pub async fn next(&mut self) -> (io::Result<()>, Vec<T>) {
        let (commit, waiters) = match &mut self.running {
            Some(running) => running,
            idle => {
                if self.leases.len() < ENOUGH {
                    self.pause.as_mut().await;
                }
                self.pause.as_mut().reset(Instant::now() + INTERVAL);
                idle.insert((self.store.commit(mem::take(&mut self.leases)), mem::take(&mut self.waiting)))
            }
        };
        let finished = (commit.await, mem::take(waiters));
        self.running = None;
        finished
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Willing;

    impl LeaseStore for Willing {
        fn commit(&self, _: Vec<Lease>) -> BoxFuture<'static, io::Result<()>> {
            Box::pin(std::future::ready(Ok(())))
        }
    }

    #[tokio::test]
    async fn at_most_8192_leases_wait_for_the_store() {
        let mut commits = Commits::new(Arc::new(Willing));
        let lease = Lease { address: [192, 0, 2, 1].into(), mac: None, expires: 0, role: crate::Role::Bmc };
        assert!((0..8192).all(|_| commits.push(lease, Some(()))));
        assert!(!commits.push(lease, Some(())));
        assert_eq!(commits.next().await.1.len(), 8192);
        assert!(commits.push(lease, None));
    }
}
