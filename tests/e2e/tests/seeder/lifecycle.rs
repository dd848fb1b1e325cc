use std::fs;

use rackwright_e2e::{Lab, condition, netns};
use rackwright_sim::Power;
use serde_json::{Value, json};

use crate::site::{self, Site, cluster, node, wait_gone, wait_owners};

fn wait_job(lab: &Lab, name: &str) -> Value {
    lab.wait("bmcjob", name, "its end", |job| condition(job, "Completed")["status"] == "True")
}

#[test]
fn a_cluster_grows_and_shrinks_and_no_outage_or_lost_status_installs_a_node_again() {
    if !netns::enter() {
        return;
    }
    let mut lab = Lab::start(&["--hide-cluster-secrets"]).with_proxy();
    let mut site = Site::start(&lab, 2, json!({"pxeSeconds": 1}));
    fs::write(
        lab.path("mirror/base.yaml"),
        "\u{feff}serverUrl: https://other\r\nos:\r\n  ntpServers: [time.example]\r\n",
    )
    .unwrap();
    let mut first = cluster("first", &[node("n0")]);
    first["spec"]["clusterConfig"] = json!({"configURL": format!("http://{}/base.yaml", site::MIRROR)});
    lab.apply(first);
    wait_job(&lab, "n0-reboot");

    // Once the host has been restarted, the rack needs nobody.
    lab.coordinator.kill();
    let begun = site.installer(&lab, 0, "127.1.2.64").begin();
    site.agent.kill();
    site.agent.start();
    rackwright_e2e::wait_until("the webhook", || {
        site.installer(&lab, 0, "127.1.2.64").call_back(&begun, "SUCCEEDED").is_ok()
    });
    assert!(site.installer(&lab, 0, "127.1.2.64").boots_its_disk());
    let config = begun.config;
    assert_eq!((&config["os"]["ntpServers"], config.get("serverUrl")), (&json!(["time.example"]), None));
    lab.coordinator.start();
    lab.wait_ready();
    lab.wait_reason("cluster", "first", "AwaitingCluster");
    let shown = lab.kubectl(&["get", "rackwright", "-o", "json"]);
    for (key, given) in [("token", &config["token"]), ("password.n0", &config["os"]["password"])] {
        let secret = lab.secret("first-credentials", key).unwrap();
        assert!(*given == secret && !shown.contains(&secret));
    }

    // A new first node joins. Its first try fails, and is repeated only on request.
    lab.patch("cluster", "first", json!({"nodes": [node("n1"), node("n0")]}));
    wait_job(&lab, "n1-reboot");
    let joiner = site.installer(&lab, 1, "127.1.2.65");
    joiner.call_back(&joiner.begin(), "FAILED").unwrap();
    assert!(lab.wait_reason("cluster", "first", "InstallerFailed").contains(&site.rack.server(1)));
    lab.patch("cluster", "first", json!({"clusterConfig": {"sshKeys": ["ssh-ed25519 AAAA"]}}));
    lab.wait_reason("cluster", "first", "InstallerFailed");
    lab.wait_converged("rack-1");
    assert!(joiner.boots_its_disk() && site.rack.truth(1).power_ons == 1);
    lab.annotate("bmh", &site.rack.server(1), "rackwright.dev/retry=true");
    site.rack.wait(1, "a second restart", |truth| truth.power_ons == 2);
    let joined = joiner.install();
    assert_eq!(
        [&joined["server_url"], &joined["token"]],
        [&json!("https://127.1.2.8:443"), &config["token"]]
    );
    lab.wait_reason("cluster", "first", "AwaitingCluster");

    // As a backup tool restores them, and with a newer version for nodes to come.
    for (kind, name) in [
        ("cluster", "first"),
        ("inventory", "n0"),
        ("addresspool", "nodes"),
        ("addresspool", "vips"),
        ("bmh", &site.rack.server(0)),
    ] {
        lab.lose_status(kind, name);
    }
    lab.annotate("bmh", &site.rack.server(1), "rackwright.dev/operation-");
    lab.patch("cluster", "first", json!({"version": "v1.5.0"}));
    lab.wait_reason("cluster", "first", "AwaitingCluster");
    wait_owners(&lab, "nodes", &["127.1.2.64 inventory n0", "127.1.2.65 inventory n1"]);
    wait_owners(&lab, "vips", &["127.1.2.8 cluster first"]);

    // A slip in a name removes nobody.
    lab.patch("cluster", "first", json!({"nodes": [node("n1"), node("nO")]}));
    lab.wait_reason("cluster", "first", "InventoryMissing");
    lab.wait_converged("rack-1");
    assert_eq!(
        site.rack.truths().iter().map(|truth| (truth.power, truth.power_ons)).collect::<Vec<_>>(),
        [(Power::On, 1), (Power::On, 2)]
    );

    lab.patch("cluster", "first", json!({"nodes": [node("n1")]}));
    let freed = lab.wait("inventory", "n0", "its return", |inventory| {
        condition(inventory, "inventoryFreed")["status"] == "True"
    });
    assert_eq!(
        (site.rack.truth(0).power, &freed["status"]["machinePowerState"]),
        (Power::Off, &json!("off"))
    );
    assert!(freed["status"]["pxeBootConfig"].is_null() && lab.get("hardware", "n0").is_null());
    wait_job(&lab, "n0-poweroff");
    wait_owners(&lab, "nodes", &["127.1.2.65 inventory n1"]);
    lab.wait_reason("bmh", &site.rack.server(0), "Available");
    lab.wait("secret", "first-credentials", "no password for n0", |secret| {
        secret["data"]["password.n0"].is_null()
    });
    assert_eq!(site.rack.truth(1).power, Power::On);

    // Another Cluster can have it, and is deleted while its installer hangs.
    lab.apply(cluster("second", &[node("n0")]));
    site.rack.wait(0, "a second restart", |truth| truth.power_ons == 2);
    let again = site.installer(&lab, 0, "127.1.2.64").begin().config;
    assert!(
        again["install"]["vip"] == "127.1.2.9"
            && again["token"] != config["token"]
            && again["os"]["password"] != config["os"]["password"]
    );
    lab.kubectl(&["delete", "cluster", "second", "--wait=false"]);
    wait_gone(&lab, "cluster", "second");
    assert_eq!(site.rack.truth(0).power, Power::Off);
    wait_owners(&lab, "vips", &["127.1.2.8 cluster first"]);

    // Deleting the kind is no order to power anything off.
    lab.kubectl(&["delete", "crd", "clusters.metal.harvesterhci.io", "--wait=false"]);
    wait_owners(&lab, "vips", &["127.1.2.8 quarantined first"]);
    lab.wait_converged("rack-1");
    assert!(site.rack.truth(1).power == Power::On && joiner.boots_its_disk());

    // The same manifest takes the node back, and makes up no token for it.
    wait_gone(&lab, "secret", "first-credentials");
    rackwright_e2e::wait_until("the kind to return", || {
        lab.try_apply(cluster("first", &[node("n1")])).is_ok()
    });
    lab.wait_reason("cluster", "first", "TokenLost");
    let metadata = json!({"name": "first-credentials", "annotations": {"rackwright.dev/cluster": "first"}});
    lab.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"token": config["token"]}}));
    lab.wait_reason("cluster", "first", "AwaitingCluster");
    wait_owners(&lab, "vips", &["127.1.2.8 cluster first"]);
    assert_eq!(site.rack.truth(1).power_ons, 2);
}

