//! Transfers that have been announced, and the limits on those that run.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::Status;

/// From the announcement to the first byte.
const LIFETIME: Duration = Duration::from_secs(15 * 60);
const MAX_WAITING: usize = 1024;
/// So that one caller cannot shut out the others.
const MAX_WAITING_EACH: usize = 64;
const MAX_RUNNING: usize = 8;
/// A transfer that moves nothing for this long is given up.
pub const STALL: Duration = Duration::from_secs(60);

pub fn stalled() -> Status {
    Status::deadline_exceeded(format!(
        "the transfer stood still for {} s; announce it again",
        STALL.as_secs()
    ))
}

/// Those of one direction.
pub struct Transfers<T> {
    waiting: Mutex<HashMap<String, Waiting<T>>>,
    running: Arc<Semaphore>,
}

struct Waiting<T> {
    owner: String,
    expires: Instant,
    what: T,
}

impl<T> Default for Transfers<T> {
    fn default() -> Self {
        Self { waiting: Mutex::default(), running: Arc::new(Semaphore::new(MAX_RUNNING)) }
    }
}

impl<T> Transfers<T> {
    /// Returns its id.
    pub fn announce(&self, owner: &str, what: T, now: Instant) -> Result<String, Status> {
        let mut waiting = self.waiting.lock().expect("panics abort");
        waiting.retain(|_, transfer| transfer.expires > now);
        let own = waiting.values().filter(|transfer| transfer.owner == owner).count();
        if own >= MAX_WAITING_EACH || waiting.len() >= MAX_WAITING {
            return Err(Status::resource_exhausted(format!(
                "too many transfers have been announced and not begun, {own} of them by you; begin them, or wait up to {} minutes for them to expire",
                LIFETIME.as_secs() / 60
            )));
        }
        let id = format!("{:032x}", rand::random::<u128>());
        waiting.insert(id.clone(), Waiting { owner: owner.into(), expires: now + LIFETIME, what });
        Ok(id)
    }

    /// Uses the id up, unless it fails. The transfer runs for as long as the permit is held.
    pub fn begin(&self, owner: &str, id: &str, now: Instant) -> Result<(T, OwnedSemaphorePermit), Status> {
        let mut waiting = self.waiting.lock().expect("panics abort");
        if !waiting.get(id).is_some_and(|transfer| transfer.owner == owner && transfer.expires > now) {
            return Err(Status::not_found(
                "you have no such transfer; it may have expired, been used or been lost in a restart, so announce it again",
            ));
        }
        let place = self.running.clone().try_acquire_owned().map_err(|_| {
            Status::resource_exhausted(format!(
                "{MAX_RUNNING} such transfers are running; try again with the same id"
            ))
        })?;
        Ok((waiting.remove(id).expect("it was just there").what, place))
    }
}

#[cfg(test)]
mod tests {
    use tonic::Code;

    use super::*;

    #[test]
    fn an_id_serves_its_owner_once_and_only_for_a_while() {
        let (transfers, now) = (Transfers::default(), Instant::now());
        let begin =
            |owner, id: &str, at| transfers.begin(owner, id, at).map(|it| it.0).map_err(|it| it.code());
        let id = transfers.announce("ann", 7, now).unwrap();
        assert_eq!(begin("bob", &id, now), Err(Code::NotFound));
        assert_eq!(begin("ann", &id, now + LIFETIME), Err(Code::NotFound));
        assert_eq!(begin("ann", &id, now), Ok(7));
        assert_eq!(begin("ann", &id, now), Err(Code::NotFound));
    }

    #[test]
    fn waiting_and_running_transfers_are_bounded() {
        let (transfers, now) = (Transfers::default(), Instant::now());
        let fill = |owner: &str, at| {
            (0..=MAX_WAITING).map_while(|_| transfers.announce(owner, (), at).ok()).collect::<Vec<_>>()
        };
        let ids = fill("ann", now);
        assert_eq!(ids.len(), MAX_WAITING_EACH);
        let others: usize = (0..100).map(|user| fill(&user.to_string(), now).len()).sum();
        assert_eq!(others, MAX_WAITING - MAX_WAITING_EACH);

        let mut running: Vec<_> = ids.iter().map_while(|id| transfers.begin("ann", id, now).ok()).collect();
        assert_eq!(running.len(), MAX_RUNNING);
        running.pop();
        assert!(transfers.begin("ann", &ids[MAX_RUNNING], now).is_ok());
        assert_eq!(fill("ann", now + LIFETIME).len(), MAX_WAITING_EACH);
    }
}
