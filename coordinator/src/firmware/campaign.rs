//! Decides which servers start next, for a rollout or a policy: canaries, then waves, within a budget.

use std::collections::BTreeMap;

use rackwright_api::machine::Package;
use rackwright_protocol::UnixTime;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub canaries: usize,
    pub wave_size: usize,
    pub wave_interval: u64,
    pub concurrent: usize,
    pub per_rack: usize,
    pub failures: usize,
}

#[derive(Clone, Debug)]
pub struct Host<'a> {
    pub name: &'a str,
    pub rack: &'a str,
    pub kind: &'a str,
    pub claimed: bool,
    /// What it is to get, or has got.
    pub packages: Vec<Package>,
}

/// A server that the campaign has started.
#[derive(Clone, Debug)]
pub struct Member<'a> {
    pub host: Host<'a>,
    pub wave: u32,
    pub canary: bool,
    pub ended: Option<UnixTime>,
    /// It has failed, or is silent.
    pub lost: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Campaign<'a> {
    pub members: Vec<Member<'a>>,
    /// The servers that could start now.
    pub candidates: Vec<Host<'a>>,
    /// Failures that are no longer among the members.
    pub forgotten: usize,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// These, by their place among the candidates.
    Start {
        wave: u32,
        canary: bool,
        hosts: Vec<usize>,
    },
    /// The budget, or a lost canary, allows no further server.
    Spent,
    /// For servers under way.
    Busy,
    Soaking(UnixTime),
    /// No server can start.
    Idle,
}

type Tally<'a> = BTreeMap<(&'a str, &'a Package), usize>;

impl Campaign<'_> {
    pub fn wave(&self) -> u32 {
        self.members.iter().map(|member| member.wave).max().unwrap_or(0)
    }

    pub fn lost(&self) -> usize {
        self.forgotten + self.members.iter().filter(|member| member.lost).count()
    }

    pub fn plan(&self, limits: Limits, now: UnixTime) -> Step {
        if self.lost() >= limits.failures || self.members.iter().any(|member| member.canary && member.lost) {
            return Step::Spent;
        }
        let active: Vec<_> = self.members.iter().filter(|member| member.ended.is_none()).collect();
        let at_risk = self.lost() + active.iter().filter(|member| !member.lost).count();
        let room =
            limits.failures.saturating_sub(at_risk).min(limits.concurrent.saturating_sub(active.len()));

        let sound = || self.members.iter().filter(|member| !member.lost);
        let proofs = tally(sound().filter(|member| member.ended.is_some()).map(|member| &member.host));
        let mut trials = tally(sound().map(|member| &member.host));
        let lacks = |tally: &Tally, host: &Host, package: &Package| {
            tally.get(&(host.kind, package)).copied().unwrap_or(0) < limits.canaries
        };
        let is_proven = |host: &Host| !host.packages.iter().any(|package| lacks(&proofs, host, package));
        let may_try = |trials: &Tally, host: &Host| {
            let mut unproven = host.packages.iter().filter(|package| lacks(&proofs, host, package));
            !is_proven(host) && unproven.all(|package| lacks(trials, host, package))
        };
        let canary = self.candidates.iter().any(|host| may_try(&trials, host));

        let (wave, places) = match self.next_wave(canary, limits, now) {
            _ if !canary && !self.candidates.iter().any(is_proven) && active.is_empty() => return Step::Idle,
            Ok(wave) => wave,
            Err(wait) => return wait,
        };
        let mut load = BTreeMap::<&str, usize>::new();
        active.iter().for_each(|member| *load.entry(member.host.rack).or_default() += 1);
        let mut hosts = Vec::new();
        while hosts.len() < room.min(places) {
            let load_of = |host: &Host| load.get(host.rack).copied().unwrap_or(0);
            let fit = self.candidates.iter().enumerate().filter(|(index, host)| {
                let is_due = if canary { may_try(&trials, host) } else { is_proven(host) };
                is_due && load_of(host) < limits.per_rack && !hosts.contains(index)
            });
            // A host that nobody uses is the better one to lose.
            let Some((index, host)) = fit.min_by_key(|(_, host)| (host.claimed, load_of(host), host.name))
            else {
                break;
            };
            *load.entry(host.rack).or_default() += 1;
            host.packages.iter().for_each(|package| *trials.entry((host.kind, package)).or_default() += 1);
            hosts.push(index);
        }
        if hosts.is_empty() { Step::Busy } else { Step::Start { wave, canary, hosts } }
    }

    /// The wave that such servers join, and its free places. A wave has only canaries, or none.
    fn next_wave(&self, canary: bool, limits: Limits, now: UnixTime) -> Result<(u32, usize), Step> {
        let (size, wave) = (if canary { usize::MAX } else { limits.wave_size }, self.wave());
        let current: Vec<_> = self.members.iter().filter(|member| member.wave == wave).collect();
        match current.first() {
            None => return Ok((u32::from(!canary), size)),
            Some(first) if first.canary == canary && current.len() < size => {
                return Ok((wave, size - current.len()));
            }
            Some(_) => {}
        }
        let ended = self.members.iter().try_fold(0, |last: UnixTime, member| Some(last.max(member.ended?)));
        let due = ended.ok_or(Step::Busy)? + limits.wave_interval;
        if limits.wave_interval > 0 && now < due { Err(Step::Soaking(due)) } else { Ok((wave + 1, size)) }
    }
}

fn tally<'a>(hosts: impl Iterator<Item = &'a Host<'a>>) -> Tally<'a> {
    let mut tally = Tally::new();
    for host in hosts {
        host.packages.iter().for_each(|package| *tally.entry((host.kind, package)).or_default() += 1);
    }
    tally
}

#[cfg(test)]
mod tests;
