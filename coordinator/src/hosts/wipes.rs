//! The fleet-wide limit on wiping installed hosts, which stops a slip such as `kubectl delete bmh --all`.

use std::{collections::BTreeMap, sync::Mutex};

use rackwright_protocol::{OperationId, UnixTime};

use super::Record;
use crate::world::World;

const WINDOW: u64 = 3600;

pub struct Wipes {
    limit: usize,
    /// Those of the last hour. After a restart it is filled from the hosts that still exist.
    recent: Mutex<Option<BTreeMap<OperationId, UnixTime>>>,
}

impl Wipes {
    pub fn new(limit: usize) -> Self {
        Self { limit, recent: Mutex::new(None) }
    }

    /// Counts a wipe, if it is within the limit or `confirmed`. Asking again for the same one is free.
    pub fn take(&self, world: &World, id: OperationId, confirmed: bool, now: UnixTime) -> bool {
        let mut recent = self.recent.lock().expect("panics abort");
        let recent = recent.get_or_insert_with(|| {
            let operations = world.hosts.all().filter_map(|host| Record::of(host)?.operation);
            operations
                .filter(|operation| operation.wipes)
                .map(|operation| (operation.id, operation.at))
                .collect()
        });
        recent.retain(|_, at| at.saturating_add(WINDOW) > now);
        let allowed = confirmed || recent.contains_key(&id) || recent.len() < self.limit;
        if allowed {
            recent.insert(id, now);
        }
        allowed
    }
}
