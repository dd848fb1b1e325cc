//! Installs drift where the policy is Automatic: for each MachineType, like a rollout that never ends.

use kube::ResourceExt;
use rackwright_api::{
    Machine, MachineType,
    machine::{InstallPolicy, Package},
};
use rackwright_protocol::UnixTime;

use super::{
    campaign::{Campaign, Limits, Step},
    record::{End, Origin},
    site::wishes,
    survey::{self, Surveyed},
};
use crate::{
    world::{Tag, World, key_of},
    write::Write,
};

const LIMITS: Limits =
    Limits { canaries: 1, wave_size: usize::MAX, wave_interval: 0, concurrent: 3, per_rack: 2, failures: 3 };
/// A version that does not last is not flashed again sooner.
const AGAIN_SECONDS: u64 = 86_400;

/// Also says whether any server is still behind. `is_taken` tells those that a rollout looks after.
pub fn decide(
    world: &World,
    kind: &MachineType,
    is_taken: impl Fn(&Machine) -> bool,
    now: UnixTime,
) -> (Vec<Write>, bool) {
    let machines = || world.machines.tagged(&Tag::Type(key_of(kind)));
    let policies = (kind.spec.machine_groups.iter().map(|group| group.install_policy))
        .chain([kind.spec.install_policy])
        .chain(machines().map(|machine| machine.spec.install_policy));
    if !{ policies }.any(|policy| policy == Some(InstallPolicy::Automatic)) {
        return (Vec::new(), false);
    }
    let (mut campaign, mut any_behind) = (Campaign::default(), false);
    for one in machines().map(Surveyed::new) {
        let Ok((_, desired)) = wishes(world, one.machine) else { continue };
        let behind = one.behind(desired.packages.iter().cloned());
        let repeats = |packages: &[Package]| packages.iter().any(|package| behind.contains(package));
        if let Some(install) = &one.install {
            let own = one.member(world).filter(|_| install.origin == Origin::Automatic);
            match install.end() {
                // It counts, whoever asked for it, until the server runs that version or no longer should.
                Some((_, End::Failed(_))) if repeats(&install.targets) => {
                    campaign.forgotten += usize::from(own.is_none());
                    campaign.members.extend(own);
                    continue;
                }
                Some((_, End::Failed(_))) => {}
                Some((_, End::Cancelled)) if repeats(&install.targets) => continue,
                // A server that goes silent long after its flash says nothing about that.
                Some((at, _)) if now > at + AGAIN_SECONDS => {
                    campaign.members.extend(own.filter(|own| !own.lost))
                }
                _ => {
                    campaign.members.extend(own);
                    if repeats(&install.done) {
                        continue;
                    }
                }
            }
        }
        if behind.is_empty() || desired.policy != InstallPolicy::Automatic || is_taken(one.machine) {
            continue;
        }
        any_behind = true;
        if one.hold(world, &desired, &one.steps(world, kind, &behind), None, now).is_none() {
            campaign.candidates.push(one.host(behind));
        }
    }
    let step = if campaign.candidates.is_empty() { Step::Idle } else { campaign.plan(LIMITS, now) };
    let namespace = kind.namespace().unwrap_or_default();
    (survey::starts(world, &namespace, &campaign, &step, &Origin::Automatic, now), any_behind)
}
