//! The coordinator as a guest of Kubernetes: other products' CRDs, a pod's account, and users' rights.

use std::{fs, path::Path, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD};
use rackwright_certs::Authority;
use rackwright_e2e::{Cluster, Lab, SimRack, binary, netns, wait_until};
use serde_json::{Value, json};

/// Runs `test` with the folder of a cluster that the coordinator does not own.
pub fn with_cluster(test: impl FnOnce(tempfile::TempDir)) {
    let dir = tempfile::tempdir().unwrap();
    let _cluster = Cluster::start(dir.path());
    test(dir);
}

pub const HOSTS_CRD: &str = "baremetalhosts.metal3.io";

/// A coordinator that finds another product's BareMetalHost CRD in the cluster.
pub fn beside_another_product(dir: tempfile::TempDir) -> Lab {
    let kubeconfig = dir.path().join("cluster/kubeconfig");
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let foreign = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": HOSTS_CRD},
        "spec": {
            "group": "metal3.io", "scope": "Namespaced", "names": {"kind": "BareMetalHost", "plural": "baremetalhosts", "shortNames": ["bmh"]},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
        },
    });
    fs::write(dir.path().join("crd.json"), foreign.to_string()).unwrap();
    let mut create = Command::new("kubectl");
    create.env("KUBECONFIG", &kubeconfig).env("KUBECACHEDIR", dir.path().join("kubectl"));
    assert!(create.args(["create", "-f"]).arg(dir.path().join("crd.json")).status().unwrap().success());

    let command = Cluster::coordinator(dir.path());
    Lab::around(dir, &command)
}

