//! Reads what OLM says of an operator.

use k8s_openapi::jiff::Timestamp;
use rackwright_api::asset::{Placement, State};
use rackwright_protocol::{UnixTime, report::Problem};
use serde_json::Value;

use super::Standing;
use crate::assets::{
    manifests::{is_created, is_going, items, name_of, text},
    policy::NOT_ALLOWED,
    view::{Olm, named},
};

/// How long OLM may be silent, or busy, before that is a failure.
const PATIENCE: i64 = 15 * 60;
const PLAN_PENDING: &str = "InstallPlanPending";
const PLAN_FAILED: &str = "InstallPlanFailed";
const APPROVAL: &str = "RequiresApproval";
/// The Subscription's conditions, in the order in which they explain a missing operator.
const PASSED_ON: [(&str, State); 11] = [
    (PLAN_FAILED, State::Failed),
    ("BundleUnpackFailed", State::Failed),
    ("ResolutionFailed", State::Failed),
    ("InstallPlanMissing", State::Failed),
    (PLAN_PENDING, State::Running),
    ("BundleUnpacking", State::Running),
    ("CatalogSourcesUnhealthy", State::Pending),
    ("Deprecated", State::Completed),
    ("PackageDeprecated", State::Completed),
    ("ChannelDeprecated", State::Completed),
    ("BundleDeprecated", State::Completed),
];

pub struct Progress {
    pub standing: Standing,
    pub installed: Option<Installed>,
    /// The Subscription's conditions that hold.
    pub holding: Vec<(&'static str, Problem)>,
}

/// A ClusterServiceVersion that has succeeded.
pub struct Installed {
    pub name: String,
    pub version: Option<String>,
    /// The name and the kind of each CRD that it owns.
    owned: Vec<(String, String)>,
}

impl Installed {
    fn of(operator: &Value) -> Self {
        let owned = items(&operator["spec"]["customresourcedefinitions"]["owned"]);
        Self {
            name: name_of(operator).into(),
            version: operator["spec"]["version"].as_str().map(String::from),
            owned: owned.map(|owned| (text(&owned["name"]).into(), text(&owned["kind"]).into())).collect(),
        }
    }

    /// The CRD of the asset, if the operator owns it.
    pub fn definition_of(&self, asked: &Placement) -> Result<&str, Problem> {
        let group = |name: &str| name.split_once('.').map_or("", |(_, group)| group).to_owned();
        let found = self.owned.iter().find(|(name, kind)| *kind == asked.kind && group(name) == asked.group);
        found.map(|(name, _)| name.as_str()).ok_or_else(|| {
            let owned: Vec<String> =
                self.owned.iter().map(|(name, kind)| format!("{kind}.{}", group(name))).collect();
            let remedy = if owned.is_empty() {
                "it owns no CRD".into()
            } else {
                format!("use one of {}", owned.join(", "))
            };
            Problem::new(
                NOT_ALLOWED,
                format!("{} does not own {}.{}; {remedy}", self.name, asked.kind, asked.group),
            )
        })
    }
}

/// The ClusterServiceVersions that a Subscription has brought, or is bringing.
pub fn operators_of(subscription: &Value) -> impl Iterator<Item = &str> {
    ["installedCSV", "currentCSV"]
        .into_iter()
        .map(|key| text(&subscription["status"][key]))
        .filter(|name| !name.is_empty())
}

/// The ClusterServiceVersion of this name, if no Subscription has it.
pub fn unsubscribed<'a>(olm: &'a Olm, name: &str) -> Option<&'a Value> {
    named(&olm.operators, name)
        .filter(|_| olm.subscriptions.iter().flat_map(operators_of).all(|other| other != name))
}

/// Whether OLM cannot resolve a Subscription, and names this ClusterServiceVersion among the causes.
pub fn is_blocked_by(subscription: &Value, operator: &str) -> bool {
    let failure =
        |condition: &&Value| condition["type"] == "ResolutionFailed" && condition["status"] == "True";
    let messages =
        items(&subscription["status"]["conditions"]).filter(failure).map(|failure| text(&failure["message"]));
    messages.flat_map(|message| message.split([' ', ',', '/'])).any(|word| word == operator)
}

/// The Subscription to this package, if Rackwright made it.
pub fn own_subscription<'a>(olm: &'a Olm, package: &str, namespace: &str) -> Option<&'a Value> {
    olm.subscriptions.iter().find(|found| found["spec"]["name"] == package && is_created(found, namespace))
}

/// Keeps the names of the ClusterServiceVersions, which go after the Subscription that names them.
pub fn note_operators(held: &mut Placement, olm: &Olm, namespace: &str) {
    held.operators.retain(|name| named(&olm.operators, name).is_some());
    let subscription = own_subscription(olm, &held.package, namespace);
    held.operators.extend(subscription.into_iter().flat_map(operators_of).map(String::from));
    held.operators.sort();
    held.operators.dedup();
}

