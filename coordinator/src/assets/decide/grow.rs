//! Makes what the spec asks for: the Namespace, the OperatorGroup, the Subscription, and last the asset.

use kube::ResourceExt;
use rackwright_api::{
    OperatedAsset,
    asset::{Placement, State},
    keys,
};
use serde_json::{Value, json};

use super::{Case, Decision, Standing, olm, share};
use crate::assets::{
    manifests::{self, SUFFIX, is_asset_of, is_created, is_going, is_usable, name_of},
    policy::NOT_ALLOWED,
    view::{Action, Asset, Kind, Step, Target, named},
};

fn terminating(kind: &str, name: &str) -> Standing {
    let message = format!(
        "the {kind} {name} is being deleted, and is made anew once it is gone; if that lasts, see its finalizers"
    );
    Standing::new(State::Pending, "AwaitingDeletion", message)
}

impl<'a> Case<'a> {
    /// `Err` is what it has stopped at.
    pub(super) fn grow(self, target: &'a Target, decision: &mut Decision) -> Result<Standing, Standing> {
        if !target.olm.missing.is_empty() {
            let message = format!(
                "OLM is not installed: the cluster lacks the CRDs {}. Install OLM, and this goes on by itself",
                target.olm.missing.join(", ")
            );
            return Err(Standing::new(State::Pending, "OLMMissing", message));
        }
        let asked = manifests::placement(self.object);
        let Some(index) = decision.placements.iter().position(|held| held.is(&asked)) else {
            let same = decision.placements.iter().find(|held| held.has_asset_of(&asked));
            let definition = same.and_then(|held| held.definition.clone());
            decision.placements.push(Placement {
                definition,
                operators: self.noted(&asked.package),
                ..asked
            });
            return Err(Standing::new(State::Running, "Subscribing", "asking OLM for the operator"));
        };
        olm::note_operators(&mut decision.placements[index], &target.olm, self.namespace());
        self.namespaces(target, &mut decision.steps)?;
        self.group(target, &mut decision.steps)?;
        let (subscription, unheeded) = self.subscription(target, &mut decision.steps)?;

        // OLM gives a new Subscription no operator that an earlier one installed, but installs it anew once it is gone.
        let noted = decision.placements[index].operators.iter();
        let stranded = noted.filter(|name| subscription.is_some_and(|found| olm::is_blocked_by(found, name)));
        let stranded =
            stranded.filter_map(|name| olm::unsubscribed(&target.olm, name)).filter(|found| !is_going(found));
        decision.steps.extend(stranded.map(|found| Step::delete(Kind::Operator.resource(), found)));

        let progress = decision.operator.insert(olm::progress(&target.olm, subscription, self.now));
        let Some(installed) = &progress.installed else { return Err(progress.standing.clone()) };
        let definition = installed.definition_of(&asked).map_err(Standing::failed)?;
        let held = &mut decision.placements[index];
        if held.definition.replace(definition.into()).as_deref() != Some(definition) {
            return Err(Standing::new(
                State::Running,
                "Applying",
                format!("making the {} {}", asked.kind, asked.name),
            ));
        }
        decision.steps.extend(self.asset_step(target, held)?);

        let done = format!("{} runs, and has the {} {}", installed.name, asked.kind, asked.name);
        let earlier = decision.placements.iter().filter(|held| !held.has_asset_of(&asked)).map(|held| {
            let place = held.cluster.as_ref().map(|cluster| format!(" on the Cluster {cluster}"));
            format!("the earlier {} {}{} is being removed", held.kind, held.name, place.unwrap_or_default())
        });
        let message = [done].into_iter().chain(unheeded).chain(earlier).collect::<Vec<_>>().join("; ");
        Ok(Standing::new(State::Completed, "Completed", message))
    }

    /// Refuses what is somebody else's, and waits for what is being deleted.
    fn check(self, kind: Kind, found: Option<&Value>) -> Result<(), Standing> {
        let Some(found) = found else { return Ok(()) };
        let (kind, name) = (kind.resource().kind, name_of(found));
        if is_going(found) {
            return Err(terminating(&kind, name));
        }
        if is_usable(found, self.namespace()) {
            return Ok(());
        }
        let place = found["metadata"]["namespace"].as_str().map(|namespace| format!(" -n {namespace}"));
        let message = format!(
            "somebody else made the {kind} {name}. To let it be used and changed, though never deleted: kubectl label {} {name}{} {}={}",
            kind.to_lowercase(),
            place.unwrap_or_default(),
            keys::OPERATORS_FOR,
            self.namespace()
        );
        Err(Standing::new(State::Failed, &format!("{kind}Taken"), message))
    }

    fn namespaces(self, target: &Target, steps: &mut Vec<Step>) -> Result<(), Standing> {
        if target.home.as_ref().is_some_and(is_going) {
            return Err(terminating("Namespace", self.namespace()));
        }
        let found = target.namespace.as_ref();
        self.check(Kind::Namespace, found)?;
        if target.home.is_none() && self.view.site.cluster.is_some() {
            steps.extend(Step::apply(
                Kind::Namespace.resource(),
                None,
                manifests::home(self.namespace()),
                None,
            ));
        }
        let wanted =
            manifests::shared(&self.view.site.operators(), self.leader(found, |_| true), None, found);
        steps.extend(Step::apply(Kind::Namespace.resource(), None, wanted, found));
        Ok(())
    }

