use rackwright_e2e::{Lab, SimRack, netns, object};
use serde_json::{Value, json};

use crate::support::{owners, pool, template};

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn nothing_is_cleaned_or_freed_while_the_controllers_are_switched_off() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&[]);
    let (rack, _agent) = SimRack::available(&lab, 1, json!({}));
    let host = &rack.server(0);
    lab.apply(pool("data", "10.1.0.0/24", "10.1.0.1"));
    lab.apply(template("db", "data"));
    lab.apply(object(
        "Metal3Host",
        "web",
        json!({"image": rack.image("demo"), "dataTemplate": {"name": "db"}}),
    ));
    lab.wait_reason("bmh", host, "Provisioned");
    let before = rack.wait_phase(0, rackwright_sim::Phase::Os);

    lab.restart_with(&["--disable=hosts-on-demand,firmware,clusters,assets"]);
    assert!(lab.get("clusterrole", "rackwright-coordinator-hosts-on-demand").is_null());
    lab.kubectl(&["delete", "m3h", "web", "--wait=false"]);
    lab.patch("bmh", host, json!({"image": null}));
    assert!(lab.wait_reason("bmh", host, "SwitchedOff").contains("hosts-on-demand"));
    lab.wait_converged("rack-1");
    assert_eq!(owners(&lab, "data"), ["metal3host"]);
    assert_eq!((rack.truth(0).boots, rack.truth(0).power_offs), (before.boots, before.power_offs));

    lab.restart_with(&[]);
    lab.wait("m3h", "web", "its end", Value::is_null);
    lab.wait_reason("bmh", host, "Available");
    assert!(rack.truth(0).boots > before.boots);
}
