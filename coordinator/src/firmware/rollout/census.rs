//! Sorts a rollout's Machines: started, able to start, waiting, or left alone.

use std::collections::BTreeMap;

use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use rackwright_api::{
    FirmwareRollout,
    machine::Package,
    rollout::{FirmwareRolloutSpec, Planned, Remark},
};
use rackwright_protocol::{UnixTime, report::Problem};

use super::{
    consent,
    progress::{Failure, Progress},
};
use crate::{
    firmware::{
        campaign::Campaign,
        desired::{self, Desired},
        path::Step,
        rack_of,
        record::{End, Install, Origin, in_words},
        site::{LASTING, wishes},
        survey::Surveyed,
    },
    world::World,
};

const MAX_PLANNED: usize = 1000;

#[derive(Default)]
pub struct Census<'a> {
    pub campaign: Campaign<'a>,
    pub selected: usize,
    pub updated: usize,
    /// The stored ones, and any since.
    pub failures: BTreeMap<String, Failure>,
    /// Of the members that have failed or are silent.
    pub losses: Vec<Remark>,
    pub waiting: Vec<Remark>,
    pub left_alone: Vec<Remark>,
    pub plan: Vec<Planned>,
    elders: &'a [(String, Selector)],
}

impl<'a> Census<'a> {
    pub fn take(
        world: &'a World,
        rollout: &FirmwareRollout,
        selector: Option<&Selector>,
        elders: &'a [(String, Selector)],
        progress: &Progress,
        now: UnixTime,
    ) -> Self {
        let mut census = Self { failures: progress.failures.clone(), elders, ..Self::default() };
        for machine in world.machines.all().filter(|one| one.metadata.namespace == rollout.metadata.namespace)
        {
            let is_selected = selector.is_some_and(|selector| selector.matches(machine.labels()));
            let one = Surveyed::new(machine);
            census.selected += usize::from(is_selected);
            let is_settled = census.enrol(world, &one, progress, is_selected);
            if is_selected && !is_settled && !census.failures.contains_key(&machine.name_any()) {
                census.consider(world, &one, &rollout.spec, progress, now);
            }
        }
        let is_member = |name: &&String| census.losses.iter().any(|loss| loss.machine == **name);
        let forgotten: Vec<_> = census.failures.iter().filter(|(name, _)| !is_member(name)).collect();
        let remarks = forgotten.iter().map(|(name, failure)| Remark {
            machine: (*name).clone(),
            reason: failure.reason.clone(),
            message: "the Machine has since been deleted or had another install".into(),
        });
        let remarks: Vec<_> = remarks.collect();
        census.campaign.forgotten = remarks.len();
        census.losses.extend(remarks);
        census
    }

    /// Counts an install that this rollout started. Returns whether that leaves nothing to start there.
    fn enrol(&mut self, world: &World, one: &Surveyed<'a>, progress: &Progress, is_selected: bool) -> bool {
        let Some(install) = own(one, progress) else { return false };
        let end = install.end().map(|(_, how)| how);
        match end {
            Some(End::Failed(why)) => {
                let failure = Failure {
                    install: install.id.to_string(),
                    reason: why.reason.clone(),
                    canary: install.canary,
                };
                self.failures.insert(install.machine.clone(), failure);
                self.losses.push(remark(one, why.clone()));
            }
            // Narrowing the selector is how to go on without a rack that stays silent.
            Some(_) if !is_selected => return true,
            Some(End::Cancelled) => {
                self.left_alone.push(remark(one, Problem::new("Cancelled", "its install was called off")))
            }
            _ => {}
        }
        if let Some(member) = one.member(world) {
            let silence = one.silence(world).filter(|_| !matches!(end, Some(End::Failed(_))));
            self.losses.extend(silence.map(|why| remark(one, why)));
            self.campaign.members.push(member);
        }
        self.updated += usize::from(end == Some(&End::Succeeded));
        matches!(end, None | Some(End::Failed(_) | End::Cancelled))
    }