/// In OLM's words, with `fallback` for a missing reason.
fn said(condition: &Value, fallback: &str) -> Problem {
    let reason = Some(text(&condition["reason"])).filter(|reason| !reason.is_empty()).unwrap_or(fallback);
    let message = Some(text(&condition["message"])).filter(|message| !message.is_empty());
    Problem::new(reason, message.map_or_else(|| format!("OLM reports {fallback}"), String::from))
}

fn holding(olm: &Olm, subscription: &Value) -> Vec<(&'static str, State, Problem)> {
    let status = &subscription["status"];
    let plan = named(&olm.plans, text(&status["installPlanRef"]["name"])).unwrap_or(&Value::Null);
    let phase = text(&plan["status"]["phase"]);
    let holds = |(kind, state): (&'static str, State)| {
        let own = items(&status["conditions"])
            .find(|condition| condition["type"] == kind && condition["status"] == "True");
        let is_parked =
            phase == APPROVAL || (phase.is_empty() && own.is_some_and(|own| own["reason"] == APPROVAL));
        match kind {
            PLAN_PENDING if is_parked && plan["spec"]["approved"] != true => {
                let operators = items(&plan["spec"]["clusterServiceVersionNames"])
                    .map(text)
                    .collect::<Vec<_>>()
                    .join(", ");
                let message = format!(
                    r#"installing {} awaits approval: kubectl patch installplan {} -n {} --type merge -p '{{"spec":{{"approved":true}}}}'"#,
                    if operators.is_empty() { "the operator" } else { &operators },
                    status["installPlanRef"]["name"].as_str().unwrap_or("NAME"),
                    text(&subscription["metadata"]["namespace"]),
                );
                Some((kind, State::Pending, Problem::new(APPROVAL, message)))
            }
            // The Subscription has not yet heard of the approval.
            PLAN_PENDING if own.is_some_and(|own| own["reason"] == APPROVAL) => None,
            PLAN_FAILED if phase == "Failed" && own.is_none() => {
                let cause =
                    items(&plan["status"]["conditions"]).find(|condition| condition["status"] == "False");
                Some((kind, state, said(cause.unwrap_or(&plan["status"]), kind)))
            }
            _ => own.map(|own| (kind, state, said(own, kind))),
        }
    };
    PASSED_ON.into_iter().filter_map(holds).collect()
}

pub fn progress(olm: &Olm, subscription: Option<&Value>, now: UnixTime) -> Progress {
    let subscription = subscription.unwrap_or(&Value::Null);
    let holding = holding(olm, subscription);
    let operator = operators_of(subscription)
        .find_map(|name| named(&olm.operators, name))
        .filter(|found| !is_going(found));
    let of_operator = operator.map(|operator| {
        let (name, phase) = (name_of(operator), operator["status"]["phase"].as_str().unwrap_or("Pending"));
        let Problem { reason, message } = said(&operator["status"], phase);
        let state = match phase {
            "Succeeded" if subscription["status"]["installedCSV"] == name => State::Completed,
            "Failed" => State::Failed,
            _ => State::Running,
        };
        Standing::new(state, &reason, format!("{name}: {message}"))
    });
    let of_subscription = holding.iter().find(|(_, state, _)| *state != State::Completed);
    let of_subscription = of_subscription.map(|(_, state, why)| Standing { state: *state, why: why.clone() });
    let mut standing = match (of_operator, of_subscription) {
        (Some(own), Some(other)) if own.state == State::Running && other.state == State::Failed => other,
        (Some(standing), _) | (None, Some(standing)) => standing,
        (None, None) => {
            Standing::new(State::Running, "AwaitingOperator", "waiting for OLM to install the operator")
        }
    };
    let since = [
        &subscription["metadata"]["creationTimestamp"],
        &subscription["status"]["lastUpdated"],
        operator.map_or(&Value::Null, |operator| &operator["status"]["lastTransitionTime"]),
    ];
    let since = since.into_iter().filter_map(|time| text(time).parse::<Timestamp>().ok()).max();
    if standing.state == State::Running
        && since.is_some_and(|since| now.cast_signed() - since.as_second() > PATIENCE)
    {
        let message = format!(
            "OLM has made no progress for 15 minutes; check that its pods run. Last: {}",
            standing.why.message
        );
        standing = Standing::new(State::Failed, "OperatorOverdue", message);
    }
    Progress {
        installed: operator.filter(|_| standing.state == State::Completed).map(Installed::of),
        standing,
        holding: holding.into_iter().map(|(kind, _, why)| (kind, why)).collect(),
    }
}