#[test]
fn another_products_crd_is_left_alone_until_it_is_handed_over() {
    if !netns::enter() {
        return;
    }
    with_cluster(|dir| {
        let lab = beside_another_product(dir);
        let rack = SimRack::new(&lab, 1, 1, json!({"defaults": {"poweredOn": true}}));
        let host = |name: &str, spec: Value, status: Value| {
            lab.apply(json!({"apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "metadata": {"name": name}, "spec": spec, "status": status}));
        };
        let spec = json!({"bmc": {"address": rack.bmc_address(0), "credentialsName": "bmc"}, "online": true, "image": rack.image("demo")});
        host("theirs", spec, json!({"provisioning": {"state": "provisioned", "image": rack.image("demo")}}));
        host("unreadable", json!({"bmc": 7}), json!({}));
        let before = lab.get("bmh", "theirs");
        rack.declare(&lab, "Automatic");
        let _agent = rack.agent(&lab, "agent");
        lab.wait_reason("oob", &rack.server(0), "Ready");
        let remedy = lab.wait_reason("rack", "rack-1", "ForeignCRD");
        assert_eq!(
            (lab.get("crd", HOSTS_CRD)["metadata"]["generation"].as_i64(), lab.get("bmh", "theirs")),
            (Some(1), before)
        );
        assert_eq!(lab.list("bmh").len(), 2);

        // What the other product installed stays installed.
        lab.kubectl(&remedy.split('`').nth(1).unwrap().split(' ').skip(1).collect::<Vec<_>>());
        lab.wait_reason("bmh", "theirs", "Provisioned");
        lab.wait_converged("rack-1");
        assert_eq!((rack.truth(0).power_offs, rack.truth(0).disk_touched), (0, false));
    });
}

#[test]
fn it_runs_in_a_pod_with_a_supplied_ca() {
    if !netns::enter() {
        return;
    }
    with_cluster(|dir| {
        let kubeconfig: Value =
            serde_json::from_slice(&fs::read(Cluster::account(dir.path())).unwrap()).unwrap();
        let cluster = &kubeconfig["clusters"][0]["cluster"];
        // What a kubelet would give the pod, in this test's own mount namespace.
        let account = Path::new("/var/run/secrets/kubernetes.io/serviceaccount");
        assert!(Command::new("mount").args(["-t", "tmpfs", "none", "/var/run"]).status().unwrap().success());
        fs::create_dir_all(account).unwrap();
        fs::write(
            account.join("ca.crt"),
            STANDARD.decode(cluster["certificate-authority-data"].as_str().unwrap()).unwrap(),
        )
        .unwrap();
        fs::write(account.join("token"), kubeconfig["users"][0]["user"]["token"].as_str().unwrap()).unwrap();
        fs::write(account.join("namespace"), "default").unwrap();
        let (certificate, key) = Authority::generate(rackwright_protocol::now()).unwrap();
        let both = dir.path().join("ca.pem");
        fs::write(&both, format!("{}{certificate}", key.expose())).unwrap();

        let port = cluster["server"].as_str().unwrap().rsplit(':').next().unwrap();
        let mut command = Command::new("env");
        command.args([
            "-i",
            "KUBERNETES_SERVICE_HOST=127.0.0.1",
            &format!("KUBERNETES_SERVICE_PORT={port}"),
            "HOME=/nonexistent",
        ]);
        command
            .arg(binary("rackwright-coordinator"))
            .arg("--disable=assets")
            .arg("--ca-certificate")
            .arg(&both)
            .arg("--ca-key")
            .arg(&both);
        let lab = Lab::around(dir, &command);
        let _running = SimRack::available(&lab, 1, json!({}));
        let pin = Authority::fingerprint_of(certificate.as_bytes()).unwrap();
        assert!(lab.token("rack-1").ends_with(&pin.to_string()));
        let published =
            lab.kubectl(&["-n", "rackwright-system", "get", "configmap/rackwright-ca", "-o", "yaml"]);
        assert!(
            !published.contains("PRIVATE")
                && lab.try_kubectl(&["-n", "rackwright-system", "get", "secret/rackwright-ca"]).is_err()
        );
    });
}

#[test]
fn kubernetes_decides_who_may_list_servers() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({}));
    let ca = lab.ca_file();
    let list = |token: &str, more: &[&str]| {
        let flags =
            ["servers", "--server", "https://localhost:8443", "--ca", ca.to_str().unwrap(), "--token", token];
        lab.lcmctl(&[&flags[..], more].concat())
    };
    lab.kubectl(&["create", "serviceaccount", "viewer"]);
    let token = lab.kubectl(&["create", "token", "viewer"]);
    assert!(list("guess", &[]).unwrap_err().contains("401"));
    assert!(list(&token, &["-n", "default"]).unwrap_err().contains("403"));

    lab.kubectl(&["create", "role", "viewer", "--verb=list", "--resource=oobs,baremetalhosts"]);
    lab.kubectl(&["create", "rolebinding", "viewer", "--role=viewer", "--serviceaccount=default:viewer"]);
    wait_until("the role to count", || {
        list(&token, &["-n", "default"]).is_ok_and(|table| table.contains(&rack.truth(0).serial))
    });
    let servers: Value =
        serde_json::from_str(&list(&token, &["-n", "default", "-o", "json"]).unwrap()).unwrap();
    assert_eq!([&servers["items"][0]["name"], &servers["items"][0]["state"]], [&rack.server(0), "available"]);
    assert!(list(&token, &[]).unwrap_err().contains("403"));
}

#[test]
fn a_rack_keeps_its_plan_while_a_crd_that_it_relies_on_is_not_ours() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({}));
    let address = rack.install(&lab, 0, &rack.server(0)).address;
    lab.wait_converged("rack-1");
    let plan = lab.get("rack", "rack-1")["status"]["plan"].clone();
    lab.kubectl(&["label", "crd", "baremetalhosts.metal3.io", "rackwright.dev/owner-"]);
    lab.wait_reason("rack", "rack-1", "ForeignCRD");
    assert_eq!(lab.get("rack", "rack-1")["status"]["plan"], plan);
    rack.set(0, json!({"reboot": true}));
    rack.wait(0, "its address after a reboot", |truth| truth.os_boots == 2 && truth.address == address);
}
