use std::collections::BTreeSet;

use rackwright_e2e::{Lab, list, netns, object, wait_until};
use serde_json::{Value, json};

use crate::site::{Site, cluster, node, pool};

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn deployments_and_a_cluster_share_no_host_and_no_address() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let site = Site::start(&lab, 6, json!({}));
    // One pool serves the nodes, the hosts' installs and their templates.
    lab.apply(pool("nodes", "127.1.2.64/27"));
    lab.patch("rack", "rack-1", json!({"boot": {"pool": "nodes"}}));
    let template = json!({"metaData": {"ipAddressesFromIPPool": [{"key": "ip", "name": "nodes"}]}});
    let spec = json!({"replicas": 4, "template": {"spec": {"image": site.rack.image("demo"), "dataTemplate": {"name": "t"}}}});
    let [a, b] = ["a", "b"].map(|name| object("Metal3HostDeployment", name, spec.clone()));
    lab.apply(list([object("DataTemplate", "t", template), a, cluster("c", &[node("n0"), node("n1")]), b]));

    // Whoever wins, each host and address has one holder at every look.
    let wait = |what: &str, holds: &dyn Fn(usize, usize) -> bool| {
        wait_until(what, || {
            let all = lab.list("m3h,inventory");
            let machines =
                all.iter().filter(|it| it["kind"] == "Metal3Host" && it["status"]["ready"] == true);
            let nodes = all.iter().filter(|it| it["status"]["pxeBootConfig"]["address"].is_string());
            let (machines, nodes): (Vec<_>, Vec<_>) = (machines.collect(), nodes.collect());
            let addresses = machines.iter().flat_map(|it| it["status"]["addresses"].as_array().unwrap());
            let addresses = addresses
                .chain(nodes.iter().map(|it| &it["status"]["pxeBootConfig"]))
                .map(|it| &it["address"]);
            let held: Vec<_> = addresses
                .chain(machines.iter().chain(&nodes).map(|it| &it["status"]["host"]))
                .map(Value::to_string)
                .collect();
            assert_eq!(held.iter().collect::<BTreeSet<_>>().len(), held.len(), "{held:?}");
            holds(machines.len(), nodes.len())
        });
    };
    wait("every server to be used", &|machines, nodes| machines + nodes == 6);
    lab.kubectl(&["scale", "m3hd", "a", "b", "--replicas=0"]);
    wait("the Cluster's turn", &|machines, nodes| (machines, nodes) == (0, 2));
    lab.kubectl(&["scale", "m3hd", "a", "b", "--replicas=3"]);
    wait("the rest to be taken", &|machines, nodes| (machines, nodes) == (4, 2));
    wait_until("two to wait", || lab.kubectl(&["get", "m3h", "-o", "yaml"]).matches("6 in use").count() == 2);
}
