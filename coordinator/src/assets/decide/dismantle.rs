//! Removes what a placement shared, once its asset is gone: the operator, the OperatorGroup and the Namespaces.

use rackwright_api::{
    asset::{Placement, State},
    keys,
};
use serde_json::Value;

use super::{
    Case, Standing, olm,
    retire::{removing, stuck},
};
use crate::assets::{
    manifests::{self, is_created, is_going, is_usable, listed, name_of},
    view::{Kind, Olm, Step, Target},
};

/// For how long after the deletion a Namespace that cannot be searched is waited for.
const SURVEYING: i64 = 2 * 60;
/// OLM's annotation on a Subscription that it made for a dependency.
const GENERATED: &str = "olm.generated-by";

impl<'a> Case<'a> {
    pub(super) fn remove_shared(
        self,
        target: &'a Target,
        held: &mut Placement,
        steps: &mut Vec<Step>,
    ) -> Result<(), Standing> {
        let members = || self.view.members.iter().map(|member| self.of(member));
        let is_unplaced = |member: Self| {
            member.is_active()
                && !member.held_here().any(|other| other.is(&manifests::placement(member.object)))
        };
        if target.olm.missing.is_empty() && members().any(is_unplaced) {
            return Err(removing(
                "RemovingOperator",
                "another OperatedAsset is starting, and may need the operator",
            ));
        }
        // One that is also leaving counts only until its asset is gone. Else each would leave the rest to the other.
        let needs = members().flat_map(|member| {
            member.held_here().filter(move |other| {
                !member.is_due(other) || (!member.is_wanted(other) && member.is_occupied(target, other))
            })
        });
        let needed: Vec<&str> = needs.map(|other| other.package.as_str()).collect();
        if !needed.contains(&held.package.as_str()) {
            let is_own = target.namespace.as_ref().is_some_and(|found| is_created(found, self.namespace()));
            self.remove_operator(&target.olm, held, is_own && needed.is_empty(), steps)?;
        }
        if needed.is_empty() {
            self.remove_namespaces(target, steps)?;
        }
        Ok(())
    }

    /// Subscriptions go first, since OLM would otherwise install their operators again.
    fn remove_operator(
        self,
        olm: &Olm,
        held: &mut Placement,
        is_last: bool,
        steps: &mut Vec<Step>,
    ) -> Result<(), Standing> {
        let waiting = |kind: &str, found: &Value| {
            stuck(State::Running, "RemovingOperator", &format!("deleting the {kind} {}", name_of(found)))
        };
        let is_own = |found: &Value| {
            is_created(found, self.namespace()) && listed(found, keys::LEFT_BY).next().is_none()
        };
        let is_dependency =
            |found: &Value| listed(found, GENERATED).next().is_some() && !is_usable(found, self.namespace());
        let mut going: Vec<&Value> = olm
            .subscriptions
            .iter()
            .filter(|found| is_own(found) && found["spec"]["name"] == held.package)
            .collect();
        let left: Vec<&Value> =
            held.operators.iter().filter_map(|name| olm::unsubscribed(olm, name)).collect();
        // OLM brings a dependency back for as long as any operator is left that may need it.
        let is_brought = |operator: &Value| olm::unsubscribed(olm, name_of(operator)).is_none();
        if is_last && olm.subscriptions.iter().all(is_dependency) && olm.operators.iter().all(is_brought) {
            going.extend(&olm.subscriptions);
        }
        if let Some(first) = going.first() {
            let brought = going.iter().flat_map(|found| olm::operators_of(found));
            let new: Vec<String> = brought
                .filter(|name| !held.operators.iter().any(|noted| noted == name))
                .map(String::from)
                .collect();
            let next = going.iter().filter(|found| new.is_empty() && !is_going(found));
            steps.extend(next.map(|found| Step::delete(Kind::Subscription.resource(), found)));
            held.operators.extend(new);
            held.operators.dedup();
            return Err(waiting("Subscription", first));
        }
        steps.extend(
            left.iter()
                .filter(|found| !is_going(found))
                .map(|found| Step::delete(Kind::Operator.resource(), found)),
        );
        left.first().map_or(Ok(()), |found| Err(waiting("ClusterServiceVersion", found)))
    }

    fn remove_namespaces(self, target: &'a Target, steps: &mut Vec<Step>) -> Result<(), Standing> {
        let olm = &target.olm;
        if !olm.subscriptions.is_empty() || !olm.operators.is_empty() {
            // Should it be another member's, that one removes the rest after it.
            return Ok(());
        }
        let is_own = |found: &&Value| is_created(found, self.namespace()) && !is_going(found);
        steps.extend(
            olm.groups.iter().filter(is_own).map(|found| Step::delete(Kind::Group.resource(), found)),
        );
        let patient = self.seconds_deleted().is_some_and(|seconds| seconds < SURVEYING);
        let home = target.home.iter().filter(|_| self.view.site.cluster.is_some());
        steps.extend(
            target.namespace.iter().chain(home).filter(is_own).map(|found| Step::sweep(found, patient)),
        );
        Ok(())
    }
}