    fn group(self, target: &Target, steps: &mut Vec<Step>) -> Result<(), Standing> {
        let (groups, namespace) = (&target.olm.groups, self.view.site.operators());
        if groups.len() > 1 {
            let names = groups.iter().map(name_of).collect::<Vec<_>>().join(", ");
            let message =
                format!("OLM allows one OperatorGroup in {namespace}, which has {names}; delete all but one");
            return Err(Standing::new(State::Failed, "TooManyOperatorGroups", message));
        }
        let found = groups.first();
        self.check(Kind::Group, found)?;
        let spec = json!({"targetNamespaces": [self.namespace()]});
        // The list is a set, from which applying takes nothing that another has added.
        if let Some(found) = found.filter(|found| !manifests::covers(&found["spec"], &spec)) {
            let patch =
                json!({"metadata": {"resourceVersion": found["metadata"]["resourceVersion"]}, "spec": spec});
            steps.push(Step::on(Kind::Group.resource(), found, Action::Merge(patch)));
        }
        let wanted = manifests::shared(
            found.map_or(&namespace, name_of),
            self.leader(found, |_| true),
            Some(spec),
            found,
        );
        steps.extend(Step::apply(Kind::Group.resource(), Some(&namespace), wanted, found));
        Ok(())
    }

    /// Returns the Subscription as it was, and what of this spec it does not heed.
    fn subscription(
        self,
        target: &'a Target,
        steps: &mut Vec<Step>,
    ) -> Result<(Option<&'a Value>, Option<String>), Standing> {
        let (operator, namespace) = (&self.object.spec.operator, self.view.site.operators());
        let (name, all) = (format!("{}{SUFFIX}", operator.name), &target.olm.subscriptions);
        // OLM cannot resolve two Subscriptions to one package.
        let found =
            named(all, &name).or_else(|| all.iter().find(|other| other["spec"]["name"] == operator.name));
        self.check(Kind::Subscription, found)?;
        // Before the apply, which would make its precondition stale.
        steps.extend(found.and_then(|found| share::mark_left(found, &self.object.name_any(), false)));
        let compare = |leader: &OperatedAsset, spec: &Value| {
            let theirs = serde_json::from_value(spec.clone()).unwrap_or_default();
            share::compare(operator, &leader.name_any(), &theirs).map_err(Standing::failed)
        };
        if let Some((sitting, spec)) =
            found.and_then(|found| Some((self.sitting(target, found)?, &found["spec"])))
        {
            return Ok((found, compare(sitting, spec)?));
        }
        let leader = self.leader(found, |member| member.spec.operator.name == operator.name);
        let (spec, inherited) =
            share::with_inherited(leader, found.filter(|found| is_created(found, self.namespace())));
        let unheeded = compare(leader, &spec)?;
        let mut wanted = manifests::shared(found.map_or(&name, name_of), leader, Some(spec), found);
        if !inherited.is_empty() {
            wanted["metadata"]["annotations"][keys::INHERITED] = inherited.join(",").into();
        }
        steps.extend(Step::apply(Kind::Subscription.resource(), Some(&namespace), wanted, found));
        Ok((found, unheeded))
    }

    /// The ClusterServiceVersions that any member has noted for this package.
    fn noted(self, package: &str) -> Vec<String> {
        let held = self.view.members.iter().flat_map(|member| self.of(member).held_here());
        held.filter(|held| held.package == package).flat_map(|held| held.operators.clone()).collect()
    }

    fn asset_step(self, target: &'a Target, held: &Placement) -> Result<Option<Step>, Standing> {
        let Placement { kind, name, .. } = held;
        let (resource, found) = match self.asset(target, held) {
            Asset::Read(resource, found) => (resource, found.as_ref()),
            Asset::Unreadable(why) => return Err(Standing { state: State::Pending, why: why.clone() }),
            Asset::NoKind => {
                let message = format!(
                    "the operator owns {kind}, but the cluster does not serve that kind; see the operator's InstallPlan"
                );
                return Err(Standing::new(State::Pending, "KindMissing", message));
            }
            Asset::ClusterScoped => {
                let message = format!("{kind} is cluster-scoped; the asset must be of a namespaced kind");
                return Err(Standing::new(State::Failed, NOT_ALLOWED, message));
            }
        };
        let version = manifests::api_version(self.object).1;
        if resource.version != version {
            let message =
                format!("{kind} is not served in the version {version}; use {}", resource.api_version);
            return Err(Standing::new(State::Failed, "AssetInvalid", message));
        }
        match found {
            Some(found) if is_going(found) => Err(terminating(kind, name)),
            Some(found) if !is_asset_of(found, self.object) => {
                let message = format!(
                    "the {kind} {name} is somebody else's. Choose another name, or give it to this OperatedAsset, \
                     which then also deletes it, with the annotation {}={}",
                    keys::OPERATED_ASSET,
                    self.object.name_any()
                );
                Err(Standing::new(State::Failed, "AssetTaken", message))
            }
            _ => Ok(Step::apply(
                resource.clone(),
                Some(self.namespace()),
                manifests::asset(self.object),
                found,
            )),
        }
    }
}
