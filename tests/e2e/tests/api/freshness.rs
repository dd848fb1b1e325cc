//! What callers get while the coordinator has to list a kind again.

use std::thread;

use rackwright_e2e::{Lab, netns, wait_until};
use serde_json::{Value, json};

use crate::client::*;

const KIND: &str = "addresspools";

/// Large, so that a list of them takes a while.
fn pool(number: u8) -> Value {
    json!({"apiVersion": "metal.harvesterhci.io/v1alpha1", "kind": "AddressPool",
        "metadata": {"name": format!("p{number}"), "annotations": {"padding": "a".repeat(100_000)}},
        "spec": {"cidr": format!("192.0.{number}.0/24"), "gateway": format!("192.0.{number}.1")}})
}

/// A changed CRD gets a new watch cache in the API server, which has no history to resume a watch from.
fn expire_the_watch(lab: &Lab) {
    let expiries = || lab.coordinator.log().matches(&format!("the watch of {KIND} has expired")).count();
    let before = expiries();
    let names = json!({"names": {"categories": [format!("round{before}")]}});
    lab.patch("crd", &format!("{KIND}.metal.harvesterhci.io"), names);
    wait_until("the watch to expire", || expiries() > before);
}

#[test]
fn an_expired_watch_interrupts_nobody_and_a_list_that_fails_does() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    lab.coordinator.allow_refusals();
    let admin = Client::admin(&lab);
    lab.apply(json!({"apiVersion": "v1", "kind": "List", "items": (1..=20).map(pool).collect::<Vec<_>>()}));
    wait_until("the pools", || admin.get("pools?state=poolReady")["total"] == 20);
    let stream = admin.listen("stream", "collections=pools");
    stream.wait_for_log("synced");

    thread::scope(|scope| {
        let relisted = scope.spawn(|| {
            expire_the_watch(&lab);
            lab.apply(pool(21));
            lab.wait_reason("addresspool", "p21", "Ready");
        });
        while !relisted.is_finished() {
            assert_eq!(admin.ask("/readyz", &[]).status, 200);
            assert_eq!(admin.get("pools/default/p1")["name"], "p1");
        }
    });
    stream.wait_for_log(r#""name":"p21""#);

    // What can no longer be read must not be passed off as current.
    let role = lab.get("clusterrole", "rackwright-coordinator");
    let mut poorer = role.clone();
    for rule in poorer["rules"].as_array_mut().unwrap() {
        if rule["apiGroups"] == json!(["metal.harvesterhci.io"]) {
            rule["verbs"].as_array_mut().unwrap().retain(|verb| verb != "list");
        }
    }
    let grant = |role: &Value| {
        let patch = json!({"rules": role["rules"]}).to_string();
        lab.kubectl(&["patch", "clusterrole", "rackwright-coordinator", "--type=merge", "-p", &patch]);
    };
    grant(&poorer);
    expire_the_watch(&lab);
    wait_until("the coordinator to own up", || admin.ask("/readyz", &[]).status == 503);
    admin.ask("/api/v1/pools", &[]).is_problem(503, "has not read the cluster");
    grant(&role);
    lab.wait_ready();
    assert_eq!(admin.get("pools")["total"], 21);
}
