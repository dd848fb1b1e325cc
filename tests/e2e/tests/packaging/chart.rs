//! The chart without a cluster.

use std::{fs, process::Command};

use rackwright_e2e::checkout;

use crate::{has_helm, output, words};

fn render(flags: &str) -> Result<String, String> {
    output(Command::new(checkout("deploy/render-manifests")).args(flags.split_whitespace()))
}

#[test]
fn the_plain_manifests_are_those_of_the_chart() {
    if !has_helm() {
        return;
    }
    output(Command::new("helm").args(words("lint --strict")).arg(checkout("deploy/chart"))).unwrap();
    let (path, rendered) = (checkout("deploy/manifests.yaml"), render("").unwrap());
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&path, &rendered).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == rendered,
        "deploy/manifests.yaml is stale; rerun with UPDATE_GOLDEN=1"
    );
    assert!(rendered.contains(concat!("localhost/rackwright:", env!("CARGO_PKG_VERSION"))));
}

#[test]
fn values_take_effect_or_are_refused() {
    if !has_helm() {
        return;
    }
    let all = render("").unwrap();
    for (value, flag, right) in [
        ("firmware", "firmware", "firmwarerollouts/status"),
        ("clusters", "clusters", "inventories/status"),
        ("hostsOnDemand", "hosts-on-demand", "metal3hosts/status"),
        ("assets", "assets", "operatedassets/status"),
    ] {
        let less = render(&format!("--set controllers.{value}=false")).unwrap();
        assert!(
            less.contains(&format!("--disable={flag}\n")) && all.contains(right) && !less.contains(right)
        );
    }
    let elsewhere = render("--namespace metal").unwrap();
    assert!(!elsewhere.split_once("---").unwrap().1.contains("rackwright-system"));
    let bucket = render("--set replicas=2,firmware.s3.url=s3://a/b").unwrap();
    assert!(bucket.contains("--firmware-store=s3://a/b") && !bucket.contains("PersistentVolumeClaim"));

    for (values, named) in [
        ("replicas=2", "need one firmware store"),
        ("controllers.firmwares=false", "firmwares"),
        ("firmware.s3.url=https://a", "url"),
        ("rackNamespaces={Row_A}", "rackNamespaces"),
    ] {
        let error = render(&format!("--set {values}")).unwrap_err();
        assert!(error.contains(named), "{values}: {error}");
    }
}
