use rackwright_e2e::{Lab, checkout, condition, netns};
use serde_json::{Value, json};

use crate::{
    api::{Api, At},
    olm::{self, Operator},
    setup::{self, database, database_with, namespace},
};

const FIRST: At = ("OperatedAsset", "team", "orders");
const NAMESPACE: At = ("Namespace", "", "team-operators");
const GROUP: At = ("OperatorGroup", "team-operators", "team-operators");
const SUBSCRIPTION: At = ("Subscription", "team-operators", "db-operators");
const ASSET: At = ("Database", "team", "orders");

#[test]
fn an_asset_follows_its_operator_its_spec_and_nobody_else() {
    if olm::crds().is_none() || !netns::enter() {
        return;
    }
    let (lab, api, mut controller) = setup::start();
    namespace(&api, "team");
    api.apply(
        FIRST,
        database_with(&[("operator/installPlanApproval", json!("Manual")), ("asset/spec/note", json!("a"))]),
    );
    assert!(api.wait_reason(FIRST, "PENDING", "OLMMissing").contains("subscriptions.operators.coreos.com"));
    assert!(!api.has(NAMESPACE));
    olm::install(&lab, &lab.path("cluster/kubeconfig"));

    let operator = Operator::of(&api, "team", "db");
    api.wait_reason(FIRST, "RUNNING", "AwaitingOperator");
    assert_eq!(api.get(GROUP)["spec"]["targetNamespaces"], json!(["team"]));
    assert_eq!(api.get(SUBSCRIPTION)["spec"], api.get(FIRST)["spec"]["operator"]);
    for shared in [NAMESPACE, GROUP, SUBSCRIPTION].map(|at| api.get(at)["metadata"].take()) {
        let (name, namespace) = (
            &shared["annotations"]["aalm.altemista.cloud/name"],
            &shared["annotations"]["aalm.altemista.cloud/namespace"],
        );
        assert_eq!([&shared["labels"]["operatedasset"], name, namespace], ["orders", "orders", "team"]);
        assert!(shared["ownerReferences"].is_null());
    }

    let unresolved = json!({"type": "ResolutionFailed", "status": "True", "reason": "ConstraintsNotSatisfiable", "message": "no such\nchannel"});
    operator
        .says(json!({"conditions": [{"type": "CatalogSourcesUnhealthy", "status": "False"}, unresolved]}));
    assert_eq!(api.wait_reason(FIRST, "FAILED", "ConstraintsNotSatisfiable"), "no such channel");
    assert_eq!(condition(&api.get(FIRST), "ResolutionFailed")["status"], "True");
    operator.plans("1.0.0");
    let remedy = api.wait_reason(FIRST, "PENDING", "RequiresApproval");
    lab.run(std::process::Command::new("sh").args(["-c", remedy.split_once(": ").unwrap().1]), "").unwrap();
    api.wait_reason(FIRST, "RUNNING", "AwaitingOperator");
    operator.reaches("1.0.0", "Installing", "InstallWaiting");
    api.wait_reason(FIRST, "RUNNING", "InstallWaiting");
    operator.reaches("1.0.0", "Failed", "UnsupportedOperatorGroup");
    assert_eq!(api.wait_reason(FIRST, "FAILED", "UnsupportedOperatorGroup"), "db.v1.0.0: as OLM says");
    assert!(!api.has(ASSET) && api.get(FIRST)["status"]["operatorVersion"].is_null());
    operator.succeeds();
    api.wait_reason(FIRST, "COMPLETED", "Completed");
    let (asset, first) = (api.get(ASSET), api.get(FIRST));
    assert_eq!(asset["spec"], json!({"size": 1, "note": "a", "engine": "a"}));
    let owner = &asset["metadata"]["ownerReferences"][0];
    assert_eq!((&owner["uid"], &owner["controller"]), (&first["metadata"]["uid"], &json!(true)));
    let row = lab.kubectl(&["get", "operatedassets", "-n", "team", "--no-headers"]);
    assert!(row.split_whitespace().take(5).eq(["orders", "COMPLETED", "Completed", "db", "1.0.0"]), "{row}");

    // An upgrade that awaits approval leaves the application as it is.
    operator.plans("1.1.0");
    let waiting = api.wait(FIRST, "the plan", |first| {
        condition(first, "InstallPlanPending")["reason"] == "RequiresApproval"
    });
    assert_eq!([&waiting["status"]["state"], &waiting["status"]["operatorVersion"]], ["COMPLETED", "1.0.0"]);
    operator.reaches("1.1.0", "Succeeded", "InstallSucceeded");
    api.wait(FIRST, "the upgrade", |first| first["status"]["operatorVersion"] == "1.1.0");

    // Drift.
    api.merge(ASSET, json!({"spec": {"size": 9, "engine": "b"}}));
    api.merge(SUBSCRIPTION, json!({"metadata": {"labels": null}, "spec": {"channel": "nightly"}}));
    api.merge(GROUP, json!({"spec": {"targetNamespaces": ["team", "default"]}}));
    api.merge(NAMESPACE, json!({"metadata": {"labels": {"operatedasset": "x", "mine": "kept"}}}));
    api.wait(ASSET, "its size", |asset| asset["spec"] == json!({"size": 1, "note": "a", "engine": "b"}));
    api.wait(SUBSCRIPTION, "its channel", |found| {
        found["spec"]["channel"] == "stable" && found["metadata"]["labels"]["operatedasset"] == "orders"
    });
    api.wait(GROUP, "one target", |group| group["spec"]["targetNamespaces"] == json!(["team"]));
    let labels =
        api.wait(NAMESPACE, "its label", |found| found["metadata"]["labels"]["operatedasset"] == "orders");
    assert_eq!(labels["metadata"]["labels"]["mine"], "kept");

    // What is deleted returns.
    let returns = |at| {
        let uid = api.get(at)["metadata"]["uid"].take();
        api.delete(at);
        api.wait(at, "its return", |new| !new.is_null() && new["metadata"]["uid"] != uid);
    };
    [ASSET, GROUP, SUBSCRIPTION].into_iter().for_each(returns);
    let message = "constraints not satisfiable: clusterserviceversion db.v1.1.0 exists and is not referenced by a subscription";
    operator
        .says(json!({"conditions": [{"type": "ResolutionFailed", "status": "True", "message": message}]}));
    api.wait_gone(("ClusterServiceVersion", "team-operators", "db.v1.1.0"));
    assert!(api.has(ASSET));
    returns(NAMESPACE);
    let operator = Operator::of(&api, "team", "db");
    operator.succeeds();

    // A changed spec, with fields that have left it.
    api.apply(FIRST, database_with(&[("asset/spec/size", json!(0))]));
    assert!(api.wait_reason(FIRST, "FAILED", "AssetRejected").contains("spec.size"));
    api.apply(FIRST, database_with(&[("asset/spec/sise", json!(2))]));
    assert!(api.wait_reason(FIRST, "FAILED", "AssetRejected").contains("sise"));
    api.apply(FIRST, database_with(&[("asset/spec/size", json!(2)), ("operator/channel", json!("beta"))]));
    api.wait_reason(FIRST, "COMPLETED", "Completed");
    assert_eq!(api.get(ASSET)["spec"], json!({"size": 2, "engine": "a"}));
    assert_eq!(
        api.get(SUBSCRIPTION)["spec"],
        json!({"name": "db", "source": "hub", "sourceNamespace": "olm", "channel": "beta"})
    );

    // Later ones share the Subscription, even if their names come first.
    let (second, third) = (("OperatedAsset", "team", "a"), ("OperatedAsset", "team", "b"));
    api.apply(second, database());
    api.apply(
        third,
        database_with(&[("operator/channel", json!("beta")), ("operator/source", json!("mirror"))]),
    );
    assert!(
        api.wait_reason(second, "FAILED", "SubscriptionConflict")
            .contains("orders, which has the channel beta")
    );
    assert!(api.wait_reason(third, "FAILED", "SubscriptionConflict").contains("the source olm/mirror"));
    assert!(!api.has(("Database", "team", "a")) && api.get(SUBSCRIPTION)["spec"]["channel"] == "beta");
    // Nor does a slip in the earlier one's spec give them the say.
    api.merge(FIRST, json!({"spec": {"operator": {"config": {"env": []}}}}));
    api.wait_reason(FIRST, "FAILED", "ConfigNotAllowed");
    api.merge(second, json!({"spec": {"operator": {"channel": "alpha"}}}));
    assert!(api.wait_reason(second, "FAILED", "SubscriptionConflict").contains("has the channel beta"));
    api.merge(FIRST, json!({"spec": {"operator": {"config": null}}}));
    api.wait_reason(FIRST, "COMPLETED", "Completed");
    api.delete(third);
    api.apply(second, database_with(&[("operator/channel", Value::Null)]));
    api.wait_reason(second, "COMPLETED", "Completed");
    api.wait_gone(third);

    // A restart, and a lost status, write nothing to the four.
    controller.stop();
    let versions = || {
        [NAMESPACE, GROUP, SUBSCRIPTION, ASSET, second]
            .map(|at| api.get(at)["metadata"]["resourceVersion"].take())
    };
    let (before, logged) = (versions(), controller.log().len());
    api.merge(FIRST, json!({"status": null}));
    controller.start();
    api.wait_reason(FIRST, "COMPLETED", "Completed");
    assert_eq!(versions(), before);
    assert_eq!(controller.log()[logged..].lines().count(), 1, "more than its start");

    // Another name or package replaces the asset, but only once the new one is there.
    api.apply(FIRST, database_with(&[("operator/channel", json!("beta")), ("asset/kind", json!("Databse"))]));
    assert!(
        api.wait_reason(FIRST, "FAILED", "AssetNotAllowed").contains("use one of Database.db.example.com")
    );
    api.apply(FIRST, database_with(&[("operator/name", json!("cache")), ("asset/kind", json!("Cache"))]));
    let cache = Operator::of(&api, "team", "cache");
    api.wait_reason(FIRST, "RUNNING", "AwaitingOperator");
    assert!(api.has(ASSET));
    cache.succeeds();
    api.wait_gone(ASSET);
    api.wait(FIRST, "one placement", |first| first["status"]["placements"].as_array().unwrap().len() == 1);
    let taken_over =
        api.wait(SUBSCRIPTION, "its new leader", |found| found["metadata"]["labels"]["operatedasset"] == "a");
    assert!(api.has(("Cache", "team", "orders")) && taken_over["spec"]["channel"] == "beta");
    api.apply(second, database_with(&[("operator/name", json!("cache")), ("asset/kind", json!("Cache"))]));
    api.wait_gone(("ClusterServiceVersion", "team-operators", "db.v1.0.0"));
    assert!(!api.has(SUBSCRIPTION) && api.has(GROUP) && api.has(("Cache", "team", "a")));
}

