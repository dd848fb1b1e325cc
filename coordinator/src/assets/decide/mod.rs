//! Decides what is next for one OperatedAsset, at one site.
//!
//! A placement is in the status before anything is made for it, and leaves only when all of that is gone. So
//! nothing is deleted because an OperatedAsset is merely absent.

mod dismantle;
mod grow;
mod olm;
mod retire;
mod share;
#[cfg(test)]
mod tests;

use kube::ResourceExt;
use rackwright_api::{
    OperatedAsset,
    asset::{OperatedAssetStatus, Placement, State},
};
use rackwright_protocol::{UnixTime, report::Problem};

pub use self::olm::Progress;
use super::{
    manifests,
    policy::Policy,
    view::{Absence, Asset, Step, Target, View, placements},
};
use crate::{
    conditions::{Conditions, READY},
    meta::Meta,
};

const INSTALLED: &str = "OperatorInstalled";

#[derive(Clone, Debug)]
pub struct Standing {
    pub state: State,
    pub why: Problem,
}

impl Standing {
    pub fn new(state: State, reason: &str, message: impl AsRef<str>) -> Self {
        Self { state, why: Problem::new(reason, message) }
    }

    pub fn failed(why: Problem) -> Self {
        Self { state: State::Failed, why }
    }
}

/// Steps, and what holds once they have been taken.
#[derive(Default)]
pub struct Decision {
    pub steps: Vec<Step>,
    pub placements: Vec<Placement>,
    /// `None` leaves the word to another site.
    pub standing: Option<Standing>,
    pub operator: Option<Progress>,
}

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub view: &'a View,
    pub policy: &'a Policy,
    pub object: &'a OperatedAsset,
    pub now: UnixTime,
}

impl<'a> Case<'a> {
    fn of(self, object: &'a OperatedAsset) -> Self {
        Self { object, ..self }
    }

    fn namespace(self) -> &'a str {
        &self.view.site.namespace
    }

    fn is_deleted(self) -> bool {
        self.object.is_deleted()
    }

    fn is_at_home(self) -> bool {
        manifests::placement(self.object).cluster == self.view.site.cluster
    }

    /// Whether it asks for something at this site, and may.
    fn is_active(self) -> bool {
        self.is_at_home() && !self.is_deleted() && self.policy.admit(self.object).is_ok()
    }

    /// Whether this site says how it stands. Only one does, so that they do not overwrite each other.
    pub fn has_the_word(self) -> bool {
        match placements(self.object).first() {
            Some(first) if self.is_deleted() => first.cluster == self.view.site.cluster,
            _ => self.is_at_home(),
        }
    }

    fn held_here(self) -> impl Iterator<Item = &'a Placement> {
        placements(self.object).iter().filter(move |held| held.cluster == self.view.site.cluster)
    }

    fn asset(self, target: &'a Target, held: &Placement) -> &'a Asset {
        let key =
            held.definition.clone().map(|definition| (self.object.name_any(), definition, held.name.clone()));
        key.and_then(|key| target.assets.get(&key)).unwrap_or(&Asset::NoKind)
    }

    pub fn decide(self) -> Decision {
        let mut decision = Decision { placements: placements(self.object).into(), ..Decision::default() };
        if !self.is_deleted() {
            // A spec that is refused changes nothing that an earlier one made.
            if let Err(why) = self.policy.admit(self.object) {
                return Decision { standing: self.is_at_home().then(|| Standing::failed(why)), ..decision };
            }
        }
        if self.is_active() {
            decision.standing = Some(match &self.view.target {
                Ok(target) => self.grow(target, &mut decision).unwrap_or_else(|standing| standing),
                Err(Absence::Gone(why) | Absence::Away(why)) => {
                    Standing { state: State::Pending, why: why.clone() }
                }
            });
        }
        // One thing at a time, so that no step of the one rests on what the other is about to change.
        // Once it is complete, steps only put back what has drifted, which a webhook may never allow.
        let is_complete =
            decision.standing.as_ref().is_some_and(|standing| standing.state == State::Completed);
        if decision.placements == placements(self.object) && (decision.steps.is_empty() || is_complete) {
            self.retire(&mut decision);
        }
        decision
    }
}

/// The status that says what was decided.
pub fn status(object: &OperatedAsset, decision: &Decision, now: UnixTime) -> OperatedAssetStatus {
    let old = object.status.clone().unwrap_or_default();
    let mut status = OperatedAssetStatus { placements: decision.placements.clone(), ..old.clone() };
    let Some(Standing { state, why }) = &decision.standing else { return status };
    let conditions = Conditions::new(object, &old.conditions, now);
    status.state = Some(*state);
    status.conditions = vec![conditions.make(READY, *state == State::Completed, why)];
    // Where the operator could not be looked at, its last version is still the best that is known.
    if let Some(Progress { standing, installed, holding }) = &decision.operator {
        status.conditions.push(conditions.make(INSTALLED, installed.is_some(), &standing.why));
        status.conditions.extend(holding.iter().map(|(kind, why)| conditions.make(kind, true, why)));
        status.installed_csv = installed.as_ref().map(|installed| installed.name.clone());
        status.operator_version = installed.as_ref().and_then(|installed| installed.version.clone());
    }
    status
}
