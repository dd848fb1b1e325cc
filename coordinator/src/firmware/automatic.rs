//! Installs drift where the policy is Automatic: for each MachineType, like a rollout that never ends.

use kube::ResourceExt;
use rackwright_api::{
    Machine, MachineType,
    machine::{InstallPolicy, Package},
};
use rackwright_protocol::UnixTime;

use super::{
    campaign::{Campaign, Limits, Step},
    desired,
    record::{End, Lapse, Origin},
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
        if let Some(install) = &one.install {
            // A failure counts, whoever asked for it, until the server runs that version or no longer should.
            let mut lapses = install.all_lapses();
            lapses.retain(|Lapse { package, .. }| {
                desired.version(&package.name).is_some()
                    && !desired.contradicts(package)
                    && desired::drift(one.installed(), package).is_some()
            });
            if !lapses.is_empty() {
                campaign.forgotten +=
                    if lapses.iter().any(|lapse| lapse.canary) { LIMITS.failures } else { 1 };
                continue;
            }
            let end = install.end();
            let is_old = end.is_some_and(|(at, _)| now > at.saturating_add(AGAIN_SECONDS));
            let counts = install.origin == Origin::Automatic && !matches!(end, Some((_, End::Failed(_))));
            // A server that goes silent long after its flash says nothing about that.
            campaign.members.extend(one.member(world).filter(|own| counts && !(is_old && own.lost)));
            let is_barred = |package: &Package| match end {
                Some((_, End::Cancelled)) => install.targets.contains(package),
                _ => !is_old && install.has_done(package),
            };
            if behind.iter().any(is_barred) {
                continue;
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
