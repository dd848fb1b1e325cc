//! Which of the OperatedAssets that share an object has the say over it.

use kube::ResourceExt;
use rackwright_api::{OperatedAsset, asset::Operator, keys};
use rackwright_protocol::report::Problem;
use serde_json::{Value, json};

use super::Case;
use crate::{
    assets::{
        manifests::{follows, listed, text},
        view::{Action, Kind, Step, Target},
    },
    conditions::READY,
};

const CONFLICT: &str = "SubscriptionConflict";

impl<'a> Case<'a> {
    /// The earliest of those that `shares`. Times are in whole seconds, so who has had the say keeps it.
    pub(super) fn leader(
        self,
        found: Option<&Value>,
        shares: impl Fn(&OperatedAsset) -> bool,
    ) -> &'a OperatedAsset {
        let rank = |member: &&OperatedAsset| {
            let ready = member
                .status
                .as_ref()
                .and_then(|status| rackwright_api::condition(&status.conditions, READY));
            let has_lost = ready.is_some_and(|ready| ready.reason == CONFLICT);
            let is_followed = found.is_some_and(|found| follows(found, member));
            (!is_followed, has_lost, member.creation_timestamp(), member.name_any())
        };
        let active = self.view.members.iter().filter(|member| shares(member) && self.of(member).is_active());
        active.min_by_key(rank).unwrap_or(self.object)
    }

    /// The member that a Subscription follows, if that asks for nothing now but still has its asset there. Its
    /// operator must not change under it.
    pub(super) fn sitting(self, target: &'a Target, subscription: &Value) -> Option<&'a OperatedAsset> {
        let package = &self.object.spec.operator.name;
        let followed = self.of(self.view.members.iter().find(|member| follows(subscription, member))?);
        let asks = followed.is_active() && followed.object.spec.operator.name == *package;
        let sits =
            followed.held_here().any(|held| held.package == *package && followed.is_occupied(target, held));
        (sits && !asks).then_some(followed.object)
    }
}

/// The leader's spec, and the fields that are added to it. One that took over with no channel or approval of
/// its own keeps those that it found, as losing either could start an upgrade.
pub fn with_inherited(leader: &OperatedAsset, found: Option<&Value>) -> (Value, Vec<&'static str>) {
    let (mut spec, mut inherited) = (json!(leader.spec.operator), Vec::new());
    let Some(found) = found else { return (spec, inherited) };
    for field in ["channel", "installPlanApproval"] {
        let is_kept = !follows(found, leader) || listed(found, keys::INHERITED).any(|kept| kept == field);
        if is_kept && text(&spec[field]).is_empty() && !text(&found["spec"][field]).is_empty() {
            spec[field] = found["spec"][field].clone();
            inherited.push(field);
        }
    }
    (spec, inherited)
}

/// Notes on a Subscription whether this OperatedAsset has left its asset to it.
pub fn mark_left(subscription: &Value, name: &str, has_left: bool) -> Option<Step> {
    let others = listed(subscription, keys::LEFT_BY).filter(|other| *other != name);
    let names = others.chain(has_left.then_some(name)).collect::<Vec<_>>().join(",");
    let metadata = json!({
        "resourceVersion": subscription["metadata"]["resourceVersion"],
        "annotations": {keys::LEFT_BY: Some(names).filter(|names| !names.is_empty())},
    });
    (listed(subscription, keys::LEFT_BY).any(|other| other == name) != has_left).then(|| {
        Step::on(Kind::Subscription.resource(), subscription, Action::Merge(json!({"metadata": metadata})))
    })
}

/// Whether `later` can do with the Subscription that follows `name`. If so, what else of its own has no effect.
pub fn compare(later: &Operator, name: &str, theirs: &Operator) -> Result<Option<String>, Problem> {
    let source =
        |operator: &Operator| format!("the source {}/{}", operator.source_namespace, operator.source);
    let channel = |operator: &Operator| match operator.channel.as_deref() {
        None | Some("") => None,
        Some(channel) => Some(format!("the channel {channel}")),
    };
    let difference = if source(later) != source(theirs) {
        Some((source(later), source(theirs)))
    } else {
        let theirs = channel(theirs).unwrap_or_else(|| "the default channel".into());
        channel(later).filter(|own| *own != theirs).map(|own| (own, theirs))
    };
    if let Some((own, theirs)) = difference {
        let message = format!(
            "this asks for {own}, and shares its Subscription with the OperatedAsset {name}, which has {theirs}; \
             make them agree, or use another namespace"
        );
        return Err(Problem::new(CONFLICT, message));
    }
    let unheeded = [
        (
            "installPlanApproval",
            later.install_plan_approval.is_some()
                && later.install_plan_approval != theirs.install_plan_approval,
        ),
        ("startingCSV", later.starting_csv.is_some() && later.starting_csv != theirs.starting_csv),
        ("config", !later.config.is_empty() && later.config != theirs.config),
    ];
    let fields: Vec<&str> =
        unheeded.into_iter().filter_map(|(field, differs)| differs.then_some(field)).collect();
    Ok((!fields.is_empty())
        .then(|| format!("the Subscription has the {} of the OperatedAsset {name}", fields.join(" and "))))
}
