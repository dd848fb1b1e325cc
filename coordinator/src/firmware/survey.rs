//! A Machine as a rollout or a policy sees it, from what is stored. The rack's pass checks all again.

use kube::ResourceExt;
use rackwright_api::{
    Machine, MachineType, keys,
    machine::{InstalledPackage, Package},
};
use rackwright_protocol::{UnixTime, report::Problem};

use super::{
    campaign::{Campaign, Host, Member, Step},
    desired::{self, Desired},
    path, rack_of,
    record::{End, Install, Origin, State},
    site::{self, NOT_SCANNED},
};
use crate::{conditions::READY, world::World, write::Write};

/// A server whose install was dropped is left alone this long, so that it is not started over and over.
const PAUSE_SECONDS: u64 = 10;

pub struct Surveyed<'a> {
    pub machine: &'a Machine,
    pub install: Option<Install>,
}

impl<'a> Surveyed<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self { machine, install: Install::of(machine) }
    }

    pub fn installed(&self) -> &'a [InstalledPackage] {
        self.machine.status.as_ref().map_or(&[], |status| &status.installed_packages)
    }

    pub fn behind(&self, wanted: impl IntoIterator<Item = Package>) -> Vec<Package> {
        wanted.into_iter().filter(|package| desired::is_behind(self.installed(), package)).collect()
    }

    pub fn is_claimed(&self) -> bool {
        self.machine.status.as_ref().is_none_or(|status| status.claimed)
    }

    pub fn unready(&self) -> Option<Problem> {
        let status = self.machine.status.as_ref();
        match status.and_then(|status| rackwright_api::condition(&status.conditions, READY)) {
            Some(ready) => (ready.status != "True").then(|| Problem::new(&ready.reason, &ready.message)),
            None => Some(Problem::new(NOT_SCANNED, "its firmware has not been read yet")),
        }
    }

    fn rack_silence(&self, world: &World) -> Option<Problem> {
        let rack = rack_of(self.machine);
        let connected = world.agents.get(rack).is_some_and(|agent| agent.connected);
        (!connected).then(|| Problem::new("Silent", format!("the agent of Rack {rack} is not connected")))
    }

    /// While a flash runs, the agent has a deadline of its own for a BMC that is away.
    pub fn silence(&self, world: &World) -> Option<Problem> {
        let flashing = self.install.as_ref().is_some_and(Install::is_flashing);
        self.rack_silence(world).or_else(|| {
            let away = self.unready().filter(|why| why.reason == "BmcUnreachable" && !flashing)?;
            Some(Problem::new("Silent", away.message))
        })
    }

    pub fn host(&self, packages: Vec<Package>) -> Host<'a> {
        let name = self.machine.metadata.name.as_deref().unwrap_or_default();
        let kind = &self.machine.spec.machine_type_ref.name;
        Host { name, rack: rack_of(self.machine), kind, claimed: self.is_claimed(), packages }
    }

    /// Its install as a part of the campaign that started it, unless that has touched nothing.
    pub fn member(&self, world: &World) -> Option<Member<'a>> {
        let install = self.install.as_ref()?;
        let end = install.end();
        let failed = matches!(end, Some((_, End::Failed(_))));
        let mut packages = install.targets.clone();
        if end.is_some() && !failed {
            install.done.first()?;
            packages.retain(|package| install.has_done(package));
        }
        let (host, ended) = (self.host(packages), end.map(|(at, _)| at));
        let lost = failed || self.silence(world).is_some();
        Some(Member { host, wave: install.wave, canary: install.canary, ended, lost })
    }

    /// Why it could not start on these flashes now. `granted` is until when its campaign allows reboots.
    pub fn hold(
        &self,
        world: &World,
        desired: &Desired,
        steps: &Result<Vec<path::Step>, Problem>,
        granted: Option<UnixTime>,
        now: UnixTime,
    ) -> Option<Problem> {
        let busy = || Problem::new("InstallRunning", "another firmware install comes first");
        let last = self.install.as_ref().and_then(|install| match &install.state {
            State::Ended { at, how: End::Dropped(why) } => (now < at + PAUSE_SECONDS).then(|| why.clone()),
            State::Ended { .. } => None,
            _ => Some(busy()),
        });
        let requested = || self.machine.annotations().contains_key(keys::INSTALL).then(busy);
        let reboots = steps.as_ref().is_ok_and(|steps| steps.iter().any(path::Step::reboots));
        (self.rack_silence(world).or_else(|| self.unready()).or(last).or_else(requested))
            .or_else(|| steps.as_ref().err().cloned())
            .or_else(|| site::reboot_until(reboots && self.is_claimed(), granted, desired, now).err())
    }

    pub fn steps(
        &self,
        world: &World,
        kind: &MachineType,
        targets: &[Package],
    ) -> Result<Vec<path::Step>, Problem> {
        self.machine
            .status
            .as_ref()
            .map_or(Ok(Vec::new()), |status| path::steps(world, kind, status, targets))
    }
}

/// The writes that start the servers which `step` names.
pub fn starts(
    world: &World,
    namespace: &str,
    campaign: &Campaign,
    step: &Step,
    origin: &Origin,
    now: UnixTime,
) -> Vec<Write> {
    let Step::Start { wave, canary, hosts } = step else { return Vec::new() };
    let start = |index: &usize| {
        let host = &campaign.candidates[*index];
        let machine = world.machines.get(namespace, host.name)?;
        let install = Install::new(machine, origin.clone(), host.packages.clone(), now);
        Some(Install { wave: *wave, canary: *canary, ..install }.store(machine, &[], None))
    };
    hosts.iter().filter_map(start).collect()
}
