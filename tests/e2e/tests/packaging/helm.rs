//! The chart on a real API server. There are no nodes, so the test plays the kubelet.

use std::{fs, path::Path, process::Command};

use rackwright_e2e::{Cluster, Lab, Process, SimRack, binary, checkout, netns, object, wait_until};
use serde_json::{Value, json};

use crate::{
    has_helm, output,
    rights::{COORDINATOR, may},
    words,
};

const FOREIGN: &str = "hardware.tinkerbell.org";

#[track_caller]
fn run(dir: &Path, line: &str) -> String {
    let line = words(line);
    let mut command = Command::new(line[0]);
    command.args(&line[1..]).args(["--namespace", "rackwright-system"]).current_dir(checkout(""));
    output(command.env("KUBECONFIG", dir.join("cluster/kubeconfig")).env("HOME", dir)).unwrap()
}

#[track_caller]
fn get(dir: &Path, what: &str) -> Value {
    serde_json::from_str(&run(dir, &format!("kubectl get {what} -o json"))).unwrap()
}

/// The Deployment's command, with its service account, and its volume in `dir`.
fn pod(dir: &Path, address: &str) -> Command {
    let spec = get(dir, "deployment rackwright-coordinator")["spec"]["template"]["spec"].take();
    let mut kubeconfig: Value =
        serde_json::from_slice(&fs::read(dir.join("cluster/kubeconfig")).unwrap()).unwrap();
    let token = run(dir, &format!("kubectl create token {}", spec["serviceAccountName"].as_str().unwrap()));
    kubeconfig["users"][0]["user"] = json!({"token": token.trim()});
    fs::write(dir.join(address), kubeconfig.to_string()).unwrap();

    let container = &spec["containers"][0];
    let (mount, volume) = (container["volumeMounts"][0]["mountPath"].as_str().unwrap(), dir.join("volume"));
    let mut command = Command::new(binary(container["command"][0].as_str().unwrap()));
    for argument in container["args"].as_array().unwrap() {
        let argument = argument.as_str().unwrap().replace("$(POD_ADDRESS)", address);
        command.arg(argument.replace(mount, volume.to_str().unwrap()));
    }
    command.arg("--kubeconfig").arg(dir.join(address));
    command
}

#[track_caller]
fn wait_services(dir: &Path, address: &str) {
    wait_until(&format!("the Services to lead to {address}"), || {
        let slices = get(dir, "endpointslices");
        let ways = slices["items"].as_array().unwrap().iter().map(|slice| {
            json!([
                slice["metadata"]["labels"]["kubernetes.io/service-name"],
                slice["endpoints"][0]["addresses"],
                slice["ports"]
            ])
        });
        ways.eq([("agents", "UDP", 7443), ("api", "TCP", 8443)].map(|(name, protocol, port)| {
            json!([format!("rackwright-{name}"), [address], [{"name": name, "protocol": protocol, "port": port}]])
        }))
    });
}

