use rackwright_e2e::{Lab, condition, netns, wait_until};
use serde_json::json;

use crate::site::{Site, cluster, node, owners};

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn a_nodes_install_outlasts_the_controllers_being_switched_off() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let site = Site::start(&lab, 1, json!({"pxeSeconds": 1}));
    lab.apply(cluster("first", &[node("n0")]));
    lab.wait("bmcjob", "n0-reboot", "its end", |job| condition(job, "Completed")["status"] == "True");
    let begun = site.installer(&lab, 0, "127.1.2.64").begin();
    let held = |lab: &Lab| {
        let pools = ["nodes", "vips"].map(|name| owners(&lab.get("addresspool", name)));
        (pools, lab.get("secret", "bmc")["metadata"]["finalizers"].take(), site.rack.truth(0).power_offs)
    };
    let before = held(&lab);
    assert!(!before.1.is_null());

    lab.restart_with(&["--disable=clusters"]);
    assert!(lab.wait_reason("rack", "rack-1", "SwitchedOff").contains("clusters"));
    lab.wait_reason("bmh", &site.rack.server(0), "SwitchedOff");
    assert_eq!(held(&lab), before);

    lab.restart_with(&[]);
    lab.wait_reason("rack", "rack-1", "Ready");
    wait_until("the webhook", || {
        site.installer(&lab, 0, "127.1.2.64").call_back(&begun, "SUCCEEDED").is_ok()
    });
    lab.wait_reason("cluster", "first", "AwaitingCluster");
    assert_eq!(held(&lab), before);
}