#[test]
fn the_coordinator_runs_the_controller_itself_and_the_example_applies() {
    if olm::crds().is_none() || !netns::enter() {
        return;
    }
    let lab = Lab::start(&[
        "--catalog-source=olm/hub/db",
        "--catalog-source=olm/operatorhubio-catalog",
        "--operator-config=env",
    ]);
    let api = Api::start(&lab, &lab.path("cluster/kubeconfig"), 8101);
    lab.kubectl(&[
        "apply",
        "-f",
        checkout("deploy/examples/bare-metal-to-application.yaml").to_str().unwrap(),
    ]);
    api.wait_reason(("OperatedAsset", "shop", "orders"), "PENDING", "AwaitingCluster");
    for (name, reason) in [
        ("rack/row-b-01", "NotEnrolled"),
        ("inventory/node-3", "NotEnrolled"),
        ("cluster/production", "InventoryNotReady"),
    ] {
        lab.kubectl(&[
            "wait",
            "-n",
            "shop",
            name,
            &format!(r#"--for=jsonpath={{.status.conditions[?(@.type=="Ready")].reason}}={reason}"#),
        ]);
    }

    olm::install(&lab, &lab.path("cluster/kubeconfig"));
    namespace(&api, "team");
    let config = json!({"env": [{"name": "A", "value": "b"}]});
    api.apply(FIRST, database_with(&[("operator/config", config.clone())]));
    Operator::of(&api, "team", "db").succeeds();
    api.wait_reason(FIRST, "COMPLETED", "Completed");
    assert_eq!(api.get(SUBSCRIPTION)["spec"]["config"], config);
    api.delete(FIRST);
    api.wait_gone(FIRST);
    assert!(!api.has(ASSET) && !api.has(NAMESPACE));
}
