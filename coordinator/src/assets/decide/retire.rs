//! Decides when a placement is to go, and removes its asset.

use kube::ResourceExt;
use rackwright_api::{
    asset::{Placement, State},
    keys,
};
use serde_json::{Value, json};

use super::{Case, Decision, Standing, olm, share};
use crate::{
    assets::{
        manifests::{self, is_asset_of, is_going, is_owned_by, items, text},
        view::{Absence, Action, Asset, Step, Target},
    },
    conditions::READY,
    meta::Meta,
};

/// How long after the deletion an asset may take.
const FINALIZING: i64 = 15 * 60;

pub fn removing(reason: &str, message: impl AsRef<str>) -> Standing {
    Standing::new(State::Running, reason, message)
}

pub fn stuck(state: State, reason: &str, message: &str) -> Standing {
    let remedy =
        format!("To leave everything as it is, annotate the OperatedAsset with {}=true", keys::ABANDON);
    Standing::new(state, reason, format!("{message}. {remedy}"))
}

impl<'a> Case<'a> {
    /// Takes the next step for the first placement that is to go.
    pub(super) fn retire(self, decision: &mut Decision) {
        let Some(index) = decision.placements.iter().position(|held| self.is_due(held)) else { return };
        match self.remove(&mut decision.placements[index], &mut decision.steps) {
            Ok(()) => drop(decision.placements.remove(index)),
            Err(standing) if self.is_deleted() && self.has_the_word() => decision.standing = Some(standing),
            Err(_) => {}
        }
    }

    pub(super) fn is_wanted(self, held: &Placement) -> bool {
        !self.is_deleted() && held.has_asset_of(&manifests::placement(self.object))
    }

    /// Whether an asset of this OperatedAsset may be there.
    pub(super) fn is_occupied(self, target: &'a Target, held: &Placement) -> bool {
        match self.asset(target, held) {
            Asset::Read(_, found) => found.as_ref().is_some_and(|found| is_asset_of(found, self.object)),
            Asset::Unreadable(_) => true,
            Asset::NoKind | Asset::ClusterScoped => false,
        }
    }

    /// An asset is replaced only once its successor is there, so a slip in the spec destroys nothing.
    pub(super) fn is_due(self, held: &Placement) -> bool {
        if held.cluster != self.view.site.cluster || self.is_deleted() {
            return held.cluster == self.view.site.cluster;
        }
        let asked = manifests::placement(self.object);
        if self.is_wanted(held) {
            // Two operators cannot own one kind, so the old goes once OLM has found the new.
            let is_found = |subscription: &Value| {
                subscription["spec"]["name"] == asked.package
                    && (olm::operators_of(subscription).next().is_some()
                        || held.operators.iter().any(|name| olm::is_blocked_by(subscription, name)))
            };
            return !held.is(&asked)
                && self.held_here().any(|other| other.is(&asked))
                && self
                    .view
                    .target
                    .as_ref()
                    .is_ok_and(|target| target.olm.subscriptions.iter().any(is_found));
        }
        let ready = self
            .object
            .status
            .as_ref()
            .and_then(|status| rackwright_api::condition(&status.conditions, READY));
        let is_replaced = ready.is_some_and(|ready| {
            ready.status == "True" && ready.observed_generation == self.object.metadata.generation
        });
        is_replaced || self.view.target.as_ref().is_ok_and(|target| !self.is_occupied(target, held))
    }

    pub(super) fn seconds_deleted(self) -> Option<i64> {
        Some(self.now.cast_signed() - self.object.metadata.deletion_timestamp.as_ref()?.0.as_second())
    }

    /// `Ok`: once `steps` are taken, nothing is left to do for it.
    fn remove(self, held: &mut Placement, steps: &mut Vec<Step>) -> Result<(), Standing> {
        let is_abandoned = self.object.is_true(keys::ABANDON);
        let is_left = is_abandoned
            || self.view.wholesale
            || self.object.finalizers().iter().any(|name| name == "orphan");
        let target = match &self.view.target {
            Ok(target) => target,
            Err(Absence::Away(why)) if !is_left => {
                return Err(stuck(State::Pending, &why.reason, &why.message));
            }
            Err(_) => return Ok(()),
        };
        match self.asset(target, held) {
            _ if self.is_wanted(held) => {}
            Asset::Unreadable(why) if !is_left => {
                return Err(stuck(State::Pending, &why.reason, &why.message));
            }
            Asset::Read(resource, Some(found)) if is_asset_of(found, self.object) => {
                // The garbage collector may be done orphaning before its finalizer is seen.
                let is_orphan =
                    self.is_deleted() && held.cluster.is_none() && !is_owned_by(found, self.object);
                if is_left || (is_orphan && !is_going(found)) {
                    let subscription = olm::own_subscription(&target.olm, &held.package, self.namespace());
                    let subscription = subscription.filter(|_| !is_going(found));
                    steps.extend(
                        subscription.and_then(|found| share::mark_left(found, &self.object.name_any(), true)),
                    );
                    steps.extend(self.disown(found).map(|patch| Step::on(resource.clone(), found, patch)));
                    return Ok(());
                }
                steps.extend((!is_going(found)).then(|| Step::delete(resource.clone(), found)));
                return Err(self.finalizing(held, found));
            }
            _ => {}
        }
        if is_left { Ok(()) } else { self.remove_shared(target, held, steps) }
    }

    /// Keeps the garbage collector away from an asset that is left.
    fn disown(self, asset: &Value) -> Option<Action> {
        let metadata = &asset["metadata"];
        let others: Vec<&Value> = items(&metadata["ownerReferences"])
            .filter(|owner| owner["uid"].as_str() != self.object.metadata.uid.as_deref())
            .collect();
        let patch =
            json!({"metadata": {"resourceVersion": metadata["resourceVersion"], "ownerReferences": others}});
        is_owned_by(asset, self.object).then_some(Action::Merge(patch))
    }

    fn finalizing(self, held: &Placement, asset: &Value) -> Standing {
        let finalizers = items(&asset["metadata"]["finalizers"]).map(text).collect::<Vec<_>>().join(", ");
        let waits = if finalizers.is_empty() {
            "is being deleted".into()
        } else {
            format!("waits for the finalizers {finalizers}")
        };
        let message = format!("the {} {} {waits}", held.kind, held.name);
        if self.seconds_deleted().is_some_and(|seconds| seconds > FINALIZING) {
            stuck(State::Failed, "AssetStuck", &format!("after 15 minutes {message}; see the operator's log"))
        } else {
            removing("RemovingAsset", message)
        }
    }
}
