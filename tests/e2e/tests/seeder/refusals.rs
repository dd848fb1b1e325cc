use rackwright_e2e::{Lab, condition, list, netns, object};
use serde_json::json;

use crate::site::{self, Site, cluster, node, wait_gone, wait_owners};

#[test]
fn a_cluster_that_cannot_be_built_says_why_and_touches_nothing() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]).with_proxy();
    let site = Site::start(&lab, 3, json!({"poweredOn": true}));
    lab.patch("bmh", &site.rack.server(2), json!({"consumerRef": {"kind": "Machine", "name": "web"}}));
    let mut no_mac = site::inventory(&site.rack, "no-mac", 0);
    no_mac["spec"]["managementInterfaceMacAddress"] = json!("xx:xx:xx:xx:xx");
    let mut far = site::inventory(&site.rack, "far", 0);
    far["spec"]["baseboardSpec"]["connection"]["host"] = json!("127.9.9.9");
    let elsewhere =
        object("AddressPool", "elsewhere", json!({"cidr": "127.7.0.0/24", "gateway": "127.7.0.1"}));
    lab.apply(list([
        no_mac,
        far,
        site::inventory(&site.rack, "twin", 0),
        site::pool("one", "127.1.2.99/32"),
        elsewhere,
    ]));
    for (name, reason) in [("no-mac", "InvalidMAC"), ("far", "NoRack"), ("twin", "Duplicate")] {
        lab.wait_reason("inventory", name, reason);
    }

    let with = |name: &str, key: &str, value| {
        let mut node = node(name);
        node[key] = value;
        node
    };
    let from = |name, pool: &str| with(name, "addressPoolReference", json!({"name": pool}));
    let at = |name, address: &str| with(name, "staticAddress", json!(address));
    let foreign = with("n1", "inventoryReference", json!({"name": "n1", "namespace": "other"}));
    for (nodes, reason, cause) in [
        ([node("n0"), node("n9")], "InventoryMissing", "n9"),
        ([node("n0"), node("n0")], "DuplicateInventory", "n0 twice"),
        ([node("n0"), node("twin")], "InventoryNotReady", "n0 already stands"),
        ([node("n0"), node("n2")], "InventoryClaimed", "Machine web"),
        ([node("n0"), foreign], "ForeignNamespace", "other/n1"),
        ([from("n0", "one"), from("n1", "one")], "PoolExhausted", "1 free of the 2"),
        ([node("n0"), from("n1", "none")], "PoolMissing", "none"),
        ([node("n0"), from("n1", "elsewhere")], "PoolUnusable", "spec.boot.cidrs"),
        ([node("n0"), at("n1", "127.1.2.1")], "InvalidStaticAddress", "127.1.2.64 to 127.1.2.67"),
        ([at("n0", "127.1.2.66"), at("n1", "127.1.2.66")], "InvalidStaticAddress", "twice"),
    ] {
        lab.apply(cluster("first", &nodes));
        let message = lab.wait_reason("cluster", "first", reason);
        assert!(message.contains(cause), "{message}");
    }

    // Seeder's own Cluster is known by its finalizer, and without that by its status, which is kept.
    let mut running = cluster("running", &[node("n0")]);
    running["metadata"]["finalizers"] = json!(["finalizer.cluster.harvesterhci.io"]);
    lab.apply(running);
    lab.wait_reason("cluster", "running", "MadeBySeeder");
    let patch = |flag: &str, patch: serde_json::Value| {
        lab.kubectl(&["patch", "cluster", "running", "--type=merge", flag, "-p", &patch.to_string()])
    };
    patch("--subresource=status", json!({"status": {"status": "clusterRunning", "token": "theirs"}}));
    patch("--output=name", json!({"metadata": {"finalizers": null}, "spec": {"version": "v1.0.0"}}));
    let seen = |cluster: &serde_json::Value| condition(cluster, "Ready")["observedGeneration"] == 2;
    let kept = lab.wait("cluster", "running", "a look at the edit", seen);
    assert_eq!((rackwright_e2e::reason(&kept), &kept["status"]["token"]), ("MadeBySeeder", &json!("theirs")));
    lab.kubectl(&["delete", "cluster", "running"]);
    wait_owners(&lab, "nodes", &[]);
    wait_owners(&lab, "vips", &[]);

    // The files are fetched before any server is restarted.
    let mut unpublished = cluster("first", &[node("n0"), at("n1", "127.1.2.64")]);
    unpublished["spec"]["version"] = json!("v9.9.9");
    lab.apply(unpublished);
    assert!(
        lab.wait_reason("cluster", "first", "ImageUnreachable")
            .contains("harvester-v9.9.9-vmlinuz-amd64 (HTTP 404")
    );
    wait_owners(&lab, "nodes", &["127.1.2.64 inventory n1", "127.1.2.65 inventory n0"]);
    lab.apply(cluster("second", &[node("n1")]));
    assert!(lab.wait_reason("cluster", "second", "InventoryClaimed").contains("Cluster first"));
    lab.kubectl(&["delete", "cluster", "second"]);

    let release = lab.path("mirror").join(site::VERSION);
    std::fs::write(release.join(format!("harvester-{}-amd64.iso", site::VERSION)), "cut short").unwrap();
    lab.patch("cluster", "first", json!({"version": site::VERSION}));
    lab.wait_reason("cluster", "first", "ChecksumMismatch");
    lab.wait_converged("rack-1");
    assert!(lab.list("bmcjob").is_empty());
    assert!(
        site.rack
            .truths()
            .iter()
            .all(|truth| (truth.power_ons, truth.power) == (0, rackwright_sim::Power::On))
    );

    // Abandoning it leaves the servers claimed and on.
    lab.annotate("cluster", "first", "rackwright.dev/abandon=true");
    lab.kubectl(&["delete", "cluster", "first"]);
    wait_gone(&lab, "secret", "first-credentials");
    wait_owners(&lab, "vips", &["127.1.2.8 quarantined first"]);
    lab.wait("inventory", "n0", "no finalizer", |inventory| inventory["metadata"]["finalizers"].is_null());
    lab.wait("secret", "bmc", "no finalizer", |secret| secret["metadata"]["finalizers"].is_null());
    assert_eq!(condition(&lab.get("inventory", "n0"), "inventoryAllocatedToCluster")["status"], "True");
    lab.apply(cluster("first", &[node("n1")]));
    assert!(lab.wait_reason("cluster", "first", "InventoryClaimed").contains(&site.rack.server(1)));
    lab.patch("bmh", &site.rack.server(2), json!({"consumerRef": null}));
    lab.apply(cluster("first", &[node("n2")]));
    assert!(lab.wait_reason("cluster", "first", "AddressTaken").contains("release=127.1.2.8"));
    lab.wait_converged("rack-1");
    assert!(site.rack.truths().iter().all(|truth| truth.power == rackwright_sim::Power::On));
}
