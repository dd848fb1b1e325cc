//! A coordinator, and the controller as the plain manifests run it.

use std::{fs, process::Command};

use rackwright_e2e::{Lab, Process, binary, checkout, wait_until};
use serde_json::{Value, json};

use crate::api::Api;

pub const ACCOUNT: &str = "--as=system:serviceaccount:rackwright-system:rackwright-assets";

pub fn start() -> (Lab, Api, Process) {
    let lab = Lab::start(&["--asset-controller=rackwright-system/rackwright-assets"]).with_proxy();
    let manifests = checkout("deploy/manifests.yaml");
    lab.kubectl(&[
        "apply",
        "-l",
        "app.kubernetes.io/name=rackwright-assets",
        "-f",
        manifests.to_str().unwrap(),
    ]);
    let kubectl = |line: &str| lab.kubectl(&line.split(' ').collect::<Vec<_>>());
    let mut kubeconfig: Value = serde_json::from_str(&kubectl("config view --raw -o json")).unwrap();
    kubeconfig["users"][0]["user"] =
        json!({"token": kubectl("create token -n rackwright-system rackwright-assets")});
    fs::write(lab.path("account"), kubeconfig.to_string()).unwrap();
    wait_until("the policy", || {
        lab.try_kubectl(&[ACCOUNT, "create", "namespace", "x", "--dry-run=server"])
            .is_err_and(|error| error.contains("may change only"))
    });

    let deployment: Value =
        serde_json::from_str(&kubectl("get deployment -n rackwright-system rackwright-assets -o json"))
            .unwrap();
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    let mut command = Command::new(binary(container["command"][0].as_str().unwrap()));
    command.args(container["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap()));
    command
        .args([
            "--catalog-source",
            "olm/hub,olm/mirror,olm/operatorhubio-catalog/cloudnative-pg",
            "--kubeconfig",
        ])
        .arg(lab.path("account"));
    let controller = Process::spawn(lab.path("controller.log"), &command);
    let api = Api::start(&lab, &lab.path("cluster/kubeconfig"), 8101);
    (lab, api, controller)
}

/// An OperatedAsset of the package `db`, with a Database of its own name.
pub fn database() -> Value {
    json!({"spec": {
        "operator": {"name": "db", "source": "hub", "sourceNamespace": "olm", "channel": "stable"},
        "asset": {"apiVersion": "db.example.com/v1", "kind": "Database", "spec": {"size": 1}},
    }})
}

/// That, with the values at these JSON pointers under `spec` set.
pub fn database_with(changes: &[(&str, Value)]) -> Value {
    let mut object = database();
    for (pointer, value) in changes {
        *pointer.split('/').fold(&mut object["spec"], |place, key| &mut place[key]) = value.clone();
    }
    object
}

pub fn namespace(api: &Api, name: &str) {
    api.apply(("Namespace", "", name), json!({}));
}
