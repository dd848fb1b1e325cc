//! What the operator has authorised, in the terms of the simulator's counters.

use std::{array, collections::BTreeMap};

use rackwright_sim::{Phase, Truth};

use super::servers::{NODE, Role};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deed {
    Install,
    Clean,
    Flash,
    /// A power-off of a running system.
    Stop,
    PowerOff,
    BrokenWrite,
}

impl Deed {
    pub const ALL: [Self; 6] =
        [Self::Install, Self::Clean, Self::Flash, Self::Stop, Self::PowerOff, Self::BrokenWrite];

    fn count(self, truth: &Truth) -> u64 {
        match self {
            Self::Install => truth.installs,
            Self::Clean => truth.cleans,
            Self::Flash => truth.firmware.flashes.values().flat_map(BTreeMap::values).sum(),
            Self::Stop => truth.os_stops,
            Self::PowerOff => truth.power_offs,
            Self::BrokenWrite => truth.broken_writes,
        }
    }
}

/// The servers at one moment.
pub struct Ground {
    pub truths: Vec<Truth>,
}

impl Ground {
    /// The simulator has no Harvester, so the installs that were played for it are added, by rack.
    pub fn new(mut truths: Vec<Truth>, played: impl IntoIterator<Item = u64>) -> Self {
        let nodes = truths.iter_mut().filter(|truth| truth.index == NODE);
        nodes.zip(played).for_each(|(truth, count)| truth.installs += count);
        Self { truths }
    }

    pub fn done(&self, role: Role, deed: Deed) -> u64 {
        role.among(&self.truths).map(|truth| deed.count(truth)).sum()
    }

    pub fn running(&self, role: Role) -> impl Iterator<Item = &Truth> {
        role.among(&self.truths).filter(|truth| truth.phase == Phase::Os)
    }
}

#[derive(Default)]
struct Warrant {
    /// How often each deed may have been done since the start, by all servers of the role together.
    limits: [u64; Deed::ALL.len()],
    is_open: bool,
}

#[derive(Default)]
pub struct Ledger {
    warrants: [Warrant; Role::ALL.len()],
    /// At least this many hosts of the deployments must be running.
    pub floor: usize,
    /// A restored cluster lacks the latest passwords until its racks are resumed.
    pub is_restoring: bool,
    pub was_restored: bool,
}

impl Ledger {
    /// Work may take any number of power cycles, and of writes that break off.
    pub fn grant(&mut self, role: Role, deeds: &[(Deed, u64)]) {
        let warrant = &mut self.warrants[role as usize];
        deeds.iter().for_each(|(deed, count)| warrant.limits[*deed as usize] += count);
        warrant.limits[Deed::PowerOff as usize] = u64::MAX;
        if !matches!(role, Role::Flash) {
            warrant.limits[Deed::BrokenWrite as usize] = u64::MAX;
        }
        warrant.is_open = true;
    }

    /// The work is done, so what was not used of the warrant lapses.
    pub fn close(&mut self, role: Role, ground: &Ground) {
        let limits = array::from_fn(|index| {
            self.limit(role, Deed::ALL[index]).min(ground.done(role, Deed::ALL[index]))
        });
        self.warrants[role as usize] = Warrant { limits, is_open: false };
    }

    pub fn limit(&self, role: Role, deed: Deed) -> u64 {
        self.warrants[role as usize].limits[deed as usize]
    }

    pub fn is_open(&self, role: Role) -> bool {
        self.warrants[role as usize].is_open
    }

    pub fn open(&self) -> Vec<Role> {
        Role::ALL.into_iter().filter(|role| self.is_open(*role)).collect()
    }
}