    fn consider(
        &mut self,
        world: &'a World,
        one: &Surveyed<'a>,
        spec: &FirmwareRolloutSpec,
        progress: &Progress,
        now: UnixTime,
    ) {
        let (kind, desired) = match wishes(world, one.machine) {
            Ok(wishes) => wishes,
            Err(why) => return self.hold(one, why),
        };
        let (wanted, pinned): (Vec<_>, Vec<_>) =
            wanted(spec, &desired).into_iter().partition(|package| !desired.contradicts(package));
        if let Some(pinned) = pinned.first() {
            let message =
                format!("it desires another version than {}", in_words(std::slice::from_ref(pinned)));
            self.left_alone.push(remark(one, Problem::new("OtherVersionDesired", message)));
        }
        let is_unknown = one.installed().is_empty() && !wanted.is_empty();
        // The status may be a write behind the install, and a version that does not last is not flashed again.
        let own = own(one, progress);
        let unknown = wanted.iter().find(|package| desired::is_unknown(one.installed(), package)).cloned();
        let behind =
            one.behind(wanted.into_iter().filter(|package| own.is_none_or(|own| !own.has_done(package))));
        if let Some(package) = unknown.filter(|_| behind.is_empty() && own.is_none()) {
            let message =
                format!("it shows no version of {}; see its status.installedPackages", package.name);
            self.left_alone.push(remark(one, Problem::new(desired::UNKNOWN_COMPONENT, message)));
        }
        if behind.is_empty() && !is_unknown {
            return;
        }
        // It starts only in its windows, if it has any, and may reboot in them.
        let granted = consent(spec).or((!spec.windows.is_empty()).then_some(UnixTime::MAX));
        let steps = one.steps(world, kind, &behind);
        let unknown = || is_unknown.then(|| Problem::new("NotScanned", "its BMC shows no firmware versions"));
        let elder = self.elders.iter().find(|(_, selector)| selector.matches(one.machine.labels())).map(
            |(name, _)| {
                Problem::new(
                    "OtherRollout",
                    format!("the older rollout {name} selects it too; finish or abort that"),
                )
            },
        );
        let hold = elder.or_else(|| one.hold(world, &desired, &steps, granted, now)).or_else(unknown);
        if spec.dry_run && self.plan.len() < MAX_PLANNED {
            let steps = steps.unwrap_or_default();
            self.plan.push(Planned {
                machine: one.machine.name_any(),
                rack: rack_of(one.machine).into(),
                flashes: steps.iter().map(Step::package).collect(),
                reboot: steps.iter().any(Step::reboots),
                claimed: one.is_claimed(),
                held: hold.as_ref().map(|why| why.reason.clone()),
            });
        }
        match hold {
            Some(why) => self.hold(one, why),
            None => self.campaign.candidates.push(one.host(behind)),
        }
    }

    fn hold(&mut self, one: &Surveyed, why: Problem) {
        let list =
            if LASTING.contains(&why.reason.as_str()) { &mut self.left_alone } else { &mut self.waiting };
        list.push(remark(one, why));
    }

    pub fn active(&self) -> usize {
        self.campaign.members.iter().filter(|member| member.ended.is_none()).count()
    }

    pub fn pending(&self) -> usize {
        self.campaign.candidates.len() + self.waiting.len()
    }

    pub fn has_begun(&self) -> bool {
        !self.campaign.members.is_empty()
    }

    /// Whether a loss may yet be made good, by a server that answers again.
    pub fn has_silent(&self) -> bool {
        self.losses.iter().any(|loss| !self.failures.contains_key(&loss.machine))
    }

    pub fn is_done(&self) -> bool {
        self.active() + self.pending() == 0 && !self.has_silent()
    }
}

/// Its install, if this rollout started that and no retry has let it go.
fn own<'a>(one: &'a Surveyed, progress: &Progress) -> Option<&'a Install> {
    let is_own = |origin: &Origin| matches!(origin, Origin::Rollout { uid, .. } if *uid == progress.uid);
    one.install.as_ref().filter(|install| is_own(&install.origin) && !progress.forgives(install))
}

fn wanted(spec: &FirmwareRolloutSpec, desired: &Desired) -> Vec<Package> {
    if spec.packages.is_empty() {
        return desired.packages.clone();
    }
    let named = spec.packages.iter().filter_map(|package| {
        let version = package.version.as_deref().or(desired.version(&package.name))?;
        Some(Package { name: package.name.clone(), version: version.into() })
    });
    named.collect()
}

fn remark(one: &Surveyed, Problem { reason, message }: Problem) -> Remark {
    Remark { machine: one.machine.name_any(), reason, message }
}