fn assert_pods_are_restricted(dir: &Path) {
    run(dir, "kubectl label namespace rackwright-system pod-security.kubernetes.io/enforce=restricted");
    for name in ["rackwright-coordinator", "rackwright-assets"] {
        let spec = get(dir, &format!("deployment {name}"))["spec"]["template"]["spec"].take();
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec});
        fs::write(dir.join("pod.json"), pod.to_string()).unwrap();
        run(dir, &format!("kubectl create --dry-run=server -f {}", dir.join("pod.json").display()));
    }
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn it_is_installed_upgraded_rolled_back_and_uninstalled_under_a_running_rack() {
    if !has_helm() || !netns::enter() {
        return;
    }
    let temporary = tempfile::tempdir().unwrap();
    let dir = &temporary.path().to_owned();
    let _cluster = Cluster::empty(dir);
    let version = json!({"name": "v1alpha1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let spec = json!({"group": "tinkerbell.org", "scope": "Namespaced", "names": {"kind": "Hardware", "plural": "hardware"}, "versions": [version]});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": FOREIGN}, "spec": spec});
    fs::write(dir.join("crd.json"), crd.to_string()).unwrap();
    run(dir, &format!("kubectl create -f {}", dir.join("crd.json").display()));

    let values = "--set replicas=2,firmware.volume.accessMode=ReadWriteMany";
    run(dir, &format!("helm install rackwright deploy/chart --create-namespace {values}"));
    let foreign = get(dir, &format!("crd {FOREIGN}"))["metadata"].take();
    assert_eq!((&foreign["generation"], &foreign["labels"]), (&json!(1), &Value::Null));
    let crds = || run(dir, "kubectl get crds -o name").lines().count();
    let all = fs::read_to_string(checkout("deploy/crds.yaml")).unwrap().matches("\n---\n").count();
    assert_eq!(crds(), all);
    run(dir, &format!("kubectl delete crd {FOREIGN}"));
    assert_pods_are_restricted(dir);

    let mut lab = Lab::around(temporary, &pod(dir, "192.0.2.1"));
    let ports = ["--agent-listen=127.0.0.1:7444", "--api-listen=127.0.0.1:9443"];
    let mut standby = Process::spawn(lab.path("standby.log"), pod(dir, "192.0.2.2").args(ports));
    standby.wait_for_log("standing by");
    wait_services(dir, "192.0.2.1");
    let (rack, _agent) = SimRack::available(&lab, 1, json!({}));
    let host = &rack.server(0);
    let installed = rack.install(&lab, 0, host);
    lab.wait("machine", host, "a status", |machine| !machine["status"].is_null());

    lab.kubectl(&words("create namespace other"));
    for what in
        ["list secrets -n other", "get secrets -n kube-system", "delete crds", "patch racks", "create pods"]
    {
        assert!(!may(&lab, COORDINATOR, what), "{what}");
    }
    lab.apply(object("Rack", "b", json!({"namespace": "other"})));
    assert!(lab.wait_reason("rack", "b", "NamespaceNotAllowed").contains("rackNamespaces"));

    lab.coordinator.stop();
    wait_services(dir, "192.0.2.2");
    standby.stop();

    let replace_pod = |lab: &mut Lab| {
        lab.coordinator = Process::spawn(lab.path("coordinator.log"), &pod(dir, "192.0.2.3"));
        lab.wait_ready();
    };
    // The agent is back, and does as it is told.
    let blink = |lab: &Lab, state: &str| {
        lab.patch("oob", host, json!({"locatorLED": state}));
        lab.wait("oob", host, state, |oob| oob["status"]["locatorLED"] == state);
        lab.wait_converged("rack-1");
    };
    let off = ["firmware", "clusters", "hostsOnDemand", "assets"]
        .map(|family| format!("controllers.{family}=false"));
    run(
        dir,
        &format!(
            "helm upgrade rackwright deploy/chart --set {},rackNamespaces={{default,other}}",
            off.join(",")
        ),
    );
    let machines = lab.resource_versions("machines");
    // One namespace that has lost its RoleBinding holds up no other.
    lab.kubectl(&words("-n other delete rolebinding rackwright-coordinator-secrets"));
    replace_pod(&mut lab);
    blink(&lab, "On");
    assert!(lab.wait_reason("rack", "b", "NamespaceNotAllowed").contains("helm upgrade"));
    lab.kubectl(&words(
        "-n other create rolebinding rackwright-coordinator-secrets --clusterrole=rackwright-coordinator-secrets --serviceaccount=rackwright-system:rackwright-coordinator",
    ));
    lab.wait_reason("rack", "b", "NotEnrolled");
    for what in ["list machines", "list clusters", "list metal3hosts", "create rolebindings"] {
        assert!(!may(&lab, COORDINATOR, what), "{what}");
    }
    assert_eq!(lab.resource_versions("machines"), machines);
    lab.coordinator.stop();
    // That one refusal was meant, and any other still fails the test.
    let is_meant = |line: &&str| line.contains(r#""secrets" in API group "" in the namespace "other""#);
    let log = lab.coordinator.log();
    fs::write(
        lab.path("coordinator.log"),
        Vec::from_iter(log.lines().filter(|line| !is_meant(line))).join("\n") + "\n",
    )
    .unwrap();
    run(dir, "helm rollback rackwright 1");
    wait_until("the rights to return", || may(&lab, COORDINATOR, "list machines"));

    run(dir, "helm uninstall rackwright");
    wait_until("the rights to go", || !may(&lab, COORDINATOR, "list racks"));
    assert_eq!(crds(), all);
    run(dir, "kubectl get secret/rackwright-ca rack/rack-1");
    assert!(get(dir, "pvc rackwright-firmware")["metadata"]["deletionTimestamp"].is_null());
    run(dir, &format!("helm install rackwright deploy/chart {values}"));
    run(dir, "helm uninstall rackwright");

    // The plain manifests take over. Only the claim that Helm has left is not as they have it.
    let manifests = fs::read_to_string(checkout("deploy/manifests.yaml")).unwrap();
    lab.apply(manifests.replace("ReadWriteOnce", "ReadWriteMany"));
    replace_pod(&mut lab);
    wait_services(dir, "192.0.2.3");
    blink(&lab, "Off");
    lab.wait_reason("bmh", host, "Provisioned");
    let now = rack.truth(0);
    assert_eq!((now.boots, now.power_offs), (installed.boots, installed.power_offs));
}
