//! The faults of a run, which follow from its seed alone.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};

use super::servers::{RACKS, SERVERS};

/// Between two draws, in milliseconds. One whose target is still busy is dropped.
const GAP: Range<u64> = 1000..4000;
/// What a target may need to come back.
const RECOVERY: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillAgent,
    FreezeAgent,
    FillDisk,
    DeleteStore,
    CorruptStore,
    SkewAgent,
    Partition,
    DropPackets,
    KillCoordinator,
    FreezeCoordinator,
    SkewCoordinator,
    KillKubernetes,
    FreezeApiServer,
    RestoreEtcd,
    BmcHangs,
    BmcLies,
    BmcLosesReplies,
    BmcReboots,
}

/// Each with its weight, and how many seconds it lasts. Long partitions and freezes outlast the link's patience and
/// the leader's lease.
const MIX: [(Fault, u32, Range<u64>); 18] = [
    (Fault::KillAgent, 8, 0..4),
    (Fault::FreezeAgent, 4, 1..20),
    (Fault::FillDisk, 3, 2..8),
    (Fault::DeleteStore, 2, 0..2),
    (Fault::CorruptStore, 2, 0..2),
    (Fault::SkewAgent, 3, 5..20),
    (Fault::Partition, 4, 2..30),
    (Fault::DropPackets, 4, 5..20),
    (Fault::KillCoordinator, 4, 0..4),
    (Fault::FreezeCoordinator, 3, 1..20),
    (Fault::SkewCoordinator, 2, 5..20),
    (Fault::KillKubernetes, 1, 0..2),
    (Fault::FreezeApiServer, 3, 1..14),
    (Fault::RestoreEtcd, 1, 15..40),
    (Fault::BmcHangs, 8, 3..20),
    (Fault::BmcLies, 8, 3..20),
    (Fault::BmcLosesReplies, 8, 3..20),
    (Fault::BmcReboots, 8, 0..1),
];

/// What has one fault at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Agent(usize),
    Link(usize),
    Coordinator(usize),
    Kubernetes,
    Bmc(usize, u32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Planned {
    pub at: Duration,
    pub lasts: Duration,
    pub fault: Fault,
    /// Which rack, or which coordinator.
    pub side: usize,
    pub server: u32,
    /// For the fault's own choices.
    pub seed: u64,
}

impl Planned {
    pub fn target(&self) -> Target {
        use Fault::*;
        match self.fault {
            KillAgent | FreezeAgent | FillDisk | DeleteStore | CorruptStore | SkewAgent => {
                Target::Agent(self.side)
            }
            Partition | DropPackets => Target::Link(self.side),
            KillCoordinator | FreezeCoordinator | SkewCoordinator => Target::Coordinator(self.side),
            KillKubernetes | FreezeApiServer | RestoreEtcd => Target::Kubernetes,
            BmcHangs | BmcLies | BmcLosesReplies | BmcReboots => Target::Bmc(self.side, self.server),
        }
    }
}

/// Unlike `StdRng`, it gives the same numbers in every version of the crate.
pub fn random(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

pub fn plan(seed: u64, length: Duration) -> Vec<Planned> {
    let (mut rng, mut at) = (random(seed), Duration::ZERO);
    let (mut all, mut busy_until) = (Vec::new(), BTreeMap::new());
    loop {
        at += Duration::from_millis(rng.random_range(GAP));
        if at >= length {
            return all;
        }
        let (fault, _, seconds) = MIX.choose_weighted(&mut rng, |entry| entry.1).expect("it has weights");
        let planned = Planned {
            at,
            lasts: Duration::from_millis(rng.random_range(seconds.start * 1000..seconds.end * 1000)),
            fault: *fault,
            side: rng.random_range(0..RACKS),
            server: rng.random_range(0..SERVERS),
            seed: rng.random(),
        };
        let free = busy_until.entry(planned.target()).or_default();
        if at >= *free {
            *free = at + planned.lasts + RECOVERY;
            all.push(planned);
        }
    }
}

#[test]
fn a_seed_gives_one_schedule_and_a_longer_run_begins_like_a_shorter() {
    let minutes = |count: u64| Duration::from_secs(60 * count);
    let (short, long) = (plan(7, minutes(1)), plan(7, minutes(60)));
    assert!(short.len() > 10 && long.starts_with(&short) && short != plan(8, minutes(1)));
    assert!(MIX.iter().all(|(fault, ..)| long.iter().any(|planned| planned.fault == *fault)));
    for (index, first) in long.iter().enumerate() {
        let next = long[index + 1..].iter().find(|later| later.target() == first.target());
        assert!(next.is_none_or(|next| next.at > first.at + first.lasts));
    }
}
