//! The chart's RBAC, as a standalone coordinator installs it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rackwright_e2e::{Lab, netns, object, wait_until};
use serde_json::json;

use crate::words;

pub const COORDINATOR: &str = "system:serviceaccount:rackwright-system:rackwright-coordinator";

#[track_caller]
pub fn may(lab: &Lab, user: &str, what: &str) -> bool {
    let answer = lab.try_kubectl(&[words("auth can-i --as"), vec![user], words(what)].concat());
    // A no is a failure too, but without an error.
    assert!(!answer.as_ref().is_err_and(|said| said.to_lowercase().contains("error")), "{answer:?}");
    answer.is_ok_and(|answer| answer == "yes")
}

#[test]
fn a_right_that_the_coordinator_lacks_is_logged_and_fails_a_test() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let mut role = lab.get("clusterrole", "rackwright-coordinator");
    role["rules"].as_array_mut().unwrap().retain(|rule| rule["resources"] != json!(["events"]));
    lab.apply(role);
    wait_until("the change to count", || !may(&lab, COORDINATOR, "create events"));
    lab.apply(object("Rack", "a", json!({})));
    lab.coordinator.wait_for_log("lacks a right");
    let complaint = catch_unwind(AssertUnwindSafe(|| drop(lab))).unwrap_err().downcast::<String>().unwrap();
    assert!(complaint.contains(COORDINATOR) && complaint.contains("cannot create resource"), "{complaint}");
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn people_get_what_their_roles_say_and_the_coordinator_grants_itself_nothing() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let people = ["viewer", "operator", "admin"];
    for name in people {
        lab.kubectl(&words(&format!(
            "create clusterrolebinding {name} --clusterrole=rackwright-{name} --user={name}"
        )));
    }
    wait_until("the bindings to count", || may(&lab, "admin", "create racks"));
    for (what, expected) in [
        ("list oobs", [true, true, true]),
        ("get baremetalhosts --subresource=log", [true, true, true]),
        ("list clusters", [false, true, true]),
        ("patch oobs", [false, true, true]),
        ("create oobs --subresource=console", [false, true, true]),
        ("create firmwarerollouts", [false, true, true]),
        ("delete baremetalhosts", [false, false, true]),
        ("patch racks", [false, false, true]),
        ("get secrets", [false, false, false]),
    ] {
        assert_eq!(people.map(|user| may(&lab, user, what)), expected, "{what}");
    }
    for crd in lab.list("crd") {
        let name = crd["metadata"]["name"].as_str().unwrap();
        assert!(may(&lab, "admin", &format!("delete {name}")), "{name}");
    }

    for (line, refusal) in [
        (
            "a --clusterrole=rackwright-assets-survey --serviceaccount=rackwright-system:rackwright-assets",
            "only what it grants",
        ),
        (
            "rackwright-assets-survey --clusterrole=rackwright-assets-survey --user=a",
            "only to the controller",
        ),
        (
            "rackwright-assets-survey --clusterrole=rackwright-assets-survey --serviceaccount=rackwright-system:rackwright-assets",
            "Namespaces that it made",
        ),
    ] {
        let line = format!("--as {COORDINATOR} create rolebinding {line} --dry-run=server");
        wait_until(refusal, || lab.try_kubectl(&words(&line)).is_err_and(|error| error.contains(refusal)));
    }
}
