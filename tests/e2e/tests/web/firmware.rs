use rackwright_e2e::{Lab, Process, SimRack, netns, object};
use rackwright_sim::firmware::{Component::Bios, Image, write_repository};
use serde_json::json;

use crate::browser::Browser;

/// Its patience suits the simulator's flashes.
fn hasty_agent(lab: &Lab, rack: &SimRack) -> Process {
    let mut config = rack.agent_config(lab, "agent");
    config["firmware"] =
        json!({"pollSeconds": 1, "settleSeconds": 2, "stagedCheckSeconds": 2, "scanRetrySeconds": 2});
    lab.start_agent("agent", &config)
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn the_matrix_and_a_rollout_follow_the_flashes() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let rack = SimRack::new(&lab, 1, 3, json!({"defaults": {"profile": "dell"}}));
    rack.declare(&lab, "Automatic");
    let _agent = hasty_agent(&lab, &rack);
    let image = Image::new(serde_json::from_value(json!("dell")).unwrap(), Bios, "2.5.0");
    write_repository(&lab.path("rack-1-disks/repository"), &[image]).unwrap();
    let browser = Browser::logged_in(&lab);
    browser.visit("firmware");
    let url = "http://127.1.0.1:18000/repository/index.yaml";
    lab.apply(object("FirmwareCatalog", "all", json!({"url": url})));
    browser.wait_text("[aria-label='By model']", "3 outdated");
    for index in [0, 1] {
        lab.patch(
            "machine",
            &rack.server(index),
            json!({"packages": [{"name": "bios", "version": "2.5.0"}]}),
        );
    }
    browser.wait_text("[aria-label='By model']", "2 drifted");
    browser.photograph("firmware");
    browser.click(".filter", "Drifted");
    browser.wait_count(".matrix tbody tr", 2);
    browser.wait_text(".matrix .badge.failing", "→ 2.5.0");

    browser.visit("rollouts");
    lab.apply(object("FirmwareRollout", "june", json!({"selector": {}, "paused": true})));
    browser.wait_text(".rollout", "2 pending");
    browser.click(".rollout button", "Resume");
    browser.wait_text("dialog h2", "june");
    browser.click("dialog button", "Resume");
    browser.wait_text(".rollout", "1 under way");
    browser.photograph("rollout");
    browser.wait_text(".rollout .badge", "Complete");
    assert_eq!(browser.count(".rollout button"), 0);
    assert_eq!([0, 1, 2].map(|index| rack.truth(index).firmware.flashes_of(Bios, "2.5.0")), [1, 1, 0]);
    browser.visit("firmware");
    assert!(browser.wait_text("[aria-label='By model']", "2 current").contains("1 outdated"));
    browser.assert_clean(&[]);
}

#[test]
#[ignore = "takes long; tests/run --full runs it"]
fn jobs_and_clusters_say_what_they_wait_for() {
    if !netns::enter() {
        return;
    }
    let lab = Lab::start(&[]);
    let browser = Browser::logged_in(&lab);
    let job = json!({"baseboardManagementRef": {"name": "absent"}, "tasks": [{"powerAction": "on"}]});
    lab.apply(object("BMCJob", "wake", job));
    let pool = json!({"name": "vips"});
    let cluster = json!({
        "version": "v1.4.1", "imageURL": "http://127.1.0.1/harvester", "vipConfig": {"addressPoolReference": pool},
        "nodes": [{"inventoryReference": {"name": "node-1"}, "addressPoolReference": pool}],
    });
    lab.apply(object("Cluster", "hci", cluster));
    browser.visit("jobs");
    browser.wait_text(".why", "absent");
    browser.photograph("jobs");
    browser.visit("clusters");
    browser.wait_text("tbody tr", "v1.4.1");
    browser.wait_count(".why", 1);
    browser.photograph("clusters");
    browser.assert_clean(&[]);
}
