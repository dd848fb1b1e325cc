use rackwright_e2e::{netns, wait_until};
use serde_json::json;

use crate::{
    api::Api,
    olm::{self, Operator},
    setup::{self, database, namespace},
};

/// Which of the Subscription, the ClusterServiceVersion, the OperatorGroup and the Namespace are there.
fn shared(api: &Api, namespace: &str) -> [bool; 4] {
    let operators = &*format!("{namespace}-operators");
    [
        ("Subscription", operators, "db-operators"),
        ("ClusterServiceVersion", operators, "db.v1.0.0"),
        ("OperatorGroup", operators, operators),
        ("Namespace", "", operators),
    ]
    .map(|at| api.has(at))
}

#[test]
fn deletion_goes_in_order_and_takes_only_what_nobody_needs() {
    if olm::crds().is_none() || !netns::enter() {
        return;
    }
    let (lab, api, mut controller) = setup::start();
    olm::install(&lab, &lab.path("cluster/kubeconfig"));
    let namespaces = ["order", "both", "busy", "neighbour", "whole", "left", "orphan", "crd"];
    let [a, b] = ["a", "b"].map(|name| move |namespace| ("OperatedAsset", namespace, name));
    for name in namespaces {
        namespace(&api, name);
        api.apply(a(name), database());
    }
    ["order", "both", "left"].into_iter().for_each(|name| api.apply(b(name), database()));
    namespaces.into_iter().for_each(|name| Operator::of(&api, name, "db").succeeds());
    for at in namespaces.map(a).into_iter().chain(["order", "both", "left"].map(b)) {
        api.wait_reason(at, "COMPLETED", "Completed");
    }

    // As OLM subscribes to a dependency.
    let spec = json!({"name": "certs", "source": "hub", "sourceNamespace": "olm"});
    let generated = json!({"metadata": {"annotations": {"olm.generated-by": "install-1"}}, "spec": spec});
    api.apply(("Subscription", "both-operators", "certs-operators"), generated);
    Operator::of(&api, "both", "certs").succeeds();

    api.delete(a("order"));
    api.wait_gone(a("order"));
    assert!(!api.has(("Database", "order", "a")) && shared(&api, "order") == [true; 4]);
    let (asset, csv) =
        (("Database", "order", "b"), ("ClusterServiceVersion", "order-operators", "db.v1.0.0"));
    api.finalizers(asset, &["db.example.com/backup"]);
    api.finalizers(csv, &["operators.coreos.com/csv-cleanup"]);
    api.delete(b("order"));
    assert!(api.wait_reason(b("order"), "RUNNING", "RemovingAsset").contains("db.example.com/backup"));
    assert!(!api.has(asset) && shared(&api, "order") == [true; 4]);
    api.finalizers(asset, &[]);
    api.wait_deleted(csv);
    controller.kill();
    assert_eq!(shared(&api, "order"), [false, false, true, true]);
    api.finalizers(csv, &[]);
    // Neither may leave the operator to the other.
    [a("both"), b("both")].into_iter().for_each(|at| api.delete(at));
    controller.start();
    for at in [b("order"), a("both"), b("both")] {
        api.wait_gone(at);
    }
    assert_eq!([shared(&api, "order"), shared(&api, "both")], [[false; 4]; 2]);

    api.apply(("Secret", "busy-operators", "pull"), json!({}));
    let spec = json!({"name": "other", "source": "hub", "sourceNamespace": "olm"});
    api.apply(("Subscription", "neighbour-operators", "other"), json!({"spec": spec}));
    api.merge(a("left"), json!({"metadata": {"annotations": {"rackwright.dev/abandon": "true"}}}));
    ["busy", "neighbour", "left"].into_iter().for_each(|name| api.delete(a(name)));
    api.delete(("Namespace", "", "whole"));
    // The garbage collector orphans only the kinds that it has heard of.
    let owner = json!({"apiVersion": "v1", "kind": "Secret", "name": "gone", "uid": "1"});
    api.apply(("Database", "orphan", "stray"), json!({"metadata": {"ownerReferences": [owner]}}));
    api.wait_gone(("Database", "orphan", "stray"));
    lab.kubectl(&["delete", "operatedasset", "a", "-n", "orphan", "--cascade=orphan", "--wait=false"]);
    ["busy", "neighbour", "left", "whole", "orphan"].into_iter().for_each(|name| api.wait_gone(a(name)));
    api.delete(b("left"));
    api.wait_gone(b("left"));
    api.delete(("CustomResourceDefinition", "", "operatedassets.aalm.altemista.com"));
    api.wait_gone(a("crd"));
    for (name, expected) in [
        ("busy", [false, false, false, true]),
        ("neighbour", [false, false, true, true]),
        ("whole", [false; 4]),
        ("left", [true; 4]),
        ("orphan", [true; 4]),
        ("crd", [true; 4]),
    ] {
        assert_eq!(shared(&api, name), expected, "{name}");
        let asset = ("Database", name, "a");
        assert_eq!(api.has(asset), expected[0], "{name}");
        assert!(api.get(asset)["metadata"]["ownerReferences"].is_null(), "{name}");
    }
    wait_until("the Event", || api.get(("Event", "busy", "")).to_string().contains("it has the Secret pull"));

    // Applied again, it takes back what it left.
    let uid = api.get(("Database", "crd", "a"))["metadata"]["uid"].take();
    api.wait(("CustomResourceDefinition", "", "operatedassets.aalm.altemista.com"), "its return", |crd| {
        !crd.is_null() && crd["metadata"]["deletionTimestamp"].is_null()
    });
    api.apply(a("crd"), database());
    api.wait_reason(a("crd"), "COMPLETED", "Completed");
    assert_eq!(api.get(("Database", "crd", "a"))["metadata"]["uid"], uid);
}
