//! How many hosts a deployment adds now, and which it removes.

use std::{cmp::Reverse, collections::BTreeMap};

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use rackwright_api::demand::Strategy;
use rackwright_protocol::report::Problem;

use crate::demand::invalid;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub replicas: usize,
    pub surge: usize,
    /// `None`: one if the update could not go on otherwise, and else none.
    pub unavailable: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Rolling,
    /// The template has a fault, so no host that works is given up for it.
    Doubtful,
    Paused,
}

/// In the order in which hosts are given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It waits for a host or an address to come free.
    Starved,
    /// Nothing runs on it yet.
    Empty,
    Installed,
    Available,
}

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// It has the template that the deployment is heading for.
    pub is_new: bool,
    pub stage: Stage,
    pub has_failed: bool,
    pub is_silent: bool,
    /// Its host could be claimed for that template.
    pub suits: bool,
    pub rack: Option<String>,
}

/// How many are being deleted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leaving {
    pub old: usize,
    pub new: usize,
}

#[derive(Debug, Default, PartialEq)]
pub struct Moves {
    pub create: usize,
    /// Places in the list that was given.
    pub remove: Vec<usize>,
}

impl Bounds {
    pub fn of(replicas: usize, strategy: Option<&Strategy>) -> Result<Self, Problem> {
        let wanted = strategy.and_then(|strategy| strategy.rolling_update.clone()).unwrap_or_default();
        // In hundredths of a host.
        let read = |field: &str, written: &Option<IntOrString>| {
            let read = |written: &IntOrString| match written {
                IntOrString::Int(count) => usize::try_from(*count).ok()?.checked_mul(100),
                IntOrString::String(text) => match text.trim().strip_suffix('%') {
                    Some(share) => share.trim().parse::<usize>().ok()?.checked_mul(replicas),
                    None => text.trim().parse::<usize>().ok()?.checked_mul(100),
                },
            };
            let wrong = || invalid(format!("write strategy.rollingUpdate.{field} like 2 or 25%"));
            written.as_ref().map(|written| read(written).ok_or_else(wrong)).transpose()
        };
        let (surge, unavailable) =
            (read("maxSurge", &wanted.max_surge)?, read("maxUnavailable", &wanted.max_unavailable)?);
        if replicas > 0 && (surge, unavailable) == (Some(0), Some(0)) {
            return Err(invalid(
                "with maxSurge and maxUnavailable both 0 no host could be replaced; raise one",
            ));
        }
        let surge = surge.map_or(1, |surge| surge.div_ceil(100)).min(replicas);
        let unavailable = unavailable.map(|unavailable| unavailable / 100);
        let unavailable = if surge == 0 { Some(unavailable.unwrap_or(1).max(1)) } else { unavailable };
        Ok(Self { replicas, surge, unavailable })
    }
}

/// Whether an update has stopped because a new host has failed.
pub fn is_halted<'a>(mut all: impl Iterator<Item = &'a State> + Clone) -> bool {
    all.clone().any(|it| !it.is_new) && all.any(|it| it.is_new && it.has_failed)
}

/// `all` are those that are not being deleted, oldest first.
pub fn decide(bounds: Bounds, mode: Mode, all: &[State], leaving: Leaving) -> Moves {
    let Bounds { replicas, surge, .. } = bounds;
    let new = all.iter().filter(|it| it.is_new).count();
    let removing = |remove| Moves { create: 0, remove };
    if new > replicas {
        return removing(pick(all, new - replicas, |it| it.is_new));
    }
    let most = replicas + surge;
    if all.len() > most {
        return removing(pick(all, all.len() - most, |_| true));
    }
    if is_halted(all.iter()) {
        return Moves::default();
    }
    // A host that is being cleaned is still held, and counts towards the surge.
    let is_rolling = mode != Mode::Paused && (new < all.len() || leaving.old > 0);
    let room = match is_rolling {
        true => (replicas + surge).saturating_sub(all.len() + leaving.old + leaving.new),
        false => replicas.saturating_sub(all.len()),
    };
    let create = room.min(replicas - new);
    if create > 0 || mode != Mode::Rolling {
        return Moves { create, remove: Vec::new() };
    }
    removing(retire(bounds, all, leaving))
}

/// No host in a silent rack is replaced, nor relied on.
fn retire(bounds: Bounds, all: &[State], leaving: Leaving) -> Vec<usize> {
    let count = |test: &dyn Fn(&State) -> bool| all.iter().filter(|it| test(it)).count();
    let is_old = |it: &State| !it.is_new && !it.is_silent;
    let empty = pick(all, all.len(), |it| is_old(it) && it.stage < Stage::Installed);
    if !empty.is_empty() {
        return empty;
    }
    let is_starved = count(&|it| it.is_new && it.stage == Stage::Starved) > 0;
    let needs_one = is_starved && leaving.old + leaving.new == 0;
    let least = bounds.replicas.saturating_sub(bounds.unavailable.unwrap_or(needs_one.into()));
    let is_relied_on = |it: &State| it.stage == Stage::Available && !it.is_silent;
    // Old hosts that are down go at no cost, but only as fast as new ones prove good.
    let proven = all.len() - count(&|it| it.is_new && !is_relied_on(it));
    let allowed = proven.saturating_sub(least);
    let mut spare = count(&is_relied_on).saturating_sub(least);
    // Going below `replicas` for a new host that waits is only of use if that can have the old one's server.
    let is_awaited = is_starved || count(&|it| it.is_new && it.rack.is_none()) > 0;
    let is_candidate = |it: &State| is_old(it) && (it.suits || !is_awaited || proven > bounds.replicas);
    let chosen = pick(all, allowed, is_candidate).into_iter();
    chosen
        .take_while(|at| !is_relied_on(&all[*at]) || spare.checked_sub(1).map(|left| spare = left).is_some())
        .collect()
}

/// The least valuable first, and among equals the newest of the fullest rack.
fn pick(all: &[State], count: usize, is_candidate: impl Fn(&State) -> bool) -> Vec<usize> {
    let class = |it: &State| (it.is_silent, it.stage, !it.has_failed, it.is_new);
    let mut order: Vec<usize> = (0..all.len()).collect();
    order.sort_by_key(|at| Reverse((!is_candidate(&all[*at]), class(&all[*at]))));
    // Each gets the number of its rack's hosts that would outlast it.
    let mut sizes = BTreeMap::<_, usize>::new();
    let mut ranked = Vec::new();
    for at in order {
        let size = sizes.entry(&all[at].rack).or_default();
        *size += 1;
        ranked.extend(is_candidate(&all[at]).then_some((class(&all[at]), Reverse((*size, at)))));
    }
    ranked.sort();
    ranked.into_iter().take(count).map(|(_, Reverse((_, at)))| at).collect()
}

#[cfg(test)]
mod tests;
