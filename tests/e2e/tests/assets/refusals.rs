use std::{fs, process::Command};

use rackwright_e2e::{netns, object, wait_until};
use serde_json::{Value, json};

use crate::{
    olm::{self, Operator},
    setup::{self, ACCOUNT, database, database_with, namespace},
};

#[test]
fn nobody_gains_a_right_and_nothing_of_anothers_is_taken() {
    if olm::crds().is_none() || !netns::enter() {
        return;
    }
    let (lab, api, _controller) = setup::start();
    olm::install(&lab, &lab.path("cluster/kubeconfig"));

    // From the spec alone, before anything is made.
    let long = "n".repeat(54);
    ["team", &long].into_iter().for_each(|name| namespace(&api, name));
    let kind = |version: &str, kind: &str| ("asset", json!({"apiVersion": version, "kind": kind}));
    let cases = [
        (
            "team",
            kind("rbac.authorization.k8s.io/v1", "RoleBinding"),
            "AssetNotAllowed",
            "RoleBinding is a kind of Kubernetes",
        ),
        ("team", kind("v1", "Pod"), "AssetNotAllowed", "Pod is a kind of Kubernetes"),
        ("team", kind("rbac.authorization.k8s.io/v1", "ClusterRole"), "AssetNotAllowed", "namespaced kind"),
        ("team", ("asset/metadata/namespace", json!("kube-system")), "ForeignNamespace", "kube-system"),
        (
            "team",
            ("clusterRef", json!({"name": "c", "namespace": "default"})),
            "ForeignNamespace",
            "spec.clusterRef",
        ),
        ("team", ("operator/source", json!("mine")), "SourceNotAllowed", "--catalog-source olm/mine/db"),
        ("team", ("operator/config", json!({"env": []})), "ConfigNotAllowed", "--operator-config env"),
        (&long, ("asset/spec/size", json!(1)), "NamespaceTooLong", "at most 53"),
    ];
    for (index, (namespace, change, reason, words)) in cases.into_iter().enumerate() {
        let at = ("OperatedAsset", namespace, &*format!("refused-{index}"));
        api.apply(at, database_with(&[change]));
        let message = api.wait_reason(at, "FAILED", reason);
        assert!(message.contains(words), "{message}");
    }
    assert!(!api.has(("Namespace", "", "team-operators")));
    let manifest = |mut object: Value| {
        (object["apiVersion"], object["kind"]) =
            ("aalm.altemista.com/v1alpha1".into(), "OperatedAsset".into());
        object["metadata"] = json!({"name": "a", "namespace": "team"});
        object.to_string()
    };
    for (field, value) in [
        ("asset/kind", json!("")),
        ("operator/name", json!("My DB")),
        ("clusterRef/name", json!("shop/production")),
        ("operator/installPlanApproval", json!("Never")),
    ] {
        let error = lab.try_apply(manifest(database_with(&[(field, value)]))).unwrap_err();
        assert!(error.contains(&field.replace('/', ".")), "{error}");
    }

    // Each of the four is somebody else's, until it is handed over.
    let at = ("OperatedAsset", "team", "a");
    let theirs = [
        (("Namespace", "", "team-operators"), json!({})),
        (("OperatorGroup", "team-operators", "theirs"), json!({"spec": {"targetNamespaces": ["default"]}})),
        (
            ("Subscription", "team-operators", "db-operators"),
            json!({"spec": {"name": "db", "source": "x", "sourceNamespace": "y"}}),
        ),
    ];
    theirs.iter().for_each(|(at, object)| api.apply(*at, object.clone()));
    olm::define(&api, "Database", "Namespaced");
    api.apply(("Database", "team", "a"), json!({"spec": {"size": 7}}));
    // The controller relies on this to adopt nothing that appears between its look and its write.
    let racing = json!({"apiVersion": "db.example.com/v1", "kind": "Database", "metadata": {"name": "a", "namespace": "team", "resourceVersion": "1"}});
    let error = lab
        .run(Command::new("kubectl").args(["apply", "--server-side", "-f", "-"]), &racing.to_string())
        .unwrap_err();
    assert!(error.contains("has been modified"), "{error}");
    api.apply(at, database());
    for (their, _) in &theirs {
        let remedy = api.wait_reason(at, "FAILED", &format!("{}Taken", their.0));
        assert!(api.get(*their)["metadata"]["annotations"].is_null());
        lab.run(Command::new("sh").args(["-c", remedy.split_once(": ").unwrap().1]), "").unwrap();
    }
    api.wait_reason(at, "RUNNING", "AwaitingOperator");
    Operator::of(&api, "team", "db").succeeds();
    api.wait_reason(at, "FAILED", "AssetTaken");

    // Only the operator's own namespaced kinds.
    olm::define(&api, "Cache", "Namespaced");
    let others = [("Region", "cluster-scoped"), ("Cache", "db.v1.0.0 does not own Cache.db.example.com")];
    for (kind, words) in others {
        let other = ("OperatedAsset", "team", "other");
        api.apply(other, database_with(&[("asset/kind", json!(kind))]));
        assert!(api.wait_reason(other, "FAILED", "AssetNotAllowed").contains(words));
        assert_eq!(api.get((kind, "", ""))["items"], json!([]));
    }
    let (given, twin) = (("OperatedAsset", "team", "given"), ("OperatedAsset", "team", "twin"));
    api.apply(
        ("Database", "team", "given"),
        json!({"metadata": {"annotations": {"rackwright.dev/operated-asset": "given"}}, "spec": {"size": 7}}),
    );
    api.apply(given, database());
    api.apply(twin, database_with(&[("asset/metadata/name", json!("given")), ("asset/spec/size", json!(5))]));
    api.wait_reason(given, "COMPLETED", "Completed");
    api.wait_reason(twin, "FAILED", "AssetTaken");
    assert_eq!(api.get(("Database", "team", "given"))["spec"]["size"], 1);

    lab.kubectl(&["delete", "operatedassets", "--all", "-n", "team"]);
    assert!(
        theirs.iter().all(|(their, _)| api.has(*their))
            && api.has(("ClusterServiceVersion", "team-operators", "db.v1.0.0"))
    );
    assert!(
        api.get(("Database", "team", "a"))["spec"]["size"] == 7 && !api.has(("Database", "team", "given"))
    );

    // The controller's own rights.
    lab.apply_secret("bmc", json!({"username": "admin", "password": "secret"}));
    let as_controller =
        |line: &str| lab.try_kubectl(&[ACCOUNT].into_iter().chain(line.split(' ')).collect::<Vec<_>>());
    for line in [
        "get secret bmc",
        "get secrets -A",
        "get secrets -n rackwright-system",
        "get secrets -n team-operators",
        "get baremetalhosts",
        "create rolebinding x --clusterrole=rackwright-assets-survey --user=x",
    ] {
        assert!(as_controller(line).unwrap_err().contains("forbidden"), "{line}");
    }
    for line in ["delete namespace team", "label namespace default rackwright.dev/operators-for=x"] {
        assert!(as_controller(line).unwrap_err().contains("may change only"), "{line}");
    }
    let wide = json!({"apiVersion": "operators.coreos.com/v1", "kind": "OperatorGroup", "metadata": {"name": "wide", "namespace": "team-operators"}});
    let error =
        lab.run(Command::new("kubectl").args([ACCOUNT, "create", "-f", "-"]), &wide.to_string()).unwrap_err();
    assert!(error.contains("may target only"), "{error}");
    let labels = json!({"olm.managed": "true", "rbac.authorization.k8s.io/aggregate-to-admin": "true"});
    let rules = json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]);
    api.apply(("ClusterRole", "", "from-a-bundle"), json!({"metadata": {"labels": labels}, "rules": rules}));
    wait_until("the role to be kept out", || {
        fs::read_to_string(lab.path("cluster/logs/kube-controller-manager.log"))
            .unwrap()
            .contains("only the kinds of operators")
    });
    assert!(as_controller("get secret bmc").is_err());
    api.delete(("ClusterRole", "", "from-a-bundle"));
    // It may look into a Namespace that it made, until a Rack keeps credentials there.
    namespace(&api, "odd");
    api.apply(("OperatedAsset", "odd", "a"), database());
    wait_until("the grant", || as_controller("get secrets -n odd-operators").is_ok());
    lab.apply(object("Rack", "odd", json!({"namespace": "odd-operators"})));
    wait_until("its end", || as_controller("get secrets -n odd-operators").is_err());

    // Its authors' rights.
    lab.kubectl(&["create", "rolebinding", "editor", "-n", "team", "--clusterrole=edit", "--user=editor"]);
    lab.kubectl(&[
        "create",
        "rolebinding",
        "author",
        "-n",
        "team",
        "--clusterrole=rackwright-assets-edit",
        "--user=author",
    ]);
    let create = |user: &str, object: Value| {
        lab.run(
            Command::new("kubectl").args(["create", "--dry-run=server", "--as", user, "-f", "-"]),
            &manifest(object),
        )
    };
    let remote = database_with(&[("clusterRef/name", json!("c"))]);
    create("editor", remote.clone()).unwrap();
    create("author", database()).unwrap();
    assert!(create("author", remote).unwrap_err().contains("the right to get the Secret c-kubeconfig"));
}
