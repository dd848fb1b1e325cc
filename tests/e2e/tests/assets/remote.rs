use rackwright_e2e::{condition, netns, wait_for};
use serde_json::json;

use crate::{
    api::Api,
    guest,
    olm::{self, Operator},
    setup::{self, ACCOUNT, database, database_with},
    site::{self, Site},
};

#[test]
fn an_asset_goes_to_its_cluster_once_that_runs_and_is_not_stranded_by_it() {
    if olm::crds().is_none() || !netns::enter() {
        return;
    }
    let (lab, api, _controller) = setup::start();
    let site = Site::start(&lab, 1, json!({"pxeSeconds": 1}));
    let [first, second, third] = ["first", "second", "third"].map(|name| ("OperatedAsset", "default", name));
    let remote = database_with(&[("clusterRef/name", json!("edge"))]);
    api.apply(first, remote.clone());
    api.wait_reason(first, "PENDING", "ClusterMissing");
    lab.apply(site::cluster("edge", &[site::node("n0")]));
    api.wait_reason(first, "PENDING", "AwaitingCluster");
    lab.wait("bmcjob", "n0-reboot", "its end", |job| condition(job, "Completed")["status"] == "True");
    site.installer(&lab, 0, "127.1.2.64").install();
    let vip = lab.get("cluster", "edge")["status"]["clusterAddress"].take();
    let mut guest =
        guest::start(&lab, vip.as_str().unwrap(), &lab.secret("edge-credentials", "token").unwrap());
    let kubeconfig = wait_for("the kubeconfig", || lab.secret("edge-kubeconfig", "kubeconfig"));
    api.wait_reason(first, "PENDING", "AwaitingCluster");
    guest::register(&lab, &kubeconfig, "n0-default", "True");
    api.wait_reason(first, "PENDING", "OLMMissing");
    assert!(lab.try_kubectl(&[ACCOUNT, "get", "secret", "edge-kubeconfig"]).is_ok());
    for secret in ["bmc", "edge-credentials"] {
        assert!(lab.try_kubectl(&[ACCOUNT, "get", "secret", secret]).unwrap_err().contains("forbidden"));
    }

    let there = Api::start(&lab, &lab.path("guest/kubeconfig"), 8102);
    olm::install(&lab, &lab.path("guest/kubeconfig"));
    Operator::of(&there, "default", "db").succeeds();
    api.wait_reason(first, "COMPLETED", "Completed");
    let (asset, operators) = (("Database", "default", "first"), ("Namespace", "", "default-operators"));
    assert!(there.get(asset)["metadata"]["ownerReferences"].is_null() && !api.has(operators));
    there.merge(asset, json!({"spec": {"size": 9}}));
    there.wait(asset, "its size", |asset| asset["spec"]["size"] == 1);
    there.delete(asset);
    there.wait_there(asset);
    let error = lab.try_kubectl(&["delete", "operatedasset", "first", "--cascade=orphan"]).unwrap_err();
    assert!(error.contains("rackwright.dev/abandon=true"), "{error}");

    // It moves here, and leaves nothing there.
    olm::install(&lab, &lab.path("cluster/kubeconfig"));
    api.apply(first, database());
    let operator = Operator::of(&api, "default", "db");
    assert!(there.has(asset));
    operator.succeeds();
    there.wait_deleted(operators);
    assert!(api.has(asset) && !there.has(asset) && there.has(("Namespace", "", "default")));
    assert!(!there.has(("ClusterServiceVersion", "default-operators", "db.v1.0.0")));

    // That cluster has no controller to finish deleting a Namespace.
    let mut finished = there.get(operators);
    finished["spec"]["finalizers"] = json!([]);
    let mut kubectl = std::process::Command::new("kubectl");
    kubectl.arg("--kubeconfig").arg(lab.path("guest/kubeconfig"));
    kubectl.args([
        "replace",
        "--raw",
        "/api/v1/namespaces/default-operators/finalize",
        "--validate=false",
        "-f",
        "-",
    ]);
    lab.run(&mut kubectl, &finished.to_string()).unwrap();
    [second, third].into_iter().for_each(|at| api.apply(at, remote.clone()));
    Operator::of(&there, "default", "db").succeeds();
    [second, third].into_iter().for_each(|at| drop(api.wait_reason(at, "COMPLETED", "Completed")));

    // An outage keeps a deletion waiting, and the Cluster's end does not.
    guest[1].kill();
    api.delete(second);
    assert!(api.wait_reason(second, "PENDING", "ClusterUnreachable").contains("rackwright.dev/abandon=true"));
    api.wait_reason(third, "PENDING", "ClusterUnreachable");
    lab.kubectl(&["delete", "cluster", "edge", "--wait=false"]);
    api.wait_gone(second);
    api.wait_reason(third, "PENDING", "ClusterMissing");
    site::wait_gone(&lab, "cluster", "edge");
    api.delete(third);
    api.wait_gone(third);
    api.wait_reason(first, "COMPLETED", "Completed");
}