#[test]
fn a_first_node_that_never_finishes_is_replaced_by_one_that_creates() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]).with_proxy();
    let site = Site::start(&lab, 2, json!({"pxeSeconds": 1}));
    lab.apply(cluster("first", &[node("n0"), node("n1")]));
    lab.wait_reason("cluster", "first", "Booting");
    let address =
        |name| lab.get("inventory", name)["status"]["pxeBootConfig"]["address"].as_str().unwrap().to_owned();
    assert_eq!(site.installer(&lab, 1, &address("n1")).install()["install"]["mode"], "join");
    assert_eq!(site.installer(&lab, 0, &address("n0")).begin().config["install"]["mode"], "create");
    lab.patch("cluster", "first", json!({"nodes": [node("n1")]}));
    lab.wait_reason("cluster", "first", "NoCreator");
    lab.patch("cluster", "first", json!({"nodes": [node("n1"), node("n0")]}));
    site.rack.wait(0, "a second restart", |truth| truth.power_ons == 2);
    assert_eq!(site.installer(&lab, 0, &address("n0")).install()["install"]["mode"], "create");
    lab.wait_reason("cluster", "first", "AwaitingCluster");
}

#[test]
fn an_inventory_joins_a_discovered_server_and_does_each_power_action_once() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]).with_proxy();
    let (rack, _agent) = rackwright_e2e::SimRack::available(&lab, 1, json!({"defaults": {"pxeSeconds": 1}}));
    lab.apply_factory_secret("bmc");
    lab.apply(site::inventory(&rack, "n0", 0));
    lab.wait_reason("inventory", "n0", "Ready");
    let status = lab.get("inventory", "n0")["status"].clone();
    assert_eq!(
        [&status["oob"], &status["host"], &status["machinePowerState"]],
        [&rack.server(0), &rack.server(0), "off"]
    );
    assert_eq!((lab.list("oob").len(), lab.list("bmh").len()), (1, 1));

    let ask = |action: &str| {
        let last = lab.get("inventory", "n0")["status"]["powerAction"]["lastJobName"].clone();
        lab.patch("inventory", "n0", json!({"powerActionRequested": action}));
        lab.wait("inventory", "n0", action, |inventory| {
            let done = &inventory["status"]["powerAction"];
            done["lastJobName"] != last
                && done["lastActionRequested"] == action
                && done["actionStatus"] == "complete"
        });
        rack.truth(0)
    };
    assert_eq!(ask("poweron").power, Power::On);
    assert_eq!(ask("reboot").power_ons, 2);
    lab.kubectl(&["delete", "bmcjob", "--all"]);
    lab.lose_status("inventory", "n0");
    lab.wait_reason("inventory", "n0", "Ready");
    assert!(lab.list("bmcjob").is_empty());
    lab.patch("inventory", "n0", json!({"powerActionRequested": null}));
    lab.wait_reason("inventory", "n0", "Ready");
    assert_eq!(ask("reboot").power_ons, 3);
    assert_eq!(ask("shutdown").power, Power::Off);

    rack.set(0, json!({"redfish": false}));
    lab.patch("oob", &rack.server(0), json!({"locatorLED": "On"}));
    let silent = lab.wait("inventory", "n0", "no contact", |inventory| {
        condition(inventory, "machineNotContactable")["status"] == "True"
    });
    assert!(silent["status"]["status"].is_null());
    lab.kubectl(&["delete", "inventory", "n0"]);
    wait_gone(&lab, "baseboardmanagement", "n0");
}
