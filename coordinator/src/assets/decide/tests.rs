//! What takes too long, or too many steps, to reach end to end.

use serde_json::{Value, json};

use super::*;
use crate::assets::view::{Action, Kind, Olm, Site};

const START: &str = "1970-01-01T00:00:00Z";

fn own(name: &str, rest: Value) -> Value {
    let mut object = rest;
    let annotations = json!({"rackwright.dev/created-for": "team", "rackwright.dev/operated-asset": "a"});
    object["metadata"] = json!({"name": name, "creationTimestamp": START, "annotations": annotations, "ownerReferences": [{"uid": "1"}]});
    object
}

fn subscription(package: &str, status: Value) -> Value {
    own(&format!("{package}-operators"), json!({"spec": {"name": package}, "status": status}))
}

/// The OperatedAsset `a`, which asks for the last package and has been placed with each.
fn view(packages: &[&str], subscriptions: Vec<Value>) -> View {
    let placed = |package| {
        let operators = [format!("{package}.v1")];
        json!({"package": package, "group": "x.example", "kind": "X", "name": "a", "definition": "xs.x.example", "operators": operators})
    };
    let object = json!({
        "metadata": {"name": "a", "namespace": "team", "uid": "1"},
        "spec": {
            "operator": {"name": packages.last(), "source": "hub", "sourceNamespace": "olm"},
            "asset": {"apiVersion": "x.example/v1", "kind": "X"},
        },
        "status": {"placements": packages.iter().map(placed).collect::<Vec<_>>()},
    });
    let asset = Asset::Read(Kind::Plan.resource(), Some(own("a", json!({}))));
    let target = Target {
        olm: Olm { subscriptions, ..Olm::default() },
        assets: [(("a".into(), "xs.x.example".into(), "a".into()), asset)].into(),
        ..Target::default()
    };
    let site = Site { namespace: "team".into(), cluster: None };
    View {
        site,
        members: vec![serde_json::from_value(object).unwrap()],
        wholesale: false,
        target: Ok(target),
    }
}

fn with_case<T>(view: &View, now: UnixTime, look: impl FnOnce(Case) -> T) -> T {
    let policy = Policy { sources: vec!["olm/hub".parse().unwrap()], config: Vec::new() };
    look(Case { view, policy: &policy, object: &view.members[0], now })
}

#[test]
fn both_waits_have_a_deadline() {
    let reasons = |view: &View| {
        [900, 901].map(|now| with_case(view, now, |case| case.decide().standing.unwrap().why.reason))
    };
    let mut view = view(&["db"], vec![subscription("db", json!({}))]);
    assert_eq!(reasons(&view), ["AwaitingOperator", "OperatorOverdue"]);
    view.members[0].metadata.deletion_timestamp = Some(crate::conditions::time(0));
    assert_eq!(reasons(&view), ["RemovingAsset", "AssetStuck"]);
}

#[test]
fn an_operator_makes_way_only_for_a_package_that_exists() {
    let failure =
        |message| json!({"conditions": [{"type": "ResolutionFailed", "status": "True", "message": message}]});
    for (status, is_removed) in [
        (json!({}), false),
        (failure("no operators found in package new in the catalog"), false),
        (failure("new.v1 and @existing/team-operators//db.v1 provide X (x.example/v1)"), true),
        (json!({"currentCSV": "new.v1"}), true),
    ] {
        let old = subscription("db", json!({"installedCSV": "db.v1"}));
        let view = view(&["db", "new"], vec![old, subscription("new", status.clone())]);
        let mut decision =
            Decision { placements: placements(&view.members[0]).into(), ..Decision::default() };
        with_case(&view, 0, |case| case.retire(&mut decision));
        let deleted = decision.steps.iter().filter(|step| matches!(step.action, Action::Delete { .. }));
        let expected: &[&str] = if is_removed { &["db-operators"] } else { &[] };
        assert_eq!(deleted.map(|step| &step.name).collect::<Vec<_>>(), expected, "{status}");
    }
}
